"""Lets long work say how far it is, to whichever front end is waiting for it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Watcher = Callable[[int, int], object]
"""A watcher is called with how many things are done, and of how many."""

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def report(done: int, total: int) -> None:
    if watcher := _watcher.get():
        watcher(done, total)


@contextmanager
def watched(watcher: Watcher | None) -> Iterator[None]:
    """Send what this thread reports in a block to `watcher`. With None, it goes where it went before."""
    token = _watcher.set(watcher or _watcher.get())
    try:
        yield
    finally:
        _watcher.reset(token)
