"""Keeps what was said and what is to be said in `chat.db`, which holds all chat state but the connection."""

import asyncio
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from stilltrue.base import clock, sqlite
from stilltrue.daemon.irc import text
from stilltrue.daemon.irc.senders import Sender
from stilltrue.errors import InputError, OutsideError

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
            if not self._db:
                os.makedirs(os.path.dirname(self._path), mode=0o700, exist_ok=True)
                self._db = sqlite.connect_or_create(self._path, _FORMAT)
            with sqlite.writing(self._db) as db:
                yield db
        except (sqlite3.Error, OSError) as error:
            self.close()
            advice = "free disk space, or move the file away if damaged"
            raise OutsideError(f"{self._path} cannot be used: {error}; {advice}") from None

    def rows(self, statement: str, *values: object) -> list[Any]:
        with self.transaction() as db:
            return db.execute(statement, values).fetchall()

    def close(self) -> None:
        if self._db:
            self._db.close()
            self._db = None


KEPT_READ = 2000
MAX_PAGE_BYTES = 16_000
"""Runtimes cut tool output at about 20 KiB, and what they cut would count as read."""
OURSELVES = "(stilltrue)"
"""The sender of our own notices. No nick has parentheses."""

_MAX_TARGETS = 60
_COLUMNS = "id, target, sender, text, allowed, time"


class Message(NamedTuple):
    id: int
    target: str
    """Where a reply goes: the channel, or the sender of a direct message."""
    sender: str
    text: str
    allowed: bool
    time: float

    def line(self) -> str:
        sender = f"{self.sender} (allowed)" if self.allowed else self.sender
        return f"{self.id} {clock.iso(self.time)} {self.target} {sender}: {text.quoted(self.text)}"


class Inbox:
    """A message stays until it is read, so nothing is skipped however long the agent is busy."""

    def __init__(self, database: Database, server: str) -> None:
        self._database, self._server = database, server

    def add(self, target: str, sender: Sender, said: str, *, allowed: bool, prompts: bool) -> None:
        """A prompt is owed from the same transaction on, so a crash cannot lose it."""
        with self._database.transaction() as db:
            db.execute(
                "INSERT INTO messages (target, sender, text, allowed, time, owed) VALUES (?, ?, ?, ?, ?, ?)",
                (target, sender.nick, said, allowed, clock.real(), os.urandom(8).hex() if prompts else None),
            )
            db.execute("DELETE FROM people WHERE nick = ?", (sender.nick,))
            if allowed:
                db.execute("INSERT INTO people VALUES (?, ?, ?, ?)", (sender.nick, *sender, self._server))

    def person(self, nick: str) -> Sender | None:
        """Return whoever last spoke under this nick, if they were allowed then."""
        query = "SELECT hostmask, account FROM people WHERE nick = ? AND server = ?"
        rows = self._database.rows(query, nick, self._server)
        return Sender(*rows[0]) if rows else None

    def owed(self) -> tuple[str, Message] | None:
        """Return the oldest message that has yet to become a prompt, and its key."""
        query = f"SELECT owed, {_COLUMNS} FROM messages WHERE owed IS NOT NULL ORDER BY id LIMIT 1"
        rows = self._database.rows(query)
        return (f"irc-{rows[0][0]}", Message(*rows[0][1:])) if rows else None

    def prompted(self, message: Message) -> None:
        self._database.rows("UPDATE messages SET owed = NULL WHERE id = ?", message.id)

    def read(self, target: str, limit: int, after: int | None = None) -> list[Message]:
        """Return the oldest unread, or else those after an id. Exactly those returned count as read."""
        where = ("read = 0" if after is None else "id > :after") + (" AND target = :target" if target else "")
        query = f"SELECT {_COLUMNS} FROM messages WHERE {where} ORDER BY id LIMIT :limit"
        found: list[Message] = []
        size = 0
        with self._database.transaction() as db:
            for row in db.execute(query, {"after": after, "target": target, "limit": limit}).fetchall():
                size += len((message := Message(*row)).line().encode()) + 1
                if found and size > MAX_PAGE_BYTES:
                    break
                found.append(message)
            # The order of reading decides what is dropped, so an old message just read can be read again.
            (turn,) = db.execute("SELECT coalesce(max(read), 0) + 1 FROM messages").fetchone()
            db.executemany("UPDATE messages SET read = ? WHERE id = ?", ((turn, each.id) for each in found))
            db.execute(
                "DELETE FROM messages WHERE owed IS NULL AND id IN "
                "(SELECT id FROM messages WHERE read > 0 ORDER BY read DESC, id DESC LIMIT -1 OFFSET ?)",
                (KEPT_READ,),
            )
        return found

    def unread(self) -> int:
        return int(self._database.rows("SELECT count(*) FROM messages WHERE read = 0")[0][0])

    def unread_by_target(self) -> dict[str, int]:
        """Anyone can add a target by taking a nick, so only the first are named. Channels sort first."""
        query = "SELECT target, count(*) FROM messages WHERE read = 0 GROUP BY target ORDER BY 1 LIMIT ?"
        return dict(self._database.rows(query, _MAX_TARGETS))


MAX_WAITING = 100


class Outgoing(NamedTuple):
    id: int
    server: str
    target: str
    text: str


class Outbox:
    """A line stays on disk until the server has taken or refused it."""

    def __init__(self, database: Database, server: str, report: Callable[[str, str], None]) -> None:
        """`report` gets the target and the reason of a refusal that no caller is waiting to hear."""
        self._database, self._server, self._report = database, server, report
        self._awaited: dict[int, asyncio.Future[str]] = {}
        self.changed = asyncio.Event()
        """Set when there may be something new to send."""

    def add(self, target: str, lines: Sequence[str]) -> list[int]:
        with self._database.transaction() as db:
            query = "SELECT count(*) FROM outbox WHERE target = ? COLLATE NOCASE"
            (waiting,) = db.execute(query, (target,)).fetchone()
            if waiting + len(lines) > MAX_WAITING:
                raise InputError(f"{waiting} lines already wait for {target}; send this when they have gone")
            insert = "INSERT INTO outbox (server, target, text) VALUES (?, ?, ?)"
            ids = [db.execute(insert, (self._server, target, line)).lastrowid or 0 for line in lines]
        self.changed.set()
        return ids

    async def outcomes(self, ids: Sequence[int], patience: float) -> list[str | None]:
        """Return for each line "" if it was taken, the reason if it was refused, or None if it waits."""
        futures = [self._awaited.setdefault(id, asyncio.Future()) for id in ids]
        try:
            await asyncio.wait(futures, timeout=patience)
        finally:
            for id in ids:
                del self._awaited[id]
        return [future.result() if future.done() else None for future in futures]

    def waiting(self) -> list[Outgoing]:
        return [Outgoing(*row) for row in self._database.rows("SELECT * FROM outbox ORDER BY id")]

    def ready(self, reaches: Callable[[str], bool]) -> list[Outgoing]:
        """Return the lines that can go now, so a target that cannot be reached holds up no other."""
        return [each for each in self.waiting() if reaches(each.target)]

    async def next(self, reaches: Callable[[str], bool]) -> Outgoing:
        while not (ready := self.ready(reaches)):
            self.changed.clear()
            await self.changed.wait()
        return ready[0]

    def shorten(self, line: Outgoing, rest: str) -> None:
        self._database.rows("UPDATE outbox SET text = ? WHERE id = ?", rest, line.id)

    def end(self, line: Outgoing, refusal: str = "") -> None:
        if refusal and line.id not in self._awaited:
            self._report(line.target, f'Not delivered ({refusal}): "{line.text[:80]}"')
        self._database.rows("DELETE FROM outbox WHERE id = ?", line.id)
        with suppress(KeyError):
            self._awaited[line.id].set_result(refusal)
