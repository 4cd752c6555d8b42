"""Distinct facts are stored, clashes are flagged with dates, and one rule is sent once."""

import pytest

from stilltrue import NearDuplicateError

OLD, NEW = "The staging database is Postgres 14", "Staging runs on Postgres 16"
RULE, AGAIN = "Run the linter before committing", "Always execute the linter prior to a commit"


@pytest.fixture
def files(repo):
    for name in ("web", "api"):
        repo.write(f"{name}/cfg.py", "port = 3000\n")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"scope": "web/**"}, {"scope": "api/**"}),
        ({"cite": "web/cfg.py"}, {"cite": "api/cfg.py"}),
        ({"scope": "web/**"}, {"cite": "api/cfg.py"}),
        ({"subject": "Web"}, {"subject": "API"}),
    ],
)
def test_another_place_makes_another_fact(repo, files, first, second):
    agent = repo.as_agent("claude")
    for one, other in ((RULE, AGAIN), (OLD, NEW)):
        agent.remember(one, **first)
        assert {each.why for each in agent.remember(other, **second).similar} <= {"same subject"}
    found = agent.recall("linter staging").memories
    assert [each.clashes for each in found] == [()] * 4


def test_the_very_same_words_for_another_scope_are_another_memory(repo):
    assert repo.learn(RULE, scope="web/**") != repo.learn(RULE, scope="api/**")


@pytest.mark.parametrize(
    "more", [{"cite": "web/cfg.py"}, {"kind": "constraint"}, {"pin": True}, {"reason": "CI is slow"}]
)
def test_a_repeat_is_refused_only_if_it_adds_nothing(repo, files, more):
    repo.learn(RULE)
    with pytest.raises(NearDuplicateError):
        repo.learn(AGAIN)
    assert repo.as_agent("claude").remember(AGAIN, **more).similar[0].why == "near-duplicate"


def test_a_repeat_with_another_reason_or_of_an_expired_memory_is_stored(repo, on_day):
    repo.learn(RULE, reason="CI is slow"), repo.learn(AGAIN, reason="It also sorts the imports")
    on_day(40)
    repo.learn("Execute the linter before each commit")
    assert repo.served("linter") == ["Execute the linter before each commit"]


@pytest.mark.parametrize(("cite", "clashes"), [("pay.py", 1), ("pay.py:2", 1), ("pay.py::refund", 0)])
def test_the_same_code_is_one_place_however_it_is_cited(repo, cite, clashes):
    repo.write("pay.py", "def charge():\n    return 1\n\n\ndef refund():\n    return 2\n")
    repo.learn(OLD, "pay.py::charge")
    assert len(repo.memory.get(repo.learn(NEW, cite)).clashes) == clashes


def test_the_writer_of_a_likely_repeat_is_shown_the_other(repo, cli):
    first = "Leave design docs in docs/plans/ uncommitted unless asked. The user refused that commit."
    repo.learn(first)
    again = "Don't commit design documents written to docs/plans/; the user wants them local."
    ran = cli("remember", again, "--agent", "claude")
    assert (ran.status, first in ran.err, len(repo.served("design"))) == (0, True, 2)


def test_a_wording_that_names_its_command_is_never_hidden_by_one_that_does_not(repo):
    repo.learn(RULE), repo.learn("Run `make lint` before committing")
    repo.learn("Run `just lint` before committing"), repo.learn(AGAIN, keep_both=True)
    assert sorted(text.split("`")[1] for text in repo.served("lint")) == ["just lint", "make lint"]


def test_a_clash_is_stored_and_flagged_everywhere_with_dates(repo, cli, monkeypatch):
    monkeypatch.setenv("STILLTRUE_NOW", "2026-03-01T09:00:00Z")
    old = repo.learn(OLD)
    monkeypatch.setenv("STILLTRUE_NOW", "2026-03-05T09:00:00Z")
    written = cli("remember", NEW, "--agent", "claude").out
    assert f"Clashes with the older {old[:8]} (2026-03-01; this one is from 2026-03-05): {OLD}" in written
    repo.memory.confirm(old)
    newer = f"Clashes with the newer {written[:8]} (2026-03-05; this one is from 2026-03-01): {NEW}"
    for command in (("show", old), ("recall", "database"), ("brief", "database")):
        assert newer in cli(*command).out
    assert (
        f"newer: 2026-03-05 {written[:8]}  {NEW}; older: 2026-03-01 {old[:8]}" in cli("status", "--all").out
    )
    repo.memory.revise(old, "The staging database is Postgres 16")
    assert repo.memory.get(written[:8]).clashes == ()


@pytest.mark.slow
def test_two_that_meet_through_a_sync_clash(repo, team, other):
    old, new = repo.learn(OLD), other.learn(NEW)
    team.sync(repo, other, repo)
    for clone in (repo, other):
        assert [(each.id, each.newer) for each in clone.memory.get(old).clashes] == [(new, True)]


def test_a_fact_in_a_file_is_as_old_as_its_commit(repo, monkeypatch):
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2020-02-02T12:00:00Z")
    repo.write(".stilltrue/facts/staging.md", OLD), repo.commit()
    (clash,) = repo.memory.remember(NEW).memory.clashes
    assert (clash.written[:10], clash.newer) == ("2020-02-02", False)


def test_what_an_agent_may_not_be_sent_is_not_quoted_as_a_clash(repo):
    repo.remember(OLD, hidden_from="claude")
    assert repo.as_agent("claude").remember(NEW).memory.clashes == ()


def test_a_list_of_like_things_is_no_clash(repo):
    ids = [repo.remember(f"The fixture listens on port {8000 + n}") for n in range(10)]
    assert repo.memory.get(ids[0]).clashes == ()


def test_recall_sends_the_best_wording_and_gives_the_room_to_others(repo, cli):
    persons = repo.remember(RULE)
    for lead in ("Always run", "Execute", "You must run"):
        repo.learn(f"{lead} the linter before committing", keep_both=True)
    repo.remember("A commit needs a ticket")
    assert repo.served("linter commit", k=2) == [RULE, "A commit needs a ticket"]
    assert f"{persons[:8]}  {RULE} (sent in place of " in cli("status", "--all").out


def test_a_wording_that_is_stale_hides_none(repo, files):
    repo.remember(RULE, "web/cfg.py"), repo.remember(AGAIN)
    repo.write("web/cfg.py", "port = 1\n")
    assert repo.served("linter") == [AGAIN]


def test_only_a_constraint_stands_in_for_one_in_a_brief(repo):
    repo.remember(RULE)
    rules = [repo.learn(text, kind="constraint", keep_both=True) for text in (AGAIN, f"{AGAIN}.")]
    others = [repo.remember(f"Never {verb} to main", kind="constraint") for verb in ("push", "force push")]
    assert set(repo.context.brief().memories) == {rules[1], *others}
