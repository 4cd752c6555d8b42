"""Decides whether a memory has ended, and which of its events are covered by later ones and can go."""

from collections.abc import Sequence

from stilltrue.base import clock, fields
from stilltrue.base.records import NamedTuple
from stilltrue.errors import InputError
from stilltrue.journal import Event
from stilltrue.journal.event import FORMAT
from stilltrue.memory.model import LASTING_KINDS

RENEW, FORGET, PURGE, PRUNE = "memory.renew", "memory.forget", "memory.purge", "memory.prune"
FINAL = (FORGET, PURGE)
VERDICT, PROGRESS = "memory.verdict", "memory.progress"


class Step(NamedTuple):
    """This is what a tombstone keeps of an event that it covers: who did what and when, and no text."""

    id: str
    type: str
    time: str
    author: str
    agent: str = ""


def known(events: Sequence[Event]) -> list[Event]:
    """Return the memory events that this version can read. Others stay stored, and are passed over."""
    return [event for event in events if event.format <= FORMAT and event.type.startswith("memory.")]


def steps(events: Sequence[Event]) -> list[Step]:
    """Return all that has happened to a record, apart from renewals."""
    found: dict[str, Step] = {}
    for event in events:
        found |= {step.id: step for step in covered_steps(event)}
        if event.type != RENEW:
            agent = fields.optional(event.data, "agent", str, "")
            found[event.id] = Step(event.id, event.type, time_of(event), author=event.author, agent=agent)
    return list(found.values())


def time_of(event: Event) -> str:
    """Return when something was done. A verdict's own `time` is only that of the memory's last use."""
    judged = event.data.get("judged") if event.type == VERDICT else None
    return judged if isinstance(judged, str) else clock.iso(event.time)


def covered_steps(event: Event) -> list[Step]:
    return [fields.record(Step, step) for step in fields.list_of(event.data, "covers", dict)]


def is_erased(events: Sequence[Event]) -> bool:
    return any(event.type in FINAL for event in known(events))


def is_disposable(events: Sequence[Event]) -> bool:
    """Return whether disuse may delete a memory: agents alone wrote it, as a note or of no lasting kind."""
    is_lasting = any(e.data.get("kind") in LASTING_KINDS and not e.data.get("session") for e in events)
    return not is_lasting and is_by_agents(events)


def is_by_agents(events: Sequence[Event]) -> bool:
    """Return whether no person has done more to a memory than use it."""
    for event in events:
        if event.type == PRUNE:
            if any(step.type != PRUNE and not step.agent for step in covered_steps(event)):
                return False
        elif event.type != RENEW and not event.data.get("agent"):
            return False
    return True


def in_effect(events: Sequence[Event]) -> list[Event]:
    """Return the tombstones that end a memory. A forget is final, but a prune yields to unseen events."""
    if final := [event for event in events if event.type in FINAL]:
        return final
    prunes = [event for event in events if event.type == PRUNE and _knew_all(event, events)]
    # A clone with other rules may have pruned what must be kept. Whoever still has the words keeps them.
    if prunes and any("text" in event.data for event in events) and not is_disposable(events):
        return []
    return sorted(prunes, key=lambda prune: (len(covered_steps(prune)), unused_since(prune), prune.id))[-1:]


def covered(events: Sequence[Event]) -> list[str]:
    """Return the ids of the events to drop: all but the tombstones, or old renewals and pruned wordings."""
    readable = known(events)
    if ended := in_effect(readable):
        # An erasure also drops the events that this version cannot read.
        dropped = events if ended[0].type in FINAL else readable
        return [event.id for event in dropped if event not in ended]
    renewals = sorted((event.time, event.id) for event in readable if event.type == RENEW)
    retired = _retired_by_prunes(readable)
    return [id for _, id in renewals[:-1]] + [e.id for e in readable if e.id in retired and e.type != PRUNE]


def needed_again(events: Sequence[Event]) -> set[str]:
    """Return the ids of the events that a prune dropped, if that prune has been undone."""
    readable = known(events)
    if in_effect(readable):
        return set()
    prunes = (event for event in readable if event.type == PRUNE)
    dropped = {step.id for prune in prunes for step in covered_steps(prune) if step.type != PRUNE}
    return dropped - _retired_by_prunes(readable) - {event.id for event in events}


def unused_since(prune: Event) -> float:
    try:
        return clock.parse(fields.required(prune.data, "unused_since", str))
    except ValueError:
        raise InputError("'unused_since' must be an ISO 8601 time") from None


def _retired_by_prunes(events: Sequence[Event]) -> set[str]:
    return {id for e in events if e.type == PRUNE for id in fields.list_of(e.data, "retires", str)}


def _knew_all(prune: Event, events: Sequence[Event]) -> bool:
    seen, since = {step.id for step in covered_steps(prune)}, unused_since(prune)
    return all(e.type == PRUNE or e.id in seen or (e.type == RENEW and e.time <= since) for e in events)
