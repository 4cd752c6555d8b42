import json
import os
import random
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from stilltrue import OutsideError, StilltrueWarning

WRITER = """
import stilltrue, sys
memory = stilltrue.open().memory
for n in range(int(sys.argv[2])):
    print(memory.remember(f"Writer {sys.argv[1]} note {n}").memory.id, flush=True)
"""


def start_writer(repo, name, count):
    command = [sys.executable, "-c", WRITER, str(name), str(count)]
    return subprocess.Popen(command, cwd=repo.path, stdout=subprocess.PIPE, text=True)


def ids(repo):
    return {each.id for each in repo.memory.list()}


def change(repo, statement):
    repo.close()
    with closing(sqlite3.connect(repo.state / "journal.db")) as db:
        db.executescript(statement)


@pytest.mark.slow
def test_parallel_writers_on_a_new_journal_lose_nothing(repo):
    writers = [start_writer(repo, n, 10) for n in range(6)]
    acknowledged = {id for writer in writers for id in writer.communicate()[0].split()}
    assert len(acknowledged) == 60
    assert ids(repo) == acknowledged


def test_parallel_writers_of_one_fact_store_it_once(repo):
    writers = [start_writer(repo, "same", 5) for _ in range(4)]
    assert len({writer.communicate()[0] for writer in writers}) == 1
    assert len(ids(repo)) == 5


def test_threads_can_share_a_repository(repo):
    memory = repo.memory

    def work(n):
        id = memory.remember(f"Note{n}").memory.id
        return id == memory.recall(f"Note{n}").memories[0].id

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(work, range(30)))


@pytest.mark.slow
def test_a_killed_writer_loses_nothing_that_it_acknowledged(repo):
    dice, acknowledged = random.Random(1), set()
    for name in range(6):
        writer = start_writer(repo, name, 10_000)
        acknowledged.add(writer.stdout.readline().strip())
        time.sleep(dice.uniform(0, 0.05))
        writer.kill()
        acknowledged.update(writer.stdout.read().split())
        writer.communicate()
    assert acknowledged <= ids(repo)


def test_recall_does_not_wait_for_a_long_write(repo, on_day):
    repo.remember("Builds use ninja")
    on_day(1)
    with closing(sqlite3.connect(repo.state / "journal.db")) as db:
        db.execute("BEGIN IMMEDIATE")
        assert repo.served("builds") == ["Builds use ninja"]


@pytest.mark.parametrize(
    ("damage", "survivors"),
    [
        (lambda data: b"not a database" + data[14:], 3),
        (lambda data: data[:4096] + b"\xff" * 4096 + data[8192:], 0),
        (lambda data: data[: len(data) // 2], 3),
        (lambda data: data.replace(b'"text":"Note 1"', b'"text":"Note 1 '), 2),
        (lambda data: data.replace(b'"text":"Note 1"', b'"text":"Note \xff"'), 2),
        (lambda data: b"", 0),
    ],
)
def test_a_damaged_journal_is_set_aside_and_reported_until_it_is_dealt_with(repo, damage, survivors):
    for n in range(3):
        repo.remember(f"Note {n}")
    repo.close()
    journal = repo.state / "journal.db"
    damaged = damage(journal.read_bytes())
    journal.write_bytes(damaged)
    with pytest.raises(OutsideError, match=f"damaged and is set aside.*the {survivors} events"):
        ids(repo)
    (aside,) = repo.state.glob("journal.db.damaged-*-????")
    assert aside.read_bytes() == damaged
    with pytest.warns(StilltrueWarning, match=aside.name):
        assert len(ids(repo)) == survivors


def test_a_damaged_cache_costs_nothing_but_time(repo):
    repo.write("a.py", "A = 1\n")
    now = repo.cite("a.py::A")
    repo.write("a.py", "\nA = 1\n")
    assert now().start == 2
    repo.close()
    (repo.state / "checks.db").write_bytes(b"junk" * 2000)
    assert now().start == 2


def test_derived_tables_are_rebuilt_from_the_events(repo):
    id = repo.remember("Builds use ninja")
    change(repo, "DROP TABLE memory_search; DELETE FROM memories; DELETE FROM projections")
    assert [each.id for each in repo.memory.recall("builds").memories] == [id]


@pytest.mark.parametrize("first", ["read", "write"])
def test_a_handle_that_stays_open_outlives_another_releases_tables(repo, first):
    id = repo.remember("Builds use ninja")
    with closing(sqlite3.connect(repo.state / "journal.db")) as db:
        db.executescript("DROP TABLE memories; CREATE TABLE memories (n); UPDATE projections SET version = 0")
    added = {repo.remember("Docs use sphinx")} if first == "write" else set()
    assert ids(repo) == {id, *added}


def test_a_newer_journal_is_left_alone(repo):
    repo.remember("Builds use ninja")
    change(repo, "PRAGMA user_version = 2")
    with pytest.raises(OutsideError, match="newer stilltrue"):
        ids(repo)
    assert not list(repo.state.glob("*damaged*"))


def test_unknown_fields_and_citation_kinds_are_kept(repo):
    id = repo.remember("Builds use ninja")
    change(
        repo,
        """UPDATE events SET line =
        json_set(line, '$.mood', 'calm', '$.citations', json('[{"kind":"url"}]'))""",
    )
    assert repo.memory.get(id).status == "unavailable"
    assert json.loads(next(repo.memory.export()))["events"][0]["mood"] == "calm"


def test_the_state_holds_no_absolute_path_and_moves_with_the_clone(repo, make_repo):
    repo.write("a.py", "A = 1\n")
    repo.remember("Alpha is one", str(repo.path / "a.py"))
    repo.close()
    stored = [path.read_bytes() for path in repo.state.rglob("*") if path.is_file()]
    assert os.fsencode(repo.path) not in b"".join(stored)
    moved = make_repo("moved 100% #1?" if os.name == "posix" else "moved 100% #1", init=False)
    repo.path.rename(moved.path)
    assert moved.served("alpha") == ["Alpha is one"]


@pytest.mark.posix
def test_a_journal_that_cannot_be_written_can_still_be_read(repo, on_day):
    repo.remember("Builds use ninja")
    repo.close()
    on_day(1)
    for path in (repo.state, *repo.state.iterdir()):
        path.chmod(0o500)
    # Root ignores permissions unless it gives up the right to.
    limited = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []

    def run(*args):
        command = [*limited, sys.executable, "-m", "stilltrue", *args]
        return subprocess.run(command, cwd=repo.path, capture_output=True, text=True, check=False)

    assert "Builds use ninja" in run("recall", "builds").stdout
    refused = run("remember", "Another fact")
    assert (refused.returncode, "allow writes" in refused.stderr) == (4, True)
    repo.state.chmod(0o700)
