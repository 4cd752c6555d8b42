"""The public entry point: one object for a repository, with an attribute for each part."""

import os
from typing import Self

from stilltrue import config
from stilltrue.citations import Citations
from stilltrue.git import Checkout
from stilltrue.journal import Journal
from stilltrue.memory import Memories, MemoryTables, Workspace


class Repository:
    """Made by `stilltrue.open`. Threads may share one. Close it, or use it in a `with` block."""

    def __init__(self, path: str, agent: str, settings: config.Config | None = None) -> None:
        checkout = Checkout.find(path)
        folder = os.path.realpath(path if os.path.isdir(path) else os.path.dirname(path))
        journal = Journal(os.path.join(checkout.state_folder, "journal.db"), [MemoryTables()])
        settings = settings or config.load(checkout.root)
        self._workspace = Workspace(checkout, folder, settings, journal, Citations(checkout), agent)
        self.root = checkout.root
        self.memory = Memories(self._workspace)

    def close(self) -> None:
        self._workspace.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def open(path: str | os.PathLike[str] = ".", *, agent: str | None = None) -> Repository:
    """Open the git repository that `path` is in. Nothing is created until something is stored.

    `agent` names the agent that is acting, and defaults to `STILLTRUE_AGENT`. With none, a person is.
    """
    return Repository(
        os.fspath(path) or ".", os.environ.get("STILLTRUE_AGENT", "") if agent is None else agent
    )
