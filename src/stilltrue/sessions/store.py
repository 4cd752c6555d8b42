"""Keeps a session's settings, state, queue, whispers and log in its database. A write is durable at once."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

from stilltrue import screen
from stilltrue.base import clock, fields, sqlite
from stilltrue.config import Switch
from stilltrue.errors import OutsideError, StilltrueError
from stilltrue.sessions.folder import Folder
from stilltrue.sessions.model import Session, SessionEvent, SessionJob, Settings

MAX_EVENTS, MAX_EVENT_CHARACTERS, PAGE = 20_000, 4000, 500
_FILE = "session.db"
_MARGIN = 2000
"""This much more is screened than is kept, as a secret that is cut in two would no longer be found."""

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
        """Drop the whispers about a context that is now gone."""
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


MAX_FINISHED = 1000
_SELECT = f"SELECT {', '.join(SessionJob._fields)} FROM jobs"
_OPEN = "state IN ('queued', 'running')"


class Jobs:
    """Prompts, compactions and clears share this queue. A job leaves it only once it is finished."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, kind: str, text: str, source: str, *, part_of: int = 0, key: str = "") -> SessionJob:
        """Queue a job. One that is `part_of` another shares its place. A `key` is queued only once."""
        with self._store.writing():
            if key and (found := self._where("key = ?", storable(key))):
                return found[0]
            insert = "INSERT INTO jobs (kind, source, text, key) VALUES (?, ?, ?, ?)"
            self._store.run(insert, kind, source, storable(text), storable(key) or None)
            ((id,),) = self._store.run("SELECT last_insert_rowid()")
            place = "coalesce((SELECT place FROM jobs WHERE id = ?), id)"
            self._store.run(f"UPDATE jobs SET place = {place} WHERE id = ?", part_of, id)
            self._store.log("queued", f"{kind} {id}, from the {source}" + (f": {text}" if text else ""))
            return self._where("id = ?", id)[0]

    def waiting(self, most: int) -> list[SessionJob]:
        return self._where(f"{_OPEN} ORDER BY place, id LIMIT ?", most)

    def first(self) -> SessionJob | None:
        return next(iter(self.waiting(1)), None)

    def count(self) -> int:
        return int(self._store.run(f"SELECT count(*) FROM jobs WHERE {_OPEN}")[0][0])

    def begin(self, job: SessionJob) -> SessionJob:
        self._store.run("UPDATE jobs SET state = 'running', deliveries = deliveries + 1 WHERE id = ?", job.id)
        return job._replace(state="running", deliveries=job.deliveries + 1)

    def finish(self, job: SessionJob, state: str, answer: str = "") -> None:
        answer = screen.mask(storable(answer), personal=False)
        with self._store.writing():
            update = "UPDATE jobs SET state = ?, answer = ?, text = '' WHERE id = ?"
            self._store.run(update, state, answer, job.id)
            self._store.run(f"DELETE FROM jobs WHERE id <= ? AND NOT {_OPEN}", job.id - MAX_FINISHED)
            cause = f": {answer}" if answer and state != "done" else ""
            self._store.log(state, f"{job.kind} {job.id}{cause}")

    def family(self, id: int) -> list[SessionJob]:
        """Return a job, and those that share its place."""
        return self._where("place = (SELECT place FROM jobs WHERE id = ?) ORDER BY id", id)

    def outcome(self, id: int) -> SessionJob | None:
        """Return how a job stands. A prompt lasts through the agent's compactions, to the last answer."""
        family = [each for each in self.family(id) if each.id >= id]
        if not family or family[0].id != id:
            return None
        job = family[0]
        if any(each.is_open for each in family):
            return job if job.is_open else job._replace(state="running", answer="")
        last = next((each for each in reversed(family) if each.kind == "prompt"), job)
        return job._replace(state=last.state, answer=last.answer)

    def _where(self, condition: str, *values: object) -> list[SessionJob]:
        return [SessionJob(*row) for row in self._store.run(f"{_SELECT} WHERE {condition}", *values)]


def memory_setting(settings: Settings, allowed: Switch) -> bool | None:
    if not allowed.on:
        return False
    if settings.memory != "unset":
        return settings.memory == "on"
    return False if settings.mode == "empty" else None


def working_folder(folder: Folder, settings: Settings) -> str:
    common_dir = folder.file(os.pardir, os.pardir, os.pardir)
    return os.path.normpath(os.path.join(common_dir, settings.folder))


def read_status(store: Store) -> Session:
    folder = store.folder
    # Asked on both sides, or a process that starts or stops meanwhile would seem to have crashed.
    was_alive, facts, is_alive = folder.is_held(), store.facts(), folder.is_held()
    settings, state, reason = store.settings(), facts["state"], facts["reason"]
    if not (was_alive or is_alive) and state != "stopped":
        state, reason = "crashed", "its process ended without being stopped"
    return Session(
        name=folder.name,
        state=state,
        reason=reason,
        pid=facts.get("pid") if is_alive else None,
        queued=Jobs(store).count(),
        backend=settings.backend,
        model=settings.model,
        mode=settings.mode,
        memory=facts.get("memory"),
        turns=facts.get("turns", 0),
        tokens=facts.get("tokens", 0),
        token_limit=facts.get("token_limit", 0),
        working_folder=working_folder(folder, settings),
        folder=folder.path,
        created=settings.created,
        chat=facts.get("chat_status") if is_alive else None,
        gate=settings.gate,
    )


def status_or_damaged(folder: Folder) -> Session:
    try:
        with Store(folder) as store:
            return read_status(store)
    except StilltrueError as error:
        return Session(folder.name, "damaged", str(error), folder=folder.path)


def why_halted(session: Session) -> str:
    """Return why its queue does not move, if it does not."""
    if session.state not in ("paused", "stopped", "crashed"):
        return ""
    state = "has crashed" if session.state == "crashed" else f"is {session.state}"
    reason = f" ({session.reason})" if session.reason else ""
    return f"the session '{session.name}' {state}{reason}; run 'stilltrue session resume {session.name}'"
