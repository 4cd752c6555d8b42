"""Keeps what a folder held when it last agreed with its store, and tells whether it has been wiped since."""

import os
import re
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress

from stilltrue.base import digests
from stilltrue.errors import warn
from stilltrue.system.births import birth_time
from stilltrue.work.folders import merging
from stilltrue.work.folders.disk import Folder, SkippedFile
from stilltrue.work.folders.model import Files

_ROOT = "."
_FEWEST_SWEPT = 3


def digest(*words: str) -> str:
    return digests.sha256(os.fsencode("\0".join(words)))[:20]


class MergeBase:
    """This is the base of a folder's three-way merges, which is a zip file outside the folder."""

    def __init__(self, home: str, store: str, folder: Folder) -> None:
        self._folder = folder
        self._path = os.path.join(home, "folders", f"{digest(store, folder.path)}.zip")
        self._next = f"{self._path}.next"
        self.is_wiped = False
        """Whether the last `load` found that the folder was wiped."""

    def load(self, *, on_purpose: bool = False) -> Files | None:
        """Return the base, or None if it is unknown or the folder was wiped.

        With `on_purpose`, the missing files were deleted deliberately, so no wipe is looked for.
        """
        files: Files = {}
        identities: dict[str, str] = {}
        try:
            with zipfile.ZipFile(self._path) as archive:
                for entry in archive.infolist():
                    files[entry.filename] = archive.read(entry)
                    if entry.comment:
                        root, _, own = entry.comment.decode(errors="replace").partition(" ")
                        identities |= {_ROOT: root, entry.filename: own}
        except FileNotFoundError:
            return None
        except (zipfile.BadZipFile, EOFError):
            warn("the record of the last restore is damaged, so this merges as if there had been none")
            return None
        if on_purpose:
            return files
        if not identities:
            identities = _identities_at(self._folder, files, os.stat(self._path).st_mtime_ns)
        self.is_wiped = _was_wiped(self._folder, files, identities)
        return None if self.is_wiped else files

    def replace(self, files: Files) -> None:
        self.propose(files, "")
        self.accept()

    def propose(self, files: Files, commit: str) -> None:
        """Write the base that will apply once `commit` is pushed.

        If we never hear that the push landed, `settle` finds out, so that no row is saved twice.
        """
        os.makedirs(os.path.dirname(self._path), mode=0o700, exist_ok=True)
        with zipfile.ZipFile(self._next, "w") as archive:
            archive.comment = commit.encode()
            root = self._folder.identity(_ROOT)
            for name, data in files.items():
                entry = zipfile.ZipInfo(name)
                entry.comment = f"{root} {self._folder.identity(name)}".encode()
                archive.writestr(entry, data)

    def accept(self) -> None:
        os.replace(self._next, self._path)

    def settle(self, has_landed: Callable[[str], bool]) -> None:
        """Accept a base that an earlier run proposed, if its commit reached the branch."""
        commit = ""
        with suppress(FileNotFoundError, zipfile.BadZipFile), zipfile.ZipFile(self._next) as archive:
            commit = archive.comment.decode(errors="replace")
        if commit.isalnum() and has_landed(commit):
            self.accept()


def _was_wiped(folder: Folder, base: Files, identities: Mapping[str, str]) -> bool:
    """Tell a wipe from deliberate edits, given the `identities` of the folder and its files in the base."""
    if not base:
        return False
    if identities[_ROOT] != folder.identity(_ROOT):
        return True
    # `rm -r FOLDER/*` spares the hidden files, so they prove nothing.
    visible_files = [name for name in base if not name.startswith(".")] or list(base)
    is_emptied = False
    for name in visible_files:
        old = base[name]
        if not identities[name]:
            continue
        if not (identity := folder.identity(name)):
            is_emptied = True
            continue
        if identity == identities[name]:
            return False
        # Many editors put a new file in the old one's place, so only the text can show that it is an edit.
        try:
            new = folder.read(name) or b""
        except SkippedFile:
            return False
        before = _lines(old)
        kept = before & _lines(new)
        if kept and new != old and len(kept) * 2 >= len(before):
            return False
        if before and not kept and merging.holds_rows(name):
            is_emptied = True
    return is_emptied and not _has_moved(folder, {identities[name]: base[name] for name in visible_files})


def swept_files(base: Files, changes: Mapping[str, bytes | None]) -> set[str]:
    """Return the deleted files if they are so nearly all that a cleaner may have taken them, or else none."""
    written = set(changes.values())
    gone = {name for name, data in changes.items() if data is None and base[name] not in written}
    return gone if len(gone) >= _FEWEST_SWEPT and len(gone) * 4 >= len(base) * 3 else set()


def _identities_at(folder: Folder, base: Files, kept_ns: int) -> dict[str, str]:
    """Work out identities for a base that has none. A file older than the base has not been replaced."""
    identities = dict.fromkeys((_ROOT, *base), "replaced")
    for name in identities:
        with suppress(OSError):
            if birth_time(os.path.join(folder.path, name)) <= kept_ns:
                identities[name] = folder.identity(name)
    return identities


def _has_moved(folder: Folder, by_identity: Mapping[str, bytes]) -> bool:
    """Return whether one of these files is still there under another name."""
    for name in folder.names():
        if old := by_identity.get(folder.identity(name)):
            # Where files have no creation time, a new one can have a deleted one's identity.
            with suppress(SkippedFile):
                if (folder.read(name) or b"").startswith(old):
                    return True
    return False


def _lines(data: bytes) -> set[bytes]:
    """Return the lines that hold words, since unrelated files share blank lines and brackets."""
    return {line for line in data.splitlines() if re.search(rb"[\w\x80-\xff]", line)}
