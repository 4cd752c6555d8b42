"""Manages a session's private folder, and the locks that say whether it has a process."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from stilltrue import system
from stilltrue.errors import InputError, OutsideError

PROCESS_LOCK, REAPER_LOCK = "process.lock", "warden.lock"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_MAX_SOCKET_BYTES = 100


class Folder(NamedTuple):
    path: str

    @classmethod
    def named(cls, state_folder: str, name: str) -> "Folder":
        system.require("a managed session")
        if not _NAME.fullmatch(name):
            raise InputError(
                "a session's name is up to 64 letters, digits, dots, hyphens and underscores, "
                "and starts with a letter or digit"
            )
        return cls(os.path.join(state_folder, "sessions", name))

    @classmethod
    def find(cls, state_folder: str, name: str) -> "Folder":
        if os.path.isdir((folder := cls.named(state_folder, name)).path):
            return folder
        from difflib import get_close_matches

        close = get_close_matches(name, [each.name for each in cls.every(state_folder)], 1)
        advice = f"did you mean '{close[0]}'?" if close else f"'stilltrue session start {name}' makes it"
        raise InputError(f"there is no session '{name}'; {advice} ('stilltrue session list' shows all)")

    @classmethod
    def every(cls, state_folder: str) -> "list[Folder]":
        with suppress(FileNotFoundError):
            names = sorted(os.listdir(os.path.join(state_folder, "sessions")))
            return [cls.named(state_folder, name) for name in names if _NAME.fullmatch(name)]
        return []

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    def file(self, *names: str) -> str:
        return os.path.join(self.path, *names)

    @contextmanager
    def creating(self) -> "Iterator[Folder]":
        """Yield a draft to fill. It takes the name whole, and only if that is free."""
        parent = os.path.dirname(self.path)
        try:
            for each in (os.path.dirname(parent), parent):
                os.makedirs(each, mode=0o700, exist_ok=True)
            draft = tempfile.mkdtemp(prefix=".new-", dir=parent)
        except OSError as error:
            raise OutsideError(f"cannot write in {parent}: {error.strerror}") from None
        try:
            yield Folder(draft)
            os.rename(draft, self.path)
        except OSError as error:
            self.require_free()
            raise OutsideError(f"cannot make {self.path}: {error.strerror}") from None
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def require_free(self) -> None:
        if os.path.lexists(self.path):
            raise InputError(
                f"the session '{self.name}' exists; run 'stilltrue session resume {self.name}', "
                "or delete it, or choose another name"
            )

    def remove(self) -> None:
        gone = os.path.join(os.path.dirname(self.path), f".gone-{os.urandom(4).hex()}")
        os.rename(self.path, gone)
        shutil.rmtree(gone)

    def take(self) -> int | None:
        """Take the right to be the session's process, as a descriptor. Return None if another has it."""
        lock = os.open(self.file(PROCESS_LOCK), os.O_RDWR | os.O_CREAT, 0o600)
        try:
            system.lock(lock, wait=False)
        except BlockingIOError:
            os.close(lock)
            return None
        return lock

    def is_held(self, lock: str = PROCESS_LOCK) -> bool:
        """The kernel frees a lock when its process dies, while a pid may have passed to another."""
        try:
            with open(self.file(lock), "rb") as file:
                system.lock(file, shared=True, wait=False)
        except BlockingIOError:
            return True
        except (FileNotFoundError, NotADirectoryError):
            pass
        return False

    @property
    def socket(self) -> str:
        return self.file("control.sock")

    @contextmanager
    def socket_address(self) -> Iterator[str]:
        """A socket's address is short, so a deep folder is reached through a link that lasts a moment."""
        if len(os.fsencode(self.socket)) <= _MAX_SOCKET_BYTES:
            yield self.socket
            return
        usual = tempfile.gettempdir()
        with tempfile.TemporaryDirectory(dir=usual if len(os.fsencode(usual)) < 60 else "/tmp") as private:
            os.symlink(self.path, link := os.path.join(private, "s"))
            yield Folder(link).socket
