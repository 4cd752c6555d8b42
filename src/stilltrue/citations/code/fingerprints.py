"""Fingerprints of runs of tokens, and finding those runs again."""

import hashlib
from collections.abc import Iterable, Iterator
from itertools import islice

from stilltrue.citations.anchors import Fingerprint
from stilltrue.citations.documents.stream import END_ITEM, ITEM, MARKERS, Span, Stream, token_hash

CONTEXT_TOKENS = 12


def take(stream: Stream, span: Span, *, pin_edges: bool) -> Fingerprint:
    tokens = stream.tokens
    # Without a neighbour, `b` would be found in `not b`. An item's own markers already say where it ends.
    lead = int(pin_edges and span.first > 0 and tokens[span.first] != ITEM)
    trail = int(pin_edges and span.last < len(tokens) and tokens[span.last - 1] != END_ITEM)
    run = tokens[span.first - lead : span.last + trail]
    _, offset = min((len(stream.positions[t]), at) for at, t in enumerate(run) if t not in MARKERS)
    return Fingerprint(_digest(run), len(run), token_hash(run[offset]), offset, lead, trail)


def find(stream: Stream, fingerprint: Fingerprint) -> list[Span]:
    _, length, landmark, offset, lead, trail = fingerprint
    firsts = sorted(at - offset for at in stream.landmarks.get(landmark, ()) if at >= offset)
    spans = (Span(first + lead, first + length - trail) for first in firsts)
    return [span for span in spans if is_same(stream, span, fingerprint)]


def is_same(stream: Stream, span: Span, fingerprint: Fingerprint) -> bool:
    run = stream.tokens[span.first - fingerprint.lead : span.last + fingerprint.trail]
    return span.first < span.last and len(run) == fingerprint.length and _digest(run) == fingerprint.digest


def before(stream: Stream, span: Span) -> list[int]:
    """Where the tokens just before a span are."""
    return _nearest(stream, range(span.first - 1, -1, -1))


def after(stream: Stream, span: Span) -> list[int]:
    return _nearest(stream, range(span.last, len(stream.tokens)))


def context(stream: Stream, span: Span) -> tuple[str, str]:
    """A digest of each side of a span. It is empty at the edge of the file."""
    left, right = (
        _digest(stream.tokens[at] for at in side)[:8] if side else ""
        for side in (before(stream, span), after(stream, span))
    )
    return left, right


def _nearest(stream: Stream, positions: range) -> list[int]:
    real: Iterator[int] = (at for at in positions if stream.tokens[at] not in MARKERS)
    return list(islice(real, CONTEXT_TOKENS))


def _digest(tokens: Iterable[str]) -> str:
    return hashlib.sha256("\udfff".join(tokens).encode("utf-8", "surrogatepass")).hexdigest()[:24]
