"""A memory's events, replayed into its versions and its lifetime. No I/O and no clock."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from stilltrue.base import clock, fields
from stilltrue.citations import Anchor, anchor_from_json
from stilltrue.config import MAX_DAYS
from stilltrue.journal import Event, ancestors
from stilltrue.memory import tombstones, vouching
from stilltrue.memory.model import LASTING_KINDS
from stilltrue.memory.tombstones import PRUNE

REMEMBER, CONFIRM, REVISE = "memory.remember", "memory.confirm", "memory.revise"
PIN, UNPIN = "memory.pin", "memory.unpin"
WITHDRAW, RESTORE = "memory.withdraw", "memory.restore"
VERSIONS = (REMEMBER, CONFIRM, REVISE)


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
    unvouched: Mapping[str, float | None]
    """An agent's uncited versions that no person has stood behind, and when each expires."""
    withdrawn: Mapping[str, bool]
    """The versions that an agent has withdrawn, and whether that is so even where they hold."""
    review: bool = False
    file: str = ""
    """Where it is written, if it is a promoted fact."""

    @property
    def content(self) -> Content:
        return self.versions[0].content

    @property
    def deadline(self) -> float | None:
        """When it expires however much it is used, unless a person confirms it."""
        return self.unvouched.get(self.versions[0].event.id)

    @property
    def lapses(self) -> bool:
        """Whether it expires when it goes unused."""
        is_lasting = any(version.content.kind in LASTING_KINDS for version in self.versions)
        return not self.pinned and (bool(self.content.session) or not is_lasting)

    @property
    def state(self) -> list[str]:
        """Changes whenever what the memory says, or whether it is withdrawn, does."""
        withdrawn = (f"{id}:{everywhere}" for id, everywhere in self.withdrawn.items())
        return sorted((*(version.event.id for version in self.versions), *withdrawn))

    def is_own(self, version: Version) -> bool:
        """Whether all its words were first written in this clone. Repeating another's does not count."""
        if self.file or not version.event.mine:
            return version.event.mine
        written = [event for event in self.events if event.type in VERSIONS]
        data = version.event.data
        return all(
            next(
                event for event in written if all(event.data.get(name) == data.get(name) for name in names)
            ).mine
            for names in (("text",), ("text", "kind"), ("subject",), ("reason",))
            if data.get(names[0])
        )

    def under_review(self) -> "Record":
        """The record with its own wordings first, as others' are not served."""
        return self._replace(
            versions=tuple(sorted(self.versions, key=lambda v: not self.is_own(v))), review=True
        )

    def trusts(self, version: Version) -> bool:
        """One user's agent must not make an unfounded rule for everybody."""
        is_rule = version.content.kind == "constraint" and version.event.id in self.unvouched
        return not (self.review or is_rule) or self.is_own(version)

    def saw(self, later: Version, earlier: Version) -> bool:
        return earlier.event.id in ancestors(later.event, self.events)

    def is_expired(self, days: int, now: float) -> bool:
        expires = self.expires(days)
        return expires is not None and now >= expires

    def expires(self, days: int, version: Version | None = None) -> float | None:
        deadline = self.unvouched.get(version.event.id) if version else self.deadline
        if not self.lapses:
            return deadline
        unused = self.used + days * clock.DAY
        return min(unused, deadline or unused)


def version_body(content: Content, anchors: Sequence[Anchor]) -> dict[str, object]:
    return {**fields.as_json(content, defaults=False), "citations": fields.as_json(anchors, defaults=False)}


def read_version(event: Event) -> Version:
    anchors = tuple(map(anchor_from_json, fields.list_of(event.data, "citations", dict)))
    return Version(event, fields.record(Content, event.data), anchors, Origin.of(event))


def replay(events: Sequence[Event]) -> Record | None:
    """The memory that some events in causal order describe, or None if it is gone."""
    known = tombstones.known(events)
    if tombstones.tombstones(known):
        return None
    versions: dict[str, Version] = {}
    retired: set[str] = set()
    reworded: set[str] = set()
    for event in known:
        if event.type in VERSIONS:
            version = read_version(event)
            if confirmed := versions.get(fields.optional(event.data, "confirms", str, "")):
                version = version._replace(origin=confirmed.origin)
            for id in fields.list_of(event.data, "retires", str):
                retired.add(id)
                if id in versions and versions[id].content.text != version.content.text:
                    reworded.add(id)
            versions[event.id] = version
        elif event.type == PRUNE:
            # The correction itself may be gone by the time a late clone undoes the prune.
            reworded.update(fields.list_of(event.data, "retires", str))
    # A confirmation made without knowing of a correction goes the way of what it confirmed.
    for id, version in versions.items():
        if version.event.data.get("confirms") in reworded:
            reworded.add(id)
    live = tuple(v for id, v in reversed(versions.items()) if id not in retired and id not in reworded)
    if not live:
        return None
    uses = (event for event in known if event.type not in (PRUNE, WITHDRAW))
    last_use = max(uses, key=lambda event: event.time)
    pins = [event.type == PIN for event in known if event.type in (PIN, UNPIN)]
    lasts_days = min(fields.optional(last_use.data, "lasts_days", int, 0), MAX_DAYS)
    unvouched = vouching.unvouched(known, versions, [event for event in known if event.type == PIN])
    pinned = any(pins[-1:])
    return Record(
        known[0].record, events, live, last_use.time, lasts_days, pinned, unvouched, _withdrawn(known)
    )


def _withdrawn(events: Sequence[Event]) -> dict[str, bool]:
    undone = {id for event in events if event.type == RESTORE for id in ancestors(event, events)}
    withdrawn: dict[str, bool] = {}
    for event in events:
        if event.type == WITHDRAW and event.id not in undone:
            for id in fields.list_of(event.data, "where_stale", str):
                withdrawn.setdefault(id, False)
            for id in fields.list_of(event.data, "everywhere", str):
                withdrawn[id] = True
    return withdrawn


def all_versions(record: Record) -> list[Version]:
    """Oldest first, with the retired ones."""
    live = {version.event.id: version for version in record.versions}
    events = (event for event in tombstones.known(record.events) if event.type in VERSIONS)
    return [live.get(event.id) or read_version(event) for event in events]
