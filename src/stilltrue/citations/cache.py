"""Keeps the results of checks, keyed by the content that they came from. Losing them only costs time."""

import _thread
import json
import os
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from stilltrue.base import budget, clock, digests, fields, sqlite

RULES = 7
"""Raise this when a change to the checks would give another result for the same content."""
MAX_BYTES = 512 * 2**20
"""Past this, the results that have gone unused for longest are dropped."""
MAX_UNSAVED_BYTES = 2**20
REFUSAL_SECONDS = 3600
"""How long a file counts as over the cap on parsing. The machine may have been slow or short of memory."""
WAIT_SECONDS = 10.0
"""How long to wait for other writers. A hook tries only once, as what it loses is worked out again later."""
_ROW_BYTES = 100
_DROPPED_AT_ONCE = 100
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


def lapsing(result: fields.Json, seconds: float) -> fields.Json:
    """Mark a result that depends on the machine as well as on the content, so that it lasts only a while."""
    return {**result, "lasts": [clock.now(), seconds]}


def has_lapsed(result: fields.Json) -> bool:
    return "lasts" in result and not 0 <= clock.now() - result["lasts"][0] < result["lasts"][1]


class ResultCache:
    def __init__(self, path: str) -> None:
        self._path = path
        self._lock = _thread.allocate_lock()  # A hook does not pay for importing `threading`.
        self._db: sqlite.Connection | None = None
        self._unsaved: dict[bytes, str] = {}
        self._unsaved_bytes = 0
        self._renew_below: int | None = None
        self._is_stuck = False

    def get(self, key: bytes) -> Any:
        value = None
        with self._locked(ValueError):
            if key in self._unsaved:
                return json.loads(self._unsaved[key])
            query = "SELECT value, rowid FROM results WHERE key = ?"
            is_there = self._db or os.path.exists(self._path)
            if is_there and (row := self._open().execute(query, (key,)).fetchone()) and self._is_steady():
                value = json.loads(row[0])
                if self._is_old(row[1]):
                    self._hold(key, row[0])
        self._save_if_many()
        return value

    def get_all(self, keys: Collection[bytes]) -> dict[bytes, Any]:
        """Return the results that there are for some keys. One query is far quicker than one for each."""
        with self._locked(ValueError):
            found = {}
            if keys and (self._db or os.path.exists(self._path)):
                query = f"SELECT key, value FROM results WHERE key IN ({','.join('?' * len(keys))})"
                found = dict(self._open().execute(query, list(keys)))
            found |= {key: self._unsaved[key] for key in keys if key in self._unsaved}
            return dict(zip(found, json.loads(f"[{','.join(found.values())}]"), strict=True))
        return {}

    def put(self, key: bytes, value: object) -> None:
        with self._lock:
            self._hold(key, json.dumps(value))
        self._save_if_many()

    def save(self) -> None:
        with self._locked():
            entries, self._unsaved, self._unsaved_bytes = self._unsaved, {}, 0
            if entries:
                self._in_turn(lambda db: _write(db, entries))
                self._renew_below = None

    def clear(self) -> None:
        with self._locked():
            self._unsaved, self._unsaved_bytes = {}, 0
            if os.path.exists(self._path):
                script = "DELETE FROM results; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)"
                self._in_turn(lambda db: db.executescript(script))

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db = None

    def _hold(self, key: bytes, text: str) -> None:
        replaced = self._unsaved.get(key)
        self._unsaved_bytes += len(text) + (_ROW_BYTES if replaced is None else -len(replaced))
        self._unsaved[key] = text

    def _save_if_many(self) -> None:
        if self._unsaved_bytes >= MAX_UNSAVED_BYTES:
            self.save()

    def _is_old(self, rowid: int) -> bool:
        """Return whether a result that is in use must be written again, so that it is not the next to go."""
        if self._renew_below is None:
            db = self._open()
            middle = "SELECT ((SELECT min(rowid) FROM results) + (SELECT max(rowid) FROM results)) / 2"
            is_filling = _used_bytes(db) > MAX_BYTES / 2
            self._renew_below = (db.execute(middle).fetchone()[0] or 0) if is_filling else 0
        return rowid < self._renew_below

    def _in_turn(self, write: Callable[[sqlite3.Connection], object]) -> None:
        """Write when no other process does. Many short waits are fairer than one that sleeps ever longer."""
        deadline = time.monotonic() + (0 if self._is_stuck or budget.is_limited() else WAIT_SECONDS)
        while True:
            try:
                write(self._open())
                self._is_stuck = False
                return
            except sqlite3.OperationalError as error:
                if not sqlite.is_busy(error):
                    raise
                if time.monotonic() >= deadline:
                    self._is_stuck = not budget.is_limited()
                    raise
                time.sleep(0.001)

    def _open(self) -> sqlite.Connection:
        try:
            self._db = self._db or sqlite.connect_or_create(self._path, _FORMAT)
        except sqlite3.OperationalError as error:
            # Where no log can be made beside it, as in a sandbox, the file alone can still be read.
            if not sqlite.is_read_only(error) or os.path.exists(f"{self._path}-wal"):
                raise
            stamp = self._stamp()
            self._db = sqlite.connect(self._path, _FORMAT, frozen=True)
            self._db.frozen_at = stamp
        return self._db

    def _is_steady(self) -> bool:
        """Return whether what was just read can be trusted. A file that is read with no lock may be torn."""
        frozen_at = self._open().frozen_at
        if frozen_at is None or frozen_at == self._stamp():
            return True
        self.close()
        return False

    def _stamp(self) -> object:
        info = os.stat(self._path)
        return info.st_ino, info.st_size, info.st_ctime_ns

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


def _write(db: sqlite3.Connection, entries: dict[bytes, str]) -> None:
    oldest = "SELECT rowid FROM results ORDER BY rowid LIMIT ?"
    with sqlite.writing(db):
        db.executemany("REPLACE INTO results VALUES (?, ?)", entries.items())
        while _used_bytes(db) > MAX_BYTES:
            if not db.execute(f"DELETE FROM results WHERE rowid IN ({oldest})", (_DROPPED_AT_ONCE,)).rowcount:
                break


def _used_bytes(db: sqlite3.Connection) -> int:
    names = ("page_count", "freelist_count", "page_size")
    pages, free, size = (db.execute(f"PRAGMA {name}").fetchone()[0] for name in names)
    return int((pages - free) * size)
