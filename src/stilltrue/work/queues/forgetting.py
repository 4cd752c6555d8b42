"""Erases items, with their claims and errors, or a whole queue."""

import os
from collections.abc import Callable, Sequence

from stilltrue.errors import InputError
from stilltrue.journal import Event
from stilltrue.work import erasing
from stilltrue.work.erasing import Erased, Erasure, Marks
from stilltrue.work.queues import events, rows
from stilltrue.workspace import Workspace

KIND = "queue"


def forget(
    workspace: Workspace, queue: str, items: Sequence[str] | None, *, purge: bool, shared: bool
) -> Erased:
    def plan() -> Erasure:
        marks = Marks(workspace.journal, KIND, queue)
        with workspace.journal.reading() as db:
            held = rows.items(db, queue)
            if not held and not marks.latest:
                raise InputError(f"there is no queue '{queue}' here; see 'stilltrue queue list'")
            for item in items or ():
                if item not in held and not rows.own(db, queue, item).generation:
                    raise rows.missing(queue, item)
        chosen = held if items is None else held.intersection(items)
        if not chosen:
            return Erasure(0)
        erasure = _without(_adds(workspace, queue), lambda _, item: item in chosen)
        new_marks = marks.new(workspace, None if items is None else sorted(chosen))
        records = [*erasure.records, *_records(workspace, queue, chosen)]
        return Erasure(len(chosen), records, [*erasure.events, *new_marks])

    return erasing.erase(workspace, plan, purge=purge, shared=shared)


def arrived(workspace: Workspace, new: Sequence[Event]) -> None:
    """Erase from adds that the eraser never saw the items that they held before the erasure."""
    if erasing.has_mark(new, KIND):
        queues = {queue for (queue,) in workspace.journal.rows("SELECT DISTINCT queue FROM queue_adds")}
    else:
        queues = {event.data["queue"] for event in new if event.type == events.ADD and events.is_known(event)}
    for queue in sorted(queues):
        if Marks(workspace.journal, KIND, queue).latest:
            _catch_up(workspace, queue)


def _catch_up(workspace: Workspace, queue: str) -> None:
    def plan() -> Erasure:
        marks, adds = Marks(workspace.journal, KIND, queue), _adds(workspace, queue)
        erasure = _without(adds, marks.covers)
        if not erasure.records:
            return erasure
        early: set[str] = set()
        since: set[str] = set()
        for add in adds:
            for item in add.data["items"]:
                (early if marks.covers(add, item) else since).add(item)
        with workspace.journal.reading() as db:
            left = {item: rows.own(db, queue, item) for item in early - since}
        # An item that the eraser knew has lost its record already.
        unseen = {item for item, own in left.items() if own.events or not own.generation}
        return erasure._replace(records=[*erasure.records, *_records(workspace, queue, unseen)])

    erasing.erase_late(workspace, plan)


def _without(adds: Sequence[Event], is_erased: Callable[[Event, str], bool]) -> Erasure:
    """An add holds many items, so it is replaced by one that has the others, in the same place in line."""
    records, copies = [], []
    for add in adds:
        kept = [item for item in add.data["items"] if not is_erased(add, item)]
        if len(kept) < len(add.data["items"]):
            records.append(add.record)
            if kept:
                copies.append(erasing.copy(add, add.record[:16] + os.urandom(4).hex(), items=kept))
    return Erasure(0, records, copies)


def _adds(workspace: Workspace, queue: str) -> list[Event]:
    query = "SELECT line, mine FROM queue_adds JOIN events USING (id) WHERE queue = ?"
    return [Event.from_line(*row) for row in workspace.journal.rows(query, queue)]


def _records(workspace: Workspace, queue: str, items: set[str]) -> list[str]:
    """Return the items' records, even those with no events, since a clone that is behind may claim them."""
    with workspace.journal.reading() as db:
        return [events.record_of(queue, item, rows.own(db, queue, item).generation) for item in sorted(items)]
