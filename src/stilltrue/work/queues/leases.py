"""Takes, extends and ends leases. Each change is decided against the item's events as they are now."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from stilltrue import screen
from stilltrue.base import clock
from stilltrue.errors import InputError
from stilltrue.journal import Event, intake
from stilltrue.work import transactions
from stilltrue.work.queues import events, rows
from stilltrue.work.queues.events import CLAIM, DONE, EXTEND, FAIL, RETRY
from stilltrue.work.queues.model import Claim, QueueReport
from stilltrue.work.queues.rows import ItemEvents
from stilltrue.work.transactions import passes
from stilltrue.workspace import Workspace

if TYPE_CHECKING:
    from stilltrue.work.queues.fleet import Fleet

MAX_CLAIMS = 10_000
_Seen = Mapping[tuple[str, str], ItemEvents]
"""The events of some items, by queue and text."""


class Terms(NamedTuple):
    seconds: int
    attempts: int
    shared: bool
    worker: str = ""


class Change(NamedTuple):
    type: str
    claim: Claim
    error: str = ""
    seconds: int = 0


def terms(lease: str, attempts: int, shared: bool) -> Terms:
    transactions.check_number("the number of attempts", attempts, 1000)
    return Terms(length(lease), attempts, bool(shared))


def length(lease: str) -> int:
    if (found := clock.required_duration("the lease", str(lease))) > events.LONGEST_LEASE:
        raise InputError("a lease can last 30d at most; extend it while the work goes on")
    return found


def claim(
    workspace: Workspace, queue: str, count: int, terms: Terms, *, at_once: int = MAX_CLAIMS
) -> list[Claim]:
    """Lease items. One that has been tried, or has a single attempt, must be among the first `at_once`.

    Those start now, so one that merely waits in a batch never goes to the errors for another one's crash.
    """

    def take(free: _Seen) -> tuple[list[Event], list[Claim]]:
        made, claims, until = [], [], _until(terms.seconds, terms.shared)
        shown = clock.iso(until)
        for index, ((_, item), seen) in enumerate(free.items()):
            now = seen.now
            is_last = now.attempts + 1 >= terms.attempts
            if (now.attempts or is_last) and index >= at_once:
                continue
            lease = {"until": until, "shared": terms.shared, "last": is_last, "worker": terms.worker}
            made.append(_event(workspace, CLAIM, queue, item, seen, number=now.number + 1, **lease))
            claims.append(Claim(queue, item, events.token_of(made[-1]), now.attempts + 1, shown))
        return made, claims

    def decide() -> tuple[list[Event], list[Claim]]:
        with workspace.journal.reading() as db:
            return take(
                {(queue, item): rows.events_of(db, queue, item) for item in rows.free(db, queue, count)}
            )

    fleet = _fleet(workspace, terms.shared)
    if fleet and (claims := fleet.on_free(queue, count, take)) is not None:
        return claims
    return transactions.exclusively(workspace, decide, shared=terms.shared)


def change(workspace: Workspace, changes: Sequence[Change]) -> list[Claim]:
    """Record what can be, and return the claims that no longer hold their items."""
    lost = []
    once = {each.claim[:3]: each for each in changes}.values()
    for shared in (False, True):
        if some := [each for each in once if is_shared(each.claim) == shared]:
            lost += _change(workspace, some, shared)
    return lost


def _change(workspace: Workspace, changes: Sequence[Change], shared: bool) -> list[Claim]:
    items = [(each.claim.queue, each.claim.item) for each in changes]
    for _, item in items:
        events.check_item("the item", item)

    def decide() -> tuple[list[Event], list[Claim]]:
        return _decide(workspace, changes, {item: _known(workspace, *item) for item in items})

    fleet = _fleet(workspace, shared)
    if fleet and (lost := fleet.on_named(items, partial(_decide, workspace, changes))) is not None:
        return lost
    return transactions.exclusively(workspace, decide, shared=shared)


def report(workspace: Workspace, queue: str, *, shared: bool, pull: bool) -> QueueReport:
    """Count a queue for one of its workers, whose journal has only a part of it if PostgreSQL decides.

    Through git the last step has pulled, so a pull is needed only if there was none.
    """
    if fleet := _fleet(workspace, shared):
        if found := fleet.report(queue):
            return found
        workspace.remote().sync()
    elif not transactions.has_journal(workspace, pull=shared and pull):
        return QueueReport(queue, 0, 0, 0, 0, ())
    with workspace.journal.reading() as db:
        return rows.report(db, queue)


def _fleet(workspace: Workspace, shared: bool) -> "Fleet | None":
    """Return what decides a step without a pull, if the remote can."""
    if not shared:
        return None
    from stilltrue.sharing import remotes

    if not remotes.postgres_url():
        return None
    remotes.require_driver()
    from stilltrue.work.queues.fleet import Fleet

    return workspace.resource(Fleet)


def retry(workspace: Workspace, queue: str, items: Sequence[str], *, shared: bool) -> int:
    def decide() -> tuple[list[Event], int]:
        with workspace.journal.reading() as db:
            chosen = dict.fromkeys(items or (each.item for each in rows.errors(db, queue)))
        made = []
        for item in chosen:
            seen = _known(workspace, queue, item)
            now = seen.now
            if now.state != "done" and now.attempts:
                made.append(_event(workspace, RETRY, queue, item, seen, number=now.number))
        return made, len(made)

    return transactions.exclusively(workspace, decide, shared=shared)


def is_newest(workspace: Workspace, claim: Claim) -> bool:
    """Return whether nobody has claimed the item since, though this claim may have ended."""
    return events_of(workspace, claim.queue, claim.item).now.token == claim.token


def _decide(workspace: Workspace, changes: Sequence[Change], known: _Seen) -> tuple[list[Event], list[Claim]]:
    made, lost = [], []
    for type, claim, error, length in changes:
        seen = known[claim.queue, claim.item]
        now = seen.now
        write = partial(_event, workspace, type, claim.queue, claim.item, claim=now.claim)
        if now.token != claim.token or not now.token:
            lost.append(claim)
        elif now.state not in events.HELD:
            # Saying the same again is harmless, and is what a worker does when it got no answer.
            same = (each for each in seen.events if each.type == type and type != EXTEND)
            if not any(each.data["claim"] == now.claim if now.claim else type == DONE for each in same):
                lost.append(claim)
        elif type == EXTEND:
            made.append(write(seen._replace(events=[]), until=_until(length, now.shared), shared=now.shared))
        elif type == FAIL:
            # The failure must be recorded whatever its message holds, so that is masked and never refused.
            masked = screen.mask(error.encode(errors="replace").decode())
            event = write(seen, error=masked[: events.ERROR_CHARACTERS])
            made.append(event if passes(intake.check, event) else write(seen, error="[redacted]"))
        else:
            made.append(write(seen))
    return made, lost


def is_shared(claim: Claim) -> bool:
    return claim.token.endswith(events.SHARED)


def _until(length: int, shared: bool) -> float:
    return round((clock.real() if shared else clock.now()) + length, 3)


def events_of(workspace: Workspace, queue: str, item: str) -> ItemEvents:
    with workspace.journal.reading() as db:
        return rows.events_of(db, queue, item)


def _known(workspace: Workspace, queue: str, item: str) -> ItemEvents:
    """Refuse an unknown item. An erased one is still known, so that its worker only loses the lease."""
    events.check_item("the item", item)
    with workspace.journal.reading() as db:
        seen = rows.events_of(db, queue, item)
        if not seen.generation and not rows.has(db, queue, item):
            raise rows.missing(queue, item)
    return seen


def _event(workspace: Workspace, type: str, queue: str, item: str, seen: ItemEvents, **more: object) -> Event:
    more["generation"] = seen.generation
    body = {"queue": queue, "item": item} | {key: value for key, value in more.items() if value}
    # Heartbeats are dropped, so none may be a parent.
    parents = [event for event in seen.events if event.type != EXTEND]
    if seen.generation:
        type += events.AGAIN
    return transactions.event(workspace, type, events.record_of(queue, item, seen.generation), body, parents)
