"""Records where the work stood in git, which also tells other clones which commits are the task's."""

from stilltrue.base import clock, fields
from stilltrue.errors import InputError
from stilltrue.git import refs
from stilltrue.tasks.branches import Branches
from stilltrue.tasks.record import CHECKPOINT, Hop, Record
from stilltrue.tasks.store import TaskStore

_MAX_COMMITS = 1000


def take(tasks: TaskStore, record: Record, note: str, *, always: bool = True) -> Record:
    """Take a checkpoint. Unless `always`, skip it if nothing has happened, or on another branch."""
    head = refs.head(tasks.checkout)
    has_moved = head != commit_of(record)
    if not always and not has_moved and record.events[-1].type == CHECKPOINT:
        return record
    if not always and Branches(tasks.checkout, record).may_be_away:
        return record
    change = references(tasks, record) if has_moved or always else {}
    return tasks.write("checkpoint", record, commit=head, note=note, **change)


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
