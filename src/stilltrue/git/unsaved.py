"""Asks git what a work tree holds that no commit does. The repository may be anyone's, and may be in use."""

import os
import time
from collections.abc import Sequence

from stilltrue.base.records import NamedTuple
from stilltrue.errors import OutsideError
from stilltrue.git.checkout import Checkout

_OPTIONS = ("-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}", "-c", "core.quotePath=false")
_VARIABLES = {"LC_ALL": "C", "GIT_NO_LAZY_FETCH": "1", "GIT_LITERAL_PATHSPECS": "0"}
_STATUS = ("status", "--porcelain=v2", "-z", "-uall", "--no-renames", "--ignore-submodules=all")
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1, "!": 1}
UNTRACKED, IGNORED, UNMERGED = "??", "!!", "UU"


class Change(NamedTuple):
    path: str
    """From the root. That of an ignored folder or a nested repository ends in a slash."""
    code: str
    """How the index differs from HEAD, and the file from the index. A dot means that it does not."""
    committed: str = ""
    staged: str = ""
    """The ids of the content in HEAD and in the index. Each is empty if there is none."""


def ask(checkout: Checkout, until: float, *args: str, stdin: str = "", may_fail: bool = False) -> str | None:
    """Return git's output, or None if it fails and may. It runs no hook or monitor, and takes no lock.

    Raises TimeoutError once the monotonic clock is past `until`.
    """
    if (seconds := until - time.monotonic()) < 0:
        raise TimeoutError
    status, output, reason = checkout.finish((*_OPTIONS, *args), _VARIABLES, os.fsencode(stdin), seconds)
    if status and not may_fail:
        raise OutsideError(f"git failed: {reason}")
    return None if status else os.fsdecode(output)


def changes(
    checkout: Checkout, until: float, pathspecs: Sequence[str] = (), folder: str = ".", ignored: bool = True
) -> list[Change]:
    """Return the changed, untracked and ignored paths that match pathspecs which count from `folder`."""
    options = ("--ignored=matching",) if ignored else ()
    output = ask(checkout, until, "-C", folder, *_STATUS, *options, "--", *pathspecs) or ""
    found = []
    for line in output.split("\0"):
        if line[:1] in _FIELDS_BEFORE_PATH:
            kind, *fields, path = line.split(" ", _FIELDS_BEFORE_PATH[line[0]])
            if kind == "1":
                committed, staged = (blob if blob.strip("0") else "" for blob in fields[5:7])
                found.append(Change(path, fields[0], committed, staged))
            else:
                found.append(Change(path, UNMERGED if kind == "u" else kind * 2))
    return found
