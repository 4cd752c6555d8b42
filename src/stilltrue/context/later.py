"""Leaves the work that is over a hook's budget to `hooks/worker.py`, which ends when none is left.

A job is a file with its name and its words. All but a checkpoint only fill caches, and the next hook that
needs such a result asks again if its job was lost. A hook loads this only when it has work to leave.
"""

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, TYPE_CHECKING

from stilltrue import system
from stilltrue.base import budget, digests, files
from stilltrue.git import Checkout

if TYPE_CHECKING:
    from threading import Thread

FAILED = ".failed"
"""This ends the name of the file that marks a job as failed."""
_REST_SECONDS = 300
"""A job that failed is not run again for this long."""
_POLL_SECONDS = 0.02


def ask(checkout: Checkout, job: str, *words: str) -> bool:
    """Queue a job, start the worker unless it is running, and return whether the job will be done."""
    if not queue(checkout, job, *words):
        return False
    with suppress(OSError), open_lock(checkout) as lock:
        if takes(lock):
            start(checkout, "stilltrue.hooks.worker", (), lock)
        return True
    return False


def queue(checkout: Checkout, job: str, *words: str) -> bool:
    """Store a job, or return False. Its words are ids and paths, and never what anyone wrote."""
    data = json.dumps([job, *words]).encode()
    path = os.path.join(folder(checkout), f"{job}-{digests.sha256(data)[:16]}.json")
    if os.path.exists(path):
        return True
    if is_resting(path):
        return False
    with suppress(OSError):
        files.make_folders(os.path.dirname(folder(checkout)), folder(checkout))
        files.write(path, data)
        return True
    return False


def is_resting(job_file: str) -> bool:
    with suppress(OSError):
        return abs(time.time() - os.path.getmtime(job_file + FAILED)) < _REST_SECONDS
    return False


def is_pending(checkout: Checkout, job: str) -> bool:
    """Return whether a job of this kind is waiting or running, and has a worker."""
    if not any(name.startswith(f"{job}-") for name in queued(checkout)):
        return False
    with suppress(OSError), open_lock(checkout) as lock:
        return not system.IS_POSIX or not takes(lock)
    return False


def wait(checkout: Checkout, job: str, seconds: float) -> bool:
    """Wait for the jobs of one kind, and return whether they ended in time. A hook's deadline ends it too."""
    until = time.monotonic() + seconds
    with suppress(budget.Spent):
        while is_pending(checkout, job):
            if time.monotonic() >= until or budget.is_interrupted():
                return False
            time.sleep(_POLL_SECONDS)
        return True
    return False


def folder(checkout: Checkout) -> str:
    return os.path.join(checkout.git_dir, "stilltrue", "later")


def is_deleted(checkout: Checkout) -> bool:
    """Return whether the queue has gone, as it does with its repository. A long job then ends."""
    return not os.path.isdir(folder(checkout))


def queued(checkout: Checkout) -> list[str]:
    with suppress(OSError):
        return [name for name in os.listdir(folder(checkout)) if name.endswith(".json")]
    return []


def open_lock(checkout: Checkout) -> IO[bytes]:
    return open(os.path.join(folder(checkout), "lock"), "ab+")


def takes(lock: IO[bytes]) -> bool:
    """Take a worker's lock, or return False if another process has it. Without POSIX there are no locks."""
    try:
        if system.IS_POSIX:
            system.lock(lock, wait=False)
    except BlockingIOError:
        return False
    return True


def start(checkout: Checkout, module: str, words: Sequence[str], lock: IO[bytes]) -> "Thread":
    """Start a worker, and return a thread that ends with it. It gets the lock as its input, and holds it."""
    from stilltrue.system import detached

    return detached.start(module, words, folder=checkout.root, stdin=lock)[1]
