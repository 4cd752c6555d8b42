"""Starts a task, and changes what it is to do."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from stilltrue.base import globs
from stilltrue.errors import InputError, warn
from stilltrue.git import refs
from stilltrue.github.links import Link
from stilltrue.tasks import checks, current, issues, snapshots, validation
from stilltrue.tasks.record import LISTS, Entry, Record, State
from stilltrue.tasks.store import TaskStore


def start(tasks: TaskStore, name: str, given: Mapping[str, Any], since: str) -> Record:
    """Start a task. `given` has fields of its state, with steps and criteria as texts."""
    checkout, issue = tasks.checkout, issues.issue(tasks, given["issue"]) if given.get("issue") else None
    name = validation.name(name.strip() or (f"issue-{issue.number}" if issue else ""))
    if issue:
        criteria = [*given.get("criteria", ()), *issue.criteria]
        goal, request = given.get("goal") or issue.title, given.get("request") or issue.body
        given = {**given, "goal": goal, "request": request, "criteria": criteria, "issue": issue.url}
    if not given.get("goal", "").strip():
        raise InputError("a task needs a goal; give one, or an issue to take it from")
    branch = validation.plain_branch(refs.branch(checkout))
    blank = State(name, base=validation.plain_branch(refs.default_branch(checkout)), branch=branch)
    state = blank._replace(**_cleaned(tasks, blank, {key: value for key, value in given.items() if value}))
    commit = checkout.require_commit(since) if since else checkout.commit()
    state = state._replace(snapshot=snapshots.take(tasks, state, commit, issue.digest if issue else ""))
    with tasks.exclusively():
        if tasks.find(name):
            advice = "'stilltrue task resume' it, or choose another name"
            raise InputError(f"there is already a task '{name}'; {advice}")
        record = tasks.write("start", name, **{key: value for key, value in state._asdict().items() if value})
    current.start(tasks, record, counts_uncommitted=bool(since))
    return record


def edit(tasks: TaskStore, name: str, given: Mapping[str, Any], reason: str) -> Record:
    """Add steps and criteria, and replace any other field."""
    if not given:
        raise InputError("nothing to change; give a goal, a step, a scope or another field")
    issue = issues.issue(tasks, given["issue"]) if given.get("issue") else None
    if issue:
        given = {**given, "issue": issue.url, "criteria": [*given.get("criteria", ()), *issue.criteria]}
    with tasks.exclusively():
        record = tasks.get(name)
        old, change = record.state, _cleaned(tasks, record.state, given)
        new = old._replace(**{key: value for key, value in change.items() if key not in LISTS})
        if new._replace(goal=old.goal, request=old.request, require=old.require, pull=old.pull) != old:
            change["snapshot"] = snapshots.extend(tasks, old, new, issue.digest if issue else "")
        return tasks.write("edit", record, **change, note=reason)


def added(existing: Sequence[Entry], texts: Sequence[str], *, repeats: bool = False) -> tuple[Entry, ...]:
    """Return entries for new texts. The same text is the same entry, unless it `repeats`, as a step may."""
    new: list[Entry] = []
    for text in map(tidy, texts):
        same = [entry for entry in (*existing, *new) if entry.text == text]
        if repeats or all(entry.state == "dropped" for entry in same):
            new.append(Entry(text, repeat=len(same)))
    if len(existing) + len(new) > validation.MAX_ENTRIES:
        raise InputError(f"a task can have {validation.MAX_ENTRIES} entries of one kind; split it")
    return tuple(new)


def tidy(text: str) -> str:
    return text.replace("\r\n", "\n").strip()


def _cleaned(tasks: TaskStore, state: State, given: Mapping[str, Any]) -> dict[str, Any]:
    change: dict[str, Any] = {}
    for key, value in given.items():
        if key in ("steps", "criteria"):
            change[key] = added(getattr(state, key), value, repeats=key == "steps")
        elif isinstance(value, str):
            change[key] = tidy(value)
        else:
            clean = _CLEANERS[key]
            change[key] = tuple(dict.fromkeys(clean(tasks, each.strip()) for each in value if each.strip()))
    if change.get("pull"):
        change["pull"] = Link.of(change["pull"], "pull").url
    if base := change.get("base"):
        names = (base, base.removeprefix("origin/").removeprefix("upstream/"))
        known = [n for n in names if refs.tips(tasks.checkout, n) or n == refs.branch(tasks.checkout)]
        if not known:
            raise InputError(f"there is no branch '{base}' here or on the remote; fetch it, or name another")
        change["base"] = known[0]
    # A check that a synced task already requires may stay, although this config lacks it.
    checks.refuse_unknown(tasks, [name for name in change.get("require", ()) if name not in state.require])
    _refuse_cycle(tasks, state.name, change.get("depends_on", ()))
    return change


def _watched(tasks: TaskStore, pattern: str) -> str:
    workspace, ((pattern,),) = tasks.workspace.where([pattern])
    folder = workspace.folder
    is_glob = any(mark in pattern for mark in "*?[{") and not os.path.exists(os.path.join(folder, pattern))
    pattern = globs.clean(pattern if is_glob else workspace.checkout.relative(pattern, folder) or ".")
    if not any(snapshots.matching(tasks.checkout, [pattern])):
        warn(f"{pattern} matches no file now; one that appears will count as drift")
    return pattern


def _scoped(tasks: TaskStore, glob: str) -> str:
    workspace, ((glob,),) = tasks.workspace.where([glob])
    glob, folder, root = globs.clean(glob), workspace.folder, workspace.checkout.root
    first = glob.partition("/")[0]
    if os.path.exists(os.path.join(folder, first)) and not os.path.exists(os.path.join(root, first)):
        warn(f"a scope counts from the repository's root, so {glob} does not mean the one in this folder")
    return glob


_CLEANERS: dict[str, Callable[[TaskStore, str], str]] = {
    "scope": _scoped,
    "watch": _watched,
    "require": lambda tasks, name: validation.name(name),
    "depends_on": lambda tasks, name: tasks.get(name).state.name,
}


def _refuse_cycle(tasks: TaskStore, name: str, depends_on: Sequence[str]) -> None:
    waiting, seen = list(depends_on), set()
    while waiting:
        if (other := waiting.pop()) == name:
            raise InputError(f"'{name}' would depend on itself, and never be ready")
        if other not in seen and (record := tasks.find(other)):
            seen.add(other)
            waiting += record.state.depends_on
