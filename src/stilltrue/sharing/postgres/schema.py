"""Defines the tables, which any number of clients may create at once.

A trigger logs each statement that changes `events`, ours or a person's. It numbers the change while it holds
the store's lock, which lasts until the commit. So numbers follow the order of commits, and a client that
reads on from its last number misses nothing. The random token tells a change from another that got the
same number after a restore.
"""

from psycopg import errors

from stilltrue.sharing.postgres.server import Server

MISSING = (errors.UndefinedTable, errors.InvalidSchemaName, errors.UndefinedFunction)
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


def create(server: Server) -> None:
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
