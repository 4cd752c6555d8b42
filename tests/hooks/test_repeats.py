"""Hooks send one wording of a rule, and flag a clash."""

import itertools

LEADS, ENDS = ("Run", "Always run", "Execute", "Invoke", "You must run"), ("before", "prior to", "ahead of")


def test_a_window_gets_one_wording_however_many_are_stored(repo, claude):
    claude.start()
    repo.learn("Commit messages start with the ticket number and a short summary")
    for lead, end, commit in itertools.product(LEADS, ENDS, ("a commit", "committing")):
        repo.learn(f"{lead} the linter {end} {commit}", keep_both=True)
    said = claude.prompt("linter then commit")
    assert (said.count("the linter"), "ticket number" in said) == (1, True)
    repo.learn("Be sure to run the linter before every commit", keep_both=True)
    assert claude.prompt("commit once the linter passes") == ""


def test_a_file_brings_one_wording_and_its_clash(repo, claude):
    claude.start()
    for text in ("Charges time out after 30 seconds", "A charge times out after 30 seconds."):
        repo.remember(text, "src/pay.py::charge")
    repo.remember("Charges time out after 45 seconds")
    said = claude.shell("cat src/pay.py")
    assert (said.count("30 seconds"), said.count("Clashes with the newer")) == (1, 1)


def test_likely_repeats_go_after_a_distinct_memory_that_matches_less(repo, claude):
    claude.start()
    repo.learn("A sandbox with billing fixtures is reviewed by finance, who read its ledger on Mondays only")
    for verb, when in itertools.product(("Apply", "Load", "Replay"), ("first", "early")):
        repo.learn(f"{verb} the ledger fixtures {when}, or the sandbox rejects refunds", keep_both=True)
    said = claude.prompt("the sandbox rejects refunds with these ledger fixtures")
    first, second = [row for row in said.splitlines() if row.startswith("- ")]
    assert ("rejects refunds" in first, "finance" in second) == (True, True)


def test_a_hook_does_not_ask_git_for_the_date_of_a_fact(repo, claude, session, monkeypatch):
    repo.remember("Staging runs on Postgres 16")
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2020-02-02T12:00:00Z")
    repo.write(".stilltrue/facts/staging.md", "The staging database is Postgres 14"), repo.commit()
    assert "says which is newer" in claude.prompt("staging postgres")
    repo.served("postgres")
    assert "2020-02-02" in session("codex").prompt("staging postgres")
