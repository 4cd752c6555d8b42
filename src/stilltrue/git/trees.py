"""Reads a repository's files. A tree remembers what it has seen, so each operation takes a new one."""

import os
import re
import stat
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from stilltrue.base import digests, files, globs
from stilltrue.errors import InputError, OutsideError, warn
from stilltrue.git.checkout import Checkout

MAX_FILE_BYTES = 4 * 2**20
_MAX_NOTEBOOK_BYTES = 100 * 2**20


def citable_bytes(path: str) -> int:
    """Return how large a cited file may be. A few plots take a notebook over the limit for other files."""
    return _MAX_NOTEBOOK_BYTES if path.lower().endswith(".ipynb") else MAX_FILE_BYTES


class File(NamedTuple):
    path: str
    data: bytes

    @property
    def blob(self) -> str:
        """Return the id that git gives this content."""
        return digests.sha1(b"blob %d\0%b" % (len(self.data), self.data))


class Tree(ABC):
    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self._blobs: dict[str, str] = {}

    @abstractmethod
    def paths(self) -> list[str]:
        """Return every file that git tracks or would add."""

    @abstractmethod
    def read(self, path: str, limit: int = MAX_FILE_BYTES) -> File | None:
        """Return a regular file that is inside the repository and within the size limit, or else None."""

    @abstractmethod
    def exists(self, path: str) -> bool:
        """Return whether there is a file or a folder at `path`."""

    @abstractmethod
    def unavailable(self, path: str) -> bool:
        """Return whether a path that cannot be read may exist anyway, as outside a sparse checkout."""

    @abstractmethod
    def beside(self, path: str) -> list[str]:
        """Return the paths in the same folder as `path`."""

    @abstractmethod
    def repositories(self, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, "Tree | None"]]:
        """Yield the folder and tree of each submodule or nested repository, with None if it is absent."""

    @abstractmethod
    def submodule_commits(self, folder: str) -> list[str]:
        """Return the commit that is recorded for a submodule, and that which is checked out if it differs."""

    def too_large(self) -> list[str]:
        """Return the files that `paths` leaves out for their size."""
        return []

    def is_folder(self, path: str) -> bool:
        return bool(self.beside(f"{path}/."))

    def head(self, path: str) -> bytes:
        """Return the start of a file, even of one that is too large to read whole."""
        return b""

    def ignored(self, path: str) -> bool:
        return False

    def read_all(self, paths: Iterable[str]) -> Iterator[File]:
        return filter(None, map(self.read, paths))

    def blob(self, path: str) -> str:
        """Return the id of a file's content, or an empty string if it cannot be read."""
        if path not in self._blobs:
            file = self.read(path, citable_bytes(path))
            self._blobs[path] = file.blob if file else ""
        return self._blobs[path]

    def contents(self, glob: str = "**") -> dict[str, str]:
        """Return what `blob` gives for each listed file that a glob matches. A narrower glob costs less."""
        return {path: self.blob(path) for path in sorted(self.paths()) if globs.matches(glob, path)}

    def state(self, glob: str = "**") -> str:
        """Return a digest that changes whenever `contents` does."""
        return digests.of_parts(self.contents(glob))


class WorkTree(Tree):
    def __init__(self, checkout: Checkout) -> None:
        super().__init__(checkout)
        self._folders: dict[str, str | None] = {}

    def paths(self) -> list[str]:
        return list(self._listing)

    def read(self, path: str, limit: int = MAX_FILE_BYTES) -> File | None:
        real = self._real(path)
        if not real:
            return None
        try:
            # Opening a named pipe would block, so look first.
            info = os.stat(real)
            if not stat.S_ISREG(info.st_mode) or info.st_size > limit:
                return None
            with open(real, "rb", buffering=0) as file:
                return File(path, file.readall())
        except OSError:
            return None

    def exists(self, path: str) -> bool:
        real = self._real(path)
        return bool(real and os.path.exists(real))

    def unavailable(self, path: str) -> bool:
        real = self._real(path)
        if real and os.path.exists(real):
            return os.path.isfile(real) and self.read(path) is None
        return path in self._skipped or self._in_empty_submodule(path)

    def beside(self, path: str) -> list[str]:
        folder = path[: path.rfind("/") + 1]
        real = self._resolve(folder)
        return [folder + name for name in os.listdir(real)] if real and os.path.isdir(real) else []

    def repositories(self, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, Tree | None]]:
        # Git lists each as one entry, with a slash at its end if it is not tracked.
        for path in filter(is_wanted, (each.rstrip("/") for each in self._listing)):
            if inner := _checkout_at(self.checkout, path):
                yield path, _NestedWorkTree(inner)
            elif os.path.isdir(os.path.join(self.checkout.root, path)) and self.submodule_commits(path):
                yield path, None

    def submodule_commits(self, folder: str) -> list[str]:
        staged = self._list("--stage", "--", f":(literal){folder}")
        commits = {row.split()[1] for row in staged if row[:6] == "160000" and row.endswith(f"\t{folder}")}
        if commits and (inner := _checkout_at(self.checkout, folder)) and (head := inner.commit("HEAD")):
            commits.add(head)
        return sorted(commits)

    def write(self, path: str, data: bytes) -> str:
        """Replace a file in one step, and return its path."""
        real = self._real(path)
        if not real:
            raise InputError(f"{path} leads outside the repository")
        if self.ignored(path):
            warn(f"git ignores {path}, so it will not be committed unless you force it")
        try:
            os.makedirs(os.path.dirname(real), exist_ok=True)
            files.write(real, data)
        except OSError as error:
            raise OutsideError(f"cannot write {path}: {error.strerror}") from None
        return path

    def head(self, path: str) -> bytes:
        real = self._real(path)
        if real and os.path.isfile(real):
            with suppress(OSError), open(real, "rb") as file:
                return file.read(8000)
        return b""

    def ignored(self, path: str) -> bool:
        if path in self._listing:
            return False
        return bool(self.checkout.run("check-ignore", "--", f"./{path}", ok=(0, 1, 128)))

    @cached_property
    def _listing(self) -> dict[str, str]:
        """Return each path, with the letter that `git ls-files -t` gives it."""
        rows = self._list("-t", "--cached", "--others", "--exclude-standard")
        return {row[2:]: row[0] for row in rows}

    def _list(self, *options: str) -> list[str]:
        return self.checkout.names("ls-files", "-z", *options)

    @cached_property
    def _skipped(self) -> set[str]:
        """Return files that the sparse checkout leaves out, and their folders."""
        paths = [path for path, tag in self._listing.items() if tag == "S"]
        return {*paths, *(folder for path in paths for folder in folders_of(path))}

    def _in_empty_submodule(self, path: str) -> bool:
        for folder in folders_of(path):
            if folder in self._listing and (real := self._real(folder)) and os.path.isdir(real):
                return not os.listdir(real)
        return False

    def _real(self, path: str) -> str | None:
        """Return where a path leads, or None if that is outside the work tree. No path is trusted."""
        folder, _, name = path.rpartition("/")
        if "\0" in path or name.lower() in ("..", ".git"):
            return None
        if folder not in self._folders:
            self._folders[folder] = self._resolve(folder)
        real_folder = self._folders[folder]
        if real_folder is None:
            return None
        real = os.path.join(real_folder, name)
        return self._resolve(path) if os.path.islink(real) else real

    def _resolve(self, path: str) -> str | None:
        root = os.path.join(self.checkout.root, "")
        real = os.path.realpath(root + path)
        inside = (real + os.sep).startswith(root) and ".git" not in real[len(root) :].lower().split(os.sep)
        return real if inside else None


class _NestedWorkTree(WorkTree):
    def _list(self, *options: str) -> list[str]:
        # Its settings may have come with a download, and this one names a program for git to run.
        return self.checkout.names("-c", "core.fsmonitor=false", "ls-files", "-z", *options)


class CommitTree(Tree):
    def __init__(self, checkout: Checkout, commit: str, folder: str = ".") -> None:
        super().__init__(checkout)
        self._names: set[str] = set()
        self._files: dict[str, str] = {}
        self._large: dict[str, tuple[str, int]] = {}
        self._submodules: dict[str, str] = {}
        for row in checkout.names("ls-tree", "-z", "-r", "-t", "-l", commit, "--", folder):
            details, _, path = row.partition("\t")
            mode, _, blob, size = details.split()
            self._names.add(path)
            if mode.startswith("100") and size.isdigit() and int(size) <= MAX_FILE_BYTES:
                self._files[path] = blob
            elif mode.startswith("100") and size.isdigit():
                self._large[path] = blob, int(size)
            elif mode == "160000":
                self._submodules[path] = blob

    def paths(self) -> list[str]:
        return list(self._files)

    def too_large(self) -> list[str]:
        return list(self._large)

    def contents(self, glob: str = "**") -> dict[str, str]:
        return {path: blob for path, blob in sorted(self._files.items()) if globs.matches(glob, path)}

    def read(self, path: str, limit: int = MAX_FILE_BYTES) -> File | None:
        if path in self._large and self._large[path][1] <= limit:
            return File(path, self.checkout.run("cat-file", "blob", self._large[path][0]))
        return next(self.read_all([path]), None)

    def head(self, path: str) -> bytes:
        if path not in self._large:
            return b""
        with self.checkout.start(("cat-file", "blob", self._large[path][0]), {}) as process:
            assert process.stdout
            return process.stdout.read(8000)

    def repositories(self, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, Tree | None]]:
        for path in filter(is_wanted, self._submodules):
            inner, commit = _checkout_at(self.checkout, path), self._submodules[path]
            yield path, CommitTree(inner, commit) if inner and inner.commit(commit) else None

    def submodule_commits(self, folder: str) -> list[str]:
        return [self._submodules[folder]] if folder in self._submodules else []

    def read_all(self, paths: Iterable[str]) -> Iterator[File]:
        wanted = [path for path in paths if path in self._files]
        blobs = self.checkout.objects([self._files[path] for path in wanted])
        return (File(path, data) for path, (_, data) in zip(wanted, blobs, strict=True))

    def exists(self, path: str) -> bool:
        return path in self._names

    def beside(self, path: str) -> list[str]:
        return [other for other in self._files if other.rpartition("/")[0] == path.rpartition("/")[0]]

    def unavailable(self, path: str) -> bool:
        return False


def _checkout_at(outer: Checkout, path: str) -> Checkout | None:
    """Return the repository whose root is this very folder. A symlink to one is not followed."""
    root = os.path.join(outer.root, path)
    if os.path.lexists(os.path.join(root, ".git")):
        with suppress(InputError):
            inner = Checkout.find(root)
            return inner if inner.root == root else None
    return None


def folders_of(path: str) -> Iterator[str]:
    """Yield the folders above a path, the nearest first."""
    while path := path.rpartition("/")[0]:
        yield path


def tree_entries(tree: bytes, any_id: str) -> list[tuple[str, bytes, str]]:
    """Return the mode, name and id of each entry of a raw tree object. `any_id` tells how long ids are."""
    rows = re.findall(rb"(?s)(\d+) ([^\0]*)\0(.{%d})" % (len(any_id) // 2), tree)
    return [(mode.decode(), name, oid.hex()) for mode, name, oid in rows]
