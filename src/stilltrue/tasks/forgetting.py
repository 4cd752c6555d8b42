"""Erases a task, or only its past."""

import os
from collections.abc import Iterator, Sequence
from glob import escape, glob

from stilltrue.base import clock, digests
from stilltrue.errors import warn
from stilltrue.git import statefiles
from stilltrue.journal import Event
from stilltrue.tasks import foreign, tables, validation
from stilltrue.tasks.record import LISTS, START, Record, id_of, identity, live
from stilltrue.tasks.store import TaskStore
from stilltrue.work import erasing
from stilltrue.work.erasing import Erased, Erasure

KIND = "task"


def forget(tasks: TaskStore, name: str, *, history: bool, purge: bool) -> Erased:
    workspace = tasks.workspace
    journal = workspace.journal

    def plan() -> Erasure:
        generation = tasks.generation(name)
        if generation and not tasks.find(name):
            return Erasure(0)
        record = tasks.get(name)
        # A hand-off can bring a later generation to a clone that still holds an earlier one.
        records = [id_of(name, each) for each in range(generation + 1)]
        records = [id for id in records if journal.rows("SELECT 1 FROM tasks WHERE id = ?", id)]
        ends = []
        for id in records:
            starts = [event for event in journal.events(id) if event.type == START]
            ends.append(erasing.tombstone(workspace, id, KIND, starts))
        kept = _as_it_stands(tasks, record) if history else []
        return Erasure(1, records, [*ends, *kept], list(_elsewhere(tasks, record, history)))

    try:
        return erasing.erase(workspace, plan, purge=purge)
    finally:
        _leave_erased(tasks)


def arrived(tasks: TaskStore, new: Sequence[Event]) -> None:
    move_restarts(tasks)
    if erasing.has_mark(new, KIND) and _leave_erased(tasks):
        warn("a task that was current here has been erased in another clone")


def move_restarts(tasks: TaskStore) -> None:
    """Move a task that unknowingly took an erased one's name to the next generation."""
    journal = tasks.workspace.journal
    while journal.rows("SELECT 1 FROM task_restarts LIMIT 1"):
        with journal.writing() as db:
            events = [Event.from_line(*row) for row in db.execute("SELECT line, mine FROM task_restarts")]
            db.execute("DELETE FROM task_restarts")
            identities = {event.record: found for event in events if (found := identity(event))}
            for event in events:
                journal.append([_moved(event, *identities[event.record])], mine=event.mine)


def _moved(event: Event, name: str, generation: int) -> Event:
    """Return an event as one of the next generation. Every clone that moves it makes the same one."""
    id, *parents = (each[:11] + digests.of_parts(each)[:14] for each in (event.id, *event.parents))
    data = {**event.data, "id": id, "parents": parents, "record": id_of(name, generation + 1)}
    if identity(event):
        data.pop("name", None)
        data["again"] = {"name": name, "generation": generation + 1}
    return Event.from_json(data)


def _as_it_stands(tasks: TaskStore, record: Record) -> list[Event]:
    """Return the task's next generation, without its log, replaced values, dropped entries or old results."""
    state = record.state
    entries = {kind: [entry for _, entry in live(getattr(state, kind))] for kind in LISTS}
    fields = {key: value for key, value in (state._asdict() | entries).items() if value}
    fresh = Record(state, generation=record.generation + 1)
    inherited = foreign.shared(record)[-validation.MAX_FILES :]
    start, first = tasks.event("start", fresh, {**fields, foreign.SHARED: inherited}), record.events[0]
    # Drift tells the task's work from what was there before by when the task began.
    began = {"id": first.id[:11] + start.id[11:], "time": clock.iso(first.time)}
    made = [Event.from_json({**start.data, **began})]
    if latest := {run.name: run for run in record.results}:
        made.append(tasks.event("check", fresh, {"results": [*latest.values()]}))
    return made


def _elsewhere(tasks: TaskStore, record: Record, history: bool) -> Iterator[str]:
    state = record.state
    if state.pull:
        yield f"if the task was published, its text is also in {state.pull}, and in that page's edit history"
    if any(event.type in ("task.plan", "task.handoff", "task.load") for event in record.events):
        yield "the task's text is also in its plan or hand-off files; delete those, and any commit of them"
    waiting = [each.state.name for each in tasks.every() if state.name in each.state.depends_on]
    if waiting and not history:
        yield f"these tasks still name it, and wait for it until you edit --depends-on: {', '.join(waiting)}"


def _leave_erased(tasks: TaskStore) -> bool:
    """Leave an erased task in each worktree where it is current, and return whether there was any."""
    checkout, was_current = tasks.checkout, False
    others = glob(os.path.join(escape(checkout.common_dir), "worktrees", "*"))
    for git_dir in (checkout.common_dir, *others):
        worktree = checkout._replace(git_dir=git_dir)
        statefiles.remove(worktree, tables.LAST_LOOK)
        name = tables.current(worktree)
        if name and tasks.generation(name) and not tasks.find(name):
            if os.path.samefile(git_dir, checkout.git_dir):
                tasks.make_current("")
            else:
                tables.make_current(worktree, "")
            was_current = True
    return was_current
