"""Reads a project's files leniently, and follows a command through the scripts and targets that it runs."""

import json
import posixpath
import re
import tomllib
from contextlib import suppress
from typing import Any, NamedTuple

from stilltrue.base import yamltext
from stilltrue.citations.files import Files
from stilltrue.citations.scripts import commands, makefiles, programs, runners, tasks
from stilltrue.citations.scripts.values import table_in

_MAX_STEPS = 2000


class Candidate(NamedTuple):
    kind: str
    """It is empty if only what the command runs can tell."""
    command: str
    source: str
    is_script: bool = False
    """It runs a script or a target, and is only as safe as that is."""


class Project:
    def __init__(self, files: Files) -> None:
        self.files = files
        self._scripts, self._makefiles = tasks.Scripts(files), makefiles.Makefiles(files)
        readers = (
            (runners.mise, self.has("mise.toml", ".mise.toml", ".config/mise.toml")),
            (runners.tox, self.has("tox.ini")),
            (runners.nox, self.has("noxfile.py")),
        )
        self.runners = [read(path, self.text(path)) for read, path in readers if path]

    def has(self, *paths: str) -> str:
        """Return the first of these files that is there, or an empty string."""
        return next((path for path in paths if path in self.files.tree.beside(path)), "")

    def text(self, path: str) -> str:
        document = self.files.document(path) if path else None
        return (document and document.text) or ""

    def table(self, path: str, *keys: str) -> dict[str, Any]:
        """Return a table in a JSON, TOML or YAML file. A file that does not parse has none."""
        found: object = None
        with suppress(ValueError, RecursionError):
            if path.endswith(".toml"):
                found = tomllib.loads(self.text(path))
            elif path.endswith(".json"):
                found = json.loads(self.text(path))
            elif path:
                found = yamltext.load_any(self.text(path))
        return table_in(found, *keys)

    def reached(self, command: str) -> list[list[str]] | None:
        """Return the words of every simple command that a command may run, or None if there are too many."""
        waiting = [(command, "")]
        seen: set[tuple[str, str, str]] = set()
        found = []
        for line, folder in waiting:
            if len(waiting) > _MAX_STEPS:
                return None
            # Advice that a script prints, such as "run make format", is not run.
            run = re.sub(r"""\b(?:echo|printf)(?: +(?:-\w+|"[^"$`]*"|'[^']*'))+""", "echo", line)
            for words, _ in commands.simple_commands(run, folder):
                found.append(words)
                for runner in self.runners:
                    for name in runner.called_by(words):
                        if (runner.path, name, "") not in seen:
                            seen.add((runner.path, name, ""))
                            waiting += [(each, "") for each in runner.tasks[name]]
            steps = self._steps(run, folder)
            for step in steps:
                if step not in seen:
                    seen.add(step)
                    more, symbols = self._uses(*step)
                    waiting += more
                    steps += symbols
        return found

    def _steps(self, line: str, folder: str) -> list[tuple[str, str, str]]:
        """Return the path and name of what a line calls, each with the file whose folder it runs in."""
        steps = []
        for call in commands.calls(line, folder):
            if call.runner in ("make", "just"):
                steps += self._makefiles.called(call)
            else:
                steps += [(path, script, path) for path, script in self._scripts.called(call)]
        run = programs.run_by(line, folder, self.files)
        # A build tool's wrapper is long, and only starts the tool.
        scripts = (
            (path, there) for path, there in run if posixpath.basename(path) not in ("gradlew", "mvnw")
        )
        return steps + [(path, "", posixpath.join(there, ".")) for path, there in scripts]

    def _uses(
        self, path: str, name: str, top: str
    ) -> tuple[list[tuple[str, str]], list[tuple[str, str, str]]]:
        folder = posixpath.dirname(top)
        if not name:
            return programs.commands_in(path, folder, self.files), []
        is_make = makefiles.is_makefile(path)
        uses = self._makefiles.uses(top, path, name) if is_make else self._scripts.uses(path, name)
        return [(line, folder) for line in uses.commands], [(*each, top) for each in uses.symbols]
