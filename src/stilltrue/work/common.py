"""The values that several kinds of work state read."""

import os
import re

from stilltrue.errors import InputError
from stilltrue.workspace import Workspace

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def cache_folder(workspace: Workspace, id: str = "default") -> str:
    """Losing it is never an error. In CI, `actions/cache` carries it from one runner to the next."""
    usual = os.path.join(workspace.checkout.state_folder, "cache-memory")
    base = os.environ.get("STILLTRUE_CACHE_FOLDER") or usual
    return os.path.abspath(base) + ("" if id == "default" else f"-{id}")


def seconds(what: str, duration: str) -> int:
    found = re.fullmatch(r"(\d{1,7}) ?([smhd])", duration.strip().lower(), re.ASCII)
    if not found or not int(found[1]):
        raise InputError(f"{what} must be a time such as 30s, 10m, 1h or 7d")
    return int(found[1]) * _SECONDS[found[2]]
