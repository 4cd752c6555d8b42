"""Records what happens to a task: its steps and decisions, and resuming, re-anchoring and finishing it."""

from collections.abc import Sequence
from typing import Any

from stilltrue import screen
from stilltrue.base import clock, digests, fields
from stilltrue.base.words import plural
from stilltrue.citations import Target, anchor_from_json
from stilltrue.errors import InputError, StilltrueError, warn
from stilltrue.memory import drafts
from stilltrue.tasks import adrs, checkpoints, checks, current, issues, planning, snapshots, tables, views
from stilltrue.tasks.changes import TaskChanges
from stilltrue.tasks.history import log
from stilltrue.tasks.model import Commit, DriftError, Resumed, Signal
from stilltrue.tasks.record import Entry, Record, Seen, live
from stilltrue.tasks.signals import drift_or_why_not
from stilltrue.tasks.signals.inputs import DriftInputs
from stilltrue.tasks.store import TaskStore
from stilltrue.tasks.validation import MAX_FILES

KINDS = {"step": "steps", "criterion": "criteria", "decision": "decisions", "question": "questions"}
STEP_STATES = {"begin": "begun", "done": "done", "reset": "open"}
_MAX_NEW_COMMITS, _MAX_WAIVED = 50, 50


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
            advice = f"to do it again, run 'stilltrue task step reset {number}'"
            raise InputError(f"step {number} is already done; {advice}")
        changes = {key: planning.tidy(text) for key, text in changes.items()}
        new = old._replace(**changes)
        if new.state == "open" and old.state != "open":
            new = new._replace(resets=old.resets + 1)
        is_settled = new == old and f"{KINDS[kind]}: {old.text}" not in record.conflicts
        note = new.note if new.state == "dropped" else ""
        return record if is_settled else tasks.write(action, record, **{KINDS[kind]: [new]}, note=note)


def add(tasks: TaskStore, name: str, action: str, kind: str, text: str, **details: Any) -> Record:
    """Add an entry. If its text is already there, update that one with the details that are given."""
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
    workspace, (cites, (adr,)) = tasks.workspace.where(cites, [adr])
    tasks.get(name)
    if forbid:
        _check_pattern(forbid)
    with workspace.citations.checker() as checker:
        anchors = drafts.anchors(drafts.targets(cites, workspace.checkout, workspace.folder), checker)
        adr = adr and workspace.checkout.relative(adr, workspace.folder)
        if adr:
            why = adrs.ended(checker.tree, adr) if checker.tree.read(adr) else "there is no such file"
            if why:
                raise InputError(f"{adr} cannot back a decision: {why}")
    citations = tuple(fields.as_json(anchors, defaults=False))
    details = {"reason": planning.tidy(reason), "forbid": forbid, "adr": adr, "citations": citations}
    return add(tasks, name, "decide", "decision", text, **details)


def _check_pattern(forbid: str) -> None:
    import regex

    from stilltrue.citations import regexes

    try:
        if regexes.compiled(forbid).search(""):
            raise InputError("the forbidden pattern matches an empty line, and so would match any")
    except (regex.error, TimeoutError) as error:
        raise InputError(f"the forbidden pattern is not a usable regular expression: {error}") from None


def resume(
    tasks: TaskStore, record: Record, offline: bool, *, has_hopped: bool = False, by_name: bool = True
) -> Resumed:
    last = record.events[-1]
    is_hop = not last.mine or fields.optional(last.data, "agent", str, "") != tasks.workspace.agent
    if is_hop and not has_hopped:
        try:
            record = tasks.write("resume", record, hops=[checkpoints.hop(tasks, "resumed")])
        except StilltrueError as error:
            warn(f"this hop is not recorded: {error}")
    current.resume(tasks, record, by_name=by_name)
    inputs = DriftInputs.at(tasks, record, offline=offline)
    drift, mark, head = drift_or_why_not(inputs), checkpoints.commit_of(record), inputs.work.changes.head
    is_here = not mark or tasks.checkout.commit(mark)
    span = [head, f"^{mark}"] if mark else [head]
    new = log(tasks.checkout, f"-{_MAX_NEW_COMMITS}", *span) if head and is_here else []
    event = record.checkpoint
    return Resumed(
        views.task(tasks, record, resuming=True),
        clock.iso(event.time) if event else "",
        fields.optional(event.data, "note", str, "") if event else "",
        tuple(Commit(commit.id, commit.subject) for commit in new),
        tuple(checks.current_results(tasks, record, inputs.work)),
        drift,
    )


def anchor(tasks: TaskStore, record: Record, reason: str, since: str) -> Record:
    """Accept what the task relies on as it is now. That leaves its scope and its forbidden patterns alone."""
    state = record.state
    if not reason.strip():
        raise InputError("re-anchoring needs a reason; say why the plan still holds, or what was changed")
    commit = tasks.checkout.require_commit(since) if since else state.snapshot.commit
    before = drift_or_why_not(DriftInputs.at(tasks, record, offline=True)).signals
    issue = state.snapshot.issue
    criteria: tuple[Entry, ...] = ()
    try:
        if state.issue:
            now = issues.issue(tasks, state.issue)
            known = {entry.text for entry in state.criteria}
            criteria = planning.added(state.criteria, [text for text in now.criteria if text not in known])
            if issue != now.digest:
                before += (Signal("snapshot", "the issue's text has changed", (), ""),)
            issue = now.digest
    except StilltrueError as error:
        warn(f"the issue stays as it was last seen: {error}")
    decisions = [new for number, old in live(state.decisions) if (new := _recited(tasks, number, old)) != old]
    snapshot = snapshots.take(tasks, state, commit, issue)
    recited = {(each.text, each.repeat): each for each in decisions}
    every = tuple(recited.get((each.text, each.repeat), each) for each in state.decisions)
    moved = record._replace(state=state._replace(snapshot=snapshot, decisions=every))
    after = drift_or_why_not(DriftInputs.at(tasks, moved, offline=True)).signals
    accepted = [signal for signal in before if signal.message not in {each.message for each in after}]
    change = {"snapshot": snapshot, "criteria": criteria, "decisions": decisions}
    return tasks.write("anchor", record, **change, note=reason, signals=_messages(accepted))


def finish(tasks: TaskStore, record: Record, reason: str, offline: bool) -> Record:
    state = record.state
    if state.status == "done" and "status" not in record.conflicts:
        raise InputError(f"{state.name} is already done; 'stilltrue task reopen' undoes that")
    inputs = DriftInputs.at(tasks, record, final=True, offline=offline)
    found = drift_or_why_not(inputs).signals
    if found and not reason.strip():
        count = f"{plural(len(found), 'signal')} of drift"
        raise DriftError(f"{state.name} is not done: it has {count}; fix that, or give a reason", found)
    if left := [str(number) for number, step in live(state.steps) if step.state != "done"]:
        warn(f"these steps were not marked done: {', '.join(left)}")
    change = {"status": "done", "outputs": _outputs(inputs.work), **checkpoints.references(tasks, record)}
    record = tasks.write("done", record, **change, note=reason, signals=_messages(found))
    if tables.current(tasks.checkout) == state.name:
        current.leave(tasks)
    return record


def _recited(tasks: TaskStore, number: int, decision: Entry) -> Entry:
    citations = []
    with tasks.workspace.citations.checker() as checker:
        for each in decision.citations:
            now = checker.check(anchor_from_json(each))
            if now.status in ("valid", "unavailable"):
                citations.append(each)
                continue
            try:
                if now.status == "missing":
                    raise InputError(f"{now.cite} is gone")
                made = checker.make(Target.parse(now.cite, tasks.checkout, tasks.checkout.root))
                citations.append(fields.as_json(made, defaults=False))
            except InputError as error:
                advice = "decide it again with --cite, or drop it"
                warn(f"decision {number} keeps its signal, as {error}; {advice}")
                citations.append(each)
    return decision._replace(citations=tuple(citations))


def _outputs(work: TaskChanges) -> list[Seen]:
    try:
        paths = [path for path in work.made(work.changed) if path.isprintable() and not screen.find(path)]
    except InputError:
        return []
    seen = [Seen(path, snapshots.content(work.checkout, path)) for path in paths]
    most = MAX_FILES // 5
    return seen if len(seen) <= most else [*seen[:most], Seen("", digests.of_parts(seen[most:]))]


def _messages(found: Sequence[Signal]) -> list[str]:
    return [screen.mask(each.message.encode(errors="replace").decode())[:300] for each in found[:_MAX_WAIVED]]
