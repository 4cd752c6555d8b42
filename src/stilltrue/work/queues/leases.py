"""Takes, extends and ends leases. Each change is decided against the item's events as they are now."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from stilltrue import screen
from stilltrue.base import clock
from stilltrue.errors import InputError
from stilltrue.journal import Event, intake
from stilltrue.work import transactions
from stilltrue.work.queues import events, rows
from stilltrue.work.queues.events import CLAIM, DONE, EXTEND, FAIL, RETRY
from stilltrue.work.queues.model import Claim
from stilltrue.work.queues.rows import ItemEvents
from stilltrue.work.transactions import passes
from stilltrue.workspace import Workspace

MAX_CLAIMS = 10_000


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

    def decide() -> tuple[list[Event], list[Claim]]:
        with workspace.journal.reading() as db:
            free = rows.free(db, queue, count)
        made, claims, until = [], [], _until(terms.seconds, terms.shared)
        for index, (item, attempts) in enumerate(free):
            is_last = attempts + 1 >= terms.attempts
            if (attempts or is_last) and index >= at_once:
                continue
            seen = events_of(workspace, queue, item)
            number = events.replay(seen.events).number + 1
            lease = {"until": until, "shared": terms.shared, "last": is_last, "worker": terms.worker}
            made.append(_event(workspace, CLAIM, queue, item, seen, number=number, **lease))
            claims.append(Claim(queue, item, events.token_of(made[-1]), attempts + 1, clock.iso(until)))
        return made, claims

    return transactions.exclusively(workspace, decide, shared=terms.shared)


def change(workspace: Workspace, changes: Sequence[Change]) -> list[Claim]:
    """Record what can be, and return the claims that no longer hold their items."""
    lost = []
    once = {each.claim[:3]: each for each in changes}.values()
    for shared in (False, True):
        if some := [each for each in once if is_shared(each.claim) == shared]:
            lost += transactions.exclusively(workspace, partial(_decide, workspace, some), shared=shared)
    return lost


def retry(workspace: Workspace, queue: str, items: Sequence[str], *, shared: bool) -> int:
    def decide() -> tuple[list[Event], int]:
        with workspace.journal.reading() as db:
            chosen = dict.fromkeys(items or (each.item for each in rows.errors(db, queue)))
        made = []
        for item in chosen:
            seen = _known(workspace, queue, item)
            now = events.replay(seen.events)
            if now.state != "done" and now.attempts:
                made.append(_event(workspace, RETRY, queue, item, seen, number=now.number))
        return made, len(made)

    return transactions.exclusively(workspace, decide, shared=shared)


def is_newest(workspace: Workspace, claim: Claim) -> bool:
    """Return whether nobody has claimed the item since, though this claim may have ended."""
    return events.replay(events_of(workspace, claim.queue, claim.item).events).token == claim.token


def _decide(workspace: Workspace, changes: Sequence[Change]) -> tuple[list[Event], list[Claim]]:
    made, lost = [], []
    for type, claim, error, length in changes:
        seen = _known(workspace, claim.queue, claim.item)
        now = events.replay(seen.events)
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
