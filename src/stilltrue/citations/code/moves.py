"""Following code to another symbol or file.

The same tokens somewhere else prove little: `return None` is everywhere. A move needs one more piece of
evidence, its *route*, and must lead to a place where the code was not already.
"""

from collections.abc import Iterable
from posixpath import basename

from stilltrue.citations.anchors import CodeAnchor, Place, Probe
from stilltrue.citations.code import matches
from stilltrue.citations.code.matches import Match
from stilltrue.citations.files import Files

MOST_CANDIDATES = 60
"""Files parsed for one route. Code that is more common than this is not followed by that route."""
MOST_TWINS = 20


def candidates(anchor: CodeAnchor, files: Files, most: int) -> dict[Probe, set[str]]:
    """The files to look in for each route, leaving out the routes that have too many."""
    by_words = [probe for probe in anchor.probes if probe.route != "filename"]
    found = dict(zip(by_words, files.holding(anchor.path, [probe.words for probe in by_words]), strict=True))
    for probe in anchor.probes:
        if probe.route == "filename":
            found[probe] = files.named(basename(anchor.path), probe.words)
    return {probe: paths for probe, paths in found.items() if len(paths) <= most}


def with_twins(anchor: CodeAnchor, files: Files) -> CodeAnchor:
    """Record where else the code already stands, and give up the routes on which it is too common."""
    home = Place(anchor.path, anchor.scope)
    probes: list[Probe] = []
    twins: set[Place] = set()
    for probe, paths in candidates(anchor, files, MOST_CANDIDATES).items():
        found = {match.place for match in _along(probe, {anchor.path, *paths}, anchor, files)} - {home}
        if len(found) <= MOST_TWINS:
            probes.append(probe)
            twins |= found
    return anchor._replace(probes=tuple(probes), twins=tuple(sorted(twins)))


def follow(anchor: CodeAnchor, routes: dict[Probe, set[str]], files: Files) -> list[Match]:
    """The best places that the code may have moved to. More than one means that they are equal."""
    if files.tree.exists(anchor.path):
        routes = {probe: paths for probe, paths in routes.items() if probe.route != "filename"}
    places: dict[Place, set[Match]] = {}
    for probe, paths in routes.items():
        for match in _along(probe, paths, anchor, files):
            places.setdefault(match.place, set()).add(match)
    home = Place(anchor.path, anchor.scope)
    # A twin that has left its place may be what we are looking at.
    strayed = [twin for twin in anchor.twins if not _stands(twin, anchor, files)] if places else []
    ranked: dict[tuple[int, ...], list[Match]] = {}
    for place in places.keys() - {home, *anchor.twins}:
        likeness = _likeness(place, home)
        if all(likeness > _likeness(place, twin) for twin in strayed):
            copies = [match for match in _matches(anchor, [place.path], files) if match.place == place]
            if chosen := matches.pick(anchor, copies):
                ranked.setdefault((*likeness, len(_sides(anchor, chosen))), []).append(chosen)
    return sorted(ranked[max(ranked)]) if ranked else []


def _along(probe: Probe, paths: set[str], anchor: CodeAnchor, files: Files) -> list[Match]:
    return [match for match in _matches(anchor, paths, files) if _supports(probe.route, anchor, match, files)]


def _matches(anchor: CodeAnchor, paths: Iterable[str], files: Files) -> list[Match]:
    documents = filter(None, map(files.document, sorted(paths)))
    return [match for document in documents for match in matches.find(anchor, document)]


def _supports(route: str, anchor: CodeAnchor, match: Match, files: Files) -> bool:
    same_scope = match.place.scope == anchor.scope
    if route in ("scope", "filename"):
        return same_scope
    document = files.document(match.place.path)
    # In a data file the keys above a value are its meaning.
    if document and document.format.is_data and not matches.same_keys(match.place.scope, anchor.scope):
        return False
    return route == "code" or route in _sides(anchor, match)


def _sides(anchor: CodeAnchor, match: Match) -> set[str]:
    """The edge of a file is no evidence of anything."""
    return {side for side in match.sides if getattr(anchor, side)}


def _stands(twin: Place, anchor: CodeAnchor, files: Files) -> bool:
    return any(match.place == twin for match in _matches(anchor, [twin.path], files))


def _likeness(place: Place, origin: Place) -> tuple[int, ...]:
    """Whether the scope is the same, and how many parts at the end of the path are."""
    parts = zip(reversed(place.path.split("/")), reversed(origin.path.split("/")), strict=False)
    same = next((n for n, (one, other) in enumerate(parts) if one != other), place.path.count("/") + 1)
    return place.scope == origin.scope, same
