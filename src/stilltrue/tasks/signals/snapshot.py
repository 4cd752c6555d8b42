"""What the task relies on has changed since its snapshot: files, other tasks, or its issue."""

from collections.abc import Iterator

from stilltrue.errors import StilltrueError
from stilltrue.tasks import snapshots
from stilltrue.tasks.model import Signal
from stilltrue.tasks.signals import ANCHOR, DriftInputs

_FIX = f"read the change and adjust the plan, then run {ANCHOR}"


def signals(look: DriftInputs) -> Iterator[Signal]:
    yield from _files(look)
    yield from _dependencies(look)
    yield from _issue(look)


def _files(look: DriftInputs) -> Iterator[Signal]:
    state, checkout = look.record.state, look.tasks.checkout
    seen = dict.fromkeys(snapshots.matching(checkout, state.watch), "") | dict(state.snapshot.files)
    for path, was in sorted(seen.items()):
        now = snapshots.content(checkout, path)
        if now == was or look.work.is_as_written(path):
            continue
        if not now and look.work.tree.unavailable(path):
            yield Signal("unchecked", f"the watched file {path} is not checked out", (), "check it out", path)
            continue
        makers = [name for name, paths in snapshots.outputs(look.tasks, state).items() if path in paths]
        what = f"{path}, an output of {makers[0]}," if makers else f"the watched file {path}"
        happened = "has changed" if was and now else "has appeared" if now else "is gone"
        evidence = f"it was {was[:8] or 'absent'} at {state.snapshot.time}, and is {now[:8] or 'absent'}"
        yield Signal("snapshot", f"{what} {happened} since the snapshot", (evidence,), _FIX, path)


def _dependencies(look: DriftInputs) -> Iterator[Signal]:
    for name, was in look.record.state.snapshot.dependencies:
        other = look.tasks.find(name)
        if not other:
            yield Signal(
                "unchecked", f"the dependency {name} is not in this clone", (), "run 'stilltrue sync'"
            )
        elif look.final and not was and other.state.status != "done":
            yield Signal("blocked", f"the dependency {name} is not done", (), "finish that first")
        elif (now := snapshots.output(look.tasks, name)) != was:
            happened = "has changed its output" if was and now else "was finished" if now else "was reopened"
            evidence = tuple(f"it changed {path}" for path, _ in other.state.outputs[:10])
            message = f"the dependency {name} {happened} since the snapshot"
            yield Signal("snapshot", message, evidence or (f"it is {other.state.status}",), _FIX)


def _issue(look: DriftInputs) -> Iterator[Signal]:
    state = look.record.state
    if not state.issue:
        return
    if look.offline:
        yield Signal("unchecked", "the issue was not read", (state.issue,), "check again with a network")
        return
    from stilltrue.tasks import online

    try:
        issue = online.issue(look.tasks, state.issue)
    except StilltrueError as error:
        yield Signal("unchecked", "the issue could not be read", (state.issue,), str(error))
        return
    if issue.digest != state.snapshot.issue:
        known = {entry.text for entry in state.criteria}
        new = (f"new criterion: {text}" for text in issue.criteria if text not in known)
        yield Signal("snapshot", "the issue's text has changed since the snapshot", (state.issue, *new), _FIX)
