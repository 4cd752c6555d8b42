"""Syncs in a process of its own, which carries on when the run cannot wait for it or is ended."""

import subprocess
import sys
import threading

from stilltrue.errors import warn

START_SECONDS = 1.5
"""How long the start of a run waits for a pull. With Python's own start-up, that is under two seconds."""


def at(moment: str, root: str) -> None:
    """Pull at the `start` of a run, or sync at its `end`. Failures only warn."""
    words = ["sync", "--pull"] if moment == "start" else ["sync"]
    # Without -P, a `stilltrue` folder in the repository would be imported in place of ours.
    command = [sys.executable, "-P", "-m", "stilltrue", *words]
    nowhere = subprocess.DEVNULL
    process = subprocess.Popen(
        command, cwd=root, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True
    )
    try:
        if process.wait(START_SECONDS if moment == "start" else None):
            done = "pulled" if moment == "start" else "shared"
            warn(f"memory could not be {done}; 'stilltrue {' '.join(words)}' says why")
    except subprocess.TimeoutExpired:
        threading.Thread(target=process.wait, daemon=True).start()
        warn("memory is still being pulled, in the background")
