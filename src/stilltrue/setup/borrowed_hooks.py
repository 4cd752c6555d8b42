"""Keeps track of the hosts that are served by one file of hooks, as VS Code is by Copilot's.

A second file would fire every hook twice, since each of these hosts runs every file in the folder. So the one
file lists the hosts that it was written for, and stays until the last is uninstalled. With no list, it is for
its owner alone.
"""

from collections.abc import Collection, Sequence

from stilltrue.errors import warn
from stilltrue.hosts import HOSTS, owner_of_hooks
from stilltrue.hosts.host import Host
from stilltrue.setup import commands
from stilltrue.setup.edits import Edits
from stilltrue.setup.jsonc import JsonText
from stilltrue.setup.scopes import Target

_KEY = ("stilltrueHosts",)
_LENDERS = {host.runs_hooks_of for host in HOSTS.values()}


def written_for(target: Target, edits: Edits) -> set[str]:
    """Return the names of the hosts for which the hooks in a file on disk were written."""
    if not edits.mentions(target.hooks_file, commands.call(target.host.name, "")):
        return set()
    listed = _file(target, edits).get(_KEY) if target.host.name in _LENDERS else None
    return {name for name in HOSTS if name in listed} if isinstance(listed, list) else {target.host.name}


def add(target: Target, edits: Edits, hosts: Sequence[type[Host]]) -> None:
    """List those of the hosts that run a file's hooks, once these are written."""
    if target.host.name in _LENDERS:
        _write(target, edits, written_for(target, edits).union(_running(target, hosts)))


def remove(target: Target, edits: Edits, hosts: Sequence[type[Host]]) -> bool:
    """Strike these hosts from a file's list, and tell whether its hooks can go."""
    if target.host.name not in _LENDERS:
        return True
    before, leaving = written_for(target, edits), _running(target, hosts)
    if not before:
        return target.host in hosts
    _write(target, edits, staying := before.difference(leaving))
    if staying:
        names, others = " and ".join(leaving), " and ".join(sorted(staying))
        warn(f"{target.hooks_file} stays for {others}, and {names} will run its hooks as long as it does")
    return not staying


def _running(target: Target, hosts: Sequence[type[Host]]) -> list[str]:
    return [host.name for host in hosts if owner_of_hooks(host) is target.host]


def _write(target: Target, edits: Edits, names: Collection[str]) -> None:
    file = _file(target, edits)
    listed = sorted(names) if any(name != target.host.name for name in names) else None
    if file.get(_KEY) not in (listed, None):
        file.remove(_KEY)
    if file.get(_KEY) != listed:
        file.put(_KEY, listed)
    edits.write(target.hooks_file, file.text)


def _file(target: Target, edits: Edits) -> JsonText:
    text = edits.read(target.hooks_file) or ""
    return JsonText(text, target.hooks_file, comments=target.host.allows_json_comments)
