"""Tells whether a passage, such as a paragraph of an instruction file, already says what a sentence does.

It goes by words, so it misses a rewording. A changed number, a swapped word or a reversed rule is never a
repeat.
"""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from stilltrue.base import digests
from stilltrue.memory import sentences, topics

_COVERED = 0.75
"""The share of a sentence's words that a passage must have."""
_CLAUSE_END = re.compile(r"[.,;:!?](?:\s|$)|[()\u3002]| but | - ")
_NEGATIONS = topics.NEGATIONS | sentences.stems("without")


class _Words(NamedTuple):
    affirmed: frozenset[str]
    negated: frozenset[str]
    all: frozenset[str]
    in_order: tuple[str, ...]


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
    if _places(wanted, missing) & _places(known, known.all - wanted.all):
        return False
    pairs = ((known, wanted), (wanted, known))
    return not any((one.negated - one.affirmed) & (other.affirmed - other.negated) for one, other in pairs)


def _places(words: _Words, some: frozenset[str]) -> set[tuple[str, str]]:
    """Return the neighbours on both sides of some words. Two words with the same ones were swapped."""
    padded = ("", *words.in_order, "")
    return {(padded[at], padded[at + 2]) for at, word in enumerate(words.in_order) if word in some}


@lru_cache(maxsize=20_000)
def _stretches(passage: str) -> tuple[_Words, ...]:
    """A long passage has many words by chance, so each sentence counts alone and with the next."""
    parts = re.split(r"(?<=[.!?])\s+|(?<=\u3002)", passage)
    stretches = [*parts, *map(" ".join, pairwise(parts))]
    if len(parts) <= 5:
        stretches.append(passage)
    return tuple(map(_words, stretches))


@lru_cache(maxsize=20_000)
def _words(text: str) -> _Words:
    affirmed: set[str] = set()
    negated: set[str] = set()
    in_order = []
    for clause in _CLAUSE_END.split(sentences.plain(text)):
        side = affirmed
        for word in sentences.key_words(clause):
            if word.stem in _NEGATIONS:
                side = negated
            elif word.stem not in topics.ALWAYS:
                side.add(word.stem)
                in_order.append(word.stem)
    return _Words(frozenset(affirmed), frozenset(negated), frozenset(in_order), tuple(in_order))
