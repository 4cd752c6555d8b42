"""Finds whether a branch's work has landed in a commit's history, by merge, squash or rebase.

It has if one of its commits is there, or else if that history has made most of the changes that it made.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import TypeVar

from stilltrue.errors import OutsideError
from stilltrue.git import marks
from stilltrue.git.checkout import Checkout
from stilltrue.git.moment import Moment, Progress
from stilltrue.git.offline import Offline
from stilltrue.git.refs import Branches
from stilltrue.git.trail import Trail
from stilltrue.git.work import contents

_MAX_COMMITS = 20
_MAX_REPORTS = 10
_MAX_SEARCHED = 2000
_MAX_CHANGES = 200
_MOST = 0.75
_OVER_HALF = 0.51
_MERGE_SUBJECT = r"Merge (?:pull request #\d+ from [^/\s]+/{name}$|branch '{name}'(?! of))|Merged in {name} "
"""This is how GitHub, git and GitLab, and Bitbucket say that a branch was merged."""

T = TypeVar("T")
Change = tuple[str, str, str]
"""A path, and the ids of the file's content before and after."""


@lru_cache(maxsize=1)
def _offline(branches: Branches) -> Checkout:
    """Return the one checkout for an operation, since the memories of one branch ask the same questions."""
    return Offline(*branches.checkout)


def is_in_head(branches: Branches, commit: str) -> bool:
    return commit == branches.head or _offline(branches).merge_base(commit, branches.head) == commit


class Landing:
    def __init__(self, branches: Branches, moment: Moment, seen_earlier: Sequence[str] = ()) -> None:
        """`seen_earlier` is what `later` was at another time, since a worktree's reflog goes with it."""
        self._branches, self._moment, self._seen_earlier = branches, moment, seen_earlier
        self._checkout = _offline(branches)
        self._trail = Trail(branches, moment)
        self._names = sorted(self._trail.names - {""})
        self.has_branch = any(map(branches.tips, self._names))
        self.trunks = branches.trunk_tips(moment.branch)
        self._marks: dict[str, tuple[str, ...]] = {}

    def is_checked_out(self) -> bool:
        """Return whether the current branch is the one that the work was done on, and no namesake."""
        branches, trail = self._branches, self._trail
        if branches.current not in self._names:
            return False
        if branches.current != trail.first_name:
            return True
        return not trail.commits and self._may_be_same_branch(branches.head)

    def _may_be_same_branch(self, tip: str) -> bool:
        """Return whether a branch of the same name has made any of the known changes, if there are some."""
        work, reported = self._moment.work, (each.marks for each in self._moment.progress)
        known = {mark for each in (work.committed, work.uncommitted, work.cited, *reported) for mark in each}
        if not known or (not self._moment.is_fresh and self._is_ancestor(self._moment.commit, tip)):
            return True
        if self._checkout.is_shallow_edge(tip):
            return True
        return not known.isdisjoint(self._marks_made(tip, marks.files([known])))

    def _is_ancestor(self, commit: str, tip: str) -> bool:
        return bool(self._known([commit])) and not self._outside([commit], tip)

    @cached_property
    def later(self) -> list[str]:
        """Return the commits here that hold work done on the branch since the moment, oldest first."""
        moment = self._moment
        pushed = (tip for name in self._names for tip in self._branches.tips(name, local=False))
        remote = filter(self._may_be_same_branch, pushed)
        reported = (each.commit for each in moment.progress)
        every = list(dict.fromkeys((*self._seen_earlier, *self._trail.commits, *reported, *remote)))
        known = self._known(every[:1] + every[1:][-_MAX_COMMITS:])
        return self._outside(known, moment.commit) if self._has_commit else known

    @cached_property
    def commits(self) -> list[str]:
        """Return the commits here of which any one brings the work with it."""
        if self._has_commit and not self._is_unfinished:
            return [self._moment.commit, *self.later]
        return self.later

    def is_in(self, target: str) -> bool:
        """Return whether a commit's history has the work."""
        if not target:
            return False
        if self._outside(self.commits, target) != self.commits or self._is_merged_by_name(target):
            return True
        # A branch that is still there may have had a few of its changes picked.
        needs = [(each, _MOST if self.has_branch else _OVER_HALF) for each in self._stored_marks]
        # Later commits may repeat what had landed before the moment, so they must not overrule stored marks.
        share = 1 if needs else _MOST
        needs += [(self._marks_of(c), share) for c in dict.fromkeys(self.commits[:1] + self.commits[-2:])]
        needs = [(each, share) for each, share in needs if each]
        made = set(self._marks_made(target, marks.files(each for each, _ in needs)))
        return any(marks.share(each, made) >= needed for each, needed in needs)

    def _is_merged_by_name(self, target: str) -> bool:
        """Return whether a merge names the branch, where it is gone and none of its commits is known."""
        moment = self._moment
        if self.commits or moment.progress or self.has_branch or not (moment.branch and self._has_commit):
            return False
        options = ("--merges", "--ancestry-path", "--format=%ct %s", f"{moment.commit}..{target}", "--")
        rows = re.findall(r"(?m)^(\d+) (.*)", self._checkout.text("rev-list", *options))
        subject = _MERGE_SUBJECT.format(name=re.escape(moment.branch))
        return any(int(time) >= int(moment.time) and re.match(subject, text) for time, text in rows)

    @property
    def has_marks(self) -> bool:
        """Return whether a squash could be recognised. A change of only layout or file modes has no mark."""
        return bool(self._stored_marks or any(map(self._marks_of, self.commits[-1:])))

    def progress(self, is_secret: marks.Screen) -> Progress | None:
        """Return the branch's last state, if a clone without its commits needs that to see it land."""
        moment = self._moment
        if not self.later or any(each.commit == self.later[-1] for each in moment.progress):
            return None
        if len(moment.progress) >= _MAX_REPORTS or any(map(self._is_plainly_in, self.trunks)):
            return None
        tip = self.later[-1]
        changes = self._changes_of(tip, marks.files(self._stored_marks))
        made = {mark for path, lines in changes.items() for mark in marks.of_lines(path, lines)}
        if any(marks.share(each, made) >= _MOST for each in self._stored_marks):
            return None
        if not changes and (moment.progress or self._stored_marks):
            return None
        return Progress(tip, marks.sample(changes, is_secret))

    def _is_plainly_in(self, target: str) -> bool:
        """Return whether what is stored already shows the work in a history, with no help from this clone."""
        moment = self._moment
        stored = [
            *(() if self._is_unfinished else [moment.commit]),
            *(each.commit for each in moment.progress),
        ]
        commits = self._known(stored)
        if self._outside(commits, target) != commits:
            return True
        made = set(self._marks_made(target, marks.files(self._stored_marks)))
        return any(marks.share(each, made) >= _MOST for each in self._stored_marks)

    @cached_property
    def _has_commit(self) -> bool:
        return bool(self._known([self._moment.commit]))

    @property
    def _is_unfinished(self) -> bool:
        """Return whether the work needs a later commit than the one that the moment was at."""
        moment = self._moment
        return moment.is_fresh or bool(moment.work.uncommitted and (self.later or moment.progress))

    @cached_property
    def _stored_marks(self) -> list[tuple[str, ...]]:
        work = self._moment.work
        reported = (each.marks for each in self._moment.progress)
        every = (() if self._is_unfinished else work.committed, work.uncommitted, work.cited, *reported)
        return [each for each in every if each]

    def _marks_of(self, commit: str) -> tuple[str, ...]:
        if commit not in self._marks:
            self._marks[commit] = marks.sample(self._changes_of(commit))
        return self._marks[commit]

    def _changes_of(self, commit: str, also: Iterable[str] = ()) -> dict[str, marks.Lines]:
        """Return the branch's own changes up to a commit, in some files and in those that `also` marks."""
        moment = self._moment
        # A clone of only this branch has nothing older to compare with than the moment.
        others = self.trunks or self._known([moment.work.start, moment.commit])[:1]
        base = self._checkout.merge_base(commit, *others) if others else ""
        if base in ("", commit):
            return {}
        start = moment.commit if self._is_unfinished else moment.work.start
        earlier = [base, *self._known([start])]
        try:
            paths = self._checkout.names("diff-tree", "-r", "-z", "--name-only", base, commit)
            paths = [*marks.spread(paths), *(path for path in paths if marks.of_path(path) in also)]
            stored = contents(self._checkout, [f"{c}:{path}" for path in paths for c in (commit, *earlier)])
        except OutsideError:
            return {}
        changes = {}
        for path in paths:
            new = stored[f"{commit}:{path}"]
            changes[path] = set.intersection(
                *(marks.changed_lines(stored[f"{c}:{path}"], new) for c in earlier)
            )
        return changes

    def _marks_made(self, target: str, files: set[str]) -> Iterator[str]:
        """Yield the marks of each change to some files that `target` has had since the branch left."""
        changes = [each for each in self._history(target) if marks.of_path(each[0]) in files] if files else []
        changes = _ends(changes, _MAX_CHANGES)
        try:
            stored = contents(self._checkout, [blob for _, *blobs in changes for blob in blobs])
        except OutsideError:
            # A partial clone has only the files that are checked out.
            changes = [(path, "", f"{target}:{path}") for path in {each[0] for each in changes}]
            stored = {"": b""} | self._readable(each[2] for each in changes)
        for path, old, new in changes:
            yield from marks.of_lines(path, marks.changed_lines(stored[old], stored[new]))

    def _readable(self, names: Iterable[str]) -> dict[str, bytes]:
        return {name: self._checkout.run("cat-file", "blob", name, ok=(0, 128)) for name in names}

    def _history(self, target: str) -> list[Change]:
        """Return the changes since the branch left. The first commit of a shallow clone adds all files."""
        base = self._moment.work.base
        if not base and self._has_commit:
            base = self._checkout.merge_base(self._moment.commit, target)
        since = [f"^{commit}" for commit in self._known([base])]
        listed = _ends(self._checkout.run("rev-list", target, *since, "--").splitlines(True), _MAX_SEARCHED)
        options = ("--stdin", "-r", "-z", "--root", "--no-renames", "--no-commit-id")
        output = self._checkout.run("diff-tree", *options, stdin=b"".join(listed), ok=(0, 128))
        rows = os.fsdecode(output).split("\0")
        pairs = zip(map(str.split, rows[::2]), rows[1::2], strict=False)
        return [(path, details[2], details[3]) for details, path in pairs]

    def _known(self, commits: Sequence[str]) -> list[str]:
        """Return those of the commits that this clone has. They may come from anyone, so only ids pass."""
        ids = [commit for commit in commits if re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", commit)]
        if not ids:
            return []
        options = ("--no-walk", "--ignore-missing", "--missing=allow-any")
        found = self._checkout.text("rev-list", *options, *ids, "--", ok=(0, 128)).split()
        return [commit for commit in ids if commit in found]

    def _outside(self, commits: Sequence[str], target: str) -> list[str]:
        """Return those of the commits that are not in the history of `target`."""
        if not commits:
            return []
        found = set(self._checkout.text("rev-list", *commits, f"^{target}", "--").split())
        return [commit for commit in commits if commit in found]


def _ends(items: list[T], most: int) -> list[T]:
    """Shorten a history from its middle. Work lands soon after it began, or is still new."""
    return items if len(items) <= most else items[: most // 2] + items[-most // 2 :]
