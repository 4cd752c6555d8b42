"""Condenses a session to what could teach a lesson, one turn at a time.

The user's words matter most, so they get the most room. Of the agent's, there remain those that the user
answers and those that explain a failure or a mend. Of its commands, there remain the failures and what then
passed.
"""

import os
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from datetime import datetime

from stilltrue.base import digests
from stilltrue.context import commands, failures
from stilltrue.headless.learning.model import Piece
from stilltrue.headless.learning.withholding import Withholder, shortened
from stilltrue.hosts.events import ToolCall
from stilltrue.transcripts.model import Entry, Transcript

_USER_WIDTH, _ANSWER_WIDTH, _REMARK_WIDTH, _COMMAND_WIDTH, _ERROR_WIDTH = 2400, 600, 240, 180, 240
_MAX_FAILURES, _MAX_PASSES, _MAX_PATHS, _MAX_LINES = 5, 3, 6, 40
_FAILED = "failed: "
_MAX_TURN_ENTRIES = 300
"""A longer turn is taken in parts, so that hours of work with no prompt get room and need little memory."""
_ROUTINE = ("git", "gh", "stilltrue")
_GIT_REFUSES = re.compile(r"(?m)^(?:fatal|error|hint): ")
_SECOND_SENTENCE = re.compile(r"[.!?]\s+\S|[\u3002\uff01]\s*\S")
_VALIDATES = re.compile(
    r"test|spec\b|lint|check|build|verif|validat|fmt|format|\b(?:vet|ci|tsc|mypy|ruff|clippy|make|[nt]ox)\b"
)


def pieces(
    transcript: Transcript, entries: Iterable[Entry], read: Container[str], withholder: Withholder
) -> Iterator[Piece]:
    """Yield what is new in each turn.

    A mark is a digest of the session up to an entry. So it is found again when the transcript has grown,
    moved or been compressed, and in a fork of the session.
    """
    session = _Session(withholder)
    name, date = digests.of_parts(transcript.path), datetime.fromtimestamp(transcript.modified).date()
    mark = ""
    for turn in _turns(_without_denied(entries, withholder)):
        start = 0
        for count, entry in enumerate(turn, 1):
            mark = digests.of_parts(mark, entry.kind, entry.text)[:16]
            if mark in read:
                start = count
        if lines := session.lines(turn[start:]):
            earlier = [entry for entry in session.last_words(turn[:start]) if entry.text]
            context = [
                f"EARLIER {entry.kind}: {session.text(entry.text, _REMARK_WIDTH)}" for entry in earlier
            ]
            stored = tuple(entry.text for entry in turn if entry.kind == "stored")
            yield Piece(transcript.host, name, str(date), mark, "\n".join(context + lines), stored)
        session.end_turn(turn, is_shown=bool(lines))


def _without_denied(entries: Iterable[Entry], withholder: Withholder) -> Iterator[Entry]:
    """Once an agent has seen a denied file, anything that it says or runs may quote it."""
    has_seen = False
    for entry in entries:
        has_seen = has_seen or withholder.touches_denied(entry)
        if entry.kind in ("user", "interrupt") or not has_seen:
            yield entry


def _turns(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    turn: list[Entry] = []
    for entry in entries:
        if turn and (entry.kind == "user" or len(turn) == _MAX_TURN_ENTRIES):
            yield turn
            turn = []
        turn.append(entry)
    if turn:
        yield turn


class _Session:
    """Remembers what earlier turns showed, so that nothing is shown twice."""

    def __init__(self, withholder: Withholder) -> None:
        self._withholder = withholder
        self._shown: set[str] = set()
        self._failing: set[str] = set()
        self._unshown: Sequence[Entry] = ()

    def text(self, text: str, width: int) -> str:
        return shortened(self._withholder.cleaned(text), width)

    def end_turn(self, turn: Sequence[Entry], *, is_shown: bool) -> None:
        self._unshown = () if is_shown else turn

    def last_words(self, skipped: Sequence[Entry]) -> list[Entry]:
        """Return the last prompt and answer that an earlier run read, which what follows may refer to."""
        last = {entry.kind: entry for entry in skipped or self._unshown}
        return [last[kind] for kind in ("user", "agent") if kind in last]

    def lines(self, turn: Sequence[Entry]) -> list[str]:
        last_answer = max((at for at, entry in enumerate(turn) if entry.kind == "agent"), default=-1)
        lines: list[str] = []
        for at, entry in enumerate(turn):
            if entry.kind == "user":
                line = self._once(f"USER: {self.text(entry.text, _USER_WIDTH)}")
                line = line or f"USER: {self.text(entry.text, _COMMAND_WIDTH)}"
            elif at == last_answer:
                line = f"agent: {self.text(entry.text, _ANSWER_WIDTH)}"
            elif len(lines) >= _MAX_LINES:
                continue
            elif entry.kind == "agent":
                explains = (lines and lines[-1].startswith(_FAILED)) or _is_diagnosis(turn, at)
                line = f"agent: {self.text(entry.text, _REMARK_WIDTH)}" if explains else ""
            elif entry.kind == "command" and entry.outcome != "rejected":
                line = self._command(entry, lines)
            else:
                line = self._event(entry)
            if line:
                lines.append(line)
        if edited := self._paths([each for each in turn if each.kind == "edit" and each.outcome == "passed"]):
            lines.append(f"edited: {edited}")
        return lines

    def _command(self, entry: Entry, before: Sequence[str]) -> str:
        command = commands.parse(entry.text, entry.folder)
        if not command.runs and entry.text.startswith("git ") and _GIT_REFUSES.search(entry.output):
            # Even an everyday git command teaches something when it is refused.
            command = command._replace(runs=(("git",),))
        has_failed = _has_failed(entry, command)
        if has_failed is None:
            return ""
        job = command.runs[-1][-1]
        if has_failed:
            line = self._failure(entry) if _count(before, _FAILED) < _MAX_FAILURES else ""
            if line:
                self._failing.add(job)
            return line
        if ("stilltrue", "remember") in command.runs:
            return f"stored: {self.text(entry.text, _REMARK_WIDTH)}"
        if job in self._failing:
            self._failing.remove(job)
            return f"then passed: {self.text(entry.text, _COMMAND_WIDTH)}"
        if _validates(command) and _count(before, "passed: ") < _MAX_PASSES:
            return self._once(f"passed: {self.text(entry.text, _COMMAND_WIDTH)}")
        return ""

    def _failure(self, entry: Entry) -> str:
        error = ""
        if self._withholder.may_show_output(entry):
            output = self._withholder.cleaned(entry.output)
            first = failures.first_error(output)
            error = shortened(output[output.find(first) :], len(output))[:_ERROR_WIDTH] if first else ""
        return self._once(f"{_FAILED}{self.text(entry.text, _COMMAND_WIDTH)} => {error}")

    def _event(self, entry: Entry) -> str:
        if entry.outcome == "rejected":
            what = self.text(entry.text, _COMMAND_WIDTH) or self._paths([entry])
            return f"the user rejected this {entry.kind}: {what}"
        if entry.kind == "stored":
            return f"stored: {self.text(entry.text, _REMARK_WIDTH)}"
        return "the user interrupted" if entry.kind == "interrupt" else ""

    def _paths(self, calls: Sequence[Entry]) -> str:
        named = (self._withholder.from_root(path, call.folder) for call in calls for path in call.paths)
        inside = list(dict.fromkeys(path for path in named if not os.path.isabs(path)))
        return self.text(", ".join(inside[:_MAX_PATHS]), _ANSWER_WIDTH)

    def _once(self, line: str) -> str:
        is_new = line not in self._shown
        self._shown.add(line)
        return line if is_new else ""


def _is_diagnosis(turn: Sequence[Entry], at: int) -> bool:
    """Return whether the agent says more than its next step between looking at something and editing.

    That is where it names a cause, in any language, also when no command failed.
    """
    has_looked = at > 0 and turn[at - 1].kind in ("command", "read")
    does_next = next((entry.kind for entry in turn[at + 1 :] if entry.kind != "read"), "")
    return has_looked and does_next == "edit" and bool(_SECOND_SENTENCE.search(turn[at].text))


def _has_failed(entry: Entry, command: commands.Command) -> bool | None:
    """Return None if that is not known, or if the command is an everyday one, which teaches nothing."""
    if not command.runs or not entry.outcome or "--help" in entry.text:
        return None
    call = ToolCall("shell", entry.text, output=entry.output, failed=entry.outcome == "failed")
    # What git and gh print is often code or a log, in which an error is not their own.
    hides_status = command.hides_status and command.runs[-1][0] not in _ROUTINE
    return failures.has_failed(call, hides_status=hides_status, lines_shown=command.lines_shown)


def _validates(command: commands.Command) -> bool:
    runs = (run for run in command.runs if _VALIDATES.search(" ".join(run)))
    return any(run[0] not in _ROUTINE for run in runs)


def _count(lines: Sequence[str], label: str) -> int:
    return sum(line.startswith(label) for line in lines)
