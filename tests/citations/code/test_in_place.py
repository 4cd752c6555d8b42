"""Code that stays in its file."""

import pytest

PAY = """\
import os


def charge(card, amount):
    if amount <= 0:
        raise ValueError("amount")
    receipt = gateway.submit(card, amount, retries=3)
    return receipt


def refund(receipt):
    return gateway.cancel(receipt)
"""
CITES = ["pay.py", "pay.py:7-7", "pay.py:4-8", "pay.py::charge"]


@pytest.fixture(autouse=True)
def pay(repo):
    repo.write("pay.py", PAY)


@pytest.mark.parametrize(
    ("cite", "shifted"),
    [("pay.py", (1, 14)), ("pay.py:7-7", (9, 9)), ("pay.py:4-8", (6, 10)), ("pay.py::charge", (6, 10))],
)
def test_a_shift_is_followed(repo, cite, shifted):
    now = repo.cite(cite)
    repo.write("pay.py", "# Payments.\n\n" + PAY)
    assert (now().status, now().start, now().end) == ("valid", *shifted)


@pytest.mark.parametrize("cite", CITES)
def test_reformatting_is_no_change(repo, cite):
    now = repo.cite(cite)
    wrapped = "(\n        card,  # checked\n        amount,\n        retries=3,\n    )"
    repo.write("pay.py", PAY.replace("(card, amount, retries=3)", wrapped).replace('"', "'"))
    assert now().status == "valid"


@pytest.mark.parametrize("cite", CITES)
def test_an_edit_is_shown_and_confirmed_in_one_step(repo, cite):
    id = repo.remember("Charging retries", cite)
    edited = "# Payments.\n" + PAY.replace("retries=3", "retries=5")
    repo.write("pay.py", edited)
    (citation,) = repo.memory.get(id).citations
    assert citation.status == "changed"
    assert "-    receipt = gateway.submit(card, amount, retries=3)" in citation.diff
    assert "+    receipt = gateway.submit(card, amount, retries=5)" in citation.diff
    assert "refund" not in citation.diff

    assert repo.memory.confirm(id).memory.status == "valid"
    repo.write("pay.py", edited.replace("retries=5", "retries=7"))
    assert repo.memory.get(id).status == "changed"


@pytest.mark.parametrize("cite", CITES)
def test_an_edit_elsewhere_matters_only_to_a_citation_of_the_file(repo, cite):
    now = repo.cite(cite)
    repo.write("pay.py", PAY.replace("cancel", "void"))
    assert now().status == ("changed" if cite == "pay.py" else "valid")


def test_a_long_diff_is_cut_short(repo):
    repo.write("a.py", "def table():\n" + "".join(f"    row({n}, {'x' * 170!r})\n" for n in range(30)))
    now = repo.cite("a.py::table")
    repo.write("a.py", "def table():\n" + "".join(f"    cell({n})\n" for n in range(30)))
    rows = now().diff.split("\n")
    assert len(rows) <= 17
    assert max(map(len, rows)) <= 165


def test_a_renamed_symbol_is_changed_and_confirmed_under_its_new_name(repo):
    id = repo.remember("Charging retries", "pay.py::charge")
    repo.write("pay.py", PAY.replace("def charge", "def bill"))
    assert repo.memory.get(id).status == "changed"
    assert repo.memory.confirm(id).memory.citations[0].cite == "pay.py::bill"


def test_a_deleted_symbol_is_missing(repo):
    now = repo.cite("pay.py::refund")
    repo.write("pay.py", PAY.partition("def refund")[0])
    assert now().status == "missing"


def test_a_later_definition_replaces_the_cited_one(repo):
    now = repo.cite("pay.py::refund")
    repo.write("pay.py", PAY + "\n\ndef refund(receipt):\n    return None\n")
    assert now().status == "changed"


@pytest.mark.parametrize(
    "replacement",
    [
        "    # {}",
        '    note = """\n    {}\n    """',
        "    log('{}')",
        "    {}.result()",
        "    self.{}",
        "    finish(\n        {},\n    )",
    ],
    ids=["comment", "long string", "string", "longer", "prefixed", "keyword argument"],
)
def test_the_same_text_that_is_no_longer_that_statement_is_withheld(repo, replacement):
    statement = "receipt = gateway.submit(card, amount, retries=3)"
    now = repo.cite("pay.py:7-7")
    repo.write("pay.py", PAY.replace(f"    {statement}", replacement.format(statement)))
    assert now().status != "valid"


def test_a_parameter_is_no_copy_of_a_statement(repo):
    repo.write("a.py", "def read(cache=False):\n    if partial:\n        cache = False\n    fill()\n")
    now = repo.cite("a.py:3-3")
    repo.write("a.py", "def read(cache=False):\n    fill()\n")
    assert now().status != "valid"


def test_swapped_returns_are_a_change(repo):
    source = "def allowed(user):\n    if user.is_admin:\n        return {}\n    audit(user)\n    return {}\n"
    repo.write("a.py", source.format(True, False))
    first, second = repo.cite("a.py:3-3"), repo.cite("a.py:5-5")
    repo.write("a.py", source.format(False, True))
    assert (first().status, first().start) == ("changed", 3)
    assert (second().status, second().start) == ("changed", 5)


def test_values_swapped_between_branches_are_a_change(repo):
    source = "function f(a) {{\n  if (a) {{\n    mode = {};\n  }} else {{\n    mode = {};\n  }}\n}}\n"
    repo.write("a.js", source.format("FAST", "SAFE"))
    first, second = repo.cite("a.js:3-3"), repo.cite("a.js:5-5")
    repo.write("a.js", source.format("SAFE", "FAST"))
    assert [(now().status, now().start) for now in (first, second)] == [("changed", 3), ("changed", 5)]


@pytest.mark.parametrize("guard", ["if (!plugins[key]) ", "if (fresh) "])
def test_a_condition_put_in_front_of_a_statement_is_a_change(repo, guard):
    source = "function load(key, plugin) {{\n  {}plugins[key] = plugin\n}}\n"
    repo.write("a.js", source.format(""))
    now = repo.cite("a.js:2-2")
    repo.write("a.js", source.format(guard))
    assert (now().status, now().start) == ("changed", 2)


TWICE = """\
def sync(store):
    download(store.remote, store.local)
    store.flush()
    rebuild(store.index, store.options)
    upload(store.local, store.mirror)
    store.flush()
    announce(store.channel, store.owner)
"""


def test_each_duplicate_in_a_scope_keeps_its_own_place(repo):
    repo.write("a.py", TWICE)
    first, second = repo.cite("a.py:3-3"), repo.cite("a.py:6-6")
    repo.write("a.py", "\n" + TWICE)
    assert [(now().status, now().start) for now in (first, second)] == [("valid", 4), ("valid", 7)]


def test_a_duplicate_does_not_stand_in_for_the_deleted_one(repo):
    repo.write("a.py", TWICE)
    first, second = repo.cite("a.py:3-3"), repo.cite("a.py:6-6")
    repo.write("a.py", TWICE.replace("    store.flush()\n", "", 1))
    assert first().status != "valid"
    assert (second().status, second().start) == ("valid", 5)


def test_a_cited_comment_may_be_wrapped_anew_but_not_reworded(repo):
    repo.write("a.py", "# Never retry a charge:\n# the gateway bills twice.\nRETRIES = 0\n")
    now = repo.cite("a.py:1-2")
    repo.write("a.py", "import os\n\n# Never retry a charge: the gateway bills twice.\nRETRIES = 1\n")
    assert (now().status, now().start) == ("valid", 3)
    repo.write("a.py", "# Always retry a charge:\n# the gateway bills twice.\nRETRIES = 0\n")
    assert now().status == "changed"


@pytest.mark.parametrize("cite", ["pay.py:7-7", "pay.py::charge"])
@pytest.mark.parametrize("broken", ["def half(:\n" + PAY, PAY + "def half(:\n"], ids=["above", "below"])
def test_a_syntax_error_elsewhere_hides_neither_the_code_nor_an_edit(repo, cite, broken):
    now = repo.cite(cite)
    repo.write("pay.py", broken)
    assert now().status == "valid"
    repo.write("pay.py", broken.replace("retries=3", "retries=5"))
    assert now().status != "valid"


def test_code_cited_in_a_broken_file_holds_once_it_parses(repo):
    repo.write("pay.py", PAY.replace("def charge(card, amount):", "def charge(card, amount:"))
    now = repo.cite("pay.py:7-7")
    repo.write("pay.py", PAY)
    assert now().status == "valid"


def test_a_lasting_syntax_error_does_not_let_another_function_stand_in(repo):
    source = "int open_it(void) {{\n  return {};\n}}\nint close_it(void) {{\n  return {};\n}}\nint @@;\n"
    repo.write("a.c", source.format(-1, 0))
    now = repo.cite("a.c:2-2")
    repo.write("a.c", source.format(1, -1))
    assert now().status == "changed"
