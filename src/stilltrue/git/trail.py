"""Follows a branch from a moment onwards, through renames, rebases and its deletion, as reflogs tell it."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from stilltrue.git import reflog
from stilltrue.git.checkout import Checkout, read_git_file
from stilltrue.git.moment import Moment, name_digest
from stilltrue.git.reflog import Entry
from stilltrue.git.refs import Branches

_CARRIES_WORK = re.compile(r"\(finish\)|^rebase finished|^(?:merge|pull)(?!.*\((?:start|abort)\))")

Visit = tuple[str, list[Entry]]
"""One stay of a worktree on a branch, with the entries of its HEAD from the arrival on."""


class Trail:
    def __init__(self, branches: Branches, moment: Moment) -> None:
        self._branches, self._moment = branches, moment
        self._logs, self._visits, self._renames = _read(branches)
        self.names = self._with_renames(self._first_name())
        """The names that the branch has had. An empty one stands for a detached HEAD."""
        self.commits = self._commits()
        """The commits that this clone made on it since the moment, oldest first."""
        if not self.commits and (heir := self._heir()):
            self.names |= self._with_renames(heir)
            self.commits = self._commits()

    def _first_name(self) -> str:
        digest = self._moment.work.name
        known = (*self._branches.names(), *(name for name, _ in self._visits)) if digest else ()
        return next((name for name in known if name_digest(name) == digest), self._moment.branch)

    def _with_renames(self, name: str) -> set[str]:
        names = {name}
        for old, new in self._renames:
            if old in names:
                names.add(new)
        return names

    def _heir(self) -> str:
        """Return the branch that was made to take uncommitted or detached work along, if there is one."""
        moment = self._moment
        if moment.branch and not moment.work.uncommitted:
            return ""
        for (name, _), (heir, entries) in zip(self._visits, self._visits[1:], strict=False):
            first = entries[0] if entries else None
            is_in_place = first and first.old == first.new == moment.commit and first.time >= moment.time
            if name in self.names and is_in_place and not self._branches.is_trunk(heir):
                return heir
        return ""

    def _commits(self) -> list[str]:
        found = []
        for name in sorted(self.names):
            visits = [entries for visited, entries in self._visits if visited == name]
            if not name:
                found += [commit for entries in visits for commit in self._after_moment(entries)]
            elif self._logs.get(name):
                found += self._after_moment(self._logs[name])
            elif name in self._logs:
                found += self._branches.tips(name)
            else:
                # A branch's reflog is deleted with it, and HEAD's remains.
                found += self._after_moment([entry for entries in visits for entry in entries])
        return list(dict.fromkeys(found))

    def _after_moment(self, entries: Sequence[Entry]) -> list[str]:
        """Return the states of a branch that hold work done since the moment. Catching up is no work."""
        moment = self._moment
        at = [n for n, entry in enumerate(entries) if entry.new == moment.commit]
        if not at:
            return []
        first = max((n for n in at if entries[n].time <= moment.time), default=at[0])
        found: list[str] = []
        for entry in entries[first + 1 :]:
            has_work = bool(found) or not moment.is_fresh
            is_new = entry.is_commit or entry.message.startswith(("cherry-pick", "am:"))
            if is_new or (has_work and _CARRIES_WORK.search(entry.message)):
                found.append(entry.new)
        return found


@lru_cache(maxsize=1)
def _read(branches: Branches) -> tuple[dict[str, list[Entry]], list[Visit], list[tuple[str, str]]]:
    """Return each local branch's reflog, the visits and the renames, reading them once in an operation."""
    checkout = branches.checkout
    listed = checkout.text("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split()
    logs = {name: reflog.of_branch(checkout, name) for name in listed}
    visits = list(_visits(checkout))
    every = (entry for entries in (*logs.values(), *(each for _, each in visits)) for entry in entries)
    return logs, visits, [rename for entry in every if (rename := entry.rename)]


def _visits(checkout: Checkout) -> Iterator[Visit]:
    folder = os.path.join(checkout.common_dir, "worktrees")
    others = [os.path.join(folder, name) for name in os.listdir(folder)] if os.path.isdir(folder) else []
    for git_dir in (checkout.common_dir, *others):
        entries: list[Entry] = []
        for entry in reflog.of_head(checkout._replace(git_dir=git_dir)):
            if entry.switch:
                left = entry.switch[0]
                yield ("" if left == entry.old else left), entries
                entries = []
            entries.append(entry)
        target = read_git_file(git_dir, "HEAD").strip()
        yield (target.removeprefix("ref: refs/heads/") if target.startswith("ref: ") else ""), entries
