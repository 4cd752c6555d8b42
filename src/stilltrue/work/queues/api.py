"""Implements `Repository.queues`."""

import builtins
import math
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

from stilltrue import screen, system
from stilltrue.base import clock
from stilltrue.errors import InputError
from stilltrue.journal import Event, intake
from stilltrue.work import transactions
from stilltrue.work.erasing import Erased, Marks
from stilltrue.work.queues import events, forgetting, leases, rows
from stilltrue.work.queues.events import DONE, EXTEND, FAIL, RELEASE
from stilltrue.work.queues.leases import Change
from stilltrue.work.queues.model import Claim, LeaseLostError, QueueReport, QueueRun, QueueStatus
from stilltrue.workspace import Workspace

_SHARED_BATCH = 10


class Queues:
    """Work is at least once, and completion is recorded once.

    With `shared`, a call pulls first and decides through the remote. A shared claim's token says that it
    is one, so it is also extended and ended there.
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
        is_known = shared or self._workspace.journal.exists()
        return leases.claim(self._workspace, name, count, terms) if is_known else []

    def done(self, *claims: Claim) -> None:
        """Like `fail`, `extend` and `release`, it raises LeaseLostError for a late worker."""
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
        return leases.retry(self._workspace, name, items, shared=shared)

    def forget(
        self, name: str, items: Iterable[str] | None = None, *, purge: bool = False, shared: bool = False
    ) -> Erased:
        """Erase these items, or with None the whole queue. `purge` also replaces the remote's history."""
        _check(name)
        chosen = None
        if items is not None:
            chosen = [items] if isinstance(items, str) else [*items]
            for item in chosen:
                events.check_item("an item", item)
        return forgetting.forget(self._workspace, name, chosen, purge=purge, shared=shared)

    def status(self, name: str, *, shared: bool = False) -> QueueStatus:
        _check(name)
        if not transactions.has_journal(self._workspace, pull=shared):
            return QueueStatus((), (), (), ())
        with self._workspace.journal.reading() as db:
            return rows.status(db, name)

    def report(self, name: str, *, shared: bool = False) -> QueueReport:
        _check(name)
        if not transactions.has_journal(self._workspace, pull=shared):
            return QueueReport(name, 0, 0, 0, 0, ())
        with self._workspace.journal.reading() as db:
            return rows.report(db, name)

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
        from stilltrue.work.queues import commands, running

        commands.check(command, self._workspace.folder)
        batch = (_SHARED_BATCH if shared else 1) if batch is None else batch
        transactions.check_number("the number of jobs", jobs, 256)
        transactions.check_number("the batch", batch, leases.MAX_CLAIMS)
        if limit is not None:
            transactions.check_number("the limit", limit, 10**9)
        allowed = (
            math.inf if time_budget is None else clock.required_duration("the time budget", str(time_budget))
        )
        terms = leases.terms(lease, attempts, shared)
        plan = running.Plan(
            queue=name,
            command=command,
            terms=terms,
            jobs=jobs,
            batch=batch,
            limit=limit or math.inf,
            budget=allowed,
        )
        return running.run(self._workspace, plan, progress or (lambda _: None), echo)

    def _change(self, changes: Sequence[Change]) -> None:
        for each in changes:
            if not isinstance(each.claim, Claim) or not isinstance(each.claim.token, str):
                raise InputError("give each claim as its own argument, as 'claim' returned it")
            _check(each.claim.queue)
        if lost := leases.change(self._workspace, changes):
            raise LeaseLostError(lost)

    def list(self, *, shared: bool = False) -> builtins.list[QueueReport]:
        transactions.has_journal(self._workspace, pull=shared)
        names = self._workspace.journal.rows("SELECT DISTINCT queue FROM queue_items ORDER BY 1")
        return [self.report(name) for (name,) in names]


def _check(name: str) -> None:
    transactions.check_name("a queue's name", name)


_EVENT_CHARACTERS = 32_000


def _add_items(workspace: Workspace, queue: str, items: Iterable[str], *, shared: bool) -> int:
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
