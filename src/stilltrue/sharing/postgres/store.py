"""One repository's rows: reading what has changed, and changing them in turn with other clients."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from stilltrue.errors import InputError
from stilltrue.git import Checkout
from stilltrue.journal.event import MAX_BYTES
from stilltrue.sharing.postgres import schema
from stilltrue.sharing.postgres.server import BusyError, Server

# Enough of an oversized line to tell that it is one.
_LINE = f"substring(line FOR {MAX_BYTES + 1})"
_POSITION = "number || ' ' || token"
_LATEST = f"SELECT {_POSITION} FROM stilltrue.changes WHERE store = %(store)s ORDER BY number DESC LIMIT 1"
# Each of these is one statement, so that it sees one moment.
_ALL = f"""SELECT ({_LATEST}), NULL, NULL
    UNION ALL SELECT NULL, n, {_LINE} FROM stilltrue.events WHERE store = %(store)s ORDER BY 2 NULLS FIRST"""
_SINCE = f"""
    SELECT {_POSITION}, t.n, (SELECT {_LINE} FROM stilltrue.events WHERE store = %(store)s AND n = t.n)
    FROM stilltrue.changes LEFT JOIN unnest(CASE WHEN number > %(number)s THEN touched END) t(n) ON true
    WHERE store = %(store)s AND number >= %(number)s ORDER BY number, t.n"""


class Changes(NamedTuple):
    position: str = ""
    """Names the last change that is included."""
    rows: Mapping[int, bytes | None] = {}
    """None for a row that was deleted."""
    is_whole: bool = True
    """These are all the rows there are."""


class Pruned(NamedTuple):
    id: str
    record: str
    line: bytes


class Store:
    def __init__(self, server: Server, checkout: Checkout, remote: str, name: str) -> None:
        """Without a `name`, the store is named by the first commit, as folders and URLs differ by clone."""
        if name and not re.fullmatch(r"[\w./-]{1,100}", name, re.ASCII):
            raise InputError("STILLTRUE_POSTGRES_STORE must be up to 100 letters, digits or any of . _ / -")
        self._first_commit = _first_commit(checkout, remote)
        if not name and not self._first_commit:
            raise InputError(
                "this clone is shallow or empty, so its first commit cannot name its store in PostgreSQL; "
                "set STILLTRUE_POSTGRES_STORE to the name that 'stilltrue doctor' shows in a full clone"
            )
        self.server = server
        self.name = name or self._first_commit
        self._is_ours = not self._first_commit

    def check_owner(self) -> None:
        """A name that is left in the environment must not join two repositories."""
        try:
            self._check_owner()
        except schema.MISSING:
            return

    def since(self, position: str) -> Changes:
        """What has changed. If the log has no such position, as after a restore, that is everything."""
        found = self._rows(_SINCE, number=_number(position)) if position else []
        if found and found[0][0] == position:
            self._check_owner()
            return Changes(found[-1][0], {n: line for _, n, line in found if n is not None}, is_whole=False)
        (latest, _, _), *found = self._rows(_ALL)
        self._is_ours = not self._first_commit
        self._check_owner()
        return Changes(latest or "", {n: line for _, n, line in found})

    def read(self, numbers: Sequence[int]) -> dict[int, bytes]:
        query = f"SELECT n, {_LINE} FROM stilltrue.events WHERE store = %(store)s AND n = ANY(%(numbers)s)"
        return dict(self._rows(query, numbers=list(numbers))) if numbers else {}

    def pruned(self, ids: Sequence[str]) -> list[bytes]:
        query = f"SELECT {_LINE} FROM stilltrue.pruned WHERE store = %(store)s AND id = ANY(%(ids)s)"
        return [line for (line,) in self._rows(query, ids=list(ids))]

    def has(self, position: str) -> bool:
        query = f"SELECT {_POSITION} FROM stilltrue.changes WHERE store = %(store)s AND number = %(number)s"
        return self._rows(query, number=_number(position)) == [(position,)]

    def position(self) -> str:
        return "".join(position for (position,) in self._rows(_LATEST))

    @contextmanager
    def turn(self, meanwhile: Callable[[], None] = lambda: None) -> Iterator[None]:
        """A transaction that has the store to itself, first come first served.

        The lock ends with it, or with the connection.
        """
        server = self.server
        with server.transaction():
            query = "SELECT stilltrue.take_turn(%(store)s, %(wait)s, %(hold)s)"
            wait_ms = min(server.timeout, 3600) * 1000
            values = {"store": self.name, "wait": wait_ms, "hold": schema.hold_ms(server)}
            if not server.wait_for(query, values, meanwhile)[0][0]:
                raise BusyError("other clients kept the store busy")
            yield

    def replace(self, removed: Sequence[int], added: Sequence[bytes]) -> dict[int, bytes]:
        """Delete rows and add lines, in a turn. Returns the new rows."""
        if not self._is_ours:
            query = "INSERT INTO stilltrue.stores VALUES (%(store)s, %(first)s) ON CONFLICT DO NOTHING"
            self._rows(query, first=self._first_commit)
        if removed:
            query = "DELETE FROM stilltrue.events WHERE store = %(store)s AND n = ANY(%(numbers)s)"
            self._rows(query, numbers=list(removed))
        query = """INSERT INTO stilltrue.events (store, line)
            SELECT %(store)s, unnest(%(lines)b::bytea[]) RETURNING n, line"""
        return dict(self._rows(query, lines=list(added))) if added else {}

    def keep_pruned(self, events: Sequence[Pruned]) -> None:
        if events:
            ids, records, lines = map(list, zip(*events, strict=True))
            query = """INSERT INTO stilltrue.pruned SELECT %(store)s, *
                FROM unnest(%(ids)s::text[], %(records)s::text[], %(lines)b::bytea[])
                ON CONFLICT DO NOTHING"""
            self._rows(query, ids=ids, records=records, lines=lines)

    def pruned_records(self, among: Sequence[str]) -> set[str]:
        query = "SELECT record FROM stilltrue.pruned WHERE store = %(store)s AND record = ANY(%(of)s)"
        return {record for (record,) in self._rows(query, of=list(among))} if among else set()

    def erase_pruned(self, records: Sequence[str] | None) -> None:
        """Of these records, or of all."""
        query = "DELETE FROM stilltrue.pruned WHERE store = %(store)s"
        if records is None:
            self._rows(query)
        elif records:
            self._rows(f"{query} AND record = ANY(%(records)s)", records=list(records))

    def _check_owner(self) -> None:
        query = "SELECT first_commit FROM stilltrue.stores WHERE store = %(store)s"
        for (owner,) in [] if self._is_ours else self._rows(query):
            if owner != self._first_commit:
                raise InputError(
                    f"the store '{self.name}' belongs to a repository with another first commit; "
                    "set STILLTRUE_POSTGRES_STORE to a name for this one"
                )
            self._is_ours = True

    def _rows(self, query: str, **values: object) -> list[Any]:
        return self.server.rows(query, {"store": self.name, **values})


def _number(position: str) -> int:
    return int(position.partition(" ")[0])


def _first_commit(checkout: Checkout, remote: str) -> str:
    if os.path.exists(os.path.join(checkout.common_dir, "shallow")):
        return ""
    # The default branch comes first, since the one that is checked out may be an orphan.
    tip = checkout.commit(f"refs/remotes/{remote}/HEAD") or checkout.commit()
    return tip and checkout.text("rev-list", "--first-parent", "--max-parents=0", tip).strip()
