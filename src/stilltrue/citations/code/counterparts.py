"""Finds what cited code was edited into. This chooses the diff to show, and never makes code valid."""

from collections import Counter
from functools import cached_property
from posixpath import basename

from stilltrue.base.records import NamedTuple
from stilltrue.citations import diffs, languages
from stilltrue.citations.anchors import WORD, CodeAnchor, Place
from stilltrue.citations.code import accessors, fingerprints
from stilltrue.citations.code.matches import Match, MatchFinder
from stilltrue.citations.code.moves import MAX_FILES_WHEN_CHECKING
from stilltrue.citations.documents import Document
from stilltrue.citations.files import Files
from stilltrue.citations.parsing.stream import END_ITEM, Lines, Span, Stream, own_name
from stilltrue.citations.words import shared, words_of
from stilltrue.git import File

_MIN_LIKENESS = 0.65
_MIN_NAMESAKE_LIKENESS = 0.5
_MIN_WORDS = 5
_SIDE_WEIGHT = 0.35
_STARTS_TRIED = 6
_FILES_TRIED = 4
_MAX_LINES_GAINED_OR_LOST = 12
_BRACKETS = ("(", "[", "{")
_EXITS = ("return", "raise", "throw")


class Counterpart(NamedTuple):
    document: Document
    lines: Lines
    likeness: float = 0
    """The share of words that it has in common with the cited code."""
    sides: int = 0
    """How many of its two neighbours are the cited code's."""
    symbol: str = ""
    """Its name, if that is not the cited one."""

    @property
    def score(self) -> float:
        return self.likeness + _SIDE_WEIGHT * self.sides

    @property
    def is_convincing(self) -> bool:
        return self.sides > 0 and self.likeness >= _MIN_LIKENESS


class CounterpartFinder:
    def __init__(self, anchor: CodeAnchor, files: Files) -> None:
        self._anchor = anchor
        self._files = files

    @cached_property
    def cited_text(self) -> str:
        """Return the cited text. If it was too long, held a secret or was not shared, git may have it."""
        anchor = self._anchor
        # A snippet of a notebook that was read as plain text has outputs in it, and git's copy need not.
        is_raw = anchor.view == "text" and languages.format_of(anchor.path).shown
        if (anchor.snippet and not is_raw) or anchor.view == "bytes":
            return anchor.snippet
        earlier = self._files.earlier(anchor.path, anchor.blob)
        return earlier.screened(Lines(anchor.start, anchor.end)) if earlier else anchor.snippet

    def redefinition(self, match: Match, document: Document) -> Counterpart | None:
        """Return a later definition of the cited symbol, in a language where that replaces the first."""
        stream = document.view(self._anchor.view)
        later = stream and accessors.redefinition(document, stream, self._anchor.symbol, match.span)
        return Counterpart(document, stream.lines(later.span)) if stream and later else None

    def replacement(self, match: Match, document: Document) -> Counterpart | None:
        """Return the code that does the job of the cited lines, although a copy of them is still there."""
        anchor, stream = self._anchor, document.view(self._anchor.view)
        assert stream
        in_other_branch = anchor.branch and fingerprints.branch(stream, match.span) not in (0, anchor.branch)
        if in_other_branch and _is_tail_of_line(stream, match.span):
            return Counterpart(document, stream.lines(match.span))
        if match.sides:
            return None
        # If other code stands between the cited code's neighbours, this copy is only a coincidence.
        near = self.in_scope(document)
        if near and near.sides == 2 and not near.lines.overlaps(match.lines):
            return near
        if in_other_branch and (span := _similar_statement(stream, match.span, anchor.branch)):
            return Counterpart(document, stream.lines(span))
        return None

    def by_name(self, document: Document) -> Counterpart | None:
        """Return the whole file if that was cited, or else the symbol that has the cited name."""
        areas = [document.whole] if self._anchor.kind == "file" else self._lines_named(document)
        words = _count_words(self.cited_text)
        return _best([Counterpart(document, at, _likeness(words, document.excerpt(at))) for at in areas])

    def in_scope(self, document: Document) -> Counterpart | None:
        """Return the likeliest lines in the cited scope, or in the whole file if there is no scope."""
        stream, scope = document.view(self._anchor.view), self._anchor.scope
        if not stream or not scope:
            return self._by_likeness(document, [document.whole])
        return self._by_likeness(document, [stream.lines(each.span) for each in stream.named(scope)])

    def nearby(self, document: Document) -> Counterpart | None:
        """Return what the code became in its own file, where it or its scope may have been renamed."""
        if self._anchor.kind == "symbol":
            return self._renamed(document)
        if near := self.in_scope(document):
            return near
        near = self._by_likeness(document, [document.whole])
        return near if near and near.is_convincing else None

    def candidate_paths(self) -> set[str]:
        """Return the other files that may hold the code edited: under its name, or as its renamed file."""
        anchor, search = self._anchor, self._files.search
        found: list[set[str]] = []
        if parts := WORD.findall(anchor.name):
            # A symbol may have left its class, or become private or public, on its way.
            name = _bare_name(anchor.symbol)
            spellings = [parts, [name], [f"_{name}"]] if name else [parts]
            found = search.holding(anchor.path, spellings, MAX_FILES_WHEN_CHECKING)
        elif not self._files.tree.exists(anchor.path):
            # An edit may have taken any one word away, so each half of them is looked for.
            own = anchor.probes[0].words if anchor.probes else ()
            queries = [*(probe.defines for probe in anchor.probes), own[0::2], own[1::2]]
            found = [search.named(basename(anchor.path))]
            found += search.holding(
                anchor.path, [query for query in queries if query], MAX_FILES_WHEN_CHECKING
            )
        few = (paths for paths in found if len(paths) <= MAX_FILES_WHEN_CHECKING)
        return set().union(*few) - {anchor.path, *(twin.path for twin in anchor.twins)}

    def in_other_files(self, paths: set[str]) -> Counterpart | None:
        """Return the best counterpart in these files, or None if two are equally good."""
        found = [each for document in self._likeliest(paths) if (each := self._in_other_file(document))]
        found.sort(key=lambda each: -each.score)
        if not found or (len(found) > 1 and found[0].score == found[1].score):
            return None
        return found[0]

    def in_renamed_file(self, path: str, *, by_name: bool = False) -> Counterpart | None:
        """Return the code with the cited name, or else place, in what git takes for the cited file."""
        document = self._files.document(path) if path else None
        if not document or MatchFinder(self._anchor).find(document):
            return None
        return self.by_name(document) or (None if by_name else self.nearby(document))

    def diff(self, counterpart: Counterpart | None) -> str:
        """Return a short diff from the cited text to a counterpart, or to nothing."""
        anchor = self._anchor
        old = diffs.lines_of(self.cited_text, anchor.start)
        new = (
            diffs.lines_of(counterpart.document.screened(counterpart.lines), counterpart.lines.start)
            if counterpart
            else []
        )
        if languages.format_of(anchor.path).shown:
            # The blank lines stand for a notebook's outputs, which come and go.
            old, new = ([line for line in lines if line.text] for lines in (old, new))
        stream = counterpart.document.view(anchor.view) if counterpart else None
        terms = [term for ground in anchor.evidence if ground.role == "cited" for term in ground.terms]

        def weigh(row: diffs.Row) -> float:
            """Put the lines that have the sentence's words first, and comments last."""
            tokens, line = (
                (stream, row.number) if row.sign == "+" else (self._cited_code, row.number - anchor.start + 1)
            )
            is_code = not tokens or tokens.span(Lines(line, line))
            return 1 + len(shared(words_of([row.text]), terms)) if is_code else 0

        return diffs.short(diffs.compare(old, new), weigh)

    @cached_property
    def _cited_code(self) -> Stream | None:
        """Return the tokens of the cited text, read as a file of its own."""
        from textwrap import dedent  # A hook that finds the code unchanged does not pay for it.

        document = Document(File(self._anchor.path, dedent(self.cited_text).encode()))
        return document.view("code") if self._anchor.view == "code" else None

    @cached_property
    def _code_words(self) -> set[str]:
        """Return the words of the cited text, without those of its comments."""
        stream = self._cited_code
        return set(WORD.findall(" ".join(stream.content(stream.whole)) if stream else self.cited_text))

    def by_content(self, paths: set[str]) -> Counterpart | None:
        """Return a symbol that has much of the cited one's code, and has its name or is new in its file."""
        anchor, name = self._anchor, _bare_name(self._anchor.symbol)
        if anchor.kind != "symbol" or anchor.view != "code" or len(self._code_words) < _MIN_WORDS:
            return None
        earlier = self._files.earlier(anchor.path, anchor.blob)
        before = earlier.view("code") if earlier else None
        found = []
        for document in filter(None, [self._files.document(anchor.path), *self._likeliest(paths)]):
            stream, is_cited_file = document.view("code"), document.path == anchor.path
            for symbol in stream.symbols if stream and not MatchFinder(anchor).find(document) else ():
                was_there = is_cited_file and (not before or before.named(symbol.name))
                is_namesake = _bare_name(symbol.name) == name
                if not stream or was_there or not (is_namesake or is_cited_file) or symbol.role == "mention":
                    continue
                has = set(WORD.findall(" ".join(stream.content(symbol.span))))
                likeness = 2 * len(has & self._code_words) / (len(has) + len(self._code_words))
                if likeness >= (_MIN_NAMESAKE_LIKENESS if is_namesake else _MIN_LIKENESS):
                    found.append(
                        Counterpart(document, stream.lines(symbol.span), likeness, symbol=symbol.name)
                    )
        return _best(found)

    def _lines_named(self, document: Document) -> list[Lines]:
        stream = document.view(self._anchor.view)
        return [stream.lines(symbol.span) for symbol in stream.named(self._anchor.symbol)] if stream else []

    def _renamed(self, document: Document) -> Counterpart | None:
        """Return a symbol much like the cited one, in its place or in a scope that has been renamed."""
        anchor, stream = self._anchor, document.view(self._anchor.view)
        if not stream:
            return None
        words, found = _count_words(self.cited_text), []
        scope_is_gone = anchor.scope and not stream.named(anchor.scope)
        for name, _, span in stream.symbols:
            scope, lines = stream.scope_of(span), stream.lines(span)
            sides = len(fingerprints.same_sides(anchor, stream, span, scope))
            is_in_place = sides and scope == anchor.scope
            is_in_new_scope = scope_is_gone and Place(document.path, scope) not in anchor.twins
            if is_in_place or (is_in_new_scope and own_name(name) == own_name(anchor.symbol)):
                likeness = _likeness(words, document.excerpt(lines))
                found.append(Counterpart(document, lines, likeness, sides=sides, symbol=name))
        return _best([each for each in found if each.likeness >= _MIN_LIKENESS])

    def _likeliest(self, paths: set[str]) -> list[Document]:
        """Return the few files that have most of the cited words. The others are not worth parsing."""
        words = self._code_words
        documents = filter(None, map(self._files.document, sorted(paths)))
        counted = [(sum(word in (each.text or "") for word in words), each) for each in documents]
        counted.sort(key=lambda pair: -pair[0])
        return [each for count, each in counted[:_FILES_TRIED] if words and count >= len(words) / 2]

    def _in_other_file(self, document: Document) -> Counterpart | None:
        anchor = self._anchor
        # The very same code is here only if it was not followed, and then it is a coincidence.
        if MatchFinder(anchor).find(document):
            return None
        has_name = anchor.symbol or anchor.kind == "file"
        found = self.by_name(document) if has_name else self.in_scope(document)
        if not found or found.likeness < _MIN_LIKENESS:
            return None
        return found if has_name or anchor.scope or found.sides else None

    def _by_likeness(self, document: Document, areas: list[Lines]) -> Counterpart | None:
        """Return the lines that are most like the cited ones, or that stand between the same neighbours."""
        anchor = self._anchor
        stream = document.view(anchor.view) or document.view("text")
        if not stream:
            return None
        cited = self.cited_text.split("\n")[max(anchor.margin, 0) :] or [""]
        words, first_words = _count_words("\n".join(cited)), _count_words(cited[0])
        length = anchor.end - anchor.start - anchor.margin
        twins = [stream.lines(span) for span in fingerprints.find(stream, anchor.fingerprint)]

        def start_score(line: int) -> float:
            span = stream.span(Lines(line, line))
            if not span or stream.lines(span).start != line:
                return -1
            likeness = _likeness(first_words, document.lines[line - 1])
            sides = fingerprints.same_sides(anchor, stream, span, stream.scope_of(span))
            return 1 + likeness if "before" in sides else likeness

        def measure(lines: Lines) -> Counterpart | None:
            span, ends_on_code = stream.span(lines), stream.span(Lines(lines.end, lines.end))
            if not span or not ends_on_code or stream.lines(span).start != lines.start:
                return None
            sides = len(fingerprints.same_sides(anchor, stream, span, stream.scope_of(span)))
            # The very same code among other neighbours is a twin, not what the cited code became.
            if sides < 2 and any(map(lines.overlaps, twins)):
                return None
            return Counterpart(document, lines, _likeness(words, document.excerpt(lines)), sides)

        tried = []
        for area in areas:
            starts = sorted(range(area.start, area.end + 1), key=start_score, reverse=True)
            for start in starts[:_STARTS_TRIED]:
                shortest = max(start, start + length - _MAX_LINES_GAINED_OR_LOST)
                longest = min(area.end, start + length + _MAX_LINES_GAINED_OR_LOST)
                tried += [measure(Lines(start, end)) for end in range(shortest, longest + 1)]
        return _best([each for each in tried if each and each.score >= _MIN_LIKENESS])


def _bare_name(symbol: str) -> str:
    return own_name(symbol).lstrip("_#")


def _best(found: list[Counterpart]) -> Counterpart | None:
    return max(found, key=lambda each: each.score, default=None)


def _is_tail_of_line(stream: Stream, span: Span) -> bool:
    """Return whether a statement ends another on the same line, as `send()` does in `if (ready) send()`."""
    before = fingerprints.beside(stream, span, "before")
    if not before or stream.tokens[span.first - 1] == END_ITEM:
        return False
    return stream.ends[before[0]] == stream.lines(span).start and stream.tokens[before[0]] not in _BRACKETS


def _similar_statement(stream: Stream, copy: Span, branch: int) -> Span | None:
    """Return another statement in a branch that leaves as this one does, or assigns to the same target."""
    cited = stream.content(copy)
    target = cited[: cited.index("=") + 1] if "=" in cited else []
    for span in fingerprints.items_in(stream, branch):
        other = stream.content(span)
        both_leave = other[:1] == cited[:1] and cited[0] in _EXITS
        both_assign = target and other[: len(target)] == target
        if (both_leave or both_assign) and not span.first <= copy.first < span.last:
            return span
    return None


def _count_words(text: str) -> Counter[str]:
    return Counter(WORD.findall(text))


def _likeness(words: Counter[str], text: str) -> float:
    others = _count_words(text)
    return 2 * (words & others).total() / (words.total() + others.total() or 1)
