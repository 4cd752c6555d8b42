"""Defines what a guard is shown, and what it answers."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from stilltrue.base.records import NamedTuple
from stilltrue.gate.model import Facts

if TYPE_CHECKING:
    from stilltrue.shell import Effects


class Command(NamedTuple):
    """This is a shell command as the guards see it."""

    text: str
    folder: str
    effects: "Effects"
    """What it would do, without the runs that the contract excepts from the guards."""
    facts: Facts
    is_unreadable: Callable[[str], bool]
    """Tells whether the contract denies, or asks about, a read of this absolute path."""
    started: float
    """When the evaluation began, by the monotonic clock."""


class Objection(NamedTuple):
    guard: str
    reason: str
    """What would be lost or would leave the machine, as a clause that names the command."""
    safer: str = ""
    """Another way to the same end, as a clause that follows "Safer:"."""
