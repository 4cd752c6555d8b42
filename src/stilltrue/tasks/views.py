"""Turns a task's record into what the API shows."""

from stilltrue.base import clock, fields
from stilltrue.citations.anchors import anchor_from_json, written
from stilltrue.journal import Event
from stilltrue.tasks import tables
from stilltrue.tasks.model import Criterion, Decision, Logged, Question, Step, Task
from stilltrue.tasks.record import LISTS, Entry, Record, State, identity, live
from stilltrue.tasks.store import TaskStore

_LOGGED = ("scope", "watch", "require", "depends_on", "base")


def task(tasks: TaskStore, record: Record, *, resuming: bool = False) -> Task:
    state = record.state
    begun = "interrupted" if resuming else "begun"
    steps = tuple(
        Step(n, e.text, begun if e.state == "begun" else e.state, e.note) for n, e in live(state.steps)
    )
    return Task(
        name=state.name,
        goal=state.goal,
        request=state.request,
        status=state.status,
        current=tables.current(tasks.checkout) == state.name,
        blocked_by=tuple(name for name in state.depends_on if not _is_done(tasks.find(name))),
        criteria=tuple(Criterion(n, e.text, e.evidence, e.check) for n, e in live(state.criteria)),
        steps=steps,
        next_step=next((step for wanted in (begun, "open") for step in steps if step.state == wanted), None),
        decisions=tuple(
            Decision(n, e.text, e.reason, e.by, _cites(e), e.forbid, e.adr) for n, e in live(state.decisions)
        ),
        questions=tuple(Question(n, e.text, e.answer) for n, e in live(state.questions)),
        scope=state.scope,
        watch=state.watch,
        require=state.require,
        depends_on=state.depends_on,
        issue=state.issue,
        pull=state.pull,
        branch=state.branch,
        base=state.base,
        commits=state.commits,
        runs=state.runs,
        hops=state.hops,
        conflicts=tuple(f"{what}: {' or '.join(sides)}" for what, sides in record.conflicts.items()),
        updated=clock.iso(max(event.time for event in record.events)),
    )


def log(record: Record) -> list[Logged]:
    return [
        Logged(
            clock.iso(event.time),
            event.type.removeprefix("task."),
            event.author,
            fields.optional(event.data, "agent", str, ""),
            _detail(event),
        )
        for event in record.events
    ]


def _is_done(record: Record | None) -> bool:
    return record is not None and record.state.status == "done"


def _cites(decision: Entry) -> tuple[str, ...]:
    return tuple(written(anchor_from_json(each)) for each in decision.citations)


def _detail(event: Event) -> str:
    change = fields.record(State, event.data)
    parts = [fields.optional(event.data, "note", str, ""), change.goal]
    if not identity(event):
        parts += (f"{entry.text} ({entry.state})" for name in LISTS for entry in getattr(change, name))
        parts += (f"{hop.action} {hop.surface}".strip() for hop in change.hops)
    for name in (name for name in _LOGGED if name in event.data):
        value = getattr(change, name)
        parts.append(f"{name}: {(value if isinstance(value, str) else ', '.join(value)) or 'none'}")
    parts += (f"despite: {each}" for each in fields.list_of(event.data, "signals", str))
    return "; ".join(filter(None, parts))
