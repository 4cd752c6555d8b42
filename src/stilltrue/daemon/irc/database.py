"""`chat.db` in the session's folder, which holds all chat state but the connection."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from stilltrue.base import sqlite
from stilltrue.errors import OutsideError

_TABLES = """
CREATE TABLE IF NOT EXISTS messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    target TEXT NOT NULL COLLATE NOCASE,
    sender TEXT NOT NULL,
    text TEXT NOT NULL,
    allowed INTEGER NOT NULL,
    time REAL NOT NULL,
    owed TEXT,
    read INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX IF NOT EXISTS messages_by_read ON messages (read, id);
CREATE INDEX IF NOT EXISTS messages_by_target ON messages (read, target, id);
CREATE INDEX IF NOT EXISTS messages_owed ON messages (id) WHERE owed IS NOT NULL;
CREATE TABLE IF NOT EXISTS people (
    nick TEXT PRIMARY KEY COLLATE NOCASE, hostmask TEXT NOT NULL, account TEXT NOT NULL, server TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT, server TEXT NOT NULL, target TEXT NOT NULL, text TEXT NOT NULL
);
"""
_FORMAT = sqlite.Format(
    version=1,
    tables=_TABLES,
    settings="PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -256",
    wait_seconds=5,
    is_private=True,
)


class Database:
    def __init__(self, folder: str) -> None:
        self._path = os.path.join(folder, "chat.db")
        self._db: sqlite3.Connection | None = None

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            self._db = self._db or sqlite.connect_or_create(self._path, _FORMAT)
            with sqlite.writing(self._db) as db:
                yield db
        except (sqlite3.Error, OSError) as error:
            self.close()
            raise OutsideError(
                f"{self._path} cannot be used: {error}; free disk space, or move the file away if damaged"
            ) from None

    def close(self) -> None:
        if self._db:
            self._db.close()
            self._db = None
