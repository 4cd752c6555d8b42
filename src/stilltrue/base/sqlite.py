"""Creates and opens every SQLite database of ours, and explains why one failed."""

import errno
import gc
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from stilltrue import system
from stilltrue.base import files, textfile
from stilltrue.base.records import NamedTuple
from stilltrue.errors import OutsideError

LONG_WAIT_SECONDS = 120


class Format(NamedTuple):
    """Says what one kind of database holds, and how it is opened."""

    version: int
    tables: str
    """The statements that create its tables."""
    settings: str
    """The `PRAGMA` statements that each connection runs."""
    wait_seconds: float = LONG_WAIT_SECONDS
    """How long a connection waits for another process's lock."""
    is_private: bool = False
    """Whether the file can be read by its owner alone."""


class DamageError(Exception):
    """The database is damaged in a way that SQLite itself does not notice."""


class NewerFormatError(OutsideError):
    """A later release wrote the database, so this one must leave it alone."""


class Connection(sqlite3.Connection):
    """Any thread may use it, and it begins no transaction by itself."""

    is_exclusive = False
    """Whether it keeps all other processes out, in which case it must be closed soon."""
    frozen_at: object = None
    """If set, it takes no locks and sees no changes, and is good only while the file has this stamp."""

    def close_cursors(self) -> None:
        """Close the cursors that an error's frames still hold, as each keeps the file open after `close`."""
        for each in gc.get_referrers(self):
            if isinstance(each, sqlite3.Cursor):
                each.close()


def create(path: str, format: Format) -> None:
    """Create a database unless it exists. It appears whole, so `connect` can tell a blank file for damage."""
    with lock(path):
        if not os.path.lexists(path):
            replace(path, format)


def replace(path: str, format: Format, fill: Callable[[Connection], object] | None = None) -> None:
    """Put a new database in the place of any that is at `path`. No other process may do so at once."""
    fresh = f"{path}.new"
    remove(fresh)
    if format.is_private:
        _create_private(fresh)
    with closing(raw(fresh)) as db:
        db.executescript(f"BEGIN; {_schema(format)}")
        if fill:
            fill(db)
        db.commit()
        db.execute("PRAGMA journal_mode = WAL")
    # A log whose database is gone would be replayed into the new one.
    _remove_files(f"{path}-wal", f"{path}-shm")
    files.replace(fresh, path)


def connect(path: str, format: Format, *, frozen: bool = False, exclusive: bool = False) -> Connection:
    """Open a database that `create` made.

    A `frozen` connection reads the file alone, for where no log can be created beside it. An `exclusive` one
    keeps the log's index in memory, for where the disk has no room for it.
    """
    # Two processes that waited to be the sole user would each hold what the other waits for.
    wait_seconds = 0 if exclusive else format.wait_seconds
    with ExitStack() as on_failure:
        db = raw(path, "immutable=1" if frozen else "mode=rw", wait_seconds)
        on_failure.callback(db.close)
        if exclusive:
            db.is_exclusive = True
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
        if _checked_version(db, path, format) == 0:
            raise DamageError("it has no tables")
        db.executescript(format.settings)
        on_failure.pop_all()
    return db


def connect_or_create(path: str, format: Format) -> Connection:
    """Open a database, and give it its tables if it has none. They must say `IF NOT EXISTS`."""
    files.make_folders(os.path.dirname(path))
    if format.is_private and not os.path.exists(path):
        _create_private(path)
    with ExitStack() as on_failure:
        db = raw(path, wait_seconds=format.wait_seconds)
        on_failure.callback(db.close)
        version = _checked_version(db, path, format)
        db.executescript(format.settings)
        if version == 0:
            db.executescript(f"BEGIN IMMEDIATE; {_schema(format)} COMMIT")
        on_failure.pop_all()
    return db


def in_memory(format: Format, source: sqlite3.Connection | None = None) -> Connection:
    """Return a new database that needs no disk, or a copy of `source`."""
    db = raw(":memory:", "mode=memory")
    if source:
        source.backup(db)
    else:
        db.executescript(_schema(format))
    return db


def raw(path: str, options: str = "mode=rwc", wait_seconds: float = LONG_WAIT_SECONDS) -> Connection:
    """Open a file without asking what it holds."""
    escaped = path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    return sqlite3.connect(
        f"file:{escaped}?{options}",
        timeout=wait_seconds,
        isolation_level=None,
        check_same_thread=False,
        factory=Connection,
        uri=True,
    )


@contextmanager
def writing(db: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    """Run a block as one transaction that keeps other writers out, or as part of the one that is open."""
    if db.in_transaction:
        yield db
        return
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield db


@contextmanager
def lock(path: str) -> Iterator[None]:
    """Take turns with other processes. SQLite's own file lock is portable, and dies with its process."""
    files.make_folders(os.path.dirname(path))
    name = f"{path}.lock"
    if os.path.isfile(name) and os.path.getsize(name):
        os.truncate(name, 0)
    with closing(raw(name)) as db:
        db.execute("BEGIN EXCLUSIVE")
        yield


def remove(path: str) -> None:
    """Delete a database and the files that SQLite keeps beside it."""
    _remove_files(path, f"{path}-journal", f"{path}-wal", f"{path}-shm")


def bindable(values: Iterable[object]) -> list[object]:
    """Escape text that is not valid Unicode, such as some file names, because SQLite refuses it."""
    return [textfile.escaped(value) if isinstance(value, str) else value for value in values]


def is_damage(error: Exception) -> bool:
    return isinstance(error, DamageError) or _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def is_busy(error: Exception) -> bool:
    return _code(error) == sqlite3.SQLITE_BUSY


def is_read_only(error: BaseException) -> bool:
    return _code(error) in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN)


def cannot_write(error: sqlite3.Error) -> bool:
    return is_read_only(error) or _code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


def explained(path: str, error: BaseException, advice: str = "") -> str:
    """Say why a database failed and what to do. `advice` is given when the error suggests nothing better."""
    # SQLite often words a full disk as an I/O error or a lack of rights.
    is_vague = _code(error) == sqlite3.SQLITE_IOERR or is_read_only(error)
    says_full = _code(error) == sqlite3.SQLITE_FULL or _lacks_room(error)
    if says_full or (is_vague and is_full(os.path.dirname(path))):
        return "the disk is full; free some space, and try again"
    if is_read_only(error):
        advice = "allow writes to its folder"
    reason = str(getattr(error, "strerror", None) or error)
    return f"{reason}; {advice}" if advice else reason


def is_full(folder: str) -> bool:
    """Return whether a database would not fit. Only a write can tell, as free space leaves out quotas."""
    import tempfile

    try:
        with ExitStack() as opened:
            for _ in range(4):
                opened.enter_context(tempfile.TemporaryFile(dir=folder)).write(os.urandom(2**16))
    except OSError as error:
        return _lacks_room(error)
    return False


def _schema(format: Format) -> str:
    return f"{format.tables} PRAGMA user_version = {format.version};"


def _checked_version(db: Connection, path: str, format: Format) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > format.version:
        raise NewerFormatError(f"{path} was written by a newer stilltrue; upgrade to open it")
    return max(version, 0)


def _create_private(path: str) -> None:
    """Create an empty file, because SQLite has no way to choose the permissions of one that it creates."""
    os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))


def _remove_files(*paths: str) -> None:
    for path in paths:
        with suppress(FileNotFoundError):
            system.when_closed(os.remove, path)


def _code(error: BaseException) -> int:
    """Return SQLite's primary result code, or 0 for an error that is not SQLite's."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def _lacks_room(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
