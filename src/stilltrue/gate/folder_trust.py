"""Tells whether what a clone's contract and settings name may be run, or synced with.

A host runs a project's hooks only once the person has trusted its folder. It runs their own hooks, and a
plugin's, in any folder, such as a clone of a stranger's repository.
"""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from stilltrue.git import Checkout, places
from stilltrue.git.checkout import read_git_file

_MARKER = "trusted"
_REQUIRED = "STILLTRUE_NEEDS_TRUST"


@contextmanager
def required() -> Iterator[None]:
    """Meanwhile, run only what a trusted clone names. That also holds in the processes that this starts."""
    is_new = _REQUIRED not in os.environ
    os.environ[_REQUIRED] = "1"
    try:
        yield
    finally:
        if is_new:
            del os.environ[_REQUIRED]


def may_run(checkout: Checkout) -> bool:
    """Return whether this process may run what a clone names. Only inside `required` can it be refused."""
    return _REQUIRED not in os.environ or is_trusted(checkout)


def is_trusted(checkout: Checkout) -> bool:
    """Return whether a person or their host trusts a clone. A submodule is trusted with its project."""
    if _is_noted(checkout):
        return True
    outer = places.superproject(checkout)
    return outer is not None and is_trusted(outer)


def restraining_git(folder: str) -> AbstractContextManager[None]:
    """Meanwhile, keep git from running what the settings of an untrusted clone around a folder name."""
    return places.without_programs(*(each for each in places.holding(folder) if not may_run(each)))


def note(checkout: Checkout) -> None:
    """Record that a person or their host trusts a clone."""
    if not _is_noted(checkout):
        from stilltrue.base import files

        files.make_folders(checkout.state_folder)
        files.write(os.path.join(checkout.state_folder, _MARKER), _identity(checkout).encode())


def _is_noted(checkout: Checkout) -> bool:
    with suppress(OSError):
        return read_git_file(checkout.state_folder, _MARKER) == _identity(checkout)
    return False


def _identity(checkout: Checkout) -> str:
    """A move keeps this number and a copy does not, so an archive cannot bring its own trust along."""
    return str(os.stat(checkout.common_dir).st_ino)
