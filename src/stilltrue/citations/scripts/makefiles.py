"""Reads which variables, prerequisites and commands a target of a makefile or justfile uses."""

import posixpath
import re
from fnmatch import fnmatchcase
from functools import lru_cache

from stilltrue.citations import languages
from stilltrue.citations.documents import Document
from stilltrue.citations.files import Files
from stilltrue.citations.scripts.commands import Call, Uses, inside
from stilltrue.git.trees import folders_of

NAMES = ("GNUmakefile", "makefile", "Makefile", "justfile", "Justfile")
INCLUDES = "include"
"""This name stands for those `include` lines of a makefile that are under a condition."""
_BUILT_IN = {"MAKE": "make", "CURDIR": ".", "RM": "rm", "CC": "cc", "CXX": "c++", "SHELL": "sh"}
_MAX_INCLUDES = 50
_MAX_EXPANDED_CHARACTERS = 20_000
_USE = re.compile(r"\$[({](?:(?:call|value)\s+)?([\w.-]+)|\$\$?(\w+)|\bifn?def\s+([\w.-]+)")
_PLAIN_USE = re.compile(r"\$[({]([\w.-]+)(?::([^=(){}]*)=([^(){}]*))?[)}]|\{\{\s*([\w-]+)\s*\}\}")
_SHELL_CALL = re.compile(r"\$[({]shell\s(.*)")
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
        self.includers: dict[str, str] = {}
        """The file that includes each of the others."""
        paths = [top]
        for path in paths:
            text = self._add(path, files)
            for word in self.expand(" ".join(_INCLUDE.findall(text))).split():
                wanted = inside(posixpath.dirname(top), word.strip("\"')"))
                listed = sorted(files.tree.beside(wanted)) if "*" in wanted else [wanted]
                found = [each for each in listed if fnmatchcase(each, wanted) and each not in paths]
                paths += found[: _MAX_INCLUDES - len(paths)]
                self.includers |= dict.fromkeys(found, path)

    def _add(self, path: str, files: Files) -> str:
        document = files.document(path)
        stream = document and is_makefile(path) and document.view("code")
        if not document or not stream:
            return ""
        for symbol in stream.symbols:
            lines = stream.lines(symbol.span)
            table = self.variables if symbol.role == "value" else self.rules
            table.setdefault(symbol.name, []).append((path, document.excerpt(lines).replace("\\\n", " ")))
        return document.text or ""

    def expand(self, text: str) -> str:
        """Put in the values of variables, with those of all their assignments side by side."""
        room = _MAX_EXPANDED_CHARACTERS

        def value(use: re.Match[str]) -> str:
            nonlocal room
            name = use[1] or use[4]
            if name in _BUILT_IN and (name == "MAKE" or name not in self.variables):
                return _BUILT_IN[name]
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
        makefile = self.makefile(top)
        rules = [text for there, text in makefile.rules.get(name, ()) if there == path]
        assignments = [text for there, text in makefile.variables.get(name, ()) if there == path]
        whole = "\n".join((*rules, *assignments, *self._conditions(path, name)))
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
        includer = path
        while includer := makefile.includers.get(includer, ""):
            if self._conditions(includer, INCLUDES):
                symbols.append((includer, INCLUDES))
        commands = [each for text in assignments for each in _SHELL_CALL.findall(makefile.expand(text))]
        for text in rules:
            head, *recipe = text.split("\n")
            prerequisites, _, inline = head.partition("#")[0].partition(":")[2].partition(";")
            for goal in re.findall(r"[^\s|()&:]+", makefile.expand(prerequisites)):
                symbols += makefile.rules_for(goal)
            commands += [makefile.expand(line).lstrip(" \t@+-") for line in (inline, *recipe)]
        return Uses(symbols, [line for line in commands if not line.startswith("#")])

    def called(self, call: Call) -> list[tuple[str, str, str]]:
        """Return the path and name of each rule that a call runs, with the makefile that it starts from."""
        top = self.top(call)
        if not top:
            return []
        makefile = self.makefile(top)
        goals = [goal for goal in call.names if not goal.isdigit()] or [makefile.default_goal()]
        return [(path, name, top) for goal in goals for path, name in makefile.rules_for(goal)]

    def top(self, call: Call) -> str:
        """Return the makefile that a call starts from, or an empty string."""
        names = [call.file] if call.file else NAMES[3:] if call.runner == "just" else NAMES[:3]
        listed = self._files.tree.beside(posixpath.join(call.folder, call.file or "."))
        return next((top for top in (inside(call.folder, name) for name in names) if top in listed), "")

    def top_of(self, path: str) -> str:
        """Return the nearest makefile that includes a file, or else the file itself."""
        if not is_makefile(path) or posixpath.basename(path) in NAMES:
            return path
        nearby = (each for folder in (*folders_of(path), "") for each in self._listed(folder))
        tops = (top for top in nearby if posixpath.basename(top) in NAMES)
        return next((top for top in tops if path in self.makefile(top).includers), path)

    def _listed(self, folder: str) -> list[str]:
        return sorted(self._files.tree.beside(posixpath.join(folder, ".")))

    def _conditions(self, path: str, name: str) -> list[str]:
        document = self._files.document(path)
        return [document.lines[number - 1] for number in conditions_of(document, name)] if document else []

    def makefile(self, top: str) -> Makefile:
        if top not in self._read:
            self._read[top] = Makefile(top, self._files)
        return self._read[top]


def conditions_of(document: Document, name: str) -> list[int]:
    """Return the lines of the conditions that a name's definitions stand under, in order."""
    stream = document.view("code") if is_makefile(document.path) else None
    if not stream:
        return []
    opened = _open_conditions(document)
    if name == INCLUDES:
        includes = (number for number in opened if _INCLUDE.match(document.lines[number - 1]))
        return [line for number in includes for line in (*opened[number], number)]
    starts = (stream.lines(each.span).start for each in stream.symbols if each.name == name) if opened else ()
    return [line for start in starts for line in opened.get(start, ())]


@lru_cache(maxsize=1)
def _open_conditions(document: Document) -> dict[int, list[int]]:
    """Return the lines of the `ifeq`, `else` and the like that are over a line, for each that has any."""
    found: dict[int, list[int]] = {}
    opened: list[list[int]] = []
    is_continued = False
    for number, line in enumerate(document.lines, 1):
        word = "" if line.startswith("\t") else "".join(line.split()[:1])
        if is_continued:
            opened[-1].append(number)
        elif word.startswith(("ifeq", "ifneq", "ifdef", "ifndef")):
            opened.append([number])
        elif word == "else" and opened:
            opened[-1].append(number)
        elif word.partition("#")[0] == "endif" and opened:
            opened.pop()
        elif opened:
            found[number] = [each for condition in opened[-10:] for each in condition[:100]]
        is_continued = bool(opened) and opened[-1][-1] == number and line.endswith("\\")
    return found
