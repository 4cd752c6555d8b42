"""Holds a file as a flat run of tokens, from which everything that does not count has been left out.

Structure is kept as markers among the tokens. An *item* is something that stands on its own: a statement,
an element of a list, a key with its value. A *group* is any other nesting, such as `a + b` in `(a + b) * c`.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate
from typing import Any, Literal, NamedTuple

# Decoded text never holds a lone surrogate, so no token can pass for a marker.
ITEM, END_ITEM, GROUP, END_GROUP = "\ud800", "\ud801", "\ud802", "\ud803"
OPENERS = frozenset((ITEM, GROUP))
CLOSERS = frozenset((END_ITEM, END_GROUP))
MARKERS = OPENERS | CLOSERS
MAX_DEPTH = 300
MAX_TOKENS = 1_500_000
_MAX_SCOPE_CHARACTERS = 1000
_BODIES = ("block", "_body", "compound_statement", "declaration_list", "do_group")

Role = Literal["function", "type", "value", "mention"]
"""A mention, such as a prototype or a Rust `impl`, gives way to a definition of the same name."""


class Unparsable(Exception):
    """The file can only be read as plain text."""


class TooCostly(Unparsable):
    """The file may be sound, but it passes a limit on memory or time. The message says which."""


class Lines(NamedTuple):
    start: int
    end: int

    def overlaps(self, other: "Lines") -> bool:
        return self.start <= other.end and other.start <= self.end


class Span(NamedTuple):
    """A span is the run of tokens that the slice `first:last` gives."""

    first: int
    last: int


class Symbol(NamedTuple):
    name: str
    """The qualified name, as in `Client.send`."""
    role: Role
    span: Span


class Stream:
    def __init__(self) -> None:
        self.tokens: list[str] = []
        self.starts: list[int] = []
        self.ends: list[int] = []
        self.symbols: list[Symbol] = []
        self.errors: list[Lines] = []
        # A grammar's reader notes these three for the choice of evidence. No fingerprint depends on them.
        self.kinds: dict[int, str] = {}
        """The type of node that each opening marker stands for."""
        self.statements: set[int] = set()
        """The positions at which the children of a block or a body start."""
        self.annotations: dict[int, int] = {}
        """The end of each type annotation, by its start."""
        self.derived: dict[object, Any] = {}
        """What `per_stream` functions have made of it."""

    def add(self, token: str, start: int, end: int | None = None) -> None:
        self.tokens.append(token)
        self.starts.append(start)
        self.ends.append(end or start)

    def close(self, marker: str = END_ITEM, line: int = 0) -> None:
        """End an item or a group, on the line of the latest token or on a later one."""
        self.add(marker, max(line, self.ends[-1]))

    def pop(self) -> str:
        del self.starts[-1], self.ends[-1]
        return self.tokens.pop()

    def define(self, name: str, role: Role, first: int) -> None:
        """Name the tokens from `first` to the latest."""
        self.symbols.append(Symbol(name, role, Span(first, len(self.tokens))))

    @property
    def whole(self) -> Span:
        return Span(0, len(self.tokens))

    def lines(self, span: Span) -> Lines:
        return Lines(min(self.starts[span.first : span.last]), max(self.ends[span.first : span.last]))

    def content(self, span: Span) -> list[str]:
        """Return the tokens of a span, without the markers."""
        return [token for token in self.tokens[span.first : span.last] if token not in MARKERS]

    def has_error_on(self, lines: Lines) -> bool:
        return any(map(lines.overlaps, self.errors))

    def near(self, lines: Lines) -> range:
        """Return a run of positions that takes in every token on some lines."""
        latest_ends, earliest_starts = self._line_bounds
        return range(bisect_left(latest_ends, lines.start), bisect_right(earliest_starts, lines.end))

    def span(self, lines: Lines) -> Span | None:
        """Return the tokens on some lines, with the markers that open the first and close the last."""
        tokens, near = self.tokens, self.near(lines)

        def is_on_lines(at: int) -> bool:
            start, end = max(self.starts[at], lines.start), min(self.ends[at], lines.end)
            return start <= end and tokens[at] not in MARKERS

        first = next(filter(is_on_lines, near), None)
        if first is None:
            return None
        last = next(filter(is_on_lines, reversed(near))) + 1
        while first and tokens[first] != ITEM and tokens[first - 1] in OPENERS:
            first -= 1
        # Whatever opened in the span and ends with it is closed too, so that an addition to it is a change.
        still_open = self.unmatched(Span(first, last))[1]
        ended = False
        while last < len(tokens) and tokens[last] in CLOSERS and (still_open > 0 or not ended):
            ended = ended or tokens[last] == END_ITEM
            still_open -= 1
            last += 1
        return Span(first, last)

    def unmatched(self, span: Span) -> tuple[int, int]:
        """Count the markers that close what opened before the span, and those that stay open after it."""
        closed = opened = 0
        for token in self.tokens[span.first : span.last]:
            if token in OPENERS:
                opened += 1
            elif token in CLOSERS and opened:
                opened -= 1
            elif token in CLOSERS:
                closed += 1
        return closed, opened

    def named(self, name: str) -> list[Symbol]:
        """Return the definitions with exactly this qualified name, or else the mentions."""
        return _prefer_definitions(s for s in self._by_last_name.get(own_name(name), ()) if s.name == name)

    def with_own_name(self, name: str) -> list[Symbol]:
        """Return the symbols of this name in any scope."""
        return self._by_last_name.get(name, [])

    def lookup(self, name: str) -> list[Symbol]:
        """Return what `named` does, but let the outer parts of the name be left out."""
        candidates = self._by_last_name.get(own_name(name), ())
        return self.named(name) or _prefer_definitions(s for s in candidates if s.name.endswith(f".{name}"))

    def scope_of(self, span: Span) -> str:
        return self.locate(span)[1]

    def locate(self, span: Span) -> tuple[list[Symbol], str]:
        """Return the symbols that are exactly this span, and the name of the innermost one around it."""
        ordered, firsts, parents = self._nesting
        exact: list[Symbol] = []
        at = bisect_right(firsts, span.first) - 1
        while at >= 0:
            symbol = ordered[at]
            if symbol.span == span:
                exact.append(symbol)
            elif symbol.span.last >= span.last:
                return exact, symbol.name
            at = parents[at]
        return exact, ""

    @cached_property
    def positions(self) -> dict[str, list[int]]:
        found: defaultdict[str, list[int]] = defaultdict(list)
        for at, token in enumerate(self.tokens):
            if token not in MARKERS:
                found[token].append(at)
        return dict(found)

    @cached_property
    def after(self) -> list[int]:
        """Return, at the position of each opening marker, the position after its closing one."""
        found, opened = [0] * len(self.tokens), []
        for at, token in enumerate(self.tokens):
            if token in OPENERS:
                opened.append(at)
            elif token in CLOSERS and opened:
                found[opened.pop()] = at + 1
        return found

    @cached_property
    def _line_bounds(self) -> tuple[list[int], list[int]]:
        """Return for each position the last line up to it, and the first line from it on.

        Both are in order, and so can be searched, even where tokens are not, as round a heredoc.
        """
        starts, ends = self.starts, self.ends
        if starts == sorted(starts) and ends == sorted(ends):
            return ends, starts
        return list(accumulate(ends, max)), list(accumulate(reversed(starts), min))[::-1]

    @cached_property
    def _by_last_name(self) -> dict[str, list[Symbol]]:
        found: dict[str, list[Symbol]] = {}
        for symbol in self.symbols:
            found.setdefault(own_name(symbol.name), []).append(symbol)
        return found

    @cached_property
    def _nesting(self) -> tuple[list[Symbol], list[int], list[int]]:
        """Return the symbols in order, with the first position of each and the index of the one around it."""
        ordered = sorted(self.symbols, key=lambda symbol: (symbol.span.first, -symbol.span.last))
        parents: list[int] = []
        for at, symbol in enumerate(ordered):
            parent = at - 1
            while parent >= 0 and ordered[parent].span.last < symbol.span.last:
                parent = parents[parent]
            parents.append(parent)
        return ordered, [symbol.span.first for symbol in ordered], parents


Comments = list[tuple[int, str]]
"""The first line and the text of each comment."""


class Views:
    """This is what a reader makes of a file. Few citations need the comments, so those are left as text."""

    def __init__(
        self, streams: dict[str, Stream], comments: Comments | None = None, refusal: str = ""
    ) -> None:
        self.streams = streams
        self.comments = comments
        self.refusal = refusal
        """The limit that kept the file from being read, if one did."""

    def pack(self) -> tuple[Any, ...]:
        """Return it as the plain data that `marshal` can carry."""
        streams = {}
        for name, each in self.streams.items():
            symbols = [(symbol.name, symbol.role, *symbol.span) for symbol in each.symbols]
            notes = each.kinds, each.statements, each.annotations
            streams[name] = each.tokens, each.starts, each.ends, symbols, list(map(tuple, each.errors)), notes
        return streams, self.comments, self.refusal

    @staticmethod
    def unpack(packed: Any) -> "Views":
        views = Views({}, *packed[1:])
        for name, fields in packed[0].items():
            stream = views.streams[name] = Stream()
            stream.tokens, stream.starts, stream.ends, symbols, errors, notes = fields
            stream.symbols = [
                Symbol(symbol, role, Span(first, last)) for symbol, role, first, last in symbols
            ]
            stream.errors = [Lines(*each) for each in errors]
            stream.kinds, stream.statements, stream.annotations = notes
        return views


def is_body_type(kind: str) -> bool:
    """Return whether the children of this type of node are statements or members, in any grammar."""
    return kind.endswith(_BODIES) and not kind.endswith("parameter_declaration_list")


def qualify(scope: str, name: str) -> str:
    # Every symbol in a scope holds a copy of its name.
    if len(scope) > _MAX_SCOPE_CHARACTERS:
        raise Unparsable
    return f"{scope}.{name}" if scope else name


def own_name(name: str) -> str:
    """Return the last part of a qualified name."""
    return name.rpartition(".")[2]


def _prefer_definitions(symbols: Iterable[Symbol]) -> list[Symbol]:
    found = list(symbols)
    return [symbol for symbol in found if symbol.role != "mention"] or found
