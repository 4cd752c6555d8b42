"""Describes the work that the current branch has, committed or not."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property

from stilltrue.git import marks, reflog
from stilltrue.git.checkout import Checkout
from stilltrue.git.moment import Work, name_digest
from stilltrue.git.refs import Branches
from stilltrue.git.trees import WorkTree


def contents(checkout: Checkout, names: Sequence[str]) -> dict[str, bytes]:
    """Return the content of each named object. It is empty for one that is not there."""
    asked = [name for name in dict.fromkeys(names) if name.isprintable()]
    found = zip(asked, checkout.objects(asked), strict=True)
    return dict.fromkeys(names, b"") | {name: data for name, (_, data) in found}


class CurrentWork:
    """Reads the work in a checkout once, for all that one operation writes."""

    def __init__(self, branches: Branches, commit: str, is_secret: marks.Screen) -> None:
        self._branches = branches
        self._checkout = branches.checkout
        self._commit = commit
        self._is_secret = is_secret
        self._tree = WorkTree(self._checkout)
        self._trunks = branches.trunk_tips(branches.current)
        self._earlier: dict[str, list[bytes]] = {}

    def describe(self, cited: Iterable[tuple[str, int, int]], *, is_masked: bool) -> Work | None:
        """Return the work, given the paths and lines that are cited, or None if it is the default's."""
        branch = self._branches.current
        if not self._commit or self._branches.is_default(branch):
            return None
        work = self._work._replace(
            cited=self._cited_marks(cited), name=name_digest(branch) if is_masked else ""
        )
        if not branch and work.base == self._commit and not (work.uncommitted or work.cited):
            return None
        return work

    @cached_property
    def _work(self) -> Work:
        own = marks.spread(self._committed)
        # Files that were lying around before the branch was made are not its work.
        edited = marks.spread(self._edited | set(filter(self._is_newer_than_branch, self._untracked)))
        commits = list(dict.fromkeys(filter(None, (self._start, self._commit, *self._trunks))))
        stored = contents(self._checkout, [f"{c}:{path}" for path in (*own, *edited) for c in commits])
        committed, unlanded, uncommitted = {}, {}, {}
        for path in own:
            now = stored[f"{self._commit}:{path}"]
            committed[path] = marks.changed_lines(stored[f"{self._start}:{path}"], now)
            # A branch may go on after a squash, and what has landed already proves nothing.
            others = (marks.changed_lines(stored[f"{tip}:{path}"], now) for tip in self._trunks)
            unlanded[path] = committed[path].intersection(*others)
        for path in edited:
            uncommitted[path] = marks.changed_lines(stored[f"{self._commit}:{path}"], self._read(path))
        return Work(
            base=self._base,
            start=self._start,
            committed=marks.sample(unlanded, self._is_secret) or marks.sample(committed, self._is_secret),
            uncommitted=marks.sample(uncommitted, self._is_secret),
        )

    def _cited_marks(self, cited: Iterable[tuple[str, int, int]]) -> tuple[str, ...]:
        changes: dict[str, marks.Lines] = {}
        for path, first, last in cited:
            if path not in self._edited and path not in self._committed and path not in self._untracked:
                continue
            if path not in self._earlier:
                names = [f"{commit}:{path}" for commit in (self._start or self._commit, *self._trunks)]
                self._earlier[path] = list(contents(self._checkout, names).values())
            code = b"\n".join(self._read(path).splitlines()[first - 1 : last])
            new = set.intersection(*(marks.changed_lines(old, code) for old in self._earlier[path]))
            changes.setdefault(path, set()).update(line for line in new if line.startswith(b"+"))
        return marks.sample(changes, self._is_secret)

    @cached_property
    def _base(self) -> str:
        return self._checkout.merge_base(self._commit, *self._trunks) if self._trunks else ""

    @cached_property
    def _start(self) -> str:
        """Return where the branch was made, if that was on another branch and after the base."""
        if not self._base and self._checkout.is_shallow():
            # A shallow clone of only this branch knows just the commits that came after its edge.
            edge = self._checkout.text("rev-list", "--max-parents=0", "-1", self._commit, "--")
            if edge != self._commit or self._creation:
                return edge
        created = self._creation.new if self._creation else ""
        if created in ("", self._base) or self._checkout.merge_base(created, self._commit) != created:
            return self._base
        if self._base and self._checkout.merge_base(created, self._base) != self._base:
            return self._base
        holders = self._checkout.text("for-each-ref", "--contains", created, "--format=%(refname)").split()
        own = f"/{self._branches.current}"
        others = (ref for ref in holders if ref.startswith(("refs/heads/", "refs/remotes/")))
        is_stacked = any(not ref.endswith((own, "/HEAD")) for ref in others)
        return created if is_stacked else self._base

    @cached_property
    def _creation(self) -> reflog.Entry | None:
        """Return the entry that made the branch, unless it only copied the remote's branch of that name."""
        branch = self._branches.current
        entries = reflog.of_branch(self._checkout, branch) if branch else []
        made = next((entry for entry in reversed(entries) if entry.starts_branch), None)
        return made if made and not made.message.endswith(f"/{branch}") else None

    @cached_property
    def _committed(self) -> set[str]:
        if self._start in ("", self._commit):
            return set()
        return set(self._checkout.names("diff-tree", "-r", "-z", "--name-only", self._start, self._commit))

    @cached_property
    def _edited(self) -> set[str]:
        options = ("-z", "--name-only", "--no-renames", "--ignore-submodules")
        return set(self._checkout.names("diff", *options, self._commit, "--"))

    @cached_property
    def _untracked(self) -> set[str]:
        return set(self._checkout.names("ls-files", "-z", "--others", "--exclude-standard"))

    def _is_newer_than_branch(self, path: str) -> bool:
        with suppress(OSError):
            written = os.lstat(os.path.join(self._checkout.root, path)).st_mtime
            return self._creation is not None and written >= self._creation.time
        return False

    def _read(self, path: str) -> bytes:
        file = self._tree.read(path)
        return file.data if file else b""
