"""The results on a pull request's last commit, set against what its base branch requires."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar
from urllib.parse import quote

from stilltrue.base.fields import Json, list_of, optional, required
from stilltrue.github.failures import Refused, Unreadable, reading
from stilltrue.github.records import Check, Checks, CheckState, Pull
from stilltrue.github.reruns import Reruns, id_of

if TYPE_CHECKING:
    from stilltrue.github.api import Api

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
    """0 for a status, which does not say what app set it."""


class _Demand(NamedTuple):
    name: str
    app: int = 0
    """The app that must report it, or 0 for any."""


def read(api: "Api", repository: str, pull: Pull) -> Checks:
    unknown: list[str] = []

    def gather(source: Callable[["Api", str], Iterator[T]], path: str, what: str, needs: str) -> list[T]:
        found: list[T] = []
        try:
            with reading(api.site.host):
                found.extend(source(api, f"{repository}/{path}"))
        except Unreadable as error:
            hidden = isinstance(error, Refused) and error.status in (403, 404)
            why = f"that takes a token with read permission for {needs}" if hidden else error
            unknown.append(f"{what} could not be read: {why}")
        return found

    results: list[_Result] = []
    # Some services report on the trial merge, and GitHub then goes by that.
    for commit in filter(None, dict.fromkeys((pull.commit, pull.merge_commit))):
        path, runs = f"commits/{quote(commit, safe='')}", partial(_runs, Reruns(api, repository, commit))
        results += gather(runs, f"{path}/check-runs", "check runs", "checks")
        results += gather(_statuses, f"{path}/status", "commit statuses", "statuses")
    base = quote(pull.base_branch, safe="")
    absent: CheckState = "unknown" if unknown else "missing"
    require = f"required on {pull.base_branch} by"
    demands = gather(_rulesets, f"rules/branches/{base}", f"the checks {require} rulesets", "metadata")
    demands += gather(
        _protection, f"branches/{base}", f"the checks {require} branch protection", "administration"
    )
    return Checks(pull.commit, _judge(results, demands, absent), tuple(dict.fromkeys(unknown)))


def _judge(results: list[_Result], demands: list[_Demand], absent: CheckState) -> tuple[Check, ...]:
    # The names of statuses ignore case.
    named: dict[str, list[_Result]] = {}
    for result in results:
        named.setdefault(result.name.casefold(), []).append(result)
    for demand in demands:
        found = named.setdefault(demand.name.casefold(), [])
        if not any(not demand.app or result.app in (0, demand.app) for result in found):
            found.append(_Result(demand.name, absent, "", demand.app))
    spelling = {demand.name.casefold(): demand.name for demand in demands}
    checks = []
    for key, found in sorted(named.items()):
        worst = min(found, key=lambda result: _WORST_FIRST.index(result.state))
        checks.append(Check(spelling.get(key, found[0].name), worst.state, key in spelling, worst.url))
    return tuple(checks)


def _runs(reruns: Reruns, api: "Api", path: str) -> Iterator[_Result]:
    # GitHub's own choice of the latest runs goes by their names.
    for run in reruns.standing(api.pages(path, {"filter": "all"}, key="check_runs")):
        state: CheckState = "pending"
        if run.get("status") == "completed":
            state = _CONCLUSIONS.get(optional(run, "conclusion", str, ""), "unknown")
        url = optional(run, "html_url", str, "") or optional(run, "details_url", str, "")
        yield _Result(run["name"], state, url, id_of(run, "app"))


def _statuses(api: "Api", path: str) -> Iterator[_Result]:
    # This list has only the latest of each name. Its overall state is no use: it says pending when empty.
    for status in api.pages(path, key="statuses"):
        state = _STATUSES.get(required(status, "state", str), "unknown")
        yield _Result(required(status, "context", str), state, optional(status, "target_url", str, ""))


def _rulesets(api: "Api", path: str) -> Iterator[_Demand]:
    try:
        rules = list(api.pages(path))
    except Refused as refusal:
        if _not_in_plan(refusal):
            return
        raise
    for rule in rules:
        if rule.get("type") == "required_status_checks":
            for check in list_of(required(rule, "parameters", dict), "required_status_checks", dict):
                yield _Demand(required(check, "context", str), optional(check, "integration_id", int, 0))
    if any(rule.get("type") == "workflows" for rule in rules):
        raise Unreadable("one requires whole workflows, and does not name their checks")


def _protection(api: "Api", branch_path: str) -> Iterator[_Demand]:
    try:
        yield from _protected_names(api.get(f"{branch_path}/protection"))
    except Refused as refusal:
        if refusal.reason.lower() == "branch not protected" or _not_in_plan(refusal):
            return
        # Any reader gets a summary with the branch. An empty one on a protected branch proves nothing.
        branch = api.get(branch_path)
        if branch.get("protected") is False:
            return
        if not (demands := _protected_names(optional(branch, "protection", dict, {}))):
            raise
        yield from demands


def _protected_names(protection: Json) -> list[_Demand]:
    rule = optional(protection, "required_status_checks", dict, {})
    if rule.get("enforcement_level") == "off":
        return []
    return [_Demand(name) for name in list_of(rule, "contexts", str)] + [
        _Demand(required(check, "context", str), max(optional(check, "app_id", int, 0), 0))
        for check in list_of(rule, "checks", dict)
    ]


def _not_in_plan(refusal: Refused) -> bool:
    """A private repository on the free plan can have no rules at all."""
    return refusal.status == 403 and refusal.reason.startswith("Upgrade to GitHub")
