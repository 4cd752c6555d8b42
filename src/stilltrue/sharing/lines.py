"""Reads and writes files of events. No line is trusted, and a bad one does not spoil the rest."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from stilltrue.base import clock
from stilltrue.errors import InputError, warn
from stilltrue.journal import Event, Journal
from stilltrue.journal.event import FORMAT, MAX_BYTES
from stilltrue.sharing.model import Part, SetAside

FILE_BYTES = 256 * 2**10
"""Files are kept this small so that taking one line out is cheap."""
_NEWER_FORMAT = "it is in a newer format, and is kept; upgrade stilltrue to use it"
_EDITED = "it was edited, and this clone keeps the original; use 'revise' or 'purge'"
MAX_LINES = 2**18
"""This is more than the largest file can hold of the smallest events."""
MAX_LISTED = 100
_MAX_WARNINGS = 5


class Problem(NamedTuple):
    line: int
    reason: str
    record: str = ""
    retry: float | None = None
    """The time at which the line is worth reading again."""

    def in_file(self, path: str) -> SetAside:
        from stilltrue import screen

        return SetAside(screen.mask(ascii(path)[1:-1])[:200], self.line, self.reason)


class Contents(NamedTuple):
    ids: list[str]
    """The ids of all the file's accepted events, new or not."""
    new: list[Event]
    problems: list[Problem]


def refused(reason: str) -> Contents:
    """Return the result for a whole file that is set aside."""
    return Contents([], [], [Problem(0, reason)])


def read(data: bytes, journal: Journal, parts: Sequence[Part]) -> Contents:
    """Sort a file's lines into events that are known, events that are new, and problems."""
    if data.count(b"\n") > MAX_LINES:
        return refused(f"it has over {MAX_LINES:,} lines")
    contents, unlisted = Contents([], [], []), 0
    for number, line in numbered(data):
        row = parse(line)
        newer = type(row.get("format")) is int and row["format"] > FORMAT
        problem = Problem(number, _NEWER_FORMAT, id_at(row, "record")) if newer else None
        id = id_at(row, "id")
        if id and (stored := journal.line_of(id)):
            contents.ids.append(id)
            if stored.encode() != line and _was_edited(json.loads(stored), row):
                problem = Problem(number, _EDITED)
        elif isinstance(result := _accept(number, line, row, parts), Event):
            contents.ids.append(result.id)
            contents.new.append(result)
        else:
            problem = problem or result
        # A problem that names its record is always listed, so that forgetting the record removes it.
        if problem and not problem.record and len(contents.problems) >= MAX_LISTED:
            unlisted += 1
        elif problem:
            contents.problems.append(problem)
    if unlisted:
        contents.problems.append(Problem(0, f"{unlisted:,} more of its lines are not in use"))
    return contents


def numbered(data: bytes) -> Iterator[tuple[int, bytes]]:
    lines = enumerate(data.removeprefix(b"\xef\xbb\xbf").split(b"\n"), 1)
    return ((number, line) for number, line in lines if line.strip())


def parse(line: bytes) -> dict[str, Any]:
    """Return the JSON object on a line, or an empty one."""
    try:
        row = json.loads(line.decode()) if len(line) <= MAX_BYTES else None
    except (ValueError, RecursionError):
        row = None
    return row if isinstance(row, dict) else {}


def parse_row(data: bytes) -> dict[str, Any]:
    """Like `parse`, for a file of one line, as a row in PostgreSQL is."""
    return next((parse(line) for _, line in numbered(data)), {})


def id_at(row: dict[str, Any], key: str) -> str:
    """Return an id from a row that has not been checked, or an empty string if it cannot be one."""
    value = row.get(key)
    return value if isinstance(value, str) and len(value) <= 64 and value.isascii() else ""


def record_of(line: bytes, row: dict[str, Any]) -> str:
    """Return the record that a line belongs to, even if the line is cut short."""
    found = None if row else re.search(rb'"record": ?"([0-9a-f]{16,64})"', line)
    return found[1].decode() if found else id_at(row, "record")


def pack(lines: Iterable[bytes]) -> Iterator[tuple[str, bytes]]:
    """Yield the lines as files, each under a name that no other writer will choose."""
    batch: list[bytes] = []
    size = 0
    for line in lines:
        if batch and size + len(line) > FILE_BYTES:
            yield _new_name(), b"".join(batch)
            batch, size = [], 0
        batch.append(line + b"\n")
        size += len(line) + 1
    if batch:
        yield _new_name(), b"".join(batch)


def _new_name() -> str:
    return f"{clock.iso(clock.real())[:10]}-{os.urandom(8).hex()}.jsonl"


def warn_set_aside(found: Sequence[SetAside]) -> None:
    for path, line, reason in found[:_MAX_WARNINGS]:
        place = f"{path}, line {line}" if line else path
        warn(f"set aside {place}: {reason}")
    if len(found) > _MAX_WARNINGS:
        warn(f"set aside {len(found) - _MAX_WARNINGS} more; add --json to list them")


def _was_edited(stored: dict[str, Any], row: dict[str, Any]) -> bool:
    """Return whether two copies of an event differ, apart from quoted file text that sharing leaves out."""
    from stilltrue.citations.concealing import without_quotes

    try:
        return without_quotes(stored) != without_quotes(row)
    except RecursionError:
        return True


def _accept(number: int, line: bytes, row: dict[str, Any], parts: Sequence[Part]) -> Event | Problem:
    from stilltrue import screen
    from stilltrue.journal import intake

    if len(line) > MAX_BYTES:
        return Problem(number, f"it is over the limit of {MAX_BYTES // 2**10} KiB", record_of(line, row))
    if not row:
        return Problem(number, "it is torn, or is not a JSON object", record_of(line, row))
    try:
        event = Event.from_json(row)
        intake.check(event)
        for part in parts:
            part.check(event)
    except InputError as error:
        retry = error.until if isinstance(error, intake.EarlyError) else None
        return Problem(number, screen.mask(str(error))[:200], id_at(row, "record"), retry)
    return event
