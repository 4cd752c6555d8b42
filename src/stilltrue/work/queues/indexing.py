"""Brings the index in PostgreSQL up to date. A sync copies it from the journal, which has every event."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from stilltrue.errors import InputError, warn
from stilltrue.journal import Event, Journal
from stilltrue.sharing import lines
from stilltrue.sharing.postgres.remote import PostgresRemote
from stilltrue.sharing.postgres.store import FORBIDDEN, EventStore
from stilltrue.work import erasing, tombstones
from stilltrue.work.queues import events, rows
from stilltrue.work.queues.events import ADD, CLAIM, KIND
from stilltrue.work.queues.index import TABLE, Entry, Index, digest

_Item = tuple[str, str]


def update(journal: Journal, remote: PostgresRemote, decided: Sequence[Event]) -> None:
    """Do this in a sync's turn. A role that may not write the index leaves it behind, which is safe."""
    store, index = remote.store, Index(remote.store)
    has_items = any(event.type == ADD for event in decided) or journal.rows(
        "SELECT 1 FROM queue_items LIMIT 1"
    )
    if not (exists := index.exists()) and not has_items:
        return
    store.rows("SAVEPOINT indexing")
    try:
        if not exists:
            index.create()
        _update(journal, remote, index)
    except FORBIDDEN:
        store.rows("ROLLBACK TO indexing")
        if any(event.type.startswith(CLAIM) for event in decided):
            rights = "read and write it" if exists else "create it"
            warn(f"claims are slow without the table {TABLE}; let this role {rights}")


def is_current(store: EventStore, index: Index, latest: str) -> bool:
    """Return whether the index takes in every event. It is moved past changes that concern no queue."""
    position = index.position()
    if position and position != latest and _changed_since(store, index, position) == set():
        index.move_to(position := latest)
    return bool(position) and position == latest


def _update(journal: Journal, remote: PostgresRemote, index: Index) -> None:
    position, latest = index.position(), remote.store.position()
    if position == latest:
        return
    changed = _changed_since(remote.store, index, position) if position else None
    if changed is None:
        index.clear()
    if changed is None or changed:
        with remote.agreeing() as agrees, journal.reading() as db:
            if not agrees:
                return
            index.put(_entries(db, remote, _places(db, changed)))
    index.move_to(latest)


def _changed_since(store: EventStore, index: Index, position: str) -> set[_Item] | None:
    """Return the items that have new events, or None if the index needs a rebuild, as after an erasure."""
    if not store.has(position):
        return None
    changed: set[_Item] = set()
    gone, erased = [], []
    for n, data in store.since(position).rows.items():
        if not (event := _parse(data or b"")):
            gone.append(n)
        elif erasing.has_mark([event], KIND):
            return None
        elif tombstones.is_tombstone(event):
            erased.append(event.record)
        elif events.usable([event]):
            items = event.data["items"] if event.type == ADD else [event.data["item"]]
            changed.update((event.data["queue"], item) for item in items)
    return None if index.rests_on(gone, erased) else changed


def _parse(data: bytes) -> Event | None:
    try:
        return Event.from_json(lines.parse_row(data))
    except InputError:
        return None


def _places(db: sqlite3.Connection, items: set[_Item] | None) -> Iterable[tuple[str, str, str]]:
    """Return the queue, text and place in line of these items in the journal, or with None of all."""
    query = "SELECT queue, item, added FROM queue_items"
    if items is None:
        return db.execute(f"{query} ORDER BY added")
    found = (row for item in items for row in db.execute(f"{query} WHERE queue = ? AND item = ?", item))
    return sorted(found, key=lambda row: row[2])


def _entries(
    db: sqlite3.Connection, remote: PostgresRemote, places: Iterable[tuple[str, str, str]]
) -> Iterator[Entry]:
    @lru_cache(1)
    def adds(record: str) -> list[tuple[int, Event]]:
        found = (event for event in events.usable(tombstones.stored(db, record)) if event.type == ADD)
        return [(n, add) for add in found for n in remote.rows_of(add.id)]

    for queue, item, added in places:
        generation, own, now = rows.events_of(db, queue, item)
        numbers = [n for event in own for n in remote.rows_of(event.id)]
        record, offset = rows.place(added)
        sources = [n for n, add in adds(record) if add.data["items"][offset : offset + 1] == [item]]
        key, present = events.record_of(queue, item), events.record_of(queue, item, generation)
        entry = Entry(key, digest(queue), present, added, [*sources, *numbers, 0][0], [])
        yield entry.at(now, numbers)
