"""Keeps the results of checks, keyed by the content that they came from. Losing them only costs time."""

import _thread
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from stilltrue.base import digests, sqlite

RULES = 5
"""Raise this when a change to the checks would give another result for the same content."""
MAX_ENTRIES = 200_000
_FORMAT = sqlite.Format(
    version=1,
    tables="CREATE TABLE IF NOT EXISTS results (key BLOB NOT NULL UNIQUE, value TEXT NOT NULL);",
    settings="PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL",
    wait_seconds=0.2,
)
_UNAVAILABLE = (sqlite3.OperationalError, sqlite.NewerFormatError, OSError)
"""A cache that is busy, read-only or another release's is left alone. Any other error means damage."""


def key(*inputs: object) -> bytes:
    return bytes.fromhex(digests.sha256(ascii((RULES, inputs)).encode())[:32])


class ResultCache:
    def __init__(self, path: str) -> None:
        self._path = path
        self._lock = _thread.allocate_lock()  # A hook does not pay for importing `threading`.
        self._db: sqlite3.Connection | None = None
        self._unsaved: dict[bytes, str] = {}

    def get(self, key: bytes) -> Any:
        with self._locked(ValueError):
            if key in self._unsaved:
                return json.loads(self._unsaved[key])
            if self._db or os.path.exists(self._path):
                row = self._open().execute("SELECT value FROM results WHERE key = ?", (key,)).fetchone()
                return json.loads(row[0]) if row else None
        return None

    def put(self, key: bytes, value: object) -> None:
        with self._lock:
            self._unsaved[key] = json.dumps(value)

    def save(self) -> None:
        with self._locked():
            entries, self._unsaved = self._unsaved, {}
            if not entries:
                return
            with sqlite.writing(self._open()) as db:
                db.executemany("REPLACE INTO results VALUES (?, ?)", entries.items())
                oldest = "(SELECT max(rowid) FROM results) - ?"
                db.execute(f"DELETE FROM results WHERE rowid < {oldest}", (MAX_ENTRIES,))

    def clear(self) -> None:
        with self._locked():
            self._unsaved = {}
            if os.path.exists(self._path):
                self._open().executescript("DELETE FROM results; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db = None

    def _open(self) -> sqlite3.Connection:
        self._db = self._db or sqlite.connect_or_create(self._path, _FORMAT)
        return self._db

    @contextmanager
    def _locked(self, *more_errors: type[Exception]) -> Iterator[None]:
        """Hold the lock. An error ends the block and closes the database, which is deleted if damaged."""
        damage: tuple[type[Exception], ...] = (sqlite3.Error, *more_errors)
        with self._lock:
            try:
                yield
            except _UNAVAILABLE:
                self.close()
            except damage:
                self.close()
                with suppress(OSError):
                    sqlite.remove(self._path)
