"""Finds the places in one file where cited code stands unchanged, and tells which is the cited one."""

import re

from stilltrue.base.records import NamedTuple
from stilltrue.citations.anchors import CodeAnchor, Place, Side
from stilltrue.citations.code import fingerprints
from stilltrue.citations.documents import Document
from stilltrue.citations.parsing.stream import Lines, Span, own_name

_LIST_INDEX = re.compile(r"(?<![^.])\d+(?![^.])")


class Match(NamedTuple):
    place: Place
    span: Span
    lines: Lines
    symbol: str
    sides: frozenset[Side]
    """The sides on which it has the cited code's neighbours."""


class MatchFinder:
    def __init__(self, anchor: CodeAnchor) -> None:
        self._anchor = anchor

    def find(self, document: Document) -> list[Match]:
        """Return every copy of the cited code in a file."""
        anchor, stream = self._anchor, document.view(self._anchor.view)
        if not stream:
            return []
        found = []
        for span in fingerprints.find(stream, anchor.fingerprint):
            symbols, scope = stream.locate(span)
            names = [symbol.name for symbol in symbols]
            lines = stream.lines(span)
            if anchor.kind == "file":
                if span != stream.whole:
                    continue
                lines, scope, names = document.whole, "", []
            elif anchor.kind == "symbol" and not names:
                continue
            if document.format.indented and stream.has_error_on(lines):
                continue
            # The same tokens can define several names, as in `a = b = 1`.
            names = [name for name in names if own_name(name) == own_name(anchor.symbol)] or names
            place, sides = Place(document.path, scope), fingerprints.same_sides(anchor, stream, span, scope)
            found.append(Match(place, span, lines, symbol=names[0] if names else "", sides=sides))
        return found

    def in_cited_scope(self, document: Document) -> list[Match]:
        return [match for match in self.find(document) if self._is_in_cited_scope(match)]

    def _is_in_cited_scope(self, match: Match) -> bool:
        anchor = self._anchor
        if match.place.scope == anchor.scope:
            return True
        # An element of a list may have a new index.
        same_element = "before" in match.sides and (bool(anchor.before) or "after" in match.sides)
        return anchor.copies == 1 and same_element and self.has_cited_keys(match.place.scope)

    def has_cited_keys(self, scope: str) -> bool:
        """Return whether a scope is the cited one, apart from the indexes of list elements."""
        return _LIST_INDEX.sub("0", scope) == _LIST_INDEX.sub("0", self._anchor.scope)

    def pick(self, copies: list[Match]) -> Match | None:
        """Return the cited one among the copies in one scope, or None if nothing tells them apart."""
        anchor = self._anchor
        evidence = [len(match.sides.difference(anchor.shared)) for match in copies]
        most = max(evidence, default=0)
        if most and evidence.count(most) == 1:
            return copies[evidence.index(most)]
        if len(copies) == anchor.copies and 0 <= anchor.copy < len(copies):
            return copies[anchor.copy]
        return None

    def with_margins(self, match: Match, document: Document) -> Lines:
        """Return a match's lines, with the comments and blank lines that were cited if they came with it."""
        anchor = self._anchor
        start = match.lines.start - anchor.margin
        wider = Lines(start, start + anchor.end - anchor.start)
        came_along = anchor.kind == "lines" and start > 0 and anchor.snippet == document.excerpt(wider)
        return wider if came_along else match.lines

    def as_plain_text(self, document: Document) -> Lines | None:
        """Find the cited lines as plain text, if the file does not parse now or did not when it was cited."""
        anchor = self._anchor
        text, parsed = document.view("text"), document.view(anchor.view)
        always_parsed = parsed and not parsed.errors and not anchor.unparsed
        if always_parsed or not text or not anchor.text_fingerprint.digest:
            return None
        spans = fingerprints.find(text, anchor.text_fingerprint)
        if len(spans) != 1 or (anchor.kind == "file" and spans[0] != text.whole):
            return None
        lines = text.lines(spans[0])
        if not parsed or anchor.kind == "file":
            return lines
        span = parsed.span(lines)
        # Code inside a comment has no tokens, and code inside a string has one that starts above it.
        if not span or parsed.lines(span).start < lines.start:
            return None
        # Plain text knows no scopes, so ask the syntax wherever it is sound.
        is_in_scope = f"{parsed.scope_of(span)}.".startswith(f"{anchor.scope}.")
        if not is_in_scope and parsed.named(anchor.scope) and not parsed.has_error_on(lines):
            return None
        # Where both versions parsed, the syntax has already said that the code differs.
        if not anchor.unparsed and not any(error.start <= lines.end + 1 for error in parsed.errors):
            return None
        return lines
