"""Finds how the work tree differs from a commit. The tree is scanned once, and git is left as it is."""

import hashlib
import os
import stat
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property, partial
from zlib import crc32

from stilltrue.base import budget, files
from stilltrue.git import refs, settings
from stilltrue.git.checkout import Checkout
from stilltrue.git.filecache import FileCache
from stilltrue.git.trees import folders_of, tree_entries

_BATCH = 500
_COST_OF_INDEX_ENTRY, _COST_OF_TRACKED_FILE, _COST_OF_CHANGE = 0.003, 0.03, 0.4
_COST_OF_A_BYTE = 1 / 20_000
_FOLDER, _LINK, _SUBMODULE = "40000", "120000", "160000"

Content = str
"""A file's mode and object id, with a space between, or an empty string for a path that is not there."""
Diff = dict[str, tuple[Content, Content]]
"""The content before and after, for each path that differs."""


class Changes:
    def __init__(self, checkout: Checkout, only: Collection[str] = ()) -> None:
        """With `only`, every other path in the work tree is taken to be as it is in HEAD."""
        self._checkout = checkout
        self.only = only
        self._between: dict[tuple[str, str], Diff] = {}
        self.head = refs.head(checkout)

    @cached_property
    def uncommitted(self) -> Diff:
        """Return the paths at which the work tree differs from HEAD, staged or not."""
        options = ("-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=none")
        before: dict[str, Content] = {}
        modes: dict[str, str] = {}
        per_file = _COST_OF_INDEX_ENTRY if self.only else _COST_OF_TRACKED_FILE
        budget.spend(self._checkout.index_size() * per_file)
        # This is charged by the files that git found last time, the best guess at what it will find now.
        known = None if self.only else FileCache(self._checkout, "blobs", self._filters())
        literal = (f":(literal){path}" for path in self.only)
        rows = self._checkout.names("status", "--porcelain=v2", *options, "--", *literal)
        budget.spend(len(rows) * _COST_OF_CHANGE)
        for row in rows:
            if row[0] == "?":
                path = row[2:].rstrip("/")
                if row.endswith("/") and self._is_worktree(path):
                    continue
                before.setdefault(path, "")
                modes[path] = self._mode(path)
            elif row[0] == "1":
                *_, mode, _, mode_now, blob, _, path = row.split(" ", 8)
                before[path], modes[path] = _content(mode, blob), mode_now
            elif row[0] == "u":
                *_, mode, _, mode_now, _, blob, _, path = row.split(" ", 10)
                before[path], modes[path] = _content(mode, blob), mode_now
        if known and (nested := self._nested_attributes(modes)):
            stamp = files.stamp(self._checkout.root, nested)
            known = FileCache(self._checkout, "blobs", self._filters(), stamp)
        now = dict(self._contents(modes, known))
        return {path: (old, now.get(path, "")) for path, old in before.items() if old != now.get(path, "")}

    def since(self, commit: str) -> Diff:
        """Return how the work tree differs from a commit. An empty `commit` stands for an empty tree."""
        found = dict(self.between(commit, self.head))
        for path, (at_head, now) in self.uncommitted.items():
            before = found[path][0] if path in found else at_head
            found[path] = before, now
        return {path: sides for path, sides in found.items() if sides[0] != sides[1]}

    def between(self, old: str, new: str) -> Diff:
        if old == new:
            return {}
        if (old, new) not in self._between:
            empty = "" if old and new else self._checkout.text("hash-object", "-t", "tree", "--stdin")
            trees = (old or empty, new or empty)
            rows = self._checkout.names("diff-tree", "-r", "-z", "--no-renames", *trees, "--")
            budget.spend(len(rows) / 2 * _COST_OF_CHANGE)
            self._between[old, new] = _by_path(rows)
        return self._between[old, new]

    def staged(self) -> Diff:
        """Return how the index differs from HEAD, leaving out paths with a conflict."""
        options = ("--cached", "-z", "--no-renames", "--diff-filter=u")
        return _by_path(self._checkout.names("diff-index", *options, self.head, "--")) if self.head else {}

    def contents(self, paths: Collection[str]) -> dict[str, Content]:
        """Return what these files hold now, without scanning the tree."""
        return dict.fromkeys(paths, "") | dict(self._contents({path: self._mode(path) for path in paths}))

    def tree_id(self, without: Collection[str] = (), instead: Mapping[str, Content] | None = None) -> str:
        """Return the id that the tree would have if the work were committed, so committing keeps the id.

        The paths in `without` are left out, and those in `instead` are taken to hold the content given there.
        """
        inside = tuple(f"{path}/" for path in without)
        contents = {path: now for path, (_, now) in self.uncommitted.items()} | dict(instead or {})
        changed = {path: now for path, now in contents.items() if not path.startswith(inside)}
        changed |= dict.fromkeys(without, "")
        edits: dict[str, dict[bytes, Content]] = {"": {}}
        for path, content in changed.items():
            folder, _, name = path.rpartition("/")
            edits.setdefault(folder, {})[os.fsencode(name)] = content
            for above in folders_of(folder):
                edits.setdefault(above, {})
        folders = sorted(edits, key=len, reverse=True)
        for folder, entries in zip(folders, self._listings(folders), strict=True):
            kept = {name: content for name, content in (entries | edits[folder]).items() if content}
            id = self._hash(b"tree", _encode_tree(kept))
            parent, _, name = folder.rpartition("/")
            # A file may have taken an emptied folder's name.
            if folder and (kept or os.fsencode(name) not in edits[parent]):
                edits[parent][os.fsencode(name)] = f"{_FOLDER} {id}" if kept else ""
        return id

    def _listings(self, folders: list[str]) -> Iterator[dict[bytes, Content]]:
        """Yield the entries that HEAD has in each folder."""
        if not self.head:
            yield from ({} for _ in folders)
            return
        names = [f"{self.head}:{folder}" for folder in folders]
        # A name with a line break cannot be asked for in a batch.
        find = partial(self._checkout.text, "rev-parse", "-q", "--verify", ok=(0, 1, 128))
        names = [name if name.isprintable() else find(name) or "0" * len(self.head) for name in names]
        for id, data in self._checkout.objects(names):
            is_folder = id == self._hash(b"tree", data)
            yield {name: f"{mode} {oid}" for mode, name, oid in tree_entries(data, id)} if is_folder else {}

    def _blobs(self, paths: list[str]) -> Iterator[tuple[str, str]]:
        budget.spend(sum(map(self._size, paths)) * _COST_OF_A_BYTE)
        for first in range(0, len(paths), _BATCH):
            batch = paths[first : first + _BATCH]
            yield from zip(batch, self._checkout.text("hash-object", "--", *batch).split(), strict=True)

    def _contents(
        self, modes: Mapping[str, str], known: FileCache | None = None
    ) -> Iterator[tuple[str, Content]]:
        paths = [path for path, mode in modes.items() if mode.startswith("100")]
        blobs = known.values(paths, self._blobs).items() if known else self._blobs(paths)
        yield from ((path, f"{modes[path]} {blob}") for path, blob in blobs)
        for path, mode in modes.items():
            if mode == _LINK:
                real = os.path.join(self._checkout.root, path)
                target = os.fsencode(os.readlink(real)) if os.path.islink(real) else b""
                yield path, f"{mode} {self._hash(b'blob', target)}"
            elif mode == _SUBMODULE:
                inner = Changes(Checkout.find(os.path.join(self._checkout.root, path)))
                is_clean = inner.head and not inner.uncommitted
                yield path, f"{mode} {inner.head if is_clean else inner.tree_id()}"

    def _filters(self) -> int:
        """Return a stamp of the settings by which git converts a file before it hashes it."""
        checkout = self._checkout
        stamp = files.stamp(checkout.root, (".gitattributes", *settings.files(checkout)))
        return hash((stamp, crc32(os.fsencode(repr(settings.from_environment())))))

    def _nested_attributes(self, paths: Collection[str]) -> list[str]:
        """Return the attribute files below the root that apply to any of these paths."""
        folders = {folder for path in paths for folder in folders_of(path) if folder}
        names = (f"{folder}/.gitattributes" for folder in sorted(folders))
        return [name for name in names if os.path.lexists(os.path.join(self._checkout.root, name))]

    def _size(self, path: str) -> int:
        try:
            return os.path.getsize(os.path.join(self._checkout.root, path))
        except OSError:
            return 0

    def _is_worktree(self, path: str) -> bool:
        """Return whether a folder is another worktree of this repository, as hosts make for parallel work."""
        inner = Checkout.find(os.path.join(self._checkout.root, path))
        return os.path.samefile(inner.common_dir, self._checkout.common_dir)

    def _mode(self, path: str) -> str:
        try:
            mode = os.lstat(f"{self._checkout.root}/{path}").st_mode
        except OSError:
            return ""
        if stat.S_ISREG(mode):
            return "100755" if mode & stat.S_IXUSR else "100644"
        if stat.S_ISLNK(mode):
            return _LINK
        return _SUBMODULE if stat.S_ISDIR(mode) else ""

    @cached_property
    def _algorithm(self) -> str:
        if not self.head:
            return self._checkout.text("rev-parse", "--show-object-format")
        return "sha256" if len(self.head) == 64 else "sha1"

    def _hash(self, kind: bytes, data: bytes) -> str:
        whole = b"%b %d\0%b" % (kind, len(data), data)
        return hashlib.new(self._algorithm, whole, usedforsecurity=False).hexdigest()


def sides_of(row: str) -> tuple[Content, Content]:
    """Return the content before and after, from a row of a raw diff."""
    old_mode, new_mode, old, new, *_ = row[1:].split()
    return _content(old_mode, old), _content(new_mode, new)


def _by_path(rows: list[str]) -> Diff:
    return {path: sides_of(row) for row, path in zip(rows[::2], rows[1::2], strict=True)}


def _content(mode: str, blob: str) -> Content:
    return f"{mode} {blob}" if mode.strip("0") else ""


def _encode_tree(entries: Mapping[bytes, Content]) -> bytes:
    rows = []
    for name, content in entries.items():
        mode, id = content.split()
        # Git sorts a folder as if its name ended in a slash.
        order = name + b"/" if mode == _FOLDER else name
        rows.append((order, b"%b %b\0%b" % (mode.encode(), name, bytes.fromhex(id))))
    return b"".join(row for _, row in sorted(rows))
