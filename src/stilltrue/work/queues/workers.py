"""Telling which runs in this clone are dead. Each holds a lock on a file, which dies with its process.

So no process id or host name is stored, and a reused id or another container cannot mislead.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from stilltrue import system
from stilltrue.workspace import Workspace


@contextmanager
def alive(workspace: Workspace) -> Iterator[str]:
    """Gives a new worker's id. After an exception its file stays, so the next run frees what it held."""
    os.makedirs(folder := _folder(workspace), mode=0o700, exist_ok=True)
    path = os.path.join(folder, worker := os.urandom(8).hex())
    with open(f"{path}.new", "wb") as file:
        system.lock(file)
        os.replace(file.name, path)
        yield worker
        forget(workspace, worker)


def dead(workspace: Workspace) -> list[str]:
    found = []
    for name in filter(str.isalnum, os.listdir(_folder(workspace))):
        with (
            suppress(BlockingIOError, FileNotFoundError),
            open(os.path.join(_folder(workspace), name)) as file,
        ):
            system.lock(file, shared=True, wait=False)
            found.append(name)
    return found


def forget(workspace: Workspace, worker: str) -> None:
    with suppress(FileNotFoundError):
        os.remove(os.path.join(_folder(workspace), worker))


def _folder(workspace: Workspace) -> str:
    return os.path.join(workspace.checkout.state_folder, "workers")
