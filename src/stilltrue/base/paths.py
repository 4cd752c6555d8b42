"""Says how absolute paths lie to each other. It goes by their text, so resolve links first."""

import os
from collections.abc import Iterable, Iterator


def is_within(path: str, *folders: str) -> bool:
    return os.path.join(path, "").startswith(tuple(os.path.join(each, "") for each in folders))


def above(path: str, top: str) -> Iterator[str]:
    """Yield the folders between a path and a folder that holds it."""
    while (path := os.path.dirname(path)) != top and is_within(path, top):
        yield path


def real(paths: Iterable[str]) -> list[str]:
    """Return where those of the paths that exist really are."""
    return [os.path.realpath(each) for each in paths if os.path.isabs(each) and os.path.exists(each)]


def outermost(paths: Iterable[str]) -> list[str]:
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
