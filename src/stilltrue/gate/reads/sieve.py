"""Rules out most files by their names alone, which is far quicker than matching each against a contract."""

from collections.abc import Iterable
from functools import cache

from stilltrue.base import globs
from stilltrue.base.paths import folded, isabs, join
from stilltrue.gate.contract import path_entries

_WILDCARDS = str.maketrans("?[]", "***")


class Sieve:
    """Keeps the last part of each glob that is not only stars. Any path that matches has such a part."""

    def __init__(self, entries: Iterable[str], top: str) -> None:
        """`top` is the folder that all paths will be in. An absolute glob for another is left out."""
        top, steps = folded(join(top, "")), set()
        for glob in (each for entry in entries for each in path_entries.restricted(entry)):
            start = "/" if glob.startswith("/") else ""
            for choice in globs.choices(globs.clean(glob.lstrip("/") or ".")):
                fixed = (start + "/".join([*choice, ""])).translate(_WILDCARDS).partition("*")[0]
                place = path_entries.as_seen_by(glob, top)
                if not isabs(glob) or fixed.startswith(place) or place.startswith(fixed):
                    steps.add(next((step for step in reversed(choice) if step.strip("*")), "*"))
        self._literal = steps
        self._wild = [step for step in steps if "*" in step.translate(_WILDCARDS)]
        pieces = [step.translate(_WILDCARDS).split("*") for step in self._wild]
        self._starts = tuple(each[0] for each in pieces if not each[-1])
        self._ends = tuple(each[-1] for each in pieces if each[-1])
        self._holds_once = cache(self.holds)

    def holds(self, name: str) -> bool:
        name = folded(name)
        if name in self._literal:
            return True
        is_likely = name.endswith(self._ends) or name.startswith(self._starts)
        return is_likely and any(globs.names(step, name) for step in self._wild)

    def holds_path(self, path: str) -> bool:
        return any(map(self._holds_once, path.split("/")))
