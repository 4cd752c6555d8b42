"""Finds what a task has changed inside a submodule, which git reports as a single path."""

from stilltrue.base.records import NamedTuple
from stilltrue.git import Checkout, Tree, refs
from stilltrue.git.changes import Changes, Content
from stilltrue.tasks import arrival
from stilltrue.tasks.record import Record

_MODE = "160000 "


class Changed(NamedTuple):
    how: str
    """This is `added`, `deleted` or `modified`."""
    checkout: Checkout
    before: Content


def changed_files(
    tree: Tree, record: Record, folder: str, old: str, *, with_pulled: bool = True
) -> dict[str, Changed] | None:
    """Return each file that differs from the `old` content of a submodule.

    Without `with_pulled`, what came from the submodule's own default branch is left out. Return None if the
    folder is no submodule, or if its files or that commit are not here.
    """
    inner = tree.repository(folder) if old.startswith(_MODE) else None
    if not inner or not inner.checkout.commit(commit := old.removeprefix(_MODE)):
        return None
    if not with_pulled and refs.remote(inner.checkout):
        commit = inner.checkout.merge_base("HEAD", commit, refs.default_commit(inner.checkout)) or commit
    found: dict[str, Changed] = {}
    for path, (before, now) in Changes(inner.checkout).since(commit).items():
        deeper = changed_files(inner, record, path, before, with_pulled=with_pulled)
        if deeper is not None:
            found |= deeper
        elif arrival.last_touched(inner.checkout, path) >= arrival.began(record):
            how = "added" if not before else "modified" if now else "deleted"
            found[path] = Changed(how, inner.checkout, before)
    return {f"{folder}/{path}": each for path, each in found.items()}
