"""Parses what a person asks to cite, from the way that they write it."""

import os
import posixpath
import re

from stilltrue.base import globs
from stilltrue.base.records import NamedTuple
from stilltrue.errors import InputError
from stilltrue.git import Checkout

MAX_CHARACTERS = 1000


class Target(NamedTuple):
    kind: str
    path: str
    """The path from the repository's root. It is a glob for a pattern, and empty if it is to be found."""
    name: str = ""
    """The symbol, dependency, script, make target or pattern."""
    lines: tuple[int, int] | None = None
    folder: str = ""
    """Where a dependency, script or make target was cited with no path. The search starts there."""

    @classmethod
    def parse(cls, cite: str, checkout: Checkout, folder: str) -> "Target":
        """Parse a citation that was typed in `folder`. The name of a file that exists is taken as it is."""
        if not cite.strip() or len(cite) > MAX_CHARACTERS:
            raise InputError(f"a citation must have 1 to {MAX_CHARACTERS} characters")
        kind, _, rest = cite.partition(":")
        left, separator, right = rest.partition("::")
        if ":" in cite and os.path.lexists(os.path.join(folder, cite)):
            return cls("file", checkout.relative(cite, folder))
        if not rest or rest.startswith(":"):
            kind = ""  # `make::all` is a symbol in a file called `make`.
        if kind in ("present", "absent"):
            if not right:
                raise InputError(f"{cite} has no pattern; write {kind}:GLOB::REGEX")
            return cls(kind, _glob_from_root(left, checkout, folder), right)
        if kind in ("dep", "script", "make"):
            if separator:
                return cls(kind, checkout.relative(left, folder), right)
            return cls(kind, "", left, folder=checkout.relative(".", folder))
        if kind == "exists":
            return cls(kind, checkout.relative(left, folder), right)
        path, separator, symbol = cite.partition("::")
        if separator:
            if not symbol.strip():
                raise InputError(f"{cite} has no symbol; write PATH::SYMBOL")
            return cls("symbol", checkout.relative(path, folder), symbol.strip())
        if found := re.fullmatch(r"(.+)(?::|#L)(\d{1,9})(?:-L?(\d{1,9}))?", cite):
            lines = int(found[2]), int(found[3] or found[2])
            return cls("lines", checkout.relative(found[1], folder), lines=lines)
        return cls("file", checkout.relative(cite, folder))


def _glob_from_root(glob: str, checkout: Checkout, folder: str) -> str:
    """Return a glob that was typed in `folder`. Like a path, it counts from there, or else from the root."""
    here = checkout.relative(".", folder)
    glob = glob.strip().replace("\\", "/")
    if not here or not glob or glob.startswith(("/", "~", "!")):
        return globs.clean(glob)
    # Braces in a folder's name would be read as a choice.
    here = re.sub("[{}]", "?", here)
    if glob.split("/")[0] in (".", ".."):
        return globs.clean(posixpath.normpath(f"{here}/{glob}"))
    glob = globs.clean(glob)
    if not _starts_in(folder, glob) and _starts_in(checkout.root, glob):
        return glob
    # A choice such as `*.py` matches at any depth, and must still do so behind a folder.
    spelled = ["/".join(steps) for steps in globs.choices(glob)]
    if glob != "**" and any(each.startswith("**/") for each in spelled) and not glob.startswith("**/"):
        glob = f"**/{glob}" if glob.startswith("*") else "{" + ",".join(sorted(spelled)) + "}"
    return globs.clean(f"{here}/{glob}")


def _starts_in(folder: str, glob: str) -> bool:
    return any(os.path.lexists(os.path.join(folder, start)) for start in globs.fixed_starts(glob))
