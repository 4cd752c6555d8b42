"""Takes out of anchors, before they leave the machine, the file text that the remote does not have.

What stays is the citation as it was written, and hashes. They are enough to check the code once it arrives.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from stilltrue.base import fields, textfile
from stilltrue.citations import anchors
from stilltrue.citations.anchors import WORD, Anchor, CodeAnchor, Ground, Place
from stilltrue.citations.other_anchors import Declared, DependencyAnchor, Followed
from stilltrue.errors import InputError
from stilltrue.git.published import Published

_QUOTING_FIELDS = (
    "snippet",
    "probes",
    "twins",
    "symbol",
    "scope",
    "declared",
    "followed",
    "evidence",
    "rules",
    "sentence",
)
"""The fields of an anchor that can hold a file's text."""


def concealed(anchor: Anchor, published: Published, commit: str = "") -> Anchor:
    """Return the anchor as it may be shared. `commit` is the one that was checked out when it was made."""
    if isinstance(anchor, CodeAnchor):
        return _conceal_code(anchor, published, commit)
    if isinstance(anchor, DependencyAnchor):
        declared = (_conceal_versions(anchor.name, each, published, commit) for each in anchor.declared)
        return anchor._replace(
            declared=tuple(declared), followed=_conceal_followed(anchor, published, commit)
        )
    return anchor


def concealed_in(data: fields.Json, published: Published) -> dict[str, Any]:
    """Conceal each anchor in an event or a document. Fields that are not known here are kept."""

    def conceal_one(given: fields.Json) -> fields.Json:
        try:
            anchor = anchors.anchor_from_json(given)
        except InputError:
            return _drop_quotes(given)
        shared = concealed(anchor, published, str(data.get("commit", "")))
        if shared == anchor:
            return given
        return {**_drop_quotes(given), **fields.as_json(shared, defaults=False)}

    return dict(_map_anchors(data, conceal_one))


def without_quotes(data: fields.Json) -> dict[str, Any]:
    """Return what is the same in an event or a document however much of it was concealed."""
    return dict(_map_anchors(data, _drop_quotes))


def _map_anchors(value: Any, change: Callable[[fields.Json], fields.Json], key: str = "") -> Any:
    if isinstance(value, list | tuple):
        return [_map_anchors(item, change, key) for item in value]
    if not isinstance(value, dict):
        return value
    if key == "citations":
        return change(value)
    return {name: _map_anchors(item, change, name) for name, item in value.items()}


def _drop_quotes(anchor: fields.Json) -> fields.Json:
    return {name: value for name, value in anchor.items() if name not in _QUOTING_FIELDS}


def _conceal_code(anchor: CodeAnchor, published: Published, commit: str) -> CodeAnchor:
    anchor = _conceal_evidence(anchor, published, commit)
    is_file_published = anchor.blob in published.blobs(anchor.path, commit)
    for twin in anchor.twins:
        if is_file_published and twin.path == anchor.path:
            continue
        if not _is_published(twin, published, commit):
            # Without all its twins, a search would take one of them for the place that the code moved to.
            anchor = anchor._replace(probes=(), twins=())
    if is_file_published:
        return anchor
    texts = set(published.texts(anchor.path, commit))
    known = {word for text in texts for word in WORD.findall(text)}

    def name(text: str) -> str:
        return text if known.issuperset(_words(text)) else anchors.hash_name(text)

    def names(words: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(name, words))

    probes = [each._replace(words=names(each.words), defines=names(each.defines)) for each in anchor.probes]
    anchor = anchor._replace(probes=tuple(probes))
    if not any(anchor.snippet in text for text in texts):
        anchor = anchor._replace(snippet="")
    if anchor.kind != "symbol":
        anchor = anchor._replace(symbol=name(anchor.symbol), scope=name(anchor.scope))
    return anchor


def _conceal_evidence(anchor: CodeAnchor, published: Published, commit: str) -> CodeAnchor:
    """Drop evidence that has a name which the remote lacks. A clone that has the code gathers it again."""
    grounds = [_conceal_ground(anchor, ground, published, commit) for ground in anchor.evidence]
    if None in grounds:
        return anchor._replace(evidence=(), rules=0, sentence="")
    return anchor._replace(evidence=tuple(filter(None, grounds)))


def _conceal_ground(anchor: CodeAnchor, ground: Ground, published: Published, commit: str) -> Ground | None:
    if ground.role == "place" or (ground.role == "path" and ground.named):
        return ground  # These words are the sentence's, as are the terms of most roles.
    if ground.via and not _is_published(Place(anchor.path, ground.via), published, commit):
        if ground.role == "cited":
            return None
        ground = ground._replace(via="")
    if ground.blob in published.blobs(ground.path, commit):
        return ground
    is_in_citation = ground.role == "cited" and (anchor.kind == "symbol" or not ground.symbol)
    names = (ground.symbol, *ground.terms) if ground.role in ("field", "script") else (ground.symbol,)
    if not is_in_citation and not _is_published(Place(ground.path, " ".join(names)), published, commit):
        return None
    is_known = any(ground.snippet in text for text in published.texts(ground.path, commit))
    return ground if is_known else ground._replace(snippet="")


def _is_published(place: Place, published: Published, commit: str) -> bool:
    if not textfile.is_valid(place.path):
        return False
    if not (words := _words(place.scope)):
        return any(published.blobs(place.path, commit))
    return any(words.issubset(WORD.findall(text)) for text in published.texts(place.path, commit))


def _words(name: str) -> set[str]:
    """Return the words of a name, without the indexes of list elements, which are not written in a file."""
    return {word for word in WORD.findall(name) if len(word) > 2 or not word.isdigit()}


def _conceal_versions(name: str, declared: Declared, published: Published, commit: str) -> Declared:
    from stilltrue.citations import manifests

    for text in published.texts(declared.path, commit):
        with suppress(ValueError):
            if set(manifests.versions(declared.path, text, name)).issuperset(declared.versions):
                return declared
    return declared._replace(versions=tuple(map(anchors.hash_value, declared.versions)))


def _conceal_followed(anchor: DependencyAnchor, published: Published, commit: str) -> tuple[Followed, ...]:
    """Keep the values to which the remote's own files lead too, and hash the others."""
    from stilltrue.citations import manifests
    from stilltrue.citations.manifests.project import Project, Unfollowable

    paths = [place.path for place in anchors.places(anchor)]
    project = Project(lambda path: next(published.texts(path, commit), None), lambda: paths)
    rows = []
    for row in anchor.followed:
        known = set()
        with suppress(Unfollowable):
            known = {found.value for found in manifests.follow(project, row.start, anchor.name)}
        versions = (each if each in known else anchors.hash_value(each) for each in row.versions)
        rows.append(row._replace(versions=tuple(versions)))
    return tuple(rows)
