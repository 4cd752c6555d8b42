"""Follows cited code to another symbol or file, and chooses beforehand what will be evidence of such a move.

The same tokens somewhere else prove little: `return None` is everywhere. Only distinctive code is its own
evidence. Other code needs a *route*: the name of its symbol, a neighbour, or the definitions of its file.
A *probe* stores one route. A *twin* is a place where the code already stood, so it is never a move.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from posixpath import basename
from typing import Literal

from stilltrue.citations import languages
from stilltrue.citations.anchors import SIDES, WORD, CodeAnchor, Place, Probe, Side, hash_name, is_hash
from stilltrue.citations.code import fingerprints, phrases
from stilltrue.citations.code.matches import Match, MatchFinder
from stilltrue.citations.documents import Document
from stilltrue.citations.files import Files
from stilltrue.citations.parsing.stream import END_ITEM, ITEM, MARKERS, Span, Stream, own_name

MAX_FILES_WHEN_CITING = 40
"""The files parsed for one route. Code that is more common than this is not followed by that route."""
MAX_FILES_WHEN_CHECKING = 2 * MAX_FILES_WHEN_CITING
"""The repository may have grown since the citation was made."""
MAX_TWINS = 20
_MAX_EXTRA_FILES = 6
_MAX_PROBE_WORDS = 5
_MIN_WORDS_IN_STATEMENT = 5
_MIN_WORDS_IN_DEFINITION = 3
_IMPORTS = frozenset(["from", "import", "include", "package", "require", "require_relative", "use", "using"])
_COMMON_WORDS = frozenset(
    """
    and app args assert async await bool boolean break case catch char class cls const continue def
    default elif else end err error except export false final fmt for func function index init int
    isinstance kwargs len let log logger main mut name new nil none not null object override pass print
    private protected pub public raise range return run self setup static str string struct super test
    this throw true try type undefined value var void while with yield
    """.split()
)

Routes = dict[Probe, set[str]]
"""The files to look in for each probe."""


class MoveFinder:
    def __init__(self, anchor: CodeAnchor, files: Files) -> None:
        self._anchor = anchor
        self._files = files
        self._matches = MatchFinder(anchor)
        self._cited = Place(anchor.path, anchor.scope)

    def routes(self) -> Routes:
        return self._routes(self._anchor.probes, MAX_FILES_WHEN_CHECKING)

    def whole_file(self) -> str:
        """Return the path to which the cited file has moved just as it was cited. Nothing is parsed."""
        anchor, tree = self._anchor, self._files.tree
        if not anchor.probes or is_hash(anchor.symbol) or is_hash(anchor.scope) or tree.exists(anchor.path):
            return ""
        path = self._files.renames.only_holder(anchor.path, anchor.blob)
        if not self._may_be_new_path(path) or languages.format_of(path) != languages.format_of(anchor.path):
            return ""
        if all(probe.route == "filename" for probe in anchor.probes) and basename(path) != basename(
            anchor.path
        ):
            return ""
        # A twin whose file is gone too may be what we are looking at.
        place, gone = Place(path, anchor.scope), (twin for twin in anchor.twins if not tree.exists(twin.path))
        return "" if any(_likeness(place, twin) >= _likeness(place, self._cited) for twin in gone) else path

    def renamed_file(self) -> tuple[str, bool]:
        """Return what git takes the cited file to be renamed to, and whether it is more than a likeness."""
        path, is_exact = self._files.renames.by_git(self._anchor.path)
        return (path, is_exact) if self._may_be_new_path(path) else ("", False)

    def routes_to(self, path: str) -> Routes:
        """Return the routes that lead to one file, with no search."""
        has_same_name = basename(path) == basename(self._anchor.path)
        return {probe: {path} for probe in self._anchor.probes if probe.route != "filename" or has_same_name}

    def _may_be_new_path(self, path: str) -> bool:
        """Return whether a file is in the cited one's language, and did not have the code already."""
        is_alike = languages.format_of(path).family == languages.format_of(self._anchor.path).family
        return bool(path) and is_alike and all(twin.path != path for twin in self._anchor.twins)

    def follow(self, routes: Routes) -> list[Match]:
        """Return the best places that the code may have moved to. More than one means that they are equal."""
        anchor = self._anchor
        found = self._matches_in({anchor.path}.union(*routes.values()))
        places = {
            match.place
            for match in found
            if match.place not in (self._cited, *anchor.twins)
            and any(self._is_on(probe, match) and not self._stayed_behind(probe, match) for probe in routes)
        }
        if not places:
            return []
        # A twin that has left its place may be what we are looking at.
        moved_twins = [twin for twin in anchor.twins if not self._stands_at(twin)]
        ranked: dict[tuple[int, ...], list[Match]] = {}
        for place in places:
            likeness = _likeness(place, self._cited)
            if any(_likeness(place, twin) >= likeness for twin in moved_twins):
                continue
            if chosen := self._matches.pick([match for match in found if match.place == place]):
                ranked.setdefault((*likeness, len(self._neighbours(chosen))), []).append(chosen)
        return sorted(ranked[max(ranked)]) if ranked else []

    def with_twins(self, probes: Sequence[Probe], span: Span, extra: Probe | None = None) -> CodeAnchor:
        """Return the anchor with its twins, and with those of the probes for which it is not too common.

        `span` is the cited code. The twins that `extra` finds are on no route today, but their neighbours
        may change.
        """
        routes = self._routes([*probes, extra] if extra else probes, MAX_FILES_WHEN_CITING)
        extra_paths = routes.pop(extra, set()) if extra else set()
        paths = set().union(*routes.values())
        if len(extra_paths) <= _MAX_EXTRA_FILES:
            paths |= extra_paths
        paths = {self._anchor.path, *self._may_have_copy(paths - {self._anchor.path}, span)}
        others = [match for match in self._matches_in(paths) if match.place != self._cited]
        on_route = {probe: {match.place for match in others if self._is_on(probe, match)} for probe in routes}
        kept = {probe: places for probe, places in on_route.items() if len(places) <= MAX_TWINS}
        twins = {match.place for match in others}
        if len(twins) > MAX_TWINS:
            twins = set().union(*kept.values())
        return self._anchor._replace(probes=tuple(kept), twins=tuple(sorted(twins)))

    def _may_have_copy(self, paths: set[str], span: Span) -> Iterable[str]:
        """Return those of some files that are worth parsing for a copy of the cited code."""
        if not paths or self._anchor.view != "code":
            return paths
        document = self._files.require(self._anchor.path)
        stream, text = document.view("code"), self._files.search.text
        if not stream:
            return paths
        written = document.excerpt(stream.lines(span))
        unsure = [path for path in paths if written not in text(path)]
        wanted = phrases.of_code(document, stream, span) if unsure else []
        return paths.difference(path for path in unsure if not phrases.are_in(text(path), wanted))

    def _routes(self, probes: Sequence[Probe], max_files: int) -> Routes:
        """Find the files for each probe, leaving out the probes that have too many."""
        path, search = self._anchor.path, self._files.search
        by_words = [probe for probe in probes if probe.route != "filename"]
        holders = search.holding(path, [probe.words for probe in by_words], max_files)
        found = dict(zip(by_words, holders, strict=True))
        for probe in probes:
            if probe.route == "filename":
                found[probe] = search.named(basename(path), probe.words)
        return {probe: paths for probe, paths in found.items() if len(paths) <= max_files}

    def _matches_in(self, paths: Iterable[str]) -> list[Match]:
        documents = filter(None, map(self._files.document, sorted(paths)))
        return [match for document in documents for match in self._matches.find(document)]

    def _stands_at(self, place: Place) -> bool:
        return any(match.place == place for match in self._matches_in([place.path]))

    def _neighbours(self, match: Match) -> set[Side]:
        """Return the sides on which a match has the cited neighbour. The edge of a file is no evidence."""
        return {side for side in match.sides if getattr(self._anchor, side)}

    def _is_on(self, probe: Probe, match: Match) -> bool:
        """Return whether a match has the evidence that a probe's route asks for."""
        anchor, scope = self._anchor, match.place.scope
        document = self._files.document(match.place.path)
        stream = document.view(anchor.view) if document else None
        if not document or not stream:
            return False
        if probe.route in ("file", "filename"):
            return scope == anchor.scope and all(_defines(stream, name) for name in probe.defines)
        # In a data file the keys above a value are its meaning.
        if document.format.is_data and not self._matches.has_cited_keys(scope):
            return False
        if probe.route == "scope":
            is_method = "." in anchor.scope and document.path == anchor.path and not document.format.is_data
            is_in_renamed_class = is_method and own_name(scope) == own_name(anchor.scope)
            return scope == anchor.scope or (is_in_renamed_class and bool(match.sides))
        return probe.route == "code" or probe.route in self._neighbours(match)

    def _stayed_behind(self, probe: Probe, match: Match) -> bool:
        """Return whether a route's evidence is still in the cited file, and so did not move with the code."""
        anchor = self._anchor
        document = self._files.document(anchor.path)
        stream = document.view(anchor.view) if document else None
        scopes = stream.named(anchor.scope) if stream else []
        if match.place.scope == anchor.scope and any(each.role == "function" for each in scopes):
            return True  # The function was rewritten, and the match is a copy of its earlier text.
        if probe.route == "code":
            return False
        if probe.route in ("file", "filename"):
            return self._files.tree.exists(anchor.path)
        if probe.route == "scope" and match.place.scope != anchor.scope:
            # Only the outer part of the name differs, so the class must have been renamed.
            return not stream or bool(stream.named(anchor.scope.rpartition(".")[0]))
        if probe.route == "scope":
            return bool(scopes) and basename(match.place.path) != basename(anchor.path)
        if not stream:
            return False
        # The route is a neighbour, so look for it beside each gap between statements.
        areas = [each.span for each in scopes] if anchor.scope else [stream.whole]
        positions = (at for area in areas for at in range(*area))
        gaps = (Span(at, at) for at in positions if stream.tokens[at] in (ITEM, END_ITEM))
        return any(probe.route in fingerprints.same_sides(anchor, stream, gap, anchor.scope) for gap in gaps)


def restore_names(anchor: CodeAnchor, files: Files) -> CodeAnchor:
    """Find again the names that were shared as hashes, in the cited file or those that it may have become."""
    if not is_hash(anchor.symbol) and not is_hash(anchor.scope):
        return anchor
    paths = [anchor.path]
    if not files.tree.exists(anchor.path):
        paths = sorted(set().union(*MoveFinder(anchor, files).routes().values()))
    names: dict[str, str] = {}
    for document in filter(None, map(files.document, paths)):
        if stream := document.view(anchor.view):
            # Two names can have one hash, so the nearest to the cited lines is taken.
            nearest = sorted(
                stream.symbols, key=lambda each: abs(stream.lines(each.span).start - anchor.start)
            )
            for symbol in nearest:
                names.setdefault(hash_name(symbol.name), symbol.name)
    symbol_name, scope = names.get(anchor.symbol, anchor.symbol), names.get(anchor.scope, anchor.scope)
    return anchor._replace(symbol=symbol_name, scope=scope)


def _defines(stream: Stream, name: str) -> bool:
    if is_hash(name):
        return any(hash_name(own_name(symbol.name)) == name for symbol in stream.symbols)
    return bool(stream.lookup(name))


def _likeness(place: Place, origin: Place) -> tuple[int, ...]:
    """Rank a place: by having the same scope, then by the parts shared at the end of scope and of path."""
    return (
        place.scope == origin.scope,
        _common_end(place.scope.split("."), origin.scope.split(".")),
        _common_end(place.path.split("/"), origin.path.split("/")),
    )


def _common_end(one: list[str], other: list[str]) -> int:
    pairs = zip(reversed(one), reversed(other), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def add_probes(
    anchor: CodeAnchor, document: Document, stream: Stream, span: Span, files: Files
) -> CodeAnchor:
    """Return a new anchor with the routes along which it will be followed, and with its twins."""
    finder = MoveFinder(anchor, files)
    if anchor.view == "bytes":
        is_binary = document.text is None
        return finder.with_twins(
            [Probe("filename"), Probe("code")] if is_binary else [Probe("filename")], span
        )
    own_words = _written_words(document, stream, range(*span))
    words = _longest(own_words)
    if span == stream.whole:
        anchor = finder.with_twins([Probe("code", words), Probe("filename", words)], span)
        return anchor._replace(probes=(*anchor.probes, *_file_probes(anchor, document, stream, words)))

    is_definition = any(symbol.role != "value" for symbol in stream.locate(span)[0])
    if route := _own_route(anchor, document, own_words, is_definition):
        alone = finder.with_twins([Probe(route, words)], span)
        # A statement that has been written twice can be written a third time.
        if alone.probes and (is_definition or not alone.twins):
            return alone
    probes = list(_neighbour_probes(anchor, document, stream, span, words))
    probes += _scope_probes(anchor, document, words) or _file_probes(anchor, document, stream, words)
    return finder.with_twins(probes, span, extra=Probe("code", words))


def _own_route(
    anchor: CodeAnchor, document: Document, words: list[str], is_definition: bool
) -> Literal["code", "scope", None]:
    """Return the route for code that is its own evidence, or None if it needs other evidence.

    Distinctive code is followed anywhere, and a short top-level symbol to the top level of any file.
    """
    name, distinctive = own_name(anchor.symbol), len(_distinctive(words))
    is_statement = not is_definition and not document.format.is_text and anchor.view != "comments"
    # An alias such as `stdout = sys.stdout` is an import in all but syntax.
    is_alias = len(words) > 1 and words[-1] == name
    if is_statement and (is_alias or _IMPORTS.intersection(words[:3])):
        return None
    needed = _MIN_WORDS_IN_DEFINITION if is_definition and not _is_common(name) else _MIN_WORDS_IN_STATEMENT
    if distinctive >= needed:
        return "code"
    if not name or anchor.scope or document.format.is_data:
        return None
    if _is_common(name):
        return "scope" if distinctive >= _MIN_WORDS_IN_DEFINITION else None
    # A value made from `__name__` or `__file__` is another value in another file.
    return "scope" if is_definition or (_distinctive([name]) and not any(map(_is_dunder, words))) else None


def _neighbour_probes(
    anchor: CodeAnchor, document: Document, stream: Stream, span: Span, words: tuple[str, ...]
) -> Iterator[Probe]:
    scope = fingerprints.enclosing(stream, span, anchor.scope)
    for side in SIDES:
        positions = fingerprints.beside(stream, span, side)
        # What lies outside the symbol would be the neighbour of any other symbol put in its place.
        near = set(_written_words(document, stream, [at for at in positions if at in scope]))
        near.difference_update(anchor.scope.split("."))
        if _distinctive(near) or (positions and not anchor.scope):
            yield Probe(side, words + _longest(near))


def _scope_probes(anchor: CodeAnchor, document: Document, words: tuple[str, ...]) -> list[Probe]:
    names = [name for name in WORD.findall(anchor.scope) if not name.isdigit()]
    # Every script has a `main`, so there the code must say something too.
    if not names or (all(map(_is_common, names)) and len(_distinctive(words)) < 2):
        return []
    # A name such as a heading's is not written in its file as it is stored, so it cannot be searched for.
    return [Probe("scope", words if document.format.spellings else words + _longest(names))]


def _file_probes(
    anchor: CodeAnchor, document: Document, stream: Stream, words: tuple[str, ...]
) -> list[Probe]:
    """Return up to two probes that know the file by its definitions, as one may be renamed along with it."""
    others = (name for name in _longest_names(stream) if name != own_name(anchor.symbol))
    names = tuple(name for name in others if _survives_screening(document, stream, name))
    return [Probe("file", words + pair, defines=pair) for pair in (names[:2], names[2:4]) if pair]


@fingerprints.per_stream
def _longest_names(stream: Stream) -> tuple[str, ...]:
    names = (own_name(symbol.name) for symbol in stream.symbols if symbol.role != "mention")
    return _longest(name for name in names if name.isidentifier() and not _is_common(name))


def _survives_screening(document: Document, stream: Stream, name: str) -> bool:
    symbols = stream.lookup(name)
    return bool(symbols) and name in document.screened(stream.lines(symbols[0].span))


def _written_words(document: Document, stream: Stream, positions: Iterable[int]) -> list[str]:
    """Return the words that are in both tokens and screened source: they outlast a reformat, and are safe."""
    real = [at for at in positions if stream.tokens[at] not in MARKERS]
    if not real:
        return []
    written = set(WORD.findall(document.screened(stream.lines(Span(min(real), max(real) + 1)))))
    found = WORD.findall(" ".join([stream.tokens[at] for at in real]))
    return [word for word in found if word in written]


def _longest(words: Iterable[str]) -> tuple[str, ...]:
    usable = {word for word in words if len(word) <= 60}
    return tuple(sorted(usable, key=lambda word: (-len(word), word))[:_MAX_PROBE_WORDS])


def _distinctive(words: Iterable[str]) -> set[str]:
    return {word for word in words if (len(word) > 2 or not word.isascii()) and not _is_common(word)}


def _is_common(word: str) -> bool:
    return word.lower() in _COMMON_WORDS or _is_dunder(word)


def _is_dunder(word: str) -> bool:
    return word.startswith("__") and word.endswith("__")
