"""Runs transactions over the events, and keeps the derived tables in step with them."""

import _thread
import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, NoReturn, Protocol

from stilltrue import system
from stilltrue.base import budget, sqlite
from stilltrue.errors import OutsideError, warn
from stilltrue.journal import database
from stilltrue.journal.event import Event, in_causal_order

_COST_OF_AN_EVENT = 3
"""This is what each adds to a rebuild of the tables."""


class UnwritableError(OutsideError):
    """The journal is sound, but is busy, read-only or on a full disk."""


class Projection(Protocol):
    """Derives one part's tables from its events. The journal knows no event type itself."""

    name: str
    version: int
    """Raising it rebuilds the tables from the events."""

    def reset(self, db: sqlite3.Connection) -> None:
        """Create the tables, empty."""

    def update(self, db: sqlite3.Connection, events: Sequence[Event]) -> Collection[str]:
        """Bring one record's rows up to date, and return the ids of the events that later ones cover."""


class Journal:
    """The first write creates its SQLite file. Threads take turns, and processes use SQLite's locks."""

    def __init__(self, path: str, projections: Sequence[Projection], *, is_in_git: bool = True) -> None:
        """A journal in git's folder never makes the folders above its own, which may have been deleted."""
        self.path = path
        self._is_in_git = is_in_git
        self._projections = projections
        self._turn = _thread.RLock()
        self._db: sqlite.Connection | None = None
        self._identity: int | None = None

    def exists(self) -> bool:
        return self.path == database.IN_MEMORY or os.path.exists(self.path)

    def close(self) -> None:
        with self._turn:
            if self._db:
                self._db.close()
            self._db = None

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        """Open one consistent view of a journal that exists."""
        return self._transaction("BEGIN")

    def writing(self, *, wait: bool = True) -> AbstractContextManager[sqlite3.Connection]:
        """Run an exclusive read-decide-append step. It is on disk when the block ends, or not at all."""
        return self._transaction("BEGIN IMMEDIATE", wait=wait)

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Take turns with other processes at something long, without keeping them from writing."""
        with ExitStack() as held:
            try:
                held.enter_context(sqlite.lock(f"{self.path}.{name}"))
            except (sqlite3.OperationalError, OSError) as error:
                raise self._unwritable(error) from error
            yield

    def rows(self, query: str, *values: object) -> list[Any]:
        """Run a query. A journal that was never written to has no rows."""
        with self._turn:
            if self._db and self._db.in_transaction:
                return self._db.execute(query, sqlite.bindable(values)).fetchall()
            if not self.exists():
                return []
            # One statement has a consistent view without a transaction.
            with self._connected(writing=False) as db:
                return db.execute(query, sqlite.bindable(values)).fetchall()

    def has(self, id: str) -> bool:
        return bool(self.rows("SELECT 1 FROM events WHERE id = ?", id))

    def last_change(self) -> int:
        """Return a number that grows with every event that is added."""
        return sum(row[0] or 0 for row in self.rows("SELECT max(seq) FROM events"))

    def line_of(self, id: str) -> str:
        """Return an event as it is stored, or an empty string."""
        return "".join(row[0] for row in self.rows("SELECT line FROM events WHERE id = ?", id))

    def clear(self) -> None:
        """Drop everything, which only a journal that caches something else may do."""
        with self.writing() as db:
            db.execute("DELETE FROM events")
            self._rebuild(db, self._projections)

    def events(self, record: str) -> list[Event]:
        with self.reading() as db:
            return _events(db, record)

    def append(self, events: Iterable[Event], *, mine: bool = True) -> None:
        """Add events, skipping those that are already here, and drop the ones that they cover."""
        with self.writing() as db:
            records: dict[str, None] = {}
            for event in events:
                if db.execute(database.INSERT, (event.id, event.record, mine, event.line())).rowcount:
                    records[event.record] = None
            for record in records:
                self._project(db, self._projections, _events(db, record))

    def last_author(self) -> str:
        """Return who last wrote in this clone, which spares a read the cost of asking git."""
        with self.reading() as db:
            events = _read(db.execute("SELECT line, mine FROM events WHERE mine ORDER BY seq DESC LIMIT 1"))
        return events[0].author if events else ""

    def flush(self) -> None:
        """Empty the write-ahead log, where the text of dropped events would linger."""
        with self._turn, self._connected(writing=True) as db, _impatient(db, 2000):
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def _transaction(self, begin: str, *, wait: bool = True) -> Iterator[sqlite3.Connection]:
        with self._turn:
            if self._db and self._db.in_transaction:
                yield self._db
                return
            with self._connected(writing=begin != "BEGIN") as db:
                if wait:
                    db.execute(begin)
                else:
                    with _impatient(db, 250):
                        db.execute(begin)
                with db:
                    yield db
                if database.identity(self.path) != self._identity:
                    raise OutsideError(f"{self.path} was replaced while in use; run the command again")

    @contextmanager
    def _connected(self, *, writing: bool) -> Iterator[sqlite3.Connection]:
        """Yield the connection. One that was made for a full or read-only disk is not kept for long."""
        try:
            if self._db and self._db.frozen_at and (writing or self._is_overtaken()):
                self.close()
            yield self._connection(writing=writing)
        except (sqlite3.Error, sqlite.DamageError, OSError) as error:
            self._fail(error)
        finally:
            if self._db and self._db.is_exclusive:
                self.close()

    def _is_overtaken(self) -> bool:
        """Return whether the file has changed under a connection that takes no locks."""
        frozen_at = self._db and self._db.frozen_at
        return bool(frozen_at) and (not self.exists() or frozen_at != database.stamp(self.path))

    def _connection(self, *, writing: bool) -> sqlite3.Connection:
        # Since the last use, the file may have been replaced, or another release may have rebuilt its tables.
        if self._db and database.identity(self.path) == self._identity and not self._outdated(self._db):
            return self._db
        self.close()
        if self.path == database.IN_MEMORY:
            self._db = sqlite.in_memory(database.FORMAT)
            self._bring_up_to_date(self._db)
            return self._db
        if not self.exists():
            if not self._is_in_git:
                os.makedirs(os.path.dirname(self.path), mode=0o700, exist_ok=True)
            sqlite.create(self.path, database.FORMAT)
        self._identity = database.identity(self.path)
        self._db = db = database.connect(self.path)
        for aside in database.set_aside_files(self.path):
            warn(f"a damaged journal is set aside, with lost or forgotten text; when done, delete {aside}")
        try:
            self._bring_up_to_date(db)
        except sqlite3.OperationalError as error:
            if writing or not sqlite.cannot_write(error):
                raise
            # Another release built the tables, and a read must not need a write.
            before, copy = database.stamp(self.path), sqlite.in_memory(database.FORMAT, db)
            self.close()
            self._db, copy.frozen_at = copy, before
            self._bring_up_to_date(copy)
            copy.execute("PRAGMA query_only = ON")
        return self._db

    def _bring_up_to_date(self, db: sqlite3.Connection) -> None:
        if self._outdated(db):
            budget.spend(_COST_OF_AN_EVENT * db.execute("SELECT count(*) FROM events").fetchone()[0])
            db.execute("BEGIN IMMEDIATE")
            with db:
                self._rebuild(db, self._outdated(db))

    def _outdated(self, db: sqlite3.Connection) -> list[Projection]:
        built = dict(db.execute("SELECT name, version FROM projections"))
        return [part for part in self._projections if built.get(part.name) != part.version]

    def _rebuild(self, db: sqlite3.Connection, parts: Sequence[Projection]) -> None:
        for part in parts:
            part.reset(db)
            db.execute("REPLACE INTO projections VALUES (?, ?)", (part.name, part.version))
        # In the order in which the records arrived, as that is the order of the tables' rows.
        query = "SELECT record FROM events GROUP BY record ORDER BY min(seq)"
        for (record,) in db.execute(query).fetchall() if parts else []:
            self._project(db, parts, _events(db, record))

    def _project(self, db: sqlite3.Connection, parts: Sequence[Projection], events: list[Event]) -> None:
        for part in parts:
            for id in part.update(db, events):
                db.execute("DELETE FROM events WHERE id = ?", (id,))

    def _fail(self, error: Exception) -> NoReturn:
        # A file that changed under a reader with no locks can look damaged, and be sound.
        was_overtaken = self._is_overtaken()
        if self._db and sqlite.is_damage(error):
            self._db.close_cursors()
        if not isinstance(error, OSError):
            self.close()
        if not sqlite.is_damage(error):
            if isinstance(error, sqlite3.OperationalError | OSError):
                raise self._unwritable(error) from error
            raise error
        if was_overtaken:
            raise UnwritableError(f"{self.path} changed while it was read; run the command again") from error
        try:
            said = database.set_aside(self.path, self._identity)
        except (sqlite3.OperationalError, OSError) as failure:
            if system.is_in_use(failure):
                advice = "close the other programs that use it, and run the command again"
                raise UnwritableError(f"{self.path} is damaged and must be set aside; {advice}") from failure
            raise self._unwritable(failure) from failure
        raise OutsideError(said) from error

    def _unwritable(self, error: Exception) -> UnwritableError:
        reason = sqlite.explained(self.path, error, "nothing was changed")
        return UnwritableError(f"cannot use {self.path}: {reason}")


def _events(db: sqlite3.Connection, record: str) -> list[Event]:
    return _read(db.execute("SELECT line, mine FROM events WHERE record = ?", (record,)))


def _read(rows: Iterable[Sequence[Any]]) -> list[Event]:
    try:
        return in_causal_order([Event.from_line(row[0], row[1]) for row in rows])
    except (ValueError, KeyError, TypeError) as error:
        raise sqlite.DamageError("an event cannot be read") from error
    except sqlite3.OperationalError as error:
        if "decode" in str(error):
            raise sqlite.DamageError("an event is not text") from error
        raise


@contextmanager
def _impatient(db: sqlite3.Connection, milliseconds: int) -> Iterator[None]:
    db.execute(f"PRAGMA busy_timeout = {milliseconds}")
    try:
        yield
    finally:
        db.execute(f"PRAGMA busy_timeout = {int(database.FORMAT.wait_seconds * 1000)}")
