"""Makes races for the memory branch fair.

The clone that pushed last has nothing to pull, so it would win every race and never learn of the others. So a
loser puts a ticket on the remote: a ref, which others get with their usual fetch. While there are tickets,
writers take one and go in their order. That is only a courtesy, and the push remains the compare-and-swap.
"""

import os
import re
import time
from contextlib import suppress

from stilltrue.base import clock
from stilltrue.errors import OutsideError
from stilltrue.git import Checkout, refs
from stilltrue.git.branch import RemoteBranch

TICKETS = "refs/stilltrue-waiting"
PATIENCE_SECONDS = 5.0
"""If the line stands still this long, and for the time of several fetches, those ahead count as dead."""
_FETCHES_IN_A_TURN = 20
_MAX_AGE_SECONDS = 600
_MAX_PAUSE_SECONDS = 2.0
_NEAR_FRONT = 2
_MAX_TICKETS = 5
"""A sync takes no more, since a remote may accept tickets and never show them."""


class Line:
    """This is one sync's place among the writers that wait. Closing it gives the place up."""

    def __init__(self, checkout: Checkout, branch: RemoteBranch, content: bytes) -> None:
        """Tickets point at a file with this `content`, which the branch has too, so they carry nothing."""
        self._checkout, self._branch, self._content = checkout, branch, content
        self._tickets: list[str] = []
        self._stale: list[str] = []
        self._ahead: list[str] = []
        self._taken: list[str] = []
        self._ours, self._is_refused = "", False
        self._best_place, self._moved_at = 0, 0.0

    def pause(self, fetch_seconds: float) -> float:
        """Look at the tickets that were just fetched, and return how long to wait before the next fetch."""
        names = refs.names_in(self._checkout, TICKETS)
        self._tickets = sorted(name for name in names if _is_recent(name))
        self._stale = [name for name in names if name not in self._tickets]
        if self._ours not in names:
            self._ours = ""
        self._ahead = [name for name in self._tickets if name < self._ours]
        if not self._ahead:
            return 0
        now, place = time.monotonic(), len(self._ahead)
        if not self._best_place or place < self._best_place:
            self._best_place, self._moved_at = place, now
        pause = fetch_seconds + min(fetch_seconds * place**2, _MAX_PAUSE_SECONDS)
        # Those nearer the front run out of patience first, and so remove only the dead.
        if now - self._moved_at > PATIENCE_SECONDS + _FETCHES_IN_A_TURN * fetch_seconds + place * pause / 2:
            self._delete(self._ahead)
            return 0
        return pause

    def is_near_front(self) -> bool:
        return len(self._ahead) <= _NEAR_FRONT

    def is_busy(self) -> bool:
        return bool(self._tickets)

    def join(self) -> bool:
        """Take a ticket. Return False if we have one already, or the remote accepts none."""
        if self._ours or self._is_refused or len(self._taken) == _MAX_TICKETS:
            return False
        # Where tickets cannot be deleted, each new one would hold up the next writer, for ever.
        if self._stale and not self._delete(self._stale):
            self._is_refused = True
            return False
        # A clock that is behind must not jump the line.
        number = max([int(clock.real() * 1000), *(_number(name) + 1 for name in self._tickets)])
        name = f"{number:012x}{os.urandom(4).hex()}"
        self._ours, self._best_place = name, 0
        self._taken.append(name)
        if not self._branch.set_refs({f"{TICKETS}/{name}": self._branch.write_blob(self._content)}):
            self._ours, self._is_refused = "", True
            self._taken.pop()
        return not self._is_refused

    def close(self) -> None:
        if self._taken:
            with suppress(OutsideError):
                self._delete(self._taken)

    def _delete(self, names: list[str]) -> bool:
        return self._branch.set_refs({f"{TICKETS}/{name}": "" for name in names})


def _is_recent(name: str) -> bool:
    """Return whether a name is a ticket's, and not one so old that it was surely left behind."""
    is_ticket = re.fullmatch("[0-9a-f]{20}", name)
    return bool(is_ticket) and abs(_number(name) / 1000 - clock.real()) < _MAX_AGE_SECONDS


def _number(name: str) -> int:
    return int(name[:12], 16)
