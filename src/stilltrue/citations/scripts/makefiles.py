"""Reads which variables, prerequisites and commands a target of a makefile or justfile uses."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from stilltrue.citations import languages
from stilltrue.citations.files import Files
from stilltrue.citations.scripts.commands import Call, Uses, inside

NAMES = ("GNUmakefile", "makefile", "Makefile", "justfile", "Justfile")
_MAX_INCLUDES = 50
_MAX_EXPANDED_CHARACTERS = 20_000
_USE = re.compile(r"\$[({](?:(?:call|value)\s+)?([\w.-]+)|\$\$?(\w+)|\bifn?def\s+([\w.-]+)")
_PLAIN_USE = re.compile(r"\$[({]([\w.-]+)(?::([^=(){}]*)=([^(){}]*))?[)}]|\{\{\s*([\w-]+)\s*\}\}")
_INCLUDE = re.compile(r"(?m)^ *(?:[-s]?include|import\??)[ \t]+([^#\n]+)")


def is_makefile(path: str) -> bool:
    return languages.format_of(path).family == "make"


class Makefile:
    """This is a makefile together with those that it includes."""

    def __init__(self, top: str, files: Files) -> None:
        self.is_just = "justfile" in posixpath.basename(top).lower()
        # Each of these has the path and the text of every definition of a name.
        self.variables: dict[str, list[tuple[str, str]]] = {}
        self.rules: dict[str, list[tuple[str, str]]] = {}
        self.conditions: dict[tuple[str, str], str] = {}
        paths = [top]
        for path in paths:
            text = self._add(path, files)
            for word in self.expand(" ".join(_INCLUDE.findall(text))).split():
                wanted = inside(posixpath.dirname(top), word.strip("\"')"))
                listed = sorted(files.tree.beside(wanted)) if "*" in wanted else [wanted]
                found = [each for each in listed if fnmatchcase(each, wanted) and each not in paths]
                paths += found[: _MAX_INCLUDES - len(paths)]

    def _add(self, path: str, files: Files) -> str:
        document = files.document(path)
        stream = document and is_makefile(path) and document.view("code")
        if not document or not stream:
            return ""
        conditions = list(_open_conditions(document.lines))
        for symbol in stream.symbols:
            lines = stream.lines(symbol.span)
            table = self.variables if symbol.role == "value" else self.rules
            table.setdefault(symbol.name, []).append((path, document.excerpt(lines).replace("\\\n", " ")))
            known = self.conditions.get((path, symbol.name), "")
            self.conditions[path, symbol.name] = f"{known} {conditions[lines.start - 1]}"
        return document.text or ""

    def expand(self, text: str) -> str:
        """Put in the values of variables, with those of all their assignments side by side."""
        room = _MAX_EXPANDED_CHARACTERS

        def value(use: re.Match[str]) -> str:
            nonlocal room
            name = use[1] or use[4]
            if name in ("MAKE", "CURDIR"):
                return "make" if name == "MAKE" else "."
            assigned = (each.partition("=")[2].strip(" \"'") for _, each in self.variables.get(name, ()))
            words = " ".join(assigned)[: max(room, 0)]
            room -= len(words)
            if use[2]:
                old, new = use[2].lstrip("%"), use[3].lstrip("%")
                return " ".join(word.removesuffix(old) + new for word in words.split())
            return words

        for _ in range(6):
            text = _PLAIN_USE.sub(value, text)
        return text

    def rules_for(self, goal: str) -> list[tuple[str, str]]:
        """Return the path and name of each rule that could make a goal."""
        names = [name for name in self.rules if name == goal or ("$" in name and goal in self._goals(name))]
        if not any("\n" in text for name in names for _, text in self.rules[name]):
            patterns = (name for name in self.rules if "%" in name and name != "%")
            names += [name for name in patterns if fnmatchcase(goal, self.expand(name).replace("%", "*"))]
        return [(path, name) for name in names for path, _ in self.rules[name]]

    def _goals(self, name: str) -> list[str]:
        return self.expand(name).split()

    def default_goal(self) -> str:
        chosen = self.expand("$(.DEFAULT_GOAL)").split()
        return chosen[-1] if chosen else next((name for name in self.rules if name[0] not in ".%"), "")


class Makefiles:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._read: dict[str, Makefile] = {}

    def uses(self, top: str, path: str, name: str) -> Uses:
        """Return what a target or a variable names directly, when `top` is the makefile that is run."""
        makefile = self._makefile(top)
        rules = [text for there, text in makefile.rules.get(name, ()) if there == path]
        assignments = [text for there, text in makefile.variables.get(name, ()) if there == path]
        whole = "\n".join((*rules, *assignments, makefile.conditions.get((path, name), "")))
        used = ["".join(groups) for groups in _USE.findall(whole)]
        if makefile.is_just:
            heads = [text.partition("\n")[0] for text in rules]
            expressions = (*re.findall(r"\{\{([^{}]*)\}\}", whole), *assignments, *heads)
            used += re.findall(r"[\w-]+", " ".join(expressions))
        if any("\n" in text for text in rules):
            # These reach every recipe without being named in it.
            exported = (each for each, found in makefile.variables.items() if found[0][1][:7] == "export ")
            used += ["SHELL", ".SHELLFLAGS", *exported]
        symbols = [(there, each) for each in used for there, _ in makefile.variables.get(each, ())]
        symbols += [(there, name) for there, _ in makefile.rules.get(name, ())]
        commands = []
        for text in rules:
            head, *recipe = text.split("\n")
            prerequisites, _, inline = head.partition("#")[0].partition(":")[2].partition(";")
            for goal in re.findall(r"[^\s|()&:]+", makefile.expand(prerequisites)):
                symbols += makefile.rules_for(goal)
            commands += [makefile.expand(line).lstrip(" \t@+-") for line in (inline, *recipe)]
        return Uses(symbols, [line for line in commands if not line.startswith("#")])

    def called(self, call: Call) -> list[tuple[str, str, str]]:
        """Return the path and name of each rule that a call runs, with the makefile that it starts from."""
        names = [call.file] if call.file else NAMES[3:] if call.runner == "just" else NAMES[:3]
        listed = self._files.tree.beside(posixpath.join(call.folder, call.file or "."))
        for top in (inside(call.folder, name) for name in names):
            if top in listed:
                makefile = self._makefile(top)
                goals = [goal for goal in call.names if not goal.isdigit()] or [makefile.default_goal()]
                return [(path, name, top) for goal in goals for path, name in makefile.rules_for(goal)]
        return []

    def _makefile(self, top: str) -> Makefile:
        if top not in self._read:
            self._read[top] = Makefile(top, self._files)
        return self._read[top]


def _open_conditions(lines: list[str]) -> Iterator[str]:
    """Yield, for each line, the conditions that it stands under."""
    opened: list[str] = []
    for line in lines:
        word = "".join(line.split()[:1])
        if word.startswith(("ifeq", "ifneq", "ifdef", "ifndef")):
            opened.append(line)
        elif word == "else" and opened:
            opened[-1] += f" {line}"
        elif word == "endif" and opened:
            opened.pop()
        yield " ".join(opened[-10:])
