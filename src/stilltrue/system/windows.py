"""Does on Windows what signals do elsewhere."""

import ctypes
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from subprocess import Popen

assert sys.platform == "win32"

_WAIT_FOR_CALLBACK = ctypes.c_void_p(-1)
_POLL_SECONDS = 0.05


@contextmanager
def timer(seconds: float, signal: int) -> Iterator[None]:
    """Run a signal's handler in the main thread, unless the block ends in time.

    A thread of Python's could not do this, since a runaway pattern never lets go of the interpreter. So one
    of Windows's threads calls `PyErr_SetInterruptEx`, which needs no interpreter and which patterns heed.
    """
    kernel, handle = ctypes.windll.kernel32, ctypes.c_void_p()
    callback, milliseconds = ctypes.pythonapi.PyErr_SetInterruptEx, max(int(seconds * 1000), 1)
    argument = ctypes.c_void_p(signal)
    if not kernel.CreateTimerQueueTimer(ctypes.byref(handle), None, callback, argument, milliseconds, 0, 0):
        raise ctypes.WinError()
    try:
        yield
    finally:
        kernel.DeleteTimerQueueTimer(None, handle, _WAIT_FOR_CALLBACK)


def communicate(process: "Popen[bytes]", stdin: bytes, seconds: float | None) -> tuple[bytes, bytes]:
    """Talk to a process from another thread, and wait in short steps, between which a handler can run.

    The thread takes the pipes. Closing one here would wait for whatever the process has started, and the
    git.exe on PATH is usually a launcher that starts the real one.
    """
    from copy import copy
    from queue import Empty, SimpleQueue
    from subprocess import TimeoutExpired
    from threading import Thread

    results: SimpleQueue[tuple[bytes, bytes] | Exception] = SimpleQueue()
    twin, started = copy(process), time.monotonic()
    process.stdin = process.stdout = process.stderr = None

    def talk() -> None:
        try:
            results.put(twin.communicate(stdin))
        except Exception as error:
            results.put(error)

    Thread(target=talk, daemon=True).start()
    while True:
        try:
            result = results.get(timeout=_POLL_SECONDS)
        except Empty:
            if seconds is not None and time.monotonic() - started > seconds:
                raise TimeoutExpired(process.args, seconds) from None
            continue
        if isinstance(result, Exception):
            raise result
        process.wait()
        return result
