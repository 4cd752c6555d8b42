"""Recall by meaning. Installing the `semantic` extra turns it on, and `model: off` turns it off again."""

from functools import cache
from importlib.machinery import PathFinder
from typing import TYPE_CHECKING

from stilltrue.errors import OutsideError, warn
from stilltrue.memory.workspace import Workspace

if TYPE_CHECKING:
    from stilltrue.memory.semantic.ranking import Meaning

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


def meaning_of(query: str, workspace: Workspace) -> "Meaning | None":
    """The query's embedding, or None if recall goes by words alone."""
    name = workspace.settings.model
    if name == "off" or not (name or _installed()):
        return None
    if not _installed():
        warn("recalling by words alone: a model is set, but the 'semantic' extra is not installed")
        return None
    from stilltrue.memory.semantic import model, ranking

    try:
        return ranking.Meaning(model.load(name or DEFAULT_MODEL, workspace.checkout.root), query)
    except OutsideError as error:
        warn(f"recalling by words alone: {error}")
        return None


@cache
def _installed() -> bool:
    return all(map(PathFinder.find_spec, ("onnxruntime", "tokenizers", "huggingface_hub", "numpy")))
