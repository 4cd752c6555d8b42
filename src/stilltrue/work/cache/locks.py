"""Taking turns at refreshing one result. The kernel frees the lock of a process that is killed."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from stilltrue import system
from stilltrue.errors import warn

MAX_WAIT_SECONDS = 600
_held: set[tuple[int, str]] = set()


@contextmanager
def turn(path: str) -> Iterator[None]:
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
    os.makedirs(os.path.dirname(os.path.dirname(path)), mode=0o700, exist_ok=True)
    os.makedirs(os.path.dirname(path), exist_ok=True)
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
