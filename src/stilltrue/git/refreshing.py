"""Brings a snapshot up to date. It reads only the files that changed, and asks git only if the list may have.

Each folder's *entries* are the names in it that bear on the glob. An editor that saves through a temporary
file changes the folder's stamp but not its entries, and so costs no git process.
"""

import marshal
import os
from collections.abc import Callable, Sequence
from typing import Any

from stilltrue.base import budget, globs
from stilltrue.errors import OutsideError
from stilltrue.git import index, settings, snapshots
from stilltrue.git.checkout import Checkout
from stilltrue.git.snapshots import Snapshot
from stilltrue.git.stamps import COST, UNKNOWN, Stamps

_FOLDER_COST = 0.2
_MATCH_COST = 0.05
_MAX_PARTS = 2


class Refresher:
    """Refreshes the snapshots of one work tree in one pass. They share what git lists and what is read."""

    def __init__(
        self, checkout: Checkout, stamps: Stamps, options: Sequence[str], identify: Callable[[str], str]
    ) -> None:
        self._checkout, self._stamps, self._options = checkout, stamps, options
        self._identify = identify
        # All that is learned from here on is at least as new as this clock.
        self._stamp = stamps.clock()
        self._indexes: dict[tuple[str, ...], index.Index] = {}
        self._ignored: dict[str, bool] = {}
        self._read: dict[str, tuple[int, str]] = {}

    def refreshed(self, glob: str, prefix: str, saved: Any) -> Snapshot:
        """Return a glob's snapshot, given its last record or None. `prefix` leads to this repository."""
        record = _Record(glob, prefix, saved)
        # Unpacking and packing the record cost about as much as stamping all that is in it.
        budget.spend(COST * (len(record.files) + len(record.folders)))
        if not saved or self._stamps.changed(record.rules) or not self._has_same_entries(record):
            self._list(record)
        for path in self._stamps.changed({path: at for path, at in record.files.items() if at != UNKNOWN}):
            record.files[path] = UNKNOWN
        try:
            for path in [path for path, stamp in record.files.items() if stamp == UNKNOWN]:
                if path not in self._read:
                    stamp, id = self._stamp(path), self._identify(path)
                    self._read[path] = UNKNOWN if id == snapshots.FAILED else stamp, id
                record.files[path], record.ids[path] = self._read[path]
        finally:
            # If the budget ran out, the files that were not reached are still `UNKNOWN`.
            snapshot = record.snapshot()
            self._stamps.save(snapshots.name(glob), record.packed(snapshot))
        return snapshot

    def _has_same_entries(self, record: "_Record") -> bool:
        """Return whether every folder has the entries that it had when git was last asked."""
        for folder in self._stamps.changed(record.folders):
            stamp = self._stamp(folder)
            if record.entries.get(folder) != self._entries(record, folder):
                return False
            record.folders[folder] = stamp
        return True

    def _list(self, record: "_Record") -> None:
        listed = self._index(record)
        inner = {*listed.submodules, *listed.nested}
        rules = [*self._setting_files(), *self._walk(record, listed.paths, inner)]
        record.rules = {path: self._stamp(path) for path in rules}
        paths = [*record.matching(listed.paths), *(listed.paths & record.folders.keys())]
        # What a path leads to can change without its stamp, if a link has taken the place of its folder.
        record.files = {
            path: record.files.get(path, UNKNOWN) if path.rpartition("/")[0] in record.folders else UNKNOWN
            for path in paths
        }
        record.ids = {path: record.ids.get(path, snapshots.GONE) for path in paths}
        record.skipped = listed.skipped.intersection(paths)
        record.submodules = listed.submodules.keys() & paths

    def _index(self, record: "_Record") -> index.Index:
        """Return what git lists where a glob can match. For many globs, one list of everything costs less."""
        within = tuple(sorted({self._plain_start(steps) for steps in globs.choices(record.glob)}))
        if "" in within or record.prefix or () in self._indexes or len(self._indexes) >= _MAX_PARTS:
            within = within if within in self._indexes else ()
        if within not in self._indexes:
            self._indexes[within] = index.Index(self._checkout, self._options, within, untracked=True)
        return self._indexes[within]

    def _plain_start(self, steps: list[str]) -> str:
        """Return the path that a glob's first steps name, but none inside what could be a repository."""
        start = ""
        for step in steps:
            is_plain = step.isprintable() and step.strip(".") and not set(step) & set("*?[\\")
            if not is_plain or not os.path.lexists(path := f"{self._stamps.root}{start}{step}"):
                break
            start += f"{step}/"
            if os.path.islink(path) or os.path.lexists(f"{path}/.git"):
                break
        return start.removesuffix("/")

    def _setting_files(self) -> list[str]:
        def find() -> tuple[list[str], list[str]]:
            paths = self._stamps.relative(settings.ask_for_files(self._checkout))
            return paths, paths

        own = self._stamps.relative([os.path.join(self._checkout.git_dir, "index")])
        return [*own, *self._stamps.remembered(("settings", snapshots.name("")), find)]

    def _walk(self, record: "_Record", listed: set[str], inner: set[str]) -> list[str]:
        """Stamp the folders in which a file could appear, and return the rules that stand in them."""
        holding = _folders_above(listed) | inner
        budget.spend(2 * COST * len(record.folders))
        stamps, entries = record.folders, record.entries
        record.folders, record.entries = {}, {}
        rules, waiting = [], [""]
        doubtful: list[str] = []
        while waiting:
            folder = waiting.pop()
            if folder in entries and UNKNOWN != stamps[folder] == self._stamp(folder):
                stamp, names = stamps[folder], entries[folder]
            else:
                # If the folder changed while git ran, its entries may not be those that git saw.
                names, stamp = self._entries(record, folder), self._stamp(folder)
            record.folders[folder] = stamp
            if stamp != UNKNOWN:
                record.entries[folder] = names
            start = f"{folder}/" if folder else ""
            for name in names.split("\0"):
                if name in (".git", ".git/"):
                    # It makes the folder a repository only while it is whole.
                    rules.append(start + name.replace("/", "/HEAD"))
                elif folder in inner:
                    continue
                elif name == ".gitignore":
                    rules.append(start + name)
                elif name.endswith("/"):
                    (waiting if start + name[:-1] in holding else doubtful).append(start + name[:-1])
            if not waiting:
                waiting, doubtful = self._not_ignored(doubtful), []
        return rules

    def _not_ignored(self, folders: list[str]) -> list[str]:
        if new := [folder for folder in folders if folder not in self._ignored]:
            found = index.ignored(self._checkout, self._options, new)
            self._ignored |= {folder: folder in found for folder in new}
        return [folder for folder in folders if not self._ignored[folder]]

    def _entries(self, record: "_Record", folder: str) -> str:
        """Return the names in a folder that bear on the glob, with a slash after those of folders."""
        budget.spend(_FOLDER_COST)
        try:
            with os.scandir(self._stamps.root + folder) as found:
                names = set(map(_name, found)) - {""}
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return ""
        except OSError as error:
            raise OutsideError(f"cannot list the folder {folder or '.'}: {error.strerror}") from None
        budget.spend(len(names) / 100)
        start = f"{folder}/" if folder else ""
        kept = names & {".gitignore", ".git", ".git/"} if folder else names & {".gitignore"}
        paths = {start + name for name in names - {".git", ".git/"}}
        kept.update(path[len(start) :] for path in record.matching(paths))
        return "\0".join(sorted(kept))


class _Record:
    """This is all that is saved for a glob."""

    def __init__(self, glob: str, prefix: str, saved: Any) -> None:
        self.glob, self.prefix = glob, prefix
        self.rules: dict[str, int] = saved["rules"] if saved else {}
        self.folders: dict[str, int] = saved["folders"] if saved else {}
        self.files: dict[str, int] = saved["files"] if saved else {}
        self.ids: dict[str, str] = marshal.loads(saved["ids"]) if saved else {}
        self.entries: dict[str, str] = {}
        self.skipped: set[str] = set()
        self.submodules: set[str] = set()
        if saved:
            self.entries, self.skipped, self.submodules = marshal.loads(saved["details"])
        self._known = self.files.keys() - self.folders.keys()

    def matching(self, paths: set[str]) -> list[str]:
        """Return the paths that the glob matches. Those of the last snapshot need no second look."""
        known, start = paths & self._known, len(self.prefix)
        likely = globs.likely(self.glob, [self.prefix + path for path in paths - known])
        budget.spend(_MATCH_COST * len(likely))
        return [*known, *(path[start:] for path in likely if globs.matches(self.glob, path))]

    def snapshot(self) -> Snapshot:
        """Return the snapshot, with what the index adds about the paths that have no content."""
        ids = dict(self.ids)
        for path, id in self.ids.items():
            if id in (snapshots.GONE, snapshots.SKIPPED):
                ids[path] = snapshots.SKIPPED if path in self.skipped else snapshots.GONE
            elif id in (snapshots.FOLDER, snapshots.SUBMODULE):
                ids[path] = snapshots.SUBMODULE if path in self.submodules else snapshots.FOLDER
        return Snapshot.of(ids)

    def packed(self, snapshot: Snapshot) -> dict[str, object]:
        """Return the record to save. What a look at the stamps does not need is packed again."""
        return {
            "rules": self.rules,
            "folders": self.folders,
            "files": self.files,
            "state": snapshot.state,
            "repositories": snapshot.repositories,
            "ids": snapshot.packed_ids,
            "details": marshal.dumps((self.entries, self.skipped, self.submodules)),
        }


def _name(entry: os.DirEntry[str]) -> str:
    """Return an entry's name, or an empty string for a pipe or a device, which git does not list."""
    if entry.is_dir(follow_symlinks=False):
        return f"{entry.name}/"
    return entry.name if entry.is_symlink() or entry.is_file() else ""


def _folders_above(paths: set[str]) -> set[str]:
    found: set[str] = set()
    while paths := {path.rpartition("/")[0] for path in paths} - found:
        found |= paths
    return found
