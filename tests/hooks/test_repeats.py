"""Hooks send one wording of a rule, and flag a clash."""

import itertools

LEADS, ENDS = ("Run", "Always run", "Execute", "Invoke", "You must run"), ("before", "prior to", "ahead of")


def test_a_window_gets_one_wording_however_many_are_stored(repo, claude):
    claude.start()
    repo.learn("Each commit that fixes linter errors starts with the ticket number and a short summary")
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
