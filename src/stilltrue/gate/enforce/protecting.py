"""Lists the paths that no sandboxed command may change, and protects those that no mount can."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from stilltrue import system
from stilltrue.base.paths import above, is_within
from stilltrue.errors import warn
from stilltrue.gate.contract.model import Contract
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
    """Create any of these folders that is missing, so that it can be mounted. Git ignores it.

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
def undoing_changes(
    trees: Sequence[str], writable: Sequence[str], fixed: Sequence[str], matches: Callable[[], list[str]]
) -> Iterator[None]:
    """Afterwards, set aside new `matches` and what took a vacant name or a link's place.

    What appears where the command cannot write is the user's own, and is left alone.
    """
    links = {each: os.readlink(each) for tree in trees for each in _links(tree, fixed)}
    vacant = {os.path.realpath(each) for each in fixed if not os.path.exists(each)}
    locked = {each for each in map(os.path.realpath, fixed) if os.path.isdir(each)}
    with ExitStack() as closing:
        # A folder that is removed from outside loses its mount. While it is open, no other gets its number.
        held = {}
        for folder in locked.intersection(up for each in (*links, *vacant) for up in above(each, "/")):
            with suppress(OSError):
                held[folder] = os.open(folder, os.O_RDONLY)
                closing.callback(os.close, held[folder])
        try:
            yield
        finally:
            locked -= {folder for folder, opened in held.items() if not _is_still(folder, opened)}

            def could_write(path: str) -> bool:
                return is_within(os.path.dirname(path), *writable) and not is_within(path, *locked)

            for path in filter(could_write, sorted(links)):
                if not os.path.islink(path) or os.readlink(path) != links[path]:
                    _set_aside(trees, path)
                    with suppress(OSError):
                        os.symlink(links[path], path)
            for path in filter(could_write, sorted(vacant | set(matches()).difference(fixed))):
                _set_aside(trees, path)


def _is_still(folder: str, opened: int) -> bool:
    with suppress(OSError):
        return os.path.samestat(os.lstat(folder), os.fstat(opened))
    return False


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


def _set_aside(trees: Sequence[str], path: str) -> None:
    root = next(each for each in trees if is_within(path, each))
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
        with suppress(FileNotFoundError):  # Another sandbox may have just done it.
            os.rename(path, aside)
            where = f"it is now {os.path.basename(aside)}, so rename it back if it is yours"
            warn(f"only a person may write {os.path.relpath(path, root)}; {where}")
