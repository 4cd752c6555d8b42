"""Ranking by a weighted sum of similarity in meaning and the normalised BM25 score."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

import numpy as np

from stilltrue.errors import warn
from stilltrue.journal import UnwritableError
from stilltrue.memory.semantic.model import Model, Vectors
from stilltrue.memory.store import PATH_BOOST, Store

WORD_WEIGHT = 0.25
RELATED = 0.35
"""The cosine that a memory needs when it has no word in common with the query."""
_BATCH = 1000


class Meaning:
    def __init__(self, model: Model, query: str) -> None:
        self._model = model
        self._vector = model.embed([query])[0]

    def rank(
        self, store: Store, terms: Sequence[str], boosted: Collection[str]
    ) -> Iterator[tuple[str, float]]:
        ids, vectors = self._vectors(store)
        if not ids:
            return
        by_words = dict(store.search(terms, -1))
        words = np.array([by_words.get(id, 0) for id in ids]) / max(by_words.values(), default=1)
        cosines = vectors @ self._vector
        scores = WORD_WEIGHT * words + (1 - WORD_WEIGHT) * np.maximum(cosines, 0)
        scores *= [PATH_BOOST if id in boosted else 1 for id in ids]
        for at in np.argsort(-scores, kind="stable"):
            if words[at] or cosines[at] >= RELATED:
                yield ids[at], float(scores[at])

    def _vectors(self, store: Store) -> tuple[list[str], Vectors]:
        """Memories are embedded when they are first searched, so writing one never needs the model."""
        query = """SELECT id, text, vector FROM memories AS m
            LEFT JOIN memory_vectors AS v ON v.n = m.n AND model = ? ORDER BY m.n DESC"""
        rows = store.rows(query, self._model.id)
        stored = {id: vector for id, _, vector in rows}
        waiting = [(id, text) for id, text, vector in rows if vector is None]
        if len(waiting) > _BATCH:
            warn(f"embedding {len(waiting)} memories, once")
        for first in range(0, len(waiting), _BATCH):
            batch = waiting[first : first + _BATCH]
            vectors = self._model.embed([text for _, text in batch]).astype("<f2")
            stored |= {id: vector.tobytes() for (id, _), vector in zip(batch, vectors, strict=True)}
            with suppress(UnwritableError), store.journal.writing(wait=False) as db:
                insert = "REPLACE INTO memory_vectors SELECT n, ?, ? FROM memories WHERE id = ? AND text = ?"
                db.executemany(insert, [(self._model.id, stored[id], id, text) for id, text in batch])
        matrix = np.frombuffer(b"".join(stored.values()), "<f2").reshape(len(stored), len(self._vector))
        return list(stored), matrix.astype(np.float32)
