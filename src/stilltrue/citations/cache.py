"""Results of checks, keyed by the content that they were computed from. Losing them only costs time."""

import _thread
import json
import os
import sqlite3
from contextlib import suppress
from typing import Any

from stilltrue.base import digests

RULES = 1
"""Raise this when a change to the checks would give another result for the same content."""
MAX_ENTRIES = 200_000


def key(*inputs: object) -> bytes:
    return bytes.fromhex(digests.sha256(ascii((RULES, inputs)).encode())[:32])


class Cache:
    def __init__(self, path: str) -> None:
        self._path = path
        self._turn = _thread.allocate_lock()
        self._db: sqlite3.Connection | None = None
        self._unsaved: dict[bytes, str] = {}

    def get(self, key: bytes) -> Any:
        with self._turn:
            try:
                if key in self._unsaved:
                    return json.loads(self._unsaved[key])
                if not self._db and not os.path.exists(self._path):
                    return None
                row = self._open().execute("SELECT value FROM results WHERE key = ?", (key,)).fetchone()
                return json.loads(row[0]) if row else None
            except (sqlite3.Error, ValueError) as error:
                self._give_up(error)
                return None

    def put(self, key: bytes, value: object) -> None:
        with self._turn:
            self._unsaved[key] = json.dumps(value)

    def save(self) -> None:
        with self._turn:
            entries, self._unsaved = self._unsaved, {}
            if not entries:
                return
            try:
                with self._open() as db:
                    db.executemany("REPLACE INTO results VALUES (?, ?)", entries.items())
                    oldest = "(SELECT max(rowid) FROM results) - ?"
                    db.execute(f"DELETE FROM results WHERE rowid < {oldest}", (MAX_ENTRIES,))
            except sqlite3.Error as error:
                self._give_up(error)

    def clear(self) -> None:
        with self._turn:
            self._unsaved = {}
            try:
                if os.path.exists(self._path):
                    self._open().executescript("DELETE FROM results; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
            except sqlite3.Error as error:
                self._give_up(error)

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db = None

    def _open(self) -> sqlite3.Connection:
        if not self._db:
            self._db = sqlite3.connect(self._path, timeout=0.2, check_same_thread=False)
            self._db.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS results (key BLOB NOT NULL UNIQUE, value TEXT NOT NULL)"
            )
        return self._db

    def _give_up(self, error: Exception) -> None:
        self.close()
        # A busy or read-only cache is left alone. Anything else is damage.
        if not isinstance(error, sqlite3.OperationalError):
            for suffix in ("", "-wal", "-shm"):
                with suppress(OSError):
                    os.remove(self._path + suffix)
