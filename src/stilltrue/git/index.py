"""Asks git what it lists and what it ignores. Nothing here reads a listed file."""

import os
from collections.abc import Sequence
from contextlib import suppress

from stilltrue.base import budget
from stilltrue.git.checkout import Checkout

_SUBMODULE_MODE = "160000"


class Index:
    """This is the answer of one `git ls-files`."""

    def __init__(
        self, checkout: Checkout, options: Sequence[str], within: Sequence[str] = (), *, untracked: bool
    ) -> None:
        """List the paths `within`, which hold no wildcard, or else the whole tree."""
        with suppress(OSError):
            budget.spend(
                os.path.getsize(os.path.join(checkout.git_dir, "index")) / (30_000 if within else 3000)
            )
        others = ("--others", "--exclude-standard") if untracked else ()
        starts = [f"./{path}" for path in within]
        rows = checkout.names(*options, "ls-files", "-z", "-t", "--stage", *others, "--", *starts)
        budget.spend(len(rows) / 100)
        self.paths: set[str] = set()
        self.skipped: set[str] = set()
        """The files that a sparse checkout leaves out."""
        self.submodules: dict[str, list[str]] = {}
        """The commits that are recorded for each submodule. It has several in a conflict."""
        self.nested: set[str] = set()
        """The repositories that are not tracked."""
        for row in rows:
            if row[0] == "?":
                path = row[2:].removesuffix("/")
                if row[-1] == "/":
                    self.nested.add(path)
            else:
                details, _, path = row.partition("\t")
                if row[0] == "S":
                    self.skipped.add(path)
                if row[2:8] == _SUBMODULE_MODE:
                    self.submodules.setdefault(path, []).append(details.split()[2])
            self.paths.add(path)


def ignored(checkout: Checkout, options: Sequence[str], folders: Sequence[str]) -> set[str]:
    """Return the folders in which git would add nothing, because a rule names the folder itself."""
    names = os.fsencode("".join(f"./{folder}\0" for folder in folders))
    found = checkout.run(*options, "check-ignore", "-z", "--stdin", "--no-index", stdin=names, ok=(0, 1, 128))
    return {name[2:] for name in os.fsdecode(found).split("\0")[:-1]}
