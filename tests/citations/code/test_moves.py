"""Code that leaves its place, and code that only seems to have."""

import pytest

CHARGE = """\
def charge(card, amount):
    if amount <= 0:
        return None
    receipt = gateway.submit(card, amount, retries=3)
    return receipt
"""
REFUND = "def refund(receipt):\n    return gateway.cancel(receipt)\n"
PAY = f"import os\n\n\n{CHARGE}\n\n{REFUND}"
INSIDE = ["pay.py:6-6", "pay.py:7-7", "pay.py:4-8", "pay.py::charge"]


def where(now):
    return now().status, now().path


@pytest.mark.parametrize("cite", ["pay.py", "pay.py:1-1", *INSIDE])
@pytest.mark.parametrize("committed", [True, False])
def test_a_renamed_file_is_followed_with_or_without_the_old_commit(repo, cite, committed):
    repo.write("pay.py", PAY)
    if committed:
        repo.commit()
    now = repo.cite(cite)
    repo.remove("pay.py")
    repo.write("billing/cards.py", PAY)
    assert where(now) == ("valid", "billing/cards.py")
    assert now().note.startswith("moved from pay.py")


@pytest.mark.parametrize("cite", ["pay.py:1-1", *INSIDE])
def test_a_file_that_is_renamed_and_edited_around_the_code_is_followed(repo, cite):
    repo.write("pay.py", PAY)
    now = repo.cite(cite)
    repo.remove("pay.py")
    repo.write(
        "cards.py", PAY.replace("import os", "import json\nimport os\nimport re").replace("cancel", "void")
    )
    assert where(now) == ("valid", "cards.py")


@pytest.mark.parametrize("cite", ["pay.py", *INSIDE[1:]])
def test_code_that_is_edited_as_its_file_is_renamed_is_confirmed_in_one_step(repo, cite):
    repo.write("pay.py", PAY)
    id = repo.remember("Charging retries", cite)
    repo.remove("pay.py")
    repo.write("cards.py", PAY.replace("retries=3", "attempts=5"))
    (citation,) = repo.memory.get(id).citations
    assert (citation.status, citation.path) == ("changed", "cards.py")
    assert "+    receipt = gateway.submit(card, amount, attempts=5)" in citation.diff
    (citation,) = repo.memory.confirm(id).memory.citations
    assert (citation.status, citation.cite) == ("valid", cite.replace("pay", "cards"))


@pytest.mark.parametrize("cite", ["", ":1-1", ":6-6", "::charge"])
def test_twins_in_a_renamed_folder_each_keep_their_own_file(repo, cite):
    names = ["sync/pay.py", "threads/pay.py", "sync/old.py"]
    for name in names:
        repo.write(f"src/{name}", PAY)
    cited = [repo.cite(f"src/{name}{cite}") for name in names]
    (repo.path / "src").rename(repo.path / "lib")
    assert [where(now) for now in cited] == [("valid", f"lib/{name}") for name in names]


def test_javascript_is_followed_into_typescript(repo):
    source = "export function total(items) {\n  return items.length\n}\n"
    repo.write("cart.js", source)
    symbol, line = repo.cite("cart.js::total"), repo.cite("cart.js:2-2")
    repo.remove("cart.js")
    repo.write("cart.ts", source + "export type Cart = string[]\n")
    assert where(symbol) == where(line) == ("valid", "cart.ts")


@pytest.mark.parametrize("cite", INSIDE)
def test_a_function_is_followed_to_another_file(repo, cite):
    repo.write("pay.py", PAY)
    repo.write("cards.py", "LIMIT = 5\n")
    now = repo.cite(cite)
    repo.write("pay.py", REFUND)
    repo.write("cards.py", f"LIMIT = 5\n\n{CHARGE}")
    assert where(now) == ("valid", "cards.py")


def test_a_statement_that_says_something_is_followed_with_main(repo):
    line = "    size = options.pop('buffer', 256)\n"
    repo.write("a.py", f"def main():\n    parse()\n{line}")
    now = repo.cite("a.py:3-3")
    repo.remove("a.py")
    repo.write("cli.py", f"def main(argv):\n{line}    serve(size)\n")
    assert where(now) == ("valid", "cli.py")


def test_a_constant_is_followed_to_another_file(repo):
    repo.write("pay.py", f"TIMEOUT = 30\n{REFUND}")
    now = repo.cite("pay.py::TIMEOUT")
    repo.write("pay.py", REFUND)
    repo.write("settings.py", "DEBUG = False\nTIMEOUT = 30\n")
    assert where(now) == ("valid", "settings.py")


@pytest.mark.parametrize("cite", ["pay.py:6-6", "pay.py:7-7", "pay.py:8-8"])
def test_a_statement_outlives_the_name_of_its_function(repo, cite):
    repo.write("pay.py", PAY)
    now = repo.cite(cite)
    repo.write("pay.py", PAY.replace("def charge", "def bill"))
    assert (now().status, now().symbol, now().cite) == ("valid", "bill", cite)


CLIENT = """\
class Client:
    def close(self):
        self.pool.clear()
        return None

    def reset(self):
        self.pool.clear()
        return None
"""


@pytest.mark.parametrize("cite", ["::Client.close", "::Client.reset", ":3-3", ":4-4", ":8-8"])
def test_members_outlive_the_name_of_their_class(repo, cite):
    repo.write("a.py", CLIENT)
    now = repo.cite(f"a.py{cite}")
    repo.write("a.py", CLIENT.replace("Client", "Session"))
    assert (now().status, now().cite) == ("valid", f"a.py{cite}".replace("Client", "Session"))


def test_a_short_statement_outlives_the_name_of_its_class(repo):
    source = "class {}:\n    def close(self):\n        return 0\n"
    repo.write("a.py", source.format("Client"))
    now = repo.cite("a.py:3-3")
    repo.write("a.py", source.format("Session"))
    assert (now().status, now().symbol) == ("valid", "Session.close")


def test_a_method_edited_as_its_class_is_renamed_is_changed(repo):
    repo.write("a.py", CLIENT)
    now = repo.cite("a.py::Client.close")
    repo.write("a.py", CLIENT.replace("Client", "Session").replace("None", "True", 1))
    assert (now().status, now().cite) == ("changed", "a.py::Session.close")


@pytest.mark.parametrize("cite", ["pay.py", "pay.py:1-1", *INSIDE])
def test_an_old_twin_proves_nothing(repo, cite):
    repo.write("pay.py", PAY)
    repo.write("vendor/pay.py", PAY)
    now = repo.cite(cite)
    repo.remove("pay.py")
    assert now().status == "missing"


def test_an_old_twin_that_moves_proves_nothing(repo):
    repo.write("pay.py", PAY)
    repo.write("vendor.py", PAY)
    now = repo.cite("pay.py::charge")
    repo.write("pay.py", REFUND)
    (repo.path / "vendor.py").rename(repo.path / "third_party.py")
    assert now().status == "missing"


def test_an_old_twin_proves_nothing_when_it_gains_the_same_neighbours(repo):
    setup = "        self.stash = Stash(owner, capacity, policy)\n"
    body = "    def __init__(self):\n{}        self.ready = False\n"
    repo.write("a.py", "class Item:\n" + body.format(setup))
    repo.write("b.py", "class Node:\n" + body.format(""))
    now = repo.cite("a.py:4-4")
    repo.write("a.py", "class Item(Node):\n    pass\n")
    repo.write("b.py", "class Node:\n" + body.format(setup))
    assert now().status != "valid"


def test_a_move_is_followed_past_an_old_twin(repo):
    repo.write("pay.py", PAY)
    repo.write("vendor.py", PAY)
    now = repo.cite("pay.py::charge")
    repo.write("pay.py", REFUND)
    repo.write("cards.py", CHARGE)
    assert where(now) == ("valid", "cards.py")


@pytest.mark.parametrize("cite", INSIDE)
def test_two_equal_candidates_are_named_and_neither_is_chosen(repo, cite):
    repo.write("pay.py", PAY)
    now = repo.cite(cite)
    repo.remove("pay.py")
    repo.write("one.py", PAY)
    repo.write("two.py", PAY)
    assert now().status == "missing"
    assert "one.py" in now().note
    assert "two.py" in now().note


@pytest.mark.parametrize("cite", ["pay.py", *INSIDE[1:]])
@pytest.mark.parametrize(
    "edited",
    [PAY.replace("retries=3", "retries=5"), "def charge(order):\n    queue.put(order)\n"],
    ids=["edited", "rewritten"],
)
def test_a_copy_does_not_hide_that_the_original_changed(repo, cite, edited):
    repo.write("pay.py", PAY)
    now = repo.cite(cite)
    repo.write("legacy/pay.py", PAY)
    repo.write("pay.py", edited)
    assert now().status != "valid"


REPR = '    def __repr__(self):\n        return f"<{self.__class__.__name__} {self.name!r}>"\n'
TYPING = "from typing import Any, Callable, Iterable, Mapping, Optional, Sequence\n"
COINCIDENCES = {
    "import": ("a.py", "", "import os\n", REFUND, "", "def walk():\n    pass\n"),
    "long import": ("a.py", "", TYPING, REFUND, "", "def walk():\n    pass\n"),
    "variable": ("a.py", "", "x = 1\n", REFUND, "", "y = x\n"),
    "alias": ("a.py", "", "stdout = sys.stdout\n", REFUND, "", "y = 2\n"),
    "now a local": ("a.js", "", "const timeout = 30\n", "exports.pay = 1\n", "function poll() {\n", "}\n"),
    "logger": ("a.py", "", "LOG = logging.getLogger(__name__)\n", REFUND, "", "y = 2\n"),
    "return": ("a.py", "def find(key):\n    look(key)\n", "    return None\n", "", "def stop():\n", ""),
    "return in main": ("a.py", "def main():\n    migrate()\n", "    return 0\n", "", "def main():\n", ""),
    "repr": ("a.py", "class Card:\n    kind = 1\n", REPR, "", "class Queue:\n    size = 2\n", ""),
    "require": ("a.js", "", "const path = require('path')\n", "exports.pay = 1\n", "", "serve(path)\n"),
    "error check": (
        "a.go",
        "package a\nfunc Load() error {\n\terr := read()\n",
        "\tif err != nil {\n\t\treturn nil, err\n\t}\n",
        "\treturn parse()\n}\n",
        "package b\nfunc Dial() error {\n\terr := connect()\n",
        "\treturn greet()\n}\n",
    ),
    "key": ("a.yaml", "", "version: 3\n", "services: []\n", "", "tasks: []\n"),
}


@pytest.mark.parametrize("case", COINCIDENCES)
@pytest.mark.parametrize("file_is_deleted", [True, False])
def test_common_code_that_turns_up_in_an_unrelated_file_has_not_moved(repo, case, file_is_deleted):
    name, above, code, below, other_above, other_below = COINCIDENCES[case]
    repo.write(f"pay/{name}", above + code + below)
    now = repo.cite(f"pay/{name}:{above.count(chr(10)) + 1}-{(above + code).count(chr(10))}")
    repo.write(f"pay/{name}", above + below)
    if file_is_deleted:
        repo.remove(f"pay/{name}")
    repo.write(f"jobs/{'other.' + name[2:] if case == 'repr' else name}", other_above + code + other_below)
    assert now().status != "valid"
    assert now().path == f"pay/{name}"


def test_a_new_file_with_the_same_boilerplate_does_not_keep_a_deleted_import_alive(repo):
    imports = [f"import {name}\n" for name in ("ast", "csv", "json", "os", "re", "sys", "time")]
    repo.write("a.py", "".join(imports))
    now = repo.cite("a.py:4-4")
    repo.write("b.py", "".join(imports))
    repo.write("a.py", "".join(imports).replace("import os\n", ""))
    assert now().status != "valid"


def test_a_new_function_with_the_same_ending_in_the_same_place_has_not_got_the_code(repo):
    repo.write("a.py", f"def find(key):\n    look(key)\n    return None\n{CHARGE}")
    now = repo.cite("a.py:3-3")
    repo.write("a.py", f"def stop(job):\n    kill(job)\n    return None\n{CHARGE}")
    assert now().status != "valid"


def test_a_common_method_that_turns_up_in_the_next_class_has_not_moved(repo):
    repo.write("a.py", f"class Card:\n    kind = 1\n{REPR}{CHARGE}")
    now = repo.cite("a.py::Card.__repr__")
    repo.write("a.py", f"class Card:\n    kind = 1\nclass Queue:\n    size = 2\n{REPR}{CHARGE}")
    assert now().status == "missing"


def test_a_distinctive_statement_that_is_extracted_is_followed(repo):
    loop = "    for order in pending(shop):\n        order.retry(gateway, delay=backoff(order.attempts))\n"
    repo.write("a.py", f"def nightly(shop):\n    backup(shop)\n{loop}")
    now = repo.cite("a.py:4-4")
    repo.write("a.py", f"def nightly(shop):\n    backup(shop)\n\ndef drain(shop):\n{loop}")
    assert (now().status, now().symbol) == ("valid", "drain")


def test_a_function_keeps_its_name_when_commonjs_becomes_a_module(repo):
    repo.write("a.js", "module.exports = function merge(a) {\n  return a;\n};\n")
    now = repo.cite("a.js:2")
    repo.write("a.js", "export default function merge(a) {\n  return a;\n}\n")
    assert (now().status, now().symbol) == ("valid", "merge")


def test_a_backslash_continuation_is_layout(repo):
    repo.write("a.py", "LIMITS = \\\n    [1, 2]\n")
    now = repo.cite("a.py::LIMITS")
    repo.write("a.py", "LIMITS = [1, 2]\n")
    assert now().status == "valid"
