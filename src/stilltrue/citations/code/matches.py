"""The places in one file where cited code stands unchanged, and which of them is the cited one."""

import re
from typing import NamedTuple

from stilltrue.citations.anchors import CodeAnchor, Place
from stilltrue.citations.code import fingerprints
from stilltrue.citations.code.fingerprints import own_name
from stilltrue.citations.documents import Document
from stilltrue.citations.documents.stream import Lines, Span


class Match(NamedTuple):
    place: Place
    span: Span
    lines: Lines
    symbol: str
    sides: frozenset[str]
    """Which of `before` and `after` are as they were."""


def find(anchor: CodeAnchor, document: Document) -> list[Match]:
    stream = document.view(anchor.view)
    if not stream:
        return []
    found = []
    for span in fingerprints.find(stream, anchor.fingerprint):
        symbols, scope = stream.place(span)
        names = [symbol.name for symbol in symbols]
        lines = stream.lines(span)
        if anchor.kind == "file":
            if span != stream.whole:
                continue
            lines, scope, names = document.whole, "", []
        elif anchor.kind == "symbol" and not names:
            continue
        if document.format.indented and any(lines.overlaps(error) for error in stream.errors):
            continue
        before, after = fingerprints.context(stream, span, scope)
        sides = {
            side
            for side, same in (("before", before == anchor.before), ("after", after == anchor.after))
            if same
        }
        name = next((name for name in names if own_name(name) == own_name(anchor.symbol)), "".join(names[:1]))
        found.append(Match(Place(document.path, scope), span, lines, name, frozenset(sides)))
    return found


def pick(anchor: CodeAnchor, copies: list[Match]) -> Match | None:
    """The cited one among the copies in one scope, unless nothing tells them apart."""
    telling = [len(match.sides.difference(anchor.shared)) for match in copies]
    most = max(telling, default=0)
    if most and telling.count(most) == 1:
        return copies[telling.index(most)]
    return copies[anchor.copy] if len(copies) == anchor.copies and 0 <= anchor.copy < len(copies) else None


def at_home(anchor: CodeAnchor, match: Match) -> bool:
    """Whether a match in the cited file is in the cited scope. A list element may have a new index."""
    if match.place.scope == anchor.scope:
        return True
    same_element = "before" in match.sides and (bool(anchor.before) or "after" in match.sides)
    return anchor.copies == 1 and same_element and same_keys(match.place.scope, anchor.scope)


def same_keys(one: str, other: str) -> bool:
    index = r"(?<![^.])\d+(?![^.])"
    return re.sub(index, "0", one) == re.sub(index, "0", other)


def as_text(anchor: CodeAnchor, document: Document) -> Lines | None:
    """The cited lines, found as plain text because the file does not parse now or did not then."""
    text, parsed = document.view("text"), document.view(anchor.view)
    if (
        not text
        or not anchor.text_fingerprint.digest
        or (parsed and not parsed.errors and not anchor.unparsed)
    ):
        return None
    spans = fingerprints.find(text, anchor.text_fingerprint)
    if len(spans) != 1 or (anchor.kind == "file" and spans[0] != text.whole):
        return None
    lines = text.lines(spans[0])
    if parsed and anchor.kind != "file":
        span = parsed.span(lines)
        # Code inside a comment has no tokens, and code inside a string has one that starts above it.
        if not span or parsed.lines(span).start < lines.start:
            return None
        # Plain text knows no scopes, so ask the syntax wherever it is sound.
        sound = not any(map(lines.overlaps, parsed.errors))
        if sound and parsed.named(anchor.scope) and not _is_within(parsed.place(span)[1], anchor.scope):
            return None
        # Where both versions parsed, the syntax has already said that the code differs.
        if not anchor.unparsed and not any(error.start <= lines.end + 1 for error in parsed.errors):
            return None
    return lines


def _is_within(scope: str, outer: str) -> bool:
    return f"{scope}.".startswith(f"{outer}.")
