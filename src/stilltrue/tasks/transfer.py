"""Exports a plan or a hand-off, and loads one, to carry a task to where its journal is not."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from stilltrue.base import digests, fields, files, textfile
from stilltrue.errors import InputError, OutsideError, warn
from stilltrue.git import refs
from stilltrue.tasks import checkpoints, commits, current, documents, foreign, planning, signals, snapshots
from stilltrue.tasks.changes import HANDOFF, PLAN, TaskChanges, is_document, outside
from stilltrue.tasks.documents import Document
from stilltrue.tasks.model import DriftError, Exported, Signal
from stilltrue.tasks.record import LISTS, Record, State, live
from stilltrue.tasks.signals import decisions
from stilltrue.tasks.signals.inputs import DriftInputs
from stilltrue.tasks.store import TaskStore

_REPLAN = "make the plan again on what is there now"


def plan(tasks: TaskStore, record: Record, path: str) -> Exported:
    target, inputs = _target(tasks, path), DriftInputs.at(tasks, record)
    if moved := _moved(inputs):
        raise DriftError("the plan's inputs have moved since the task's snapshot; re-anchor it first", moved)
    made_on = {"commit": inputs.work.changes.head, "inputs": _inputs(inputs.work)}
    data = documents.written(PLAN, record, tasks.checkout, made_on=made_on)
    data["digest"] = documents.digest(data)
    _save(target, data)
    tasks.write("plan", record, note=data["digest"])
    return Exported(path, data["digest"])


def hand_off(tasks: TaskStore, record: Record, path: str, to: str, note: str, branch: str) -> Exported:
    from stilltrue import screen

    target = _target(tasks, path)
    screen.refuse("the note", f"{to}\n{note}")
    if branch:
        commits.on_new_branch(tasks, record, branch)
    work = TaskChanges(tasks.checkout, record)
    if not all(map(work.is_carrier, work.changes.uncommitted)):
        warn("a hand-off does not carry uncommitted changes; commit them, or hand off with --branch")
    record = checkpoints.take(tasks, record, note or "handed off")
    record = tasks.write("handoff", record, hops=[checkpoints.hop(tasks, "handed off", to)])
    _save(target, documents.written(HANDOFF, record, tasks.checkout, note=note))
    return Exported(path, "")


def load(tasks: TaskStore, path: str, expect: str | None) -> Record:
    if expect is not None and not expect.strip():
        raise InputError("the digest to expect is empty; pass on the one that 'stilltrue task plan' printed")
    text = textfile.read(os.path.join(tasks.workspace.folder, path), documents.MAX_BYTES, path)
    document, change = documents.read(text, path), {}
    if document.format == PLAN:
        change = _checked_plan(tasks, document, expect or "")
    elif expect:
        raise DriftError(f"{path} is a hand-off, and not the plan that was expected")
    with tasks.exclusively():
        record = copy(tasks, document)
        surface = "a plan" if document.format == PLAN else "a hand-off"
        record = tasks.write("load", record, hops=[checkpoints.hop(tasks, f"loaded {surface}")], **change)
    current.resume(tasks, record, by_name=True)
    return record


def copy(tasks: TaskStore, document: Document) -> Record:
    """Return the document's task, stored here unless the events that it sums up already are."""
    state = document.state
    if is_erased(tasks, document):
        raise InputError(
            f"the task '{state.name}' was erased after this copy of it was made; "
            "delete the copy, and start or export the task again"
        )
    record = tasks.find(state.name)
    if record and record.generation < document.generation:
        record = None
    if record and (
        tasks.has(document.heads)
        or any(document.heads and e.data.get("copies") == [*document.heads] for e in record.events)
    ):
        return record
    given = {*document.data, *(document.data.get("references") or ())} - {"reported"}
    # Another program's hand-off may have no snapshot.
    if not record and "snapshot" not in given:
        state = state._replace(base=state.base or planning.plain_branch(refs.default_branch(tasks.checkout)))
        state = state._replace(snapshot=snapshots.take(tasks, state, tasks.checkout.commit(), ""))
        given |= {"base", "snapshot"}
    change = {key: value for key, value in state._asdict().items() if key in given}
    change = _news(record, change) if record else change
    if not record:
        change[foreign.SHARED] = foreign.listed(document.data)
    note = fields.optional(document.data, "note", str, "")
    blank = Record(State(state.name), (), (), {}, max(document.generation, tasks.generation(state.name)))
    return tasks.write(
        "copy", record or blank, **change, copies=document.heads, unchecked=not record, note=note
    )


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
    yield from (
        key for key in ("goal", "status", "require", "depends_on") if getattr(plan, key) != getattr(task, key)
    )
    for key in ("steps", "criteria", "decisions"):
        planned, now = (
            {(e.text, e.repeat, e.forbid, e.adr) for _, e in live(getattr(s, key))} for s in (plan, task)
        )
        if not (planned <= now if key == "decisions" else planned == now):
            yield key


def _checked_plan(tasks: TaskStore, document: Document, expect: str) -> dict[str, object]:
    """Return what loading it changes."""
    state, actual = document.state, documents.digest(document.data)
    if document.data.get("digest") != actual:
        raise DriftError(f"the plan has been altered: its content does not match its digest; {_REPLAN}")
    if expect and expect.strip().lower().removeprefix("sha256:") != actual.removeprefix("sha256:"):
        raise DriftError(
            f"this is not the plan that was expected: its digest is {actual}; use the other, or {_REPLAN}"
        )
    here = tasks.find(state.name)
    if here and tasks.has(document.heads) and (changed := list(_departures(state, here.state))):
        raise DriftError(f"the task's {', '.join(changed)} changed after the plan was made; {_REPLAN}")
    inputs = DriftInputs.at(tasks, Record(state, (), (), {}))
    made_on, moved = fields.optional(document.data, "made_on", dict, {}), _moved(inputs)
    if made_on.get("inputs") != _inputs(inputs.work):
        commit = tasks.checkout.commit(str(made_on.get("commit")))
        paths = (
            [path for path in inputs.work.changes.since(commit) if not outside(state.scope, path)]
            if commit
            else []
        )
        evidence = paths[:10] or [
            f"it was made on {str(made_on.get('commit'))[:12]}, perhaps with uncommitted changes"
        ]
        moved.append(
            Signal("snapshot", "the files in the plan's scope have changed", tuple(evidence), _REPLAN)
        )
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
    files = work.changes.since("").items()
    scope = work.state.scope
    return digests.of_parts(
        sorted(
            (path, now) for path, (_, now) in files if not outside(scope, path) and not work.is_carrier(path)
        )
    )


def _target(tasks: TaskStore, path: str) -> str:
    target = os.path.join(tasks.workspace.folder, path)
    if not os.path.isdir(os.path.dirname(target)) or os.path.isdir(target):
        raise InputError(f"{path} is not a file in a folder that exists")
    with suppress(FileNotFoundError), open(target, "rb") as file:
        if (data := file.read(documents.MAX_BYTES)) and not is_document(data):
            raise InputError(f"{path} exists and is neither a plan nor a hand-off; name another file")
    return target


def _save(target: str, data: fields.Json) -> None:
    try:
        files.write(target, f"{json.dumps(data, indent=2, ensure_ascii=False)}\n".encode())
    except OSError as error:
        raise OutsideError(f"cannot write {target}: {error.strerror}") from None
