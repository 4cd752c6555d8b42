"""Runs a sentence-embedding model, and ranks memories with it. This needs the `semantic` extra."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from stilltrue.errors import OutsideError, warn
from stilltrue.journal import UnwritableError
from stilltrue.memory.ranking import PATH_BOOST
from stilltrue.memory.store import MemoryStore

Vectors = NDArray[np.float32]

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_MAX_TOKENS = 256
WORD_WEIGHT = 0.25
RELATED = 0.35
"""The cosine that a memory needs when it has no word in common with the query."""
_BATCH = 1000


class Model:
    def __init__(self, weights: str, tokenizer: str) -> None:
        self.id = f"{'/'.join(weights.split(os.sep)[-3:])}:{os.path.getsize(weights)}"
        """Identifies the weights, since vectors from different weights cannot be compared."""
        spec = Tokenizer.from_file(tokenizer)
        spec.padding = spec.truncation = None
        self._tokenizer = spec.compile()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Return one unit vector for each text."""
        return np.stack([self._embed(text) for text in texts])

    def _embed(self, text: str) -> Vectors:
        # Texts go in one at a time, since a quantised model's output depends on the rest of its batch.
        ids = self._tokenizer.encode(text.encode(errors="replace").decode()).ids
        if len(ids) > _MAX_TOKENS:
            ids = [*ids[: _MAX_TOKENS - 1], ids[-1]]  # The last token marks the end of the text.
        row = np.array([ids], dtype=np.int64)
        given = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": np.zeros_like(row)}
        output = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        mean = output.mean(axis=0) if output.ndim == 2 else output
        return np.asarray(mean / np.linalg.norm(mean), dtype=np.float32)


class QueryEmbedding:
    def __init__(self, model: Model, query: str) -> None:
        self._model = model
        self._vector = model.embed([query])[0]

    def rank(
        self, store: MemoryStore, terms: Sequence[str], boosted: Collection[str]
    ) -> Iterator[tuple[str, float]]:
        """Rank by a weighted sum of similarity to the query in meaning and the normalised BM25 score."""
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

    def _vectors(self, store: MemoryStore) -> tuple[list[str], Vectors]:
        """Return all ids and vectors. A memory is embedded when first searched, so writing needs no model."""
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


@cache
def load(name: str) -> Model:
    """Load a model from a folder's absolute path, or by its name on Hugging Face."""
    try:
        model = Model(*(_in_folder(name) if os.path.isabs(name) else _from_hub(name)))
        model.embed(["test"])
    except Exception as error:  # Each of three libraries has exceptions of its own.
        reason = str(error).strip().partition("\n")[0][:200]
        raise OutsideError(f"cannot load the model '{name}' ({reason})") from error
    return model


def _in_folder(folder: str) -> tuple[str, str]:
    for weights in _WEIGHTS:
        if os.path.exists(path := os.path.join(folder, weights)):
            return path, os.path.join(folder, "tokenizer.json")
    raise FileNotFoundError("the folder needs model.onnx and tokenizer.json")


def _from_hub(name: str) -> tuple[str, str]:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError

    # Once the files are here, recall makes no request.
    tokenizer = try_to_load_from_cache(name, "tokenizer.json")
    for weights in _WEIGHTS:
        if isinstance(tokenizer, str) and isinstance(path := try_to_load_from_cache(name, weights), str):
            return path, tokenizer
    warn(f"downloading the model {name} from Hugging Face, once")
    tokenizer = hf_hub_download(name, "tokenizer.json")
    for weights in _WEIGHTS:
        with suppress(EntryNotFoundError):
            return hf_hub_download(name, weights), tokenizer
    raise FileNotFoundError("it has no ONNX weights")
