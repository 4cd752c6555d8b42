"""Turns a task's record into what the API shows."""

from stilltrue.base import clock, fields
from stilltrue.citations.anchors import anchor_from_json, written
from stilltrue.journal import Event
from stilltrue.tasks import tables
from stilltrue.tasks.model import Criterion, Decision, Logged, Question, Step, Task
from stilltrue.tasks.record import LISTS, Entry, Record, State, identity, live, shown
from stilltrue.tasks.store import TaskStore

_AS_STORED = [key for key in Task._fields if key in State._fields and key not in LISTS]
_LOGGED = ("scope", "watch", "require", "depends_on", "base")


def task(tasks: TaskStore, record: Record, *, resuming: bool = False) -> Task:
    state = record.state
    begun = "interrupted" if resuming else "begun"
    steps = [Step(n, e.text, begun if e.state == "begun" else e.state, e.note) for n, e in live(state.steps)]
    return Task(
        **{key: getattr(state, key) for key in _AS_STORED},
        current=tables.current(tasks.checkout) == state.name,
        blocked_by=tuple(name for name in state.depends_on if not _is_done(tasks.find(name))),
        criteria=tuple(Criterion(n, e.text, e.evidence, e.check) for n, e in live(state.criteria)),
        steps=tuple(steps),
        next_step=next((step for wanted in (begun, "open") for step in steps if step.state == wanted), None),
        decisions=tuple(_decision(number, entry) for number, entry in live(state.decisions)),
        questions=tuple(Question(n, e.text, e.answer) for n, e in live(state.questions)),
        conflicts=tuple(f"{what}: {' or '.join(sides)}" for what, sides in record.conflicts.items()),
        updated=clock.iso(max(event.time for event in record.events)),
    )


def log(record: Record) -> list[Logged]:
    found = []
    for event in record.events:
        action, agent = event.type.removeprefix("task."), fields.optional(event.data, "agent", str, "")
        found.append(Logged(clock.iso(event.time), action, event.author, agent, _detail(event)))
    return found


def _is_done(record: Record | None) -> bool:
    return record is not None and record.state.status == "done"


def _decision(number: int, entry: Entry) -> Decision:
    cites = tuple(written(anchor_from_json(each)) for each in entry.citations)
    return Decision(number, entry.text, entry.reason, entry.by, cites, forbid=entry.forbid, adr=entry.adr)


def _detail(event: Event) -> str:
    change = fields.record(State, event.data)
    parts = [fields.optional(event.data, "note", str, ""), change.goal]
    if not identity(event):
        parts += (f"{entry.text} ({entry.state})" for name in LISTS for entry in getattr(change, name))
        parts += (f"{hop.action} {hop.surface}".strip() for hop in change.hops)
    parts += (f"{name}: {shown(getattr(change, name))}" for name in _LOGGED if name in event.data)
    parts += (f"despite: {each}" for each in fields.list_of(event.data, "signals", str))
    return "; ".join(filter(None, parts))
