"""Contracts and settings that are neither on the default branch nor accepted by a person."""

import os
import re
from contextlib import closing
from typing import Any

from stilltrue import config
from stilltrue.base.fields import Json
from stilltrue.gate import pinning, pins
from stilltrue.gate.contract.model import FILE
from stilltrue.gate.state.store import Store
from stilltrue.git import Checkout, CommitTree, WorkTree, refs


def sighting(checkout: Checkout, version: Json) -> Json:
    """A version, with where it was seen and how it came there."""
    status, branch = _status(checkout, FILE), refs.branch(checkout)
    is_untracked = status in ("??", "!!")
    return {
        **version,
        "place": pins.place(checkout),
        "is_staged": not is_untracked and bool(status[:1].strip()),
        "is_own": is_untracked or (bool(branch) and branch == refs.default_branch(checkout)),
    }


def still_holds(checkout: Checkout, seen: Json) -> bool:
    """For one whose file has been edited or deleted: whether the work that it was seen in goes on.

    One that was only staged, as in a merge that is then given up, belongs to no branch.
    """
    (branch, commit), (branch_now, commit_now) = seen["place"], pins.place(checkout)
    if seen["is_staged"] or branch != branch_now:
        return False
    if commit in ("", commit_now):
        return True
    return checkout.merge_base(commit, "HEAD") == str(commit)


def own_settings(checkout: Checkout) -> dict[str, Any]:
    """This worktree's `checks` and `share`, with the default branch's in place of what another brought."""
    name = refs.default_branch(checkout)
    tips = (refs.default_commit(checkout), checkout.commit(f"refs/heads/{name}") if name else "")
    trusted = [pinning.settings(CommitTree(checkout, tip)) for tip in dict.fromkeys(tips) if tip]
    trusted = trusted or [pinning.settings_in("")]
    ours = pinning.settings(WorkTree(checkout))
    # An edit made here is the user's own, unless it is an edit of what another branch brought.
    base = pinning.settings(CommitTree(checkout, head)) if (head := refs.head(checkout)) else trusted[0]
    is_edited = _status(checkout, config.REPOSITORY_FILE) in ("??", "!!", " M", " D")
    for key, value in ours.items():
        allowed = [each[key] for each in trusted]
        if value not in allowed and not (is_edited and base[key] in allowed):
            ours[key] = trusted[0][key]
    return ours


def may_share(checkout: Checkout) -> bool:
    """Whether memory may go unattended to where this worktree's config says. Raises StilltrueError."""
    share = pinning.settings(WorkTree(checkout))["share"]
    with closing(Store(checkout.state_folder)) as store:
        pin = pinning.current(checkout, store)
    if share == pin["share"]:
        return True
    if pins.has_contract(pin):
        return False
    return share == own_settings(checkout)["share"] or _is_clone_of_one_branch(checkout)


def _is_clone_of_one_branch(checkout: Checkout) -> bool:
    """As a CI runner's is. It has no default branch to go by, and what it does not share is lost with it."""
    if refs.default_commit(checkout):
        return False
    branches = checkout.text("for-each-ref", "--count=2", "--format=%(refname)", "refs/heads").split()
    return set(branches) <= {f"refs/heads/{refs.branch(checkout)}"}


def brought_script(checkout: Checkout, pin: Json, command: str) -> str:
    """A file that a pinned command names and that this branch has changed, if there is one."""
    words = (os.path.normpath(word) for word in re.split(r"[\s;&|()<>='\"]+", command) if word)
    paths = [os.path.relpath(os.path.join(checkout.root, word), checkout.root) for word in words]
    paths = [p for p in paths if not p.startswith("..") and os.path.isfile(os.path.join(checkout.root, p))]
    if not paths:
        return ""
    changed: list[str] = []
    for base in filter(None, (pin["commit"], pin.get("accepted_at"))):
        # Only what the branch itself did counts, so one that is merely behind still works.
        fork = checkout.merge_base(base, "HEAD") or base
        changed = [
            path for path in checkout.names("diff", "--name-only", "-z", fork, "HEAD") if path in paths
        ]
        if not changed:
            break
    return changed[0] if changed else ""


def _status(checkout: Checkout, path: str) -> str:
    """Git's two letters for how a file stands in the index and in the work tree."""
    options = ("--porcelain", "--ignored", "--untracked-files=all")
    return checkout.run("status", *options, "--", path, ok=(0, 128))[:2].decode()
