"""Finds the base branch's changes to files that the task changes or watches, and that HEAD lacks."""

from collections.abc import Iterator

from stilltrue.base import globs
from stilltrue.git import refs
from stilltrue.tasks import history
from stilltrue.tasks.model import Signal
from stilltrue.tasks.signals.inputs import ANCHOR, DriftInputs

_MAX_SIGNALS = 20


def signals(inputs: DriftInputs) -> Iterator[Signal]:
    state, checkout, past = inputs.record.state, inputs.tasks.checkout, inputs.work.history
    if state.base and not past.tips and state.snapshot.base and refs.branch(checkout) != state.base:
        fix = f"run 'git fetch origin {state.base}:refs/remotes/origin/{state.base}'"
        yield Signal("unknown", f"the base branch {state.base} is not in this clone", (), fix)
    if not state.base and refs.remote(checkout):
        fix = "name it with 'stilltrue task edit --base BRANCH'"
        yield Signal("unchecked", "the task has no base branch to compare with", (), fix)
    last = "".join(state.commits[-1:])
    if last and not past.holds(last) and not past.own and not inputs.work.landed:
        fix = f"pull it, or switch to {state.branch or 'its branch'}"
        yield Signal("unchecked", f"the task's work, up to {last[:8]}, is not in HEAD", (), fix)
    if not past.descends and not past.commits:
        message = "HEAD is behind the commit that the task started from"
        fix = f"run 'git pull', or switch to {state.branch or 'the branch that has it'}"
        yield Signal("snapshot", message, (f"that commit is {past.start[:12]}",), fix)
    found: dict[str, Signal] = {}
    for tip in past.tips:
        if tip in state.snapshot.base or not inputs.work.changes.head:
            continue
        for path in _overlap(inputs, tip)[:_MAX_SIGNALS]:
            commits = history.log(checkout, tip, f"^{inputs.work.changes.head}", paths=[path])
            copied = history.picked(checkout, inputs.work.changes.head, tip, path)
            if others := [each for each in commits if each.id not in copied and not past.claims(each)]:
                verb = "changes" if path in inputs.work.changed else "watches"
                message = f"{state.base} has changed {path}, which the task {verb}"
                evidence = tuple(f"{commit.id[:8]} {commit.subject}" for commit in others[:3])
                fix = f"merge or rebase on {state.base}, or accept that with {ANCHOR}"
                found[path] = Signal("base", message, evidence, fix, path)
    yield from found.values()


def _overlap(inputs: DriftInputs, tip: str) -> list[str]:
    state, work = inputs.record.state, inputs.work
    theirs = work.changes.between(work.history.fork_point(tip), tip)
    paths = {*work.made(theirs), *(path for path in theirs if globs.any_overlap(state.watch, [path]))}
    if not paths:
        return []
    for accepted in filter(work.checkout.commit, state.snapshot.base):
        paths &= work.changes.between(accepted, tip).keys()
    # A file that is the same on both sides, as after a squash merge, has nothing to take in.
    return sorted(paths & work.changes.since(tip).keys()) if paths else []
