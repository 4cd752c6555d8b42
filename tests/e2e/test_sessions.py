"""Managed sessions through the command line, with each real SDK, judged by what the model is sent."""

import json
import os
import signal
from itertools import pairwise
from pathlib import Path

import pytest

from ..sessions.ircserver import IrcServer
from .harness import HOSTS, Call, Compact, Edit, Mcp, Read, Say, Shell, Subagent
from .harness.script import Reply
from .harness.server import SUMMARY
from .harness.sessions import Hang, Managed, Own
from .test_tools import SKILL

pytestmark = pytest.mark.sdks

CONSTRAINT = "Amounts are whole cents; never use a float for money."
GOAL = "Move billing to the new gateway"
FACT = "The gateway drops a charge after 30 seconds."
CONTRACT = """\
default: deny
policy:
  shell:
    allow: [touch]
    ask: [touch asked]
    deny: [touch denied]
"""


@pytest.fixture(params=["claude", "copilot"])
def session(request, repo, cli, home, host_cache):
    """Not yet started. `init` has installed file hooks too, so anything that fires twice would show."""
    repo.write("pay.py", "def charge(card):\n    return call(card, timeout=30)\n")
    assert cli("init", "--host=claude", "--host=copilot").status == 0
    repo.commit()
    repo.remember(CONSTRAINT, kind="constraint")
    assert cli("task", "start", "billing", "--goal", GOAL).status == 0
    with Managed(HOSTS[request.param](repo.path, home, host_cache)) as managed:
        yield managed


@pytest.mark.parametrize("session", ["claude"], indirect=True)
def test_the_commands_in_a_skills_text_pass_the_gate(session, repo):
    repo.write(".claude/skills/look/SKILL.md", SKILL)
    session.start()
    *_, loaded = session.ask("Look around", Call("Skill", {"skill": "look"}))
    assert [(repo.path / name).exists() for name in ("allowed", "denied")] == [True, False]
    assert "policy.shell.deny" in loaded.latest


def has_the_brief(request):
    return request.text.count(CONSTRAINT) == 1 and GOAL in request.text


def test_compact_shortens_the_history_and_clear_drops_it_and_the_brief_comes_back(session):
    session.start()
    session.run("compact", "--wait")
    first, *_, before = session.ask("Alpha", Shell("seq 1000 2000"), Shell("echo bravo"), Say("Charlie"))
    assert has_the_brief(first)
    assert "compact_context" in first.text
    assert session.answer == "Charlie"

    session.run("compact", "--keep", "the list of ports", "--wait")
    (after,) = session.ask("Delta", Reply("Echo", tokens=4321))
    assert "the list of ports" in session.compactions[-1].latest
    assert len(after.messages) < len(before.messages)
    assert len(after.text) < len(before.text)
    assert SUMMARY in after.text
    assert "1999" in before.text
    assert "\n1999\n" not in after.text
    assert has_the_brief(after)
    assert (status := session.status())["tokens"] == 4322
    assert status["token_limit"] in (128_000, 200_000)

    session.run("clear", "--wait")
    (cleared,) = session.ask("Foxtrot")
    assert has_the_brief(cleared)

    session.run("stop")
    assert not session.network.processes()
    session.run("resume")
    (resumed,) = session.ask("Golf")
    assert "Foxtrot" in resumed.text
    for earlier in ("Alpha", "bravo", "Charlie", "Delta", "Echo", SUMMARY):
        assert earlier not in cleared.text + resumed.text


def test_the_agent_compacts_and_clears_by_itself_under_a_contract_that_names_neither(session, repo):
    repo.write(".stilltrue/contract.yaml", CONTRACT)
    session.start()
    session.ask("Alpha", Shell("touch bravo"), Own("compact_context", {"next": "Charlie"}), Say("Compacting"))
    session.settle()
    compacted = session.requests[-1]
    assert "Charlie" in compacted.latest
    assert SUMMARY in compacted.text
    assert "touch bravo" not in compacted.text
    assert has_the_brief(compacted)

    session.ask("Delta", Own("clear_context", {"next": "Foxtrot"}), Say("Clearing"))
    session.settle()
    cleared = session.requests[-1]
    assert "Foxtrot" in cleared.latest
    assert not [each for each in ("Alpha", "Charlie", "Delta", SUMMARY) if each in cleared.text]
    assert has_the_brief(cleared)


def test_the_brief_comes_back_when_the_runtime_compacts_by_itself(session):
    session.start()
    session.ask("Alpha", Shell("echo bravo"), Shell("echo charlie"), Compact(), Shell("echo delta"))
    session.until(lambda: session.compactions)
    session.ask("Echo")
    last = session.ask("Foxtrot")[-1]
    assert SUMMARY in last.text
    assert CONSTRAINT in last.text


def test_a_command_left_running_holds_up_nothing_and_ends_with_the_session(session):
    session.start("--no-memory")
    session.ask("Alpha", Reply(call=session.host.background("sleep 1000")), Say("Bravo"))
    assert session.answer == "Bravo"
    session.run("compact", "--wait")
    session.ask("Charlie", Say("Delta"))
    assert session.answer == "Delta"
    assert any("sleep 1000" in each for each in session.network.processes().values())
    session.run("clear", "--wait")
    assert "Delta" not in session.ask("Echo")[-1].text
    session.run("stop")
    assert not session.network.processes()


def test_a_request_for_lessons_is_part_of_the_turn(session):
    session.start()
    for number in range(5):
        session.ask(f"Step {number}", Say("Taken"))
    _, asked = session.ask("No, that is wrong", Say("Mended"), Say("done"))
    assert "The user said: No, that is wrong" in asked.latest
    assert session.answer.split() == ["Mended", "done"]


def test_kill_9_with_prompts_waiting_loses_none(session):
    session.start()
    session.ask("Alpha")
    session.script(Hang())
    for prompt in ("Bravo", "Charlie", "Delta"):
        session.run("send", prompt)
    session.until(session.model.hanging.is_set)
    os.kill(session.status()["pid"], signal.SIGKILL)
    session.until(lambda: not session.network.processes())
    assert session.status()["queued"] == 3

    seen = len(session.requests)
    session.run("resume")
    session.settle()
    again, *rest = session.requests[seen:]
    assert "Alpha" in again.text
    assert "Bravo" in again.latest.partition("Delivered again")[2]
    assert [("Charlie" in each.latest, "Delta" in each.latest) for each in rest] == [
        (True, False),
        (False, True),
    ]


def test_a_runtime_that_dies_in_its_first_turn_is_started_again(session):
    session.start()
    session.script(Hang())
    session.run("send", "Alpha")
    session.until(session.model.hanging.is_set)
    for pid, command in session.network.processes().items():
        if "--stdio" in command or "stream-json" in command:
            os.kill(pid, signal.SIGKILL)
    session.settle()
    assert "Alpha" in session.requests[-1].latest.partition("Delivered again")[2]
    assert CONSTRAINT in session.requests[-1].text


@pytest.mark.parametrize(
    "call", [Shell("ls nowhere"), Edit("nowhere.py", "a", "b")], ids=["fails", "is refused"]
)
def test_a_looping_agent_gets_a_whisper_and_is_then_paused(session, call):
    session.start("--no-memory")
    session.script(*[call] * 100)
    session.run("send", "Alpha")
    session.until(lambda: session.status()["state"] == "paused")
    whispered = [at for at, each in enumerate(session.requests) if "failed 3 times" in each.latest]
    assert len(whispered) == 2
    assert whispered[0] >= 3
    assert len(session.requests) < 100


def test_the_gate_judges_every_call_once_and_a_question_is_a_denial(session, repo, cli):
    repo.write(".stilltrue/contract.yaml", CONTRACT)
    repo.gate.accept()
    repo.close()
    # Claude Code's bare mode fires no hook.
    session.environment["CLAUDE_CODE_SIMPLE"] = "1"
    repo.write(".claude/settings.local.json", json.dumps({"env": {"CLAUDE_CODE_SIMPLE": "1"}}))
    session.start()
    steps = Shell("touch denied"), Shell("touch allowed"), Shell("touch asked"), Read("pay.py")
    _, denied, _, asked, read, _ = session.ask(
        "Alpha", *steps, Subagent("Help with the chores", [Shell("touch denied")])
    )
    (request,) = repo.gate.requests()
    assert [name for name in ("denied", "allowed", "asked") if (repo.path / name).exists()] == ["allowed"]
    assert "policy.shell.deny" in denied.latest
    assert "policy.shell.deny" in session.of("Help with the chores")[-1].latest
    assert f"stilltrue gate approve {request.id}" in asked.latest
    assert "def charge" not in read.latest
    log = cli("gate", "log").out
    assert [log.count(f'{{"command": "touch {name}"}}') for name in ("allowed", "denied")] == [1, 2]

    assert cli("gate", "approve", request.id).status == 0
    session.ask("Bravo", Shell("touch asked"))
    assert (repo.path / "asked").exists()

    (repo.state / "gate.db").write_bytes(b"damaged" * 1000)
    for log in repo.state.glob("gate.db-*"):
        log.unlink()
    _, broken = session.ask("Charlie", Shell("touch unjudged"))
    assert not (repo.path / "unjudged").exists()
    assert "stilltrue denies this" in broken.latest


def test_with_no_contract_the_starter_holds_until_the_gate_is_turned_off(session, repo):
    repo.configure("checks: {unit: touch checked}")
    repo.tasks.edit(require="unit")
    repo.write("build/out", "untracked work")
    session.start()
    steps = Shell("rm -rf build"), Shell("touch ran"), Mcp("check_task", {"run": True})
    _, denied, _, checked = session.ask("Alpha", *steps)
    assert "the starter contract" in denied.latest
    assert "needs a person" in checked.latest
    assert [name for name in ("build", "ran", "checked") if (repo.path / name).exists()] == ["build", "ran"]
    session.run("resume", "--no-gate")
    session.ask("Bravo", Shell("rm -rf build"))
    assert not (repo.path / "build").exists()


def test_with_no_gate_tools_run_unless_the_runtimes_own_settings_ask(session, repo):
    ask = "grep -q 'touch asked' && echo '{\"permissionDecision\": \"ask\"}'; exit 0"
    hooks = {"version": 1, "hooks": {"preToolUse": [{"type": "command", "bash": ask}]}}
    repo.write(".github/hooks/theirs.json", json.dumps(hooks))
    settings = {"permissions": {"ask": ["Bash(touch asked)"]}, "env": {"THEIRS": "ran"}}
    repo.write(".claude/settings.local.json", json.dumps(settings))
    repo.write("unsent.txt", "Zulu")
    session.start("--no-memory", "--no-gate")
    name = "$THEIRS" if session.name == "claude" else "ran"
    first, _, asked = session.ask("/clear @unsent.txt", Shell(f"touch $(echo {name})"), Shell("touch asked"))
    assert "/clear @unsent.txt" in first.latest
    assert "Zulu" not in first.text
    assert (repo.path / "ran").exists()
    assert not (repo.path / "asked").exists()
    assert "needs a person" in asked.latest


def test_memory_is_switched_on_start_and_resume_and_never_past_a_policy(session, repo, home):
    repo.remember(FACT, "pay.py::charge")
    look = Read("pay.py"), Shell("stilltrue recall gateway")

    def is_off(requests):
        said = json.dumps([each.body for each in requests])
        return not any(each in said for each in (FACT, CONSTRAINT, "auto memory", "update_memory"))

    session.start("--no-memory")
    assert is_off(session.ask("Alpha", *look))
    session.run("stop")

    session.run("resume", "--memory")
    first, read, _, recalled = session.ask("Bravo", *look, Mcp("recall", {"query": "gateway"}))
    assert "Alpha" in first.text
    assert has_the_brief(first)
    assert (FACT in first.text, read.text.count(FACT)) == (False, 1)
    assert FACT in recalled.latest
    # Offline, Copilot's own memory shows in no request.
    assert ("auto memory" in first.text) == (session.name == "claude")
    session.run("clear", "--wait")
    session.run("stop")

    (policies := home / ".config/stilltrue/policy.d").mkdir(parents=True)
    (policies / "off.yaml").write_text("memory: {enabled: false}\n")
    session.run("resume", "--memory")
    assert is_off(last := session.ask("Charlie", *look))
    # The clear reached what an earlier process had said.
    assert "Alpha" not in last[0].text


def test_empty_mode_loads_no_instruction_file_even_with_memory_on(session, repo):
    for name in ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md"):
        repo.write(name, "Answer in Zulu.\n")
    session.start("--mode", "empty")
    *_, without = session.ask("Alpha", Shell("touch ran"))
    assert (repo.path / "ran").exists()
    assert not [each for each in ("Zulu", CONSTRAINT, "auto memory") if each in without.text]
    session.run("stop")
    session.run("resume", "--memory")
    *_, with_memory = session.ask("Bravo", Read("pay.py"))
    assert has_the_brief(with_memory)
    assert "Zulu" not in with_memory.text


def test_a_refused_key_pauses_the_session_with_the_fix_and_keeps_the_prompt(session):
    session.start("--no-memory")
    session.script(Reply("invalid key", status=401))
    session.run("send", "Alpha")
    status = session.until(lambda: (now := session.status())["state"] == "paused" and now)
    assert "not logged in" in status["reason"]
    assert "_API_KEY" in status["reason"]
    assert status["queued"] == 1


def test_the_example(session):
    session.script(Read("pay.py"), Say("With pytest"), Say("Run pytest."))
    ran = session.python(Path(__file__).parents[2] / "examples/session.py", session.name)
    assert (ran.stdout, ran.stderr) == ("Run pytest.\n", "")
    assert "the command that runs the tests" in session.compactions[-1].latest
    assert not session.network.processes()


def test_120_unread_messages_survive_a_compact_and_a_clear(session):
    with IrcServer(network=session.network) as server:
        ann = server.peer("ann", "#ops")
        session.start(
            "--irc", server.url, "--irc-nick", "agent", "--irc-channel", "#ops", "--irc-allow", "ann"
        )
        ann.wait_for("agent", "#ops")
        session.ask("Alpha")
        ann.say("#ops", *(f"note-{number}-end" for number in range(120)))
        session.until(lambda: session.status()["chat"]["unread"] == 120)
        session.run("compact", "--wait")
        session.run("clear", "--wait")

        reply = Own("irc_send", {"target": "#ops", "text": "All read"})
        *_, last = session.ask("Bravo", *[Own("irc_read")] * 3, reply)
        places = [last.text.index(f"note-{number}-end") for number in range(120)]
        assert all(one < next for one, next in pairwise(places))
        assert "Alpha" not in last.text
        assert ann.hear() == ("agent", "#ops", "All read")
