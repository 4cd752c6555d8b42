"""Syncs with a store in PostgreSQL. Clients take turns to write, and catch up while they wait."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Protocol, TypeVar, runtime_checkable

from stilltrue.journal import Event, Journal
from stilltrue.sharing import lines
from stilltrue.sharing.exchange import Exchange
from stilltrue.sharing.mirror import POSITION, VISITED, Mirror, TipFile
from stilltrue.sharing.model import Decide, Part, Synced, is_erased, is_held_back
from stilltrue.sharing.outgoing import Outgoing
from stilltrue.sharing.postgres import store
from stilltrue.sharing.postgres.store import Changes, EventStore, Pruned, change_number

_T = TypeVar("_T")
_UNCONFIRMED = "the last write may have been stored, and the next sync will tell; nothing was lost"


class _Written(NamedTuple):
    position: str
    decided: Sequence[Event]
    added: dict[int, bytes]
    removed: set[str]


@runtime_checkable
class Indexed(Protocol):
    """This is a part that derives a table on the server from its events."""

    def index(self, remote: "PostgresRemote", decided: Sequence[Event]) -> None:
        """Bring the table up to date. This is the last step of each sync's turn."""


class PostgresRemote:
    """A pull or a sync can be tried again after a failure at any point."""

    def __init__(
        self, store: EventStore, journal: Journal, parts: Sequence[Part], outgoing: Outgoing
    ) -> None:
        self._store, self._journal, self._parts, self._outgoing = store, journal, parts, outgoing
        self._mirror = Mirror(journal)
        self._exchange = Exchange(journal, parts, outgoing, read=self._read, search=store.pruned)
        self._pulled, self._is_tidy = 0, False
        self._unconfirmed: _Written | None = None
        """A write whose commit was sent, and may or may not have been stored."""

    @property
    def store(self) -> EventStore:
        return self._store

    def pull(self) -> Synced:
        def attempt() -> Synced:
            try:
                self._catch_up()
            except store.MISSING:
                self._load(Changes())
            return self._mirror.report(self._pulled)

        return self._run(attempt)

    def sync(self, decide: Decide = tuple, *, erase_history: bool = False) -> Synced:
        def attempt() -> Synced:
            try:
                return self._sync(decide, erase_history)
            except store.MISSING:
                store.create_schema(self._store.server)
                return self._sync(decide, erase_history)

        return self._run(attempt)

    def visit(self, step: Callable[[str], bool], prepare: Callable[[], object]) -> bool:
        """Take a turn without a pull, for a step that reads what it needs with `fetch`, and may `add` once.

        Return False, with nothing written, if the step does, or if only a sync will do: this clone has
        something to push, or the store has lost what it saw there. After a failure the step is run again.
        It is given the store's position. `prepare` runs just before the turn, for work that need not keep
        other clients waiting.
        """

        def attempt() -> bool:
            if not self._confirmed():
                try:
                    if not self._is_settled():
                        return False
                    prepare()
                    with self._store.turn():
                        self._store.check_owner()
                        seen = self._latest_seen()
                        position, has_seen = self._store.position_with(seen)
                        if (seen and not has_seen) or not step(position):
                            return False
                except (*store.MISSING, *store.FORBIDDEN):
                    self._unconfirmed = None
                    return False
                if not self._unconfirmed and position != seen:
                    self._mirror.put(VISITED, TipFile(position, 0), (), ())
            if self._unconfirmed:
                self._record_visit(self._unconfirmed)
            return True

        return self._run(attempt)

    def fetch(self, numbers: Iterable[int], position: str) -> bool:
        """In a visit, check and store those of these rows that this clone lacks. Return whether it did."""
        if lacking := self._mirror.lacking(map(_file_name, numbers)):
            self._load_rows(self._store.read([*map(_row_number, lacking)]), VISITED, position, set())
        return bool(lacking)

    def add(self, events: Sequence[Event], covered: Sequence[int]) -> tuple[list[int], str]:
        """In a visit, add events and delete the rows that they cover. Return their rows and the position."""
        added = self._store.replace(covered, self._outgoing.lines(events))
        self._unconfirmed = _Written(self._store.position(), events, added, {*map(_file_name, covered)})
        return list(added), self._unconfirmed.position

    def rows_of(self, id: str) -> list[int]:
        """Return the rows that hold an event, as far as this clone knows."""
        return [_row_number(name) for name in self._mirror.files_of(id)]

    @contextmanager
    def agreeing(self) -> Iterator[bool]:
        """In a sync's turn, show the journal as it will be after the commit.

        Yields whether it then holds nothing that the server lacks, since another process may have written.
        """
        with self._journal.writing() as db:
            db.execute("SAVEPOINT rehearsal")
            try:
                if self._unconfirmed:
                    self._record(self._unconfirmed)
                yield all(is_held_back(self._parts, event) for event in self._mirror.waiting())
            finally:
                if db.in_transaction:
                    db.execute("ROLLBACK TO rehearsal")

    def _is_settled(self) -> bool:
        """Return whether a sync would push nothing."""
        if not self._mirror.exists():
            with self._journal.writing():
                self._mirror.create()
                self._mirror.put(VISITED, TipFile("", 0), (), ())
        if not self._latest_seen():
            return self._mirror.is_empty() and not self._mirror.waiting()
        push = self._exchange.plan(set())
        return not push.events and not push.kept

    def _latest_seen(self) -> str:
        positions = filter(None, map(self._mirror.oid, (POSITION, VISITED)))
        return max(positions, key=change_number, default="")

    def _record_visit(self, written: _Written) -> None:
        mirror, rows = self._mirror, zip(written.added.items(), written.decided, strict=True)
        with self._exchange.recording(written.decided):
            for name in written.removed:
                mirror.remove(name)
            mirror.put_own([(_file_name(n), len(line), event.id) for (n, line), event in rows])
            mirror.put(VISITED, TipFile(written.position, 0), (), ())
            mirror.settle()

    def _confirmed(self) -> _Written | None:
        """Return the write whose answer was lost, if it has been stored after all."""
        if self._unconfirmed:
            # Only when we hold the store's lock is it certain that the lost transaction has ended.
            with self._store.turn():
                if not self._store.has(self._unconfirmed.position):
                    self._unconfirmed = None
        return self._unconfirmed

    def _run(self, attempt: Callable[[], _T]) -> _T:
        with self._journal.lock("sync"):
            self._pulled, self._is_tidy, self._unconfirmed = 0, False, None
            return self._store.server.retry(
                attempt, lambda: _UNCONFIRMED if self._unconfirmed else "nothing was lost"
            )

    def _sync(self, decide: Decide, erase_history: bool) -> Synced:
        if written := self._confirmed():
            return self._record(written)
        self._catch_up()
        if not self._is_tidy:
            for part in self._parts:
                part.tidy()
            self._is_tidy = True
        decided: Sequence[Event] = ()
        try:
            # Reading on while others have their turns leaves little to read in ours.
            with self._store.turn(meanwhile=self._catch_up):
                self._catch_up()
                decided = decide()
                self._unconfirmed = self._write(decided, erase_history)
                for part in self._parts:
                    if isinstance(part, Indexed):
                        part.index(self, decided)
        except store.FORBIDDEN:
            if decided or erase_history:
                raise
            return self._mirror.report(self._pulled)._replace(read_only=True)
        return self._record(self._unconfirmed) if self._unconfirmed else self._mirror.report(self._pulled)

    def _write(self, decided: Sequence[Event], erase_history: bool) -> _Written | None:
        store, push = self._store, self._exchange.plan(set())
        leaving = [*push.events, *decided]
        if erase_history:
            store.erase_pruned(None)
        else:
            store.keep_pruned(list(self._recoverable(push.dropped)))
            records = store.pruned_records(list({event.record for event in leaving}))
            store.erase_pruned([record for record in records if is_erased(self._parts, record)])
        if not leaving and not push.kept:
            return None
        added = store.replace([_row_number(name) for name in push.kept], self._outgoing.lines(leaving))
        return _Written(store.position(), decided, added, set(push.kept))

    def _recoverable(self, dropped: Sequence[bytes]) -> Iterator[Pruned]:
        """Yield the dropped lines that a tombstone lists under `covers`, since it may yet be undone."""
        by_record: dict[str, dict[str, bytes]] = {}
        for line in dropped:
            row = lines.parse(line)
            by_record.setdefault(lines.id_at(row, "record"), {})[lines.id_at(row, "id")] = line
        for record, found in by_record.items():
            lists = (event.data.get("covers") for event in self._journal.events(record))
            entries = (entry for each in lists if isinstance(each, list) for entry in each)
            listed = {lines.id_at(entry, "id") for entry in entries if isinstance(entry, dict)}
            if listed and not is_erased(self._parts, record):
                yield from (Pruned(id, record, line) for id, line in found.items() if id in listed)

    def _record(self, written: _Written) -> Synced:
        added = {_file_name(n): ("", line) for n, line in written.added.items()}
        position = {POSITION: (written.position, b"")}
        self._exchange.record_push(written.decided, added | position, written.removed)
        return self._mirror.report(self._pulled)._replace(pushed=len(added))

    def _catch_up(self) -> None:
        position, visited = map(self._mirror.oid, (POSITION, VISITED)) if self._mirror.exists() else ("", "")
        # A restore may have taken rows that a visit wrote, and kept all that was pulled before them.
        if position and visited and not self._store.has(visited):
            position = ""
        self._load(self._store.since(position))

    def _load(self, changes: Changes) -> None:
        self._mirror.create()
        rows = changes.rows
        if not changes.is_whole:
            rows = {**self._store.read([_row_number(name) for name in self._exchange.due()]), **rows}
            if not rows:
                return
        touched = self._mirror.files() if changes.is_whole else [VISITED, *map(_file_name, rows)]
        self._load_rows(rows, POSITION, changes.position, set(touched))

    def _load_rows(
        self, rows: Mapping[int, bytes | None], mark: str, position: str, touched: set[str]
    ) -> None:
        present = {_file_name(n): line for n, line in rows.items() if line is not None}
        files = {name: TipFile("", len(line)) for name, line in present.items()}
        files[mark] = TipFile(position, 0)
        contents = self._exchange.contents([*present.items(), (mark, b"")])
        for each in contents.values():
            each.problems[:] = (problem._replace(line=0) for problem in each.problems)
        self._pulled += self._exchange.load(files, contents, touched - files.keys())

    def _read(self, names: Sequence[str]) -> list[bytes]:
        found = self._store.read([_row_number(name) for name in names])
        return [found.get(_row_number(name), b"") for name in names]


def _file_name(n: int) -> str:
    return f"row {n}"


def _row_number(name: str) -> int:
    return int(name.removeprefix("row "))
