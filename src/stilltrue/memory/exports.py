"""The export format: a memory's readable fields, and the events that restore it whole."""

import json
from collections.abc import Iterator

from stilltrue import clock, fields
from stilltrue.citations.anchors import written
from stilltrue.errors import InputError
from stilltrue.journal import Event, in_causal_order
from stilltrue.memory import drafts
from stilltrue.memory.record import VERSIONS, Origin, Record, read_version, replay

MOST_EVENT_CHARACTERS = 500_000
_DIGEST_LENGTHS = (8, 16, 24, 25, 40)
_WILD_CLOCK = 2 * clock.DAY


def line(record: Record) -> str:
    # Escaped, the output is the same in any console's encoding, and no line separator can split it.
    return json.dumps(
        {"id": record.id, **_readable(record), "events": [event.data for event in record.events]}
    )


def restore(exported: fields.Json) -> Record:
    """The record in an exported row. Its citations keep their fingerprints, so what was stale stays stale."""
    events = in_causal_order(
        [_screened(Event.from_json(data)) for data in fields.several(exported, "events", dict)]
    )
    record = replay(events) if len({event.record for event in events}) == 1 else None
    if not record:
        raise InputError("its 'events' are not those of one memory")
    for name, value in _readable(record).items():
        if exported.get(name, value) != value:
            raise InputError(
                f"'{name}' was edited after the export; remove 'events' to import it as a new memory"
            )
    return record


def _readable(record: Record) -> dict[str, object]:
    _, content, anchors, origin = record.versions[0]
    cited = [written(anchor) for anchor in anchors]
    return {**fields.as_json(content), "citations": cited, **origin._asdict(), "pinned": record.pinned}


def _screened(event: Event) -> Event:
    if not event.type.startswith("memory."):
        raise InputError("its 'events' are not those of a memory")
    if event.time > max(clock.real(), clock.now()) + _WILD_CLOCK:
        raise InputError("an event is dated in the future; check this machine's clock")
    if len(event.line()) > MOST_EVENT_CHARACTERS:
        raise InputError(f"an event is over the limit of {MOST_EVENT_CHARACTERS} characters")
    Origin.of(event)
    if event.type in VERSIONS:
        version = read_version(event)
        drafts.checked(version.content, cited=bool(version.anchors))
    drafts.storable("an event", "\n\n".join(_strings(event.data)))
    return event


def _strings(data: object) -> Iterator[str]:
    waiting = [data]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            # Ids and digests are ours, and one that happens to be all digits could pass for a card number.
            if len(value) not in _DIGEST_LENGTHS or value.strip("0123456789abcdef"):
                yield value
        elif isinstance(value, dict):
            waiting += value.values()
        elif isinstance(value, list):
            waiting += value
