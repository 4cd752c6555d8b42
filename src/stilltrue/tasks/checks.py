"""Runs a task's checks, and tells how their results stand for the code that is here now."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import groupby

from stilltrue.base import clock, digests
from stilltrue.config import REPOSITORY_FILE
from stilltrue.errors import InputError, OutsideError, warn
from stilltrue.tasks.changes import TaskChanges
from stilltrue.tasks.model import CheckResult
from stilltrue.tasks.record import Record, Run, State, live
from stilltrue.tasks.store import TaskStore

_OUTPUT_CHARACTERS = 2000
_MAX_LEFTOVERS = 200


def needed(state: State) -> list[str]:
    """Return the required checks, and those that are a criterion's evidence."""
    reported = {run.name for run in state.reported}
    evidence = (
        entry.check for _, entry in live(state.criteria) if entry.check and entry.check not in reported
    )
    return list(dict.fromkeys((*state.require, *evidence)))


def refuse_unknown(tasks: TaskStore, names: Iterable[str]) -> None:
    """Raise an error for the first name that the config has no command for."""
    for name in names:
        if name not in tasks.checks:
            from stilltrue import screen

            known = ", ".join(tasks.checks) or "none"
            raise InputError(
                f"'{screen.mask(name)}' is not under 'checks' in {REPOSITORY_FILE}, which has {known}; "
                "add a line 'NAME: COMMAND' there, or run 'stilltrue init' to have some proposed"
            )


def current_results(tasks: TaskStore, record: Record, work: TaskChanges) -> list[CheckResult]:
    state, found = record.state, []
    for name in needed(state):
        # With no command here, nothing says what another clone's result is a result of.
        runs = [run for run in record.results if run.name == name and name in tasks.checks]
        codes = {each: work.code_without(each) for each in {run.leftovers for run in runs}}
        command = digests.of_parts(tasks.checks.get(name))
        same = [run for run in runs if (run.code, run.command) == (codes[run.leftovers], command)]
        if not same and runs and runs[-1].command == command and _ran_before_own_writes(work, runs[-1]):
            same = runs[-1:]
        absent = "stale" if runs else "missing"
        result = same[-1].state if same else absent
        time = (same or runs)[-1].time if runs else ""
        found.append(CheckResult(name, result, name in state.require, "config", time))
    moved = {commit for commit in {run.code for run in state.reported} if work.differs_from(commit)}
    for run in state.reported:
        result = "stale" if run.code in moved and run.state in ("passed", "failed") else run.state
        found.append(CheckResult(run.name, result, run.required, "github", run.time))
    return found


def _ran_before_own_writes(work: TaskChanges, run: Run) -> bool:
    """Return whether the code differs from what a check ran on only by what our commands wrote since."""
    writes = [write for write in work.foreign.writes if clock.iso(write.milliseconds / 1000) >= run.time]
    now = work.changes.contents({write.path for write in writes})
    before: dict[str, str] = {}
    # One command's writes share a time, and a result's time cannot tell which of its second came after it.
    for _, together in groupby(reversed(writes), lambda write: write.milliseconds):
        for write in together:
            if before.get(write.path, now[write.path]) == write.new:
                before[write.path] = write.old
        if work.code_without(run.leftovers, before) == run.code:
            return True
    return False


def run(
    tasks: TaskStore, record: Record, names: Sequence[str], echo: Callable[[str], object] | None
) -> list[CheckResult]:
    names = list(dict.fromkeys(names)) or needed(record.state)
    refuse_unknown(tasks, names)
    if not names:
        warn("the task requires no check; add one with 'stilltrue task edit --require NAME'")
        return []
    before = TaskChanges(tasks.checkout, record)
    was = before.changes.uncommitted
    ran = [_execute(tasks.checks[name], tasks.checkout.root, echo) for name in names]
    after = TaskChanges(tasks.checkout, record)
    earlier = {path for run in record.results for path in run.leftovers}
    made = (path for path, (at_head, _) in after.changes.uncommitted.items() if not at_head)
    left = tuple(sorted(path for path in made if (path in earlier or path not in was) and path.isprintable()))
    left = left[:_MAX_LEFTOVERS]
    code = before.code_without(left)
    if after.code_without(left) != code:
        warn("files changed while the checks ran, so these results are for the earlier code; run them again")
    now, runs, results = clock.iso(clock.real()), [], []
    for name, (status, output) in zip(names, ran, strict=True):
        state = "failed" if status else "passed"
        runs.append(Run(name, state, code, digests.of_parts(tasks.checks[name]), time=now, leftovers=left))
        results.append(CheckResult(name, state, name in record.state.require, "config", now, output))
    tasks.write("check", record, results=runs)
    return results


def _execute(command: str, folder: str, echo: Callable[[str], object] | None) -> tuple[int, str]:
    """Run a command. Output goes through a file, as a server left running would hold a pipe open."""
    import codecs
    import subprocess
    import tempfile

    from stilltrue import screen

    decoder, tail, status = codecs.getincrementaldecoder("utf-8")("replace"), "", None
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        path = os.path.join(scratch, "output")
        with open(path, "wb") as writing, open(path, "rb") as reading:
            try:
                process = subprocess.Popen(
                    command, shell=True, cwd=folder, stdin=subprocess.DEVNULL, stdout=writing, stderr=writing
                )
            except (OSError, ValueError) as error:
                raise OutsideError(f"cannot run '{command}': {error}") from None
            with process:
                while status is None:
                    with suppress(subprocess.TimeoutExpired):
                        status = process.wait(0.1)
                    text = decoder.decode(reading.read())
                    tail = (tail + text)[-4 * _OUTPUT_CHARACTERS :]
                    if echo and text:
                        echo(text)
    return status, screen.mask(tail)[-_OUTPUT_CHARACTERS:]
