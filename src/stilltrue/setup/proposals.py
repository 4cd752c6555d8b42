"""Citations for a note, from the paths and symbols that it names."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from stilltrue.citations import Checker, Target
from stilltrue.errors import InputError
from stilltrue.git import Checkout
from stilltrue.instructions.mentions import Mention, has_ending, mentions

_MAX_CITATIONS = 5
_MAX_FILES_PARSED = 20


class Proposer:
    def __init__(self, checkout: Checkout, checker: Checker) -> None:
        self._checkout = checkout
        self._checker = checker

    def citations(self, text: str) -> tuple[str, ...]:
        """A name that could mean several things is not cited. A note about deleted code is refused."""
        # One plain word is too vague for lint to call missing, but can be cited where it is defined.
        named = [*mentions(text), *(Mention(0, "", word) for word in re.findall(r"`([A-Za-z]{3,})`", text))]
        places = {each.path: self._place(each.path) for each in named if each.path}
        paths = list(dict.fromkeys(filter(None, places.values())))
        symbols = {
            (path, each.symbol)
            for each in named
            if each.symbol and (path := self._home(each.symbol, [places.get(each.path, "")], paths))
        }
        cites = [f"{path}::{symbol}" for path, symbol in sorted(symbols)]
        for path in paths:
            if path not in dict(symbols):
                cites.append(f"exists:{path}" if os.path.isdir(self._full(path)) else path)
        for name, path in places.items():
            if not path and has_ending(name) and self._was_deleted(name):
                raise InputError(f"it names {name}, which is gone")
        return tuple(filter(self._can_cite, cites))[:_MAX_CITATIONS]

    def _place(self, name: str) -> str:
        """Only what git would track: a teammate has no copy of the rest."""
        with suppress(InputError):
            path = self._checkout.relative(name, self._checkout.root)
            if any(f"{file}/".startswith(f"{path}/") for file in self._files):
                return path
        endings = [file for file in self._files if file.endswith(f"/{name}")]
        return endings[0] if len(endings) == 1 else ""

    def _home(self, symbol: str, *nearest: Sequence[str]) -> str:
        """The one file that defines a symbol, looking first among those that the note names."""
        for paths in nearest:
            if defining := self._defining(symbol, paths):
                return defining[0] if len(defining) == 1 else ""
        word = symbol.replace("::", ".").replace("#", ".").rpartition(".")[2]
        found = self._checkout.run("grep", "-zlwFI", "--untracked", "-e", word, ok=(0, 1))
        paths = os.fsdecode(found).split("\0")[:-1]
        defining = self._defining(symbol, paths) if len(paths) <= _MAX_FILES_PARSED else []
        return defining[0] if len(defining) == 1 else ""

    def _defining(self, symbol: str, paths: Sequence[str]) -> list[str]:
        code = (path for path in paths if path in self._files and not path.endswith(".md"))
        return [path for path in code if self._can_cite(f"{path}::{symbol}")]

    def _was_deleted(self, name: str) -> bool:
        if os.path.isabs(name) or ".." in name or os.path.lexists(self._full(name)):
            return False
        return bool(self._checkout.text("rev-list", "-1", "HEAD", "--", f":(literal){name}", ok=(0, 128)))

    def _can_cite(self, cite: str) -> bool:
        try:
            self._checker.make(Target.parse(cite, self._checkout, self._checkout.root))
        except InputError:
            return False
        return True

    def _full(self, path: str) -> str:
        return os.path.join(self._checkout.root, path)

    @cached_property
    def _files(self) -> set[str]:
        listed = self._checkout.names("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return {path for path in listed if os.path.lexists(self._full(path))}
