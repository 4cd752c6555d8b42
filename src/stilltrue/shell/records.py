"""Defines the effects of a shell command, which are its runs, files and URLs."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from stilltrue.base.paths import ON_WINDOWS, isabs, normpath
from stilltrue.base.records import NamedTuple
from stilltrue.shell.parser import ESCAPED, EXPANSIONS, MANY_WORDS, NAME, NUMBER, PLAIN, QUOTED, Parts
from stilltrue.shell.selection import Selection

# The folders that the shell may be in. None is one that cannot be known.
Folders = tuple[str | None, ...]

_MAX_FOLDERS = 16
SYSTEM_FOLDERS = ("/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin")
_WINDOWS_FOLDERS = ("c:/windows/system32/", "c:/program files/", "c:/program files (x86)/")
LOOPBACK = ("localhost", "127.0.0.1", "::1")
LOOPBACK_IN_URLS = ("localhost", "127.0.0.1", "[::1]")
_LIBRARIES = "it loads libraries from outside the project, by "
GAP = "${unknown}"  # stands for a part of an argument that is not known


class Arg:
    """This is an argument, with as much as is known of it before the command runs."""

    def __init__(
        self,
        value: str | None,
        start: str = "",
        splits: bool = False,
        pattern: str = "",
        sketch: str = "",
        listings: "tuple[Listing, ...]" = (),
    ) -> None:
        self.value = value  # None if it is known only when the command runs
        self.start = start  # how an unknown value begins
        self.splits = splits  # it may become any number of arguments
        self.pattern = pattern  # the glob, with quoted characters escaped
        self.sketch = sketch  # an unknown value, with GAP for each part that is not known
        self.listings = listings  # an unknown value is the name of one of these files
        self.typed = value or ""  # the word that it came from, before expansion; no part of its identity
        self.parts: Parts = []  # those that an unknown value is made of
        self.example: Arg | None = None  # a path like the unknown one, with a glob for those that it may be

    @staticmethod
    def of_parts(parts: Parts, splits: bool = False) -> "Arg":
        """Return the argument that an expanded word is."""
        kinds = {kind for kind, _ in parts}
        text = "".join(text for _, text in parts)
        is_glob = _is_glob("".join(text for kind, text in parts if kind == PLAIN))
        pattern = "".join(map(_as_glob, parts)) if is_glob or NUMBER in kinds else ""
        if kinds <= {PLAIN, QUOTED, ESCAPED}:
            return Arg(text, pattern=pattern)
        sketch = "".join(text if kind in (PLAIN, QUOTED, ESCAPED) else GAP for kind, text in parts)
        start = sketch.partition(GAP)[0]
        splits = splits or MANY_WORDS in kinds or kinds == {NAME}
        arg = Arg(None, start="" if _is_glob(start) else start, splits=splits, sketch=sketch)
        arg.parts = parts
        if not kinds & {*EXPANSIONS, NAME}:
            arg.example = Arg(text, pattern=pattern)
        return arg

    @staticmethod
    def number() -> "Arg":
        return Arg.of_parts([(NUMBER, "0")])

    def _key(self) -> tuple[object, ...]:
        return self.value, self.start, self.splits, self.pattern, self.sketch, self.listings, self.example

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Arg) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return f"Arg{self._key()}"

    @property
    def known_text(self) -> str:
        """Return the value, or as much of its beginning as is known."""
        return self.start if self.value is None else self.value

    @property
    def may_be_option(self) -> bool:
        """Return whether this could turn out to be an option that cannot be seen."""
        if self.value is None:
            return not self.is_operand and (self.splits or self.start[:1] in ("", "-"))
        return self.pattern.startswith("-")

    @property
    def is_operand(self) -> bool:
        """Return whether an unknown value is of a kind that gives no option, however it is split."""
        kinds = [kind for kind, text in self.parts if text]
        if self.example:
            return not self.example.known_text.startswith(("-", "*", "?", "["))
        is_name = kinds[:1] == [NAME] and not self.sketch.startswith(GAP + "-")
        return bool(self.listings) or (is_name and not set(kinds) & set(EXPANSIONS))

    @property
    def is_number(self) -> bool:
        return (self.example or self).known_text.isdecimal() and bool(self.example or self.value)

    def assigned(self) -> "Arg":
        """Return the value in `name=value`."""
        if self.value is not None:
            return Arg(self.value.partition("=")[2])
        for index, (kind, text) in enumerate(self.parts):
            if kind in (PLAIN, QUOTED) and "=" in text:
                return Arg.of_parts([(QUOTED, text.partition("=")[2]), *self.parts[index + 1 :]])
        return Arg(None, listings=self.listings)

    def after(self, length: int) -> "Arg":
        """Return what follows the first `length` characters, such as the value in `--name=value`."""
        if self.value is None:
            rest = Arg(None, self.start[length:], self.splits)
            rest.example = self.example and self.example.after(length)
            return rest
        return Arg(self.value[length:])


def _is_glob(text: str) -> bool:
    return "*" in text or "?" in text or "]" in text.partition("[")[2]


def _as_glob(part: tuple[int, str]) -> str:
    kind, text = part
    if kind == PLAIN:
        return text
    if kind == NUMBER:
        return "[0-9]*"
    return "".join(f"[{char}]" if char in "*?[" else char for char in text)


class Input(Arg):
    """This is what a command is fed on its standard input."""

    def __init__(
        self, value: str | None, sketch: str = "", file: str = "", producer: "Producer | None" = None
    ) -> None:
        super().__init__(value, sketch=sketch)
        self.file = file  # the absolute path of the one file that it comes from
        self.producer = producer  # the command that prints it

    @classmethod
    def from_paths(cls, paths: list[str | None]) -> "Input":
        """Return the contents of a file that may have any of these paths."""
        if len(paths) > 1:  # after a `cd` that may fail, only one of them is usually there
            paths = [path for path in paths if path is None or os.path.lexists(path)]
        return cls(None, file=(paths[0] or "") if len(paths) == 1 else "")

    def shared(self) -> "Input":
        """Return this as one of several commands sees it, when another may have read a part."""
        return Input(None, self.value or self.sketch, self.file, self.producer)


if TYPE_CHECKING:
    from typing import Protocol

    class Found(Protocol):
        """This is what a producer needs of the `Findings` so far."""

        runs: list["Run"]

        def paths(self, arg: Arg, folders: Folders) -> list[str | None]: ...

        def glob(self, pattern: str, folder: str) -> list[str | None]: ...


class Producer(NamedTuple):
    """This is a command whose output goes to a pipe or a substitution, and whose program is certain."""

    program: str
    args: list[Arg]
    folders: Folders
    stdin: Input | None
    found: "Found"
    sets_variables: bool  # the line has changed a variable that says where tools keep their files


UNKNOWN = Arg(None)
ANYTHING = Arg(None, splits=True)
PIPE = Arg(None, "/dev/fd/")  # a process substitution


class Run(NamedTuple):
    """This is a simple command. Where it may run in several folders, there is one Run for each."""

    program: str
    args: tuple[str | None, ...]
    folder: str | None
    text: str
    needs_rule: bool
    doubt: str  # why no rule may allow it
    path: str  # the program as typed, if that has a slash
    details: tuple[Arg, ...]  # all that is known of each argument
    stdin: Arg | None = None  # the text that it is fed, if it is fed any; a pipe's is seldom known
    stdin_file: str = ""  # the absolute path of the one file that it is fed, if that is known
    variables: tuple[tuple[str, str | None], ...] = ()  # those that the command line has set for it
    runner: "Run | None" = None  # what starts it, as `uv run` does, if it needs no rule for that reason alone
    script: str | None = None  # the text of the temporary script that it runs, once the gate has read that
    typed: str = ""  # the program's name in lower case, with any ending such as `.exe`


class Listing(NamedTuple):
    """These are the files that a command such as find names. Each name begins with the root's."""

    root: Arg
    selection: Selection
    folders: bool  # some may be folders
    itself: bool  # the root may be one of them
    is_split: bool = False  # a name with a blank in it falls apart on its way


class Loss(NamedTuple):
    """Says how a write destroys what is at its path. An edit, an append or a change of mode does not."""

    # It `deletes` the path or `replaces` the file. It `moves` the path to `other`, `copies` `other` over it,
    # `mirrors` `other` by copying and deleting, or `unpacks` the archive `other` there. A tool `builds` its
    # output in place of a file or a whole folder. With `git`, only the subcommand and repository can tell.
    kind: str
    other: str | None = ""  # an absolute path, or None if it is not known
    command: str = ""  # the text of the simple command, which a compound command's redirect does not have
    # These are globs for names that are left alone, or for paths from the top if they begin with a slash.
    skips: tuple[str, ...] = ()


DELETES, REPLACES, COPIES, BUILDS = Loss("deletes"), Loss("replaces"), Loss("copies"), Loss("builds")


class File(NamedTuple):
    path: str | None  # absolute, or None if it is not known
    writes: bool
    redirect: bool
    whole_tree: bool
    selection: Selection | None = None  # with `whole_tree`, the part of the tree, if not all
    loss: Loss | None = None
    reader: Run | None = None  # the command that reads it, unless a redirect does
    is_listed: bool = False  # another command gives its name, as in `find … | xargs rm`
    keeps_content: bool = False  # only its mode or owner changes
    origin: str = ""  # the absolute path that a write copies, moves or links to here

    def __hash__(self) -> int:
        """Leave out the reader's words, which a command with many files would hash once for each."""
        return hash((self.path, self.selection, self.loss, self.reader and self.reader.text))


class Effects(NamedTuple):
    runs: tuple[Run, ...]
    files: tuple[File, ...]
    urls: tuple[str | None, ...]
    unknown: tuple[str, ...]  # what in the command was not understood


def path_doubt(path: str) -> str:
    """Return why no rule may allow a program that is given by this path, or an empty string."""
    if "/" not in path or path.rpartition("/")[0] in SYSTEM_FOLDERS:
        return ""
    if ON_WINDOWS and normpath(path).lower().startswith(_WINDOWS_FOLDERS):
        return ""
    return f"{path} is outside the system's program folders"


def is_remote(place: str) -> bool:
    """Return whether scp or rsync takes an operand for `host:path`. A drive of Windows is no host."""
    return ":" in place.partition("/")[0] and not isabs(place)


def library_doubt(assignments: Sequence[str]) -> str:
    """Return the doubt over known search paths for libraries. Unlike any other, a person can allow it."""
    return _LIBRARIES + "\n".join(sorted(set(assignments)))


def libraries_in(doubt: str) -> list[str]:
    """Return the assignments that a doubt is about, if it is only over known search paths for libraries."""
    return doubt.removeprefix(_LIBRARIES).split("\n") if doubt.startswith(_LIBRARIES) else []


def gravest_doubt(*doubts: str) -> str:
    """Return the first of several doubts. Those over libraries hide no other, and are put together."""
    other = next((each for each in doubts if each and not libraries_in(each)), "")
    assignments = [one for each in doubts for one in libraries_in(each)]
    return other or (library_doubt(assignments) if assignments else "")


def spelled(words: Sequence[Arg]) -> str:
    """Return the shell's text for some words."""
    return " ".join(map(_quoted, words))


def _quoted(word: Arg) -> str:
    if word.value is None:
        return (_quoted(Arg(word.start)) if word.start else "") + (GAP if word.splits else f'"{GAP}"')
    plain = "@%+=:,./_-*?" if word.pattern else "@%+=:,./_-"
    if word.value and all(each.isalnum() or each in plain for each in word.value):
        return word.value
    return "'" + word.value.replace("'", "'\\''") + "'"


def union(*groups: Folders) -> Folders:
    """Return the folders of all the groups, in order. Past the limit, None stands for the rest."""
    folders = tuple(dict.fromkeys(folder for group in groups for folder in group))
    return folders if len(folders) <= _MAX_FOLDERS else (*folders[: _MAX_FOLDERS - 1], None)
