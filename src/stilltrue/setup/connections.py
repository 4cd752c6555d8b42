"""Finds each way in which a host is connected to a repository: by the project, the user or a plugin."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from stilltrue.git import Checkout
from stilltrue.hosts import owner_of_hooks
from stilltrue.hosts.host import Host
from stilltrue.setup import borrowed_hooks, hostfiles, plugins
from stilltrue.setup.edits import Edits
from stilltrue.setup.scopes import Project, Target, User


class Connection(NamedTuple):
    source: str
    """Where the hooks come from, in words. It is empty for the project."""
    events: Collection[str]
    """The host's names of the events that have a hook."""
    trust: str
    command: str = ""
    """The command that adds what is missing, and renews what is outdated."""
    missing: Sequence[str] = ()
    is_outdated: bool = False
    is_for_another: bool = False
    """Whether these hooks were written only for other hosts, though this one runs them too."""


def of(host: type[Host], checkout: Checkout) -> list[Connection]:
    found = []
    for scope in (Project(checkout), User()):
        edits = Edits(scope)
        for target in scope.targets():
            if target.host is owner_of_hooks(host) and (connection := _in_settings(host, target, edits)):
                found.append(connection)
    if plugins.is_installed(host, checkout.root):
        found.append(Connection("a plugin", host.hook_events, "see that the plugin is enabled"))
    return found


def _in_settings(host: type[Host], target: Target, edits: Edits) -> Connection | None:
    if not edits.mentions(target.hooks_file, "stilltrue"):
        return None
    if not (hooked := hostfiles.hooked_events(target, edits)):
        return None
    missing = [f"its {name} hook" for name in target.host.hook_events if name not in hooked]
    if not hostfiles.has_server(target, edits):
        missing.append(f"the server in {hostfiles.servers_file(target, edits)}")
    return Connection(
        source="your own settings" if target.source else "",
        events=hooked,
        trust=host.user_trust if target.source else host.trust,
        command=f"{edits.scope.command} --host {host.name}",
        missing=missing,
        is_outdated=hostfiles.is_outdated(target, edits),
        is_for_another=host.name not in borrowed_hooks.written_for(target, edits),
    )
