"""What only a person decides: opting out, and taking a memory out of the remote's history."""

import os
from collections import Counter
from collections.abc import Iterable

from stilltrue.errors import OutsideError, warn
from stilltrue.journal import Event
from stilltrue.memory import audit, lifetime, listing, tombstones
from stilltrue.memory.model import Memory, MemoryStatus
from stilltrue.memory.tiers import Tiers
from stilltrue.sharing import history


def status(tiers: Tiers, found: Iterable[Memory] | None = None) -> MemoryStatus:
    """`found` is every memory, if the caller has already checked them."""
    switch, mode = tiers.switch(), tiers.settings.review
    if found is None:
        found = listing.checked(tiers, tiers.stores(notes=False), listing.Filter()) if switch.on else ()
    counts = dict(Counter[str](memory.status for memory in found).most_common())
    return MemoryStatus(*switch, "review" if mode.on else "open", mode.decided_by, counts)


def opt(tiers: Tiers, *, out: bool, everywhere: bool) -> None:
    tiers.workspace.require_person("opt in or out")
    marker = tiers.opt_out_file(everywhere=everywhere)
    if os.path.exists(marker) == out:
        return
    try:
        if out:
            os.makedirs(os.path.dirname(marker), exist_ok=True)
            with open(marker, "w") as file:
                file.write("Memory is off while this file exists. 'stilltrue opt-in' removes it.\n")
        else:
            os.remove(marker)
    except OSError as error:
        raise OutsideError(f"cannot change {marker}: {error.strerror}") from None
    audit.note(tiers, tiers.repository, "opt-out" if out else "opt-in")


def purge(tiers: Tiers, id: str) -> str:
    tiers.workspace.require_person("purge")
    store = tiers.repository
    record = tiers.find_ever(id)
    tiers.facts.refresh()
    if fact := tiers.facts.get(record):
        warn(f"{record[:8]} is also a promoted fact; {fact.file} and its history are not purged")
    if not tombstones.is_erased(store.journal.events(record)):
        lifetime.erase(tiers, store, [record])

    def decide() -> list[Event]:
        return [tiers.tombstone(tombstones.PURGE, store.journal.events(record))]

    if not history.purge(store.journal, tiers.workspace.remote, decide):
        store.journal.append(decide())
    return record
