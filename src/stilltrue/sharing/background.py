"""Syncs in a process of its own, which carries on when the run cannot wait for it or is ended."""

from stilltrue.errors import warn
from stilltrue.system import detached

START_SECONDS = 1.5
"""How long the start of a run waits for a pull. With Python's own start-up, that is under two seconds."""


def start_sync(root: str) -> None:
    """Start a sync, and do not wait for it. If it fails, the events wait for the next."""
    detached.start("stilltrue", ["sync"], folder=root)


def at(moment: str, root: str) -> None:
    """Pull at the `start` of a run, or sync at its `end`. Failures only warn."""
    words = ["sync", "--pull"] if moment == "start" else ["sync"]
    process, waiting = detached.start("stilltrue", words, folder=root)
    waiting.join(START_SECONDS if moment == "start" else None)
    if waiting.is_alive():
        warn("memory is still being pulled, in the background")
    elif process.returncode:
        done = "pulled" if moment == "start" else "shared"
        warn(f"memory could not be {done}; 'stilltrue {' '.join(words)}' says why")
