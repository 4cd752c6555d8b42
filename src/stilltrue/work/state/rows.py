"""Writing and reading the checkpoint tables. The order in which writes arrive does not matter."""

import json
import sqlite3

from stilltrue.base import clock, fields
from stilltrue.errors import InputError
from stilltrue.journal import Event
from stilltrue.work.state import events
from stilltrue.work.state.model import Checkpoint, StateWrite


def store(db: sqlite3.Connection, event: Event) -> None:
    if not _is_usable(event):
        return
    data, key = event.data, event.data["key"]
    if not db.execute(
        "INSERT OR IGNORE INTO state_writes VALUES (?, ?, ?)", (key, data["version"], event.id)
    ).rowcount:
        return
    db.execute(
        """INSERT INTO state_keys VALUES (?, 1, ?)
        ON CONFLICT (key) DO UPDATE SET writes = writes + 1, counted = counted + excluded.counted""",
        (key, data["amount"] if event.type == events.ADD else 0),
    )
    if event.type == events.SET:
        replaced = [(key, id) for id in fields.list_of(data, "replaces", str)]
        db.executemany(
            "INSERT OR IGNORE INTO state_replaced VALUES (?, ?, ?)", [(*each, event.id) for each in replaced]
        )
        db.executemany("DELETE FROM state_heads WHERE key = ? AND id = ?", replaced)
        _offer_head(db, key, event.id)


def remove(db: sqlite3.Connection, event: Event) -> None:
    """Undo `store`, for a write that is erased."""
    if not _is_usable(event):
        return
    data, key = event.data, event.data["key"]
    db.execute("DELETE FROM state_heads WHERE key = ? AND id = ?", (key, event.id))
    if not db.execute(
        "DELETE FROM state_writes WHERE key = ? AND version = ? AND id = ?", (key, data["version"], event.id)
    ).rowcount:
        return
    db.execute(
        "UPDATE state_keys SET writes = writes - 1, counted = counted - ? WHERE key = ?",
        (data["amount"] if event.type == events.ADD else 0, key),
    )
    db.execute("DELETE FROM state_keys WHERE key = ? AND writes = 0", (key,))
    for id in fields.list_of(data, "replaces", str) if event.type == events.SET else ():
        db.execute("DELETE FROM state_replaced WHERE key = ? AND id = ? AND by_id = ?", (key, id, event.id))
        for row in db.execute("SELECT line, mine FROM events WHERE id = ?", (id,)).fetchall():
            earlier = Event.from_line(*row)
            if earlier.type == events.SET and _is_usable(earlier) and earlier.data["key"] == key:
                _offer_head(db, key, id)


def _offer_head(db: sqlite3.Connection, key: str, id: str) -> None:
    if not db.execute("SELECT 1 FROM state_replaced WHERE key = ? AND id = ?", (key, id)).fetchone():
        db.execute("INSERT OR IGNORE INTO state_heads VALUES (?, ?)", (key, id))


def _is_usable(event: Event) -> bool:
    """A release that did not know these types stored them unchecked."""
    if not events.is_known(event):
        return False
    try:
        events.check_shape(event)
    except InputError:
        return False
    return True


def writes(db: sqlite3.Connection, key: str) -> list[Event]:
    query = "SELECT line, mine FROM state_writes JOIN events USING (id) WHERE key = ?"
    return [Event.from_line(*row) for row in db.execute(query, (key,))]


def first(db: sqlite3.Connection, key: str) -> str:
    """The id of the key's first write, or an empty string."""
    row = db.execute("SELECT id FROM state_writes WHERE key = ? ORDER BY version, id", (key,)).fetchone()
    return row[0] if row else ""


def totals(db: sqlite3.Connection, key: str) -> tuple[int, int]:
    """The number of writes, and the sum of all that was ever added."""
    row = db.execute("SELECT writes, counted FROM state_keys WHERE key = ?", (key,)).fetchone()
    return (row[0], row[1]) if row else (0, 0)


def heads(db: sqlite3.Connection, key: str) -> list[Event]:
    """The sets that no other has replaced, newest first."""
    query = "SELECT line, mine FROM state_heads JOIN events USING (id) WHERE key = ? ORDER BY id DESC"
    return [Event.from_line(*row) for row in db.execute(query, (key,))]


def current(db: sqlite3.Connection, key: str) -> Checkpoint:
    (version, counted), sets = totals(db, key), heads(db, key)
    if not sets:
        return Checkpoint(key, counted if version else None, version)
    value, since = sets[0].data["value"], counted - (sets[0].data.get("counted") or 0)
    writes = tuple(map(_write, sets))
    if type(value) is int:
        value += since
    elif since:
        return Checkpoint(key, value, version, (*writes, StateWrite(version, "add", since, "", "", "")))
    disagree = len({json.dumps(each.value, sort_keys=True) for each in writes}) > 1
    return Checkpoint(key, value, version, writes if disagree else ())


def history(db: sqlite3.Connection, key: str, count: int) -> list[StateWrite]:
    query = """SELECT line, mine FROM state_writes JOIN events USING (id) WHERE key = ?
        ORDER BY version DESC, id DESC LIMIT ?"""
    return [_write(Event.from_line(*row)) for row in db.execute(query, (key, count))]


def _write(event: Event) -> StateWrite:
    data = event.data
    action, value = ("set", data["value"]) if event.type == events.SET else ("add", data["amount"])
    return StateWrite(
        data["version"], action, value, clock.iso(event.time), event.author, data.get("agent") or ""
    )
