"""Says which folders hold an absolute path. Paths are compared as text, so resolve their links first."""

import os
from collections.abc import Iterable, Iterator

_TEMPORARY = ("/tmp", "/private/tmp")
_TEMPORARY_ON_MACOS = ("/var/folders/", "/private/var/folders/")


def is_within(path: str, *folders: str) -> bool:
    """Return whether a path is one of the folders, or is below one."""
    return f"{path}/".startswith(tuple(os.path.join(each, "") for each in folders))


def without(folder: str, path: str) -> str:
    """Return a path as it counts from a folder above it. Any other path is returned as it is."""
    return path.removeprefix(os.path.join(folder, ""))


def upwards(path: str) -> Iterator[str]:
    """Yield a path, and then each folder above it."""
    yield path
    while path != (path := os.path.dirname(path)):
        yield path


def temporary_root(path: str) -> str:
    """Return the temporary folder that holds a real path or is that path, or else an empty string."""
    roots = [*_TEMPORARY, os.path.realpath(os.environ.get("TMPDIR") or "/tmp")]
    for prefix in _TEMPORARY_ON_MACOS:
        if is_within(path, prefix):  # a user's own is three levels down
            roots.append("/".join(path.split("/")[: prefix.count("/") + 3]))
    home = os.path.realpath(os.path.expanduser("~"))
    for root in sorted(roots, key=len, reverse=True):
        if is_within(path, root):
            return "" if is_within(path, home) and is_within(home, root) else root
    return ""


def above(path: str, top: str) -> Iterator[str]:
    """Yield the folders between a path and a folder that holds it."""
    while (path := os.path.dirname(path)) != top and is_within(path, top):
        yield path


def real(paths: Iterable[str]) -> list[str]:
    """Return where those of the paths that exist really are."""
    return [os.path.realpath(each) for each in paths if os.path.isabs(each) and os.path.exists(each)]


def outermost(paths: Iterable[str]) -> list[str]:
    """Return the paths that are not below another of them."""
    found: list[str] = []
    for path in sorted(set(paths), key=lambda each: each.split("/")):
        if not is_within(path, *found[-1:]):
            found.append(path)
    return found


def shared(first: Iterable[str], second: Iterable[str]) -> list[str]:
    """Return the paths that are within one of the first and within one of the second."""
    ones, others = list(first), list(second)
    return outermost(
        [*(p for p in ones if is_within(p, *others)), *(p for p in others if is_within(p, *ones))]
    )
