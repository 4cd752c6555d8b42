"""Finds branches by reading git's own files, which spares hooks and recall a git process."""

import os
import re

from stilltrue.git.checkout import Checkout, read_git_file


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
    if _has_reftable(checkout):
        return checkout.branch()
    target = read_git_file(checkout.git_dir, "HEAD").strip()
    return target.removeprefix("ref: refs/heads/") if target.startswith("ref: refs/heads/") else ""


def head(checkout: Checkout) -> str:
    name = branch(checkout)
    return _resolve(checkout, f"refs/heads/{name}") if name else checkout.commit()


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


def remote(checkout: Checkout) -> str:
    """Return `origin` if the clone has it, or else the first remote's name or an empty string."""
    config = read_git_file(checkout.common_dir, "config")
    remotes: list[str] = re.findall(r'(?im)^\s*\[remote\s+"([^"]+)"', config)
    return "origin" if "origin" in remotes else next(iter(remotes), "")


def _has_reftable(checkout: Checkout) -> bool:
    return os.path.isdir(os.path.join(checkout.common_dir, "reftable"))


def _resolve_first(checkout: Checkout, refs: list[str]) -> str:
    return next(filter(None, (_resolve(checkout, ref) for ref in refs if ".." not in ref)), "")


def _resolve(checkout: Checkout, ref: str) -> str:
    if _has_reftable(checkout):
        return checkout.commit(ref)
    value = read_git_file(checkout.common_dir, ref).strip()
    if value.startswith("ref: "):
        ref = value.removeprefix("ref: ")
        value = read_git_file(checkout.common_dir, ref).strip()
    if not value:
        before, found, _ = read_git_file(checkout.common_dir, "packed-refs").partition(f" {ref}\n")
        value = before.rpartition("\n")[2] if found else ""
    return value if value.isalnum() else ""
