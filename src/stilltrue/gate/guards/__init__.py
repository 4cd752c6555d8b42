"""Holds the guards, which are the rules that ship with stilltrue and stop what cannot be undone.

A contract names the guards that it wants, and says whether each asks or denies. `objections` tests cheaply
whether a guard could have anything to say, and only then imports it, because a hook pays for every import.
"""

from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING

from stilltrue.base.records import NamedTuple
from stilltrue.gate.catalog import common
from stilltrue.gate.model import Facts

if TYPE_CHECKING:
    from stilltrue.shell import Effects, Run


class Command(NamedTuple):
    """This is a shell command as the guards see it."""

    text: str
    folder: str
    effects: "Effects"
    """What it would do, without the runs that the contract excepts from the guards."""
    facts: Facts
    is_unreadable: Callable[[str], bool]
    """Tells whether the contract denies, or asks about, a read of this absolute path."""


class Objection(NamedTuple):
    guard: str
    reason: str
    """What would be lost or would leave the machine, as a clause that names the command."""
    safer: str = ""
    """Another way to the same end, as a clause that follows "Safer:"."""


def objections(command: Command, wanted: Collection[str]) -> Iterator[Objection]:
    """Yield what the wanted guards have against a command. Those of other guards may come too."""
    if not all(map(common.needs_no_guard, command.effects.runs)):
        from stilltrue.gate.catalog import records, tables

        line = records.Line(command.text, command.effects, command.facts.checkout, command.is_unreadable)
        yield from (Objection(*each) for each in tables.objections(line, wanted))


def may_run_more(run: "Run") -> bool:
    """Return False for a run that is plainly no task, script or wrapper, which `runners` need not see."""
    from stilltrue.shell.walk import family_of

    family = family_of(run.program)
    if run.path or family in ("runners", "shells") or run.program in ("go", "tox", "perl"):
        return True
    if family:
        return False
    from stilltrue.gate.catalog import patterns

    return common.uses_of(run.program) != patterns.ANY
