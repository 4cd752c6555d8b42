"""Works out which version of a memory applies in a work tree, and its status. This is never stored."""

from collections.abc import Sequence

from stilltrue.base import clock
from stilltrue.base.records import NamedTuple
from stilltrue.citations import Anchor, Checker, Citation
from stilltrue.citations.anchors import places, written
from stilltrue.journal import Event
from stilltrue.memory.model import Memory, Status, Wording
from stilltrue.memory.record import CONFIRM, Content, Origin, Record, Version
from stilltrue.memory.store import MemoryStore

_DISPUTED = "after a change, one judge found the sentence true and another found it false"


class Resolution(NamedTuple):
    """This is the version of a memory that applies in a work tree, with its citations checked."""

    version: Version
    citations: tuple[Citation, ...]
    conflicts: tuple[Version, ...] = ()
    """The versions that also hold, say something else, and were written without knowing of this one."""
    is_withdrawn: bool = False
    is_elsewhere: bool = False
    """Whether it was written for work that is not here. Its citations are then left unchecked."""
    is_disputed: bool = False
    """Whether it was confirmed without knowledge of a `false`. Its citations then count as changed."""

    @property
    def holds(self) -> bool:
        if self.is_elsewhere or self.is_disputed:
            return False
        return all(citation.status == "valid" for citation in self.citations)

    def disputed(self) -> "Resolution":
        doubted = (each._replace(status="changed", note=_DISPUTED) for each in self.citations)
        return self._replace(citations=tuple(doubted), is_disputed=True)

    @property
    def status(self) -> Status:
        found = {citation.status for citation in self.citations}
        if self.is_withdrawn:
            return "withdrawn"
        if self.is_elsewhere:
            return "uncited" if self.version.is_rule else "unmerged"
        if self.conflicts:
            return "conflict"
        if self.is_disputed and not self.citations:
            # What cites nothing is judged only once it has lapsed.
            return "expired"
        worst: tuple[Status, ...] = ("missing", "changed", "unavailable", "valid")
        return next((status for status in worst if status in found), "uncited")


def resolve(record: Record, checker: Checker) -> Resolution:
    """Choose among the versions whose work is in this checkout. If there is none, the memory waits."""
    if not _involves_other_branches(record, checker):
        return _choose(record, checker)
    from stilltrue.memory import unmerged  # Memories of this branch and of the default one do without it.

    here, possible, rules = unmerged.sort(record, checker)
    usable = tuple(v for v in record.versions if v in here or (v in rules and holds(v, checker)))
    found = _choose(record._replace(versions=usable), checker) if usable else None
    if possible and not (found and found.holds):
        other = _choose(record._replace(versions=possible), checker)
        if other.holds:
            return other
    return found or _elsewhere(record, (*rules, *record.versions)[0])


def is_unmerged(record: Record, checker: Checker) -> bool:
    """Return whether a memory waits for a branch. Unlike `resolve`, this costs nothing for most."""
    if any(version.is_plainly_here(checker.branches) for version in record.versions):
        return False
    found = resolve(record, checker)
    return found.is_elsewhere and not found.version.is_rule


def versions_here(record: Record, checker: Checker) -> Sequence[Version]:
    """Return the versions whose work is in this checkout, without those that are corrected here."""
    if not _involves_other_branches(record, checker):
        return record.versions
    from stilltrue.memory import unmerged

    here, _, rules = unmerged.sort(record, checker)
    return [version for version in record.versions if version in here or version in rules]


def _involves_other_branches(record: Record, checker: Checker) -> bool:
    is_all_here = all(version.is_plainly_here(checker.branches) for version in record.versions)
    return bool(record.corrections) or not is_all_here


def _elsewhere(record: Record, version: Version) -> Resolution:
    note = "not checked, as that work is not here"
    citations = []
    for anchor in version.anchors:
        path, symbol = next(iter(places(anchor)), ("", ""))
        citations.append(Citation(written(anchor), "unavailable", path, symbol=symbol, note=note))
    is_withdrawn = record.withdrawn.get(version.event.id, False)
    return Resolution(version, tuple(citations), is_withdrawn=is_withdrawn, is_elsewhere=True)


def _choose(record: Record, checker: Checker) -> Resolution:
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
            conflicts = _conflicts(record, version, checker)
            if not conflicts and _is_disputed(record, version, checker):
                return found.disputed()._replace(is_withdrawn=version.event.id in record.withdrawn)
            return found._replace(conflicts=conflicts)
    closest = min(failed, key=_distance).version.content
    # A distance needs the old code, which a clone may lack. Taking a wording's newest version does not.
    alike = (each for each in failed if each.version.content == closest)
    return min(alike, key=lambda each: (each.is_withdrawn, each.status == "missing"))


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


def to_memory(
    store: MemoryStore, record: Record, checker: Checker, now: float, *, diffs: bool = True
) -> Memory:
    """Check a record against the work tree, and return it as the API shows it.

    Without `diffs`, a stale memory does not say what changed, and so the gate need not be asked.
    """
    found = resolve(record, checker)
    if record.file and found.holds and dispute_over_fact(store, record, found.version, checker):
        found = found.disputed()
    expires = record.expires(store.days, found.version)
    status = found.status if record.trusts(found.version) else "unreviewed"
    if status not in ("withdrawn", "unmerged") and expires is not None and now >= expires:
        status = "expired"
    # A promoted fact never lapses, so one that holds is spared the query.
    verdict = (
        "" if record.file and found.holds else _verdict(store.judged(record), record, found.version, checker)
    )
    if found.is_disputed:
        verdict = verdict or "unsure"
    if verdict == "false" and status in ("valid", "uncited"):
        # It had lapsed when it was judged, and another clone's use of it does not make it true.
        status = "expired"
    sides = (found.version, *found.conflicts) if found.conflicts else ()
    return Memory(
        **current_content(record, found)._asdict(),
        **found.version.origin._asdict(),
        id=record.id,
        status=status,
        citations=_shown(store, found, checker, diffs),
        tier=store.tier,
        created=clock.iso(min(event.time for event in record.events)),
        expires=None if expires is None else clock.iso(expires),
        pinned=record.pinned,
        needs_person=record.unvouched.get(found.version.event.id) is not None,
        conflicts=tuple(Wording(side.content.text, side.origin.author, side.origin.agent) for side in sides),
        branch=found.version.branch if status == "unmerged" else "",
        file=record.file,
        reviewed=store.tier == "promoted" and found.version.event.data["reviewed"],
        verdict=verdict if status not in ("valid", "uncited") else "",
    )


def _shown(store: MemoryStore, found: Resolution, checker: Checker, diffs: bool) -> tuple[Citation, ...]:
    """Return a memory's citations with as much of their changes as the acting agent may read."""
    if found.holds or found.is_elsewhere:
        return found.citations
    if not diffs:
        return tuple(each._replace(diff="", note="") for each in found.citations)
    from stilltrue.memory import read_rules

    pairs = zip(anchors_of(found.version, checker), found.citations, strict=True)
    return tuple(read_rules.screened(store.read_rules, checker, *pair) for pair in pairs)


def _verdict(events: Sequence[Event], record: Record, version: Version, checker: Checker) -> str:
    """Return the verdict that keeps a version from being rechecked on this code, if there is one."""
    if all(event.data.get("verdict") not in ("false", "unsure") for event in events):
        return ""
    from stilltrue.memory import verdicts  # Most reads meet no verdict.

    return verdicts.standing(
        events, verdicts.state_of(record, version, anchors_of(version, checker), checker)
    )


def _is_disputed(record: Record, version: Version, checker: Checker) -> bool:
    """Return whether a version that holds was confirmed while another clone judged the same code false."""
    if version.event.type != CONFIRM or all(event.data.get("verdict") != "false" for event in record.events):
        return False
    from stilltrue.memory import verdicts

    alike = [each for each in record.versions if each.content.text == version.content.text]
    denials = verdicts.unanswered(record.events, [each.event for each in alike if holds(each, checker)])
    if not denials:
        return False
    # Its own `true` shows what was judged even after the code has moved on. A plain confirmation has none.
    own = (event for event in verdicts.among(record.events) if event.id in version.event.parents)
    states = {event.data.get("state") for event in own if event.data["verdict"] == "true"}
    earlier = (each for each in alike if record.descends_from(version, each))
    states.update(verdicts.state_of(record, each, anchors_of(each, checker), checker) for each in earlier)
    return any(event.data.get("state") in states for event in denials)


def dispute_over_fact(store: MemoryStore, record: Record, version: Version, checker: Checker) -> str:
    """Return the state that judges disagree on, if a `true` on it changed a fact's unreviewed file."""
    if version.event.data["reviewed"] or len(record.events) < 2 or not (events := store.judged(record)):
        return ""
    from stilltrue.memory import verdicts

    disputed = verdicts.disputed_states(events)
    alike = (each for each in record.all_versions() if disputed and each.content.text == version.content.text)
    states = (verdicts.state_of(record, each, anchors_of(each, checker), checker) for each in alike)
    return next((state for state in states if state in disputed), "")


def _was_reworded(record: Record, version: Version, checker: Checker) -> bool:
    """Return whether a wording was replaced after it was judged false here, although its citations hold."""
    if version.content.text == record.content.text:
        return False
    alike = (each for each in record.versions if each.content.text == version.content.text)
    return any(
        _verdict(record.events, record, each, checker) == "false" and holds(each, checker) for each in alike
    )
