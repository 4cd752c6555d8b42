"""Makes the folder in which a headless host starts, with a copy of the repository's files inside it.

The copy is one level down, so the host takes none of the repository's settings for its own. It lacks git's
folder and the files that git ignores, where secrets are kept, and nothing done to it reaches the work tree.
"""

import os
from contextlib import suppress

from stilltrue.errors import InputError, OutsideError
from stilltrue.git import Checkout, WorkTree

FILES = "repository"
"""The name of the folder that holds the copy."""


def make(checkout: Checkout, folder: str) -> None:
    try:
        os.makedirs(os.path.join(folder, FILES), exist_ok=True)
        # Hosts look for settings in each folder up to the root of a repository, so this becomes one.
        checkout.run("init", "--quiet", "--template=", folder)
        _copy(checkout, os.path.join(folder, FILES))
    except OSError as error:
        advice = "make room there, or set XDG_CACHE_HOME"
        raise OutsideError(f"cannot copy the files to {folder}: {error.strerror}; {advice}") from None


def _copy(checkout: Checkout, target: str) -> None:
    tree = WorkTree(checkout)
    sources = {os.path.join(checkout.root, path.rstrip("/")): path for path in tree.paths()}
    for source, path in sources.items():
        real, copy = os.path.realpath(source), os.path.join(target, path)
        # A link may lead to a file that git ignores.
        if real not in sources:
            continue
        if file := tree.read(path):
            os.makedirs(os.path.dirname(copy), exist_ok=True)
            with open(copy, "wb") as written:
                written.write(file.data)
        elif real == source and os.path.isdir(source):
            with suppress(InputError):
                submodule = Checkout.find(source)
                if submodule.root == source:
                    _copy(submodule, copy)
