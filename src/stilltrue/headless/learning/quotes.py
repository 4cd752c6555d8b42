"""Finds the words of a record on which a proposal rests, if it cites no code."""

import re

from stilltrue.errors import InputError
from stilltrue.headless.learning.model import Question

_USERS_KINDS = ("constraint", "preference")
"""Only the user makes a rule, so an agent's words or a commit's back none."""
_FEWEST_BYTES = 8
"""A shorter quote is in every record. Bytes count, since a Chinese character says more than a letter."""
_FEWEST_COPIED, _WIDTH, _CONTEXT = 20, 200, 20


def backing(quote: str, kind: str, question: Question) -> str:
    """Return the quoted words as the record has them, after the label of their line, or raise InputError.

    A model mends typos as it copies, so half of a long quote is enough.
    """
    lines = [line for piece in question.pieces for line in piece.text.split("\n")]
    if kind in _USERS_KINDS:
        lines = [line for line in lines if line.startswith("USER: ")]
    words = " ".join(quote.split()).removeprefix("USER: ").strip('."')[:_WIDTH]
    if len(words.encode(errors="replace")) >= _FEWEST_BYTES:
        for length in (len(words), max(_FEWEST_COPIED, len(words) // 2)):
            if found := _found(words, length, lines):
                return found
    source = "that you said" if kind in _USERS_KINDS else "in the records"
    raise InputError(f"it cites no code, and quotes nothing {source}")


def _found(words: str, length: int, lines: list[str]) -> str:
    """Return the part of a line that shares this many characters in a row with the words."""
    for at in range(len(words) - length + 1):
        copied = re.compile(re.escape(words[at : at + length]), re.IGNORECASE)
        for line in lines:
            label, _, said = line.partition(" " if line.startswith(("+ ", "- ")) else ": ")
            if match := copied.search(said):
                # The words around a quote, such as a "never" before it, may change its meaning.
                start = match.start() - at
                start, end = max(0, start - _CONTEXT), start + len(words) + _CONTEXT
                before, after = "..." if start else "", "..." if end < len(said) else ""
                return f"{label}: {before}{said[start:end]}{after}"
    return ""
