"""Deciding, when code is cited, what will count as evidence that it has moved.

The same tokens somewhere else prove little: `return None` is everywhere. Only distinctive code is its own
evidence. Other code needs a *route*: the name of its symbol, a neighbour, or the definitions of its file.
"""

from collections.abc import Iterable, Iterator
from typing import Literal

from stilltrue.citations.anchors import CodeAnchor, Probe
from stilltrue.citations.code import fingerprints, moves
from stilltrue.citations.code.fingerprints import own_name
from stilltrue.citations.documents import Document
from stilltrue.citations.documents.stream import MARKERS, Span, Stream
from stilltrue.citations.files import WORD, Files

_TELLING_IN_A_STATEMENT = 5
_TELLING_IN_A_DEFINITION = 3
_PROBE_WORDS = 5
_IMPORTS = frozenset(["from", "import", "include", "package", "require", "require_relative", "use", "using"])
_COMMON = frozenset(
    WORD.findall(
        """
        and app args assert async await bool boolean break case catch char class cls const continue def
        default elif else end err error except export false final fmt for func function index init int
        isinstance kwargs len let log logger main mut name new nil none not null object override pass print
        private protected pub public raise range return run self setup static str string struct super test
        this throw true try type undefined value var void while with yield
        """
    )
)


def choose(anchor: CodeAnchor, document: Document, stream: Stream, span: Span, files: Files) -> CodeAnchor:
    """The anchor with its routes, and with the places where the same code already stands."""
    if anchor.view == "bytes":
        probes = [Probe("filename"), Probe("code")] if document.text is None else [Probe("filename")]
        return moves.with_twins(anchor, probes, files)
    own = _words(document, stream, range(*span))
    itself = Probe("code", _longest(own))
    if span == stream.whole:
        anchor = moves.with_twins(anchor, [itself, Probe("filename", itself.words)], files)
        return anchor._replace(probes=(*anchor.probes, *_by_file(anchor, document, stream, itself)))

    defines = any(symbol.role != "value" for symbol in stream.place(span)[0])
    if route := _own_route(anchor, document, own, defines):
        alone = moves.with_twins(anchor, [itself._replace(route=route)], files)
        # A statement that has been written twice can be written a third time.
        if alone.probes and (defines or not alone.twins):
            return alone
    probes = [
        *_by_neighbours(anchor, document, stream, span, itself),
        *(_by_scope(anchor, document, itself) or _by_file(anchor, document, stream, itself)),
    ]
    return moves.with_twins(anchor, probes, files, also=itself)


def _own_route(
    anchor: CodeAnchor, document: Document, words: list[str], defines: bool
) -> Literal["code", "scope", None]:
    """Distinctive code is followed anywhere, and a short top-level symbol to the top level of any file."""
    name = own_name(anchor.symbol)
    is_prose = document.format.family in ("", "markdown") or anchor.view == "comments"
    # An alias such as `stdout = sys.stdout` is an import in all but syntax.
    if not defines and not is_prose and (_IMPORTS.intersection(words[:3]) or words[1:][-1:] == [name]):
        return None
    needed = _TELLING_IN_A_DEFINITION if defines and not _is_common(name) else _TELLING_IN_A_STATEMENT
    if len(_telling(words)) >= needed:
        return "code"
    if not name or anchor.scope or document.format.is_data:
        return None
    if _is_common(name):
        return "scope" if len(_telling(words)) >= _TELLING_IN_A_DEFINITION else None
    # A value made from `__name__` or `__file__` is another value in another file.
    return "scope" if defines or (_telling([name]) and not any(map(_is_special, words))) else None


def _by_neighbours(
    anchor: CodeAnchor, document: Document, stream: Stream, span: Span, itself: Probe
) -> Iterator[Probe]:
    scope = fingerprints.around(stream, span, anchor.scope)
    sides: dict[Literal["before", "after"], list[int]] = {
        "before": fingerprints.before(stream, span),
        "after": fingerprints.after(stream, span),
    }
    for side, positions in sides.items():
        # What lies outside the symbol would be the neighbour of any other symbol put in its place.
        words = set(_words(document, stream, [at for at in positions if at in scope]))
        words.difference_update(anchor.scope.split("."))
        if _telling(words) if anchor.scope else positions:
            yield Probe(side, itself.words + _longest(words))


def _by_scope(anchor: CodeAnchor, document: Document, itself: Probe) -> list[Probe]:
    names = [name for name in WORD.findall(anchor.scope) if not name.isdigit()]
    # Every script has a `main`, so there the code must say something too.
    if not names or (all(map(_is_common, names)) and len(_telling(itself.words)) < 2):
        return []
    # A heading's name is not written in its file as it is here.
    return [Probe("scope", itself.words + _longest([] if document.format.family == "markdown" else names))]


def _by_file(anchor: CodeAnchor, document: Document, stream: Stream, itself: Probe) -> list[Probe]:
    """Two chances to know the file again, as one of its definitions may be renamed along with it."""
    names = [name for name in _main_names(stream) if name != own_name(anchor.symbol)]
    shown = [name for name in names if _shows(document, stream, name)]
    return [Probe("file", (*itself.words, *pair), tuple(pair)) for pair in (shown[:2], shown[2:4]) if pair]


@fingerprints.per_stream
def _main_names(stream: Stream) -> tuple[str, ...]:
    names = (own_name(symbol.name) for symbol in stream.symbols if symbol.role != "mention")
    return _longest(name for name in names if name.isidentifier() and not _is_common(name))


def _shows(document: Document, stream: Stream, name: str) -> bool:
    return any(name in document.screened(stream.lines(each.span)) for each in stream.lookup(name)[:1])


def _words(document: Document, stream: Stream, positions: Iterable[int]) -> list[str]:
    """Words that survive reformatting and hold no secret: in the tokens, and in the screened source."""
    real = [at for at in positions if stream.tokens[at] not in MARKERS]
    if not real:
        return []
    written = set(WORD.findall(document.screened(stream.lines(Span(min(real), max(real) + 1)))))
    return [word for at in real for word in WORD.findall(stream.tokens[at]) if word in written]


def _longest(words: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({w for w in words if len(w) <= 60}, key=lambda w: (-len(w), w))[:_PROBE_WORDS])


def _telling(words: Iterable[str]) -> set[str]:
    return {word for word in words if (len(word) > 2 or not word.isascii()) and not _is_common(word)}


def _is_common(word: str) -> bool:
    return word.lower() in _COMMON or _is_special(word)


def _is_special(word: str) -> bool:
    return word.startswith("__") and word.endswith("__")
