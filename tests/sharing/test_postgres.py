"""PostgreSQL: whose store is whose, what a pull costs, and moving to and from git."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from stilltrue import InputError, OutsideError, StilltrueWarning
from stilltrue.sharing import lines

from .cluster import PASSWORD

pytestmark = [pytest.mark.postgres, pytest.mark.usefixtures("in_postgres")]
URL, STORE = "STILLTRUE_POSTGRES_URL", "STILLTRUE_POSTGRES_STORE"


@pytest.fixture
def namesake(make_repo, tmp_path):
    """Another repository, in a folder of the same name as `repo`."""
    (tmp_path / "elsewhere").mkdir()
    made = make_repo("elsewhere/repo")
    made.commit()
    return made


def test_repositories_share_a_database_without_mixing(repo, other, namesake, team, monkeypatch):
    monkeypatch.delenv(STORE)
    other.git("checkout", "-q", "--orphan", "pages")
    other.git("commit", "-q", "-m", "Pages")
    repo.remember("Ours")
    namesake.remember("Theirs")
    team.sync(repo, namesake, other, repo)
    assert (repo.texts(), other.texts(), namesake.texts()) == ({"Ours"}, {"Ours"}, {"Theirs"})


def test_a_named_store_refuses_another_repository(repo, namesake, team, in_postgres):
    repo.remember("Ours")
    namesake.remember("Theirs")
    team.sync(repo)
    with pytest.raises(InputError, match="another first commit"):
        namesake.sharing.sync()
    assert (namesake.texts(), "Theirs" in in_postgres.text()) == ({"Theirs"}, False)


def test_a_shallow_clone_must_be_told_its_store_which_doctor_shows(repo, team, cli, monkeypatch):
    monkeypatch.delenv(STORE)
    repo.remember("One")
    team.sync(repo)
    shallow, first = team.clone("shallow", "--depth=1"), repo.git("rev-parse", "HEAD").strip()
    with pytest.raises(InputError, match=f"set {STORE}"):
        shallow.sharing.sync()
    assert f"PostgreSQL answers for the store {first}" in cli("doctor").out
    monkeypatch.setenv(STORE, first)
    assert shallow.sharing.sync().pulled == 1


def test_a_clone_that_never_synced_is_told_what_the_store_holds(other, team, cli):
    assert "PostgreSQL is set up for sharing" in cli("status").out
    assert "never read" not in cli("doctor").out + cli("status").out
    other.remember("One"), team.sync(other)
    assert all("PostgreSQL has memory" in cli(command).out for command in ("doctor", "status"))
    cli("sync", "--pull")
    assert "never read" not in cli("doctor").out + cli("status").out


def test_many_clients_create_the_tables_at_once(team, in_postgres):
    clones = [team.clone(f"clone{n}") for n in range(8)]
    for clone in clones:
        clone.remember(f"From {clone.path.name}")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(team.sync, clones))
    assert len(in_postgres.text().splitlines()) == 8


def test_a_pull_creates_nothing(repo, in_postgres):
    assert (repo.sharing.pull().pulled, in_postgres.is_unused()) == (0, True)


def test_a_pull_reads_only_what_changed_on_one_connection(repo, other, team, in_postgres, monkeypatch):
    for n in range(5):
        repo.remember(f"Note{n}")
    team.sync(repo, other)
    clients = "SELECT pid FROM pg_stat_activity WHERE application_name = 'stilltrue'"
    before = set(in_postgres.sql(clients))
    repo.remember("New")
    team.sync(repo)
    seen, read = [], lines.read
    monkeypatch.setattr(lines, "read", lambda data, *rest: read(seen.append(data) or data, *rest))
    assert (other.sharing.pull().pulled, len([data for data in seen if data])) == (1, 1)
    assert set() < set(in_postgres.sql(clients)) <= before


def test_a_row_that_commits_after_a_higher_one_is_not_missed(repo, other, team, in_postgres):
    repo.remember("First")
    team.sync(repo)
    late = in_postgres.text().strip().replace('"record":"', '"record":"aa').replace('"id":"', '"id":"aa')
    ((n,),) = in_postgres.sql("SELECT nextval(pg_get_serial_sequence('stilltrue.events', 'n'))")
    repo.remember("Second")
    team.sync(repo, other)
    insert = "INSERT INTO stilltrue.events OVERRIDING SYSTEM VALUE VALUES ('team', %s, %s)"
    in_postgres.sql(insert, n, late.encode())
    assert other.sharing.pull().pulled == 1


@pytest.mark.parametrize("damage", ["TRUNCATE", "DELETE FROM", "DROP TABLE"])
def test_rows_removed_by_hand_come_back(repo, team, in_postgres, damage):
    repo.remember("One")
    team.sync(repo)
    in_postgres.sql(f"{damage} stilltrue.events")
    assert repo.sharing.sync().pushed == 1


def test_a_row_edited_by_hand_is_reported(repo, team, in_postgres):
    repo.remember("One")
    team.sync(repo)
    in_postgres.sql(
        "UPDATE stilltrue.events SET line = %s", in_postgres.text()[:-1].replace("One", "Two").encode()
    )
    with pytest.warns(StilltrueWarning, match="set aside row 1: it was edited"):
        team.sync(repo)


@pytest.mark.parametrize("erase", ["forget", "purge"])
@pytest.mark.filterwarnings("ignore:this was shared")
def test_erasing_also_removes_what_was_kept_to_undo_a_prune(
    repo, other, team, in_postgres, on_day, work, erase
):
    on_day(-60)
    id = repo.learn("The zanzibar flag is on")
    team.sync(repo, other)
    work(range(-28, 0))
    team.sync(repo)
    assert ("zanzibar" in in_postgres.text(), "zanzibar" in in_postgres.history()) == (False, True)
    getattr(other.memory, erase)(id)
    team.sync(other)
    assert "zanzibar" not in in_postgres.history()


def test_credentials_that_only_read_still_pull(repo, other, team, in_postgres, cluster, monkeypatch):
    repo.remember("One")
    team.sync(repo)
    in_postgres.sql(f"CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}' IN ROLE pg_read_all_data")
    monkeypatch.setenv(URL, cluster.url(user="reader"))
    other.remember("Two")
    assert other.sharing.sync()[:4] == (1, 0, 1, True)
    with pytest.raises(OutsideError, match="permission denied"):
        other._open("").queues.add("work", ["a"], shared=True)


@pytest.mark.parametrize(
    ("password", "status"), [("wrong-quince", 4), ("a@quince", 2), ("1/quince", 2), ("%zzquince", 2)]
)
def test_a_password_is_never_shown_or_stored(repo, cli, in_postgres, monkeypatch, password, status):
    repo.remember("One")
    assert cli("sync").status == 0
    monkeypatch.setenv(URL, in_postgres.url.replace(PASSWORD, password))
    ran, doctor = cli("sync"), cli("doctor")
    assert (ran.status, "quince" in ran.out + ran.err + doctor.out + doctor.err) == (status, False)
    stored = b"".join(path.read_bytes() for path in repo.state.iterdir() if path.is_file())
    assert b"quince" not in stored
    assert PASSWORD.encode() not in stored


def test_a_store_moves_to_postgres_and_back(repo, other, team, cli, in_postgres, monkeypatch):
    monkeypatch.delenv(URL)
    other.remember("From git")
    other._open("").tasks.start("pay", goal="Take payments")
    team.sync(other)
    monkeypatch.setenv(URL, in_postgres.url)
    assert cli("sync", "--move-to", "postgres").status == 0
    assert set(in_postgres.text().splitlines()) == set(team.tip().splitlines())
    other.remember("From PostgreSQL")
    assert other.sharing.sync().pushed == 1
    assert cli("sync", "--move-to", "git", "--json").json["pushed"] == 1
    assert sorted(in_postgres.text().splitlines()) == sorted(team.tip().splitlines())


def test_switching_between_remotes_gives_each_exactly_what_it_lacks(repo, team, in_postgres, monkeypatch):
    for n, url in enumerate([in_postgres.url, ""] * 2):
        monkeypatch.setenv(URL, url)
        repo.remember(f"Note{n}")
        assert repo.sharing.sync()[:3] == (0, min(n + 1, 2), 0)
    assert (len(in_postgres.text().splitlines()), len(team.tip().splitlines())) == (3, 4)


def test_the_example_does_each_item_once_across_clones(repo, other):
    command = [sys.executable, Path(__file__).parents[2] / "examples/fleet.py"]
    with ThreadPoolExecutor(2) as pool:
        said = pool.map(
            lambda each: subprocess.check_output(command, cwd=each.path, text=True), (repo, other)
        )
    assert sorted("".join(said).splitlines()) == sorted(f"checked page-{n}" for n in range(1, 21))
