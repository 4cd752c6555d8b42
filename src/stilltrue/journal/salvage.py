"""Reads what is left of a damaged journal."""

import json
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress

from stilltrue.base import sqlite
from stilltrue.errors import InputError
from stilltrue.journal.event import Event

_START = '{"id":"'
_MAX_FAILURES = 20_000


def copy(path: str, to: str) -> None:
    shutil.copyfile(path, to)
    with suppress(FileNotFoundError):
        shutil.copyfile(f"{path}-wal", f"{to}-wal")


def readable_events(path: str) -> list[tuple[Event, bool]]:
    """Return each event that survives, and whether it is known to have been written in this clone."""
    found: dict[str, tuple[Event, bool]] = {}
    for line, mine in (*_rows(path), *((line, False) for line in _loose_lines(path))):
        with suppress(InputError, ValueError, TypeError, AttributeError):
            event = Event.from_json(json.loads(line))
            found.setdefault(event.id, (event, bool(mine)))
    return list(found.values())


def _rows(path: str) -> list[tuple[str, bool]]:
    """Ask for each row by itself, so that one bad page costs only the rows on it."""
    rows: list[tuple[str, bool]] = []
    with tempfile.TemporaryDirectory() as folder, suppress(sqlite3.Error):
        # SQLite folds the log into the file that it opens, and the evidence should stay as it was.
        copy(path, f"{folder}/copy")
        with closing(sqlite.raw(f"{folder}/copy")) as db:
            db.execute("PRAGMA writable_schema = ON")  # Lets SQLite read a file that was cut short.
            seq = 0
            for _ in range(_MAX_FAILURES):
                try:
                    query = "SELECT seq, line, mine FROM events WHERE seq > ? ORDER BY seq LIMIT 1"
                    while row := db.execute(query, (seq,)).fetchone():
                        seq = max(row[0], seq + 1)
                        rows.append(row[1:])
                    break
                except sqlite3.Error:
                    seq += 1
    return rows


def _loose_lines(path: str) -> Iterator[str]:
    """Yield the events that lie whole in the file's bytes, which still works when its header is gone."""
    with open(path, "rb") as file:
        text = file.read().decode(errors="replace")
    decoder = json.JSONDecoder()
    start = text.find(_START)
    while start >= 0:
        with suppress(ValueError, RecursionError):
            # An event that spills onto another page is cut by page pointers, and fails to parse here.
            piece = text[start : start + 4096]
            line = piece[: decoder.raw_decode(piece)[1]]
            if "\ufffd" not in line:
                yield line
        start = text.find(_START, start + 1)
