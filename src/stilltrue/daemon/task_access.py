"""Gives a session its task and drift, and reports its pauses. Any of these may be slow."""

import json
from contextlib import suppress

from stilltrue import wiring
from stilltrue.base import clock
from stilltrue.errors import StilltrueError
from stilltrue.gate import enabled
from stilltrue.gate.state import pins
from stilltrue.tasks import checkpoints, display, signals, tables, views
from stilltrue.tasks.model import Signal
from stilltrue.tasks.record import Record
from stilltrue.tasks.signals.inputs import DriftInputs
from stilltrue.tasks.store import TaskStore
from stilltrue.workspace import Workspace


def task_text(workspace: Workspace) -> str:
    record = _current(workspace)
    return display.task(views.task(TaskStore(workspace), record)) if record else ""


def goal(workspace: Workspace) -> str:
    record = _current(workspace)
    return record.state.goal if record else ""


def checkpoint(workspace: Workspace, note: str) -> None:
    if record := _current(workspace):
        checkpoints.take_if_due(TaskStore(workspace), record, note)


def drift(workspace: Workspace) -> tuple[Signal, ...]:
    record = _current(workspace)
    if not record or record.state.status == "done":
        return ()
    return signals.drift_or_why_not(DriftInputs.at(TaskStore(workspace), record, offline=True)).signals


def starter(workspace: Workspace) -> str:
    """Return how long the starter contract holds. An agent must not escape it by merging another."""
    with suppress(StilltrueError):
        if pins.has_contract(pins.current(workspace.checkout, wiring.decider(workspace).store)):
            return enabled.UNTIL_PINNED
    return enabled.UNTIL_ACCEPTED


def notify(workspace: Workspace, session: str, reason: str) -> None:
    """Report a pause in the form of the gate's notices, and only to where the pinned contract says."""
    entry = {
        "time": clock.real(),
        "caller": workspace.agent,
        "action": "session",
        "arguments": json.dumps({"name": session}),
        "decision": "pause",
        "enforced": True,
        "rule": "supervisor",
        "reason": reason,
        "request": "",
    }
    decider = wiring.decider(workspace)
    decider.notify(pins.current(decider.checkout, decider.store), entry)


def _current(workspace: Workspace) -> Record | None:
    return TaskStore(workspace).find(tables.current(workspace.checkout))
