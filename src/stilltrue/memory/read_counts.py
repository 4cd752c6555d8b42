"""Counts the memories that were served and withheld, in a file for each day with a line for each read."""

import os
import time
from contextlib import suppress

from stilltrue.base import clock

DAYS = 30


def add(state_folder: str, served: int, withheld: int) -> None:
    """Count one read. This makes no state folder and ignores failure, since a read must work anywhere."""
    if not served and not withheld:
        return
    folder = os.path.join(state_folder, "tally")
    path = os.path.join(folder, _day(clock.real()))
    with suppress(OSError):
        if not os.path.exists(path):
            with suppress(FileExistsError):
                os.mkdir(folder)
            for name in set(os.listdir(folder)) - _recent():
                os.remove(os.path.join(folder, name))
        with open(path, "ab", buffering=0) as file:
            file.write(b"%d %d\n" % (served, withheld))


def totals(state_folder: str) -> tuple[int, int]:
    """Return how many memories were served, and how many withheld, in the last `DAYS` days."""
    served = withheld = 0
    for name in _recent():
        with suppress(OSError), open(os.path.join(state_folder, "tally", name), "rb") as file:
            for row in map(bytes.split, file):
                if len(row) == 2 and b"".join(row).isdigit():
                    served, withheld = served + int(row[0]), withheld + int(row[1])
    return served, withheld


def _recent() -> set[str]:
    return {_day(clock.real() - days * clock.DAY) for days in range(DAYS)}


def _day(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(moment))
