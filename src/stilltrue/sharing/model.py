"""Defines what a sync reports, what a remote offers, and what it needs from the owners of events."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from stilltrue.journal import Event

OUTBOX = ".stilltrue/outbox"


class SetAside(NamedTuple):
    """This is something on the remote that is not in use here. It stays on the remote."""

    path: str
    line: int
    """It is zero for a whole file."""
    reason: str


class Synced(NamedTuple):
    pulled: int = 0
    pushed: int = 0
    waiting: int = 0
    """The number of events that are here and not on the remote."""
    read_only: bool = False
    """The remote does not let these credentials push."""
    set_aside: tuple[SetAside, ...] = ()
    files: tuple[str, ...] = ()
    """The files that events were left in, or collected from."""


Decide = Callable[[], Sequence[Event]]


class Remote(Protocol):
    def pull(self) -> Synced: ...

    def sync(self, decide: Decide = tuple, *, erase_history: bool = False) -> Synced:
        """Pull, then push what the remote lacks.

        `decide` runs after each pull. Its events are stored, here and there, only if nobody else pushed
        in between; otherwise it runs again.
        """


class ChooseRemote(Protocol):
    def __call__(self, kind: str = "") -> Remote:
        """Return the remote of a kind, `git` or `postgres`, or the one that the environment chooses."""


class Part(Protocol):
    """A part owns some event types. Its methods are also given other parts' events, and ignore them."""

    def check(self, event: Event) -> None:
        """Raise InputError if an event from outside may not be stored."""

    def holds_back(self, event: Event) -> bool:
        """Return whether an event must not leave this machine for now."""

    def has_erased(self, record: str) -> bool:
        """Return whether a record is gone for good."""

    def lacks(self, record: str) -> set[str]:
        """Return the ids of events that were dropped from a record and are needed after all."""

    def arrived(self, events: Sequence[Event]) -> None:
        """React to new events that have just been stored."""

    def tidy(self) -> None:
        """Clean up between a pull and a push, when this clone has seen all that others have shared."""


def is_erased(parts: Sequence[Part], record: str) -> bool:
    return any(part.has_erased(record) for part in parts)


def is_held_back(parts: Sequence[Part], event: Event) -> bool:
    return any(part.holds_back(event) for part in parts)
