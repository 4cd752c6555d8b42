"""Replaces a file in one step, so that no reader ever sees half of it, and tells when one has changed."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from operator import attrgetter
from stat import S_ISLNK

from stilltrue import system

signs = attrgetter("st_ctime_ns", "st_mtime_ns", "st_ino", "st_size", "st_mode")
"""Return the numbers that show a change. Unlike that of text, their hash is the same in every process."""


def write(path: str, data: bytes, *, private: bool = False) -> None:
    """Put `data` at `path`, whose folder must exist. A `private` file can be read by its owner alone."""
    with draft(path, data, private=private) as written:
        replace(written, path)


def replace(source: str, target: str) -> None:
    """Move a file over another, which a reader may have open just now."""
    system.when_closed(os.replace, source, target)


@contextmanager
def draft(beside: str, data: bytes, *, private: bool = False, durable: bool = False) -> Iterator[str]:
    """Write a temporary file whose name starts with `beside`, and yield its path.

    Move it into place with `replace`. If it is still there when the block ends, it is deleted.
    A `durable` draft is on the disk before the block starts.
    """
    path = f"{beside}.{os.urandom(4).hex()}"
    mode = 0o600 if private else 0o666
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        yield path
    finally:
        with suppress(OSError):
            os.remove(path)


def joiner(folder: str) -> Callable[[str], str]:
    """Return a quick `os.path.join` for paths that count from a folder. One on another drive is whole."""
    return os.path.join(folder, "").__add__ if system.IS_POSIX else partial(os.path.join, folder)


def stamp(folder: str, paths: Iterable[str]) -> int:
    """Return a number that changes when any of some paths in a folder does, or what a link there leads to.

    The paths need not exist. Two changes in one tick of the clock can share a stamp: see `git/stamps.py`.
    """
    found, whole = 0, joiner(folder)
    for path in paths:
        try:
            info = os.lstat(whole(path))
            found = hash((found, signs(info)))
            if S_ISLNK(info.st_mode):
                found = hash((found, signs(os.stat(whole(path)))))
        except (OSError, ValueError):
            found = hash((found,))
    return found


def make_folders(*folders: str) -> None:
    """Make private folders, the outermost first, and none above them. A deleted repository must stay so."""
    for folder in folders:
        with suppress(FileExistsError):
            os.mkdir(folder, 0o700)
