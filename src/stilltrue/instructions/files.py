"""Reads a few known places in the work tree, without git and without leaving it."""

import os
import stat
from collections.abc import Iterable

from stilltrue.base import textfile

MAX_BYTES = 2**18
_MAX_DEPTH = 4
_MAX_ENTRIES = 1000
_MAX_FOLDERS = 100


class Files:
    """Remembers what it has seen, so each operation takes a new one. What cannot be read is empty."""

    def __init__(self, root: str) -> None:
        self._root = os.path.join(root, "")
        self._real: dict[str, str | None] = {"": ""}
        self._names: dict[str, frozenset[str]] = {}

    def real(self, path: str) -> str | None:
        if path not in self._real:
            self._real[path] = self._follow(path)
        return self._real[path]

    def names(self, folder: str) -> frozenset[str]:
        if folder not in self._names:
            real = self.real(folder)
            try:
                self._names[folder] = frozenset(() if real is None else os.listdir(self._root + real))
            except OSError:
                self._names[folder] = frozenset()
        return self._names[folder]

    def has_any(self, folder: str, names: Iterable[str]) -> bool:
        """Return whether a folder may have one of some names. To list a folder of thousands is slower."""
        real = self.real(folder)
        return real is not None and any(os.path.lexists(self._root + join(real, name)) for name in names)

    def below(self, folder: str, endings: tuple[str, ...]) -> list[str]:
        """Return the files with these endings in a folder of rules, and in its subfolders."""
        found, level, room = [], [folder], _MAX_ENTRIES
        for _ in range(_MAX_DEPTH):
            entries = [f"{parent}/{name}" for parent in level for name in sorted(self.names(parent))][:room]
            room -= len(entries)
            found += [path for path in entries if path.endswith(endings)]
            level = [path for path in entries if not path.endswith(endings)]
        return found

    def read(self, path: str, most: int = MAX_BYTES) -> tuple[str, int]:
        """Return the start of a file's text, and the file's size."""
        real = self.real(path)
        try:
            # Opening a named pipe would block, so look first.
            if not real or not stat.S_ISREG((info := os.stat(self._root + real)).st_mode):
                return "", 0
            with open(self._root + real, "rb") as file:
                return decoded(file.read(most), cut=info.st_size > most), info.st_size
        except OSError:
            return "", 0

    def _follow(self, path: str) -> str | None:
        if path.count("/") > _MAX_FOLDERS:
            return None
        folder, _, name = path.rpartition("/")
        if name.lower() in ("", "..", ".git") or "\0" in path or (parent := self.real(folder)) is None:
            return None
        inside = join(parent, name)
        if not os.path.islink(self._root + inside):
            return inside
        real = os.path.join(os.path.realpath(self._root + inside), "")
        inside = real[len(self._root) : -1].replace(os.sep, "/")
        return inside if real.startswith(self._root) and ".git" not in inside.lower().split("/") else None


def decoded(data: bytes, *, cut: bool = False) -> str:
    """Return the text of an instruction file, which is empty if the file is binary."""
    text = textfile.lenient(data, is_cut=cut)
    return "" if text.count("\0") > 2 else text.replace("\0", "")


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def resolve(folder: str, target: str) -> str | None:
    """Return a relative path as the repository names it, unless it climbs out."""
    parts = folder.split("/") if folder else []
    for part in target.split("/"):
        if part == "..":
            if not parts:
                return None
            parts.pop()
        elif part not in ("", "."):
            parts.append(part)
    return "/".join(parts)


def chain(folder: str) -> list[str]:
    """Return the root, and each folder on the way down to this one."""
    parts = [part for part in folder.split("/") if part not in ("", ".")]
    return ["/".join(parts[:n]) for n in range(len(parts) + 1)]


def within(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")
