"""The brief, and what one context window is and is not sent."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from stilltrue.context.lessons import STANDING

pytestmark = pytest.mark.slow


def test_a_session_starts_with_the_brief(repo, agent, rule, fact):
    repo.memory.pin(fact)
    said = agent.start()
    assert said.index(rule) < said.index("thirty seconds")


def test_the_brief_has_only_what_holds_for_any_job(repo, claude, fact):
    repo.remember("Logs are written as JSON")
    repo.remember("Refunds go through the ledger", "src/pay.py::refund", kind="decision")
    repo.remember("Money is never a float", kind="decision", scope="src/**")
    repo.remember("We support two major versions", kind="decision")
    repo.remember("Answer briefly", kind="preference")
    repo.remember("Validate with make check", kind="check")
    said = claude.start()
    texts = sorted(row.partition("): ")[2] for row in said.splitlines() if row.startswith("- "))
    assert texts == ["Answer briefly", "Validate with make check", "We support two major versions"]
    assert said.endswith("4 other memories are stored; recall searches all.\n")


@pytest.mark.parametrize("first", ["prompt", "shell"])
def test_a_session_with_no_start_is_briefed_once_at_its_first_prompt_or_call(agent, rule, first):
    said = getattr(agent, first)("ls")
    assert (said.count(rule), said.count(STANDING)) == (1, 1)
    assert agent.prompt("go on") + agent.shell("ls") + agent.start() == ""


def test_with_no_start_and_nothing_to_say_the_instruction_waits_for_the_first_call(claude, fact):
    assert claude.prompt("tidy the logging") == ""
    assert [claude.shell("ls"), claude.shell("ls")] == [STANDING, ""]


@pytest.mark.parametrize("sample", ["session-start", "session-start-resume"])
def test_a_start_that_follows_the_first_prompt_does_not_lose_the_instruction(claude, sample):
    said = claude.prompt("hello") + claude.said("session-start", sample) + claude.shell("ls")
    assert said == STANDING


def test_a_start_names_a_stale_memory_only_by_id(repo, agent, fact):
    repo.memory.pin(fact)
    repo.write("src/pay.py", "def charge(card):\n    return call(card, timeout=5)\n")
    said = agent.start()
    assert (said.count(fact[:8]), "thirty" in said) == (1, False)
    assert agent.prompt("why do card charges time out?") == ""


def test_an_empty_store_costs_no_tokens(agent):
    assert agent.start() + agent.prompt("fix the card charges") + agent.shell("cat src/pay.py") == ""


def test_nothing_is_sent_twice(agent, rule, fact):
    said = agent.start() + agent.start() + agent.prompt("card charges") + agent.shell("cat src/pay.py")
    assert (said.count(rule), said.count("thirty seconds")) == (1, 1)


def test_another_session_is_sent_it_again(session, rule):
    assert rule in session().start()
    assert rule in session().start()


@pytest.mark.parametrize(
    ("host", "sample"),
    [
        ("claude", "session-start-compact"),
        ("claude", "session-start-clear"),
        ("codex", "session-start-compact"),
    ],
)
def test_the_brief_comes_back_after_a_compaction_or_clear(session, rule, host, sample):
    agent = session(host)
    agent.start()
    assert agent.fire("pre-compact") == {}
    assert rule in agent.start(sample)


def test_after_a_compaction_the_files_in_play_come_back_too(claude, fact):
    assert "thirty" not in claude.start()
    assert "thirty" in claude.shell("cat src/pay.py")
    assert "thirty" in claude.start("session-start-compact")


@pytest.mark.parametrize("next_chance", [lambda a: a.prompt("continue"), lambda a: a.shell("true")])
def test_copilot_is_briefed_at_the_first_chance_after_a_compaction(session, rule, next_chance):
    copilot = session("copilot")
    copilot.start()
    assert copilot.fire("pre-compact") == {}
    assert next_chance(copilot).count(rule) == 1
    assert next_chance(copilot) == ""


def test_geminis_signal_before_every_request_is_no_compaction(session, rule):
    gemini = session("gemini")
    gemini.start()
    gemini.fire("pre-compact")
    assert gemini.prompt("continue") + gemini.shell("true") == ""


def test_gemini_is_briefed_with_its_first_prompt_and_at_once_after_a_clear(session, rule):
    gemini = session("gemini")
    assert gemini.fire("session-start") == {}
    assert rule in gemini.prompt("hello")
    assert rule in gemini.said("session-start", source="clear")


def test_a_resumed_session_gets_only_what_its_host_lost_and_new_constraints(repo, session, rule):
    claude, copilot = session(), session("copilot")
    claude.start(), copilot.start()
    repo.remember("Amounts are whole cents", kind="constraint")
    resumed = claude.start("session-start-resume")
    assert (rule in resumed, "whole cents" in resumed) == (False, True)
    assert rule in copilot.start("session-start-resume")


@pytest.mark.parametrize("host", ["claude", "copilot", "codex"])
def test_a_subagent_has_a_window_of_its_own(session, rule, host):
    agent = session(host)
    agent.start()
    assert rule in agent.said("subagent-start")
    assert agent.said("subagent-start") + agent.prompt("continue") == ""


def test_a_subagent_whose_start_was_missed_is_briefed_at_its_first_tool(claude, rule):
    claude.start()
    assert claude.shell("ls", agent_id="a1").count(rule) == 1


def test_geminis_subagent_is_briefed_after_its_task(repo, session, rule):
    gemini = session("gemini")
    gemini.start()
    repo.remember("Refunds are never partial", "src/pay.py::refund")
    gemini.shell("cat src/pay.py")
    task = gemini.fire("pre-tool", "pre-tool-subagent")["hookSpecificOutput"]["tool_input"]
    assert task["agent_name"] == "generalist"
    assert task["prompt"].startswith("SUBTASK go\n\n[stilltrue]")
    assert rule in task["prompt"]
    repo.remember("Charges need a card", "src/pay.py::charge")
    assert "need a card" in gemini.shell("cat src/pay.py")
    gemini.fire("post-tool", tool_name="invoke_agent")
    assert "need a card" in gemini.prompt("do charges need a card?")


def test_each_budget_holds_and_so_does_the_windows(repo, claude):
    names = [f"src/m{n}.py" for n in range(14)]
    lines = [
        json.dumps({"text": f"Topic{n} remark{m} " + "about this " * 36, "citations": [name]})
        for n, name in enumerate(names)
        if repo.write(name, f"A = {n}\n")
        for m in range(4)
    ]
    lines += [json.dumps({"text": f"Habit{n} " + "as ever " * 20, "kind": "preference"}) for n in range(20)]
    repo.memory.import_file(repo.write("../notes.jsonl", "\n".join(lines)))
    said = [claude.start(), claude.prompt("topic0 src/m0.py"), *(claude.shell(f"cat {n}") for n in names[1:])]
    assert 2800 < len(said[0]) <= 800 * 4
    assert all(900 < len(each) <= 300 * 4 for each in said[1:4])
    assert (said[-1], "".join(said).count("used up")) == ("", 1)
    claude.prompt("no, that is the wrong file"), claude.work()
    said.append(claude.stop())
    assert "lessons" in said[-1]
    assert 10_000 < len("".join(said)) <= 3000 * 4
    assert claude.start("session-start-compact")


@pytest.mark.filterwarnings("ignore:.*not fit in the brief")
def test_a_large_budget_stays_within_what_hosts_pass_on(repo, claude):
    repo.configure("context: {start_tokens: 9000, window_tokens: 30000}")
    for n in range(20):
        repo.remember(f"Rule {n}: " + f"mind the gap{n} " * 60, kind="constraint")
    assert 8000 < len(claude.start()) < 10_000


def test_hooks_that_run_at_once_send_it_once(repo, claude, fact):
    body = json.dumps(claude.payload("pre-tool-read", tool_input={"file_path": "src/pay.py"}))
    command = [sys.executable, "-m", "stilltrue", "hook", "claude", "pre-tool"]
    with ThreadPoolExecutor(6) as pool:
        said = pool.map(lambda _: subprocess.check_output(command, input=body, text=True), range(6))
    assert "".join(said).count("thirty seconds") == 1


@pytest.mark.parametrize("is_stale", [False, True])
def test_what_the_agent_looked_up_itself_is_not_sent(repo, cli, claude, fact, is_stale):
    if is_stale:
        repo.write("src/pay.py", "def charge(card):\n    return 1\n")
    result = [{"type": "text", "text": cli("recall", "charges").out}]
    claude.fire("post-tool", "post-tool-mcp", tool_name="mcp__stilltrue__recall", tool_response=result)
    assert claude.shell("cat src/pay.py") == ""


def test_an_id_alone_is_not_taken_for_the_memory(claude, fact):
    claude.shell("stilltrue verify", f"{fact[:8]}  is stale")
    assert "thirty" in claude.shell("cat src/pay.py")


@pytest.mark.parametrize(
    "next_chance",
    [
        lambda claude: claude.prompt("tidy the logging"),
        lambda claude: claude.prompt("continue"),
        lambda claude: claude.start("session-start-resume"),
        lambda claude: claude.shell("cat src/pay.py"),
    ],
)
@pytest.mark.parametrize(
    ("change", "told"),
    [
        (lambda repo, id: repo.memory.revise(id, "Card charges never time out"), "never time out"),
        (lambda repo, id: repo.memory.forget(id), "Withdrawn"),
        (lambda repo, id: repo.write("src/pay.py", "def charge(card):\n    return 1\n"), "Stale"),
    ],
)
def test_a_window_is_told_once_when_what_it_holds_has_changed(repo, claude, fact, change, told, next_chance):
    claude.start(), claude.shell("cat src/pay.py")
    change(repo, fact)
    assert claude.shell("ls") == ""
    said = next_chance(claude)
    assert (told in said, said.count(fact[:8])) == (True, 1)
    assert next_chance(claude) == ""


def test_a_parent_hears_of_what_its_subagent_made_stale(repo, claude, fact):
    assert "thirty" in claude.start() + claude.shell("cat src/pay.py")
    claude.said("subagent-start", agent_id="a1")
    repo.write("src/pay.py", "def charge(card):\n    return 1\n")
    assert "return 1" in claude.shell("cat src/pay.py", agent_id="a1")
    assert f"'stilltrue show ID': {fact[:8]}" in claude.shell("cat src/pay.py")


def test_a_memory_too_long_for_a_touch_is_named_and_comes_whole_where_it_fits(repo, claude):
    id = repo.remember("It goes on " * 110 + "to its end", "src/pay.py")
    assert f"too long for here; read them with 'stilltrue show ID': {id[:8]}" in claude.shell(
        "cat src/pay.py"
    )
    repo.configure("context: {prompt_tokens: 800}")
    assert "to its end" in claude.prompt("look at src/pay.py")


def test_a_host_gets_only_the_instruction_files_that_it_does_not_load(repo, session):
    repo.write("CLAUDE.md", "Write in British English.\n")
    repo.write(".cursor/rules/pay.mdc", "---\nglobs: src/*.py\n---\nAmounts are whole cents.\n")
    claude, codex = session(), session("codex")
    assert claude.start() == ""
    assert "British English" in codex.start()
    assert codex.shell("cat src/pay.py").count("whole cents") == 1
    assert codex.shell("cat src/pay.py") == ""


def test_a_memory_hidden_from_a_host_or_in_another_session_stays_away(repo, session):
    claude, codex = session(), session("codex")
    repo.remember("Only for others", kind="constraint", hidden_from="claude")
    repo.remember("Halfway through the rename", session=codex.id)
    assert claude.start().splitlines()[1:] == ["1 memory is stored; recall searches all."]
    assert "Only for others" in codex.start()
    assert "Halfway" in codex.start("session-start-compact")


def test_what_is_delivered_is_renewed_and_nothing_else(repo, session, on_day):
    repo.remember("Never skip review", kind="constraint")
    repo.remember("The sky was grey")
    repo.remember("Invoices are numbered by year")
    on_day(20)
    claude = session()
    assert "grey" not in claude.start() + claude.prompt("how are invoices numbered?")
    on_day(40)
    assert {memory.text: memory.status for memory in repo.memory.list()} == {
        "Never skip review": "uncited",
        "Invoices are numbered by year": "uncited",
        "The sky was grey": "expired",
    }


def test_a_session_pulls_at_its_start_and_shares_at_its_end(repo, team, other, claude):
    other.remember("Deploys need two approvals", kind="constraint")
    other.sharing.sync()
    repo.configure("share: {auto: true}")
    repo.remember("Learned here")
    assert claude.fire("session-end") == {}
    assert "Learned here" in team.tip()
    assert "two approvals" in claude.start()
