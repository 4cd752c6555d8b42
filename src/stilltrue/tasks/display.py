"""Shows tasks as plain text. Stored text stays on the line that it starts on."""

from collections.abc import Iterable, Iterator, Sequence

from stilltrue.base.textfile import escape_controls
from stilltrue.tasks.model import CheckResult, Decision, Drift, Resumed, Signal, Step, Task

_MARKS = {"done": "[x]", "open": "[ ]"}
_MAX_REQUEST, _MAX_HOPS = 600, 3


def task(found: Task) -> str:
    return _text(_task(found))


def resumed(found: Resumed) -> str:
    since = (
        f"Commits since the checkpoint of {found.checkpoint} {found.checkpoint_note}".strip()
        if found.checkpoint
        else "Commits since the start"
    )
    lines = (
        *_task(found.task),
        *_block(since, (f"{commit.id[:8]} {commit.subject}" for commit in found.new_commits)),
        *_block("Checks", map(check, found.checks)),
    )
    return _text(lines) + drift(found.drift)


def drift(found: Drift) -> str:
    unchecked = _text(f"Not checked: {each}" for each in found.unchecked)
    none = "No drift in what could be checked.\n" if unchecked else "No drift.\n"
    return (signals(found.signals) or none) + unchecked


def signals(found: Sequence[Signal]) -> str:
    lines = []
    for at, signal in enumerate(found):
        lines.append(f"Drift ({signal.kind}): {signal.message}")
        # Many files often have the same evidence and fix, and the last of them says it for all.
        after = found[at + 1 : at + 2]
        if not after or (after[0].evidence, after[0].fix) != (signal.evidence, signal.fix):
            lines += (*(f"    {line}" for line in signal.evidence), f"    Fix: {signal.fix}")
    return _text(lines)


def check(result: CheckResult) -> str:
    remarks = (" on GitHub" if result.source == "github" else "") + (
        "" if result.required else ", not required"
    )
    return f"{result.name}: {result.state}{remarks}"


def row(found: Task) -> str:
    done = sum(step.state == "done" for step in found.steps)
    status = (
        f"blocked by {', '.join(found.blocked_by)}"
        if found.blocked_by and found.status == "open"
        else found.status
    )
    progress = f", {done}/{len(found.steps)} steps" if found.steps else ""
    return _text([f"{'*' if found.current else ' '} {found.name}  {found.goal} ({status}{progress})"])


def next_step(found: Task) -> str:
    step = found.next_step
    if not step:
        return "Every step is done." if found.steps else ""
    begun = "" if step.state == "open" else f" ({step.state}: see how far it got before going on)"
    return f"Next: step {step.number}, {step.text}{begun}"


def noted(found: Task, step: int = 0) -> str:
    """Return one line about a change. It names a step, since a sync can give a new step another number."""
    for each in (each for each in found.steps if each.number == step):
        return _text([f"Step {step}, {each.text}, is {each.state}. {next_step(found)}"]).strip()
    standing = "is done." if found.status == "done" else f"is up to date. {next_step(found)}"
    return _text([f"{found.name} {standing}"]).strip()


def quoted(output: str) -> str:
    return _text(f"    {line}" for line in output.splitlines())


def decision(found: Decision) -> str:
    details = (
        found.reason and f"because {found.reason}",
        found.forbid and f"forbids /{found.forbid}/",
        found.citations and f"cites {', '.join(found.citations)}",
        found.adr,
    )
    remarks = "; ".join(each for each in details if each)
    return f"{found.number}. {found.text}" + (f" ({remarks})" if remarks else "")


def _task(found: Task) -> Iterator[str]:
    yield f"Task {found.name}{', done' if found.status == 'done' else ''}: {found.goal}"
    request = found.request if len(found.request) <= _MAX_REQUEST else f"{found.request[:_MAX_REQUEST]}…"
    hops = (
        " ".join(filter(None, (h.time, h.action, h.surface and f"({h.surface})", f"by {h.by}")))
        for h in found.hops
    )
    references = (found.issue, found.pull, found.branch and f"branch {found.branch}", *found.runs[-1:])
    fields = {
        "Asked": [request],
        "Scope": found.scope,
        "Watches": found.watch,
        "Requires": found.require,
        "Depends on": [
            name + (" (not done)" if name in found.blocked_by else "") for name in found.depends_on
        ],
        "See": references,
    }
    yield from (
        f"{name}: {text}" for name, values in fields.items() if (text := ", ".join(filter(None, values)))
    )
    yield from _block("Steps", map(_step, found.steps))
    yield from filter(None, [next_step(found)])
    proofs = ((each, (each.check and f"the check {each.check}") or each.evidence) for each in found.criteria)
    yield from _block(
        "Criteria",
        (f"{c.number}. {c.text} ({f'evidence: {by}' if by else 'no evidence'})" for c, by in proofs),
    )
    yield from _block("Decisions", map(decision, found.decisions))
    yield from _block("Open questions", (f"{q.number}. {q.text}" for q in found.questions if not q.answer))
    yield from _block("Answered", (f"{q.number}. {q.text} {q.answer}" for q in found.questions if q.answer))
    yield from _block(
        "Changed by two clones at once; the last is in force until it is set again", found.conflicts
    )
    yield from _block("Latest hops", list(hops)[-_MAX_HOPS:])


def _step(step: Step) -> str:
    mark = _MARKS.get(step.state, f"[{step.state}]")
    return f"{mark} {step.number}. {step.text}" + (f" ({step.note})" if step.note else "")


def _block(title: str, rows: Iterable[str]) -> list[str]:
    lines = [f"  {row}" for row in rows]
    return [f"{title}:", *lines] if lines else []


def _text(lines: Iterable[str]) -> str:
    return "".join(escape_controls(line.replace("\n", " ")) + "\n" for line in lines)
