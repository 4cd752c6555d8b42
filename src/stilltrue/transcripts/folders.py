"""Decides whether a folder that a transcript records belongs to this repository."""

import os
from contextlib import suppress
from functools import cached_property

from stilltrue.base import digests
from stilltrue.base.paths import relpath
from stilltrue.errors import StilltrueError
from stilltrue.git import Checkout

_CLAUDES_WORKTREES = ".claude/worktrees/"


class OwnFolders:
    """Remembers its answers, so each operation takes a new one."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._roots_by_folder: dict[str, str] = {}

    @cached_property
    def roots(self) -> list[str]:
        """Return the root of each worktree, including those that git still lists after their deletion."""
        rows = os.fsdecode(self._checkout.run("worktree", "list", "--porcelain")).split("\n")
        listed = (row.removeprefix("worktree ") for row in rows if row.startswith("worktree "))
        return list(dict.fromkeys((self._checkout.root, *map(os.path.realpath, listed))))

    def root_of(self, folder: str) -> str:
        """Return the root of the worktree that a folder is in, or an empty string if it is not ours."""
        if folder not in self._roots_by_folder:
            self._roots_by_folder[folder] = ""
            with suppress(StilltrueError, OSError, ValueError):
                if os.path.isabs(folder):
                    self._roots_by_folder[folder] = self._find_root(os.path.realpath(folder))
        return self._roots_by_folder[folder]

    def holds(self, path: str) -> bool:
        """Return whether a file lies in a worktree, where anyone who can push may have put it."""
        return any(os.path.realpath(path).startswith(os.path.join(root, "")) for root in self.roots)

    def with_digest(self, sha256: str) -> str:
        """Return the folder of ours whose path has this digest, or an empty string."""
        return self._by_digest.get(sha256, "")

    @cached_property
    def _by_digest(self) -> dict[str, str]:
        inside = set()
        for path in self._checkout.names("ls-files", "-z"):
            while (path := path.rpartition("/")[0]) and path not in inside:
                inside.add(path)
        folders = [*self.roots, *(os.path.join(root, path) for root in self.roots for path in inside)]
        return {digests.sha256(os.fsencode(folder)): folder for folder in folders}

    def _find_root(self, folder: str) -> str:
        existing = folder
        while not os.path.isdir(existing):
            if existing in self.roots:
                return existing
            existing = os.path.dirname(existing)
        found = Checkout.find(existing)
        if found.common_dir != self._checkout.common_dir:
            return ""
        if existing == folder:
            return found.root
        # A folder that is gone may have been another repository, so something must show that it was not.
        inside = relpath(folder, found.root)
        if inside.startswith(_CLAUDES_WORKTREES):
            return os.path.join(found.root, *inside.split("/")[:3])
        touched = found.names("log", "-1", "-z", "--format=", "--name-only", "--", f":(literal){inside}")
        return found.root if any(name.startswith(f"{inside}/") for name in touched) else ""
