"""Defines what is stored of a branch's work, so that any clone can tell later whether it has landed."""

import os
from typing import NamedTuple

from stilltrue.base import digests


class Work(NamedTuple):
    """This is a branch's work when something was learned on it. It holds only ids and hashes."""

    base: str = ""
    """The commit at which it left the default branch, or `develop`."""
    start: str = ""
    """The commit after which it is this branch's own. For a stacked branch, that is later than `base`."""
    committed: tuple[str, ...] = ()
    uncommitted: tuple[str, ...] = ()
    cited: tuple[str, ...] = ()
    """The marks of its commits, of its other changes, and of those changes that were cited."""
    name: str = ""
    """A digest of the branch's name, if that looked like a secret and was masked."""


class Progress(NamedTuple):
    """This is a later state of the same work, as a clone that had the branch reported it."""

    commit: str
    marks: tuple[str, ...] = ()


class Moment(NamedTuple):
    """This is where and when something was learned, and all that is known of the work there."""

    branch: str
    commit: str
    time: float
    work: Work
    progress: tuple[Progress, ...] = ()
    is_own: bool = True
    """Whether it was learned in this clone."""

    @property
    def is_fresh(self) -> bool:
        """Return whether the branch had no commit of its own yet."""
        return self.work.start == self.commit

    @property
    def is_traceable(self) -> bool:
        """Return whether committed work has marks, so that a history without them lacks it."""
        return bool(self.work.committed) or any(each.marks for each in self.progress)

    @property
    def is_blank(self) -> bool:
        """Return whether the branch is known to have changed no line of its parent's code."""
        work = self.work
        return bool(work.start) and not (self.is_traceable or work.uncommitted or work.cited)


def name_digest(branch: str) -> str:
    return digests.sha256(os.fsencode(branch))[:16]
