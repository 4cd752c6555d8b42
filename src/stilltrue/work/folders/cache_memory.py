"""Keeps cache memory, a folder that `actions/cache` carries whole. Losing it is never an error."""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress

from stilltrue.base import clock, digests
from stilltrue.work.cache import is_entry
from stilltrue.work.folders import rules
from stilltrue.work.folders.disk import FilteredFile, Folder, SkippedFile, recording
from stilltrue.work.folders.merge_base import MergeBase
from stilltrue.work.folders.model import FolderStore, FolderTransfer, file_notes
from stilltrue.workspace import Workspace

STAMP = ".stilltrue-cache.json"
_HEAD_BYTES = 4096
WIPED = (
    "the folder was emptied or made anew, so it must not replace the stored cache; "
    "restore it and save again, or save with --delete-missing"
)


class CacheMemory:
    def __init__(self, workspace: Workspace, store: FolderStore, folder: Folder) -> None:
        self._checkout, self._store, self._folder = workspace.checkout, store, folder
        self._left_out_folder = os.path.join(workspace.checkout.state_folder, "folders", "left-out", store.id)
        self._base = _base(store, workspace.checkout.state_folder)

    def restore(self) -> FolderTransfer:
        return self._attempt(self._restore)

    def save(self, delete_missing: bool) -> FolderTransfer:
        return self._attempt(lambda: self._save(delete_missing))

    def _attempt(self, step: Callable[[], FolderTransfer]) -> FolderTransfer:
        """Run a step, and report a cache that cannot be used as left out."""
        try:
            self._folder.create()
            return step()
        except (OSError, SkippedFile) as error:
            reason = f"the cache cannot be used: {getattr(error, 'strerror', error)}"
            return FolderTransfer(self._store, left_out=file_notes({".": reason}))

    def _restore(self) -> FolderTransfer:
        used, saved = self._read_stamp()
        idle = clock.now() - used > self._store.retention_days * clock.DAY
        kept, deleted, left_out = {}, [], {}
        for name in self._names():
            try:
                digest = _digest(self._folder.read(name) or b"")
                rules.check_name(self._store, name)
            except SkippedFile as reason:
                left_out[name] = str(reason)
                if os.path.islink(os.path.join(self._folder.path, name)):
                    left_out[name] = self._set_aside(name, reason)
                continue
            # Only what is still as it was saved can expire. Anything else is unsaved work.
            if idle and saved.get(name) == digest:
                self._folder.remove(name)
                deleted.append(name)
            elif name in saved:
                kept[name] = saved[name]
        self._record(kept)
        return FolderTransfer(self._store, tuple(kept), tuple(deleted), left_out=file_notes(left_out))

    def _save(self, delete_missing: bool) -> FolderTransfer:
        _, before = self._read_stamp()
        kept, left_out, unsaved = {}, {}, {}
        self._base.load(on_purpose=delete_missing)
        for name in self._names():
            try:
                data = self._folder.read(name) or b""
                rules.check_name(self._store, name)
                rules.check_size(self._store, data)
                rules.check_content(name, data)
                kept[name] = _digest(data)
            except SkippedFile as reason:
                first = rules.first_reason(self._store, name, reason)
                left_out[name] = self._set_aside(name, first)
                if not isinstance(first, FilteredFile):
                    unsaved[name] = left_out[name]
        done = FolderTransfer(self._store, left_out=file_notes(left_out), unsaved=file_notes(unsaved))
        if self._base.is_wiped:
            return done._replace(left_out=file_notes(left_out | {".": WIPED}))
        self._record(kept)
        written = tuple(name for name in kept if kept[name] != before.get(name))
        deleted = tuple(sorted(before.keys() - kept.keys() - left_out.keys()))
        return done._replace(written=written, deleted=deleted)

    def _record(self, files: dict[str, str]) -> None:
        """Write the stamp and the base. A cache may be large, so the base has only the start of each file."""
        with recording(self._checkout, self._folder, [STAMP]):
            self._folder.write(STAMP, json.dumps({"used": clock.iso(clock.now()), "files": files}).encode())
        heads = {}
        for name in self._names():
            with suppress(SkippedFile):
                heads[name] = (self._folder.read(name) or b"")[:_HEAD_BYTES]
        self._base.replace(heads)

    def _names(self) -> Iterator[str]:
        """Yield the files to check. The command cache screens and expires its own results."""
        for name in list(self._folder.names()):
            is_ours = name == STAMP or is_entry(name)
            if not is_ours or os.path.islink(os.path.join(self._folder.path, name)):
                yield name

    def _set_aside(self, name: str, reason: SkippedFile) -> str:
        """Move a file out of the folder, which is uploaded whole, and return a note of where it went."""
        place = os.path.join(self._left_out_folder, os.urandom(4).hex())
        os.makedirs(place, mode=0o700)
        shutil.move(os.path.join(self._folder.path, name), os.path.join(place, os.path.basename(name)))
        return f"{reason}; it was moved to {place}"

    def _read_stamp(self) -> tuple[float, dict[str, str]]:
        """Return when the cache was last used, and the digest of each saved file.

        The stamp is a file of its own, because file times do not survive every copy.
        """
        with suppress(SkippedFile, ValueError, TypeError, KeyError, RecursionError):
            stamp = json.loads(self._folder.read(STAMP) or b"")
            return clock.parse(stamp["used"]), {str(k): str(v) for k, v in dict(stamp["files"]).items()}
        return clock.now(), {}


def is_in_use(store: FolderStore) -> bool:
    """Return whether this job has restored or saved the folder, and has not wiped it since."""
    return bool(os.environ.get("RUNNER_TEMP")) and _base(store, "").load() is not None


def _base(store: FolderStore, state_folder: str) -> MergeBase:
    # On a runner the record lasts as long as the job, even if the checkout goes with the cache in it.
    runner = os.environ.get("RUNNER_TEMP")
    home = os.path.join(runner, "stilltrue-state") if runner else state_folder
    return MergeBase(home, f"cache {store.key}", Folder(os.path.realpath(store.dir)))


def _digest(data: bytes) -> str:
    return digests.sha256(data)[:16]
