"""Tells the runner what a step found, so that no stored text is taken for a command or for markup."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from stilltrue import screen
from stilltrue.base.textfile import escape_controls
from stilltrue.errors import StilltrueError, StilltrueWarning
from stilltrue.github import actions
from stilltrue.github.sections import plain
from stilltrue.tasks import display
from stilltrue.tasks.model import CheckResult, Drift


class Finding(NamedTuple):
    message: str
    details: tuple[str, ...] = ()
    level: actions.Level | None = None
    """A finding that has a level is also an annotation."""
    path: str = ""
    line: int = 0


class Section(NamedTuple):
    title: str
    findings: tuple[Finding, ...]


class Report(NamedTuple):
    result: Literal["ok", "drift", "no-task", "stale", "due", "partial", "error"]
    headline: str
    sections: tuple[Section, ...] = ()
    digest: str = ""
    status: int = 0
    outputs: tuple[tuple[str, str], ...] = ()
    """Further outputs of the step, by name."""


def of(step: Callable[[], Report]) -> Report:
    """Run a step and return its report, with its warnings and its error, as those may quote stored text."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", StilltrueWarning)
        try:
            report = step()
        except StilltrueError as error:
            failure = Section("Error", (Finding(screen.mask(str(error)), level="error"),))
            report = Report("error", "This step could not finish.", (failure,), status=error.exit_status)
    messages = dict.fromkeys(screen.mask(str(each.message)) for each in caught)
    remarks = Section("Warnings", tuple(Finding(each, level="warning") for each in messages))
    return report._replace(sections=tuple(each for each in (*report.sections, remarks) if each.findings))


def of_drift(task: str, drift: Drift, *more: Section) -> Report:
    signals = tuple(
        Finding(each.message, (*each.evidence, f"Fix: {each.fix}"), "error", path=each.path, line=each.line)
        for each in drift.signals
    )
    unchecked = tuple(Finding(each, level="warning") for each in drift.unchecked)
    sections = (Section("Drift", signals), Section("Not checked", unchecked), *more)
    if signals:
        return Report("drift", f"The work has left the task {task}.", sections, status=1)
    caveat = " in what could be checked" if unchecked else ""
    return Report("ok", f"No drift from the task {task}{caveat}.", sections)


def joined(reports: Mapping[str, Report]) -> Report:
    """Return one report for several of drift, which are given by name. The gravest result stands."""
    gravest = min(reports.values(), key=lambda each: ("drift", "ok", "no-task").index(each.result))
    return gravest._replace(
        headline=" ".join(f"{name}: {each.headline}" for name, each in reports.items()),
        sections=tuple(
            section._replace(title=f"{section.title} ({name})")
            for name, each in reports.items()
            for section in each.sections
        ),
    )


def checks(results: Iterable[CheckResult]) -> Section:
    findings = []
    for each in results:
        output = each.output if each.state == "failed" else ""
        findings.append(Finding(display.check(each), tuple(output.splitlines())))
    return Section("Checks", tuple(findings))


def deliver(report: Report) -> None:
    """Write the step's outputs and summary."""
    actions.set_output("result", report.result)
    if report.digest:
        actions.set_output("digest", report.digest)
    for name, value in report.outputs:
        actions.set_output(name, value)
    actions.summary("\n".join(_markdown(report)))


def log(report: Report) -> Iterator[str]:
    """Yield the lines to print. Each starts with our own text, as the runner knows a command by its start."""
    yield f"stilltrue: {_escape_commands(report.headline)}"
    for section in report.sections:
        yield f"{section.title}:"
        for each in section.findings:
            lines = [_escape_commands(line) for line in (each.message, *each.details)]
            if each.level:
                message, path = "\n".join(lines), _escape_commands(each.path)
                yield actions.annotation(each.level, message, path=path, line=each.line, title=section.title)
            else:
                yield f"- {lines[0]}"
                yield from (f"  | {line}" for line in lines[1:])


def _markdown(report: Report) -> Iterator[str]:
    yield f"### stilltrue\n\n{plain(report.headline)}"
    for section in report.sections:
        yield f"\n**{section.title}**\n"
        for each in section.findings:
            yield f"- {plain(each.message)}"
            yield from (f"  - {text}" for line in each.details if (text := plain(line)))


def _escape_commands(text: str) -> str:
    # The runner still obeys the older form of its commands, anywhere in a line.
    return escape_controls(text).replace("##[", "## [")
