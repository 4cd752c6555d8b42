"""Keeps the last look for drift in a worktree, and tells how much of it still holds.

In a small tree the stamps of all files show whether anything has changed since. In a large one, taking them
would cost too much. There, hooks note when the agent may have changed something, and each signal has the
stamp of its own file.
"""

import os
import time
from contextlib import suppress
from typing import NamedTuple
from zlib import crc32

from stilltrue.base import digests, files
from stilltrue.git import Checkout, statefiles
from stilltrue.git.checkout import read_git_file
from stilltrue.git.trees import folders_of
from stilltrue.tasks import snapshots
from stilltrue.tasks.record import Record
from stilltrue.tasks.store import TaskStore
from stilltrue.tasks.tables import LAST_LOOK

MAX_PATHS = 1500
"""A tree is small if it has no more files and folders than this."""
_CHANGED = "changed"
_SETTINGS = (".stilltrue/config.yaml", ".stilltrue/contract.yaml")


class Finding(NamedTuple):
    """This is a signal of drift as a hook tells it."""

    name: str
    kind: str
    text: str
    path: str = ""
    stamp: int = 0


class Look(NamedTuple):
    key: str
    """A digest of all that it depends on, but for the work tree."""
    began: int
    """This is in nanoseconds."""
    findings: tuple[Finding, ...] = ()
    is_final: bool = False
    is_away: bool = False
    """The branch seemed to be other work, so nothing was looked for."""
    fix: str = ""
    """How the advice in a finding begins."""
    paths: str = ""
    """Every path of a small tree, with a NUL between. It is empty for a large one."""
    stamp: int = 0

    def is_since(self, moment: int) -> bool:
        # A time in the future means that the clock was set back.
        return moment <= self.began <= time.time_ns()

    def has_same_tree(self, checkout: Checkout) -> bool:
        return bool(self.stamp) and files.stamp(checkout.root, self.paths.split("\0")) == self.stamp


def last(checkout: Checkout) -> Look | None:
    return statefiles.load(checkout, LAST_LOOK, Look)


def key(tasks: TaskStore, record: Record, standing_key: str) -> str:
    checkout = tasks.checkout
    settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return digests.of_parts(
        standing_key,
        [(run.name, run.state, run.code, run.time) for run in record.results],
        [(snapshots.output(tasks, name), bool(tasks.find(name))) for name in record.state.depends_on],
        sorted(tasks.checks.items()),
        tasks.workspace.agent,
        files.stamp(checkout.git_dir, ("index", "stilltrue/written.json")),
        files.stamp(checkout.common_dir, ("info/exclude",)),
        files.stamp(checkout.root, _SETTINGS),
        files.stamp(settings, ("git/ignore", "git/config")),
        files.stamp(os.path.expanduser("~"), (".gitconfig",)),
    )


def name_of(task: str, kind: str, about: str = "", result: tuple[str, ...] = ()) -> str:
    return f"{kind}-{crc32(ascii((task, about, result)).encode()):08x}"


def files_behind(path: str) -> list[str]:
    """Return a file, and those that could make git ignore it."""
    return [path, ".gitignore", *(f"{folder}/.gitignore" for folder in folders_of(path))]


def still_holds(checkout: Checkout, finding: Finding, *, is_latest: bool) -> bool:
    """Return whether a finding is sure to hold although the tree may have changed since its look.

    `is_latest` says that no hook has seen a change since. What rests on every file is never sure.
    """
    if finding.kind.startswith(("check", "criterion")) or (finding.kind == "scope" and not finding.path):
        return False
    # An edit of another file can turn added or missing code into code that has only moved.
    if finding.kind == "decision" and not is_latest:
        return False
    return not finding.path or files.stamp(checkout.root, files_behind(finding.path)) == finding.stamp


def note_change(checkout: Checkout) -> int:
    """Note that the work tree may have changed just now, and return the time."""
    now = time.time_ns()
    with suppress(OSError):
        files.write(os.path.join(checkout.git_dir, "stilltrue", _CHANGED), str(now).encode())
    return now


def last_change(checkout: Checkout) -> int:
    noted = read_git_file(checkout.git_dir, "stilltrue", _CHANGED)
    return int(noted) if noted.isdecimal() else 0
