"""Reads a merge queue's event, and shows each pull request in it as it would be on its own."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from stilltrue.base import fields
from stilltrue.errors import InputError
from stilltrue.git import Checkout
from stilltrue.github import actions

_FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules")
_IDENTITY = ("-c", "user.name=stilltrue", "-c", "user.email=stilltrue@localhost")


class Group(NamedTuple):
    """This is what the queue is about to merge: a pull request, and those ahead of it."""

    commit: str
    base: str
    branch: str
    parent: str
    repository_url: str

    @classmethod
    def of(cls, event: fields.Json) -> "Group | None":
        if not event.get("merge_group"):
            return None
        group = fields.required(event, "merge_group", dict)
        return cls(
            commit=fields.required(group, "head_sha", str),
            base=fields.required(group, "base_ref", str).removeprefix("refs/heads/"),
            branch=fields.optional(group, "head_ref", str, ""),
            parent=fields.optional(group, "base_sha", str, ""),
            repository_url=fields.optional(
                fields.optional(event, "repository", dict, {}), "html_url", str, ""
            ),
        )

    @property
    def base_ref(self) -> str:
        return f"refs/remotes/origin/{self.base}"


class Entry(NamedTuple):
    """This is one pull request in the queue, whose changes lead from `parent` to `commit`."""

    number: str
    parent: str
    commit: str


def entries(git: Checkout, group: Group) -> list[Entry]:
    """Return the group's pull requests that the base branch lacks, first to last.

    A queue may be set to merge them all if the last one passes. An event names only that one, and the queue's
    other branches name the rest.
    """
    found: list[Entry] = []
    commit, branches = group.commit, {group.commit: group.branch}
    while not is_merged(git, group, commit):
        if commit not in branches:
            pattern = f"refs/heads/gh-readonly-queue/{group.base}/*"
            branches |= dict(row.split() for row in git.text("ls-remote", "origin", pattern).splitlines())
        number, parent = actions.queued(branches.get(commit, ""))
        parent = git.commit(parent) or (git.commit(group.parent) if commit == group.commit else "")
        if not number or parent in ("", commit) or git.merge_base(parent, commit) != parent:
            # The pull request ahead may have been merged meanwhile, and its branch deleted.
            git.run(*_FETCH, "origin", f"+refs/heads/{group.base}:{group.base_ref}")
            if is_merged(git, group, commit):
                break
            raise InputError(
                f"the merge queue has no branch that says which pull request {commit[:12]} is from; "
                "add the pull request to the queue again"
            )
        found.append(Entry(number, parent, commit))
        commit = parent
    return found[::-1]


@contextmanager
def checked_out(git: Checkout, group: Group, entry: Entry) -> Iterator[str]:
    """Yield a worktree with the merge commit that a pull request would have once those ahead are merged.

    The queue's own commit will not do, since a squash or a rebase leaves out the commits that a task knows.
    Meanwhile the base branch stands at the entry's parent, so the changes ahead count as the base's.
    """
    git.run(*_FETCH, "origin", f"refs/pull/{entry.number}/head")
    parents = ("-p", entry.parent, "-p", git.require_commit("FETCH_HEAD"))
    merge = git.text(*_IDENTITY, "commit-tree", *parents, "-m", "Merge", f"{entry.commit}^{{tree}}")
    tip = git.require_commit(group.base_ref)
    with tempfile.TemporaryDirectory() as scratch:
        folder = os.path.join(scratch, "queued")
        git.run("-c", f"core.hooksPath={os.devnull}", "worktree", "add", "--quiet", "--detach", folder, merge)
        try:
            git.run("update-ref", group.base_ref, entry.parent)
            yield folder
        finally:
            git.run("update-ref", group.base_ref, tip)
            git.run("worktree", "remove", "--force", folder)


def is_merged(git: Checkout, group: Group, commit: str) -> bool:
    base = git.commit(group.base_ref) or git.commit(f"refs/heads/{group.base}")
    return bool(base) and git.merge_base(commit, base) == commit
