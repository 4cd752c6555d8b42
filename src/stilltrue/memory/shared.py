"""Memory's side of sharing: which events may come in, which may go out, and what follows a pull."""

from collections.abc import Sequence

from stilltrue.base import clock, fields, globs
from stilltrue.citations import PatternAnchor
from stilltrue.config import MAX_DAYS
from stilltrue.errors import InputError
from stilltrue.journal import Event
from stilltrue.memory import lifetime, tombstones
from stilltrue.memory.record import VERSIONS, Content, Origin, read_version
from stilltrue.memory.tiers import Tiers
from stilltrue.memory.tombstones import FINAL


class SharedMemory:
    def __init__(self, tiers: Tiers) -> None:
        self._tiers = tiers
        self._store = tiers.repository
        self._on = tiers.switch().on
        self._latest = clock.latest_plausible()

    def check(self, event: Event) -> None:
        content = check(event)
        if content and self._tiers.store_for(content) != self._store:
            raise InputError("preferences and session notes are never shared")

    def holds_back(self, event: Event) -> bool:
        """With memory off only erasing still travels, and what others would set aside waits for its time."""
        is_memory = event.type.startswith("memory.") and event.type not in FINAL
        return is_memory and (not self._on or event.time > self._latest)

    def has_erased(self, record: str) -> bool:
        return tombstones.is_erased(self._store.journal.events(record))

    def lacks(self, record: str) -> set[str]:
        return tombstones.lost(self._store.journal.events(record))

    def arrived(self, events: Sequence[Event]) -> None:
        if any(event.type in FINAL for event in events):
            lifetime.scrub(self._tiers, self._store)
        # A use makes the clone that pruned a memory take it back, if it is one that must be kept.
        pruned = sorted({event.record for event in events if event.type == tombstones.PRUNE})
        kept = (
            r for r in self._store.records(pruned) if not tombstones.is_disposable(tombstones.known(r.events))
        )
        lifetime.renew(self._store, kept, clock.now())

    def tidy(self) -> None:
        now = clock.earliest()
        if self._on and (ids := self._store.due(now, as_last_used=True)):
            lifetime.prune(self._tiers, self._store, now, ids)


def check(event: Event) -> Content | None:
    """Refuse an event that replay could not read, or that `remember` would not have written."""
    from stilltrue.journal import intake
    from stilltrue.memory import drafts

    if not tombstones.known([event]):
        return None
    if event.type not in FINAL:
        # The time of an erasure decides nothing, so a wrong clock must not keep it from working.
        intake.check_time(event)
    author, agent, _ = Origin.of(event)
    if len(author) > 100 or len(agent) > 64 or not (author + agent).isprintable():
        raise InputError("its author or agent is not a name")
    tombstones.trail(event)
    for key in ("retires", "everywhere", "where_stale"):
        fields.list_of(event.data, key, str)
    for key, kind in (("confirms", str), ("branch", str)):
        fields.optional(event.data, key, kind, None)
    if not 0 <= fields.optional(event.data, "lasts_days", int, 0) <= MAX_DAYS:
        raise InputError("'lasts_days' is out of range")
    if event.type == tombstones.PRUNE and tombstones.unused_since(event) > event.time:
        raise InputError("'unused_since' is later than the event")
    if event.type not in VERSIONS:
        return None
    _, content, anchors, _ = read_version(event)
    if drafts.checked(content, cited=bool(anchors)) != content or len(anchors) > drafts.MAX_ENTRIES:
        raise InputError("its fields are not as stilltrue writes them")
    for anchor in anchors:
        if isinstance(anchor, PatternAnchor):
            globs.clean(anchor.glob)
    return content
