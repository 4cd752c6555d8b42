"""Reads Claude Code's transcripts."""

import os
import re
from collections.abc import Iterator

from stilltrue.base.fields import Json
from stilltrue.hosts.claude import Claude
from stilltrue.hosts.headless import mapping_at, text_at
from stilltrue.hosts.host import text_of
from stilltrue.transcripts import parts, records
from stilltrue.transcripts.folders import OwnFolders
from stilltrue.transcripts.model import UNKNOWN_FORMAT, Entry, Outcome, TranscriptError

PATTERNS: tuple[str, ...] = ("projects/*/*.jsonl",)

_LONGEST_NAME = 200
_NOT_SPOKEN = ("isMeta", "isCompactSummary", "isApiErrorMessage", "isVisibleInTranscriptOnly")
_WITHOUT_A_SESSION = ("summary", "file-history-snapshot")
_REJECTED = "The user doesn't want to"
_INTERRUPTED = "[Request interrupted by user"


def home() -> str:
    return Claude.home()


def folder_of(path: str, own: OwnFolders) -> str:
    """New versions add kinds of record, so an unknown one matters only if no record names a folder."""
    is_known = True
    for record in records.lines(path):
        if folder := text_at(record, "cwd"):
            return "" if record.get("isSidechain") else folder
        is_known = is_known and ("sessionId" in record or record.get("type") in _WITHOUT_A_SESSION)
    if not is_known:
        raise TranscriptError(UNKNOWN_FORMAT)
    return ""


def may_be_ours(path: str, own: OwnFolders) -> bool:
    names = tuple(re.sub(r"[^a-zA-Z0-9]", "-", root)[:_LONGEST_NAME] for root in own.roots)
    return os.path.basename(os.path.dirname(path)).startswith(names)


def entries(path: str) -> Iterator[Entry]:
    calls: dict[str, Entry] = {}
    queued: list[str] = []
    folder = ""
    for record in records.lines(path):
        if record.get("isSidechain") or any(map(record.get, _NOT_SPOKEN)):
            continue
        folder = text_at(record, "cwd") or folder
        for entry in _entries_in(record, calls, queued):
            yield entry._replace(folder=folder)


def _entries_in(record: Json, calls: dict[str, Entry], queued: list[str]) -> Iterator[Entry]:
    match record.get("type"):
        case "assistant":
            content = record["message"]["content"]
            yield from parts.reply(content)
            for block in _blocks(content, "tool_use"):
                calls[block["id"]] = parts.call(Claude, block["name"], block.get("input"))
        case "user":
            yield from _from_user(record, calls)
        case "attachment":
            attached = mapping_at(record, "attachment")
            is_prompt = attached.get("commandMode", "prompt") == "prompt"
            if attached.get("type") == "queued_command" and is_prompt and _is_by_person(attached):
                yield from parts.prompt(attached["prompt"])
        case "queue-operation":
            yield from _from_queue(record, queued)


def _from_user(record: Json, calls: dict[str, Entry]) -> Iterator[Entry]:
    content = record["message"]["content"]
    if results := _blocks(content, "tool_result"):
        for result in results:
            if call := calls.pop(result["tool_use_id"], None):
                yield from _ended(call, result, mapping_at(record, "toolUseResult"))
    elif text_of(content).startswith(_INTERRUPTED):
        yield Entry("interrupt")
    elif record.get("planContent") or text_of(content).startswith("Implement the following plan:\n\n"):
        # The agent wrote the plan, and the host sends it back as a prompt.
        yield from parts.reply(content)
    elif _is_by_person(record):
        yield from parts.prompt(content)


def _ended(call: Entry, result: Json, details: Json) -> Iterator[Entry]:
    output = text_of(result.get("content"))
    if result.get("is_error") and output.startswith((_REJECTED, _INTERRUPTED)):
        yield parts.ended(call, "rejected", "")
        yield from parts.prompt(output.partition("the user said:\n")[2].partition("\n\nNote: ")[0])
        return
    outcome: Outcome = "passed"
    if details.get("backgroundTaskId") or output.startswith("<tool_use_error>"):
        outcome = ""
    elif result.get("is_error"):
        outcome = "failed"
    yield parts.ended(call, outcome, output)
    if call.text == "AskUserQuestion":
        for question, answer in mapping_at(details, "answers").items():
            yield from parts.reply(question)
            yield from parts.prompt(text_of(answer))


def _from_queue(record: Json, queued: list[str]) -> Iterator[Entry]:
    """Yield what the user typed while the agent worked, of which older versions keep no other record."""
    operation = record.get("operation")
    if operation == "enqueue":
        queued.append(text_of(record.get("content")))
    elif operation == "popAll":
        queued.clear()
    elif queued:
        text = queued.pop(0)
        # The host queues its own notifications as JSON.
        if operation == "remove" and not text.startswith("{"):
            yield from parts.prompt(text)


def _is_by_person(record: Json) -> bool:
    return text_at(record, "origin", "kind") in ("", "human") and not record.get("isMeta")


def _blocks(content: object, kind: str) -> list[Json]:
    return [block for block in content if text_at(block, "type") == kind] if isinstance(content, list) else []
