"""Orders the memories that a person can recheck, and lays out the packet of each for them."""

from typing import NamedTuple

from stilltrue.base import clock
from stilltrue.memory import listing, packets
from stilltrue.memory.model import Memory
from stilltrue.memory.record import Record
from stilltrue.memory.results import Change
from stilltrue.memory.status import to_memory
from stilltrue.memory.store import MemoryStore
from stilltrue.memory.tiers import Tiers


class Question(NamedTuple):
    key: str
    memory: Memory
    sentence: str
    """The words that the key is for. A promoted fact's may differ from those that are served."""
    change: str
    """The packet's code, without what it tells a model."""
    needs_evidence: bool
    last_verdict: Change | None
    """It is on the code as it is now only if the memory has a `verdict`."""


def waiting(tiers: Tiers) -> list[str]:
    """Return the ids to recheck: what a model left to a person, then what is stale, then what has lapsed.

    A model's `false` settles a memory, except for a constraint, which agents are still given.
    """
    tiers.require_on(for_people=True)
    found, now = [], clock.now()
    with tiers.workspace.citations.checker() as checker, packets.of_repository(tiers, checker) as records:
        for store, record in records:
            memory = to_memory(store, record, checker, now)
            if not memory.stale and memory.status != "expired":
                continue
            verdict = memory.verdict
            # A packet is slow to make, and any other stale memory is sure to have one.
            if record.file or not memory.stale:
                if not (packet := packets.packet_for(store, record, checker)):
                    continue
                verdict = packet.verdict
            if verdict != "false" or (memory.kind == "constraint" and _was_judged_by_model(store, record)):
                found.append(((verdict != "unsure", not verdict, not memory.stale), record.id))
    return [id for _, id in sorted(found, key=lambda each: each[0])]


def question(tiers: Tiers, id: str) -> Question | None:
    """Return what a person is asked about a memory, or None if it needs no recheck any more."""
    tiers.require_on(for_people=True)
    store, record = tiers.find(id)
    with tiers.workspace.citations.checker() as checker:
        packet = packets.packet_for(store, record, checker)
        memory = to_memory(store, record, checker, clock.now())
    if not packet:
        return None
    rows = packet.packet.split("\n")
    return Question(
        key=packet.key,
        memory=memory._replace(verdict=packet.verdict),
        sentence="\n".join(row[2:] for row in rows if row.startswith(">")),
        change="\n".join(row[1:] for row in rows[packets.code_start(rows) :]),
        needs_evidence=packets.NEEDS_EVIDENCE in rows,
        last_verdict=_last_verdict(store, record),
    )


def _last_verdict(store: MemoryStore, record: Record) -> Change | None:
    verdicts = [change for change in listing.history(store, record) if change.verdict]
    return verdicts[-1] if verdicts else None


def _was_judged_by_model(store: MemoryStore, record: Record) -> bool:
    last = _last_verdict(store, record)
    return bool(last and last.agent)
