"""Lists the git commands that rewrite history, or remove the means of getting it back."""

import os
from collections.abc import Iterator

from stilltrue.base.paths import join
from stilltrue.gate.catalog.patterns import ANY, possibly
from stilltrue.gate.catalog.records import Harm, Line, Table
from stilltrue.git import refs, refstore
from stilltrue.git.checkout import read_git_file
from stilltrue.shell import Run, rules

_OVERWRITES = "overwrites commits on the remote that others may have"
_REWRITES = ("rewrites every commit that it touches", "try it in a fresh clone")
_DISCARDS = ("discards changes or commits", "save them with the tool's diff or shelve first")
_MOVES = ("moves a branch or tag by force, and may leave its commits unreachable", "use a new name")

RULES: Table = {
    "git": {
        "push -d|--delete|--prune !-n": (
            "deletes branches or tags on the remote",
            "leave them, or let a person delete them",
        ),
        "push -f|--force !-n": (_OVERWRITES, "push to a new branch, or use --force-with-lease"),
        "push --force-with-lease !-n": (_OVERWRITES, "push to a new branch, or add a commit on top"),
        "filter-branch, filter-repo !--analyze, lfs migrate import|export": _REWRITES,
        "reflog expire|delete|drop !-n, gc --prune, prune !-n": (
            "deletes the records by which lost commits are recovered",
            "run plain `git gc`, which keeps the recent ones",
        ),
        "update-ref, symbolic-ref -d|--delete": (
            "moves or deletes a ref with none of git's checks",
            "use `git branch` or `git tag`",
        ),
        "fetch -f|--force * *:* !*refs/remotes/*, fetch * +* !*refs/remotes/*": _MOVES,
        "tag -f": ("moves a tag that others may have fetched", "add a new tag"),
        "tag -d|--delete, fetch -P|--prune-tags": ("deletes tags, which have no reflog", "add a new tag"),
        "notes remove|prune, lfs prune -f|--force": ("deletes what may exist only in this clone", "leave it"),
        "rebase --skip": (
            "drops the commit that is being applied",
            "resolve the conflict and run `git rebase --continue`, or run `git rebase --abort`",
        ),
    },
    "hg sl": {"revert|purge|strip|rollback, update|up -C|--clean": _DISCARDS},
    "svn": {"revert": _DISCARDS},
    "git-filter-repo bfg": {ANY: _REWRITES},
}
_FORCED_MOVES = "branch -f !-d, checkout|worktree -B, switch -C"

JUDGED_IN_CODE = {"git": "moves an existing branch by force"}


def harms(run: Run, line: Line) -> Iterator[Harm]:
    if possibly(_FORCED_MOVES, run) and not _replaces_nothing(run, line):
        yield _MOVES


def _replaces_nothing(run: Run, line: Line) -> bool:
    """Return whether the branch that is forced is certainly new, as in `git checkout -B new`."""
    checkout = line.checkout
    options = rules.read_options("git", list(run.details), True)
    subcommand, *operands = options.operands
    renames = subcommand.value == "branch" and options.has("m", "c")
    names = options.values("B", "C") or (operands[-1:] if renames else operands[:1])
    is_here = run.folder == checkout.root and run.args[0] == subcommand.value != "worktree"
    if not (is_here and names and names[0].value) or options.unlisted:
        return False
    ref = f"refs/heads/{names[0].value}"
    if renames and len(operands) == 1 and refs.branch(checkout) == names[0].value:
        return True
    if refstore.has_reftable(checkout):
        return names[0].value not in refs.names_in(checkout, "refs/heads")
    is_loose = os.path.lexists(join(checkout.common_dir, ref))
    return not is_loose and ref not in read_git_file(checkout.common_dir, "packed-refs").split()
