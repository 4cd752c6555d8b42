"""Keeps what was worked out from each of many files, for as long as that file's stamp stands."""

import os
from collections.abc import Callable, Iterable

from stilltrue.git.checkout import Checkout
from stilltrue.git.stamps import ABSENT, UNKNOWN, Stamps


class FileCache:
    def __init__(self, checkout: Checkout, *name: object) -> None:
        """The name must hold whatever the values depend on besides their files."""
        self._stamps = Stamps(checkout.root, os.path.join(checkout.git_dir, "stilltrue", "snapshots"))
        self._name = name
        self._stored: tuple[dict[str, int], dict[str, str]] = self._stamps.load(name) or ({}, {})
        self._changed = set(self._stamps.changed(self._stored[0]))

    def values(
        self, paths: Iterable[str], work_out: Callable[[list[str]], Iterable[tuple[str, str]]]
    ) -> dict[str, str]:
        """Return the value of each path, and forget those of other paths.

        `work_out` is given the paths that have none. It may leave out one whose value must not be kept.
        """
        paths, (old_stamps, old_values) = list(paths), self._stored
        found = {path: old_values[path] for path in paths if path in old_values and path not in self._changed}
        stamps = {path: old_stamps[path] for path in found}
        if missing := [path for path in paths if path not in found]:
            stamp = self._stamps.clock()
            for path, value in work_out(missing):
                found[path] = value
                if (now := stamp(path)) not in (ABSENT, UNKNOWN):
                    stamps[path] = now
        if stamps != old_stamps:
            self._stamps.save(self._name, (stamps, {path: found[path] for path in stamps}))
        return found
