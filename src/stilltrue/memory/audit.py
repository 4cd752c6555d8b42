"""Reports who did what to memory, mostly from the memories' own events and their tombstones."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby

from stilltrue.base import clock, fields
from stilltrue.errors import InputError, warn
from stilltrue.journal import Event, UnwritableError
from stilltrue.journal.event import FORMAT
from stilltrue.memory import tombstones
from stilltrue.memory.record import REMEMBER, REVISE, WITHDRAW
from stilltrue.memory.results import AuditEntry
from stilltrue.memory.store import MemoryStore
from stilltrue.memory.tiers import Tiers


def log_action(tiers: Tiers, store: MemoryStore, action: str, **details: object) -> None:
    """Record an action that has no event of its own. Failing only warns, so people still get their data."""
    try:
        store.journal.append([tiers.event(store, f"audit.{action}", None, details)])
    except UnwritableError as error:
        warn(f"this {action} is not in the audit trail: {error}")


def entries(tiers: Tiers, id: str, action: str, author: str, since: str, until: str) -> list[AuditEntry]:
    """Return the entries that pass every filter given, oldest first."""
    first = _iso_time(since, "T00:00:00") if since else "1971"
    last = _iso_time(until, "T23:59:59") if until else "8999"
    found = [
        entry
        for store in (tiers.repository, tiers.personal)
        for entry in _entries(store)
        if entry.id.startswith(id.lower())
        and action in ("", entry.action)
        and author.casefold() in ("", entry.author.casefold(), entry.agent)
        and first <= entry.time <= last
    ]
    return sorted(found, key=lambda entry: entry.time)


def written_and_wrong(tiers: Tiers, since: float) -> tuple[int, int]:
    """Count the memories stored since a time, and those corrected, withdrawn or forgotten since then."""
    written = wrong = 0
    for store in (tiers.repository, tiers.personal):
        for _, events in _events_by_record(store):
            with suppress(InputError):
                steps = {step.type for step in tombstones.steps(events) if step.time >= clock.iso(since)}
                texts = {event.id: event.data.get("text") for event in events}
                corrected = (
                    event.time >= since and event.type == REVISE and texts.get(id) != texts[event.id]
                    for event in events
                    for id in fields.list_of(event.data, "retires", str)
                )
                if REMEMBER in steps:
                    written += 1
                was_withdrawn = WITHDRAW in steps and all(
                    each.data.get("verdict") != "same" for each in events
                )
                if tombstones.FORGET in steps or was_withdrawn or any(corrected):
                    wrong += 1
    return written, wrong


def _events_by_record(store: MemoryStore) -> Iterator[tuple[str, list[Event]]]:
    events = (Event.from_line(*row) for row in store.rows("SELECT line, mine FROM events ORDER BY record"))
    for record, group in groupby(events, lambda event: event.record):
        # A tombstone that says what it is `of` erases a task or work state, and no memory.
        known = (event for event in group if event.format <= FORMAT and "of" not in event.data)
        yield record, [event for event in known if event.type.startswith(("memory.", "audit."))]


def _entries(store: MemoryStore) -> Iterator[AuditEntry]:
    steps = []
    for record, events in _events_by_record(store):
        with suppress(InputError):
            about = fields.optional(events[0].data, "memory", str, "") if events else ""
            for step in tombstones.steps(events):
                if step.type != tombstones.PROGRESS:
                    steps.append((step, record if step.type.startswith("memory.") else about))
    # Ids start with the time, to the millisecond.
    for step, record in sorted(steps):
        action = step.type.partition(".")[2]
        yield AuditEntry(step.time, action, author=step.author, agent=step.agent, id=record, tier=store.tier)


def _iso_time(text: str, time_of_day: str) -> str:
    """Return a time in the audit trail's form. A bare date is given `time_of_day`."""
    try:
        return clock.iso(clock.parse(text + time_of_day if len(text) == len("YYYY-MM-DD") else text))
    except ValueError:
        raise InputError("write a time as 2030-01-31, or as 2030-01-31T09:00:00Z") from None
