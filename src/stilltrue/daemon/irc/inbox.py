"""What was said. A message stays until it is read, so nothing is skipped however long the agent is busy."""

import os
from typing import NamedTuple

from stilltrue.base import clock
from stilltrue.daemon.irc import text
from stilltrue.daemon.irc.database import Database
from stilltrue.daemon.irc.senders import Sender

KEPT_READ = 2000
MAX_PAGE_BYTES = 16_000
"""Runtimes cut tool output at about 20 KiB, and what they cut would count as read."""
OURSELVES = "(stilltrue)"
"""No nick has parentheses."""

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
        """Whoever last spoke under this nick, if they were allowed then."""
        with self._database.transaction() as db:
            query = "SELECT hostmask, account FROM people WHERE nick = ? AND server = ?"
            row = db.execute(query, (nick, self._server)).fetchone()
        return Sender(*row) if row else None

    def owed(self) -> tuple[str, Message] | None:
        """The oldest message that has yet to become a prompt, and its key."""
        with self._database.transaction() as db:
            query = f"SELECT owed, {_COLUMNS} FROM messages WHERE owed IS NOT NULL ORDER BY id LIMIT 1"
            row = db.execute(query).fetchone()
        return (f"irc-{row[0]}", Message(*row[1:])) if row else None

    def prompted(self, message: Message) -> None:
        with self._database.transaction() as db:
            db.execute("UPDATE messages SET owed = NULL WHERE id = ?", (message.id,))

    def read(self, target: str, limit: int, after: int | None = None) -> list[Message]:
        """The oldest unread, or else those after an id. Exactly those returned count as read."""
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
        with self._database.transaction() as db:
            return int(db.execute("SELECT count(*) FROM messages WHERE read = 0").fetchone()[0])

    def unread_by_target(self) -> dict[str, int]:
        """Anyone can add a target by taking a nick, so only the first are named. Channels sort first."""
        with self._database.transaction() as db:
            query = "SELECT target, count(*) FROM messages WHERE read = 0 GROUP BY target ORDER BY 1 LIMIT ?"
            return dict(db.execute(query, (_MAX_TARGETS,)))
