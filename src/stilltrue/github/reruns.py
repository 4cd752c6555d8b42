"""Which of a commit's check runs still count. A name is not unique, so only a true rerun replaces a run."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from stilltrue.base.fields import Json, optional, required
from stilltrue.github.failures import Unreadable, reading

if TYPE_CHECKING:
    from stilltrue.github.api import Api


class _Workflow(NamedTuple):
    """One run of a workflow, which has a check suite of its own."""

    id: int
    trigger: tuple[int, str, str]
    """The workflow, the event and the branch. Runs that share these do the same work."""
    started: str
    """When its last attempt began."""

    def follows(self, other: "_Workflow") -> bool:
        """An earlier run that was tried again since has the later word."""
        return self.trigger == other.trigger and self.id > other.id and self.started >= other.started


class Reruns:
    def __init__(self, api: "Api", repository: str, commit: str) -> None:
        self._api, self._repository, self._commit = api, repository, commit
        self._jobs: dict[int, set[int]] = {}

    def standing(self, runs: Iterable[Json]) -> list[Json]:
        named: dict[tuple[str, int], list[Json]] = {}
        for run in runs:
            named.setdefault((required(run, "name", str), id_of(run, "app")), []).append(run)
        return [
            run
            for namesakes in named.values()
            for run in namesakes
            if not any(self._replaces(other, run) for other in namesakes)
        ]

    def _replaces(self, new: Json, old: Json) -> bool:
        if new is old or new.get("conclusion") == "skipped":
            return False
        suite, new_suite = id_of(old, "check_suite"), id_of(new, "check_suite")
        if suite != new_suite:
            first, second = self._workflows.get(suite), self._workflows.get(new_suite)
            return bool(first and second and second.follows(first))
        if required(new, "id", int) <= required(old, "id", int):
            return False
        latest = self._latest_jobs(self._workflows[suite].id) if suite in self._workflows else set()
        if old["id"] in latest or new["id"] in latest:
            return old["id"] not in latest
        if old.get("status") != "completed":
            # Some apps start a new run for each report, and leave the earlier ones open.
            return optional(old, "app", dict, {}).get("slug") not in (None, "github-actions")
        # Jobs that ran side by side, as in a matrix, are not tries of one job.
        ended, started = optional(old, "completed_at", str, ""), optional(new, "started_at", str, "")
        return not started or started >= ended

    @cached_property
    def _workflows(self) -> dict[int, _Workflow]:
        """By check suite. Empty if the token may not read them, and then every suite counts."""
        found = {}
        path = f"{self._repository}/actions/runs"
        with suppress(Unreadable), reading(self._api.site.host):
            for run in self._api.pages(path, {"head_sha": self._commit}, key="workflow_runs"):
                event, branch = required(run, "event", str), optional(run, "head_branch", str, "")
                trigger = required(run, "workflow_id", int), event, branch
                workflow = _Workflow(
                    required(run, "id", int), trigger, optional(run, "run_started_at", str, "")
                )
                found[required(run, "check_suite_id", int)] = workflow
        return found

    def _latest_jobs(self, workflow_run: int) -> set[int]:
        """Those of its last attempt. A job has the id of its check run."""
        if workflow_run not in self._jobs:
            self._jobs[workflow_run] = set()
            jobs = self._api.pages(f"{self._repository}/actions/runs/{workflow_run}/jobs", key="jobs")
            with suppress(Unreadable), reading(self._api.site.host):
                self._jobs[workflow_run] = {required(job, "id", int) for job in jobs}
        return self._jobs[workflow_run]


def id_of(run: Json, part: str) -> int:
    """Of a check run's app or suite, or -1."""
    return optional(optional(run, part, dict, {}), "id", int, -1)
