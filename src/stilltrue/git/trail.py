"""Follows a branch from a moment onwards, through renames, rebases and its deletion, as reflogs tell it."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from operator import itemgetter

from stilltrue.git import reflog, refs
from stilltrue.git.checkout import Checkout
from stilltrue.git.moment import Moment, name_digest
from stilltrue.git.reflog import Entry
from stilltrue.git.refs import Branches

_CARRIES_WORK = re.compile(r"\(finish\)|^rebase finished|^(?:merge|pull)(?!.*\((?:start|abort)\))")

Visit = tuple[str, list[Entry]]
"""One stay of a worktree on a branch, with the entries of its HEAD from the arrival on."""
Rename = tuple[int, str, str]
"""A time, and a branch's name before and after it."""


class Trail:
    def __init__(self, branches: Branches, moment: Moment) -> None:
        self._branches, self._moment = branches, moment
        self._logs, self._visits, self._renames = _read(branches)
        self.first_name = self._first_name()
        self.names = self._with_renames(self.first_name)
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
        for time, old, new in self._renames:
            # Any other rename is of another branch that had the name before or since.
            if old == name and time >= int(self._moment.time):
                names.add(name := new)
        return names

    def _heir(self) -> str:
        """Return the branch that was made to take uncommitted or detached work along, if there is one."""
        moment = self._moment
        if moment.branch and not moment.work.uncommitted:
            return ""
        for (name, _), (heir, entries) in pairwise(self._visits):
            first = entries[0] if entries else None
            is_in_place = first and first.old == first.new == moment.commit and first.time >= moment.time
            if name in self.names and is_in_place and not self._branches.is_trunk(heir):
                return heir
        return ""

    def _commits(self) -> list[str]:
        moment, found = self._moment, []
        if moment.is_fresh and not moment.is_own:
            # A branch here may have the same name and start, and nothing to do with the teammate's.
            return []
        for name in sorted(self.names):
            visits = [entries for visited, entries in self._visits if visited == name]
            log = self._logs.get(name)
            if not name:
                found += [commit for entries in visits for commit in self._after_moment(entries)]
            elif log == []:
                found += self._branches.tips(name)
            elif log and log[0].time <= moment.time:
                found += self._after_moment(log)
            else:
                # A branch's reflog is deleted with it, and HEAD's remains.
                stays = sorted(filter(None, visits), key=lambda entries: entries[0].time)
                of_head = [entry for entries in stays for entry in entries]
                found += self._after_moment(of_head) or self._after_moment(log or ())
        return list(dict.fromkeys(found))

    def _after_moment(self, entries: Sequence[Entry]) -> list[str]:
        """Return the states of a branch that hold work done since the moment. Catching up is no work."""
        moment = self._moment
        at = [n for n, entry in enumerate(entries) if entry.new == moment.commit]
        if not at:
            return []
        first = max((n for n in at if entries[n].time <= moment.time), default=at[0])
        found: list[str] = []
        for previous, entry in pairwise(entries[first:]):
            has_work = bool(found) or not moment.is_fresh
            if has_work and entry.new != previous.new and (entry.switch or entry.starts_branch):
                break  # The name has been given to another branch.
            is_new = entry.is_commit or entry.message.startswith(("cherry-pick", "am:"))
            if is_new or (has_work and _CARRIES_WORK.search(entry.message)):
                found.append(entry.new)
        return found


@lru_cache(maxsize=1)
def _read(branches: Branches) -> tuple[dict[str, list[Entry]], list[Visit], list[Rename]]:
    """Return each local branch's reflog, the visits and the renames, reading them once in an operation."""
    checkout = branches.checkout
    listed = checkout.text("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split()
    logs = {name: reflog.of_branch(checkout, name) for name in listed}
    visits = list(_visits(checkout))
    every = (entry for entries in (*logs.values(), *(each for _, each in visits)) for entry in entries)
    return logs, visits, sorted(((e.time, *e.rename) for e in every if e.rename), key=itemgetter(0))


def _visits(checkout: Checkout) -> Iterator[Visit]:
    folder = os.path.join(checkout.common_dir, "worktrees")
    others = [os.path.join(folder, name) for name in os.listdir(folder)] if os.path.isdir(folder) else []
    for git_dir in (checkout.common_dir, *others):
        entries: list[Entry] = []
        worktree = checkout._replace(git_dir=git_dir)
        for entry in reflog.of_head(worktree):
            if entry.switch:
                left = entry.switch[0]
                yield ("" if left == entry.old else left), entries
                entries = []
            entries.append(entry)
        yield refs.branch(worktree), entries
