"""The journal's SQLite file: creating it whole, opening it, and setting it aside when it is damaged."""

import errno
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from stilltrue.base import clock, textfile
from stilltrue.errors import OutsideError
from stilltrue.journal.event import Event

SCHEMA_VERSION = 1
WAIT_SECONDS = 120
IN_MEMORY = ":memory:"
"""The path of a journal that lasts only while it is open."""

_SCHEMA = f"""
CREATE TABLE events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    record TEXT NOT NULL,
    mine INTEGER NOT NULL,
    line TEXT NOT NULL
);
CREATE INDEX events_by_record ON events (record);
CREATE TABLE projections (name TEXT PRIMARY KEY, version INTEGER NOT NULL);
PRAGMA user_version = {SCHEMA_VERSION};
"""
INSERT = "INSERT OR IGNORE INTO events (id, record, mine, line) VALUES (?, ?, ?, ?)"


class DamageError(Exception):
    """Damage that SQLite itself does not notice."""


class Connection(sqlite3.Connection):
    is_exclusive = False
    """It keeps all other processes out, so it must be closed soon."""
    frozen_at: object = None
    """It takes no locks and sees no changes, so it is good only while the file has this `stamp`."""


def bindable(values: Iterable[object]) -> list[object]:
    """SQLite takes only valid text, and a file's name need not be."""
    return [textfile.escaped(value) if isinstance(value, str) else value for value in values]


def _primary_code(error: BaseException) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def is_damage(error: Exception) -> bool:
    damaged = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
    return isinstance(error, DamageError) or _primary_code(error) in damaged


def _is_read_only(error: BaseException) -> bool:
    return _primary_code(error) in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN)


def explained(path: str, error: BaseException, otherwise: str = "") -> str:
    """Why a database failed, and what to do. SQLite words a full disk as an I/O error or a lack of rights."""
    code = _primary_code(error)
    is_vague = code == sqlite3.SQLITE_IOERR or _is_read_only(error)
    if code == sqlite3.SQLITE_FULL or _lacks_room(error) or (is_vague and is_full(os.path.dirname(path))):
        return "the disk is full; free some space, and try again"
    advice = "allow writes to its folder" if _is_read_only(error) else otherwise
    return f"{getattr(error, 'strerror', None) or error}{f'; {advice}' * bool(advice)}"


def is_full(folder: str) -> bool:
    """Whether a database would not fit. Only a write can tell, as free space leaves out quotas."""
    import tempfile

    try:
        with ExitStack() as files:
            for _ in range(4):
                files.enter_context(tempfile.TemporaryFile(dir=folder)).write(os.urandom(2**16))
    except OSError as error:
        return _lacks_room(error)
    return False


def _lacks_room(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def identity(path: str) -> int | None:
    """Tells one file from another that has taken its name."""
    try:
        return os.stat(path).st_ino
    except (FileNotFoundError, NotADirectoryError):
        return None


def stamp(path: str) -> object:
    info = os.stat(path)
    return info.st_mtime_ns, info.st_size, _log_size(path)


def _log_size(path: str) -> int:
    try:
        return os.path.getsize(f"{path}-wal")
    except FileNotFoundError:
        return 0


def create(path: str) -> None:
    with lock(path):
        if not os.path.exists(path):
            # A log whose database was deleted would be replayed into the new one.
            _remove(f"{path}-wal", f"{path}-shm")
            os.replace(_build(path, []), path)


def connect(path: str) -> Connection:
    # SQLite takes an empty file for a new database, but ours appear only once they are whole.
    if os.path.getsize(path) == 0:
        raise DamageError("the file is empty")
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        try:
            return _open_somehow(path)
        except sqlite3.OperationalError as error:
            if _primary_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
        time.sleep(os.urandom(1)[0] / 10_000)


def in_memory(source: sqlite3.Connection | None = None) -> Connection:
    """A new journal that needs no disk, or a copy of one."""
    db = sqlite3.connect(IN_MEMORY, isolation_level=None, check_same_thread=False, factory=Connection)
    if source:
        source.backup(db)
    else:
        db.executescript(_SCHEMA)
    return db


def cannot_write(error: sqlite3.Error) -> bool:
    return _is_read_only(error) or _primary_code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


def _open_somehow(path: str) -> Connection:
    try:
        return _open(path, "mode=rw")
    except sqlite3.OperationalError as error:
        # The log's index is a file that a full disk has no room for. A sole user can keep it in memory.
        if error.sqlite_errorcode in (sqlite3.SQLITE_IOERR_SHMOPEN, sqlite3.SQLITE_IOERR_SHMSIZE):
            return _open(path, "mode=rw", exclusive=True)
        # Where no log can be created, as in a sandbox, the file alone holds everything and can be read.
        before = stamp(path)
        if not _is_read_only(error) or _log_size(path):
            raise
        db = _open(path, "immutable=1")
        db.frozen_at = before
        return db


def set_aside(path: str, damaged: int | None) -> str:
    """Move a damaged journal away, keep the events that can still be read, and say what happened."""
    with lock(path):
        if identity(path) != damaged:
            return f"{path} was damaged, and another process has set it aside; run the command again"
        aside = f"{path}.damaged-{int(clock.real())}-{os.urandom(2).hex()}"
        from stilltrue.journal.salvage import readable_events

        try:
            _copy(path, aside)
            events = readable_events(aside)
            fresh = _build(path, events)
        except BaseException:
            # The damaged file is still in place, and each new try would leave one more part of a copy.
            _remove(aside, f"{aside}-wal")
            raise
        _remove(f"{path}-wal", f"{path}-shm")
        os.replace(fresh, path)
    return (
        f"{path} was damaged and is set aside as {os.path.basename(aside)}; "
        f"a new journal holds the {len(events)} events that could be read; run the command again"
    )


def set_aside_files(path: str) -> list[str]:
    folder, name = os.path.split(path)
    found = (entry for entry in os.listdir(folder) if entry.startswith(f"{name}.damaged-"))
    return sorted(os.path.join(folder, entry) for entry in found if not entry.endswith(("-wal", "-shm")))


def uri(path: str, options: str) -> str:
    escaped = path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    return f"file:{escaped}?{options}"


def _open(path: str, options: str, *, exclusive: bool = False) -> Connection:
    # Two that waited to be the sole user would each hold what the other waits for.
    wait = 0 if exclusive else WAIT_SECONDS
    db = sqlite3.connect(
        uri(path, options),
        timeout=wait,
        isolation_level=None,
        check_same_thread=False,
        factory=Connection,
        uri=True,
    )
    try:
        if exclusive:
            db.is_exclusive = True
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version == 0:
            raise DamageError("it is not a journal")
        if version > SCHEMA_VERSION:
            raise OutsideError(f"{path} was written by a newer stilltrue; upgrade to open it")
        # The cache is a ceiling that only bulk work reaches. With less, a large import rereads its own pages.
        db.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA cache_size = -65536")
    except BaseException:
        db.close()
        raise
    return db


def _build(path: str, events: list[tuple[Event, bool]]) -> str:
    fresh = f"{path}.new"
    _remove(fresh, f"{fresh}-journal", f"{fresh}-wal", f"{fresh}-shm")
    with closing(sqlite3.connect(fresh)) as db:
        db.executescript(f"BEGIN; {_SCHEMA}")
        db.executemany(INSERT, ((event.id, event.record, mine, event.line()) for event, mine in events))
        db.commit()
        db.execute("PRAGMA journal_mode = WAL")
    return fresh


def _copy(path: str, aside: str) -> None:
    import shutil

    shutil.copyfile(path, aside)
    with suppress(FileNotFoundError):
        shutil.copyfile(f"{path}-wal", f"{aside}-wal")


def _remove(*paths: str) -> None:
    for path in paths:
        with suppress(FileNotFoundError):
            os.remove(path)


@contextmanager
def lock(path: str) -> Iterator[None]:
    """SQLite's own file lock serves as a mutex that is portable and dies with its process."""
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    name = f"{path}.lock"
    if identity(name) and os.path.getsize(name):
        os.truncate(name, 0)
    with closing(sqlite3.connect(name, timeout=WAIT_SECONDS, isolation_level=None)) as db:
        db.execute("BEGIN EXCLUSIVE")
        yield
