"""Objects to a call that would destroy work which exists nowhere else, and which the session did not make.

`writes` and `git_commands` work out what a command destroys, and `look` what of that would be missed.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from stilltrue.base.paths import join, realpath
from stilltrue.errors import OutsideError
from stilltrue.gate.guards.lost_work.look import IGNORED, UNKNOWN, Look, Risk
from stilltrue.gate.guards.lost_work.writes import Writes
from stilltrue.gate.guards.model import Command, Objection
from stilltrue.gate.model import Call, Facts
from stilltrue.gate.rules import shorten

if TYPE_CHECKING:
    from stilltrue.gate.guards.lost_work.git_commands import Line
    from stilltrue.git import Checkout
    from stilltrue.shell import Effects, Run

_MOST_RISKS = 100
_MOST_CHANGED = 1000


def objections(command: Command) -> Iterator[Objection]:
    look = Look(command.facts, command.started)
    writes, lines = Writes(command, look), dict["Checkout", "Line"]()

    def unsaved(risks: Iterable[Risk], text: str) -> Iterator[Risk]:
        for risk in risks:
            is_stashed = any(line.has_stashed(risk, text) for line in lines.values())
            if not is_stashed and not writes.has_saved(risk.name, text):
                yield risk

    def of_git(run: "Run") -> Iterator[Risk]:
        from stilltrue.gate.guards.lost_work import git_commands, git_run

        git = git_run.parse(run, look)
        if isinstance(git, Risk):
            yield git
        elif git:
            line = lines.setdefault(git.checkout, git_commands.Line(command, look, git.checkout))
            yield from line.risks(git)

    # The runs of git and the writes are taken in the order in which they stand.
    steps = [(run.text, of_git(run)) for run in command.effects.runs if run.program == "git"]
    steps += [(text, writes.risks(each)) for text, each in writes.by_command().items()]
    for text, risks in sorted(steps, key=lambda step: command.text.find(step[0])):
        yield from _object(shorten(text or command.text), unsaved(risks, text), command.folder)


def to_write(call: Call, path: str, facts: Facts) -> Iterator[Objection]:
    """Yield what stands against a host's tool that deletes a file, or replaces an ignored one as a whole."""
    if call.loss == "deletes":
        folder, name = os.path.split(path)
        yield from _object("deleting it", Look(facts).paths([join(realpath(folder), name)]), call.folder)
    else:
        risks = Look(facts).paths([realpath(path)])
        yield from _object(
            "writing the whole file", (each for each in risks if each.kind == IGNORED), call.folder
        )


def changed_by_git(
    text: str, folder: str, effects: "Effects", facts: Facts, started: float
) -> list[str] | None:
    """Return what the git command with this text would change in a folder, or None if that is unknown."""
    from stilltrue.gate.guards.lost_work import git_run

    look = Look(facts, started)
    runs = [run for run in effects.runs if run.text == text and run.program == "git"]
    with suppress(OSError, OutsideError):
        git = git_run.parse(runs[0], look) if len(runs) == 1 and os.path.isdir(folder) else None
        paths = git_run.changed_paths(git) if isinstance(git, git_run.Git) else None
        if paths is not None and len(paths) <= _MOST_CHANGED:
            return paths
    return None


def _object(subject: str, risks: Iterable[Risk], folder: str) -> Iterator[Objection]:
    """Take the first risks, and word them. Whatever ends the look early is a risk itself."""
    found: dict[Risk, None] = {}
    try:
        for risk in islice(risks, _MOST_RISKS):
            found[risk] = None
    except TimeoutError:
        found[Risk(UNKNOWN, "there is too much to look through in time")] = None
    except (OSError, OutsideError) as error:
        found[Risk(UNKNOWN, str(error).rstrip("."))] = None
    if found:
        from stilltrue.gate.guards.lost_work import wording

        yield wording.objection(subject, list(found), folder, is_cut=len(found) >= _MOST_RISKS)
