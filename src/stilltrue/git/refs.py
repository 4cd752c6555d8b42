"""Finding the default branch by reading git's files, since every recall with promoted facts asks for it."""

import os
import re

from stilltrue.git.checkout import Checkout


def default_commit(checkout: Checkout, remote: str) -> str:
    """The tip of the remote's default branch as last fetched. With no remote, a local one counts."""
    found = _first(checkout, [f"refs/remotes/{remote}/{name}" for name in ("HEAD", "main", "master")])
    if found or re.search(r"(?im)^\s*\[remote\b", _read(checkout, "config")):
        return found
    return _first(checkout, ["refs/heads/main", "refs/heads/master"])


def _first(checkout: Checkout, refs: list[str]) -> str:
    return next(filter(None, (_resolve(checkout, ref) for ref in refs if ".." not in ref)), "")


def _resolve(checkout: Checkout, ref: str) -> str:
    if os.path.isdir(os.path.join(checkout.common_dir, "reftable")):
        return checkout.commit(ref)
    value = _read(checkout, ref).strip()
    if value.startswith("ref: "):
        ref = value.removeprefix("ref: ")
        value = _read(checkout, ref).strip()
    if not value:
        before, found, _ = _read(checkout, "packed-refs").partition(f" {ref}\n")
        value = before.rpartition("\n")[2] if found else ""
    return value if value.isalnum() else ""


def _read(checkout: Checkout, name: str) -> str:
    try:
        with open(os.path.join(checkout.common_dir, name), "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""
