"""Finds texts that are much alike, and so may say the same. Only a judge can tell whether they do."""

import math
from collections import Counter
from collections.abc import Container, Mapping
from itertools import islice, pairwise, takewhile
from typing import NamedTuple

from stilltrue.memory import sentences
from stilltrue.memory.sentences import Word, stems

NEAR = 0.6
"""The share of their words that two near-duplicates have in common."""
MAX_COMPARED = 20
_SMALL = stems("in to of for with by as and or use run has have will was were")
_TURNING = stems("not no without before after only except unless")
"""One of these in only one of two sentences changes what it says."""


class _Terms(NamedTuple):
    in_order: list[str]
    every: frozenset[str]
    names: frozenset[str]
    numbers: frozenset[str]


def alike(texts: Mapping[str, str], wanted: Container[str]) -> dict[str, list[str]]:
    """Return, for each wanted text, its near-duplicates among the texts before it."""
    terms = {id: _terms(text) for id, text in texts.items()}
    counts = Counter(word for each in terms.values() for word in each.every)

    # Two sets that overlap this much must share one of their rarest words, so only those are indexed.
    holders: dict[str, list[str]] = {}
    near = {}
    for id, own in terms.items():
        may_differ = len(own.every) - math.ceil(NEAR * len(own.every))
        rarest = sorted(own.every, key=lambda word: (counts[word], word))[: may_differ + 1]
        if id in wanted:
            others = dict.fromkeys(o for word in rarest for o in holders.get(word, [])[-MAX_COMPARED:])
            near[id] = list(islice((o for o in others if _are_alike(own, terms[o])), MAX_COMPARED))
        for word in rarest:
            holders.setdefault(word, []).append(id)
    return near


def _are_alike(one: _Terms, other: _Terms) -> bool:
    if one.numbers != other.numbers or len(one.every & other.every) < NEAR * len(one.every | other.every):
        return False
    if (one.names - other.every and other.names - one.every) or (one.every ^ other.every) & _TURNING:
        return False
    return not _swaps_a_word(one, other)


def _swaps_a_word(one: _Terms, other: _Terms) -> bool:
    """Return whether they differ in one place and each has words there, as sentences on like things do."""
    own, others = one.in_order, other.in_order
    for _ in ("start", "end"):
        shared = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(own, others, strict=False)))
        own, others = own[shared:][::-1], others[shared:][::-1]
    return bool(own and others) and set(own).isdisjoint(others)


def key_words(plain: str) -> list[Word]:
    """Return the words by which a text that `sentences.plain` has returned is compared."""
    words = [w for w in sentences.words(plain) if w.kind not in ("grammar", "sign") and w.stem not in _SMALL]
    # A Chinese character is too common to say anything alone, so it counts with the one after it.
    return [
        word._replace(stem=word.stem + after.stem) if _is_character(word) and _is_character(after) else word
        for word, after in pairwise([*words, Word("", "", "word")])
        if word.kind != "ending"
    ]


def _terms(text: str) -> _Terms:
    plain = sentences.plain(text)
    words = key_words(plain)
    in_order = [word.stem for word in words] or text.split()
    named = [word for word in words if word.kind == "name"] + sentences.words(sentences.code(plain))
    return _Terms(
        in_order,
        every=frozenset(in_order),
        names=frozenset(word.stem for word in named).intersection(in_order),
        numbers=frozenset(word.stem for word in words if word.kind == "number"),
    )


def _is_character(word: Word) -> bool:
    return word.kind == "unspaced" and len(word.stem) == 1
