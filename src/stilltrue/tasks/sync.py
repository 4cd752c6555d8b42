"""Checks the tasks' events on their way to and from a remote."""

from functools import partial

from stilltrue.base import clock
from stilltrue.errors import InputError
from stilltrue.journal import Event, intake
from stilltrue.tasks import checkpoints, commits, forgetting, validation
from stilltrue.tasks.record import identity, is_known
from stilltrue.tasks.store import TaskStore
from stilltrue.work.erasing import SharedRecords


class SharedTasks(SharedRecords):
    def __init__(self, tasks: TaskStore) -> None:
        super().__init__(_admit, partial(forgetting.arrived, tasks))
        self._tasks = tasks

    def holds_back(self, event: Event) -> bool:
        return is_known(event) and event.time > clock.latest_plausible()

    def tidy(self) -> None:
        """Record the task's commits, since once they are on the base only this clone can tell them apart."""
        tasks = self._tasks
        forgetting.move_restarts(tasks)
        record = tasks.find(commits.task_here(tasks))
        if record and (change := checkpoints.references(tasks, record)):
            tasks.write("commits", record, **change)


def _admit(event: Event) -> None:
    if is_known(event):
        intake.check_time(event)
        validation.check(event)
        if "again" in event.data:
            if not (found := identity(event)):
                raise InputError("its name is not that of its task")
            validation.name(found[0])
