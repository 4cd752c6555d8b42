"""Takes the worktree out of the paths that a caller gives, so that what is stored outlasts that worktree."""

import os
import re
from collections.abc import Iterable, Sequence

from stilltrue.base.paths import is_within
from stilltrue.errors import InputError
from stilltrue.git import Checkout
from stilltrue.git.checkout import other_worktree

_CITATION = r"(?s)((?:present|absent|exists|dep|script|make):(?!:))?(.*?)((?:::.*|(?::|#L)[-\dL]+)?)"


def named(names: Iterable[str], checkout: Checkout, folder: str) -> Checkout:
    """Return the other worktree that some citations, paths or globs lead into, or else `checkout`."""
    if not os.path.isdir(os.path.join(checkout.common_dir, "worktrees")):
        return checkout
    reals = (real for name in names if (real := _parts(name, checkout, folder)[1]))
    found = sorted({each for real in reals if (each := other_worktree(real, checkout.root))})
    if len(found) > 1:
        raise InputError(
            f"the paths are in two worktrees, {found[0].root} and {found[1].root}; name only one"
        )
    return found[0] if found else checkout


def from_root(names: Sequence[str], checkout: Checkout, folder: str) -> tuple[str, ...]:
    """Return each of the names with its path counted from the root of the worktree that holds it."""
    found = []
    for name in names:
        kind, real, rest = _parts(name, checkout, folder)
        root = (other_worktree(real, checkout.root) or checkout).root if real else ""
        if real and is_within(real, root):
            found.append(kind + os.path.relpath(real, root).replace(os.sep, "/") + rest)
        else:
            found.append(name)
    return tuple(found)


def _parts(name: str, checkout: Checkout, folder: str) -> tuple[str, str, str]:
    """Return what stands before a name's path, where that really leads, and what follows it."""
    found = re.fullmatch(_CITATION, name)
    kind, path, rest = found.groups("") if found else ("", "", "")
    if not path or "\0" in path or (kind in ("dep:", "script:", "make:") and not rest.startswith("::")):
        return kind, "", rest
    # Like any path, it counts from the folder if it starts there, and otherwise from the root.
    starts_here = os.path.lexists(os.path.join(folder, path.partition("/")[0]))
    return kind, os.path.realpath(os.path.join(folder if starts_here else checkout.root, path)), rest
