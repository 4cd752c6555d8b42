"""Exports a task as a plan or a hand-off, and loads one. These are JSON documents that need no journal."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from stilltrue import screen
from stilltrue.base import digests, fields, files, strictjson, textfile
from stilltrue.citations.concealing import concealed_in
from stilltrue.errors import InputError, OutsideError, warn
from stilltrue.git import Checkout, refs
from stilltrue.git.published import Published
from stilltrue.tasks import checkpoints, checks, commits, current, foreign, signals, snapshots, validation
from stilltrue.tasks.changes import HANDOFF, PLAN, TaskChanges, is_document, outside
from stilltrue.tasks.model import DriftError, Exported, Signal
from stilltrue.tasks.record import LISTS, MAX_GENERATIONS, STATES, Record, State, id_of, live
from stilltrue.tasks.signals import decisions
from stilltrue.tasks.signals.inputs import DriftInputs
from stilltrue.tasks.store import TaskStore

VERSION = 1
MAX_BYTES = 4 * 2**20
_REFERENCES = ("issue", "pull", "branch", "base", "commits", "runs")
_LEFT_BEHIND = ("reported",)
_REPLAN = "make the plan again on what is there now"


class NewerDocumentError(InputError):
    """A later release wrote the document. Unlike a damaged one, it must not be written over."""


class Document(NamedTuple):
    format: str
    state: State
    heads: tuple[str, ...]
    """The events that it sums up."""
    data: fields.Json
    generation: int = 0
    """How many times a task of this name had been erased before."""


# The format


def written(format: str, record: Record, checkout: Checkout, **more: object) -> dict[str, Any]:
    """Return a task as a document. It is to leave the machine, so it quotes no code that the remote lacks."""
    state = {key: fields.as_json(value, defaults=False) for key, value in record.state._asdict().items()}
    references = {key: state.pop(key) for key in _REFERENCES}
    body = {key: value for key, value in state.items() if key not in _LEFT_BEHIND}
    if inherited := foreign.shared(record):
        body[foreign.SHARED] = fields.as_json(inherited[-validation.MAX_FILES :], defaults=False)
    if record.generation:
        body["generation"] = record.generation
    return {
        "format": format,
        "version": VERSION,
        **concealed_in(body, Published(checkout, refs.remote(checkout))),
        "references": references,
        "heads": record.heads,
        **more,
    }


def digest(data: fields.Json) -> str:
    """Digest the content, so that saving the file with other line ends or indentation changes nothing."""
    content = {key: value for key, value in data.items() if key != "digest"}
    canonical = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return f"sha256:{digests.sha256(canonical.encode())}"


def read(text: str, name: str) -> Document:
    try:
        data = _loaded(text)
        if (version := fields.required(data, "version", int)) <= VERSION:
            generation = fields.optional(data, "generation", int, 0)
            if not 0 <= generation < MAX_GENERATIONS:
                raise InputError("'generation' is out of range")
            return Document(data["format"], _state(data), validation.ids(data, "heads"), data, generation)
    except InputError as error:
        again = "export it again with 'stilltrue task plan' or 'task handoff'"
        raise InputError(f"{name}: {error}; {again}") from None
    problem = f"it is of version {version}, and this stilltrue reads up to {VERSION}"
    raise NewerDocumentError(f"{name}: {problem}; upgrade stilltrue")


def _loaded(text: str) -> fields.Json:
    try:
        data = strictjson.loads(text)
    except ValueError as error:
        raise InputError(f"it is not JSON that can be read ({str(error)[:100]})") from None
    if not isinstance(data, dict) or data.get("format") not in (PLAN, HANDOFF):
        raise InputError("it is neither a plan nor a hand-off")
    return data


def _state(data: fields.Json) -> State:
    references = fields.optional(data, "references", dict, {})
    given = {key: references.get(key) if key in _REFERENCES else data.get(key) for key in State._fields}
    kept = {key: value for key, value in given.items() if value is not None and key not in _LEFT_BEHIND}
    state = fields.record(State, kept | {key: fields.required(data, key, str) for key in ("name", "goal")})
    validation.check_state(state, id_of(state.name))
    validation.check_foreign(data)
    if state.status not in ("open", "done"):
        raise InputError("'status' must be open or done")
    return _told_apart(state)


def _told_apart(state: State) -> State:
    """Number the repeats, since another program may list the same step twice and know nothing of them."""
    lists: dict[str, Any] = {}
    for name in LISTS:
        entries = getattr(state, name)
        if any(entry.state not in STATES for entry in entries):
            raise InputError(f"the state of each of '{name}' must be one of {', '.join(STATES)}")
        texts = [entry.text for entry in entries]
        lists[name] = tuple(e._replace(repeat=texts[:at].count(e.text)) for at, e in enumerate(entries))
    return state._replace(**lists)


# Exporting and loading


def plan(tasks: TaskStore, record: Record, path: str) -> Exported:
    target, inputs = _target(tasks, path), DriftInputs.at(tasks, record)
    if moved := _moved(inputs):
        raise DriftError("the plan's inputs have moved since the task's snapshot; re-anchor it first", moved)
    made_on = {"commit": inputs.work.changes.head, "inputs": _inputs(inputs.work)}
    data = written(PLAN, record, tasks.checkout, made_on=made_on)
    data["digest"] = digest(data)
    _save(target, data)
    tasks.write("plan", record, note=data["digest"])
    return Exported(path, data["digest"])


def hand_off(tasks: TaskStore, record: Record, path: str, to: str, note: str, branch: str) -> Exported:
    target = _target(tasks, path)
    screen.refuse("the note", f"{to}\n{note}")
    if branch:
        commits.on_new_branch(tasks, record, branch)
    work = TaskChanges(tasks.checkout, record)
    if not all(map(work.is_carrier, work.changes.uncommitted)):
        warn("a hand-off does not carry uncommitted changes; commit them, or hand off with --branch")
    record = checkpoints.take(tasks, record, note or "handed off")
    record = tasks.write("handoff", record, hops=[checkpoints.hop(tasks, "handed off", to)])
    _save(target, written(HANDOFF, record, tasks.checkout, note=note))
    return Exported(path, "")


def load(tasks: TaskStore, path: str, expect: str | None) -> Record:
    if expect is not None and not expect.strip():
        raise InputError("the digest to expect is empty; pass on the one that 'stilltrue task plan' printed")
    text = textfile.read(os.path.join(tasks.workspace.folder, path), MAX_BYTES, path)
    document, change = read(text, path), {}
    if document.format == PLAN:
        change = _checked_plan(tasks, document, expect or "")
    elif expect:
        raise DriftError(f"{path} is a hand-off, and not the plan that was expected")
    # A hand-off of ours only carries a stored task. One with no heads is another program's, and defines one.
    if document.format == PLAN or not document.heads:
        # A criterion's evidence may be one of GitHub's checks, whose results no document carries.
        checks.refuse_unknown(tasks, document.state.require)
    with tasks.exclusively():
        record = copy(tasks, document)
        surface = "a plan" if document.format == PLAN else "a hand-off"
        record = tasks.write("load", record, hops=[checkpoints.hop(tasks, f"loaded {surface}")], **change)
    current.resume(tasks, record, by_name=True)
    return record


def copy(tasks: TaskStore, document: Document) -> Record:
    """Return the document's task, stored here unless the events that it sums up already are."""
    state, heads = document.state, list(document.heads)
    if is_erased(tasks, document):
        raise InputError(
            f"the task '{state.name}' was erased after this copy of it was made; "
            "delete the copy, and start or export the task again"
        )
    record = tasks.find(state.name)
    if record and record.generation < document.generation:
        record = None
    if record and heads and (tasks.has(heads) or any(e.data.get("copies") == heads for e in record.events)):
        return record
    given = {*document.data, *(document.data.get("references") or ())} - {"reported"}
    # Another program's hand-off may have no snapshot.
    if not record and "snapshot" not in given:
        state = state._replace(
            base=state.base or validation.plain_branch(refs.default_branch(tasks.checkout))
        )
        state = state._replace(snapshot=snapshots.take(tasks, state, tasks.checkout.commit(), ""))
        given |= {"base", "snapshot"}
    change = {key: value for key, value in state._asdict().items() if key in given}
    if record:
        change = _news(record, change)
    else:
        change[foreign.SHARED] = foreign.listed(document.data)
    note = fields.optional(document.data, "note", str, "")
    blank = Record(State(state.name), generation=max(document.generation, tasks.generation(state.name)))
    return tasks.write("copy", record or blank, **change, copies=heads, unchecked=not record, note=note)


def is_erased(tasks: TaskStore, document: Document) -> bool:
    """Return whether it copies a task that has since been erased. One with no heads is another program's."""
    return bool(document.heads) and document.generation < tasks.generation(document.state.name)


def _news(record: Record, change: dict[str, Any]) -> dict[str, Any]:
    """Leave out what this journal has already held, which is at best the same and at worst out of date."""
    past = [(event.data, fields.record(State, event.data)) for event in record.events]
    news = {}
    for key, value in change.items():
        held = [getattr(state, key) for data, state in past if key in data]
        if key in LISTS:
            news[key] = tuple(entry for entry in value if not any(entry in each for each in held))
        elif value not in held:
            news[key] = value
    return news


def _departures(plan: State, task: State) -> Iterator[str]:
    """Yield how a task is no longer what its plan says. Executing it adds only progress and decisions."""
    terms = ("goal", "status", "require", "depends_on")
    yield from (key for key in terms if getattr(plan, key) != getattr(task, key))
    for key in ("steps", "criteria", "decisions"):
        planned, now = (
            {(e.text, e.repeat, e.forbid, e.adr) for _, e in live(getattr(s, key))} for s in (plan, task)
        )
        if not (planned <= now if key == "decisions" else planned == now):
            yield key


def _checked_plan(tasks: TaskStore, document: Document, expect: str) -> dict[str, object]:
    """Return what loading it changes."""
    state, actual = document.state, digest(document.data)
    if document.data.get("digest") != actual:
        raise DriftError(f"the plan has been altered: its content does not match its digest; {_REPLAN}")
    if expect and expect.strip().lower().removeprefix("sha256:") != actual.removeprefix("sha256:"):
        problem = f"this is not the plan that was expected: its digest is {actual}"
        raise DriftError(f"{problem}; use the other, or {_REPLAN}")
    here = tasks.find(state.name)
    if here and tasks.has(document.heads) and (changed := list(_departures(state, here.state))):
        raise DriftError(f"the task's {', '.join(changed)} changed after the plan was made; {_REPLAN}")
    inputs = DriftInputs.at(tasks, Record(state))
    made_on, moved = fields.optional(document.data, "made_on", dict, {}), _moved(inputs)
    if made_on.get("inputs") != _inputs(inputs.work):
        named = str(made_on.get("commit"))
        commit = tasks.checkout.commit(named)
        differing = inputs.work.changes.since(commit) if commit else {}
        paths = tuple(path for path in differing if not outside(state.scope, path))
        evidence = paths[:10] or (f"it was made on {named[:12]}, perhaps with uncommitted changes",)
        moved.append(Signal("snapshot", "the files in the plan's scope have changed", evidence, _REPLAN))
    if moved:
        found = [each if each.kind == "unchecked" else each._replace(fix=_REPLAN) for each in moved]
        raise DriftError("the plan is refused, as its inputs have moved or cannot be checked", found)
    snapshot = state.snapshot
    # A shallow runner lacks the earlier commit, and has just been shown to have the same inputs.
    if snapshot.commit and not tasks.checkout.commit(snapshot.commit):
        snapshot = snapshot._replace(commit=inputs.work.changes.head)
    return {"scope": state.scope, "watch": state.watch, "snapshot": snapshot, "note": actual}


def _moved(inputs: DriftInputs) -> list[Signal]:
    found = signals.family("snapshot", inputs)
    for number, decision in live(inputs.record.state.decisions):
        found += decisions.basis(inputs, number, decision)
    return found


def _inputs(work: TaskChanges) -> str:
    """Return a digest of the files in the task's scope."""
    every = work.changes.since("")
    paths = (path for path in every if not outside(work.state.scope, path) and not work.is_carrier(path))
    return digests.of_parts([(path, every[path][1]) for path in sorted(paths)])


def _target(tasks: TaskStore, path: str) -> str:
    target = os.path.join(tasks.workspace.folder, path)
    if not os.path.isdir(os.path.dirname(target)) or os.path.isdir(target):
        raise InputError(f"{path} is not a file in a folder that exists")
    with suppress(FileNotFoundError), open(target, "rb") as file:
        if (data := file.read(MAX_BYTES)) and not is_document(data):
            raise InputError(f"{path} exists and is neither a plan nor a hand-off; name another file")
    return target


def _save(target: str, data: fields.Json) -> None:
    try:
        files.write(target, f"{json.dumps(data, indent=2, ensure_ascii=False)}\n".encode())
    except OSError as error:
        raise OutsideError(f"cannot write {target}: {error.strerror}") from None
