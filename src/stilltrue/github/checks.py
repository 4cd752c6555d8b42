"""Reads the check results on a pull request's last commit, and compares them with what its base requires."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from typing import NamedTuple, TypeVar
from urllib.parse import quote

from stilltrue.base.fields import Json, list_of, optional, required
from stilltrue.github.api import Api
from stilltrue.github.model import Check, Checks, CheckState, Pull, RefusedError, UnreadableError, reading

T = TypeVar("T")

# GitHub lets a neutral or skipped run satisfy a requirement.
_CONCLUSIONS: dict[str, CheckState] = {
    **dict.fromkeys(("success", "neutral", "skipped"), "passed"),
    **dict.fromkeys(("failure", "cancelled", "timed_out", "action_required", "stale"), "failed"),
    "startup_failure": "failed",
}
_STATUSES: dict[str, CheckState] = {
    "success": "passed",
    "pending": "pending",
    "failure": "failed",
    "error": "failed",
}
_WORST_FIRST = ("failed", "missing", "unknown", "pending", "passed")


class _Result(NamedTuple):
    name: str
    state: CheckState
    url: str
    app: int = 0
    """The app's id. It is 0 for a status, which does not say what app set it."""


class _Requirement(NamedTuple):
    name: str
    app: int = 0
    """The app that must report it, or 0 for any."""


def read(api: Api, repository: str, pull: Pull) -> Checks:
    unknown: list[str] = []

    def gather(source: Callable[[Api, str], Iterator[T]], path: str, what: str, needs: str) -> list[T]:
        found: list[T] = []
        try:
            with reading(api.site.host):
                found.extend(source(api, f"{repository}/{path}"))
        except UnreadableError as error:
            hidden = isinstance(error, RefusedError) and error.status in (403, 404)
            why = f"that takes a token with read permission for {needs}" if hidden else error
            unknown.append(f"{what} could not be read: {why}")
        return found

    results: list[_Result] = []
    # Some services report on the trial merge, and GitHub then goes by that.
    for commit in filter(None, dict.fromkeys((pull.commit, pull.merge_commit))):
        path, runs = f"commits/{quote(commit, safe='')}", partial(_runs, _Reruns(api, repository, commit))
        results += gather(runs, f"{path}/check-runs", "check runs", "checks")
        results += gather(_statuses, f"{path}/status", "commit statuses", "statuses")
    base = quote(pull.base_branch, safe="")
    absent: CheckState = "unknown" if unknown else "missing"
    require = f"required on {pull.base_branch} by"
    requirements = gather(_rulesets, f"rules/branches/{base}", f"the checks {require} rulesets", "metadata")
    protected = f"the checks {require} branch protection"
    requirements += gather(_protection, f"branches/{base}", protected, "administration")
    return Checks(pull.commit, _summarize(results, requirements, absent), tuple(dict.fromkeys(unknown)))


def _summarize(
    results: list[_Result], requirements: list[_Requirement], absent: CheckState
) -> tuple[Check, ...]:
    """Give each name its worst result, and the state `absent` to a required check that has none."""
    # The names of statuses ignore case.
    named: dict[str, list[_Result]] = {}
    for result in results:
        named.setdefault(result.name.casefold(), []).append(result)
    for requirement in requirements:
        found = named.setdefault(requirement.name.casefold(), [])
        if not any(not requirement.app or result.app in (0, requirement.app) for result in found):
            found.append(_Result(requirement.name, absent, "", requirement.app))
    spelling = {requirement.name.casefold(): requirement.name for requirement in requirements}
    checks = []
    for key, found in sorted(named.items()):
        worst = min(found, key=lambda result: _WORST_FIRST.index(result.state))
        checks.append(Check(spelling.get(key, found[0].name), worst.state, key in spelling, worst.url))
    return tuple(checks)


class _Workflow(NamedTuple):
    """This is one run of a workflow, which has a check suite of its own."""

    id: int
    trigger: tuple[int, str, str]
    """The workflow, the event and the branch. Runs that share these do the same work."""
    started: str
    """The time at which its last attempt began."""

    def follows(self, other: "_Workflow") -> bool:
        """Return whether this run replaces another. It does not if the other was tried again since."""
        return self.trigger == other.trigger and self.id > other.id and self.started >= other.started


class _Reruns:
    """Finds which of a commit's check runs still count. Names repeat, so only a rerun replaces one."""

    def __init__(self, api: Api, repository: str, commit: str) -> None:
        self._api, self._repository, self._commit = api, repository, commit
        self._jobs: dict[int, set[int]] = {}

    def without_replaced(self, runs: Iterable[Json]) -> list[Json]:
        named: dict[tuple[str, int], list[Json]] = {}
        for run in runs:
            named.setdefault((required(run, "name", str), _id_of(run, "app")), []).append(run)
        return [
            run
            for same_name in named.values()
            for run in same_name
            if not any(self._replaces(other, run) for other in same_name)
        ]

    def _replaces(self, new: Json, old: Json) -> bool:
        if new is old or new.get("conclusion") == "skipped":
            return False
        suite, new_suite = _id_of(old, "check_suite"), _id_of(new, "check_suite")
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
        """Return the workflow runs by check suite. If the token may not read them, every suite counts."""
        found = {}
        path = f"{self._repository}/actions/runs"
        with suppress(UnreadableError), reading(self._api.site.host):
            for run in self._api.pages(path, {"head_sha": self._commit}, key="workflow_runs"):
                event, branch = required(run, "event", str), optional(run, "head_branch", str, "")
                trigger = required(run, "workflow_id", int), event, branch
                id, started = required(run, "id", int), optional(run, "run_started_at", str, "")
                found[required(run, "check_suite_id", int)] = _Workflow(id, trigger, started)
        return found

    def _latest_jobs(self, workflow_run: int) -> set[int]:
        """Return the ids of the jobs of a workflow run's last attempt. A job has its check run's id."""
        if workflow_run not in self._jobs:
            self._jobs[workflow_run] = set()
            jobs = self._api.pages(f"{self._repository}/actions/runs/{workflow_run}/jobs", key="jobs")
            with suppress(UnreadableError), reading(self._api.site.host):
                self._jobs[workflow_run] = {required(job, "id", int) for job in jobs}
        return self._jobs[workflow_run]


def _runs(reruns: _Reruns, api: Api, path: str) -> Iterator[_Result]:
    # GitHub's own choice of the latest runs goes by their names.
    for run in reruns.without_replaced(api.pages(path, {"filter": "all"}, key="check_runs")):
        state: CheckState = "pending"
        if run.get("status") == "completed":
            state = _CONCLUSIONS.get(optional(run, "conclusion", str, ""), "unknown")
        url = optional(run, "html_url", str, "") or optional(run, "details_url", str, "")
        yield _Result(run["name"], state, url, _id_of(run, "app"))


def _statuses(api: Api, path: str) -> Iterator[_Result]:
    # This list has only the latest of each name. Its overall state is no use: it says pending when empty.
    for status in api.pages(path, key="statuses"):
        state = _STATUSES.get(required(status, "state", str), "unknown")
        yield _Result(required(status, "context", str), state, optional(status, "target_url", str, ""))


def _rulesets(api: Api, path: str) -> Iterator[_Requirement]:
    try:
        rules = list(api.pages(path))
    except RefusedError as refusal:
        if _not_in_plan(refusal):
            return
        raise
    for rule in rules:
        if rule.get("type") == "required_status_checks":
            for check in list_of(required(rule, "parameters", dict), "required_status_checks", dict):
                yield _Requirement(required(check, "context", str), optional(check, "integration_id", int, 0))
    if any(rule.get("type") == "workflows" for rule in rules):
        raise UnreadableError("one requires whole workflows, and does not name their checks")


def _protection(api: Api, branch_path: str) -> Iterator[_Requirement]:
    try:
        yield from _protected_names(api.get(f"{branch_path}/protection"))
    except RefusedError as refusal:
        if refusal.reason.lower() == "branch not protected" or _not_in_plan(refusal):
            return
        # Any reader gets a summary with the branch. An empty one on a protected branch proves nothing.
        branch = api.get(branch_path)
        if branch.get("protected") is False:
            return
        if not (requirements := _protected_names(optional(branch, "protection", dict, {}))):
            raise
        yield from requirements


def _protected_names(protection: Json) -> list[_Requirement]:
    rule = optional(protection, "required_status_checks", dict, {})
    if rule.get("enforcement_level") == "off":
        return []
    return [_Requirement(name) for name in list_of(rule, "contexts", str)] + [
        _Requirement(required(check, "context", str), max(optional(check, "app_id", int, 0), 0))
        for check in list_of(rule, "checks", dict)
    ]


def _not_in_plan(refusal: RefusedError) -> bool:
    """Return whether the plan has no such rules, as for a private repository on the free plan."""
    return refusal.status == 403 and refusal.reason.startswith("Upgrade to GitHub")


def _id_of(run: Json, part: str) -> int:
    """Return the id of a check run's app or suite, or -1."""
    return optional(optional(run, part, dict, {}), "id", int, -1)
