"""Reads Codex's rollouts: current, archived and compressed ones, and the first kind, with bare items."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from urllib.parse import unquote

from stilltrue.base.fields import Json
from stilltrue.hosts.codex import Codex
from stilltrue.hosts.headless import mapping_at, objects_in, text_at
from stilltrue.hosts.host import text_of
from stilltrue.transcripts import parts, records
from stilltrue.transcripts.folders import OwnFolders
from stilltrue.transcripts.model import UNKNOWN_FORMAT, Entry, Outcome, TranscriptError

PATTERNS: tuple[str, ...] = tuple(
    f"{folder}/**/rollout-*.jsonl{ending}"
    for folder in ("sessions", "archived_sessions")
    for ending in ("", ".zst")
)

_SHELLS = ("exec_command", "shell", "shell_command", "container.exec", "local_shell")
_STATUS = re.compile(r"(?m)^(?:Process exited with code|Exit code:) (-?\d+)$")
_RUNNING = re.compile(r"(?m)^Process running with session ID (\d+)$")
_REFUSED = re.compile(r"(?:rejected|aborted) by user")
_FOLDER = re.compile(r"<environment_context>.*?(?:<cwd>|Current working directory: )([^<\n]+)", re.DOTALL)
_OUTCOMES: dict[str, Outcome] = {"completed": "passed", "failed": "failed", "declined": "rejected"}
_OPENING_RECORDS = 10


def home() -> str:
    return Codex.home()


def folder_of(path: str, own: OwnFolders) -> str:
    opening = records.lines(path)
    header = next(opening, None)
    if header is None:
        return ""
    if header.get("type") == "session_meta":
        session = header["payload"]
        # The source of a session that Codex began by itself, such as a subagent's, is an object.
        is_codexs_own = {"subagent", "internal"} & mapping_at(session, "source").keys()
        return "" if is_codexs_own or session.get("thread_source") == "subagent" else str(session["cwd"])
    if "type" in header or not {"id", "timestamp"} <= header.keys():
        raise TranscriptError(UNKNOWN_FORMAT)
    found = (_FOLDER.match(text_of(each.get("content"))) for each in islice(opening, _OPENING_RECORDS))
    return next((each[1] for each in found if each), "")


def may_be_ours(path: str, own: OwnFolders) -> bool:
    """Nothing but a rollout's first line says where it was made."""
    return True


def entries(path: str) -> Iterator[Entry]:
    rollout, folder = _Rollout(), ""
    for record in records.lines(path):
        if record.get("type") in ("session_meta", "turn_context"):
            folder = text_at(record, "payload", "cwd") or folder
        for entry in rollout.entries_in(record):
            yield entry._replace(folder=os.path.join(folder, entry.folder) if folder else "")


class _Rollout:
    """A call may be recorded twice: as an event for the screen, and as an item for the model."""

    def __init__(self) -> None:
        self._calls: dict[str, Entry] = {}
        self._running: dict[str, str] = {}
        """For each process that outlasted its call, the id of that call."""
        self._polls: dict[str, str] = {}
        """For each call that asks after such a process, the id of the call that started it."""
        self._ended: set[str] = set()

    def entries_in(self, record: Json) -> Iterator[Entry]:
        match record.get("type"):
            case "event_msg":
                yield from self._from_event(record["payload"])
            case "response_item":
                if not mapping_at(record, "metadata").get("compaction_output"):
                    yield from self._from_item(record["payload"])
            case "message" if record["role"] == "user":
                # The first kind of rollout has no events. In later ones, only they are free of context.
                yield from parts.prompt(record["content"])
            case _ if "payload" not in record:
                yield from self._from_item(record)

    def _from_event(self, event: Json) -> Iterator[Entry]:
        item = mapping_at(event, "item")
        match item.get("type") if event["type"] == "item_completed" else event["type"]:
            case "user_message":
                yield from parts.prompt(event["message"])
            case "UserMessage":
                yield from parts.prompt(item["content"])
            case "turn_aborted" if event.get("reason") == "interrupted":
                yield Entry("interrupt")
            case "CommandExecution":
                folder = unquote(text_at(item, "cwd").removeprefix("file://"))
                command = Entry("command", _command_line(item["command"]), folder)
                yield from self._from_completed(item, command)
            case "FileChange":
                yield from self._from_completed(item, Entry("edit", paths=tuple(item["changes"])))

    def _from_completed(self, item: Json, call: Entry) -> Iterator[Entry]:
        self._calls.pop(item["id"], None)
        if item["id"] not in self._ended:
            self._ended.add(item["id"])
            outcome = _OUTCOMES.get(text_at(item, "status"), "")
            yield parts.ended(call, outcome, text_at(item, "aggregated_output"))

    def _from_item(self, item: Json) -> Iterator[Entry]:
        match item.get("type"):
            case "message" if item["role"] == "assistant":
                yield from parts.reply(item["content"])
            case "function_call":
                name = "__".join(filter(None, (text_at(item, "namespace").rstrip("_"), item["name"])))
                self._begin(item["call_id"], name, next(objects_in(item["arguments"]), {}))
            case "custom_tool_call":
                self._begin(item["call_id"], item["name"], {"input": item["input"]})
            case "local_shell_call":
                self._begin(item["call_id"], "local_shell", item["action"])
            case "function_call_output" | "custom_tool_call_output":
                yield from self._end(self._polls.pop(item["call_id"], item["call_id"]), item["output"])

    def _begin(self, id: str, tool: str, arguments: Json) -> None:
        if tool == "write_stdin":
            self._polls[id] = self._running.get(str(arguments.get("session_id")), id)
        elif tool in _SHELLS:
            line = _command_line(arguments.get("cmd") or arguments.get("command"))
            tool = "apply_patch" if line.startswith("apply_patch") else "Bash"
            self._calls[id] = parts.call(Codex, tool, {**arguments, "command": line})
        else:
            self._calls[id] = parts.call(Codex, tool, arguments)

    def _end(self, id: str, result: object) -> Iterator[Entry]:
        if id not in self._calls:
            return
        header, status, output = _parts_of(text_of(result))
        if running := _RUNNING.search(header):
            self._running[running[1]] = id
            return
        self._ended.add(id)
        is_refused = status in (None, "1", "-1") and _REFUSED.search(header[:200])
        yield parts.ended(self._calls.pop(id), "rejected" if is_refused else parts.by_status(status), output)


def _parts_of(result: str) -> tuple[str, str | None, str]:
    """Return what Codex put before a call's output, the exit status, and the output."""
    if result.startswith('{"output"'):
        with suppress(ValueError, LookupError):
            older = json.loads(result)
            return "", str(older["metadata"]["exit_code"]), text_of(older["output"])
    header, _, output = result.partition("\nOutput:\n")
    status = _STATUS.search(header)
    return header, status[1] if status else None, output


def _command_line(command: object) -> str:
    if not isinstance(command, list):
        return text_of(command)
    words = [str(word) for word in command]
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else shlex.join(words)
