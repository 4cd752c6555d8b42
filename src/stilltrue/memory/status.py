"""Works out which version of a memory applies in a work tree, and its status. This is never stored."""

from collections.abc import Sequence
from typing import NamedTuple

from stilltrue.base import clock
from stilltrue.citations import Anchor, Checker, Citation
from stilltrue.journal import Event
from stilltrue.memory.model import Memory, Status, Wording
from stilltrue.memory.record import Content, Origin, Record, Version
from stilltrue.memory.store import MemoryStore


class Resolution(NamedTuple):
    """This is the version of a memory that applies in a work tree, with its citations checked."""

    version: Version
    citations: tuple[Citation, ...]
    conflicts: tuple[Version, ...] = ()
    """The versions that also hold, say something else, and were written without knowing of this one."""
    is_withdrawn: bool = False

    @property
    def holds(self) -> bool:
        return all(citation.status == "valid" for citation in self.citations)

    @property
    def status(self) -> Status:
        found = {citation.status for citation in self.citations}
        if self.is_withdrawn:
            return "withdrawn"
        if self.conflicts:
            return "conflict"
        worst: tuple[Status, ...] = ("missing", "changed", "unavailable", "valid")
        return next((status for status in worst if status in found), "uncited")


def resolve(record: Record, checker: Checker) -> Resolution:
    """Choose the newest version whose citations hold here, or else an uncited one, or else the closest."""

    def rank(version: Version) -> tuple[bool, ...]:
        return record.withdrawn.get(version.event.id, False), not record.trusts(version), not version.anchors

    failed = []
    for version in sorted(record.versions, key=rank):
        found = Resolution(version, tuple(map(checker.check, anchors_of(version, checker))))
        if not found.holds:
            failed.append(found._replace(is_withdrawn=version.event.id in record.withdrawn))
        elif record.withdrawn.get(version.event.id):
            return found._replace(is_withdrawn=True)
        elif not _was_reworded(record, version, checker):
            return found._replace(conflicts=_conflicts(record, version, checker))
    return min(failed, key=_distance)


def anchors_of(version: Version, checker: Checker) -> list[Anchor]:
    """Return the anchors to check for a version. Those that were stored without evidence gain it here."""
    commit = Origin.of(version.event).commit
    return [checker.with_evidence(anchor, version.content.text, commit) for anchor in version.anchors]


def holds(version: Version, checker: Checker) -> bool:
    return all(checker.check(anchor).status == "valid" for anchor in anchors_of(version, checker))


def _conflicts(record: Record, chosen: Version, checker: Checker) -> tuple[Version, ...]:
    holding = [
        version
        for version in record.versions
        if version is not chosen
        and not record.withdrawn.get(version.event.id)
        and record.trusts(version) == record.trusts(chosen)
        and not (record.descends_from(chosen, version) or record.descends_from(version, chosen))
        and holds(version, checker)
    ]
    latest = (each for each in holding if not any(record.descends_from(other, each) for other in holding))
    return tuple(version for version in latest if version.content != chosen.content)


def _distance(found: Resolution) -> tuple[bool, bool, int]:
    """Return a key that sorts versions that do not hold, with the one closest to holding first."""
    rows = (row for citation in found.citations for row in citation.diff.split("\n"))
    changed = [row for row in rows if row.startswith(("+", "-"))]
    return found.is_withdrawn, found.status == "missing", len(changed)


def current_content(record: Record, found: Resolution) -> Content:
    """Return the wording that applies here. Whom a memory is hidden from is the same on every branch."""
    return found.version.content._replace(hidden_from=record.content.hidden_from)


def to_memory(store: MemoryStore, record: Record, checker: Checker, now: float) -> Memory:
    """Check a record against the work tree, and return it as the API shows it."""
    found = resolve(record, checker)
    expires = record.expires(store.days, found.version)
    status = found.status if record.trusts(found.version) else "unreviewed"
    if status != "withdrawn" and expires is not None and now >= expires:
        status = "expired"
    # A promoted fact never lapses, so one that holds is spared the query.
    verdict = (
        "" if record.file and found.holds else _verdict(store.judged(record), record, found.version, checker)
    )
    if verdict == "false" and status in ("valid", "uncited"):
        # It had lapsed when it was judged, and another clone's use of it does not make it true.
        status = "expired"
    sides = (found.version, *found.conflicts) if found.conflicts else ()
    return Memory(
        **current_content(record, found)._asdict(),
        **found.version.origin._asdict(),
        id=record.id,
        status=status,
        citations=found.citations,
        tier=store.tier,
        created=clock.iso(min(event.time for event in record.events)),
        expires=None if expires is None else clock.iso(expires),
        pinned=record.pinned,
        needs_person=record.unvouched.get(found.version.event.id) is not None,
        conflicts=tuple(Wording(side.content.text, side.origin.author, side.origin.agent) for side in sides),
        file=record.file,
        reviewed=store.tier == "promoted" and found.version.event.data["reviewed"],
        verdict=verdict if status not in ("valid", "uncited") else "",
    )


def _verdict(events: Sequence[Event], record: Record, version: Version, checker: Checker) -> str:
    """Return the verdict that keeps a version from being rechecked on this code, if there is one."""
    if all(event.data.get("verdict") not in ("false", "unsure") for event in events):
        return ""
    from stilltrue.memory import verdicts  # Most reads meet no verdict.

    return verdicts.standing(
        events, verdicts.state_of(record, version, anchors_of(version, checker), checker)
    )


def _was_reworded(record: Record, version: Version, checker: Checker) -> bool:
    """Return whether a wording was replaced after it was judged false here, although its citations hold."""
    if version.content.text == record.content.text:
        return False
    alike = (each for each in record.versions if each.content.text == version.content.text)
    return any(
        _verdict(record.events, record, each, checker) == "false" and holds(each, checker) for each in alike
    )
