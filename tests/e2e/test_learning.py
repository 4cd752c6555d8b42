"""How memory fills in each real host, and passes from one to the next."""

import re

import pytest

from stilltrue import acting
from stilltrue.context.lessons import STANDING

from .harness import HOSTS, Mcp, Say, Shell

NAMES = list(HOSTS)


@pytest.mark.parametrize(("writer", "reader"), list(zip(NAMES, NAMES[1:] + NAMES[:1], strict=True)))
def test_a_fact_stored_through_mcp_arrives_in_another_host(make_host, writer, reader):
    fact = "The gateway hangs up on a charge after thirty seconds."
    storing = Mcp("remember", {"text": fact, "citations": ["pay.py::charge"]})
    assert "Remembered:" in make_host(writer).run("Take a note", storing).requests[1].latest

    (request,) = make_host(reader).run("When does the gateway hang up on a charge?").requests
    assert request.text.count(fact) == 1
    (entry,) = (line for line in request.text.splitlines() if fact in line)
    assert f"by {writer}" in entry
    assert "pay.py::charge" in entry


def test_a_session_with_no_memory_starts_with_the_standing_instruction(host):
    first, second = host.run("Look around", Shell("ls")).requests
    assert first.text.count(STANDING.strip()) == second.text.count(STANDING.strip()) == 1


def overcoming(name):
    check = Shell(f"sh {name}.sh 2>&1 | tail -3")
    return check, Shell(f"touch {name}.ready"), check


@pytest.fixture
def two_traps(repo):
    for name in ("build", "check"):
        repo.write(f"{name}.sh", f"test -e {name}.ready || echo 'ImportError: no {name} module'\n")
    return (*overcoming("build"), *overcoming("check"))


def test_failures_that_were_overcome_are_shown_at_one_stop(host, two_traps):
    run = host.run("Make the checks pass", *two_traps, Say("They pass."), Say("They pass."))
    asked = [request.text.count("Before you finish") for request in run.requests]
    # Claude itself shows the reason for one blocked stop twice.
    assert asked == [0] * 7 + [2 if host.name == "claude" else 1]
    assert "| tail -3` failed (ImportError: no build module)" in run.requests[-1].latest


def test_an_agent_that_has_stored_a_lesson_is_let_go(host, two_traps):
    storing = Mcp("remember", {"text": "The checks need their ready files."})
    run = host.run("Make the checks pass", *two_traps, storing, Say("They pass."))
    assert len(run.requests) == 8
    assert "Before you finish" not in run.requests[-1].text


def test_a_command_in_the_hosts_shell_is_its_agents(host, repo):
    # Codex's sandbox keeps commands from writing under .git, so the refusal is what shows who is acting.
    said = host.run("Turn memory off", Shell("stilltrue opt-out")).requests[1].latest
    (variable,) = re.findall(r"only a person can opt in or out; (\w+) is set", said)
    assert acting.HOST_VARIABLES[variable] == host.name
