"""Replays a task's events into its state, with no I/O. An event holds the part that it changes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from stilltrue.base import digests, fields
from stilltrue.journal import Event, ancestors
from stilltrue.journal.event import FORMAT
from stilltrue.work.tombstones import is_tombstone

START, CHECK, CHECKPOINT, COPY = "task.start", "task.check", "task.checkpoint", "task.copy"
LISTS = ("criteria", "steps", "decisions", "questions")
STATES = ("open", "begun", "done", "dropped")
"""Of two concurrent changes to an entry, the one further along stands, so that no step is done twice."""
SETS = ("commits", "runs", "hops")
"""The fields that events only add to."""
MAX_GENERATIONS = 10_000
_CONTESTED = ("goal", "status", "scope", "watch", "require", "depends_on", "base", "issue", "pull")


class Entry(NamedTuple):
    """This is a criterion, step, decision or question. Its text and `repeat` tell it from the others."""

    text: str
    state: str = "open"
    repeat: int = 0
    by: str = ""
    note: str = ""
    reason: str = ""
    answer: str = ""
    evidence: str = ""
    check: str = ""
    forbid: str = ""
    adr: str = ""
    citations: tuple[dict, ...] = ()  # type: ignore[type-arg]
    resets: int = 0
    """How often a step was reset. It tells a document that is out of date from one that did it again."""


class Seen(NamedTuple):
    name: str
    digest: str = ""
    """The digest is empty if the file was not there."""


class Snapshot(NamedTuple):
    """This is what a task relies on, as it was when the task began or was last anchored."""

    commit: str = ""
    """Changes count from here. Empty in a repository with no commit."""
    time: str = ""
    base: tuple[str, ...] = ()
    """The tips of the base branch."""
    files: tuple[Seen, ...] = ()
    issue: str = ""
    dependencies: tuple[Seen, ...] = ()


class Hop(NamedTuple):
    """A task left a surface, or arrived at one."""

    time: str
    action: str
    surface: str = ""
    by: str = ""
    branch: str = ""
    commit: str = ""


class Run(NamedTuple):
    name: str
    state: str
    code: str = ""
    """The id of the tree that it ran on, or on GitHub of the commit."""
    command: str = ""
    """A digest."""
    required: bool = False
    time: str = ""
    leftovers: tuple[str, ...] = ()
    """Untracked files that checks make, such as a report, which are no part of the code."""


class State(NamedTuple):
    name: str = ""
    goal: str = ""
    request: str = ""
    status: str = "open"
    criteria: tuple[Entry, ...] = ()
    steps: tuple[Entry, ...] = ()
    decisions: tuple[Entry, ...] = ()
    questions: tuple[Entry, ...] = ()
    scope: tuple[str, ...] = ()
    watch: tuple[str, ...] = ()
    require: tuple[str, ...] = ()
    depends_on: tuple[str, ...] = ()
    issue: str = ""
    pull: str = ""
    branch: str = ""
    base: str = ""
    commits: tuple[str, ...] = ()
    runs: tuple[str, ...] = ()
    hops: tuple[Hop, ...] = ()
    snapshot: Snapshot = Snapshot()
    outputs: tuple[Seen, ...] = ()
    """The files that it had changed when it was done."""
    reported: tuple[Run, ...] = ()
    """The pull request's checks, as last read."""


class Record(NamedTuple):
    state: State
    events: Sequence[Event] = ()
    """The events that later ones build on, which is all but checks."""
    results: tuple[Run, ...] = ()
    """The results of checks, oldest first."""
    conflicts: Mapping[str, list[str]] = {}
    """For a field or entry that was changed concurrently, every value. The last is in force."""
    generation: int = 0
    """How many times a task of this name had been erased before this one."""

    @property
    def heads(self) -> list[str]:
        return sorted({e.id for e in self.events} - {parent for e in self.events for parent in e.parents})

    @property
    def checkpoint(self) -> Event | None:
        return next((event for event in reversed(self.events) if event.type == CHECKPOINT), None)


def id_of(name: str, generation: int = 0) -> str:
    """Return a task's id. It is the same in every clone, so two that start one name at once merge."""
    return digests.of_parts("task", name, generation) if generation else digests.of_parts("task", name)


def identity(event: Event) -> tuple[str, int] | None:
    """Return the name and generation of the task, if this event gives them.

    A later generation has both in `again`, and no `name`, since version 0.1.0 would refuse that.
    """
    name, generation = event.data.get("name"), 0
    if isinstance(again := event.data.get("again"), dict):
        name, generation = again.get("name"), again.get("generation", 0)
    if isinstance(name, str) and type(generation) is int and 0 <= generation < MAX_GENERATIONS:
        return (name, generation) if id_of(name, generation) == event.record else None
    return None


def live(entries: Sequence[Entry]) -> list[tuple[int, Entry]]:
    """Return the entries that are not dropped, with their numbers, which dropping one does not change."""
    return [(number, entry) for number, entry in enumerate(entries, 1) if entry.state != "dropped"]


def is_every_step_done(state: State) -> bool:
    return {step.state for _, step in live(state.steps)} == {"done"}


def is_known(event: Event) -> bool:
    return event.format <= FORMAT and event.type.startswith("task.")


def restarted(events: Sequence[Event]) -> list[Event]:
    """Return an erased record's events that belong to a task which another clone started unknowingly."""
    ends = list(filter(is_tombstone, events))
    erased_at = max(end.id for end in ends)
    erased = {id for end in ends for id in end.parents}
    kept: dict[str, Event] = {}
    for event in filter(is_known, events):
        # One who erased only a copy has not named the start that it was made from.
        is_new_start = event.type == START and event.id not in erased and (erased or event.id > erased_at)
        if (is_new_start and identity(event)) or (event.parents and kept.keys() >= set(event.parents)):
            kept[event.id] = event
    return list(kept.values())


def results_of(event: Event) -> list[Run]:
    return [fields.record(Run, each) for each in fields.list_of(event.data, "results", dict)]


def replay(every: Sequence[Event]) -> Record | None:
    """Replay events in causal order. Return None until the task's start or a copy has arrived."""
    known = list(filter(is_known, every))
    events = [event for event in known if event.type != CHECK]
    merge, ids = _Merge(events), {event.id for event in events}
    has_start = any(event.type == START for event in events)
    for event in events:
        change, copied = event.data, fields.list_of(event.data, "copies", str)
        # A copy stands in for events that this clone lacks, and gives way once they are here.
        if copied and ids.issuperset(copied):
            change = {}
        merge.take(event, change, only_progress=has_start and change.get("unchecked") is True)
    checks = sorted((event for event in known if event.type == CHECK), key=lambda event: event.id)
    state, generation = merge.state(), 0
    if again := next(filter(None, (identity(event) for event in events if "again" in event.data)), None):
        state, generation = state._replace(name=again[0]), again[1]
    results = tuple(run for event in checks for run in results_of(event))
    return Record(state, events, results, merge.conflicts, generation) if state.name and state.goal else None


class _Merge:
    def __init__(self, events: Sequence[Event]) -> None:
        self._events = events
        self._heads: set[str] = set()
        self._seen: set[str] | None = None
        """What the current event's author knew of, unless that was everything."""
        self._values: dict[str, Any] = {}
        self._entries: dict[str, dict[tuple[str, int], Entry]] = {name: {} for name in LISTS}
        self._writers: dict[object, set[str]] = {}
        self.conflicts: dict[str, list[str]] = {}

    def take(self, event: Event, data: fields.Json, only_progress: bool) -> None:
        """Apply an event. An unchecked copy brings `only_progress`, as anyone may have edited a document."""
        self._seen = None if self._heads.issubset(event.parents) else ancestors(event, self._events)
        self._heads = self._heads.difference(event.parents) | {event.id}
        change = fields.record(State, data)
        for name in LISTS if only_progress else State._fields:
            value = getattr(change, name)
            if name in LISTS:
                for entry in value:
                    self._entry(name, self._as_progress(name, entry) if only_progress else entry, event)
            elif name in SETS:
                self._values[name] = tuple(dict.fromkeys((*self._values.get(name, ()), *value)))
            elif name in data:
                self._field(name, value, event)

    def state(self) -> State:
        return State(**self._values, **{name: tuple(each.values()) for name, each in self._entries.items()})  # type: ignore[arg-type]

    def _field(self, name: str, value: object, event: Event) -> None:
        if self._supersedes(name, event):
            self.conflicts.pop(name, None)
        elif name == "snapshot":
            # The earlier one hides less.
            return
        elif name in _CONTESTED and value != self._values[name]:
            self.conflicts[name] = [*self.conflicts.get(name, [shown(self._values[name])]), shown(value)]
        self._values[name] = value

    def _entry(self, name: str, entry: Entry, event: Event) -> None:
        key, entries = (entry.text, entry.repeat), self._entries[name]
        label, old = f"{name}: {entry.text}", entries.get(key)
        if (self._supersedes((name, key), event) and event.type != COPY) or not old:
            self.conflicts.pop(label, None)
        elif _rank(old) > _rank(entry) or (event.type == COPY and old.resets > entry.resets):
            return
        elif event.type != COPY and _rank(old) == _rank(entry):
            sides = [each.answer or each.forbid for each in (old, entry)]
            if all(sides) and sides[0] != sides[1]:
                self.conflicts[label] = sides
        entries[key] = entry

    def _as_progress(self, name: str, entry: Entry) -> Entry:
        old = self._entries[name].get((entry.text, entry.repeat))
        if name == "decisions" or entry.state == "dropped":
            return old or entry._replace(state="open")
        return entry._replace(check=old.check) if old and old.check else entry

    def _supersedes(self, what: object, event: Event) -> bool:
        """Return whether the event's author knew of every earlier change to something."""
        unseen = set() if self._seen is None else self._writers.get(what, set()) - self._seen
        self._writers[what] = unseen | {event.id}
        return not unseen


def shown(value: Any) -> str:
    return (value if isinstance(value, str) else ", ".join(value)) or "none"


def _rank(entry: Entry) -> int:
    return STATES.index(entry.state) if entry.state in STATES else 0
