"""Measures a command with every process that it starts, also one that it leaves behind. Needs Linux."""

import compileall
import ctypes
import os
import resource
import shutil
import signal
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import stilltrue

COMMAND = str(Path(sys.executable).with_name("stilltrue"))
YARDSTICK = (sys.executable, "-c", "import json, sqlite3")
MOST_BACKGROUND_SECONDS = 120
SAMPLE_SECONDS = 0.1
PR_SET_CHILD_SUBREAPER = 36


class Cost(NamedTuple):
    """Both are in seconds."""

    cpu: float
    wall: float


class Run(NamedTuple):
    cost: Cost
    background: Cost
    """What the processes that it left behind took. Their wall time counts from the command's end."""
    output: str
    errors: str


def prepare() -> None:
    """Become the parent of every orphaned descendant, and keep compiling out of the first calls."""
    if sys.platform != "linux" or ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        sys.exit("This benchmark needs Linux, where it can wait for background processes.")
    compileall.compile_dir(Path(stilltrue.__file__).parent, quiet=1)


def run(root: Path, *command: str | Path, stdin: str = "", statuses: Sequence[int] = (0,)) -> Run:
    """Run a command until its output closes, as a host does, and then wait for what it left behind."""
    began = clocks()
    done = subprocess.run(command, cwd=root, input=stdin, capture_output=True, text=True, check=False)
    ended = clocks()
    background = since(ended, clocks()) if wait_for_orphans(command) else Cost(0, 0)
    if done.returncode not in statuses:
        sys.exit(f"{' '.join(map(str, command))} exited {done.returncode}: {done.stderr}")
    return Run(since(began, ended), background, done.stdout, done.stderr)


def yardstick(root: Path, runs: int = 3) -> float:
    return statistics.median(run(root, *YARDSTICK).cost.cpu for _ in range(runs))


def clocks() -> Cost:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter())


def since(began: Cost, ended: Cost) -> Cost:
    return Cost(ended.cpu - began.cpu, ended.wall - began.wall)


def wait_for_orphans(command: Sequence[str | Path]) -> int:
    """Return how many processes were left behind, once all have ended. Fail if one stays."""
    count, deadline = 0, time.monotonic() + MOST_BACKGROUND_SECONDS
    with suppress(ChildProcessError):
        while time.monotonic() < deadline:
            if os.waitpid(-1, os.WNOHANG)[0]:
                count += 1
            else:
                time.sleep(0.005)
        for pid in descendants():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        sys.exit(f"{' '.join(map(str, command))} left a process running for {MOST_BACKGROUND_SECONDS} s.")
    return count


def descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError), open(f"/proc/{name}/stat", "rb") as file:
            parent = int(file.read().rpartition(b")")[2].split()[1])
            children.setdefault(parent, []).append(int(name))
    found = [os.getpid()]
    for pid in found:
        found += children.get(pid, ())
    return found[1:]


@contextmanager
def sampling_memory() -> Iterator[list[float]]:
    """Yield a list that fills with the megabytes that all descendants hold together.

    The measure is the proportional set size, so a page that forked workers share counts once.
    """
    samples, stop = [0.0], threading.Event()

    def kilobytes(pid: int) -> int:
        with suppress(OSError, IndexError):
            return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("\nPss:")[1].split()[0])
        return 0

    def sample() -> None:
        while not stop.wait(SAMPLE_SECONDS):
            samples.append(sum(map(kilobytes, descendants())) / 1024)

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield samples
    finally:
        stop.set()
        thread.join()


def save_state(root: Path, name: str) -> None:
    """Keep a copy of the repository's store and caches, so that several commands can each start from it."""
    replace_folder(root / ".git/stilltrue", root.parent / name)


def restore_state(root: Path, name: str) -> None:
    replace_folder(root.parent / name, root / ".git/stilltrue")


def replace_folder(source: Path, target: Path) -> None:
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(source, target)
    # Otherwise the next command to synchronise one of these files would wait for all of it to be written.
    for file in target.rglob("*.db"):
        with file.open("rb") as opened:
            os.fsync(opened.fileno())


def duration(seconds: float) -> str:
    return f"{1000 * seconds:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def times(ratio: float) -> str:
    return f"{ratio:.1f}x" if ratio < 100 else f"{ratio:,.0f}x"


def print_table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [f"| {' | '.join(row)} |" for row in (head, *rows)]
    lines.insert(1, "|---" * len(head) + "|")
    print("\n".join(lines).replace("|  |", "| |"), end="\n\n", flush=True)


def finish(misses: Sequence[str]) -> None:
    """Exit 0 if every target held, and otherwise name each miss."""
    sys.exit("\n".join(f"Missed: {miss}" for miss in misses) or None)
