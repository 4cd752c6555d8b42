"""Keeps memories alive and ends them, by renewing, pinning, erasing and pruning."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from stilltrue.base import clock
from stilltrue.errors import InputError, warn
from stilltrue.journal import Event, UnwritableError
from stilltrue.memory import tables
from stilltrue.memory.record import PIN, UNPIN, Record
from stilltrue.memory.store import MemoryStore
from stilltrue.memory.tiers import Tiers
from stilltrue.memory.tombstones import FORGET, PRUNE, RENEW


def renew(store: MemoryStore, records: Iterable[Record], now: float) -> list[Record]:
    """Record a use, at most once a day, and return the records as they are afterwards.

    A read must work on a busy or read-only journal, so there the use is not recorded.
    """
    records = list(records)
    if due := [record.id for record in records if _needs_renewal(record, now)]:
        with suppress(UnwritableError), store.journal.writing(wait=False):
            author = store.journal.last_author() or "unknown"
            still_due = (record for record in store.records(due) if _needs_renewal(record, now))
            body = {"lasts_days": store.days}
            store.journal.append([Event.new(RENEW, record.id, (), now, author, body) for record in still_due])
            return [record._replace(used=max(record.used, now)) for record in records]
    return records


def start_read(tiers: Tiers) -> bool:
    """Count a day of work and prune what is due. If memory is off, only warn, and return False."""
    on, reason = tiers.switch()
    if on:
        note_work(tiers)
        sweep(tiers)
    else:
        warn(f"memory is off, because of {reason}")
    return on


def note_work(tiers: Tiers) -> None:
    """Count today as a day of work. Only those bring an expired memory closer to being deleted."""
    for store in tiers.written_stores(notes=False):
        with suppress(UnwritableError):
            if store.note_work(clock.earliest()):
                _renew_awaited(tiers, store, _half_lapsed_on_branches(store), clock.now())


def renew_awaited(tiers: Tiers) -> None:
    """Do the renewals of `note_work`, for a hook that could not finish them."""
    for store in tiers.written_stores(notes=False):
        _renew_awaited(tiers, store, _half_lapsed_on_branches(store), clock.now())


def _half_lapsed_on_branches(store: MemoryStore) -> list[str]:
    return store.of_branches(clock.now() - store.days * clock.DAY / 2)


def _renew_awaited(tiers: Tiers, store: MemoryStore, ids: Sequence[str], now: float) -> None:
    """Renew those of the memories that wait for an open branch, since they have no chance to be used."""
    if not ids:
        return
    from stilltrue.memory import unmerged

    with tiers.workspace.citations.checker() as checker:
        awaited = [record for record in store.records(ids) if unmerged.is_awaited(record, checker)]
    renew(store, awaited, now)


def days_left(tiers: Tiers) -> dict[str, int]:
    """Return how many more days of work each expired memory has before it is deleted."""
    now, left = clock.now(), {}
    for store in tiers.written_stores(notes=False):
        worked = store.days_worked(now)
        for record in store.records(store.disposable(now)):
            expired = record.expires(store.days) or now
            left[record.id] = store.grace_days - len([day for day in worked if day * clock.DAY > expired])
    return left


def renew_session_notes(tiers: Tiers, session: str, now: float) -> None:
    """Renew all of a session's notes, which live as long as the session is active."""
    store = tiers.session
    notes = store.records(store.with_key(tables.session_key(session))) if session else ()
    renew(store, (note for note in notes if not note.is_expired(store.days, now)), now)


def pin(tiers: Tiers, store: MemoryStore, record: Record, pinned: bool) -> None:
    if store.tier == "session":
        raise InputError("a session note ends with its session and cannot be pinned; remember it without one")
    if record.file and not pinned:
        raise InputError(f"a promoted fact never expires; to end it, delete {record.file}")
    # A person's pin also vouches for an agent's memory.
    if pinned != record.pinned or (pinned and record.unvouched and not tiers.workspace.agent):
        store.journal.append([tiers.event(store, PIN if pinned else UNPIN, record, {})])


def erase(tiers: Tiers, store: MemoryStore, ids: Sequence[str]) -> None:
    if ids:
        from stilltrue.memory import learned  # No hook needs it.

        texts = [version.content.text for record in store.records(ids) for version in record.all_versions()]
        with store.journal.writing():
            store.journal.append([tiers.tombstone(FORGET, store.journal.events(id)) for id in ids])
        scrub(tiers, store)
        learned.forget(tiers.workspace.checkout, texts)
        if not tiers.workspace.agent:
            # A prompt may have said the same in other words.
            tiers.workspace.wiring.drop_excerpts(tiers.workspace.checkout.state_folder)


def scrub(tiers: Tiers, store: MemoryStore) -> None:
    """Remove what is left of erased text from the search index and from the cache of citations."""
    store.scrub()
    tiers.workspace.citations.forget_results()


def prune(tiers: Tiers, store: MemoryStore, now: float, ids: Sequence[str]) -> list[str]:
    """Delete those of the memories that are still due once the journal is locked against renewals."""
    _renew_awaited(tiers, store, sorted({id for id, _ in store.branches(ids)}), now)
    with store.journal.writing():
        records = list(store.records(sorted(set(store.due(now)).intersection(ids))))
        for record in records:
            retired = [each.event.id for each in record.all_versions() if each not in record.versions]
            since = clock.iso(record.used)
            store.journal.append([tiers.tombstone(PRUNE, record.events, unused_since=since, retires=retired)])
    return [record.id for record in records]


def prune_all(tiers: Tiers, *, dry_run: bool) -> list[str]:
    now, pruned = clock.real(), []
    is_shared = tiers.is_shared()
    if is_shared and tiers.repository.due(now):
        tiers.workspace.remote().pull()
    for store in tiers.written_stores():
        # One clone's setting must not cut short what a teammate is relying on.
        due = store.due(now, as_last_used=is_shared and store.tier == "repository")
        if due and not dry_run:
            due = prune(tiers, store, now, due)
        pruned += due
    return pruned


def sweep(tiers: Tiers) -> None:
    """Prune what is due, unless the journal is busy. A fake clock or a branch's setting never hastens it.

    Once a clone shares, another may have renewed what looks unused here, so that is left to `sync`.
    """
    now = clock.earliest()
    for store in tiers.written_stores():
        ids = store.due(now, as_last_used=True)
        if ids and not (store.tier == "repository" and tiers.is_shared()) and tiers.switch().on:
            with suppress(UnwritableError), store.journal.writing(wait=False):
                prune(tiers, store, now, ids)


def _needs_renewal(record: Record, now: float) -> bool:
    return not record.pinned and record.used // clock.DAY < now // clock.DAY
