"""Takes fingerprints of runs of tokens and of their surroundings, and finds those runs again."""

import re
from collections.abc import Callable, Iterable
from itertools import islice
from typing import TypeVar
from zlib import crc32

from stilltrue.base import digests
from stilltrue.citations.anchors import CodeAnchor, Fingerprint, Side
from stilltrue.citations.parsing.stream import CLOSERS, END_ITEM, ITEM, MARKERS, OPENERS, Span, Stream

CONTEXT_TOKENS = 12
_LIST_ELEMENT = re.compile(r"(?:.*\.)?\d+(?![^.])")

T = TypeVar("T")


def per_stream(compute: Callable[[Stream], T]) -> Callable[[Stream], T]:
    """Keep a function's result for as long as its stream lives."""

    def cached(stream: Stream) -> T:
        if compute not in stream.derived:
            stream.derived[compute] = compute(stream)
        known: T = stream.derived[compute]
        return known

    return cached


def take(stream: Stream, span: Span, *, pin_edges: bool) -> Fingerprint:
    tokens = stream.tokens
    # Without a neighbour, `b` would be found in `not b`. An item's own markers already say where it ends.
    lead = 1 if pin_edges and span.first > 0 and tokens[span.first] != ITEM else 0
    trail = 1 if pin_edges and span.last < len(tokens) and tokens[span.last - 1] != END_ITEM else 0
    run = tokens[span.first - lead : span.last + trail]
    distinct = [token for token in dict.fromkeys(run) if token not in MARKERS]
    counts = list(map(len, map(stream.positions.__getitem__, distinct)))
    rarest = run.index(distinct[counts.index(min(counts))])
    digest, landmark = _run_digest(stream, span, run), _token_hash(run[rarest])
    return Fingerprint(digest, length=len(run), landmark=landmark, offset=rarest, lead=lead, trail=trail)


def find(stream: Stream, fingerprint: Fingerprint) -> list[Span]:
    """Return the spans that have a fingerprint, in order. Only those around its landmark are hashed."""
    alike = _tokens_by_hash(stream).get(fingerprint.landmark, ())
    landmarks = (at for token in alike for at in stream.positions[token])
    room = len(stream.tokens) - fingerprint.length
    firsts = sorted(at - fingerprint.offset for at in landmarks if 0 <= at - fingerprint.offset <= room)
    spans = (Span(at + fingerprint.lead, at + fingerprint.length - fingerprint.trail) for at in firsts)
    return [span for span in spans if _has_fingerprint(stream, span, fingerprint)]


def _has_fingerprint(stream: Stream, span: Span, fingerprint: Fingerprint) -> bool:
    run = stream.tokens[span.first - fingerprint.lead : span.last + fingerprint.trail]
    fits = span.first < span.last and len(run) == fingerprint.length
    return fits and _run_digest(stream, span, run) == fingerprint.digest


def beside(stream: Stream, span: Span, side: Side) -> list[int]:
    """Return the positions of the tokens on one side of a span, nearest first."""
    positions = range(span.first - 1, -1, -1) if side == "before" else range(span.last, len(stream.tokens))
    return list(islice((at for at in positions if stream.tokens[at] not in MARKERS), CONTEXT_TOKENS))


def context(stream: Stream, span: Span, scope: str) -> tuple[str, str]:
    """Return a digest of each side of a span, whatever its scope is called.

    It is empty at the edge of the file, and of a list element in a data file, which may change places.
    """
    names = scope.split(".")
    element = _LIST_ELEMENT.match(scope)
    within = enclosing(stream, span, element[0]) if element else range(len(stream.tokens))

    def digest(side: Side) -> str:
        near = [stream.tokens[at] for at in beside(stream, span, side) if at in within]
        return _digest("" if token in names else token for token in near)[:8] if near else ""

    return digest("before"), digest("after")


def same_sides(anchor: CodeAnchor, stream: Stream, span: Span, scope: str) -> frozenset[Side]:
    """Return the sides on which a span has the same neighbours as the cited code had."""
    left, right = context(stream, span, scope)
    is_same: dict[Side, bool] = {"before": left == anchor.before, "after": right == anchor.after}
    return frozenset(side for side in is_same if is_same[side])


def enclosing(stream: Stream, span: Span, name: str) -> range:
    """Return the positions of the symbol of this name that holds a span, or else of the whole file."""
    for symbol in stream.named(name):
        if symbol.span.first <= span.first < symbol.span.last:
            return range(*symbol.span)
    return range(*stream.whole)


def branch(stream: Stream, span: Span) -> int:
    """Return a hash of the conditions and other headers above an item, or 0 if the span starts none."""
    if not _starts_item(stream, span.first):
        return 0
    tokens, after, arguments = stream.tokens, stream.after, _arguments(stream)
    headers = at = 0
    while at < span.first:
        # An argument is part of its header. An earlier statement is not.
        if tokens[at] == ITEM and at < after[at] <= span.first and at not in arguments:
            at = after[at]
            continue
        if tokens[at] not in MARKERS:
            headers = crc32(tokens[at].encode("utf-8", "surrogatepass"), headers)
        at += 1
    return headers & 0xFFFFFF


def items_in(stream: Stream, branch: int) -> list[Span]:
    """Return the items that stand under the same headers."""
    return _items_by_branch(stream).get(branch, [])


def _starts_item(stream: Stream, at: int) -> bool:
    return 0 <= at < len(stream.tokens) and stream.tokens[at] == ITEM


def _run_digest(stream: Stream, span: Span, run: list[str]) -> str:
    # The statement `a = 1` and the argument in `f(a=1)` have the same tokens.
    return _digest([*run, "("] if span.first in _arguments(stream) else run)


@per_stream
def _arguments(stream: Stream) -> set[int]:
    """Return the first positions of the items that follow a `(`, with only other items or groups between."""
    tokens, found = stream.tokens, set()
    for bracket in stream.positions.get("(", ()):
        at = bracket + 1
        while at < len(tokens) and tokens[at] in OPENERS and stream.after[at]:
            if tokens[at] == ITEM:
                found.add(at)
            at = stream.after[at]
    return found


@per_stream
def _items_by_branch(stream: Stream) -> dict[int, list[Span]]:
    """Do in one pass what `branch` does for one item."""
    found: dict[int, list[Span]] = {}
    headers, opened, arguments = 0, [], _arguments(stream)
    for at, token in enumerate(stream.tokens):
        if token in OPENERS:
            opened.append((at, headers))
        elif token not in CLOSERS:
            headers = crc32(token.encode("utf-8", "surrogatepass"), headers)
        elif opened:
            first, outer = opened.pop()
            if token == END_ITEM:
                found.setdefault(outer & 0xFFFFFF, []).append(Span(first, at + 1))
                headers = headers if first in arguments else outer
    return found


@per_stream
def _tokens_by_hash(stream: Stream) -> dict[int, tuple[str, ...]]:
    found: dict[int, tuple[str, ...]] = {}
    for token in stream.positions:
        hashed = _token_hash(token)
        found[hashed] = (*found[hashed], token) if hashed in found else (token,)
    return found


def _token_hash(token: str) -> int:
    """Return a hash that is too short to give a secret away."""
    return crc32(token.encode("utf-8", "surrogatepass")) & 0xFFFF


def _digest(tokens: Iterable[str]) -> str:
    return digests.sha256("\udfff".join(tokens).encode("utf-8", "surrogatepass"))[:24]
