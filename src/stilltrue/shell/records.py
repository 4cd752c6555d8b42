"""What reading a command yields, and how that is gathered."""

import os
from typing import NamedTuple

# The folders that the shell may be in. None is one that cannot be known.
Folders = tuple[str | None, ...]

MAX_FOLDERS = 16
MAX_WORK = 600_000  # in characters read; a command, an argument or a file counts as several
_MAX_PATH = 4096
_STREAMS = ("/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/zero", "/dev/urandom")
SYSTEM_FOLDERS = ("/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin")
GAP = "${unknown}"


class Arg:
    """An argument, with as much as is known of it. It is no NamedTuple, as making one costs a hook time."""

    def __init__(
        self, value: str | None, start: str = "", splits: bool = False, pattern: str = "", sketch: str = ""
    ) -> None:
        self.value = value
        self.start = start  # how an unknown value begins
        self.splits = splits  # it may become any number of arguments
        self.pattern = pattern  # the glob, with quoted characters escaped
        self.sketch = sketch  # an unknown value, with GAP for each part that is not known

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Arg) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.value, self.sketch))

    def __repr__(self) -> str:
        return f"Arg({self.sketch if self.value is None else self.value!r})"

    @property
    def may_be_option(self) -> bool:
        """Whether this could turn out to be an option that cannot be seen."""
        if self.value is None:
            return self.splits or self.start[:1] in ("", "-")
        return self.pattern.startswith("-")

    def after(self, length: int) -> "Arg":
        """The rest, such as the value in `--name=value`."""
        if self.value is None:
            return Arg(None, self.start[length:], self.splits)
        return Arg(self.value[length:])


ANYTHING = Arg(None, splits=True)
PIPE = Arg(None, "/dev/fd/")  # a process substitution


class Run(NamedTuple):
    """A simple command. Where it may run in several folders, there is one Run for each."""

    program: str
    args: tuple[str | None, ...]
    folder: str | None
    text: str
    needs_rule: bool
    doubt: str  # why no rule may allow it
    path: str = ""  # the program as typed, if that has a slash
    details: tuple[Arg, ...] = ()


class File(NamedTuple):
    path: str | None
    writes: bool
    redirect: bool
    whole_tree: bool


class Effects(NamedTuple):
    runs: tuple[Run, ...]
    files: tuple[File, ...]
    urls: tuple[str | None, ...]
    unknown: tuple[str, ...]


def path_doubt(path: str) -> str:
    """The doubt about a program that is given by this path, if any."""
    if "/" not in path or path.rpartition("/")[0] in SYSTEM_FOLDERS:
        return ""
    return f"{path} is outside the system's program folders"


class Exhausted(Exception):
    """The command takes more work to read than a hook can spend."""


def either(*groups: Folders) -> Folders:
    folders = tuple(dict.fromkeys(folder for group in groups for folder in group))
    return folders if len(folders) <= MAX_FOLDERS else (*folders[: MAX_FOLDERS - 1], None)


class Findings:
    """What has been found in a command so far, and how much work has gone into it."""

    def __init__(self) -> None:
        self.runs: dict[Run, None] = {}
        self.files: dict[File, None] = {}
        self.urls: dict[str | None, None] = {}
        self.unknown: dict[str, None] = {}
        self._work = 0

    def effects(self) -> Effects:
        return Effects(tuple(self.runs), tuple(self.files), tuple(self.urls), tuple(self.unknown))

    def spend(self, work: int) -> None:
        self._work += work
        if self._work > MAX_WORK:
            raise Exhausted

    def not_understood(self, what: str) -> None:
        self.unknown[what] = None

    def file(
        self, arg: Arg, folders: Folders, writes: bool, redirect: bool = False, tree: bool = False
    ) -> None:
        if arg is PIPE or arg.value in ("", "/dev/fd/0", "/dev/fd/1", "/dev/fd/2", *_STREAMS):
            return
        for path in self.paths(arg, folders):
            if path and path.startswith(("/dev/tcp/", "/dev/udp/")):
                self.not_understood(f"{path} opens a network connection")
            self.files[File(path, writes, redirect, tree)] = None

    def paths(self, arg: Arg, folders: Folders) -> list[str | None]:
        """Every absolute path that an argument may name."""
        paths: list[str | None] = []
        for folder in ("/",) if (arg.value or "").startswith("/") else folders:
            self.spend(20)
            if arg.value is None or folder is None:
                paths.append(None)
                continue
            names: list[str | None] = [arg.value]
            if arg.pattern:
                from stilltrue.shell.globbing import matches

                names = matches(arg.pattern, folder, self) or names
            paths += [None if name is None else _absolute(folder, name) for name in names]
        return paths


def _absolute(folder: str, name: str) -> str | None:
    path = os.path.join(folder, name)
    if len(path) > _MAX_PATH or _is_relative_to_process(path.partition("/../")[0]):
        return None
    if ".." in path.split("/"):
        # `link/..` is the parent of the link's target, which tidying the text would hide.
        through, _, rest = (path + "/").rpartition("/../")
        physical = os.path.realpath(through + "/..")
        if physical != os.path.realpath(os.path.normpath(through + "/..")):
            path = physical + "/" + rest
    path = "/" + os.path.normpath(path).lstrip("/")
    return None if _is_relative_to_process(path) else path


def _is_relative_to_process(path: str) -> bool:
    """These mean something else to the command than to the process that judges it."""
    return os.path.normpath(path).lstrip("/").startswith(("proc/self/", "proc/thread-self/", "dev/fd/"))
