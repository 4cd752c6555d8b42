"""The tables derived from checkpoint events. Each write is a record, so storing one replays no others."""

import sqlite3
from collections.abc import Collection, Sequence

from stilltrue.journal import Event
from stilltrue.work import tombstones


class CheckpointTables:
    name = "checkpoints"
    version = 2

    def reset(self, db: sqlite3.Connection) -> None:
        for table in ("state_keys", "state_writes", "state_heads", "state_replaced"):
            db.execute(f"DROP TABLE IF EXISTS {table}")
        db.execute("CREATE TABLE state_keys (key TEXT PRIMARY KEY, writes, counted) WITHOUT ROWID")
        db.execute(
            "CREATE TABLE state_writes (key, version, id, PRIMARY KEY (key, version, id)) WITHOUT ROWID"
        )
        db.execute("CREATE TABLE state_heads (key TEXT, id TEXT, PRIMARY KEY (key, id)) WITHOUT ROWID")
        db.execute("CREATE TABLE state_replaced (key, id, by_id, PRIMARY KEY (key, id, by_id)) WITHOUT ROWID")

    def update(self, db: sqlite3.Connection, events: Sequence[Event]) -> Collection[str]:
        for event in events:
            if event.type.startswith("state."):
                from stilltrue.work.state import rows

                if tombstones.is_erased(events):
                    rows.remove(db, event)
                else:
                    rows.store(db, event)
        return ()
