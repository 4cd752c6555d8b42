"""Implements `Repository.tasks`."""

import builtins
import os
from collections.abc import Callable

from stilltrue.errors import InputError
from stilltrue.memory.api import Names, several
from stilltrue.tasks import checkpoints, checks, commits, current, documents, planning, progress, views
from stilltrue.tasks.changes import HANDOFF_FILE, PLAN_FILE
from stilltrue.tasks.forgetting import forget
from stilltrue.tasks.model import CheckResult, Drift, Exported, Logged, Resumed, Task
from stilltrue.tasks.record import Record
from stilltrue.tasks.signals import drift
from stilltrue.tasks.signals.inputs import DriftInputs
from stilltrue.tasks.store import TaskStore
from stilltrue.tasks.tables import current as current_name
from stilltrue.work.erasing import Erased

Path = str | os.PathLike[str]


class Tasks:
    """Methods act on the worktree's current task, unless `task` names another. Numbers count from 1."""

    def __init__(self, tasks: TaskStore) -> None:
        self._tasks = tasks

    def start(
        self,
        name: str = "",
        *,
        goal: str = "",
        request: str = "",
        steps: Names = (),
        criteria: Names = (),
        scope: Names = (),
        watch: Names = (),
        require: Names = (),
        depends_on: Names = (),
        issue: str = "",
        base: str = "",
        since: str = "",
    ) -> Task:
        """Make a current task. An `issue` supplies what is not given. Changes count from `since`."""
        lists = {"steps": steps, "criteria": criteria, "scope": scope, "watch": watch, "require": require}
        given = {key: several(each) for key, each in (lists | {"depends_on": depends_on}).items()}
        texts = {"goal": goal, "request": request, "issue": issue, "base": base}
        return self._view(planning.start(self._tasks, name, {**given, **texts}, since))

    def edit(
        self,
        *,
        goal: str | None = None,
        request: str | None = None,
        steps: Names | None = None,
        criteria: Names | None = None,
        scope: Names | None = None,
        watch: Names | None = None,
        require: Names | None = None,
        depends_on: Names | None = None,
        issue: str | None = None,
        pull: str | None = None,
        base: str | None = None,
        reason: str = "",
        task: str = "",
    ) -> Task:
        """Add steps and criteria, and replace any other field that is given."""
        lists = {"steps": steps, "criteria": criteria, "scope": scope, "watch": watch, "require": require}
        lists["depends_on"] = depends_on
        given = {key: several(each) for key, each in lists.items() if each is not None}
        texts = {"goal": goal, "request": request, "issue": issue, "pull": pull, "base": base}
        change = {**given, **{key: text for key, text in texts.items() if text is not None}}
        return self._view(planning.edit(self._tasks, task, change, reason))

    def current(self) -> str:
        """Return the current task's name, or an empty string."""
        return current_name(self._tasks.checkout)

    def leave(self) -> None:
        """Have no current task. The task itself is unchanged."""
        current.leave(self._tasks)

    def get(self, task: str = "") -> Task:
        return self._view(self._tasks.get(task))

    def list(self, *, ready: bool = False, done: bool = False) -> builtins.list[Task]:
        """Return the open tasks, latest first. `ready` drops the blocked, and `done` adds the finished."""
        found = [self._view(each) for each in self._tasks.every() if done or each.state.status != "done"]
        return [each for each in found if not ready or (each.status != "done" and not each.blocked_by)]

    def log(self, task: str = "") -> builtins.list[Logged]:
        return views.log(self._tasks.get(task))

    def resume(self, task: str = "", *, pull: str = "", offline: bool = False) -> Resumed:
        """Make a task current, and say where it stands. With `pull`, first rebuild it from there."""
        if not pull:
            return progress.resume(self._tasks, self._tasks.get(task), offline, by_name=bool(task))
        from stilltrue.tasks import pulls

        return progress.resume(self._tasks, pulls.rebuild(self._tasks, pull, task), offline, has_hopped=True)

    def step(self, action: str, number: int, *, note: str = "", task: str = "") -> Task:
        """Apply `begin`, `done` or `reset` to a step."""
        if action not in progress.STEP_STATES:
            raise InputError(f"the action must be one of {', '.join(progress.STEP_STATES)}")
        change = {"state": progress.STEP_STATES[action]}
        if note or action == "reset":
            change["note"] = note
        return self._change(task, "step", "step", number, **change)

    def decide(
        self,
        text: str,
        *,
        reason: str = "",
        cite: Names = (),
        forbid: str = "",
        adr: Path = "",
        task: str = "",
    ) -> Task:
        """Record a decision. `forbid` is a regular expression that no added line may match."""
        record = progress.decide(self._tasks, task, text, reason, several(cite), forbid, os.fspath(adr))
        return self._view(record)

    def ask(self, text: str, *, task: str = "") -> Task:
        return self._view(progress.add(self._tasks, task, "ask", "question", text))

    def answer(self, number: int, text: str, *, task: str = "") -> Task:
        _require(text, "the answer is empty")
        return self._change(task, "answer", "question", number, state="done", answer=text)

    def evidence(self, number: int, text: str = "", *, check: str = "", task: str = "") -> Task:
        """Say how a criterion is known to be met, or name the check whose passing shows it."""
        _require(text + check, "give the evidence, or the name of a check")
        if check and check not in (run.name for run in self._tasks.get(task).state.reported):
            checks.refuse_unknown(self._tasks, [check])
        return self._change(task, "evidence", "criterion", number, state="done", evidence=text, check=check)

    def drop(self, kind: str, number: int, *, reason: str, task: str = "") -> Task:
        """Withdraw a `step`, `criterion`, `decision` or `question`. The others keep their numbers."""
        _require(reason, "dropping it needs a reason")
        return self._change(task, "drop", kind, number, state="dropped", note=reason)

    def check(
        self, names: Names = (), *, echo: Callable[[str], object] | None = None, task: str = ""
    ) -> builtins.list[CheckResult]:
        """Run the required checks, or the named ones, and record the results. `echo` gets their output."""
        return checks.run(self._tasks, self._tasks.get(task), several(names), echo)

    def checkpoint(self, note: str = "", *, task: str = "") -> Task:
        return self._view(checkpoints.take(self._tasks, self._tasks.get(task), note))

    def drift(self, *, final: bool = False, offline: bool = False, task: str = "") -> Drift:
        """`final` adds what must be true at the end. Raises InputError if history is lacking."""
        return drift(DriftInputs.at(self._tasks, self._tasks.get(task), final=final, offline=offline))

    def anchor(self, reason: str, *, since: str = "", task: str = "") -> Task:
        """Accept the watched files, issue, dependencies, base and cited code as they are now."""
        return self._view(progress.anchor(self._tasks, self._tasks.get(task), reason, since))

    def done(self, *, reason: str = "", offline: bool = False, task: str = "") -> Task:
        """Raises DriftError if a final check has signals, unless there is a `reason`, which is logged."""
        return self._view(progress.finish(self._tasks, self._tasks.get(task), reason, offline))

    def reopen(self, task: str) -> Task:
        record = self._tasks.write("reopen", self._tasks.get(task), status="open")
        current.resume(self._tasks, record, by_name=True)
        return self._view(record)

    def forget(self, task: str, *, history: bool = False, purge: bool = False) -> Erased:
        """Erase a task, or with `history` all but how it stands. `purge` replaces the remote's history."""
        _require(task, "name the task to forget")
        return forget(self._tasks, task.strip(), history=history, purge=purge)

    def plan(self, path: Path = PLAN_FILE, *, task: str = "") -> Exported:
        return documents.plan(self._tasks, self._tasks.get(task), os.fspath(path))

    def handoff(
        self, path: Path = HANDOFF_FILE, *, to: str = "", note: str = "", branch: str = "", task: str = ""
    ) -> Exported:
        """With `branch`, local changes are first committed on a new branch of that name."""
        return documents.hand_off(self._tasks, self._tasks.get(task), os.fspath(path), to, note, branch)

    def load(self, path: Path, *, expect: str | None = None) -> Task:
        """Make the task of a plan or hand-off current. Raises DriftError for a plan that no longer fits."""
        return self._view(documents.load(self._tasks, os.fspath(path), expect))

    def publish(self, pull: str = "", *, task: str = "") -> Task:
        """Write the task into its pull request, which defaults to the one from this branch."""
        from stilltrue.tasks import pulls

        return self._view(pulls.publish(self._tasks, self._tasks.get(task), pull))

    def trailers(self, message_file: Path = "", *, session: str = "", task: str = "") -> builtins.list[str]:
        """Return the lines that link a commit to the task, if any, added to a message if one is given."""
        name = self._tasks.get(task).state.name if task else commits.task_here(self._tasks)
        lines = commits.trailers(name, session) if name else []
        if lines and message_file:
            commits.add_trailers(self._tasks, os.fspath(message_file), lines)
        return lines

    def _change(self, task: str, action: str, kind: str, number: int, **changes: str) -> Task:
        return self._view(progress.change(self._tasks, task, action, kind, number, **changes))

    def _view(self, record: Record) -> Task:
        return views.task(self._tasks, record)


def _require(text: str, complaint: str) -> None:
    if not text.strip():
        raise InputError(complaint)
