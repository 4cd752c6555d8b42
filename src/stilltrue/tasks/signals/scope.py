"""Finds the files that were changed outside the task's scope."""

from collections.abc import Iterator

from stilltrue.base import globs
from stilltrue.tasks import snapshots, submodules
from stilltrue.tasks.changes import TaskChanges, outside
from stilltrue.tasks.model import Signal
from stilltrue.tasks.signals.inputs import DriftInputs, take_back

_MAX_SIGNALS = 50
_FIX = f"{take_back('changed it')}. If the task needs it, run 'stilltrue task edit --scope GLOB --scope ...'"


def signals(inputs: DriftInputs) -> Iterator[Signal]:
    work, scope, changed = inputs.work, inputs.record.state.scope, inputs.work.changed
    changed = {path: changed[path] for path in work.made(path for path in changed if outside(scope, path))}
    for path in [path for path in changed if globs.any_overlap(scope, [f"{path}/"])]:
        inside = submodules.changed_files(work.tree, inputs.record, path, work.differing[path][0])
        if inside is not None:
            del changed[path]
            changed |= {path: each.how for path, each in inside.items()}
    if inputs.final and scope and not work.branches.is_away:
        changed |= dict.fromkeys(_only_in_commits(work), "changed in a commit")
    # What a dependency delivered in this same checkout is its work.
    others = (record.state for name in inputs.record.state.depends_on if (record := inputs.tasks.find(name)))
    delivered = {tuple(seen) for other in others for seen in other.outputs}
    strays = [path for path in changed if outside(scope, path)]
    if delivered:
        strays = [path for path in strays if (path, snapshots.content(work.checkout, path)) not in delivered]
    evidence = (f"the scope is {', '.join(scope)}",)
    for path in strays[:_MAX_SIGNALS]:
        yield Signal("scope", f"{path} was {changed[path]} outside the scope", evidence, _FIX, path)
    if more := strays[_MAX_SIGNALS:]:
        message = f"{len(more)} more files were changed outside the scope"
        yield Signal("scope", message, tuple(more[:10]), _FIX)


def _only_in_commits(work: TaskChanges) -> list[str]:
    """Return the files that the task has committed a change to, and has put back only in the work tree."""
    undone = work.changes.uncommitted.keys() - work.differing.keys()
    committed = work.changes.between(work.history.start, work.changes.head) if undone else {}
    paths = {path for path in undone & committed.keys() if not work.foreign.explains(path, *committed[path])}
    paths = paths & work.history.files_of(work.history.own) if paths else paths
    taken = work.versions_taken(paths)
    return sorted(p for p in paths if committed[p][1] not in taken.get(p, ()) and not work.is_carrier(p))
