"""Finding what became of code that changed. This chooses the diff to show, and never makes code valid."""

from collections import Counter
from collections.abc import Callable, Iterable
from difflib import SequenceMatcher
from typing import NamedTuple

from stilltrue.citations.anchors import CodeAnchor, Place
from stilltrue.citations.code import fingerprints
from stilltrue.citations.documents import Document
from stilltrue.citations.documents.stream import END_ITEM, MARKERS, Lines, Span, Stream
from stilltrue.citations.files import WORD

MAX_DIFF_LINES = 16
MAX_DIFF_WIDTH = 160
ALIKE = 0.65
_SIDE_WEIGHT = 0.35
_STARTS_TRIED = 6
_FILES_TRIED = 4
_GROWTH = 12
_BRACKETS = ("(", "[", "{")
_EXITS = ("return", "raise", "throw")


class Counterpart(NamedTuple):
    lines: Lines
    likeness: float
    """The share of words that it has in common with the cited code."""
    sides: int = 0
    """How many of its two neighbours are the cited code's."""
    symbol: str = ""
    """Its name, if that is not the cited one."""

    @property
    def score(self) -> float:
        return self.likeness + _SIDE_WEIGHT * self.sides


def by_name(anchor: CodeAnchor, old: str, document: Document) -> Counterpart | None:
    """The whole file, or the symbol that has the cited name."""
    if anchor.kind == "file":
        places = [document.whole]
    else:
        stream = document.view(anchor.view)
        places = [stream.lines(symbol.span) for symbol in stream.named(anchor.symbol)] if stream else []
    words = _words(old)
    found = (Counterpart(lines, _likeness(words, document.excerpt(lines))) for lines in places)
    return max(found, key=lambda each: each.likeness, default=None)


def renamed(anchor: CodeAnchor, old: str, document: Document) -> Counterpart | None:
    """A symbol much like the cited one, in its place or in a scope that has been renamed."""
    stream, words, found = document.view(anchor.view), _words(old), []
    if not stream:
        return None
    scope_is_gone = anchor.scope and not stream.named(anchor.scope)
    for name, _, span in stream.symbols:
        scope, lines = stream.place(span)[1], stream.lines(span)
        sides = _sides(anchor, stream, span)
        same_name = fingerprints.own_name(name) == fingerprints.own_name(anchor.symbol)
        if (sides and scope == anchor.scope) or (
            same_name and scope_is_gone and Place(document.path, scope) not in anchor.twins
        ):
            each = Counterpart(lines, _likeness(words, document.excerpt(lines)), sides, name)
            found += [each] if each.likeness >= ALIKE else []
    return max(found, key=lambda each: each.score, default=None)


def replacement(anchor: CodeAnchor, document: Document, copy: Span) -> Counterpart | None:
    """When the cited statement stands only in another branch now, one of its kind that has its old branch."""
    stream = document.view(anchor.view)
    if not stream or not anchor.branch or fingerprints.branch(stream, copy) in (0, anchor.branch):
        return None
    cited = [token for token in stream.tokens[slice(*copy)] if token not in MARKERS]
    for span in fingerprints.items_in(stream, anchor.branch):
        other = [token for token in stream.tokens[slice(*span)] if token not in MARKERS]
        both_leave = other[:1] == cited[:1] and cited[0] in _EXITS
        both_assign = "=" in cited and other[: cited.index("=") + 1] == cited[: cited.index("=") + 1]
        if (both_leave or both_assign) and not span.first <= copy.first < span.last:
            return Counterpart(stream.lines(span), 0)
    return None


def guarded(anchor: CodeAnchor, document: Document, copy: Span) -> Counterpart | None:
    """The line on which the cited statement has become the tail of another, as in `if (ready) send()`."""
    stream = document.view(anchor.view)
    if not stream or not anchor.branch or fingerprints.branch(stream, copy) in (0, anchor.branch):
        return None
    if stream.tokens[copy.first - 1] == END_ITEM:
        return None
    lines, ahead = stream.lines(copy), fingerprints.before(stream, copy)[:1]
    is_tail = any(stream.ends[at] == lines.start and stream.tokens[at] not in _BRACKETS for at in ahead)
    return Counterpart(lines, 0) if is_tail else None


def likeliest(old: str, documents: Iterable[Document]) -> list[Document]:
    """The few files that have most of the cited words. The others are not worth parsing."""
    words = set(WORD.findall(old))
    scored = [(sum(word in (each.text or "") for word in words), each) for each in documents]
    scored.sort(key=lambda pair: -pair[0])
    return [each for held, each in scored[:_FILES_TRIED] if words and held >= len(words) / 2]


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
        follows = fingerprints.context(stream, span, stream.place(span)[1])[0] == anchor.before
        return follows + _likeness(first_words, document.lines[line - 1])

    twins = [stream.lines(span) for span in fingerprints.find(stream, anchor.fingerprint)]
    found = []
    for area in within:
        for start in sorted(range(area.start, area.end + 1), key=promise, reverse=True)[:_STARTS_TRIED]:
            for end in range(
                max(start, start + length - _GROWTH), min(area.end, start + length + _GROWTH) + 1
            ):
                each = _measure(anchor, words, document, stream, Lines(start, end))
                # The very same code among other neighbours is a twin, not what the cited code became.
                if each and (each.sides == 2 or not any(map(each.lines.overlaps, twins))):
                    found.append(each)
    best = max(found, key=lambda each: each.score, default=None)
    return best if best and best.score >= ALIKE else None


def diff(old: str, new: str, counts: Callable[[Lines], bool] = lambda _: True) -> str:
    """`counts` says whether lines of the new text hold code. Changes to comments must not crowd that out."""
    before, after = old.split("\n"), new.split("\n") if new else []
    hunks = []
    for group in SequenceMatcher(None, before, after).get_grouped_opcodes(1):
        rows, is_code = ["..."], False
        for action, old_start, old_end, start, end in group:
            rows += [f"{' ' if action == 'equal' else '-'}{line}" for line in before[old_start:old_end]]
            if action != "equal":
                rows += [f"+{line}" for line in after[start:end]]
                # A removal is judged by the lines around it.
                is_code |= counts(Lines(start + 1, end) if end > start else Lines(max(start, 1), start + 1))
        hunks.append((is_code, rows))
    if sum(len(rows) for _, rows in hunks) > MAX_DIFF_LINES + 1:
        hunks.sort(key=lambda hunk: not hunk[0])
    rows = [row for _, each in hunks for row in each][1:]
    rows = [row if len(row) <= MAX_DIFF_WIDTH else f"{row[:MAX_DIFF_WIDTH]}..." for row in rows]
    added = next((at for at, row in enumerate(rows) if row.startswith("+")), 0)
    if len(rows) > MAX_DIFF_LINES and added > MAX_DIFF_LINES // 2 + 1:
        # A long removal must not hide what took its place.
        rows[MAX_DIFF_LINES // 2 : added] = ["..."]
    if len(rows) > MAX_DIFF_LINES:
        rows[MAX_DIFF_LINES:] = [f"... {len(rows) - MAX_DIFF_LINES} more lines"]
    return "\n".join(rows)


def _measure(
    anchor: CodeAnchor, words: Counter[str], document: Document, stream: Stream, lines: Lines
) -> Counterpart | None:
    span = stream.span(lines)
    if not span or stream.lines(span).start != lines.start or not stream.span(Lines(lines.end, lines.end)):
        return None
    return Counterpart(lines, _likeness(words, document.excerpt(lines)), _sides(anchor, stream, span))


def _sides(anchor: CodeAnchor, stream: Stream, span: Span) -> int:
    before, after = fingerprints.context(stream, span, stream.place(span)[1])
    return (before == anchor.before) + (after == anchor.after)


def _words(text: str) -> Counter[str]:
    return Counter(WORD.findall(text))


def _likeness(words: Counter[str], text: str) -> float:
    others = _words(text)
    return 2 * (words & others).total() / (words.total() + others.total() or 1)
