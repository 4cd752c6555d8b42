"""Decides which hook answers an event, where a host runs more than one of ours."""

import os
from contextlib import suppress

from stilltrue.errors import InputError
from stilltrue.git import Checkout
from stilltrue.hosts.host import Host

MANAGED = "STILLTRUE_CONVERSATION"
"""This variable names the conversation whose hooks a managed session answers itself.

An agent that the session starts inherits it, but has a conversation of its own.
"""


def is_answered_elsewhere(name: str, host: Host, folder: str) -> bool:
    """Return whether a managed session answers this event, or a second hook does.

    A host that runs Claude Code's hooks as well as its own calls us twice for each event.
    """
    with suppress(InputError, OSError):
        managed = os.environ.get(MANAGED)
        if managed and managed == host.read_event().session:
            return True
        if host.name != name:
            with open(os.path.join(Checkout.find(folder).root, host.hooks_file), "rb") as file:
                return f"stilltrue hook {host.name}".encode() in file.read()
    return False
