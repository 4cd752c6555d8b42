"""Checks the events of a series, and applies them to the tables.

Points have a record to each event, so adding one never reads the others. A rotation covers events across
records, by a rule that gives the same result in any order of arrival.
"""

import re
import sqlite3

from stilltrue.base import fields
from stilltrue.errors import InputError
from stilltrue.journal import Event
from stilltrue.journal.event import FORMAT
from stilltrue.work.series.model import MAX_VALUE, SECOND, TIMES
from stilltrue.work.transactions import passes

ADD, IMPORT, ROTATE = "series.add", "series.import", "series.rotate"
_WIDTHS = {ADD: 2, IMPORT: 3}

Key = tuple[int, float, int | str]
"""A point's time and value, and what tells it from equal ones."""


def check_name(name: str) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"\w(?:[\w ./:-]{0,98}\w)?", name):
        raise InputError("a series' name is up to 100 letters and digits, with any of ' ./:-_' between them")


def is_known(event: Event) -> bool:
    return event.type in (ADD, IMPORT, ROTATE) and event.format == FORMAT


def check(event: Event) -> None:
    check_name(fields.required(event.data, "name", str))
    if event.type == ROTATE:
        # A cutoff in the future would swallow points that are yet to be added.
        if not TIMES.start <= fields.required(event.data, "cutoff", int) <= (event.time + 1) * SECOND:
            raise InputError("'cutoff' is out of range, or later than the event")
        return
    points = fields.required(event.data, "points", list)
    if not points or (event.type == ADD and len(points) > 1):
        raise InputError("'points' has the wrong number of entries")
    for point in points:
        if not (
            type(point) is list
            and len(point) == _WIDTHS[event.type]
            and type(point[0]) is int
            and point[0] in TIMES
            and type(point[1]) in (int, float)
            and abs(point[1]) <= MAX_VALUE
            and (event.type == ADD or (type(point[2]) is int and 0 < point[2] < 2**31))
        ):
            raise InputError("'points' has an entry that is not a time and a number")


def admit(event: Event) -> None:
    """Refuse an event from a remote that this release would not have written."""
    from stilltrue.journal import intake

    if is_known(event):
        check(event)
        if event.type == ROTATE:
            intake.check_time(event)


def apply(db: sqlite3.Connection, event: Event) -> list[str]:
    """Store an event, and return the ids of those that are no longer needed, which may include it."""
    if not is_known(event) or not passes(check, event):
        return []
    name = event.data["name"]
    last = db.execute("SELECT cutoff, id FROM series_rotations WHERE name = ?", (name,)).fetchone()
    if event.type == ROTATE:
        return _rotate(db, name, (event.data["cutoff"], event.id), last)
    kept = [(name, *key) for key in keys(event) if not last or key[0] >= last[0]]
    if not kept:
        return [event.id]
    newest = max(row[1] for row in kept)
    if db.execute("INSERT OR IGNORE INTO series_events VALUES (?, ?, ?)", (name, newest, event.id)).rowcount:
        query = """INSERT INTO series_points VALUES (?, ?, ?, ?, 1)
            ON CONFLICT (name, at, value, copy) DO UPDATE SET holders = holders + 1"""
        db.executemany(query, kept)
    return []


def remove(db: sqlite3.Connection, event: Event) -> None:
    """Undo `apply`, for points whose event is erased."""
    if not is_known(event) or event.type == ROTATE or not passes(check, event):
        return
    name = event.data["name"]
    points = [(name, *key) for key in keys(event)]
    held = (name, max(point[1] for point in points), event.id)
    if db.execute("DELETE FROM series_events WHERE name = ? AND newest = ? AND id = ?", held).rowcount:
        where = "WHERE name = ? AND at = ? AND value = ? AND copy = ?"
        db.executemany(f"UPDATE series_points SET holders = holders - 1 {where}", points)
        db.executemany(f"DELETE FROM series_points {where} AND holders = 0", points)


def keys(event: Event) -> list[Key]:
    return [(at, float(value), copy[0] if copy else event.id) for at, value, *copy in event.data["points"]]


def _rotate(
    db: sqlite3.Connection, name: str, this: tuple[int, str], last: tuple[int, str] | None
) -> list[str]:
    if last and this <= last:
        return [] if this == last else [this[1]]
    before = (name, this[0])
    db.execute("REPLACE INTO series_rotations VALUES (?, ?, ?)", (name, *this))
    db.execute("DELETE FROM series_points WHERE name = ? AND at < ?", before)
    spent = [id for (id,) in db.execute("SELECT id FROM series_events WHERE name = ? AND newest < ?", before)]
    db.execute("DELETE FROM series_events WHERE name = ? AND newest < ?", before)
    return [*spent, last[1]] if last else spent
