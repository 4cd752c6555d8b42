"""Manages a queue run's processes: the commands that it starts, its signals, and the runs that have died."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import IO, NamedTuple, Self

from stilltrue import system
from stilltrue.work.queues.model import Claim
from stilltrue.workspace import Workspace

Echo = Callable[[str], object] | None
GRACE_SECONDS = 3
# It is told the live groups after each change. Its input ends when the run does, even by kill -9.
_GUARD = 'while read -r line; do live=$line; done; for each in $live; do kill -s KILL -- "-$each"; done'


class _Child(NamedTuple):
    process: "subprocess.Popen[bytes]"
    output: IO[bytes] | None


class Children:
    """The commands that a run has started each have a process group, and none outlives the run."""

    def __init__(self, folder: str, echo: Echo) -> None:
        self._folder, self._echo = folder, echo
        self._ended: SimpleQueue[Claim | None] = SimpleQueue()
        self.running: dict[Claim, _Child] = {}

    def __enter__(self) -> Self:
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        return self

    def __exit__(self, *exception: object) -> None:
        with self._guard:
            self.stop(list(self.running))

    def start(self, claim: Claim, words: Sequence[str], variables: Mapping[str, str]) -> None:
        with ExitStack() as unless_started:
            output = unless_started.enter_context(tempfile.TemporaryFile()) if self._echo else None
            process = subprocess.Popen(
                words,
                cwd=self._folder,
                env={**os.environ, **variables},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            unless_started.pop_all()
        self.running[claim] = _Child(process, output)
        self._tell_guard()

        def watch() -> None:
            process.wait()
            self._ended.put(claim)

        threading.Thread(target=watch, daemon=True).start()

    def wake(self) -> None:
        """End a `wait`. It is safe in a signal handler."""
        self._ended.put(None)

    def wait(self, seconds: float) -> dict[Claim, int]:
        """Return the exit statuses of those that have ended, as soon as any has."""
        ended = []
        with suppress(Empty):
            ended.append(self._ended.get(timeout=max(seconds, 0)))
            while True:
                ended.append(self._ended.get_nowait())
        return {claim: self._reap(claim) for claim in ended if claim and claim in self.running}

    def stop(self, claims: Sequence[Claim]) -> None:
        """Ask them to end, and then make them."""
        for claim in claims:
            system.end(self.running[claim].process.pid, group=True, forcibly=False)
        deadline = time.monotonic() + GRACE_SECONDS
        for claim in claims:
            with suppress(subprocess.TimeoutExpired):
                self.running[claim].process.wait(max(deadline - time.monotonic(), 0))
            self._reap(claim)

    def _reap(self, claim: Claim) -> int:
        child = self.running.pop(claim)
        system.end(child.process.pid, group=True, forcibly=True)
        status = child.process.wait()
        self._tell_guard()
        if child.output and self._echo:
            # A reader that has gone away is no reason to lose the item's result.
            with open(child.output.fileno(), errors="replace", closefd=False) as text, suppress(OSError):
                text.seek(0)
                while piece := text.read(2**16):
                    self._echo(piece)
            child.output.close()
        return status

    def _tell_guard(self) -> None:
        assert self._guard.stdin
        with suppress(BrokenPipeError):
            groups = " ".join(str(child.process.pid) for child in self.running.values())
            self._guard.stdin.write(f"{groups}\n".encode())


ECHO_SECONDS = 1
"""`timeout` signals both its child and its group, so one that follows at once is not a second request."""


@contextmanager
def deferring_signals(wake: Callable[[], None]) -> Iterator[list[int]]:
    """A signal to stop has its usual effect only when the block ends, unless it is sent again."""
    caught: list[int] = []
    first = 0.0

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def note(number: int, _: object) -> None:
        nonlocal first
        if not caught:
            first = time.monotonic()
            caught.append(number)
            wake()
        elif time.monotonic() - first >= ECHO_SECONDS:
            restore()
            signal.raise_signal(number)

    numbers = system.stop_signals(interrupt=True)
    before = {n: signal.signal(n, note) for n in numbers if signal.getsignal(n) not in (signal.SIG_IGN, None)}
    try:
        yield caught
    finally:
        restore()
        if caught:
            signal.raise_signal(caught[0])


@contextmanager
def live_worker(workspace: Workspace) -> Iterator[str]:
    """Yield a new worker's id. After an exception its file stays, so the next run frees what it held.

    A worker holds a lock on its file, which dies with its process. So no process id or host name is stored,
    and a reused id or another container cannot mislead.
    """
    os.makedirs(folder := _workers_folder(workspace), mode=0o700, exist_ok=True)
    path = os.path.join(folder, worker := os.urandom(8).hex())
    with open(f"{path}.new", "wb") as file:
        system.lock(file)
        os.replace(file.name, path)
        yield worker
        forget_worker(workspace, worker)


def dead_workers(workspace: Workspace) -> list[str]:
    found, folder = [], _workers_folder(workspace)
    for name in filter(str.isalnum, os.listdir(folder)):
        with suppress(BlockingIOError, FileNotFoundError), open(os.path.join(folder, name)) as file:
            system.lock(file, shared=True, wait=False)
            found.append(name)
    return found


def forget_worker(workspace: Workspace, worker: str) -> None:
    with suppress(FileNotFoundError):
        os.remove(os.path.join(_workers_folder(workspace), worker))


def _workers_folder(workspace: Workspace) -> str:
    return os.path.join(workspace.checkout.state_folder, "workers")
