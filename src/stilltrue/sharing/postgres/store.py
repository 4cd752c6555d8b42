"""Reads what has changed in one repository's rows, and changes them in turn with other clients."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from psycopg import errors

from stilltrue.errors import InputError
from stilltrue.git import Checkout
from stilltrue.journal.event import MAX_BYTES
from stilltrue.sharing.postgres.server import BusyError, Server

MISSING = (errors.UndefinedTable, errors.InvalidSchemaName, errors.UndefinedFunction)
FORBIDDEN = (errors.InsufficientPrivilege, errors.ReadOnlySqlTransaction)
KEPT_CHANGES = 100_000
"""A clone that is further behind reads the whole store."""

_TABLES = ["stores", "events", "changes", "pruned"]
_DEFINITIONS = f"""
CREATE TABLE IF NOT EXISTS stilltrue.stores (store text PRIMARY KEY, first_commit text NOT NULL);
CREATE TABLE IF NOT EXISTS stilltrue.events (
    store text NOT NULL,
    n bigint GENERATED ALWAYS AS IDENTITY,
    line bytea NOT NULL CONSTRAINT one_line CHECK (position(decode('0a', 'hex') IN line) = 0),
    PRIMARY KEY (store, n)
);
CREATE TABLE IF NOT EXISTS stilltrue.changes (
    store text NOT NULL,
    number bigint NOT NULL,
    token uuid NOT NULL DEFAULT gen_random_uuid(),
    touched bigint[] NOT NULL,
    PRIMARY KEY (store, number)
);
CREATE TABLE IF NOT EXISTS stilltrue.pruned (
    store text NOT NULL, id text NOT NULL, record text NOT NULL, line bytea NOT NULL, PRIMARY KEY (store, id)
);
CREATE INDEX IF NOT EXISTS pruned_by_record ON stilltrue.pruned (store, record);

CREATE OR REPLACE FUNCTION stilltrue.take_turn(wanted text, wait_ms bigint, hold_ms bigint) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    usual text := current_setting('lock_timeout');
BEGIN
    PERFORM set_config('lock_timeout', wait_ms::text, true);
    PERFORM pg_advisory_xact_lock(hashtextextended('stilltrue store ' || wanted, 0));
    PERFORM set_config('lock_timeout', usual, true);
    PERFORM set_config('idle_in_transaction_session_timeout', hold_ms::text, true);
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
    RETURN true;
EXCEPTION WHEN lock_not_available OR query_canceled THEN
    RETURN false;
END $$;

CREATE OR REPLACE FUNCTION stilltrue.log_change() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    change record;
    latest bigint;
BEGIN
    IF TG_OP = 'TRUNCATE' THEN
        DELETE FROM stilltrue.changes;
        RETURN NULL;
    END IF;
    FOR change IN SELECT store, array_agg(n) AS touched FROM affected GROUP BY store ORDER BY store LOOP
        PERFORM pg_advisory_xact_lock(hashtextextended('stilltrue store ' || change.store, 0));
        latest := coalesce(
            (SELECT number FROM stilltrue.changes WHERE store = change.store ORDER BY number DESC LIMIT 1), 0
        );
        INSERT INTO stilltrue.changes (store, number, touched)
            VALUES (change.store, latest + 1, change.touched);
        DELETE FROM stilltrue.changes WHERE store = change.store AND number = latest + 1 - {KEPT_CHANGES};
    END LOOP;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER inserted AFTER INSERT ON stilltrue.events
    REFERENCING NEW TABLE AS affected EXECUTE FUNCTION stilltrue.log_change();
CREATE OR REPLACE TRIGGER updated_from AFTER UPDATE ON stilltrue.events
    REFERENCING OLD TABLE AS affected EXECUTE FUNCTION stilltrue.log_change();
CREATE OR REPLACE TRIGGER updated_to AFTER UPDATE ON stilltrue.events
    REFERENCING NEW TABLE AS affected EXECUTE FUNCTION stilltrue.log_change();
CREATE OR REPLACE TRIGGER deleted AFTER DELETE ON stilltrue.events
    REFERENCING OLD TABLE AS affected EXECUTE FUNCTION stilltrue.log_change();
CREATE OR REPLACE TRIGGER emptied AFTER TRUNCATE ON stilltrue.events EXECUTE FUNCTION stilltrue.log_change();

-- If only some tables were dropped, the log no longer describes them.
DELETE FROM stilltrue.changes;
"""
_FOUND = """SELECT
    (SELECT count(*) FROM pg_namespace WHERE nspname = 'stilltrue'),
    (SELECT count(*) FROM pg_tables WHERE schemaname = 'stilltrue' AND tablename = ANY(%(tables)s))"""


def create_schema(server: Server) -> None:
    with server.transaction():
        server.rows(f"SET LOCAL idle_in_transaction_session_timeout = {hold_ms(server)}")
        server.rows("SELECT pg_advisory_xact_lock(hashtextextended('stilltrue schema', 0))")
        ((has_schema, tables),) = server.rows(_FOUND, {"tables": _TABLES})
        # IF NOT EXISTS would ask for the right to create a schema even where one was made for us.
        if not has_schema:
            server.rows("CREATE SCHEMA stilltrue")
        if tables < len(_TABLES):
            server.rows(_DEFINITIONS)


def hold_ms(server: Server) -> int:
    """Return how long a silent client keeps a lock, which is well short of how long others wait for it."""
    return min(server.timeout, 3600) * 250


# This reads just enough of an oversized line to tell that it is one.
_LINE = f"substring(line FOR {MAX_BYTES + 1})"
_POSITION = "number || ' ' || token"
_LATEST = f"SELECT {_POSITION} FROM stilltrue.changes WHERE store = %(store)s ORDER BY number DESC LIMIT 1"
_AT = f"SELECT {_POSITION} FROM stilltrue.changes WHERE store = %(store)s AND number = %(number)s"
# Each of these is one statement, so that it sees one moment.
_ALL = f"""SELECT ({_LATEST}), NULL, NULL
    UNION ALL SELECT NULL, n, {_LINE} FROM stilltrue.events WHERE store = %(store)s ORDER BY 2 NULLS FIRST"""
_SINCE = f"""
    SELECT {_POSITION}, t.n, (SELECT {_LINE} FROM stilltrue.events WHERE store = %(store)s AND n = t.n)
    FROM stilltrue.changes LEFT JOIN unnest(CASE WHEN number > %(number)s THEN touched END) t(n) ON true
    WHERE store = %(store)s AND number >= %(number)s ORDER BY number, t.n"""


class Changes(NamedTuple):
    position: str = ""
    """The number and token of the last change that is included."""
    rows: Mapping[int, bytes | None] = {}
    """Each row's line, or None for a row that was deleted."""
    is_whole: bool = True
    """Whether these are all of the store's rows."""


class Pruned(NamedTuple):
    id: str
    record: str
    line: bytes


class EventStore:
    def __init__(self, server: Server, checkout: Checkout, remote: str, name: str) -> None:
        """Without a `name`, the store is named by the first commit, as folders and URLs differ by clone."""
        if name and not re.fullmatch(r"[\w./-]{1,100}", name, re.ASCII):
            raise InputError("STILLTRUE_POSTGRES_STORE must be up to 100 letters, digits or any of . _ / -")
        self._first_commit = _first_commit(checkout, remote)
        if not name and not self._first_commit:
            raise InputError(
                "this clone is shallow or empty, so its first commit cannot name its store in PostgreSQL; "
                "set STILLTRUE_POSTGRES_STORE to the name that 'stilltrue doctor' shows in a full clone"
            )
        self.server = server
        self.name = name or self._first_commit
        self._is_ours = not self._first_commit

    def check_owner(self) -> None:
        """Refuse another repository's store, as a name left in the environment could join the two."""
        with suppress(*MISSING):
            self._check_owner()

    def has_events(self) -> bool:
        with suppress(*MISSING):
            self._check_owner()
            return bool(self.rows("SELECT 1 FROM stilltrue.events WHERE store = %(store)s LIMIT 1"))
        return False

    def since(self, position: str) -> Changes:
        """Return the changes after a position, or all rows if the log lacks it, as after a restore."""
        found = self.rows(_SINCE, number=change_number(position)) if position else []
        if found and found[0][0] == position:
            self._check_owner()
            return Changes(found[-1][0], {n: line for _, n, line in found if n is not None}, is_whole=False)
        (latest, _, _), *found = self.rows(_ALL)
        self._is_ours = not self._first_commit
        self._check_owner()
        return Changes(latest or "", {n: line for _, n, line in found})

    def read(self, numbers: Sequence[int]) -> dict[int, bytes]:
        query = f"SELECT n, {_LINE} FROM stilltrue.events WHERE store = %(store)s AND n = ANY(%(numbers)s)"
        return dict(self.rows(query, numbers=list(numbers))) if numbers else {}

    def pruned(self, ids: Sequence[str]) -> list[bytes]:
        query = f"SELECT {_LINE} FROM stilltrue.pruned WHERE store = %(store)s AND id = ANY(%(ids)s)"
        return [line for (line,) in self.rows(query, ids=list(ids))]

    def has(self, position: str) -> bool:
        return self.position_with(position)[1]

    def position_with(self, earlier: str) -> tuple[str, bool]:
        """Return the store's position, and whether it still has an earlier one."""
        ((latest, found),) = self.rows(f"SELECT ({_LATEST}), ({_AT})", number=change_number(earlier or "0"))
        return latest or "", found == earlier

    def position(self) -> str:
        rows = self.rows(_LATEST)
        return str(rows[0][0]) if rows else ""

    @contextmanager
    def turn(self, meanwhile: Callable[[], None] | None = None) -> Iterator[None]:
        """Run a transaction that holds the store's lock, which clients get in the order that they asked.

        `meanwhile` is called while waiting. The lock ends with the transaction, or with the connection.
        """
        server = self.server
        with server.transaction():
            query = "SELECT stilltrue.take_turn(%(store)s, %(wait)s, %(hold)s)"
            wait_ms = min(server.timeout, 3600) * 1000
            values = {"store": self.name, "wait": wait_ms, "hold": hold_ms(server)}
            answer = server.wait_for(query, values, meanwhile) if meanwhile else server.rows(query, values)
            if not answer[0][0]:
                raise BusyError("other clients kept the store busy")
            yield

    def replace(self, removed: Sequence[int], added: Sequence[bytes]) -> dict[int, bytes]:
        """Delete rows and add lines, and return the new rows in their order. Call this inside `turn`."""
        if not self._is_ours:
            query = "INSERT INTO stilltrue.stores VALUES (%(store)s, %(first)s) ON CONFLICT DO NOTHING"
            self.rows(query, first=self._first_commit)
        if removed:
            query = "DELETE FROM stilltrue.events WHERE store = %(store)s AND n = ANY(%(numbers)s)"
            self.rows(query, numbers=list(removed))
        query = """INSERT INTO stilltrue.events (store, line)
            SELECT %(store)s, unnest(%(lines)b::bytea[]) RETURNING n"""
        numbers = sorted(n for (n,) in self.rows(query, lines=list(added))) if added else []
        return dict(zip(numbers, added, strict=True))

    def keep_pruned(self, events: Sequence[Pruned]) -> None:
        if events:
            ids, records, lines = map(list, zip(*events, strict=True))
            query = """INSERT INTO stilltrue.pruned SELECT %(store)s, *
                FROM unnest(%(ids)s::text[], %(records)s::text[], %(lines)b::bytea[])
                ON CONFLICT DO NOTHING"""
            self.rows(query, ids=ids, records=records, lines=lines)

    def pruned_records(self, among: Sequence[str]) -> set[str]:
        query = "SELECT record FROM stilltrue.pruned WHERE store = %(store)s AND record = ANY(%(of)s)"
        return {record for (record,) in self.rows(query, of=list(among))} if among else set()

    def erase_pruned(self, records: Sequence[str] | None) -> None:
        """Delete the pruned events of these records, or of all if `records` is None."""
        query = "DELETE FROM stilltrue.pruned WHERE store = %(store)s"
        if records is None:
            self.rows(query)
        elif records:
            self.rows(f"{query} AND record = ANY(%(records)s)", records=list(records))

    def _check_owner(self) -> None:
        if self._is_ours:
            return
        query = "SELECT first_commit FROM stilltrue.stores WHERE store = %(store)s"
        for (owner,) in self.rows(query):
            if owner != self._first_commit:
                raise InputError(
                    f"the store '{self.name}' belongs to a repository with another first commit; "
                    "set STILLTRUE_POSTGRES_STORE to a name for this one"
                )
            self._is_ours = True

    def rows(self, query: str, **values: object) -> list[Any]:
        """Run a query, in which `%(store)s` is this store's name."""
        return self.server.rows(query, {"store": self.name, **values})


def change_number(position: str) -> int:
    return int(position.partition(" ")[0])


def _first_commit(checkout: Checkout, remote: str) -> str:
    """Return the repository's first commit, or an empty string in a shallow or empty clone."""
    if os.path.exists(os.path.join(checkout.common_dir, "shallow")):
        return ""
    # The default branch comes first, since the one that is checked out may be an orphan.
    tip = checkout.commit(f"refs/remotes/{remote}/HEAD") or checkout.commit()
    return tip and checkout.text("rev-list", "--first-parent", "--max-parents=0", tip).strip()
