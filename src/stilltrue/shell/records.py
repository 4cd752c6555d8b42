"""Defines the effects of a shell command, which are its runs, files and URLs, and collects them."""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from stilltrue.base.records import NamedTuple
from stilltrue.shell.parser import ESCAPED, EXPANSIONS, MANY_WORDS, NAME, NUMBER, PLAIN, QUOTED, Parts

# The folders that the shell may be in. None is one that cannot be known.
Folders = tuple[str | None, ...]

_MAX_FOLDERS = 16
MAX_WORK = 600_000  # in characters read; a command, an argument or a file counts as several
_MAX_PATH = 4096
_MAX_GLOB_ENTRIES = 5000
_MAX_GLOB_LENGTH = 512
_MAX_WALK_ENTRIES = 50_000
_STREAMS = ("/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/zero", "/dev/urandom")
SYSTEM_FOLDERS = ("/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin")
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
    if kind in (PLAIN, NUMBER):
        return text if kind == PLAIN else "[0-9]*"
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


class Producer(NamedTuple):
    """This is a command, in no doubt, whose output goes to a pipe or a substitution."""

    program: str
    args: list[Arg]
    folders: Folders
    stdin: Input | None
    found: "Findings"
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


class Selection(NamedTuple):
    """Says which of the files below a folder a command reaches. In doubt, it takes more."""

    names: tuple[str, ...] = ()  # globs for a file's name, of which one must match if there are any
    skips: tuple[str, ...] = ()  # globs for the names of files and folders that are left out
    ignored: bool = True  # it reaches the files that git ignores
    untracked: bool = True  # it reaches those that git neither tracks nor ignores
    hidden: bool = True  # it reaches names that begin with a dot
    depth: int | None = None  # how many levels down it goes, where 1 is the folder's own entries
    files: bool = True  # False if it picks only folders
    contents: bool = False  # all that is below a folder that it picks is reached too
    other_names: tuple[str, ...] = ()  # globs that a name must not match; what is below it may be picked
    prefix: str = ""  # what the command calls the folder, which begins the paths that these two match
    paths: tuple[str, ...] = ()  # globs, with `*` for slashes too, of which one must match if there are any
    other_paths: tuple[str, ...] = ()  # globs of that kind that must not match
    text: str = ""  # what a file must hold, if a search has listed it; `takes` does not look

    def takes(self, relative_path: str) -> bool:
        """Return whether a file below the folder is reached, as far as its path says."""
        parts = relative_path.split("/")
        if self.files and self.picks(parts):
            return True
        return self.contents and any(self.picks(parts[:count]) for count in range(1, len(parts)))

    def enters(self, relative_folder: str) -> bool:
        """Return whether anything below this folder can be reached, so that a walk has to go there."""
        parts = relative_folder.split("/")
        if self.contents and any(self.picks(parts[: index + 1]) for index in range(len(parts))):
            return True
        inside = f"{self.prefix}/{relative_folder}/"
        is_left_out = any(glob.endswith("*") and fnmatchcase(inside, glob) for glob in self.other_paths)
        return not is_left_out and self._comes_to(parts) and len(parts) != self.depth

    def picks(self, parts: list[str]) -> bool:
        """Return whether the file or folder with this path, cut at its slashes, passes the tests."""
        name, path = parts[-1], "/".join([self.prefix, *parts])
        return (
            (not self.names or _matches(name, self.names))
            and (not self.paths or _matches(path, self.paths))
            and not (_matches(name, self.other_names) or _matches(path, self.other_paths))
            and self._comes_to(parts)
        )

    def _comes_to(self, parts: list[str]) -> bool:
        if self.depth is not None and len(parts) > self.depth:
            return False
        return not any(_matches(part, self.skips) or (part[:1] == "." and not self.hidden) for part in parts)

    def on_disk(self, folder: str, below: str = "") -> list[str] | None:
        """Return the relative paths of the files that it takes, or None if there are too many to look at.

        With `below`, it looks only in that part of the folder. It does not know what git ignores.
        """
        taken, waiting, seen = [], [below], 0
        while waiting:
            current = waiting.pop()
            try:
                with os.scandir(os.path.join(folder, current)) as entries:
                    for entry in entries:
                        seen += 1
                        if seen > _MAX_WALK_ENTRIES:
                            return None
                        path = f"{current}/{entry.name}" if current else entry.name
                        if not entry.is_dir(follow_symlinks=False):
                            taken += [path] if self.takes(path) else []
                        elif self.enters(path):
                            waiting.append(path)
            except NotADirectoryError:
                taken += [current] if self.takes(current) else []
            except OSError:  # the command cannot look there either
                continue
        return taken


def _matches(text: str, globs: tuple[str, ...]) -> bool:
    return any(fnmatchcase(text, glob) for glob in globs)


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
    # `mirrors` `other` by copying and deleting, or `unpacks` the archive `other` there. With `git`, only the
    # subcommand and the repository can tell.
    kind: str
    other: str | None = ""  # an absolute path, or None if it is not known
    command: str = ""  # the text of the simple command, which a compound command's redirect does not have


DELETES, REPLACES = Loss("deletes"), Loss("replaces")


class File(NamedTuple):
    path: str | None  # absolute, or None if it is not known
    writes: bool
    redirect: bool
    whole_tree: bool
    selection: Selection | None = None  # with `whole_tree`, the part of the tree, if not all
    loss: Loss | None = None
    reader: Run | None = None  # the command that reads it, unless a redirect does


class Effects(NamedTuple):
    runs: tuple[Run, ...]
    files: tuple[File, ...]
    urls: tuple[str | None, ...]
    unknown: tuple[str, ...]  # what in the command was not understood


def path_doubt(path: str) -> str:
    """Return why no rule may allow a program that is given by this path, or an empty string."""
    if "/" not in path or path.rpartition("/")[0] in SYSTEM_FOLDERS:
        return ""
    return f"{path} is outside the system's program folders"


def spelled(words: Sequence[Arg]) -> str:
    """Return the shell's text for some words."""
    return " ".join(map(_quoted, words))


def _quoted(word: Arg) -> str:
    if word.value is None:
        return (_quoted(Arg(word.start)) if word.start else "") + (GAP if word.splits else f'"{GAP}"')
    if word.value and all(
        each.isalnum() or each in ("@%+=:,./_-*?" if word.pattern else "@%+=:,./_-") for each in word.value
    ):
        return word.value
    return "'" + word.value.replace("'", "'\\''") + "'"


class TooMuchWork(Exception):
    """The command takes more work to read than a hook can spend."""


def union(*groups: Folders) -> Folders:
    """Return the folders of all the groups, in order. Past the limit, None stands for the rest."""
    folders = tuple(dict.fromkeys(folder for group in groups for folder in group))
    return folders if len(folders) <= _MAX_FOLDERS else (*folders[: _MAX_FOLDERS - 1], None)


class Findings:
    """Collects the effects found in a command so far, and limits the work that goes into finding them."""

    def __init__(self) -> None:
        self.runs: list[Run] = []
        self.files: list[File] = []
        self.urls: list[str | None] = []
        self.unknown: list[str] = []
        self._work = 0

    def without_repeats(self) -> Effects:
        return Effects(
            runs=tuple(dict.fromkeys(self.runs)),
            files=tuple(dict.fromkeys(self.files)),
            urls=tuple(dict.fromkeys(self.urls)),
            unknown=tuple(dict.fromkeys(self.unknown)),
        )

    def spend(self, work: int) -> None:
        self._work += work
        if self._work > MAX_WORK:
            raise TooMuchWork

    @property
    def is_half_spent(self) -> bool:
        return self._work > MAX_WORK // 2

    def not_understood(self, what: str) -> None:
        self.unknown.append(what)

    def add_file(
        self,
        arg: Arg,
        folders: Folders,
        writes: bool,
        redirect: bool = False,
        tree: bool = False,
        loss: Loss | None = None,
    ) -> None:
        if arg is PIPE or arg.value in ("", "/dev/fd/0", "/dev/fd/1", "/dev/fd/2", *_STREAMS):
            return
        if arg.listings:
            file = File(None, writes=writes, redirect=redirect, whole_tree=tree, loss=loss)
            self.files += [each for listing in arg.listings for each in self._listed(listing, folders, file)]
            return
        for path in self.paths(arg, folders):
            if path and path.startswith(("/dev/tcp/", "/dev/udp/")):
                self.not_understood(f"{path} opens a network connection")
            self.files.append(File(path, writes=writes, redirect=redirect, whole_tree=tree, loss=loss))

    def _listed(self, listing: Listing, folders: Folders, file: File) -> Iterator[File]:
        """Yield what a command reaches if it does to each listed name what `file` says."""
        selection = listing.selection._replace(contents=file.whole_tree and listing.folders)
        for path in self.paths(listing.root, folders):
            if path is None or (listing.is_split and self._falls_apart(listing, path, file.writes)):
                yield file
            if path is None:
                continue
            if os.path.isfile(path) or selection.depth == 0:
                if listing.itself:
                    yield file._replace(path=path, whole_tree=selection.contents and not os.path.isfile(path))
            elif (listing.itself and selection.contents) or selection._replace(contents=False) == Selection():
                yield file._replace(path=path, whole_tree=True)
            else:
                yield file._replace(path=path, whole_tree=True, selection=selection)

    def _falls_apart(self, listing: Listing, path: str, writes: bool) -> bool:
        """Return whether a name may be cut in two, as `src copy.bak` makes `xargs rm -r` remove `src`."""
        names = [listing.root.known_text]
        if writes and listing.root.pattern:
            names.append(os.path.basename(path))
        if writes and listing.selection.depth != 0:
            self.spend(MAX_WORK // 20)
            # What is ignored is most of a large tree, so a listing without it is not looked through.
            found = listing.selection._replace(contents=listing.folders and not listing.selection.files)
            taken = found.on_disk(path) if found.ignored else []
            if taken is None:
                return True
            names += taken
        return any(" " in name or "\t" in name or "\n" in name for name in names)

    def name_reader(self, first_file: int, folder_count: int) -> None:
        """Record that the last run reads the files from this one on. Of several folders, none is its own."""
        for at, file in enumerate(self.files[first_file:], first_file):
            if not (file.writes or file.redirect or file.reader) and self.runs:
                run = self.runs[-1]
                self.files[at] = file._replace(reader=run if folder_count == 1 else run._replace(folder=None))

    def paths(self, arg: Arg, folders: Folders) -> list[str | None]:
        """Return every absolute path that an argument may name. None stands for one that is not known."""
        paths: list[str | None] = []
        arg = arg.example or arg
        if (arg.value or "").startswith("/"):
            folders = ("/",)
        for folder in folders:
            self.spend(20)
            if arg.value is None or folder is None:
                paths.append(None)
                continue
            names: list[str | None] = [arg.value]
            if arg.pattern:
                names = self.glob(arg.pattern, folder) or names
            paths += [None if name is None else _absolute(folder, name) for name in names]
        return paths

    def glob(self, pattern: str, folder: str) -> list[str | None]:
        """Return the names on disk that a glob matches. None stands for any that were not worked out."""
        if "[:" in pattern or "[=" in pattern or "[." in pattern or len(pattern) > _MAX_GLOB_LENGTH:
            return [None]
        names, seen = ["/" if pattern.startswith("/") else ""], 0
        for piece in filter(None, pattern.replace("[^", "[!").split("/")):
            found = []
            for name in names:
                if not any(char in piece for char in "*?["):
                    found.append(os.path.join(name, piece))
                    continue
                entries = _list_folder(os.path.join(folder, name))
                seen += len(entries) + 1
                self.spend(50 + len(entries))
                if seen > _MAX_GLOB_ENTRIES:
                    return [None]
                visible = (entry for entry in entries if entry[0] != "." or piece[0] == ".")
                found += [os.path.join(name, entry) for entry in visible if fnmatchcase(entry, piece)]
            names = found
        return [name for name in names if os.path.lexists(os.path.join(folder, name))]


def _list_folder(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entry.name for _, entry in zip(range(_MAX_GLOB_ENTRIES), entries, strict=False))
    except (OSError, ValueError):
        return []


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
    """Return whether the path means one thing to the command and another to this process."""
    return os.path.normpath(path).lstrip("/").startswith(("proc/self/", "proc/thread-self/", "dev/fd/"))
