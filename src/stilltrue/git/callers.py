"""Tells the MCP server which worktree a call comes from.

The server stays in the folder that it was started in, while the agent or a subagent may move to a worktree.
Only the hook before the call knows that, so it leaves a small file that is named after the call.
"""

import json
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from zlib import crc32

from stilltrue.errors import InputError
from stilltrue.git.checkout import Checkout, read_git_file

_FOLDER = "callers"
_KEPT_SECONDS = 3600


def note(checkout: Checkout, tool: str, arguments: Mapping[str, object]) -> None:
    """Note that a call is about to be made from this checkout, and drop old notes."""
    if not os.path.isdir(os.path.join(checkout.common_dir, "worktrees")):
        return
    path = _path(checkout, tool, arguments)
    with suppress(OSError, ValueError):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(os.fsencode(os.path.relpath(checkout.root, checkout.common_dir)))
        for entry in list(os.scandir(os.path.dirname(path))):
            if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                os.remove(entry.path)


def take(own: Checkout, tool: str, arguments: Mapping[str, object]) -> Checkout:
    """Return the worktree that a call was noted to come from, or else the server's `own`."""
    path = _path(own, tool, arguments)
    if place := read_git_file(path):
        with suppress(OSError):
            os.remove(path)
        with suppress(InputError):
            found = Checkout.find(os.path.join(own.common_dir, place))
            if found.common_dir == own.common_dir:
                return found
    return own


def _path(checkout: Checkout, tool: str, arguments: Mapping[str, object]) -> str:
    call = json.dumps([tool, arguments], sort_keys=True, default=str)
    return os.path.join(checkout.state_folder, _FOLDER, f"{crc32(call.encode()):08x}")
