"""Defines what the task API returns. Later releases may add fields, so read them by name."""

from collections.abc import Sequence
from typing import NamedTuple

from stilltrue.errors import StilltrueError
from stilltrue.tasks.record import Hop


class Criterion(NamedTuple):
    number: int
    text: str
    evidence: str
    check: str
    """A check whose passing is the evidence."""


class Step(NamedTuple):
    number: int
    text: str
    state: str
    """`open`, `begun` or `done`. On a resume, `begun` is `interrupted`."""
    note: str


class Decision(NamedTuple):
    number: int
    text: str
    reason: str
    by: str
    citations: tuple[str, ...]
    forbid: str
    adr: str


class Question(NamedTuple):
    number: int
    text: str
    answer: str


class Commit(NamedTuple):
    id: str
    subject: str


class CheckResult(NamedTuple):
    name: str
    state: str
    """`passed`, `failed`, `stale` (it ran on other code), `missing`, or on GitHub `pending` or `unknown`."""
    required: bool
    source: str
    """`config` or `github`."""
    time: str = ""
    output: str = ""
    """The end of it, for a check that has just been run."""


CAUSED_BY_AGENT = ("scope", "decision")
"""An agent causes these kinds of signal and can undo them, so a managed session holds them against it."""


class Signal(NamedTuple):
    """This is one way in which a task has drifted. Hooks know it again by its kind and its message."""

    kind: str
    message: str
    evidence: tuple[str, ...]
    fix: str
    path: str = ""
    line: int = 0


class Drift(NamedTuple):
    signals: tuple[Signal, ...]
    unchecked: tuple[str, ...] = ()
    """What could not be looked at. For a final check, these are signals."""


class Task(NamedTuple):
    name: str
    goal: str
    request: str
    """What was asked, in the asker's words."""
    status: str
    """`open` or `done`."""
    current: bool
    blocked_by: tuple[str, ...]
    criteria: tuple[Criterion, ...]
    steps: tuple[Step, ...]
    next_step: Step | None
    decisions: tuple[Decision, ...]
    questions: tuple[Question, ...]
    scope: tuple[str, ...]
    watch: tuple[str, ...]
    require: tuple[str, ...]
    depends_on: tuple[str, ...]
    issue: str
    pull: str
    branch: str
    base: str
    commits: tuple[str, ...]
    runs: tuple[str, ...]
    hops: tuple[Hop, ...]
    conflicts: tuple[str, ...]
    updated: str


class Resumed(NamedTuple):
    task: Task
    checkpoint: str
    """The time of the last one."""
    checkpoint_note: str
    new_commits: tuple[Commit, ...]
    """These are the commits since that checkpoint, newest first."""
    checks: tuple[CheckResult, ...]
    drift: Drift


class Logged(NamedTuple):
    time: str
    action: str
    author: str
    agent: str
    detail: str


class Exported(NamedTuple):
    path: str
    digest: str
    """A plan's, to expect when loading it."""


class DriftError(StilltrueError):
    """The request was refused because the task has drifted, and nothing was written."""

    exit_status = 1

    def __init__(self, message: str, signals: Sequence[Signal] = ()) -> None:
        super().__init__(message)
        self.signals = tuple(signals)
