"""Defines what every family of drift signals is given, and the advice that they share."""

from typing import NamedTuple, Self

from stilltrue.tasks.changes import TaskChanges
from stilltrue.tasks.record import Record
from stilltrue.tasks.store import TaskStore

ANCHOR = "'stilltrue task anchor --reason TEXT'"


class DriftInputs(NamedTuple):
    tasks: TaskStore
    record: Record
    """The task. `record.state` has its goal, scope, steps, criteria and decisions."""
    work: TaskChanges
    """`work.changed` has the paths that may be the task's changes, and `work.made` keeps those that are."""
    final: bool = False
    """The task is about to be finished, so what is still missing counts as drift too."""
    offline: bool = False
    """Nothing may use the network."""

    @classmethod
    def at(cls, tasks: TaskStore, record: Record, *, final: bool = False, offline: bool = False) -> Self:
        return cls(tasks, record, TaskChanges(tasks.checkout, record, final=final), final, offline)


def take_back(what: str) -> str:
    """Return advice to undo a change. A work tree does not show who made it, so that is not assumed."""
    return f"if you {what}, take back your own part only; leave anyone else's as it is"
