"""Makes the folder in which a headless host starts, with a copy of the repository's files inside it.

The copy is one level down, so the host takes none of the repository's settings for its own. It lacks git's
folder, the files that git ignores, and those that the contract keeps from the host. Nothing done to it
reaches the work tree.
"""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress

from stilltrue import screen
from stilltrue.errors import InputError, OutsideError
from stilltrue.git import Checkout, WorkTree

FILES = "repository"
"""The name of the folder that holds the copy."""
_MAX_MASKED_BYTES = 2**20


def paths(checkout: Checkout) -> list[str]:
    """Return the paths that a whole copy would have."""
    return [prefix + path for prefix, _, path in _files(checkout)]


def make(checkout: Checkout, folder: str, *, without: Collection[str], masked: bool = False) -> None:
    """Make the copy. A `masked` one has only text files, with what the screen finds masked in place."""
    try:
        os.makedirs(os.path.join(folder, FILES), exist_ok=True)
        # Hosts look for settings in each folder up to the root of a repository, so this becomes one.
        checkout.run("init", "--quiet", "--template=", folder)
        for prefix, tree, path in _files(checkout):
            if prefix + path not in without and (file := tree.read(path)):
                data = _masked(file.data) if masked else file.data
                if data is None:
                    continue
                copy = os.path.join(folder, FILES, prefix + path)
                os.makedirs(os.path.dirname(copy), exist_ok=True)
                with open(copy, "wb") as written:
                    written.write(data)
    except OSError as error:
        advice = "make room there, or set XDG_CACHE_HOME"
        raise OutsideError(f"cannot copy the files to {folder}: {error.strerror}; {advice}") from None


def _masked(data: bytes) -> bytes | None:
    if len(data) > _MAX_MASKED_BYTES or b"\0" in data:
        return None
    return screen.mask(data.decode(errors="replace")).encode()


def _files(checkout: Checkout, prefix: str = "") -> Iterator[tuple[str, WorkTree, str]]:
    """Yield each file as the folder of its submodule, the tree that has it, and its path in that tree."""
    tree = WorkTree(checkout)
    sources = {os.path.join(checkout.root, path.rstrip("/")): path.rstrip("/") for path in tree.paths()}
    for source, path in sources.items():
        real = os.path.realpath(source)
        if real == source and os.path.isdir(source):
            with suppress(InputError):
                submodule = Checkout.find(source)
                if submodule.root == source and submodule.common_dir != checkout.common_dir:
                    yield from _files(submodule, f"{prefix}{path}/")
        # A link may lead to a file that git ignores.
        elif real in sources:
            yield prefix, tree, path
