"""`Repository.sharing`. Nothing leaves the machine except through here."""

import sys
from collections.abc import Callable, Sequence
from typing import Literal

from stilltrue.config import ShareSettings
from stilltrue.errors import InputError, OutsideError, StilltrueError, warn
from stilltrue.git import Checkout
from stilltrue.journal import Journal
from stilltrue.sharing.mirror import Mirror
from stilltrue.sharing.model import Part, Remote, Synced

START_SECONDS = 1.5
"""How long the start of a run waits for a pull. With Python's own start-up, that is under two seconds."""


class Sharing:
    def __init__(
        self,
        checkout: Checkout,
        settings: ShareSettings,
        journal: Journal,
        parts: Callable[[], Sequence[Part]],
        remote: Callable[[], Remote],
    ) -> None:
        self._checkout = checkout
        self._settings = settings
        self._journal = journal
        self._parts = parts
        self._remote = remote

    def sync(self) -> Synced:
        """Pull what others have shared, and push what they lack. Raises OutsideError when offline."""
        return self._remote().sync()

    def pull(self) -> Synced:
        """Like `sync`, but the remote is only read."""
        return self._remote().pull()

    def pending(self) -> Synced:
        """What was waiting or set aside as of the last pull. This asks the remote nothing."""
        mirror = Mirror(self._journal)
        return Synced(waiting=len(mirror.waiting()), set_aside=mirror.set_aside())

    def leave(self) -> Synced:
        """Write this clone's unshared events under `.stilltrue/outbox`, to be committed with the code."""
        from stilltrue.sharing import outbox

        return outbox.leave(self._checkout, self._journal, self._parts())

    def collect(self, ref: str = "") -> Synced:
        """Store the events that `leave` wrote, from the work tree or from a ref. A sync shares them."""
        from stilltrue.sharing import outbox

        return outbox.collect(self._checkout, self._journal, self._parts(), ref)

    def at(self, moment: Literal["start", "end"]) -> Synced:
        """If `share.auto` is on, pull at the start of a run and sync at its end. Failures only warn."""
        if moment not in ("start", "end"):
            raise InputError("the moment must be start or end")
        try:
            if self._settings.auto and moment == "end":
                return self.sync()
            if self._settings.auto:
                _pull_briefly(self._checkout.root)
        except StilltrueError as error:
            warn(str(error))
        return Synced()


def _pull_briefly(root: str) -> None:
    """Pull in a process of its own, which carries on if it takes longer than the run can wait."""
    import subprocess
    import threading

    # Without -P, a `stilltrue` folder in the repository would be imported in place of ours.
    command = [sys.executable, "-P", "-m", "stilltrue", "sync", "--pull"]
    nowhere = subprocess.DEVNULL
    process = subprocess.Popen(
        command, cwd=root, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True
    )
    try:
        if process.wait(START_SECONDS):
            raise OutsideError("memory could not be pulled; 'stilltrue sync --pull' says why")
    except subprocess.TimeoutExpired:
        threading.Thread(target=process.wait, daemon=True).start()
        warn("memory is still being pulled, in the background")
