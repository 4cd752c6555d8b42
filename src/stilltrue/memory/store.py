"""Queries the journal of one tier of memories. A tier that was never written to is empty."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

from stilltrue.base import clock, digests, globs
from stilltrue.base.records import NamedTuple
from stilltrue.journal import Event, Journal
from stilltrue.memory import tables
from stilltrue.memory.record import Record, replay

_BATCH = 500
_MAX_LINKS = 60
_MAX_VALUES = 8
"""A topic with more values than this is a list of like things, and its entries do not clash."""

Link = tuple["MemoryStore", str, int, str, str, str]
"""Another memory's store, id and wording, a topic that it shares, its value, and the first memory's value."""


class MemoryStore(NamedTuple):
    tier: str
    journal: Journal
    days: int
    """How long a memory lasts unused."""
    grace_days: int
    """For how many days of work an expired one is kept, if it is one that may be deleted."""
    review: bool = False
    """Whether review mode is on, in which only what was written in this clone is served."""
    verdicts: Journal | None = None
    """The journal that keeps the verdicts on its memories, if its own is only a cache."""
    amend: Callable[[Record], Record] | None = None
    """This changes a record by what is known outside the journal."""
    read_rules: Callable[[], Callable[[str], bool] | None] | None = None
    """This is `Workspace.read_check`, which says whose code may be shown beside its memories."""

    def rows(self, query: str, *values: object) -> list[Any]:
        return self.journal.rows(query, *values)

    def get(self, id: str) -> Record | None:
        record = replay(self.journal.events(id))
        if record and self.tier == "promoted":
            record = record._replace(file=record.versions[0].event.data["file"])
        if record and record.withdrawn and self.was_retired_in_a_circle(record):
            record = record._replace(withdrawn={})
        if record and self.amend:
            record = self.amend(record)
        return record.in_review_mode() if record and self.review else record

    def was_retired_in_a_circle(self, record: Record) -> bool:
        """Return whether clones retired memories in favour of each other. All then stand, or none would."""
        seen: list[str] = []
        each: Record | None = record
        while each and each.id not in seen and (retirement := each.retirement):
            seen.append(each.id)
            each = replay(self.journal.events(retirement.data["kept"]))
        return bool(seen and each and each.id == record.id)

    def find(self, id: str) -> Record | None:
        """Return what `get` does, without opening a journal that was never written to."""
        return self.get(id) if self.journal.exists() else None

    def records(self, ids: Sequence[str]) -> Iterator[Record]:
        for first in range(0, len(ids), _BATCH):
            with self.journal.reading() as db:
                batch = [self.get(id) for id in ids[first : first + _BATCH]]
                if first:
                    db.execute("PRAGMA shrink_memory")  # A long pass reads each page once.
            yield from filter(None, batch)

    def judged(self, record: Record) -> Sequence[Event]:
        """Return the events among which the verdicts on a memory are, oldest first."""
        if not self.verdicts:
            return record.events
        return self.verdicts.events(fact_verdicts_id(record.id)) if self.verdicts.exists() else ()

    def all_ids(self) -> list[str]:
        """Return all ids, oldest first."""
        return self._ids("ORDER BY n")

    def first_paths(self) -> list[tuple[str, str]]:
        """Return each memory's id with the first file that it cites, or an empty string, oldest first."""
        path = "SELECT coalesce(min(path), '') FROM memory_places WHERE n = m.n"
        return self.rows(f"SELECT id, ({path}) FROM memories AS m ORDER BY n")

    def size(self) -> int:
        return sum(row[0] for row in self.rows("SELECT count FROM memory_count"))

    def pinned(self, limit: int) -> list[str]:
        return self._ids("WHERE unpinned_use IS NULL ORDER BY n DESC LIMIT ?", limit)

    def starting_with(self, prefix: str) -> list[str]:
        return self._ids("WHERE id >= ? AND id < ? LIMIT 6", prefix, f"{prefix}~")

    def with_key(self, key: str, limit: int = -1) -> list[str]:
        query = "JOIN memory_keys AS k USING (n) WHERE key = ? ORDER BY k.n DESC LIMIT ?"
        return self._ids(query, key, limit)

    def keyed(self, prefixes: Collection[str], limit: int) -> list[tuple[str, str, str]]:
        """Return the id, key and text of the memories under each prefix, by falling key and newest first."""
        under = """SELECT * FROM (SELECT n, key FROM memory_keys WHERE key >= ?{0} AND key < ?{0} || '~'
            ORDER BY key DESC, n DESC LIMIT ?1)"""
        each = " UNION ALL ".join(under.format(at + 2) for at in range(len(prefixes)))
        query = f"SELECT id, key, text FROM ({each}) CROSS JOIN memories USING (n)"
        return self.rows(query, limit, *prefixes) if prefixes else []

    def due(self, now: float, *, as_last_used: bool = False) -> list[str]:
        """Return the memories to delete, which expired before the last `grace_days` days of work."""
        days = self.days_worked(now)
        if len(days) < self.grace_days:
            return []
        return self.disposable(days[-1] * clock.DAY if days else now, as_last_used=as_last_used)

    def disposable(self, by: float, *, as_last_used: bool = False) -> list[str]:
        """Return the memories that may be deleted and had expired by a time.

        With `as_last_used`, they must also have outlived the lifetime that was in force at their last use.
        """
        query = """SELECT id FROM memories
            WHERE disposable AND unpinned_use < ?1 - ?2 AND unpinned_use + lasts_days * ?3 < ?1
            UNION ALL SELECT id FROM memories WHERE deadline < ?1 AND +disposable"""
        each_day = clock.DAY if as_last_used else 0
        return sorted({row[0] for row in self.rows(query, by, self.days * clock.DAY, each_day)})

    def days_worked(self, now: float) -> list[int]:
        """Return the last `grace_days` days before today on which someone worked, newest first."""
        query = "SELECT day FROM memory_days WHERE day < ? ORDER BY day DESC LIMIT ?"
        return [row[0] for row in self.rows(query, int(now // clock.DAY), self.grace_days)]

    def note_work(self, now: float) -> bool:
        """Count a day of work, and return whether this is the first call on that day."""
        day = int(now // clock.DAY)
        if self.rows("SELECT 1 FROM memory_days WHERE day = ? AND was_read", day):
            return False
        with self.journal.writing(wait=False) as db:
            db.execute("REPLACE INTO memory_days VALUES (?, 1)", (day,))
        return True

    def has_branches(self) -> bool:
        return bool(self.rows("SELECT 1 FROM memory_keys WHERE key GLOB 'branch:*' LIMIT 1"))

    def branches(self, ids: Collection[str]) -> list[tuple[str, str]]:
        """Return those of the memories that were written only on branches, with the name of each branch."""
        query = """SELECT id, substr(key, 8) FROM memories CROSS JOIN memory_keys USING (n)
            WHERE id IN (SELECT value FROM json_each(?)) AND +key GLOB 'branch:*'"""
        return self.rows(query, json.dumps(list(ids)))

    def of_branches(self, unused_since: float) -> list[str]:
        """Return the memories that were written only on branches, and have not been used since a time."""
        keyed = "SELECT n FROM memory_keys WHERE key GLOB 'branch:*'"
        return self._ids(f"WHERE n IN ({keyed}) AND +unpinned_use < ?", unused_since)

    def promotions(self) -> dict[str, str]:
        """Return what `last_promotion` does, for each memory that has ever had a file."""
        return dict(self.rows("SELECT id, max(event) FROM memory_promotions GROUP BY id"))

    def note_promotions(self, ids: Collection[str]) -> None:
        """Note that some memories have had files, although their promotions have not reached this clone."""
        with self.journal.writing(wait=False) as db:
            db.executemany("INSERT OR IGNORE INTO memory_promotions VALUES (?, '')", [(id,) for id in ids])

    def last_promotion(self, id: str) -> str:
        """Return the id of the event that noted when a memory was last written to its file."""
        return self.rows("SELECT max(event) FROM memory_promotions WHERE id = ?", id)[0][0] or ""

    def cited_files(self) -> list[tuple[str, str | None]]:
        """Return each cited path, with each blob that it was cited at."""
        return self.rows("SELECT DISTINCT path, blob FROM memory_places")

    def citing(self, paths: Collection[str]) -> list[str]:
        """Return the memories that cite one of the paths, or something in it."""
        query = """WHERE n IN (SELECT n FROM (SELECT value FROM json_each(?)) CROSS JOIN memory_places
            ON path = value OR path > value || '/' AND path < value || '0')"""
        return self._ids(query, json.dumps([path.rstrip("/") for path in paths])) if paths else []

    def unchanged_in(self, path: str, blob: str) -> dict[str, tuple[int, int]]:
        """Return the lines of each memory that rests only on this file, and was written for this content."""
        query = """SELECT id, first_line, last_line FROM memory_places CROSS JOIN memories USING (n)
            WHERE path = ? AND blob = ? AND first_line IS NOT NULL"""
        return {id: (first, last) for id, first, last in self.rows(query, path, blob)}

    def citing_similar_files(self, path: str, blob: str, limit: int) -> list[tuple[str, str]]:
        """Return the memories that cite another file with the same content or name, each with that file."""
        query = """SELECT id, path FROM (
            SELECT * FROM (SELECT n, path FROM memory_places WHERE blob = ?2 AND path != ?1 LIMIT ?4) UNION
            SELECT * FROM (SELECT n, path FROM memory_keys CROSS JOIN memory_places USING (n)
                WHERE key = ?3 AND path != ?1 LIMIT ?4)) JOIN memories USING (n)"""
        return self.rows(query, path, blob, tables.name_key(path), limit)

    def resting_on(self, path: str, blob: str, limit: int) -> list[str]:
        """Return the memories that have evidence in a file, which had another content when it was chosen."""
        query = "JOIN memory_keys USING (n) WHERE key >= ?1 AND key < ?1 || '~' AND key != ?2 LIMIT ?3"
        return self._ids(query, tables.evidence_key(path), tables.evidence_key(path, blob), limit)

    def citing_symbols(self, names: Collection[str], most: int) -> list[tuple[str, str, str]]:
        """Return the id, the name and the file of each memory that cites a symbol with one of these names.

        A name that is cited more than `most` times is left out.
        """
        under = "key >= value AND key < rtrim(value, ':') || ';'"
        query = f"""SELECT id, key FROM (SELECT value FROM json_each(?1)
            WHERE NOT EXISTS (SELECT 1 FROM memory_keys WHERE {under} LIMIT 1 OFFSET ?2))
            CROSS JOIN memory_keys ON {under} CROSS JOIN memories USING (n)"""
        rows = self.rows(query, json.dumps([*map(tables.symbol_key, names)]), most) if names else []
        return [(id, *key.split(":", 2)[1:]) for id, key in rows]

    def covering(self, paths: Collection[str]) -> list[str]:
        """Return the memories whose scope, or the glob of a cited pattern, covers one of the paths."""
        keys = self.rows("SELECT DISTINCT key FROM memory_keys WHERE key GLOB 'glob:*'") if paths else []
        matching = [key for (key,) in keys if globs.any_overlap([key.removeprefix("glob:")], paths)]
        return [id for key in matching for id in self.with_key(key)]

    def naming(self, path: str) -> list[str]:
        """Return the memories with no citation or scope whose text has a path, or its last parts."""
        parts = path.split("/")
        keys = [tables.mention_key("/".join(parts[at:])) for at in range(len(parts))]
        keyed = "SELECT n FROM memory_keys WHERE key IN (SELECT value FROM json_each(?))"
        return self._ids(f"WHERE n IN ({keyed}) ORDER BY n DESC", json.dumps(keys))

    def search(
        self, terms: Collection[str], limit: int, boosted: Collection[str] = ()
    ) -> list[tuple[str, float]]:
        """Return the best matches for any of the terms, with their BM25 scores. A limit of -1 is none."""
        from stilltrue.memory import ranking  # Most hooks never search.

        if not terms or not self.journal.exists():
            return []
        with self.journal.reading():
            counts = self.counts(set(terms))
            best = dict(ranking.best(self.journal, terms, counts, self.size(), limit, self.rows_of(boosted)))
            query = "SELECT n, memories.id FROM json_each(?) CROSS JOIN memories ON n = value"
            return [(id, best[n]) for n, id in self.rows(query, json.dumps(list(best)))]

    def counts(self, terms: Collection[str]) -> dict[str, int]:
        """Count the memories that have each term, for the terms that any has."""
        query = (
            """SELECT value, (SELECT count(*) FROM memory_search('"' || value || '"')) FROM json_each(?)"""
        )
        found = self.rows(query, json.dumps(list(terms))) if terms else []
        return {term: count for term, count in found if count}

    def holders(self, terms: Collection[str]) -> dict[str, list[int]]:
        """Return the rows of the memories that have each term, for the terms that any has."""
        query = """SELECT value, (SELECT json_group_array(rowid) FROM memory_search('"' || value || '"'))
            FROM json_each(?)"""
        found = self.rows(query, json.dumps(list(terms)))
        return {term: json.loads(rows) for term, rows in found if rows != "[]"}

    def rows_citing(self, path: str) -> list[int]:
        return [n for (n,) in self.rows("SELECT DISTINCT n FROM memory_places WHERE path = ?", path)]

    def rows_of(self, ids: Collection[str]) -> set[int]:
        query = "SELECT n FROM json_each(?) CROSS JOIN memories ON memories.id = value"
        return {n for (n,) in self.rows(query, json.dumps(list(ids)))} if ids else set()

    def by_row(self, rows: Sequence[int]) -> dict[int, tuple[str, bool]]:
        """Return in order the id of the memory in each row, and whether it cites a file."""
        query = """SELECT n, memories.id, EXISTS (SELECT 1 FROM memory_places WHERE n = value)
            FROM json_each(?) CROSS JOIN memories ON n = value"""
        return {n: (id, bool(cites)) for n, id, cites in self.rows(query, json.dumps(rows))} if rows else {}

    def cited_as(self, name: str) -> list[str]:
        """Return the cited paths whose last part is this file name."""
        query = "SELECT DISTINCT path FROM memory_keys CROSS JOIN memory_places USING (n) WHERE key = ?"
        return [
            path for (path,) in self.rows(query, tables.name_key(name)) if f"/{path}".endswith(f"/{name}")
        ]

    def matched(self, id: str, terms: Collection[str]) -> int:
        """Count how many of the terms a memory has."""
        query = """SELECT count(*) FROM json_each(?2) WHERE EXISTS (
            SELECT 1 FROM memory_search('"' || value || '"')
            WHERE rowid = (SELECT n FROM memories WHERE id = ?1))"""
        return int(self.rows(query, id, json.dumps(list(terms)))[0][0])

    def versions(self, ids: Collection[str]) -> dict[str, list[str]]:
        return {id: versions.split() for id, versions in self._by_id("versions FROM memories", ids).items()}

    def words(self, ids: Collection[str]) -> dict[str, str]:
        """Return the terms that each memory is indexed by."""
        return self._by_id("words FROM memories CROSS JOIN memory_search ON memory_search.rowid = n", ids)

    def texts(self, ids: Collection[str] | None = None) -> dict[str, str]:
        if ids is None:
            return dict(self.rows("SELECT id, text FROM memories"))
        return self._by_id("text FROM memories", ids)

    def topics(self, id: str, text: str) -> dict[str, str]:
        """Return the topics of one of a memory's wordings, each with its value."""
        query = "SELECT topic, value FROM memories JOIN memory_topics USING (n) WHERE id = ? AND wording = ?"
        return dict(self.rows(query, id, tables.wording_key(text)))

    def sharing(self, topics: Mapping[str, str], id: str) -> list[tuple[str, int, str, str]]:
        """Return the other memories that have the same wording, or give one of the topics another value."""
        values = f"SELECT DISTINCT value FROM memory_topics WHERE topic = own.key LIMIT {_MAX_VALUES + 1}"
        is_wording = f"own.key GLOB '{tables.WORDING}*'"
        query = f"""SELECT m.id, wording, topic, t.value FROM json_each(?1) AS own
            CROSS JOIN memory_topics AS t ON topic = own.key CROSS JOIN memories AS m USING (n)
            WHERE ({is_wording} OR (SELECT count(*) FROM ({values})) <= {_MAX_VALUES})
            AND ({is_wording} OR t.value != own.value) AND m.id != ?2
            ORDER BY {is_wording}, n DESC LIMIT {_MAX_LINKS}"""
        return self.rows(query, json.dumps(topics), id)

    def wordings(self, ids: Collection[str]) -> dict[str, str]:
        """Return for each memory the topic that stands for a wording of it."""
        topic = f"SELECT topic FROM memory_topics WHERE n = m.n AND topic GLOB '{tables.WORDING}*'"
        return self._by_id(f"({topic}) FROM memories AS m", ids)

    def all_topics(self) -> list[tuple[str, str, str]]:
        """Return each memory's id with each of its topics and the value."""
        return self.rows("SELECT id, topic, value FROM memory_topics JOIN memories USING (n)")

    def files_by_memory(self) -> dict[str, set[str]]:
        """Return the files that each memory cites, if it cites any."""
        found: dict[str, set[str]] = {}
        for id, path in self.rows("SELECT id, path FROM memory_places JOIN memories USING (n)"):
            found.setdefault(id, set()).add(path)
        return found

    def has_answers(self) -> bool:
        return bool(self.rows("SELECT 1 FROM memory_answers LIMIT 1"))

    def answer(self, mark: str) -> str:
        """Return the verdict on a group's key or on a pair of wordings, if there is one."""
        return "".join(row[0] for row in self.rows("SELECT verdict FROM memory_answers WHERE mark = ?", mark))

    def scrub(self) -> None:
        """Leave no trace of deleted text. The search index only marks rows as deleted until it is merged."""
        with self.journal.writing() as db:
            db.execute("INSERT INTO memory_search (memory_search) VALUES ('optimize')")
        self.journal.flush()

    def _by_id(self, selection: str, ids: Collection[str]) -> dict[str, str]:
        query = f"SELECT id, {selection} WHERE id IN (SELECT value FROM json_each(?))"
        return dict(self.rows(query, json.dumps(list(ids)))) if ids else {}

    def _ids(self, rest: str, *values: object) -> list[str]:
        return [row[0] for row in self.rows(f"SELECT id FROM memories {rest}", *values)]


def links(stores: Sequence[MemoryStore], home: MemoryStore, id: str, text: str) -> list[Link]:
    """Return what leads from a memory to those that may repeat it or clash with it. Most have nothing."""
    with home.journal.reading():
        own = home.topics(id, text)
        return [(store, *row, own[row[2]]) for store in stores for row in store.sharing(own, id)]


def fact_verdicts_id(id: str) -> str:
    """Return the id of the record that holds the verdicts on a promoted fact."""
    return digests.of_parts("verdicts", id)
