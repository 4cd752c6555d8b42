"""Tells whether the branch that is checked out is the task's, or other work."""

import math
import re
from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from stilltrue.base import globs
from stilltrue.git import Checkout, reflog, refs
from stilltrue.tasks import arrival
from stilltrue.tasks.arrival import Place
from stilltrue.tasks.record import Record

if TYPE_CHECKING:
    from stilltrue.git.changes import Changes

_MAX_COMMITS = 200


class _Route(NamedTuple):
    """Says where HEAD has been since the task came here."""

    own: set[str]
    others: set[str]
    ends_on_own: bool
    absences: list[tuple[float, float]]
    built_on: set[str]
    """The task's branches from which another of its own was made."""


class Branches:
    """A task has the branch that it was started or resumed on, and those that were made from one of its own.

    One that was started on the base branch takes only the first that is made from there.
    """

    def __init__(self, checkout: Checkout, record: Record, changes: "Changes | None" = None) -> None:
        self._known_changes = changes
        self._checkout = checkout
        self._record = record
        self._state = record.state
        self._arrival = arrival.Arrival(checkout, record.state.name)
        self.here = refs.branch(checkout) or reflog.rebasing(checkout)

    @cached_property
    def is_away(self) -> bool:
        state, here = self._state, self.here
        if here == state.branch and here not in ("", state.base):
            return False
        route = self._route
        if here and here in route.own:
            return here == state.base and self._has_left_base()
        if (not here and route.ends_on_own) or self._was_renamed() or self._builds_on_the_work():
            return False
        if self.tips or here in route.others:
            return True
        return bool(here and state.commits and not self._is_in_head(state.commits[-1]))

    @cached_property
    def may_be_away(self) -> bool:
        """Return whether it is away, or on a branch that is only guessed to be its own against the evidence.

        Nothing is recorded there unasked.
        """
        if self.is_away:
            return True
        if not self.is_in_doubt:
            return False
        paths = {*self._changes.uncommitted, *self._added_here}
        if earlier := self._arrival.earlier():
            paths -= {edit.path for edit in earlier.edits if self._is_outside([edit.path])}
        return self._is_outside(paths)

    @cached_property
    def is_in_doubt(self) -> bool:
        """Return whether this branch is only guessed to be the task's, and has no commit in its scope."""
        return self._is_guess(self.here) and (not self._added_here or self._is_outside(self._added_here))

    @cached_property
    def _added_here(self) -> list[str]:
        return self._paths_added_by(self.here)

    @property
    def _changes(self) -> "Changes":
        from stilltrue.git.changes import Changes

        return self._known_changes or Changes(self._checkout)

    @property
    def is_likely_away(self) -> bool:
        """Return whether it may be away, and work in its scope was committed or stashed elsewhere."""
        if self.is_away or not self.may_be_away:
            return self.is_away
        made = [entry.new for entry in self._place.since(self._checkout) if entry.is_commit]
        stashes = reflog.of_stash(self._checkout)
        made += (entry.new for entry in stashes if entry.time >= int(arrival.began(self._record)))
        paths = self._paths_in("--no-walk", "-m", *made[-_MAX_COMMITS:]) if made else []
        return bool(paths) and not self._is_outside(paths)

    def confirm(self) -> None:
        """Confirm a branch that was only guessed to be the task's, now that progress is made on it."""
        if self._is_guess(self.here) and not self.is_away:
            place = self._place._replace(confirmed=(*self._place.confirmed, self.here))
            self._arrival.set_place(place)

    @property
    def home(self) -> str:
        """Return the branch to go back to."""
        others = sorted(name for name in self.own - {self._state.base} if self._tips_of(name))
        if self._state.branch in others or not others:
            return self._state.branch or "its own branch"
        return others[0]

    @property
    def way_back(self) -> str:
        from shlex import quote

        if not self.can_move_here():
            return f"to work on the task, switch to {self.home}, or pull or merge it here"
        resume = f"stilltrue task resume {quote(self._state.name)}"
        return f"to work on the task, switch to {self.home}, or move it here with: {resume}"

    @property
    def own(self) -> set[str]:
        return self._route.own

    @property
    def absences(self) -> list[tuple[float, float]]:
        """Return the spans of time in which another branch was certainly checked out."""
        spans = self._route.absences
        if self.is_away:
            return [*spans, (reflog.last_switch(self._checkout), math.inf)]
        return spans

    @cached_property
    def tips(self) -> list[str]:
        """Return the tips of the task's branches, but for the base and the one that is checked out."""
        names = sorted(self.own - {self._state.base, self.here})
        return [tip for name in names for tip in self._tips_of(name)]

    def commits_made(self, names: set[str]) -> list[str]:
        """Return the commits made in this worktree on some branches other than the base, oldest first."""
        names = names - {self._state.base}
        if not names:
            return []
        found: list[str] = []
        since_switch: list[str] = []
        for entry in reflog.of_head(self._checkout):
            if switch := entry.switch:
                if switch[0] in names:
                    found += since_switch
                since_switch = []
            elif entry.is_commit:
                since_switch.append(entry.new)
        return found + since_switch if self.here in names else found

    def commits_elsewhere(self, *, or_guessed: bool) -> list[str]:
        """Return the latest commits made in this worktree on branches that are other work, or seem to be."""
        found = self.commits_made(self._route.others - self.own - {self.here})
        doubtful = self.own - self._route.built_on - {self.here} if or_guessed else set()
        for name in filter(self._is_guess, doubtful):
            made = self.commits_made({name})
            if made and self._is_outside(self._paths_in("--no-walk", *made)):
                found += made
        return found[-_MAX_COMMITS:]

    def merges(self) -> list[reflog.Entry]:
        """Return the merges, since the task came here, of branches that are neither the base nor its own."""
        merges = (entry for entry in self._place.since(self._checkout) if entry.merged)
        names = (self._state.base, self.here, *self.own)
        return [entry for entry in merges if not any(_is_ref_to(entry.merged, name) for name in names)]

    def is_part(self, name: str, tip: str, paths: Collection[str]) -> bool:
        """Return whether another worktree made a merged branch for the task, as a subagent's does."""
        checkout = self._checkout
        if self.here == self._state.base or self._is_outside(paths):
            return False
        if any(checkout.commit(f"refs/remotes/{each}") for each in (name, f"origin/{name}")):
            return False
        if any(entry.is_commit and entry.new == tip for entry in reflog.of_head(checkout)):
            return False
        made = checkout.text("log", "-1", "--no-show-signature", "--format=%ct", tip, "--")
        return int(made) >= int(arrival.began(self._record))

    def can_move_here(self) -> bool:
        """Return whether the task may be moved here. The base must have its work, unless that is gone."""
        return self.here != self._state.base or not self.tips or self.can_go_on_here()

    def can_go_on_here(self) -> bool:
        """Return whether HEAD has the task's work so far, and no unrelated work on top of the base."""
        if self._state.commits:
            return self._is_in_head(self._state.commits[-1])
        if not self.tips or self._builds_on_the_work():
            return True
        has_all = all(self._is_in_head(tip) or self._is_in_base(tip) for tip in self.tips)
        return has_all and (self.here == self._state.base or self._is_in_base(refs.head(self._checkout)))

    @cached_property
    def _place(self) -> Place:
        return self._arrival.place() or Place((), int(arrival.began(self._record)) + 1)

    @cached_property
    def _route(self) -> _Route:
        place = self._place
        own = {self._state.branch, *place.branches} - {""}
        if self.here in own and place.switched == str(reflog.last_switch(self._checkout)):
            return _Route(own, set(), True, [], set())
        entries = reflog.of_head(self._checkout)
        first = place.position(entries)
        known = {name for entry in entries[:first] for name in entry.switch or ()}
        switches = [entry for entry in entries[first:] if entry.switch]
        others: set[str] = set()
        built_on: set[str] = set()
        absences = []
        is_own, left = "" in place.branches, 0
        for entry in entries[first:]:
            if (rename := entry.rename) and rename[0] in own:
                own.add(rename[1])
            if not (switch := entry.switch):
                continue
            source, target = switch
            was_own = source in own or (is_own and source == entry.old)
            if not was_own and left:
                end = reflog.last_switch(self._checkout) if entry is switches[-1] else entry.time
                absences.append((left + 1.0, min(end, entry.time + 1)))
            is_own = target in own
            if not is_own and target not in others and target != self._state.base:
                log = reflog.of_branch(self._checkout, target)
                is_old = target in known and bool(log) and log[0].time <= place.second
                origin = log[0].message.removeprefix("branch: Created from ") if log else "HEAD"
                is_own = self._takes_task_along(entry, "" if is_old else origin, own, was_own=was_own)
                if is_own:
                    made_from = source if entry.new == entry.old else origin
                    built_on.update(name for name in own if _is_ref_to(made_from, name))
            # `HEAD` names another commit each time.
            if not target.startswith("HEAD"):
                (own if is_own else others).add(target)
            left = left if left and not was_own else entry.time
        if switches and not is_own and not self.here:
            others.add("")
        return _Route(own, others, is_own, absences, built_on)

    def _takes_task_along(self, switch: reflog.Entry, origin: str, own: set[str], *, was_own: bool) -> bool:
        """Return whether a first switch to a branch took the task along. A new one was made from `origin`."""
        base, theirs = self._state.base, own - {self._state.base}
        if any(_is_ref_to(origin, name) for name in theirs):
            return True
        if not was_own:
            return False
        source, target = switch.switch or ("", "")
        if source != base and theirs:
            return origin in ("HEAD", switch.old) and switch.new == switch.old
        if any(self._tips_of(name) and self._is_in_scope(name) is not False for name in theirs):
            return False
        is_at_base = switch.new == switch.old or switch.new in self._state.snapshot.base
        return is_at_base or _is_ref_to(origin, base) or _is_ref_to(target, base)

    def _has_left_base(self) -> bool:
        """The base stays the task's until its work is on a branch, so a short visit to one loses nothing."""
        for name in self.own - {self._state.base}:
            if name == self._state.branch and not all(map(self._is_in_head, self._tips_of(name))):
                return True
            if self._is_in_scope(name):
                return True
        return False

    def _is_in_scope(self, name: str) -> bool | None:
        """Return whether what a branch adds to the base touches the task's scope. None if it adds nothing."""
        paths = self._paths_added_by(name)
        return not self._is_outside(paths) if paths else None

    def _is_outside(self, paths: Collection[str]) -> bool:
        scope = self._state.scope
        return bool(scope and paths) and not globs.any_overlap(scope, list(paths))

    def _paths_added_by(self, name: str) -> list[str]:
        tips = self._tips_of(name)
        hidden = (f"^{tip}" for tip in self._tips_of(self._state.base))
        return self._paths_in(*tips, *hidden) if tips else []

    def _paths_in(self, *revisions: str) -> list[str]:
        options = ("-z", "--no-show-signature", "--no-renames", "--format=", "--name-only")
        return self._checkout.names("log", *options, *revisions, "--")

    def _is_guess(self, name: str) -> bool:
        """Return whether a branch counts as the task's only because it was made from the base."""
        state = self._state
        if not state.scope or state.branch != state.base or name in ("", state.base):
            return False
        if name in (*self._place.branches, *self._place.confirmed):
            return False
        return not re.search(rf"(?i)(?<![a-z0-9]){re.escape(state.name)}(?![a-z0-9])", name)

    def _was_renamed(self) -> bool:
        entries = reflog.of_branch(self._checkout, self.here)
        return any((rename := entry.rename) and rename[0] in self.own for entry in entries)

    def _builds_on_the_work(self) -> bool:
        """Return whether HEAD has commits of the task that the base lacks."""
        state = self._state
        if self.here == state.base and any(self._checkout.commit(f"refs/heads/{name}") for name in self.own):
            return False
        work = {*state.commits[-1:], *self.tips} - {state.snapshot.commit}
        bases = refs.tips(self._checkout, state.base)
        in_head = filter(self._is_in_head, work)
        return any(not any(self._contains(base, each) for base in bases) for each in in_head)

    def _is_in_base(self, commit: str) -> bool:
        return any(self._contains(tip, commit) for tip in self._tips_of(self._state.base))

    def _is_in_head(self, commit: str) -> bool:
        return self._contains("HEAD", commit)

    def _contains(self, tip: str, commit: str) -> bool:
        return tip == commit or self._checkout.merge_base(commit, tip) == commit

    def _tips_of(self, name: str) -> list[str]:
        tips = refs.tips(self._checkout, name)
        if name and name == refs.branch(self._checkout):
            tips.append(refs.head(self._checkout))
        return list(filter(None, tips))


def place_now(checkout: Checkout, branches: set[str]) -> Place:
    entries = reflog.of_head(checkout)
    second = max((entry.time for entry in entries), default=0)
    count = sum(entry.time == second for entry in entries)
    return Place(tuple(sorted(branches)), second, count, str(reflog.last_switch(checkout)))


def _is_ref_to(ref: str, branch: str) -> bool:
    return bool(branch) and (ref == branch or ref.endswith(f"/{branch}"))
