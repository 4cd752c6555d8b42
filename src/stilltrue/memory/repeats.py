"""Tells whether a passage, such as a paragraph of an instruction file, already says what a sentence does.

It goes by words, so it misses a rewording. A changed number or a reversed rule is never a repeat.
"""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from stilltrue.base import digests
from stilltrue.memory import terms

_COVERED = 0.75
"""The share of a sentence's words that a passage must have."""
_CLAUSE_END = re.compile(r"[.,;:!?](?:\s|$)|[()\n]| but | - ")
_NEGATION = re.compile(r"(?i)\b(?:not|no|never|cannot|avoid|without|instead of|rather than|\w+n['\u2019]t)\b")
_ENDING = re.compile(r"(?<=...)(?:ing|ied|ies|ed|es|e|s|y)$")
_EMPHASIS = ("always", "ever")


class _Words(NamedTuple):
    affirmed: frozenset[str]
    negated: frozenset[str]
    all: frozenset[str]


def says(passage: str, sentence: str) -> bool:
    wanted = _words(sentence)
    if not wanted.all:
        return passage.split() == sentence.split()
    return any(_covers(stretch, wanted) for stretch in _stretches(passage))


def nearness(text: str, other: str) -> float:
    """Return about the share of a text's words that another has too. A few words prove little."""
    own = _words(text).all
    return len(own & _words(other).all) / (len(own) + 3)


def fingerprint(sentence: str) -> str:
    """Return a digest by which a sentence is known again, whatever its case, endings and punctuation."""
    words = _words(sentence)
    return digests.of_parts(sorted(words.affirmed), sorted(words.negated), "" if words.all else sentence)


def _covers(known: _Words, wanted: _Words) -> bool:
    missing = wanted.all - known.all
    if len(missing) > (1 - _COVERED) * len(wanted.all) or any(re.search(r"\d", word) for word in missing):
        return False
    pairs = ((known, wanted), (wanted, known))
    return not any((one.negated - one.affirmed) & (other.affirmed - other.negated) for one, other in pairs)


@lru_cache(maxsize=20_000)
def _stretches(passage: str) -> tuple[_Words, ...]:
    """A long passage has many words by chance, so each sentence counts alone and with the next."""
    sentences = re.split(r"(?<=[.!?])\s+", passage)
    stretches = [*sentences, *map(" ".join, pairwise(sentences))]
    if len(sentences) <= 5:
        stretches.append(passage)
    return tuple(map(_words, stretches))


@lru_cache(maxsize=20_000)
def _words(text: str) -> _Words:
    affirmed: list[str] = []
    negated: list[str] = []
    for clause in _CLAUSE_END.split(text):
        before, *after = _NEGATION.split(clause)
        affirmed += terms.of_text(before)
        negated += terms.of_text(" ".join(after))
    return _Words(_stems(affirmed), _stems(negated), _stems(affirmed + negated))


def _stems(words: list[str]) -> frozenset[str]:
    stems = (_ENDING.sub("", word) for word in words if word not in _EMPHASIS)
    # An ending may double the letter before it, as in "committing".
    return frozenset(re.sub(r"([a-z])\1$", r"\1", stem) for stem in stems)
