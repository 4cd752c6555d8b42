"""Gives evidence to anchors that were stored without it, or whose evidence could not be shared.

It is gathered from the commit at which the memory was written, if that has the cited file as it was, and
otherwise from the work tree while the cited code still stands. The store is not changed.
"""

from stilltrue.citations import dependency, words
from stilltrue.citations.anchors import Citation, CodeAnchor, DependencyAnchor, Ground
from stilltrue.citations.evidence import gathering, places
from stilltrue.citations.files import Files
from stilltrue.citations.parsing.stream import Lines


def evidence(
    anchor: CodeAnchor, now: Citation, sentence: str, commit: str, files: Files
) -> tuple[Ground, ...] | None:
    """Return the evidence for an old anchor, or None if its code is not at hand."""
    then = files.at(commit)
    if then and then.tree.blob(anchor.path) == anchor.blob:
        return gathering.gather(_with_names(anchor, then), sentence, then)
    if now.status != "valid":
        return None
    here = anchor._replace(path=now.path, start=now.start or 1, end=now.end or 1)
    found = gathering.gather(_with_names(here, files), sentence, files)
    place = places.of_citation(anchor, words.claim_of(sentence))
    return (*(each for each in found if each.role != "place"), *([place] if place else []))


def _with_names(anchor: CodeAnchor, files: Files) -> CodeAnchor:
    """Return an anchor with the names that its lines have in a file, as the stored ones may be hashes."""
    stream = files.require(anchor.path).view(anchor.view)
    span = stream and stream.span(Lines(anchor.start, anchor.end))
    if not stream or not span or anchor.kind == "file" or (anchor.symbol and stream.named(anchor.symbol)):
        return anchor
    symbols, scope = stream.locate(span)
    return anchor._replace(symbol=symbols[0].name if symbols else "", scope=scope)


def followed(anchor: DependencyAnchor, commit: str, files: Files) -> DependencyAnchor:
    return dependency.upgraded(anchor, files.at(commit) or files, files)
