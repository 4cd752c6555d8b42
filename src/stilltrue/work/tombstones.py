"""Defines the event that erases a task, queue, checkpoint or series. Every hook imports this.

It has the type of a memory's tombstone, because every release drops all other events of a record that has
one. A release that did not know the type would push the erased events back for ever.
"""

import sqlite3
from collections.abc import Sequence

from stilltrue.journal import Event
from stilltrue.journal.event import FORMAT, in_causal_order

TYPE = "memory.forget"


def is_tombstone(event: Event) -> bool:
    return event.type == TYPE and event.format <= FORMAT


def is_erased(events: Sequence[Event]) -> bool:
    """Return whether a record is erased. It stays so: a name that is used again gets another record."""
    return any(map(is_tombstone, events))


def stored(db: sqlite3.Connection, record: str) -> list[Event]:
    """Return a record's events, for a projection that must look beyond the record that it was given."""
    rows = db.execute("SELECT line, mine FROM events WHERE record = ?", (record,))
    return in_causal_order([Event.from_line(*row) for row in rows])
