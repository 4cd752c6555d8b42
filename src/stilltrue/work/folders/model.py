"""Describes a folder store, and what restoring or saving it did."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from stilltrue import screen
from stilltrue.errors import StilltrueError

Kind = Literal["repo", "cache", "comment"]
KINDS: tuple[Kind, ...] = ("repo", "cache", "comment")
Files = dict[str, bytes]
"""The content of files, by their path from the folder with forward slashes."""
Changes = dict[str, bytes | None]
"""The new content of each file, or None for a deletion."""
MAX_BYTES = 100 << 20


class FolderStore(NamedTuple):
    id: str
    kind: Kind
    dir: str = ""
    branch: str = ""
    issue: str = ""
    """The issue's URL or number. It is empty for the issue or pull request that started the workflow run."""
    key: str = ""
    """This, `restore_keys` and `dir` are the inputs of `actions/cache`."""
    restore_keys: tuple[str, ...] = ()
    globs: tuple[str, ...] = ()
    extensions: tuple[str, ...] = ()
    max_file_size: int = MAX_BYTES
    max_file_count: int = 0
    """Zero means no limit, here and in the next two fields."""
    max_patch_size: int = 0
    retention_days: int = 0
    restore_only: bool = False
    create_orphan: bool = True
    format_json: bool = False
    target_repo: str = ""
    wiki: bool = False


class FileNote(NamedTuple):
    path: str
    reason: str


class FolderTransfer(NamedTuple):
    store: FolderStore
    written: tuple[str, ...] = ()
    deleted: tuple[str, ...] = ()
    merged: tuple[str, ...] = ()
    """The files that someone else changed too."""
    conflicts: tuple[FileNote, ...] = ()
    left_out: tuple[FileNote, ...] = ()
    unsaved: tuple[FileNote, ...] = ()
    """The files of `left_out` that a save should have taken, as no glob or extension excludes them."""


class PartialSaveError(StilltrueError):
    """Some files were not saved, and the rest were. `transfers` says which."""

    exit_status = 1

    def __init__(self, transfers: Sequence[FolderTransfer]) -> None:
        self.transfers = tuple(transfers)
        unsaved = "; ".join(f"{path} ({reason})" for each in transfers for path, reason in each.unsaved)
        super().__init__(f"not saved: {unsaved}. Everything else was saved; mend that and save again")

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.transfers,)


def file_notes(reasons: Mapping[str, str | Exception]) -> tuple[FileNote, ...]:
    """Return sorted notes with secrets masked, since a file's name may itself be what the screen found."""
    return tuple(FileNote(screen.mask(path), screen.mask(str(reasons[path]))) for path in sorted(reasons))


def headline(done: FolderTransfer, verb: str) -> str:
    store, counts = done.store, f"{len(done.written)} written, {len(done.deleted)} deleted"
    overlap = f", {len(done.merged)} merged with an overlapping write" if done.merged else ""
    return f"{verb} {store.kind} memory '{store.id}' ({store.dir}): {counts}{overlap}."


def remarks(done: FolderTransfer) -> Iterator[str]:
    yield from (f"Conflict in {path}: {reason}." for path, reason in done.conflicts)
    yield from (f"Left out {path}: {reason}." for path, reason in done.left_out)
