"""Reads a repository's files. A tree remembers what it has seen, so each operation takes a new one."""

import os
import re
import stat
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from stilltrue.base import budget, digests, files, globs
from stilltrue.base.records import NamedTuple
from stilltrue.errors import InputError, OutsideError, warn
from stilltrue.git.checkout import Checkout

# Most hooks look at single files, and do not pay for these.
if TYPE_CHECKING:
    from stilltrue.git.partial import Lacking
    from stilltrue.git.refreshing import Refresher
    from stilltrue.git.snapshots import Snapshot
    from stilltrue.git.stamps import Stamps

MAX_FILE_BYTES = 4 * 2**20
_MAX_NOTEBOOK_BYTES = 100 * 2**20
_COST_OF_A_FILE = 0.3
_COST_OF_A_BYTE = 1 / 40_000
_WORTH_A_STAMP = 2**15
"""Hashing a file of this size costs more than looking up its stamp."""


def citable_bytes(path: str) -> int:
    """Return how large a cited file may be. A few plots take a notebook over the limit for other files."""
    return _MAX_NOTEBOOK_BYTES if is_notebook(path) else MAX_FILE_BYTES


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


class File(NamedTuple):
    path: str
    data: bytes

    @property
    def blob(self) -> str:
        """Return the id that git gives this content."""
        return digests.sha1(b"blob %d\0%b" % (len(self.data), self.data))


class Tree(ABC):
    def __init__(self, checkout: Checkout, prefix: str = "") -> None:
        self.checkout = checkout
        self.prefix = prefix
        """The folder and a slash, if this is a repository inside another. Globs count from the outermost."""
        self._blobs: dict[str, str] = {}
        self._snapshots: dict[str, Snapshot] = {}
        self._inner: dict[str, Tree | None] = {}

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
    def _take_snapshot(self, glob: str) -> "Snapshot": ...

    @abstractmethod
    def _open_repository(self, folder: str) -> "Tree | None": ...

    @abstractmethod
    def submodule_commits(self, folder: str) -> list[str]:
        """Return the commit that is recorded for a submodule, and that which is checked out if it differs."""

    def is_folder(self, path: str) -> bool:
        return bool(self.beside(f"{path}/."))

    def head(self, path: str) -> bytes:
        """Return the start of a file, even of one that is too large to read whole."""
        return b""

    def ignored(self, path: str) -> bool:
        return False

    def search_only_fetched(self) -> None:  # noqa: B027
        """Have searches pass over the files that a partial clone lacks. One that is named is still read."""

    def read_at_cost(self, path: str, limit: int) -> File | None:
        """Read one of many files, or a large one, and charge the budget for that and for hashing it."""
        budget.spend(_COST_OF_A_FILE)
        file = self.read(path, limit)
        budget.spend(_COST_OF_A_BYTE * len(file.data) if file else 0)
        return file

    def read_all(self, paths: Iterable[str]) -> Iterator[File]:
        return filter(None, map(self.read, paths))

    def blob(self, path: str) -> str:
        """Return the id of a file's content, or an empty string if it cannot be read."""
        if path not in self._blobs:
            self._blobs[path] = self.blob_within(path, citable_bytes(path))
        return self._blobs[path]

    def blob_within(self, path: str, limit: int) -> str:
        """Return what `blob` would with another limit on size."""
        file = self.read(path, limit)
        return file.blob if file else ""

    def contents(self, glob: str = "**") -> dict[str, str]:
        """Return what `blob` gives for each listed file that a glob matches. A narrower glob costs less."""
        from stilltrue.git.snapshots import is_content

        return {path: id if is_content(id) else "" for path, id in self.snapshot(glob).ids.items()}

    def state(self, glob: str = "**") -> str:
        """Return a digest that changes whenever `contents` does."""
        return self.snapshot(glob).state

    def snapshot(self, glob: str) -> "Snapshot":
        """Return the part of the tree that a glob matches. It is taken once in a pass."""
        if glob not in self._snapshots:
            self._snapshots[glob] = self._take_snapshot(glob)
        return self._snapshots[glob]

    def has_snapshot(self, glob: str) -> bool:
        return glob in self._snapshots

    def repository(self, folder: str) -> "Tree | None":
        """Return the tree of a submodule or nested repository, or None if it is not checked out."""
        if folder not in self._inner:
            self._inner[folder] = self._open_repository(folder)
        return self._inner[folder]


class WorkTree(Tree):
    def __init__(self, checkout: Checkout, prefix: str = "", outermost: Checkout | None = None) -> None:
        super().__init__(checkout, prefix)
        self._outermost = outermost or checkout
        # A nested repository's settings may have come with a download, and this one names a program to run.
        self._options = ("-c", "core.fsmonitor=false") if outermost else ()
        self._folders: dict[str, str | None] = {}
        self._ignored: dict[str, bool] = {}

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
            data = self._own_left_out(path).get(path)
            return None if data is None or len(data) > limit else File(path, data)

    def exists(self, path: str) -> bool:
        real = self._real(path)
        return bool(real and os.path.exists(real)) or path in self._own_left_out(path)

    def unavailable(self, path: str) -> bool:
        real = self._real(path)
        if real and os.path.exists(real):
            return os.path.isfile(real) and self.read(path) is None
        skipped = self._index_facts[0]
        is_skipped = bool(path) and (f"\0{path}\0" in skipped or f"\0{path}/" in skipped)
        return is_skipped or self._in_empty_submodule(path)

    def beside(self, path: str) -> list[str]:
        folder = path[: path.rfind("/") + 1]
        real = self._resolve(folder)
        found = [folder + name for name in os.listdir(real)] if real and os.path.isdir(real) else []
        left_out = (each for each in self._own_left_out(folder) if each[: each.rfind("/") + 1] == folder)
        return list(dict.fromkeys((*found, *left_out)))

    def submodule_commits(self, folder: str) -> list[str]:
        from stilltrue.git import refs

        commits = set(self._index_facts[1].get(folder, ()))
        if commits and (inner := _checkout_at(self.checkout, folder)) and (head := refs.head(inner)):
            commits.add(head)
        return sorted(commits)

    def blob_within(self, path: str, limit: int) -> str:
        if file := self.read(path, min(limit, _WORTH_A_STAMP)):
            return file.blob
        real = self._real(path)
        if not real or not os.path.isfile(real):
            return ""

        def read() -> tuple[str, list[str]]:
            file = self.read_at_cost(path, limit)
            return file.blob if file else "", [path]

        return self._stamps.remembered(("blob", path, limit), read)

    def blobs_of(self, paths: list[str]) -> list[str]:
        """Return the id of each file's content, or an empty string. None is read until one has changed."""
        # A file that is left out has no stamp that could show a change.
        name = ("blobs", paths, *self._own_left_out(paths[0] if paths else "").values())

        def read() -> tuple[list[str], list[str]]:
            return [file.blob if file else "" for file in map(self.read, paths)], paths

        return self._stamps.remembered(name, read)

    def write(self, path: str, data: bytes) -> str:
        """Replace a file in one step, and return its path."""
        real = self._real(path)
        if not real:
            raise InputError(f"{path} leads outside the repository")
        if self.ignored(path):
            warn(f"git ignores {path}, so it will not be committed unless you force it")
        if self.checkout.is_sparse():
            from stilltrue.git import sparse

            sparse.include(self.checkout, [path])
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
        if path not in self._ignored:
            self._ignored[path] = bool(self.checkout.run("check-ignore", "--", f"./{path}", ok=(0, 1, 128)))
        return self._ignored[path]

    def _take_snapshot(self, glob: str) -> "Snapshot":
        from stilltrue.git import snapshots

        saved = self._stamps.load(snapshots.name(glob))
        found = snapshots.unchanged(saved, self._stamps.changed)
        return found or self._refresher.refreshed(glob, self.prefix, saved)

    def _open_repository(self, folder: str) -> Tree | None:
        inner = _checkout_at(self.checkout, folder)
        return WorkTree(inner, f"{self.prefix}{folder}/", self._outermost) if inner else None

    def _identify(self, path: str) -> str:
        """Return the id of a file's content as it is at this moment, or the reason why it has none."""
        from stilltrue.git import snapshots

        if file := self.read_at_cost(path, citable_bytes(path)):
            return file.blob
        real = self._real(path)
        if real and os.path.isfile(real):
            with suppress(OSError):
                if os.access(real, os.R_OK) and os.path.getsize(real) <= citable_bytes(path):
                    return snapshots.FAILED
            return f"{snapshots.UNREADABLE} {digests.sha1(self.head(path))}"
        return snapshots.FOLDER if real and os.path.isdir(real) else snapshots.GONE

    @cached_property
    def _stamps(self) -> "Stamps":
        from stilltrue.git.stamps import Stamps

        folder = os.path.join(self._outermost.git_dir, "stilltrue", "snapshots")
        return Stamps(self.checkout.root, folder, self.prefix)

    @cached_property
    def _refresher(self) -> "Refresher":
        from stilltrue.git.refreshing import Refresher

        return Refresher(self.checkout, self._stamps, self._options, self._identify)

    @cached_property
    def _listing(self) -> dict[str, None]:
        options = ("-z", "--cached", "--others", "--exclude-standard")
        return dict.fromkeys(self.checkout.names(*self._options, "ls-files", *options))

    @cached_property
    def _index_facts(self) -> tuple[str, dict[str, list[str]]]:
        """Return the files that a sparse checkout leaves out, between NULs, and each submodule's commits."""

        def read() -> tuple[tuple[str, dict[str, list[str]]], list[str]]:
            from stilltrue.git.index import Index

            index = Index(self.checkout, self._options, untracked=False)
            facts = "\0".join(("", *index.skipped, "")), index.submodules
            return facts, self._stamps.relative([os.path.join(self.checkout.git_dir, "index")])

        # A mistyped path leads here, and must not leave a state folder in a repository that had none.
        has_state = os.path.isdir(self._outermost.state_folder)
        return self._stamps.remembered("index", read) if has_state else read()[0]

    def _own_left_out(self, path: str) -> dict[str, bytes]:
        """For a path in our own folder, return the files there that a sparse checkout leaves out."""
        return self._left_out if path.startswith(".stilltrue/") else {}

    @cached_property
    def _left_out(self) -> dict[str, bytes]:
        if not self.checkout.is_sparse():
            return {}
        from stilltrue.git import sparse

        return sparse.own_files(self.checkout)

    def _in_empty_submodule(self, path: str) -> bool:
        for folder in folders_of(path):
            if folder in self._index_facts[1] and (real := self._real(folder)) and os.path.isdir(real):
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


class CommitTree(Tree):
    """These are the files of a commit. In a partial clone, reading them may raise `NotFetchedError`."""

    def __init__(
        self, checkout: Checkout, commit: str, folder: str = ".", prefix: str = "", *, seconds: int = 60
    ) -> None:
        """A partial clone waits for so many `seconds` for each fetch."""
        super().__init__(checkout, prefix)
        self.commit = commit
        self._names: set[str] = set()
        self._files: dict[str, str] = {}
        self._large: dict[str, tuple[str, int]] = {}
        self._submodules: dict[str, str] = {}
        self._lacking: Lacking | None = None
        self._skips_lacking = False
        if checkout.is_partial():
            from stilltrue.git import partial

            self._lacking = partial.Lacking(checkout, commit, seconds, is_bounded=folder == ".")
            rows = self._lacking.listing(folder)
        else:
            rows = checkout.names("ls-tree", "-z", "-r", "-t", "-l", commit, "--", folder)
        for row in rows:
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

    def _take_snapshot(self, glob: str) -> "Snapshot":
        from stilltrue.git import snapshots

        ids = self._files | dict.fromkeys((f"{path}/" for path in self._submodules), snapshots.SUBMODULE)
        for path, (blob, size) in self._large.items():
            ids[path] = blob if size <= citable_bytes(path) else f"{snapshots.UNREADABLE} {blob}"
        if self._lacking and self._skips_lacking:
            lacking = self._lacking.ids
            ids |= {path: f"{snapshots.UNREADABLE} {id}" for path, id in ids.items() if id in lacking}
        likely = globs.likely(glob, [self.prefix + path for path in ids])
        paths = (path.removeprefix(self.prefix) for path in likely if globs.matches(glob, path))
        return snapshots.Snapshot.of({path.removesuffix("/"): ids[path] for path in paths})

    def read(self, path: str, limit: int = MAX_FILE_BYTES) -> File | None:
        if path in self._large and self._large[path][1] <= limit:
            return File(path, self.checkout.run("cat-file", "blob", self._large[path][0]))
        file = next(self.read_all([path]), None)
        return file if file and len(file.data) <= max(limit, MAX_FILE_BYTES) else None

    def head(self, path: str) -> bytes:
        if path not in self._large:
            return b""
        with self.checkout.start(("cat-file", "blob", self._large[path][0]), {}) as process:
            assert process.stdout
            return process.stdout.read(8000)

    def _open_repository(self, folder: str) -> Tree | None:
        inner, commit = _checkout_at(self.checkout, folder), self._submodules[folder]
        if not inner or not inner.commit(commit):
            return None
        return CommitTree(inner, commit, prefix=f"{self.prefix}{folder}/")

    def submodule_commits(self, folder: str) -> list[str]:
        return [self._submodules[folder]] if folder in self._submodules else []

    def search_only_fetched(self) -> None:
        self._skips_lacking = True

    def read_all(self, paths: Iterable[str]) -> Iterator[File]:
        wanted = [path for path in paths if path in self._files]
        ids = [self._files[path] for path in wanted]
        if self._lacking:
            self._lacking.fetch(ids)
        blobs = self.checkout.objects(ids)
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
