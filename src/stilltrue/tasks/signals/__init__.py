"""Drift. Each module finds one family of signals, given a `Look`."""

from collections.abc import Iterator
from importlib import import_module
from typing import NamedTuple

from stilltrue.errors import InputError
from stilltrue.tasks.changes import Work
from stilltrue.tasks.history import TooLittleHistoryError
from stilltrue.tasks.model import Drift, Signal
from stilltrue.tasks.record import Record
from stilltrue.tasks.store import TaskStore

_FAMILIES = ("scope", "snapshot", "base", "decisions", "checks")
ANCHOR = "'stilltrue task anchor --reason TEXT'"


class DriftInputs(NamedTuple):
    tasks: TaskStore
    record: Record
    work: Work
    final: bool = False
    offline: bool = False

    @classmethod
    def at(
        cls, tasks: TaskStore, record: Record, *, final: bool = False, offline: bool = False
    ) -> "DriftInputs":
        return cls(tasks, record, Work(tasks.checkout, record, final=final), final, offline)


def drift(look: DriftInputs) -> Drift:
    if look.work.branches.is_away and not look.work.delivered:
        found = [_elsewhere(look)]
    else:
        found = [signal for name in _FAMILIES for signal in family(name, look)]
    if look.final:
        return Drift((*found, *_conflicts(look.record)))
    unchecked = (f"{each.message}; {each.fix}" for each in found if each.kind == "unchecked")
    return Drift(tuple(each for each in found if each.kind != "unchecked"), tuple(unchecked))


def drift_or_why_not(look: DriftInputs) -> Drift:
    """For a caller that has more to do: what keeps drift from being told is a signal, and no error."""
    try:
        return drift(look)
    except TooLittleHistoryError as error:
        return Drift((Signal("unknown", error.problem, (), error.fix),))
    except InputError as error:
        return Drift((Signal("unknown", "drift cannot be told", (), str(error)),))


def family(name: str, look: DriftInputs) -> list[Signal]:
    return list(import_module(f"{__name__}.{name}").signals(look))


def take_back(what: str) -> str:
    """A work tree does not show who changed it, so no fix may assume that its reader did."""
    return f"if you {what}, take back your own part only; leave anyone else's as it is"


def _elsewhere(look: DriftInputs) -> Signal:
    branches = look.work.branches
    look.work.foreign.note()
    message = f"the task is on {branches.home}, and {branches.here or 'this commit'} is other work"
    return Signal("unchecked", message, (), branches.way_back)


def _conflicts(record: Record) -> Iterator[Signal]:
    for what, sides in record.conflicts.items():
        yield Signal(
            "conflict", f"two clones changed this at once: {what}", tuple(sides), "set it again, to choose"
        )
