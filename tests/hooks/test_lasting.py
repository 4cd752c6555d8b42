"""Constraints reach every session, and a lapsed memory is offered when it comes up."""

import pytest

from stilltrue import StilltrueWarning

RULE = "Never charge without a timeout"
CHANGED = "def charge(card):\n    return call(card, timeout=45)\n"


@pytest.mark.parametrize(("code", "mark"), [(CHANGED, "its code changed"), ("", "its code is gone")])
def test_a_stale_constraint_reaches_every_session_in_words(repo, session, code, mark):
    id = repo.remember(RULE, "src/pay.py::charge", kind="constraint")
    repo.write("src/pay.py", code)
    for host in ("claude", "claude", "gemini"):
        assert f"needs a recheck, as {mark}): {RULE}" in session(host).start()
    brief = repo.context.brief()
    assert (brief.memories, brief.stale) == ((), (id,))


def test_a_constraint_in_conflict_gives_both_wordings(repo, team, other, claude):
    id = repo.remember("Keep it short", kind="constraint")
    team.sync(repo, other)
    repo.memory.revise(id, "Keep it under 50 lines")
    other.memory.revise(id, "Keep it under 80 lines")
    team.sync(other, repo)
    said = claude.start()
    assert all(words in said for words in ("revisions disagree", "50 lines", "80 lines"))


def test_a_stale_constraint_comes_with_its_file_in_each_session(repo, session):
    repo.remember(RULE, "src/pay.py::charge", kind="constraint", scope="src")
    repo.write("src/pay.py", CHANGED)
    assert "binds you until" in session().shell("cat src/pay.py")
    repo.configure("context: {start_tokens: 30}")
    claude = session()
    assert RULE not in claude.start()
    assert RULE in claude.shell("cat src/pay.py")


def test_the_person_is_told_when_constraints_outgrow_the_brief(repo, cli, session):
    repo.configure("context: {start_tokens: 100}")
    repo.remember("Mind the first gap " * 8, kind="constraint")
    repo.remember("This one waits for its path " * 8, kind="constraint", scope="docs")
    assert cli("status", "--json").json["attention"] == []
    with pytest.warns(StilltrueWarning, match="1 constraint does not fit"):
        late = repo.remember("Never call a ledger twice " * 6, kind="constraint")
    (concern,) = cli("status", "--json").json["attention"]
    assert (concern["kind"], [each[:8] for each in concern["details"]]) == ("constraints", [late[:8]])


def test_a_lapsed_memory_is_offered_when_its_topic_or_code_comes_up(repo, session, fact, on_day):
    repo.learn("Validate with make check", kind="check")
    assert "make check" in session().start()
    on_day(40)
    assert "make check" not in session().start()
    for said in (session().prompt("why do card charges time out?"), session().shell("cat src/pay.py")):
        assert "## Memories" not in said
        assert "thirty seconds" in said.partition("stilltrue confirm ID")[2]
    assert repo.memory.get(fact).status == "expired"
    repo.as_agent("claude").confirm(fact)
    assert "## Memories" in session().shell("cat src/pay.py")


def test_a_lapsed_memory_whose_code_changed_is_offered_with_the_change(repo, claude, fact, on_day):
    on_day(40)
    repo.write("src/pay.py", CHANGED)
    assert "call(card, timeout=45)" in claude.shell("cat src/pay.py")


def test_what_only_a_person_can_confirm_is_not_offered_to_an_agent(repo, claude, on_day):
    repo.learn("Card charges time out after thirty seconds")
    on_day(91)
    assert claude.prompt("why do card charges time out?") == ""


def test_a_window_is_told_that_a_memory_it_holds_was_withdrawn(repo, claude, fact):
    assert "thirty seconds" in claude.prompt("why do card charges time out?")
    repo.as_agent("codex").forget(fact)
    assert f"no longer rely on them: {fact[:8]}" in claude.prompt("carry on with refunds")


@pytest.mark.filterwarnings("ignore:.*not fit in the brief")
def test_the_host_shows_its_user_once_that_constraints_were_left_out(repo, session):
    repo.learn("Never call a ledger twice " * 130, kind="constraint")
    assert "1 constraint does not fit" in session().fire("session-start")["systemMessage"]
    assert "systemMessage" not in session().fire("session-start")


def test_a_prompt_makes_a_day_of_work(repo, session, on_day):
    on_day(-60)
    repo.learn("Builds use ninja")
    for day in range(-28, 0):
        on_day(day)
        session().prompt("Carry on")
    on_day(0)
    assert repo.texts() == set()
