"""Reads Gemini CLI's chats, which are JSON Lines or, from older versions, one JSON document."""

import os
import re
from collections.abc import Iterator

from stilltrue.base import digests
from stilltrue.base.fields import Json
from stilltrue.hosts.gemini import Gemini
from stilltrue.hosts.headless import mapping_at, read_if_there, text_at
from stilltrue.hosts.host import text_of
from stilltrue.transcripts import parts, records
from stilltrue.transcripts.folders import OwnFolders
from stilltrue.transcripts.model import UNKNOWN_FORMAT, Entry, Outcome, TranscriptError

PATTERNS: tuple[str, ...] = ("tmp/*/chats/session-*.jsonl", "tmp/*/chats/session-*.json")

_STATUS = re.compile(r"(?m)^Exit Code: (-?\d+)$")
_WRAPPING = re.compile(
    r"(?m)^(?:</?untrusted_context>$|Output: "
    r"|(?:Exit Code|Signal|Background PIDs|Process Group PGID|Directory): .*)"
)
_OUTCOMES: dict[str, Outcome] = {"success": "passed", "error": "failed", "cancelled": "rejected"}
_FILES_FOLLOW = "--- Content from referenced files ---"


def home() -> str:
    return os.path.join(os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~"), ".gemini")


def folder_of(path: str, own: OwnFolders) -> str:
    """A chat records the digest of its folder's path, and newer versions keep the path beside the chats."""
    if not may_be_ours(path, own):
        return ""
    header = next(_records(path), None)
    if header is None or header.get("kind") == "subagent":
        return ""
    if not (digest := text_at(header, "projectHash")):
        raise TranscriptError(UNKNOWN_FORMAT)
    folder = _project_folder(path, own)
    return folder if digests.sha256(os.fsencode(folder)) == digest else own.with_digest(digest)


def may_be_ours(path: str, own: OwnFolders) -> bool:
    return bool(own.root_of(_project_folder(path, own)))


def entries(path: str) -> Iterator[Entry]:
    """A message is written again whenever it changes, so each part counts when it is first whole."""
    seen: set[tuple[str, str]] = set()
    for message in _messages(path):
        calls = [call for call in message.get("toolCalls") or () if call["status"] in _OUTCOMES]
        pieces = [("", _words(message)), *((call["id"], _ended(call)) for call in calls)]
        for id, found in pieces:
            if found and (message["id"], id) not in seen:
                seen.add((message["id"], id))
                yield from found


def _messages(path: str) -> Iterator[Json]:
    for record in _records(path):
        if "id" in record:
            yield record
        else:
            yield from record.get("messages") or mapping_at(record, "$set").get("messages") or ()


def _records(path: str) -> Iterator[Json]:
    return records.lines(path) if path.endswith(".jsonl") else iter([records.document(path)])


def _words(message: Json) -> list[Entry]:
    content = message.get("displayContent") or message["content"]
    if message["type"] == "user":
        return list(parts.prompt(text_of(content).partition(_FILES_FOLLOW)[0]))
    if message["type"] == "gemini":
        blocks = content if isinstance(content, list) else [content]
        return list(
            parts.reply([each for each in blocks if not (isinstance(each, dict) and each.get("thought"))])
        )
    return [Entry("interrupt")] if text_of(content).startswith("Request cancelled") else []


def _ended(call: Json) -> list[Entry]:
    result = call.get("result")
    response = mapping_at(result[0] if isinstance(result, list) and result else result, "functionResponse")
    output = text_at(response, "response", "output") or text_at(response, "response", "error")
    entry, outcome = parts.call(Gemini, call["name"], call.get("args")), _OUTCOMES[call["status"]]
    if entry.kind == "command" and (statuses := _STATUS.findall(output)):
        outcome = parts.by_status(statuses[-1])
    return [parts.ended(entry, outcome, _WRAPPING.sub("", output))]


def _project_folder(path: str, own: OwnFolders) -> str:
    project = os.path.dirname(os.path.dirname(path))
    recorded = read_if_there(os.path.join(project, ".project_root")).strip()
    return recorded or own.with_digest(os.path.basename(project))
