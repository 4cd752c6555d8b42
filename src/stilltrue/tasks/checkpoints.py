"""Records where the work stood in git, which also tells other clones which commits are the task's."""

from contextlib import suppress

from stilltrue.base import budget, clock, fields
from stilltrue.errors import InputError
from stilltrue.git import refs
from stilltrue.tasks.record import CHECKPOINT, Hop, Record
from stilltrue.tasks.store import TaskStore

_MAX_COMMITS = 1000


def take(tasks: TaskStore, record: Record, note: str) -> Record:
    head = refs.head(tasks.checkout)
    return tasks.write("checkpoint", record, commit=head, note=note, **references(tasks, record))


def take_if_due(tasks: TaskStore, record: Record, note: str) -> bool:
    """Take a checkpoint unless nothing has happened, or this may be another branch.

    Return False if the budget ran out and `finish` has the rest to do. Where it is plain that the branch is
    the task's, the checkpoint is stored all the same, and only its references are missing.
    """
    head = refs.head(tasks.checkout)
    has_moved = head != commit_of(record)
    if not has_moved and record.events[-1].type == CHECKPOINT:
        return True
    from stilltrue.tasks.branches import Branches

    change = None
    try:
        if Branches(tasks.checkout, record).may_be_away:
            return True
        with suppress(budget.Spent):
            change = references(tasks, record) if has_moved else {}
        with budget.unmetered():
            tasks.write("checkpoint", record, commit=head, note=note, **(change or {}))
    except budget.Spent:
        return False
    return change is not None


def finish(tasks: TaskStore, record: Record, note: str) -> None:
    """Store what `take_if_due` could not."""
    from stilltrue.tasks.branches import Branches

    take_if_due(tasks, record, note)
    record = tasks.get(record.state.name)
    if not Branches(tasks.checkout, record).may_be_away and (change := references(tasks, record)):
        tasks.write("commits", record, **change)


def commit_of(record: Record) -> str:
    last = record.checkpoint
    return fields.optional(last.data, "commit", str, "") if last else record.state.snapshot.commit


def references(tasks: TaskStore, record: Record) -> dict[str, object]:
    """Return what is not recorded yet: the task's branch, its commits, and what in those is not its work."""
    from stilltrue import screen
    from stilltrue.tasks import foreign, validation
    from stilltrue.tasks.changes import TaskChanges

    state, work = record.state, TaskChanges(tasks.checkout, record)
    branch = validation.plain_branch(refs.branch(tasks.checkout))
    has_own_branch = state.branch not in ("", state.base)
    if work.branches.is_away or (has_own_branch and branch == state.base):
        return {}
    try:
        past = work.history
        new = [commit.id for commit in reversed(past.own[:_MAX_COMMITS]) if commit.id not in state.commits]
        inherited = work.foreign.committed(work.changes.between(past.start, work.changes.head))
    except InputError:
        return {}
    inherited = [seen for seen in inherited if seen.name.isprintable() and not screen.find(seen.name)]
    found = {
        "commits": new,
        "branch": branch if branch not in (state.branch, state.base) else "",
        foreign.SHARED: inherited[: validation.MAX_FILES // 5],
    }
    return {key: value for key, value in found.items() if value}


def hop(tasks: TaskStore, action: str, surface: str = "") -> Hop:
    from stilltrue.tasks.validation import plain_branch

    branch, now = plain_branch(refs.branch(tasks.checkout)), clock.iso(clock.real())
    return Hop(now, action, surface or tasks.workspace.agent, tasks.by, branch, refs.head(tasks.checkout))
