"""A memory's events, replayed into its versions and its lifetime. No I/O and no clock."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from stilltrue import clock, fields
from stilltrue.citations import Anchor, anchor_from_json
from stilltrue.config import MOST_DAYS
from stilltrue.journal import Event
from stilltrue.memory import endings
from stilltrue.memory.endings import PRUNE

REMEMBER, CONFIRM, REVISE = "memory.remember", "memory.confirm", "memory.revise"
PIN, UNPIN = "memory.pin", "memory.unpin"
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
    review: bool = False
    file: str = ""
    """Where it is written, if it is a promoted fact."""

    @property
    def content(self) -> Content:
        return self.versions[0].content

    def is_own(self, version: Version) -> bool:
        """Whether a wording was first written in this clone. Repeating another's does not make it so."""
        first = (e for e in self.events if e.type in VERSIONS and e.data.get("text") == version.content.text)
        return version.event.mine and next(first).mine

    def under_review(self) -> "Record":
        """The record with its own wordings first, as others' are not served."""
        return self._replace(
            versions=tuple(sorted(self.versions, key=lambda v: not self.is_own(v))), review=True
        )

    def trusts(self, version: Version) -> bool:
        """One user's agent must not make an unfounded rule for everybody."""
        is_rule = version.content.kind == "constraint" and not version.anchors and self.deadline is not None
        return not (self.review or is_rule) or self.is_own(version)

    def saw(self, later: Version, earlier: Version) -> bool:
        """Whether the author of one version knew of another."""
        known = set(later.event.parents)
        for event in reversed(self.events):
            if event.id in known:
                known.update(event.parents)
        return earlier.event.id in known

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
    known = endings.known(events)
    if endings.tombstones(known):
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
        elif event.type == PRUNE:
            # The correction itself may be gone by the time a late clone undoes the prune.
            retired.update(fields.several(event.data, "retires", str))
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
    events = (event for event in endings.known(record.events) if event.type in VERSIONS)
    return [live.get(event.id) or read_version(event) for event in events]


def _deadline(events: Sequence[Event], versions: Mapping[str, Version]) -> float | None:
    """The days count from the first uncited text and kind that no person has vouched for, until one does."""
    latest, vouched, since = None, ("", ""), None
    for event in events:
        latest = versions.get(event.id, latest)
        if latest and event.type in (*VERSIONS, PIN):
            if not event.data.get("agent"):
                vouched, since = latest.content[:2], None
            elif not latest.anchors and latest.content[:2] != vouched:
                since = since or event.time
    if not since or not latest or latest.anchors or latest.content[:2] == vouched:
        return None
    return since + UNCONFIRMED_DAYS * clock.DAY
