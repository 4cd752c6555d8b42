"""Records the other scripts, targets, variables and files that a cited script or make target runs or uses."""

from collections.abc import Sequence

from stilltrue import screen
from stilltrue.base import digests, textfile
from stilltrue.citations import scripts
from stilltrue.citations.anchors import Ground
from stilltrue.citations.documents import Document
from stilltrue.citations.files import Files
from stilltrue.citations.parsing.stream import Lines, Span, Stream, own_name
from stilltrue.citations.scripts import makefiles

_MAX_SNIPPETS = 30
_MAX_SNIPPET_CHARACTERS = 600
_WHOLE_FILE = ""


def grounds(path: str, symbol: str, files: Files) -> list[Ground]:
    """Return one ground for each file. The cited one always has one, as a `pretest` may be added to it."""
    document = files.document(path)
    if not document or not symbol or not scripts.is_command(path, symbol):
        return []
    # The citation itself covers one definition, and none of the conditions over it.
    has_more = len(_definitions(document, symbol)) > 1 or makefiles.conditions_of(document, symbol)
    names = {path: [symbol] if has_more else []}
    for each, name in scripts.leads_to(path, symbol, files):
        if textfile.is_valid(each) and not files.tree.ignored(each):
            names.setdefault(each, []).append(name)
    found = [_ground(files.require(each), sorted(names[each])) for each in names]
    return [*found[:_MAX_SNIPPETS], *(each._replace(snippet="") for each in found[_MAX_SNIPPETS:])]


def lines_of(document: Document, names: Sequence[str]) -> list[int]:
    """Return the lines that define some scripts, targets or variables, with the conditions over them."""
    if _WHOLE_FILE in names:
        return list(range(1, len(document.lines) + 1))
    found = (stream.lines(span) for name in names for stream, span in _definitions(document, name))
    numbers = {number for lines in found for number in range(lines.start, lines.end + 1)}
    return sorted(numbers.union(*(makefiles.conditions_of(document, name) for name in names)))


def _definitions(document: Document, name: str) -> list[tuple[Stream, Span]]:
    """Return each place that defines a name. A rule with no recipe counts beside the one that has it."""
    stream = document.view(document.symbol_view)
    if not stream:
        return []
    return [(stream, each.span) for each in stream.with_own_name(own_name(name)) if each.name == name]


def _ground(document: Document, names: list[str]) -> Ground:
    digest = digests.of_parts([part for name in names for part in _tokens(document, name)])[:16]
    text = "\n".join(document.screened(Lines(number, number)) for number in lines_of(document, names))
    snippet = text if len(text) <= _MAX_SNIPPET_CHARACTERS and not screen.find(text) else ""
    return Ground(
        "script", document.path, blob=document.blob, digest=digest, terms=tuple(names), snippet=snippet
    )


def _tokens(document: Document, name: str) -> list[list[str]]:
    """Return what counts of a name's definitions and conditions. Comments and layout do not."""
    if name == _WHOLE_FILE:
        code = document.view("code")
        stream = code if code and not code.errors else document.view("text")
        return [stream.tokens if stream else [document.blob]]
    conditions = (document.lines[number - 1] for number in makefiles.conditions_of(document, name))
    return [
        *(stream.tokens[slice(*span)] for stream, span in _definitions(document, name)),
        *(line.partition(" #")[0].replace(",", ", ").split() for line in conditions),
    ]
