"""Records which events are in which file at the remote's tip, so that a sync costs only what has changed.

The mirror describes the tip as last fetched, and never what was sent: if the branch is rewritten or deleted,
the events that it lost are simply waiting again. There is one mirror, of whichever remote was pulled last,
and a pull from another replaces it. A row in PostgreSQL counts as a file.
"""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from stilltrue.journal import Event, Journal
from stilltrue.sharing.lines import Problem
from stilltrue.sharing.model import SetAside, Synced

_SCHEMA = (
    "TABLE tip_files (n INTEGER PRIMARY KEY, name BLOB NOT NULL UNIQUE, oid TEXT NOT NULL, size)",
    "TABLE tip_events (id TEXT NOT NULL, file INTEGER NOT NULL, PRIMARY KEY (id, file)) WITHOUT ROWID",
    "INDEX tip_events_by_file ON tip_events (file)",
    "TABLE tip_problems (file INTEGER NOT NULL, line INTEGER NOT NULL, reason TEXT NOT NULL, record, retry)",
    # This lists every id that has come or gone on either side since the two last agreed on it.
    "TABLE tip_doubts (id TEXT PRIMARY KEY) WITHOUT ROWID",
    *(
        f"""TRIGGER {table}_{change} AFTER {change} ON {table}
        BEGIN INSERT OR IGNORE INTO tip_doubts VALUES ({row}.id); END"""
        for table in ("events", "tip_events")
        for change, row in (("INSERT", "new"), ("DELETE", "old"))
    ),
)
POSITION, VISITED = "position", "visited"
"""These name empty files whose oids are changes in PostgreSQL. A pull from git removes them.

All rows are known as of the first. Some are known as of the second, which a step that did not pull has left.
"""
_IN_JOURNAL = "EXISTS (SELECT 1 FROM events WHERE id = doubt.id)"
_AT_TIP = "EXISTS (SELECT 1 FROM tip_events WHERE id = doubt.id)"


class TipFile(NamedTuple):
    oid: str
    size: int


class Mirror:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    def exists(self) -> bool:
        """Return whether this clone has ever exchanged events with a remote."""
        return bool(self._journal.rows("SELECT 1 FROM sqlite_master WHERE name = 'tip_files'"))

    def has_pulled(self) -> bool:
        """Return whether this clone has ever read the whole of a remote."""
        return self.exists() and self.lacking([POSITION, VISITED]) != [POSITION]

    def is_partial(self) -> bool:
        """Return whether a step has gone past changes in PostgreSQL without pulling them."""
        return self.exists() and bool(self.oid(VISITED))

    def is_empty(self) -> bool:
        return not self._journal.rows("SELECT 1 FROM tip_events LIMIT 1")

    def create(self) -> None:
        if not self.exists():
            with self._journal.writing() as db:
                for definition in _SCHEMA:
                    db.execute(f"CREATE {definition}")
                db.execute("INSERT INTO tip_doubts SELECT id FROM events")

    def files(self) -> dict[str, TipFile]:
        rows = self._journal.rows("SELECT name, oid, size FROM tip_files")
        return {_decode(name): TipFile(oid, size) for name, oid, size in rows}

    def oid(self, name: str) -> str:
        """Return a file's object id, or an empty string if the file is not known."""
        rows = self._journal.rows("SELECT oid FROM tip_files WHERE name = ?", _encode(name))
        return str(rows[0][0]) if rows else ""

    def lacking(self, names: Iterable[str]) -> list[str]:
        """Return those of these files, whose names are plain text, that are not known."""
        query = """SELECT value FROM json_each(?)
            WHERE NOT EXISTS (SELECT 1 FROM tip_files WHERE name = CAST(value AS BLOB))"""
        return [name for (name,) in self._journal.rows(query, json.dumps(list(names)))]

    def files_of(self, id: str) -> list[str]:
        """Return the names of the files that hold an event."""
        query = "SELECT name FROM tip_events JOIN tip_files ON n = file WHERE id = ?"
        return [_decode(name) for (name,) in self._journal.rows(query, id)]

    def put_own(self, files: Sequence[tuple[str, int, str]]) -> None:
        """Record new files, each given by its name, its size and the id of the one event that it holds."""
        rows = [(_encode(name), size, id) for name, size, id in files]
        with self._journal.writing() as db:
            db.executemany("INSERT INTO tip_files VALUES (NULL, ?, '', ?)", (row[:2] for row in rows))
            query = "INSERT INTO tip_events SELECT ?2, n FROM tip_files WHERE name = ?1"
            db.executemany(query, ((name, id) for name, _, id in rows))

    def put(self, name: str, file: TipFile, ids: Iterable[str], problems: Iterable[Problem]) -> None:
        with self._journal.writing() as db:
            self.remove(name)
            n = db.execute("INSERT INTO tip_files VALUES (NULL, ?, ?, ?)", (_encode(name), *file)).lastrowid
            db.executemany("INSERT OR IGNORE INTO tip_events VALUES (?, ?)", ((id, n) for id in ids))
            rows = ((n, *each) for each in problems)
            db.executemany("INSERT INTO tip_problems VALUES (?, ?, ?, ?, ?)", rows)

    def remove(self, name: str) -> None:
        with self._journal.writing() as db:
            for (n,) in db.execute("SELECT n FROM tip_files WHERE name = ?", (_encode(name),)).fetchall():
                for table, column in (("tip_events", "file"), ("tip_problems", "file"), ("tip_files", "n")):
                    db.execute(f"DELETE FROM {table} WHERE {column} = ?", (n,))

    def settle(self) -> None:
        """Stop tracking the ids on which the journal and the tip agree."""
        with self._journal.writing() as db:
            db.execute(f"DELETE FROM tip_doubts AS doubt WHERE {_IN_JOURNAL} = {_AT_TIP}")

    def waiting(self) -> list[Event]:
        """Return the events that are in the journal and not at the tip, oldest first."""
        query = "SELECT line, mine FROM events ORDER BY seq"
        if self.exists():
            query = f"""SELECT line, mine FROM tip_doubts AS doubt CROSS JOIN events USING (id)
                WHERE NOT {_AT_TIP} ORDER BY seq"""
        return [Event.from_line(*row) for row in self._journal.rows(query)]

    def covered(self) -> dict[str, set[str]]:
        """Return, for each file, the ids of its events that this clone has dropped."""
        query = f"""SELECT name, doubt.id FROM tip_doubts AS doubt CROSS JOIN tip_events USING (id)
            JOIN tip_files ON n = file WHERE NOT {_IN_JOURNAL}"""
        found: dict[str, set[str]] = {}
        for name, id in self._journal.rows(query):
            found.setdefault(_decode(name), set()).add(id)
        return found

    def problems(self) -> list[tuple[str, Problem]]:
        query = "SELECT name, line, reason, record, retry FROM tip_problems JOIN tip_files ON n = file"
        rows = self._journal.rows(f"{query} ORDER BY 1, 2") if self.exists() else []
        return [(_decode(name), Problem(*rest)) for name, *rest in rows]

    def set_aside(self) -> tuple[SetAside, ...]:
        return tuple(problem.in_file(name) for name, problem in self.problems())

    def report(self, pulled: int = 0) -> Synced:
        return Synced(pulled, waiting=len(self.waiting()), set_aside=self.set_aside())


def _encode(name: str) -> bytes:
    """Encode a file's name for the table, since git allows any bytes in one."""
    return name.encode(errors="surrogateescape")


def _decode(raw: bytes) -> str:
    return raw.decode(errors="surrogateescape")
