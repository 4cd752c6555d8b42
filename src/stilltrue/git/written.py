"""Records what stilltrue's own commands write in the work tree, so that it is not taken for a task's work."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from stilltrue.base import clock
from stilltrue.git import lines, statefiles
from stilltrue.git.changes import Changes
from stilltrue.git.checkout import Checkout
from stilltrue.git.trees import WorkTree

_NAME = "written"
_MAX_WRITES = 1000


class Write(NamedTuple):
    path: str
    old: str
    new: str
    lines: str
    milliseconds: int


class _Log(NamedTuple):
    writes: tuple[Write, ...] = ()


def since(checkout: Checkout, seconds: float) -> list[Write]:
    """Return the writes made at or after a time, oldest first."""
    log = statefiles.load(checkout, _NAME, _Log) or _Log()
    return [write for write in log.writes if write.milliseconds >= seconds * 1000]


@contextmanager
def recording(checkout: Checkout, paths: Sequence[str]) -> Iterator[None]:
    """Record the changes that the block makes to these files."""
    changes = Changes(checkout)
    before = changes.contents(paths)
    yield
    after, now = changes.contents(paths), int(clock.real() * 1000)
    checksums = {file.path: lines.of(file.data) for file in WorkTree(checkout).read_all(paths)}
    new = [
        Write(path, old=before[path], new=after[path], lines=checksums.get(path, ""), milliseconds=now)
        for path in paths
        if before[path] != after[path]
    ]
    if new:
        writes = since(checkout, 0) + new
        statefiles.save(checkout, _NAME, _Log(tuple(writes[-_MAX_WRITES:])))
