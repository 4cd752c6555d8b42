"""Defines the public entry point, which is one object with an attribute for each part.

Every command is a fresh process, so a part is imported when it is first used.
"""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Self

from stilltrue import acting, config, wiring
from stilltrue.errors import warn
from stilltrue.gate import enabled
from stilltrue.git import Checkout, places
from stilltrue.memory.api import Memories
from stilltrue.memory.tiers import Tiers
from stilltrue.workspace import Workspace

if TYPE_CHECKING:
    from stilltrue.context.api import Context
    from stilltrue.gate.api import Gate
    from stilltrue.headless.api import Headless
    from stilltrue.headless.kinds import Rechecks
    from stilltrue.sessions.api import Sessions
    from stilltrue.sharing.api import Sharing
    from stilltrue.tasks.api import Tasks
    from stilltrue.work.cache import Cache
    from stilltrue.work.folders.api import Folders
    from stilltrue.work.queues.api import Queues
    from stilltrue.work.series.api import Series
    from stilltrue.work.state.api import Checkpoints


class Repository:
    """This is what `stilltrue.open` returns. Threads may share it. Close it, or use a `with` block."""

    def __init__(
        self,
        path: str,
        agent: str,
        settings: config.Config | None = None,
        *,
        is_named_in_code: bool = False,
        checkout: Checkout | None = None,
    ) -> None:
        self._is_named_in_code = is_named_in_code
        checkout = checkout or Checkout.find(path)
        self._workspace = wiring.open_workspace(checkout, path, agent, settings or config.load(checkout.root))
        self.root = checkout.root
        self.memory = Memories(Tiers.of(self._workspace), self._check_constraints)

    def _check_constraints(self) -> None:
        from stilltrue.context import brief

        if ids := brief.constraints_left_out(self._workspace):
            warn(brief.overflow_message(len(ids)))

    @cached_property
    def context(self) -> "Context":
        from stilltrue.context.api import Context

        return Context(self._workspace)

    @cached_property
    def headless(self) -> "Headless":
        from stilltrue.headless.api import Headless

        return Headless(self._workspace, self._check_constraints)

    @cached_property
    def rechecks(self) -> "Rechecks":
        from stilltrue.headless.kinds import Rechecks

        return Rechecks(self._workspace)

    @cached_property
    def tasks(self) -> "Tasks":
        from stilltrue.tasks.api import Tasks
        from stilltrue.tasks.store import TaskStore

        return Tasks(TaskStore(self._workspace))

    @cached_property
    def gate(self) -> "Gate":
        from stilltrue.gate.api import Gate

        return Gate(wiring.decider(self._workspace), self._workspace, is_named_in_code=self._is_named_in_code)

    @cached_property
    def sharing(self) -> "Sharing":
        from stilltrue.sharing.api import Sharing

        workspace = self._workspace
        return Sharing(
            workspace.checkout,
            workspace.settings.share,
            workspace.journal,
            workspace.shared_parts,
            workspace.remote,
            self._may_share,
        )

    def _may_share(self) -> bool:
        from stilltrue.context import respond

        return respond.may_share_unattended(self._workspace.checkout)

    @cached_property
    def queues(self) -> "Queues":
        from stilltrue.work.queues.api import Queues

        return Queues(self._workspace)

    @cached_property
    def cache(self) -> "Cache":
        from stilltrue.work.cache import Cache

        return Cache(self._workspace)

    @cached_property
    def series(self) -> "Series":
        from stilltrue.work.series.api import Series

        return Series(self._workspace)

    @cached_property
    def folders(self) -> "Folders":
        from stilltrue.work.folders.api import Folders

        return Folders(self._workspace, self._workspace.settings.share)

    @cached_property
    def state(self) -> "Checkpoints":
        from stilltrue.work.state.api import Checkpoints

        return Checkpoints(self._workspace)

    @cached_property
    def sessions(self) -> "Sessions":
        from stilltrue.sessions.api import Sessions

        return Sessions(self._workspace)

    def close(self) -> None:
        self._workspace.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def open(path: str | os.PathLike[str] = ".", *, agent: str | None = None) -> Repository:
    """Open the git repository that `path` is in. Nothing is created until something is stored.

    A submodule that has no memory of its own is part of its project, unless `path` names its very root.
    `agent` names the agent that is acting, and defaults to `STILLTRUE_AGENT`, or else to the host whose shell
    this is. With none, a person is.
    """
    folder = os.fspath(path) or "."
    checkout = Checkout.find(folder)
    if folder == "." or os.path.realpath(folder) != checkout.root:
        checkout = places.project(folder)
    name = acting.agent() if agent is None else agent
    return Repository(folder, name, is_named_in_code=agent is not None, checkout=checkout)


def open_for_caller(path: str, claimed: str) -> Repository:
    """Open a repository for a front end, whose caller is another process and can only claim its name."""
    return Repository(path, claimed.strip() or acting.agent(), checkout=places.project(path))


def check_with_gate(opened: Repository, words: Sequence[str]) -> None:
    """Put one of our own tools to the gate, if there is one, as the subcommand that does the same."""
    workspace = opened._workspace
    if enabled.has_gate(workspace.checkout):
        from stilltrue.gate import decide

        decide.admit(wiring.decider(workspace), words, workspace.agent, workspace.folder)


def workspace_of(opened: Repository) -> Workspace:
    """Return a repository's workspace, for our own front ends, which need more than the public API."""
    return opened._workspace
