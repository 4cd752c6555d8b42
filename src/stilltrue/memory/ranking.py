"""Finds the best matches in the search index, without scoring every memory that has a common word.

Counting a memory costs SQLite a thirtieth of scoring it. So the terms are counted, and the memories are
scored by their rarest term, until the terms that are left are unlikely to add up to a place among the best.
That is an estimate, so the result can differ from that of scoring them all.
"""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from math import log

from stilltrue.journal import Journal

PATH_BOOST = 1.5
_FIRST_ROUND = 500
"""The first round takes the terms of this many memories, and each later one those of four times as many."""
_MAX_SCORED = 5000
"""Of more memories than this that have one term, the newest are scored."""
_MAX_IN_ALL = 20_000
"""No round starts after this many, once there are enough matches."""
_BONUS = 1.0
"""For being short or repeating a term, a memory gains at most about this share of its heaviest term."""

Hit = tuple[int, float]
"""A memory's row, and its BM25 score."""


def best(
    journal: Journal,
    terms: Collection[str],
    counts: Mapping[str, int],
    size: int,
    limit: int,
    boosted: Collection[int],
) -> list[Hit]:
    """Return the best matches, with the newest of equals first, given how many of `size` have each term."""
    limit = size if limit < 0 else limit
    repeats = Counter(terms)
    most = PATH_BOOST if boosted else 1
    worth = {term: most * repeats[term] * _rarity(count, size) for term, count in counts.items()}
    hits: list[Hit] = []

    def could_place(some: Iterable[str]) -> bool:
        each = [worth[term] for term in some]
        return len(hits) < limit or sum(each) + _BONUS * max(each) > hits[-1][1]

    def any_of(some: Collection[str]) -> str:
        return "(" + " OR ".join(f'"{term}"' for term in terms if term in some) + ")"

    def score(expression: str, without: Collection[str]) -> None:
        # A term counts towards the score each time that it is named, so each is named in one place.
        expression += f" NOT {any_of(without)}" if without else ""
        found = _scored(journal, expression, limit, max(_MAX_SCORED, room), boosted)
        hits[:] = sorted(hits + found, key=lambda hit: (-hit[1], -hit[0]))[:limit]

    done: set[str] = set()
    left = sorted(sorted(counts), key=counts.__getitem__)
    room, in_all = max(_FIRST_ROUND, 2 * limit), 0
    while left and could_place(left) and (in_all < _MAX_IN_ALL or len(hits) < limit):
        taken, held = {left[0]}, counts[left.pop(0)]
        while left and held + counts[left[0]] <= room and could_place(left):
            taken.add(left[0])
            held += counts[left.pop(0)]
        if left:
            score(f"({any_of(taken)} AND {any_of(set(left))})", done)
        if could_place(taken):
            score(any_of(taken), done.union(left))
        done |= taken
        room, in_all = room * 4, in_all + held
    return hits


def _rarity(count: int, size: int) -> float:
    """Return the weight that SQLite's BM25 gives a term."""
    return max(1e-6, log((size - count + 0.5) / (count + 0.5)))


def _scored(journal: Journal, expression: str, limit: int, most: int, boosted: Collection[int]) -> list[Hit]:
    """Return the best of the newest `most` memories that match an expression."""
    score = f"-bm25(memory_search) * iif(+rowid IN (SELECT value FROM json_each(?4)), {PATH_BOOST}, 1)"
    newest = f"SELECT rowid AS n, {score} AS score FROM memory_search(?1) ORDER BY rowid DESC LIMIT ?3"
    query = f"SELECT n, score FROM ({newest}) ORDER BY score DESC, n DESC LIMIT ?2"
    return journal.rows(query, expression, limit, most, json.dumps(list(boosted)))
