"""PostgreSQL, when a connection, the server or a client fails."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from stilltrue import OutsideError, StilltrueWarning
from stilltrue.base import clock
from stilltrue.journal import Event

pytestmark = [pytest.mark.postgres, pytest.mark.usefixtures("in_postgres")]
CLIENTS = "FROM pg_stat_activity WHERE application_name = 'stilltrue'"
QUIET = "stilltrue.sharing.postgres.server.QUIET_SECONDS"
STUCK = """import sys, stilltrue
stilltrue.open()._workspace.remote().sync(lambda: (print(flush=True), sys.stdin.read()))"""


@pytest.fixture(autouse=True)
def quiet(monkeypatch):
    """On a busy machine a restart can take long enough to be remarked on."""
    monkeypatch.setattr(QUIET, float("inf"))


@pytest.fixture
def lose_commit(in_postgres, monkeypatch):
    """Ends the connection at the next commit, before or after the server has carried it out."""
    from stilltrue.sharing.postgres.server import Server

    def lose(*, arrives, then=lambda: None):
        def rows(server, query, values=None):
            if query == "COMMIT":
                monkeypatch.setattr(Server, "rows", real)
                if arrives:
                    real(server, query)
                in_postgres.sql(f"SELECT pg_terminate_backend(pid, 5000) {CLIENTS}")
                then()
            return real(server, query, values)

        real = Server.rows
        monkeypatch.setattr(Server, "rows", rows)

    return lose


@pytest.mark.parametrize("arrives", [True, False])
def test_a_decision_whose_commit_is_cut_off_is_stored_once(repo, team, in_postgres, lose_commit, arrives):
    team.sync(repo)
    lose_commit(arrives=arrives)
    workspace = repo._open("")._workspace
    workspace.remote().sync(lambda: [Event.new("test.count", "1" * 16, (), clock.real(), "Test", {})])
    (event,) = workspace.journal.events("1" * 16)
    assert (event.mine, in_postgres.text()) == (True, f"{event.line()}\n")


@pytest.mark.parametrize("arrives", [True, False])
def test_a_claim_whose_commit_is_cut_off_goes_to_one_worker(repo, other, lose_commit, arrives):
    ours, theirs, taken = repo._open("").queues, other._open("").queues, []
    ours.add("work", ["a", "b"], shared=True)
    lose_commit(arrives=arrives, then=lambda: taken.extend(theirs.claim("work", shared=True)))
    (claim,) = ours.claim("work", shared=True)
    assert [claim.item, taken[0].item] == (["a", "b"] if arrives else ["b", "a"])


@pytest.mark.parametrize("arrives", [True, False])
def test_a_completion_whose_commit_is_cut_off_by_a_crash_is_stored_once(
    repo, in_postgres, cluster, lose_commit, arrives
):
    queues = repo._open("").queues
    queues.add("work", ["a"], shared=True)
    claims = queues.claim("work", shared=True)
    lose_commit(arrives=arrives, then=lambda: (cluster.stop(crash=True), cluster.start()))
    queues.done(*claims)
    assert (queues.status("work").done, in_postgres.text().count("queue.done")) == (("a",), 1)
    assert repo.sharing.sync()[:3] == (0, 0, 0)


def test_a_commit_that_cannot_be_confirmed_says_so_and_loses_nothing(repo, team, cluster, lose_commit):
    team.sync(repo)
    repo.configure("share: {timeout_seconds: 1}")
    repo.remember("One")
    lose_commit(arrives=True, then=cluster.stop)
    try:
        with pytest.raises(OutsideError, match="may have been stored"):
            repo.sharing.sync()
    finally:
        cluster.start()
    repo.configure("")
    assert repo.sharing.sync()[:3] == (0, 0, 0)


def test_a_sync_outlasts_a_restart(repo, team, in_postgres):
    team.sync(repo)
    repo.remember("One")
    with ThreadPoolExecutor(1) as pool, in_postgres.offline():
        syncing = pool.submit(repo.sharing.sync)
        with pytest.raises(TimeoutError):
            syncing.result(0.3)
    assert syncing.result().pushed == 1


def test_a_long_wait_is_explained_once(repo, cluster, monkeypatch):
    repo.configure("share: {timeout_seconds: 1}")
    monkeypatch.setattr(QUIET, 0)
    monkeypatch.setenv("STILLTRUE_POSTGRES_URL", cluster.url().replace(":5432", ":5433"))
    with pytest.warns(StilltrueWarning, match="waiting up to 1 s") as said, pytest.raises(OutsideError):
        repo.sharing.pull()
    assert len(said) == 1


@pytest.mark.parametrize("is_killed", [True, False])
def test_a_client_that_is_killed_or_hangs_in_its_turn_blocks_nobody(repo, other, team, is_killed):
    team.sync(repo)
    other.configure(f"share: {{timeout_seconds: {3600 if is_killed else 4}}}")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", STUCK], cwd=other.path, **pipes) as stuck:
        try:
            assert stuck.stdout.readline()
            if is_killed:
                stuck.kill()
            repo.remember("One")
            assert repo.sharing.sync().pushed == 1
        finally:
            stuck.kill()


def test_a_server_that_freezes_is_given_up_on(repo, in_postgres):
    repo.configure("share: {timeout_seconds: 2}")
    repo.sharing.pull()
    ((backend,),) = in_postgres.sql(f"SELECT pid {CLIENTS} ORDER BY backend_start DESC LIMIT 1")
    os.kill(backend, signal.SIGSTOP)
    try:
        with pytest.raises(OutsideError, match="tried for 2 s"):
            repo.sharing.pull()
    finally:
        os.kill(backend, signal.SIGCONT)


def test_a_client_pulls_while_it_waits_and_keeps_its_place(repo, other, team, in_postgres):
    repo.remember("One")
    team.sync(repo, other)
    line = in_postgres.text().strip().replace('"record":"', '"record":"aa').replace('"id":"', '"id":"aa')
    lock = "(hashtextextended('stilltrue store team', 0))"
    waiters = "SELECT pid, waitstart FROM pg_locks WHERE waitstart IS NOT NULL"
    other.remember("Two")
    with ThreadPoolExecutor(1) as pool, in_postgres.connect() as rival:
        rival.execute(f"SELECT pg_advisory_lock{lock}")
        syncing = pool.submit(other.sharing.sync)
        waiting = eventually(lambda: in_postgres.sql(waiters))
        rival.execute("INSERT INTO stilltrue.events (store, line) VALUES ('team', %s)", [line.encode()])
        eventually(lambda: len(other.memory.list()) == 3)
        assert in_postgres.sql(waiters) == waiting
    assert syncing.result()[:2] == (1, 1)


def eventually(look):
    for _ in range(600):
        if found := look():
            return found
        time.sleep(0.05)
    raise AssertionError("it never happened")
