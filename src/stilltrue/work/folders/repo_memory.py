"""Repo memory: a folder that is kept as the plain files of a branch."""

import os
import time

from stilltrue.base import clock
from stilltrue.config import ShareSettings
from stilltrue.errors import InputError, OutsideError, warn
from stilltrue.sharing import network
from stilltrue.work.folders import merging, saving, wipes
from stilltrue.work.folders.bases import Base
from stilltrue.work.folders.branch import Branch, Tip
from stilltrue.work.folders.disk import Folder, Unfit, recording
from stilltrue.work.folders.model import Files, FolderStore, FolderTransfer, notes
from stilltrue.workspace import Workspace

_LONGEST_PAUSE = 3.0
_MAX_FUTILE_TRIES = 5


class RepoMemory:
    def __init__(
        self, workspace: Workspace, share: ShareSettings, store: FolderStore, folder: Folder
    ) -> None:
        self._workspace, self._store, self._folder = workspace, store, folder
        self._patience = share.timeout_seconds
        self._branch = Branch(workspace.checkout, share, store)
        self._base = Base(workspace.checkout.state_folder, self._branch.identity, folder)

    def restore(self) -> FolderTransfer:
        with self._workspace.journal.lock(f"folder-{self._branch.identity}"):
            tip, base = self._open()
            theirs = self._branch.read(tip, tip.entries)
            self._folder.create()
            return self._bring(tip, base, theirs)

    def save(self, delete_missing: bool) -> FolderTransfer:
        if not os.path.isdir(self._folder.path):
            raise InputError(f"{self._store.dir} does not exist, so nothing was saved; restore it first")
        with self._workspace.journal.lock(f"folder-{self._branch.identity}"):
            tip, base = self._open(delete_missing)
            if not tip.commit and not self._store.create_orphan:
                raise InputError(f"{self._store.branch} does not exist and may not be created; push it first")
            ours, left_out = saving.local_changes(self._store, self._folder, base or {})
            swept = set()
            if base and not delete_missing:
                swept = wipes.swept(base, ours)
                for name in swept:
                    del base[name], ours[name]
            if self._base.is_wiped or swept:
                warn(
                    f"{self._store.dir} looks wiped, so this save deletes nothing from {self._store.branch}; "
                    "restore it to get the stored files back, or save with --delete-missing if they should go"
                )
            return self._give(tip, base, ours, delete_missing).report(left_out)

    def _open(self, on_purpose: bool = False) -> tuple[Tip, Files | None]:
        tip = self._branch.open()
        self._base.settle(lambda commit: self._branch.holds(tip, commit))
        # A branch that has gone is no reason to delete what may be the last copy of its files.
        return tip, self._base.load(on_purpose=on_purpose) if tip.commit else {}

    def _bring(self, tip: Tip, base: Files | None, theirs: Files) -> FolderTransfer:
        folder, next_base = self._folder, dict(base or {})
        left_out = dict.fromkeys(
            tip.entries.keys() - theirs.keys(), "it is no plain file, or is over 100 MiB"
        )
        planned: dict[str, tuple[merging.Merged, saving.Changes]] = {}
        # Deletions go first, since a folder may take a file's name.
        for name in (*sorted(next_base.keys() - tip.entries.keys()), *theirs):
            try:
                planned[name] = self._plan(name, base, theirs.get(name))
            except Unfit as reason:
                left_out[name] = str(reason)
        written, deleted, overlapped, conflicts = [], [], [], {}
        paths = [path for _, changes in planned.values() for path in changes]
        with recording(self._workspace.checkout, folder, paths):
            for name, (merged, changes) in planned.items():
                try:
                    for path, data in changes.items():
                        if data is None:
                            folder.remove(path)
                            deleted.append(path)
                        else:
                            folder.write(path, data)
                            written.append(path)
                except Unfit as reason:
                    left_out[name] = str(reason)
                    continue
                overlapped += [name] * merged.overlapped
                if merged.conflict:
                    conflicts[name] = merged.conflict
                if name in theirs:
                    next_base[name] = theirs[name]
                else:
                    del next_base[name]
        self._base.keep(next_base)
        return FolderTransfer(
            self._store, tuple(written), tuple(deleted), tuple(overlapped), notes(conflicts), notes(left_out)
        )

    def _plan(
        self, name: str, base: Files | None, theirs: bytes | None
    ) -> tuple[merging.Merged, saving.Changes]:
        """One file's merge, and what that changes in the folder."""
        ours = self._folder.read(name)
        # A missing file comes back, as the folder may have been wiped since.
        merged = merging.Merged(theirs, {})
        if ours is not None:
            merged = merging.merge(self._workspace.checkout, name, base, ours, theirs)
        changes: saving.Changes = dict(merged.copies)
        if merged.data != ours:
            changes[name] = merged.data
        return merged, changes

    def _give(self, tip: Tip, base: Files | None, ours: saving.Changes, delete_missing: bool) -> saving.Save:
        branch, deadline, tries, futile = self._branch, time.monotonic() + self._patience, 0, 0
        while True:
            started, save = time.monotonic(), self._decide(tip, base, ours, delete_missing)
            if not save.changes:
                self._base.keep(save.next_base)
                return save
            commit = branch.commit(tip, save.changes)
            self._base.propose(save.next_base, commit)
            if not (problem := branch.push(commit)):
                self._base.accept()
                return save
            tries += 1
            if network.is_race(problem):
                # Anywhere up to a doubling multiple of one try, so that rivals spread out on any network.
                longest = min((time.monotonic() - started) * 2**tries, _LONGEST_PAUSE)
                time.sleep(longest * os.urandom(1)[0] / 255)
            previous, tip = tip.commit, branch.fetch()
            if branch.holds(tip, commit):
                self._base.accept()
                return save
            futile = futile + 1 if tip.commit == previous else 0
            allowed = _MAX_FUTILE_TRIES if network.is_race(problem) else 0
            if futile > allowed or time.monotonic() > deadline:
                raise OutsideError(
                    f"cannot push {self._store.branch} to {branch.remote}: {network.reason(problem)}; "
                    "the folder is as it was, so save again"
                )

    def _decide(
        self, tip: Tip, base: Files | None, ours: saving.Changes, delete_missing: bool
    ) -> saving.Save:
        save = saving.Save(self._store, tip, self._branch.read(tip, ours), base)
        if days := self._store.retention_days:
            old = self._branch.unchanged_since(tip, clock.earliest() - days * clock.DAY)
            # Only what this folder was given, so that a save with no restore still deletes nothing.
            untouched = (name for name in old & (base or {}).keys() - ours.keys() if self._is_as(base, name))
            save.expire(untouched)
        if delete_missing:
            save.expire(name for name in tip.entries.keys() - ours.keys() if self._is_as({}, name))
        save.add(self._workspace.checkout, ours)
        return save

    def _is_as(self, base: Files | None, name: str) -> bool:
        """Whether the folder holds, or lacks, a file as `base` does. False if it cannot be read."""
        try:
            return self._folder.read(name) == (base or {}).get(name)
        except Unfit:
            return False
