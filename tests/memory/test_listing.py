"""A memory is shown with the code that it cites."""

CODE = "import os\n\n\ndef charge(card):\n    return call(card, timeout=30)\n"


def test_cited_code_is_shown_as_it_is_now(repo):
    repo.write("pay.py", CODE)
    id = repo.remember("Charges time out", "pay.py::charge", "exists:pay.py")
    repo.write("pay.py", "\n" + CODE.replace("30", "45"))
    code, exists = repo.memory.cited_code(id)
    assert (code.start, code.lines[1], exists.lines) == (5, "    return call(card, timeout=45)", ())
    repo.remove("pay.py")
    assert repo.memory.cited_code(id)[0].lines == ()


def test_cited_code_is_masked_and_bounded_and_never_from_an_ignored_file(repo):
    secret = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6"
    repo.write("notes.txt", f"{secret}\n" + "line\n" * 99)
    repo.write("local.txt", "mine\n"), repo.write(".gitignore", "local.txt\n")
    notes, local = repo.memory.cited_code(repo.remember("There are notes", "notes.txt", "local.txt"))
    assert (notes.lines[0], len(notes.lines), notes.omitted, local.lines) == ("[redacted]", 60, 40, ())
