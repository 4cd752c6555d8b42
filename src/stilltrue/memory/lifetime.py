"""Keeping memories alive and ending them: renewal, pinning, forgetting and pruning."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from stilltrue import clock
from stilltrue.errors import InputError
from stilltrue.journal import Event, UnwritableError
from stilltrue.memory import tables
from stilltrue.memory.record import FORGET, PIN, PRUNE, RENEW, UNPIN, Record
from stilltrue.memory.store import Store
from stilltrue.memory.workspace import Workspace


def renew(store: Store, records: Iterable[Record], now: float) -> list[Record]:
    """Record a use, at most once a day. A read must work on a busy or read-only journal, so this may not.

    Returns the records as they are afterwards.
    """
    records = list(records)
    if due := [record.id for record in records if _is_due(record, now)]:
        with suppress(UnwritableError), store.journal.writing(wait=False):
            author = store.journal.last_author()
            still_due = (record for record in store.records(due) if _is_due(record, now))
            store.journal.append(
                [
                    Event.new(RENEW, record.id, (), now, author, {"lasts_days": store.days})
                    for record in still_due
                ]
            )
            return [record._replace(used=max(record.used, now)) for record in records]
    return records


def keep_session(workspace: Workspace, session: str, now: float) -> None:
    """A session's notes live as long as the session is active, whichever of them it uses."""
    store = workspace.session
    notes = store.records(store.with_key(tables.session_key(session))) if session else ()
    renew(store, (note for note in notes if now < (note.expires(store.days) or 0)), now)


def pin(workspace: Workspace, store: Store, record: Record, pinned: bool) -> None:
    if store.tier == "session":
        raise InputError("a session note ends with its session and cannot be pinned; remember it without one")
    # A person's pin also vouches for an agent's memory.
    if pinned != record.pinned or (pinned and record.deadline and not workspace.agent):
        store.journal.append([workspace.event(store, PIN if pinned else UNPIN, record, {})])


def forget(workspace: Workspace, store: Store, records: Sequence[Record]) -> None:
    if records:
        store.journal.append([workspace.event(store, FORGET, record, {}) for record in records])
        store.scrub()
        workspace.citations.forget_results()


def prune(workspace: Workspace, store: Store, now: float, ids: Sequence[str]) -> list[str]:
    """Delete those of the memories that are still due once nobody else can renew them."""
    with store.journal.writing():
        records = list(store.records(sorted(set(store.due(now)).intersection(ids))))
        bodies = ((record, {"unused_since": clock.iso(record.used)}) for record in records)
        store.journal.append([workspace.event(store, PRUNE, record, body, now) for record, body in bodies])
    return [record.id for record in records]


def sweep(workspace: Workspace) -> None:
    """Prune in passing. A replaced clock, or a branch with a shorter lifetime, never brings this forward."""
    now = min(clock.real(), clock.now())
    for store in workspace.stores():
        if ids := store.due(now, as_last_used=True):
            with suppress(UnwritableError), store.journal.writing(wait=False):
                prune(workspace, store, now, ids)


def _is_due(record: Record, now: float) -> bool:
    return record.used // clock.DAY < now // clock.DAY
