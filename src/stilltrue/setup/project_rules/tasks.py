"""Says what a contract makes of the tasks at a project's root. They need no rules of their own."""

import shlex
from itertools import groupby
from typing import NamedTuple

from stilltrue.gate.contract_tests import Trial
from stilltrue.gate.model import ALLOW
from stilltrue.gate.project_tasks import ProjectTasks

_MAX_TRIED = 300
_COMMANDS = {"deno": "deno task", "tox": "tox -e", "nox": "nox -s"}
_TAKE_A_NAME = ("make", "just", "task", "poe")


class Stopped(NamedTuple):
    task: str
    decision: str
    why: str


class TaskFile(NamedTuple):
    path: str
    allowed: int
    stopped: list[Stopped]
    untried: int
    """How many more it has than were put to the contract."""


def summed_up(trial: Trial) -> list[TaskFile]:
    listed = sorted(ProjectTasks(trial.facts.checkout).listed(), key=lambda task: task.path)
    files = []
    for path, same in groupby(listed, lambda task: task.path):
        tasks, stopped = list(same), []
        for task in tasks[:_MAX_TRIED]:
            start = (
                task.runner
                if task.runner in _TAKE_A_NAME
                else _COMMANDS.get(task.runner, f"{task.runner} run")
            )
            verdict = trial.verdict(trial.call("shell", {"command": f"{start} {shlex.quote(task.name)}"}))
            if verdict.decision != ALLOW:
                stopped.append(Stopped(task.name, verdict.decision, gravest(verdict.reason)))
        untried = len(tasks[_MAX_TRIED:])
        files.append(TaskFile(path, len(tasks) - untried - len(stopped), stopped, untried))
    return files


def gravest(reason: str) -> str:
    """Return a verdict's first objection, without the others or the safer way."""
    return reason.partition("; also, ")[0].partition(". Safer: ")[0]
