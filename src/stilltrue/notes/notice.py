"""Tells the user once, at a session's start, that a host has saved notes which could be imported.

While the hosts' files keep their sizes and times, this reads none of them and loads no parser. It never reads
code or history, since a start that runs out of time loses its brief.
"""

import json
import os
from contextlib import suppress
from zlib import crc32

from stilltrue.base import files
from stilltrue.errors import StilltrueError
from stilltrue.notes import places
from stilltrue.workspace import Workspace


def due(workspace: Workspace, host: str) -> str:
    """Return the notice, or an empty string. It is given once in each host, as some hosts show none."""
    with suppress(OSError, StilltrueError):
        return _due(workspace, host)
    return ""


def _due(workspace: Workspace, host: str) -> str:
    checkout = workspace.checkout
    paths = [os.path.join(place.folder, name) for place in places.find(checkout) for name in place.files()]
    if not paths:
        return ""
    stats = [(path, (found := os.stat(path)).st_size, found.st_mtime_ns) for path in paths]
    stamp = crc32(ascii(stats).encode())
    record = os.path.join(checkout.state_folder, f"host-notes-told-{host}.json")
    seen, told = _load(record)
    if seen == stamp:
        return ""
    # Saved first, so that notes which fail or take too long do not hold up every start.
    files.make_folders(checkout.state_folder)
    files.write(record, json.dumps([stamp, told]).encode())

    from stilltrue.notes import offers

    waiting = offers.settle(workspace, ())
    keys = [note.key for note in waiting]
    if set(keys) <= set(told):
        return ""
    files.write(record, json.dumps([stamp, keys]).encode())
    return f"{offers.summary(waiting)}. 'stilltrue notes' shows and imports them."


def _load(path: str) -> tuple[int | None, list[str]]:
    """Return the stamp of the files as last read, and the keys of the notes that the user was told of."""
    with suppress(OSError, ValueError), open(path, "rb") as file:
        match json.load(file):
            case [int(stamp), list(told)]:
                return stamp, list(map(str, told))
    return None, []
