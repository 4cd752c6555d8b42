"""Finds the files that a task has changed inside a submodule, which git reports as a single path."""

from stilltrue.git import Tree
from stilltrue.git.changes import Changes
from stilltrue.tasks import arrival
from stilltrue.tasks.record import Record

_MODE = "160000 "


def changed_files(tree: Tree, record: Record, folder: str, old: str) -> dict[str, str] | None:
    """Map each file that differs from the `old` content of a submodule to `added`, `deleted` or `modified`.

    Return None if the folder is no submodule, or if its files or that commit are not here.
    """
    inner = tree.repository(folder) if old.startswith(_MODE) else None
    if not inner or not inner.checkout.commit(commit := old.removeprefix(_MODE)):
        return None
    found: dict[str, str] = {}
    for path, (before, now) in Changes(inner.checkout).since(commit).items():
        deeper = changed_files(inner, record, path, before)
        if deeper is not None:
            found |= deeper
        elif arrival.last_touched(inner.checkout, path) >= arrival.began(record):
            found[path] = "added" if not before else "modified" if now else "deleted"
    return {f"{folder}/{path}": how for path, how in found.items()}
