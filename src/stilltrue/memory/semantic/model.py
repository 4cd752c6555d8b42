"""A sentence-embedding model in ONNX form, from a folder or from Hugging Face."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from stilltrue.errors import OutsideError, warn

Vectors = NDArray[np.float32]

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_MAX_TOKENS = 256


class Model:
    def __init__(self, weights: str, tokenizer: str) -> None:
        self.id = f"{'/'.join(weights.split(os.sep)[-3:])}:{os.path.getsize(weights)}"
        """Vectors from different weights cannot be compared."""
        spec = Tokenizer.from_file(tokenizer)
        spec.padding = spec.truncation = None
        self._tokenizer = spec.compile()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit vector for each text."""
        return np.stack([self._embed(text) for text in texts])

    def _embed(self, text: str) -> Vectors:
        # One at a time: a quantised model's output depends on what else is in its batch.
        ids = self._tokenizer.encode(text.encode(errors="replace").decode()).ids
        row = np.array([ids[:-1][: _MAX_TOKENS - 1] + ids[-1:]], dtype=np.int64)
        given = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": np.zeros_like(row)}
        output = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        mean = output.mean(axis=0) if output.ndim == 2 else output
        return np.asarray(mean / np.linalg.norm(mean), dtype=np.float32)


@cache
def load(name: str) -> Model:
    """From a folder's absolute path, or a name on Hugging Face."""
    try:
        model = Model(*(_in_folder(name) if os.path.isabs(name) else _from_hub(name)))
        model.embed(["test"])
    except Exception as error:  # Three libraries, each with exceptions of its own.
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
