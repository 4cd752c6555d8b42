"""Defines the one context object: which checkout this is, its settings and journal, and who is acting."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

from stilltrue.citations import Checker, Citations
from stilltrue.config import Config
from stilltrue.errors import InputError
from stilltrue.git import Checkout
from stilltrue.journal import Journal, Projection

if TYPE_CHECKING:
    from stilltrue.sharing.model import Part, Remote
    from stilltrue.sharing.remotes import Remotes

    class Closable(Protocol):
        def close(self) -> None: ...

    class Proposer(Protocol):
        def gone(self, text: str, folder: str = "") -> str: ...
        def citations(self, text: str, folder: str = "") -> tuple[str, ...]: ...

    Resource = TypeVar("Resource", bound=Closable)

MAX_AGENT_NAME = 64


class Wiring:
    """Says what a workspace needs from the layers above it, which it cannot import. `wiring.py` supplies it.

    It is a plain class because a `NamedTuple` compiles quoted annotations, which every hook would pay for.
    """

    def __init__(
        self,
        projections: Sequence[Projection],
        shared_parts: "Callable[[Workspace], list[Part]]",
        on_task_change: "Callable[[Workspace], None]",
        read_check: "Callable[[Workspace, str], Callable[[str], bool] | None]",
        proposer: "Callable[[Checkout, Checker], Proposer]",
        drop_excerpts: "Callable[[str], None]",
    ) -> None:
        self.projections = projections
        """The tables that the journal derives from its events."""
        self.shared_parts = shared_parts
        """This returns the checks of the events that a remote pulls and pushes."""
        self.on_task_change = on_task_change
        """This is called when another task becomes current, or a task's scope changes."""
        self.read_check = read_check
        """This asks the gate for what `Workspace.read_check` returns."""
        self.proposer = proposer
        """This makes what finds citations for the notes of an import."""
        self.drop_excerpts = drop_excerpts
        """This drops what hooks have kept of sessions' prompts and commands."""


class Workspace:
    """Every part of stilltrue is given one of these. Make it with `wiring.open_workspace`, and close it."""

    def __init__(self, checkout: Checkout, path: str, agent: str, settings: Config, wiring: Wiring) -> None:
        self.checkout = checkout
        self.folder = os.path.realpath(path if os.path.isdir(path) else os.path.dirname(path))
        """The folder that relative paths start from."""
        self.agent = agent_name(agent)
        """The name of the agent that is acting. It is empty when a person is."""
        self.settings = settings
        self.wiring = wiring
        self.journal = Journal(os.path.join(checkout.state_folder, "journal.db"), wiring.projections)
        self.citations = Citations(checkout)
        self._resources: dict[object, Any] = {}

    def resource(self, make: "Callable[[Workspace], Resource]") -> "Resource":
        """Return the object that `make` builds. It is built on first use, and closed with the workspace."""
        if make not in self._resources:
            # Of two threads that get here at once, both use the object that was stored first.
            self._resources.setdefault(make, make(self))
        return cast("Resource", self._resources[make])

    def in_worktree(self, checkout: Checkout) -> "Workspace":
        """Return the same agent's workspace at the root of another worktree. It is closed with this one."""
        if checkout not in self._resources:
            theirs = Workspace(checkout, checkout.root, self.agent, self.settings, self.wiring)
            self._resources.setdefault(checkout, theirs)
        return cast("Workspace", self._resources[checkout])

    def where(self, *groups: Sequence[str]) -> "tuple[Workspace, list[Sequence[str]]]":
        """Return the workspace of the worktree that citations or paths lead into, and their names there."""
        if not any(groups):
            return self, list(groups)
        from stilltrue.citations import worktrees

        checkout = worktrees.named([name for each in groups for name in each], self.checkout, self.folder)
        if checkout == self.checkout:
            return self, list(groups)
        renamed = [worktrees.from_root(each, self.checkout, self.folder) for each in groups]
        return self.in_worktree(checkout), list(renamed)

    def close(self) -> None:
        self.citations.close()
        self.journal.close()
        for resource in list(self._resources.values()):
            resource.close()

    @cached_property
    def author(self) -> str:
        """Return the user's name in git, without an email address. Events carry it."""
        from stilltrue import screen

        name = self.checkout.user_name().partition("<")[0].partition("@")[0].strip()
        return name[:100] if name and name.isprintable() and not screen.find(name) else "unknown"

    def require_person(self, action: str) -> None:
        if self.agent:
            from stilltrue import acting  # No hook needs it.

            variable = acting.variable()
            hint = f"; {variable} is set here, so use your own terminal" if variable else ""
            raise InputError(f"only a person can {action}{hint}")

    def read_check(self, judge: str = "") -> Callable[[str], bool] | None:
        """Return a test of whether the acting agent and a judge may read a path, or None if all may be."""
        return self.wiring.read_check(self, judge) if self.agent or judge else None

    def shared_parts(self) -> "list[Part]":
        return self.wiring.shared_parts(self)

    def remote(self, kind: str = "") -> "Remote":
        """Return the remote of this kind, or else the one that the environment chooses."""
        return self.resource(_open_remotes).choose(self.shared_parts(), kind)


def agent_name(given: str) -> str:
    name = given.strip().lower()
    if len(name) > MAX_AGENT_NAME or not name.isprintable():
        raise InputError(f"an agent's name must be one line of at most {MAX_AGENT_NAME} characters")
    return name


def who(author: str, agent: str) -> str:
    """Name who did something, as "claude for Ada" if an agent did it."""
    return f"{agent} for {author}" if agent and author else agent or author


def _open_remotes(workspace: Workspace) -> "Remotes":
    from stilltrue.sharing.remotes import Remotes

    return Remotes(workspace.checkout, workspace.settings.share, workspace.journal)
