"""Finds the files below a folder that may be denied, without listing again the folders that are unchanged."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from stilltrue.base import files
from stilltrue.base.paths import join, relpath, slashed, upwards, without
from stilltrue.errors import InputError
from stilltrue.gate.reads import doubtful
from stilltrue.gate.reads.denied_files import Denied
from stilltrue.gate.reads.sieve import Sieve
from stilltrue.git import Checkout
from stilltrue.git.checkout import has_dot_git, top_of
from stilltrue.git.stamps import UNKNOWN

_PACKAGES = ("node_modules", "site-packages", "dist-packages")
_VENDOR_MARKS = ("modules.txt", "autoload.php", "bundle")
_Listing = tuple[int, list[str], list[str], list[str]]
"""A folder's stamp, and the names of its folders, of its files that the sieve holds, and of its links."""


class Folders:
    """Walks below one folder. Paths count from there, and a folder's ends in a slash."""

    def __init__(self, top: str, entries: Sequence[str], denied: Denied, *, skips_ignored: bool) -> None:
        self._top, self._denied = join(top, ""), denied
        self._skips_ignored = skips_ignored
        # Git's own folder changes all the time, and would keep the cache from ever being warm.
        self._enters_git = any(".git/" in f"{entry}/" for entry in entries)
        self._sieve, self._entries = Sieve(entries, top), entries
        self._stamps, self._name = denied.stamps(top), (skips_ignored, *entries)
        self._stamp: Callable[[str], int] | None = None
        self._listings: dict[str, _Listing]
        self._ignored: dict[str, bool]
        self._rules: dict[str, int]
        """The stamps of the files that decide which folders git ignores."""
        self._listings, self._ignored, self._rules = self._stamps.load(self._name) or ({}, {}, {})
        if self._stamps.changed(self._rules):
            self._ignored, self._rules = {}, {}

    def walk(self, enters: Callable[[str], bool | None], *, links: bool) -> Iterator[str]:
        """Yield the files that may be denied, level by level, and with `links` every link too.

        `enters` tells whether to go into a folder, or gives None if that depends on whether it is ignored.
        Raises OutOfTime, and then the next walk goes on from there.
        """
        level = [("", self._sieve.holds_path(self._top))]
        above = without(self._denied.facts.checkout.root, self._top).split("/")
        if not level[0][1] and any(name in _PACKAGES and self._has_packages(name) for name in above):
            return
        try:
            while level:
                below: list[tuple[str, bool]] = []
                for folder, holds_all in level:
                    self._denied.seconds_left()
                    _, folders, names, linked = self._listing(folder, holds_all)
                    yield from (folder + name for name in (*names, *(linked if links else ())))
                    below += ((f"{folder}{name}/", holds_all or self._sieve.holds(name)) for name in folders)
                below = [(each, holds) for each, holds in below if holds or not self._has_packages(each)]
                entered = {folder: enters(folder) for folder, _ in below}
                ignored = self._ignored_among([folder for folder, does in entered.items() if does is None])
                level = [each for each in below if entered[each[0]] is not False and each[0] not in ignored]
        finally:
            if self._stamp:
                self._stamps.save(self._name, (self._listings, self._ignored, self._rules))

    def _has_packages(self, folder: str) -> bool:
        """Return whether a package manager fills a folder, and no entry names it.

        The certificates and sample keys in there are published, and they are most of a project's files.
        """
        name = os.path.basename(folder.removesuffix("/"))
        marks = (join(self._top, folder, mark) for mark in _VENDOR_MARKS)
        if name not in _PACKAGES and not (name == "vendor" and any(map(os.path.exists, marks))):
            return False
        return not any(name in entry for entry in self._entries)

    def _listing(self, folder: str, holds_all: bool) -> _Listing:
        folders: list[str] = []
        names: list[str] = []
        links: list[str] = []
        with suppress(OSError):
            known = self._listings.get(folder)
            if known and known[0] == hash(files.signs(os.stat(self._top + folder))):
                return known
            stamp = self._clock()
            with os.scandir(self._top + folder) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        if entry.name != ".git" or self._enters_git:
                            folders.append(entry.name)
                        if entry.name == ".git":
                            names.append(doubtful.GIT_SETTINGS)
                    elif holds_all or self._sieve.holds(entry.name) or doubtful.is_gits(slashed(entry.path)):
                        names.append(entry.name)
                    elif entry.is_symlink():
                        links.append(entry.name)
            self._listings[folder] = stamp(folder), sorted(folders), sorted(names), links
            return self._listings[folder]
        return UNKNOWN, folders, names, links

    def _ignored_among(self, folders: list[str]) -> set[str]:
        if not self._skips_ignored:
            return set()
        if new := [folder for folder in folders if folder not in self._ignored]:
            stamp = self._clock()
            found = ignored(self._top, new)
            self._ignored |= {folder: folder in found for folder in new}
            for folder in ("any/", *found):  # The first stands for any name in the top folder.
                rules = self._stamps.relative(
                    rule_files(self._top + folder[:-1], ".gitignore", ".git/info/exclude")
                )
                self._rules |= {path: stamp(path) for path in rules if path not in self._rules}
        return {folder for folder in folders if self._ignored[folder]}

    def _clock(self) -> Callable[[str], int]:
        self._stamp = self._stamp or self._stamps.clock()
        return self._stamp


def ignored(top: str, paths: Sequence[str]) -> set[str]:
    """Return the paths below `top` that git's ignore rules name, be they tracked or not.

    A search that is started inside an ignored folder reads it all the same, so then there are none.
    """
    from stilltrue.git import index

    roots: dict[str, str] = {}
    groups: dict[str, dict[str, str]] = {}
    for path in paths:
        whole = join(top, path.removesuffix("/"))
        parent = os.path.dirname(whole)
        roots[parent] = roots.get(parent) or top_of(parent)
        groups.setdefault(roots[parent], {})[without(roots[parent], whole)] = path
    found: set[str] = set()
    for root, names in groups.items():
        start = relpath(top, root)
        starts = [] if start == "." or start.startswith("..") else [start]
        with suppress(InputError):
            named = index.ignored(Checkout.find(root), (), [*starts, *names]) if root else set()
            if start not in named:
                found |= {names[name] for name in named if name in names}
    return found


def rule_files(path: str, *names: str) -> list[str]:
    """Return the paths with these names in each folder above a path, up to its repository's root."""
    found = []
    for folder in upwards(os.path.dirname(path)):
        found += [join(folder, name) for name in names]
        if has_dot_git(folder):
            break
    return found
