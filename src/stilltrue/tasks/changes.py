"""Works out what a task has changed in this work tree."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property

from stilltrue.base import budget, globs
from stilltrue.git import Checkout, WorkTree, lines
from stilltrue.git.changes import Changes
from stilltrue.git.filecache import FileCache
from stilltrue.tasks.branches import Branches
from stilltrue.tasks.foreign import Foreign
from stilltrue.tasks.history import History, Version, log, versions_in
from stilltrue.tasks.record import Record

PLAN_FILE, HANDOFF_FILE = "plan.json", "context-handoff.json"
PLAN, HANDOFF = "stilltrue.plan", "stilltrue.handoff"
_OUTBOX = ".stilltrue/outbox"
_COST_OF_A_BYTE = 1 / 50_000


class TaskChanges:
    def __init__(
        self, checkout: Checkout, record: Record, *, final: bool = False, only: Collection[str] = ()
    ) -> None:
        """With `only`, the rest of the work tree is not looked at, and must not be asked about."""
        self._final = final
        self.checkout = checkout
        self.state = record.state
        self.tree = WorkTree(checkout)
        self.changes = Changes(checkout, only)
        self.branches = Branches(checkout, record, self.changes)
        self.foreign = Foreign(checkout, record, self.changes, self.branches)

    @cached_property
    def history(self) -> History:
        return History(self.checkout, self.state, self.changes.head)

    @cached_property
    def changed(self) -> dict[str, str]:
        """Map each path that the task may have changed to `added`, `deleted` or `modified`.

        Telling a cherry-pick from the task's work takes longer, and is left to `made`.
        """
        found = {}
        for path, (old, new) in self.differing.items():
            if not self.foreign.explains(path, old, new):
                was_there = old or any(edit.new for edit in self.foreign.edits(path, old))
                edited = "modified" if new else "deleted"
                found[path] = edited if was_there else "added"
        return found

    @cached_property
    def differing(self) -> dict[str, tuple[str, str]]:
        """Return the old and new contents of each path that differs from the start and the merged base."""
        history, changes = self.history, self.changes
        found = since_start = changes.since(history.start)
        for at, point in enumerate(history.merged):
            # What the branch held before the task began also differs from the base, and is not the task's.
            earlier = changes.between(self.checkout.merge_base(point, history.start or point), history.start)
            touched = history.files_of(history.own) | changes.uncommitted.keys() if earlier else set()
            found = {
                path: sides
                for path, sides in changes.since(point).items()
                if (path not in earlier or (path in touched and path in since_start))
                and (not at or path in found)
            }
        found = {**found, **{path: since_start[path] for path in self.landed if path in since_start}}
        if self.branches.is_away:
            found = {path: since_start[path] for path in self.delivered if path in since_start}
        return {path: sides for path, sides in sorted(found.items()) if not self.is_carrier(path)}

    def made(self, paths: Iterable[str]) -> list[str]:
        """Return those of some paths in which the task has a change of its own."""
        paths = [path for path in paths if path in self.changed]
        taken, mixed = self.versions_taken(paths), {}
        for path in paths:
            old = self.differing[path][0]
            edits = self.foreign.edits(path, old)
            # Git merges an earlier edit into a file that has changed since, as when a stash is popped.
            if path in taken or any(edit.old != old for edit in edits):
                mixed[path] = [*taken.get(path, ()), *(edit.new for edit in edits)]
        contents = (each for path, versions in mixed.items() for each in (self.differing[path][0], *versions))
        counts = self.foreign.lines(contents)
        return [path for path in paths if path not in mixed or not self._is_mix(path, mixed[path], counts)]

    def versions_taken(self, paths: Collection[str]) -> dict[str, list[str]]:
        """Return the contents that other commits gave some paths, and that git may have mixed in here."""
        history, head = self.history, self.changes.head
        if not paths or not head or self.branches.is_away:
            return {}
        paths, found = set(paths), dict[str, list[str]]()
        tips = [tip for tip in history.tips if tip != head]
        if tips and (theirs := versions_in(self.checkout, [*tips, f"^{head}"], paths)):
            ours = versions_in(self.checkout, [head, *(f"^{tip}" for tip in tips)], theirs)
            for path, versions in theirs.items():
                for version in versions:
                    # If this branch had it first, it is the base that took it.
                    same = (each for each in ours.get(path, ()) if each.content == version.content)
                    if version.commit not in self.state.commits and all(e.time >= version.time for e in same):
                        found.setdefault(path, []).append(version.content)
        more: list[tuple[str, list[Version]]] = []
        if history.merged and history.start:
            before = [history.start, *(f"^{point}" for point in history.merged)]
            more += versions_in(self.checkout, before, paths - self.landed).items()
        # If a task ends with nothing done in its scope, the branch that looked like a hotfix was its work.
        or_guessed = not self._final or not all(outside(self.state.scope, path) for path in self.changed)
        if elsewhere := self.branches.commits_elsewhere(or_guessed=or_guessed):
            more += versions_in(self.checkout, ["--no-walk", *elsewhere], paths).items()
        for path, versions in more:
            found.setdefault(path, []).extend(version.content for version in versions)
        return found

    def _is_mix(self, path: str, versions: list[str], counts: Mapping[str, Counter[str]]) -> bool:
        """Return whether every line that a file has gained or lost is one that some of these versions has."""
        old, new = self.differing[path]
        if new in versions:
            return True
        file = self.tree.read(path)
        if not file or old not in counts or new[:6] not in {each[:6] for each in (old, *versions)}:
            return False
        before, now = counts[old], lines.counted(lines.of(file.data))
        others = [counts[each] for each in versions if each and each in counts]
        gained = sum((other - before for other in others), Counter[str]())
        lost = sum((before - other for other in others), Counter[str]())
        return now != before and now - before <= gained and before - now <= lost

    @cached_property
    def delivered(self) -> set[str]:
        """Return the files whose changes by the task are here, although this branch is not the task's."""
        history, state = self.history, self.state
        made = self.branches.commits_made(self.branches.own)
        own = {*made, *state.commits}
        found = history.files_of([c for c in history.commits if c.id in own or state.name in c.tasks])
        tips = {*self.branches.tips, *map(self.checkout.commit, made[-1:]), history.last_elsewhere}
        for tip in filter(None, tips):
            hidden = (f"^{each}" for each in (self.changes.head, history.start) if each)
            found |= history.files_of(log(self.checkout, tip, *hidden)) - self.changes.since(tip).keys()
        return found

    @cached_property
    def landed(self) -> set[str]:
        """Return the files whose changes by the task the base branch has too, by a merge or a squash."""
        history = self.history
        found = history.files_of([commit for commit in history.own if commit.id in history.in_base])
        if history.merged and (last := history.last_elsewhere):
            made = history.files_of(log(self.checkout, last, *(f"^{each}" for each in history.merged)))
            found |= made - self.changes.since(last).keys()
        return found

    def is_as_written(self, path: str) -> bool:
        """Return whether only stilltrue's own commands have changed a file since the task began."""
        writes = [write for write in self.foreign.writes if write.path == path]
        if not writes or self.changes.contents([path])[path] != writes[-1].new:
            return False
        if (start := self.state.snapshot.commit) and not self.checkout.commit(start):
            return False
        at_start = self.changes.since(start).get(path)
        return not at_start or self.foreign.explains(path, *at_start)

    def code_without(self, paths: Iterable[str], instead: Mapping[str, str] | None = None) -> str:
        """Return a digest of the contents of every other file that git tracks or would add."""
        carriers = filter(self.is_carrier, (PLAN_FILE, HANDOFF_FILE, *self.changes.uncommitted))
        left_out = {path for path in (*carriers, *paths) if not path.startswith(f"{_OUTBOX}/")}
        return self.changes.tree_id({_OUTBOX, *left_out}, instead)

    def differs_from(self, commit: str) -> bool:
        return not self.checkout.commit(commit) or not all(map(self.is_carrier, self.changes.since(commit)))

    def is_carrier(self, path: str) -> bool:
        """Return whether a file only carries a task or its events, and so is no part of the work."""
        if path.startswith(f"{_OUTBOX}/"):
            return path.endswith(".jsonl")
        return self.is_document(path)

    def is_document(self, path: str) -> bool:
        if not path.endswith(".json"):
            return False
        return bool(self._documents[path]) if path in self._documents else self._reads_as_document(path)

    @cached_property
    def _documents(self) -> dict[str, str]:
        """Map each uncommitted JSON file to whether it is a document, since there can be thousands."""
        paths = [path for path in self.changes.uncommitted if path.endswith(".json")]
        if self.changes.only or not paths:
            return {}
        return FileCache(self.checkout, "documents").values(
            paths,
            lambda missing: ((path, "yes" if self._reads_as_document(path) else "") for path in missing),
        )

    def _reads_as_document(self, path: str) -> bool:
        file = self.tree.read(path)
        budget.spend(len(file.data) * _COST_OF_A_BYTE if file else 0)
        return bool(file and is_document(file.data))


def is_document(data: bytes) -> bool:
    try:
        return b"stilltrue." in data.replace(b"\0", b"") and json.loads(data)["format"] in (PLAN, HANDOFF)
    except (ValueError, LookupError, TypeError, RecursionError):
        return False


def outside(scope: Collection[str], path: str) -> bool:
    """Return whether a path is outside a scope. A task with no scope has nothing outside it."""
    return bool(scope) and not any(globs.matches(glob, path) for glob in scope)
