"""Tells whether a file has changed without reading it, and keeps what was worked out from unchanged ones.

A *stamp* is a hash of a file's inode, size, mode, time of modification and time of change. No program can set
the last of these back. Two changes within one tick of the file system's clock can share it, though, so a
stamp counts only if the clock had moved on before the file was read. Git calls other files "racily clean".
"""

import marshal
import os
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import Any, TypeVar
from zlib import crc32

from stilltrue.base import budget, digests, files
from stilltrue.base.paths import relpath
from stilltrue.git.checkout import Checkout

T = TypeVar("T")

ABSENT = 0
UNKNOWN = -1
"""No file has this stamp, as `hash` never returns it."""
COST = 0.03
MAX_RECORDS = 2000
MAX_BYTES = 128 * 2**20
_VERSION = 1
_SECOND = 10**9
_TICK, _COARSEST_TICK = _SECOND // 50, 2 * _SECOND
_FAR_AHEAD = 3600 * _SECOND


def answer(checkout: Checkout, name: object, work_out: Callable[[], tuple[T, list[str]]]) -> T:
    """Return an answer of git's, which `work_out` gives with the absolute paths that it rests on."""
    # A question must not leave a state folder in a repository that had none.
    if not os.path.isdir(checkout.state_folder):
        return work_out()[0]
    stamps = Stamps(checkout.root, os.path.join(checkout.git_dir, "stilltrue", "snapshots"))

    def boxed() -> tuple[tuple[T], list[str]]:
        value, paths = work_out()
        return (value,), stamps.relative(paths)

    return stamps.remembered(name, boxed)[0]


def settled(folder: str, paths: Collection[str], since: int) -> int:
    """Return `files.stamp`, or 0 if any path may have changed since a time in nanoseconds."""
    found = files.stamp(folder, paths)
    return 0 if any(has_changed(os.path.join(folder, path), since) for path in paths) else found


def has_changed(path: str, since: int) -> bool:
    """Return whether a path may have changed since a time. One that is not there goes by its folder."""
    while True:
        try:
            info = os.lstat(path)
        except (OSError, ValueError):
            path = os.path.dirname(path)
        else:
            tick = _TICK if info.st_ctime_ns % _SECOND else _COARSEST_TICK
            return _is_newer(info, since - tick, time.time_ns())


def _is_newer(info: os.stat_result, since: int, now: int) -> bool:
    """Some file systems give the time of creation in place of that of change, so the other time counts too.

    An archive can bring a time of modification that lies in the future, and that says nothing.
    """
    return info.st_ctime_ns >= since or since <= info.st_mtime_ns <= now + _COARSEST_TICK


class Stamps:
    """Stamps the files below `root` for one pass, and keeps records in `folder`. Paths count from `root`."""

    def __init__(self, root: str, folder: str, prefix: str = "") -> None:
        self.root, self.folder = os.path.join(root, ""), folder
        self._prefix, self._whole = prefix, files.joiner(root)
        self._seen: dict[str, int] = {}

    def changed(self, stamps: dict[str, int]) -> list[str]:
        """Return the paths that no longer have these stamps. Each is looked at once in a pass."""
        seen, whole, stat, signs = self._seen, self._whole, os.stat, files.signs
        new = [path for path in stamps if path not in seen]
        budget.spend(COST * len(new))
        for path in new:
            try:
                seen[path] = hash(signs(stat(whole(path))))
            except OSError:
                seen[path] = ABSENT
        return [path for path, stamp in stamps.items() if seen[path] != stamp]

    def clock(self) -> Callable[[str], int]:
        """Return a function that stamps a path, or gives `UNKNOWN` if it changed about now or later.

        Call this before reading. The time is the file system's own, which may be coarse or on another host.
        """
        try:
            files.make_folders(os.path.dirname(self.folder), self.folder)
            os.utime(self.folder)
            probe = os.stat(self.folder)
            now, device = probe.st_mtime_ns, probe.st_dev
        except OSError:
            now, device = time.time_ns(), -1

        def stamp(path: str) -> int:
            try:
                info = os.stat(self._whole(path))
            except OSError:
                return ABSENT
            start = now - (0 if info.st_dev == device else _COARSEST_TICK)
            # A time far ahead comes from a clock that has since been set back, and no change will repeat it.
            is_racy = _is_newer(info, start, now) and info.st_ctime_ns < now + _FAR_AHEAD
            return UNKNOWN if is_racy else hash(files.signs(info))

        return stamp

    def remembered(self, name: object, work_out: Callable[[], tuple[T, Iterable[str]]]) -> T:
        """Return a value that `work_out` gives with the paths that it rests on. An empty one is not kept."""
        if (saved := self.load(name)) and not self.changed(saved[1]):
            value: T = saved[0]
            return value
        stamp = self.clock()
        value, paths = work_out()
        if value:
            self.save(name, (value, {path: stamp(path) for path in paths}))
        return value

    def relative(self, paths: Collection[str]) -> list[str]:
        """Return absolute paths as they count from the root. Only one on another drive stays absolute."""
        return [relpath(path, self.root) for path in paths]

    def load(self, name: object) -> Any:
        """Return a record, or None if it is missing or damaged."""
        with suppress(OSError, ValueError, EOFError), open(self._path(name), "rb", buffering=0) as file:
            budget.spend(os.fstat(file.fileno()).st_size / 100_000)
            data = memoryview(file.readall())
            if data[:4] == crc32(data[4:]).to_bytes(4):
                return marshal.loads(data[4:])
        return None

    def save(self, name: object, record: Any) -> None:
        """Keep a record if possible. It appears whole, so of two processes either may win."""
        # JSON would take several times as long to load, which every hook does.
        path, data = self._path(name), marshal.dumps(record)
        with suppress(OSError):
            # Looking at all the records for each new one would make many of them cost their square.
            is_due = (path.endswith("0") or len(data) > 2**20) and not os.path.exists(path)
            files.write(path, crc32(data).to_bytes(4) + data)
            if is_due:
                self._prune()

    def _path(self, name: object) -> str:
        return os.path.join(self.folder, digests.of_parts(_VERSION, self._prefix, name))

    def _prune(self) -> None:
        with os.scandir(self.folder) as entries:
            newest = sorted(entries, key=lambda entry: -entry.stat().st_mtime_ns)
        size = 0
        for count, entry in enumerate(newest):
            size += entry.stat().st_size
            if count and (count >= MAX_RECORDS or size > MAX_BYTES):
                os.remove(entry.path)
