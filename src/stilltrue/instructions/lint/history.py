"""What the repository held when a line was written. What was there then, and is gone, has gone stale."""

import os
import re
from collections.abc import Collection
from functools import cached_property

from stilltrue.git import Checkout
from stilltrue.instructions.lint.present import PROSE, Listing

_MAX_PATHS = 300
_BLAMED = re.compile(rb"^([0-9a-f]{40,64}) \d+ (\d+) (\d+)$", re.MULTILINE)


class History:
    """In a shallow clone, the oldest commit stands for all that came before it."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._blames: dict[str, dict[int, str]] = {}
        self._listings: dict[str, Listing] = {}

    def written_at(self, path: str, line: int) -> str:
        """The commit that last changed a line, or HEAD for a line that is newer. Empty before any commit."""
        if not self._head or self._is_partial:
            return self._head
        if path not in self._blames:
            options = ("--incremental", "-w", "--no-textconv", "--ignore-revs-file=")
            output = self._checkout.run("blame", *options, "--", path, ok=(0, 128))
            self._blames[path] = {
                number: commit.decode()
                for commit, first, count in _BLAMED.findall(output)
                if commit.strip(b"0")
                for number in range(int(first), int(first) + int(count))
            }
        return self._blames[path].get(line, self._head)

    def listing(self, commit: str) -> Listing:
        if commit not in self._listings:
            names = self._checkout.names("ls-tree", "-r", "-z", "--name-only", commit) if commit else ()
            self._listings[commit] = Listing(names)
        return self._listings[commit]

    def deleted(self, paths: Collection[str]) -> set[str]:
        """Those of the paths that some commit deleted, or moved away."""
        if not paths or not self._head or self._is_partial:
            return set()
        options = ("--diff-filter=D", "--no-renames", "--name-only", "-z", "--format=", "--no-show-signature")
        # Every path costs time at every commit, and the command line has its limits.
        named = (f":(literal){path}" for path in sorted(paths)[:_MAX_PATHS])
        output = self._checkout.run("log", *options, "HEAD", "--", *named, ok=(0, 128))
        return set(os.fsdecode(output).split("\0")).intersection(paths)

    def lines_with(self, commit: str, words: Collection[str]) -> list[tuple[str, str]]:
        """The path and text of each line of code that held one of the words."""
        if not commit or not words:
            return []
        patterns = "".join(f"{word}\n" for word in words).encode()
        skipped = (f":!*{ending}" for ending in PROSE)
        options = ("-I", "-z", "-w", "-F", "--no-color", "--no-line-number", "--no-column", "-f", "-")
        output = self._checkout.run("grep", *options, commit, "--", *skipped, stdin=patterns, ok=(0, 1, 128))
        rows = (row.partition("\0") for row in output.decode(errors="replace").split("\n") if row)
        return [(name.partition(":")[2], text) for name, _, text in rows]

    @cached_property
    def _head(self) -> str:
        return self._checkout.commit()

    @cached_property
    def _is_partial(self) -> bool:
        """Reading old commits of a partial clone would fetch them."""
        return any(key.endswith((".promisor", ".partialclone")) for key in self._checkout.config())
