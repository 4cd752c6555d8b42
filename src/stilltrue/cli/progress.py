"""Shows a line of progress on standard error during long work, if that is a terminal."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from stilltrue.base.progress import watched
from stilltrue.cli import printing

_TICK_SECONDS, _SAMPLE_SECONDS = 0.2, 0.02


@contextmanager
def shown(doing: str, *, at_once: bool = True) -> Iterator[None]:
    """Show that `doing` is going on, with the count that the work reports.

    Without `at_once`, nothing is shown for work that takes only a moment.
    """
    if not printing.is_terminal(sys.stderr):
        yield
        return
    count, drawn, started, ended = "", "", time.monotonic(), threading.Event()

    def advance(done: int, total: int) -> None:
        nonlocal count
        count = f" {done:,}/{total:,}"

    def tick() -> None:
        nonlocal drawn
        while not ended.wait(_TICK_SECONDS):
            if count != drawn or _is_busy():
                drawn = count
                printing.transient(f"{doing}...{count} ({time.monotonic() - started:.0f} s)")

    ticker = threading.Thread(target=tick, daemon=True)
    if at_once:
        printing.transient(f"{doing}... ")
    ticker.start()
    try:
        with watched(advance):
            yield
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
