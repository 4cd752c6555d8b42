"""Makes entries from the parts that all transcripts have: a message's content, and a tool's call."""

import re
from collections.abc import Iterator

from stilltrue.hosts.host import Host, text_of
from stilltrue.hosts.prompts import users_words
from stilltrue.transcripts.model import UNKNOWN_FORMAT, Entry, Outcome, TranscriptError

_ADDED = re.compile(r"(?m)^\[stilltrue\]|<(?:system[-_]reminder|hook_context)>")


def prompt(content: object) -> Iterator[Entry]:
    """Yield the user's own words in a message, if it has any."""
    if not isinstance(content, str | list):
        raise TranscriptError(UNKNOWN_FORMAT)
    blocks = content if isinstance(content, list) else [content]
    if words := "\n".join(filter(None, (_spoken(text_of(block)) for block in blocks))):
        yield Entry("user", words)


def _spoken(text: str) -> str:
    """Hosts also record our hooks' words as a prompt or after one, and a command such as /clear as typed."""
    words = _ADDED.split(users_words(text), maxsplit=1)[0].strip()
    return "" if re.fullmatch(r"/[\w:-]+", words) else words


def reply(content: object) -> Iterator[Entry]:
    if words := text_of(content).strip():
        yield Entry("agent", words)


def call(host: type[Host], tool: str, arguments: object) -> Entry:
    """Return the entry for a call that has not ended yet. It is read as the host's hooks would read it."""
    hook = host("pre-tool", {"tool_name": tool, "tool_input": arguments})
    made = hook.call()
    if made.action == "shell":
        return Entry("command", made.command, made.folder)
    if made.action in ("write", "read", "search"):
        return Entry("edit" if made.action == "write" else "read", paths=made.paths)
    if tool == f"{host.own_tool_prefix}remember":
        return Entry("stored", text_of(hook.arguments.get("text")))
    return Entry("tool", tool)


def ended(entry: Entry, outcome: Outcome, output: str) -> Entry:
    return entry._replace(outcome=outcome, output=output if entry.kind == "command" else "")


def by_status(status: int | str | None) -> Outcome:
    if status is None:
        return ""
    return "passed" if int(status) == 0 else "failed"
