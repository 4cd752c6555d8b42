"""Following code to another symbol or file: along one of its routes, and to where it was not already."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from posixpath import basename

from stilltrue.citations import hashed
from stilltrue.citations.anchors import CodeAnchor, Place, Probe
from stilltrue.citations.code import fingerprints, matches
from stilltrue.citations.code.fingerprints import own_name
from stilltrue.citations.code.matches import Match
from stilltrue.citations.documents.stream import END_ITEM, ITEM, Span, Stream
from stilltrue.citations.files import Files

MAX_CANDIDATES = 40
"""Files parsed for one route. Code that is more common than this is not followed by that route."""
MAX_TWINS = 20
_MAX_EXTRA_CANDIDATES = 6


def candidates(anchor: CodeAnchor, probes: Sequence[Probe], files: Files, most: int) -> dict[Probe, set[str]]:
    """The files to look in for each route, leaving out the routes that have too many."""
    by_words = [probe for probe in probes if probe.route != "filename"]
    found = dict(zip(by_words, files.holding(anchor.path, [probe.words for probe in by_words]), strict=True))
    for probe in probes:
        if probe.route == "filename":
            found[probe] = files.named(basename(anchor.path), probe.words)
    return {probe: paths for probe, paths in found.items() if len(paths) <= most}


def with_twins(
    anchor: CodeAnchor, probes: Sequence[Probe], files: Files, also: Probe | None = None
) -> CodeAnchor:
    """Record where else the code already stands, and give up the routes on which it is too common.

    The twins that `also` finds are on no route today, but their neighbours may change.
    """
    routes = candidates(anchor, [*probes, also] if also else probes, files, MAX_CANDIDATES)
    extra = routes.pop(also, set()) if also else set()
    paths = {anchor.path}.union(*routes.values(), extra if len(extra) <= _MAX_EXTRA_CANDIDATES else ())
    others = [match for match in _matches(anchor, paths, files) if match.place != _home(anchor)]
    along = {
        probe: {match.place for match in others if _is_on(probe, anchor, match, files)} for probe in routes
    }
    kept = {probe: places for probe, places in along.items() if len(places) <= MAX_TWINS}
    twins = {match.place for match in others}
    if len(twins) > MAX_TWINS:
        twins = set().union(*kept.values())
    return anchor._replace(probes=tuple(kept), twins=tuple(sorted(twins)))


def follow(anchor: CodeAnchor, routes: dict[Probe, set[str]], files: Files) -> list[Match]:
    """The best places that the code may have moved to. More than one means that they are equal."""
    home, remains = _home(anchor), _Remains(anchor, files)
    found = _matches(anchor, {anchor.path}.union(*routes.values()), files)
    places = {
        match.place
        for match in found
        if match.place not in (home, *anchor.twins)
        and any(_is_on(probe, anchor, match, files) and remains.allow(probe, match) for probe in routes)
    }
    # A twin that has left its place may be what we are looking at.
    strayed = [twin for twin in anchor.twins if not _stands(twin, anchor, files)] if places else []
    ranked: dict[tuple[int, ...], list[Match]] = {}
    for place in places:
        likeness = _likeness(place, home)
        if all(likeness > _likeness(place, twin) for twin in strayed) and (
            chosen := matches.pick(anchor, [match for match in found if match.place == place])
        ):
            ranked.setdefault((*likeness, len(_sides(anchor, chosen))), []).append(chosen)
    return sorted(ranked[max(ranked)]) if ranked else []


class _Remains:
    """What is left where the code was. Company that stayed behind did not take the code along."""

    def __init__(self, anchor: CodeAnchor, files: Files) -> None:
        self.anchor = anchor
        self.file = files.tree.exists(anchor.path)
        document = files.document(anchor.path)
        self.stream = document.view(anchor.view) if document else None
        self.symbols = self.stream.named(anchor.scope) if self.stream else []

    def allow(self, probe: Probe, match: Match) -> bool:
        anchor = self.anchor
        if match.place.scope == anchor.scope and any(each.role == "function" for each in self.symbols):
            return False  # The function was rewritten, and this is a copy of what it used to be.
        if probe.route in ("file", "filename"):
            return not self.file
        if probe.route == "scope" and match.place.scope != anchor.scope:
            # Only the outer part of the name differs, so the class must have been renamed.
            return bool(self.stream and not self.stream.named(anchor.scope.rpartition(".")[0]))
        if probe.route == "scope":
            return not self.symbols or basename(match.place.path) == basename(anchor.path)
        return probe.route == "code" or not self._has_neighbour(probe.route)

    def _has_neighbour(self, side: str) -> bool:
        anchor, stream = self.anchor, self.stream
        if not stream:
            return False
        areas = [each.span for each in self.symbols] if anchor.scope else [stream.whole]
        gaps = (at for area in areas for at in range(*area) if stream.tokens[at] in (ITEM, END_ITEM))
        contexts = (fingerprints.context(stream, Span(at, at), anchor.scope) for at in gaps)
        return any(each[side == "after"] == getattr(anchor, side) for each in contexts)


def _is_on(probe: Probe, anchor: CodeAnchor, match: Match, files: Files) -> bool:
    document = files.document(match.place.path)
    stream = document.view(anchor.view) if document else None
    if not document or not stream:
        return False
    scope = match.place.scope
    if probe.route in ("file", "filename"):
        return scope == anchor.scope and all(_defines(stream, name) for name in probe.defines)
    # In a data file the keys above a value are its meaning.
    if document.format.is_data and not matches.same_keys(scope, anchor.scope):
        return False
    if probe.route == "scope":
        is_method = "." in anchor.scope and document.path == anchor.path and not document.format.is_data
        return scope == anchor.scope or (
            is_method and bool(match.sides) and own_name(scope) == own_name(anchor.scope)
        )
    return probe.route == "code" or probe.route in _sides(anchor, match)


def _defines(stream: Stream, name: str) -> bool:
    if hashed.is_hash(name):
        return any(hashed.name(own_name(symbol.name)) == name for symbol in stream.symbols)
    return bool(stream.lookup(name))


def _home(anchor: CodeAnchor) -> Place:
    return Place(anchor.path, anchor.scope)


def _matches(anchor: CodeAnchor, paths: Iterable[str], files: Files) -> list[Match]:
    documents = filter(None, map(files.document, sorted(paths)))
    return [match for document in documents for match in matches.find(anchor, document)]


def _sides(anchor: CodeAnchor, match: Match) -> set[str]:
    """The edge of a file is no evidence of anything."""
    return {side for side in match.sides if getattr(anchor, side)}


def _stands(twin: Place, anchor: CodeAnchor, files: Files) -> bool:
    return any(match.place == twin for match in _matches(anchor, [twin.path], files))


def _likeness(place: Place, origin: Place) -> tuple[int, ...]:
    """Whether the scope is the same, and how many parts at the end of the scope and of the path are."""
    return (
        place.scope == origin.scope,
        _common_end(place.scope.split("."), origin.scope.split(".")),
        _common_end(place.path.split("/"), origin.path.split("/")),
    )


def _common_end(one: list[str], other: list[str]) -> int:
    pairs = zip(reversed(one), reversed(other), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
