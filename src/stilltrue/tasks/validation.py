"""Checks a task's event. Our own pass the same check as those from a remote, a plan or a hand-off."""

import re
from collections.abc import Iterable

from stilltrue import screen
from stilltrue.base import fields, globs
from stilltrue.citations import anchor_from_json
from stilltrue.citations.other_anchors import PatternAnchor
from stilltrue.errors import InputError
from stilltrue.journal import Event, intake
from stilltrue.tasks import foreign
from stilltrue.tasks.record import LISTS, Entry, State, id_of, results_of

MAX_NAME, MAX_TEXT, MAX_REQUEST = 100, 4000, 20_000
MAX_ENTRIES = 200
MAX_FILES = 1000
MAX_CITATIONS = 20
BRANCH = r"(?!-)[\w./+@#=,-]{1,200}"
"""A branch is named in advice that people paste into a shell."""
_CONTENT = "|[0-7]{6} ([0-9a-f]{40}|[0-9a-f]{64})"


def check(event: Event) -> None:
    state = fields.record(State, event.data)
    check_state(state, event.record if "name" in event.data else "")
    if "goal" in event.data and not state.goal.strip():
        raise InputError("the goal is empty; say what the task is for")
    for key in ("note", "agent"):
        _check_text(f"the {key}", fields.optional(event.data, key, str, ""))
    _check_commits([fields.optional(event.data, "commit", str, "")])
    results_of(event)
    check_foreign(event.data)
    ids(event.data, "copies")
    fields.list_of(event.data, "signals", str)
    try:
        intake.check(event)
    except InputError as error:
        raise InputError(f"the task cannot be stored: {error}") from None


def check_state(state: State, record: str) -> None:
    """Check a state, and that it is of the task with the id `record`, if that is given."""
    if record and id_of(name(state.name)) != record:
        raise InputError("its name is not that of its task")
    for field in ("name", "goal", "request"):
        _check_text(f"the {field}", getattr(state, field))
    for field in (*LISTS, "scope", "watch", "require", "depends_on"):
        if len(getattr(state, field)) > MAX_ENTRIES:
            raise InputError(f"'{field}' has over {MAX_ENTRIES} entries; split the task")
    for entry in (entry for field in LISTS for entry in getattr(state, field)):
        _check_entry(entry)
    for each in (*state.require, *state.depends_on):
        name(each)
    for glob in (*state.scope, *state.watch):
        globs.clean(glob)
    snapshot = state.snapshot
    _check_commits((*state.commits, snapshot.commit, *snapshot.base, *(run.code for run in state.reported)))
    for branch in filter(None, (state.branch, state.base)):
        if not re.fullmatch(BRANCH, branch):
            raise InputError("a branch's name must have only letters, digits and . / + @ # = , - _")
    if max(len(snapshot.files), len(state.outputs)) > MAX_FILES:
        raise InputError(f"a task can watch at most {MAX_FILES} files; narrow what it watches")


def check_foreign(data: fields.Json) -> None:
    listed = foreign.listed(data)
    if len(listed) > MAX_FILES or not all(re.fullmatch(_CONTENT, seen.digest) for seen in listed):
        raise InputError(f"'{foreign.SHARED}' must list up to {MAX_FILES} files, each with its mode and id")


def name(text: str) -> str:
    if not text or text != text.strip() or len(text) > MAX_NAME or not text.isprintable():
        raise InputError(f"a task's or check's name must be one line of 1 to {MAX_NAME} characters")
    return text


def plain_branch(branch: str) -> str:
    """Return a branch's name if it may be stored, or else an empty string."""
    return branch if re.fullmatch(BRANCH, branch) and not screen.find(branch) else ""


def ids(data: fields.Json, key: str) -> tuple[str, ...]:
    found = fields.list_of(data, key, str)
    if not all(re.fullmatch("[0-9a-f]{16,64}", id) for id in found):
        raise InputError(f"'{key}' must list the ids of events")
    return found


def _check_text(field: str, text: str) -> None:
    most = MAX_REQUEST if field == "the request" else MAX_TEXT
    if len(text) > most:
        raise InputError(f"{field} has {len(text)} characters, and the limit is {most}; shorten it")
    if "\0" in text:
        raise InputError(f"{field} holds a NUL character")
    if text:
        screen.refuse(field, text)


def _check_entry(entry: Entry) -> None:
    if not entry.text.strip():
        raise InputError("a step, criterion, decision or question cannot be empty")
    for field, value in entry._asdict().items():
        _check_text(f"the {field}", value if isinstance(value, str) else "")
    if len(entry.citations) > MAX_CITATIONS:
        raise InputError(f"a decision can have at most {MAX_CITATIONS} citations")
    for anchor in map(anchor_from_json, entry.citations):
        if isinstance(anchor, PatternAnchor):
            globs.clean(anchor.glob)


def _check_commits(commits: Iterable[str]) -> None:
    """Accept only whole ids, because they are given to git."""
    if not all(re.fullmatch("|[0-9a-f]{40}|[0-9a-f]{64}", commit) for commit in commits):
        raise InputError("a commit must be given by its whole id")
