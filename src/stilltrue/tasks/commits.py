"""Marks commits with the task that they belong to."""

import os
import re

from stilltrue.errors import InputError, OutsideError
from stilltrue.hosts import HOSTS
from stilltrue.tasks import tables, validation
from stilltrue.tasks.branches import Branches
from stilltrue.tasks.changes import TaskChanges
from stilltrue.tasks.history import TRAILER
from stilltrue.tasks.record import Record
from stilltrue.tasks.store import TaskStore

_SESSION_VARIABLES = [name for host in HOSTS.values() for name in host.session_variables]


def task_here(tasks: TaskStore) -> str:
    """Return the current task's name, unless a commit on this branch would be other work."""
    name = tables.current(tasks.checkout)
    record = tasks.find(name)
    return "" if record and Branches(tasks.checkout, record).may_be_away else name


def trailers(name: str, session: str = "") -> list[str]:
    """Return a commit's trailers. By default the session is the one that the agent's host names."""
    session = session or next(filter(None, map(os.environ.get, _SESSION_VARIABLES)), "")
    if not session.isprintable():
        raise InputError("a session's id must be one line")
    return [f"{TRAILER}: {name}", *([f"{TRAILER}-Session: {session}"] if session else [])]


def add_trailers(tasks: TaskStore, message_file: str, lines: list[str]) -> None:
    path = os.path.join(tasks.workspace.folder, message_file)
    if not os.path.isfile(path):
        raise InputError(f"{message_file} is not a file; give the one that git passes to its commit-msg hook")
    with open(path, "rb") as file:
        text = file.read().partition(b" >8 ")[0]
    # An empty message is how a person gives up on a commit.
    if any(line.strip() and not line.startswith(b"#") for line in text.split(b"\n")):
        options = ("--in-place", "--if-exists", "addIfDifferent", *(f"--trailer={line}" for line in lines))
        tasks.checkout.run("interpret-trailers", *options, path)


def on_new_branch(tasks: TaskStore, record: Record, branch: str) -> None:
    """Commit all local changes there. If that fails, the branch and the index are as they were."""
    git, state = tasks.checkout, record.state
    is_plain = re.fullmatch(validation.BRANCH, branch)
    if not is_plain or not git.text("check-ref-format", "--branch", branch, ok=(0, 128)):
        raise InputError(f"'{branch[:100]}' is not a plain name for a branch")
    if git.commit(f"refs/heads/{branch}"):
        raise InputError(f"the branch {branch} exists; name a new one")
    if git.commit("MERGE_HEAD") or git.commit("REBASE_HEAD") or git.names("ls-files", "-z", "--unmerged"):
        raise InputError("a merge or rebase is under way; finish or abort it first")
    work = TaskChanges(git, record)
    paths = [path for path in work.changes.uncommitted if not work.is_document(path)]
    former, index = git.branch(), git.text("write-tree")
    git.run("switch", "-c", branch)
    try:
        if paths:
            ours = (f":(exclude,literal){path}" for path in work.changes.uncommitted if path not in paths)
            git.run("add", "-A", "--", ".", *ours)
            git.run("commit", "-m", f"Checkpoint of {state.name}", "-m", "\n".join(trailers(state.name)))
    except OutsideError as error:
        git.run(*(("symbolic-ref", "HEAD", f"refs/heads/{former}") if former else ("switch", "--detach")))
        git.run("update-ref", "-d", f"refs/heads/{branch}")
        git.run("read-tree", index)
        raise OutsideError(f"{error}; nothing was committed or handed off") from None
