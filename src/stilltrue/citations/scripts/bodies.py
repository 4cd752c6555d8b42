"""Lists a project's tasks, and gives the shell commands that each runs. Nothing is run to find out.

The rest of this package names all that a task might use. This keeps to what it would run, and puts an unknown
shell variable wherever the runner would fill in something that cannot be known here.
"""

import posixpath
import re
import textwrap
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from stilltrue.citations.files import Files
from stilltrue.citations.scripts import makefiles, runners, tasks
from stilltrue.citations.scripts.commands import Call, inside
from stilltrue.git.trees import folders_of

UNKNOWN = "${unknown}"
ARGUMENTS = "${arguments}"
"""This stands where a task takes the arguments that it is given."""
RUNNERS = ("make", "just", "npm", "deno", "composer", "task", "pdm", "poe", "pipenv", "mise", "tox", "nox")
_MAX_TASKS = 300
_MAX_NESTING = 8
_MAX_CHARACTERS = 50_000
_OTHER_READERS = {
    "mise": (runners.mise, ("mise.toml", ".mise.toml", ".config/mise.toml")),
    "tox": (runners.tox, ("tox.ini",)),
    "nox": (runners.nox, ("noxfile.py",)),
}
_PREFIX_OF = {"pdm": "tool.pdm.scripts.", "poe": "tool.poe.tasks."}
_COMMAND_KEYS = frozenset(("cmds", "cmd", "command", "shell", "defer", "composite", "sequence", "parallel"))
_TEMPLATE = re.compile(r"\{\{-?\s*(.*?)\s*-?\}\}")
_ASSIGNMENT = re.compile(r"(?s)[^=]*?([?+!]?)=(.*)")
_MAKE_DEFAULTS = {"MAKE": "make", "CURDIR": ".", "PWD": ".", "RM": "rm -f", "HOME": "$HOME"}


class Task(NamedTuple):
    runner: str
    """One of `RUNNERS`. The scripts of package.json are under `npm`."""
    name: str
    path: str
    folder: str
    """Where its commands start, from the root."""
    commands: tuple[str, ...]
    """Each is run by a shell of its own."""


class Tasks:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._scripts, self._makefiles = tasks.Scripts(files), makefiles.Makefiles(files)

    def listed(self, folder: str = "") -> list[Task]:
        """Return the tasks that the files in a folder define, each with its own commands alone."""
        found = []
        for runner in RUNNERS:
            if runner in ("make", "just"):
                top = self._makefiles.top(Call(runner, folder, ()))
                rules = self._makefiles.makefile(top).rules if top else {}
                names = [name for name in rules if re.fullmatch(r"\w[\w:./-]*", name)]
                found += [
                    self._rule(top, name, name, {})[0] for name in names if _is_rule(runner, name, rules)
                ]
            else:
                every = self._called(Call(runner, folder, ("**",)))
                found += [task for task, _ in every if task.path.removeprefix(folder).count("/") <= 1]
        return list({(task.path, task.name): task for task in reversed(found)}.values())[::-1]

    def run_by(self, call: Call, variables: Mapping[str, str]) -> list[Task] | None:
        """Return the tasks that a call names and then those that they need, or None if there are too many.

        `variables` are those that the command line sets, as in `make push TAG=1`.
        """
        if call.runner in ("make", "just"):
            return self._rules_run_by(call, variables)
        found: dict[tuple[str, str], Task] = {}
        waiting = [call]
        for each in waiting:
            for task, needs in self._called(each):
                if (task.path, task.name) not in found:
                    found[task.path, task.name] = task
                    waiting.append(Call(call.runner, posixpath.dirname(task.path), tuple(needs)))
            if len(found) > _MAX_TASKS:
                return None
        return list(found.values())

    def packages(self) -> list[str]:
        """Return the path of every package.json that may belong to a workspace."""
        return self._scripts.packages

    def _called(self, call: Call) -> Iterator[tuple[Task, list[str]]]:
        """Yield each task that a call names, with the names of those that it needs."""
        if call.runner not in _OTHER_READERS:
            for path, symbol in self._scripts.called(call):
                if symbol.startswith(_PREFIX_OF.get(call.runner, "")):
                    yield self._script(call.runner, path, symbol)
            return
        read, names = _OTHER_READERS[call.runner]
        for folder in (*folders_of(f"{call.folder}/."), ""):
            for path in (posixpath.join(folder, name) for name in names):
                if document := self._files.document(path):
                    for name, commands in read(path, document.text or "").tasks.items():
                        if any(fnmatchcase(name, wanted) for wanted in call.names):
                            filled = (re.sub(r"\{\{.*?\}\}", UNKNOWN, each) for each in commands)
                            yield Task(call.runner, name, path, folder, tuple(filled)), []
                    return

    def _script(self, runner: str, path: str, symbol: str) -> tuple[Task, list[str]]:
        prefix = next(each for each in tasks.PREFIXES[posixpath.basename(path)] if symbol.startswith(each))
        folder, commands = posixpath.dirname(path), []
        used = (name for _, name in self._scripts.uses(path, symbol).symbols if name.startswith(prefix))
        needs = [name.removeprefix(prefix) for name in used]
        for key, value in self._scripts.values(path, symbol):
            keys = [each for each in key.removeprefix(symbol).split(".") if each and not each.isdigit()]
            text = self._filled(value, path, symbol) if runner == "task" else value
            if keys in (["dir"], ["cwd"], ["working_dir"]) and UNKNOWN not in text:
                folder = inside(folder, text)
            elif key == symbol and runner != "task":
                commands.append(f"{text.removeprefix('@').rstrip()} {ARGUMENTS}")
            elif _COMMAND_KEYS.issuperset(keys) and runner != "npm":
                commands.append(text.removeprefix("@"))
        return Task(runner, symbol.removeprefix(prefix), path, folder, tuple(commands)), needs

    def _filled(self, text: str, path: str, symbol: str) -> str:
        """Put in the plain variables of a Taskfile."""

        def value(use: re.Match[str]) -> str:
            name = use[1].removeprefix(".")
            for key in (f"{symbol}.vars.{name}", f"vars.{name}"):
                if (found := dict(self._scripts.values(path, key)).get(key)) is not None:
                    return _TEMPLATE.sub(UNKNOWN, found)
            return ARGUMENTS if name == "CLI_ARGS" else UNKNOWN

        return _TEMPLATE.sub(value, text)

    def _rules_run_by(self, call: Call, variables: Mapping[str, str]) -> list[Task] | None:
        top = self._makefiles.top(call)
        if not top:
            return []
        makefile = self._makefiles.makefile(top)
        goals = list(call.names) or [makefile.default_goal()]
        heads = [text.partition(":")[0] for _, text in makefile.rules.get(goals[0], ())]
        if makefile.is_just and any(" " in head.strip() for head in heads):
            del goals[1:]  # These are its arguments.
        found: dict[str, Task] = {}
        for goal in goals:
            for _, name in makefile.rules_for(goal):
                if name not in found:
                    found[name], needs = self._rule(top, name, goal, variables)
                    goals += needs
            if makefile.is_just:
                aliases = re.findall(rf"(?m)^alias +{re.escape(goal)} *:= *([\w-]+)", self._text(top))
                goals += [each for each in aliases if each not in goals]
            if len(found) > _MAX_TASKS:
                return None
        return list(found.values())

    def _text(self, path: str) -> str:
        document = self._files.document(path)
        return (document and document.text) or ""

    def _rule(self, top: str, name: str, goal: str, variables: Mapping[str, str]) -> tuple[Task, list[str]]:
        makefile = self._makefiles.makefile(top)
        commands: list[str] = []
        needs: list[str] = []
        for _, text in makefile.rules[name]:
            head, *recipe = text.split("\n")
            if makefile.is_just:
                signature, _, after = re.sub(r"""(["']).*?\1""", "", head).partition("#")[0].partition(":")
                needs += re.findall(r"[\w-]+", after)
                commands += _just_commands(recipe, signature, makefile, variables)
                continue
            after, _, inline = head.partition("#")[0].partition(":")[2].partition(";")
            values = _MakeValues(makefile, {"@": goal, **variables})
            if "=" not in after:
                needs += re.findall(r"[^\s|:]+", values.expand(after))
            lines = (values.expand(line) for line in (inline, *recipe) if line is inline or line[:1] == "\t")
            commands += [re.sub(r"(?m)^[ \t@+-]+|(?<= ) *\t[ \t]*", "", line) for line in lines]
        kept = tuple(each for each in commands if each.strip() and (each[0] != "#" or "\n" in each))
        runner = "just" if makefile.is_just else "make"
        return Task(runner, goal, makefile.rules[name][0][0], posixpath.dirname(top), kept), needs


def _is_rule(runner: str, name: str, rules: Mapping[str, list[tuple[str, str]]]) -> bool:
    """In a justfile, the words after a recipe's name are its parameters."""
    first = re.split(r"[\s:]", rules[name][0][1].lstrip("@"), maxsplit=1)[0]
    return runner == "make" or (first == name and name not in ("set", "alias"))


def _just_commands(
    recipe: list[str], signature: str, makefile: makefiles.Makefile, variables: Mapping[str, str]
) -> list[str]:
    parameters = re.findall(r"[\w-]+", signature)[1:]

    def value(use: re.Match[str]) -> str:
        if use[1] in parameters:
            return ARGUMENTS if len(parameters) == 1 else UNKNOWN
        assigned = "".join(text.partition("=")[2] for _, text in makefile.variables.get(use[1], ()))
        plain = re.fullmatch(r"""\s*(["'])([^"']*)\1\s*""", assigned)
        return variables.get(use[1], plain[2] if plain else UNKNOWN)

    lines = [_TEMPLATE.sub(value, line) for line in recipe if line[:1].isspace()]
    if lines and lines[0].lstrip().startswith("#!"):
        is_shell = re.search(r"\b(?:ba|z|da)?sh\b", lines[0])
        return [textwrap.dedent("\n".join(lines)) if is_shell else UNKNOWN]
    return [line.lstrip(" \t@-") for line in lines]


class _MakeValues:
    """Expands a makefile's simple variables. One that has several values, or calls a function, is unknown."""

    def __init__(self, makefile: makefiles.Makefile, given: Mapping[str, str]) -> None:
        self._makefile, self._given = makefile, given
        self._room = _MAX_CHARACTERS

    def expand(self, text: str, depth: int = 0) -> str:
        self._room -= len(text) + 1
        if depth > _MAX_NESTING or self._room < 0:
            return UNKNOWN
        parts = []
        while "$" in text:
            before, _, text = text.partition("$")
            end = _closing(text) if text[:1] in ("(", "{") else 0
            name, text = text[1:end] if end else text[:1], text[end + 1 :]
            parts += [before, "$" if name == "$" else self._value(name, depth + 1)]
        return "".join((*parts, text))

    def _value(self, name: str, depth: int) -> str:
        function, _, operands = name.partition(" ")
        if function == "shell":
            return "." if operands == "pwd" else f"$({self.expand(operands, depth)})"
        if function == "call":
            macro, *given = (self.expand(each, depth) for each in operands.split(","))
            inner = _MakeValues(
                self._makefile, {**self._given, **{str(n): v for n, v in enumerate(given, 1)}}
            )
            inner._room = self._room
            text, self._room = inner._value(macro.strip(), depth), inner._room
            return text
        if name in self._given:
            return self._given[name]
        values: list[str] = []
        for _, text in self._makefile.variables.get(name, ()):
            if re.match(r"(?:\w+\s+)?define\s", text):
                values.append(text.partition("\n")[2].rpartition("endef")[0])
            elif found := _ASSIGNMENT.match(text.partition("\n")[0].partition(" #")[0]):
                value = f"$(shell {found[2]})" if found[1] == "!" else found[2].strip()
                if found[1] == "+" and values:
                    values[-1] += f" {value}"
                elif found[1] != "?" or not values:
                    values.append(value)
        if len(set(values)) == 1:
            return self.expand(values[0], depth)
        return UNKNOWN if values else _MAKE_DEFAULTS.get(name, UNKNOWN)


def _closing(text: str) -> int:
    """Return where the bracket that starts a text is closed, or else its length."""
    level, opening, closing = 0, text[0], ")" if text[0] == "(" else "}"
    for at, character in enumerate(text):
        level += (character == opening) - (character == closing)
        if not level:
            return at
    return len(text)
