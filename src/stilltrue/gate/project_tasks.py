"""Lists the tasks of a whole project, for the commands that a person runs. Hooks use `task_bodies`."""

import os
import posixpath

from stilltrue.citations.cache import ResultCache
from stilltrue.citations.files import Files
from stilltrue.citations.scripts import bodies, commands
from stilltrue.gate.model import as_native
from stilltrue.gate.task_bodies import TASK_FILES
from stilltrue.git import Checkout, WorkTree

_MAX_FOLDERS = 200


class ProjectTasks:
    def __init__(self, checkout: Checkout) -> None:
        self._tree = WorkTree(as_native(checkout))
        self._tasks = bodies.Tasks(Files(self._tree, ResultCache(os.devnull)))

    def listed(self) -> list[bodies.Task]:
        """Return the tasks that are defined at the root."""
        return self._tasks.listed()

    def may_define(self, runner: str, name: str) -> bool:
        """Return whether a task may be there in any folder."""
        paths = (path for path in self._tree.paths() if posixpath.basename(path) in TASK_FILES[runner])
        folders = {posixpath.dirname(path) for path in paths}
        calls = (commands.Call(runner, folder, (name,)) for folder in folders)
        return len(folders) > _MAX_FOLDERS or any(self._tasks.run_by(call, {}) != [] for call in calls)
