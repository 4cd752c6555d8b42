"""Finds the folder that the reply cache and the cache stores share."""

import os

from stilltrue.workspace import Workspace


def cache_folder(workspace: Workspace, id: str = "default") -> str:
    """Losing it is never an error. In CI, `actions/cache` carries it from one runner to the next."""
    usual = os.path.join(workspace.checkout.state_folder, "cache-memory")
    base = os.environ.get("STILLTRUE_CACHE_FOLDER") or usual
    return os.path.abspath(base) + ("" if id == "default" else f"-{id}")
