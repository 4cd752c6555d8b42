"""A stale memory is put to the agent as a packet, once in each session, until it is settled."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from stilltrue.memory import terms
from tests.hooks.conftest import PAY

CHANGED = PAY.replace("30", "5")
READ = "cat src/pay.py"


def keys(said):
    return re.findall(r"(?m)^- key (\S+)", said)


def settle(repo, said, verdict="true"):
    done = repo.memory.settle([{"key": key, "verdict": verdict} for key in keys(said)])
    return [each.refused for each in done]


@pytest.fixture
def stale(repo, fact):
    repo.write("src/pay.py", CHANGED)
    return fact


@pytest.fixture
def five(repo):
    def code(value):
        return "".join(f"def step{n}():\n    return {value + n}\n\n\n" for n in range(5))

    repo.write("steps.py", code(100))
    ids = [repo.remember(f"step{n} gives {100 + n}", f"steps.py::step{n}", keep_both=True) for n in range(5)]
    repo.write("steps.py", code(200))
    return ids


def test_an_edit_brings_the_packet_whose_key_settles_it(repo, agent, fact):
    said = agent.edit("src/pay.py", CHANGED)
    assert all(part in said for part in ("thirty seconds", "timeout=30", "timeout=5", "recheck --apply -"))
    assert agent.shell(READ) + agent.stop() == ""
    assert (settle(repo, said), repo.memory.get(fact).status) == ([""], "valid")


def test_no_hook_shows_a_change_to_a_file_that_the_contract_denies(repo, claude):
    repo.write(".stilltrue/contract.yaml", "default: allow\npolicy: {read: {deny: [rates.py]}}\n")
    repo.write("rates.py", "MARGIN = 17\n")
    repo.write("price.py", "from rates import MARGIN\n\ndef price(cost):\n    return cost + MARGIN\n")
    repo.commit()
    repo.learn("price adds MARGIN", "price.py::price")
    repo.learn("MARGIN must stay small", "rates.py::MARGIN", kind="constraint")
    repo.write("rates.py", "MARGIN = 4242\n")
    said = claude.start() + claude.shell("cat price.py") + claude.stop()
    assert "MARGIN must stay small" in said
    assert ("= 4242" in said, keys(said)) == (False, [])


def test_it_comes_once_in_each_session_even_across_a_compaction(session, stale):
    for each in (session(), session()):
        assert len(keys(each.start() + each.shell(READ))) == 1
        again = each.shell(READ) + each.start("session-start-compact") + each.shell(READ)
        assert "thirty" not in again


@pytest.mark.parametrize("verdict", ["false", "unsure"])
def test_a_verdict_ends_it_until_the_code_changes(repo, started, stale, verdict):
    settle(repo, started().shell(READ), verdict)
    assert started().shell(READ) == ""
    repo.write("src/pay.py", PAY.replace("30", "7"))
    assert "timeout=7" in started().shell(READ)


@pytest.mark.slow
def test_hooks_that_run_at_once_put_it_once(claude, stale):
    body = json.dumps(claude.payload("pre-tool-read", tool_input={"file_path": "src/pay.py"}))
    command = [sys.executable, "-m", "stilltrue", "hook", "claude", "pre-tool"]
    with ThreadPoolExecutor(4) as pool:
        said = pool.map(lambda _: subprocess.check_output(command, input=body, text=True), range(4))
    assert "".join(said).count("thirty seconds") == 1


def test_three_come_at_a_time_and_the_rest_at_a_later_read(claude, five):
    first, second = claude.shell("cat steps.py"), claude.shell("cat steps.py")
    assert (len(keys(first)), "2 stale memories" in first) == (3, True)
    assert sorted(key[:8] for key in keys(first + second)) == sorted(id[:8] for id in five)
    assert claude.shell("cat steps.py") + claude.stop() == ""


def test_a_window_with_no_room_gets_ids_and_the_next_gets_the_packets(repo, claude, five):
    repo.configure("context: {window_tokens: 150}")
    said = claude.shell("cat steps.py")
    assert (five[0][:8] in said, "gives" in said) == (True, False)
    repo.configure("context: {window_tokens: 3000}")
    assert len(keys(claude.shell("cat steps.py"))) == 3


def test_a_packet_over_the_budget_is_cut_after_its_change_begins(repo, claude):
    def code(word):
        return "def big():\n" + "".join(f"    {word}({n}, 'some long argument')\n" for n in range(30))

    claude.start()
    repo.configure("context: {recheck_tokens: 260}")
    repo.write("big.py", code("old"))
    id = repo.remember("It is big", "big.py::big")
    said = claude.edit("big.py", code("new"))
    assert all(part in said for part in ("It is big", "old(0", f"'stilltrue recheck {id[:8]}'"))
    assert len(said) <= 260 * 4


def test_a_sentence_that_leaves_no_room_for_its_change_is_not_sent(repo, claude):
    id = repo.remember("The timeout is 30 and " * 170 + "that is all", "src/pay.py::charge")
    said = claude.edit("src/pay.py", CHANGED)
    assert (id[:8] in said, "timeout" in said) == (True, False)


def test_nothing_is_put_before_an_edit_that_would_outdate_its_key(repo, claude, stale):
    call = {"tool_input": {"command": "sed -i s/5/6/ src/pay.py"}}
    assert claude.said("pre-tool", **call) == ""
    repo.write("src/pay.py", PAY.replace("30", "6"))
    assert settle(repo, claude.said("post-tool", **call)) == [""]


def test_a_key_that_later_edits_outdated_is_replaced_when_it_is_refused(repo, cli, agent, fact):
    (key,) = keys(agent.edit("src/pay.py", CHANGED))
    assert agent.edit("src/pay.py", PAY.replace("30", "6")) == ""
    verdicts = repo.write("../verdicts", json.dumps({"key": key, "verdict": "true"}))
    ran = cli("recheck", "--apply", str(verdicts))
    said = agent.shell(f"stilltrue recheck --apply {verdicts}", ran.err + ran.out, ran.status)
    assert (ran.status, "timeout=6" in said, settle(repo, said)) == (1, True, [""])


def test_a_refusal_for_another_cause_brings_no_second_packet(claude, stale):
    (key,) = keys(claude.shell(READ))
    assert claude.shell("stilltrue recheck --apply -", f"refused {key}: give evidence", 1) == ""


def test_what_was_settled_and_edited_again_waits_for_the_stop(repo, claude, fact):
    settle(repo, claude.edit("src/pay.py", CHANGED))
    assert claude.edit("src/pay.py", PAY.replace("30", "7")) + claude.shell(READ) == ""
    assert settle(repo, claude.stop()) == [""]


def test_packets_that_the_agent_listed_itself_are_not_put(cli, claude, stale):
    claude.start()
    assert claude.shell("stilltrue recheck", cli("recheck").out) + claude.shell(READ) == ""


def test_the_file_that_its_code_moved_to_brings_it(repo, claude, fact):
    repo.write("src/pay.py", PAY.partition("\n\n\n")[2])
    repo.write("src/cards.py", CHANGED.partition("\n\n\n")[0] + "\n")
    assert settle(repo, claude.shell("cat src/cards.py")) == [""]


@pytest.fixture
def resting(repo):
    repo.write("limits.py", "TIMEOUT = 30\nOTHER = 1\n")
    repo.write("bill.py", "from limits import TIMEOUT\n\n\ndef bill(card):\n    return call(card, TIMEOUT)\n")
    repo.commit()
    return repo.remember("bill gives up after a TIMEOUT of 30", "bill.py::bill")


def test_a_file_in_which_its_evidence_changed_brings_it(repo, started, resting):
    assert started().shell("cat limits.py") + started().edit("limits.py", "TIMEOUT = 30\nOTHER = 2\n") == ""
    said = started().edit("limits.py", "TIMEOUT = 5\nOTHER = 2\n")
    assert ("TIMEOUT = 5" in said, keys(started().shell("cat limits.py"))) == (True, keys(said))
    assert settle(repo, said) == [""]


def test_a_window_that_holds_it_hears_of_a_change_to_its_evidence(repo, claude, resting):
    assert "gives up" in claude.shell("cat bill.py")
    repo.write("limits.py", "TIMEOUT = 5\n")
    assert f"'stilltrue show ID': {resting[:8]}" in claude.prompt("tidy the logging")
    assert settle(repo, claude.shell("cat bill.py")) == [""]


def test_what_waits_for_a_branch_is_never_mentioned(repo, claude):
    repo.git("checkout", "-b", "feature")
    repo.write("src/pay.py", CHANGED)
    repo.commit()
    repo.learn("A charge has a timeout of 5", "src/pay.py::charge")
    repo.learn("Never raise the timeout of a charge", "src/pay.py::charge", kind="constraint")
    repo.git("checkout", "-")
    assert {each.status for each in repo.memory.list()} == {"unmerged"}
    assert claude.start().splitlines()[1:] == ["2 memories are stored; recall searches all."]
    assert claude.prompt("what timeout has a charge?") + claude.shell(READ) == ""


def test_a_namesake_in_another_file_brings_nothing(repo, claude, stale):
    claude.start()
    repo.write("src/battery.py", "def charge(cell):\n    return cell.fill()\n")
    assert claude.shell("cat src/battery.py") == ""


@pytest.mark.parametrize(
    "line",
    [
        "async def charge(card):",
        "class charge(Base):",
        "export const charge = (card) => {",
        "func (p *Pay) charge(card Card) error {",
        "pub fn charge<T>(card: T) {",
        "  public static List<Money> charge(Card card) {",
        "static char *charge(void)",
    ],
)
def test_definitions_are_found_without_a_parser(line):
    assert "charge" in terms.defined_in(f"x = 1\r\n{line}\r\n".encode())


def test_an_agents_stale_constraint_comes_with_its_change_and_a_persons_as_it_is(repo, session):
    repo.remember("Never charge without a timeout", "src/pay.py::charge", kind="constraint")
    repo.write("src/pay.py", CHANGED)
    assert "timeout=5" not in session().start()
    repo.learn("Keep the gateway's limit at five", "src/pay.py::charge", kind="constraint")
    repo.write("src/pay.py", PAY)
    assert "timeout=30" in session().start().partition("limit at five")[2]


def test_an_agent_that_writes_something_like_it_is_not_given_its_words(repo, stale):
    agent = repo.as_agent("claude")
    (like,) = agent.remember("Card charges time out after five seconds", keep_both=True).similar
    assert (like.other, "thirty" in like.text) == (stale, False)


def test_a_tasks_decision_whose_code_changed_starts_a_session_beside_the_change(repo, session):
    repo.tasks.start("pay", goal="Store cents")
    repo.tasks.decide("Wait thirty seconds", cite="src/pay.py::charge")
    assert "Drift" not in session().start()
    repo.write("src/pay.py", CHANGED)
    assert "decision 1" in session().start().partition("Drift")[2]


def test_a_failure_to_make_a_packet_blocks_nothing_and_loses_nothing(claude, stale, monkeypatch):
    with monkeypatch.context() as patched, pytest.warns(Warning, match="unexpected"):
        patched.setattr("stilltrue.memory.packets.packet_for", None)
        assert claude.fire("pre-tool", tool_input={"command": READ}) == {}
    assert len(keys(claude.shell(READ))) == 1
