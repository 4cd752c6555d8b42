"""Each real host's model gets a memory at the lines or the action that it is about, and not before."""

from .harness import Read, Shell

PAY = "The gateway hangs up on a charge after thirty seconds."
MAIL = "The postbox swallows a letter on its third attempt."
UNREAD = "The warehouse refuses a parcel over twenty kilos."
TESTS = "The tests fail unless TZ is set to UTC."
COMMITS = "Commit subjects are imperative."
FUNCTIONS = {
    "charge": "def charge(card):\n    return call(card, timeout=30)\n",
    "send": "def send(letter):\n    return post(letter, retries=2)\n",
    "ship": "def ship(parcel):\n    return carry(parcel, kilos=20)\n",
}
PADDING = "# This line keeps the functions apart.\n" * 98


def copies(request):
    """How often the request has each memory that it has at all."""
    every = (PAY, MAIL, UNREAD, TESTS, COMMITS)
    return {text: request.text.count(text) for text in every if text in request.text}


def test_two_parts_of_a_file_and_a_test_run_each_bring_their_own_memory(host, repo):
    # The functions start at lines 1, 101 and 201.
    repo.write("shop.py", "".join(code + PADDING for code in FUNCTIONS.values()))
    repo.write(
        "test_shop.py", "import unittest\n\n\nclass Shop(unittest.TestCase):\n    def test_it(self): ...\n"
    )
    repo.commit()
    for text, name in zip((PAY, MAIL, UNREAD), FUNCTIONS, strict=True):
        repo.remember(text, f"shop.py::{name}")
    repo.remember(TESTS)
    repo.remember(COMMITS)

    run = host.run(
        "Look around",
        Read("shop.py", lines=(1, 20)),
        Read("shop.py", lines=(91, 110)),
        Shell("python -m unittest 2>&1"),
    )

    start, first_part, second_part, tested = run.requests
    assert "def charge" in first_part.latest and "def send" not in first_part.latest
    assert "def send" in second_part.latest
    assert "Ran 1 test" in tested.latest
    assert copies(start) == {}
    assert copies(first_part) == {PAY: 1}
    assert copies(second_part) == {PAY: 1, MAIL: 1}
    assert copies(tested) == {PAY: 1, MAIL: 1, TESTS: 1}
