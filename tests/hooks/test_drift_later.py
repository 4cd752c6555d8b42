"""Drift where a hook cannot afford to look: in a large tree, or over its budget."""

import json
import os
from contextlib import closing

import pytest

from stilltrue import config, wiring
from stilltrue.base import budget
from stilltrue.context import drift, later, looking, looks, respond
from stilltrue.git import Checkout, stamps

JOBS = {"drift": looking.look_later, "checkpoint": looking.checkpoint_later}


@pytest.fixture(autouse=True)
def task(repo, shop, monkeypatch):
    # A test is quicker than the clock's tick, within which no file counts as unchanged.
    monkeypatch.setattr(stamps, "_TICK", 0)
    repo.write(".gitignore", "build/\n"), repo.commit()
    repo.tasks.start("pay", goal="Store cents", steps=["Type"], scope="src")


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(looks, "MAX_PATHS", 0)


@pytest.fixture
def worker(repo, monkeypatch):
    """Does the queued jobs in this process, when it is called or waited for."""
    checkout = Checkout.find(str(repo.path))

    def work(*_):
        for name in later.queued(checkout):
            path = os.path.join(later.folder(checkout), name)
            with open(path) as file:
                job, *words = json.load(file)
            os.remove(path)
            workspace = wiring.open_workspace(checkout, checkout.root, "", config.load(checkout.root))
            with closing(workspace), budget.limited(None):
                JOBS.get(job, lambda *_: None)(workspace, words)

    monkeypatch.setattr(later, "ask", later.queue)
    monkeypatch.setattr(later, "wait", work)
    return work


@pytest.fixture
def gits(monkeypatch):
    runs, start = [], Checkout.start
    monkeypatch.setattr(
        Checkout, "start", lambda self, args, *more: runs.append(args) or start(self, args, *more)
    )
    return runs


def read(agent):
    return agent.said("pre-tool", tool_input={"command": "ls"})


def test_an_unchanged_small_tree_starts_no_git_and_any_change_is_seen(repo, claude, gits):
    repo.write("build/out.o", "x"), (repo.path / "docs/empty").mkdir(parents=True)
    claude.start(), claude.shell("make"), gits.clear()
    repo.write("build/more.o", "x")
    assert (claude.shell("make"), claude.stop(), gits) == ("", "", [])
    repo.write("docs/empty/a.md", "x")
    assert "docs/empty/a.md was added" in claude.shell("make")
    repo.write(".git/info/exclude", "b.md\n"), repo.write("b.md", "x")
    assert claude.shell("make") == ""
    repo.write(".git/info/exclude", "")
    assert "b.md was added" in claude.shell("make")


def test_a_commands_drift_in_a_large_tree_is_told_by_the_next_hook(repo, claude, large, worker, gits):
    claude.start(), repo.write("a.md", "x"), gits.clear()
    assert (claude.shell("make"), gits) == ("", [])
    worker()
    assert ("a.md was added" in read(claude), read(claude)) == (True, "")


def test_an_edit_outside_the_scope_is_told_at_once_from_that_file_alone(repo, claude, large, worker, gits):
    assert "a.md was added" in claude.edit("a.md", "x")
    assert [args[-1] for args in gits if args[0] == "status"] == [":(literal)a.md"]
    assert claude.edit("build/out.o", "x") == ""


@pytest.mark.parametrize("change", ["remove", "ignore", "widen"])
def test_a_saved_signal_that_may_be_out_of_date_is_not_told(repo, claude, large, worker, change):
    claude.start(), repo.write("docs/a.md", "x"), claude.shell("make"), worker()
    if change == "remove":
        repo.remove("docs/a.md")
    elif change == "ignore":
        repo.write("docs/.gitignore", "*\n")
    else:
        repo.tasks.edit(scope=["src", "docs"])
    assert read(claude) + claude.stop() == ""


def test_a_stop_waits_only_after_a_change(repo, claude, large, worker, monkeypatch):
    repo.write("a.md", "x"), claude.shell("make")
    assert "a.md was added" in claude.stop()
    monkeypatch.setattr(later, "wait", lambda *_: pytest.fail("the stop waited"))
    assert claude.stop() == ""


def test_a_stop_tells_what_the_latest_look_found_without_another(repo, claude, large, worker, monkeypatch):
    repo.write("a.md", "x"), claude.shell("make"), worker()
    monkeypatch.setattr(later, "wait", lambda *_: pytest.fail("the stop waited"))
    assert "a.md was added" in claude.stop()


def test_a_look_that_is_too_slow_for_the_stop_is_neither_lost_nor_called_clean(
    repo, claude, large, worker, monkeypatch
):
    monkeypatch.setattr(later, "wait", lambda *_: False)
    claude.start(), repo.write("a.md", "x"), claude.shell("make")
    assert ("have not been checked for drift" in claude.stop(), claude.stop()) == (True, "")
    worker()
    assert "a.md was added" in claude.prompt("go on")


def test_a_checkpoint_over_the_budget_is_stored_and_its_commits_follow(repo, claude, worker, monkeypatch):
    repo.write("src/new.py", "A = 1\n"), repo.commit()
    monkeypatch.setattr(respond, "BUDGET", 100)
    claude.fire("session-end")
    assert (repo.tasks.log()[-1].detail, repo.tasks.get().commits) == ("at the end of a run", ())
    worker()
    assert len(repo.tasks.get().commits) == 1


def test_erasing_a_task_erases_the_words_of_its_last_look(repo, claude):
    repo.tasks.decide("No floats", forbid="float")
    assert "No floats" in claude.edit("src/new.py", "float(1)\n")
    repo.tasks.forget("pay")
    assert looks.last(Checkout.find(str(repo.path))) is None


@pytest.mark.slow
def test_the_real_worker_looks_at_a_flood_of_files(repo, claude, monkeypatch):
    monkeypatch.setattr(drift, "STOP_WAIT_SECONDS", 60)
    monkeypatch.setattr(respond, "DEADLINE_SECONDS", 60)
    for n in range(looks.MAX_PATHS + 1):
        repo.write(f"data/{n}.txt", "x")
    assert "data/0.txt was added" in claude.stop()
