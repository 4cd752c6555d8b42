"""Shows a line of progress on standard error during long work, if that is a terminal."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from stilltrue.cli import printing

_TICK_SECONDS, _SAMPLE_SECONDS = 0.2, 0.02


@contextmanager
def shown(doing: str) -> Iterator[Callable[[int, int], None]]:
    """Show that `doing` is going on. Yield a function to call with how many are done, and of how many."""
    if not printing.is_terminal(sys.stderr):
        yield lambda done, total: None
        return
    count, started, ended = "", time.monotonic(), threading.Event()

    def advance(done: int, total: int) -> None:
        nonlocal count
        count = f" {done:,}/{total:,}"

    def tick() -> None:
        while not ended.wait(_TICK_SECONDS):
            if _is_busy():
                printing.transient(f"{doing}...{count} ({time.monotonic() - started:.0f} s)")

    ticker = threading.Thread(target=tick, daemon=True)
    printing.transient(f"{doing}... ")
    ticker.start()
    try:
        yield advance
    finally:
        ended.set()
        ticker.join()
        printing.transient("")


def _is_busy() -> bool:
    """Tell whether this process is using the CPU.

    While it only waits, git may be asking for a password on the line that a tick would erase.
    """
    before = time.process_time()
    time.sleep(_SAMPLE_SECONDS)
    return time.process_time() - before > _SAMPLE_SECONDS / 10
