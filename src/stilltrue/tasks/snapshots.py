"""Takes a snapshot of what a task relies on: watched files, the tasks that it depends on, and the base."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from stilltrue.base import budget, clock, digests, globs, textfile
from stilltrue.errors import InputError
from stilltrue.git import Checkout, refs
from stilltrue.tasks.record import Seen, Snapshot, State, live
from stilltrue.tasks.store import TaskStore

_COST_OF_A_FILE, _COST_OF_A_BYTE = 1, 1 / 20_000


def take(tasks: TaskStore, state: State, commit: str, issue: str) -> Snapshot:
    """Take a snapshot now. `issue` is the digest of the issue's text."""
    return Snapshot(
        commit,
        clock.iso(clock.real()),
        tuple(refs.tips(tasks.checkout, state.base)),
        tuple(Seen(path, content(tasks.checkout, path)) for path in watched(tasks, state)),
        issue,
        tuple(Seen(name, output(tasks, name)) for name in state.depends_on),
    )


def extend(tasks: TaskStore, old: State, new: State, issue: str) -> Snapshot:
    """Extend the snapshot of a task that relies on new things. What it had already stays as it was."""
    was, now = old.snapshot, take(tasks, new, old.snapshot.commit, issue)
    files, dependencies = dict(was.files), dict(was.dependencies)
    paths = {*dict(now.files), *(path for path in files if globs.any_overlap(new.watch, [path]))}
    fresh = {path: seen for path, seen in now.files if not globs.any_overlap(old.watch, [path])}
    return was._replace(
        base=was.base if new.base == old.base else now.base,
        files=tuple(Seen(path, files.get(path, fresh.get(path, ""))) for path in sorted(paths)),
        issue=was.issue if new.issue == old.issue else issue,
        dependencies=tuple(Seen(name, dependencies.get(name, seen)) for name, seen in now.dependencies),
    )


def watched(tasks: TaskStore, state: State) -> list[str]:
    """Return the watched files, and those that its dependencies made and it is not to change itself."""
    made = (path for paths in outputs(tasks, state).values() for path in paths)
    return sorted({*matching(tasks.checkout, state.watch), *made})


def outputs(tasks: TaskStore, state: State) -> dict[str, list[str]]:
    found = (record.state for name in state.depends_on if (record := tasks.find(name)) and state.scope)
    return {
        each.name: [p for p, _ in each.outputs if p and not globs.any_overlap(state.scope, [p])]
        for each in found
    }


def output(tasks: TaskStore, name: str) -> str:
    """Return a digest of what a task has delivered, which is empty until it is done."""
    record = tasks.find(name)
    if not record or record.state.status != "done":
        return ""
    decisions = sorted((entry.text, entry.forbid) for _, entry in live(record.state.decisions))
    return digests.of_parts(list(map(tuple, record.state.outputs)), decisions)


def matching(checkout: Checkout, patterns: Sequence[str]) -> Iterable[str]:
    """Return the files that match. One that is named outright counts even if git ignores it."""
    files = [each for each in patterns if os.path.isfile(os.path.join(checkout.root, each))]
    rest = [each for each in patterns if each not in files]
    folders = {re.sub(r"[^/]*[*?\[{].*", "", each) or "." for each in rest}
    literal = (f":(literal){folder}" for folder in folders)
    listed = checkout.names("ls-files", "-z", "-co", "--exclude-standard", "--", *literal) if rest else []
    return [*files, *(textfile.escaped(path) for path in listed if globs.any_overlap(rest, [path]))]


def contents(checkout: Checkout, paths: Iterable[str], list_name: str = "watched") -> dict[str, str]:
    """Return `content` for each path, without reading again what has not changed since this list was read."""
    if not (paths := list(paths)):
        return {}
    from stilltrue.git.filecache import FileCache

    def of_files(missing: list[str]) -> Iterable[tuple[str, str]]:
        # A folder's stamp says nothing of what is in its files, and no digest means that reading failed.
        files = (path for path in missing if os.path.isfile(os.path.join(checkout.root, path)))
        return ((path, digest) for path in files if (digest := content(checkout, path)))

    known = FileCache(checkout, list_name).values(paths, of_files)
    return {path: known.get(path) or content(checkout, path) for path in paths}


def content(checkout: Checkout, path: str) -> str:
    """Return a digest that is the same whichever line ends a checkout has. Empty if there is no such file."""
    with suppress(OSError, InputError, ValueError):
        real = os.path.join(checkout.root, checkout.relative(path, checkout.root))
        if path and os.path.exists(os.path.join(real, ".git")):
            from stilltrue.git.changes import Changes

            return Changes(Checkout.find(real)).tree_id()[:24]
        if os.path.isfile(real):
            budget.spend(_COST_OF_A_FILE + os.path.getsize(real) * _COST_OF_A_BYTE)
            import hashlib

            found = hashlib.sha256()
            with open(real, "rb") as file:
                while lines := file.readlines(2**20):
                    found.update(b"".join(lines).replace(b"\r\n", b"\n"))
            return found.hexdigest()[:24]
    return ""
