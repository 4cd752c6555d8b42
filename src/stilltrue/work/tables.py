"""Defines the tables that are derived from the events of queues, checkpoints and series.

Every hook imports this file, so the code that fills a table is imported only when an event needs it.
"""

import sqlite3
from collections.abc import Collection, Sequence

from stilltrue.journal import Event
from stilltrue.work import tombstones


def _create(db: sqlite3.Connection, table: str, columns: str) -> None:
    db.execute(f"DROP TABLE IF EXISTS {table}")
    db.execute(f"CREATE TABLE {table} ({columns}) WITHOUT ROWID")


class QueueTables:
    name = "queues"
    version = 2

    def reset(self, db: sqlite3.Connection) -> None:
        # `added` comes from an add, and the rest from the item's own events, so either may arrive first.
        # `also` has its places in any other adds, for when the first is erased.
        items = """queue TEXT NOT NULL, item TEXT NOT NULL, added TEXT DEFAULT '~', failed TEXT DEFAULT '',
            state TEXT DEFAULT 'todo', until REAL DEFAULT 0, shared INTEGER DEFAULT 0,
            attempts INTEGER DEFAULT 0, token TEXT DEFAULT '', worker TEXT DEFAULT '',
            error TEXT DEFAULT '', also TEXT DEFAULT '', PRIMARY KEY (queue, item)"""
        _create(db, "queue_adds", "queue TEXT, id TEXT, PRIMARY KEY (queue, id)")
        _create(db, "queue_items", items)
        db.execute("CREATE INDEX queue_turns ON queue_items (queue, state, until, max(added, failed))")

    def update(self, db: sqlite3.Connection, events: Sequence[Event]) -> Collection[str]:
        if not any(event.type.startswith("queue.") for event in events):
            return ()
        from stilltrue.work.queues import rows

        return rows.update(db, events)


class CheckpointTables:
    name = "checkpoints"
    version = 2

    def reset(self, db: sqlite3.Connection) -> None:
        _create(db, "state_keys", "key TEXT PRIMARY KEY, writes, counted")
        _create(db, "state_writes", "key, version, id, PRIMARY KEY (key, version, id)")
        _create(db, "state_heads", "key TEXT, id TEXT, PRIMARY KEY (key, id)")
        _create(db, "state_replaced", "key, id, by_id, PRIMARY KEY (key, id, by_id)")

    def update(self, db: sqlite3.Connection, events: Sequence[Event]) -> Collection[str]:
        for event in events:
            if event.type.startswith("state."):
                from stilltrue.work.state.events import remove, store

                apply = remove if tombstones.is_erased(events) else store
                apply(db, event)
        return ()


class SeriesTables:
    name = "series"
    version = 2

    def reset(self, db: sqlite3.Connection) -> None:
        # `copy` tells equal points apart: the event's id if one was added, and a count if it was imported.
        # `holders` counts the events that have the point, since two clones can import the same one.
        points = "name TEXT, at INTEGER, value REAL, copy, holders, PRIMARY KEY (name, at, value, copy)"
        _create(db, "series_points", points)
        _create(db, "series_events", "name TEXT, newest INTEGER, id TEXT, PRIMARY KEY (name, newest, id)")
        _create(db, "series_rotations", "name TEXT PRIMARY KEY, cutoff INTEGER, id TEXT")

    def update(self, db: sqlite3.Connection, events: Sequence[Event]) -> Collection[str]:
        if not any(event.type.startswith("series.") for event in events):
            return ()
        from stilltrue.work.series.events import apply, remove

        if tombstones.is_erased(events):
            for event in events:
                remove(db, event)
            return ()
        return [id for event in events for id in apply(db, event)]
