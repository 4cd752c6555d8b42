"""What a kill, a full disk or a flood of junk leaves for a sync to deal with."""

import sqlite3

import pytest

from stilltrue import OutsideError
from stilltrue.base import sqlite
from stilltrue.git import network
from stilltrue.journal import Journal
from stilltrue.sharing import lines
from stilltrue.sharing.branch import Branch


@pytest.fixture
def git_says(monkeypatch):
    """Makes the next run of a git command fail, and returns the list of all that are run."""

    def say(command="", problem=""):
        ran, problems, real = [], [problem], network.run

        def run(checkout, args, *more):
            ran.append(args)
            if args[0] == command and problems:
                return network.Result("", problems.pop())
            return real(checkout, args, *more)

        monkeypatch.setattr(network, "run", run)
        return ran

    return say


def test_a_fetch_that_loses_to_that_of_a_killed_sync_is_repeated(repo, team, git_says):
    git_says("fetch", "error: cannot lock ref 'refs/stilltrue-tip': is at 1 but expected 2")
    assert repo.sharing.pull().pulled == 0


def test_only_the_first_fetch_of_a_shallow_clone_takes_the_lock_on_its_depth(repo, team, git_says):
    repo.remember("One")
    team.sync(repo)
    shallow, ran = team.clone("shallow", "--depth=1"), git_says()
    team.sync(shallow, shallow)
    assert ["--depth=1" in args for args in ran] == [True, False]


def test_a_full_remote_is_not_taken_for_a_lack_of_rights(repo, team, git_says, monkeypatch):
    repo.remember("One")
    git_says("push", "error: remote unpack failed: unable to create temporary object directory")
    monkeypatch.setattr(sqlite, "is_full", lambda folder: folder == str(team.origin.path))
    with pytest.raises(OutsideError, match="cannot push to origin: No space left"):
        repo.sharing.sync()


def test_a_tree_that_git_silently_failed_to_write_is_put_down_to_the_full_disk(
    repo, team, git_says, monkeypatch
):
    repo.remember("One")
    git_says("commit-tree", "fatal: 59c5c613 is not a valid object")
    monkeypatch.setattr(sqlite, "is_full", lambda folder: True)
    with pytest.raises(OutsideError, match="cannot commit: No space left"):
        repo.sharing.sync()


def test_a_shared_write_that_cannot_be_noted_here_says_that_it_arrived(repo, team, monkeypatch):
    def fail(*_, **__):
        raise sqlite3.OperationalError("database or disk is full")

    state, real = repo._open("").state, Branch.push
    with monkeypatch.context() as patch, pytest.raises(OutsideError, match=r"do not repeat it.*disk is full"):
        patch.setattr(Branch, "push", lambda *args: patch.setattr(Journal, "append", fail) or real(*args))
        state.add("count", shared=True)
    assert state.get("count", shared=True).value == 1


def test_history_is_erased_though_another_sync_has_carried_the_tombstone(repo, team):
    id = repo.remember("Zanzibar")
    team.sync(repo)
    repo.forget_shared(id)
    team.sync(repo)
    repo._open("")._workspace.remote().sync(erase_history=True)
    assert "Zanzibar" not in team.origin.git("log", "--all", "-p")


@pytest.mark.parametrize(
    ("count", "listed", "reason"),
    [(150, 101, "50 more of its lines"), (lines.MAX_LINES + 1, 1, "over 262,144 lines")],
)
def test_a_flood_of_bad_lines_is_summed_up(tmp_path, count, listed, reason):
    problems = lines.read(b"x\n" * count, Journal(str(tmp_path / "journal.db"), []), []).problems
    assert (len(problems), reason in problems[-1].reason) == (listed, True)
