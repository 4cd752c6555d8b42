"""Checks a pull request against its task."""

from stilltrue.ci import report, runner
from stilltrue.ci.report import Finding, Report, Section
from stilltrue.errors import InputError
from stilltrue.repository import Repository
from stilltrue.tasks.model import Drift, Resumed


def drift(repository: Repository) -> Report:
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
