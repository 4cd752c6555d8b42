"""Runs the worker processes of one pass. As a program, it is one of those workers.

Each worker has a thread in the caller's process, which sends it a pickled batch and waits for the results.
A worker ends as soon as its input closes, which happens however the caller ends.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import closing, suppress
from queue import SimpleQueue
from typing import IO, Any

from stilltrue import system
from stilltrue.citations.checker import Checker, Citations
from stilltrue.citations.shelf import Shelf
from stilltrue.errors import StilltrueWarning, warn
from stilltrue.system import processors

Work = Callable[[Checker, Any], Any]
Results = list[Any] | None
"""None stands for a batch that the caller must do again, to meet the error or the warning itself."""

_QUEUED_PER_WORKER = 3
_MEGABYTES_FOR_ALL, _MEGABYTES_BESIDES_FILES = 420, 160
"""With the results that the caller collects, all the processes together then stay within 500 MB."""
_MIN_MEGABYTES_FOR_FILES, _MAX_MEGABYTES_FOR_FILES = 24, 80


class Pool:
    def __init__(self, checker: Checker, count: int) -> None:
        self._checker = checker
        self._queue: SimpleQueue[tuple[Work, Sequence[Any], Future[Results]] | None] = SimpleQueue()
        self._workers: list[tuple[subprocess.Popen[bytes], threading.Thread]] = []
        self._unstarted = count
        share = min(_MEGABYTES_FOR_ALL // (count + 1) - _MEGABYTES_BESIDES_FILES, _MAX_MEGABYTES_FOR_FILES)
        checker.kept.max_bytes = min(max(share, _MIN_MEGABYTES_FOR_FILES) << 20, checker.kept.max_bytes)
        self._has_lost_one = False

    def start(self, work: Work, batch: Sequence[Any]) -> "Future[Results]":
        """Queue a batch for the workers, or do it now if they have enough."""
        while self._unstarted:
            self._unstarted -= 1
            with suppress(OSError):
                self._start_worker()
        future: Future[Results] = Future()
        if not self._has_lost_one and self._queue.qsize() < _QUEUED_PER_WORKER * len(self._workers):
            self._queue.put((work, batch, future))
            return future
        try:
            future.set_result([work(self._checker, item) for item in batch])
        # An earlier batch may fail too, and its error must be the one that is raised.
        except Exception:
            future.set_result(None)
        return future

    def close(self, *, is_done: bool) -> None:
        """End the workers and wait for them. Unless all their work `is_done`, they are killed."""
        has_lost_one = self._has_lost_one
        for process, _ in self._workers:
            self._queue.put(None)
            if not is_done:
                system.end(process.pid, group=True, forcibly=True)
        for process, thread in self._workers:
            thread.join()
            with suppress(OSError), process:
                process.wait()
        if has_lost_one:
            warn("a worker process ended early, perhaps for lack of memory; its work was done without it")

    def _start_worker(self) -> None:
        self._checker.results.save()
        shelf = self._checker.kept.share().descriptor if system.IS_POSIX else None
        # The caller may have found this package by a path of its own, but the folder it is in never counts.
        path = os.pathsep.join(each for each in sys.path if os.path.isabs(each))
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            env={**os.environ, "PYTHONPATH": path},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            pass_fds=() if shelf is None else (shelf,),
            start_new_session=True,  # Ctrl-C is for the caller, which then ends its workers.
        )
        thread = threading.Thread(target=self._feed, args=(process.stdin, process.stdout, shelf), daemon=True)
        thread.start()
        self._workers.append((process, thread))

    def _feed(self, to_worker: IO[bytes], from_worker: IO[bytes], shelf: int | None) -> None:
        with suppress(OSError):
            _send((self._checker.tree.checkout, shelf, self._checker.kept.max_bytes), to_worker)
        while job := self._queue.get():
            work, batch, future = job
            try:
                _send((work, batch), to_worker)
                future.set_result(pickle.load(from_worker))
            # Half an answer can raise nearly anything, and the caller must never be left waiting.
            except Exception:
                self._has_lost_one = True
                future.set_result(None)
        with suppress(OSError):
            _send(None, to_worker)


def _send(value: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


def _serve() -> None:
    processors.end_with_parent()
    gc.set_threshold(50_000, 20, 100)
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    messages: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_receive, args=(messages,), daemon=True).start()
    checkout, shelf, bytes_for_files = messages.get()
    with closing(Citations(checkout)) as citations, citations.checker() as checker:
        checker.kept.max_bytes = bytes_for_files
        if shelf is not None:
            checker.kept.share(Shelf(shelf))
        while job := messages.get():
            results = _attempt(checker, *job)
            checker.results.save()
            _send(results, answers)
    os._exit(0)  # Freeing all that it holds would only keep the caller waiting.


def _receive(messages: "SimpleQueue[Any]") -> None:
    try:
        while True:
            messages.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _attempt(checker: Checker, work: Work, batch: Sequence[Any]) -> Results:
    with warnings.catch_warnings(record=True) as warned, suppress(Exception):
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", StilltrueWarning)
        results = [work(checker, item) for item in batch]
        return None if warned else results
    return None


if __name__ == "__main__":
    _serve()
