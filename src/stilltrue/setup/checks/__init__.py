"""Proposes `checks` for the config from a project's scripts, CI and build tools. Nothing is run.

There is one of each kind at most. The project's own name for a job comes first, then what CI runs, and then
its tools' usual command. A candidate is passed over if anything that it leads to does more than validate.
"""

from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import NamedTuple

from stilltrue import screen
from stilltrue.citations.cache import ResultCache
from stilltrue.citations.files import Files
from stilltrue.citations.scripts import commands
from stilltrue.git import Checkout, WorkTree
from stilltrue.setup.checks import conventions, scripts, tools, workflows
from stilltrue.setup.checks.project import Candidate, Project


class Proposal(NamedTuple):
    name: str
    command: str
    source: str


def propose(checkout: Checkout, existing: Mapping[str, str]) -> list[Proposal]:
    """Return checks of the kinds that the existing ones do not cover."""
    with closing(ResultCache(f"{checkout.state_folder}/checks.db")) as results:
        project = Project(Files(WorkTree(checkout), results))
        covered = set(existing)
        for command in existing.values():
            covered |= tools.kinds(project.reached(command) or ())
        chosen: dict[str, Proposal] = {}
        for candidates in _by_preference(project):
            for candidate in candidates:
                if candidate.kind not in (*covered, *chosen) and (found := _judged(project, candidate)):
                    if found.command in existing.values():
                        covered.add(found.name)
                    elif found.name not in covered:
                        chosen.setdefault(found.name, found)
            # A script that lints and checks types leaves no need to guess at a command for types.
            for each in chosen.values():
                covered |= {each.name, *tools.kinds(project.reached(each.command) or ())}
    return [chosen[kind] for kind in tools.KINDS if kind in chosen]


def _by_preference(project: Project) -> Iterator[list[Candidate]]:
    in_ci = list(workflows.candidates(project))
    jobs = {_calls(each.command): each.source for each in reversed(in_ci)}
    named = sorted(
        scripts.candidates(project), key=lambda each: (not each.kind, _calls(each.command) not in jobs)
    )
    yield [
        each._replace(source=f"{each.source}, and {job}") if (job := jobs.get(_calls(each.command))) else each
        for each in named
    ]
    yield [each for each in in_ci if not each.command.startswith("cd ")]
    yield list(conventions.candidates(project))
    # What runs in a folder checks only a part of the project, so it comes last.
    yield [each for each in in_ci if each.command.startswith("cd ")]


def _calls(command: str) -> object:
    """Return a value that is equal for two ways to run one script, as `npm test` and `npm run test` are."""
    return tuple(commands.calls(command, "")) or command


def _judged(project: Project, candidate: Candidate) -> Proposal | None:
    """Return the check that a candidate makes, or None if it makes none or is not safe to run."""
    kind, command, source, is_script = candidate
    reached = project.reached(command)
    if not reached or tools.is_harmful(reached) or screen.find(command) or not command.isprintable():
        return None
    seen = tools.kinds(reached)
    if not kind:
        if "build" in seen or len(seen) > 1:
            seen -= {"types", "format"} if seen & {"lint", "build", "test"} else {"format"}
        kind = seen.pop() if len(seen) == 1 else ""
    elif kind == "format" and kind not in seen:
        # Only a tool that is known to leave files alone makes it a check.
        return None
    if not kind or (is_script and not tools.does_something(reached[1:])):
        return None
    if tools.watches_outside_ci(reached):
        start, separator, last = command.rpartition("&& ")
        command = f"{start}{separator}CI=true {last}"
    return Proposal(kind, command, source)
