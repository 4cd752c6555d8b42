"""Implements `Repository.queues`."""

import builtins
import math
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from stilltrue import screen, system
from stilltrue.base import clock
from stilltrue.errors import InputError
from stilltrue.journal import Event, intake
from stilltrue.sharing.mirror import Mirror
from stilltrue.work import erasing, transactions
from stilltrue.work.erasing import Erased, Erasure, Marks
from stilltrue.work.queues import events, leases, rows
from stilltrue.work.queues.events import DONE, EXTEND, FAIL, KIND, RELEASE
from stilltrue.work.queues.leases import Change
from stilltrue.work.queues.model import Claim, LeaseLostError, QueueReport, QueueRun, QueueStatus
from stilltrue.workspace import Workspace

if TYPE_CHECKING:
    from stilltrue.sharing.postgres.remote import PostgresRemote

_SHARED_BATCH = 10
_EVENT_CHARACTERS = 32_000


class Queues:
    """Work is at least once, and completion is recorded once.

    With `shared`, a call decides through the remote. A shared claim's token says that it is one, so it is
    also extended and ended there. A call pulls first, except that PostgreSQL decides leases without a pull.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def add(self, name: str, items: Iterable[str], *, shared: bool = False) -> int:
        """Add those that the queue has never held, and return how many that was."""
        _check(name)
        screen.refuse("the queue's name", name)
        return _add_items(self._workspace, name, [items] if isinstance(items, str) else items, shared=shared)

    def claim(
        self, name: str, count: int = 1, *, lease: str = "10m", attempts: int = 3, shared: bool = False
    ) -> builtins.list[Claim]:
        """Lease up to `count` items. One that fails or expires on attempt number `attempts` is an error."""
        _check(name)
        transactions.check_number("the count", count, leases.MAX_CLAIMS)
        terms = leases.terms(lease, attempts, shared)
        is_known = shared or self._has_journal(pull=False)
        return leases.claim(self._workspace, name, count, terms) if is_known else []

    def done(self, *claims: Claim) -> None:
        """Finish items. Like `fail`, `extend` and `release`, it raises LeaseLostError for a late worker."""
        self._change([Change(DONE, claim) for claim in claims])

    def fail(self, claim: Claim, error: str = "") -> None:
        """Send the item to the back of the queue, or to its errors if this was the last attempt."""
        self._change([Change(FAIL, claim, str(error))])

    def extend(self, *claims: Claim, lease: str = "10m") -> None:
        """Make the leases last at least this long from now."""
        length = leases.length(lease)
        self._change([Change(EXTEND, claim, seconds=length) for claim in claims])

    def release(self, *claims: Claim) -> None:
        """Give items back, which costs them no attempt."""
        self._change([Change(RELEASE, claim) for claim in claims])

    def retry(self, name: str, *items: str, shared: bool = False) -> int:
        """Start the errors afresh, or else the named items, ending any lease. What is done stays done."""
        _check(name)
        if not shared:
            self._has_journal(pull=False)
        return leases.retry(self._workspace, name, items, shared=shared)

    def forget(
        self, name: str, items: Iterable[str] | None = None, *, purge: bool = False, shared: bool = False
    ) -> Erased:
        """Erase these items, or with None the whole queue. `purge` also replaces the remote's history."""
        _check(name)
        workspace, named = self._workspace, None
        if items is not None:
            named = [items] if isinstance(items, str) else [*items]
            for item in named:
                events.check_item("an item", item)

        def plan() -> Erasure:
            marks = Marks(workspace.journal, KIND, name)
            with workspace.journal.reading() as db:
                held = rows.items(db, name)
                if not held and not marks.latest:
                    raise InputError(f"there is no queue '{name}' here; see 'stilltrue queue list'")
                for item in named or ():
                    if item not in held and not rows.events_of(db, name, item).generation:
                        raise rows.missing(name, item)
            chosen = held if named is None else held.intersection(named)
            if not chosen:
                return Erasure(0)
            erasure = _without(_adds(workspace, name), lambda _, item: item in chosen)
            new_marks = marks.new(workspace, None if named is None else sorted(chosen))
            records = [*erasure.records, *_records(workspace, name, chosen)]
            return Erasure(len(chosen), records, [*erasure.events, *new_marks])

        return erasing.erase(workspace, plan, purge=purge, shared=shared)

    def status(self, name: str, *, shared: bool = False) -> QueueStatus:
        _check(name)
        if not self._has_journal(shared):
            return QueueStatus((), (), (), ())
        with self._workspace.journal.reading() as db:
            return rows.status(db, name)

    def report(self, name: str, *, shared: bool = False) -> QueueReport:
        _check(name)
        if not self._has_journal(shared):
            return QueueReport(name, 0, 0, 0, 0, ())
        with self._workspace.journal.reading() as db:
            return rows.report(db, name)

    def remaining(self, name: str, *, shared: bool = False) -> QueueReport:
        """Report the queue after a claim, without the pull that `report` would need for a shared one."""
        _check(name)
        return leases.report(self._workspace, name, shared=True, pull=False) if shared else self.report(name)

    def run(
        self,
        name: str,
        command: Sequence[str],
        *,
        jobs: int = 1,
        limit: int | None = None,
        time_budget: str | None = None,
        batch: int | None = None,
        lease: str = "10m",
        attempts: int = 3,
        shared: bool = False,
        progress: Callable[[QueueRun], object] | None = None,
        echo: Callable[[str], object] | None = None,
    ) -> QueueRun:
        """Run `command` for each item, with the item in place of `{}`. Exit status 0 marks it done.

        `echo` is given each command's output when it ends. Without it, they write to this process's streams.
        """
        _check(name)
        system.require("running a queue", "use 'claim' and 'done'")
        from stilltrue.work.queues import running  # Every sync loads this file.

        running.check_command(command, self._workspace.folder)
        batch = (_SHARED_BATCH if shared else 1) if batch is None else batch
        transactions.check_number("the number of jobs", jobs, 256)
        transactions.check_number("the batch", batch, leases.MAX_CLAIMS)
        if limit is not None:
            transactions.check_number("the limit", limit, 10**9)
        budget = math.inf
        if time_budget is not None:
            budget = clock.required_duration("the time budget", str(time_budget))
        terms = leases.terms(lease, attempts, shared)
        if not shared:
            self._has_journal(pull=False)
        most = limit or math.inf
        plan = running.Plan(name, command, terms, jobs=jobs, batch=batch, limit=most, budget=budget)
        return running.run(self._workspace, plan, progress or (lambda _: None), echo)

    def _change(self, changes: Sequence[Change]) -> None:
        for each in changes:
            if not isinstance(each.claim, Claim) or not isinstance(each.claim.token, str):
                raise InputError("give each claim as its own argument, as 'claim' returned it")
            _check(each.claim.queue)
        if lost := leases.change(self._workspace, changes):
            raise LeaseLostError(lost)

    def list(self, *, shared: bool = False) -> builtins.list[QueueReport]:
        self._has_journal(shared)
        return self.stored()

    def stored(self) -> builtins.list[QueueReport]:
        """Like `list`, but never call a remote. In a PostgreSQL worker's clone, items may be missing."""
        if not self._workspace.journal.exists():
            return []
        with self._workspace.journal.reading() as db:
            names = db.execute("SELECT DISTINCT queue FROM queue_items ORDER BY 1").fetchall()
            return [rows.report(db, name) for (name,) in names]

    def _has_journal(self, pull: bool) -> bool:
        """Pull if asked, or if leases were decided without a pull, since counts would then be wrong."""
        if not pull and Mirror(self._workspace.journal).is_partial():
            from stilltrue.sharing import remotes

            if not remotes.postgres_url():
                raise InputError(
                    "this clone has only a part of the queues that it shares through PostgreSQL; set "
                    "STILLTRUE_POSTGRES_URL, or run 'stilltrue sync' if they have moved to git"
                )
            pull = True
        return transactions.has_journal(self._workspace, pull=pull)


def _check(name: str) -> None:
    transactions.check_name("a queue's name", name)


def _add_items(workspace: Workspace, queue: str, items: Iterable[str], *, shared: bool) -> int:
    unique: dict[str, None] = {}
    for number, item in enumerate(items, 1):
        events.screen_item(f"item {number}", item)
        unique[item] = None

    def screened(batch: list[str]) -> list[Event]:
        # Items are served in the order of these records, which is that of adding them.
        record = f"{time.time_ns():016x}{os.urandom(4).hex()}"
        event = transactions.event(workspace, events.ADD, record, {"queue": queue, "items": batch})
        try:
            intake.check(event)
        except InputError:
            if len(batch) == 1:
                raise
            return screened(batch[: len(batch) // 2]) + screened(batch[len(batch) // 2 :])
        return [event]

    def decide() -> tuple[list[Event], int]:
        with workspace.journal.reading() as db:
            new = [item for item in unique if not rows.has(db, queue, item)]
        marks = Marks(workspace.journal, KIND, queue)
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


class SharedQueues(erasing.SharedRecords):
    """Takes part in a sync for the queues, and keeps their index in PostgreSQL."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(events.admit, partial(_arrived, workspace))
        self._journal = workspace.journal

    def index(self, remote: "PostgresRemote", decided: Sequence[Event]) -> None:
        from stilltrue.work.queues import indexing  # It needs the `postgres` extra.

        indexing.update(self._journal, remote, decided)


def _arrived(workspace: Workspace, new: Sequence[Event]) -> None:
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
        left = {item: leases.events_of(workspace, queue, item) for item in early - since}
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
    generations = {item: leases.events_of(workspace, queue, item).generation for item in sorted(items)}
    return [events.record_of(queue, item, generation) for item, generation in generations.items()]
