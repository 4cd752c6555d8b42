"""Reads a task from the journal, and adds events to it."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager

from stilltrue.base import clock, fields
from stilltrue.errors import InputError
from stilltrue.journal import Event
from stilltrue.tasks import tables
from stilltrue.tasks.record import CHECK, LISTS, SETS, Record, State, id_of, replay
from stilltrue.work import tombstones
from stilltrue.workspace import Workspace, who

_FIELDS = set(State._fields).difference(LISTS, SETS)
"""The fields that an event replaces, so that an empty value means something."""
_AUTOMATIC = ("start", "checkpoint", "commits")
"""Actions that do not show that someone is working on the task."""


class TaskStore:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.checkout = workspace.checkout
        self.checks = workspace.settings.checks
        """The only commands that a task can run: those in the repository's config."""
        self._journal = workspace.journal

    def find(self, name: str) -> Record | None:
        if not name or not self._journal.exists():
            return None
        return replay(self._journal.events(id_of(name, self.generation(name))))

    def generation(self, name: str) -> int:
        """Return the generation of the task with this name, or else the one that a new task would have."""
        if not self._journal.exists():
            return 0
        query = "SELECT generation FROM tasks WHERE name = ? ORDER BY 1 DESC LIMIT 1"
        if found := self._journal.rows(query, name.encode(errors="replace").decode()):
            return int(found[0][0])
        generation = 0
        while tombstones.is_erased(self._journal.events(id_of(name, generation))):
            generation += 1
        return generation

    def get(self, name: str = "") -> Record:
        """Return the named task, or else the current one."""
        name = name.strip() or tables.current(self.checkout)
        if not name:
            raise InputError("there is no current task; run 'stilltrue task start' or 'task resume NAME'")
        if record := self.find(name):
            return record
        from difflib import get_close_matches

        close = get_close_matches(name, [each.state.name for each in self.every()], 1)
        advice = f"did you mean '{close[0]}'?" if close else "'stilltrue sync' fetches other clones' tasks"
        raise InputError(f"there is no task '{name[:100]}' here; {advice} ('stilltrue task list' shows all)")

    def every(self) -> list[Record]:
        """Return every task, the most recently changed first."""
        records = (replay(self._journal.events(id)) for (id,) in self._journal.rows("SELECT id FROM tasks"))
        return sorted(filter(None, records), key=lambda record: record.heads[-1], reverse=True)

    def make_current(self, name: str) -> None:
        tables.make_current(self.checkout, name)
        self.workspace.wiring.on_task_change(self.workspace)

    def has(self, ids: Sequence[str]) -> bool:
        return bool(ids) and all(map(self._journal.has, ids))

    @property
    def by(self) -> str:
        return who(self.workspace.author, self.workspace.agent)

    def exclusively(self) -> AbstractContextManager[object]:
        """Lock out other processes, for a change that depends on what the task is now."""
        return self._journal.writing()

    def write(self, action: str, seen: Record | str, /, **change: object) -> Record:
        """Add an event to a task as it was seen, or to the name of a new one."""
        if isinstance(seen, str):
            seen = Record(State(seen), generation=self.generation(seen))
        self._journal.append([self.event(action, seen, change)])
        if action not in _AUTOMATIC and seen.state.name == tables.current(self.checkout):
            from stilltrue.tasks.branches import Branches

            Branches(self.checkout, seen).confirm()
        if "scope" in change and action == "edit":
            self.workspace.wiring.on_task_change(self.workspace)
        return self.get(seen.state.name)

    def event(self, action: str, seen: Record, change: Mapping[str, object]) -> Event:
        from stilltrue.tasks import validation

        kept = {key: value for key, value in change.items() if value or key in _FIELDS}
        body = {key: fields.as_json(value, defaults=False) for key, value in kept.items()}
        kind = f"task.{action}"
        if self.workspace.agent:
            body["agent"] = self.workspace.agent
        if (run := _run()) and kind != CHECK and run not in seen.state.runs:
            body["runs"] = [*body.get("runs", ()), run]
        if seen.generation and "name" in body:
            body["again"] = {"name": body.pop("name"), "generation": seen.generation}
        # Old checks are dropped, so nothing may depend on them for its order.
        events = () if kind == CHECK else seen.events
        record = id_of(seen.state.name, seen.generation)
        event = Event.new(kind, record, events, clock.real(), self.workspace.author, body)
        if parents := body.get("copies"):
            event = Event.from_json({**event.data, "parents": sorted({*event.parents, *parents})})
        validation.check(event)
        return event


def _run() -> str:
    """Return the workflow run that this is part of."""
    server, repository, id = map(os.environ.get, ("GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_RUN_ID"))
    return f"{server}/{repository}/actions/runs/{id}" if server and repository and id else ""
