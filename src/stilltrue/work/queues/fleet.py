"""Decides claims and their ends in PostgreSQL, without a pull.

The server's index picks the items, and only their events are fetched. Those are checked like any that are
pulled, the decision is made from them, and an index that disagrees with them is built again. Each method
returns None if only a sync will do. That also brings the index up to date.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from stilltrue.errors import InputError
from stilltrue.journal import Event
from stilltrue.sharing import lines
from stilltrue.sharing.postgres.remote import PostgresRemote
from stilltrue.work.queues import events, indexing, rows
from stilltrue.work.queues.events import EXTEND, ItemState
from stilltrue.work.queues.index import Entry, Index
from stilltrue.work.queues.model import FailedItem, QueueReport
from stilltrue.work.queues.rows import ItemEvents
from stilltrue.workspace import Workspace

_T = TypeVar("_T")
_Item = tuple[str, str]
Decide = Callable[[Mapping[_Item, ItemEvents]], tuple[Sequence[Event], _T]]
"""It is given the events of some items, by queue and text, and returns new events and an answer."""


class _NeedsSyncError(Exception):
    """The step needs events that the index does not lead to."""


class _WrongIndexError(_NeedsSyncError):
    """The index disagrees with the events."""


class _Decision(NamedTuple, Generic[_T]):
    seen: Mapping[_Item, ItemEvents]
    answer: _T
    added: list[Event]
    """The events to store, at most one for each item."""
    states: list[ItemState]
    """The state in which each of them leaves its item."""
    covered: list[str]
    """The ids of the heartbeats that they replace."""


class Fleet:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._sources: dict[int, dict[str, Any]] = {}
        """The adds that were last read, since one holds the items of many claims."""

    def close(self) -> None:
        self._sources.clear()

    def on_free(self, queue: str, count: int, decide: Decide[_T]) -> _T | None:
        """Decide on the next items to claim."""

        def step(turn: _Turn) -> _T:
            entries = turn.items(queue, turn.index.free(queue, count))
            turn.fetch(entries)
            return turn.store(entries, _decision(self._read(entries), decide))

        return self._visit(step)

    def on_named(self, items: Sequence[_Item], decide: Decide[_T]) -> _T | None:
        """Decide on items that have been claimed."""
        keys = {item: events.record_of(*item) for item in items}
        decision: _Decision[_T]

        def prepare() -> None:
            nonlocal decision
            decision = _decision(self._read(keys), decide)

        def step(turn: _Turn) -> _T:
            found = turn.index.named(list(keys.values()))
            # Only the whole journal tells an item that was erased from one that was never added.
            if len(found) < len(keys):
                raise _NeedsSyncError
            entries = {item: found[key] for item, key in keys.items()}
            # Usually nobody else has touched the items, and what was decided before the turn stands.
            if turn.fetch(entries):
                prepare()
            return turn.store(entries, decision)

        return self._visit(step, prepare)

    def report(self, queue: str) -> QueueReport | None:
        def step(turn: _Turn) -> QueueReport:
            counts, entries = turn.index.counts(queue), turn.items(queue, turn.index.errors(queue))
            turn.fetch(entries)
            _compare(entries, seen := self._read(entries))
            errors = tuple(
                FailedItem(item, rows.EXPIRED if now.state == "last" else now.error, now.attempts)
                for (_, item), (_, _, now) in seen.items()
            )
            todo, claimed, done = (counts.get(state, 0) for state in ("todo", "claimed", "done"))
            return QueueReport(queue, sum(counts.values()), todo, claimed, done, errors)

        return self._visit(step)

    def _read(self, items: Iterable[_Item]) -> dict[_Item, ItemEvents]:
        with self._workspace.journal.reading() as db:
            return {item: rows.events_of(db, *item) for item in items}

    def _visit(self, step: "Callable[[_Turn], _T]", prepare: Callable[[], object] = tuple) -> _T | None:
        remote, answer = self._workspace.remote("postgres"), None
        assert isinstance(remote, PostgresRemote)

        def attempt(position: str) -> bool:
            nonlocal answer
            turn = _Turn(remote, position, self._sources)
            if not indexing.is_current(remote.store, turn.index, position):
                return False
            try:
                answer = step(turn)
            except _NeedsSyncError as error:
                if isinstance(error, _WrongIndexError):
                    turn.index.move_to("")
                self._sources.clear()
                return False
            return True

        with self._workspace.journal.lock("work"):
            return answer if remote.visit(attempt, prepare) else None


class _Turn:
    def __init__(self, remote: PostgresRemote, position: str, sources: dict[int, dict[str, Any]]) -> None:
        self._remote, self._position, self._sources = remote, position, sources
        self.index = Index(remote.store)

    def items(self, queue: str, entries: Sequence[Entry]) -> dict[_Item, Entry]:
        """Find the text of each entry's item. It must match the entry's digest, and pass the screen."""
        sources, wanted = self._sources, {entry.source for entry in entries}
        for n in sources.keys() - wanted:
            del sources[n]
        for n, data in self._remote.store.read(sorted(wanted - sources.keys())).items():
            sources[n] = lines.parse_row(data)
        found = {}
        for entry in entries:
            source = sources.get(entry.source, {})
            try:
                item = source["items"][rows.place(entry.added)[1]] if "items" in source else source["item"]
                events.screen_item("an item", item)
            except (LookupError, TypeError, ValueError, InputError):
                raise _WrongIndexError from None
            if source.get("queue") != queue or events.record_of(queue, item) != entry.key:
                raise _WrongIndexError
            found[queue, item] = entry
        return found

    def fetch(self, entries: Mapping[_Item, Entry]) -> bool:
        """Store those of the items' events that the journal lacks, and return whether there were any."""
        return self._remote.fetch((n for entry in entries.values() for n in entry.rows), self._position)

    def store(self, entries: Mapping[_Item, Entry], decision: _Decision[_T]) -> _T:
        """Add a decision's events to the log, and take them into the index."""
        _compare(entries, decision.seen)
        if decision.added:
            covered = {n for id in decision.covered for n in self._remote.rows_of(id)}
            numbers, position = self._remote.add(decision.added, sorted(covered))
            changed = (entries[event.data["queue"], event.data["item"]] for event in decision.added)
            self.index.put(
                entry.at(now, [*(kept for kept in entry.rows if kept not in covered), n])
                for entry, now, n in zip(changed, decision.states, numbers, strict=True)
            )
            self.index.move_to(position)
        return decision.answer


def _decision(seen: Mapping[_Item, ItemEvents], decide: Decide[_T]) -> _Decision[_T]:
    made, answer = decide(seen)
    decision = _Decision(seen, answer, [], [], [])
    for event in made:
        own = [*seen[event.data["queue"], event.data["item"]].events, events.plain(event)]
        needless = events.needless_heartbeats(own) if own[-1].type == EXTEND else []
        if event.id not in needless:
            decision.added.append(event)
            decision.states.append(events.replay(own))
            decision.covered.extend(needless)
    return decision


def _compare(entries: Mapping[_Item, Entry], seen: Mapping[_Item, ItemEvents]) -> None:
    """Raise unless the index and the journal agree on these items."""
    for item, entry in entries.items():
        generation, _, now = seen[item]
        # An erasure that this clone has not pulled gave the item another record.
        if entry.record != (events.record_of(*item, generation) if generation else entry.key):
            raise _NeedsSyncError
        if (entry.state, entry.until, entry.shared) != (now.state, now.until, now.shared):
            raise _WrongIndexError
