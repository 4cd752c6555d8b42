"""Decides which hook answers an event, where a host runs more than one of ours.

Hooks may come from the project, from the user's settings and from a plugin, and some hosts also run those of
Claude Code. Settings do not show which of them a host trusts and will run, so the first to arrive answers.
"""

import os
import time
from binascii import crc32
from contextlib import suppress

from stilltrue import config, hosts
from stilltrue.errors import InputError
from stilltrue.git import places
from stilltrue.hosts.host import Host

MANAGED = "STILLTRUE_CONVERSATION"
"""This variable names the conversation whose hooks a managed session answers itself.

An agent that the session starts inherits it, but has a conversation of its own.
"""
USER, PLUGIN = SOURCES = ("--user", "--plugin")
"""One of these ends the command of a hook that does not come from the project."""
_KEPT_SECONDS = 300


def is_answered_elsewhere(name: str, source: str, host: Host, folder: str, data: bytes) -> bool:
    """Return whether a managed session or a second hook answers this event, whose payload is `data`."""
    with suppress(InputError, OSError):
        managed = os.environ.get(MANAGED)
        if managed and managed == host.read_event().session:
            return True
    owner = hosts.owner_of_hooks(type(host))
    if owner.name != name and _has_own_hook(owner, host.event, folder):
        return True
    # Any doubt leaves this hook to answer, as two answers do less harm than none.
    with suppress(OSError):
        return bool(host.payload) and not _claim(f"{name} {source}", data, may_be_alone=not source)
    return False


def claims_folder() -> str:
    """Return where hooks note the events that they take. A project's hooks never make it."""
    return os.path.join(config.user_folder_in("XDG_DATA_HOME", ".local/share"), "claims")


def _has_own_hook(host: type[Host], event: str, folder: str) -> bool:
    """Any hook of the host's own counts, except that a tool call is left only to one that asks the gate."""
    call = f"stilltrue hook {host.name} {event if event == 'pre-tool' else ''}"
    files = list(host.user_files()[:1])
    with suppress(InputError, OSError):
        # The host read its hooks where the session began, wherever the agent has gone since.
        began = places.project(os.environ.get(host.project_variable) or folder)
        files.append(os.path.join(began.root, host.hooks_file))
    for path in files:
        with suppress(OSError), open(path, "rb") as file:
            if call.encode() in file.read():
                return True
    return False


def _claim(claimant: str, data: bytes, *, may_be_alone: bool) -> bool:
    """Return whether no other hook has taken this payload. One that comes twice to a hook is two events.

    The claims lie where the gate lets no agent write. A project's hook never makes their folder, so it
    writes nothing for a person who has no other hooks.
    """
    folder = claims_folder()
    if not may_be_alone:
        os.makedirs(folder, mode=0o700, exist_ok=True)
    path = os.path.join(folder, f"{crc32(data):08x}-{len(data)}")
    try:
        with open(path, "xb") as new:
            new.write(claimant.encode())
    except FileExistsError:
        with open(path, "rb") as file:
            return file.read() == claimant.encode()
    for entry in list(os.scandir(folder)):
        with suppress(OSError):
            if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                os.remove(entry.path)
    return True
