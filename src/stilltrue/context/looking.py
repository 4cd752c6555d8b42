"""Looks for drift on behalf of hooks: in the hook itself where that is cheap, and otherwise in the worker."""

import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress

from stilltrue.base import budget
from stilltrue.context import brief, looks
from stilltrue.context.looks import Finding, Look
from stilltrue.errors import StilltrueError
from stilltrue.git import stamps, statefiles, survey
from stilltrue.tasks import checkpoints, signals, standing, tables
from stilltrue.tasks.changes import TaskChanges
from stilltrue.tasks.model import Signal
from stilltrue.tasks.record import Record, State, is_every_step_done, live
from stilltrue.tasks.signals.inputs import DriftInputs
from stilltrue.tasks.store import TaskStore
from stilltrue.workspace import Workspace

_FIX, _FIX_IF_AT_HOME = "Fix", "Fix, unless this branch is for other work"
_COST_OF_A_PATH = 0.15


def at_small_tree(tasks: TaskStore, record: Record, *, final: bool) -> Look | None:
    """Look and save the result, or return None if the tree proves to be large."""
    began = time.time_ns()
    paths = survey.paths(tasks.checkout, looks.MAX_PATHS)
    return _look(tasks, record, began, paths, final=final) if paths else None


def at_any_tree(tasks: TaskStore, record: Record, *, final: bool) -> Look:
    began = time.time_ns()
    return _look(tasks, record, began, survey.paths(tasks.checkout, looks.MAX_PATHS), final=final)


def at_files(tasks: TaskStore, record: Record, paths: Collection[str], last: Look | None) -> list[Finding]:
    """Return which of these files are changed outside the scope. `last` is a look with the present key."""
    work = TaskChanges(tasks.checkout, record, only=paths)
    # Only the whole tree can show that a branch is other work.
    if work.branches.is_away or (work.branches.is_in_doubt and (not last or last.is_away)):
        return []
    found = signals.family("scope", DriftInputs(tasks, record, work, offline=True))
    fix = last.fix if last and work.branches.is_in_doubt else _FIX
    return [_finding(record.state.name, signal, fix) for signal in found if signal.path in paths]


def look_later(workspace: Workspace, words: Sequence[str]) -> None:
    """Do the worker's job. The words are the agent that asked, and when."""
    agent, asked = words
    if (last := looks.last(workspace.checkout)) and last.is_since(int(asked)):
        return
    # If git fails there is no look, which the stop then tells the agent.
    with _tasks_for(workspace, agent) as tasks, suppress(StilltrueError):
        if record := tasks.find(tables.current(workspace.checkout)):
            at_any_tree(tasks, record, final=is_every_step_done(record.state))


def checkpoint_later(workspace: Workspace, words: Sequence[str]) -> None:
    """Do the worker's job. The words are the agent, the task's name, the checkpoint's note, and the time."""
    agent, name, note, _ = words
    with _tasks_for(workspace, agent) as tasks:
        if record := tasks.find(name):
            checkpoints.finish(tasks, record, note)


@contextmanager
def _tasks_for(workspace: Workspace, agent: str) -> Iterator[TaskStore]:
    """The agent is named in a checkpoint, and decides which code the contract lets a signal quote."""
    checkout = workspace.checkout
    with closing(Workspace(checkout, checkout.root, agent, workspace.settings, workspace.wiring)) as theirs:
        yield TaskStore(theirs)


def _look(tasks: TaskStore, record: Record, began: int, paths: list[str] | None, *, final: bool) -> Look:
    checkout, state = tasks.checkout, record.state
    here = standing.of(checkout, record)
    look = Look(looks.key(tasks, record, here.key), began, is_final=final)
    if paths:
        budget.spend(len(paths) * _COST_OF_A_PATH)
        paths = sorted({*paths, *_named_files(state)})
        look = look._replace(paths="\0".join(paths), stamp=stamps.settled(checkout.root, paths, began))
    inputs = DriftInputs.at(tasks, record, final=final, offline=True)
    branches = inputs.work.branches
    if branches.is_likely_away:
        inputs.work.foreign.note()
        look = look._replace(is_away=True)
    else:
        fix = _FIX_IF_AT_HOME if branches.may_be_away else _FIX
        found = [each for each in signals.drift_or_why_not(inputs).signals if each.kind != "unchecked"]
        findings = (_stamped(checkout.root, _finding(state.name, each, fix), began) for each in found)
        look = look._replace(findings=tuple(findings), fix=fix)
    if look.is_away != here.is_likely_away:
        standing.save(checkout, here._replace(is_likely_away=look.is_away))
    # A task that was erased meanwhile must not leave its words behind.
    if tasks.generation(state.name) == record.generation:
        statefiles.save(checkout, tables.LAST_LOOK, look)
    return look


def _named_files(state: State) -> Iterable[str]:
    """Return the files that a task names, which count even if git ignores them."""
    decisions = [decision for _, decision in live(state.decisions)]
    cited = (str(anchor.get("path", "")) for decision in decisions for anchor in decision.citations)
    named = (*state.watch, *dict(state.snapshot.files), *cited, *(decision.adr for decision in decisions))
    return (path for path in named if path and "\0" not in path)


def _finding(task: str, signal: Signal, fix: str) -> Finding:
    lines = (signal.message, *signal.evidence[:2], f"{fix}: {signal.fix}")
    text = brief.format_entry(signal.kind, task, "\n".join(map(brief.clip, lines)))
    return Finding(_name(task, signal), signal.kind, text, signal.path)


def _stamped(root: str, finding: Finding, began: int) -> Finding:
    if not finding.path:
        return finding
    return finding._replace(stamp=stamps.settled(root, looks.files_behind(finding.path), began))


def _name(task: str, signal: Signal) -> str:
    """Name a signal so that it is known when found again: a scope's by its file, a check's by its result."""
    about = signal.path if signal.kind == "scope" else signal.message
    result = signal.evidence if signal.kind.startswith("check") else ()
    return looks.name_of(task, signal.kind, about, result)
