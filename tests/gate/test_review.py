"""Approvals, limits, callers and the log."""

import json
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing

import pytest

import stilltrue
from stilltrue import InputError

ASKS = "policy: {pay: {require_human_above_usd: 10, max_amount_usd: 100}}"


def later(monkeypatch, seconds):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + seconds)


def test_an_approval_is_for_one_exact_call_by_one_caller(repo, under, cli):
    decide = under(ASKS)
    id = repo.gate.check("pay", {"amount": 50, "to": "a@corp.test"}).request
    assert repo.gate.check("pay", {"to": "a@corp.test", "amount": 50}).request == id
    assert "a@corp.test" in cli("gate", "requests").out
    assert cli("gate", "approve", id, "--agent", "claude").status == 2
    assert cli("gate", "approve", id[:4]).status == 0
    assert (
        decide("pay", amount=51, to="a@corp.test")
        == decide("pay", amount=50, to="a@corp.test", cc="b")
        == "ask"
    )
    assert (
        cli("gate", "check", "pay", "--args", '{"amount": 50, "to": "a@corp.test"}', "--agent", "x").status
        == 3
    )
    assert repo.gate.check("pay", {"amount": 50, "to": "a@corp.test"}, dry_run=True).decision == "ask"
    assert [decide("pay", amount=50, to="a@corp.test") for _ in range(2)] == ["allow", "ask"]
    with pytest.raises(InputError, match="is used"):
        repo.gate.approve(id)


def test_a_refusal_stands_and_both_expire(repo, under, monkeypatch):
    decide = under(f"approvals: {{expire: 10m}}\n{ASKS}")
    first, second, third = (repo.gate.check("pay", {"amount": each}).request for each in (20, 30, 40))
    repo.gate.refuse(first), repo.gate.approve(second)
    assert decide("pay", amount=20) == "deny"
    later(monkeypatch, 601)
    assert decide("pay", amount=20) == decide("pay", amount=30) == "ask"
    with pytest.raises(InputError, match="expired"):
        repo.gate.approve(third)


def test_an_approval_does_not_lift_a_denial(repo, under):
    decide = under(ASKS)
    repo.gate.approve(repo.gate.check("pay", {"amount": 50}).request)
    under(ASKS.replace("100", "40"))
    assert decide("pay", amount=50) == "deny"


def test_rates_and_totals_slide_and_count_only_what_is_allowed(repo, under, monkeypatch):
    decide = under(
        "policy: {pay: {rate: {max: 3, per: 1h}, total: {of: amount, max: 0.3, per: 1d, over: ask}}}"
    )
    assert [decide("pay", amount=each) for each in (0.1, -1, 0.2, 0.01)] == ["allow", "deny", "allow", "ask"]
    repo.gate.approve(repo.gate.requests()[0].id)
    assert [decide("pay", amount=each) for each in (0.01, 0)] == ["allow", "deny"]
    later(monkeypatch, 3601)
    assert decide("pay", amount=0) == "ask"
    later(monkeypatch, 86_400)
    assert decide("pay", amount=0.3) == "allow"


def test_a_call_counts_once_under_two_contracts_and_for_many_programs(under):
    contract = "default: allow\npolicy: {shell: {rate: {max: 2, per: 1h}}}\n"
    assert under(contract)("shell", command="ls | wc; ls") == "allow"
    decide = under(f"{contract}# Edited\n")
    assert [decide("shell", command="ls") for _ in range(2)] == ["allow", "deny"]


@pytest.mark.slow
def test_twenty_racing_processes_neither_exceed_a_rate_nor_share_an_approval(repo, under):
    under("policy: {ping: {rate: {max: 5, per: 1h}}, pay: ask}")
    repo.gate.approve(repo.gate.check("pay").request)
    script = "import stilltrue; gate = stilltrue.open().gate; print(); input()\n"
    script += "print(gate.check('ping').decision, gate.check('pay').decision)"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": repo.path}
    racers = [subprocess.Popen([sys.executable, "-uc", script], **pipes) for _ in range(20)]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        print(file=racer.stdin, flush=True)
    pings, pays = map(Counter, zip(*(racer.communicate()[0].split() for racer in racers), strict=True))
    assert (pings, pays) == ({"allow": 5, "deny": 15}, {"allow": 1, "ask": 19})


def test_a_claimed_name_only_tightens_and_a_token_proves_it(repo, under, cli, monkeypatch):
    under(
        "policy: {look: allow}\nroles: {Payer: {policy: {pay: allow}}}\n"
        "agents: {clerk: {role: payer, policy: {look: deny}}}"
    )

    def statuses(*flags):
        return [cli("gate", "check", action, *flags).status for action in ("look", "pay")]

    assert (statuses(), statuses("--agent", "clerk")) == ([0, 1], [1, 1])
    with stilltrue.open(repo.path, agent="clerk") as in_process:
        assert in_process.gate.check("pay").decision == "allow"
    monkeypatch.setenv("STILLTRUE_GATE_TOKEN", token := cli("gate", "token", "clerk").out.strip())
    assert (statuses("--agent", "other"), cli("gate", "accept").status) == ([1, 0], 2)
    assert token.encode() not in b"".join(path.read_bytes() for path in repo.state.glob("gate.db*"))
    monkeypatch.setenv("STILLTRUE_GATE_TOKEN", "guess")
    assert statuses() == [1, 1]


def test_the_log_is_masked_filtered_and_append_only(repo, under, cli):
    decide, token = under(), "ghp_" + "aB3d" * 9
    decide("shell", command=f"deploy {token}"), decide("login", user="someone@acme.io", password="hunter2")
    decide("shell", command="rm -rf x")
    everything = cli("gate", "log", "--json").json["decisions"]
    assert [each["decision"] for each in everything] == ["ask", "allow", "deny"]
    assert everything[1]["arguments"]["password"] == "[redacted]"
    assert token not in json.dumps(everything) + cli("gate", "requests").out
    assert [each.arguments for each in repo.gate.log(action="sh*", decision="deny")] == [
        {"command": "rm -rf x"}
    ]
    assert (len(repo.gate.log(last=2)), repo.gate.log(since="2999-01-01")) == (2, [])
    with closing(sqlite3.connect(repo.state / "gate.db")) as db, pytest.raises(sqlite3.IntegrityError):
        db.execute("DELETE FROM log")


def test_the_log_says_what_became_of_each_request_and_of_which_command(repo, under, cli, monkeypatch):
    under("default: ask")
    refused, approved, _ = (repo.gate.check("shell", {"command": each}).request for each in "abc")
    repo.gate.refuse(refused), repo.gate.approve(approved)
    later = time.time() + 3601
    monkeypatch.setattr(time, "time", lambda: later)
    answers = [each for each in repo.gate.log() if each.outcome]
    assert [(each.outcome, each.decision, each.arguments["arguments"]["command"]) for each in answers] == [
        ("refused", "deny", "a"),
        ("approved", "allow", "b"),
        ("expired", "ask", "b"),
        ("expired", "ask", "c"),
    ]
    assert 'refused  -  shell {"command": "a"}  by Test' in cli("gate", "log", "--decision", "deny").out
    assert len(repo.gate.log()) == 7


def test_a_refusal_that_was_stored_as_allowed_reads_as_a_refusal(repo, under):
    under("default: ask")
    id = repo.gate.check("shell", {"command": "a"}).request
    with closing(sqlite3.connect(repo.state / "gate.db")) as db, db:
        row = (time.time(), f'{{"id":"{id}"}}', id)
        db.execute(
            "INSERT INTO log VALUES (NULL, ?, '', 'gate refuse', ?, 'allow', 1, 'person', 'by Test', ?)", row
        )
    (entry,) = repo.gate.log(decision="deny")
    assert entry.arguments == {"id": id, "action": "shell", "arguments": {"command": "a"}}
    assert repo.gate.log(decision="allow") == []
