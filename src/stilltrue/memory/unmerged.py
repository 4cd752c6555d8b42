"""Decides which versions of a memory belong to work that is in this checkout.

Only memories of other branches come here. Answers are cached by the commits that they depend on, so git
starts only after one of those has moved.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeVar

from stilltrue.base import clock, fields
from stilltrue.citations import Checker, cache
from stilltrue.errors import InputError
from stilltrue.git import places, reflog
from stilltrue.git.moment import Moment, Progress, Work, name_digest
from stilltrue.git.refs import Branches
from stilltrue.memory.record import Record, Version
from stilltrue.memory.tombstones import PROGRESS

T = TypeVar("T")

DAYS_TO_APPEAR = 7
"""For so long, a branch whose work nobody here has seen is taken to be unpushed, or not yet begun."""

Place = Literal["here", "landed", "open", "abandoned", "idle", "unseen"]
"""Where some work is.

`landed` is on the default branch or `develop`, and not here. `open` and `abandoned` work has commits that
have not landed, with and without a branch. For `idle` and `unseen` work, no such commit is known, or none
that a squash would show.
"""


class Sorted(NamedTuple):
    """These are the versions of a memory that no correction has retired here, by how they may be used."""

    here: tuple[Version, ...]
    possible: tuple[Version, ...]
    """These are served if they hold and none of `here` does. They are never stale, and retire nothing."""
    rules: tuple[Version, ...]
    """These are a person's constraints that cite work which is not here."""


def sort(record: Record, checker: Checker) -> Sorted:
    retired = corrected_here(record, checker)
    here, possible, rules = [], [], []
    for version in record.versions:
        if version.event.id in retired:
            continue
        if (version.is_rule and not version.anchors) or is_here(record, version, checker):
            here.append(version)
        elif version.is_rule:
            rules.append(version)
        elif _is_possible(record, version, checker):
            possible.append(version)
    wrong = {id for correction, ids in record.corrections if correction in possible for id in ids}
    return Sorted(tuple(here), tuple(v for v in possible if v.event.id not in wrong), tuple(rules))


def corrected_here(record: Record, checker: Checker) -> set[str]:
    """Return the ids of the versions that were corrected on a branch whose work is here."""
    return {id for version, ids in record.corrections if is_here(record, version, checker) for id in ids}


def is_here(record: Record, version: Version, checker: Checker) -> bool:
    """Return whether the work that a version was written for is in this checkout."""
    if version.is_plainly_here(checker.branches):
        return True
    place = place_of(record, version, checker)
    # With no marks stored, a branch that is gone may well have been squashed.
    return place == "here" or (place != "open" and "work" not in version.event.data)


def is_awaited(record: Record, checker: Checker) -> bool:
    """Return whether a memory waits for a branch that still exists."""
    if not any(checker.branches.tips(version.branch) for version in record.versions):
        return False
    if any(is_here(record, version, checker) for version in record.versions):
        return False
    return any(place_of(record, version, checker) == "open" for version in record.versions)


def moment_of(record: Record, version: Version) -> Moment:
    event = version.event
    reports = (e.data for e in record.events if e.type == PROGRESS and e.data.get("version") == event.id)
    return Moment(
        branch=version.branch,
        commit=fields.optional(event.data, "commit", str, ""),
        time=event.time,
        work=_read(event.data.get("work", {}), Work()),
        progress=tuple(_read(data, Progress("")) for data in reports),
        is_own=event.mine,
    )


def place_of(record: Record, version: Version, checker: Checker) -> Place:
    branches, moment = checker.branches, moment_of(record, version)
    if moment.work.name == name_digest(branches.current):
        return "here"
    if not moment.branch and not branches.current and moment.commit == branches.head:
        return "here"
    tips = branches.tips(moment.branch), branches.trunk_tips(moment.branch), branches.checkout.is_shallow()
    key = cache.key("place", moment, branches.current, branches.head, tips)
    place: Place | None = checker.results.get(key)
    if not place:
        place = _find(moment, checker)
        checker.results.put(key, place)
    return place


def seen_commits(moment: Moment, checker: Checker) -> list[str]:
    """Return the later commits of a branch that earlier searches have met."""
    return list(checker.results.get(notes_key("later", moment)) or ())


def _find(moment: Moment, checker: Checker) -> Place:
    branches, results = checker.branches, checker.results
    # Work that was here stays here while HEAD only moves on, and that is how most memories live.
    last_here = results.get(notes_key("here", moment))
    if last_here not in _behind_head(branches):
        from stilltrue.git.landing import Landing, is_in_head

        if not (last_here and is_in_head(branches, last_here)):
            landing = Landing(branches, moment, seen_commits(moment, checker))
            results.put(notes_key("later", moment), landing.later)
            if not landing.is_in(branches.head):
                if landing.is_checked_out():
                    return "here"
                if any(landing.is_in(tip) for tip in landing.trunks if not is_in_head(branches, tip)):
                    return "landed"
                if landing.has_branch:
                    return "open" if landing.commits else "idle"
                return "abandoned" if landing.commits and landing.has_marks else "unseen"
    results.put(notes_key("here", moment), branches.head)
    return "here"


def _behind_head(branches: Branches) -> Sequence[str]:
    """Return HEAD, and those of its ancestors that the end of its reflog shows, without starting git."""
    found = [branches.head]
    for entry in reflog.last_of_head(branches.checkout):
        if entry.new != found[-1] or not entry.keeps_history:
            break
        found.append(entry.old)
    return found


def _is_possible(record: Record, version: Version, checker: Checker) -> bool:
    """Return whether a version may do without its work, as that has landed elsewhere or left no trace."""
    place = place_of(record, version, checker)
    if place == "landed":
        return bool(version.anchors)
    moment = moment_of(record, version)
    if moment.is_traceable:
        return False
    is_gone = version.event.mine and (
        place == "unseen"
        or (place == "idle" and places.has_lost_its_worktree(checker.branches.checkout, version.branch))
    )
    is_overdue = place in ("idle", "unseen") and clock.now() > version.event.time + DAYS_TO_APPEAR * clock.DAY
    return (is_gone or is_overdue) and (bool(version.anchors) or moment.is_blank)


def _read(data: fields.Json, otherwise: T) -> T:
    """Read a stored record. An earlier release lets in unchecked whatever it does not know."""
    try:
        return fields.record(type(otherwise), data)
    except InputError:
        return otherwise


def notes_key(kind: str, moment: Moment) -> bytes:
    """Return the key in the cache for one kind of note on some work."""
    return cache.key(kind, moment._replace(progress=()))
