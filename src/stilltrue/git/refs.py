"""Finds branches by reading git's own files, which spares hooks and recall a git process."""

import os
from functools import cached_property

from stilltrue.git import settings
from stilltrue.git.checkout import Checkout, read_git_file
from stilltrue.git.refstore import has_reftable, in_tables, log, loose

MAIN_BRANCHES = ("main", "master")
_DEVELOP = ("develop", "development", "dev")


def default_commit(checkout: Checkout) -> str:
    """Return the default branch's tip as last fetched: of `origin`, else the first remote, else this clone.

    No setting chooses this, or a branch could declare itself reviewed.
    """
    name = remote(checkout)
    if not name:
        return _resolve_first(checkout, ["refs/heads/main", "refs/heads/master"])
    return _resolve_first(checkout, [f"refs/remotes/{name}/{each}" for each in ("HEAD", "main", "master")])


def default_branch(checkout: Checkout) -> str:
    """Return the default branch's name, or an empty string if no branch has one of the usual names."""
    prefix = f"refs/remotes/{remote(checkout)}/"
    if named := checkout.text("symbolic-ref", "-q", f"{prefix}HEAD", ok=(0, 1, 128)):
        return named.removeprefix(prefix)
    usual = ("main", "master", "trunk", "develop")
    found = (name for name in usual if _resolve_first(checkout, [prefix + name, f"refs/heads/{name}"]))
    return next(found, "")


def branch(checkout: Checkout) -> str:
    """Return the branch that is checked out, or an empty string."""
    target = loose(checkout, "HEAD")
    return target.removeprefix("ref: refs/heads/") if target.startswith("ref: refs/heads/") else ""


def head(checkout: Checkout) -> str:
    if name := branch(checkout):
        return _resolve(checkout, f"refs/heads/{name}")
    detached = loose(checkout, "HEAD")
    return detached if detached.isalnum() else checkout.commit()


def tips(checkout: Checkout, name: str) -> list[str]:
    """Return where a branch stands on the remote as last fetched, and here unless it is checked out."""
    if not name:
        return []
    # In a fork, the branch that work is merged into is usually on `upstream`.
    places = [f"refs/remotes/{remote(checkout)}", "refs/remotes/upstream"]
    if name != branch(checkout):
        places.append("refs/heads")
    found = (_resolve_first(checkout, [f"{place}/{name}"]) for place in places)
    return list(dict.fromkeys(filter(None, found)))


def names_in(checkout: Checkout, folder: str) -> list[str]:
    """Return the names in a folder of refs. This starts git only if there may be some."""
    if has_reftable(checkout):
        return [ref.removeprefix(f"{folder}/") for ref in in_tables(checkout) if ref.startswith(f"{folder}/")]
    path = os.path.join(checkout.common_dir, folder)
    has_files = os.path.isdir(path) and os.listdir(path)
    if has_files or folder in read_git_file(checkout.common_dir, "packed-refs"):
        listed = checkout.text("for-each-ref", "--format=%(refname)", folder).split()
        return [ref.removeprefix(f"{folder}/") for ref in listed]
    return []


def remote(checkout: Checkout) -> str:
    """Return `origin` if the clone has it, or else the first remote's name or an empty string."""
    remotes = settings.remotes(checkout)
    return "origin" if "origin" in remotes else next(iter(remotes), "")


class Branches:
    """Tells one operation where the branches stand. Each of git's files is read once, when it is needed."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self._tips: dict[str, str] = {}

    @cached_property
    def current(self) -> str:
        """Return the branch that is checked out, is being rebased, or is the pull request that CI runs on."""
        if name := branch(self.checkout):
            return name
        from stilltrue.git import reflog

        return reflog.rebasing(self.checkout) or os.environ.get("GITHUB_HEAD_REF", "")

    @cached_property
    def head(self) -> str:
        return head(self.checkout)

    @cached_property
    def default(self) -> str:
        """Return the remote's default branch, or one with a usual name, or the one of the first commit."""
        checkout = self.checkout
        prefix = f"refs/remotes/{remote(checkout)}/"
        if (named := loose(checkout, f"{prefix}HEAD")).startswith("ref: "):
            return named.removeprefix(f"ref: {prefix}")
        if usual := next(filter(self.tips, (*MAIN_BRANCHES, "trunk", "develop")), ""):
            return usual
        logs = os.path.join(checkout.common_dir, "logs", "refs", "heads")
        names = sorted(os.listdir(logs)) if os.path.isdir(logs) else []
        if has_reftable(checkout):
            names = names_in(checkout, "refs/heads")
        return next(
            (name for name in names if "\tcommit (initial)" in log(checkout, f"refs/heads/{name}")), ""
        )

    def is_default(self, name: str) -> bool:
        return name in MAIN_BRANCHES or (bool(name) and name == self.default)

    def is_trunk(self, name: str) -> bool:
        """Return whether work is usually merged into a branch of this name."""
        return name in _DEVELOP or self.is_default(name)

    def has_work_of(self, name: str) -> bool:
        """Return whether names alone show that what was learned on a branch applies here.

        A team's `develop` is to its other branches what the default branch is.
        """
        if not name:
            return False
        if name in MAIN_BRANCHES or name == self.current or name == self.default:
            return True
        return name in _DEVELOP and bool(self.current) and not self.is_default(self.current)

    def has_stood_at(self, commit: str, time: float) -> bool:
        """Return whether the current branch had been at a commit by some time, or keeps no reflog."""
        return not self._arrivals or self._arrivals.get(commit, time + 1) <= time

    def tips(self, name: str, *, local: bool = True) -> list[str]:
        """Return where a branch stands here, and on each remote as last fetched."""
        if not name or ".." in name or not name.isprintable():
            return []
        places = ["refs/heads", *self._remote_places] if local else self._remote_places
        return list(dict.fromkeys(filter(None, (self._tip(f"{place}/{name}") for place in places))))

    def trunk_tips(self, work_branch: str) -> list[str]:
        """Return the tips of the branches into which a branch's work may be merged."""
        names = dict.fromkeys((self.default, *MAIN_BRANCHES, *(() if work_branch in _DEVELOP else _DEVELOP)))
        return list(dict.fromkeys(tip for name in names for tip in self.tips(name)))

    def names(self) -> list[str]:
        """Return the name of every local and remote branch. This starts git."""
        refs = self.checkout.text("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes").split()
        return [ref.split("/", 2 if ref.startswith("refs/heads/") else 3)[-1] for ref in refs]

    @cached_property
    def _arrivals(self) -> dict[str, int]:
        """Return when the current branch first came to each commit, since it was made or made anew."""
        text = log(self.checkout, f"refs/heads/{self.current}")
        rows = text[text.rfind("\n", 0, text.rfind("\tbranch: Reset") + 1) + 1 :].split("\n")
        heads = (row.partition("\t")[0].split(" ") for row in reversed(rows))
        return {head[1]: int(head[-2]) for head in heads if len(head) > 3 and head[-2].isdecimal()}

    @cached_property
    def _remote_places(self) -> list[str]:
        return [f"refs/remotes/{name}" for name in settings.remotes(self.checkout)]

    @cached_property
    def _packed(self) -> str:
        return read_git_file(self.checkout.common_dir, "packed-refs")

    def _tip(self, ref: str) -> str:
        if ref not in self._tips:
            value = loose(self.checkout, ref) or _in_packed(self._packed, ref)
            self._tips[ref] = value if value.isalnum() else ""
        return self._tips[ref]


def _in_packed(packed: str, ref: str) -> str:
    before, found, _ = packed.partition(f" {ref}\n")
    return before.rpartition("\n")[2] if found else ""


def _resolve_first(checkout: Checkout, refs: list[str]) -> str:
    return next(filter(None, (_resolve(checkout, ref) for ref in refs if ".." not in ref)), "")


def _resolve(checkout: Checkout, ref: str) -> str:
    value = loose(checkout, ref)
    if value.startswith("ref: "):
        ref = value.removeprefix("ref: ")
        value = loose(checkout, ref)
    value = value or _in_packed(read_git_file(checkout.common_dir, "packed-refs"), ref)
    return value if value.isalnum() else ""
