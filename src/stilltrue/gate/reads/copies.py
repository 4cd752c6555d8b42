"""Traces a read back through the copies and links that the same command makes, which are not on disk yet."""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from stilltrue.base.paths import join
from stilltrue.shell.records import File

_MOST_PATHS = 200


def origins(files: Sequence[File]) -> Iterator[tuple[File, bool]]:
    """Yield each read again, with the path that its content comes from.

    The flag says that the copy lies below the folder that is read, so that the reader does not name it.
    """
    copies: list[File] = []
    for file in files:
        if file.origin:
            copies.append(file)
        elif file.path and not file.writes:
            found = {file: False}
            for copy in reversed(copies):
                for read, is_below in list(found.items())[:_MOST_PATHS]:
                    found |= {each: is_below or below for each, below in _through(copy, read)}
            yield from list(found.items())[1:]


def _through(copy: File, read: File) -> Iterator[tuple[File, bool]]:
    """A glob that matched nothing on the disk is still in the read's path."""
    made, wanted = ((each.path or "").rstrip("/").split("/") for each in (copy, read))
    if not all(name == glob or _matches(name, glob) for name, glob in zip(made, wanted, strict=False)):
        return
    if len(wanted) < len(made) and not read.whole_tree:
        return
    if len(wanted) > len(made) and os.path.isfile(copy.origin):
        return
    if copy.loss and copy.loss.skips and read.whole_tree:
        from stilltrue.shell.selection import Selection

        selection = read.selection or Selection()
        read = read._replace(selection=selection._replace(skips=(*selection.skips, *copy.loss.skips)))
    paths = [join(copy.origin, *wanted[len(made) :])]
    if set(paths[0]) & set("*?["):
        import glob

        paths += glob.glob(paths[0])
    yield from ((read._replace(path=path), len(wanted) < len(made)) for path in paths)


def _matches(name: str, glob: str) -> bool:
    is_glob = bool(set(glob) & set("*?["))
    return is_glob and (name[:1] != "." or glob[0] == ".") and fnmatchcase(name, glob)
