"""Defines the tables derived from task events, and keeps the name of a worktree's current task."""

import os
import sqlite3
from collections.abc import Collection, Sequence

from stilltrue.base import files
from stilltrue.errors import OutsideError
from stilltrue.git import Checkout
from stilltrue.journal import Event
from stilltrue.work import tombstones

KEPT_CHECKS = 50
LAST_LOOK = "look"
"""This state file has the drift that hooks last found in a worktree, and so some of the task's words."""


class TaskTables:
    name = "tasks"
    version = 2

    def reset(self, db: sqlite3.Connection) -> None:
        db.execute("DROP TABLE IF EXISTS tasks")
        db.execute("CREATE TABLE tasks (id TEXT PRIMARY KEY, name TEXT, generation INTEGER)")
        db.execute("CREATE INDEX tasks_by_name ON tasks (name)")
        # Events of an erased record that are another task, until the same pull has moved them on.
        db.execute("DROP TABLE IF EXISTS task_restarts")
        db.execute("CREATE TABLE task_restarts (line TEXT, mine INTEGER)")

    def update(self, db: sqlite3.Connection, events: Sequence[Event]) -> Collection[str]:
        if not any(event.type.startswith("task.") for event in events):
            return ()
        from stilltrue.tasks.record import identity, restarted

        if tombstones.is_erased(events):
            db.execute("DELETE FROM tasks WHERE id = ?", (events[0].record,))
            rows = [(event.line(), event.mine) for event in restarted(events)]
            db.executemany("INSERT INTO task_restarts VALUES (?, ?)", rows)
            return ()
        name, generation = next(filter(None, map(identity, events)), (None, 0))
        db.execute("REPLACE INTO tasks VALUES (?, ?, ?)", (events[0].record, name, generation))
        return sorted(event.id for event in events if event.type == "task.check")[:-KEPT_CHECKS]


def current(checkout: Checkout) -> str:
    try:
        with open(_current_file(checkout), encoding="utf-8", errors="replace") as file:
            return file.read(1000).strip()
    except OSError:
        return ""


def make_current(checkout: Checkout, name: str) -> None:
    path = _current_file(checkout)
    if current(checkout) == name:
        return
    try:
        files.make_folders(os.path.dirname(path))
        files.write(path, f"{name}\n".encode())
    except OSError as error:
        advice = "allow writes there, or pass --task"
        raise OutsideError(f"cannot write {path}: {error.strerror}; {advice}") from None


def _current_file(checkout: Checkout) -> str:
    return os.path.join(checkout.git_dir, "stilltrue", "task")
