"""Opens the journal's SQLite file, and sets it aside when it is damaged."""

import os
import sqlite3
import time

from stilltrue.base import clock, sqlite

IN_MEMORY = ":memory:"
"""The path of a journal that lasts only while it is open."""

FORMAT = sqlite.Format(
    version=1,
    tables="""
        CREATE TABLE events (
            seq INTEGER PRIMARY KEY AUTOINCREMENT,
            id TEXT NOT NULL UNIQUE,
            record TEXT NOT NULL,
            mine INTEGER NOT NULL,
            line TEXT NOT NULL
        );
        CREATE INDEX events_by_record ON events (record);
        CREATE TABLE projections (name TEXT PRIMARY KEY, version INTEGER NOT NULL);
    """,
    # The cache is a ceiling that only bulk work reaches. With less, a large import rereads its own pages.
    settings="PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA cache_size = -65536",
)
INSERT = "INSERT OR IGNORE INTO events (id, record, mine, line) VALUES (?, ?, ?, ?)"


def identity(path: str) -> int | None:
    """Return what tells one file from another that has taken its name."""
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


def connect(path: str) -> sqlite.Connection:
    """Open the journal, also where the disk is full or read-only."""
    # SQLite takes an empty file for a new database, but ours appear only once they are whole.
    if os.path.getsize(path) == 0:
        raise sqlite.DamageError("the file is empty")
    deadline = time.monotonic() + FORMAT.wait_seconds
    while True:
        try:
            return _connect_once(path)
        except sqlite3.OperationalError as error:
            if not sqlite.is_busy(error) or time.monotonic() > deadline:
                raise
        time.sleep(os.urandom(1)[0] / 10_000)


def _connect_once(path: str) -> sqlite.Connection:
    try:
        return sqlite.connect(path, FORMAT)
    except sqlite3.OperationalError as error:
        # The log's index is a file that a full disk has no room for. A sole user can keep it in memory.
        if error.sqlite_errorcode in (sqlite3.SQLITE_IOERR_SHMOPEN, sqlite3.SQLITE_IOERR_SHMSIZE):
            return sqlite.connect(path, FORMAT, exclusive=True)
        # Where no log can be created, as in a sandbox, the file alone holds everything and can be read.
        before = stamp(path)
        if not sqlite.is_read_only(error) or _log_size(path):
            raise
        db = sqlite.connect(path, FORMAT, frozen=True)
        db.frozen_at = before
        return db


def set_aside(path: str, damaged: int | None) -> str:
    """Move a damaged journal away, keep the events that can still be read, and say what happened."""
    with sqlite.lock(path):
        if identity(path) != damaged:
            return f"{path} was damaged, and another process has set it aside; run the command again"
        aside = f"{path}.damaged-{int(clock.real())}-{os.urandom(2).hex()}"
        from stilltrue.journal import salvage

        try:
            salvage.copy(path, aside)
            events = salvage.readable_events(aside)
            rows = [(event.id, event.record, mine, event.line()) for event, mine in events]
            sqlite.replace(path, FORMAT, lambda db: db.executemany(INSERT, rows))
        except BaseException:
            # The damaged file is still in place, and each new try would leave one more part of a copy.
            sqlite.remove(aside)
            raise
    return (
        f"{path} was damaged and is set aside as {os.path.basename(aside)}; "
        f"a new journal holds the {len(events)} events that could be read; run the command again"
    )


def set_aside_files(path: str) -> list[str]:
    folder, name = os.path.split(path)
    found = (entry for entry in os.listdir(folder) if entry.startswith(f"{name}.damaged-"))
    return sorted(os.path.join(folder, entry) for entry in found if not entry.endswith(("-wal", "-shm")))
