"""Gives evidence to anchors that were stored without it, or whose evidence could not be shared.

It is gathered from a commit that has the cited file as it was, and otherwise from the work tree while the
cited code still stands. The store is not changed.
"""

from typing import NamedTuple

from stilltrue.citations import dependency, languages, words
from stilltrue.citations.anchors import Citation, CodeAnchor, Ground
from stilltrue.citations.code import making
from stilltrue.citations.evidence import advice, gathering, places
from stilltrue.citations.files import Files
from stilltrue.citations.other_anchors import DependencyAnchor
from stilltrue.citations.parsing.stream import Lines
from stilltrue.citations.target import Target
from stilltrue.errors import InputError


class _Gathered(NamedTuple):
    grounds: tuple[Ground, ...]
    lacking: int
    """How many of the sentence's values are nowhere in them."""


def evidence(
    anchor: CodeAnchor, now: Citation, sentence: str, commit: str, files: Files
) -> tuple[Ground, ...] | None:
    """Return the evidence for an old anchor, or None if its code is not at hand."""
    then = _as_cited(anchor, commit, files)
    found = _gathered(anchor, sentence, then) if then else None
    # Other files may have had edits that the commit lacks. The sentence's values tell which state was meant.
    if now.status == "valid" and (not found or found.lacking):
        here = anchor._replace(path=now.path, start=now.start or 1, end=now.end or 1)
        today = _gathered(here, sentence, files)
        if not found or today.lacking < found.lacking:
            found = today
    if not found:
        return None
    place = places.of_citation(anchor, words.claim_of(sentence))
    return (*(each for each in found.grounds if each.role != "place"), *([place] if place else []))


def _gathered(anchor: CodeAnchor, sentence: str, files: Files) -> _Gathered:
    anchor = _with_names(anchor, files)
    found = gathering.gather(anchor, sentence, files)
    return _Gathered(found, advice.unbacked_values(anchor._replace(evidence=found), sentence, files))


def _with_names(anchor: CodeAnchor, files: Files) -> CodeAnchor:
    """Return an anchor with the names that its lines have in a file, as the stored ones may be hashes."""
    stream = files.require(anchor.path).view(anchor.view)
    span = stream and stream.span(Lines(anchor.start, anchor.end))
    if not stream or not span or anchor.kind == "file" or (anchor.symbol and stream.named(anchor.symbol)):
        return anchor
    symbols, scope = stream.locate(span)
    return anchor._replace(symbol=symbols[0].name if symbols else "", scope=scope)


def followed(anchor: DependencyAnchor, commit: str, files: Files) -> DependencyAnchor | None:
    """Return an old anchor with the real values, or None if its manifests are not at hand."""
    then = files.at(commit)
    return (then and dependency.upgraded(anchor, then, files)) or dependency.upgraded(anchor, files, files)


def is_raw_notebook(anchor: CodeAnchor) -> bool:
    return anchor.view == "text" and languages.format_of(anchor.path).family == "notebook"


def by_sources(
    anchor: CodeAnchor, now: Citation, sentence: str, commit: str, files: Files
) -> CodeAnchor | None:
    """Cite again, without its outputs, a notebook that was cited as plain text, if it is still at hand."""
    path, lines = anchor.path, (anchor.start, anchor.end)
    then = _as_cited(anchor, commit, files) or (files if files.tree.blob(path) == anchor.blob else None)
    if not then and now.status != "valid":
        return None
    if not then:
        then, path, lines = files, now.path, (now.start or 1, now.end or 1)
    try:
        target = Target("file", path) if anchor.kind == "file" else Target("lines", path, lines=lines)
        cited = making.make(target, then)
    except InputError:
        return anchor
    return cited._replace(evidence=gathering.gather(cited, sentence, then))


def _as_cited(anchor: CodeAnchor, commit: str, files: Files) -> Files | None:
    """Return a commit that has the cited file as it was. It is often committed only after it is cited."""
    then = files.at(commit)
    if then and then.tree.blob(anchor.path) == anchor.blob:
        return then
    if not files.earlier(anchor.path, anchor.blob):
        return None  # No commit has it, and a search of the history would be repeated on every read.
    from stilltrue.git import partial

    options = ("--format=%H", "--reverse", f"--find-object={anchor.blob}", "--", f":(literal){anchor.path}")
    commits = partial.for_walk(files.tree.checkout, "HEAD").run("log", *options, ok=(0, 128)).decode().split()
    return next(
        (each for each in map(files.at, commits) if each and each.tree.blob(anchor.path) == anchor.blob), None
    )
