"""Finds the worktree that a path is in, as that one judges it wherever the agent stands."""

import os
from contextlib import suppress

from stilltrue.errors import InputError
from stilltrue.git import Checkout


def other(path: str, root: str) -> Checkout | None:
    """Return the worktree of the same clone that holds a real path, unless that is the one at `root`."""
    folder = path
    while folder != root and folder != os.path.dirname(folder):
        if os.path.lexists(os.path.join(folder, ".git")):
            with suppress(InputError):
                found = Checkout.find(folder)
                if found.root != root and found.common_dir == Checkout.find(root).common_dir:
                    return found
        folder = os.path.dirname(folder)
    return None
