"""Syncs with a store in PostgreSQL. Clients take turns to write, and catch up while they wait."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from psycopg import errors

from stilltrue.journal import Event, Journal
from stilltrue.sharing import lines
from stilltrue.sharing.exchange import Exchange
from stilltrue.sharing.mirror import Mirror, TipFile
from stilltrue.sharing.model import Decide, Part, Synced, is_erased
from stilltrue.sharing.outgoing import Outgoing
from stilltrue.sharing.postgres import store
from stilltrue.sharing.postgres.store import Changes, EventStore, Pruned

_POSITION = "position"
"""The name of an empty file in the mirror whose oid says how far we have read. A pull from git removes it."""
_UNCONFIRMED = "the last write may have been stored, and the next sync will tell; nothing was lost"


class _Written(NamedTuple):
    position: str
    decided: Sequence[Event]
    added: dict[int, bytes]
    removed: set[str]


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

    def _run(self, attempt: Callable[[], Synced]) -> Synced:
        with self._journal.lock("sync"):
            self._pulled, self._is_tidy, self._unconfirmed = 0, False, None
            return self._store.server.retry(
                attempt, lambda: _UNCONFIRMED if self._unconfirmed else "nothing was lost"
            )

    def _sync(self, decide: Decide, erase_history: bool) -> Synced:
        if self._unconfirmed:
            # Only when we hold the store's lock is it certain that the lost transaction has ended.
            with self._store.turn():
                if self._store.has(self._unconfirmed.position):
                    return self._record(self._unconfirmed)
            self._unconfirmed = None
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
        except (errors.InsufficientPrivilege, errors.ReadOnlySqlTransaction):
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
        position = {_POSITION: (written.position, b"")}
        self._exchange.record_push(written.decided, added | position, written.removed)
        return self._mirror.report(self._pulled)._replace(pushed=len(added))

    def _catch_up(self) -> None:
        self._load(self._store.since(self._mirror.oid(_POSITION) if self._mirror.exists() else ""))

    def _load(self, changes: Changes) -> None:
        self._mirror.create()
        rows = changes.rows
        if not changes.is_whole:
            rows = {**self._store.read([_row_number(name) for name in self._exchange.due()]), **rows}
            if not rows:
                return
        present = {_file_name(n): line for n, line in rows.items() if line is not None}
        files = {name: TipFile("", len(line)) for name, line in present.items()}
        files[_POSITION] = TipFile(changes.position, 0)
        contents = self._exchange.contents([*present.items(), (_POSITION, b"")])
        for each in contents.values():
            each.problems[:] = (problem._replace(line=0) for problem in each.problems)
        touched = self._mirror.files().keys() if changes.is_whole else {_file_name(n) for n in rows}
        self._pulled += self._exchange.load(files, contents, touched - files.keys())

    def _read(self, names: Sequence[str]) -> list[bytes]:
        found = self._store.read([_row_number(name) for name in names])
        return [found.get(_row_number(name), b"") for name in names]


def _file_name(n: int) -> str:
    return f"row {n}"


def _row_number(name: str) -> int:
    return int(name.removeprefix("row "))
