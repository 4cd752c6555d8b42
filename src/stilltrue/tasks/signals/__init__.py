"""Finds how a task has drifted. Each module in `_FAMILIES` finds one family of signals.

To add a family, write a module here with `signals(inputs: DriftInputs) -> Iterator[Signal]`, name it in
`_FAMILIES`, and describe its kinds in `docs/tasks.md`. If the agent causes it, add its kind to
`model.CAUSED_BY_AGENT`. A signal stands for as long as its cause does, so its `fix` must say how to end or
accept that. `task anchor` ends only those that compare with the snapshot or a decision's citations.

The modules are imported by name, so that a hook pays only for those that it asks for.
"""

from importlib import import_module

from stilltrue.errors import InputError
from stilltrue.tasks.history import TooLittleHistoryError
from stilltrue.tasks.model import Drift, Signal
from stilltrue.tasks.signals.inputs import DriftInputs

_FAMILIES = ("scope", "snapshot", "base", "decisions", "checks")


def drift(inputs: DriftInputs) -> Drift:
    if inputs.work.branches.is_away and not inputs.work.delivered:
        found = [_elsewhere(inputs)]
    else:
        found = [signal for name in _FAMILIES for signal in family(name, inputs)]
    if inputs.final:
        for what, sides in inputs.record.conflicts.items():
            message = f"two clones changed this at once: {what}"
            found.append(Signal("conflict", message, tuple(sides), "set it again, to choose"))
        return Drift(tuple(found))
    unchecked = (f"{each.message}; {each.fix}" for each in found if each.kind == "unchecked")
    return Drift(tuple(each for each in found if each.kind != "unchecked"), tuple(unchecked))


def drift_or_why_not(inputs: DriftInputs) -> Drift:
    """Return the drift, for a caller that has more to do. What keeps it from being told is a signal."""
    try:
        return drift(inputs)
    except TooLittleHistoryError as error:
        return Drift((Signal("unknown", error.problem, (), error.fix),))
    except InputError as error:
        return Drift((Signal("unknown", "drift cannot be told", (), str(error)),))


def family(name: str, inputs: DriftInputs) -> list[Signal]:
    return list(import_module(f"{__name__}.{name}").signals(inputs))


def _elsewhere(inputs: DriftInputs) -> Signal:
    branches = inputs.work.branches
    inputs.work.foreign.note()
    message = f"the task is on {branches.home}, and {branches.here or 'this commit'} is other work"
    return Signal("unchecked", message, (), branches.way_back)
