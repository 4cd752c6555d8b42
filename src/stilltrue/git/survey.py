"""Lists the files and folders whose stamps show any change that git would report in a small work tree."""

import os
from itertools import islice

from stilltrue.base.paths import relpath
from stilltrue.errors import InputError
from stilltrue.git import index
from stilltrue.git.checkout import Checkout
from stilltrue.git.trees import folders_of

_OPTIONS = ("-c", "core.fsmonitor=false")
_OF_NESTED = ("HEAD", "index", "logs/HEAD", "reftable", "info/exclude")


def paths(checkout: Checkout, most: int) -> list[str] | None:
    """Return the paths, or None if there are more than `most` or they cannot all be found."""
    try:
        found = _paths(checkout, most)
    except (OverflowError, OSError, InputError):
        return None
    return sorted(found)


def _paths(checkout: Checkout, most: int) -> set[str]:
    _require_room(checkout.index_size(), most)
    # With `--directory`, git names an untracked folder, even an empty one, and does not go into it.
    options = ("-z", "--cached", "--others", "--directory", "--exclude-standard")
    level = [path.rstrip("/") for path in checkout.names(*_OPTIONS, "ls-files", *options)]
    _require_room(len(level), most)
    found = {".", *level, *(folder for path in level for folder in folders_of(path))}
    while level:
        inside: list[str] = []
        for path in level:
            real = os.path.join(checkout.root, path)
            if not os.path.isdir(real) or os.path.islink(real):
                continue
            if os.path.lexists(os.path.join(real, ".git")):
                found |= _of_nested(checkout, path, most - len(found))
            else:
                with os.scandir(real) as entries:
                    inside += (f"{path}/{entry.name}" for entry in islice(entries, most))
            _require_room(len(found) + len(inside), most)
        level = _not_ignored(checkout, inside)
        found.update(level)
    _require_room(len(found), most)
    return found


def _of_nested(outer: Checkout, folder: str, most: int) -> set[str]:
    """Return the paths of a submodule or a nested repository. Another worktree's never count."""
    inner = Checkout.find(os.path.join(outer.root, folder))
    if inner.common_dir == outer.common_dir:
        return set()
    of_git = {relpath(os.path.join(inner.git_dir, name), outer.root) for name in _OF_NESTED}
    return of_git | {f"{folder}/{path}" for path in _paths(inner, most)}


def _not_ignored(checkout: Checkout, paths: list[str]) -> list[str]:
    if not paths:
        return []
    ignored = index.ignored(checkout, _OPTIONS, paths)
    # A file of rules may ignore itself, and still decides about the others.
    return [path for path in paths if path not in ignored or path.endswith("/.gitignore")]


def _require_room(count: int, most: int) -> None:
    if count > most:
        raise OverflowError
