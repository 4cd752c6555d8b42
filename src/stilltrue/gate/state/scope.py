"""Keeps the gate's own record of the task's scope, which an agent can narrow and cannot widen."""

import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING

from stilltrue.base import globs
from stilltrue.base.paths import as_stored
from stilltrue.gate.model import Call
from stilltrue.gate.state.store import Store
from stilltrue.git import Checkout, places
from stilltrue.git.checkout import other_worktree
from stilltrue.tasks import tables

if TYPE_CHECKING:
    from stilltrue.tasks.record import Record, State
    from stilltrue.tasks.store import TaskStore

UNTIL_SCOPE_ACCEPTED = "until a person runs 'stilltrue gate accept --scope-only'"
_CHANGE_SECONDS = 120
_GIT, _MOVES_HEAD = r"\b(git|gh)\b", r"\b(switch|checkout|symbolic-ref|rebase|bisect|stash branch)\b"
_MAX_SWITCHES = 20
_ALWAYS_IN_SCOPE = ("plan.json", "context-handoff.json", ".stilltrue/outbox", ".stilltrue/facts")


class Scope:
    def __init__(self, checkout: Checkout, store: Store, tasks: "Callable[[], TaskStore]") -> None:
        self._checkout = checkout
        self._store = store
        self._tasks = tasks
        self._key = f"scope:{os.path.relpath(checkout.git_dir, checkout.common_dir)}"
        self._enforced = True
        self.held: tuple[str, list[str]] = "", []

    @cached_property
    def task(self) -> "State | None":
        record = self._record
        return record.state if record and record.state.status != "done" else None

    @cached_property
    def _record(self) -> "Record | None":
        name = tables.current(self._checkout)
        return self._tasks().find(name) if name else None

    def hold(self, *, enforced: bool) -> tuple[str, list[str]]:
        """Follow the task wherever that needs no person. Returns the name and scope that now hold."""
        self._enforced = enforced
        note = self._store.note(self._key) or {"task": "", "scope": [], "open_until": 0}
        task, scope = (self.task.name, list(self.task.scope)) if self.task else ("", [])
        self.held = note["task"], note["scope"]
        is_narrower = not note["scope"] or (task == note["task"] and narrows(scope, note["scope"]))
        if (task, scope) != self.held and (is_narrower or not enforced or time.time() < note["open_until"]):
            self._follow()
        return self.held

    def accept(self) -> None:
        self._follow()
        self._store.set_note(f"{self._key}:switches", {"times": []})

    def is_branch_switch(self, call: Call) -> bool:
        """An agent that changes the branch itself takes the scope along, or it could widen it that way."""
        command = str(call.arguments.get("command")) if call.action == "shell" else ""
        if not (command and re.search(_MOVES_HEAD, command) and re.search(_GIT, command)):
            return False
        return bool(self._store.note(self._key) or self.task)

    def note_branch_switch(self, call: Call) -> None:
        if self.is_branch_switch(call):
            # The one that brought HEAD here must outlast any number of later ones.
            times = self._switch_times()
            kept = {*filter(self._led_here, times), *times[-_MAX_SWITCHES:], time.time()}
            self._store.set_note(f"{self._key}:switches", {"times": sorted(kept)})

    def _switch_times(self) -> list[float]:
        return list((self._store.note(f"{self._key}:switches") or {}).get("times", ()))

    def _led_here(self, asked: float) -> bool:
        # A file's time comes from a coarser clock, and can be a little behind.
        from stilltrue.git import reflog  # Most calls come after no switch of branch.

        delay = reflog.last_switch(self._checkout) - asked
        return -0.05 <= delay <= _CHANGE_SECONDS

    def _applies(self, name: str) -> bool:
        """Return whether a task has a say over the branch that is checked out."""
        from stilltrue.tasks.branches import Branches

        record = self._tasks().find(name)
        if not record or not Branches(self._checkout, record).is_away:
            return True
        return self._enforced and any(map(self._led_here, self._switch_times()))

    def _follow(self) -> None:
        self.held = (self.task.name, list(self.task.scope)) if self.task else ("", [])
        self._store.set_note(self._key, {"task": self.held[0], "scope": self.held[1], "open_until": 0})

    def allow_change(self) -> None:
        """A person has approved a command that changes it, so the next change is followed."""
        if note := self._store.note(self._key):
            self._store.set_note(self._key, note | {"open_until": time.time() + _CHANGE_SECONDS})

    def problems(self, path: str) -> Iterator[str]:
        """Yield why a write is not covered by the task. A path in another worktree is for that one's task."""
        real, root = as_stored(os.path.realpath(path)), os.path.join(self._checkout.root, "")
        if worktree := other_worktree(real, self._checkout.root):
            there = Scope(worktree, self._store, self._tasks)
            there.hold(enforced=self._enforced)
            yield from there.problems(real)
            return
        name, scope = self.held
        inside = real[len(root) :].replace(os.sep, "/")
        if not real.startswith(root) or not (name or self.task):
            return
        if globs.any_overlap(_ALWAYS_IN_SCOPE, [inside]):
            return
        found = []
        task = self.task
        if task and task.scope and not _covers(task.scope, inside) and self._applies(task.name):
            found.append(f"{inside} is outside the scope of the task {task.name}, {', '.join(task.scope)}")
        elif scope and not _covers(scope, inside) and self._applies(name):
            held = f"the scope of {name} that holds {UNTIL_SCOPE_ACCEPTED}"
            found.append(f"{inside} is outside {', '.join(scope)}, {held}")
        found += self._moved
        if found and not places.is_ignored(self._checkout, real):
            yield from found

    @cached_property
    def _moved(self) -> list[str]:
        if not self.task or not self._record:
            return []
        from stilltrue.tasks import snapshots

        snapshot, checkout = self.task.snapshot, self._checkout
        now = snapshots.contents(checkout, dict(snapshot.files))
        moved = [path for path, was in snapshot.files if now[path] != was]
        if moved:
            from stilltrue.tasks.changes import TaskChanges

            work = TaskChanges(checkout, self._record, only=moved)
            moved = [path for path in moved if not work.is_as_written(path)]
        moved += (name for name, was in snapshot.dependencies if snapshots.output(self._tasks(), name) != was)
        if not moved or not self._applies(self.task.name):
            return []
        fix = "see 'stilltrue drift', and re-anchor"
        return [f"{moved[0]} has changed since the snapshot of the task {self.task.name}; {fix}"]


def narrows(new: Sequence[str], old: Sequence[str]) -> bool:
    """Return whether all that the new globs take in is certain to be in the old ones."""
    return bool(new) and all(glob in old or "**" in old or _is_within(glob, old) for glob in new)


def _is_within(glob: str, old: Sequence[str]) -> bool:
    """Try it as paths in which each wildcard stands for something that only a `*` can match."""
    parts = ["**", glob] if glob.startswith("*") and "/" not in glob else glob.split("/")
    fixed = "/".join(takewhile(lambda part: not set(part) & set("*?[{"), parts))
    if fixed and globs.any_overlap(old, [fixed]):
        return True
    if parts.count("**") > 1 or set(glob) & set("[{"):
        return False
    plain = [each for each in old if not set(each) & set("?[")]
    depths = range(max((each.count("/") for each in old), default=0) + 3)
    paths = (
        "/".join(name for part in parts for name in (["*"] * depth if part == "**" else [part]))
        for depth in depths
    )
    return all(globs.any_overlap(plain, [re.sub("[*?]", "\0", path)]) for path in paths if path)


def _covers(scope: Sequence[str], path: str) -> bool:
    """A folder on the way to the scope counts, as it has to be made."""
    return globs.any_overlap(scope, [path]) or any(glob.startswith(f"{path}/") for glob in scope)
