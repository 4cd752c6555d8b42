"""What reaches the model, and when, in each real host."""

import pytest

from .harness import Compact, Edit, Read, Say, Shell, Subagent
from .harness.server import SUMMARY

CONSTRAINT = "Never log a customer's IBAN, not even its last 4 digits."
PAY = "The gateway hangs up on a charge after thirty seconds."
MAIL = "The postbox swallows a letter on its third attempt."
ABOUT_BOTH = "When does the gateway hang up on a charge, and does the postbox swallow a letter?"
WITNESS = "The season is spring."
# Through a variable, so that no hook sees the file being touched and offers its memory.
WITHDRAW = Shell('for name in season; do echo autumn > "$name.txt"; done')

compacting = pytest.mark.parametrize("host", ["claude", "codex", "copilot"], indirect=True)


@pytest.fixture(autouse=True)
def ids(repo, make_host):
    """The constraint is in the brief. Only a prompt or a file can bring the other two."""
    stored = {
        CONSTRAINT: repo.remember(CONSTRAINT, kind="constraint"),
        PAY: repo.remember(PAY, "pay.py::charge"),
        MAIL: repo.remember(MAIL, "mail.py::send"),
    }
    return {text: id[:8] for text, id in stored.items()}


def copies(request):
    """How often the request has each memory that it has at all."""
    return {text: request.text.count(text) for text in (CONSTRAINT, PAY, MAIL) if text in request.text}


def test_valid_facts_arrive_once_and_stale_ones_never_even_on_resuming(host, repo):
    repo.write("mail.py", "def send(letter):\n    return post(letter, retries=9)\n")
    prompt = f"First question. {ABOUT_BOTH}"
    first = host.run(prompt, Shell("true"), Say("First answer."))
    assert [copies(request) for request in first.requests] == [{CONSTRAINT: 1, PAY: 1}] * 2

    resumed = host.run(f"Once more. {ABOUT_BOTH}", Shell("true"), resume=True)
    assert prompt in resumed.requests[0].text
    assert "First answer." in resumed.requests[0].text
    assert [copies(request) for request in resumed.requests] == [{CONSTRAINT: 1, PAY: 1}] * 2


def test_a_file_brings_its_memory_and_an_edit_that_breaks_it_brings_one_offer(host, ids):
    run = host.run(
        "Tidy up",
        Shell("cat pay.py"),
        Read("pay.py"),
        Edit("pay.py", "    return call(card, timeout=30)", "    return call(card, timeout=60)"),
        Shell("cat pay.py"),
    )
    start, after_cat, after_read, after_edit, last = run.requests
    assert copies(start) == {CONSTRAINT: 1}
    assert copies(after_cat) == copies(after_read) == {CONSTRAINT: 1, PAY: 1}

    heading = "Stale, so do not rely on them"
    offer = after_edit.latest.partition(heading)[2]
    assert ids[PAY] in offer
    assert "timeout=30" in offer
    assert "timeout=60" in offer
    assert last.text.count(heading) == 1


def test_a_subagent_is_briefed_and_its_files_bring_memories(host):
    task = "Count the geese"
    # What the parent has been told about the file must not count as told to the subagent.
    run = host.run("Get help", Shell("cat pay.py"), Subagent(task, [Read("pay.py"), Say("Many geese.")]))
    start, after_read = run.of(task)
    assert copies(start) == {CONSTRAINT: 1}
    assert copies(after_read) == {CONSTRAINT: 1, PAY: 1}
    assert "Many geese." in run.requests[-1].latest
    assert copies(run.requests[-1]) == {CONSTRAINT: 1, PAY: 1}


@pytest.fixture
def witness(repo):
    """A memory that only the first brief can hold, once `WITHDRAW` has made it stale."""
    repo.write("season.txt", "spring\n")
    repo.remember(WITNESS, "season.txt", pin=True)


def assert_briefed_anew(before, after):
    """The witness stood beside the first copy of the constraint, so that copy left with it."""
    assert (before.text.count(CONSTRAINT), before.text.count(WITNESS)) == (1, 1)
    assert SUMMARY in after.text
    assert (after.text.count(CONSTRAINT), after.text.count(WITNESS)) == (1, 0)


@compacting
def test_constraints_survive_compaction_between_turns(host, witness):
    before = host.run("Work for long", WITHDRAW).requests[-1]
    assert host.compact().compactions
    assert_briefed_anew(before, host.run("Go on", resume=True).requests[0])


@compacting
def test_constraints_survive_compaction_within_a_turn(host, witness):
    # Copilot compacts in the background, and swaps the history some steps later.
    run = host.run("Work for long", WITHDRAW, Compact(), *[Shell("true")] * 3)
    compacted = [request for request in run.requests if SUMMARY in request.text]
    assert compacted
    for request in compacted:
        assert_briefed_anew(run.requests[0], request)


@pytest.mark.filterwarnings("ignore:.*not fit in the brief")
def test_the_brief_arrives_beside_a_notice_for_the_user(host, repo):
    repo.remember("Amounts are whole cents", kind="constraint")
    repo.remember("Never call a ledger twice " * 130, kind="constraint")
    (request,) = host.run("Say hello").requests
    assert request.text.count("Amounts are whole cents") == 1
