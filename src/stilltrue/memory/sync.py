"""Decides which of memory's events a sync may bring in or send out, and what follows a pull."""

from collections.abc import Sequence

from stilltrue.base import clock
from stilltrue.errors import InputError
from stilltrue.journal import Event
from stilltrue.memory import lifetime, tables, tombstones
from stilltrue.memory.tiers import Tiers
from stilltrue.memory.tombstones import FINAL


class SharedMemory:
    def __init__(self, tiers: Tiers) -> None:
        self._tiers = tiers
        self._store = tiers.repository
        self._on = tiers.switch().on
        self._latest = clock.latest_plausible()

    def check(self, event: Event) -> None:
        from stilltrue.memory import drafts  # It is slow to import, and most syncs bring nothing in.

        content = drafts.check_event(event)
        if content and self._tiers.store_for(content) != self._store:
            raise InputError("preferences and session notes are never shared")

    def holds_back(self, event: Event) -> bool:
        """Hold back all but erasures while memory is off, and events dated later than others would accept."""
        is_memory = event.type.startswith("memory.") and event.type not in FINAL
        return is_memory and (not self._on or event.time > self._latest)

    def has_erased(self, record: str) -> bool:
        return tombstones.is_erased(self._store.journal.events(record))

    def lacks(self, record: str) -> set[str]:
        journal = self._store.journal
        # Every record of a pull is asked about, and few have been pruned.
        query = "SELECT 1 FROM events WHERE record = ? AND instr(line, ?)"
        if not journal.rows(query, record, tombstones.PRUNE):
            return set()
        return tombstones.needed_again(journal.events(record))

    def arrived(self, events: Sequence[Event]) -> None:
        if any(event.type in FINAL for event in events):
            lifetime.scrub(self._tiers, self._store)
        # A use makes the clone that pruned a memory take it back, if it is one that must be kept.
        pruned = sorted({event.record for event in events if event.type == tombstones.PRUNE})
        records = self._store.records(pruned)
        kept = (record for record in records if not tombstones.is_disposable(tombstones.known(record.events)))
        lifetime.renew(self._store, kept, clock.now())

    def tidy(self) -> None:
        now = clock.earliest()
        if self._store.size():
            self._tiers.learn_promotions()
        if self._on and self._store.with_key(tables.OWN_WORK, 1):
            from stilltrue.memory import progress

            progress.report(self._tiers)
        if self._on and (ids := self._store.due(now, as_last_used=True)):
            lifetime.prune(self._tiers, self._store, now, ids)
