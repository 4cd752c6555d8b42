"""Says where hosts are set up: in one project, or in a person's own settings for all their repositories."""

import os
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from stilltrue import config
from stilltrue.base.fields import Json
from stilltrue.errors import InputError
from stilltrue.git import Checkout, sparse, written
from stilltrue.hooks import doubles
from stilltrue.hosts import HOSTS
from stilltrue.hosts.host import Host
from stilltrue.setup.commands import SERVER


class Target(NamedTuple):
    """One host's files in a scope, and what goes in them."""

    host: type[Host]
    hooks_file: str
    servers_files: Sequence[str]
    server: Json
    source: str = ""
    """What ends each hook's command, to tell it from the project's."""
    is_gated: bool = False
    """Whether a contract is known to apply wherever these hooks run."""


class Project:
    """Paths count from the root of the work tree, and may not lead out of it."""

    command = "stilltrue init"
    max_bytes = config.MAX_BYTES
    is_private = False

    def __init__(self, checkout: Checkout, *, is_gated: bool = False) -> None:
        self._checkout, self._is_gated = checkout, is_gated
        self.root = checkout.root
        self.record = os.path.join(checkout.git_dir, "stilltrue", "setup.json")

    def targets(self) -> list[Target]:
        return [
            Target(host, host.hooks_file, host.servers_files, SERVER, is_gated=self._is_gated)
            for host in HOSTS.values()
            if not host.runs_hooks_of
        ]

    def skills_folder(self, name: str) -> str:
        return name

    def real(self, path: str) -> str:
        try:
            return self._checkout.relative(path, self.root)
        except InputError:
            raise InputError(f"{path} is linked to a place outside the work tree; unlink it") from None

    def recording(self, paths: Sequence[str]) -> AbstractContextManager[object]:
        return written.recording(self._checkout, paths)

    def left_out(self, path: str) -> bytes | None:
        """Return a file that a sparse checkout leaves out."""
        return sparse.read(self._checkout, path)

    def check_out(self, paths: Iterable[str]) -> None:
        """Widen a sparse checkout, since a host runs only the hooks that are on disk."""
        sparse.include(self._checkout, paths)


class User:
    """Paths are absolute. A link is followed wherever it leads, as it does into a repository of dotfiles."""

    command = "stilltrue init --user"
    # Claude Code keeps the user's servers in one file with its history.
    max_bytes = 64 * 2**20
    is_private = True
    """Whether only the user may read a new file. A host may later put a token in one."""

    def __init__(self) -> None:
        self.root = os.path.expanduser("~")
        self.record = os.path.join(config.user_folder_in("XDG_DATA_HOME", ".local/share"), "setup.json")

    def targets(self) -> list[Target]:
        return [
            Target(host, files[0], files[1:], host.user_server(SERVER), doubles.USER)
            for host in HOSTS.values()
            if (files := host.user_files())
        ]

    def skills_folder(self, name: str) -> str:
        host = HOSTS.get(name.removeprefix("."))
        return host.home() if host else os.path.join(self.root, name)

    def real(self, path: str) -> str:
        return os.path.realpath(path)

    def recording(self, paths: Sequence[str]) -> AbstractContextManager[object]:
        return nullcontext()

    def left_out(self, path: str) -> bytes | None:
        return None

    def check_out(self, paths: Iterable[str]) -> None:
        """Do nothing, as the user's files are all on disk."""


Scope = Project | User
