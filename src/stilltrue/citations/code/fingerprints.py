"""Fingerprints of runs of tokens, and finding those runs again."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary
from zlib import crc32

from stilltrue.citations.anchors import Fingerprint
from stilltrue.citations.documents.stream import (
    CLOSERS,
    END_ITEM,
    ITEM,
    MARKERS,
    OPENERS,
    Span,
    Stream,
    token_hash,
)

CONTEXT_TOKENS = 12
_ELEMENT = re.compile(r"(?:.*\.)?\d+(?![^.])")

T = TypeVar("T")


def per_stream(compute: Callable[[Stream], T]) -> Callable[[Stream], T]:
    """Keep a function's result for as long as its stream lives."""
    known: WeakKeyDictionary[Stream, T] = WeakKeyDictionary()
    return lambda stream: known[stream] if stream in known else known.setdefault(stream, compute(stream))


def take(stream: Stream, span: Span, *, pin_edges: bool) -> Fingerprint:
    tokens = stream.tokens
    # Without a neighbour, `b` would be found in `not b`. An item's own markers already say where it ends.
    lead = int(pin_edges and span.first > 0 and tokens[span.first] != ITEM)
    trail = int(pin_edges and span.last < len(tokens) and tokens[span.last - 1] != END_ITEM)
    run = tokens[span.first - lead : span.last + trail]
    _, offset = min((len(stream.positions[t]), at) for at, t in enumerate(run) if t not in MARKERS)
    return Fingerprint(_run_digest(stream, span, run), len(run), token_hash(run[offset]), offset, lead, trail)


def find(stream: Stream, fingerprint: Fingerprint) -> list[Span]:
    _, length, landmark, offset, lead, trail = fingerprint
    firsts = sorted(at - offset for at in stream.landmarks.get(landmark, ()) if at >= offset)
    spans = (Span(first + lead, first + length - trail) for first in firsts)
    return [span for span in spans if is_same(stream, span, fingerprint)]


def is_same(stream: Stream, span: Span, fingerprint: Fingerprint) -> bool:
    run = stream.tokens[span.first - fingerprint.lead : span.last + fingerprint.trail]
    fits = span.first < span.last and len(run) == fingerprint.length
    return fits and _run_digest(stream, span, run) == fingerprint.digest


def before(stream: Stream, span: Span) -> list[int]:
    """Where the tokens just before a span are."""
    return _nearest(stream, range(span.first - 1, -1, -1))


def after(stream: Stream, span: Span) -> list[int]:
    return _nearest(stream, range(span.last, len(stream.tokens)))


def context(stream: Stream, span: Span, scope: str) -> tuple[str, str]:
    """A digest of each side of a span, whatever its scope is called.

    It is empty at the edge of the file, and of a list element in a data file, which may change places.
    """
    names, tokens = scope.split("."), stream.tokens
    within = range(len(tokens))
    if element := _ELEMENT.match(scope):
        within = around(stream, span, element[0])
    left, right = (
        _digest("" if tokens[at] in names else tokens[at] for at in near)[:8] if near else ""
        for side in (before(stream, span), after(stream, span))
        for near in [[at for at in side if at in within]]
    )
    return left, right


def around(stream: Stream, span: Span, name: str) -> range:
    """The positions of the symbol of this name that holds a span, or else of the whole file."""
    spans = (symbol.span for symbol in stream.named(name))
    return range(*next((each for each in spans if each.first <= span.first < each.last), stream.whole))


def branch(stream: Stream, span: Span) -> int:
    item = _items(stream).get(span.first)
    return item.branch if item else 0


def items_in(stream: Stream, branch: int) -> list[Span]:
    """The items that stand under the same headers."""
    return [Span(first, item.last) for first, item in _items(stream).items() if item.branch == branch]


def own_name(qualified: str) -> str:
    return qualified.rpartition(".")[2]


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
    """Each item by its first position."""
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
                found[first] = _Item(at + 1, outer & 0xFFFFFF, latest == "(")
                # An argument is part of its header. An earlier statement is not.
                headers = headers if latest == "(" else outer
    return found


def _nearest(stream: Stream, positions: range) -> list[int]:
    real: Iterator[int] = (at for at in positions if stream.tokens[at] not in MARKERS)
    return list(islice(real, CONTEXT_TOKENS))


def _digest(tokens: Iterable[str]) -> str:
    return hashlib.sha256("\udfff".join(tokens).encode("utf-8", "surrogatepass")).hexdigest()[:24]
