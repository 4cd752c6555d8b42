"""Reads and writes the cache's files. They come from other machines, so anything odd is only a miss."""

import json
import os
import re
import shutil
import stat
from contextlib import suppress
from typing import Any, NamedTuple

from stilltrue import system
from stilltrue.base import digests, files

FOLDER = ".stilltrue-results"
"""Agents keep their own files beside it, and all that is in it may be deleted."""
MAX_RESULT_BYTES = 4 * 2**20
MAX_BYTES = 64 * 2**20
MAX_ENTRIES = 2000
_SKEW_SECONDS = 60
_HEAD_BYTES = 200
# The fields before the value have a fixed form, so that eviction need not read whole files.
_HEAD = re.compile(rb'\{"format":1,"stored":(\d{1,12}\.\d{3}),"ttl":(\d{1,12}),"check":"(\w{64})","value":')


class Entry(NamedTuple):
    value: Any
    age: float


class Entries:
    def __init__(self, folder: str) -> None:
        self._folder = folder

    def read(self, name: str, now: float, max_age: float) -> Entry | None:
        data = self._bytes(f"{name}.json", MAX_RESULT_BYTES + _HEAD_BYTES)
        head = _HEAD.match(data)
        if not head or not _is_fresh(head, now, max_age):
            return None
        stored, value = float(head[1]), data[head.end() :].removesuffix(b"}\n")
        if head[3].decode() == _check(name, stored, int(head[2]), value):
            with suppress(ValueError, RecursionError):
                return Entry(json.loads(value), max(now - stored, 0))
        return None

    def write(self, name: str, value: bytes, now: float, ttl: int) -> None:
        """Store a value that is already JSON. Raises OSError."""
        if not self._is_folder():
            with suppress(FileNotFoundError, IsADirectoryError):
                os.remove(self._folder)
            os.makedirs(os.path.dirname(os.path.dirname(self._folder)), mode=0o700, exist_ok=True)
            os.makedirs(self._folder, exist_ok=True)
        self._make_room(len(value) + _HEAD_BYTES, now)
        path = os.path.join(self._folder, f"{name}.json")
        stored = int(now * 1000) / 1000
        check = _check(name, stored, ttl, value)
        head = f'{{"format":1,"stored":{stored:.3f},"ttl":{ttl},"check":"{check}","value":'
        if os.path.isdir(path):
            _remove(path)
        files.write(path, head.encode() + value + b"}\n")

    def remove(self, name: str | None) -> int:
        """Remove one entry, or all. Returns how many there were."""
        names = os.listdir(self._folder) if self._is_folder() else []
        chosen = (each for each in names if name is None or each == f"{name}.json")
        return sum(_remove(os.path.join(self._folder, each)) for each in chosen)

    def _is_folder(self) -> bool:
        return os.path.isdir(self._folder) and not os.path.islink(self._folder)

    def _bytes(self, name: str, most: int) -> bytes:
        path = os.path.join(self._folder, name)
        with suppress(OSError):
            mode = os.lstat(path).st_mode
            if self._is_folder() and stat.S_ISREG(mode) and mode & stat.S_IWUSR:
                with open(os.open(path, os.O_RDONLY | system.AS_IT_IS), "rb") as file:
                    return file.read(most)
        return b""

    def _make_room(self, needed: int, now: float) -> None:
        sizes = {}
        for name in os.listdir(self._folder):
            with suppress(FileNotFoundError):
                sizes[name] = os.lstat(os.path.join(self._folder, name)).st_size
        total, count = sum(sizes.values()) + needed, len(sizes) + 1
        if total <= MAX_BYTES and count <= MAX_ENTRIES:
            return
        # A tenth more than is needed goes, so that a full cache is not read through on every write.
        for stored, name in sorted((self._stored(name, now), name) for name in sizes):
            if stored and total <= MAX_BYTES * 0.9 and count <= MAX_ENTRIES * 0.9:
                break
            _remove(os.path.join(self._folder, name))
            total, count = total - sizes[name], count - 1

    def _stored(self, name: str, now: float) -> float:
        """Return when an entry was stored, or zero if it is expired or damaged."""
        head = _HEAD.match(self._bytes(name, _HEAD_BYTES))
        return float(head[1]) if head and _is_fresh(head, now, float("inf")) else 0


def is_entry(path: str) -> bool:
    """Return whether a path within the cache folder is a result's, or that of one being written."""
    return bool(re.fullmatch(rf"{re.escape(FOLDER)}/[0-9a-f]{{64}}\.json(\.[0-9a-f]{{8}})?", path))


def _is_fresh(head: re.Match[bytes], now: float, max_age: float) -> bool:
    return -_SKEW_SECONDS <= now - float(head[1]) < min(int(head[2]), max_age)


def _check(name: str, stored: float, ttl: int, value: bytes) -> str:
    """Find damage, or a file under the wrong name. This does not stop someone who can write here."""
    return digests.sha256(f"{name} {stored:.3f} {ttl} ".encode() + value)


def _remove(path: str) -> bool:
    try:
        shutil.rmtree(path) if stat.S_ISDIR(os.lstat(path).st_mode) else os.remove(path)
    except FileNotFoundError:
        return False
    return True
