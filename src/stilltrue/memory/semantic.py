"""Recalls by meaning. Only the user can turn that on: an installed package or a repository cannot."""

import os
from functools import cache
from importlib.machinery import PathFinder
from typing import TYPE_CHECKING

from stilltrue.errors import OutsideError, warn
from stilltrue.memory.tiers import Tiers

if TYPE_CHECKING:
    from stilltrue.memory.embeddings import QueryEmbedding

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


def embed_query(query: str, tiers: Tiers) -> "QueryEmbedding | None":
    """Return the query's embedding, or None if recall goes by words alone."""
    if not (name := _chosen(tiers)):
        return None
    if not _installed():
        warn("recalling by words alone: a model is set, but the 'semantic' extra is not installed")
        return None
    from stilltrue.memory.embeddings import QueryEmbedding, load

    try:
        return QueryEmbedding(load(name), query)
    except OutsideError as error:
        warn(f"recalling by words alone: {error}")
        return None


def _chosen(tiers: Tiers) -> str:
    """Return the model to use: a folder's absolute path, a name on Hugging Face, or an empty string."""
    asked, offered = tiers.settings.model, tiers.settings.offered_model
    if not asked and offered:
        warn(
            "recalling by words alone: a repository cannot turn recall by meaning on; "
            "set 'memory.model' to on, or to off, in your own config.yaml"
        )
    if asked in ("", "off"):
        return ""
    if asked != "on":
        return _folder(asked, tiers) or asked
    if offered in ("", "on", DEFAULT_MODEL):
        return DEFAULT_MODEL
    if folder := _folder(offered, tiers):
        return folder
    warn(f"a repository cannot choose a download; to use '{offered[:100]}', name it in your own config.yaml")
    return DEFAULT_MODEL


def _folder(name: str, tiers: Tiers) -> str:
    path = os.path.join(tiers.workspace.checkout.root, os.path.expanduser(name))
    return path if os.path.isdir(path) else ""


@cache
def _installed() -> bool:
    return all(map(PathFinder.find_spec, ("onnxruntime", "tokenizers", "huggingface_hub", "numpy")))
