"""A memory's events, replayed into its versions and its lifetime. No I/O and no clock."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from stilltrue import clock, fields
from stilltrue.citations import Anchor, anchor_from_json
from stilltrue.config import MOST_DAYS
from stilltrue.errors import InputError
from stilltrue.journal import Event
from stilltrue.journal.event import FORMAT

REMEMBER, CONFIRM, REVISE = "memory.remember", "memory.confirm", "memory.revise"
RENEW, PIN, UNPIN = "memory.renew", "memory.pin", "memory.unpin"
FORGET, PRUNE = "memory.forget", "memory.prune"
VERSIONS = (REMEMBER, CONFIRM, REVISE)
UNCONFIRMED_DAYS = 90


class Content(NamedTuple):
    text: str
    kind: str = "fact"
    subject: str = ""
    reason: str = ""
    scope: tuple[str, ...] = ()
    hidden_from: tuple[str, ...] = ()
    task: str = ""
    session: str = ""


class Origin(NamedTuple):
    author: str
    agent: str
    commit: str

    @classmethod
    def of(cls, event: Event) -> "Origin":
        data = event.data
        return cls(
            event.author, fields.optional(data, "agent", str, ""), fields.optional(data, "commit", str, "")
        )


class Version(NamedTuple):
    event: Event
    content: Content
    anchors: tuple[Anchor, ...]
    origin: Origin
    """Of the wording. Confirming a memory does not make it yours."""


class Record(NamedTuple):
    id: str
    events: Sequence[Event]
    versions: tuple[Version, ...]
    """Newest first, without those that a correction retired."""
    used: float
    lasts_days: int
    """The lifetime that was in force at its last use."""
    pinned: bool
    deadline: float | None
    """When it expires however much it is used, unless a person confirms it."""

    @property
    def content(self) -> Content:
        return self.versions[0].content

    def expires(self, days: int) -> float | None:
        if self.pinned:
            return self.deadline
        unused = self.used + days * clock.DAY
        return min(unused, self.deadline or unused)


def version_body(content: Content, anchors: Sequence[Anchor]) -> dict[str, object]:
    return {**fields.as_json(content, defaults=False), "citations": fields.as_json(anchors, defaults=False)}


def read_version(event: Event) -> Version:
    anchors = tuple(map(anchor_from_json, fields.several(event.data, "citations", dict)))
    return Version(event, fields.record(Content, event.data), anchors, Origin.of(event))


def replay(events: Sequence[Event]) -> Record | None:
    """The memory that some events in causal order describe, or None if it is gone."""
    known = [event for event in events if _is_known(event)]
    if tombstone(known):
        return None
    versions: dict[str, Version] = {}
    retired: set[str] = set()
    reworded: set[str] = set()
    for event in known:
        if event.type in VERSIONS:
            version = read_version(event)
            if confirmed := versions.get(fields.optional(event.data, "confirms", str, "")):
                version = version._replace(origin=confirmed.origin)
            for id in fields.several(event.data, "retires", str):
                retired.add(id)
                if id in versions and versions[id].content.text != version.content.text:
                    reworded.add(id)
            versions[event.id] = version
    # A confirmation made without knowing of a correction goes the way of what it confirmed.
    for id, version in versions.items():
        if version.event.data.get("confirms") in reworded:
            reworded.add(id)
    live = tuple(v for id, v in reversed(versions.items()) if id not in retired and id not in reworded)
    if not live:
        return None
    last_use = max((event for event in known if event.type != PRUNE), key=lambda event: event.time)
    pins = [event.type == PIN for event in known if event.type in (PIN, UNPIN)]
    lasts_days = min(fields.optional(last_use.data, "lasts_days", int, 0), MOST_DAYS)
    deadline = _deadline(known, versions)
    return Record(known[0].record, events, live, last_use.time, lasts_days, any(pins[-1:]), deadline)


def all_versions(record: Record) -> list[Version]:
    """Oldest first, with the retired ones."""
    live = {version.event.id: version for version in record.versions}
    events = (event for event in record.events if event.type in VERSIONS and _is_known(event))
    return [live.get(event.id) or read_version(event) for event in events]


def _deadline(events: Sequence[Event], versions: Mapping[str, Version]) -> float | None:
    """The days count from the first uncited wording that no person has vouched for, until one does."""
    latest, vouched, since = None, "", None
    for event in events:
        latest = versions.get(event.id, latest)
        if latest and event.type in (*VERSIONS, PIN):
            if not event.data.get("agent"):
                vouched, since = latest.content.text, None
            elif not latest.anchors and latest.content.text != vouched:
                since = since or event.time
    if not since or not latest or latest.anchors or latest.content.text == vouched:
        return None
    return since + UNCONFIRMED_DAYS * clock.DAY


def tombstone(events: Sequence[Event]) -> Event | None:
    """The event that ended the memory. A forget is final; a prune yields to a use that it did not know of."""
    prunes = []
    for event in events:
        if event.type == FORGET:
            return event
        if event.type == PRUNE:
            prunes.append((_unused_since(event), event.id, event))
    if not prunes:
        return None
    unused_since, _, latest = max(prunes)
    return latest if all(event.time <= unused_since for event in events if event.type != PRUNE) else None


def covered(events: Sequence[Event]) -> list[str]:
    """The events that no longer matter: all but the tombstone, or else all renewals but the latest."""
    known = [event for event in events if _is_known(event)]
    if ended := tombstone(known):
        return [event.id for event in (events if ended.type == FORGET else known) if event.id != ended.id]
    return [id for _, id in sorted((event.time, event.id) for event in known if event.type == RENEW)[:-1]]


def _is_known(event: Event) -> bool:
    return event.format <= FORMAT and event.type.startswith("memory.")


def _unused_since(prune: Event) -> float:
    try:
        return clock.parse(fields.required(prune.data, "unused_since", str))
    except ValueError:
        raise InputError("'unused_since' must be an ISO 8601 time") from None
