"""Lists the paths that no sandboxed command may change, and protects those that no mount can."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from stilltrue import system
from stilltrue.errors import warn
from stilltrue.gate.contract.model import Contract
from stilltrue.gate.enforce.paths import above, is_within
from stilltrue.gate.protected import ENDINGS, FOLDERS, HOOK_FOLDERS
from stilltrue.git import Checkout

_SHARED = ("", ".github")
"""Folders that hold ordinary work too, and so cannot be read-only as a whole."""
_LOOSE = [each for each in ENDINGS if os.path.dirname(each) in _SHARED]
SEALED = sorted({os.path.dirname(each) for each in ENDINGS if each not in _LOOSE} | set(HOOK_FOLDERS))
"""Folders of settings. Each is read-only as a whole, so that no file can be added to it."""
_NOT_SEARCHED = (".git", "node_modules", "__pycache__")


def governing(root: str, contracts: Sequence[Contract]) -> list[str]:
    """Return the paths in a writable folder that no command may change. Those at its top need not exist."""
    registries = (each.file for contract in contracts for each in contract.registries if each.file)
    found = {os.path.join(root, each) for each in (*ENDINGS, *FOLDERS, *SEALED, *registries)}
    endings = tuple(f"/{each}" for each in (*ENDINGS, *FOLDERS, *SEALED))
    for folder, folders, files in os.walk(root):
        found.update(path for name in folders + files if (path := f"{folder}/{name}").endswith(endings))
        folders[:] = [] if "pyvenv.cfg" in files else [each for each in folders if each not in _NOT_SEARCHED]
    return sorted(found)


@contextmanager
def placeholder_folders(checkout: Checkout, folders: Sequence[str]) -> Iterator[None]:
    """Create any of these folders that is missing, so that it can be mounted read-only. Git ignores it.

    Removing one would undo its mount in every sandbox, so that is left to the last that ends.
    """
    root = checkout.root
    known = sorted({os.path.relpath(each, root) for path in folders for each in (path, *above(path, root))})
    notes = os.path.join(checkout.git_dir, "stilltrue")
    os.makedirs(notes, exist_ok=True)
    with open(os.path.join(notes, "sandbox.lock"), "a+") as made:
        system.lock(made, shared=True)
        for name in known:
            if not is_within(os.path.realpath(os.path.join(root, name)), root):
                continue
            with suppress(FileExistsError, NotADirectoryError, FileNotFoundError):
                os.mkdir(os.path.join(root, name))
                print(name, file=made, flush=True)
        try:
            yield
        finally:
            with suppress(BlockingIOError):
                system.lock(made, wait=False)
                made.seek(0)
                for name in sorted(set(made.read().splitlines()) & set(known), reverse=True):
                    with suppress(OSError):
                        os.rmdir(os.path.join(root, name))
                made.truncate(0)


@contextmanager
def undoing_changes(root: str, paths: Sequence[str]) -> Iterator[None]:
    """Afterwards, set aside whatever took a vacant name or a link's place, and put the link back."""
    links = {each: os.readlink(each) for each in _links(root, paths)}
    vacant = [each for each in paths if not os.path.lexists(each)]
    vacant += (os.path.realpath(each) for each in links if not os.path.exists(each))
    try:
        yield
    finally:
        for path, target in sorted(links.items()):
            if not os.path.islink(path) or os.readlink(path) != target:
                set_aside(root, path)
                with suppress(OSError):
                    os.symlink(target, path)
        for path in vacant:
            set_aside(root, path)


def _links(root: str, paths: Iterable[str]) -> set[str]:
    """Return the links in the work tree that are on the way to any of the paths."""
    found: set[str] = set()
    waiting = list(paths)
    while waiting:
        path = waiting.pop()
        if path.startswith(f"{root}/") and path not in found:
            waiting.append(os.path.dirname(path))
            if os.path.islink(path):
                found.add(path)
                waiting.append(os.path.normpath(os.path.join(os.path.dirname(path), os.readlink(path))))
    return found


def set_aside(root: str, path: str) -> None:
    # The command may have made a link of a folder on the way, and nothing outside is ours to move.
    while not f"{os.path.realpath(os.path.dirname(path))}/".startswith(f"{root}/"):
        if not os.path.lexists(path) or not path.startswith(f"{root}/"):
            return
        path = os.path.dirname(path)
    if os.path.lexists(path):
        aside = f"{path}.refused-{os.urandom(2).hex()}"
        # It may also have taken away the permission that this needs.
        with suppress(OSError):
            os.chmod(os.path.dirname(path), os.stat(os.path.dirname(path)).st_mode | 0o700)
        os.rename(path, aside)
        warn(f"only a person may write {os.path.relpath(path, root)}; it is now {os.path.basename(aside)}")
