"""Reads and writes inside a store's folder, and never through a symlink."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress

from stilltrue import system
from stilltrue.base import files
from stilltrue.base.paths import is_within
from stilltrue.errors import InputError
from stilltrue.git import Checkout, WorkTree, written
from stilltrue.git.branch import is_unsafe_name
from stilltrue.hosts import HOSTS
from stilltrue.system.births import birth_time
from stilltrue.work.folders.model import MAX_BYTES

GH_AW = "/tmp/gh-aw"
_SETTINGS = {".git", ".stilltrue", ".vscode", ".gitconfig"} | {
    path.casefold().split("/")[0]
    for host in HOSTS.values()
    for path in (*host.settings_files(), *host.hook_folders)
}
_DRAFT = ".stilltrue-draft-"


class SkippedFile(Exception):
    """One file is left out of a restore or a save. The message says why."""


class FilteredFile(SkippedFile):
    """The store's own globs or extensions exclude it, so nobody expects it to be saved."""


class Folder:
    def __init__(self, path: str, *, confined: bool = False) -> None:
        self.path = path
        self._confined = confined

    def create(self) -> None:
        os.makedirs(self.path, exist_ok=True)

    def names(self, within: str = "") -> Iterator[str]:
        """Yield the path of every file, and of each folder that cannot be entered, but not gh-aw's `.git`."""
        with os.scandir(os.path.join(self.path, within)) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        for entry in entries:
            name = f"{within}{entry.name}"
            if name == ".git" or entry.name.startswith(_DRAFT):
                continue
            is_folder = entry.is_dir(follow_symlinks=False)
            if is_folder and is_safe_path(name) and os.access(entry, os.R_OK | os.X_OK):
                yield from self.names(f"{name}/")
            else:
                yield name

    def identity(self, name: str) -> str:
        """Return a value that lasts until the file is deleted or replaced, or "" if there is no file."""
        path = os.path.join(self.path, name)
        try:
            # The inode number of a deleted file is soon given to a new one.
            return f"{os.lstat(path).st_ino}:{birth_time(path)}"
        except OSError:
            return ""

    def read(self, name: str) -> bytes | None:
        """Return a file's content, or None if it is surely not there. Raise SkippedFile otherwise."""
        try:
            path = self._safe_path(name)
            found = os.lstat(path)
            if stat.S_ISDIR(found.st_mode) and os.access(path, os.R_OK | os.X_OK):
                return None
            if not stat.S_ISREG(found.st_mode):
                raise SkippedFile("it is not a plain file")
            if found.st_size > MAX_BYTES:
                raise SkippedFile("it is over 100 MiB")
            with open(os.open(path, os.O_RDONLY | system.AS_IT_IS), "rb") as file:
                return file.read()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise SkippedFile(f"it cannot be read ({error.strerror})") from None

    def write(self, name: str, data: bytes) -> None:
        """Replace a file with a new one, so that no reader sees half and no hard link is written to."""
        try:
            path = self._safe_path(name)
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with files.draft(os.path.join(self.path, _DRAFT), data) as draft:
                files.replace(draft, path)
        except OSError as error:
            raise SkippedFile(f"it cannot be written ({error.strerror})") from None

    def remove(self, name: str) -> None:
        try:
            os.remove(self._safe_path(name))
        except OSError as error:
            raise SkippedFile(f"it cannot be deleted ({error.strerror})") from None
        with suppress(OSError):
            while name := name.rpartition("/")[0]:
                os.rmdir(os.path.join(self.path, name))

    def _safe_path(self, name: str) -> str:
        if not is_safe_path(name):
            raise SkippedFile("its name is not safe in a checkout")
        if self._confined and _is_setting(name):
            raise SkippedFile("it would be a setting of git, stilltrue or an agent's host")
        path = self.path
        for part in name.split("/"):
            path = os.path.join(path, part)
            if os.path.islink(path):
                raise SkippedFile("it is a symlink, or lies behind one")
        return path


def is_safe_path(name: str) -> bool:
    # macOS passes over these invisible characters when it compares names.
    visible = re.sub("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]", "", name)
    has_bad_character = re.search("[\0-\x1f\ud800-\udfff]", name) or (not system.IS_POSIX and ":" in name)
    return not has_bad_character and not any(map(is_unsafe_name, visible.split("/")))


def locate(checkout: Checkout, path: str, *, confined: bool) -> Folder:
    """Return the folder at an absolute path, or raise InputError if no store may use it."""
    real, above = os.path.realpath(path), path
    while above != os.path.dirname(above):
        parent = os.path.dirname(above)
        # Links higher up are the system's own, such as /tmp on macOS.
        is_untrusted = is_within(os.path.realpath(parent), checkout.root) or is_within(above, GH_AW)
        if (above == path or is_untrusted) and os.path.islink(above):
            raise InputError(f"{above} is a symlink; name a real folder")
        above = parent
    if os.path.exists(real) and not os.path.isdir(real):
        raise InputError(f"{path} is a file; name a folder")
    if is_within(checkout.root, real) or is_within(checkout.common_dir, real):
        raise InputError(f"{path} holds the repository; give the store a folder of its own")
    if is_within(real, checkout.common_dir) or ".git" in real.lower().split(os.sep):
        raise InputError(f"{path} is inside git's own folder; name another")
    if confined:
        _check_confined(checkout, real)
    return Folder(real, confined=confined)


def _check_confined(checkout: Checkout, real: str) -> None:
    if not is_within(real, checkout.root):
        raise InputError("the folder is outside the work tree; name one inside it")
    inside = os.path.relpath(real, checkout.root).replace(os.sep, "/")
    held = (name for _, folders, names in os.walk(real) for name in (*folders, *names))
    linked = (os.path.realpath(os.path.join(checkout.root, name)) for name in _SETTINGS)
    overlaps = any(is_within(real, each) or is_within(each, real) for each in linked)
    if overlaps or _is_setting(inside) or any(map(_is_setting, held)):
        raise InputError(f"{inside} is or holds settings of git, stilltrue or an agent's host; name another")
    refuse_tracked(checkout, real)


def refuse_tracked(checkout: Checkout, real: str) -> None:
    if is_within(real, checkout.root) and checkout.run("ls-files", "--", f":(literal){real}"):
        raise InputError(f"{real} holds tracked files; give the store a folder of its own")


def recording(checkout: Checkout, folder: Folder, names: Iterable[str]) -> AbstractContextManager[None]:
    """Record the block's writes to these files as stilltrue's own, so that no task is blamed for them."""
    if not is_within(folder.path, checkout.root) or is_within(folder.path, checkout.common_dir):
        return nullcontext()
    inside = os.path.relpath(folder.path, checkout.root).replace(os.sep, "/")
    paths = []
    for name in names:
        with suppress(SkippedFile):
            folder.read(name)
            paths.append(f"{inside}/{name}")
    if not paths or WorkTree(checkout).ignored(f"{inside}/"):
        return nullcontext()
    return written.recording(checkout, paths)


def _is_setting(name: str) -> bool:
    return any(part.rstrip(". ") in _SETTINGS for part in name.casefold().split("/"))
