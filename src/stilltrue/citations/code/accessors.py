"""Tells a definition that replaces an earlier one from a setter or a getter, which shares its name."""

import re

from stilltrue.citations.documents import Document
from stilltrue.citations.parsing.stream import Span, Stream, Symbol, own_name

_DECORATOR = re.compile(r"@ [\w ]+\. (setter|deleter|register|expression)\b")


def kind_of(stream: Stream, name: str, span: Span) -> str:
    """Return a word such as `setter` or `set` if a definition is one, and otherwise an empty string."""
    tokens = stream.content(Span(span.first, min(span.last, span.first + 200)))
    if "def" in tokens:
        found = _DECORATOR.search(" ".join(tokens[: tokens.index("def")]))
        return found[1] if found else ""
    before = tokens[: tokens.index(own_name(name))] if own_name(name) in tokens else []
    return "set" if before[-1:] == ["set"] else ""


def redefinition(document: Document, stream: Stream, name: str, span: Span) -> Symbol | None:
    """Return a later definition of a symbol, in a language where that replaces the first."""
    if not document.format.redefines:
        return None
    kind = kind_of(stream, name, span)
    later = [each for each in stream.named(name) if each.span.first >= span.last]
    return next((each for each in reversed(later) if kind_of(stream, name, each.span) == kind), None)
