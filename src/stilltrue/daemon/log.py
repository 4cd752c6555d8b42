"""Writes a session's two logs: its events, and what its process prints, masked and at a bounded size."""

import asyncio
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TypeVar, TypeVarTuple

from stilltrue import screen
from stilltrue.errors import StilltrueError
from stilltrue.sessions.store import Store, masked

T = TypeVar("T")
Ts = TypeVarTuple("Ts")


class SessionLog:
    def __init__(self, store: Store, changed: Callable[[], None]) -> None:
        self._store = store
        self.changed = changed
        self._thread = ThreadPoolExecutor(1)
        self._state = ("", "")
        self._complaints: dict[str, str] = {}

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def add(self, kind: str, text: str) -> None:
        self._store.log(kind, text)
        self.changed()

    def state(self, state: str, reason: str = "") -> None:
        if self._state != (state, reason):
            self._store.note(state=state, reason=masked(reason, 500))
            self._state = state, reason
            if reason:
                self._store.log(state, reason)
        self.changed()

    async def in_thread(self, what: str, work: Callable[[*Ts], T], *args: *Ts) -> T | None:
        """Run slow work that the session can do without. A failure is logged once, until it changes."""
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work, *args)
        except Exception as error:
            if self._complaints.get(what) != (why := explained(error)):
                self._complaints[what] = why
                self.add("warning", f"could not {what}: {why}")
            return None


def explained(error: BaseException) -> str:
    if isinstance(error, StilltrueError):
        return str(error)
    if isinstance(error, TimeoutError):
        return "the agent did not answer in time"
    return f"{type(error).__name__}: {error}"


MAX_BYTES = 2**20
_MAX_LINE_BYTES = 2**16
_DRAIN_SECONDS = 1


@contextmanager
def stderr_kept_in(path: str) -> Iterator[None]:
    """Copy standard error by its descriptor, since a library or a child may bypass `sys.stderr`."""
    reading, writing = os.pipe()
    os.dup2(writing, sys.stderr.fileno())
    os.close(writing)
    # On the event loop, a long message would fill the pipe and wait for itself.
    (copier := threading.Thread(target=copy_masked, args=(reading, path), daemon=True)).start()
    try:
        yield
    finally:
        sys.stderr.flush()
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
        copier.join(_DRAIN_SECONDS)


def copy_masked(source: int, path: str) -> None:
    """Copy whole lines only, as a secret that is cut in two would no longer be found."""
    rest: bytes | None = b""
    keys = KeyLines()
    while chunk := os.read(source, _MAX_LINE_BYTES):
        if rest is None:
            if b"\n" not in chunk:
                continue
            rest, chunk = b"", chunk.partition(b"\n")[2]
        lines, end, rest = (rest + chunk).rpartition(b"\n")
        _append(path, lines + end, keys)
        if len(rest) > _MAX_LINE_BYTES:
            _append(path, b"(a very long line is left out)\n", keys)
            rest = None
    _append(path, rest + b"\n" if rest else b"", keys)


def _append(path: str, printed: bytes, keys: "KeyLines") -> None:
    if not printed:
        return
    lines = printed.decode(errors="replace").split("\n")
    masked = screen.mask("\n".join(map(keys.masked, lines))).encode()
    # A full disk must not end the reading, or every writer would block.
    with suppress(OSError), open(path, "a+b") as file:
        if file.tell() + len(masked) > MAX_BYTES:
            file.seek(max(file.tell() - MAX_BYTES // 2, 0))
            masked = file.read().partition(b"\n")[2] + masked
            file.truncate(0)
        file.write(masked)


_BEGIN = re.compile(r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
_BODY = re.compile(r"[A-Za-z0-9+/=]{16,}|^\s*[A-Za-z0-9+/]+=+\s*$")
_MAX_LINES = 200


class KeyLines:
    """Masks a private key that arrives a line at a time, where the screen sees no line's neighbours."""

    def __init__(self) -> None:
        self._lines_left = 0

    @property
    def is_inside(self) -> bool:
        return self._lines_left > 0

    def masked(self, line: str) -> str:
        kept = line
        if self.is_inside:
            self._lines_left -= 1
            kept = _BODY.sub("[redacted]", line)
        if _BEGIN.search(line):
            self._lines_left = _MAX_LINES
        if line.rfind("-----END ") > line.rfind("-----BEGIN "):
            self._lines_left = 0
        return kept
