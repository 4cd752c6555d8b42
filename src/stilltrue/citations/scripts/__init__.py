"""Finds the script or make target that a citation means, and the others that it runs or uses."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from stilltrue.citations.files import Files
from stilltrue.citations.scripts import commands, makefiles, programs, tasks
from stilltrue.citations.target import Target
from stilltrue.errors import InputError
from stilltrue.git.trees import folders_of

MAX_NAMES = 2000
MAX_FILES = 200


def as_symbol(target: Target, files: Files) -> Target:
    """Return the symbol that a `script:` or `make:` citation means, in a file that it need not name."""
    usual = dict.fromkeys(makefiles.NAMES, ("",)) if target.kind == "make" else tasks.PREFIXES
    what = f"{'make target' if target.kind == 'make' else 'script'} '{target.name}'"
    advice = f"name its file with {target.kind}:PATH::NAME"
    searched: list[str] = []
    for paths in _places(target, list(usual), files):
        found = [
            Target("symbol", path, prefix + target.name)
            for path in paths
            for prefix in usual.get(posixpath.basename(path), ("",))
            if (document := files.document(path)) and document.lines_of(prefix + target.name)
        ]
        if not found and target.kind == "make":
            found = _included(target.name, paths, files)
        if len(found) > 1:
            raise InputError(f"several files have a {what}; {advice}")
        if found and not _Walk(found[0].path, found[0].name, files).is_complete:
            narrower = f"cite the part that matters, or {found[0].path}::{found[0].name} for the nearest"
            raise InputError(f"the {what} leads to too many files or names to follow; {narrower}")
        if found:
            return found[0]
        searched += paths
    raise InputError(f"no {what} in {', '.join(searched) or target.path or 'the root folder'}; {advice}")


def _included(goal: str, tops: list[str], files: Files) -> list[Target]:
    """Return the first rule for a goal in the files that some makefiles include."""
    rules = (rule for top in tops for rule in makefiles.Makefile(top, files).rules.get(goal, ()))
    return [Target("symbol", path, goal) for path, _ in rules][:1]


def _places(target: Target, names: list[str], files: Files) -> list[list[str]]:
    """Return the files to look in, by folder, from the nearest package up to the root."""
    if target.path and not files.tree.is_folder(target.path):
        return [[files.require(target.path).path]]
    folders = [target.path] if target.path else [*folders_of(f"{target.folder}/."), ""]
    # A listing tells `makefile` from `Makefile` where the file system does not.
    listings = (sorted(files.tree.beside(posixpath.join(folder, "."))) for folder in folders)
    return [[path for path in paths if posixpath.basename(path) in names] for paths in listings]


def is_command(path: str, symbol: str) -> bool:
    return makefiles.is_makefile(path) or tasks.is_task(path, symbol)


def leads_to(path: str, symbol: str, files: Files) -> list[tuple[str, str]]:
    """Return the path and name of all that a symbol runs or uses, nearest first, or of the first that fit.

    A file that is run has an empty name. The result is empty for a symbol that is no script, target or
    variable. In a makefile, several assignments or rules can have one name, and all of them count.
    """
    return _Walk(path, symbol, files).found if is_command(path, symbol) else []


class _Step(NamedTuple):
    path: str
    name: str
    top: str
    """The file that was started, whose folder commands run in. A makefile shares names with its includes."""


class _Walk:
    def __init__(self, path: str, symbol: str, files: Files) -> None:
        self._files = files
        self._scripts, self._makefiles = tasks.Scripts(files), makefiles.Makefiles(files)
        self.is_complete = True
        waiting = [_Step(path, symbol, self._makefiles.top_of(path))]
        seen, paths = {(path, symbol)}, {path}
        for step in (each for current in waiting for each in self._next_steps(current)):
            if (step.path, step.name) in seen:
                continue
            paths.add(step.path)
            if len(seen) > MAX_NAMES or len(paths) > MAX_FILES:
                self.is_complete = False
                break
            seen.add((step.path, step.name))
            waiting.append(step)
        self.found = [(step.path, step.name) for step in waiting[1:]]

    def _next_steps(self, step: _Step) -> Iterator[_Step]:
        path, name, top = step
        folder = posixpath.dirname(top)
        if name:
            is_make = makefiles.is_makefile(path)
            uses = self._makefiles.uses(top, path, name) if is_make else self._scripts.uses(path, name)
            yield from (_Step(*place, top) for place in uses.symbols)
            lines = [(line, folder) for line in uses.commands]
        else:
            lines = programs.commands_in(path, folder, self._files)
        for line, start in lines:
            for call in commands.calls(line, start):
                if call.runner in ("make", "just"):
                    yield from (_Step(*each) for each in self._makefiles.called(call))
                else:
                    yield from (_Step(there, script, there) for there, script in self._scripts.called(call))
            for program, there in programs.run_by(line, start, self._files):
                yield _Step(program, "", posixpath.join(there, "."))
