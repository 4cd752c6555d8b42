"""Does what every `forget` of a task or of work state does, whatever it erases."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from stilltrue.base import clock, digests
from stilltrue.errors import InputError, warn
from stilltrue.git import WorkTree
from stilltrue.journal import Event, Journal
from stilltrue.sharing import history, lines
from stilltrue.sharing.model import OUTBOX
from stilltrue.work import tombstones, transactions
from stilltrue.workspace import Workspace

_PARTS_IN_A_MARK = 5000


class Erased(NamedTuple):
    count: int  # type: ignore[assignment]
    """How many tasks, checkpoint writes, items or points were erased."""
    remains: tuple[str, ...] = ()
    """Where the text is still to be found, and what to do about it."""
    purged: bool = False


class Erasure(NamedTuple):
    count: int  # type: ignore[assignment]
    records: Sequence[str] = ()
    """The records to erase."""
    events: Sequence[Event] = ()
    """The marks to store, and copies of what is kept from those records."""
    remains: Sequence[str] = ()
    keeps_equal: bool = False
    """Something equal stays, so history reveals nothing, and the same command would erase that too."""


def erase(workspace: Workspace, plan: Callable[[], Erasure], *, purge: bool, shared: bool = False) -> Erased:
    # A tombstone also covers what other clones wrote unseen, so no record is an agent's alone.
    if workspace.agent:
        raise InputError("only a person can erase this; tell the user what should go, and why")
    journal = workspace.journal
    if not transactions.has_journal(workspace, pull=shared):
        raise InputError("nothing is stored in this clone; 'stilltrue sync' fetches what others have shared")
    with journal.lock("work"), journal.writing():
        erasure = plan()
        in_history = history.what_remains(journal, erasure.records, "run the same command with --purge")
        remains = [*erasure.remains, *_in_outbox(workspace, erasure.records)]
        _store(workspace, erasure)
    journal.flush()
    if in_history and not purge and not erasure.keeps_equal:
        remains.append(in_history)
    for place in remains:
        warn(place)
    if purge:
        return Erased(erasure.count, tuple(remains), history.purge(journal, workspace.remote))
    if shared:
        workspace.remote().sync()
    return Erased(erasure.count, tuple(remains))


def erase_late(workspace: Workspace, plan: Callable[[], Erasure]) -> None:
    """Finish a person's erasure, when it meets events that its author had not seen."""
    with workspace.journal.writing():
        erasure = plan()
        _store(workspace, erasure)
    if erasure.records:
        workspace.journal.flush()


def tombstone(
    workspace: Workspace, record: str, of: str = "event", seen: Sequence[Event] = (), **more: object
) -> Event:
    return Event.new(tombstones.TYPE, record, seen, clock.real(), workspace.author, {"of": of, **more})


def copy(event: Event, record: str, **change: object) -> Event:
    """Return what is kept of an event that holds many things, under its author's name and with its age."""
    id = event.id[:11] + os.urandom(7).hex()
    return Event.from_json({**event.data, "id": id, "record": record, "as_of": _age(event), **change})


class Marks:
    """Says what has been erased under the name of one queue, key or series, and when.

    Their events are spread over many records, and another clone may hold some that the eraser never saw.
    A mark is a tombstone, in a record named by a digest, that lets any clone recognise those.
    """

    def __init__(self, journal: Journal, kind: str, name: str) -> None:
        self._kind = kind
        self.record = digests.of_parts("erased", kind, name)
        found = sorted(filter(tombstones.is_tombstone, journal.events(self.record)), key=lambda mark: mark.id)
        self.latest = max((mark.id for mark in found), default="")
        self.whole = max((mark.id for mark in found if "parts" not in mark.data), default="")
        """The id of the latest mark that erased everything under the name."""
        self._parts: dict[str, str] = {}
        for mark in found:
            if isinstance(parts := mark.data.get("parts"), list):
                self._parts.update((part, mark.id) for part in parts if isinstance(part, str))

    def covers(self, event: Event, part: object = None) -> bool:
        """Return whether an event, or one item or point in it, was written before it was erased."""
        age = _age(event)
        if age < self.whole:
            return True
        return age < self.latest and age < self._parts.get(digests.of_parts(self.record, part), "")

    def after(self, event: Event) -> Event:
        """Make a new event count as later than these marks even if this machine's clock is behind."""
        if event.id > self.latest:
            return event
        return event._replace(data={**event.data, "as_of": self.latest})

    def new(self, workspace: Workspace, parts: Iterable[object] | None = None) -> list[Event]:
        """Return marks for some items or points, or for everything. There is always at least one."""
        if parts is None:
            return [tombstone(workspace, self.record, self._kind)]
        erased = [digests.of_parts(self.record, part) for part in parts]
        return [
            tombstone(workspace, self.record, self._kind, parts=erased[first : first + _PARTS_IN_A_MARK])
            for first in range(0, max(len(erased), 1), _PARTS_IN_A_MARK)
        ]


def has_mark(events: Sequence[Event], kind: str) -> bool:
    return any(tombstones.is_tombstone(event) and event.data.get("of") == kind for event in events)


def _store(workspace: Workspace, erasure: Erasure) -> None:
    marked = {event.record for event in erasure.events}
    ends = [tombstone(workspace, record) for record in dict.fromkeys(erasure.records) if record not in marked]
    workspace.journal.append([*erasure.events, *ends])


def _age(event: Event) -> str:
    """Ids start with the time, so they can be compared."""
    as_of = event.data.get("as_of")
    return as_of if isinstance(as_of, str) else event.id


def _in_outbox(workspace: Workspace, records: Sequence[str]) -> list[str]:
    tree, wanted = WorkTree(workspace.checkout), set(records)
    for path in tree.beside(f"{OUTBOX}/"):
        file = tree.read(path)
        for _, line in lines.numbered(file.data if file else b""):
            if lines.record_of(line, lines.parse(line)) in wanted:
                advice = "'stilltrue sync --leave' takes it out of those files"
                return [f"the text is also in {OUTBOX}, and in any commit of it; {advice}"]
    return []


class SharedRecords:
    """Takes part in a sync for events that are checked on the way in, and erased by a tombstone."""

    def __init__(
        self, check: Callable[[Event], object], arrived: Callable[[Sequence[Event]], object]
    ) -> None:
        self._check, self._arrived = check, arrived

    def check(self, event: Event) -> None:
        self._check(event)

    def holds_back(self, event: Event) -> bool:
        return False

    def has_erased(self, record: str) -> bool:
        """Memory answers for every record, since the tombstone is of its type."""
        return False

    def lacks(self, record: str) -> set[str]:
        return set()

    def arrived(self, events: Sequence[Event]) -> None:
        self._arrived(events)

    def tidy(self) -> None:
        pass
