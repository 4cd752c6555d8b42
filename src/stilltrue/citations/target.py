"""Parses what a person asks to cite, from the way that they write it."""

import os
import re
from typing import NamedTuple

from stilltrue.base import globs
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
            return cls(kind, globs.clean(left), right)
        if kind in ("dep", "script", "make"):
            return cls(kind, checkout.relative(left, folder), right) if separator else cls(kind, "", left)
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
