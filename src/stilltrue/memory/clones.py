"""Lists the clones that may hold the user's words, so that `opt-out --everywhere` can erase them all.

Each clone has one small file in the user's data folder, with the path of its state folder.
"""

import os
from contextlib import suppress

from stilltrue.base import digests
from stilltrue.workspace import Workspace


def note(workspace: Workspace) -> None:
    """Add this clone to the list. Where the data folder cannot be written, it is left out."""
    state_folder = os.fsencode(workspace.checkout.state_folder)
    path = os.path.join(_folder(workspace), digests.sha256(state_folder)[:24])
    if os.path.exists(path):
        return
    from stilltrue.base import files  # A hook seldom gets this far.

    with suppress(OSError):
        for folder in (workspace.settings.data_folder, _folder(workspace)):
            os.makedirs(folder, mode=0o700, exist_ok=True)
        files.write(path, state_folder, private=True)


def state_folders(workspace: Workspace) -> list[str]:
    """Return the state folders of the listed clones that are still there."""
    found = []
    with suppress(OSError):
        for name in sorted(os.listdir(_folder(workspace))):
            with suppress(OSError), open(os.path.join(_folder(workspace), name), "rb") as file:
                found.append(os.fsdecode(file.read()))
    return [folder for folder in found if os.path.isdir(folder)]


def _folder(workspace: Workspace) -> str:
    return os.path.join(workspace.settings.data_folder, "clones")
