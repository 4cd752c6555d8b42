"""Implements the steps of the GitHub Action. Each takes a repository and returns a report."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from stilltrue.base import fields
from stilltrue.base.words import plural
from stilltrue.ci import judging, queue, report
from stilltrue.ci.report import Finding, Report, Section
from stilltrue.errors import InputError, OutsideError
from stilltrue.git import Checkout
from stilltrue.github import actions
from stilltrue.memory import display
from stilltrue.memory.model import Memory
from stilltrue.repository import Repository
from stilltrue.status import SOON_DAYS, expiring
from stilltrue.tasks.changes import PLAN_FILE
from stilltrue.tasks.display import next_step
from stilltrue.tasks.model import CheckResult, Drift, DriftError, Resumed, Signal, Task
from stilltrue.work.folders import model
from stilltrue.work.folders.cache_memory import WIPED, is_in_use
from stilltrue.work.folders.model import FolderStore, FolderTransfer, PartialSaveError


def setup(repository: Repository) -> Report:
    repository.sharing.pull()
    return Report("ok", "The shared memory and tasks are here.")


# The drift of a pull request from its task


def pull_drift(repository: Repository) -> Report:
    if group := queue.Group.of(_event()):
        return _queued_drift(repository, group)
    if not (pull := _pull_request()):
        raise InputError("this run is not for a pull request; use this step on pull_request or merge_group")
    _fetch_history(repository, pull)
    repository.sharing.pull()
    return _drift_of(repository, pull.url)


def _queued_drift(repository: Repository, group: queue.Group) -> Report:
    """Check each pull request of a merge queue's group against its own task."""
    git = Checkout.find(repository.root)
    if not queue.is_merged(git, group, group.commit):
        _fetch_history(repository, group)
    if not (entries := queue.entries(git, group)):
        return Report("no-task", f"{group.base} has all that is in this group, so nothing was checked.")
    repository.sharing.pull()
    reports = {}
    for entry in entries:
        with queue.checked_out(git, group, entry) as folder, Repository(folder, "") as alone:
            reports[f"#{entry.number}"] = _drift_of(alone, f"{group.repository_url}/pull/{entry.number}")
    return report.joined(reports)


def _drift_of(repository: Repository, url: str) -> Report:
    tasks = repository.tasks
    shared = {each.name for each in tasks.list(done=True)}
    resumed = tasks.resume(pull=url)
    task = resumed.task
    is_shared = task.name in shared
    # With nothing to go by, resuming starts a task from the commits, and they cannot drift from themselves.
    if not is_shared and tasks.log()[0].action == "start":
        tasks.leave()
        advice = Finding("To have it checked, run 'stilltrue task publish' on its branch.", level="notice")
        headline = "This pull request has no task, so nothing was checked."
        return Report("no-task", headline, (Section("No task", (advice,)),))
    source = "the shared journal" if is_shared else "the description, so it is its author's own claim"
    scope = f"Scope: {', '.join(task.scope)}" if task.scope else "It has no scope, so any file may change."
    about = Section("Task", (Finding(task.goal), Finding(scope), Finding(f"The task is from {source}.")))
    return report.of_drift(task.name, _without_github_checks(resumed), about, report.checks(resumed.checks))


def _without_github_checks(resumed: Resumed) -> Drift:
    """Drop the failures of GitHub's checks. This step is one of them, so it could never pass again."""
    names = [f"{each.name} on GitHub" for each in resumed.checks if each.source == "github"]
    failures = [each for each in resumed.drift.signals if each.kind == "check-failed"]
    dropped = [each for each in failures if any(name in each.message for name in names)]
    return resumed.drift._replace(signals=tuple(s for s in resumed.drift.signals if s not in dropped))


# Plans, made in one job and loaded in another. The files that they pass on are outside the work tree.


def plan(repository: Repository, name: str) -> Report:
    repository.sharing.pull()
    task = repository.tasks.get(name)
    try:
        digest = repository.tasks.plan(_temporary(PLAN_FILE), task=name).digest
    except DriftError as error:
        return _refused(error)
    _write("digest.txt", digest)
    return Report("ok", f"The plan of {task.name} has the digest {digest}.", _outline(task), digest)


def load(repository: Repository, digest: str) -> Report:
    repository.sharing.pull()
    try:
        task = repository.tasks.load(_temporary(PLAN_FILE), expect=digest)
    except DriftError as error:
        return _refused(error)
    _write("digest.txt", digest)
    actions.set_env("STILLTRUE_PLAN", _temporary(PLAN_FILE))
    return Report("ok", f"The plan of {task.name} is loaded.", _outline(task), digest)


def evidence(repository: Repository) -> Report:
    """Save the task, its log, checks and drift, each at once, so that a later failure leaves the rest."""
    tasks = repository.tasks
    task = tasks.get()
    _write_json("task.json", task)
    _write_json("log.json", log=tasks.log())
    results = _run_checks(repository) if task.require or any(each.check for each in task.criteria) else []
    _write_json("checks.json", checks=results)
    drift = tasks.drift(final=True)
    _write_json("drift.json", drift)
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
    _write_json("drift.json", drift)
    return report.of_drift("", drift)._replace(headline=f"Refused: {error}.")


def _outline(task: Task) -> tuple[Section, ...]:
    about = (Finding(task.goal), Finding(f"Scope: {', '.join(task.scope) or 'any file'}"))
    steps = tuple(Finding(f"{each.text} ({each.state})") for each in task.steps)
    return Section("Task", about), Section("Steps", steps)


def _write_json(name: str, record: object = (), **more: object) -> None:
    _write(name, json.dumps(fields.as_object(record, **more), indent=2))


def _write(name: str, text: str) -> None:
    try:
        with open(_temporary(name), "w", encoding="utf-8") as file:
            file.write(f"{text}\n")
    except OSError as error:
        raise OutsideError(f"cannot write {name} under RUNNER_TEMP: {error.strerror}") from None


def _temporary(name: str) -> str:
    folder = os.path.join(os.path.abspath(_variable("RUNNER_TEMP")), "stilltrue")
    os.makedirs(folder, exist_ok=True)
    return os.path.join(folder, name)


# Memories that need a look


def stale(repository: Repository) -> Report:
    if pull := _pull_request() or queue.Group.of(_event()):
        _fetch_history(repository, pull)
    repository.sharing.pull()
    memories = _without_personal(repository.memory.verify(since=pull.base_ref if pull else None))
    found = tuple(_stale(each, "warning") for each in memories if each.stale)
    which = "this pull request makes stale" if pull else "are stale"
    headline = f"Memories that {which}: {len(found) or 'none'}."
    return Report("stale" if found else "ok", headline, (Section("Stale memories", found),))


def recheck(repository: Repository, host_options: Mapping[str, Any]) -> Report:
    """List what is due. If the options name a host, it first judges what it can."""
    if host_options and _pull_request():
        raise InputError("a host rechecks only code that is merged; use the input 'host' on the push event")
    repository.sharing.pull()
    if not host_options:
        return _due(repository)
    if queue.Group.of(_event()):
        due = _due(repository)
        notice = Finding(
            "A host rechecks only code that is merged, so it waits for the push.", level="notice"
        )
        return due._replace(sections=(Section("No host", (notice,)), *due.sections))
    judged = judging.judge_and_push(repository, host_options)
    due = _due(repository)
    return judged._replace(
        result="error" if judged.status else due.result,
        headline=f"{judged.headline} {due.headline}",
        sections=(*judged.sections, *due.sections),
    )


def _due(repository: Repository) -> Report:
    memories = _without_personal(repository.memory.verify())
    due = (
        Section("Stale memories", tuple(_stale(each, None) for each in memories if each.stale)),
        Section("Conflicts", tuple(_conflict(each) for each in memories if each.status == "conflict")),
        Section(f"Expiring within {SOON_DAYS} days", tuple(map(_expiring, expiring(memories)))),
    )
    tasks = Section("Open tasks", tuple(map(_task, repository.tasks.list())))
    count = sum(len(section.findings) for section in due)
    headline = f"Memories to recheck: {count or 'none'}. Open tasks: {len(tasks.findings) or 'none'}."
    return Report("due" if count else "ok", headline, (*due, tasks))


def _without_personal(memories: Iterable[Memory]) -> list[Memory]:
    """Leave out personal memories, since a self-hosted runner may have its user's preferences."""
    return [each for each in memories if each.tier != "personal"]


def _stale(memory: Memory, level: actions.Level | None) -> Finding:
    broken = [each for each in memory.citations if each.status != "valid"]
    fix = f"If it is still true, run 'stilltrue confirm {memory.id[:8]}'; if not, revise or forget it."
    path, line = (broken[0].path, broken[0].start or 0) if broken else ("", 0)
    return Finding(_title(memory), (*map(display.cited, broken), fix), level=level, path=path, line=line)


def _conflict(memory: Memory) -> Finding:
    sides = (f"Version {number}: {side.text}" for number, side in enumerate(memory.conflicts, 1))
    return Finding(_title(memory), (*sides, f"Choose with 'stilltrue resolve {memory.id[:8]} N'."))


def _expiring(memory: Memory) -> Finding:
    return Finding(_title(memory), (f"It expires at {memory.expires}; confirm or pin it to keep it.",))


def _task(task: Task) -> Finding:
    waits = f"It waits for {', '.join(task.blocked_by)}." if task.blocked_by else ""
    details = (next_step(task), waits, *task.conflicts, f"Last changed at {task.updated}.")
    return Finding(f"{task.name}: {task.goal}", tuple(filter(None, details)))


def _title(memory: Memory) -> str:
    return f"{memory.id[:8]} {memory.text}"


# Folder stores, and the inputs of `actions/cache`


def locate(repository: Repository, id: str, options: Mapping[str, Any]) -> Report:
    if not (cache := _only_cache(repository.folders.list(id, **options))):
        return Report("ok", "No cache memory needs downloading.")
    if is_in_use(cache):
        return Report("ok", "The cache memory is already here, and a download would overwrite newer files.")
    keys = ("cache-key", cache.key), ("cache-restore-keys", "\n".join(cache.restore_keys))
    return Report("ok", f"Looking for the cache {cache.key}.", outputs=(*keys, ("cache-path", cache.dir)))


def restore(repository: Repository, id: str, options: Mapping[str, Any]) -> Report:
    done = repository.folders.restore(id, **options)
    for store in (each.store for each in done):
        # The command cache lives in this folder, wherever it is, so that it is carried too.
        if (store.kind, store.id) == ("cache", "default"):
            actions.set_env("STILLTRUE_CACHE_FOLDER", store.dir)
    return _transfer_report(done, "Restored")


def save(repository: Repository, id: str, options: Mapping[str, Any], delete_missing: bool) -> Report:
    cache = _only_cache(repository.folders.list(id, **options))
    try:
        done = repository.folders.save(id, delete_missing=delete_missing, **options)
    except PartialSaveError as error:
        done = error.transfers
    saved = _transfer_report(done, "Saved")
    if any(each.unsaved or (".", WIPED) in each.left_out for each in done):
        saved = saved._replace(headline="Not every file was saved.", status=PartialSaveError.exit_status)
    # A cache that was wiped, or could not be screened, is not uploaded.
    if cache and any(each.store == cache and "." not in dict(each.left_out) for each in done):
        # An entry can never be replaced, so each save in a run, or in a rerun, needs a key of its own.
        upload = ("cache-key", f"{cache.key}-{os.urandom(4).hex()}"), ("cache-path", cache.dir)
        return saved._replace(outputs=(*saved.outputs, *upload))
    return saved


def _only_cache(stores: Iterable[FolderStore]) -> FolderStore | None:
    caches = [store for store in stores if store.kind == "cache"]
    if len(caches) > 1:
        ids = ", ".join(store.id for store in caches)
        raise InputError(f"one step carries one cache memory; give each of {ids} a step, with its id")
    return caches[0] if caches else None


def _transfer_report(done: Sequence[FolderTransfer], verb: str) -> Report:
    remarks = tuple(Finding(line, level="warning") for each in done for line in model.remarks(each))
    stores = Section("Stores", tuple(Finding(model.headline(each, verb)) for each in done))
    return Report(
        "partial" if remarks else "ok",
        f"{verb} {plural(len(done), 'folder store')}.",
        (stores, Section("Needs attention", remarks)),
        outputs=(("dir", done[0].store.dir),) if len(done) == 1 else (),
    )


# What the runner says about this run


class _PullRequest(NamedTuple):
    url: str
    commit: str
    base: str

    @property
    def base_ref(self) -> str:
        return f"refs/remotes/origin/{self.base}"


def _event() -> fields.Json:
    try:
        with open(_variable("GITHUB_EVENT_PATH"), encoding="utf-8") as file:
            event = json.load(file)
    except (OSError, ValueError):
        raise InputError("GITHUB_EVENT_PATH does not name a file of JSON; run this in a workflow") from None
    return event if isinstance(event, dict) else {}


def _pull_request() -> _PullRequest | None:
    if not (event := _event()).get("pull_request"):
        return None
    pull = fields.required(event, "pull_request", dict)
    head, base = fields.required(pull, "head", dict), fields.required(pull, "base", dict)
    url = fields.required(pull, "html_url", str)
    return _PullRequest(url, commit=fields.required(head, "sha", str), base=fields.required(base, "ref", str))


def _fetch_history(repository: Repository, pull: _PullRequest | queue.Group) -> None:
    """Fetch the base branch and the history, since the default checkout is one merge commit."""
    git = Checkout.find(repository.root)
    is_shallow = git.text("rev-parse", "--is-shallow-repository") == "true"
    if is_shallow or not git.commit(pull.base_ref):
        options = ["--quiet", "--no-tags", "--no-recurse-submodules"]
        if is_shallow:
            options.append("--unshallow")
        try:
            git.run("fetch", *options, "origin", f"+refs/heads/{pull.base}:{pull.base_ref}")
        except OutsideError as error:
            raise OutsideError(f"cannot fetch the history ({error}); check out with fetch-depth: 0") from None
    # Under pull_request_target the checkout is the base branch, where nothing would ever be found.
    if not (head := git.commit(pull.commit)) or git.merge_base(head, git.commit()) != head:
        raise InputError(
            "the checkout does not hold the pull request's last commit; "
            "run on pull_request or merge_group, and check out its merge commit or its head"
        )


def _variable(name: str) -> str:
    if not (value := os.environ.get(name)):
        raise InputError(f"{name} is not set; run this in a GitHub Actions step")
    return value
