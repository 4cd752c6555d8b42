"""Tells whether any of a set of paths has changed, with one number for them all or by a time.

This goes by the same signs as `stamps.py`, but follows no link and keeps no record.
"""

import os
import time
from collections.abc import Iterable
from contextlib import suppress

from stilltrue.git.checkout import Checkout

_SECOND = 10**9
_TICK, _COARSE_TICK = _SECOND // 50, 2 * _SECOND


def of(folder: str, paths: Iterable[str]) -> int:
    """Return one stamp for some paths, which need not exist."""
    found, folder = 0, os.path.join(folder, "")
    for path in paths:
        try:
            found = hash((found, _of_one(os.lstat(folder + path))))
        except (OSError, ValueError):
            found = hash((found,))
    return found


def settled(folder: str, paths: Iterable[str], since: int) -> int:
    """Return the same stamp as `of`, or 0 if any path may have changed since a time in nanoseconds."""
    paths = list(paths)
    found = of(folder, paths)
    return 0 if any(has_changed(os.path.join(folder, path), since) for path in paths) else found


def has_changed(path: str, since: int) -> bool:
    """Return whether a path may have changed since a time. One that is not there goes by its folder."""
    while True:
        try:
            return _is_newer(os.lstat(path), since)
        except (OSError, ValueError):
            path = os.path.dirname(path)


def index_size(checkout: Checkout) -> int:
    """Return how many files git tracks, from the header of its index."""
    names = ["index"]
    with suppress(OSError):
        names += (name for name in os.listdir(checkout.git_dir) if name.startswith("sharedindex."))
    counts = [0]
    for name in names:
        with suppress(OSError), open(os.path.join(checkout.git_dir, name), "rb", buffering=0) as file:
            counts.append(int.from_bytes(file.read(12)[8:]))
    return max(counts)


def _of_one(info: os.stat_result) -> int:
    # Unlike that of text, the hash of numbers is the same in every process.
    return hash((info.st_size, info.st_mode, info.st_ino, info.st_mtime_ns, info.st_ctime_ns))


def _is_newer(info: os.stat_result, since: int) -> bool:
    """An archive can bring a time of modification that lies in the future, and that says nothing."""
    tick = _TICK if info.st_ctime_ns % _SECOND else _COARSE_TICK
    return info.st_ctime_ns >= since - tick or since - tick <= info.st_mtime_ns <= time.time_ns() + tick
