"""Reads Copilot CLI's logs of events, in a session's folder or, from older versions, alone."""

import os
import re
from collections.abc import Iterator

from stilltrue.base.fields import Json
from stilltrue.hosts.copilot import Copilot
from stilltrue.hosts.headless import mapping_at, text_at
from stilltrue.transcripts import parts, records
from stilltrue.transcripts.folders import OwnFolders
from stilltrue.transcripts.model import UNKNOWN_FORMAT, Entry, TranscriptError

PATTERNS: tuple[str, ...] = ("session-state/*/events.jsonl", "session-state/*.jsonl")

_STATUS = re.compile(r"<[^<>\n]*with exit code (-?\d+)>\s*$")
_TRUSTED = re.compile(r"Folder (.+) has been added to trusted folders")


def home() -> str:
    return Copilot.home()


def folder_of(path: str, own: OwnFolders) -> str:
    events = records.lines(path)
    first = next(events, None)
    if first is None:
        return ""
    if first.get("type") != "session.start":
        raise TranscriptError(UNKNOWN_FORMAT)
    if folder := text_at(first, "data", "context", "cwd") or Copilot.folder_of_session(os.path.dirname(path)):
        return folder
    # The oldest logs name their folder only if the user was asked to trust it.
    for event in events:
        if not text_at(event, "type").startswith("session."):
            break
        if trusted := _TRUSTED.match(text_at(event, "data", "message")):
            return trusted[1]
    return ""


def may_be_ours(path: str, own: OwnFolders) -> bool:
    folder = Copilot.folder_of_session(os.path.dirname(path))
    return not folder or bool(own.root_of(folder))


def entries(path: str) -> Iterator[Entry]:
    calls: dict[str, Entry] = {}
    folder = ""
    for event in records.lines(path):
        data = mapping_at(event, "data")
        if event.get("agentId") or data.get("parentToolCallId"):
            continue
        if event["type"] in ("session.start", "session.resume", "session.context_changed"):
            folder = text_at(data, "context", "cwd") or text_at(data, "cwd") or folder
        for entry in _entries_in(event["type"], data, calls):
            yield entry._replace(folder=folder)


def _entries_in(kind: str, data: Json, calls: dict[str, Entry]) -> Iterator[Entry]:
    match kind:
        case "user.message" if data.get("source") in (None, "user") and not data.get(
            "isAutopilotContinuation"
        ):
            yield from parts.prompt(data["content"])
        case "assistant.message":
            yield from parts.reply(data.get("content"))
        case "tool.execution_start":
            calls[data["toolCallId"]] = parts.call(Copilot, data["toolName"], data.get("arguments"))
        case "tool.execution_complete" if data["toolCallId"] in calls:
            yield from _ended(calls.pop(data["toolCallId"]), data)
        case "abort":
            yield Entry("interrupt")


def _ended(call: Entry, data: Json) -> Iterator[Entry]:
    output, error = text_at(data, "result", "content"), text_at(data, "error", "message")
    if text_at(data, "error", "code") == "rejected" or error.startswith("The user rejected"):
        yield parts.ended(call, "rejected", "")
        yield from parts.prompt(error.partition("feedback: ")[2])
    elif status := _STATUS.search(output):
        yield parts.ended(call, parts.by_status(status[1]), output[: status.start()])
    elif data.get("success"):
        # A command with no status is still running.
        yield parts.ended(call, "" if call.kind == "command" else "passed", output)
        if call.text == "ask_user" and output.startswith("User "):
            yield from parts.prompt(output.partition(": ")[2])
    else:
        yield parts.ended(call, "failed", error)
