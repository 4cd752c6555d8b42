"""Keeps how each memory stood when a hook last checked it, so that a file's many memories need no check.

A standing only helps to choose which few are worth a check. Nothing is ever served on its word, so it can go
by the stamps of files, which are far cheaper to look at than their content.
"""

import os
from collections.abc import Iterable, Mapping
from typing import Any
from zlib import crc32

from stilltrue.base import files
from stilltrue.citations import Checker, cache

Standing = dict[str, Any]
"""It is not a record, because a hook would pay for the class. It has these keys:

- `version` is the id of the memory's state, and `stale` is whether its code has changed.
- `open` has the files that bring a stale one to an agent, unless it has had its verdict.
- `files` are where its code is now, and `lines` has the path, first line and last line of each citation.
- `scope` has its globs, and `kinds` the kinds of its citations.
"""
_FORM = 1
"""Raise this when the keys of a standing change."""
PATTERNS = frozenset(("present", "absent"))
"""An edit of any file in its glob may break a citation of these kinds."""
BRANCH, COMMIT = ".git/HEAD", ".git/commit"
"""Among the paths that a status rests on, these stand for what is checked out. No citation can name them."""


class Standings:
    def __init__(self, checker: Checker) -> None:
        self._checker = checker
        self._stamps: dict[str, int] = {}
        self._worktree = crc32(os.fsencode(checker.tree.checkout.git_dir))

    def of(self, tier: str, versions: Mapping[str, list[str]], path: str) -> dict[str, Standing]:
        """Return by id the standings that nothing has outdated. The file at `path` is judged by content."""
        keys = {self._key(tier, id): id for id in versions}
        blob = self._checker.tree.blob(path)
        return {
            keys[key]: standing
            for key, (state, blobs, stamp, standing) in self._checker.results.get_all(keys).items()
            if state == versions[keys[key]] and blobs.get(path, blob) == blob and stamp == self._stamp(blobs)
        }

    def keep(
        self, tier: str, id: str, state: list[str], blobs: Mapping[str, str], standing: Standing
    ) -> None:
        """Keep a standing for as long as the memory's `state` lasts, and the files with these `blobs`."""
        self._checker.results.put(self._key(tier, id), [state, blobs, self._stamp(blobs), standing])

    def of_file(self, tier: str, path: str, state: list[object]) -> list[str] | None:
        """Return the ids of the memories that may have moved to a file, unless nothing is known of that."""
        known = self._checker.results.get(self._key(tier, f"/{path}"))
        return list(known[3]) if known and known[0] == state and known[2] == self._stamp(known[1]) else None

    def keep_for_file(
        self, tier: str, path: str, state: list[object], homes: list[str], ids: list[str]
    ) -> None:
        """Keep those ids for as long as a `state` lasts, and the files that they could have come from."""
        self._checker.results.put(self._key(tier, f"/{path}"), [state, homes, self._stamp(homes), ids])

    def _key(self, tier: str, id: str) -> bytes:
        return f"standing {_FORM} {cache.RULES} {self._worktree} {tier} {id}".encode(errors="replace")

    def _stamp(self, paths: Iterable[str]) -> int:
        for path in paths:
            if path not in self._stamps:
                self._stamps[path] = crc32(ascii(self._now_at(path)).encode())
        return sum(self._stamps[path] for path in paths)

    def _now_at(self, path: str) -> object:
        if path in (BRANCH, COMMIT):
            return self._checker.branches.current if path == BRANCH else self._checker.branches.head
        return files.stamp(self._checker.tree.checkout.root, (path,))
