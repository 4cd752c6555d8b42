"""What is to be said. A line stays on disk until the server has taken or refused it."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from stilltrue.daemon.irc.database import Database
from stilltrue.errors import InputError

MAX_WAITING = 100


class Outgoing(NamedTuple):
    id: int
    server: str
    target: str
    text: str


class Outbox:
    def __init__(self, database: Database, server: str, report: Callable[[str, str], None]) -> None:
        """`report` gets the target and the reason of a refusal that no caller is waiting to hear."""
        self._database, self._server, self._report = database, server, report
        self._awaited: dict[int, asyncio.Future[str]] = {}
        self.stirred = asyncio.Event()
        """Set when there may be something new to send."""

    def add(self, target: str, lines: Sequence[str]) -> list[int]:
        with self._database.transaction() as db:
            query = "SELECT count(*) FROM outbox WHERE target = ? COLLATE NOCASE"
            (waiting,) = db.execute(query, (target,)).fetchone()
            if waiting + len(lines) > MAX_WAITING:
                raise InputError(f"{waiting} lines already wait for {target}; send this when they have gone")
            insert = "INSERT INTO outbox (server, target, text) VALUES (?, ?, ?)"
            ids = [db.execute(insert, (self._server, target, line)).lastrowid or 0 for line in lines]
        self.stirred.set()
        return ids

    async def outcomes(self, ids: Sequence[int], patience: float) -> list[str | None]:
        """For each line: empty if it was taken, the reason if it was refused, and None if it still waits."""
        futures = [self._awaited.setdefault(id, asyncio.Future()) for id in ids]
        try:
            await asyncio.wait(futures, timeout=patience)
        finally:
            for id in ids:
                del self._awaited[id]
        return [future.result() if future.done() else None for future in futures]

    def waiting(self) -> list[Outgoing]:
        with self._database.transaction() as db:
            return [Outgoing(*row) for row in db.execute("SELECT * FROM outbox ORDER BY id")]

    def ready(self, reaches: Callable[[str], bool]) -> list[Outgoing]:
        """A target that cannot be reached holds up no other."""
        return [each for each in self.waiting() if reaches(each.target)]

    async def next(self, reaches: Callable[[str], bool]) -> Outgoing:
        while not (ready := self.ready(reaches)):
            self.stirred.clear()
            await self.stirred.wait()
        return ready[0]

    def shorten(self, line: Outgoing, rest: str) -> None:
        with self._database.transaction() as db:
            db.execute("UPDATE outbox SET text = ? WHERE id = ?", (rest, line.id))

    def end(self, line: Outgoing, refusal: str = "") -> None:
        if refusal and line.id not in self._awaited:
            self._report(line.target, f'Not delivered ({refusal}): "{line.text[:80]}"')
        with self._database.transaction() as db:
            db.execute("DELETE FROM outbox WHERE id = ?", (line.id,))
        with suppress(KeyError):
            self._awaited[line.id].set_result(refusal)
