"""Evidence as it is stored: for anchors that have none, and for sentences that were edited by hand."""

import json

import pytest

from stilltrue.citations import anchors
from stilltrue.citations.checker import Checker

PAY = "from limits import WAIT\n\n\ndef charge(card):\n    return send(card, timeout=WAIT)\n"
TEXT = "Charges time out after 30 seconds"


@pytest.fixture
def store_bare(repo, monkeypatch):
    """Return a function that stores the memory as the first release did, with no evidence."""
    repo.write("limits.py", "WAIT = 30\n")
    repo.write("pay.py", PAY)

    def store():
        make = Checker.make
        with monkeypatch.context() as patch:
            patch.setattr(Checker, "make", lambda self, target, sentence="": make(self, target))
            patch.setattr(Checker, "with_evidence", lambda self, anchor, *_: anchor)
            id = repo.remember(TEXT, "pay.py::charge")
        assert "evidence" not in "".join(repo.memory.export())
        return lambda: repo.memory.get(id).status

    return store


@pytest.mark.parametrize(
    ("path", "text", "status"),
    [("limits.py", "WAIT = 45\n", "changed"), ("pay.py", PAY.replace("(card):", "(card: Card):"), "valid")],
)
def test_an_old_memory_gains_evidence_from_its_commit(repo, store_bare, path, text, status):
    repo.commit()
    now = store_bare()
    repo.write(path, text)
    assert now() == status


def test_an_old_memory_of_uncommitted_code_gains_evidence_while_that_stands(repo, store_bare):
    now = store_bare()
    assert now() == "valid"
    repo.write("limits.py", "WAIT = 45\n")
    assert now() == "changed"


def test_evidence_that_other_rules_chose_is_gathered_anew(repo, monkeypatch):
    repo.write("limits.py", "WAIT = 30\n")
    repo.write("pay.py", PAY)
    repo.commit()
    now = repo.cite("pay.py::charge", TEXT)
    monkeypatch.setattr(anchors, "EVIDENCE_RULES", anchors.EVIDENCE_RULES + 1)
    repo.write("limits.py", "WAIT = 45\n")
    assert now().status == "changed"


def test_the_digests_of_evidence_are_those_of_its_rules(repo):
    """If this fails, raise `EVIDENCE_RULES`, or stored memories would be withheld for nothing."""
    steps = "".join(f"    step_{letter}()\n" for letter in "abcdefgh")
    repo.write("limits.py", "WAIT = 30\n")
    repo.write(
        "pay.py", PAY.replace("    return", f"{steps}    if not card:\n        raise Refused\n    return")
    )
    repo.remember(TEXT, "pay.py::charge", "pay.py:15")
    (event,) = json.loads(next(repo.memory.export()))["events"]
    found = [
        (each["digest"], *each.get("seeds", ())) for cite in event["citations"] for each in cite["evidence"]
    ]
    assert (anchors.EVIDENCE_RULES, found) == (
        1,
        [("b0c1ba605ec76bd1",), ("6a52a0efca314afc",), ("b0c1ba605ec76bd1", "da25c9"), ("6a52a0efca314afc",)],
    )


def test_a_reworded_fact_rests_on_its_old_evidence_and_on_all_that_it_cites(repo):
    steps = "".join(f"    step_{letter}()\n" for letter in "abcdefgh")
    code = PAY.replace("    return", f"{steps}    fee = 3\n    return")
    repo.write("limits.py", "WAIT = 30\n")
    repo.write("pay.py", code)
    repo.commit()
    fact = repo.memory.promote(repo.remember(TEXT, "pay.py::charge")).memory
    repo.commit()
    repo.write("pay.py", code.replace("fee = 3", "fee = 4"))
    assert repo.memory.get(fact.id).status == "valid"
    repo.write(fact.file, (repo.path / fact.file).read_text().replace(TEXT, f"{TEXT}, and the fee is 3"))
    repo.commit()
    assert repo.memory.get(fact.id).status == "changed"


def test_an_old_memory_of_an_uncommitted_value_rests_on_that_value(repo, store_bare):
    repo.write("limits.py", "WAIT = 10\n")
    repo.commit()
    repo.write("limits.py", "WAIT = 30\n")
    now = store_bare()
    assert now() == "valid"
    repo.write("limits.py", "WAIT = 10\n")
    assert now() == "changed"


def test_an_old_memory_gains_evidence_from_the_commit_that_followed_it(repo, store_bare):
    now = store_bare()
    repo.commit()
    repo.write("limits.py", "WAIT = 45\n")
    assert now() == "changed"
