"""Works out what a program will find in a file, from the disk or from what the command line puts there."""

import os
from collections.abc import Iterable, Sequence

from stilltrue.base.paths import is_within, realpath
from stilltrue.shell.records import File, Run

_MAX_BYTES = 2**20


def text_of(path: str, files: Iterable[File], earlier: Sequence[Run]) -> str | None:
    """Return a file's text, or None if it is not known. `files` and `earlier` are the line's effects."""
    real = realpath(path)
    if writes := [file for file in files if file.writes and _may_change(file, real)]:
        return _written(writes, earlier)
    try:
        if not os.path.isfile(real) or os.path.getsize(real) > _MAX_BYTES:
            return None
        with open(real, "rb") as file:
            return file.read().decode("utf-8-sig", "replace")
    except OSError:
        return None


def _may_change(file: File, path: str) -> bool:
    if file.keeps_content or (file.loss and file.loss.kind == "deletes"):
        return False
    if file.path is None:
        return True
    written = realpath(file.path)
    return written == path or (file.whole_tree and is_within(path, written))


def _written(writes: Sequence[File], earlier: Sequence[Run]) -> str | None:
    """Return the heredoc with which an earlier `cat` replaces the file, if nothing else writes to it."""
    file, *others = writes
    if others or not file.path or not file.redirect or not file.loss:
        return None
    fed = {
        run.stdin for run in earlier if (run.program, run.args, run.text) == ("cat", (), file.loss.command)
    }
    return only.value if len(fed) == 1 and (only := fed.pop()) else None
