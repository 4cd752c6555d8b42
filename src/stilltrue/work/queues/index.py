"""Reads and writes the table in PostgreSQL that says which items are next, and which rows hold their events.

It is derived from the events, and holds digests and row numbers but no text. A client that does not keep it
only leaves it behind, which its position shows. All of this runs in a turn.
"""

import json
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

from stilltrue.base import clock, digests
from stilltrue.sharing.postgres.store import EventStore
from stilltrue.work.queues.events import ItemState

TABLE = "stilltrue.queue_items"
_ENTRIES_PER_WRITE = 2000
# The position is in a row of the same table, so that whatever empties or drops the one does so to the other.
_DEFINITIONS = f"""
CREATE TABLE {TABLE} (
    store text NOT NULL,
    key text COLLATE "C" NOT NULL,
    queue text COLLATE "C" NOT NULL DEFAULT '',
    record text NOT NULL DEFAULT '',
    added text COLLATE "C" NOT NULL DEFAULT '',
    source bigint NOT NULL DEFAULT 0,
    rows bigint[] NOT NULL DEFAULT '{{}}',
    state text NOT NULL DEFAULT 'done',
    until double precision NOT NULL DEFAULT 0,
    shared boolean NOT NULL DEFAULT false,
    failed text COLLATE "C" NOT NULL DEFAULT '',
    position text,
    PRIMARY KEY (store, key)
);
CREATE INDEX queue_turns ON {TABLE} (store, queue, state, until, greatest(added, failed))
    WHERE state IN ('todo', 'claimed')"""


class Entry(NamedTuple):
    key: str
    """The item's first record."""
    queue: str
    """A digest of the queue's name."""
    record: str
    """The item's present record, which is another after each erasure."""
    added: str
    source: int
    """The row that has the item's text: its add, or for lack of that one of its own events."""
    rows: list[int]
    """The rows of its own events."""
    state: str = "todo"
    until: float = 0
    shared: bool = False
    failed: str = ""

    def at(self, now: ItemState, rows: list[int]) -> "Entry":
        return Entry(*self[:5], rows, now.state, now.until, now.shared, now.failed)


_COLUMNS = ", ".join(Entry._fields)
_PUT = f"""INSERT INTO {TABLE} (store, {_COLUMNS})
    SELECT %(store)s, {_COLUMNS} FROM json_populate_recordset(NULL::{TABLE}, %(entries)s::json)
    ON CONFLICT (store, key) DO UPDATE
    SET {", ".join(f"{name} = excluded.{name}" for name in Entry._fields[1:])}"""
_IN_QUEUE = f"FROM {TABLE} WHERE store = %(store)s AND queue = %(queue)s"
_EXPIRED = "until <= greatest(%(real)s, %(now)s) AND until <= CASE WHEN shared THEN %(real)s ELSE %(now)s END"
# With a limit that it cannot see, the planner reads the head of the index even before it has statistics.
_FIRST = "ORDER BY until, greatest(added, failed) LIMIT (SELECT %(count)s)"
_FREE = f"""(SELECT {_COLUMNS} {_IN_QUEUE} AND state = 'claimed' AND {_EXPIRED} {_FIRST})
    UNION ALL (SELECT {_COLUMNS} {_IN_QUEUE} AND state = 'todo' {_FIRST})"""
_NAMED = f"""SELECT {_COLUMNS} FROM unnest(string_to_array(%(keys)s, ' ')) wanted,
    LATERAL (SELECT * FROM {TABLE} WHERE store = %(store)s AND key = wanted LIMIT 1) found"""
_SHOWN = f"""CASE WHEN state NOT IN ('claimed', 'last') THEN state WHEN NOT ({_EXPIRED}) THEN 'claimed'
    WHEN state = 'last' THEN 'error' ELSE 'todo' END"""
_RESTS_ON = f"""SELECT 1 FROM {TABLE}, unnest(rows || source) n WHERE store = %(store)s
    AND (n IN (SELECT unnest(%(rows)s::bigint[])) OR record IN (SELECT unnest(%(records)s::text[])))
    LIMIT 1"""


def digest(queue: str) -> str:
    return digests.of_parts("queue", queue)


class Index:
    def __init__(self, store: EventStore) -> None:
        self._rows = store.rows

    def exists(self) -> bool:
        return bool(self._rows(f"SELECT to_regclass('{TABLE}') IS NOT NULL")[0][0])

    def create(self) -> None:
        # A client of another store may be creating it too.
        self._rows("SELECT pg_advisory_xact_lock(hashtextextended('stilltrue queue index', 0))")
        if not self._rows(
            "SELECT 1 FROM pg_tables WHERE schemaname = 'stilltrue' AND tablename = 'queue_items'"
        ):
            for statement in _DEFINITIONS.split(";"):
                self._rows(statement)

    def position(self) -> str:
        """Return the last change that the table takes in, or an empty string if it must be built."""
        found = self._rows(f"SELECT position FROM {TABLE} WHERE store = %(store)s AND key = ''")
        return str(found[0][0] or "") if found else ""

    def move_to(self, position: str) -> None:
        query = f"""INSERT INTO {TABLE} (store, key, position) VALUES (%(store)s, '', %(position)s)
            ON CONFLICT (store, key) DO UPDATE SET position = excluded.position"""
        self._rows(query, position=position)

    def clear(self) -> None:
        self._rows(f"DELETE FROM {TABLE} WHERE store = %(store)s")

    def put(self, entries: Iterable[Entry]) -> None:
        left = iter(entries)
        while some := [entry._asdict() for entry in islice(left, _ENTRIES_PER_WRITE)]:
            self._rows(_PUT, entries=json.dumps(some))

    def free(self, queue: str, count: int) -> list[Entry]:
        """Return the next items to claim. Expired leases come first."""
        found = [Entry(*row) for row in self._rows(_FREE, count=count, **_values(queue))]
        return sorted(found, key=lambda entry: entry.state == "todo")[:count]

    def named(self, keys: Sequence[str]) -> dict[str, Entry]:
        return {row[0]: Entry(*row) for row in self._rows(_NAMED, keys=" ".join(keys))}

    def counts(self, queue: str) -> dict[str, int]:
        return dict(self._rows(f"SELECT {_SHOWN}, count(*) {_IN_QUEUE} GROUP BY 1", **_values(queue)))

    def errors(self, queue: str) -> list[Entry]:
        query = f"SELECT {_COLUMNS} {_IN_QUEUE} AND {_SHOWN} = 'error' ORDER BY added"
        return [Entry(*row) for row in self._rows(query, **_values(queue))]

    def rests_on(self, rows: Sequence[int], records: Sequence[str]) -> bool:
        """Return whether any entry was made from one of these rows or records."""
        return bool(rows or records) and bool(self._rows(_RESTS_ON, rows=list(rows), records=list(records)))


def _values(queue: str) -> dict[str, Any]:
    return {"queue": digest(queue), "real": clock.real(), "now": clock.now()}
