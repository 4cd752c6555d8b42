"""Works out what a statement would have cited, had its writer added citations.

It looks at the commit that the statement was written for. A name that could mean several things there cites
nothing, and a file is cited only for the symbols and values that the statement takes from it.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from stilltrue.base import textfile
from stilltrue.citations import Anchor, Checker, Target, languages
from stilltrue.citations.scripts import commands
from stilltrue.errors import InputError
from stilltrue.instructions.files import join, within
from stilltrue.instructions.lint.present import Listing
from stilltrue.instructions.mentions import mentions
from stilltrue.instructions.recheck.statements import Statement

RULES = 1
"""Raise this when a statement would get other citations, since they are cached."""
_MAX_CITES = 6
_MAX_PLACES = 3
"""A word that is on more lines than this is not about any one of them."""
_MAX_FILES_PARSED = 8
_MAX_LINE = 300
_MAX_SYMBOL_LINES = 400
_PROSE = (".md", ".mdc", ".mdx", ".markdown", ".rst", ".txt", ".cursorrules")
_SPAN = re.compile(r"`([^`\n]{1,200})`")
_NAME = re.compile(r"[A-Za-z_]\w{2,}(?:(?:\.|::)[A-Za-z_]\w*)*(?=\(.*\)$|$)")
_CAPITALISED = re.compile(r"`([A-Z][A-Za-z\d]{2,})`")
_SETTING = re.compile(r"(?<![\w-])(?:--[a-z][a-z\d-]{2,}|[A-Z][A-Z\d]*(?:_[A-Z\d]+)+)(?![\w-])")
_FOLDER = re.compile(r"(?<=[\s`])\./[\w-]+(?:/[\w-]+)+(?=/?(?:[\s`]|\.\.\.|$))")
_NUMBER = re.compile(r"(?<![\w.#])(?:\d+(?:\.\d+)+|\d{2,})(?![\d_]|\.\d)")
_VERSIONED = re.compile(r"([A-Za-z][\w.-]*)[\s*`:(=>^~]{1,8}(?:version\s+)?v?(\d+(?:\.\d+)*)(?![\w)]*\w)")
_MANIFESTS = """
    package.json pyproject.toml setup.py setup.cfg requirements.txt go.mod Cargo.toml rust-toolchain.toml
    global.json Gemfile composer.json pom.xml build.gradle build.gradle.kts .tool-versions mise.toml
""".split()
_NOT_SOURCE = re.compile(
    r"(?i)(?:^|/)(?:_*tests?_*|specs?|e2e|examples?|samples?|fixtures?|testdata|vendor|node_modules|dist)/"
    r"|(?:^|/)test_|[._-](?:tests?|spec|min|lock|snap)(?:\.|$)"
)
_ONLY_REFERS = re.compile(r"\s*(?:#(?!\[|define)|//|/?\*|(?:import|from|use|using)\s)")


class Cites(NamedTuple):
    anchors: tuple[Anchor, ...]
    paths: tuple[str, ...]
    """The files and folders that it names, which need only be there."""


class Citer:
    """Cites for some statements that were all written at one commit."""

    def __init__(self, then: Checker, commit: str, statements: Sequence[Statement]) -> None:
        self._then, self._commit = then, commit
        self._statements = statements
        self._listing = Listing(then.tree.paths())
        self._texts: dict[str, list[str]] = {}

    def cites(self, statement: Statement) -> Cites:
        paths = self._paths(
            statement, [each.path for each in statement.mentions] + _FOLDER.findall(statement.text)
        )
        # A list often stands under the name of the file that it describes.
        above = mentions("\n\n".join((*statement.passage.headings[-1:], statement.passage.lead[-300:])))
        files = [
            path
            for path in paths or self._paths(statement, [each.path for each in above])[-1:]
            if path in self._listing.files and is_code(path)
        ]
        anchors: list[Anchor] = []
        for target in dict.fromkeys(self._targets(statement, files)):
            with suppress(InputError):
                # A line is cited for one word or value, so the code round it is no evidence.
                anchors.append(self._then.make(target, "" if target.lines else statement.text))
            if len(anchors) == _MAX_CITES:
                break
        return Cites(tuple(anchors), tuple(paths))

    def _paths(self, statement: Statement, written: Sequence[str]) -> list[str]:
        """Return the paths that were meant, of those that can only have meant one."""
        found = []
        for path in filter(None, (each.removeprefix("./").strip("/") for each in written)):
            starts = (statement.page.folder, "", posixpath.dirname(statement.page.path))
            exact = [posixpath.normpath(join(start, path)) for start in starts]
            meant = [each for each in exact if each in self._listing][:1] or self._listing.ending_in(path)
            if len(meant) == 1:
                found += meant
        return list(dict.fromkeys(found))

    def _targets(self, statement: Statement, files: Sequence[str]) -> Iterator[Target]:
        text, folder = statement.text, statement.page.folder
        for command in [text] if statement.passage.fenced else _SPAN.findall(text):
            for call in commands.calls(command.partition(" #")[0], folder):
                if not call.members:
                    kind = "make" if call.runner in ("make", "just") else "script"
                    yield from (Target(kind, "", name, folder=call.folder) for name in call.names)
        distinct = _distinct_names(statement)
        plain = [start[0] for span in _SPAN.findall(text) if (start := _NAME.match(span))]
        for name in dict.fromkeys((*distinct, *plain)):
            found = self._definitions(name, files) or self._lines(_word(name), files)
            found = found or (self._anywhere(name, folder) if name in distinct else [])
            yield from filter(self._is_readable, found)
        for number in _NUMBER.findall(text):
            yield from self._lines(rf"(?<![\w.]){re.escape(number)}(?!\d)", files)
        manifests = [join(each, name) for each in dict.fromkeys((folder, "")) for name in _MANIFESTS]
        for name, version in _VERSIONED.findall(text):
            package = re.escape(name.lower().removesuffix(".js"))
            if len(package) > 1:
                yield from self._lines(
                    rf"(?i)\b{package}\b[^\d]{{1,20}}{re.escape(version)}(?!\d)", manifests
                )

    def _anywhere(self, name: str, folder: str) -> list[Target]:
        """Return the one definition of a name in the source, or else the few lines that have it."""
        word = _last_part(name)
        paths = [path for path in self._holders.get(word, ()) if within(path, folder)]
        likeliest = sorted(paths, key=lambda path: not self._holders[word][path])[:_MAX_FILES_PARSED]
        code = [path for path in likeliest if not languages.format_of(path).is_data]
        if defined := self._definitions(name, code):
            return defined if len(defined) == 1 else []
        return self._lines(_word(word), paths) if word == name and len(paths) <= _MAX_PLACES else []

    def _is_readable(self, target: Target) -> bool:
        """Return False for a symbol so long that it is always changing, and that no packet could show."""
        spans = self._then.lines_of(target.path, target.name) if target.name else []
        return all(end - start < _MAX_SYMBOL_LINES for start, end in spans)

    def _definitions(self, name: str, paths: Sequence[str]) -> list[Target]:
        return [Target("symbol", path, name) for path in paths if self._then.lines_of(path, name)]

    def _lines(self, pattern: str, paths: Sequence[str]) -> list[Target]:
        found = [
            Target("lines", path, lines=(number, number))
            for path in paths
            for number, line in enumerate(self._text(path), 1)
            if len(line) < _MAX_LINE and re.search(pattern, line) and not _ONLY_REFERS.match(line)
        ]
        return found if len(found) <= _MAX_PLACES else []

    def _text(self, path: str) -> list[str]:
        if path not in self._texts:
            file = self._then.tree.read(path)
            self._texts[path] = ((file and textfile.source(file.data)) or "").split("\n")
        return self._texts[path]

    def _grep(self, wanted: set[str]) -> Iterator[tuple[str, str]]:
        """Yield the path and the text of each line of code that had one of the words."""
        options = ("-I", "-z", "-w", "-F", "--no-color", "--no-line-number", "--no-column", "-f", "-")
        command = ("grep", *options, self._commit, "--", *(f":!*{ending}" for ending in _PROSE))
        output = self._then.tree.checkout.run(*command, stdin="\n".join(wanted).encode(), ok=(0, 1))
        for row in output.decode(errors="replace").split("\n"):
            name, _, line = row.partition("\0")
            yield name.partition(":")[2], line

    @cached_property
    def _holders(self) -> dict[str, dict[str, bool]]:
        """Return the source files that have each distinct name, and whether a line seems to define it."""
        wanted = {_last_part(name) for each in self._statements for name in _distinct_names(each)}
        found: dict[str, dict[str, bool]] = {}
        for path, line in self._grep(wanted) if wanted else ():
            if len(line) < _MAX_LINE and not _NOT_SOURCE.search(path) and not _ONLY_REFERS.match(line):
                for word in wanted.intersection(re.findall(r"--[\w-]+|\w+", line)):
                    holders = found.setdefault(word, {})
                    holders[path] = holders.get(path) or _seems_to_define(line, word)
        return found


def is_code(path: str) -> bool:
    return not path.endswith(_PROSE)


def _distinct_names(statement: Statement) -> list[str]:
    """Return the symbols, options and variables that could not be ordinary words."""
    symbols = (each.symbol for each in statement.mentions if each.symbol)
    # In a code block they are mostly some other program's.
    settings = [] if statement.passage.fenced else _SETTING.findall(statement.text)
    return list(dict.fromkeys((*symbols, *settings, *_CAPITALISED.findall(statement.text))))


def _last_part(name: str) -> str:
    return re.split(r"\.|::|#|->", name)[-1]


def _word(word: str) -> str:
    return rf"(?<![\w-]){re.escape(word)}(?![\w-])"


def _seems_to_define(line: str, word: str) -> bool:
    """Return whether only keywords, types or a receiver stand before the word."""
    before = re.sub(r"\([^()]*\)", "", line.partition(word)[0])
    return bool(re.fullmatch(r"\s*(?:(?!return|await|new|if)[\w<>*]+\s+)+", before)) or not before
