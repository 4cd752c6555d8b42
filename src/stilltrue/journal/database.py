"""The journal's SQLite file: creating it whole, opening it, and setting it aside when it is damaged."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from stilltrue import clock
from stilltrue.errors import OutsideError
from stilltrue.journal.event import Event

SCHEMA_VERSION = 1
WAIT_SECONDS = 120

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


def primary_code(error: Exception) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def is_damage(error: Exception) -> bool:
    damaged = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
    return isinstance(error, DamageError) or primary_code(error) in damaged


def is_read_only(error: Exception) -> bool:
    return primary_code(error) in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN)


def identity(path: str) -> int | None:
    """Tells one file from another that has taken its name."""
    try:
        return os.stat(path).st_ino
    except (FileNotFoundError, NotADirectoryError):
        return None


def create(path: str) -> None:
    with lock(path):
        if not os.path.exists(path):
            # A log whose database was deleted would be replayed into the new one.
            _remove(f"{path}-wal", f"{path}-shm")
            os.replace(_build(path, []), path)


def connect(path: str) -> sqlite3.Connection:
    # SQLite takes an empty file for a new database, but ours appear only once they are whole.
    if os.path.getsize(path) == 0:
        raise DamageError("the file is empty")
    try:
        return _open(path, "mode=rw")
    except sqlite3.OperationalError as error:
        # Where no log can be created, as in a sandbox, the file alone holds everything and can be read.
        if not is_read_only(error) or (identity(f"{path}-wal") and os.path.getsize(f"{path}-wal")):
            raise
        return _open(path, "immutable=1")


def set_aside(path: str, damaged: int | None) -> str:
    """Move a damaged journal away, keep the events that can still be read, and say what happened."""
    with lock(path):
        if identity(path) != damaged:
            return f"{path} was damaged, and another process has set it aside; run the command again"
        aside = f"{path}.damaged-{int(clock.real())}-{os.urandom(2).hex()}"
        from stilltrue.journal.salvage import readable_events

        _copy(path, aside)
        events = readable_events(aside)
        fresh = _build(path, events)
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


def _open(path: str, options: str) -> sqlite3.Connection:
    db = sqlite3.connect(
        uri(path, options), timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True
    )
    try:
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
