"""Takes fingerprints of runs of tokens and of their surroundings, and finds those runs again."""

import hashlib
import re
from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary
from zlib import crc32

from stilltrue.citations.anchors import CodeAnchor, Fingerprint, Side
from stilltrue.citations.parsing.stream import CLOSERS, END_ITEM, ITEM, MARKERS, OPENERS, Span, Stream

CONTEXT_TOKENS = 12
_LIST_ELEMENT = re.compile(r"(?:.*\.)?\d+(?![^.])")

T = TypeVar("T")


def per_stream(compute: Callable[[Stream], T]) -> Callable[[Stream], T]:
    """Keep a function's result for as long as its stream lives."""
    known: WeakKeyDictionary[Stream, T] = WeakKeyDictionary()

    def cached(stream: Stream) -> T:
        if stream not in known:
            known[stream] = compute(stream)
        return known[stream]

    return cached


def take(stream: Stream, span: Span, *, pin_edges: bool) -> Fingerprint:
    tokens = stream.tokens
    # Without a neighbour, `b` would be found in `not b`. An item's own markers already say where it ends.
    lead = 1 if pin_edges and span.first > 0 and tokens[span.first] != ITEM else 0
    trail = 1 if pin_edges and span.last < len(tokens) and tokens[span.last - 1] != END_ITEM else 0
    run = tokens[span.first - lead : span.last + trail]
    _, rarest = min((len(stream.positions[t]), at) for at, t in enumerate(run) if t not in MARKERS)
    digest, landmark = _run_digest(stream, span, run), _token_hash(run[rarest])
    return Fingerprint(digest, length=len(run), landmark=landmark, offset=rarest, lead=lead, trail=trail)


def find(stream: Stream, fingerprint: Fingerprint) -> list[Span]:
    """Return the spans that have a fingerprint, in order. Only those around its landmark are hashed."""
    landmarks = _positions_by_hash(stream).get(fingerprint.landmark, ())
    firsts = sorted(at - fingerprint.offset for at in landmarks if at >= fingerprint.offset)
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
    item = _items(stream).get(span.first)
    return item.branch if item else 0


def items_in(stream: Stream, branch: int) -> list[Span]:
    """Return the items that stand under the same headers."""
    return [Span(first, item.last) for first, item in _items(stream).items() if item.branch == branch]


def _run_digest(stream: Stream, span: Span, run: list[str]) -> str:
    # The statement `a = 1` and the argument in `f(a=1)` have the same tokens.
    item = _items(stream).get(span.first)
    return _digest([*run, "("] if item and item.is_argument else run)


class _Item(NamedTuple):
    last: int
    branch: int
    is_argument: bool


@per_stream
def _items(stream: Stream) -> dict[int, _Item]:
    """Return each item by its first position."""
    found, opened = {}, []
    headers, latest = 0, ""
    for at, token in enumerate(stream.tokens):
        if token in OPENERS:
            opened.append((at, headers, latest))
            latest = ""
        elif token not in CLOSERS:
            headers, latest = crc32(token.encode("utf-8", "surrogatepass"), headers), token
        elif opened:
            first, outer, latest = opened.pop()
            if token == END_ITEM:
                found[first] = _Item(last=at + 1, branch=outer & 0xFFFFFF, is_argument=latest == "(")
                # An argument is part of its header. An earlier statement is not.
                headers = headers if latest == "(" else outer
    return found


@per_stream
def _positions_by_hash(stream: Stream) -> dict[int, list[int]]:
    found: dict[int, list[int]] = {}
    for token, positions in stream.positions.items():
        found.setdefault(_token_hash(token), []).extend(positions)
    return found


def _token_hash(token: str) -> int:
    """Return a hash that is too short to give a secret away."""
    return crc32(token.encode("utf-8", "surrogatepass")) & 0xFFFF


def _digest(tokens: Iterable[str]) -> str:
    return hashlib.sha256("\udfff".join(tokens).encode("utf-8", "surrogatepass")).hexdigest()[:24]
