"""Makes a plan in one job and loads it in another. The files that they pass on are outside the work tree."""

import json
import os
from collections.abc import Sequence

from stilltrue.base import fields
from stilltrue.ci import report, runner
from stilltrue.ci.report import Finding, Report, Section
from stilltrue.errors import InputError, OutsideError
from stilltrue.github import actions
from stilltrue.repository import Repository
from stilltrue.tasks.changes import PLAN_FILE
from stilltrue.tasks.model import CheckResult, Drift, DriftError, Resumed, Signal, Task


def plan(repository: Repository, name: str) -> Report:
    repository.sharing.pull()
    task = repository.tasks.get(name)
    try:
        digest = repository.tasks.plan(_path(PLAN_FILE), task=name).digest
    except DriftError as error:
        return _refused(error)
    _save("digest.txt", digest)
    return Report("ok", f"The plan of {task.name} has the digest {digest}.", _outline(task), digest)


def load(repository: Repository, digest: str) -> Report:
    repository.sharing.pull()
    try:
        task = repository.tasks.load(_path(PLAN_FILE), expect=digest)
    except DriftError as error:
        return _refused(error)
    _save("digest.txt", digest)
    actions.set_env("STILLTRUE_PLAN", _path(PLAN_FILE))
    return Report("ok", f"The plan of {task.name} is loaded.", _outline(task), digest)


def evidence(repository: Repository) -> Report:
    """Save the task, its log, checks and drift, each at once, so that a later failure leaves the rest."""
    tasks = repository.tasks
    task = tasks.get()
    _save_json("task.json", task)
    _save_json("log.json", log=tasks.log())
    results = _run_checks(repository) if task.require or any(each.check for each in task.criteria) else []
    _save_json("checks.json", checks=results)
    drift = tasks.drift(final=True)
    _save_json("drift.json", drift)
    return report.of_drift(task.name, drift, report.checks(results), *_outline(task))


def _run_checks(repository: Repository) -> Sequence[CheckResult]:
    """Run the task's checks without the step's token, since they are the work tree's own commands."""
    token = os.environ.pop("GITHUB_TOKEN", None)
    try:
        return repository.tasks.check()
    finally:
        if token is not None:
            os.environ["GITHUB_TOKEN"] = token


def _refused(error: DriftError) -> Report:
    problem, _, fix = str(error).partition("; ")
    drift = Drift(error.signals or (Signal("snapshot", problem, (), fix),))
    _save_json("drift.json", drift)
    return report.of_drift("", drift)._replace(headline=f"Refused: {error}.")


def _outline(task: Task) -> tuple[Section, ...]:
    about = (Finding(task.goal), Finding(f"Scope: {', '.join(task.scope) or 'any file'}"))
    steps = tuple(Finding(f"{each.text} ({each.state})") for each in task.steps)
    return Section("Task", about), Section("Steps", steps)


def _save_json(name: str, record: object = (), **more: object) -> None:
    _save(name, json.dumps(fields.as_object(record, **more), indent=2))


def _save(name: str, text: str) -> None:
    try:
        with open(_path(name), "w", encoding="utf-8") as file:
            file.write(f"{text}\n")
    except OSError as error:
        raise OutsideError(f"cannot write {name} under RUNNER_TEMP: {error.strerror}") from None


def _path(name: str) -> str:
    folder = os.path.join(os.path.abspath(runner.variable("RUNNER_TEMP")), "stilltrue")
    os.makedirs(folder, exist_ok=True)
    return os.path.join(folder, name)


def pull_drift(repository: Repository) -> Report:
    if not (pull := runner.pull_request()):
        raise InputError("this run is not for a pull request; use this step on the pull_request event")
    runner.fetch_history(repository, pull)
    repository.sharing.pull()
    tasks = repository.tasks
    shared = {each.name for each in tasks.list(done=True)}
    resumed = tasks.resume(pull=pull.url)
    task = resumed.task
    # With nothing to go by, resuming starts a task from the commits, and they cannot drift from themselves.
    if task.name not in shared and tasks.log()[0].action == "start":
        tasks.leave()
        advice = Finding("To have it checked, run 'stilltrue task publish' on its branch.", level="notice")
        headline = "This pull request has no task, so nothing was checked."
        return Report("no-task", headline, (Section("No task", (advice,)),))
    source = (
        "the shared journal" if task.name in shared else "the description, so it is its author's own claim"
    )
    scope = f"Scope: {', '.join(task.scope)}" if task.scope else "It has no scope, so any file may change."
    about = Section("Task", (Finding(task.goal), Finding(scope), Finding(f"The task is from {source}.")))
    return report.of_drift(task.name, _without_github_checks(resumed), about, report.checks(resumed.checks))


def _without_github_checks(resumed: Resumed) -> Drift:
    """Drop the failures of GitHub's checks. This step is one of them, so it could never pass again."""
    names = [f"{each.name} on GitHub" for each in resumed.checks if each.source == "github"]
    signals = (
        each
        for each in resumed.drift.signals
        if not (each.kind == "check-failed" and any(name in each.message for name in names))
    )
    return resumed.drift._replace(signals=tuple(signals))
