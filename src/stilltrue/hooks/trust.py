"""Tells whether a hook may run what a repository's contract names.

A host runs a project's hooks only once the person has trusted its folder. It runs their own hooks, and a
plugin's, in any folder, such as a clone of a stranger's repository.
"""

import os
from contextlib import suppress

from stilltrue.errors import StilltrueError
from stilltrue.gate import enabled
from stilltrue.git import places
from stilltrue.hooks import doubles
from stilltrue.hosts.host import Host

_MARKER = "trusted-by-a-host"


def note(host: Host, folder: str) -> None:
    """Record that a project's hook has run under a contract, if the person has hooks of their own too."""
    if not os.path.isdir(doubles.claims_folder()):
        return
    with suppress(StilltrueError, OSError):
        checkout = places.project(os.environ.get(host.project_variable) or folder)
        marker = os.path.join(checkout.state_folder, _MARKER)
        if os.path.lexists(os.path.join(checkout.root, enabled.CONTRACT)) and not os.path.exists(marker):
            from stilltrue.base import files

            files.make_folders(checkout.state_folder)
            files.write(marker, b"")


def is_noted(host: Host, folder: str) -> bool:
    with suppress(StilltrueError, OSError):
        checkout = places.project(os.environ.get(host.project_variable) or folder)
        return os.path.exists(os.path.join(checkout.state_folder, _MARKER))
    return False
