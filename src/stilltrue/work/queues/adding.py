"""Adding items. One event holds many, so a large queue is quick to store and to share."""

import os
import time
from collections.abc import Iterable, Iterator

from stilltrue.errors import InputError
from stilltrue.journal import Event, intake
from stilltrue.work import transactions
from stilltrue.work.erasing import Marks
from stilltrue.work.queues import events, forgetting, rows
from stilltrue.workspace import Workspace

_EVENT_CHARACTERS = 32_000


def add(workspace: Workspace, queue: str, items: Iterable[str], *, shared: bool) -> int:
    unique: dict[str, None] = {}
    for number, item in enumerate(items, 1):
        events.screen_item(f"item {number}", item)
        unique[item] = None

    def screened(batch: list[str]) -> Iterator[Event]:
        # Items are served in the order of these records, which is that of adding them.
        record = f"{time.time_ns():016x}{os.urandom(4).hex()}"
        event = transactions.event(workspace, events.ADD, record, {"queue": queue, "items": batch})
        try:
            intake.check(event)
        except InputError:
            if len(batch) == 1:
                raise
            yield from screened(batch[: len(batch) // 2])
            yield from screened(batch[len(batch) // 2 :])
        else:
            yield event

    def decide() -> tuple[list[Event], int]:
        with workspace.journal.reading() as db:
            new = [item for item in unique if not rows.has(db, queue, item)]
        marks = Marks(workspace.journal, forgetting.KIND, queue)
        return [marks.after(event) for batch in _batches(new) for event in screened(batch)], len(new)

    return transactions.exclusively(workspace, decide, shared=shared)


def _batches(items: list[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for item in items:
        batch.append(item)
        size += len(item) + 3
        if size >= _EVENT_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
