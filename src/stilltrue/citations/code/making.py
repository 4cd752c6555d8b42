"""From a target to an anchor: all that is needed to find the code again without this commit."""

import re
from typing import Literal

from stilltrue import screen
from stilltrue.base import textfile
from stilltrue.citations.anchors import CodeAnchor, Fingerprint
from stilltrue.citations.code import commands, fingerprints, matches, routes
from stilltrue.citations.documents import Document, View
from stilltrue.citations.documents.stream import Lines, Span, Stream, Symbol
from stilltrue.citations.files import Files
from stilltrue.citations.target import Target
from stilltrue.errors import InputError

MAX_SNIPPET_CHARACTERS = 8000
_OVERLOAD = re.compile(r"(?m)^[ \t]*@(\w+\.)?overload\b")
_SIDES: tuple[Literal["before", "after"], ...] = ("before", "after")


def make(target: Target, files: Files) -> CodeAnchor:
    if target.kind in commands.KINDS:
        target = commands.as_symbol(target, files)
    document = files.require(target.path)
    view, stream, span, lines, symbol = _select(target, document)
    symbols, scope = stream.place(span) if target.kind != "file" else ([], "")
    before, after = fingerprints.context(stream, span, scope)
    anchor = CodeAnchor(
        "file" if target.kind == "file" else "symbol" if symbol else "lines",
        document.path,
        *lines,
        document.blob,
        view,
        fingerprints.take(stream, span, pin_edges=target.kind == "lines"),
        unparsed=bool(stream.errors),
        symbol=symbol or "".join(each.name for each in symbols[:1]),
        scope=scope,
        before=before,
        after=after,
        branch=fingerprints.branch(stream, span),
        margin=0 if target.kind == "file" else stream.lines(span).start - lines.start,
    )
    copies = [match for match in matches.find(anchor, document) if match.place.scope == scope]
    others = [match for match in copies if match.span != span]
    anchor = anchor._replace(
        text_fingerprint=_text_fingerprint(anchor, document),
        copies=len(others) + 1,
        copy=sum(match.span < span for match in others),
        shared=tuple(side for side in _SIDES if any(side in match.sides for match in others)),
    )
    screen.refuse("the cited path or symbol", f"{anchor.path}\n{anchor.symbol or scope}")
    # What git ignores was never meant to be shared, so none of its words are kept.
    if files.tree.ignored(document.path):
        return anchor
    snippet = document.excerpt(lines)
    if len(snippet) <= MAX_SNIPPET_CHARACTERS and snippet == document.screened(lines):
        anchor = anchor._replace(snippet=snippet)
    return _shareable(routes.choose(anchor, document, stream, span, files))


def _shareable(anchor: CodeAnchor) -> CodeAnchor:
    """Other clones screen these parts without the file around them, where they may look like secrets."""
    if anchor.snippet and screen.find(anchor.snippet):
        anchor = anchor._replace(snippet="")
    probes = (word for probe in anchor.probes for word in (*probe.words, *probe.defines))
    words = "\n\n".join((*probes, *(name for twin in anchor.twins for name in twin)))
    # A twin's file may have a name that cannot be stored.
    if screen.find(words) or not textfile.is_valid(words):
        return anchor._replace(probes=(), twins=())
    return anchor


def find_symbols(document: Document, name: str, *, overloads: bool = False) -> list[Symbol]:
    """The one symbol that a name means, or with `overloads` all that share one qualified name."""
    stream, found = document.view(document.symbol_view), document.symbols(name)
    if not stream:
        cause = "does not parse" if document.format.reader else "is not in a language whose symbols are known"
        raise InputError(f"{document.path} {cause}; cite lines, as in {document.path}:1-5")
    if not found:
        from difflib import get_close_matches

        names = {symbol.name.rpartition(".")[2]: symbol.name for symbol in stream.symbols}
        close = get_close_matches(name.rpartition(".")[2], names, n=1)
        advice = (
            f"did you mean '{screen.mask(names[close[0]])}'?" if close else "check its name, or cite lines"
        )
        raise InputError(f"{document.path} has no symbol '{name}'; {advice}")
    names_found = {symbol.name for symbol in found}
    if document.format.redefines and len(names_found) == 1:
        # Python's overloads are only signatures, and the last definition is the function.
        *stubs, last = found
        if all(_OVERLOAD.search(document.excerpt(stream.lines(each.span))) for each in stubs):
            return [last]
    if len(names_found if overloads else found) > 1:
        choices = [f"{s.name} (lines {'-'.join(map(str, stream.lines(s.span)))})" for s in found[:5]]
        listed = screen.mask(", ".join(choices))
        advice = "cite a fuller name, or lines" if len(names_found) > 1 else "cite the lines of one"
        raise InputError(f"'{name}' is ambiguous in {document.path}: {listed}; {advice}")
    return found


def _select(target: Target, document: Document) -> tuple[View, Stream, Span, Lines, str]:
    """The most forgiving view in which the target has any tokens, and where they are."""
    if target.kind == "symbol":
        (symbol,) = find_symbols(document, target.name)
        stream = document.view(document.symbol_view)
        assert stream
        return document.symbol_view, stream, symbol.span, stream.lines(symbol.span), symbol.name
    lines = Lines(*target.lines) if target.lines else document.whole
    if target.lines and document.text is None:
        raise InputError(f"{document.path} is binary and has no lines; cite the whole file")
    if target.lines and not 1 <= lines.start <= lines.end <= len(document.lines):
        raise InputError(
            f"lines {lines.start}-{lines.end} are not in {document.path}, which has {len(document.lines)}"
        )
    views: tuple[View, ...] = (
        ("code", "comments", "text") if target.lines else ("keys", "code", "comments", "text", "bytes")
    )
    for view in views:
        stream = document.view(view)
        span = stream and stream.span(lines)
        if stream and span and not (document.format.indented and any(map(lines.overlaps, stream.errors))):
            return view, stream, span if target.lines else stream.whole, lines, ""
    raise InputError(f"lines {lines.start}-{lines.end} of {document.path} are blank; cite lines with content")


def _text_fingerprint(anchor: CodeAnchor, document: Document) -> Fingerprint:
    text = document.view("text") if anchor.view in ("code", "keys", "comments") else None
    span = text and text.span(Lines(anchor.start, anchor.end))
    if not text or not span:
        return Fingerprint()
    fingerprint = fingerprints.take(text, span, pin_edges=False)
    # Plain text knows no scopes, so it could not tell a twin from the original.
    return fingerprint if len(fingerprints.find(text, fingerprint)) == 1 else Fingerprint()
