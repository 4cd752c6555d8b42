"""Spells paths in one way, and says which folders hold one.

Paths are compared as text, so resolve their links first. The functions that are named as in `os.path` give
slashes on every system, and `realpath` gives each name as it is stored.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

from stilltrue import system

ON_WINDOWS = not system.IS_POSIX

# A type checker takes the second branch, whose signatures are the wider ones.
if ON_WINDOWS and not TYPE_CHECKING:
    from stilltrue.base.windows_paths import expanduser as expanduser
    from stilltrue.base.windows_paths import isabs as isabs
    from stilltrue.base.windows_paths import join as join
    from stilltrue.base.windows_paths import normpath as normpath
    from stilltrue.base.windows_paths import realpath as realpath
    from stilltrue.base.windows_paths import relpath as relpath
else:
    from posixpath import expanduser as expanduser
    from posixpath import isabs as isabs
    from posixpath import join as join
    from posixpath import normpath as normpath
    from posixpath import relpath as relpath

    def realpath(path: str) -> str:
        return as_stored(os.path.realpath(path))


_TEMPORARY = ("/tmp", "/private/tmp")
_TEMPORARY_ON_MACOS = ("/var/folders/", "/private/var/folders/")


def slashed(path: str) -> str:
    """Return a path with slashes. Only on Windows does a backslash separate folders."""
    return path.replace(os.sep, "/")


def folded(text: str) -> str:
    """Return one form for any case, and for any of the ways in which Unicode can write a letter."""
    if text.isascii():
        return text.lower()
    from unicodedata import normalize

    return normalize("NFKC", text).casefold()


def as_stored(path: str) -> str:
    """Return a real path with its names as their folders list them, on a file system that ignores case."""
    names: list[str] = []
    while name := os.path.basename(path):
        folder = os.path.dirname(path)
        if (name != name.swapcase() or not name.isascii()) and os.path.lexists(path):
            if not os.path.lexists(os.path.join(folder, name.swapcase())):
                break  # Case counts here, which is the end of it on most of Linux.
            with suppress(OSError):
                name = _listed_name(folder, name)
        path = folder
        names.append(name)
    return os.path.join(path, *reversed(names))


def _listed_name(folder: str, name: str) -> str:
    names, wanted = _names_in(folder, os.stat(folder).st_mtime_ns), folded(name)
    return name if name in names else next((each for each in names if folded(each) == wanted), name)


@lru_cache(maxsize=64)
def _names_in(folder: str, _changed_at: int) -> frozenset[str]:
    return frozenset(os.listdir(folder))


def is_within(path: str, *folders: str) -> bool:
    """Return whether a path is one of the folders, or is below one."""
    inside = os.path.normcase(f"{path}/")
    return inside.startswith(tuple(os.path.normcase(os.path.join(each, "")) for each in folders))


def without(folder: str, path: str) -> str:
    """Return a path as it counts from a folder above it. Any other path is returned as it is."""
    return slashed(path).removeprefix(join(folder, ""))


def upwards(path: str) -> Iterator[str]:
    """Yield a path, and then each folder above it."""
    yield path
    while path != (path := os.path.dirname(path)):
        yield path


def temporary_root(path: str) -> str:
    """Return the temporary folder that holds a real path or is that path, or else an empty string."""
    roots = [*_TEMPORARY, realpath(os.environ.get("TMPDIR") or "/tmp")]
    for prefix in _TEMPORARY_ON_MACOS:
        if is_within(path, prefix):  # a user's own is three levels down
            roots.append("/".join(path.split("/")[: prefix.count("/") + 3]))
    home = realpath(expanduser("~"))
    for root in sorted(roots, key=len, reverse=True):
        if is_within(path, root):
            return "" if is_within(path, home) and is_within(home, root) else root
    return ""


def above(path: str, top: str) -> Iterator[str]:
    """Yield the folders between a path and a folder that holds it."""
    while (path := os.path.dirname(path)) != top and is_within(path, top):
        yield path


def real(paths: Iterable[str]) -> list[str]:
    """Return where those of the paths that exist really are."""
    return [os.path.realpath(each) for each in paths if os.path.isabs(each) and os.path.exists(each)]


def outermost(paths: Iterable[str]) -> list[str]:
    """Return the paths that are not below another of them."""
    found: list[str] = []
    for path in sorted(set(paths), key=lambda each: each.split("/")):
        if not is_within(path, *found[-1:]):
            found.append(path)
    return found


def shared(first: Iterable[str], second: Iterable[str]) -> list[str]:
    """Return the paths that are within one of the first and within one of the second."""
    ones, others = list(first), list(second)
    return outermost(
        [*(p for p in ones if is_within(p, *others)), *(p for p in others if is_within(p, *ones))]
    )
