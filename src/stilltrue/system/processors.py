"""Says how many processors this process may really use, and ties a worker to its parent."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from stilltrue import system

_PR_SET_PDEATHSIG, _SIGKILL = 1, 9


def available(root: Path = Path("/")) -> int:
    """Count the processors, within this process's affinity and the quotas of its control groups."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(min([count, *map(math.ceil, _quotas(root))]), 1)


def end_with_parent() -> None:
    """Have Linux kill this process when the thread that started it ends, even in the middle of a parse."""
    if system.IS_LINUX:
        with suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, _SIGKILL, 0, 0, 0)


def _quotas(root: Path) -> Iterator[float]:
    """Yield the limit, in processors, of each control group that this process is in, in either version."""
    try:
        groups = [line.split(":", 2) for line in (root / "proc/self/cgroup").read_text().splitlines()]
    except (OSError, ValueError):
        return
    for _, controllers, group in groups:
        if controllers and "cpu" not in controllers.split(","):
            continue
        files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        own = Path(group.lstrip("/"))
        for each in (own, *own.parents):
            folder = root / "sys/fs/cgroup" / controllers / each
            # A group without a limit has "max" or -1.
            with suppress(OSError, ValueError):
                quota, period = map(int, " ".join((folder / name).read_text() for name in files).split())
                if quota > 0:
                    yield quota / period
