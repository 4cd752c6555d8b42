"""Defines how a verdict is stored, and finds the one that stands for a version of a memory and its code."""

import re
from collections.abc import Sequence

from stilltrue.base import clock, digests, fields
from stilltrue.citations import Anchor, Checker
from stilltrue.citations.anchors import written
from stilltrue.errors import InputError
from stilltrue.journal import Event, ancestors
from stilltrue.journal.event import FORMAT
from stilltrue.memory.record import Record, Version
from stilltrue.memory.store import MemoryStore, fact_verdicts_id
from stilltrue.memory.tombstones import RENEW, VERDICT
from stilltrue.workspace import Workspace

FACT_VERDICT = "audit.verdict"
"""A promoted fact is a file and has no record in the journal, so its verdicts make one of their own."""
VERDICTS = ("true", "false", "unsure")


def state_of(record: Record, version: Version, anchors: Sequence[Anchor], checker: Checker) -> str:
    """Return a digest of a version and of the code that it is about now. It is the same in every clone."""
    # Each clone makes its own events from a fact's file.
    wording = (*version.content, *map(written, anchors)) if record.file else version.event.id
    return digests.of_parts(record.id, wording, *map(checker.state, anchors))[:8]


def add(workspace: Workspace, store: MemoryStore, record: Record, verdict: str, state: str) -> None:
    """Store the verdict of whoever is acting."""
    now = clock.now()
    body: dict[str, object] = {"agent": workspace.agent} if workspace.agent else {}
    body |= {"verdict": verdict, "state": state, "judged": clock.iso(now)}
    seen = [event for event in store.judged(record) if event.type != RENEW]
    if store.verdicts:
        id, body["memory"] = fact_verdicts_id(record.id), record.id
        event = Event.new(FACT_VERDICT, id, seen, now, workspace.author, body)
    else:
        # Expiry goes by the time of a memory's events. A verdict is no use, so it repeats the last one's.
        body["lasts_days"] = record.lasts_days
        event = Event.new(VERDICT, record.id, seen, record.used, workspace.author, body)
    (store.verdicts or store.journal).append([event])


def among(events: Sequence[Event]) -> list[Event]:
    """Return the verdicts. One that an earlier release let in unchecked may say anything, and is left out."""
    return [event for event in events if is_verdict(event) and event.data.get("verdict") in VERDICTS]


def standing(events: Sequence[Event], state: str) -> str:
    """Return `false` or `unsure` if that is the last verdict on a state, and otherwise an empty string.

    A `true` acts through the version that it adds, so alone it answers nothing.
    """
    answers = [event.data["verdict"] for event in among(events) if event.data.get("state") == state]
    return answers[-1] if answers and answers[-1] != "true" else ""


def unanswered(events: Sequence[Event], answers: Sequence[Event]) -> list[Event]:
    """Return each `false` that none of some versions or verdicts was written with knowledge of.

    A person's answer overrules a model's `false` even if neither knew of the other.
    """
    known = {id for answer in answers for id in ancestors(answer, events)}
    by_people = {each.id for each in answers if not each.data.get("agent")}
    denials = (event for event in among(events) if event.data["verdict"] == "false" and event.id not in known)
    return [each for each in denials if not (each.data.get("agent") and by_people - ancestors(each, events))]


def disputed_states(events: Sequence[Event]) -> set[object]:
    """Return the states that were judged true, and also false by a judge whom no `true` has answered."""
    trues = [event for event in among(events) if event.data["verdict"] == "true"]
    denied = {event.data.get("state") for event in unanswered(events, trues)}
    return denied & {event.data.get("state") for event in trues}


def is_verdict(event: Event) -> bool:
    return event.type in (VERDICT, FACT_VERDICT) and event.format <= FORMAT


def check(event: Event) -> None:
    """Refuse a verdict from outside that is not as stilltrue writes them."""
    if fields.required(event.data, "verdict", str) not in VERDICTS:
        raise InputError(f"'verdict' must be one of {', '.join(VERDICTS)}")
    if not re.fullmatch(r"[0-9a-f]{8}", fields.required(event.data, "state", str)):
        raise InputError("'state' must be 8 hexadecimal digits")
    try:
        clock.parse(fields.required(event.data, "judged", str))
    except (ValueError, OverflowError):
        raise InputError("'judged' must be an ISO 8601 time") from None
    fact = fields.optional(event.data, "memory", str, "")
    if event.type == FACT_VERDICT and fact_verdicts_id(fact) != event.record:
        raise InputError("its record is not that of its 'memory'")
