"""Shows tasks as plain text. Stored text stays on the line that it starts on."""

from collections.abc import Iterable, Iterator, Sequence

from stilltrue.base.textfile import escape_controls
from stilltrue.tasks.model import CheckResult, Criterion, Decision, Drift, Resumed, Signal, Step, Task
from stilltrue.tasks.record import Hop

_MARKS = {"done": "[x]", "open": "[ ]"}
_MAX_REQUEST, _MAX_HOPS = 600, 3


def task(found: Task) -> str:
    return _text(_task(found))


def resumed(found: Resumed) -> str:
    mark = f"checkpoint of {found.checkpoint} {found.checkpoint_note}" if found.checkpoint else "start"
    commits = (f"{commit.id[:8]} {commit.subject}" for commit in found.new_commits)
    lines = [*_task(found.task), *_block(f"Commits since the {mark}".strip(), commits)]
    return _text(lines + _block("Checks", map(check, found.checks))) + drift(found.drift)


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
    where = " on GitHub" if result.source == "github" else ""
    return f"{result.name}: {result.state}{where}{'' if result.required else ', not required'}"


def row(found: Task) -> str:
    done = sum(step.state == "done" for step in found.steps)
    is_blocked = found.blocked_by and found.status == "open"
    status = f"blocked by {', '.join(found.blocked_by)}" if is_blocked else found.status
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
    if each := next((each for each in found.steps if each.number == step), None):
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
    references = (found.issue, found.pull, found.branch and f"branch {found.branch}", *found.runs[-1:])
    fields = {
        "Asked": [request],
        "Scope": found.scope,
        "Watches": found.watch,
        "Requires": found.require,
        "Depends on": [f"{n} (not done)" if n in found.blocked_by else n for n in found.depends_on],
        "See": references,
    }
    for name, values in fields.items():
        if text := ", ".join(filter(None, values)):
            yield f"{name}: {text}"
    yield from _block("Steps", map(_step, found.steps))
    yield from filter(None, [next_step(found)])
    yield from _block("Criteria", map(_criterion, found.criteria))
    yield from _block("Decisions", map(decision, found.decisions))
    yield from _block("Open questions", (f"{q.number}. {q.text}" for q in found.questions if not q.answer))
    yield from _block("Answered", (f"{q.number}. {q.text} {q.answer}" for q in found.questions if q.answer))
    conflicts = "Changed by two clones at once; the last is in force until it is set again"
    yield from _block(conflicts, found.conflicts)
    yield from _block("Latest hops", map(_hop, found.hops[-_MAX_HOPS:]))


def _criterion(found: Criterion) -> str:
    proof = f"the check {found.check}" if found.check else found.evidence
    return f"{found.number}. {found.text} ({f'evidence: {proof}' if proof else 'no evidence'})"


def _hop(hop: Hop) -> str:
    return " ".join(filter(None, (hop.time, hop.action, hop.surface and f"({hop.surface})", f"by {hop.by}")))


def _step(step: Step) -> str:
    mark = _MARKS.get(step.state, f"[{step.state}]")
    return f"{mark} {step.number}. {step.text}" + (f" ({step.note})" if step.note else "")


def _block(title: str, rows: Iterable[str]) -> list[str]:
    lines = [f"  {row}" for row in rows]
    return [f"{title}:", *lines] if lines else []


def _text(lines: Iterable[str]) -> str:
    return "".join(escape_controls(line.replace("\n", " ")) + "\n" for line in lines)
