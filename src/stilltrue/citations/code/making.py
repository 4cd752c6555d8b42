"""Makes the anchor for a file, some lines, a symbol or a command: all that is needed to find it again."""

import re
from difflib import get_close_matches

from stilltrue import screen
from stilltrue.base import textfile
from stilltrue.citations import scripts
from stilltrue.citations.anchors import SIDES, CodeAnchor, Fingerprint, View
from stilltrue.citations.code import accessors, fingerprints, moves
from stilltrue.citations.code.matches import MatchFinder
from stilltrue.citations.documents import Document
from stilltrue.citations.files import Files
from stilltrue.citations.parsing.stream import Lines, Span, Stream, Symbol, own_name
from stilltrue.citations.target import Target
from stilltrue.errors import InputError

MAX_SNIPPET_CHARACTERS = 8000
_OVERLOAD = re.compile(r"(?m)^[ \t]*@(\w+\.)?overload\b")


def make(target: Target, files: Files) -> CodeAnchor:
    if target.kind in ("make", "script"):
        target = scripts.as_symbol(target, files)
    document = files.require(target.path)
    view, stream, span, lines, symbol = _select(target, document)
    anchor = CodeAnchor(
        kind="file",
        path=document.path,
        start=lines.start,
        end=lines.end,
        blob=document.blob,
        view=view,
        fingerprint=fingerprints.take(stream, span, pin_edges=target.kind == "lines"),
        text_fingerprint=_text_fingerprint(document, view, lines),
        unparsed=bool(stream.errors),
        branch=fingerprints.branch(stream, span),
    )
    if target.kind != "file":
        symbols, scope = stream.locate(span)
        anchor = anchor._replace(
            kind="symbol" if symbol else "lines",
            symbol=symbol or (symbols[0].name if symbols else ""),
            scope=scope,
            margin=stream.lines(span).start - lines.start,
        )
    before, after = fingerprints.context(stream, span, anchor.scope)
    anchor = _count_copies(anchor._replace(before=before, after=after), document, span)
    screen.refuse("the cited path or symbol", f"{anchor.path}\n{anchor.symbol or anchor.scope}")
    # What git ignores was never meant to be shared, so none of its words are kept.
    if files.tree.ignored(document.path):
        return anchor
    snippet = document.excerpt(lines)
    if len(snippet) <= MAX_SNIPPET_CHARACTERS and snippet == document.screened(lines):
        anchor = anchor._replace(snippet=snippet)
    return _drop_unshareable(moves.add_probes(anchor, document, stream, span, files))


def _count_copies(anchor: CodeAnchor, document: Document, span: Span) -> CodeAnchor:
    """Record how often the same code stands in the cited scope, and what tells the cited copy apart."""
    matches = MatchFinder(anchor).find(document)
    others = [match for match in matches if match.place.scope == anchor.scope and match.span != span]
    return anchor._replace(
        copies=len(others) + 1,
        copy=len([match for match in others if match.span < span]),
        shared=tuple(side for side in SIDES if any(side in match.sides for match in others)),
    )


def _drop_unshareable(anchor: CodeAnchor) -> CodeAnchor:
    """Drop the parts that look like secrets without their file, which is how other clones screen them."""
    if anchor.snippet and screen.find(anchor.snippet):
        anchor = anchor._replace(snippet="")
    probes = (word for probe in anchor.probes for word in (*probe.words, *probe.defines))
    words = "\n\n".join((*probes, *(name for twin in anchor.twins for name in twin)))
    # A twin's file may have a name that cannot be stored.
    if screen.find(words) or not textfile.is_valid(words):
        return anchor._replace(probes=(), twins=())
    return anchor


def find_symbols(document: Document, name: str, *, overloads: bool = False) -> list[Symbol]:
    """Return the one symbol that a name means, or with `overloads` all that share one qualified name."""
    stream, found = document.view(document.symbol_view), document.symbols(name)
    if not stream:
        cause = "does not parse" if document.format.reader else "is not in a language whose symbols are known"
        if document.refusal:
            cause = f"is not parsed, because {document.refusal}"
        raise InputError(f"{document.path} {cause}; cite lines, as in {document.path}:1-5")
    if not found:
        names = {own_name(symbol.name): symbol.name for symbol in stream.symbols}
        advice = "check its name, or cite lines"
        if close := get_close_matches(own_name(name), names, n=1):
            advice = f"did you mean '{screen.mask(names[close[0]])}'?"
        raise InputError(f"{document.path} has no symbol '{name}'; {advice}")
    names_found = {symbol.name for symbol in found}
    if document.format.redefines and len(names_found) == 1:
        # Python's overloads are only signatures, and the last definition is the function.
        *stubs, last = found
        if all(_OVERLOAD.search(document.excerpt(stream.lines(each.span))) for each in stubs):
            return [last]
        # The name of a property means its getter.
        getters = [each for each in found if not accessors.kind_of(stream, each.name, each.span)]
        if len(getters) == 1:
            return getters
    if len(names_found) > 1 or (len(found) > 1 and not overloads):
        choices = [f"{s.name} (lines {'-'.join(map(str, stream.lines(s.span)))})" for s in found[:5]]
        listed = screen.mask(", ".join(choices))
        advice = "cite a fuller name, or lines" if len(names_found) > 1 else "cite the lines of one"
        raise InputError(f"'{name}' is ambiguous in {document.path}: {listed}; {advice}")
    return found


def _select(target: Target, document: Document) -> tuple[View, Stream, Span, Lines, str]:
    """Return the most forgiving view in which the target has tokens, with their span, lines and symbol."""
    if target.kind == "symbol":
        (symbol,) = find_symbols(document, target.name)
        stream = document.view(document.symbol_view)
        assert stream
        return document.symbol_view, stream, symbol.span, stream.lines(symbol.span), symbol.name
    lines = Lines(*target.lines) if target.lines else document.whole
    if target.lines and document.text is None:
        raise InputError(f"{document.path} is binary and has no lines; cite the whole file")
    if target.lines and not 1 <= lines.start <= lines.end <= len(document.lines):
        count = len(document.lines)
        raise InputError(f"lines {lines.start}-{lines.end} are not in {document.path}, which has {count}")
    views: tuple[View, ...] = ("code", "comments", "text")
    if not target.lines:
        views = ("keys", *views, "bytes")
    for view in views:
        stream = document.view(view)
        span = stream and stream.span(lines)
        if stream and span and not (document.format.indented and stream.has_error_on(lines)):
            return view, stream, span if target.lines else stream.whole, lines, ""
    if not document.view("text"):
        raise InputError(f"{document.path} has over a million words and lines; cite the whole file")
    raise InputError(f"lines {lines.start}-{lines.end} of {document.path} are blank; cite lines with content")


def _text_fingerprint(document: Document, view: View, lines: Lines) -> Fingerprint:
    text = document.view("text") if view in ("code", "keys", "comments") else None
    span = text and text.span(lines)
    if not text or not span:
        return Fingerprint()
    fingerprint = fingerprints.take(text, span, pin_edges=False)
    # Plain text knows no scopes, so it could not tell a twin from the original.
    return fingerprint if len(fingerprints.find(text, fingerprint)) == 1 else Fingerprint()
