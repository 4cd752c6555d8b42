"""Remembers whether a task is worked on here, so that hooks need not ask git again until something moves."""

import os
from typing import NamedTuple

from stilltrue.base import budget, digests, files
from stilltrue.git import Checkout, refs, statefiles
from stilltrue.tasks.record import Record, id_of

_NAME = "standing"
_OF_WORKTREE = ("HEAD", "logs/HEAD", "MERGE_HEAD", "reftable")
_OF_CLONE = ("config", "FETCH_HEAD", "logs/refs/stash", "packed-refs", "refs/heads", "reftable", "shallow")


class Standing(NamedTuple):
    key: str
    """A digest of the task and of where the branches stand."""
    way_back: str = ""
    """What to do to work on the task, if this branch is other work."""
    is_likely_away: bool = False
    """This also depends on the work tree, so it is as the last look for drift found it."""


def of(checkout: Checkout, record: Record) -> Standing:
    now = key(checkout, record)
    if (saved := statefiles.load(checkout, _NAME, Standing)) and saved.key == now:
        return saved
    from stilltrue.tasks.branches import Branches

    # No brief can do without this. It takes a few short git processes at most, and reads no work tree.
    with budget.unmetered():
        branches = Branches(checkout, record)
        found = Standing(now, branches.way_back if branches.is_away else "", branches.is_away)
    save(checkout, found)
    return found


def save(checkout: Checkout, standing: Standing) -> None:
    statefiles.save(checkout, _NAME, standing)


def key(checkout: Checkout, record: Record) -> str:
    state = record.state
    place = os.path.join("stilltrue", f"task-{id_of(state.name)}-place.json")
    return digests.of_parts(
        record.heads,
        len(record.events),
        refs.branch(checkout),
        refs.head(checkout),
        [refs.tips(checkout, name) for name in (state.base, state.branch)],
        files.stamp(checkout.git_dir, (*_OF_WORKTREE, place)),
        files.stamp(checkout.common_dir, _OF_CLONE),
    )
