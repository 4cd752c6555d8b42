"""Finding the default branch by reading git's files, since every recall with promoted facts asks for it."""

import os
import re

from stilltrue.git.checkout import Checkout


def default_commit(checkout: Checkout) -> str:
    """The tip of the default branch as last fetched: of `origin`, else the first remote, else this clone.

    No setting chooses this, or a branch could declare itself reviewed.
    """
    remotes = re.findall(r'(?im)^\s*\[remote\s+"([^"]+)"', _read(checkout, "config"))
    if not remotes:
        return _first(checkout, ["refs/heads/main", "refs/heads/master"])
    remote = "origin" if "origin" in remotes else remotes[0]
    return _first(checkout, [f"refs/remotes/{remote}/{name}" for name in ("HEAD", "main", "master")])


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
