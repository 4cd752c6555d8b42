"""Lists the agent hosts. Each is one file, with its payloads, tools, set-up and instruction files.

To add a host, subclass `host.Host` in a file of its own, and add the class to `HOSTS`. Set-up, hooks, the
gate's protected paths and the instruction files all follow from that. Then name it in the README and in
`docs/setup.md`, and regenerate the command reference.
"""

from collections.abc import Sequence

from stilltrue.base.fields import Json
from stilltrue.errors import InputError
from stilltrue.hosts.claude import Claude
from stilltrue.hosts.codex import Codex
from stilltrue.hosts.copilot import Copilot
from stilltrue.hosts.copilot_cloud import CopilotCloud
from stilltrue.hosts.cursor import Cursor
from stilltrue.hosts.gemini import Gemini
from stilltrue.hosts.host import Host
from stilltrue.hosts.vscode import VSCode

HOSTS: dict[str, type[Host]] = {
    host.name: host for host in (Claude, Copilot, Codex, Gemini, Cursor, VSCode, CopilotCloud)
}


def get(name: str) -> type[Host]:
    if name not in HOSTS:
        raise InputError(f"the host must be one of {', '.join(HOSTS)}")
    return HOSTS[name]


def sender(named: type[Host], payload: Json) -> type[Host]:
    """Return the host that sent a payload. Claude Code's hook may name Copilot, which names VS Code."""
    first = get(named.real_sender(payload))
    return get(first.real_sender(payload))


def owner_of_hooks(host: type[Host]) -> type[Host]:
    """Return the host for which `init` writes the hooks that this one runs."""
    return HOSTS[host.runs_hooks_of] if host.runs_hooks_of else host


def with_headless_runs() -> list[str]:
    """Return the names of the hosts that can be run headless and read-only."""
    return [name for name, host in HOSTS.items() if host.login]


def named(names: Sequence[str]) -> list[type[Host]]:
    """Return the hosts that a user has named, in the table's order."""
    wanted = {name.lower() for name in names}
    if unknown := wanted - HOSTS.keys():
        raise InputError(f"'{min(unknown)}' is not a host; use {', '.join(HOSTS)}")
    return [host for host in HOSTS.values() if host.name in wanted]
