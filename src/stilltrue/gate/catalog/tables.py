"""Gathers the tables of the guards that go by a program's name, and looks a program up in them."""

from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import islice

from stilltrue.gate.catalog import (
    cloud,
    common,
    containers,
    databases,
    history,
    inner,
    publishing,
    skipped_checks,
    system,
)
from stilltrue.gate.catalog.patterns import names_it, possibly
from stilltrue.gate.catalog.records import Harm, Line
from stilltrue.gate.rules import shorten
from stilltrue.shell import Run

GUARDS = {
    "databases": databases,
    "cloud": cloud,
    "containers": containers,
    "publishing": publishing,
    "history": history,
    "system": system,
    "skipped-checks": skipped_checks,
}


_MAX_DEPTH = 4
_DRY_RUNS = ("--dry-run", "--dryrun", "--dry-run=client", "--dry-run=server", "--dry-run=true", "--what-if")


def objections(line: Line, wanted: Collection[str]) -> Iterator[tuple[str, str, str]]:
    """Yield the guard, the reason and a safer way, for each harm that a command line may do."""
    outer = set(line.effects.runs)
    for run in _with_inner(line.effects.runs, _MAX_DEPTH):
        for guard in (name for name in GUARDS if name in wanted):
            for what, safer in _harms(guard, run, line):
                yield guard, f"{shorten(run.text)} {what}", safer
        if "lost-work" in wanted and run not in outer and inner.destroys_files(run):
            reason = f"{shorten(run.text)} deletes files or discards changes where the gate cannot look"
            yield "lost-work", reason, "list what is there first, and move it aside instead"


def _with_inner(runs: Iterable[Run], depth: int) -> Iterator[Run]:
    for run in runs:
        if not common.asks_for_help(run):
            yield run
            yield from _with_inner(inner.runs_within(run) if depth else (), depth - 1)


def _harms(guard: str, run: Run, line: Line) -> Iterator[Harm]:
    # macOS runs `git` for `GIT`. Mix ignores the options that a task does not know.
    run = run._replace(program=run.program.lower())
    is_rehearsal = run.program != "mix" and any(word in _DRY_RUNS for word in run.args)
    if not is_rehearsal and not databases.is_for_tests(run):
        matching = (harm for uses, harm in rules_of(guard, run.program) if possibly(uses, run))
        yield from islice(matching, 1)
    if any(names_it(programs, run.program) for programs in GUARDS[guard].JUDGED_IN_CODE):
        yield from GUARDS[guard].harms(run, line)


@lru_cache(maxsize=1024)
def has(program: str) -> bool:
    """Return whether a guard's table names a program, or a function judges it."""
    keys = (programs for module in GUARDS.values() for programs in (*module.RULES, *module.JUDGED_IN_CODE))
    return any(names_it(programs, program) for programs in (*keys, common.JUDGED_IN_CODE))


def rules_of(guard: str, program: str) -> Iterator[tuple[str, Harm]]:
    """Yield the patterns that a guard has for a program, each with the harm that it stands for."""
    for programs, rules in GUARDS[guard].RULES.items():
        if names_it(programs, program):
            yield from rules.items()
