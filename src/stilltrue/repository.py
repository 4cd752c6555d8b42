"""The public entry point: one object for a repository, with an attribute for each part."""

import os
from functools import cached_property
from typing import TYPE_CHECKING, Self

from stilltrue import config
from stilltrue.citations import Citations
from stilltrue.git import Checkout
from stilltrue.journal import Journal
from stilltrue.memory import Memories, MemoryTables, Workspace

if TYPE_CHECKING:
    from stilltrue.sharing import Part, Remote, Sharing


class Repository:
    """Made by `stilltrue.open`. Threads may share one. Close it, or use it in a `with` block."""

    def __init__(self, path: str, agent: str, settings: config.Config | None = None) -> None:
        self._checkout = checkout = Checkout.find(path)
        self._settings = settings = settings or config.load(checkout.root)
        self._journal = journal = Journal(os.path.join(checkout.state_folder, "journal.db"), [MemoryTables()])
        folder = os.path.realpath(path if os.path.isdir(path) else os.path.dirname(path))
        self._workspace = Workspace(
            checkout, folder, settings, journal, Citations(checkout), self._remote, agent
        )
        self.root = checkout.root
        self.memory = Memories(self._workspace)

    @cached_property
    def sharing(self) -> "Sharing":
        from stilltrue.sharing import Sharing

        return Sharing(self._checkout, self._settings.share, self._journal, self._parts, self._remote)

    def close(self) -> None:
        self._workspace.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _remote(self) -> "Remote":
        from stilltrue.sharing.gitremote import GitRemote

        return GitRemote(self._checkout, self._settings.share, self._journal, self._parts())

    def _parts(self) -> "list[Part]":
        from stilltrue.memory.shared import SharedMemory

        return [SharedMemory(self._workspace)]


def open(path: str | os.PathLike[str] = ".", *, agent: str | None = None) -> Repository:
    """Open the git repository that `path` is in. Nothing is created until something is stored.

    `agent` names the agent that is acting, and defaults to `STILLTRUE_AGENT`. With none, a person is.
    """
    return Repository(
        os.fspath(path) or ".", os.environ.get("STILLTRUE_AGENT", "") if agent is None else agent
    )
