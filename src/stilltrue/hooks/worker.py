"""Does the jobs that hooks have left, in a process of its own, and ends when there are no more."""

import json
import os
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from stilltrue import config, system, wiring
from stilltrue.context import later, later_checks, looking, stale_lines
from stilltrue.gate import folder_trust
from stilltrue.git import Checkout
from stilltrue.workspace import Workspace

SECONDS_TO_SWEEP = 5
"""A sweep is only a guess at what will be wanted, so it stops once the worker has run for this long."""
MAX_SECONDS = 600
"""A job that takes longer has failed. The longest is rebuilding the tables of a very large journal."""

Job = Callable[[Workspace, Sequence[str]], None]
_JOBS: dict[str, Job] = {
    "drift": looking.look_later,
    "checkpoint": looking.checkpoint_later,
    "check": later_checks.check,
    "stamp": stale_lines.stamp_later,
}
"""The jobs by name, with the most urgent first. The sweep comes after them all."""


def work(checkout: Checkout) -> None:
    lock = sys.stdin.buffer
    while later.takes(lock):
        do_all(checkout)
        if system.IS_POSIX:
            system.unlock(lock.fileno())
        # A hook may have queued a job just now, and found the lock still taken.
        if not later.queued(checkout):
            return


def do_all(checkout: Checkout) -> None:
    _forget_old_failures(checkout)
    jobs = _JOBS | {"sweep": partial(later_checks.sweep, until=time.monotonic() + SECONDS_TO_SWEEP)}
    order = {job: at for at, job in enumerate(jobs)}
    while names := later.queued(checkout):
        name = min(names, key=lambda name: order.get(name.partition("-")[0], 0))
        _do(checkout, os.path.join(later.folder(checkout), name), jobs)


def _do(checkout: Checkout, path: str, jobs: Mapping[str, Job]) -> None:
    """Do one job. Until it ends well it counts as failed, so that one which kills the worker rests too."""
    if not later.is_resting(path):
        with suppress(Exception), system.deadline(MAX_SECONDS, lambda: _give_up(path)):
            with open(path, "rb") as file, open(path + later.FAILED, "wb"):
                job, *words = json.load(file)
            settings = config.load(checkout.root, config.parse_cache(checkout.state_folder).load)
            with closing(wiring.open_workspace(checkout, checkout.root, "", settings)) as workspace:
                jobs[job](workspace, words)
            os.remove(path + later.FAILED)
    with suppress(FileNotFoundError):
        os.remove(path)


def _forget_old_failures(checkout: Checkout) -> None:
    for mark in Path(later.folder(checkout)).glob(f"*{later.FAILED}"):
        if not later.is_resting(str(mark).removesuffix(later.FAILED)):
            mark.unlink(missing_ok=True)


def _give_up(path: str) -> None:
    with suppress(OSError):
        os.remove(path)
    system.end(os.getpid(), group=True, forcibly=True)


if __name__ == "__main__":
    system.yield_processor()
    with folder_trust.restraining_git("."):
        work(Checkout.find("."))
