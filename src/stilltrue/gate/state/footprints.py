"""Records what a session's tool calls did to files, so that `authorship.py` can tell which are its own.

Each session has a file of JSON lines under git's folder, which no agent may write. A call that may write
adds when it ran, and the state before and after of each path that it names. For the paths that a program
writes without naming them, the worker adds at each prompt which files were uncommitted. Times are those of
the file system. Hooks run this, so it starts no process, and a record that is missing only makes a question.
"""

import json
import os
import stat
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from stilltrue.base import files
from stilltrue.gate import enabled
from stilltrue.git import Checkout

if TYPE_CHECKING:
    from stilltrue.gate.model import Call
    from stilltrue.shell import Run

GUARD = "lost-work"
ENDING = ".jsonl"
_MOST_BYTES = 4 * 2**20
_MOST_HASHED = 2**20
_MOST_PATHS = 200
_MOST_UNCOMMITTED = 5000
_KEPT_SECONDS = 7 * 86_400
_SECONDS_TO_WAIT, _SECONDS_TO_SURVEY = 2, 60
_HOOK_DELAY = 2 * 10**9
"""A host's own figure for how long a call took leaves out the time until the hook after it has started."""
_ONLY_LOOK = """ls cd pwd echo printf sleep date which du df ps tr seq basename dirname realpath uname true
    false exit test [ set export""".split()
_GIT_ONLY_LOOKS = "status diff log show blame grep ls-files rev-parse branch add fetch push remote".split()


def folder(checkout: Checkout) -> str:
    return os.path.join(checkout.state_folder, enabled.FOOTPRINTS)


def file_of(checkout: Checkout, session: str) -> str:
    name = session if session.replace("-", "").isalnum() else os.fsencode(session).hex()
    return os.path.join(folder(checkout), name[-128:] + ENDING)


def key(checkout: Checkout, real_path: str) -> str:
    """Return the name under which a path is recorded, which holds when the repository is moved."""
    return os.path.relpath(real_path, checkout.common_dir)


def blob(path: str, most: int = _MOST_HASHED) -> str:
    """Return the id that git gives a file's content, or an empty string if it is no small plain file."""
    with suppress(OSError):
        info = os.lstat(path)
        if stat.S_ISREG(info.st_mode) and info.st_size <= most:
            from stilltrue.base import digests

            with open(path, "rb") as file:
                data = file.read()
            return digests.sha1(b"blob %d\0%b" % (len(data), data))
    return ""


def begin_turn(checkout: Checkout, session: str) -> None:
    """Note that the user has had the floor, so that an older survey no longer holds. A new one is due."""
    files.make_folders(checkout.state_folder, folder(checkout))
    path = file_of(checkout, session)
    _append(path, {"turn": _write(path + ".due", "")})


def survey(checkout: Checkout, session: str) -> None:
    """Record which files are uncommitted now, and drop the records of sessions that have long been idle."""
    from stilltrue.git import unsaved

    path = file_of(checkout, session)
    try:
        began = _write(path + ".due", "")
        changes = unsaved.changes(checkout, time.monotonic() + _SECONDS_TO_SURVEY)
        if len(changes) <= _MOST_UNCOMMITTED:
            found = {each.path: _changed_at(os.path.join(checkout.root, each.path)) for each in changes}
            times = {"began": began, "ended": _write(path + ".due", "")}
            _append(path, {"root": key(checkout, checkout.root), "uncommitted": found, **times})
    finally:
        end_survey(checkout, session)
    for entry in list(os.scandir(folder(checkout))):
        with suppress(OSError):
            if entry.stat(follow_symlinks=False).st_mtime < time.time() - _KEPT_SECONDS:
                os.remove(entry.path)


def end_survey(checkout: Checkout, session: str) -> None:
    with suppress(FileNotFoundError):
        os.remove(file_of(checkout, session) + ".due")


def share(checkout: Checkout, parent: str, subagent: str) -> None:
    """Make a subagent's record the same as its parent's."""
    os.symlink(os.path.basename(file_of(checkout, parent)), file_of(checkout, subagent))


def begin_call(checkout: Checkout, session: str, name: str, call: "Call") -> None:
    """Note the state of what a call is about to write. `name` tells it from the session's other calls."""
    written, operands, moves, is_open = _reach(call)
    if not written and not is_open:
        return
    path = file_of(checkout, session)
    if is_open and os.path.exists(path + ".due"):
        # A survey counts only for the calls that follow it.
        until = time.monotonic() + _SECONDS_TO_WAIT
        while os.path.exists(path + ".due") and time.monotonic() < until:
            time.sleep(0.02)
        end_survey(checkout, session)
    before = _states(checkout, operands, most=0) | _states(checkout, written)
    moved = {key(checkout, os.path.realpath(to)): key(checkout, os.path.realpath(at)) for at, to in moves}
    files.make_folders(checkout.state_folder, folder(checkout))
    _write(f"{path}.{name}", json.dumps({"before": before, "moved": moved, "open": is_open}))


def end_call(checkout: Checkout, session: str, name: str, milliseconds: int = 0) -> None:
    """Record a call that has run. Its duration, if the host gives that, leaves out a wait for the user."""
    path = file_of(checkout, session)
    pending = f"{path}.{name}"
    try:
        with open(pending, "rb") as file:
            began, record = os.fstat(file.fileno()).st_ctime_ns, json.load(file)
    except (FileNotFoundError, ValueError):
        return
    ended = _write(pending, "")
    os.remove(pending)
    if milliseconds:
        began = max(began, ended - milliseconds * 10**6 - _HOOK_DELAY)
    paths = {each: os.path.join(checkout.common_dir, each) for each in record["before"]}
    changed = [paths[each] for each, was in record["before"].items() if _changed_at(paths[each]) != was[0]]
    _append(path, {**record, "after": _states(checkout, changed), "began": began, "ended": ended})


def _reach(call: "Call") -> tuple[list[str], list[str], list[tuple[str, str]], bool]:
    """Return what a call writes, the files that its programs are given, its moves, and if it writes more."""
    if call.action == "write":
        given = (os.path.expanduser(each.arguments["path"]) for each in (call, *call.more))
        return [os.path.join(call.folder, each) for each in given], [], [], False
    if call.action != "shell":
        return [], [], [], False
    from stilltrue import shell

    effects = shell.effects(call.arguments["command"], call.folder)
    writes = [file for file in effects.files if file.writes]
    written = [file.path for file in writes if file.path]
    losses = [(file.path, file.loss) for file in writes if file.path and file.loss]
    leaving = {path for path, loss in losses if loss.kind == "moves"}
    moves = [(loss.other, path) for path, loss in losses if loss.other and loss.other in leaving]
    programs = [run for run in effects.runs if _writes_unnamed_files(run)]
    for run in programs:
        if run.program == "git" and run.folder and len(run.args) == 3 and run.args[0] == "mv":
            moves.append(
                (os.path.join(run.folder, run.args[1] or ""), os.path.join(run.folder, run.args[2] or ""))
            )
    words = (os.path.join(run.folder, word) for run in programs for word in run.args if run.folder and word)
    is_open = bool(programs) or any(file.whole_tree or not file.path for file in writes)
    stashing = [run.args for run in programs if run.program == "git" and "stash" in run.args]
    if stashing and all({"pop", "apply", "branch"} & set(args) for args in stashing):
        # What comes back from a stash that an earlier call made may be anyone's.
        return [], [], [], False
    return written, list(filter(os.path.isfile, words)), moves, is_open


def _writes_unnamed_files(run: "Run") -> bool:
    from stilltrue import shell

    if run.program == "git":
        return not run.args or run.args[0] not in _GIT_ONLY_LOOKS
    return run.program not in _ONLY_LOOK and not shell.is_followed(run.program)


def _states(checkout: Checkout, paths: Iterable[str], most: int = _MOST_HASHED) -> dict[str, tuple[int, str]]:
    """Return when each file last changed, or zero if it is absent, with the id of its content."""
    real = map(os.path.realpath, list(dict.fromkeys(paths))[:_MOST_PATHS])
    return {key(checkout, each): (_changed_at(each), blob(each, most) if most else "") for each in real}


def _changed_at(path: str) -> int:
    try:
        return os.lstat(path).st_ctime_ns
    except OSError:
        return 0


def _write(path: str, text: str) -> int:
    """Write a file, and return the time by the clock that stamps files, which lags behind the other."""
    with open(path, "wb", buffering=0) as file:
        file.write(text.encode())
        return os.fstat(file.fileno()).st_ctime_ns


def _append(path: str, record: dict[str, Any]) -> None:
    with open(path, "ab", buffering=0) as file:
        if file.tell() > _MOST_BYTES:
            file.truncate(0)
        file.write(b"\n" + json.dumps(record).encode())
