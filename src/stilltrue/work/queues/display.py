"""Shows queues as text."""

import json

from stilltrue.work.queues.model import Claim, QueueReport, QueueRun, QueueStatus

_SHOWN_ERRORS = 20
_BAR = 24


def item(text: str) -> str:
    """Return an item as one line, whatever it holds."""
    return text if text.isprintable() else json.dumps(text)


def claim(each: Claim) -> str:
    return f"{each.token}\t{item(each.item)}"


def counts(found: QueueReport) -> str:
    return (
        f"{found.queue}: {found.done} of {found.total} done, {found.todo} to do, "
        f"{found.claimed} claimed, {len(found.errors)} in errors"
    )


def report(found: QueueReport) -> str:
    lines = [counts(found)]
    for each in found.errors[:_SHOWN_ERRORS]:
        lines.append(f"  {item(each.item)}: {item(each.error) or 'failed'} (attempt {each.attempts})")
    if len(found.errors) > _SHOWN_ERRORS:
        lines.append(f"  and {len(found.errors) - _SHOWN_ERRORS} more; 'stilltrue queue status' lists them")
    return "\n".join(lines)


def status(found: QueueStatus) -> list[str]:
    states = (("todo", found.todo), ("claimed", found.claimed), ("done", found.done))
    return [
        *(f"{state}\t{item(each)}" for state, items in states for each in items),
        *(f"error\t{item(each.item)}\t{item(each.error)}" for each in found.errors),
    ]


def run(ran: QueueRun) -> list[str]:
    lost = f", {ran.lost} lost to other workers" if ran.lost else ""
    stopped = f"; it reached its {ran.stopped_by}" if ran.stopped_by else ""
    own = f"This run: {ran.done} done, {ran.failed} failed attempts{lost}{stopped}"
    return [own, *report(ran.report).split("\n")]


def bar(ran: QueueRun) -> str:
    total = max(ran.report.total, done := ran.report.done + ran.done, 1)
    full = _BAR * done // total
    failed = f", {ran.failed} failed" if ran.failed else ""
    return f"[{'#' * full}{'.' * (_BAR - full)}] {done}/{total}{failed}"
