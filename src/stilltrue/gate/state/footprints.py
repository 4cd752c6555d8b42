"""Records what a session's tool calls did to files, so that `authorship.py` can tell which are its own.

Each session has a file of JSON lines under git's folder, which no agent may write. A call that may write
adds when it ran, and the state before and after of each path that it names. Before a formatter, a script or
the like, git is asked which files are uncommitted. Times are those of the file system. A record that is
missing only makes a question.
"""

import json
import os
import stat
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from stilltrue import system
from stilltrue.base import digests, files
from stilltrue.base.paths import relpath
from stilltrue.errors import OutsideError
from stilltrue.gate import enabled
from stilltrue.git import Checkout

if TYPE_CHECKING:
    from stilltrue.gate.state.reach import Reach

GUARD = "lost-work"
ENDING = ".jsonl"
_MOST_BYTES = 4 * 2**20
_MOST_HASHED = 2**20
_MOST_PATHS = 200
_MOST_UNCOMMITTED = 5000
_KEPT_SECONDS = 7 * 86_400
_SECONDS_TO_SURVEY = 1
_LONGEST_REWRITE = 20 * 10**9
"""A person may well save a file during a longer call, so that one answers only for its output."""
_HOOK_DELAY = 2 * 10**9
"""A host's own figure for how long a call took leaves out the time until the hook after it has started."""


def folder(checkout: Checkout) -> str:
    return os.path.join(checkout.state_folder, enabled.FOOTPRINTS)


def file_of(checkout: Checkout, session: str) -> str:
    name = session if session.replace("-", "").isalnum() else os.fsencode(session).hex()
    return os.path.join(folder(checkout), name[-128:] + ENDING)


def key(checkout: Checkout, real_path: str) -> str:
    """Return the name under which a path is recorded, which holds when the repository is moved."""
    return relpath(real_path, checkout.common_dir)


def blobs(path: str, most: int = _MOST_HASHED) -> list[str]:
    """Return the id that git gives a small plain file, and then the id with CRLF as LF if that differs."""
    with suppress(OSError):
        info = os.lstat(path)
        if stat.S_ISREG(info.st_mode) and info.st_size <= most:
            with open(path, "rb") as file:
                data = file.read()
            versions = dict.fromkeys((data, data.replace(b"\r\n", b"\n")))
            return [digests.sha1(b"blob %d\0%b" % (len(each), each)) for each in versions]
    return []


def share(checkout: Checkout, parent: str, subagent: str) -> None:
    """Make a subagent's record the same as its parent's."""
    files.make_folders(checkout.state_folder, folder(checkout))
    _write(file_of(checkout, parent), "", mode="ab")
    os.link(file_of(checkout, parent), file_of(checkout, subagent))  # Windows lets few users make a symlink.


def begin_call(checkout: Checkout, session: str, name: str, reach: "Reach") -> None:
    """Note the state of what a call is about to write. `name` tells it from the session's other calls."""
    path = file_of(checkout, session)
    files.make_folders(checkout.state_folder, folder(checkout))
    if not os.path.lexists(path):
        _drop_idle_sessions(checkout)
        _write(path, "", mode="ab")
    survey = _survey(checkout) if reach.rewrites or reach.stashes else None
    stashed = survey["uncommitted"] if survey and reach.stashes else ()
    record = {
        "before": _states(checkout, [*reach.written, *reach.offered]),
        "moved": {
            key(checkout, os.path.realpath(to)): key(checkout, os.path.realpath(at)) for at, to in reach.moves
        },
        "makes_output": reach.makes_output,
        "survey": survey | {"only": reach.only} if survey and reach.rewrites else None,
        # By these, a file that comes back from the stash is known again.
        "stashed": _states(checkout, (os.path.join(checkout.root, each) for each in stashed)),
    }
    _write(f"{path}.{name}", json.dumps(record))


def end_call(checkout: Checkout, session: str, name: str, milliseconds: int = 0) -> None:
    """Record a call that has run. Its duration, if the host gives that, leaves out a wait for the user."""
    path = file_of(checkout, session)
    pending = f"{path}.{name}"
    try:
        with open(pending, "rb") as file:
            began, record = system.changed_at(os.fstat(file.fileno())), json.load(file)
    except (FileNotFoundError, ValueError):
        return
    ended = _write(pending, "")
    os.remove(pending)
    was_short = ended - began <= _LONGEST_REWRITE
    if milliseconds:
        began = max(began, ended - milliseconds * 10**6 - _HOOK_DELAY)

    def has_changed(name: str, was: int) -> bool:
        return _changed_at(os.path.join(checkout.common_dir, name)) != was

    moved = record["moved"].values()  # a file may come and go within the call
    before = {
        name: was for name, was in record["before"].items() if name in moved or has_changed(name, was[0])
    }
    after = _states(checkout, (os.path.join(checkout.common_dir, name) for name in before))
    if survey := record["survey"] if was_short else None:
        # A file that has not changed is never traced to this call, so its entry is not needed.
        root = survey["root"]
        survey["uncommitted"] = {
            name: was
            for name, was in survey["uncommitted"].items()
            if name.endswith("/") or has_changed(f"{root}/{name}", was)
        }
    _append(
        path, record | {"before": before, "after": after, "survey": survey, "began": began, "ended": ended}
    )


def _survey(checkout: Checkout) -> dict[str, Any] | None:
    """Return when each uncommitted file last changed, or None if that takes too long to find out."""
    from stilltrue.git import unsaved

    with suppress(TimeoutError, OutsideError):
        changes = unsaved.changes(checkout, time.monotonic() + _SECONDS_TO_SURVEY)
        if len(changes) <= _MOST_UNCOMMITTED:
            found = {each.path: _changed_at(os.path.join(checkout.root, each.path)) for each in changes}
            return {"root": key(checkout, checkout.root), "uncommitted": found}
    return None


def _drop_idle_sessions(checkout: Checkout) -> None:
    for entry in list(os.scandir(folder(checkout))):
        with suppress(OSError):
            if entry.stat(follow_symlinks=False).st_mtime < time.time() - _KEPT_SECONDS:
                os.remove(entry.path)


def _states(checkout: Checkout, paths: Iterable[str]) -> dict[str, tuple[int, list[str]]]:
    """Return when each file last changed, or zero if it is absent, with the ids of its content."""
    real = map(os.path.realpath, list(dict.fromkeys(paths))[:_MOST_PATHS])
    return {key(checkout, each): (_changed_at(each), blobs(each)) for each in real}


def _changed_at(path: str) -> int:
    try:
        return system.changed_at(os.lstat(path))
    except OSError:
        return 0


def _write(path: str, text: str, mode: str = "wb") -> int:
    """Write a file, and return the time by the clock that stamps files, which lags behind the other."""
    with open(path, mode, buffering=0) as file:
        file.write(text.encode())
        return system.changed_at(os.fstat(file.fileno()))


def _append(path: str, record: dict[str, Any]) -> None:
    with open(path, "ab", buffering=0) as file:
        if file.tell() > _MOST_BYTES:
            file.truncate(0)
        file.write(json.dumps(record).encode() + b"\n")
