"""Has the gate judge a call that reaches beyond the session's own checkout.

Hooks load this only for such a call, or for a session that has moved to another worktree.
"""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from stilltrue.base.fields import Json
from stilltrue.base.paths import is_within
from stilltrue.errors import InputError
from stilltrue.gate.contract.model import FILE, Source
from stilltrue.gate.decide import Decider
from stilltrue.gate.model import READ_BY, SEARCH, SUBJECTS, Call, Facts
from stilltrue.gate.state import pins
from stilltrue.gate.state.scope import Scope
from stilltrue.git import Checkout, places
from stilltrue.git.checkout import read_git_file

if TYPE_CHECKING:
    from stilltrue.shell import Effects, Run
    from stilltrue.tasks.store import TaskStore


class WorktreesDecider(Decider):
    """Holds a call to the contracts of several worktrees, so that no move between them leaves one behind."""

    def __init__(
        self,
        checkout: Checkout,
        tasks: "Callable[[], TaskStore]",
        starter: str,
        session: str,
        worktrees: Sequence[Checkout],
    ) -> None:
        super().__init__(checkout, tasks, starter, session)
        self._others = [each for each in worktrees if each != checkout]

    def in_force(self) -> pins.InForce:
        found = super().in_force()
        named = dict(found.named)
        for other in self._others:
            for at, contract in enumerate(pins.in_force(other, self.store).contracts):
                if contract not in named.values():
                    named[f"{'another' if at else 'the'} contract of {other.root}"] = contract
        return found._replace(named=named)


class VisitedDecider(Decider):
    """Decides for a repository that the session is not in. It may be a download, so none of it is run."""

    def facts(self, pin: Json, scope: Scope, *, dry_run: bool = False) -> Facts:
        facts = super().facts(pin, scope, dry_run=dry_run)

        def resolve(source: Source, arguments: Json) -> object:
            if source.command:
                raise InputError(f"'{source.name}' is looked up only for a session in that repository")
            return facts.resolve(source, arguments)

        return facts._replace(resolve=resolve)

    def notify(self, pin: Json, entry: Json) -> None:
        """Tell nobody, since the targets are a command and a URL of that repository's choosing."""


def where_it_runs(call: Call, worktrees: Sequence[Checkout]) -> Checkout:
    """Return the one of the worktrees in which all of a command runs, or else the first."""
    homes = {
        next((each for each in places.holding(folder) if each in worktrees), None) if folder else None
        for folder in _folders(_effects(call))
    }
    first = worktrees[0]
    found = (homes.pop() if len(homes) == 1 else None) or first
    # A rule that names the worktrees' own folder can only be matched from outside them.
    fence = places.folder_of(found.root, first.root)
    return first if fence and fence in read_git_file(first.root, FILE) else found


def part_in(call: Call, checkout: Checkout) -> Call | None:
    """Return what of a call concerns another repository: a command that runs there, or else its files."""

    def is_there(path: str | None) -> bool:
        return bool(path and is_within(os.path.realpath(path), checkout.root))

    def is_above(path: str | None) -> bool:
        return bool(path and is_within(checkout.root, os.path.realpath(path)))

    parts: list[Call] = []
    for each in (call, *call.more):
        if effects := _effects(each):
            files = [file for file in effects.files if is_there(file.path)]
            if any(map(is_there, _folders(effects))) or any(f.whole_tree or f.selection for f in files):
                return call
            parts += (
                Call(
                    "write" if file.writes else "read",
                    {"path": file.path},
                    each.folder,
                    detail=each.arguments["command"],
                    loss="" if not file.loss else "deletes" if file.loss.kind == "deletes" else "replaces",
                )
                for file in files
            )
            parts += (
                Call(
                    "read",
                    {"path": file.path},
                    each.folder,
                    detail=READ_BY + each.in_bash(),
                    is_inferred=True,
                )
                for file in effects.files
                if file.whole_tree and not file.writes and is_above(file.path)
            )
        elif SUBJECTS.get(each.action) == "path":
            path = os.path.join(each.folder, os.path.expanduser(str(each.arguments["path"])))
            if is_there(path):
                parts.append(each._replace(more=()))
            elif each.detail.startswith(SEARCH) and is_above(path):
                parts.append(each._replace(more=(), is_inferred=True))
    return parts[0]._replace(more=tuple(parts[1:])) if parts else None


def _effects(call: Call) -> "Effects | None":
    command = call.arguments.get("command")
    if call.action != "shell" or not isinstance(command, str):
        return None
    from stilltrue import shell

    return shell.effects(call.in_bash(), call.folder)


def _folders(effects: "Effects | None") -> list[str | None]:
    """Return the folders in which a command's programs run. None is one that cannot be known."""
    runs = effects.runs if effects else ()
    return [_folder_of(run) for run in runs if run.program not in ("cd", "pushd", "popd")]


def _folder_of(run: "Run") -> str | None:
    if run.program == "git" and run.args[:1] == ("-C",) and run.folder:
        named = run.args[1] if len(run.args) > 1 else None
        return os.path.join(run.folder, named) if named else None
    return run.folder
