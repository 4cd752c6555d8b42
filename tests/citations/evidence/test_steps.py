"""The constants, fields, callees and places that a sentence leads to."""

import pytest

from stilltrue.citations.documents import Document

MODELS = "from .names import A, B, C, D, DEFAULT\n\n\ndef default_model():\n    return DEFAULT\n"


def edit(repo, path, old, new):
    text = (repo.path / path).read_text()
    assert old in text
    repo.write(path, text.replace(old, new))


@pytest.fixture
def model(repo):
    repo.write("app/names.py", 'DEFAULT = "small-1"\nOTHER = 1\n')
    repo.write("app/models.py", MODELS)
    return repo.cite("app/models.py::default_model", "The default model is small-1")


def test_a_constant_in_another_file_counts_and_its_neighbour_does_not(repo, model):
    edit(repo, "app/names.py", "OTHER = 1", "OTHER = 2")
    assert model().status == "valid"
    edit(repo, "app/names.py", "small-1", "large-2")
    found = model()
    assert (found.status, found.note, found.places) == (
        "changed",
        "app/names.py::DEFAULT changed",
        ("app/names.py",),
    )
    assert found.diff == '-DEFAULT = "small-1"\n+DEFAULT = "large-2"'


def test_nothing_is_parsed_while_the_files_are_the_same(repo, model, monkeypatch):
    monkeypatch.setattr(Document, "view", lambda *_: pytest.fail("parsed"))
    assert model().status == "valid"


def test_a_constant_is_followed_when_its_file_is_renamed(repo, model):
    (repo.path / "app/names.py").rename(repo.path / "app/ids.py")
    edit(repo, "app/models.py", "names", "ids")
    assert model().status == "valid"
    edit(repo, "app/ids.py", "small-1", "large-2")
    assert model().status == "changed"


@pytest.mark.parametrize(
    "new", ["from app.fast import DEFAULT", "from vendor import DEFAULT", 'DEFAULT = "big"']
)
def test_a_constant_that_now_comes_from_elsewhere_counts(repo, model, new):
    repo.write("app/fast.py", 'DEFAULT = "tiny-3"\n')
    edit(repo, "app/models.py", "from .names import A, B, C, D, DEFAULT", new)
    assert model().status == "changed"


def test_a_namesake_of_what_a_library_gives_is_no_evidence(repo):
    repo.write("app/__init__.py", "")
    repo.write("app/json.py", "def loads(text):\n    return 1\n")
    repo.write("app/read.py", "import json\n\n\ndef read(text):\n    return json.loads(text)\n")
    now = repo.cite("app/read.py::read", "Reading loads JSON")
    edit(repo, "app/json.py", "1", "2")
    assert now().status == "valid"


@pytest.mark.parametrize(
    ("files", "cite"),
    [
        (
            {
                "b.py": "def tries():\n    return 3\n",
                "a.py": "from b import tries as t\ndef send():\n    go(t())\n",
            },
            "a.py",
        ),
        (
            {"b.py": "def tries():\n    return 3\n", "a.py": "import b\ndef send():\n    go(b.tries())\n"},
            "a.py",
        ),
        (
            {
                "b.js": "exports.x = 1;\nfunction tries() { return 3; }\n",
                "a.js": "const { tries } = require('./b');\nfunction send() { go(tries()); }\n",
            },
            "a.js",
        ),
        (
            {
                "b.ts": "export const TRIES = 3;\n",
                "a.ts": "import { TRIES } from './b';\nfunction send() { go(TRIES); }\n",
            },
            "a.ts",
        ),
        (
            {
                "B.java": "class B {\n  static final int TRIES = 3;\n}\n",
                "A.java": "class A { void send() { go(B.TRIES); } }\n",
            },
            "A.java",
        ),
        ({"b.h": "#define TRIES 3\n", "a.c": '#include "b.h"\nvoid send(void) { go(TRIES); }\n'}, "a.c"),
        ({"b.h": "enum limit {\n  TRIES = 3,\n};\n", "a.c": "void send(void) { go(TRIES); }\n"}, "a.c"),
        ({"b.go": "package a\nconst tries = 3\n", "a.go": "package a\nfunc send() { run(tries) }\n"}, "a.go"),
        (
            {
                "b.rs": "pub const TRIES: u8 = 3;\n",
                "a.rs": "use crate::b::TRIES;\nfn send() { go(TRIES); }\n",
            },
            "a.rs",
        ),
    ],
)
def test_callees_and_constants_are_found_across_files(repo, files, cite):
    for path, text in files.items():
        repo.write(path, text)
    now = repo.cite(f"{cite}::send", "Sending is tried three times")
    edit(repo, next(iter(files)), "3", "5")
    assert now().status == "changed"


CLIENT = """\
class Client:
    def __init__(self, name, timeout=30):
        self.name = name
        self.timeout = timeout

    def send(self):
        return post(timeout=self.timeout)
"""


@pytest.mark.parametrize(
    ("old", "new", "status"), [("30", "45", "changed"), ("= name", "= name.lower()", "valid")]
)
def test_the_first_value_of_a_field_counts(repo, old, new, status):
    repo.write("a.py", CLIENT)
    now = repo.cite("a.py::Client.send", "Sending times out after 30 seconds")
    edit(repo, "a.py", old, new)
    assert now().status == status


@pytest.mark.parametrize(("old", "new", "status"), [("= 5", "= 9", "changed"), ("step3", "other", "valid")])
def test_only_what_bears_on_the_sentence_counts_in_a_long_callee(repo, old, new, status):
    steps = "".join(f"    step{n}()\n" for n in range(3, 4)) + "    work()\n" * 8
    repo.write("a.py", f"def connect():\n{steps}    retry_limit = 5\n\n\ndef send():\n    connect()\n")
    now = repo.cite("a.py::send", "Sending has a retry limit of 5")
    edit(repo, "a.py", old, new)
    assert now().status == status


def test_an_option_that_only_the_sentence_names_counts_where_it_is_set(repo):
    repo.write("a.py", "def open_url(url, **options):\n    return Pool(url, **options)\n")
    repo.write("b.py", "class Link:\n    def __init__(self, check_hostname=False):\n        pass\n")
    now = repo.cite("a.py::open_url", "Opening a URL leaves check_hostname off")
    edit(repo, "b.py", "False", "True")
    assert now().status == "changed"


def test_a_secret_in_a_constant_is_not_recorded(repo):
    secret = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1zA2"
    repo.write("a.py", f'TOKEN = "{secret}"\n\n\ndef headers():\n    return bearer(TOKEN)\n')
    repo.cite("a.py::headers", "The headers carry the token")
    exported = "".join(repo.memory.export())
    assert secret not in exported and '"constant"' not in exported


TILL = "class Till:\n    def charge_card(self, card):\n        return gateway.submit(card, timeout=30)\n"


@pytest.mark.parametrize(
    ("text", "new_path", "old", "new", "status"),
    [
        ("Charges time out after 30 s", "shop/cards.py", "", "", "valid"),
        ("Charging is in pay.py", "shop/cards.py", "", "", "changed"),
        ("Charging is in pay.py", "billing/pay.py", "", "", "valid"),
        ("Charging is in shop/pay.py", "billing/pay.py", "", "", "changed"),
        ("Charging is in the pay module", "shop/cards.py", "", "", "changed"),
        ("charge_card() times out after 30 s", "shop/cards.py", "", "", "changed"),
        ("Charges time out after 30 s", "shop/pay.py", "Till", "Desk", "valid"),
        ("A Till times out after 30 s", "shop/pay.py", "Till", "Desk", "changed"),
    ],
)
def test_a_move_counts_only_if_the_sentence_names_what_moved(repo, text, new_path, old, new, status):
    repo.write("shop/pay.py", TILL)
    now = repo.cite("shop/pay.py::Till.charge_card", text)
    (repo.path / "shop/pay.py").unlink()
    repo.write(new_path, TILL.replace(old, new))
    assert (now().status, now().path) == (status, new_path)


def test_another_path_or_symbol_that_the_sentence_names_must_stay(repo):
    repo.write("pay.py", TILL)
    repo.write("docs/cards.md", "Cards\n")
    repo.write("refunds.py", "def refund_card(card):\n    pass\n")
    path, symbol = (
        repo.cite("pay.py::Till", f"A card is charged here, see {name}")
        for name in ("docs/cards.md", "refund_card")
    )
    edit(repo, "refunds.py", "pass", "undo(card)")
    assert (path().status, symbol().status) == ("valid", "valid")
    (repo.path / "docs/cards.md").unlink()
    edit(repo, "refunds.py", "refund_card", "refund")
    assert (path().status, symbol().status) == ("changed", "changed")


@pytest.mark.parametrize("name", ["charge_card", "_charge_card"])
def test_code_that_was_moved_and_edited_has_a_counterpart(repo, name):
    repo.write("pay.py", TILL)
    now = repo.cite("pay.py::Till.charge_card", "Charges time out after 30 s")
    repo.write("pay.py", "class Till:\n    pass\n")
    repo.write("cards.py", f"def {name}(card):\n    return gateway.submit(card, timeout=45)\n")
    assert (now().status, now().cite) == ("changed", f"cards.py::{name}")


def test_a_script_rests_on_what_it_runs(repo):
    repo.write("package.json", '{"scripts": {"test": "npm run unit", "unit": "vitest", "lint": "eslint"}}')
    now = repo.cite("script:test", "Tests use vitest")
    edit(repo, "package.json", "eslint", "biome")
    assert now().status == "valid"
    edit(repo, "package.json", '"lint"', '"pretest"')
    assert now().status == "changed"
    edit(repo, "package.json", '"vitest", "pretest"', '"jest", "lint"')
    assert now().status == "changed" and "jest" in now().diff


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [("= 1024", "= 64", "changed"), ("> CEILING", ">= CEILING", "changed"), ("step_a", "step_z", "valid")],
)
def test_a_number_in_the_sentence_leads_to_the_code_that_uses_its_constant(repo, old, new, status):
    steps = "".join(f"    step_{letter}()\n" for letter in "abcdefgh")
    body = f"    arrays.start()\n    if level > CEILING:\n        fail()\n{steps}"
    repo.write("a.py", f"CEILING = 1024\n\n\ndef decode(level):\n{body}")
    now = repo.cite("a.py::decode", "Arrays may be nested 1024 deep")
    edit(repo, "a.py", old, new)
    assert now().status == status


def test_a_constant_that_gives_a_field_its_value_counts(repo):
    repo.write("a.py", "WAIT = 30\n" + CLIENT.replace("=30", "=WAIT"))
    now = repo.cite("a.py::Client.send", "Sending times out after half a minute")
    edit(repo, "a.py", "30", "45")
    assert now().status == "changed"


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "import wait", "import slow as wait"),
        ("b.py", "def slow", "def wait"),
        ("a.py", "def send", "from b import slow as pause\ndef send"),
    ],
)
def test_a_callee_that_is_replaced_counts(repo, path, old, new):
    repo.write("b.py", "def wait():\n    return 30\ndef slow():\n    return 60\n")
    repo.write(
        "a.py", "from b import wait\ndef pause():\n    return 30\ndef send():\n    go(wait(), pause())\n"
    )
    now = repo.cite("a.py::send", "Sending waits and pauses for 30 seconds")
    edit(repo, path, old, new)
    assert now().status == "changed"


@pytest.mark.parametrize(
    "files",
    [
        {
            "shop/conf.py": "WAIT = 30\n",
            "shop/__init__.py": "from .conf import WAIT\n",
            "a.py": "from shop import WAIT\ndef send():\n    go(WAIT)\n",
        },
        {
            "b.js": "module.exports = { A: 1, WAIT: 30 };\n",
            "a.js": "const { WAIT } = require('./b');\nfunction send() { go(WAIT); }\n",
        },
    ],
)
def test_a_constant_is_found_behind_an_export(repo, files):
    for path, text in files.items():
        repo.write(path, text)
    first, *_, last = files
    now = repo.cite(f"{last}::send", "Sending waits for 30 seconds")
    edit(repo, first, "30", "45")
    assert now().status == "changed"


STEPS = "".join(f"    step_{letter}()\n" for letter in "abcdefgh")


@pytest.mark.parametrize(
    ("code", "text", "old", "new"),
    [
        ("FLAG = True\ndef signup():\n    return FLAG\n", "Signup is open", "True", "False"),
        ("from b import LIMIT\ndef signup():\n    cut(LIMIT)\n", "It has a limit", "def", "LIMIT = 9\ndef"),
        (
            "def tries():\n    return 3\ndef signup():\n    go(tries())\n"
            "def other():\n    from x.tries import y\n",
            "It makes 3 tries",
            "3",
            "9",
        ),
        (
            f"def row(u):\n    return mask(u.email)\n"
            f"def signup():\n    users = load()\n{STEPS}    show(row)\n",
            "The emails of users are masked",
            "mask(u.email)",
            "u.email",
        ),
        (
            f"def signup():\n    size = 100\n{STEPS}    find(size)\n",
            "It asks for 100",
            "find(size)",
            "find()",
        ),
        (
            "class A:\n    signup = 30\n    def __init__(self):\n        pass\n",
            "It takes 30 s",
            "pass",
            "self.signup = 5",
        ),
    ],
    ids="vague overridden import-path callee-words unread constructor".split(),
)
def test_what_the_sentence_does_not_spell_out_counts_too(repo, code, text, old, new):
    repo.write("b.py", "LIMIT = 50\n")
    repo.write("a.py", code)
    now = repo.cite("a.py::signup", text)
    edit(repo, "a.py", old, new)
    assert now().status == "changed"


def test_a_typescript_enum_counts_where_it_is_used(repo):
    repo.write("a.ts", "enum Role { Guest, Member }\nfunction start() { return Role.Member; }\n")
    now = repo.cite("a.ts::start", "The first role is Role.Member, stored as 1")
    edit(repo, "a.ts", "Guest,", "Guest, Trial,")
    assert now().status == "changed"
