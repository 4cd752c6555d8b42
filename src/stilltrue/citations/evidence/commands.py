"""Records the other scripts, targets and variables that a cited script or make target runs or uses."""

from stilltrue import screen
from stilltrue.base import digests, textfile
from stilltrue.citations import scripts
from stilltrue.citations.anchors import Ground
from stilltrue.citations.evidence import references
from stilltrue.citations.files import Files

_MAX_FILES = 30
_MAX_SNIPPET_CHARACTERS = 600


def grounds(path: str, symbol: str, files: Files) -> list[Ground]:
    """Return one ground for each file. The cited one always has one, as a `pretest` may be added to it."""
    if not symbol or not scripts.is_command(path, symbol):
        return []
    names: dict[str, list[str]] = {path: []}
    for each, name in scripts.leads_to(path, symbol, files):
        if textfile.is_valid(each) and not files.tree.ignored(each):
            names.setdefault(each, []).append(name)
    return [_ground(each, sorted(names[each]), files) for each in list(names)[:_MAX_FILES]]


def _ground(path: str, names: list[str], files: Files) -> Ground:
    found = [each for name in names for each in references.definitions(files.document(path), name)]
    digest = digests.of_parts([each.stream.tokens[slice(*each.symbol.span)] for each in found])[:16]
    text = "\n".join(
        each.document.screened(each.lines) for each in sorted(found, key=lambda each: each.lines)
    )
    snippet = text if len(text) <= _MAX_SNIPPET_CHARACTERS and not screen.find(text) else ""
    return Ground(
        "script", path, blob=files.tree.blob(path), digest=digest, terms=tuple(names), snippet=snippet
    )
