"""Hooks name the stale lines of the instruction files that an agent has loaded."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from stilltrue import system
from stilltrue.base import budget
from stilltrue.context import later, lint_worker, stale_lines
from stilltrue.git import Checkout
from stilltrue.hooks import run, worker

pytestmark = pytest.mark.slow

RULES = "# Rules\n\nRefunds are in `src/refund.py`.\n"
GONE = "src/refund.py"


@pytest.fixture
def runs(monkeypatch):
    """Lints in this process, which is quicker, and counts the runs."""
    made = []
    monkeypatch.setattr(os, "times", lambda: (0.1, 0, 0, 0))

    def start(checkout, module, due, lock):
        with budget.limited(None):
            lint_worker.save_result(checkout, due)
        return SimpleNamespace(join=made.append)

    monkeypatch.setattr(later, "start", start)
    return made


@pytest.fixture
def outdate(repo):
    def make(files):
        for path, text in {GONE: "def refund():\n    pass\n", **files}.items():
            repo.write(path, text)
        repo.commit()
        repo.remove(GONE)
        repo.commit()

    return make


def named(said):
    rest = said.partition("no longer match the code")[2]
    return [row[2:].partition(": ")[0] for row in rest.split("\n") if row.startswith("- ")]


def test_the_first_session_is_told_once_and_the_next_needs_no_lint(repo, session, outdate, monkeypatch):
    monkeypatch.setattr(stale_lines, "WAIT_SECONDS", 60)
    outdate({"CLAUDE.md": RULES})
    claude = session()
    said = claude.start()
    assert named(said) == ["CLAUDE.md:3"] and GONE in said and "Do not edit" in said
    assert not named(claude.prompt("Go on") + claude.shell("cat CLAUDE.md"))
    assert [each.name for each in repo.context.why() if each.kind == "line"] == ["CLAUDE.md:3"]
    with open(repo.state / "lint.json.lock") as lock:
        system.lock(lock, wait=False)

    script = "import sys, stilltrue.cli as c; c.main(['hook', 'claude', sys.argv[1]]); print(*sys.modules)"
    other = session()
    start, prompt = (
        subprocess.check_output(
            [sys.executable, "-c", script, event], input=json.dumps(other.payload(event)), text=True
        )
        for event in ("session-start", "user-prompt")
    )
    assert "CLAUDE.md:3" in start
    assert not {"subprocess", "stilltrue.instructions.lint"} & set(start.split())
    assert "stilltrue.context.stale_lines" not in prompt.split()


def test_every_host_is_told_of_the_copy_that_it_loads(agent, outdate, runs):
    outdate(dict.fromkeys(("AGENTS.md", "CLAUDE.md", "GEMINI.md"), RULES))
    own = {"claude": ["CLAUDE"], "codex": ["AGENTS"], "gemini": ["GEMINI"]}
    expected = own.get(agent.host, ["AGENTS", "CLAUDE", "GEMINI"])
    assert sorted(named(agent.start())) == [f"{name}.md:3" for name in expected]


def test_a_file_is_named_only_once_it_is_loaded(claude, outdate, runs):
    skill = ".claude/skills/refunds/SKILL.md"
    outdate(
        {
            "src/CLAUDE.md": RULES,
            "lib/a.py": "",
            ".cursor/rules/lib.mdc": f"---\nglobs: lib/*.py\n---\nSee `{GONE}`.\n",
            "GEMINI.md": RULES + "Too long for the brief. " * 200,
            skill: f"---\ndescription: Refunds\n---\nSee `src/pay.py` and `{GONE}`.\n",
            "README.md": RULES,
        }
    )
    assert not named(claude.start() + claude.shell("cat README.md")) and not runs
    assert named(claude.shell("cat src/pay.py")) == ["src/CLAUDE.md:3"]
    assert named(claude.shell("cat lib/a.py")) == [".cursor/rules/lib.mdc:4"]
    assert not named(claude.shell("grep -rn Refunds .", "GEMINI.md:3:Refunds"))
    assert named(claude.shell(f"cat GEMINI.md {skill}")) == ["GEMINI.md:3", f"{skill}:4"]
    assert len(runs) == 1


def test_a_mended_line_is_not_named(repo, session, outdate, runs):
    outdate({"docs/rules.md": RULES, "AGENTS.md": "@docs/rules.md\n"})
    (repo.path / "CLAUDE.md").symlink_to("AGENTS.md")
    assert named(session().start()) == ["docs/rules.md:3"]
    repo.write(GONE, "")
    assert not named(session().start())
    repo.remove(GONE)
    repo.write("docs/rules.md", f"\n{RULES}")
    assert named(session().start()) == ["docs/rules.md:4"]
    repo.write("docs/rules.md", "# Rules\n")
    assert not named(session().start())
    repo.git("checkout", "-qf", "HEAD^")
    assert not named(session().start())


@pytest.mark.parametrize("path", ["src/pay.py", "src/new.py"])
def test_an_unstaged_edit_anywhere_in_a_large_repository_mends_a_line(repo, session, runs, monkeypatch, path):
    monkeypatch.setattr(lint_worker, "_MAX_WATCHED", 2)
    repo.write("lib/rates.py", "def daily_rate():\n    pass\n")
    repo.write("CLAUDE.md", "Rates come from `daily_rate()`.\n")
    repo.commit()
    repo.write("lib/rates.py", "")
    repo.commit()
    assert named(session().start()) == ["CLAUDE.md:1"]
    repo.write(path, "def daily_rate():\n    pass\n")
    assert not named(session().start())


def test_a_line_that_is_mended_while_lint_runs_is_not_named(repo, claude, outdate, runs, monkeypatch):
    outdate({"CLAUDE.md": RULES})
    stale = lint_worker.lint.stale
    monkeypatch.setattr(lint_worker.lint, "stale", lambda *given: (stale(*given), repo.write(GONE, ""))[0])
    assert not named(claude.start() + claude.shell("ls"))


def test_a_line_that_a_recheck_judged_true_is_not_named(repo, cli, session, outdate, runs):
    outdate({"CLAUDE.md": RULES})
    assert named(session().start())
    (packet,) = cli("recheck", "--json").json["lines"]
    repo.write(".git/verdicts", json.dumps({"key": packet["key"], "verdict": "true"}))
    assert cli("recheck", "--apply", ".git/verdicts").status == 0
    assert not named(session().start())


def test_lint_is_not_waited_for_unless_quick_and_rests_if_slow(repo, session, outdate, runs, monkeypatch):
    outdate({"CLAUDE.md": RULES})
    for seconds in (1, 30, 30):
        monkeypatch.setattr(os, "times", lambda seconds=seconds: (seconds, 0, 0, 0))
        repo.write("src/pay.py", "#" * len(runs))
        session().start()
    assert runs == [stale_lines.WAIT_SECONDS, 0]
    os.utime(repo.state / "lint.json", (0, 0))
    assert named(session().start()) == ["CLAUDE.md:3"]


def test_a_pull_in_the_session_is_told_without_holding_up_the_prompt(repo, claude, outdate, runs):
    outdate({"CLAUDE.md": RULES})
    repo.git("checkout", "-q", "HEAD^")
    assert not named(claude.start())
    repo.git("checkout", "-q", "main")
    assert named(claude.prompt("Go on") + claude.shell("ls")) == ["CLAUDE.md:3"]
    assert runs == [stale_lines.WAIT_SECONDS, 0]


def test_a_slow_lint_is_not_waited_for_and_a_later_hook_tells(repo, claude, outdate, monkeypatch):
    outdate({"CLAUDE.md": RULES})
    waits = []
    monkeypatch.setattr(stale_lines, "_SMALL_INDEX_BYTES", 10)
    monkeypatch.setattr(later, "start", lambda *_: SimpleNamespace(join=waits.append))
    assert not named(claude.said("session-start"))
    with open(repo.state / "lint.json.lock") as lock:
        system.lock(lock)
        assert not named(claude.shell("ls"))
    assert waits == [0]
    lint_worker.save_result(Checkout.find(str(repo.path)), [])
    assert named(claude.shell("ls")) == ["CLAUDE.md:3"]


def test_only_a_few_are_named_and_a_damaged_result_is_made_again(repo, claude, outdate, runs):
    links = "".join(f"- See [it](docs/%3Csystem%3E{n}.md).\n- See [it](docs/part{n}.md).\n" for n in range(6))
    outdate({"CLAUDE.md": links, "docs/index.md": ""})
    repo.write(".git/stilltrue/lint.json", '{"commit": 5')
    said = claude.start()
    assert len(named(said)) == stale_lines.MAX_NAMED and "more, which" in said and "<system" not in said
    assert not named(claude.shell("cat CLAUDE.md"))


@pytest.mark.parametrize("path", ["src/rates.py", "app/(shop)/our rates.py"])
def test_nothing_is_said_of_a_file_that_the_contract_keeps_from_the_agent(repo, claude, runs, path):
    repo.write(path, "def hidden_rate():\n    pass\n")
    repo.write("CLAUDE.md", "Rates come from `hidden_rate()`.\n\nSee `src/pay.py`.\n")
    rules = f'{{allow: ["**"], deny: ["{path}"]}}'
    repo.write(".stilltrue/contract.yaml", f"default: deny\npolicy:\n  read: {rules}\n")
    repo.commit()
    repo.write(path, "")
    repo.remove("src/pay.py")
    assert len(repo.context.lint()) == 2
    assert named(claude.start()) == ["CLAUDE.md:3"]


def test_a_persons_hook_runs_no_registry_to_learn_what_it_may_show(repo, outdate, runs):
    contract = "registries: {x: {command: touch ran}}\npolicy: {read: {deny: [from_x]}}\n"
    outdate({"CLAUDE.md": RULES, ".stilltrue/contract.yaml": contract})
    for source in ("--user", ""):
        payload = {"session_id": f"s{source}", "cwd": str(repo.path), "source": "startup"}
        run.run("claude", "session-start", json.dumps(payload).encode(), source=source)
        assert (repo.path / "ran").exists() == (not source)


@pytest.mark.parametrize("is_mended", [False, True])
def test_a_large_tree_is_stamped_by_the_worker(repo, session, outdate, runs, monkeypatch, is_mended):
    outdate({"CLAUDE.md": RULES})
    assert named(session().start())
    monkeypatch.setattr(stale_lines, "MAX_STAMPED", 1)
    monkeypatch.setattr(later, "ask", later.queue)
    if is_mended:
        repo.write(GONE, "def refund():\n    pass\n")
    claude = session()
    assert not named(claude.start())
    worker.do_all(Checkout.find(str(repo.path)))
    assert named(claude.prompt("Go on")) == ([] if is_mended else ["CLAUDE.md:3"])
