"""Connects memory, tasks, work state and the gate to one `Workspace`.

Hooks and managed sessions start here, and everyone else starts with `stilltrue.open`. A hook pays for every
import, so what it may not need is imported where it is used.
"""

from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from stilltrue.config import Config
from stilltrue.errors import OutsideError, warn
from stilltrue.gate import enabled
from stilltrue.git import Checkout
from stilltrue.memory.tables import MemoryTables
from stilltrue.tasks.tables import TaskTables
from stilltrue.work.tables import CheckpointTables, QueueTables, SeriesTables
from stilltrue.workspace import Wiring, Workspace

if TYPE_CHECKING:
    from collections.abc import Callable

    from stilltrue.citations import Checker
    from stilltrue.gate.decide import Decider
    from stilltrue.notes.proposer import Proposer
    from stilltrue.sharing.model import Part


def open_workspace(checkout: Checkout, path: str, agent: str, settings: Config) -> Workspace:
    projections = (MemoryTables(), TaskTables(), QueueTables(), CheckpointTables(), SeriesTables())
    wiring = Wiring(projections, _shared_parts, _tell_gate, _read_check, _proposer, _drop_excerpts)
    return Workspace(checkout, path, agent, settings, wiring)


def decider(workspace: Workspace) -> "Decider":
    """Return the gate of this workspace."""
    return workspace.resource(_open_decider)


def _open_decider(workspace: Workspace) -> "Decider":
    from stilltrue.gate.decide import Decider
    from stilltrue.tasks.store import TaskStore

    return Decider(workspace.checkout, partial(TaskStore, workspace))


def _tell_gate(workspace: Workspace) -> None:
    """Let the gate, if there is one, know that the current task or its scope has changed."""
    if enabled.has_gate(workspace.checkout):
        decider(workspace).follow_task()


def _read_check(workspace: Workspace, judge: str) -> "Callable[[str], bool] | None":
    if not enabled.has_gate(workspace.checkout):
        return None
    return decider(workspace).read_check(workspace.agent, judge)


def _proposer(checkout: Checkout, checker: "Checker") -> "Proposer":
    from stilltrue.notes.proposer import Proposer

    return Proposer(checkout, checker)


def _drop_excerpts(state_folder: str) -> None:
    from stilltrue.context.hook_log import HookLog

    try:
        with closing(HookLog(state_folder)) as hook_log:
            hook_log.drop_excerpts()
    except OutsideError as error:
        warn(f"{error}; it may still hold the start of prompts, so delete it")


def _shared_parts(workspace: Workspace) -> "list[Part]":
    """Return what checks each kind of event on its way to or from a remote."""
    from stilltrue.memory.sync import SharedMemory
    from stilltrue.memory.tiers import Tiers
    from stilltrue.tasks.store import TaskStore
    from stilltrue.tasks.sync import SharedTasks
    from stilltrue.work.erasing import SharedRecords
    from stilltrue.work.queues.api import SharedQueues
    from stilltrue.work.series import events as series_events
    from stilltrue.work.series import removing as series_removing
    from stilltrue.work.state import api as state
    from stilltrue.work.state import events as state_events

    return [
        SharedMemory(Tiers.of(workspace)),
        SharedTasks(TaskStore(workspace)),
        SharedQueues(workspace),
        SharedRecords(state_events.check, partial(state.arrived, workspace)),
        SharedRecords(series_events.admit, partial(series_removing.arrived, workspace)),
    ]
