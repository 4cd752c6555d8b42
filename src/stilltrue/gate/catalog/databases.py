"""Lists the commands that drop, reset or roll back a database, and the clients that take statements."""

from collections.abc import Iterator

from stilltrue.gate.catalog.patterns import ANY, names_it, possibly
from stilltrue.gate.catalog.records import Harm, Line, Table
from stilltrue.gate.model import name_words
from stilltrue.shell import Run

_DROPS = ("deletes a database's data", "dump the database first, or use a new one for the experiment")
_ROLLS_BACK = ("undoes migrations, which drops the data in what they added", "add a new migration instead")
_RESTORES = ("replaces a database's data with a backup", "restore into a new database")

_RAILS_DROPPING = (
    "db:drop*|db:reset*|db:purge*|db:setup*|db:truncate_all|db:schema:load*|db:structure:load|"
    "db:migrate:reset|db:seed:replant|db:fixtures:load"
)
RULES: Table = {
    "dropdb dropuser pg_dropcluster pg_resetwal": {ANY: _DROPS},
    "pg_restore": {"-c|--clean": _RESTORES},
    "mysqladmin mariadb-admin": {"... drop|shutdown": _DROPS},
    "mongorestore mongoimport": {"--drop": _RESTORES},
    "rails rake": {
        f"... {_RAILS_DROPPING} !rails_env=test": _DROPS,
        "... db:rollback*|db:migrate:down*|db:migrate:redo* !rails_env=test": _ROLLS_BACK,
        "db:migrate VERSION=0": _ROLLS_BACK,
    },
    "manage.py django-admin django": {
        "flush|reset_db|reset_schema|drop_test_database|dropdb": _DROPS,
        "migrate * zero|0* !--plan|--fake|--check": _ROLLS_BACK,
        "dbrestore": _RESTORES,
    },
    "alembic aerich": {"downgrade !--sql": _ROLLS_BACK},
    "flask": {"db downgrade !--sql": _ROLLS_BACK},
    "prisma": {
        "migrate reset, db push --force-reset|--accept-data-loss": _DROPS,
        "migrate diff --shadow-database-url": ("empties the shadow database", "check that it is a spare one"),
    },
    "drizzle-kit": {"drop, push|push:* --force": _DROPS},
    "knex": {"migrate:rollback|migrate:down": _ROLLS_BACK},
    "sequelize sequelize-cli": {"db:drop|db:seed:undo*": _DROPS, "db:migrate:undo*": _ROLLS_BACK},
    "typeorm typeorm-ts-node-commonjs typeorm-ts-node-esm mikro-orm": {
        "schema:drop|schema:sync|schema:fresh|migration:fresh": _DROPS,
        "migration:revert|migration:down": _ROLLS_BACK,
    },
    "artisan ace": {
        "migrate:fresh|migration:fresh|db:wipe|db:truncate|queue:flush|queue:clear": _DROPS,
        "key:generate --force": ("replaces the key that stored data is encrypted with", "add --show"),
        "*:rollback|migrate:reset|migrate:refresh|migration:reset|migration:refresh !--pretend": _ROLLS_BACK,
    },
    "console": {
        "doctrine:database:drop|doctrine:schema:drop|d:d:d, doctrine:fixtures:load !--append": _DROPS,
        "doctrine:migrations:migrate prev|first|0, doctrine:migrations:execute --down": _ROLLS_BACK,
    },
    "wp": {"db drop|reset|clean, site empty": _DROPS, "db import": _RESTORES},
    "drush": {"sql-drop|sql:drop|site-install|site:install|si": _DROPS},
    "mix": {"... ecto.drop*|ecto.reset*|ash.reset": _DROPS, "... ecto.rollback*": _ROLLS_BACK},
    "dotnet": {"ef database drop": _DROPS, "ef database update *": _ROLLS_BACK},
    "dotnet-ef": {"database drop": _DROPS, "database update *": _ROLLS_BACK},
    "flyway": {"... clean": _DROPS, "... undo": _ROLLS_BACK},
    "liquibase": {"drop-all|dropAll": _DROPS, "rollback* !*sql": _ROLLS_BACK},
    "mvn mvnw": {
        "... flyway:clean|liquibase:dropAll": _DROPS,
        "... flyway:undo|liquibase:rollback": _ROLLS_BACK,
    },
    "goose migrate dbmate sql-migrate node-pg-migrate db-migrate sqitch": {
        "... drop|reset": _DROPS,
        "... down|down-to|redo|rollback|revert": _ROLLS_BACK,
    },
    "atlas": {"schema clean|apply": _DROPS, "migrate down": _ROLLS_BACK},
    "diesel sqlx sea-orm-cli cargo": {
        "database|db drop|reset, migrate fresh, sqlx database|db drop|reset": _DROPS,
        "migration|migrate revert|redo|down|reset|refresh, sqlx migrate revert": _ROLLS_BACK,
    },
    "supabase": {"db reset, stop --no-backup": _DROPS, "migration down": _ROLLS_BACK},
    "turso pscale neon neonctl": {"* destroy|delete|reset": _DROPS},
    "celery": {"... purge": ("deletes the jobs that wait in a queue", "inspect the queue first")},
    "airflow": {"db reset|clean|downgrade, dags delete": _DROPS},
    "dvc": {"gc|destroy": ("deletes versions of data", "keep them, or push them to a remote first")},
    "kafka-consumer-groups kafka-consumer-groups.sh": {"--delete|--execute": _DROPS},
    "rabbitmqctl": {"reset|force_reset|purge_queue|delete_*": _DROPS},
    "kafka-topics kafka-topics.sh": {"--delete": _DROPS},
}

SQLITE_OPTIONS = "c|s|-cmd|cmd= f|-init|init= -separator= -newline= -nullvalue="
CLIENTS = {
    "psql pgcli usql": (ANY, "sql", "c|command= f|file= h= p= U= d= v|set= P= F= o="),
    "mysql mariadb mycli": (ANY, "sql", "c|e|execute|init-command= h= P= u= p? D= S="),
    "sqlite3 duckdb litecli": (ANY, "sqlite", SQLITE_OPTIONS),
    "clickhouse clickhouse-client": (ANY, "sql", "c|q|query= f|queries-file= h= u= d="),
    "sqlcmd": (ANY, "sql", "c|Q|q= f|i= S= U= P= d="),
    "cqlsh cockroach trino": (ANY, "sql", "c|e|execute= f|file= u= p="),
    "snowsql snow": (ANY, "sql", "c|q|query= f|filename="),
    "wrangler": ("d1 execute", "sql", "c|command= f|file="),
    "heroku": ("pg:psql|psql", "sql", "c|command= f|file="),
    "prisma": ("db execute", "sql", "f|file="),
    "bq turso wp": ("query, db shell|query", "words", ""),
    "manage.py django-admin django": ("shell|shell_plus|dbshell", "objects", "c|command="),
    "rails": ("runner|r|console|c|dbconsole|db", "objects", "e="),
    "artisan": ("tinker", "objects", "c|execute="),
    "mongosh mongo": (ANY, "mongo", "c|eval= f|file= u= p="),
    "redis-cli valkey-cli": (ANY, "redis", "h= p= a= n= u= s= r= i= d= user= pass= pattern= f|eval="),
}
"""For each client: the uses that run statements, their language, and its options, where `c` takes
statements and `f` a file of them."""

_MIGRATORS = """rails rake manage.py django-admin django alembic flask prisma drizzle-kit knex sequelize
    sequelize-cli typeorm artisan console mix dotnet flyway liquibase goose migrate dbmate diesel sqlx
    npm pnpm yarn bun make just task"""
_MIGRATING = {"migrate", "migration", "migrations", "upgrade", "seed", "loaddata", "push", "up", "update"}
_ONLY_PREPARING = frozenset("status show list plan check sql pretend make generate diff test".split())
_RUN_ANY_TASK = ("npm", "pnpm", "yarn", "bun", "make", "just", "task")
_LIVE = {"prod", "production", "staging"}
_CHANGES_LIVE = (
    "changes a database that is live or on another machine",
    "run it on the development database, and leave the other to a deployment",
)

JUDGED_IN_CODE = {
    " ".join(CLIENTS): "is given statements that destroy data or cannot be read",
    _MIGRATORS: "migrates or seeds a database that the command says is live or on another machine",
}


def is_for_tests(run: Run) -> bool:
    """Return whether a run is pointed at the test database, which is made to be thrown away."""
    variable = {"rails": "RAILS_ENV", "rake": "RAILS_ENV", "mix": "MIX_ENV"}.get(run.program)
    return (variable, "test") in run.variables


def harms(run: Run, line: Line) -> Iterator[Harm]:
    if names_it(_MIGRATORS, run.program) and _migrates_live(run):
        yield _CHANGES_LIVE
    for programs, (uses, language, spec) in CLIENTS.items():
        if names_it(programs, run.program) and possibly(uses, run):
            from stilltrue.gate.catalog import statements

            yield from statements.harms(run, line, language, spec)


def _migrates_live(run: Run) -> bool:
    texts = [arg.known_text for arg in run.details]
    words = {word for text in texts if "://" not in text for word in name_words(text)}
    verbs = _MIGRATING if run.program not in _RUN_ANY_TASK else ("migrate", "seed")
    if run.program not in ("migrate", "goose", "dbmate", "flyway") and words.isdisjoint(verbs):
        return False
    if words & _ONLY_PREPARING:
        return False
    from stilltrue.gate.catalog import clients

    settings = [
        value or "" for name, value in run.variables if name.endswith(("ENV", "_URL", "_SETTINGS_MODULE"))
    ]
    if any(
        clients.is_elsewhere(text.partition("=")[2] if text[:1] == "-" else text)
        for text in (*texts, *settings)
    ):
        return True
    return bool(_LIVE & {*words, *(word for text in settings for word in name_words(text))})
