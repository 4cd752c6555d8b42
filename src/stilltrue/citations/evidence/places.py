"""Records the places that a sentence names, since a move makes it false although the code is the same."""

import re
from collections.abc import Iterator

from stilltrue.base import textfile
from stilltrue.citations.anchors import CodeAnchor, Ground
from stilltrue.citations.files import Files
from stilltrue.citations.parsing.stream import own_name
from stilltrue.citations.words import Claim

_MAX_PATHS = 8


def grounds(anchor: CodeAnchor, claim: Claim, files: Files) -> Iterator[Ground]:
    """Yield how a sentence names the cited place, and then the other files and folders that it names."""
    if place := of_citation(anchor, claim):
        yield place
    for path in claim.paths[:_MAX_PATHS]:
        if _is_in(path, anchor.path) or ".." in path.split("/"):
            continue
        namesakes = files.search.named(path.rpartition("/")[2])
        found = [each for each in namesakes if f"/{each}".endswith(f"/{path}") and textfile.is_valid(each)]
        if files.tree.exists(path) and not files.tree.ignored(path):
            yield Ground("path", path, named=True)
        elif len(found) == 1:
            yield Ground("path", found[0])


def of_citation(anchor: CodeAnchor, claim: Claim) -> Ground | None:
    """Return the names in a sentence that are part of the cited path or symbol, if it has any."""
    as_code = {part for name in claim.names for part in name.split(".")}
    names = [path for path in claim.paths if _is_in(path, anchor.path)]
    names += [part for part in anchor.name.split(".") if part in as_code or part in claim.capitalised]
    names += [part for part in _modules(anchor.path) if part in as_code or part in claim.modules]
    if not names:
        return None
    return Ground(
        "place", anchor.path, terms=tuple(dict.fromkeys(names)), named=own_name(anchor.symbol) in as_code
    )


def lost_name(ground: Ground, path: str, symbol: str) -> str:
    """Return a name in the sentence that has moved, now that the cited code is at this path and symbol."""
    now = {*symbol.split("."), *_modules(path)}
    lost = [name for name in ground.terms if name not in now and not _is_in(name, path)]
    if not lost and ground.named and path != ground.path:
        return own_name(symbol)
    return lost[0] if lost else ""


def _is_in(part: str, path: str) -> bool:
    return f"/{part}/" in f"/{path}/"


def _modules(path: str) -> list[str]:
    return re.sub(r"\.\w+$", "", path).split("/")
