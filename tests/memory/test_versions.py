"""Confirming and revising add a version, and each branch is served the one that holds on it."""

import pytest

from stilltrue import InputError, StilltrueWarning

CODE = "def charge(card):\n    return call(card, timeout=30)\n"
OLD, NEW = "Charges time out after 30 seconds", "Charges time out after 45 seconds"


@pytest.fixture
def id(repo):
    repo.write("pay.py", CODE)
    repo.commit()
    return repo.remember(OLD, "pay.py::charge")


def revise_on_a_branch(repo, id):
    repo.git("switch", "-qc", "feature")
    repo.write("pay.py", CODE.replace("30", "45"))
    repo.commit()
    repo.memory.revise(id, NEW)


def test_a_changed_memory_is_withheld_with_a_diff_and_confirmed_in_one_step(repo, id):
    repo.write("pay.py", CODE.replace("call(", "send("))
    found = repo.memory.recall("charges")
    assert found.memories == ()
    assert "+    return send(card, timeout=30)" in found.withheld[0].citations[0].diff
    assert repo.memory.confirm(id).memory.status == "valid"
    assert repo.served("charges") == [OLD]


def test_two_worktrees_are_each_served_their_own_version(repo, make_repo, id):
    other = make_repo("other", init=False)
    repo.git("worktree", "add", "-q", str(other.path))
    other.write("pay.py", CODE.replace("30", "45"))
    other.memory.revise(id, NEW)
    assert (repo.served("charges"), other.served("charges")) == ([OLD], [NEW])


def test_an_abandoned_branch_takes_nothing_from_main(repo, id):
    revise_on_a_branch(repo, id)
    repo.git("switch", "-q", "main")
    repo.git("branch", "-D", "feature")
    assert repo.served("charges") == [OLD]


def test_a_squash_merge_brings_the_revision_without_its_commit(repo, id):
    revise_on_a_branch(repo, id)
    repo.git("switch", "-q", "main")
    repo.git("merge", "--squash", "feature")
    repo.git("commit", "-qm", "squashed")
    repo.git("branch", "-D", "feature")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "-q", "--prune=now")
    assert repo.served("charges") == [NEW]


def test_a_correction_retires_the_wording_on_every_branch(repo, id):
    repo.write("pay.py", CODE.replace("call(", "send("))
    repo.memory.confirm(id)
    with pytest.warns(StilltrueWarning, match="ends on every branch"):
        repo.memory.revise(id, "Charges time out after 30 milliseconds")
    repo.write("pay.py", CODE)
    assert repo.served("charges") == []
    assert [(c.action, c.retired) for c in repo.memory.history(id)] == [
        ("remember", True),
        ("confirm", True),
        ("revise", False),
    ]


def test_a_corrected_citation_does_not_fall_back_to_the_wrong_one(repo, id):
    repo.write("limits.py", "TIMEOUT = 30\n")
    repo.memory.confirm(id)
    repo.memory.revise(id, cite="limits.py::TIMEOUT")
    repo.write("limits.py", "TIMEOUT = 45\n")
    assert repo.memory.get(id).status == "changed"


def test_hiding_a_memory_hides_it_on_every_branch(repo, id):
    revise_on_a_branch(repo, id)
    repo.memory.revise(id, hidden_from="codex")
    repo.git("switch", "-q", "main")
    assert repo.served("charges") == [OLD]
    assert repo.as_agent("codex").list() == []


def test_confirming_keeps_the_author_of_the_wording(repo, id):
    assert repo.as_agent("claude").confirm(id).memory.agent == ""
    assert repo.memory.history(id)[-1].agent == "claude"


def test_code_that_is_gone_needs_a_new_citation(repo, id):
    repo.write("pay.py", "TIMEOUT = 30\n")
    with pytest.raises(InputError, match="give --cite"):
        repo.memory.confirm(id)
    assert repo.memory.confirm(id, cite="pay.py::TIMEOUT").memory.status == "valid"


def test_one_stale_citation_of_several_withholds_the_memory(repo, id):
    repo.write("limits.py", "TIMEOUT = 30\n")
    repo.memory.revise(id, cite=["pay.py::charge", "limits.py"])
    repo.write("limits.py", "TIMEOUT = 45\n")
    found = repo.memory.get(id)
    assert (found.status, [c.status for c in found.citations]) == ("changed", ["valid", "changed"])


def test_a_revision_must_change_something_and_stay_in_its_tier(repo, id):
    with pytest.raises(InputError, match="nothing to revise"):
        repo.memory.revise(id)
    with pytest.raises(InputError, match="stored apart"):
        repo.memory.revise(id, kind="preference", cite=[])


def test_verify_since_lists_only_what_the_branch_made_stale(repo, id):
    repo.write("old.py", "A = 1\n")
    repo.write("same.py", "B = 1\n")
    repo.remember("Stale before the branch", "old.py::A")
    repo.remember("Never stale", "same.py::B")
    repo.write("old.py", "A = 2\n")
    repo.commit()
    repo.git("switch", "-qc", "feature")
    assert repo.memory.verify(since="main") == []

    repo.write("new.py", "C = 1\n")
    learned_here = repo.remember("Learned on the branch", "new.py::C")
    repo.commit()
    repo.write("new.py", "C = 2\n")
    repo.write("pay.py", CODE.replace("30", "45"))
    assert [found.id for found in repo.memory.verify(since="main")] == [id, learned_here]


def test_verify_since_ignores_what_was_learned_on_another_branch(repo, id):
    repo.git("switch", "-qc", "other")
    repo.write("other.py", "D = 1\n")
    repo.commit()
    repo.remember("Only on the other branch", "other.py::D")
    repo.git("switch", "-qc", "feature", "main")
    assert repo.memory.verify(since="main") == []


def test_verify_since_names_a_ref_that_it_cannot_use(repo, id):
    with pytest.raises(InputError, match="'nope' names no commit"):
        repo.memory.verify(since="nope")
    repo.git("switch", "-q", "--orphan", "apart")
    repo.commit()
    with pytest.raises(InputError, match="--unshallow"):
        repo.memory.verify(since="main")


def test_verify_since_knows_what_was_learned_before_the_first_commit(repo, id):
    repo.memory.forget(id)
    repo.git("switch", "-qc", "feature")
    repo.write("pay.py", CODE.replace("30", "45"))
    learned = repo.remember(NEW, "pay.py::charge")
    repo.write("pay.py", CODE.replace("30", "60"))
    repo.commit()
    assert [found.id for found in repo.memory.verify(since="main")] == [learned]
    repo.git("switch", "-qc", "sibling", "main")
    assert repo.memory.verify(since="main") == []


def test_confirming_with_more_evidence_takes_nothing_from_other_branches(repo, id):
    repo.write("test_pay.py", "def test_timeout(): ...\n")
    repo.memory.confirm(id, cite=["pay.py::charge", "test_pay.py"])
    repo.remove("test_pay.py")
    assert repo.served("charges") == [OLD]


def test_a_version_that_the_code_backs_outranks_a_newer_uncited_one(repo, id):
    repo.write("pay.py", "")
    repo.memory.revise(id, NEW, cite=[])
    assert repo.served("charges") == [NEW]
    repo.write("pay.py", CODE)
    assert repo.served("charges") == [OLD]


def test_when_no_version_holds_the_closest_is_the_one_to_confirm(repo, id):
    revise_on_a_branch(repo, id)
    repo.git("switch", "-q", "main")
    repo.write("pay.py", CODE.replace("(card):", "(card, retry):"))
    assert repo.memory.confirm(id).memory.text == OLD
