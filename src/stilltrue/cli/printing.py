"""Prints results to standard output, and messages to standard error."""

import io
import json
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Literal, TextIO

from stilltrue.base import fields
from stilltrue.base.textfile import escape_controls
from stilltrue.memory import display
from stilltrue.memory.model import Memory

if TYPE_CHECKING:
    from stilltrue.memory.results import Similar

Style = Literal["strong", "good", "notice", "bad"]
_CODES = {"strong": 1, "good": 32, "notice": 33, "bad": 31}
_RELATIONS = {
    "near-duplicate": "may be a near-duplicate of",
    "clash": "clashes with",
    "same subject": "may contradict (same subject)",
}
_ERASE_LINE = "\r\x1b[K"
_has_transient_line = False


def prepare() -> None:
    """Make the standard streams safe to use, even if they are closed or cannot encode some text."""
    for name in ("stdin", "stdout", "stderr"):
        # Python has no stream for a descriptor that was closed before it started.
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "r" if name == "stdin" else "w", encoding="utf-8"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def finish() -> None:
    """Drop what cannot be written, or Python would complain of it on the way out."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def paint(text: str, style: Style) -> str:
    """Colour text for standard output, if that is wanted. Escape the controls in stored text first."""
    return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if _wants_colour() else text


def _wants_colour() -> bool:
    return is_terminal(sys.stdout) and not os.environ.get("NO_COLOR")


def transient(line: str) -> None:
    """Show a line on a terminal's standard error, until the next one or a message replaces it."""
    global _has_transient_line  # noqa: PLW0603
    if line or _has_transient_line:
        _has_transient_line = bool(line)
        _to_stderr(_ERASE_LINE + line)


def say(message: str) -> None:
    """Print a remark on the results to standard error, unless their reader has gone."""
    with suppress(OSError):
        # This keeps the order right when both streams go to one pipe.
        sys.stdout.flush()
        _message(message)


def error(message: str) -> None:
    with suppress(OSError):
        sys.stdout.flush()
    _message(f"stilltrue: {message}")


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def answer(question: str) -> str | None:
    """Return the answer in lower case, or None if the input has ended, as it does at Ctrl-D."""
    say(question)
    line = sys.stdin.readline()
    return line.strip().lower() if line else None


def agrees(question: str) -> bool | None:
    """Return whether the user says yes, or None if they give no answer at all."""
    given = answer(f"{question} [y/N]")
    return None if given is None else given in ("y", "yes")


def _message(message: str) -> None:
    erase = _ERASE_LINE if _has_transient_line else ""
    _to_stderr(f"{erase}{escape_controls(message)}\n")


def _to_stderr(text: str) -> None:
    with suppress(OSError):
        sys.stderr.write(text)
        sys.stderr.flush()


def document(value: object = (), **more: object) -> None:
    """Print a record, and any further fields, as one JSON object."""
    print(json.dumps(fields.as_object(value, **more)))


def result(as_json: bool, text: str, /, record: object = (), **more: object) -> None:
    """Print the record and any further fields as JSON, or else write `text` to standard output as it is."""
    if as_json:
        document(record, **more)
    else:
        sys.stdout.write(text)


def outcome(as_json: bool, message: str, /, record: object = (), **more: object) -> None:
    """Print the record and any further fields as JSON, or else say `message` on standard error."""
    if as_json:
        document(record, **more)
    else:
        say(message)


def lines(rows: Iterable[str], *, empty: str = "") -> None:
    """Print each row on one line, with its controls escaped. If there is no row, say `empty`."""
    text = "".join(f"{escape_controls(row)}\n" for row in rows)
    sys.stdout.write(text)
    if empty and not text:
        say(empty)


def memories(found: Iterable[Memory], *, diffs: bool = True) -> None:
    is_painted = _wants_colour()
    for memory in found:
        entry = display.entry(memory, diffs=diffs)
        sys.stdout.write(_painted(entry, memory) if is_painted else entry)


def _painted(entry: str, memory: Memory) -> str:
    """Return a memory's entry with its id, its status and its diff in colour."""
    id = memory.id[:8]
    label = "" if memory.served else f"[{memory.status}]"
    first, *rest = entry.removeprefix(f"{id}  {label}").split("\n")
    # The sign has a column of its own, as an unchanged line of YAML or Markdown can start with one too.
    styles: dict[str, Style] = {f"{display.DIFF_INDENT}+": "good", f"{display.DIFF_INDENT}-": "bad"}
    # The memory's own further lines come first, and are not part of a diff.
    for at in range(memory.text.count("\n"), len(rest)):
        if style := styles.get(rest[at][: len(display.DIFF_INDENT) + 1]):
            rest[at] = paint(rest[at], style)
    if label:
        label = paint(label, "notice")
    return "\n".join((f"{paint(id, 'strong')}  {label}{first}", *rest))


def similar(found: Iterable["Similar"]) -> None:
    for each in found:
        relation = _RELATIONS[each.why]
        say(f"{each.id[:8]} {relation} {each.other[:8]}: {each.text[:200]}")
