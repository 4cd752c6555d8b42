"""Finds what has changed since the task's snapshot, among its files, dependencies and issue."""

from collections.abc import Iterator

from stilltrue.errors import StilltrueError
from stilltrue.tasks import snapshots
from stilltrue.tasks.model import Signal
from stilltrue.tasks.signals.inputs import ANCHOR, DriftInputs

_FIX = f"read the change and adjust the plan, then run {ANCHOR}"


def signals(inputs: DriftInputs) -> Iterator[Signal]:
    yield from _files(inputs)
    yield from _dependencies(inputs)
    yield from _issue(inputs)


def _files(inputs: DriftInputs) -> Iterator[Signal]:
    state, checkout = inputs.record.state, inputs.tasks.checkout
    seen = dict.fromkeys(snapshots.matching(checkout, state.watch), "") | dict(state.snapshot.files)
    for path, now in snapshots.contents(checkout, sorted(seen)).items():
        was = seen[path]
        if now == was or inputs.work.is_as_written(path):
            continue
        if not now and inputs.work.tree.unavailable(path):
            yield Signal("unchecked", f"the watched file {path} is not checked out", (), "check it out", path)
            continue
        makers = [name for name, paths in snapshots.outputs(inputs.tasks, state).items() if path in paths]
        what = f"{path}, an output of {makers[0]}," if makers else f"the watched file {path}"
        happened = "has changed" if was and now else "has appeared" if now else "is gone"
        evidence = f"it was {was[:8] or 'absent'} at {state.snapshot.time}, and is {now[:8] or 'absent'}"
        yield Signal("snapshot", f"{what} {happened} since the snapshot", (evidence,), _FIX, path)


def _dependencies(inputs: DriftInputs) -> Iterator[Signal]:
    for name, was in inputs.record.state.snapshot.dependencies:
        other = inputs.tasks.find(name)
        if not other:
            message = f"the dependency {name} is not in this clone"
            yield Signal("unchecked", message, (), "run 'stilltrue sync'")
        elif inputs.final and not was and other.state.status != "done":
            yield Signal("blocked", f"the dependency {name} is not done", (), "finish that first")
        elif (now := snapshots.output(inputs.tasks, name)) != was:
            happened = "has changed its output" if was and now else "was finished" if now else "was reopened"
            evidence = tuple(f"it changed {path}" for path, _ in other.state.outputs[:10])
            message = f"the dependency {name} {happened} since the snapshot"
            yield Signal("snapshot", message, evidence or (f"it is {other.state.status}",), _FIX)


def _issue(inputs: DriftInputs) -> Iterator[Signal]:
    state = inputs.record.state
    if not state.issue:
        return
    if inputs.offline:
        yield Signal("unchecked", "the issue was not read", (state.issue,), "check again with a network")
        return
    from stilltrue.tasks import issues

    try:
        issue = issues.issue(inputs.tasks, state.issue)
    except StilltrueError as error:
        yield Signal("unchecked", "the issue could not be read", (state.issue,), str(error))
        return
    if issue.digest != state.snapshot.issue:
        known = {entry.text for entry in state.criteria}
        new = (f"new criterion: {text}" for text in issue.criteria if text not in known)
        yield Signal("snapshot", "the issue's text has changed since the snapshot", (state.issue, *new), _FIX)
