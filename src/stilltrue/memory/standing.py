"""How a memory stands in a work tree: which version applies, and its status. This is never stored."""

from typing import NamedTuple

from stilltrue.base import clock
from stilltrue.citations import Checker, Citation
from stilltrue.memory.model import Memory, Status, Wording
from stilltrue.memory.record import Record, Version
from stilltrue.memory.store import Store


class Standing(NamedTuple):
    version: Version
    citations: tuple[Citation, ...]
    rivals: tuple[Version, ...] = ()
    """Versions that also hold, say something else, and were written without knowing of this one."""
    is_withdrawn: bool = False

    @property
    def holds(self) -> bool:
        return all(citation.status == "valid" for citation in self.citations)

    @property
    def status(self) -> Status:
        found = {citation.status for citation in self.citations}
        if self.is_withdrawn:
            return "withdrawn"
        if self.rivals:
            return "conflict"
        worst: tuple[Status, ...] = ("missing", "changed", "unavailable", "valid")
        return next((status for status in worst if status in found), "uncited")


def standing(record: Record, checker: Checker) -> Standing:
    """The newest version whose citations hold here, or else an uncited one, or else the closest."""

    def rank(version: Version) -> tuple[bool, ...]:
        return record.withdrawn.get(version.event.id, False), not record.trusts(version), not version.anchors

    failed = []
    for version in sorted(record.versions, key=rank):
        found = Standing(version, tuple(map(checker.check, version.anchors)))
        if not found.holds:
            failed.append(found._replace(is_withdrawn=version.event.id in record.withdrawn))
        elif record.withdrawn.get(version.event.id):
            return found._replace(is_withdrawn=True)
        else:
            return found._replace(rivals=_rivals(record, version, checker))
    return min(failed, key=_distance)


def holds(version: Version, checker: Checker) -> bool:
    return all(checker.check(anchor).status == "valid" for anchor in version.anchors)


def _rivals(record: Record, chosen: Version, checker: Checker) -> tuple[Version, ...]:
    holding = [
        version
        for version in record.versions
        if version is not chosen
        and not record.withdrawn.get(version.event.id)
        and record.trusts(version) == record.trusts(chosen)
        and not (record.saw(chosen, version) or record.saw(version, chosen))
        and holds(version, checker)
    ]
    latest = (version for version in holding if not any(record.saw(other, version) for other in holding))
    return tuple(version for version in latest if version.content != chosen.content)


def _distance(found: Standing) -> tuple[bool, bool, int]:
    rows = (row for citation in found.citations for row in citation.diff.split("\n"))
    return found.is_withdrawn, found.status == "missing", sum(row.startswith(("+", "-")) for row in rows)


def memory(store: Store, record: Record, checker: Checker, now: float) -> Memory:
    found = standing(record, checker)
    content, origin = found.version.content, found.version.origin
    expires = record.expires(store.days, found.version)
    status = found.status if record.trusts(found.version) else "unreviewed"
    if status != "withdrawn" and expires is not None and now >= expires:
        status = "expired"
    sides = (found.version, *found.rivals) if found.rivals else ()
    return Memory(
        record.id,
        content.text,
        status,
        found.citations,
        content.kind,
        content.subject,
        content.reason,
        content.scope,
        record.content.hidden_from,
        store.tier,
        content.task,
        content.session,
        *origin,
        clock.iso(min(event.time for event in record.events)),
        None if expires is None else clock.iso(expires),
        record.pinned,
        record.unvouched.get(found.version.event.id) is not None,
        tuple(Wording(side.content.text, *side.origin[:2]) for side in sides),
        record.file,
        store.tier == "promoted" and found.version.event.data["reviewed"],
    )
