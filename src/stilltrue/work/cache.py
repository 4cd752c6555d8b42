"""Implements `Repository.cache`, which keeps the result of a command or a function for a limited time."""

import json
import os
import re
import shutil
import stat
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, TypeVar, cast

from stilltrue import screen, system
from stilltrue.base import clock, digests, files
from stilltrue.errors import InputError, OutsideError, warn
from stilltrue.workspace import Workspace

T = TypeVar("T")
PRESETS = {"repository": "24h", "contributors": "12h", "issues": "1h", "workflow-runs": "30m"}
_USUAL_TTL = "1h"
_VARIABLE = "STILLTRUE_CACHE_FOLDER"


def cache_folder(workspace: Workspace, id: str = "default") -> str:
    """Return the folder of a cache store. Losing it is never an error, and in CI `actions/cache` keeps it."""
    usual = os.path.join(workspace.checkout.state_folder, "cache-memory")
    base = os.environ.get(_VARIABLE) or usual
    return os.path.abspath(base) + ("" if id == "default" else f"-{id}")


class Cached(NamedTuple):
    value: Any
    """For a command, its standard output as text."""
    hit: bool
    age_seconds: float = 0
    status: int = 0
    """A command's exit status."""


FOLDER = ".stilltrue-results"
"""The folder of results. All that is in it may be deleted, so agents keep their own files beside it."""
MAX_RESULT_BYTES = 4 * 2**20
MAX_BYTES = 64 * 2**20
MAX_ENTRIES = 2000
_SKEW_SECONDS = 60
_HEAD_BYTES = 200
# The fields before the value have a fixed form, so that eviction need not read whole files.
_HEAD = re.compile(rb'\{"format":1,"stored":(\d{1,12}\.\d{3}),"ttl":(\d{1,12}),"check":"(\w{64})","value":')


class Entries:
    """Reads and writes the cache's files. They come from other machines, so anything odd is only a miss."""

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def read(self, name: str, max_age: float, kind: type) -> Cached | None:
        now, data = clock.now(), self._bytes(f"{name}.json", MAX_RESULT_BYTES + _HEAD_BYTES)
        head = _HEAD.match(data)
        if not head or not _is_fresh(head, now, max_age):
            return None
        stored, text = float(head[1]), data[head.end() :].removesuffix(b"}\n")
        if head[3].decode() == _check(name, stored, int(head[2]), text):
            with suppress(ValueError, RecursionError):
                if isinstance(value := json.loads(text), kind):
                    return Cached(value, True, max(now - stored, 0))
        return None

    def write(self, name: str, value: bytes, now: float, ttl: int) -> None:
        """Store a value that is already JSON. Raises OSError."""
        if not self._is_folder():
            with suppress(FileNotFoundError, IsADirectoryError):
                os.remove(self._folder)
            above = os.path.dirname(os.path.dirname(self._folder))
            if os.environ.get(_VARIABLE):
                os.makedirs(above, mode=0o700, exist_ok=True)
            else:
                files.make_folders(above)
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


class Cache:
    """`ttl` is a time such as `30m`, and `preset` the name of one. With neither, it is an hour."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def run(self, command: Sequence[str], *, ttl: str = "", preset: str = "", key: str = "") -> Cached:
        """Run a program with its arguments, unless its output is here. `key` stands in for the command."""
        if isinstance(command, str) or not command or not all(isinstance(word, str) for word in command):
            raise InputError("give the command as a program and its arguments, such as: -- gh issue list")
        name = _named(key) if key else self._name_of(command)
        return self._fetch(name, _lifetime(ttl, preset), lambda: self._execute(command), str)

    def call(self, key: str, function: Callable[[], T], *, ttl: str = "", preset: str = "") -> T:
        """Call a function, unless its result is here. Only what JSON holds unchanged is stored."""
        found = self._fetch(_named(key), _lifetime(ttl, preset), lambda: Cached(function(), False), object)
        return cast(T, found.value)

    def get(self, key: str) -> Cached | None:
        """Return what is stored under a key, unless it has expired."""
        return self._entries().read(_named(key), float("inf"), object)

    def set(self, key: str, value: object, *, ttl: str = "", preset: str = "") -> None:
        """Store a value. Raises InputError for one that may not be stored."""
        self._write(_named(key), _encoded(value), _lifetime(ttl, preset))

    def clear(self, key: str | None = None) -> int:
        """Remove one result, or all of them. Returns how many were removed."""
        try:
            return self._entries().remove(None if key is None else _named(key))
        except OSError as error:
            raise OutsideError(f"cannot clear the cache: {error.strerror}; allow writes there") from None

    def _entries(self) -> Entries:
        return Entries(os.path.join(cache_folder(self._workspace), FOLDER))

    def _write(self, name: str, value: bytes, ttl: int) -> None:
        try:
            self._entries().write(name, value, clock.now(), ttl)
        except OSError as error:
            warn(f"not cached: cannot write in {cache_folder(self._workspace)}: {error.strerror}")

    def _fetch(self, name: str, ttl: int, refresh: Callable[[], Cached], kind: type) -> Cached:
        if found := self._entries().read(name, ttl, kind):
            return found
        with _taking_turns(os.path.join(self._workspace.checkout.state_folder, "refreshing", name)):
            if found := self._entries().read(name, ttl, kind):
                return found
            made = refresh()
            try:
                if not made.status:
                    self._write(name, _encoded(made.value), ttl)
            except InputError as error:
                warn(f"not cached: {error}")
            return made

    def _name_of(self, command: Sequence[str]) -> str:
        """Return a name for a command that is the same wherever the repository is checked out."""
        root = self._workspace.checkout.root
        inside = re.compile(rf"(?<![\w./-]){re.escape(root)}(?=/|$)")
        words = [inside.sub("\0", word) for word in command]
        return digests.sha256(json.dumps([os.path.relpath(self._workspace.folder, root), words]).encode())

    def _execute(self, command: Sequence[str]) -> Cached:
        try:
            # What it read from standard input would not be part of the key.
            ran = subprocess.run(
                command,
                cwd=self._workspace.folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                check=False,
            )
        except (OSError, ValueError) as error:
            advice = "; it is not shell text, so give each argument by itself" if " " in command[0] else ""
            reason = getattr(error, "strerror", error)
            raise InputError(f"cannot run '{command[0][:100]}': {reason}{advice}") from None
        status = ran.returncode if ran.returncode >= 0 else 128 - ran.returncode
        return Cached(ran.stdout.decode(errors="surrogateescape"), False, status=status)


def _named(key: str) -> str:
    if not isinstance(key, str) or not key.strip():
        raise InputError("a key must be text, and not empty")
    return digests.sha256(json.dumps(key).encode())


def _lifetime(ttl: str, preset: str) -> int:
    if ttl and preset:
        raise InputError("give a time to live or a preset, not both")
    if preset and preset not in PRESETS:
        raise InputError(f"the preset must be one of {', '.join(PRESETS)}")
    given = _USUAL_TTL if ttl == "" else str(ttl)
    return clock.required_duration("the time to live", PRESETS.get(preset) or given)


def _encoded(value: object) -> bytes:
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        data = text.encode()
        if len(data) > MAX_RESULT_BYTES:
            raise InputError(f"the result is over the limit of {MAX_RESULT_BYTES // 2**20} MiB")
        if json.loads(text) != value:
            raise ValueError
        # JSON's escapes can hide a secret, while a key beside its value can give one away.
        readable = value if isinstance(value, str) else "\n".join((text, *_strings(value)))
    except UnicodeEncodeError:
        raise InputError("the result is not UTF-8 text, so it cannot be screened for secrets") from None
    except (TypeError, ValueError, RecursionError):
        raise InputError("JSON cannot hold the result as it is; use dict, list, str and numbers") from None
    # Without its zero bytes, UTF-16 reads as text.
    for form in {readable, readable.replace("\0", "")}:
        if kind := screen.find(form):
            raise InputError(f"the result seems to contain {kind}; leave that out to have it cached")
    return data


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from _strings(item)


MAX_WAIT_SECONDS = 600
_held: set[tuple[int, str]] = set()


@contextmanager
def _taking_turns(path: str) -> Iterator[None]:
    """A lock only saves work, so a caller that cannot have one goes ahead without it."""
    holder, lock = (threading.get_ident(), path), None
    if holder not in _held:
        with suppress(OSError):
            lock = _take(path)
    if lock is None:
        yield
        return
    _held.add(holder)
    try:
        yield
    finally:
        _held.discard(holder)
        with suppress(OSError):
            os.remove(path)
            # Closing would not be enough if the function has forked.
            system.unlock(lock)
        os.close(lock)


def _take(path: str) -> int | None:
    files.make_folders(os.path.dirname(os.path.dirname(path)), os.path.dirname(path))
    deadline = time.monotonic() + MAX_WAIT_SECONDS
    while time.monotonic() < deadline:
        lock, is_ours = os.open(path, os.O_RDWR | os.O_CREAT | system.AS_IT_IS, 0o600), False
        try:
            with suppress(BlockingIOError, FileNotFoundError):
                system.lock(lock, wait=False)
                # The last holder removes the file, and a lock on a removed file excludes nobody.
                is_ours = os.path.samestat(os.fstat(lock), os.stat(path))
        finally:
            if not is_ours:
                os.close(lock)
        if is_ours:
            return lock
        time.sleep(0.02)
    warn("another caller is taking too long to refresh this result, so it is computed here as well")
    return None
