"""Names the stale lines of instruction files to the agent that has loaded them.

Lint takes seconds, so no hook runs it. `lint_worker.py` does, in a process of its own, and saves a result
that stands for as long as the commit and the files that it watches do. An outdated result names nothing.
Hooks load this only when a window has loaded a file whose lines have not been looked up at this commit.
"""

import json
import os
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any
from zlib import crc32

from stilltrue.base import files
from stilltrue.context import brief
from stilltrue.context.pack import MARK, Item, tokens
from stilltrue.context.reply import ReplyBuilder
from stilltrue.git import Checkout, refs
from stilltrue.git.checkout import read_git_file
from stilltrue.workspace import Workspace

WAIT_SECONDS = 1.5
"""How long a hook waits for lint, where that is likely to be enough."""
MAX_NAMED = 4
_QUICK_SECONDS = 0.75
_SMALL_INDEX_BYTES = 2**14
"""Git's index has about this size at 150 files, where lint is seldom quick any more."""
SLOW_SECONDS = 5
_REST = 20
"""After a slow run, lint rests for this many times as long as it took."""
_MAX_RUNS = 8
"""A window starts lint at most this often, however much its agent edits."""
MAX_STAMPED = 2000
"""A hook looks at this many paths itself, and leaves more to the worker."""
_STAMP, _STAMP_NANOSECONDS = ".stamp", 60 * 10**9
_MAX_CHARACTERS = 160
_FIELDS = {"version": int, "commit": str, "seconds": float, "files": dict, "watched": list, "stamp": int}
VERSION = 1
_HEADER = (
    f"{MARK} These lines of your instruction files no longer match the code, so trust the code over them. "
    "Do not edit those files unless the user asks.\n"
)
_MORE = "And {} more, which 'stilltrue lint' lists.\n"

Result = dict[str, Any]
"""It has `_FIELDS`, and `lines`, each with a path, a number, a message and the files that the message names.

It is not a record, because a hook would pay for the class.
"""


def send(reply: ReplyBuilder, read: Collection[str]) -> None:
    """Name the stale lines of the files that the window has loaded, or has now `read`, if lint is done."""
    window, checkout = reply.window, reply.workspace.checkout
    commit, result = refs.head(checkout) or "none", saved(checkout)
    for path in read:
        if path not in window.loaded and (path in result.get("files", ()) or _is_instructions(reply, path)):
            window.loaded[path] = ""
    due = [path for path, seen in window.loaded.items() if seen != commit]
    if not due:
        return
    # A file that was looked up at another commit can wait for a later hook, and the user's prompt should not.
    is_first_look = "" in window.loaded.values() and not window.lint_runs
    may_wait = is_first_look or reply.hook.event == "session-start"
    window.loaded.update(dict.fromkeys(due, ""))
    if _awaits_stamp(reply, result, commit):
        if window.lint_runs > _MAX_RUNS:
            window.loaded.update(dict.fromkeys(due, commit))
        return
    if not _stands(result, reply, commit, due):
        is_coming = _start_lint(reply, due, result, may_wait=may_wait)
        result = saved(checkout)
        if not _stands(result, reply, commit, due):
            if not is_coming:
                window.loaded.update(dict.fromkeys(due, commit))
            return
    if _name(reply, result, due):
        window.loaded.update(dict.fromkeys(due, commit))


def result_file(checkout: Checkout) -> str:
    return os.path.join(checkout.git_dir, "stilltrue", "lint.json")


def saved(checkout: Checkout) -> Result:
    """Return the last result of this worktree, which is empty if there is none or it is damaged."""
    with suppress(ValueError):
        result = json.loads(read_git_file(result_file(checkout)))
        is_whole = isinstance(result, dict) and all(type(result.get(k)) is v for k, v in _FIELDS.items())
        if is_whole and result["version"] == VERSION:
            return dict(result)
    return {}


def _stands(result: Result, reply: ReplyBuilder, commit: str, due: Sequence[str]) -> bool:
    return (
        result.get("commit") == commit
        and all(result["files"].get(path) == reply.candidates.tree.blob(path) for path in due)
        and result["stamp"] == _stamp(reply.workspace.checkout, result["watched"])
    )


def _stamp(checkout: Checkout, watched: Sequence[str]) -> int:
    return _last_stamp(checkout)[1] if len(watched) > MAX_STAMPED else files.stamp(checkout.root, watched)


def _last_stamp(checkout: Checkout) -> tuple[int, int]:
    """Return when the worker last stamped what the result watches, and the stamp."""
    with suppress(ValueError):
        taken, stamp = map(int, read_git_file(result_file(checkout) + _STAMP).split())
        return taken, stamp
    return 0, 0


def _awaits_stamp(reply: ReplyBuilder, result: Result, commit: str) -> bool:
    """Have the worker stamp a large tree, unless it has just done so and no tool has run since."""
    if result.get("commit") != commit or len(result["watched"]) <= MAX_STAMPED:
        return False
    window, checkout, now = reply.window, reply.workspace.checkout, time.time_ns()
    asked, work = window.stamp_asked
    if work == reply.state.work and 0 <= now - asked < _STAMP_NANOSECONDS:
        return _last_stamp(checkout)[0] < asked
    from stilltrue.context import later

    window.lint_runs += 1
    window.stamp_asked = now, reply.state.work
    if window.lint_runs <= _MAX_RUNS:
        later.ask(checkout, "stamp", str(now))
    return True


def stamp_later(workspace: Workspace, _: Sequence[str]) -> None:
    """Do the worker's job."""
    checkout, taken = workspace.checkout, time.time_ns()
    stamp = files.stamp(checkout.root, saved(checkout).get("watched", ()))
    files.write(result_file(checkout) + _STAMP, f"{taken} {stamp}".encode())


def _is_instructions(reply: ReplyBuilder, path: str) -> bool:
    """Return whether a file has the name or the place of an instruction file."""
    from stilltrue.instructions import sources
    from stilltrue.instructions.files import Files
    from stilltrue.instructions.selection import ProjectFiles

    tree = Files(reply.workspace.checkout.root)
    names = sources.file_names(ProjectFiles(tree, ""))
    folder = sources.folder_of(path, names)
    return folder is not None and any(each.path == path for each in sources.places(tree, folder, names))


# Running lint.


def _is_quick(checkout: Checkout, last: Result) -> bool:
    """Guess whether lint will be done in time, from the size of the repository and from its last run."""
    index = os.path.join(checkout.git_dir, "index")
    is_small = not os.path.exists(index) or os.path.getsize(index) < _SMALL_INDEX_BYTES
    return is_small and (not last or bool(last["seconds"] < _QUICK_SECONDS))


def _is_resting(checkout: Checkout, last: Result) -> bool:
    """Return whether a slow run has ended so lately that another would keep a processor busy."""
    if not last or last["seconds"] < SLOW_SECONDS:
        return False
    return bool(0 <= time.time() - os.path.getmtime(result_file(checkout)) < _REST * last["seconds"])


def _start_lint(reply: ReplyBuilder, due: Sequence[str], last: Result, *, may_wait: bool) -> bool:
    """Start lint unless it is running, and return whether a later hook can hope for a result."""
    from stilltrue.context import later

    checkout = reply.workspace.checkout
    try:
        files.make_folders(os.path.dirname(result_file(checkout)))
        with open(f"{result_file(checkout)}.lock", "ab+") as lock:
            if not later.takes(lock):
                return True
            if reply.window.lint_runs >= _MAX_RUNS or _is_resting(checkout, last):
                return False
            reply.window.lint_runs += 1
            worker = later.start(checkout, "stilltrue.context.lint_worker", due, lock)
            worker.join(WAIT_SECONDS if may_wait and _is_quick(checkout, last) else 0)
    except OSError:
        return False
    return True


# Naming the lines.


def _name(reply: ReplyBuilder, result: Result, due: Sequence[str]) -> bool:
    """Add the first few new lines to the reply. Return False if they must wait for a reply with more room."""
    items = _unsent(reply, result, due)
    if not items:
        return True
    budgets = reply.budgets
    own_budget = budgets.prompt_tokens if reply.hook.event == "user-prompt" else budgets.file_tokens
    has_brief = reply.hook.event in ("session-start", "subagent-start")
    left = (budgets.start_tokens if has_brief else own_budget) - tokens(reply.text)
    for count in range(min(len(items), MAX_NAMED), 0, -1):
        more = _MORE.format(len(items) - count) if count < len(items) else ""
        text = _HEADER + "".join(item.text for item in items[:count]) + more
        if tokens(text) <= min(left, own_budget, reply.room()):
            reply.say(text, items[:count])
            for item in items:
                reply.note(Item("finding", item.state))
            return True
    return not reply.text


def _unsent(reply: ReplyBuilder, result: Result, due: Sequence[str]) -> list[Item]:
    """Return an item for each finding. Its state leaves out the number, so a line that moves is not new."""
    if not result["lines"]:
        return []
    root = os.path.join(reply.workspace.checkout.root, "")
    may_read = reply.workspace.read_check()
    items: dict[str, Item] = {}
    for loaded in due:
        real = os.path.realpath(root + loaded)[len(root) :].replace(os.sep, "/")
        for path, number, message, named in result["lines"]:
            state = f"{crc32(ascii((path, message)).encode()):08x}"
            if path != real or Item("finding", state).key in reply.window.sent:
                continue
            if not may_read or all(map(may_read, (path, *named))):
                said = brief.clip(message, _MAX_CHARACTERS)
                text = brief.escape(f"- {loaded}:{number}: {said}") + "\n"
                items.setdefault(state, Item("line", f"{loaded}:{number}", said, text, state))
    return list(items.values())
