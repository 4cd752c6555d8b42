"""An agent gets no code that the contract denies it from a packet or a diff, and a person still does."""

import pytest

import stilltrue

CONTRACT = "default: allow\npolicy: {read: {deny: [rates.py, private]}}\n"
PRICE = "from rates import MARGIN\n\ndef price(cost):\n    return cost + MARGIN\n"
SECRET = "MARGIN = 4242\n"
LOCK = '{{"lockfileVersion": 3, "packages": {{"node_modules/left": {{"version": "1.0.{}"}}}}}}'
CASES = {
    "cited": ("MARGIN is small", "rates.py::MARGIN", "rates.py", SECRET),
    "evidence": ("price adds MARGIN", "price.py::price", "rates.py", SECRET),
    "pattern": ("No margin is large", r"absent:*.py::MARGIN = \d{3}", "rates.py", SECRET),
    "deleted": ("KEY is a number", "private/key.py::KEY", "private/key.py", None),
    "lock": ("left is old", "dep:private/package.json::left", "private/package-lock.json", LOCK.format(4242)),
}


@pytest.fixture
def shop(repo):
    repo.write(".stilltrue/contract.yaml", CONTRACT)
    repo.write("rates.py", "MARGIN = 17\n")
    repo.write("price.py", PRICE)
    repo.write("tax.py", "def tax(cost):\n    return cost * 2\n")
    repo.write("private/key.py", "KEY = 4242\n")
    repo.write("private/package.json", '{"dependencies": {"left": "^1.0.0"}}')
    repo.write("private/package-lock.json", LOCK.format(1))
    repo.commit()
    return repo


def quotes_it(text):
    return "= 4242" in text or "1.0.4242" in text


@pytest.mark.parametrize("case", CASES)
def test_no_command_shows_an_agent_a_denied_file(shop, cli, monkeypatch, case):
    text, cite, path, content = CASES[case]
    id = shop.remember(text, cite)
    shop.write(path, content) if content else shop.remove(path)
    assert quotes_it(cli("show", id).out)
    assert quotes_it(cli("recheck").out)
    with pytest.warns(stilltrue.StilltrueWarning, match="is not sent"):
        assert shop.memory.packets(judge="claude") == []
    monkeypatch.setenv("STILLTRUE_AGENT", "claude")
    for words in (("show", id), ("recall", text), ("verify",), ("list",), ("recheck",), ("recheck", id)):
        ran = cli(*words, "--json")
        assert id[:8] in ran.out + ran.err
        assert not quotes_it(ran.out + ran.err)


def test_a_packet_may_not_bring_in_a_denied_file_that_is_newly_used(shop):
    shop.write("rates.py", SECRET)
    id = shop.remember("tax doubles the cost", "tax.py::tax")
    agent = shop.as_agent("claude")
    shop.write("tax.py", "def tax(cost):\n    return cost * 3\n")
    assert "cost * 3" in agent.packets()[0].packet
    shop.write("tax.py", "from rates import MARGIN\n\ndef tax(cost):\n    return cost * MARGIN\n")
    assert quotes_it(shop.memory.packets()[0].packet)
    with pytest.warns(stilltrue.StilltrueWarning, match="read rates.py"):
        assert agent.packets() == []
    assert "cost * MARGIN" in agent.get(id).citations[0].diff


def test_a_contract_that_cannot_be_read_shows_nothing(repo):
    repo.write("rates.py", "MARGIN = 17\n")
    id = repo.remember("MARGIN is small", "rates.py::MARGIN")
    repo.write("rates.py", SECRET)
    repo.write(".stilltrue/contract.yaml", "policy: [")
    with pytest.warns(stilltrue.StilltrueWarning, match="the gate cannot decide"):
        memory = repo.as_agent("claude").get(id)
    assert (memory.status, memory.citations[0].diff) == ("changed", "")


def test_the_drift_check_shows_an_agent_no_denied_file(shop, cli, monkeypatch):
    assert cli("task", "start", "prices", "--goal", "Raise prices").status == 0
    assert cli("task", "decide", "Keep the margin", "--cite", "rates.py::MARGIN").status == 0
    shop.write("rates.py", SECRET)
    assert quotes_it(cli("drift").out)
    monkeypatch.setenv("STILLTRUE_AGENT", "claude")
    said = cli("drift").out
    assert ("rates.py::MARGIN has changed" in said, quotes_it(said)) == (True, False)
