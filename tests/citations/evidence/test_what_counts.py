"""Which edits to the cited code, and to what is round it, put a sentence in doubt."""

import json

import pytest

LONG = """\
def charge(card, amount, currency="usd"):
    log.info("charging")
    metrics.count("started")
    fee = amount * 0.03
    receipt = Receipt(currency)
    receipt.note = "thanks"
    timeout = 30
    if card.active:
        reply = gateway.send(card, timeout=timeout)
    audit(receipt, fee)
    return reply
"""
TIMEOUT = "The gateway timeout is 30 seconds"
SEND = "        reply = gateway.send(card, timeout=timeout)\n"


def after(repo, path, code, text, cite, old, new):
    repo.write(path, code)
    now = repo.cite(cite, text)
    assert now().status == "valid"
    assert old in code
    repo.write(path, code.replace(old, new))
    return now()


@pytest.mark.parametrize("cite", ["pay.py", "pay.py::charge", "pay.py:2-11", "pay.py:7-9"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("0.03", "0.04"),
        ('    metrics.count("started")\n', ""),
        ("    audit(", "    notify(owner)\n    audit("),
        ('currency="usd"', 'currency="eur", tip=0'),
        ("timeout = 30", "timeout: int = 30"),
        ('(card, amount, currency="usd")', '(card: Card, amount: int, currency: str = "usd") -> Reply'),
    ],
)
def test_an_edit_elsewhere_in_a_long_function_does_not_count(repo, cite, old, new):
    assert after(repo, "pay.py", LONG, TIMEOUT, cite, old, new).status == "valid"


@pytest.mark.parametrize("cite", ["pay.py::charge", "pay.py:9-9"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("= 30", "= 45"),
        ("card.active", "card.active and DEBUG"),
        (SEND, f"        if DEBUG:\n    {SEND}"),
        (SEND, f"        try:\n    {SEND}        except OSError:\n            pass\n"),
        ("    fee =", "    if amount < 5:\n        return None\n    fee ="),
        ("    fee =", "    assert amount\n    fee ="),
        ("    if card", "    timeout *= 2\n    if card"),
        ("    audit(", "    reply = None\n    audit("),
        ("def charge", "@cached\ndef charge"),
    ],
    ids="value condition guard try return assert reassignment overwriting decorator".split(),
)
def test_what_can_change_the_outcome_counts(repo, cite, old, new):
    repo.write("pay.py", LONG)
    repo.commit()
    found = after(repo, "pay.py", LONG, TIMEOUT, cite, old, new)
    assert found.status == "changed"
    assert any(
        (row[0] == "+" and row[1:].strip() in new) or "45" in row or "DEBUG" in row
        for row in found.diff.split("\n")
    )


GUARDED = {
    "a.js": ("function pay(user) {\n  log(user);\n  requireAdmin(user);\n}\n", 3),
    "A.java": ("class A {\n  void pay(User user) {\n    log(user);\n    requireAdmin(user);\n  }\n}\n", 4),
    "a.c": ("void pay(int user) {\n  log(user);\n  requireAdmin(user);\n}\n", 3),
    "a.go": ("package a\nfunc pay(user int) {\n\tlog(user)\n\trequireAdmin(user);\n}\n", 4),
    "a.rs": ("fn pay(user: u8) {\n    log(user);\n    requireAdmin(user);\n}\n", 3),
    "A.cs": ("class A {\n  void Pay(User user) {\n    log(user);\n    requireAdmin(user);\n  }\n}\n", 4),
    "a.php": ("<?php\nfunction pay() {\n  log(user);\n  requireAdmin(user);\n}\n", 4),
}


@pytest.mark.parametrize("path", GUARDED)
@pytest.mark.parametrize(
    ("new", "status"),
    [
        ("if (debug) { requireAdmin(user); }", "changed"),
        ("if (debug) { return; }\nrequireAdmin(user);", "changed"),
        ("count();\nrequireAdmin(user);", "valid"),
    ],
)
def test_guards_count_in_every_language(repo, path, new, status):
    code, line = GUARDED[path]
    found = after(repo, path, code, "Paying requires an admin", f"{path}:{line}", "requireAdmin(user);", new)
    assert found.status == status


@pytest.mark.parametrize(
    "guard", ["return if debug\n  require_admin(user)", "if debug\n require_admin(user)\n end"]
)
def test_guards_count_in_ruby(repo, guard):
    code = "def pay(user)\n  log(user)\n  require_admin(user)\nend\n"
    found = after(repo, "a.rb", code, "Paying requires an admin", "a.rb:3", "require_admin(user)", guard)
    assert found.status == "changed"


def test_a_definition_that_is_put_under_a_condition_counts(repo):
    found = after(
        repo, "a.py", "LIMIT = 10\n", "The limit is 10", "a.py::LIMIT", "LIMIT", "if DEBUG:\n    LIMIT"
    )
    assert found.status == "changed"


def test_a_denial_is_in_doubt_when_code_is_added_but_not_when_another_value_changes(repo):
    text = "The gateway timeout is never extended"
    assert after(repo, "pay.py", LONG, text, "pay.py::charge", "0.03", "0.04").status == "valid"
    assert (
        after(
            repo, "pay.py", LONG, f"{text}!", "pay.py::charge", "    audit(", "    wait()\n    audit("
        ).status
        == "changed"
    )


@pytest.mark.parametrize("text", ["Die Zahlung bricht nach einer halben Minute ab", "Charging is idempotent"])
def test_without_a_handle_all_that_is_cited_counts(repo, text):
    assert after(repo, "pay.py", LONG, text, "pay.py::charge", "0.03", "0.04").status == "changed"


TABLE = "LIMITS = {\n" + "".join(
    f'    "{name}": {size},\n' for name, size in zip("abcdef", "123456", strict=True)
)
TABLE += '    "upload": 64,\n}\n'


@pytest.mark.parametrize(
    ("text", "old", "new", "status"),
    [
        ("An upload may have 64 parts", '"b": 2', '"b": 9, "g": 7', "valid"),
        ("An upload may have 64 parts", "64", "32", "changed"),
        ("An upload may have 64 parts", "}\n", '}\nLIMITS["upload"] = 8\n', "changed"),
        ("Only an upload may have 64 parts", '"b": 2', '"b": 2, "g": 99', "changed"),
    ],
)
def test_only_the_rows_of_a_table_that_are_spoken_of_count(repo, text, old, new, status):
    assert after(repo, "a.py", TABLE, text, "a.py::LIMITS", old, new).status == status


@pytest.mark.parametrize(("old", "new", "status"), [("Acme", "Other", "valid"), ("8080", "9090", "changed")])
def test_only_the_keys_of_a_data_file_that_are_spoken_of_count(repo, old, new, status):
    code = json.dumps({"name": "Acme", "a": 1, "b": 2, "c": 3, "server": {"port": 8080, "host": "x"}})
    assert after(repo, "a.json", code, "The port is 8080", "a.json", old, new).status == status


@pytest.mark.parametrize(
    ("path", "code", "old", "new"),
    [
        ("a.py", "def limit(user):\n    return 10\n", "user)", "user: User) -> int"),
        ("a.ts", "function limit(user: any) { return 10; }\n", "(user: any)", "<T>(user: T): number"),
        ("A.java", "class A { int limit(User user) { return 10; } }\n", "(User", "(@Nullable User"),
    ],
)
@pytest.mark.parametrize(
    ("text", "status"), [("The limit is 10", "valid"), ("The limit has no type", "changed")]
)
def test_annotations_count_only_for_a_sentence_about_types(repo, path, code, old, new, text, status):
    assert after(repo, path, code, text, f"{path}::limit", old, new).status == status


def test_an_annotation_counts_if_the_sentence_names_it_or_it_is_run(repo):
    code = "def total(price: Decimal, count: Annotated[int, Gt(0)]):\n    return price * count\n"
    assert (
        after(repo, "a.py", code, "The price is a Decimal", "a.py::total", "Decimal", "float").status
        == "changed"
    )
    assert (
        after(repo, "a.py", code, "The count is positive", "a.py::total", "Gt(0)", "Ge(0)").status
        == "changed"
    )


GETTER = "class Till:\n    @property\n    def limit(self):\n        return 10\n"
SETTER = "\n    @limit.setter\n    def limit(self, value):\n        self._limit = value\n"


@pytest.mark.parametrize("text", ["The limit is 10", ""])
@pytest.mark.parametrize(
    ("path", "code", "old", "new", "status"),
    [
        ("a.py", GETTER, "10\n", "10\n" + SETTER, "valid"),
        ("a.py", GETTER, "10\n", "10\n    def limit(self):\n        return 20\n", "changed"),
        (
            "a.py",
            GETTER,
            "    @property\n",
            "    @overload\n    def limit(self, a): ...\n    @property\n",
            "valid",
        ),
        (
            "a.js",
            "class Till { get limit() { return 10; } }\n",
            "} }",
            "} set limit(v) { x = v; } }",
            "valid",
        ),
        (
            "A.java",
            "class Till { int limit() { return 10; } }\n",
            "} }",
            "} int limit(int a) { return a; } }",
            "valid",
        ),
    ],
)
def test_a_setter_or_an_overload_does_not_replace_a_definition(repo, text, path, code, old, new, status):
    assert after(repo, path, code, text, f"{path}::Till.limit", old, new).status == status


def test_a_property_with_a_setter_can_be_cited_by_name(repo):
    assert (
        after(repo, "a.py", GETTER + SETTER, "The limit is 10", "a.py::Till.limit", "10", "20").status
        == "changed"
    )


@pytest.mark.parametrize(
    ("path", "code", "added"),
    [
        ("a.go", "package a\nconst (\n\tPending = iota\n\tPaid\n\tRefunded\n\tVoid\n)\n", "Held\n"),
        ("a.c", "enum S {\n\n Pending,\n Paid,\n Refunded,\n Void\n};\n", "Held,"),
        ("a.ts", "enum S {\n\n Pending,\n Paid,\n Refunded,\n Void\n}\n", "Held,"),
        ("a.rs", "enum S {\n\n Pending,\n Paid,\n Refunded,\n Void\n}\n", "Held,"),
        ("S.java", "enum S {\n\n Pending,\n Paid,\n Refunded,\n Void\n}\n", "Held,"),
        ("S.cs", "enum S {\n\n Pending,\n Paid,\n Refunded,\n Void\n}\n", "Held,"),
        (
            "a.py",
            "class S(Enum):\n\n Pending = auto()\n Paid = auto()\n Refunded = auto()\n Void = auto()\n",
            "Held = auto()\n ",
        ),
    ],
)
@pytest.mark.parametrize(("before", "status"), [("Paid", "changed"), ("Void", "valid")])
def test_an_enum_value_that_shifts_counts(repo, path, code, added, before, status):
    assert (
        after(repo, path, code, "Refunded is stored as 2", f"{path}:5", before, added + before).status
        == status
    )


def test_a_copy_of_a_cited_statement_does_not_stand_in_for_it(repo):
    code = "def save():\n    store.flush()\n    write()\n    store.flush()\n"
    found = after(
        repo, "a.py", code, "It flushes first", "a.py:2", "    store.flush()\n    write", "    write"
    )
    assert found.status != "valid"


def test_cited_lines_that_hold_are_reported_where_they_are(repo):
    found = after(
        repo, "pay.py", LONG, TIMEOUT, "pay.py:4-9", "    fee = amount * 0.03\n", "    a()\n    fee = 1\n"
    )
    assert found.status == "valid"
    assert found.start <= 8 and found.end == 10


def padded(start, statement, end=""):
    """Return code that is long enough for only a part of it to count."""
    return start + "".join(statement.format(letter) for letter in "abcdefghi") + end


PYTHON = padded(
    "def f(url, session):\n",
    "    step_{}()\n",
    "    body = parse_json(url)\n    store(body)\n    return body\n",
)
SCRIPT = padded("function f(user) {\n", "  step_{}();\n", "  gateway.charge(user);\n}\n")
RUST = padded("fn f(order: Order) {\n", "    step_{}();\n", "    gateway.charge(order);\n}\n")
RUBY = padded("def f(order)\n", "  step_{}\n", "  gateway.charge(order)\nend\n")
GO = padded("package a\nfunc f() {\n\tcfg.Port = 8080\n", "\tstep_{}()\n", "}\n")
MODEL = padded("class f(Base):\n    user_id: int\n", "    field_{} = 0\n")
FORMATS = 'f = ["png", "jpg", "gif", "webp", "bmp", "tiff"]\n'
BLOCK = padded(
    "function f(user) {\n  if (!user.active) {\n", "    step_{}();\n", "    return deny();\n  }\n}\n"
)
SWITCH = padded(
    'function f(x) {\n  switch (x) { case "guest": case "viewer": deny(); }\n', "  step_{}();\n", "}\n"
)
WORKFLOW = "f:\n  a: 1\n  b: 2\n  c: 3\n  steps:\n    - run: make\n    - run: ruff check\n"
CHARGES = "It charges through the gateway"


@pytest.mark.parametrize(
    ("path", "code", "text", "old", "new"),
    [
        ("a.js", SCRIPT, CHARGES, "  step_a", "  if (user.items.every((i) => i.free)) return;\n  step_a"),
        ("a.rs", RUST, CHARGES, "    step_a", "    check(order)?;\n    step_a"),
        ("a.rs", RUST, CHARGES, "    step_a", '    if order.free { bail!("no"); }\n    step_a'),
        ("a.rs", RUST, CHARGES, "    step_a", "    match order.kind { Free => return, _ => {} }\n    step_a"),
        ("a.rb", RUBY, "It lets gateway errors propagate", "end\n", "rescue => e\n  nil\nend\n"),
        ("a.py", PYTHON, "It returns the parsed JSON", "return body", "return None"),
        ("a.py", PYTHON, "It stores the body without a check", "step_a()", "validate()"),
        ("a.py", PYTHON, "The session is the second argument", "url, session", "session, url"),
        (
            "a.py",
            "from requests import parse_json\n" + PYTHON,
            "It parses JSON with requests",
            "requests",
            "httpx",
        ),
        ("a.go", GO, "It sets the port to 8080", "step_i()", "cfg = other()"),
        ("a.go", GO, "It sets the port to 8080", "step_i()", "applyEnv(cfg)"),
        ("a.py", MODEL, "It has a user_id, and inherits from Base", "(Base)", "(Other)"),
        ("a.py", MODEL, "The user_id counts up", ": int", ": UUID"),
        ("a.py", FORMATS, "Uploads may be png, jpg, gif, webp, bmp or tiff", '"tiff"', '"tiff", "exe"'),
        ("a.py", FORMATS, "There are six formats, among them png", '"gif", ', ""),
        ("a.py", FORMATS, "png comes first", '"png", "jpg"', '"jpg", "png"'),
        ("a.js", BLOCK, "It turns away accounts unless they are active", "return deny();", ""),
        ("a.js", SWITCH, "A guest is turned away", "deny", "allow"),
        ("a.yml", WORKFLOW, "CI runs ruff", "check\n", "check\n      continue-on-error: true\n"),
        ("a.yml", WORKFLOW, "CI runs ruff", "  a: 1\n", "  if: false\n  a: 1\n"),
    ],
)
def test_what_decides_a_sentence_counts_without_having_its_words(repo, path, code, text, old, new):
    assert after(repo, path, code, text, f"{path}::f", old, new).status == "changed"


def test_a_return_in_a_callback_is_no_guard(repo):
    new = "  items.forEach((item) => { if (item) return; });\n  step_a"
    assert after(repo, "a.js", SCRIPT, CHARGES, "a.js::f", "  step_a", new).status == "valid"


def test_a_guard_counts_for_a_sentence_that_gives_no_handle(repo):
    code = "def f(x):\n    go(7)\n"
    assert (
        after(repo, "a.py", code, "f always calls go", "a.py:2", "    go", "    if x: return\n    go").status
        == "changed"
    )


def test_everyday_words_do_not_make_a_sentence_one_about_types(repo):
    code = "def page(rows: list, n=20):\n    return rows[:n]\n"
    assert (
        after(repo, "a.py", code, "The number of rows is 20", "a.py::page", "n=20", "n: int = 20").status
        == "valid"
    )


def test_an_overload_that_only_forwards_does_not_count_in_a_cited_class(repo):
    code = padded(
        "class Pool {\n",
        "  void step_{}() {{}}\n",
        "  Conn borrow(String n) { c.setAutoCommit(false); }\n}\n",
    )
    text, new = "Borrowed connections have auto-commit off", '  Conn borrow() { return borrow("a"); }\n  Conn'
    assert after(repo, "Pool.java", code, text, "Pool.java::Pool", "  Conn", new).status == "valid"


@pytest.mark.parametrize(
    ("path", "code", "old", "new"),
    [
        (
            "A.java",
            'class A {\n  static final String f = "a";\n  static final String g = "b";\n}\n',
            '"b"',
            '"c"',
        ),
        ("a.rs", "pub static mut f: u8 = 1;\npub static mut g: u8 = 2;\n", "2", "3"),
        ("a.rs", "#[inline]\nfn f() { scheme(); }\n", "#[inline]", "#[cold]\n#[inline(never)]"),
        (
            "a.py",
            "def f():\n    raise Refused('That is a bad scheme')\n",
            "That is a bad",
            "Nobody knows this",
        ),
        (
            "a.py",
            padded("def f():\n    view.set_scheme(1)\n", "    view.set_{}(1)\n"),
            "set_i(1)",
            "set_i(2)",
        ),
    ],
    ids="same-type same-modifiers compiler-hint message other-setter".split(),
)
def test_what_only_looks_related_does_not_count(repo, path, code, old, new):
    assert after(repo, path, code, "It is the scheme", f"{path}::f", old, new).status == "valid"


def test_a_message_counts_for_a_sentence_that_quotes_it(repo):
    code = "def f():\n    raise Refused('That is a bad scheme')\n"
    assert (
        after(repo, "a.py", code, 'It fails with "bad scheme"', "a.py::f", "a bad", "no").status == "changed"
    )
