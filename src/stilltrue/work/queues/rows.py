"""Writes and reads the table of items. Claiming reads only the head of an index."""

import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

from stilltrue.base import clock
from stilltrue.errors import InputError
from stilltrue.journal import Event, Journal
from stilltrue.work import tombstones
from stilltrue.work.queues.events import ADD, ItemState, needless_heartbeats, record_of, replay, usable
from stilltrue.work.queues.model import Claim, FailedItem, QueueReport, QueueStatus

EXPIRED = "the lease expired"
_COLUMNS = ("state", "until", "shared", "attempts", "token", "worker", "error", "failed")
_ADD = """INSERT INTO queue_items (queue, item, added) VALUES (?, ?, ?)
    ON CONFLICT (queue, item) DO UPDATE SET added = min(added, excluded.added),
    also = CASE added WHEN '~' THEN also ELSE also || ' ' || max(added, excluded.added) END"""
_PUT = f"""INSERT INTO queue_items (queue, item, {", ".join(_COLUMNS)}) VALUES (?, ?{", ?" * len(_COLUMNS)})
    ON CONFLICT (queue, item) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in _COLUMNS)}"""
_TURNS = "FROM queue_items INDEXED BY queue_turns WHERE queue = :queue"
_EXPIRED = "until <= max(:real, :now) AND until <= CASE WHEN shared THEN :real ELSE :now END"
_SHOWN = f"""CASE WHEN state NOT IN ('claimed', 'last') THEN state WHEN NOT ({_EXPIRED}) THEN 'claimed'
    WHEN state = 'last' THEN 'error' ELSE 'todo' END"""
_ERRORS = f"""SELECT item, CASE state WHEN 'last' THEN '{EXPIRED}' ELSE error END, attempts {_TURNS}
    AND state IN ('error', 'last') AND {_SHOWN} = 'error' ORDER BY added, item"""


class ItemEvents(NamedTuple):
    generation: int
    events: list[Event]
    now: ItemState


def update(db: sqlite3.Connection, events: Sequence[Event]) -> list[str]:
    sound, is_erased = usable(events), tombstones.is_erased(events)
    for add in (event for event in sound if event.type == ADD):
        queue = add.data["queue"]
        places = [(queue, item, f"{add.record}{index:05x}") for index, item in enumerate(add.data["items"])]
        if is_erased:
            db.execute("DELETE FROM queue_adds WHERE queue = ? AND id = ?", (queue, add.id))
            for place in places:
                _after_erasure(db, *place)
        elif db.execute("INSERT OR IGNORE INTO queue_adds VALUES (?, ?)", (queue, add.id)).rowcount:
            db.executemany(_ADD, places)
    others = [event for event in sound if event.type != ADD]
    if others and is_erased:
        _after_erasure(db, others[0].data["queue"], others[0].data["item"])
    elif others:
        _put(db, others[0].data["queue"], others[0].data["item"], others)
    return needless_heartbeats(others)


def place(added: str) -> tuple[str, int]:
    """Return the record of an item's add, and its offset there. The record is empty if no add is known."""
    return ("", 0) if added == "~" else (added[:-5], int(added[-5:], 16))


def events_of(db: sqlite3.Connection, queue: str, item: str) -> ItemEvents:
    generation = 0
    while tombstones.is_erased(found := tombstones.stored(db, record_of(queue, item, generation))):
        generation += 1
    own = usable(found)
    return ItemEvents(generation, own, replay(own))


def _put(db: sqlite3.Connection, queue: str, item: str, events: Sequence[Event]) -> None:
    db.execute(_PUT, (queue, item, *replay(events)[: len(_COLUMNS)]))


def _after_erasure(db: sqlite3.Connection, queue: str, item: str, lost_place: str = "") -> None:
    """Make an item's row again from what is left of it, if anything is."""
    where = "WHERE queue = ? AND item = ?"
    row = db.execute(f"SELECT added, also FROM queue_items {where}", (queue, item)).fetchone()
    if not row:
        return
    db.execute(f"DELETE FROM queue_items {where}", (queue, item))
    places = sorted({row[0], *row[1].split()} - {lost_place, "~"})
    db.executemany(_ADD, [(queue, item, place) for place in places])
    if events := events_of(db, queue, item).events:
        _put(db, queue, item, events)


def items(db: sqlite3.Connection, queue: str) -> set[str]:
    return {item for (item,) in db.execute("SELECT item FROM queue_items WHERE queue = ?", (queue,))}


def missing(queue: str, item: str) -> InputError:
    return InputError(f"'{item[:100]}' is not in the queue '{queue}'; see 'stilltrue queue status'")


def has(db: sqlite3.Connection, queue: str, item: str) -> bool:
    query = "SELECT 1 FROM queue_items WHERE queue = ? AND item = ?"
    return bool(db.execute(query, (queue, item)).fetchone())


def free(db: sqlite3.Connection, queue: str, count: int) -> list[str]:
    """Return the next items to claim. Expired leases come first."""
    values = {**_values(queue), "count": count}
    found: list[str] = []
    for which in (f"state = 'claimed' AND {_EXPIRED}", "state = 'todo'"):
        order = "ORDER BY until, max(added, failed), item LIMIT :count"
        found += (item for (item,) in db.execute(f"SELECT item {_TURNS} AND {which} {order}", values))
    return found[:count]


def held_by(journal: Journal, worker: str) -> list[Claim]:
    query = """SELECT queue, item, token FROM queue_items WHERE state IN ('claimed', 'last') AND worker = ?"""
    return [Claim(*row) for row in journal.rows(query, worker)]


def errors(db: sqlite3.Connection, queue: str) -> tuple[FailedItem, ...]:
    return tuple(FailedItem(*row) for row in db.execute(_ERRORS, _values(queue)))


def status(db: sqlite3.Connection, queue: str) -> QueueStatus:
    items: dict[str, list[str]] = {"todo": [], "claimed": [], "done": [], "error": []}
    query = f"SELECT {_SHOWN}, item FROM queue_items WHERE queue = :queue ORDER BY added, item"
    values = _values(queue)
    for state, item in db.execute(query, values):
        items[state].append(item)
    failed = tuple(FailedItem(*row) for row in db.execute(_ERRORS, values))
    return QueueStatus(tuple(items["todo"]), tuple(items["claimed"]), tuple(items["done"]), failed)


def report(db: sqlite3.Connection, queue: str) -> QueueReport:
    values = _values(queue)
    query = f"SELECT {_SHOWN}, count(*) FROM queue_items WHERE queue = :queue GROUP BY 1"
    counts = dict(db.execute(query, values).fetchall())
    todo, claimed, done = (counts.get(state, 0) for state in ("todo", "claimed", "done"))
    failed = tuple(FailedItem(*row) for row in db.execute(_ERRORS, values))
    return QueueReport(queue, sum(counts.values()), todo, claimed, done, failed)


def _values(queue: str) -> dict[str, object]:
    return {"queue": queue, "real": clock.real(), "now": clock.now()}
