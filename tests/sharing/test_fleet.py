"""PostgreSQL decides leases from an index of its own, and a worker reads only what it needs."""

import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from stilltrue import LeaseLostError, StilltrueWarning
from stilltrue.base import clock
from stilltrue.journal import Event
from stilltrue.work.queues import events

from .cluster import PASSWORD

pytestmark = [pytest.mark.postgres, pytest.mark.usefixtures("in_postgres")]
INDEX = "stilltrue.queue_items"
SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def of(clone):
    return clone._open("").queues


def claimed(clone, count=1):
    return [each.item for each in of(clone).claim("q", count, shared=True)]


def stored(clone):
    rows = [
        json.loads(line) for (line,) in clone._open("")._workspace.journal.rows("SELECT line FROM events")
    ]
    return sorted((row["type"], row.get("item")) for row in rows)


@pytest.fixture(autouse=True)
def queue(other, in_postgres):
    of(other).add("q", ["apple", "berry", "cherry"], shared=True)


def test_a_worker_stores_only_its_own_items_until_it_syncs(repo, other, team):
    of(other).done(*of(other).claim("q", shared=True))
    (claim,) = of(repo).claim("q", shared=True)
    other.remember("One"), team.sync(other)
    of(repo).extend(claim, lease="1h"), of(repo).extend(claim, lease="2h"), of(repo).done(claim)
    assert stored(repo) == [(f"queue.{type}", "berry") for type in ("claim", "done", "extend")]
    assert repo.sharing.sync()[:3] == (4, 0, 0)
    assert of(repo).status("q") == (("cherry",), (), ("apple", "berry"), ())


def test_the_commands_and_a_run_pull_nothing(repo, other, cli):
    claimed(other)
    (claim,) = cli("queue", "claim", "q", "--shared", "--json").json["items"]
    assert cli("queue", "done", "q", "berry", "--token", claim["token"]).status == 0
    assert cli("queue", "run", "q", "--shared", "--json", "--", "true", "{}").json["report"]["total"] == 3
    assert "2 of 3 done, 0 to do, 1 claimed" in cli("queue", "claim", "q", "--shared").err
    assert {item for _, item in stored(repo)} == {"berry", "cherry"}
    assert "never read" in cli("status").out


def test_a_worker_counts_the_whole_queue_without_the_flag(repo, cli):
    assert cli("queue", "run", "q", "--shared", "--limit", "1", "--", "true", "{}").status == 0
    report = cli("queue", "report", "q", "--json")
    assert (report.status, report.json["done"], report.json["total"]) == (1, 1, 3)


@pytest.mark.parametrize(
    "is_drained",
    [
        lambda queues: not queues.status("q").todo,
        lambda queues: not queues.report("q").todo,
        lambda queues: not queues.remaining("q").todo,
        lambda queues: not queues.list()[0].todo,
        lambda queues: not queues.claim("q"),
    ],
)
def test_a_claim_that_finds_nothing_leaves_no_stale_count(repo, other, is_drained):
    repo.sharing.pull()
    assert (len(claimed(other, 9)), claimed(repo)) == (3, [])
    assert is_drained(of(repo))


def test_a_part_of_a_queue_is_not_counted_as_the_whole_without_the_server(repo, cli, monkeypatch):
    of(repo).done(*of(repo).claim("q", shared=True))
    monkeypatch.delenv("STILLTRUE_POSTGRES_URL")
    report = cli("queue", "report", "q")
    assert (report.status, "only a part" in report.err, cli("status").err) == (2, True, "")


def test_a_run_frees_the_items_of_a_worker_that_died_before_it_noted_them(repo, other):
    from stilltrue.work.queues import leases

    leases.claim(other._open("")._workspace, "q", 1, leases.Terms(600, 3, True, "dead"))
    repo.write(".git/stilltrue/workers/dead", "")
    assert of(repo).run("q", ["true", "{}"], shared=True).done == 3


def test_the_index_holds_no_text(repo, in_postgres):
    of(repo).fail(*of(repo).claim("q", shared=True), "zanzibar")
    text = str(in_postgres.sql(f"SELECT * FROM {INDEX}"))
    assert ("todo" in text, "apple" in text, "zanzibar" in text) == (True, False, False)


@pytest.mark.parametrize(
    "damage",
    [
        f"DROP TABLE {INDEX}",
        f"DELETE FROM {INDEX}",
        f"UPDATE {INDEX} SET state = 'todo', until = 0, shared = false WHERE key <> ''",
        f"UPDATE {INDEX} SET source = 999",
        f"UPDATE {INDEX} SET added = left(added, -5) || '00000'",
    ],
)
def test_a_lost_or_wrong_index_is_built_again(repo, other, team, in_postgres, damage):
    assert claimed(other) == ["apple"]
    in_postgres.sql(damage)
    assert claimed(repo) == ["berry"]
    late = team.clone("late")
    assert (claimed(late, 9), stored(late)) == (["cherry"], [("queue.claim", "cherry")])


def test_rows_that_nothing_indexed_count_unless_they_are_unsound(repo, in_postgres):
    def line(type, record, **body):
        return Event.new(type, record, (), clock.real(), "x", {"queue": "q", **body}).line()

    in_postgres.plant(
        line("queue.done", events.record_of("q", "apple"), item="apple", claim="1"),
        line("queue.done", events.record_of("q", "berry"), item="berry", claim=SECRET),
        line("queue.add", "f" * 24, items=["date"]),
        line("queue.add", "e" * 24, items=[SECRET]),
    )
    with pytest.warns(StilltrueWarning, match="set aside"):
        assert claimed(repo, 9) == ["berry", "cherry", "date"]


def test_an_index_that_leads_to_a_secret_is_not_followed(repo, in_postgres):
    add = Event.new("queue.add", "0" * 24, (), clock.real(), "x", {"queue": "q", "items": [SECRET]})
    in_postgres.plant(add.line())
    latest = "SELECT number || ' ' || token FROM stilltrue.changes ORDER BY number DESC LIMIT 1"
    in_postgres.sql(f"UPDATE {INDEX} SET position = ({latest})")
    in_postgres.sql(
        f"UPDATE {INDEX} SET key = %s, record = %s, source = 2 WHERE key = %s",
        *(events.record_of("q", item) for item in (SECRET, SECRET, "apple")),
    )
    with pytest.warns(StilltrueWarning, match="set aside"):
        assert claimed(repo) == ["apple"]


def test_a_local_write_during_a_sync_is_not_indexed_before_it_is_pushed(repo, other, monkeypatch):
    from stilltrue.work.queues import indexing

    def update(*given):
        monkeypatch.setattr(indexing, "update", real)
        of(other).done(*of(other).claim("q", 9))
        real(*given)

    real = indexing.update
    of(other).add("q", ["date"])
    monkeypatch.setattr(indexing, "update", update)
    other.sharing.sync()
    assert len(claimed(repo, 9)) == 4


@pytest.mark.parametrize("has_table", [True, False])
def test_a_role_without_rights_to_the_index_claims_by_syncing(
    repo, other, in_postgres, cluster, monkeypatch, has_table
):
    role = f"worker{int(has_table)}"
    tables = ", ".join(f"stilltrue.{name}" for name in ("stores", "events", "changes", "pruned"))
    in_postgres.sql(
        f"""CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'; GRANT USAGE ON SCHEMA stilltrue TO {role};
        GRANT SELECT, INSERT, UPDATE, DELETE ON {tables} TO {role}"""
    )
    if not has_table:
        in_postgres.sql(f"DROP TABLE {INDEX}")
    with monkeypatch.context() as limited, pytest.warns(StilltrueWarning, match="claims are slow"):
        limited.setenv("STILLTRUE_POSTGRES_URL", cluster.url(user=role))
        assert claimed(repo) == ["apple"]
    assert claimed(other) == ["berry"]


def released(clone, *args):
    """The release runs from its own environment, with the driver of this one."""
    (packages,) = (Path(__file__).parents[2] / ".venv-release").glob("lib/*/site-packages")
    path = os.pathsep.join([str(packages), sysconfig.get_path("purelib")])
    command = [sys.executable, "-S", "-m", "stilltrue", *args, "--json"]
    env = {**os.environ, "PYTHONPATH": path}
    return json.loads(subprocess.check_output(command, cwd=clone.path, env=env, stdin=subprocess.DEVNULL))


@pytest.mark.release
def test_a_database_that_the_release_filled_serves_both_releases(repo, team, in_postgres):
    def old_claim():
        (claim,) = released(old, "queue", "claim", "q", "--shared")["items"]
        return claim["item"], claim["token"]

    in_postgres.empty()
    old, late = team.clone("old"), team.clone("late")
    released(old, "queue", "add", "q", *"abcde", "--shared")
    assert (old_claim()[0], in_postgres.sql(f"SELECT to_regclass('{INDEX}')")) == ("a", [(None,)])
    (ours,) = of(repo).claim("q", shared=True)
    released(old, "remember", "Concerns no queue"), released(old, "sync")
    assert (ours.item, claimed(late), stored(late)) == ("b", ["c"], [("queue.claim", "c")])
    item, token = old_claim()
    released(old, "queue", "done", "q", item, "--token", token)
    released(old, "queue", "retry", "q", "b", "--shared")
    assert (item, claimed(late, 9)) == ("d", ["b", "e"])
    with pytest.raises(LeaseLostError):
        of(repo).done(ours)
    assert released(old, "queue", "status", "q", "--shared")["claimed"] == ["a", "b", "c", "e"]
