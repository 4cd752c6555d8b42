"""Says which of the files below a folder a search, `find` or `xargs` reaches."""

import os
from fnmatch import fnmatchcase

from stilltrue.base.paths import join
from stilltrue.base.records import NamedTuple

_MAX_WALK_ENTRIES = 50_000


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
                with os.scandir(join(folder, current)) as entries:
                    for entry in entries:
                        seen += 1
                        if seen > _MAX_WALK_ENTRIES:
                            return None
                        path = f"{current}/{entry.name}" if current else entry.name
                        if not entry.is_dir(follow_symlinks=False):
                            taken += [path] if self.takes(path) else []
                        elif self.enters(path):
                            waiting.append(path)
            except OSError:  # It is a file, or the command cannot look there either.
                if os.path.isfile(join(folder, current)) and self.takes(current):
                    taken.append(current)
        return taken


def _matches(text: str, globs: tuple[str, ...]) -> bool:
    return any(fnmatchcase(text, glob) for glob in globs)
