"""Reads what the tasks of mise, tox and nox run."""

import ast
import configparser
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple

from stilltrue.citations.scripts.values import strings_in, table_in


class Runner(NamedTuple):
    start: str
    """The words before a task's name."""
    path: str
    tasks: Mapping[str, Sequence[str]]
    """Each task's commands."""

    def called_by(self, words: Sequence[str]) -> list[str]:
        """Return the tasks that a simple command runs."""
        program = self.start.partition(" ")[0]
        wanted = ",".join(words[words.index(program) + 1 :]).split(",") if program in words else ()
        return [name for name in self.tasks if any(fnmatchcase(name, each) for each in wanted)]


def mise(path: str, text: str) -> Runner:
    tasks = {}
    with suppress(ValueError, RecursionError):
        for name, value in table_in(tomllib.loads(text), "tasks").items():
            task = table_in(value)
            others = strings_in([task.get("depends"), task.get("depends_post")])
            own = strings_in([task.get("run", value), task.get("file")])
            tasks[name] = [*own, *(f"mise run {other}" for other in others)]
    return Runner("mise run", path, tasks)


def tox(path: str, text: str) -> Runner:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    with suppress(configparser.Error):
        parser.read_string(text)
    usual = parser.get("testenv", "commands", fallback="")
    names = (section.removeprefix("testenv:") for section in parser if section.startswith("testenv:"))
    tasks = {"py": usual} | {name: parser[f"testenv:{name}"].get("commands", usual) for name in names}
    return Runner("tox -e", path, {name: re.findall(r"\S.*", lines) for name, lines in tasks.items()})


def nox(path: str, text: str) -> Runner:
    sessions = {}
    with suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.parse(text).body:
            if isinstance(node, ast.FunctionDef):
                marks = " ".join(map(ast.unparse, node.decorator_list))
                if "session" in marks and "name=" not in marks:
                    sessions[node.name] = list(_run_in(node))
    return Runner("nox -s", path, sessions)


def _run_in(session: ast.FunctionDef) -> Iterator[str]:
    """Yield what a session passes to `session.run`. What it installs goes in an environment of its own."""
    for node in ast.walk(session):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "run":
            parts = (each for argument in node.args for each in ast.walk(argument))
            yield " ".join(str(each.value) for each in parts if isinstance(each, ast.Constant))
