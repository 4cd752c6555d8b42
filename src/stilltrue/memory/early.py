"""Recognises a revision that was made just before the edit that it describes.

It passes for a correction at first, since the cited code is unchanged. Only the edit shows what it was.
"""

from collections.abc import Iterator
from typing import NamedTuple

from stilltrue.base import clock, fields
from stilltrue.citations import Checker, CodeAnchor, words
from stilltrue.memory.record import REVISE, Record, Version
from stilltrue.memory.status import anchors_of


class Rewording(NamedTuple):
    revision: Version
    added: set[str]
    dropped: set[str]
    """The terms that the revision put into the sentence, and those that it took out."""
    changes_claim: bool


def links(record: Record, stale: Version, checker: Checker) -> dict[str, list[str]]:
    """Return the fields by which the successor of a stale version disowns revisions that came too soon.

    Those cite the old code, so they would be served wherever that still stands or comes back.
    """
    rewordings = list(_rewordings(record, stale))
    if not rewordings:
        return {}
    before, after = _code(stale, checker)
    retired, early = [], []
    for count, (revision, added, dropped, changes_claim) in enumerate(rewordings, 1):
        ids = [each.revision.event.id for each in rewordings[:count]]
        backed = _found(added, before)
        has_arrived = _found(added, after) - backed
        has_left = _found(dropped, before) - _found(dropped, after)
        is_recent = revision.event.mine and clock.now() < revision.event.time + clock.DAY
        is_same_work = revision.is_of_branch and revision.branch == checker.branches.current
        if (is_recent or is_same_work) and (has_arrived or (has_left and not backed)):
            retired = early = ids
        elif is_same_work and changes_claim and not backed:
            # Nothing shows which wording was true of the old code, so neither is served for it.
            retired = ids
    return {"retires": retired, "early": early}


def _rewordings(record: Record, version: Version) -> Iterator[Rewording]:
    """Yield the corrections that led up to a version, newest first. A person's rule is never too soon."""
    earlier = {each.event.id: each for each in record.all_versions()}
    while version.event.type == REVISE and not version.is_rule and "early" not in version.event.data:
        retired = fields.list_of(version.event.data, "retires", str)
        previous = earlier.pop(retired[0], None) if retired else None
        if not previous:
            return
        old, new = (words.claim_of(each.content.text) for each in (previous, version))
        added, dropped = set(new.terms) - set(old.terms), set(old.terms) - set(new.terms)
        yield Rewording(version, added, dropped, bool(added or dropped) or old.closed != new.closed)
        version = previous


def _code(version: Version, checker: Checker) -> tuple[str, str]:
    """Return what is known of the code that a version rested on, and the lines that the edit put there."""
    before, after = [], []
    for anchor in anchors_of(version, checker):
        rows = checker.whole_diff(anchor).split("\n")
        before += [row[1:] for row in rows if row.startswith("-")]
        after += [row[1:] for row in rows if row.startswith("+")]
        if isinstance(anchor, CodeAnchor):
            before.append(anchor.snippet)
    return "\n".join(before), "\n".join(after)


def _found(terms: set[str], code: str) -> set[str]:
    numbers = {term for term in terms if term[:1].isdigit() and words.has_number(code, term)}
    return numbers | words.shared(words.words_of(code.split()), terms)
