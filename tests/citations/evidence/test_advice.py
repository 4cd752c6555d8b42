"""What a writer is told about how well the citations back a sentence."""

import pytest

PAY = """\
WAIT = 30_000
RETRY_LIMIT = 5


def charge(card):
    return call(card, timeout=WAIT, size=2 * 1024)
"""


def advice(repo, text, cite):
    return repo.memory.remember(text, cite=cite).advice


@pytest.mark.parametrize(
    "text",
    [
        "Charges time out after 30 seconds",
        "charge() sends 2 KiB to PostgreSQL, e.g. from pay.py",
        "Since #4512 in 2023, a charge sends 2048 bytes on macOS and Node.js, as RFC 7231 asks",
        "A charge of card waits for WAIT",
    ],
)
def test_a_sentence_that_the_evidence_backs_gets_none(repo, text):
    repo.write("pay.py", PAY)
    assert advice(repo, text, "pay.py::charge") == ()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Charges time out after 45 seconds", "'45' is nowhere in the evidence"),
        ("A charge has a retry limit of 5", "also cite pay.py::RETRY_LIMIT"),
        ("A charge is undone by undo_charge()", "also cite undo.py::undo_charge"),
        ("A charge never uses old_gateway", "absent:GLOB::old_gateway"),
    ],
)
def test_a_value_or_name_that_is_not_in_the_evidence_is_named(repo, text, said):
    repo.write("pay.py", PAY)
    repo.write("undo.py", "def undo_charge():\n    pass\n")
    (found,) = advice(repo, text, "pay.py::charge")
    assert said in found


def test_a_wide_citation_gets_a_narrower_proposal(repo):
    repo.write("pay.py", PAY + "".join(f"\n\ndef other{n}(x):\n    return x\n" for n in range(30)))
    (found,) = advice(repo, "A card is never charged without a timeout", "pay.py")
    assert "such as pay.py::charge" in found
    (found,) = advice(repo, "Billing lives in pay.py", "pay.py")
    assert "exists:pay.py" in found
    assert advice(repo, "The timeout of a card is 30 seconds", "pay.py") == ()
