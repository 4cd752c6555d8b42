"""Keeping memories alive and ending them: renewal, pinning, erasing and pruning."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from stilltrue.base import clock
from stilltrue.errors import InputError
from stilltrue.journal import Event, UnwritableError
from stilltrue.memory import tables
from stilltrue.memory.record import PIN, UNPIN, Record, all_versions
from stilltrue.memory.store import Store
from stilltrue.memory.tiers import Tiers
from stilltrue.memory.tombstones import FORGET, PRUNE, RENEW


def renew(store: Store, records: Iterable[Record], now: float) -> list[Record]:
    """Record a use, at most once a day. A read must work on a busy or read-only journal, so this may not.

    Returns the records as they are afterwards.
    """
    records = list(records)
    if due := [record.id for record in records if _is_due(record, now)]:
        with suppress(UnwritableError), store.journal.writing(wait=False):
            author = store.journal.last_author() or "unknown"
            still_due = (record for record in store.records(due) if _is_due(record, now))
            store.journal.append(
                [
                    Event.new(RENEW, record.id, (), now, author, {"lasts_days": store.days})
                    for record in still_due
                ]
            )
            return [record._replace(used=max(record.used, now)) for record in records]
    return records


def note_work(tiers: Tiers) -> None:
    """Count today as a day of work. Only those bring an expired memory closer to being deleted."""
    for store in tiers.journals(notes=False):
        with suppress(UnwritableError):
            store.note_work(clock.earliest())


def days_left(tiers: Tiers) -> dict[str, int]:
    """For each expired memory that is to be deleted, after how many more days of work."""
    now, left = clock.now(), {}
    for store in tiers.journals(notes=False):
        worked = store.days_worked(now)
        for record in store.records(store.disposable(now)):
            expired = record.expires(store.days) or now
            left[record.id] = store.grace_days - sum(day * clock.DAY > expired for day in worked)
    return left


def keep_session(tiers: Tiers, session: str, now: float) -> None:
    """A session's notes live as long as the session is active, whichever of them it uses."""
    store = tiers.session
    notes = store.records(store.with_key(tables.session_key(session))) if session else ()
    renew(store, (note for note in notes if not note.is_expired(store.days, now)), now)


def pin(tiers: Tiers, store: Store, record: Record, pinned: bool) -> None:
    if store.tier == "session":
        raise InputError("a session note ends with its session and cannot be pinned; remember it without one")
    if record.file and not pinned:
        raise InputError(f"a promoted fact never expires; to end it, delete {record.file}")
    # A person's pin also vouches for an agent's memory.
    if pinned != record.pinned or (pinned and record.unvouched and not tiers.workspace.agent):
        store.journal.append([tiers.event(store, PIN if pinned else UNPIN, record, {})])


def erase(tiers: Tiers, store: Store, ids: Sequence[str]) -> None:
    if ids:
        with store.journal.writing():
            store.journal.append([tiers.tombstone(FORGET, store.journal.events(id)) for id in ids])
        scrub(tiers, store)


def scrub(tiers: Tiers, store: Store) -> None:
    store.scrub()
    tiers.workspace.citations.forget_results()


def prune(tiers: Tiers, store: Store, now: float, ids: Sequence[str]) -> list[str]:
    """Delete those of the memories that are still due once nobody else can renew them."""
    with store.journal.writing():
        records = list(store.records(sorted(set(store.due(now)).intersection(ids))))
        for record in records:
            retired = [version.event.id for version in all_versions(record) if version not in record.versions]
            since = clock.iso(record.used)
            store.journal.append([tiers.tombstone(PRUNE, record.events, unused_since=since, retires=retired)])
    return [record.id for record in records]


def prune_all(tiers: Tiers, *, dry_run: bool) -> list[str]:
    now, pruned = clock.real(), []
    is_shared = tiers.is_shared()
    if is_shared and tiers.repository.due(now):
        tiers.workspace.remote().pull()
    for store in tiers.journals():
        # One clone's setting must not cut short what a teammate is relying on.
        due = store.due(now, as_last_used=is_shared and store.tier == "repository")
        pruned += due if dry_run or not due else prune(tiers, store, now, due)
    return pruned


def sweep(tiers: Tiers) -> None:
    """Prune in passing. A replaced clock, or a branch with a shorter lifetime, never brings this forward.

    Once a clone shares, another may have renewed what looks unused here, so that is left to `sync`.
    """
    now = clock.earliest()
    for store in tiers.journals():
        ids = store.due(now, as_last_used=True)
        if ids and not (store.tier == "repository" and tiers.is_shared()) and tiers.switch().on:
            with suppress(UnwritableError), store.journal.writing(wait=False):
                prune(tiers, store, now, ids)


def _is_due(record: Record, now: float) -> bool:
    return not record.pinned and record.used // clock.DAY < now // clock.DAY
