"""Derives tables from memory events. They only find records: what a record says is in its events."""

import sqlite3
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from zlib import crc32

from stilltrue.base import clock, digests
from stilltrue.citations import Anchor, CodeAnchor
from stilltrue.citations.anchors import EVIDENCE_RULES, places
from stilltrue.journal import Event
from stilltrue.journal.event import FORMAT
from stilltrue.memory import terms, tombstones
from stilltrue.memory.record import Content, Record, replay

_TABLES_BY_MEMORY = {
    "memories": """TABLE memories (
        n INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, text TEXT NOT NULL, session TEXT NOT NULL,
        versions TEXT NOT NULL, unpinned_use REAL, lasts_days INTEGER NOT NULL, deadline REAL,
        disposable INTEGER NOT NULL)""",
    "memory_keys": """TABLE memory_keys (
        key TEXT NOT NULL, n INTEGER NOT NULL, PRIMARY KEY (key, n)) WITHOUT ROWID""",
    "memory_places": """TABLE memory_places (
        n INTEGER NOT NULL, path TEXT NOT NULL, blob TEXT, first_line INTEGER, last_line INTEGER)""",
    "memory_topics": """TABLE memory_topics (
        n INTEGER NOT NULL, wording INTEGER NOT NULL, topic TEXT NOT NULL, value TEXT NOT NULL,
        PRIMARY KEY (n, wording, topic)) WITHOUT ROWID""",
    "memory_vectors": """TABLE memory_vectors (
        n INTEGER PRIMARY KEY, model TEXT NOT NULL, vector BLOB NOT NULL)""",
    "memory_search": "VIRTUAL TABLE memory_search USING fts5 (words, tokenize = 'porter unicode61')",
}
_OTHER_TABLES = {
    "memory_count": "TABLE memory_count AS SELECT 0 AS count",
    "memory_days": "TABLE memory_days (day INTEGER PRIMARY KEY, was_read INTEGER)",
    "memory_promotions": """TABLE memory_promotions (
        id TEXT NOT NULL, event TEXT NOT NULL, PRIMARY KEY (id, event)) WITHOUT ROWID""",
    "memory_answers": "TABLE memory_answers (mark TEXT PRIMARY KEY, verdict TEXT NOT NULL) WITHOUT ROWID",
}
"""These hold the number of memories, the days of work, each promotion, and the verdicts on groups."""
GROUP_VERDICT = "audit.group"
WORDING = "="
"""This starts the topic that stands for a whole wording."""
NOTE_DAY = "INSERT OR IGNORE INTO memory_days (day) VALUES (?)"
OWN_WORK = "own work"
"""This is the key of the memories that this clone has written for a branch's work."""
_UPDATE_LIFETIME = """UPDATE memories SET (unpinned_use, lasts_days, deadline, disposable) = (?, ?, ?, ?)
    WHERE n = ?"""
_INDEXES = (
    "memories_by_use ON memories (unpinned_use)",
    "memories_to_dispose_of ON memories (unpinned_use) WHERE disposable",
    "memories_by_deadline ON memories (deadline) WHERE deadline IS NOT NULL",
    "memory_keys_by_memory ON memory_keys (n)",
    "memory_places_by_memory ON memory_places (n)",
    "memory_places_by_path ON memory_places (path, blob)",
    "memory_places_by_blob ON memory_places (blob)",
    "memory_topics_by_topic ON memory_topics (topic, value)",
)


class MemoryTables:
    name = "memory"
    version = 16

    def __init__(self, *, keeps_tombstones: bool = True) -> None:
        self._keeps_tombstones = keeps_tombstones

    def reset(self, db: sqlite3.Connection) -> None:
        for name, definition in (_TABLES_BY_MEMORY | _OTHER_TABLES).items():
            db.execute(f"DROP TABLE IF EXISTS {name}")
            db.execute(f"CREATE {definition}")
        for definition in _INDEXES:
            db.execute(f"CREATE INDEX {definition}")

    def update(self, db: sqlite3.Connection, events: Sequence[Event]) -> Collection[str]:
        """Bring one record's rows up to date, and return the ids of its events that may be dropped."""
        first = events[0]
        if first.type == "audit.promote" and isinstance(promoted := first.data.get("memory"), str):
            db.execute("INSERT OR IGNORE INTO memory_promotions VALUES (?, ?)", (promoted, first.id))
        if first.type == GROUP_VERDICT and first.format <= FORMAT:
            db.executemany("REPLACE INTO memory_answers VALUES (?, ?)", _answers(first))
        if not (known := tombstones.known(events)) and self._keeps_tombstones:
            return ()
        times = (event.time for event in known if event.type != tombstones.PRUNE)
        db.executemany(NOTE_DAY, {(int(time // clock.DAY),) for time in times})
        record = replay(events)
        row = db.execute("SELECT n, versions FROM memories WHERE id = ?", (first.record,)).fetchone()
        if record and row and row[1] == " ".join(record.state):
            db.execute(_UPDATE_LIFETIME, (*_lifetime_columns(record), row[0]))
        else:
            if row:
                for table in _TABLES_BY_MEMORY:
                    column = "rowid" if table == "memory_search" else "n"
                    db.execute(f"DELETE FROM {table} WHERE {column} = ?", (row[0],))
            if record:
                _insert(db, record, row[0] if row else None)
            if bool(record) != bool(row):
                db.execute("UPDATE memory_count SET count = count + ?", (1 if record else -1,))
        if record or self._keeps_tombstones:
            return tombstones.covered(events)
        return [event.id for event in events]


@lru_cache(maxsize=4)
def text_key(content: Content) -> str:
    return _key("text", " ".join(content.text.split()), content.session)


def sameness_key(content: Content, anchors: Iterable[Anchor]) -> str:
    """Return a key that is equal for the same text with the same code cited in the same place."""
    cited = (
        (a.path, a.scope, a.fingerprint.digest, a.copy) if isinstance(a, CodeAnchor) else a for a in anchors
    )
    return _key("same", text_key(content), *sorted(map(ascii, cited)))


def wording_key(text: str) -> int:
    """Return what tells the texts of one memory's versions apart."""
    return crc32(text.encode(errors="replace"))


def session_key(session: str) -> str:
    return _key("session", session)


def general_key(kind: str) -> str:
    """Return the key of the memories of a kind that hold for any job, as they are tied to no place."""
    return f"general:{kind}"


def name_key(path: str) -> str:
    return f"name:{path.rpartition('/')[2]}"


def mention_key(path: str) -> str:
    """Return the key of the memories that have no citation or scope, and name a file in this way."""
    return f"mention:{path}"


def evidence_key(path: str, blob: str = "") -> str:
    return f"evidence:{path}:{blob}"


def symbol_key(name: str, path: str = "") -> str:
    return f"symbol:{name}:{path}"


def occasion_key(occasion: str, sureness: int | str = "") -> str:
    return f"occasion:{occasion}:{sureness}"


def subject_key(content: Content) -> str:
    return _key("subject", *content.subject.casefold().split())


def _insert(db: sqlite3.Connection, record: Record, n: int | None) -> None:
    # A hook that only reads does without these imports.
    from stilltrue.citations.other_anchors import PatternAnchor
    from stilltrue.memory import workflow

    newest = record.content
    row = (n, record.id, newest.text, newest.session, " ".join(record.state), *_lifetime_columns(record))
    n = db.execute("INSERT INTO memories VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid
    # Any version may be the one that holds on some branch, so all of them are indexed.
    texts: dict[str, None] = {}
    names: set[str] = set()
    keys, rows = {text_key(version.content) for version in record.all_versions()}, set()
    for _, content, anchors, _ in record.versions:
        texts |= dict.fromkeys((content.text, content.subject, content.reason))
        keys |= {sameness_key(content, anchors), *(f"glob:{g}" for g in content.scope)}
        if content.subject:
            keys.add(subject_key(content))
        if content.kind != "fact":
            keys.add(f"kind:{content.kind}")
        is_general = content.kind in ("preference", "check") or (content.kind == "decision" and not anchors)
        if is_general and not content.scope:
            keys.add(general_key(content.kind))
        if not anchors and not content.scope:
            keys |= {mention_key(path) for path in terms.files_in(content.text)}
        if content.session:
            keys.add(session_key(content.session))
        cited = [path for anchor in anchors for path, _ in places(anchor)]
        keys.update(map(name_key, cited))
        keys |= {occasion_key(*each) for each in workflow.occasions_of(content, cited).items()}
        for anchor in anchors:
            if isinstance(anchor, PatternAnchor):
                keys.add(f"glob:{anchor.glob}")
            names.update(*(terms.of_place(*place) for place in places(anchor)))
            blob = anchor.blob if isinstance(anchor, CodeAnchor) else None
            rows |= {(path, blob) for path, _ in places(anchor)}
            if isinstance(anchor, CodeAnchor):
                others = (each for each in anchor.evidence if each.path != anchor.path)
                keys |= {evidence_key(each.path, each.blob) for each in others if each.role != "path"}
                if anchor.name:
                    keys.add(symbol_key(anchor.name.rpartition(".")[2], anchor.path))
    if all(version.is_of_branch and not version.is_rule for version in record.versions):
        keys |= {f"branch:{version.branch}" for version in record.versions}
    if any(version.event.mine and "work" in version.event.data for version in record.versions):
        keys.add(OWN_WORK)
    db.executemany("INSERT INTO memory_keys VALUES (?, ?)", [(key, n) for key in keys])
    lines = _lines_if_plain(record)
    db.executemany("INSERT INTO memory_places VALUES (?, ?, ?, ?, ?)", [(n, *each, *lines) for each in rows])
    words = " ".join((*terms.of_text("\n".join(texts), for_index=True), *sorted(names)))
    db.execute("INSERT INTO memory_search (rowid, words) VALUES (?, ?)", (n, words))
    for text in {version.content.text for version in record.versions}:
        _insert_topics(db, n, text)


def _lines_if_plain(record: Record) -> tuple[int | None, int | None]:
    """Return the cited lines of a memory that is about those alone, and holds until their file changes."""
    (_, content, anchors, _), *others = record.versions
    if others or len(anchors) != 1 or content.scope or content.kind == "constraint":
        return None, None
    anchor = anchors[0]
    if not isinstance(anchor, CodeAnchor) or anchor.kind == "file" or anchor.rules != EVIDENCE_RULES:
        return None, None
    is_alone = all(each.path == anchor.path for each in anchor.evidence)
    return (anchor.start, anchor.end) if is_alone else (None, None)


def topics_of(text: str) -> dict[str, str]:
    """Return the topics that a wording is indexed under, each with its value."""
    from stilltrue.memory import sentences, topics  # Their patterns are slow to compile.

    plain = sentences.plain(text)
    wording, spelled_out = topics.of_wording(plain)
    return {WORDING + wording: spelled_out, **topics.of_statement(plain)}


def _insert_topics(db: sqlite3.Connection, n: int | None, text: str) -> None:
    rows = [(n, wording_key(text), topic, value) for topic, value in topics_of(text).items()]
    db.executemany("REPLACE INTO memory_topics VALUES (?, ?, ?, ?)", rows)


def _answers(event: Event) -> list[tuple[str, str]]:
    """Return the key of a group and the pairs that it told apart, each with the verdict."""
    key, verdict, pairs = (event.data.get(name) for name in ("key", "verdict", "pairs"))
    # An earlier release lets in unchecked whatever it does not know.
    marks = [key, *pairs] if isinstance(pairs, list) and verdict == "distinct" else [key]
    return [(mark, verdict) for mark in marks if isinstance(mark, str) and isinstance(verdict, str)]


def _lifetime_columns(record: Record) -> tuple[float | None, int, float | None, bool]:
    is_disposable = tombstones.is_disposable(tombstones.known(record.events))
    return None if record.pinned else record.used, record.lasts_days, record.deadline, is_disposable


def _key(kind: str, *parts: str) -> str:
    return f"{kind}:{digests.sha256(ascii(parts).encode())[:16]}"
