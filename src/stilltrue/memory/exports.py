"""Writes and reads the export format: a memory's readable fields, and the events that restore it whole."""

import json

from stilltrue.base import fields
from stilltrue.citations.anchors import written
from stilltrue.errors import InputError
from stilltrue.journal import Event, in_causal_order, intake
from stilltrue.memory import drafts
from stilltrue.memory.record import Record, replay


def line(record: Record) -> str:
    events = [event.data for event in record.events]
    # Escaped, the output is the same in any console's encoding, and no line separator can split it.
    return json.dumps({"id": record.id, **_readable_fields(record), "events": events})


def restore(exported: fields.Json) -> Record:
    """Return the record in an exported row. Citations keep their fingerprints, so what was stale stays so."""
    events = in_causal_order([_checked_event(data) for data in fields.list_of(exported, "events", dict)])
    record = replay(events) if len({event.record for event in events}) == 1 else None
    if not record:
        raise InputError("its 'events' are not those of one memory")
    for name, value in _readable_fields(record).items():
        if exported.get(name, value) != value:
            advice = "remove 'events' to import it as a new memory"
            raise InputError(f"'{name}' was edited after the export; {advice}")
    return record


def _readable_fields(record: Record) -> dict[str, object]:
    _, content, anchors, origin = record.versions[0]
    cited = [written(anchor) for anchor in anchors]
    return {**fields.as_json(content), "citations": cited, **origin._asdict(), "pinned": record.pinned}


def _checked_event(data: fields.Json) -> Event:
    event = Event.from_json(data)
    if not event.type.startswith("memory."):
        raise InputError("its 'events' are not those of a memory")
    intake.check(event)
    drafts.check_event(event)
    return event
