"""How a memory stands in a work tree: which version applies, and its status. This is never stored."""

from typing import NamedTuple

from stilltrue import clock
from stilltrue.citations import Checker, Citation
from stilltrue.memory.model import Memory, Status
from stilltrue.memory.record import Record, Version
from stilltrue.memory.store import Store


class Standing(NamedTuple):
    version: Version
    citations: tuple[Citation, ...]

    @property
    def holds(self) -> bool:
        return all(citation.status == "valid" for citation in self.citations)

    @property
    def status(self) -> Status:
        found = {citation.status for citation in self.citations}
        worst: tuple[Status, ...] = ("missing", "changed", "unavailable", "valid")
        return next((status for status in worst if status in found), "uncited")


def standing(record: Record, checker: Checker) -> Standing:
    """The newest version whose citations hold here, or else an uncited one, or else the closest."""
    failed = []
    for version in sorted(record.versions, key=lambda version: not version.anchors):
        found = Standing(version, tuple(map(checker.check, version.anchors)))
        if found.holds:
            return found
        failed.append(found)
    return min(failed, key=_distance)


def _distance(found: Standing) -> tuple[bool, int]:
    rows = (row for citation in found.citations for row in citation.diff.split("\n"))
    return found.status == "missing", sum(row.startswith(("+", "-")) for row in rows)


def memory(store: Store, record: Record, checker: Checker, now: float) -> Memory:
    found = standing(record, checker)
    content, origin = found.version.content, found.version.origin
    expires = record.expires(store.days)
    return Memory(
        record.id,
        content.text,
        "expired" if expires is not None and now >= expires else found.status,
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
        record.deadline is not None,
    )
