"""What is over a hook's budget is not served, is finished by the worker, and then comes at little cost."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, contextmanager

import pytest

from stilltrue.base import budget
from stilltrue.citations.documents import Document
from stilltrue.context import later, later_checks, respond, task
from stilltrue.git import Checkout
from stilltrue.hooks import gating, worker
from tests.hooks.conftest import PAY

pytestmark = pytest.mark.slow

FACT = "Card charges time out after thirty seconds"
REFORMATTED = f"# Payments.\n\n{PAY}"
BROKEN = PAY.replace("30", "45")
ONLY_CACHED = 210


@pytest.fixture
def checkout(repo):
    return Checkout.find(str(repo.path))


@pytest.fixture
def finish(monkeypatch, checkout):
    """Leaves hooks no budget for a parse, and returns a function that does the worker's jobs here."""
    monkeypatch.setattr(respond, "BUDGET", ONLY_CACHED)
    monkeypatch.setattr("stilltrue.citations.checker._COST_OF_CHECKING", 100)
    monkeypatch.setattr(later, "start", lambda *_: None)
    monkeypatch.setattr(later, "is_pending", lambda checkout, job: bool(later.queued(checkout)))
    monkeypatch.setattr(later, "wait", lambda *_: False)

    def do_all():
        with budget.limited(None):
            worker.do_all(checkout)
        assert not [name for name in os.listdir(later.folder(checkout)) if name.endswith(".failed")]

    return do_all


def read(agent, path="src/pay.py"):
    return agent.said("post-tool", "post-tool-read", tool_input={"file_path": str(agent.repo.path / path)})


@contextmanager
def nothing_costly(monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(Document, "__init__", lambda *_: pytest.fail("a file was parsed"))
        patched.setattr(Checkout, "start", lambda *_, **__: pytest.fail("git was run"))
        yield


def test_a_step_is_paid_for_beforehand_and_the_end_is_kept_for_small_ones():
    with budget.limited(300):
        with pytest.raises(budget.Spent):
            budget.spend(250)
        for _ in range(30):
            budget.spend(10)
        with pytest.raises(budget.Spent):
            budget.spend(1)
    budget.spend(10**9)
    with budget.limited(1000, until=0):
        budget.spend(10)
        with pytest.raises(budget.Spent):
            budget.spend(11)


def test_a_file_that_cannot_be_checked_in_time_brings_its_memory_with_a_later_call(
    repo, fact, started, finish
):
    agent = started()
    repo.write("src/pay.py", REFORMATTED)
    assert read(agent) == ""
    assert agent.shell("true") == ""
    finish()
    assert FACT in agent.shell("true")
    assert agent.shell("true") == ""


def test_a_stale_memory_is_not_served_while_it_waits_and_its_packet_is_then_cached(
    repo, fact, started, finish, monkeypatch
):
    repo.write("src/pay.py", BROKEN)
    assert read(started()) == ""
    finish()
    agent = started()
    with nothing_costly(monkeypatch):
        said = read(agent)
    assert "## Stale" in said and "timeout=45" in said and "## Memories" not in said


def test_a_prompts_memory_comes_with_the_next_call(repo, fact, started, finish):
    agent = started()
    repo.write("src/pay.py", REFORMATTED)
    assert agent.prompt("Why do card charges time out after thirty seconds?") == ""
    finish()
    assert FACT in agent.shell("true")


def test_a_memory_in_the_window_is_not_called_withdrawn_while_it_waits(repo, fact, started, finish):
    agent = started()
    assert FACT in read(agent)
    repo.write("src/pay.py", BROKEN)
    assert agent.prompt("Go on") == ""
    finish()
    assert fact[:8] in (said := agent.shell("true")) and "Stale" in said


def test_a_constraint_is_briefed_as_unchecked_and_again_once_it_is_checked(repo, claude, finish):
    repo.remember("Never charge without a timeout", "src/pay.py::charge", kind="constraint")
    repo.write("src/pay.py", REFORMATTED)
    assert "not yet checked against the code): Never charge without a timeout" in claude.said("session-start")
    finish()
    assert "src/pay.py::charge): Never charge without a timeout" in claude.prompt("Go on")


def test_a_stop_waits_for_the_check_of_the_agents_edits(repo, fact, started, finish, monkeypatch):
    agent = started()
    assert agent.edit("src/pay.py", BROKEN) == ""
    monkeypatch.setattr(later, "wait", lambda *_: finish() or True)
    assert "timeout=45" in agent.stop()


def test_a_stop_does_not_wait_for_a_change_that_it_is_the_first_to_meet(
    repo, fact, started, finish, monkeypatch
):
    agent = started()
    read(agent)
    repo.write("src/pay.py", BROKEN)
    monkeypatch.setattr(later, "wait", lambda *_: pytest.fail("the stop waited"))
    assert agent.stop() == ""
    finish()
    assert "timeout=45" in agent.prompt("Go on")


def test_the_worker_goes_on_to_the_other_changed_files(repo, fact, started, finish, monkeypatch):
    repo.write("src/ship.py", "def ship(box):\n    return send(box, days=3)\n")
    repo.remember("Boxes are sent within three days", "src/ship.py::ship")
    repo.write("src/pay.py", REFORMATTED)
    repo.write("src/ship.py", "# Shipping.\ndef ship(box):\n    return send(box, days=3)\n")
    agent = started()
    read(agent)
    finish()
    with nothing_costly(monkeypatch):
        assert "within three days" in read(agent, "src/ship.py")


def test_tables_that_another_release_built_are_rebuilt_by_the_worker(rule, claude, finish, outdate):
    outdate()
    assert claude.said("session-start") == ""
    finish()
    assert rule in claude.prompt("Go on")


@pytest.fixture
def outdate(repo, monkeypatch):
    """Returns a function that makes the tables another release's, and too large for a hook to rebuild."""

    def outdate_tables():
        monkeypatch.setattr("stilltrue.journal.journal._COST_OF_AN_EVENT", 1000)
        with closing(sqlite3.connect(repo.state / "journal.db")) as db, db:
            db.execute("UPDATE projections SET version = 0")

    return outdate_tables


@pytest.mark.parametrize("has_worker", [True, False])
def test_a_start_has_its_brief_once_the_tables_are_rebuilt(
    rule, claude, finish, outdate, monkeypatch, has_worker
):
    outdate()
    monkeypatch.setattr(later, "wait", lambda *_: finish() or True)
    if not has_worker:
        monkeypatch.setattr(later, "ask", lambda *_: False)
    assert rule in claude.said("session-start")


def test_an_edit_its_drift_and_a_checkpoint_outlast_a_rebuild(
    repo, fact, started, finish, outdate, monkeypatch
):
    repo.tasks.start("pay", goal="Store cents", scope="docs")
    agent = started()
    outdate()
    assert agent.edit("src/pay.py", BROKEN) == ""
    assert "not been checked for drift" in agent.stop() and agent.stop() == ""
    agent.fire("session-end")
    finish()
    monkeypatch.setattr(respond, "BUDGET", 10_000)
    said = agent.stop()
    assert "timeout=45" in said and "## Drift" in said
    assert "at the end of a run" in str(repo.tasks.log("pay"))


def test_a_checkpoint_that_waits_for_the_journal_is_left_to_the_worker(repo, claude, monkeypatch):
    repo.tasks.start("pay", goal="Store cents")
    monkeypatch.setattr(task, "_SECONDS_FOR_A_CHECKPOINT", 0.05)
    asked = threading.Event()
    with closing(sqlite3.connect(repo.state / "journal.db", check_same_thread=False)) as db:
        db.execute("BEGIN IMMEDIATE")
        monkeypatch.setattr(later, "ask", lambda _, job, *__: asked.set() or db.rollback())
        claude.fire("session-end")
    assert asked.is_set()


def test_a_scoped_constraint_comes_unchecked_before_an_edit(repo, started, finish):
    text = "Never charge without a timeout"
    repo.remember(text, "src/pay.py::charge", kind="constraint", scope=["src/**"])
    repo.write("src/pay.py", REFORMATTED)
    said = started().said("pre-tool", tool_input={"command": "sed -i s/30/45/ src/pay.py"})
    assert "not yet checked" in said and text in said


@pytest.mark.filterwarnings("ignore:.*not fit")
def test_constraints_that_cannot_fit_are_not_checked(repo, claude, finish, checkout, monkeypatch):
    repo.write(".stilltrue/config.yaml", "context:\n  start_tokens: 200\n")
    for n in range(45):
        repo.remember(f"Never let service{n} call ledger{n}", kind="constraint")
    said = claude.start()
    assert f"{45 - said.count('Never let')} constraints" in said and "not yet" not in said
    assert not later.queued(checkout)


def test_every_postponed_file_has_its_turn(repo, started, finish, monkeypatch):
    names = "apple birch cedar daisy elder fennel ginger".split()
    for name in names:
        repo.write(f"src/{name}.py", f"def {name}(x):\n    return x + 1\n")
        repo.remember(f"The {name} grows by one", f"src/{name}.py::{name}")
    agent = started()
    with monkeypatch.context() as patched:
        patched.setattr("stilltrue.context.calls._COST_OF_A_FILE", 1000)
        assert agent.shell("head " + " ".join(f"src/{name}.py" for name in names)) == ""
    finish()
    said = agent.shell("true") + agent.shell("true")
    assert [said.count(f"The {name} grows") for name in names] == [1] * len(names)


def test_a_catch_up_that_comes_before_the_worker_loses_nothing(repo, fact, started, finish, checkout):
    agent = started()
    repo.write("src/pay.py", REFORMATTED)
    read(agent)
    shutil.rmtree(later.folder(checkout))
    assert agent.said("pre-tool") == ""
    finish()
    assert FACT in agent.shell("true")


def test_the_worker_is_not_asked_on_and_on_for_what_it_cannot_make_cheap(
    repo, fact, started, finish, checkout, monkeypatch
):
    agent, runs = started(), []
    repo.write("src/pay.py", REFORMATTED)
    monkeypatch.setitem(worker._JOBS, "check", lambda *_: runs.append(1))
    monkeypatch.setattr(later_checks, "sweep", lambda *_, **__: None)
    for _ in range(6):
        assert agent.shell("sed -n 1,4p src/pay.py") == ""
        finish()
    assert len(runs) <= 3 and not later.queued(checkout)


@pytest.mark.filterwarnings("ignore:skipping")
def test_many_facts_are_loaded_by_the_worker_and_a_bad_one_does_not_have_them_loaded_again(
    repo, claude, session, finish, checkout, monkeypatch
):
    monkeypatch.setattr("stilltrue.memory.facts.index._FEW", 1)
    monkeypatch.setattr("stilltrue.memory.facts.index._COST_OF_LOADING", 1000)
    repo.write(".stilltrue/facts/good.md", "---\nkind: constraint\n---\nNever deploy on Fridays\n")
    repo.write(".stilltrue/facts/bad.md", "---\nkind: [\n---\nBroken\n")
    assert claude.said("session-start") == ""
    finish()
    assert "Fridays" in session().start() and not later.queued(checkout)
    repo.write(".stilltrue/facts/good.md", "---\nkind: constraint\n---\nNever deploy on Mondays\n")
    assert session().start() == ""
    finish()
    assert "Mondays" in session().start()


def test_a_worker_does_not_bring_back_a_deleted_repository(
    repo, fact, started, finish, checkout, monkeypatch
):
    repo.write("src/pay.py", REFORMATTED)
    read(started())
    verify = later_checks._verify
    monkeypatch.setattr(
        later_checks, "_verify", lambda *given: shutil.rmtree(repo.path, True) or verify(*given)
    )
    worker.do_all(checkout)
    assert not repo.path.exists()


def test_an_interruption_ends_the_blocks_around_it_and_those_after_it():
    with budget.limited(1000):
        with pytest.raises(budget.Spent), budget.unmetered():
            budget.interrupt()
        with pytest.raises(budget.Spent), budget.limited(1000):
            budget.spend(1)


def test_a_busy_files_memories_are_chosen_by_how_they_last_stood(repo, started, monkeypatch):
    steps = "".join(f"def step_{n}(x):\n    return x + {n}\n\n\n" for n in range(12))
    repo.write("src/steps.py", steps)
    ids = [repo.remember(f"Step {n} adds {n} to x", f"src/steps.py::step_{n}") for n in range(12)]
    repo.write("src/steps.py", steps + "# The end.\n")
    first, agent, verified = read(started(), "src/steps.py"), started(), []
    with monkeypatch.context() as patched:
        patched.setattr("stilltrue.memory.candidates._COST_OF_VERIFYING", 0.25)
        patched.setattr(budget, "spend", verified.append)
        assert read(agent, "src/steps.py") == first
    assert verified.count(0.25) == 4
    repo.write("src/steps.py", steps.replace("x + 11", "x - 11") + "# The end.\n")
    assert f"key {ids[11][:8]}" in read(started(), "src/steps.py")


def test_a_job_that_failed_rests(checkout, monkeypatch):
    monkeypatch.setattr(later, "start", lambda *_: None)
    assert later.ask(checkout, "check", "too few words")
    worker.do_all(checkout)
    assert not later.queued(checkout)
    assert not later.ask(checkout, "check", "too few words")


def test_the_real_worker_does_its_job_and_ends(repo, fact, started, checkout, monkeypatch):
    monkeypatch.setattr("stilltrue.citations.checker._COST_OF_CHECKING", 10_000)
    workers, start = [], later.start
    monkeypatch.setattr(later, "start", lambda *given: workers.append(start(*given)))
    agent = started()
    repo.write("src/pay.py", REFORMATTED)
    assert read(agent) == ""
    workers[0].join(60)
    assert not workers[0].is_alive() and not later.queued(checkout)
    assert FACT in agent.shell("true")


@pytest.fixture
def hanging_git(repo, tmp_path, monkeypatch):
    """Returns a function that makes git hang from then on, and gives the file in which it notes its id."""

    def hang():
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin/git").write_text(f"#!/bin/sh\necho $$ > {tmp_path}/git.pid\nexec sleep 600\n")
        (tmp_path / "bin/git").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}/bin{os.pathsep}{os.environ['PATH']}")
        return tmp_path / "git.pid"

    return hang


def has_ended(pid_file):
    try:
        os.kill(int(pid_file.read_text()), 0)
    except ProcessLookupError:
        return True
    return False


def test_a_git_that_hangs_is_ended_and_the_hook_answers(repo, fact, rule, claude, hanging_git, monkeypatch):
    monkeypatch.setattr(respond, "DEADLINE_SECONDS", 0.5)
    monkeypatch.setattr(later, "start", lambda *_: None)
    repo.write("src/other.py", "")
    repo.remove("src/pay.py")
    pid_file = hanging_git()
    said = claude.prompt("Why do card charges time out after thirty seconds?")
    assert rule in said and FACT not in said
    assert has_ended(pid_file)


def test_a_stop_with_a_git_that_hangs_waits_for_nothing_more(repo, claude, hanging_git, monkeypatch):
    repo.tasks.start("pay", goal="Store cents", scope="docs")
    repo.git("switch", "-qc", "work")
    monkeypatch.setattr(respond, "DEADLINE_SECONDS", 0.3)
    monkeypatch.setattr(later, "start", lambda *_: None)
    monkeypatch.setattr(later, "is_pending", lambda *_: True)
    monkeypatch.setattr(later, "_POLL_SECONDS", None)
    pid_file = hanging_git()
    assert "not been checked for drift" in claude.stop()
    assert has_ended(pid_file)


def test_a_git_that_hangs_before_the_gate_is_found_denies(repo, claude, hanging_git, monkeypatch):
    monkeypatch.setattr(gating, "DEADLINE_SECONDS", 0.3)
    repo.git("switch", "-qc", "work")
    pid_file = hanging_git()
    assert claude.fire("pre-tool")["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert has_ended(pid_file)


def test_a_gate_in_a_wait_that_no_signal_ends_still_denies(repo, claude):
    repo.write(".stilltrue/contract.yaml", "default: allow\n")
    claude.fire("pre-tool")
    program = """from stilltrue import cli
from stilltrue.hooks import gating
gating.DEADLINE_SECONDS, gating.LAST_SECONDS = 0.5, 1
cli.main(["hook", "claude", "pre-tool"])
print("The gate's own wait ended first.")"""
    with closing(sqlite3.connect(repo.state / "gate.db")) as db:
        db.execute("BEGIN EXCLUSIVE")
        payload = json.dumps(claude.payload("pre-tool"))
        done = subprocess.run(
            [sys.executable, "-c", program], input=payload, capture_output=True, text=True, check=True
        )
    assert json.loads(done.stdout)["hookSpecificOutput"]["permissionDecision"] == "deny"
