"""Runs as the parent of a session's process. When that ends, even by kill -9, it ends all the rest."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress

from stilltrue import system

_PR_SET_CHILD_SUBREAPER = 36


def detach(own_lock: str, lock: int) -> None:
    """Return in the session's process only, which then is the one holder of `lock`."""
    os.set_inheritable(lock, False)
    if os.fork():
        os._exit(0)
    # Waits for the last reaper, so that two agents never work on one conversation.
    own = os.open(own_lock, os.O_RDWR | os.O_CREAT, 0o600)
    system.lock(own)
    _adopt_orphans()
    if not (session := os.fork()):
        os.close(own)
        os.setpgid(0, 0)
        return
    try:
        os.close(lock)
        # The starter reads both to their end.
        os.close(sys.stdout.fileno())
        os.close(sys.stderr.fileno())
        signal.signal(signal.SIGTERM, lambda number, _: os.kill(session, number))
        while os.wait()[0] != session:
            pass
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        _sweep(session)
    finally:
        os._exit(0)


def _adopt_orphans() -> None:
    """An agent's shell leaves its process group, but on Linux cannot leave its ancestors."""
    if system.IS_LINUX:
        with suppress(ImportError, OSError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _sweep(group: int) -> None:
    system.end(group, group=True, forcibly=True)
    # The children of each one that is killed become ours in turn.
    while killed := [child for child in _children() if _kill(child)]:
        for child in killed:
            os.waitpid(child, 0)


def _kill(child: int) -> bool:
    try:
        os.kill(child, signal.SIGKILL)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _children() -> Iterator[int]:
    for name in filter(str.isdigit, os.listdir("/proc") if system.IS_LINUX else ()):
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
            if int(file.read().rpartition(b")")[2].split()[1]) == os.getpid():
                yield int(name)
