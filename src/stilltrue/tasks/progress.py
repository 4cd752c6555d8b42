"""Recording progress: steps, decisions, questions and evidence."""

from collections.abc import Sequence
from typing import Any

from stilltrue.base import fields
from stilltrue.errors import InputError
from stilltrue.memory import drafts
from stilltrue.tasks import adrs, planning
from stilltrue.tasks.record import Entry, Record, live
from stilltrue.tasks.store import TaskStore

KINDS = {"step": "steps", "criterion": "criteria", "decision": "decisions", "question": "questions"}
STEP_STATES = {"begin": "begun", "done": "done", "reset": "open"}


def change(tasks: TaskStore, name: str, action: str, kind: str, number: int, **changes: Any) -> Record:
    if kind not in KINDS:
        raise InputError(f"the kind must be one of {', '.join(KINDS)}")
    with tasks.exclusively():
        record = tasks.get(name)
        entries = dict(live(getattr(record.state, KINDS[kind])))
        if number not in entries:
            there = f"its {KINDS[kind]} are {', '.join(map(str, entries))}" if entries else "it has none"
            raise InputError(f"{record.state.name} has no {kind} {number}; {there}")
        old = entries[number]
        if (old.state, changes.get("state")) == ("done", "begun"):
            raise InputError(
                f"step {number} is already done; to do it again, run 'stilltrue task step reset {number}'"
            )
        changes = {key: planning.tidy(text) for key, text in changes.items()}
        new = old._replace(**changes)
        if new.state == "open" != old.state:
            new = new._replace(resets=old.resets + 1)
        is_settled = new == old and f"{KINDS[kind]}: {old.text}" not in record.conflicts
        note = new.note if new.state == "dropped" else ""
        return record if is_settled else tasks.write(action, record, **{KINDS[kind]: [new]}, note=note)


def add(tasks: TaskStore, name: str, action: str, kind: str, text: str, **details: Any) -> Record:
    """Saying the same again updates the entry with the details that are given."""
    with tasks.exclusively():
        record = tasks.get(name)
        existing: tuple[Entry, ...] = getattr(record.state, KINDS[kind])
        same = (entry for _, entry in live(existing) if entry.text == planning.tidy(text))
        entry = next(same, None) or planning.added(existing, [text])[0]._replace(by=tasks.by)
        entry = entry._replace(**{key: value for key, value in details.items() if value})
        return tasks.write(action, record, **{KINDS[kind]: [entry]})


def decide(
    tasks: TaskStore, name: str, text: str, reason: str, cites: Sequence[str], forbid: str, adr: str
) -> Record:
    workspace = tasks.workspace
    tasks.get(name)
    if forbid:
        _check_pattern(forbid)
    with workspace.citations.checker() as checker:
        anchors = drafts.anchors(drafts.targets(cites, tasks.checkout, workspace.folder), checker)
        adr = adr and tasks.checkout.relative(adr, workspace.folder)
        if adr and (
            why := adrs.ended(checker.tree, adr) if checker.tree.read(adr) else "there is no such file"
        ):
            raise InputError(f"{adr} cannot back a decision: {why}")
    citations = tuple(fields.as_json(anchors, defaults=False))
    details = {"reason": planning.tidy(reason), "forbid": forbid, "adr": adr, "citations": citations}
    return add(tasks, name, "decide", "decision", text, **details)


def _check_pattern(forbid: str) -> None:
    import regex

    from stilltrue.citations import pattern

    try:
        if pattern.compiled(forbid).search(""):
            raise InputError("the forbidden pattern matches an empty line, and so would match any")
    except (regex.error, TimeoutError) as error:
        raise InputError(f"the forbidden pattern is not a usable regular expression: {error}") from None
