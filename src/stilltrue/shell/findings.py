"""Collects the effects of a command, resolving its paths and globs within a limit of work."""

import os
from collections.abc import Iterator
from fnmatch import fnmatch

from stilltrue.base.paths import ON_WINDOWS, isabs, join, normpath, realpath, slashed
from stilltrue.shell.records import PIPE, Arg, Effects, File, Folders, Listing, Loss, Run
from stilltrue.shell.selection import Selection

MAX_WORK = 600_000  # in characters read; a command, an argument or a file counts as several
_MAX_PATH = 4096
_MAX_GLOB_ENTRIES = 5000
_MAX_GLOB_LENGTH = 512
_STREAMS = ("/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/zero", "/dev/urandom")


class TooMuchWork(Exception):
    """The command takes more work to read than a hook can spend."""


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
        if ON_WINDOWS and slashed(arg.value or "").lower() in ("nul", "nul:", "//./nul"):
            return
        if arg.listings:
            file = File(None, writes=writes, redirect=redirect, whole_tree=tree, loss=loss, is_listed=True)
            self.files += [each for listing in arg.listings for each in self._listed(listing, folders, file)]
            return
        for path in self.paths(arg, folders):
            if path and os.path.splitdrive(path)[1].startswith(("/dev/tcp/", "/dev/udp/")):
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

    def name_origin(self, first_file: int, origin: str | None) -> None:
        """Record where the content of the files from this one on comes from."""
        self.files[first_file:] = (each._replace(origin=origin or "") for each in self.files[first_file:])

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
        if isabs(arg.value or ""):
            folders = (next(filter(None, folders), "/"),)  # On Windows, `/x` is on that folder's drive.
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
        drive, pattern = os.path.splitdrive(join(pattern))
        names, seen = [drive + "/" if pattern.startswith("/") else drive], 0
        for piece in filter(None, pattern.replace("[^", "[!").split("/")):
            found = []
            for name in names:
                if not any(char in piece for char in "*?["):
                    found.append(join(name, piece))
                    continue
                entries = _list_folder(join(folder, name))
                seen += len(entries) + 1
                self.spend(50 + len(entries))
                if seen > _MAX_GLOB_ENTRIES:
                    return [None]
                visible = (entry for entry in entries if entry[0] != "." or piece[0] == ".")
                found += [join(name, entry) for entry in visible if fnmatch(entry, piece)]
            names = found
        return [name for name in names if os.path.lexists(join(folder, name))]


def _list_folder(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entry.name for _, entry in zip(range(_MAX_GLOB_ENTRIES), entries, strict=False))
    except (OSError, ValueError):
        return []


def _absolute(folder: str, name: str) -> str | None:
    path = join(folder, name)
    if len(path) > _MAX_PATH or _is_relative_to_process(path.partition("/../")[0]):
        return None
    if ".." in path.split("/"):
        # `link/..` is the parent of the link's target, which tidying the text would hide.
        through, _, rest = (path + "/").rpartition("/../")
        physical = realpath(through + "/..")
        if physical != realpath(normpath(through + "/..")):
            path = physical + "/" + rest
    path = normpath(path) if ON_WINDOWS else "/" + normpath(path).lstrip("/")
    return None if _is_relative_to_process(path) else path


def _is_relative_to_process(path: str) -> bool:
    """Return whether the path means one thing to the command and another to this process."""
    inside = os.path.splitdrive(normpath(path))[1].lstrip("/")
    return inside.startswith(("proc/self/", "proc/thread-self/", "dev/fd/"))
