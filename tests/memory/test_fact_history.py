"""A fact keeps the code that it was written for, and deleting its file ends it."""

import pytest

from stilltrue import InputError, StilltrueWarning
from stilltrue.memory.facts import claims

FILE = ".stilltrue/facts/timeout.md"
CODE = "def charge(card):\n    return call(card, timeout=30)\n"
FACT = "---\ncitations:\n  - pay.py::charge\n---\n\nCard chrages time out after 30 seconds.\n"
MENDED = FACT.replace("chrages", "charges")
WRONG, RIGHT = "Charges time out after 30 minutes", "Charges time out after 30 seconds"
slow = pytest.mark.slow


def commit(repo, name, text):
    repo.write(name, text)
    repo.commit()


def status(repo):
    (found,) = repo.memory.list()
    return found.status


def push(repo):
    repo.commit()
    repo.git("push", "-q", "origin", "HEAD:main")


@pytest.mark.parametrize(
    ("old", "new", "is_reworded"),
    [
        ("Card chrages wait 30 seconds", "Card charges wait 30 seconds", False),
        ("Charges wait 30 seconds", "1. Charges **wait**\n   30 seconds.", False),
        ("Charges wait 30 seconds", "Payments wait 30 seconds. See the runbook.", False),
        ("Charges wait 3000 ms", "Charges wait 3,000 ms", False),
        ("Charges retry 3 times", "Charges retry three times", False),
        ("Charges are nto logged", "Charges are not logged", False),
        ("Charges use the memcahced queue", "Charges use the memcached queue", False),
        ("Charges make 1 call", "Charges make one call", False),
        ("Charges wait 30 seconds", "Charges wait 45 seconds", True),
        ("Charges wait 1 second", "Charges wait 2 seconds", True),
        ("Charges wait thirty seconds", "Charges wait sixty seconds", True),
        ("Charges retry three times", "Charges retry five times", True),
        ("Charges are logged", "Charges aren't logged", True),
        ("Charges are cached in Redis", "Charges are cached in Memcached", True),
        ("Charges are cached", "A failure is reported at once", True),
    ],
)
def test_what_counts_as_a_rewording(old, new, is_reworded):
    assert claims.is_reworded(old, new, lambda: ("redis.put(card)", "memcached.put(card)")) == is_reworded


def test_only_a_real_rewording_moves_the_baseline(repo, team):
    commit(repo, FILE, FACT)
    commit(repo, "pay.py", CODE.replace("30", "45"))
    repo.write(FILE, MENDED)
    assert status(repo) == "changed"
    repo.remove(FILE)
    repo.write(FILE.replace("timeout", "new"), MENDED.replace("\n  - ", " ./").replace(" after", "\nafter"))
    assert status(repo) == "changed"
    push(repo)
    assert status(team.clone("fresh")) == "changed"
    commit(repo, FILE.replace("timeout", "new"), MENDED.replace("30", "45"))
    assert status(repo) == "valid"


@slow
def test_a_typo_fix_before_the_first_commit_moves_nothing(repo, team):
    repo.write(FILE, FACT)
    assert status(repo) == "valid"
    repo.write("pay.py", CODE.replace("30", "45"))
    repo.write(FILE, MENDED)
    assert status(repo) == "changed"
    repo.write(FILE, MENDED.replace("30", "45"))
    assert status(repo) == "valid"


@slow
def test_a_copy_with_another_claim_and_a_new_citation_start_afresh(repo, team):
    commit(repo, FILE, FACT)
    commit(repo, "pay.py", CODE.replace("30", "45"))
    repo.write("limits.py", "SECONDS = 30\n")
    repo.write(FILE, FACT.replace("charge\n", "charge\n  - limits.py\n"))
    commit(repo, FILE.replace("timeout", "z"), FACT.replace("time out after 30 seconds", "make a call"))
    found = repo.memory.list()
    assert [[each.status for each in one.citations] for one in found] == [["changed", "valid"], ["valid"]]


@slow
def test_deleting_the_fingerprints_moves_nothing(repo, team):
    file = repo.memory.promote(repo.remember(RIGHT, "pay.py::charge")).memory.file
    push(repo)
    commit(repo, "pay.py", CODE.replace("30", "45"))
    repo.write(file, (repo.path / file).read_text().partition("<!--")[0])
    push(repo)
    assert status(team.clone("fresh")) == "changed"


@slow
@pytest.mark.parametrize(
    ("written_for", "later", "here", "elsewhere"),
    [
        (30, 45, "changed", "changed"),
        (20, 45, "changed", "unavailable"),
        (45, 45, "valid", "valid"),
        (45, 45_000, "changed", "valid"),
    ],
)
def test_a_squash_of_a_fact_and_a_change_to_its_code(repo, team, written_for, later, here, elsewhere):
    repo.git("switch", "-qc", "feature")
    repo.write("pay.py", CODE.replace("30", str(written_for)))
    commit(repo, FILE, FACT.replace("30", str(written_for)))
    commit(repo, "pay.py", CODE.replace("30", str(later)))
    commit(repo, FILE, MENDED.replace("30", str(written_for)))
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "--squash", "feature")
    push(repo)
    repo.git("branch", "-qD", "feature")
    clone = team.clone("fresh")
    assert (status(repo), status(clone)) == (here, elsewhere)
    assert clone.memory.confirm(clone.memory.list()[0].id).memory.status == "valid"


@slow
def test_a_merge_of_two_small_edits_moves_nothing(repo, team):
    commit(repo, FILE, FACT)
    commit(repo, "pay.py", CODE.replace("30", "45"))
    repo.git("switch", "-qc", "feature")
    commit(repo, FILE, MENDED)
    repo.git("switch", "-q", "main")
    commit(repo, FILE, FACT.replace("citations", "subject: cards\ncitations"))
    repo.git("merge", "-q", "--no-edit", "feature")
    assert status(repo) == "changed"


@pytest.fixture
def corrected(repo, team):
    """A memory that was shared, then promoted, and then corrected in review."""
    id = repo.remember(WRONG, "pay.py::charge")
    team.sync(repo)
    repo.git("branch", "before")
    file = repo.memory.promote(id).memory.file
    repo.write(file, (repo.path / file).read_text().replace("minutes", "seconds"))
    push(repo)
    return id, file


def test_deleting_a_fact_ends_it_and_restore_brings_back_its_last_wording(repo, corrected):
    id, file = corrected
    repo.remove(file)
    assert repo.memory.recall("charges") == ((), (), 0, 0)
    push(repo)
    assert (status(repo), "30 minutes" in repo.context.brief().text) == ("withdrawn", False)
    with pytest.raises(InputError, match="was deleted"):
        repo.memory.promote(id)
    repo.git("switch", "-q", "before")
    assert repo.served("charges") == [WRONG]
    repo.git("switch", "-q", "main")
    assert repo.memory.restore(id).status == "valid"
    assert repo.served("charges") == [RIGHT]
    file = repo.memory.promote(id).memory.file
    push(repo)
    repo.remove(file)
    assert repo.served("charges") == []


@slow
@pytest.mark.parametrize("is_promotion_shared", [False, True])
def test_no_clone_serves_the_old_wording(repo, team, corrected, is_promotion_shared):
    behind = team.clone("behind")
    repo.remove(corrected[1])
    push(repo)
    behind.git("fetch", "-q")
    clones = [team.clone("fresh")]
    if is_promotion_shared:
        team.sync(repo)
        clones.append(team.clone("shallow", "--depth=1"))
    team.sync(behind, *clones)
    assert behind.served("charges") == [RIGHT]
    assert {status(clone) for clone in clones} == {"withdrawn"}


@slow
def test_a_clone_that_saw_the_file_needs_no_word_of_the_promotion(repo, team, other, corrected):
    team.sync(other)
    other.git("pull", "-q")
    assert other.served("charges") == [RIGHT]
    repo.remove(corrected[1])
    push(repo)
    other.git("pull", "-q")
    assert other.served("charges") == []


@slow
def test_a_proposed_file_is_served_where_its_memory_waits_for_a_branch(repo, team):
    repo.git("switch", "-qc", "feature")
    commit(repo, "more.py", "MORE = 1\n")
    repo.memory.promote(repo.remember(RIGHT, "pay.py::charge"))
    repo.git("switch", "-qc", "facts", "main")
    assert repo.served("charges") == [RIGHT]


@slow
def test_a_promotion_that_never_lands_loses_nothing(repo, team):
    id = repo.remember(RIGHT, "pay.py::charge")
    repo.remove(repo.memory.promote(id).memory.file)
    assert status(repo) == "valid"
    repo.git("switch", "-qc", "promote")
    repo.memory.promote(id)
    repo.commit()
    repo.git("switch", "-q", "main")
    shallow = team.clone("shallow", "--depth=1")
    team.sync(repo, shallow)
    assert status(repo) == status(shallow) == "valid"


@slow
def test_a_branchs_revision_brings_no_old_wording_back_to_main(repo, corrected):
    id, file = corrected
    repo.git("switch", "-q", "before")
    commit(repo, "more.py", "MORE = 1\n")
    with pytest.warns(StilltrueWarning, match="not in this checkout"):
        repo.memory.revise(id, "Charges give up")
    repo.git("switch", "-q", "main")
    assert repo.served("charges") == [RIGHT]
    repo.remove(file)
    push(repo)
    repo.git("switch", "-qc", "feature")
    repo.memory.revise(id, "Charges wait")
    assert repo.served("charges") == ["Charges wait"]
    repo.git("switch", "-q", "main")
    assert repo.served("charges") == []


@pytest.mark.parametrize(
    ("sentence", "value", "is_other"),
    [("It waits 30 s", "30_000", False), ("It samples 30%", "0.3", False), ("It waits 30 s", "45", True)],
)
def test_a_number_may_be_in_another_unit(sentence, value, is_other):
    assert claims.has_other_numbers(sentence, "", f"x = {value}", f"x = {value}") == is_other
