"""Replays a memory's events into its versions and its lifetime. It does no I/O and reads no clock."""

from collections.abc import Mapping, Sequence

from stilltrue.base import clock, fields
from stilltrue.base.records import NamedTuple
from stilltrue.citations import Anchor, anchor_from_json
from stilltrue.config import MAX_DAYS
from stilltrue.git.refs import MAIN_BRANCHES, Branches
from stilltrue.journal import Event, ancestors
from stilltrue.memory import tombstones
from stilltrue.memory.model import LASTING_KINDS
from stilltrue.memory.tombstones import PRUNE

REMEMBER, CONFIRM, REVISE = "memory.remember", "memory.confirm", "memory.revise"
PIN, UNPIN = "memory.pin", "memory.unpin"
WITHDRAW, RESTORE = "memory.withdraw", "memory.restore"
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

    def event_body(self, anchors: Sequence[Anchor]) -> dict[str, object]:
        return {**fields.as_json(self, defaults=False), "citations": fields.as_json(anchors, defaults=False)}


class Origin(NamedTuple):
    author: str
    agent: str
    commit: str

    @classmethod
    def of(cls, event: Event) -> "Origin":
        agent = fields.optional(event.data, "agent", str, "")
        return cls(event.author, agent, fields.optional(event.data, "commit", str, ""))


class Version(NamedTuple):
    event: Event
    content: Content
    anchors: tuple[Anchor, ...]
    origin: Origin
    """Who wrote the wording, and on which commit. A confirmation keeps the origin of what it confirms."""

    @classmethod
    def of(cls, event: Event) -> "Version":
        anchors = tuple(map(anchor_from_json, fields.list_of(event.data, "citations", dict)))
        return cls(event, fields.record(Content, event.data), anchors, Origin.of(event))

    @property
    def branch(self) -> str:
        return fields.optional(self.event.data, "branch", str, "")

    @property
    def is_of_branch(self) -> bool:
        """Return whether it was written for work that other checkouts may lack."""
        data = self.event.data
        if data.get("branch") in MAIN_BRANCHES or self.content.session:
            return False
        # A correction with no `work` ended the old wording everywhere, and so has to take its place.
        return "work" in data or bool(data.get("branch") and data.get("commit") and not data.get("retires"))

    def is_plainly_here(self, branches: Branches) -> bool:
        """Return whether its work is known to be in a checkout without asking git."""
        event, name = self.event, self.branch
        if not self.is_of_branch:
            return True
        if name != branches.current or "work" not in event.data or branches.is_trunk(name):
            return branches.has_work_of(name)
        # The name may be used again, or by a teammate for other work.
        return bool(name) and event.mine and branches.has_stood_at(Origin.of(event).commit, event.time)

    @property
    def early(self) -> list[str]:
        """Return the ids of the revisions that it found to have been made before their edit."""
        ids = self.event.data.get("early")
        # An earlier release lets in unchecked whatever it does not know.
        return [id for id in ids if isinstance(id, str)] if isinstance(ids, list) else []

    @property
    def is_rule(self) -> bool:
        """Return whether it is a constraint that a person wrote or confirmed, which holds on every branch."""
        return self.content.kind == "constraint" and not self.event.data.get("agent")


class Record(NamedTuple):
    """This is one memory as its events describe it, before any citation is checked."""

    id: str
    events: Sequence[Event]
    versions: tuple[Version, ...]
    """The versions, newest first, without those that a correction retired everywhere."""
    used: float
    lasts_days: int
    """The lifetime that was in force at its last use."""
    pinned: bool
    unvouched: Mapping[str, float | None]
    """An agent's uncited versions that no person has vouched for, and when each expires."""
    withdrawn: Mapping[str, bool]
    """The versions that an agent has withdrawn, and whether that is so even where they hold."""
    corrections: tuple[tuple[Version, frozenset[str]], ...] = ()
    """Each correction that was made on a branch, and the versions that it retires where that work is."""
    is_deleted: bool = False
    """Whether it was promoted, and its file has been deleted in this checkout."""
    review: bool = False
    file: str = ""
    """The path of its file, if it is a promoted fact."""

    @property
    def content(self) -> Content:
        return self.versions[0].content

    @property
    def deadline(self) -> float | None:
        """Return the time at which it expires however much it is used, unless a person confirms it."""
        return self.unvouched.get(self.versions[0].event.id)

    @property
    def state(self) -> list[str]:
        """Return a value that changes when it gains or loses a version, or is withdrawn or restored."""
        withdrawn = (f"{id}:{everywhere}" for id, everywhere in self.withdrawn.items())
        return sorted((*(version.event.id for version in self.versions), *withdrawn))

    @property
    def retirement(self) -> Event | None:
        """Return the event by which a recheck withdrew it in favour of the memory in `kept`, if any."""
        if self.versions[0].event.id not in self.withdrawn:
            return None
        last = next((event for event in reversed(self.events) if event.type == WITHDRAW), None)
        return last if last and isinstance(last.data.get("kept"), str) else None

    def all_versions(self) -> list[Version]:
        """Return every version, oldest first, including the retired ones."""
        live = {version.event.id: version for version in self.versions}
        events = (event for event in tombstones.known(self.events) if event.type in VERSIONS)
        return [live.get(event.id) or Version.of(event) for event in events]

    def ended_by_deletion(self, promotion: str) -> list[str]:
        """Return the ids of the versions that end with the file of a promotion, and that nobody revived."""
        ended: list[str] = []
        for event in self.events:
            if event.data.get("revives") == promotion:
                return [] if event.type == RESTORE else ended
            if event.type in VERSIONS:
                ended.append(event.id)
        return ended

    def is_own(self, version: Version) -> bool:
        """Return whether its words were all first written in this clone. Repeating another's is not that."""
        if self.file or not version.event.mine:
            return version.event.mine
        written = [event for event in self.events if event.type in VERSIONS]
        data = version.event.data
        for names in (("text",), ("text", "kind"), ("subject",), ("reason",)):
            if data.get(names[0]):
                first = next(e for e in written if all(e.data.get(name) == data.get(name) for name in names))
                if not first.mine:
                    return False
        return True

    def in_review_mode(self) -> "Record":
        """Return the record with this clone's own wordings first, since others' are not served."""
        own_first = sorted(self.versions, key=lambda version: not self.is_own(version))
        return self._replace(versions=tuple(own_first), review=True)

    def trusts(self, version: Version) -> bool:
        """Return whether a version may be served in this clone.

        Only this clone's own are in review mode. The same goes for an agent's uncited constraint, since one
        user's agent must not make an unfounded rule for everybody.
        """
        is_rule = version.content.kind == "constraint" and version.event.id in self.unvouched
        return self.is_own(version) if self.review or is_rule else True

    def descends_from(self, later: Version, earlier: Version) -> bool:
        """Return whether `later` was written with knowledge of `earlier`."""
        return earlier.event.id in ancestors(later.event, self.events)

    def is_expired(self, days: int, now: float) -> bool:
        expires = self.expires(days)
        return expires is not None and now >= expires

    def expires(self, days: int, version: Version | None = None) -> float | None:
        deadline = self.unvouched.get(version.event.id) if version else self.deadline
        is_lasting = any(each.content.kind in LASTING_KINDS for each in self.versions)
        if self.pinned or (is_lasting and not self.content.session):
            return deadline
        unused = self.used + days * clock.DAY
        return min(unused, deadline) if deadline else unused


def replay(events: Sequence[Event]) -> Record | None:
    """Return the memory that some events in causal order describe, or None if it is gone."""
    known = tombstones.known(events)
    if tombstones.in_effect(known):
        return None
    versions: dict[str, Version] = {}
    pruned: set[str] = set()
    for event in known:
        if event.type in VERSIONS:
            version = Version.of(event)
            if confirmed := versions.get(fields.optional(event.data, "confirms", str, "")):
                version = version._replace(origin=confirmed.origin)
            versions[event.id] = version
        elif event.type == PRUNE:
            # The correction itself may be gone by the time a late clone undoes the prune.
            pruned.update(fields.list_of(event.data, "retires", str))
    # A revision that came before its edit corrected nothing, and was never true of the code that it cites.
    early = {id for version in versions.values() for id in version.early}
    retired, corrections = _with_confirmations(pruned, versions) | early, []
    for version in versions.values():
        if "retires" not in version.event.data or version.event.id in early:
            continue
        if version.is_of_branch and not version.is_rule:
            corrections.append((version, _retired_by(version, versions)))
        else:
            retired |= _retired_by(version, versions)
    live = tuple(version for id, version in reversed(versions.items()) if id not in retired)
    if not live:
        return None
    uses = (event for event in known if event.type not in (PRUNE, WITHDRAW))
    last_use = max(uses, key=lambda event: event.time)
    pins = [event.type for event in known if event.type in (PIN, UNPIN)]
    return Record(
        id=known[0].record,
        events=events,
        versions=live,
        used=last_use.time,
        lasts_days=min(fields.optional(last_use.data, "lasts_days", int, 0), MAX_DAYS),
        pinned=bool(pins) and pins[-1] == PIN,
        unvouched=_unvouched(known, versions),
        withdrawn=_withdrawn(known),
        corrections=tuple(corrections),
    )


def _retired_by(correction: Version, versions: Mapping[str, Version]) -> frozenset[str]:
    ids, text = fields.list_of(correction.event.data, "retires", str), correction.content.text
    reworded = {id for id in ids if id in versions and versions[id].content.text != text}
    return frozenset((*ids, *_with_confirmations(reworded, versions)))


def _with_confirmations(reworded: set[str], versions: Mapping[str, Version]) -> set[str]:
    """Add the confirmations of wordings that were corrected, which were made without that correction."""
    for id, version in versions.items():
        if version.event.data.get("confirms") in reworded:
            reworded.add(id)
    return reworded


def _unvouched(events: Sequence[Event], versions: Mapping[str, Version]) -> dict[str, float | None]:
    """Return the ids of agents' uncited versions that no person has vouched for, and when each expires.

    The time is None if the text and kind are vouched for, and only other fields are new. A person vouches
    for what they write or confirm, and for what they had seen when they pinned.
    """
    doubtful = [v for v in versions.values() if v.event.data.get("agent") and not v.anchors]
    if not doubtful:
        return {}
    by_people = [e for e in events if e.type in (*VERSIONS, PIN) and not e.data.get("agent")]
    seen: set[str] = set()
    for event in by_people:
        seen.update(ancestors(event, events) if event.type == PIN else [event.id])
    vouched = {versions[id].content for id in seen if id in versions}
    claims = {(content.text, content.kind) for content in vouched}
    new = [v for v in doubtful if (v.content.text, v.content.kind) not in claims]
    # Only a person restarts the count of days. An agent's rewording does not.
    last_vouched = max((event.time for event in by_people), default=0)
    since = min((v.event.time for v in new if v.event.time >= last_vouched), default=float("inf"))
    return {
        v.event.id: min(since, v.event.time) + UNCONFIRMED_DAYS * clock.DAY if v in new else None
        for v in doubtful
        if v.content not in vouched
    }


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
