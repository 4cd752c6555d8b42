"""Running commands, and killing them.

Each is a fork that calls the command line's `main` with the imports done. A fresh interpreter spends most of
its life importing, and a kill that lands there tests nothing.
"""

import ctypes
import os
import pkgutil
import signal
import sys
import time
import traceback
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from soaking.disks import Disk
from stilltrue import cli

_SET_CHILD_SUBREAPER = 36
_PACKAGES = (
    "base",
    "citations",
    "cli",
    "context",
    "gate",
    "hooks",
    "hosts",
    "memory",
    "sharing",
    "shell",
    "tasks",
    "work",
)


class Result(NamedTuple):
    status: int
    out: str
    err: str


def prepare() -> None:
    # Orphans then become our children, so that we can wait for the last of them.
    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for name in _PACKAGES:
        package = import_module(f"stilltrue.{name}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            with suppress(ImportError):
                import_module(module.name)


class Process:
    """Its streams are in memory, away from the disks that fill."""

    def __init__(self, disk: Disk, words: Sequence[str], stdin: str = "") -> None:
        self._streams = [os.memfd_create(name) for name in ("in", "out", "err")]
        os.pwrite(self._streams[0], stdin.encode(), 0)
        sys.stdout.flush()
        self.began = time.monotonic()
        self.pid = os.fork()
        if not self.pid:
            self._become(disk, words)

    def _become(self, disk: Disk, words: Sequence[str]) -> None:
        status = 1
        try:
            for number, stream in enumerate(self._streams):
                os.dup2(stream, number)
            os.chdir(disk.root)
            os.environ.clear()
            os.environ.update(disk.env)
            import_module("tempfile").tempdir = None  # type: ignore[attr-defined]
            status = cli.main(words)
            sys.stderr.flush()
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)

    def kill(self, *, with_children: bool) -> int:
        """Returns how many children it took along."""
        os.kill(self.pid, signal.SIGSTOP)
        children = _descendants(self.pid) if with_children else []
        for pid in (*children, self.pid):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return len(children)

    def result(self, wait_status: int) -> Result:
        _, out, err = (os.pread(each, 2**26, 0).decode(errors="replace") for each in self._streams)
        for each in self._streams:
            os.close(each)
        return Result(os.waitstatus_to_exitcode(wait_status), out, err)


def run(disk: Disk, *words: str) -> Result:
    process = Process(disk, words)
    return process.result(os.waitpid(process.pid, 0)[1])


def wait_for_orphans() -> None:
    with suppress(ChildProcessError):
        while True:
            os.wait()


def _descendants(pid: int) -> list[int]:
    """Its git processes, but not the remote's side of a push: a server does not die with its client."""
    found = []
    with suppress(OSError):
        for child in map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()):
            command = Path(f"/proc/{child}/cmdline").read_bytes()
            if b"git" in command.partition(b"\0")[0] and b"receive-pack" not in command:
                found += [child, *_descendants(child)]
    return found
