"""Works through a queue with a command. An item may be an argument of it, and never a program or code."""

import os
import re
import shutil
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from stilltrue.errors import InputError, OutsideError, warn
from stilltrue.shell.programs.wrappers import program_index
from stilltrue.work import transactions
from stilltrue.work.queues import leases, processes, rows
from stilltrue.work.queues.events import DONE, EXTEND, FAIL, RELEASE
from stilltrue.work.queues.leases import Change, Terms
from stilltrue.work.queues.model import Claim, QueueRun
from stilltrue.work.queues.processes import Children, Echo
from stilltrue.workspace import Workspace

PLACEHOLDER = "{}"
_SHELL = re.compile(r"(a|ba|c|da|fi|k|mk|tc|z)?sh|pwsh|powershell|nu")
_INTERPRETER = re.compile(r"(python|pypy|node|perl|ruby|php|lua|[gm]?awk|sed)[\d.]*")
_JOINS_WORDS = {"ssh", "watch", "eval", "su", "parallel", "cmd"}
"""These programs hand their arguments to a shell as one line."""
_TAKES_VALUE = {"-o", "+o", "-O", "+O", "-W", "-X", "--rcfile", "--init-file"}
_INLINE_FLAGS = {"-c", "-e", "-E", "-r", "--eval"}
_CODE_FLAG = re.compile(r"-[a-zA-Z]*c[a-zA-Z]*|(?i:--?command)")
_ADVICE = """pass it as an argument: sh -c 'your-command "$1"' sh {}"""


def check_command(command: Sequence[str], folder: str) -> None:
    """Raise InputError unless the command can be run, and has a `{}` where an item is only an argument."""
    are_words = command and all(isinstance(word, str) and "\0" not in word for word in command)
    if isinstance(command, str) or not are_words:
        raise InputError("give a program and its arguments as separate words, after --: -- ./migrate {}")
    if not any(PLACEHOLDER in word for word in command):
        raise InputError("the command has no {}; put one where the item goes")
    if PLACEHOLDER in command[0] or _becomes_code(command):
        raise InputError(f"{{}} there would let an item run as a program or as code; {_ADVICE}")
    around = [word.replace(PLACEHOLDER, "") for word in command if PLACEHOLDER in word]
    if not all(re.fullmatch(r"[\w@%+=:,./~?&#-]*", text) for text in around):
        raise InputError(
            f"{{}} must be a word, or part of a plain one such as --id={{}}; in a script, {_ADVICE}"
        )
    if not shutil.which(os.path.join(folder, command[0]) if os.sep in command[0] else command[0]):
        raise InputError(f"'{command[0]}' is not a program that can be run here; check its name and mode")


def _becomes_code(words: Sequence[str]) -> bool:
    """Return whether an item would be run as a program or as code.

    This catches mistakes. What any other program makes of its argument is up to that program.
    """
    program = program_index(words)
    # Among a wrapper's own arguments, an item that starts with a dash could change which word is the program.
    if PLACEHOLDER in words[:program]:
        return True
    # Where no word is known to be the program, any of them could be.
    if program == len(words) or PLACEHOLDER in words[program]:
        return True
    for index, word in enumerate(words):
        is_program = index <= program
        name, rest = os.path.basename(word).removesuffix(".exe"), words[index + 1 :]
        if _SHELL.fullmatch(name) and (is_program or any(map(_CODE_FLAG.fullmatch, rest[:3]))):
            has_code_flag = any(each.lower() in ("-c", "-command") for each in rest)
            return _is_in_script(rest) or (name in ("pwsh", "powershell") and has_code_flag)
        if _INTERPRETER.fullmatch(name) and (is_program or _INLINE_FLAGS.intersection(rest[:1])):
            return _is_in_script(rest)
        if is_program and name in _JOINS_WORDS and any(PLACEHOLDER in each for each in rest):
            return True
    return False


def _is_in_script(words: Sequence[str]) -> bool:
    """Return whether the item is in an interpreter's options or first operand, which is its code or file."""
    for before, word in zip(["", *words], words, strict=False):
        if PLACEHOLDER in word:
            return True
        if not word.startswith(("-", "+")) and before not in _TAKES_VALUE:
            break
    return False


MAX_OUTAGE_SECONDS = 120


class _CannotStartError(OutsideError):
    """The command cannot be started. Unlike an outage, this is not waited out."""


class Plan(NamedTuple):
    queue: str
    command: Sequence[str]
    terms: Terms
    jobs: int
    batch: int
    limit: float
    budget: float


def run(workspace: Workspace, plan: Plan, progress: Callable[[QueueRun], object], echo: Echo) -> QueueRun:
    children = Children(workspace.folder, echo)
    with (
        processes.deferring_signals(children.wake) as caught,
        processes.live_worker(workspace) as worker,
        children,
    ):
        return _Run(workspace, plan, worker, children, caught).work(progress)


class _Run:
    def __init__(
        self, workspace: Workspace, plan: Plan, worker: str, children: Children, caught: list[int]
    ) -> None:
        self._workspace, self._plan, self._children, self._signals = workspace, plan, children, caught
        self._terms = plan.terms._replace(worker=worker)
        self._deadline = time.monotonic() + plan.budget
        self._next_beat = 0.0
        self._waiting: list[Claim] = []
        self._ended: list[Change] = []
        """Results that are yet to be recorded."""
        self._outage_since: float | None = None
        self._is_queue_empty = False
        self._started = self._done = self._failed = self._lost = 0

    def work(self, progress: Callable[[QueueRun], object]) -> QueueRun:
        self._fail_items_of_dead_workers()
        found = leases.report(self._workspace, self._plan.queue, shared=self._terms.shared, pull=True)
        try:
            while not self._signals:
                self._turn()
                progress(QueueRun(self._done, self._failed, self._lost, found))
                if not self._children.running and self._outage_since is None:
                    break
                self._wait(self._pause())
            self._wait(0)
        finally:
            self._clear_up()
        # A run that was told to stop does not wait for the remote only to count.
        shared = self._terms.shared and not self._signals
        report = leases.report(self._workspace, self._plan.queue, shared=shared, pull=False)
        return QueueRun(self._done, self._failed, self._lost, report, self._bound() if report.todo else "")

    def _turn(self) -> None:
        """Do all that needs the remote. An outage stops no command, and results wait for it to end."""
        began = time.monotonic()
        try:
            self._record()
            self._beat()
            self._start_more()
        except OutsideError as error:
            if not self._started or isinstance(error, _CannotStartError):
                raise
            if is_new_outage := self._outage_since is None:
                self._outage_since = began
            if not self._children.running and self._is_given_up():
                raise
            if is_new_outage:
                warn(f"the run goes on, and will try again: {error}")
        else:
            self._outage_since = None

    def _is_given_up(self) -> bool:
        return self._outage_since is not None and time.monotonic() - self._outage_since >= MAX_OUTAGE_SECONDS

    def _pause(self) -> float:
        if self._outage_since is None:
            return min(self._next_beat - time.monotonic(), 1)
        return min(time.monotonic() - self._outage_since + 0.1, 10)

    def _clear_up(self) -> None:
        unfinished = list(self._children.running)
        is_hopeless = not unfinished and self._is_given_up() and not self._signals
        self._children.stop(unfinished)
        try:
            if not is_hopeless:
                self._record()
                self._give_back([*unfinished, *self._waiting])
        finally:
            if self._ended:
                warn(f"results that could not be recorded: {len(self._ended)}; those items will be run again")

    def _bound(self) -> str:
        if self._started >= self._plan.limit:
            return "limit"
        return "budget" if time.monotonic() >= self._deadline else ""

    def _start_more(self) -> None:
        plan, running = self._plan, self._children.running
        while len(running) < plan.jobs and not self._bound() and not self._signals:
            if self._waiting:
                self._start(self._waiting.pop(0))
            elif not self._claim(plan.jobs - len(running)):
                break
        if self._bound():
            self._give_back(self._waiting)

    def _claim(self, idle: int) -> bool:
        if self._is_queue_empty:
            return False
        if not self._children.running:
            self._next_beat = time.monotonic() + self._terms.seconds / 3
        count = int(min(max(idle, self._plan.batch), self._plan.limit - self._started))
        self._waiting = leases.claim(self._workspace, self._plan.queue, count, self._terms, at_once=idle)
        has_more = bool(self._waiting) or self._fail_items_of_dead_workers()
        # An idle job asks the remote again only when a command ends, or at a heartbeat.
        self._is_queue_empty = self._terms.shared and not has_more
        return has_more

    def _start(self, claim: Claim) -> None:
        self._started += 1
        variables = {"STILLTRUE_QUEUE_TOKEN": claim.token, "STILLTRUE_QUEUE_ATTEMPT": str(claim.attempt)}
        words = [word.replace(PLACEHOLDER, claim.item) for word in self._plan.command]
        try:
            self._children.start(claim, words, variables)
        except OSError as error:
            # It is not the item's fault, and going on would put every item in the errors.
            self._waiting.append(claim)
            raise _CannotStartError(f"cannot start {self._plan.command[0]}: {error.strerror}") from None

    def _wait(self, seconds: float) -> None:
        for claim, status in self._children.wait(seconds).items():
            error = f"exit status {status}" if status > 0 else f"ended by signal {-status}"
            self._ended.append(Change(FAIL, claim, error) if status else Change(DONE, claim))
            self._is_queue_empty = False

    def _record(self) -> None:
        lost = leases.change(self._workspace, self._ended)
        kept = [each.type for each in self._ended if each.claim not in lost]
        self._done += kept.count(DONE)
        self._failed += kept.count(FAIL)
        self._lost += len(lost)
        self._ended = []

    def _beat(self) -> None:
        if (now := time.monotonic()) < self._next_beat:
            return
        running, length = self._children.running, self._terms.seconds
        beats = [Change(EXTEND, claim, seconds=length) for claim in (*running, *self._waiting)]
        lost = leases.change(self._workspace, beats)
        self._next_beat, self._is_queue_empty = now + length / 3, False
        # A command may have ended its own claim, and what it said is then compared with its exit status.
        taken = [claim for claim in lost if claim in running and not leases.is_newest(self._workspace, claim)]
        self._children.stop(taken)
        self._lost += len(taken)
        self._waiting = [claim for claim in self._waiting if claim not in lost]

    def _give_back(self, claims: Sequence[Claim]) -> None:
        leases.change(self._workspace, [Change(RELEASE, claim) for claim in claims])
        self._waiting = []

    def _fail_items_of_dead_workers(self) -> bool:
        """Return whether any were freed. It costs each an attempt, as it may be what killed the worker."""
        freed, dead = False, processes.dead_workers(self._workspace)
        # One may have died between its claim and its note of that.
        transactions.has_journal(self._workspace, pull=self._terms.shared and bool(dead))
        for worker in dead:
            held = rows.held_by(self._workspace.journal, worker)
            # A run without `shared` never calls the remote.
            ours = [claim for claim in held if self._terms.shared or not leases.is_shared(claim)]
            leases.change(self._workspace, [Change(FAIL, claim, "its worker died") for claim in ours])
            if ours == held:
                processes.forget_worker(self._workspace, worker)
            freed = freed or bool(ours)
        return freed
