"""Opens the gate's own database of pins, requests, totals, grants and the log. It is never synced."""

import _thread
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from stilltrue.base import sqlite
from stilltrue.errors import OutsideError
from stilltrue.gate.enabled import DATABASE

_TABLES = """
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE requests (
    id TEXT PRIMARY KEY, digest TEXT NOT NULL, state TEXT NOT NULL, time REAL, expires REAL,
    caller TEXT, action TEXT, arguments TEXT, detail TEXT, rule TEXT, reason TEXT);
CREATE INDEX requests_by_digest ON requests (digest);
CREATE TABLE usage (key TEXT NOT NULL, time REAL NOT NULL, amount TEXT NOT NULL);
CREATE INDEX usage_by_key ON usage (key, time);
CREATE TABLE grants (digest TEXT PRIMARY KEY, call TEXT NOT NULL, expires REAL NOT NULL);
CREATE TABLE log (
    n INTEGER PRIMARY KEY, time REAL, caller TEXT, action TEXT, arguments TEXT,
    decision TEXT, enforced INTEGER, rule TEXT, reason TEXT, request TEXT);
CREATE TRIGGER log_is_not_changed BEFORE UPDATE ON log BEGIN SELECT RAISE(ABORT, 'append-only'); END;
CREATE TRIGGER log_is_not_cut BEFORE DELETE ON log BEGIN SELECT RAISE(ABORT, 'append-only'); END;
"""
_FORMAT = sqlite.Format(
    version=1, tables=_TABLES, settings="PRAGMA synchronous = FULL", wait_seconds=6, is_private=True
)


class DamagedError(OutsideError):
    """Starting afresh would forget the pins and the totals, so only a person may."""


class Store:
    def __init__(self, state_folder: str) -> None:
        self.path = os.path.join(state_folder, DATABASE)
        self._turn = _thread.RLock()
        self._db: sqlite3.Connection | None = None

    def exists(self) -> bool:
        return os.path.lexists(self.path)

    def is_read_only(self) -> bool:
        """Return whether git's whole folder is read-only, as in a sandbox, and not the database alone."""
        folder = os.path.dirname(self.path)
        return not os.access(folder, os.W_OK) and not os.access(os.path.dirname(folder), os.W_OK)

    def close(self) -> None:
        with self._turn:
            if self._db:
                self._db.close()
            self._db = None

    def rows(self, query: str, *values: object) -> list[Any]:
        if not self.exists():
            return []
        with self._connection() as db:
            return db.execute(query, values).fetchall()

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """Run an exclusive step, across processes. It is on disk when the block ends, or not at all."""
        if self.is_read_only():
            raise self._unusable("git's folder is read-only")
        with self._connection() as db, sqlite.writing(db):
            yield db

    def note(self, key: str) -> Any:
        rows = self.rows("SELECT value FROM notes WHERE key = ?", key)
        return json.loads(rows[0][0]) if rows else None

    def set_note(self, key: str, value: object) -> None:
        """A read-only store drops it. Call this inside `writing` for one that cannot be worked out again."""
        if self.is_read_only():
            return
        with self.writing() as db:
            db.execute("REPLACE INTO notes VALUES (?, ?)", (key, json.dumps(value)))

    def set_aside(self) -> str:
        self.close()
        aside = f"{self.path}.damaged-{os.urandom(2).hex()}"
        for suffix in ("", "-wal", "-shm"):
            with suppress(FileNotFoundError):
                os.replace(self.path + suffix, aside + suffix)
        return aside

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        with self._turn:
            try:
                if not self._db and self.exists() and self._is_frozen():
                    # Such a connection sees no later change, so it is not kept.
                    with closing(sqlite.connect(self.path, _FORMAT, frozen=True)) as db:
                        yield db
                    return
                if not self._db:
                    if not self.exists():
                        sqlite.create(self.path, _FORMAT)
                    self._db = sqlite.connect(self.path, _FORMAT)
                yield self._db
            except (sqlite3.OperationalError, OSError) as error:
                raise self._unusable(sqlite.explained(self.path, error)) from None
            except (sqlite3.DatabaseError, sqlite.DamageError):
                why = "the gate's database is damaged; a person must run 'stilltrue gate accept'"
                raise DamagedError(why) from None

    def _is_frozen(self) -> bool:
        """Even a reader makes a log beside the file. Where none is or can be, the file holds everything."""
        return not os.access(os.path.dirname(self.path), os.W_OK) and not os.path.exists(f"{self.path}-wal")

    def _unusable(self, why: str) -> OutsideError:
        return OutsideError(f"the gate must record this, and cannot use {self.path}: {why}")
