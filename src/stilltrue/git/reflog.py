"""Reads where HEAD and the branches have been from git's own files, which spares a hook a git process."""

import os
import re
from typing import NamedTuple

from stilltrue.git import refstore
from stilltrue.git.checkout import Checkout, read_git_file

_ROW = r"(?m)^(\w+) (\w+) [^\t\n]* (\d+) [+-]\d+\t(.*)$"
_TAIL = 8000
_MERGE = (
    r"merge (\S+): |pull(?: -\S+)* [^-\s]\S* ([^-\s]\S*)(?: -\S+)*: "
    r"|commit \(merge\): Merge [\w -]*branch '(\S+)'"
)


class Entry(NamedTuple):
    old: str
    new: str
    time: int
    message: str

    @property
    def switch(self) -> tuple[str, str] | None:
        """Return the names that a checkout moved from and to, or None for any other entry."""
        found = re.fullmatch(r"checkout: moving from (\S+) to (.+)", self.message)
        return (found[1], found[2]) if found else None

    @property
    def is_commit(self) -> bool:
        return self.message.startswith(("commit", "revert")) or "(pick)" in self.message

    @property
    def starts_branch(self) -> bool:
        """Return whether it made a branch, or made it anew as `switch -C` does."""
        return self.message.startswith(("branch: Created", "branch: Reset"))

    @property
    def keeps_history(self) -> bool:
        """Return whether the old commit is sure to be an ancestor of the new one."""
        is_added = self.message.startswith(("commit:", "commit (merge):")) or self.old == self.new
        return is_added or bool(re.match(r"(?:merge|pull)[^:()]*: (?:Fast-forward|Merge made)", self.message))

    @property
    def merged(self) -> str:
        """Return the branch that this entry merged, or an empty string unless one was given by name."""
        found = re.match(_MERGE, self.message)
        name = "".join(found.groups("")) if found else ""
        return "" if re.search(r"HEAD|[@~^]|^[0-9a-f]{7,}$", name) else name

    @property
    def rename(self) -> tuple[str, str] | None:
        found = re.fullmatch(r"Branch: renamed refs/heads/(\S+) to refs/heads/(\S+)", self.message)
        return (found[1], found[2]) if found else None


def of_head(checkout: Checkout) -> list[Entry]:
    """Return HEAD's entries, oldest first. A repository that keeps no reflog has none."""
    return _parse(refstore.log(checkout, "HEAD"))


def last_of_head(checkout: Checkout) -> list[Entry]:
    """Return HEAD's last few entries, newest first, however long its reflog is."""
    return _parse(refstore.log(checkout, "HEAD")[-_TAIL:].partition("\n")[2])[::-1]


def of_branch(checkout: Checkout, name: str) -> list[Entry]:
    return _parse(refstore.log(checkout, f"refs/heads/{name}"))


def of_stash(checkout: Checkout) -> list[Entry]:
    return _parse(refstore.log(checkout, "refs/stash"))


def last_switch(checkout: Checkout) -> float:
    """Return when HEAD last came to name something else, more exactly than an entry's whole seconds."""
    if refstore.has_reftable(checkout):
        second = next((entry.time for entry in reversed(of_head(checkout)) if entry.switch), 0)
        return min(os.stat(os.path.join(checkout.git_dir, "reftable", "tables.list")).st_mtime, second + 1)
    return os.stat(os.path.join(checkout.git_dir, "HEAD")).st_mtime


def rebasing(checkout: Checkout) -> str:
    """Return the branch that a rebase under way will return to, or an empty string."""
    for folder in ("rebase-merge", "rebase-apply"):
        name = read_git_file(checkout.git_dir, folder, "head-name").strip()
        if name.startswith("refs/heads/"):
            return name.removeprefix("refs/heads/")
    return ""


def _parse(text: str) -> list[Entry]:
    rows = re.findall(_ROW, text)
    return [Entry(old, new, int(time), message) for old, new, time, message in rows]
