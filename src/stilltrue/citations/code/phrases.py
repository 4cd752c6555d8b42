"""Tells from a file's text, with no parser, that it cannot hold a copy of some code.

A *phrase* is a few names that follow each other in the code. A copy has them in that order, with only
punctuation between, unless a comment or a string comes first, after which anything may follow.
"""

from collections.abc import Sequence
from itertools import groupby

from stilltrue.base.lazyregex import lazy
from stilltrue.citations.anchors import WORD
from stilltrue.citations.documents import Document
from stilltrue.citations.parsing.stream import Span, Stream

Phrase = tuple[str, ...]

_NAMES_IN_PHRASE = 3
_MAX_PHRASES = 24
# A reader may add, drop or respell these words, so they say nothing. Short ones include prefixes of strings.
_UNCERTAIN = r"(?i:\w\w?|false|function|null|return|then|true)\b"
_IS_UNCERTAIN = lazy(_UNCERTAIN).fullmatch
_NEXT = lazy(rf"""(?:(?!//|/\*|=begin|<!--)[^\w#"'`]|{_UNCERTAIN})*+(\w*)""")
"""This finds the next name, which is empty if a comment, a string or the end of the file comes first."""


def of_code(document: Document, stream: Stream, span: Span) -> list[Phrase]:
    """Return phrases that every copy of some tokens of the `code` view has, the longest first."""
    if document.format.is_data or document.format.is_text or document.format.shown:
        return []
    tokens = (token for token in stream.content(span) if WORD.search(token) and not _IS_UNCERTAIN(token))
    found: dict[Phrase, None] = {}
    for is_name, group in groupby(tokens, key=str.isidentifier):
        names = tuple(group) if is_name else ()
        for first in range(len(names)):
            found[names[first : first + _NAMES_IN_PHRASE]] = None
    longest = sorted(found, key=lambda phrase: -len("".join(phrase)))[:_MAX_PHRASES]
    return [phrase for phrase in longest if _has_phrase(document.text or "", phrase)]


def are_in(text: str, phrases: Sequence[Phrase]) -> bool:
    return all(_has_phrase(text, phrase) for phrase in phrases)


def _has_phrase(text: str, phrase: Phrase) -> bool:
    first, *others = phrase
    at = -1
    while (at := text.find(first, at + 1)) >= 0:
        end = at + len(first)
        is_whole = not WORD.match(text, end) and not (at and WORD.match(text, at - 1))
        if is_whole and _goes_on_with(text, end, others):
            return True
    return False


def _goes_on_with(text: str, at: int, names: Sequence[str]) -> bool:
    for name in names:
        found = _NEXT.match(text, at)
        assert found
        if found[1] != name:
            return not found[1].isidentifier()  # A number can be spelled in several ways too.
        at = found.end()
    return True
