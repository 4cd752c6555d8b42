"""What the page can ask for. The routes are private to it, and change with it."""

import json
import os
from collections.abc import Callable
from typing import Any

from stilltrue import Decided, Memory, Repository, Request, Written
from stilltrue.memory.tiers import Tiers
from stilltrue.repository import workspace_of
from stilltrue.work.series.api import plot

Route = Callable[..., object]
"""It takes the repository, and then the request's fields, whose annotations say what they may hold."""
_MAX_ERRORS = 100


def overview(repository: Repository) -> object:
    return {"name": os.path.basename(repository.root), "waiting": len(repository.gate.requests())}


def why_off(repository: Repository) -> str:
    """The setting that turned memory off, if one has. `memory.status` would check every memory too."""
    switch = Tiers.of(workspace_of(repository)).switch()
    return "" if switch.on else switch.decided_by


def memories(repository: Repository) -> object:
    return [_row(memory) for memory in repository.memory.list()]


def near_duplicates(repository: Repository) -> object:
    return [(pair.id, pair.other) for pair in repository.memory.near_duplicates()]


def memory(repository: Repository, id: str) -> object:
    found = repository.memory.get(id)
    fact = Tiers.of(workspace_of(repository)).facts.get(found.id)
    return {
        "memory": found,
        "file": fact.file if fact else "",
        "row": _row(found),
        "code": repository.memory.cited_code(id),
        "history": repository.memory.history(id),
    }


def confirm(repository: Repository, id: str) -> Written:
    return repository.memory.confirm(id)


def revise(
    repository: Repository,
    id: str,
    text: str | None = None,
    kind: str | None = None,
    subject: str | None = None,
    reason: str | None = None,
    cite: list[str] | None = None,
    scope: list[str] | None = None,
) -> Written:
    return repository.memory.revise(
        id, text, cite=cite, kind=kind, subject=subject, reason=reason, scope=scope
    )


def resolve(repository: Repository, id: str, choice: int) -> Written:
    return repository.memory.resolve(id, choice)


def promote(repository: Repository, id: str) -> Written:
    return repository.memory.promote(id)


def forget(repository: Repository, id: str) -> object:
    """The page has said what remains of a promoted fact."""
    return repository.memory.forget(id, keep_file=True)


def restore(repository: Repository, id: str) -> Memory:
    return repository.memory.restore(id)


def tasks(repository: Repository) -> object:
    return repository.tasks.list(done=True)


def task(repository: Repository, name: str) -> object:
    return {"task": repository.tasks.get(name), "log": repository.tasks.log(name)}


def drift(repository: Repository, name: str) -> object:
    return repository.tasks.drift(task=name, offline=True)


def requests(repository: Repository) -> object:
    return [_spelled(request) for request in repository.gate.requests(waiting=False)]


def approve(repository: Repository, id: str) -> object:
    return _spelled(repository.gate.approve(id))


def refuse(repository: Repository, id: str) -> object:
    return _spelled(repository.gate.refuse(id))


def queues(repository: Repository) -> object:
    return [
        {**report._asdict(), "failed": len(report.errors), "errors": report.errors[:_MAX_ERRORS]}
        for report in repository.queues.list()
    ]


def trends(repository: Repository) -> object:
    series = repository.series
    return [{"trend": series.trend(name), "plot": plot(series, name)} for name in series.list()]


def audit(repository: Repository, last: int, action: str = "", author: str = "") -> object:
    return repository.memory.audit(action=action, author=author)[::-1][:last]


def gate_log(repository: Repository, last: int, decision: str = "", caller: str = "") -> object:
    return [_spelled(each) for each in repository.gate.log(decision=decision, caller=caller, last=last)][::-1]


def _row(memory: Memory) -> dict[str, object]:
    """What the list shows and searches, which is much less than the whole of each memory."""
    names = (
        "id",
        "text",
        "status",
        "kind",
        "tier",
        "subject",
        "reason",
        "task",
        "author",
        "agent",
        "created",
    )
    row = {name: getattr(memory, name) for name in names}
    return row | {"cites": [citation.cite for citation in memory.citations]}


def _spelled(call: Request | Decided) -> dict[str, Any]:
    """Arguments go as text, because JavaScript would round a large number and reorder numeric names."""
    arguments = [
        {"name": name, "text": value, "is_text": True}
        if isinstance(value, str)
        else {"name": name, "text": json.dumps(value, ensure_ascii=False), "is_text": False}
        for name, value in call.arguments.items()
    ]
    return call._asdict() | {"arguments": arguments}


_ALL: tuple[Route, ...] = (
    *(overview, why_off, memories, near_duplicates, memory, confirm, revise, resolve, promote),
    *(forget, restore),
    *(tasks, task, drift, requests, approve, refuse, queues, trends, audit, gate_log),
)
ROUTES = {route.__name__: route for route in _ALL}
