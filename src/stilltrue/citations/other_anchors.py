"""Defines the anchors that are not of code. Their fields are stored by name, as in `anchors.py`.

Most hooks meet none of them and each record costs start-up time, so this is imported only where one is met.
"""

from typing import Literal

from stilltrue.base.records import NamedTuple


class ExistsAnchor(NamedTuple):
    kind: Literal["exists"]
    path: str
    symbol: str = ""


class Declared(NamedTuple):
    path: str
    versions: tuple[str, ...]


class Followed(NamedTuple):
    """These are the values that one file gives a dependency that is followed from the manifest `start`."""

    start: str
    path: str
    versions: tuple[str, ...]


class DependencyAnchor(NamedTuple):
    kind: Literal["dep"]
    name: str
    declared: tuple[Declared, ...]
    path: str = ""
    """The one manifest or package folder that was asked for, if any."""
    followed: tuple[Followed, ...] = ()


class PatternAnchor(NamedTuple):
    kind: Literal["present", "absent"]
    glob: str
    pattern: str
    folders: tuple[str, ...] = ()
    """If the glob chooses between several folders, those that had files in them."""
    only_sources: bool = False
    """The pattern must be present outside the outputs of notebooks, as it was when it was cited."""


class UnpinnedAnchor(NamedTuple):
    """This is a citation in a file written by hand, for which the code that it meant cannot be found."""

    kind: Literal["unpinned"]
    cite: str
    status: Literal["missing", "unavailable"]
    note: str


class NewerAnchor(NamedTuple):
    """This is a kind that only a later release can check."""

    kind: str


OtherAnchor = ExistsAnchor | DependencyAnchor | PatternAnchor | UnpinnedAnchor | NewerAnchor

KINDS: dict[str, type[OtherAnchor]] = {
    **dict.fromkeys(("present", "absent"), PatternAnchor),
    "exists": ExistsAnchor,
    "dep": DependencyAnchor,
    "unpinned": UnpinnedAnchor,
}


def named_files(anchor: OtherAnchor) -> list[tuple[str, str]]:
    """Return the files that an anchor names, each with the symbol or dependency that it names there."""
    if isinstance(anchor, ExistsAnchor):
        return [(anchor.path, anchor.symbol)]
    if isinstance(anchor, DependencyAnchor):
        paths = [each.path for each in anchor.declared]
        paths += [path for each in anchor.followed for path in (each.start, each.path)]
        return [(path, anchor.name) for path in dict.fromkeys(paths)]
    return []


def as_written(anchor: OtherAnchor) -> str:
    if isinstance(anchor, UnpinnedAnchor):
        return anchor.cite
    parts: tuple[str, ...] = ()
    if isinstance(anchor, ExistsAnchor):
        parts = anchor.path, anchor.symbol
    elif isinstance(anchor, DependencyAnchor):
        parts = anchor.path, anchor.name
    elif isinstance(anchor, PatternAnchor):
        parts = anchor.glob, anchor.pattern
    return f"{anchor.kind}:{'::'.join(filter(None, parts))}"
