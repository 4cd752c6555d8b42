"""Looks at the disk and asks git, to find what at a path exists nowhere else and is not the session's."""

import os
import stat
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cached_property

from stilltrue.base.paths import is_within, join, normpath, relpath, slashed, temporary_root
from stilltrue.base.records import NamedTuple
from stilltrue.errors import InputError
from stilltrue.gate.guards.lost_work import rebuildable
from stilltrue.gate.model import Facts, with_slashes
from stilltrue.gate.state import footprints
from stilltrue.gate.state.authorship import Authorship
from stilltrue.git import Checkout, places, refstore, unsaved
from stilltrue.git.checkout import has_dot_git
from stilltrue.git.unsaved import Change
from stilltrue.shell.selection import Selection

CHANGED, STAGED, UNTRACKED, IGNORED, OUTSIDE = "changed", "staged", "untracked", "ignored", "outside"
COMMITS, STASH, REPOSITORY, SHARED, UNKNOWN = "commits", "stash", "repository", "shared", "unknown"
_SECONDS, _SECONDS_IN_ALL = 4, 6
"""How long a look may take, and how long after the evaluation began it ends. The gate denies after 10."""
_BATCH = 200
_MOST_COMPARED = 16 * 2**20
_LEVELS_IN_OUTPUT = 2
"""How far down build output is searched for a repository."""
_OPERATIONS = ("MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")
_EVERYTHING = Selection()


class Risk(NamedTuple):
    """This is something that would be lost."""

    kind: str
    name: str
    """A real path, or else words for what is no file."""


def checkout_of(path: str) -> Checkout | None:
    """Return the work tree that holds a path, which need not exist."""
    while not os.path.isdir(path):
        path = os.path.dirname(path)
    with suppress(InputError):
        return with_slashes(Checkout.find(path))
    return None


def blob_id(path: str) -> str:
    """Return the id that git would give a file, or an empty string if it is large or no plain file."""
    return next(iter(footprints.blobs(path, _MOST_COMPARED)), "")


def is_same(path: str, other: str) -> bool:
    blob = blob_id(path) if os.path.isfile(other) else ""
    return bool(blob) and blob == blob_id(other)


class Look:
    """Examines files and repositories for one decision. Each method raises TimeoutError once time is up."""

    def __init__(self, facts: Facts, started: float = float("inf")) -> None:
        self._facts = facts
        self._until = min(time.monotonic() + _SECONDS, started + _SECONDS_IN_ALL)

    @cached_property
    def session(self) -> Authorship:
        return Authorship(self._facts.checkout, self._facts.session)

    def git(self, checkout: Checkout, *args: str) -> str:
        with self._in(checkout):
            return unsaved.ask(checkout, self._until, *args) or ""

    def attempt(self, checkout: Checkout, *args: str, stdin: str = "") -> str | None:
        """Return git's output, or None if it fails."""
        with self._in(checkout):
            return unsaved.ask(checkout, self._until, *args, stdin=stdin, may_fail=True)

    def changes(
        self, checkout: Checkout, pathspecs: Sequence[str] = (), folder: str = ".", ignored: bool = False
    ) -> list[Change]:
        with self._in(checkout):
            return unsaved.changes(checkout, self._until, pathspecs, folder, ignored)

    def _in(self, checkout: Checkout) -> AbstractContextManager[None]:
        """Another repository may be a download, so a look at it runs none of its filters."""
        is_own = checkout.common_dir == self._facts.checkout.common_dir
        return nullcontext() if is_own else places.without_programs(checkout)

    def check_time(self) -> None:
        if time.monotonic() > self._until:
            raise TimeoutError

    def paths(self, paths: Iterable[str], selection: Selection | None = None) -> Iterator[Risk]:
        """Yield what would be lost with these real paths and all that is below them, or the selected part."""
        in_checkouts: dict[Checkout, list[str]] = {}
        for path in dict.fromkeys(paths):
            self.check_time()
            if not _has_content(path):
                continue
            if not (checkout := checkout_of(path)):
                yield from self._outside(path, selection or _EVERYTHING)
            elif os.path.isfile(path) and self.session.made_file(path):
                continue
            elif selection:
                yield from self._inside(checkout, [path], selection, path)
            else:
                in_checkouts.setdefault(checkout, []).append(path)
        for checkout, inside in in_checkouts.items():
            for first in range(0, len(inside), _BATCH):
                yield from self._inside(checkout, inside[first : first + _BATCH], _EVERYTHING, checkout.root)

    def tracked(
        self, checkout: Checkout, changes: Sequence[Change], *, files: bool = True, index: bool = True
    ) -> Iterator[Risk]:
        """Yield what changes lose when their `files`, their entries in the `index`, or both are replaced."""
        committed = {each.committed for each in changes}  # a file that was only renamed is among these
        for change in changes:
            self.check_time()
            path = join(checkout.root, change.path)
            if change.code in (unsaved.UNTRACKED, unsaved.IGNORED) or _is_left_by_git(checkout, change):
                continue
            is_staged = change.code[0] != "." and change.staged not in ("", *committed)
            is_edited = change.code[1] != "."
            saved = {change.committed, "" if index and is_staged else change.staged} - {""}
            if files and (is_edited or (index and is_staged)) and self._is_unsaved(path, saved):
                yield Risk(CHANGED if is_edited else STAGED, path)
            elif (
                index
                and is_staged
                and is_edited
                and not self.session.made_content(path, change.staged, saved)
            ):
                yield Risk(STAGED, path)

    def commits(self, checkout: Checkout, *revisions: str) -> list[str]:
        """Return the short id and subject of each commit that these arguments of `git log` select."""
        options = ("--format=%h %s", "--no-show-signature", "--max-count=1000")
        return self.git(checkout, "log", *options, *revisions, "--").splitlines()

    def _is_unsaved(self, path: str, saved: Collection[str] = (), is_ignored: bool = False) -> bool:
        if not _has_content(path) or not os.path.isfile(path) or (saved and blob_id(path) in saved):
            return False
        return not self.session.made_file(path, saved, is_ignored)

    def _inside(self, checkout: Checkout, paths: list[str], selection: Selection, top: str) -> Iterator[Risk]:
        """Yield the risks at some paths in one work tree. The selection counts from `top`."""
        root = checkout.root
        # Some file systems ignore case, and git would take a name in another case for no file at all.
        pathspecs = [f":(literal,icase){relpath(path, root)}" for path in paths]
        changes, nested = self.changes(checkout, pathspecs, ignored=True), []
        for line in self.git(checkout, "ls-files", "-z", "-v", "--stage", "--", *pathspecs).split("\0")[:-1]:
            if line[0] not in "HM" or line[2:8] == "160000":
                facts, _, name = line.partition("\t")
                if line[2:8] == "160000":
                    nested.append(join(root, name))
                else:  # git was told not to look at it, as people do with their own settings
                    changes.append(Change(name, ".M", facts.split()[2], facts.split()[2]))
        chosen = [each for each in changes if _takes(selection, top, join(root, each.path))]
        yield from self.tracked(checkout, chosen)
        for change in changes:
            path = normpath(join(root, change.path))
            if change.code == unsaved.IGNORED and selection.ignored:
                for each in [each for each in paths if is_within(each, path)] or [path]:
                    yield from self._ignored(checkout, each, change.path, selection, top)
            elif change.code == unsaved.UNTRACKED and change.path.endswith("/"):
                nested.append(path)
            elif change.code == unsaved.UNTRACKED and selection.untracked and _takes(selection, top, path):
                self.check_time()
                if not rebuildable.is_generated(root, change.path) and self._is_unsaved(path):
                    yield Risk(UNTRACKED, path)
        for path in nested:
            yield from self._nested(path, selection, top)
        if root in paths and _takes(selection, top, join(root, ".git", "HEAD")):
            yield from self._history(checkout)

    def _nested(self, path: str, selection: Selection, top: str) -> Iterator[Risk]:
        if (inner := checkout_of(path)) and inner.root == path:
            yield from self._inside(inner, [path], selection, top)

    def _history(self, checkout: Checkout) -> Iterator[Risk]:
        """Yield the risk to the commits and stashes of a work tree that goes as a whole."""
        if self.session.made_repository(checkout):
            return
        has_committed = "\tcommit" in refstore.log(checkout, "HEAD")
        tips, kept = ["HEAD"] if has_committed else [], ["--remotes"]
        if is_within(checkout.common_dir, checkout.root):
            tips += ["--branches", "--glob=refs/stas[h]"]
            # A clone of one tag has no remote branch.
            if not has_committed and self.git(checkout, "remote"):
                kept.append("--tags")
        else:
            kept += ["--branches", "--tags"]
        if tips and self.commits(checkout, "--ignore-missing", *tips, "--not", *kept):
            yield Risk(REPOSITORY, checkout.root)

    def _ignored(
        self, checkout: Checkout, path: str, ignored: str, selection: Selection, top: str
    ) -> Iterator[Risk]:
        root, waiting = checkout.root, [path]
        while waiting:
            self.check_time()
            path = waiting.pop()
            relative = relpath(path, root)
            if not _is_folder(path):
                if _takes(selection, top, path) and not rebuildable.is_output(root, relative, ignored):
                    in_main = join(os.path.dirname(checkout.common_dir), relative)
                    is_copy = in_main != path and is_same(path, in_main)
                    if not is_copy and self._is_unsaved(path, is_ignored=True):
                        yield Risk(IGNORED, path)
            elif not _enters(selection, top, path):
                continue
            elif has_dot_git(path):
                yield from self._nested(path, selection, top)
            elif rebuildable.is_output(root, relative + "/", ignored):
                yield from self._repositories(path, selection, top, _LEVELS_IN_OUTPUT)
            else:
                waiting += (slashed(entry.path) for entry in _entries(path))

    def _outside(self, top: str, selection: Selection) -> Iterator[Risk]:
        if temporary := temporary_root(top):
            if top == temporary and not {*selection.names, *selection.paths} - {"*"}:
                yield Risk(SHARED, top)
            else:
                yield from self._repositories(top, selection, top, -1)
            return
        waiting = [top]
        while waiting:
            self.check_time()
            path = waiting.pop()
            if not _is_folder(path):
                is_disk = os.path.lexists(path) and stat.S_ISBLK(os.lstat(path).st_mode)
                if _takes(selection, top, path) and (is_disk or self._is_unsaved(path)):
                    yield Risk(OUTSIDE, path)
            elif has_dot_git(path):
                yield from self._nested(path, selection, top)
            elif _enters(selection, top, path):
                waiting += (slashed(entry.path) for entry in _entries(path))

    def _repositories(self, folder: str, selection: Selection, top: str, levels: int) -> Iterator[Risk]:
        """Yield the risks in the repositories up to so many levels down. Below zero is any number."""
        self.check_time()
        if levels == 0:
            return
        for entry in _entries(folder):
            if entry.is_dir(follow_symlinks=False) and _enters(selection, top, slashed(entry.path)):
                if has_dot_git(slashed(entry.path)):
                    yield from self._nested(slashed(entry.path), selection, top)
                elif entry.name not in ("node_modules", "site-packages"):
                    yield from self._repositories(slashed(entry.path), selection, top, levels - 1)


def _takes(selection: Selection, top: str, path: str) -> bool:
    if selection == _EVERYTHING:
        return True
    return selection.takes(os.path.basename(path) if path == top else relpath(path, top))


def _enters(selection: Selection, top: str, folder: str) -> bool:
    return selection == _EVERYTHING or folder == top or selection.enters(relpath(folder, top))


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _has_content(path: str) -> bool:
    """Return whether there is a folder, a disk or a file that is not empty. A link holds nothing itself."""
    try:
        info = os.lstat(path)
    except OSError:
        return False
    mode = info.st_mode
    return stat.S_ISDIR(mode) or stat.S_ISBLK(mode) or (stat.S_ISREG(mode) and info.st_size > 0)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    """List a folder. What cannot be listed cannot be emptied either."""
    with suppress(OSError), os.scandir(folder) as entries:
        return list(entries)
    return []


def _is_left_by_git(checkout: Checkout, change: Change) -> bool:
    """Return whether a file is as a merge that has stopped left it, so that merging again brings it back."""
    if change.code == unsaved.UNMERGED or change.code[1] == ".":
        # With reftable most of those are no files, but each operation leaves its message when it stops.
        for name in ("MERGE_MSG",) if refstore.has_reftable(checkout) else _OPERATIONS:
            with suppress(OSError):
                stopped = os.stat(join(checkout.git_dir, name)).st_mtime_ns
                return os.lstat(join(checkout.root, change.path)).st_mtime_ns <= stopped
    return False
