"""Finding what became of code that changed. This chooses the diff to show, and never makes code valid."""

from collections import Counter
from difflib import unified_diff
from typing import NamedTuple

from stilltrue.citations.anchors import CodeAnchor
from stilltrue.citations.code import fingerprints
from stilltrue.citations.documents import Document
from stilltrue.citations.documents.stream import Lines, Stream
from stilltrue.citations.files import WORD

MOST_DIFF_LINES = 16
MOST_DIFF_WIDTH = 160
ALIKE = 0.65
_SIDE_WEIGHT = 0.35
_STARTS_TRIED = 6
_GROWTH = 12


class Counterpart(NamedTuple):
    lines: Lines
    likeness: float
    """The share of words that it has in common with the cited code."""
    sides: int = 0
    """How many of its two neighbours are the cited code's."""

    @property
    def score(self) -> float:
        return self.likeness + _SIDE_WEIGHT * self.sides


def by_name(anchor: CodeAnchor, old: str, document: Document) -> Counterpart | None:
    """The whole file, or the symbol that has the cited name."""
    stream = document.view(anchor.view)
    if anchor.kind == "file":
        places = [document.whole]
    else:
        places = [stream.lines(symbol.span) for symbol in stream.named(anchor.symbol)] if stream else []
    words = _words(old)
    found = (Counterpart(lines, _likeness(words, document.excerpt(lines))) for lines in places)
    return max(found, key=lambda each: each.likeness, default=None)


def by_likeness(anchor: CodeAnchor, old: str, document: Document, within: list[Lines]) -> Counterpart | None:
    """The lines that are most like the cited ones, or that stand between the same neighbours."""
    stream = document.view(anchor.view) or document.view("text")
    if not stream:
        return None
    old_lines = old.split("\n")[max(anchor.margin, 0) :] or [""]
    words, first_words = _words("\n".join(old_lines)), _words(old_lines[0])
    length = anchor.end - anchor.start - anchor.margin

    def promise(line: int) -> float:
        span = stream.span(Lines(line, line))
        if not span or stream.lines(span).start != line:
            return -1
        follows = fingerprints.context(stream, span)[0] == anchor.before
        return follows + _likeness(first_words, document.lines[line - 1])

    found = []
    for area in within:
        for start in sorted(range(area.start, area.end + 1), key=promise, reverse=True)[:_STARTS_TRIED]:
            for end in range(
                max(start, start + length - _GROWTH), min(area.end, start + length + _GROWTH) + 1
            ):
                if each := _measure(anchor, words, document, stream, Lines(start, end)):
                    found.append(each)
    best = max(found, key=lambda each: each.score, default=None)
    return best if best and best.score >= ALIKE else None


def diff(old: str, new: str) -> str:
    rows = list(unified_diff(old.split("\n"), new.split("\n") if new else [], n=1, lineterm=""))[3:]
    rows = ["..." if row.startswith("@@") else row for row in rows]
    rows = [row if len(row) <= MOST_DIFF_WIDTH else f"{row[:MOST_DIFF_WIDTH]}..." for row in rows]
    if len(rows) > MOST_DIFF_LINES:
        rows[MOST_DIFF_LINES:] = [f"... {len(rows) - MOST_DIFF_LINES} more lines"]
    return "\n".join(rows)


def _measure(
    anchor: CodeAnchor, words: Counter[str], document: Document, stream: Stream, lines: Lines
) -> Counterpart | None:
    span = stream.span(lines)
    if not span or stream.lines(span).start != lines.start or not stream.span(Lines(lines.end, lines.end)):
        return None
    before, after = fingerprints.context(stream, span)
    sides = (before == anchor.before) + (after == anchor.after)
    # The very same code among other neighbours is a twin, not what the cited code became.
    if sides < 2 and fingerprints.is_same(stream, span, anchor.fingerprint):
        return None
    return Counterpart(lines, _likeness(words, document.excerpt(lines)), sides)


def _words(text: str) -> Counter[str]:
    return Counter(WORD.findall(text))


def _likeness(words: Counter[str], text: str) -> float:
    others = _words(text)
    return 2 * (words & others).total() / (words.total() + others.total() or 1)
