"""Finds what has changed in the code that some statements rested on."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from stilltrue.base import digests, fields
from stilltrue.citations import Anchor, Checker, Citation, CodeAnchor, anchor_from_json, cache, words
from stilltrue.citations.anchors import EVIDENCE_RULES
from stilltrue.instructions.lint.present import Present
from stilltrue.instructions.recheck import cites, contents
from stilltrue.instructions.recheck.cites import Citer, Cites, is_code
from stilltrue.instructions.recheck.statements import Statement

_MAX_NAMESAKES = 3
_SHORT_LINES = 40
"""Whatever is said of code this short may be about any of its lines."""
_POINTING = "npm pnpm yarn bun run lives defined located found implemented function method helper file"
"""These words only say how to run something, or where it is."""


class Doubt(NamedTuple):
    """This is one reason to ask about a statement. It has an anchor whose code changed, or else a note."""

    state: str
    """A digest of what a verdict would be about."""
    anchor: Anchor | None = None
    note: str = ""


def since(
    commit: str, statements: Sequence[Statement], checker: Checker, present: Present
) -> Iterator[list[Doubt]]:
    """Yield the doubts about each of some statements that were true of a commit."""
    for statement, cited in zip(statements, _cited(commit, statements, checker), strict=True):
        changed = [each for each in cited.anchors if _has_changed(each, statement, checker)]
        for path in filter(is_code, cited.paths):
            if not changed and path in present.files:
                lost = contents.lost(statement.text, path, commit, checker)
                changed = [each for each in lost if checker.check(each).status in ("changed", "missing")]
        yield [
            *(Doubt(checker.state(each), anchor=each) for each in changed),
            *(_gone(path, present) for path in cited.paths if not present.may_hold(path)),
        ]


def _cited(commit: str, statements: Sequence[Statement], checker: Checker) -> list[Cites]:
    """Return what each statement cited. That never changes, and is slow to work out, so it is cached."""
    found, citer = [], None
    for each in statements:
        where = each.page.path, each.page.folder, each.passage.headings, each.passage.lead, each.passage.kind
        key = cache.key("line", cites.RULES, EVIDENCE_RULES, commit, where, each.text)
        if cached := checker.results.get(key):
            found.append(Cites(tuple(map(anchor_from_json, cached["anchors"])), tuple(cached["paths"])))
            continue
        citer = citer or Citer(checker.at(commit), commit, statements)
        found.append(cited := citer.cites(each))
        anchors = [fields.as_json(anchor, defaults=False) for anchor in cited.anchors]
        checker.results.put(key, {"anchors": anchors, "paths": cited.paths})
    return found


def _has_changed(anchor: Anchor, statement: Statement, checker: Checker) -> bool:
    """Return whether the cited code is gone, or has changed in a way that the statement could speak of."""
    now = checker.check(anchor)
    if now.status not in ("changed", "missing") or not isinstance(anchor, CodeAnchor):
        return False
    if now.status == "missing" and anchor.symbol:
        return True
    key = cache.key("line bears", cites.RULES, anchor, statement.text, checker.state(anchor))
    if (known := checker.results.get(key)) is None:
        known = _bears_on(statement.text, anchor, now, checker)
        checker.results.put(key, known)
    return bool(known)


def _bears_on(text: str, anchor: CodeAnchor, now: Citation, checker: Checker) -> bool:
    """Return whether a change to the evidence touches what a statement says.

    Unlike a memory, a statement often names code only to point at it, or to say roughly what it is for.
    """
    claim = words.claim_of(text)
    own_words = words.words_of([anchor.symbol, anchor.path, _POINTING]) if anchor.symbol else frozenset()
    said = set(claim.terms) - own_words
    rows = checker.whole_diff(anchor).split("\n")
    removed, added = (words.words_of(row[1:] for row in rows if row[:1] == sign) for sign in "-+")
    if not anchor.symbol:
        # The line was cited for a word or a value, which may only have moved within its file.
        still = checker.screened(now._replace(cite=now.path, status="valid", start=None, end=None))
        left = added if now.status == "changed" else words.words_of(still)
        return any(map(_is_telling, words.shared(removed, said) - words.shared(left, said)))
    before, after = words.shared(removed, said), words.shared(added, said)
    if before - after or any(map(words.is_exact, before | after)):
        return True
    is_short = anchor.end - anchor.start < _SHORT_LINES
    has_own_change = any(row[:1] in ("-", "+") for row in takewhile(lambda row: row[:1] != "@", rows))
    return has_own_change and bool(said) and (is_short or bool(claim.closed))


def _is_telling(term: str) -> bool:
    return words.is_exact(term) or len(term) > 3


def _gone(path: str, present: Present) -> Doubt:
    namesakes = present.ending_in(path.rpartition("/")[2])
    hint = f"; there is {' and '.join(namesakes)}" if 0 < len(namesakes) <= _MAX_NAMESAKES else ""
    return Doubt(digests.of_parts(path), note=f"{path} was there then, and is gone{hint}")
