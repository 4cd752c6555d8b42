"""Makes a task current, and leaves it. What happens while it is not current is not its work."""

from collections.abc import Iterator
from contextlib import suppress

from stilltrue.errors import InputError, StilltrueError
from stilltrue.git import Checkout, refs
from stilltrue.git.changes import Changes
from stilltrue.tasks import branches, tables
from stilltrue.tasks.arrival import Arrival, Earlier, Edit, Place, edits_in
from stilltrue.tasks.branches import Branches
from stilltrue.tasks.changes import TaskChanges
from stilltrue.tasks.record import START, Record
from stilltrue.tasks.store import TaskStore

_MAX_STASHES, _MAX_COMMITS = 20, 100


def start(tasks: TaskStore, record: Record, *, counts_uncommitted: bool) -> None:
    checkout, here = tasks.checkout, Arrival(tasks.checkout, record.state.name)
    _note_leaving(tasks)
    changes = Changes(checkout)
    edits = [] if counts_uncommitted else edits_in(changes.uncommitted)
    here.add(Earlier(() if counts_uncommitted else _put_aside(checkout, changes)), edits)
    here.set_place(branches.place_now(checkout, {refs.branch(checkout)}))
    tasks.make_current(record.state.name)


def resume(tasks: TaskStore, record: Record, *, by_name: bool) -> None:
    """Make a task current. It takes this branch if its work can go on here, or when resumed a second time."""
    checkout, name = tasks.checkout, record.state.name
    here, where = Arrival(checkout, name), Branches(checkout, record)
    was_current, place = tables.current(checkout) == name, here.place()
    if was_current and not (by_name and where.may_be_away):
        return
    if not was_current:
        _note_leaving(tasks)
        _note_earlier(tasks, record, here)
    own = where.own if was_current or not place else set(place.branches)
    if where.can_go_on_here() or (was_current and where.can_move_here()):
        if was_current and where.is_away:
            _note_other_work(checkout, record, here)
        own = own | {where.here}
    here.set_place(branches.place_now(checkout, own))
    tasks.make_current(name)


def leave(tasks: TaskStore) -> None:
    _note_leaving(tasks)
    tasks.make_current("")


def _note_leaving(tasks: TaskStore) -> None:
    # Whatever is wrong with a task, it must be possible to leave it.
    with suppress(StilltrueError):
        if record := tasks.find(tables.current(tasks.checkout)):
            work, here = TaskChanges(tasks.checkout, record), Arrival(tasks.checkout, record.state.name)
            earlier = work.foreign.earlier
            try:
                left = () if work.branches.is_away else tuple(work.changed)
            except InputError:
                left = tuple(work.changes.uncommitted)
            here.set_earlier(earlier._replace(left=left))
            here.set_place(branches.place_now(tasks.checkout, work.branches.own))


def _note_earlier(tasks: TaskStore, record: Record, here: Arrival) -> None:
    checkout, first = tasks.checkout, record.events[0]
    changes, earlier = Changes(checkout), here.earlier()
    if not earlier:
        # It may have been at work here before any of this was noted, and then only the files' times tell.
        if first.type == START and first.mine and record.state.branch == refs.branch(checkout):
            return
        earlier = Earlier(_put_aside(checkout, changes))
    left = set(earlier.left)
    committed = (edit for edit in _committed_since(checkout, changes, here.place()) if edit.path not in left)
    edits = (edit for edit in edits_in(changes.uncommitted) if edit.path not in left)
    here.add(Earlier((*earlier.edits, *committed)), edits)


def _note_other_work(checkout: Checkout, record: Record, here: Arrival) -> None:
    """Note what was done on this branch before the task was moved to it."""
    work = TaskChanges(checkout, record)
    earlier, made = work.foreign.earlier, work.branches.commits_made({work.branches.here})
    edits = list(earlier.edits)
    for commit in made[-_MAX_COMMITS:]:
        edits += edits_in(work.changes.between(checkout.commit(f"{commit}^"), commit))
    here.set_earlier(earlier._replace(edits=tuple(edits)))


def _committed_since(checkout: Checkout, changes: Changes, place: Place | None) -> Iterator[Edit]:
    """Yield the edits of commits made here. Others do not count, as a pull may bring the task's own work."""
    made = [entry for entry in place.since(checkout) if entry.is_commit] if place else []
    for entry in made[-_MAX_COMMITS:]:
        yield from edits_in(changes.between(checkout.commit(entry.old), entry.new))


def _put_aside(checkout: Checkout, changes: Changes) -> tuple[Edit, ...]:
    """Return what is in the index and the stashes, and may come back into the work tree."""
    found = [changes.staged()]
    options = ("-g", f"-{_MAX_STASHES}", "--no-show-signature", "--format=%H %P", "refs/stash", "--")
    for row in checkout.text("log", *options, ok=(0, 128)).splitlines():
        stash, made_on, *parts = row.split()
        found.append(changes.between(made_on, stash))
        # A stash's third parent holds its untracked files.
        found += (changes.between("", untracked) for untracked in parts[1:])
    edits = (edit for each in found for edit in edits_in(each))
    in_tree = set(edits_in(changes.uncommitted))
    return tuple(edit for edit in dict.fromkeys(edits) if edit not in in_tree)
