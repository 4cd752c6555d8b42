"""Tells which commits since a task's snapshot are its own, and what came from the base branch."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

from stilltrue.errors import InputError, OutsideError
from stilltrue.git import Checkout, reflog, refs
from stilltrue.git.changes import Content, sides_of
from stilltrue.tasks.record import State

TRAILER = "Task"
_MAKES_A_COMMIT = (
    r"(?:commit|cherry-pick|revert|am)\b|(?:rebase|pull)[^:]*\((?:pick|reword|edit|squash|fixup|continue)\)"
)
_MAX_REFLOG, _MAX_PATHS, _MAX_VERSIONS = 5000, 200, 1000


class Commit(NamedTuple):
    id: str
    parents: tuple[str, ...]
    tasks: tuple[str, ...]
    """The tasks that its trailers name."""
    subject: str


class TooLittleHistoryError(InputError):
    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(problem, fix)
        self.problem, self.fix = problem, fix

    def __str__(self) -> str:
        return f"{self.problem}; {self.fix}"


class History:
    """Sorts the commits since a snapshot, or raises TooLittleHistoryError if the clone lacks too many."""

    def __init__(self, checkout: Checkout, state: State, head: str) -> None:
        self._checkout = checkout
        self._state = state
        self._head = head
        self.start = start = state.snapshot.commit
        is_merging = os.path.exists(os.path.join(checkout.git_dir, "MERGE_HEAD"))
        self._merging = ["MERGE_HEAD"] if is_merging else []
        self._fork_points: dict[str, str] = {}
        self.tips = refs.tips(checkout, state.base)
        if start and start != head and not checkout.commit(start):
            # It was rewritten before it was pushed. Counting from the base as it was then can only find more.
            bases = (checkout.merge_base(base, head) for base in state.snapshot.base if head)
            self.start = next(filter(None, bases), "")
            if not self.start or not self.own:
                raise self._too_little(f"the commit that the task started from, {start[:12]}")

    @cached_property
    def commits(self) -> list[Commit]:
        """Return the commits that are in HEAD and not in the snapshot, newest first."""
        if self._head in ("", self.start):
            return []
        found = log(self._checkout, self._head, *filter(None, [self.start and f"^{self.start}"]))
        if self.start and any(not c.parents and self._checkout.is_shallow_edge(c.id) for c in found):
            raise self._too_little("the history between HEAD and the commit that the task started from")
        return found

    @property
    def descends(self) -> bool:
        """Return False after a rebase or an amend of the snapshot's commit, or on a checkout behind it."""
        return self.start in ("", self._head) or any(self.start in commit.parents for commit in self.commits)

    @cached_property
    def in_base(self) -> set[str]:
        ids = {commit.id for commit in self.commits}
        if not ids or not self.tips:
            return set()
        hidden = (f"^{commit}" for commit in (self.start, *self.tips) if commit)
        return ids.difference(self._checkout.text("rev-list", self._head, *hidden, "--").split())

    @cached_property
    def own(self) -> list[Commit]:
        return [commit for commit in self.commits if commit.id not in self.in_base or self.claims(commit)]

    @cached_property
    def last_elsewhere(self) -> str:
        """Return the task's last recorded commit, if this clone has that and HEAD does not."""
        last = "".join(self._state.commits[-1:])
        return "" if not last or self.holds(last) else self._checkout.commit(last)

    def holds(self, commit: str) -> bool:
        is_recent = commit == self.start or any(each.id == commit for each in self.commits)
        return is_recent or bool(self._head and self._checkout.merge_base(commit, self._head) == commit)

    def claims(self, commit: Commit) -> bool:
        """Return whether a commit of the base says it is the task's, was recorded, or was made here."""
        is_recorded = self._state.name in commit.tasks or commit.id in self._state.commits
        return is_recorded or commit.id in self._made_here

    @cached_property
    def merged(self) -> list[str]:
        """Return the commits at which the base was taken in, by a rebase or a merge, finished or not."""
        if self.descends and not self._merging and len(self.own) == len(self.commits):
            return []
        points = list(dict.fromkeys(map(self.fork_point, self.tips)))
        later = [*points, *([self.start] if self.descends and self.start else [])]
        return [
            point
            for point in points
            if point != self.start or not self.descends
            if not any(other != point and self._checkout.merge_base(point, other) == point for other in later)
        ]

    def fork_point(self, tip: str) -> str:
        if tip not in self._fork_points:
            self._fork_points[tip] = self._checkout.merge_base(tip, self._head, *self._merging)
        if self._fork_points[tip]:
            return self._fork_points[tip]
        raise self._too_little(f"a commit that HEAD and the base branch '{self._state.base}' share")

    def files_of(self, commits: Collection[Commit]) -> set[str]:
        """Return the files that some commits changed, leaving out merges."""
        ids = "".join(f"{commit.id}\n" for commit in commits).encode()
        options = ("--stdin", "--root", "-r", "-z", "--no-renames", "--no-commit-id", "--name-only")
        output = self._checkout.run("diff-tree", *options, stdin=ids) if ids else b""
        return set(os.fsdecode(output).split("\0")[:-1])

    @cached_property
    def _made_here(self) -> set[str]:
        """Read the task's commits from the reflog. Once it has a branch, those on others do not count."""
        branch = refs.branch(self._checkout)
        options = ("-g", f"-{_MAX_REFLOG}", "--no-show-signature", "--format=%H %gs", "HEAD", "--")
        made, has_arrived, is_away = set(), False, False
        for row in reversed(self._checkout.text("log", *options, ok=(0, 128)).split("\n")):
            id, _, action = row.partition(" ")
            if action.startswith("checkout: moving from ") and branch != self._state.base:
                source, _, target = action.removeprefix("checkout: moving from ").partition(" to ")
                has_arrived = has_arrived or branch in (source, target)
                is_away = has_arrived and target != branch
            elif not is_away and re.match(_MAKES_A_COMMIT, action):
                made.add(id)
        return made

    def _too_little(self, what: str) -> InputError:
        if os.path.exists(os.path.join(self._checkout.common_dir, "shallow")):
            fix = "run 'git fetch --unshallow', or check out with fetch-depth: 0"
            return TooLittleHistoryError(f"drift cannot be told, as this shallow clone lacks {what}", fix)
        fix = "fetch it, or count from another with 'stilltrue task anchor --from REF --reason TEXT'"
        return TooLittleHistoryError(f"drift cannot be told, as this clone lacks {what}", fix)


def log(checkout: Checkout, *revisions: str, paths: Sequence[str] = ()) -> list[Commit]:
    form = f"--format=%H %P%x01%(trailers:key={TRAILER},valueonly,unfold,separator=%x02)%x01%s"
    literal = (f":(literal){path}" for path in paths)
    if paths and checkout.is_partial():
        from stilltrue.git import partial

        partial.fetch_folders(checkout, *revisions)
    rows = checkout.names("log", "-z", "--no-show-signature", "--no-follow", form, *revisions, "--", *literal)
    commits = []
    for row in rows:
        ids, tasks, subject = row.split("\x01", 2)
        id, *parents = ids.split()
        commits.append(Commit(id, tuple(parents), tuple(tasks.split("\x02")), subject))
    return commits


class Version(NamedTuple):
    content: Content
    commit: str
    time: int


def versions_in(
    checkout: Checkout, revisions: Sequence[str], paths: Collection[str]
) -> dict[str, list[Version]]:
    """Return what some commits made of each path."""
    options = ("-z", "--raw", "--no-abbrev", "--no-renames", "--no-follow", "--no-show-signature")
    limits = ("--full-history", "--no-merges", f"-{_MAX_VERSIONS}", "--format=%H %ct")
    literal = [f":(literal){path}" for path in paths] if len(paths) <= _MAX_PATHS else []
    ok: tuple[int, ...] = (0,)
    if checkout.is_partial():
        from stilltrue.git import partial

        checkout, ok = partial.for_walk(checkout, *revisions), (0, 128)
    rows = iter(checkout.names("log", *options, *limits, *revisions, "--", *literal, ok=ok))
    found: dict[str, list[Version]] = defaultdict(list)
    commit = time = ""
    for row in map(str.strip, rows):
        if not row.startswith(":"):
            commit, time = row.split()
        elif (path := next(rows)) in paths:
            found[path].append(Version(sides_of(row)[1], commit, int(time)))
    return found


def picked(checkout: Checkout, head: str, tip: str, path: str) -> set[str]:
    """Return the commits of the base that changed a file, and that HEAD has a copy of."""
    form = "--format=%m%x01%H%x01%at%x01%ct%x01%ae %s%x01%b"
    options = ("-z", "--left-right", "--no-merges", "--no-follow", "--no-show-signature")
    words = (*options, form, f"{head}...{tip}", "--", f":(literal){path}")
    try:
        output = checkout.names("log", "--cherry-mark", *words)
    except OutsideError:
        # Comparing patches takes contents, which a partial clone may be unable to fetch.
        output = checkout.names("log", *words)
    rows = [row.split("\x01", 5) for row in output]
    found = {id for side, id, *_ in rows if side == "="}
    # Settling a conflict changes the patch, but a copy keeps its author, date and subject.
    made_by_pick = {each.new for each in reflog.of_head(checkout) if "cherry-pick" in each.message[:20]}
    copies = set()
    for side, id, authored, committed, label, body in rows:
        if side == "<":
            found.update(re.findall(r"\(cherry picked from commit (\w+)\)", body))
            if authored != committed or id in made_by_pick:
                copies.add((authored, label))
    return found | {id for _, id, authored, _, label, _ in rows if (authored, label) in copies}
