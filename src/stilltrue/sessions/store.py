"""A session's database: its settings and standing, its whispers and its log. A write is durable at once."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

from stilltrue import screen
from stilltrue.base import clock, fields, sqlite
from stilltrue.errors import OutsideError
from stilltrue.sessions.folder import Folder
from stilltrue.sessions.model import SessionEvent, Settings

MAX_EVENTS, MAX_EVENT_CHARACTERS, PAGE = 20_000, 4000, 500
_FILE = "session.db"
_MARGIN = 2000
"""A secret that is cut in two would no longer be found."""

_TABLES = """
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    source TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'queued',
    deliveries INTEGER NOT NULL DEFAULT 0,
    text TEXT NOT NULL,
    answer TEXT NOT NULL DEFAULT '',
    place INTEGER,
    key TEXT UNIQUE
);
CREATE INDEX open_jobs ON jobs (place, id) WHERE state IN ('queued', 'running');
CREATE TABLE whispers (id INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT NOT NULL, wakes INTEGER NOT NULL);
CREATE TABLE log (
    id INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL
);
"""
_FORMAT = sqlite.Format(
    version=1,
    tables=_TABLES,
    settings="PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA cache_size = -256",
    is_private=True,
)


class Whisper(NamedTuple):
    id: int
    text: str
    wakes: bool
    """Whether it is worth a turn of its own, when there is no prompt to go with."""


class Store:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        with self._explained():
            self._db = sqlite.connect(folder.file(_FILE), _FORMAT)

    @classmethod
    def create(cls, folder: Folder) -> Self:
        sqlite.replace(folder.file(_FILE), _FORMAT)
        return cls(folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._db.close()

    def run(self, statement: str, *values: object) -> list[Any]:
        with self._explained():
            return self._db.execute(statement, values).fetchall()

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._explained(), sqlite.writing(self._db):
            yield

    def scrub(self) -> None:
        """Empty the write-ahead log, which still has the words of prompts and whispers that were dropped."""
        self.run("PRAGMA wal_checkpoint(TRUNCATE)")

    def facts(self) -> fields.Json:
        return {name: json.loads(value) for name, value in self.run("SELECT name, value FROM facts")}

    def note(self, **facts: object) -> None:
        with self.writing():
            for name, value in facts.items():
                self.run("REPLACE INTO facts VALUES (?, ?)", name, json.dumps(fields.as_json(value)))

    def settings(self) -> Settings:
        return fields.record(Settings, self.facts()["settings"])

    def whisper(self, source: str, text: str, *, wakes: bool) -> None:
        with self.writing():
            marked = f"[A whisper from the session's {source}] {storable(text)}"
            self.run("INSERT INTO whispers (text, wakes) VALUES (?, ?)", marked, wakes)
            self.log("whisper", f"{source}: {text}")

    def whispers(self, after: int = 0) -> list[Whisper]:
        return [Whisper(*row) for row in self.run("SELECT * FROM whispers WHERE id > ? ORDER BY id", after)]

    def drop_whispers(self, through: int) -> None:
        self.run("DELETE FROM whispers WHERE id <= ?", through)

    def drop_advice(self) -> None:
        """What was said of a context that is now gone."""
        self.run("DELETE FROM whispers WHERE NOT wakes")

    def log(self, kind: str, text: str) -> None:
        row = clock.iso(clock.real()), kind, masked(text)
        with self.writing():
            self.run("INSERT INTO log (time, kind, text) VALUES (?, ?, ?)", *row)
            self.run("DELETE FROM log WHERE id <= last_insert_rowid() - ?", MAX_EVENTS)

    def events(self, after: int) -> list[SessionEvent]:
        rows = self.run("SELECT * FROM log WHERE id > ? ORDER BY id LIMIT ?", after, PAGE)
        return [SessionEvent(*row) for row in rows]

    def last_event(self) -> int:
        return int(self.run("SELECT coalesce(max(id), 0) FROM log")[0][0])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, sqlite.DamageError) as error:
            message = f"cannot use {self.folder.file(_FILE)}: {error}"
            if sqlite.is_damage(error):
                message += f"; 'stilltrue session delete {self.folder.name}' removes it"
            raise OutsideError(message) from None


def storable(text: str) -> str:
    return text.encode(errors="replace").decode()


def masked(text: str, most: int = MAX_EVENT_CHARACTERS) -> str:
    kept = screen.mask(storable(text[: most + _MARGIN]))
    return kept if len(text) <= most else f"{kept[:most]}… ({len(text):,} characters in all)"
