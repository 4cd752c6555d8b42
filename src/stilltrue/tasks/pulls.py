"""Publishes a task on its pull request, and rebuilds it from there."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from stilltrue.base import clock
from stilltrue.citations.concealing import without_quotes
from stilltrue.errors import InputError, StilltrueError, warn
from stilltrue.git import refs
from stilltrue.github import sections
from stilltrue.github.client import GitHub
from stilltrue.github.model import Commit, Pull
from stilltrue.github.sections import plain
from stilltrue.tasks import checkpoints, documents, issues, planning, snapshots, validation, views
from stilltrue.tasks.changes import HANDOFF
from stilltrue.tasks.history import TRAILER
from stilltrue.tasks.model import Task
from stilltrue.tasks.record import LISTS, Entry, Record, Run, State
from stilltrue.tasks.store import TaskStore

_TERMS = ("goal", "status", "scope", "watch", "require", "depends_on", "issue", "snapshot")
_MARKERS = 100
"""The characters that a section takes around its text, at most."""


def publish(tasks: TaskStore, record: Record, url: str) -> Record:
    with GitHub(tasks.checkout) as github:
        url = url or record.state.pull or github.pull_for(refs.branch(tasks.checkout))
        if not url:
            raise InputError("this branch has no open pull request; open one, or give its URL")
        pull = github.pull(url)
        record = _published_on(tasks, record, pull)
        change = checkpoints.references(tasks, record)
        if record.state.pull != pull.url:
            change["pull"] = pull.url
        if change:
            # A task that does not fit is refused before it is linked.
            sections.put(pull.body, _section(tasks, record, pull))
            record = tasks.write("publish", record, **change)
        seen = {sections.read(pull.body)}

        def revised(body: str) -> str:
            nonlocal record
            now = pull._replace(body=body)
            if sections.read(body) not in seen:
                record = _published_on(tasks, record, now)
            section = _section(tasks, record, now)
            seen.update((sections.read(body), section))
            return section

        github.write_section(pull.url, _section(tasks, record, pull), revised)
    return record


def _published_on(tasks: TaskStore, record: Record, pull: Pull) -> Record:
    """Include what the section adds, or a clone that is behind would take back what another has published."""
    if not (there := _document(pull, strict=False)):
        return record
    if there.state.name != record.state.name:
        raise InputError(f"{pull.url} shows the task '{there.state.name}'; delete that section to replace it")
    return _caught_up(tasks, record, there)


def rebuild(tasks: TaskStore, url: str, name: str) -> Record:
    with GitHub(tasks.checkout) as github:
        pull = github.pull(url)
        commits, checks = github.commits(pull), github.checks(pull)
    record = _task_of(tasks, pull, commits, name)
    run = partial(Run, code=checks.commit, time=clock.iso(clock.real()))
    reported = [run(issues.storable(e.name), e.state, required=e.required) for e in checks.results]
    reported += [run(f"({issues.storable(source)})", "unknown", required=True) for source in checks.unknown]
    branch, base = validation.plain_branch(pull.branch), validation.plain_branch(pull.base_branch)
    places = {"pull": pull.url, "branch": branch, "base": base}
    change = {key: value for key, value in places.items() if value != getattr(record.state, key)}
    new = [commit.id for commit in commits if commit.id not in record.state.commits]
    hops = [checkpoints.hop(tasks, "resumed from the pull request")]
    return tasks.write("resume", record, **change, commits=new, reported=reported, hops=hops)


def _task_of(tasks: TaskStore, pull: Pull, commits: tuple[Commit, ...], name: str) -> Record:
    """Find a pull request's task. Its author writes the section and trailers, so the journal comes first."""
    every = [each.state for each in tasks.every()]
    linked = [each.name for each in every if each.pull == pull.url]
    document = _document(pull, strict=not linked)
    if document and linked and document.state.name not in linked:
        warn(f"the section is ignored: it shows '{document.state.name}', and the journal has '{linked[0]}'")
        document = None
    if document and name and name != document.state.name:
        raise InputError(f"{pull.url} is for the task '{document.state.name}'; leave the name out")
    # A stacked pull request has the commits of the one below it.
    elsewhere = {each.name for each in every if each.pull not in ("", pull.url)}
    by_trailer = (each for each in _named_by(commits) if each not in elsewhere)
    by_issue = (each.name for each in every if not each.pull and each.issue and each.issue == pull.issue)
    candidates = (name, document.state.name if document else "", *linked, *by_trailer, *by_issue)
    name = next(filter(None, candidates), f"pr-{pull.number}")
    if not (record := tasks.find(name)):
        return documents.copy(tasks, document) if document else _start(tasks, name, pull, commits)
    if name in elsewhere:
        raise InputError(
            f"the task '{name}' belongs to {record.state.pull}; if it has moved to {pull.url}, "
            "say so with 'stilltrue task edit --task NAME --pr URL'"
        )
    return _caught_up(tasks, record, document) if document else record


def _caught_up(tasks: TaskStore, record: Record, document: documents.Document) -> Record:
    """Take progress and additions from a section. It changes nothing that the journal has settled."""
    if tasks.has(document.heads) or documents.is_erased(tasks, document):
        return record
    ours, theirs = record.state, document.state
    refused = [term for term in _TERMS if getattr(ours, term) != getattr(theirs, term)]
    taken: dict[str, Any] = {}
    for kind in LISTS:
        known = {(entry.text, entry.repeat): entry for entry in getattr(ours, kind)}
        pairs = [(known.get((new.text, new.repeat)), new) for new in getattr(theirs, kind)]
        if further := tuple(entry for old, new in pairs if (entry := _further(old, new))):
            taken[kind] = further
        if any(old and _is_weakened(old, new) for old, new in pairs):
            refused.append(kind)
    if refused:
        warn(
            f"the pull request shows the task with other {', '.join(refused)}, and the journal's are kept; "
            "'stilltrue sync' fetches changes that other clones have shared"
        )
    if not taken:
        return record
    updated = documents.copy(tasks, document._replace(state=ours._replace(**taken), data=taken))
    if updated.state != ours:
        warn(f"progress on {', '.join(taken)} was taken from the pull request; 'stilltrue task log' lists it")
    return updated


def _further(old: Entry | None, new: Entry) -> Entry | None:
    if not old:
        return new
    is_ahead = (old.state, new.state) in (("open", "begun"), ("open", "done"), ("begun", "done"))
    if not is_ahead or new.resets < old.resets:
        return None
    told = old._replace(state=new.state, by=new.by, note=new.note, answer=new.answer, evidence=new.evidence)
    return told._replace(check=old.check or new.check, resets=new.resets)


def _is_weakened(old: Entry, new: Entry) -> bool:
    rule, claimed = (
        (each.forbid, each.adr, without_quotes({"citations": each.citations})) for each in (old, new)
    )
    return old.state != "dropped" and (new.state == "dropped" or rule != claimed)


def _start(tasks: TaskStore, name: str, pull: Pull, commits: tuple[Commit, ...]) -> Record:
    """Start a task that has no section. The issue says what was asked, and the commits what is done."""
    issue = None
    try:
        issue = issues.issue(tasks, pull.issue) if pull.issue else None
    except StilltrueError as error:
        warn(f"the task has no criteria, as its issue could not be read: {error}")
    subjects = [issues.storable(each.message.partition("\n")[0]) for each in commits if len(each.parents) < 2]
    steps = planning.added((), list(filter(None, subjects))[-validation.MAX_ENTRIES // 2 :], repeats=True)
    state = State(
        validation.name(name),
        issue.title if issue else issues.storable(pull.title),
        issue.body if issue else issues.storable(sections.without(pull.body), validation.MAX_REQUEST),
        criteria=planning.added((), issue.criteria if issue else ()),
        steps=tuple(step._replace(state="done") for step in steps),
        issue=issue.url if issue else "",
        base=validation.plain_branch(pull.base_branch),
    )
    start = commits[0].parents[0] if commits and commits[0].parents else pull.base_commit
    state = state._replace(snapshot=snapshots.take(tasks, state, start, issue.digest if issue else ""))
    return tasks.write("start", name, **{key: value for key, value in state._asdict().items() if value})


def _named_by(commits: tuple[Commit, ...]) -> Iterator[str]:
    for commit in reversed(commits):
        lines = commit.message.strip().rpartition("\n\n")[2].split("\n") if "\n\n" in commit.message else []
        yield from (line.partition(": ")[2].strip() for line in lines if line.startswith(f"{TRAILER}: "))


def _document(pull: Pull, *, strict: bool) -> documents.Document | None:
    section = sections.read(pull.body)
    try:
        text = sections.unfenced(section, "json")
        if section and not text:
            raise InputError(f"the section of {pull.url} has lost its task; publish it again, or delete it")
        return documents.read(text, f"the task in {pull.url}") if text else None
    except InputError as error:
        if strict or isinstance(error, documents.NewerDocumentError):
            raise
        warn("the pull request's section is damaged, and is ignored; publishing writes it anew")
        return None


def _section(tasks: TaskStore, record: Record, pull: Pull) -> str:
    task = views.task(tasks, record)
    document = documents.written(HANDOFF, record, tasks.checkout)
    if task.issue:
        del document["request"]  # The issue has what was asked, and a description has little room.
    data = json.dumps(document, ensure_ascii=False, separators=(",", ":"))
    note = "stilltrue overwrites edits to this section. Resume with `stilltrue task resume --pr URL`."
    fenced = sections.fenced(data, "json")
    folded = f"<details><summary>The task, for programs</summary>\n\n{fenced}\n\n</details>"
    blocks = list(_blocks(task))
    whole = "\n\n".join((*blocks, folded, f"<sub>{note}</sub>"))
    if len(whole) + whole.count("\n") + len(sections.without(pull.body)) < sections.MAX_CHARACTERS - _MARKERS:
        return whole
    # The lists say for people what the folded part says again, and only that is needed to resume.
    return "\n\n".join((blocks[0], "The plan is too long to list here.", folded, f"<sub>{note}</sub>"))


def _blocks(task: Task) -> Iterator[str]:
    steps = task.steps
    yield f"### Task: {plain(task.name)}\n\n{plain(task.goal)}"
    if task.status == "done":
        yield "Done."
    elif steps:
        yield f"{sum(step.state == 'done' for step in steps)} of {len(steps)} steps are done."
    if task.scope:
        yield f"Scope: {plain(', '.join(task.scope))}"
    lists = {
        "Plan": [_box(s.state == "done", s.text, "begun" if s.state == "begun" else s.note) for s in steps],
        "Acceptance criteria": [
            _box(bool(c.evidence), c.text, c.evidence or (c.check and f"by the check {c.check}"))
            for c in task.criteria
        ],
        "Decisions": [f"- {plain(d.text)}{_aside(d.reason)}" for d in task.decisions],
        "Open questions": [f"- {plain(q.text)}" for q in task.questions if not q.answer],
    }
    yield from (f"**{title}**\n\n" + "\n".join(rows) for title, rows in lists.items() if rows)


def _box(ticked: bool, text: str, aside: str) -> str:
    return f"- [{'x' if ticked else ' '}] {plain(text)}{_aside(aside)}"


def _aside(text: str) -> str:
    return f" ({plain(text)})" if text else ""
