"""Keeps git working in a sandbox that has mounted over tracked files."""

import os
import shutil
from collections.abc import Sequence

from stilltrue.base.paths import is_within
from stilltrue.git import Checkout


def stand_in(checkout: Checkout, unreadable: Sequence[str], scratch: str) -> tuple[tuple[str, str], ...]:
    """Return the index with a copy that calls the unreadable files unchanged, or nothing if none is tracked.

    Otherwise `git diff` fails, and a version that is taken from git is marked as dirty.
    """
    index, copy = os.path.realpath(os.path.join(checkout.git_dir, "index")), os.path.join(scratch, "index")
    names = [f":(literal){each}" for each in unreadable if is_within(each, checkout.root)]
    if not names or is_within(index, *unreadable):
        return ()
    if not (tracked := checkout.run("ls-files", "-z", "--", *names, ok=(0, 128))):
        return ()
    shutil.copy2(index, copy)
    mark = ("update-index", "--no-split-index", "--assume-unchanged", "-z", "--stdin")
    with checkout.start(("-c", f"core.hooksPath={os.devnull}", *mark), {"GIT_INDEX_FILE": copy}) as process:
        process.communicate(tracked)
    return () if process.returncode else ((index, copy),)
