"""Defines the checkpoint events, and applies them to the tables in whatever order they arrive."""

import json
import sqlite3
from typing import Any, NamedTuple

from stilltrue import screen
from stilltrue.base import clock, fields, strictjson
from stilltrue.errors import InputError, StilltrueError
from stilltrue.journal import Event
from stilltrue.journal.event import FORMAT
from stilltrue.work.transactions import check_name, check_number, passes


class StateWrite(NamedTuple):
    version: int
    """The version that it made in its writer's clone, so concurrent writes can share one."""
    action: str
    """`set` or `add`."""
    value: Any
    """The value that was set, or the amount that was added."""
    time: str
    author: str
    agent: str


class Checkpoint(NamedTuple):
    key: str
    value: Any
    version: int
    """How many writes this clone knows of. It is 0 for a key that was never written."""
    conflicts: tuple[StateWrite, ...] = ()
    """Concurrent writes that disagree, with the one behind `value` first. The next `set` ends them."""


class VersionConflictError(StilltrueError):
    """Someone else wrote first, and nothing was written. `current` is what is there now."""

    exit_status = 1

    def __init__(self, current: Checkpoint) -> None:
        self.current = current
        super().__init__(f"'{current.key}' is now at version {current.version}; get it, and decide again")

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.current,)


SET, ADD = "state.set", "state.add"
VALUE_BYTES = 256 * 2**10
MAX_AMOUNT = 10**12


def is_known(event: Event) -> bool:
    return event.type in (SET, ADD) and event.format == FORMAT


def check_shape(event: Event) -> None:
    data = event.data
    check_name("'key'", fields.required(data, "key", str))
    check_number("'version'", fields.required(data, "version", int), 2**53)
    fields.optional(data, "agent", str, "")
    if event.type == ADD:
        check_amount(fields.required(data, "amount", int))
        return
    if "value" not in data:
        raise InputError("'value' is missing")
    fields.list_of(data, "replaces", str)
    fields.optional(data, "counted", int, 0)


def check(event: Event) -> None:
    if is_known(event):
        check_shape(event)
        storable_value(event.data.get("value"))


def check_amount(amount: int) -> None:
    if type(amount) is not int or abs(amount) > MAX_AMOUNT:
        raise InputError(f"the amount must be a whole number within ±{MAX_AMOUNT:,}")


def parse_value(text: str) -> Any:
    try:
        return strictjson.loads(text)
    except ValueError as error:
        is_bare = text.strip()[:1].isalnum()
        advice = """text needs its quotes, as in '"text"'""" if is_bare else "give one JSON value alone"
        raise InputError(f"the value is not JSON that can be stored ({error}); {advice}") from None


def storable_value(value: object) -> Any:
    """Return the value as every clone will read it. It is screened as text, as a key can show a secret."""
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False)
        size = len(text.encode())
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"the value cannot be stored as JSON: {error}") from None
    if size > VALUE_BYTES:
        raise InputError(f"the value is over {VALUE_BYTES // 2**10} KiB; keep a long list in a queue")
    screen.refuse("the value", text)
    return json.loads(text)


def store(db: sqlite3.Connection, event: Event) -> None:
    if not _is_usable(event):
        return
    data, key = event.data, event.data["key"]
    write = (key, data["version"], event.id)
    if not db.execute("INSERT OR IGNORE INTO state_writes VALUES (?, ?, ?)", write).rowcount:
        return
    query = """INSERT INTO state_keys VALUES (?, 1, ?)
        ON CONFLICT (key) DO UPDATE SET writes = writes + 1, counted = counted + excluded.counted"""
    db.execute(query, (key, data["amount"] if event.type == ADD else 0))
    if event.type == SET:
        for id in fields.list_of(data, "replaces", str):
            db.execute("INSERT OR IGNORE INTO state_replaced VALUES (?, ?, ?)", (key, id, event.id))
            db.execute("DELETE FROM state_heads WHERE key = ? AND id = ?", (key, id))
        _offer_head(db, key, event.id)


def remove(db: sqlite3.Connection, event: Event) -> None:
    """Undo `store`, for a write that is erased."""
    if not _is_usable(event):
        return
    data, key = event.data, event.data["key"]
    db.execute("DELETE FROM state_heads WHERE key = ? AND id = ?", (key, event.id))
    write = (key, data["version"], event.id)
    if not db.execute("DELETE FROM state_writes WHERE key = ? AND version = ? AND id = ?", write).rowcount:
        return
    query = "UPDATE state_keys SET writes = writes - 1, counted = counted - ? WHERE key = ?"
    db.execute(query, (data["amount"] if event.type == ADD else 0, key))
    db.execute("DELETE FROM state_keys WHERE key = ? AND writes = 0", (key,))
    if event.type != SET:
        return
    for id in fields.list_of(data, "replaces", str):
        db.execute("DELETE FROM state_replaced WHERE key = ? AND id = ? AND by_id = ?", (key, id, event.id))
        for row in db.execute("SELECT line, mine FROM events WHERE id = ?", (id,)).fetchall():
            earlier = Event.from_line(*row)
            if earlier.type == SET and _is_usable(earlier) and earlier.data["key"] == key:
                _offer_head(db, key, id)


def _offer_head(db: sqlite3.Connection, key: str, id: str) -> None:
    if not db.execute("SELECT 1 FROM state_replaced WHERE key = ? AND id = ?", (key, id)).fetchone():
        db.execute("INSERT OR IGNORE INTO state_heads VALUES (?, ?)", (key, id))


def _is_usable(event: Event) -> bool:
    return is_known(event) and passes(check_shape, event)


def totals(db: sqlite3.Connection, key: str) -> tuple[int, int]:
    """Return the number of writes, and the sum of all that was ever added."""
    row = db.execute("SELECT writes, counted FROM state_keys WHERE key = ?", (key,)).fetchone()
    return (row[0], row[1]) if row else (0, 0)


def heads(db: sqlite3.Connection, key: str) -> list[Event]:
    """Return the sets that no other has replaced, newest first."""
    query = "SELECT line, mine FROM state_heads JOIN events USING (id) WHERE key = ? ORDER BY id DESC"
    return [Event.from_line(*row) for row in db.execute(query, (key,))]


def current(db: sqlite3.Connection, key: str) -> Checkpoint:
    (version, counted), sets = totals(db, key), heads(db, key)
    if not sets:
        return Checkpoint(key, counted if version else None, version)
    value, since = sets[0].data["value"], counted - (sets[0].data.get("counted") or 0)
    writes = tuple(map(as_write, sets))
    if type(value) is int:
        value += since
    elif since:
        return Checkpoint(key, value, version, (*writes, StateWrite(version, "add", since, "", "", "")))
    disagree = len({json.dumps(each.value, sort_keys=True) for each in writes}) > 1
    return Checkpoint(key, value, version, writes if disagree else ())


def as_write(event: Event) -> StateWrite:
    data = event.data
    action, value = ("set", data["value"]) if event.type == SET else ("add", data["amount"])
    time, agent = clock.iso(event.time), data.get("agent") or ""
    return StateWrite(data["version"], action, value, time, event.author, agent)
