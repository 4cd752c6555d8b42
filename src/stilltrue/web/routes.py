"""Defines the routes that the page can call. They are private to it, and change with it."""

import json
import os
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field

from stilltrue import Decided, Memory, Repository, Request, Written
from stilltrue.memory import recheck_queue
from stilltrue.memory.tiers import Tiers
from stilltrue.repository import workspace_of
from stilltrue.work.series.api import plot

Route = Callable[..., object]
"""A route takes the repository, and then the request's fields, whose annotations say what they may hold."""
_Count = Annotated[int, Field(ge=0, lt=2**31)]
_MAX_ERRORS = 100


def overview(repository: Repository) -> object:
    return {"name": os.path.basename(repository.root), "waiting": len(repository.gate.requests())}


def why_off(repository: Repository) -> str:
    """Return the setting that turned memory off, if any. `memory.status` would check every memory too."""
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


def resolve(repository: Repository, id: str, choice: _Count) -> Written:
    return repository.memory.resolve(id, choice)


def promote(repository: Repository, id: str) -> Written:
    return repository.memory.promote(id)


def forget(repository: Repository, id: str) -> object:
    """Forget a memory even if it was promoted, since the page has said that its file remains."""
    return repository.memory.forget(id, keep_file=True)


def restore(repository: Repository, id: str) -> Memory:
    return repository.memory.restore(id)


def to_recheck(repository: Repository) -> list[str]:
    return recheck_queue.waiting(Tiers.of(workspace_of(repository)))


def question(repository: Repository, id: str) -> object:
    return recheck_queue.question(Tiers.of(workspace_of(repository)), id)


def whole_diff(repository: Repository, id: str) -> object:
    return repository.memory.get(id, whole_diff=True).citations


def settle(repository: Repository, key: str, verdict: str, evidence: list[str], text: str) -> object:
    """Apply a verdict as the person's own, and not as a model's."""
    given = {"key": key, "verdict": verdict, "evidence": evidence, "text": text}
    return repository.memory.settle([given], judge="")[0]


def tasks(repository: Repository) -> object:
    return repository.tasks.list(done=True)


def task(repository: Repository, name: str) -> object:
    return {"task": repository.tasks.get(name), "log": repository.tasks.log(name)}


def drift(repository: Repository, name: str) -> object:
    return repository.tasks.drift(task=name, offline=True)


def requests(repository: Repository) -> object:
    return [_with_text_arguments(request) for request in repository.gate.requests(waiting=False)]


def approve(repository: Repository, id: str, always: bool = False, session: bool = False) -> object:
    return _with_text_arguments(repository.gate.approve(id, always=always, session=session))


def refuse(repository: Repository, id: str) -> object:
    return _with_text_arguments(repository.gate.refuse(id))


def rules(repository: Repository) -> object:
    return repository.gate.rules()


def revoke(repository: Repository, id: str) -> object:
    return repository.gate.revoke(id)


def proposals(repository: Repository) -> object:
    return repository.gate.proposals()


def queues(repository: Repository) -> object:
    return [
        {**report._asdict(), "failed": len(report.errors), "errors": report.errors[:_MAX_ERRORS]}
        for report in repository.queues.list()
    ]


def trends(repository: Repository) -> object:
    series = repository.series
    return [{"trend": series.trend(name), "plot": plot(series, name)} for name in series.list()]


def audit(repository: Repository, last: _Count, action: str = "", author: str = "") -> object:
    return repository.memory.audit(action=action, author=author)[::-1][:last]


def gate_log(repository: Repository, last: _Count, decision: str = "", caller: str = "") -> object:
    return [
        _with_text_arguments(each)
        for each in repository.gate.log(decision=decision, caller=caller, last=last)
    ][::-1]


def _row(memory: Memory) -> dict[str, object]:
    """Return the fields that the list shows and searches, which are much less than the whole memory."""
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


def _with_text_arguments(call: Request | Decided) -> dict[str, Any]:
    """Return a call with its arguments as text. JavaScript would round large numbers and reorder keys."""
    arguments = [
        {"name": name, "text": value, "is_text": True}
        if isinstance(value, str)
        else {"name": name, "text": json.dumps(value, ensure_ascii=False), "is_text": False}
        for name, value in call.arguments.items()
    ]
    return call._asdict() | {"arguments": arguments}


ROUTES: dict[str, Route] = {
    route.__name__: route
    for route in (
        *(overview, why_off, memories, near_duplicates, memory),
        *(confirm, revise, resolve, promote, forget, restore),
        *(to_recheck, question, whole_diff, settle),
        *(tasks, task, drift, requests, approve, refuse, rules, revoke, proposals),
        *(queues, trends, audit, gate_log),
    )
}
