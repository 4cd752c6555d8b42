"""Changes to settings files, gathered first so that a refusal comes before anything is written."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Literal, NamedTuple

from stilltrue.base import files, textfile
from stilltrue.errors import InputError, OutsideError
from stilltrue.setup.scopes import Scope

_MARK = "\ufeff"


class Change(NamedTuple):
    path: str
    action: Literal["create", "update", "delete"]


class Edits:
    """Texts by path in a scope, with None for no file. Line ends and a byte order mark are kept."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._before: dict[str, str | None] = {}
        self._after: dict[str, str | None] = {}
        self._marked: set[str] = set()

    def real(self, path: str) -> str:
        """Hosts often share a file or folder through a link, and then it must be edited as one."""
        return self.scope.real(path)

    def read(self, path: str) -> str | None:
        path = self.real(path)
        if path not in self._before:
            self._before[path] = self._after[path] = self._load(path)
        return self._after[path]

    def mentions(self, path: str, word: str) -> bool:
        """Return whether the file has a word. One that lacks ours is not our business, even if broken."""
        absent = (FileNotFoundError, NotADirectoryError, IsADirectoryError)
        with suppress(*absent), open(self._full(path), "rb") as file:
            return word.encode() in file.read(self.scope.max_bytes + 1)
        return False

    def write(self, path: str, text: str | None) -> None:
        self.read(path)
        self._after[self.real(path)] = text

    def changes(self) -> tuple[Change, ...]:
        return tuple(
            Change(path, "delete" if text is None else "create" if self._before[path] is None else "update")
            for path, text in self._after.items()
            if text != self._before[path]
        )

    def empty_folders(self) -> set[str]:
        """Return the folders that hold nothing now, and would hold a new file."""
        above = {folder for path, _ in self.changes() for folder in _folders(path)}
        return {
            each for each in above if os.path.isdir(self._full(each)) and not os.listdir(self._full(each))
        }

    def apply(self, keep_folders: Collection[str]) -> None:
        self.scope.check_out(path for path in self._after if self._after[path] or self._before[path])
        with self.scope.recording([change.path for change in self.changes()]):
            self._replace(keep_folders)

    def _replace(self, keep_folders: Collection[str]) -> None:
        """Every new text is on disk before the first takes its place, so a full disk changes nothing."""
        changes, staged, path = self.changes(), {}, ""
        try:
            with ExitStack() as drafts:
                for path, _ in changes:
                    if (text := self._after[path]) is not None:
                        mark = _MARK if path in self._marked else ""
                        draft = _draft(self._full(path), mark + text, self.scope.is_private)
                        staged[path] = drafts.enter_context(draft)
                for path, _ in changes:
                    if path in staged:
                        os.replace(staged[path], self._full(path))
                    else:
                        os.remove(self._full(path))
        except OSError as error:
            raise OutsideError(f"cannot write {path}: {error.strerror}; mend that and run it again") from None
        finally:
            for folder in (each for change in changes for each in _folders(change.path)):
                if folder not in keep_folders and folder != self.real(self.scope.root):
                    with suppress(OSError):
                        os.rmdir(self._full(folder))

    def _load(self, path: str) -> str | None:
        try:
            with open(self._full(path), "rb") as file:
                data = file.read(self.scope.max_bytes + 1)
        except FileNotFoundError:
            if (left_out := self.scope.left_out(path)) is None:
                return None
            data = left_out
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        textfile.strict(data, self.scope.max_bytes, path)
        if b"\0" in data or data.startswith((b"\xff", b"\xfe")):
            raise InputError(f"{path} is not UTF-8 text, which its host needs; save it as UTF-8")
        text = data.decode()
        if text.startswith(_MARK):
            self._marked.add(path)
        return text.removeprefix(_MARK)

    def _full(self, path: str) -> str:
        return os.path.join(self.scope.root, path)


@contextmanager
def _draft(target: str, text: str, is_private: bool) -> Iterator[str]:
    """Write a draft with the permissions of the file that it is to replace, which may hold a token."""
    os.makedirs(os.path.dirname(target), exist_ok=True)
    exists = os.path.exists(target)
    with files.draft(target, text.encode(), private=exists or is_private, durable=True) as draft:
        if exists:
            shutil.copymode(target, draft)
        yield draft


def _folders(path: str) -> Iterator[str]:
    """Yield the folders that a path is in, innermost first."""
    while path != (path := os.path.dirname(path)) and path:
        yield path
