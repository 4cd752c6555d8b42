"""Spreads a long pass of making or checking citations over the processors, with the results of a serial one.

The caller's process works through the batches itself, and starts workers only once it has measured that
there is enough left to repay them. A worker is a fresh interpreter, and not a fork or a process of
`multiprocessing`, so it does not matter whether the caller has threads or guards its `__main__`. Workers only
save time: a batch that one fails at, for whatever reason, is done again in the caller's process.
"""

import os
import sys
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from stilltrue.citations.checker import Checker
from stilltrue.errors import InputError

if TYPE_CHECKING:
    from concurrent.futures import Future

    from stilltrue.citations.pool import Pool

VARIABLE = "STILLTRUE_PROCESSES"
MAX_PROCESSES = 2
"""More would not fit in 500 MB."""
_TRIAL_SECONDS = 8.0
"""Until then, much of the time goes into files that everything uses, and the rest looks longer than it is."""
_SECONDS_PER_PROCESS = 8.0
"""A worker spends up to five seconds on files and indexes that the caller has too, which it must repay."""
_SECONDS_PER_CHARACTER = 0.000_000_6
"""Parsers run in another process, so their time is not among this one's, and has to be estimated."""
_MIN_BATCH, _MAX_BATCH = 32, 256
_MAX_WAITING = 48
_SAVE_EVERY = 50

Item = TypeVar("Item")
Result = TypeVar("Result")


def batches(items: Iterable[tuple[str, Item]]) -> Iterator[list[Item]]:
    """Group items, each given with its file, so that one process gets those of one file if they are few."""
    batch: list[Item] = []
    last = ""
    for path, item in items:
        if len(batch) >= (_MAX_BATCH if path == last else _MIN_BATCH):
            yield batch
            batch = []
        batch.append(item)
        last = path
    if batch:
        yield batch


def spread(
    checker: Checker, work: Callable[[Checker, Item], Result], given: Iterable[Sequence[Item]], total: int
) -> Generator[Result, None, None]:
    """Yield `work(checker, item)` for the `total` items of some batches, in order. Close it if left early.

    `work` must be a function at the top of a module, and `checker` one of the work tree.
    """
    pace = _Pace(checker, total)
    pool: Pool | None = None
    waiting: deque[tuple[Sequence[Item], Future[Any]]] = deque()

    def next_results() -> Iterable[Result]:
        batch, future = waiting[0]
        found = future.result()
        waiting.popleft()
        return found or (work(checker, item) for item in batch)

    try:
        for number, batch in enumerate(given, 1):
            if not pool and (count := pace.processes()) > 1:
                pool = _open_pool(checker, count - 1)
            if pool:
                waiting.append((batch, pool.start(work, batch)))
                while waiting and (waiting[0][1].done() or len(waiting) > _MAX_WAITING):
                    yield from next_results()
            else:
                before = pace.seconds()
                yield from (work(checker, item) for item in batch)
                pace.advance(len(batch), pace.seconds() - before)
            if number % _SAVE_EVERY == 0:
                checker.results.save()
        while waiting:
            yield from next_results()
    finally:
        if pool:
            pool.close(is_done=not waiting)


def _open_pool(checker: Checker, workers: int) -> "Pool":
    from stilltrue.citations.pool import Pool  # Most passes are short.

    return Pool(checker, workers)


class _Pace:
    """Measures the caller's own work in processor time, so that a busy machine does not look like more."""

    def __init__(self, checker: Checker, total: int) -> None:
        self._checker = checker
        self._total = total
        self._chosen = _chosen_count()
        self._marks = [(0, 0.0)]

    def advance(self, count: int, seconds: float) -> None:
        """Note what a batch took, without the time to make it, which no worker could save."""
        done, spent = self._marks[-1]
        self._marks.append((done + count, spent + seconds))

    def seconds(self) -> float:
        return time.thread_time() + self._checker.kept.parses.characters * _SECONDS_PER_CHARACTER

    def processes(self) -> int:
        """Return how many processes should do the rest."""
        done, now = self._marks[-1]
        if not done or not _can_start_python():
            return 1
        if self._chosen:
            return self._chosen
        if now < _TRIAL_SECONDS:
            return 1
        from stilltrue.system import processors

        # The first half is left out, as it paid for indexes and for the files that everything uses.
        done_before, then = self._marks[len(self._marks) // 2]
        seconds_left = (now - then) / max(done - done_before, 1) * (self._total - done)
        worthwhile = int(seconds_left / _SECONDS_PER_PROCESS)
        return min(worthwhile, processors.available(), MAX_PROCESSES) if worthwhile > 1 else 1


def _chosen_count() -> int:
    given = os.environ.get(VARIABLE, "").strip()
    if given and not (given.isascii() and given.isdigit() and len(given) < 3 and int(given)):
        raise InputError(f"{VARIABLE} must be a number from 1 to 99; change it or unset it")
    return int(given or 0)


def _can_start_python() -> bool:
    """In a frozen program or a server that embeds Python, `sys.executable` is that program."""
    name = os.path.basename(sys.executable or "").lower()
    return name.startswith(("python", "pypy")) and not getattr(sys, "frozen", False)
