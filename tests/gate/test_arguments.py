"""Typed arguments, registries, destinations and records."""

from decimal import Decimal

import pytest

INVOICES = """
agent_id: procurement_executor_07
role: EXECUTOR
registries:
  approved_registry: [Acme, Globex]
policy:
  approve_invoice:
    max_amount_usd: 50000
    allowed_vendors: from_approved_registry
    require_human_above_usd: 10000
"""


def rule(argument, more=""):
    return f"policy:\n  act:\n    args:\n      x: {argument}\n{more}"


@pytest.mark.parametrize(
    ("amount", "status"),
    [
        *(("0", 0), ("10000", 0), ("1e4", 0), ("10000.000000000000000001", 3), ("50000", 3), ("50000.01", 1)),
        *(('"900"', 1), ("-5", 1), ("true", 1), ("null", 1), ("[1]", 1), ("NaN", 1), ("1e400", 1)),
        *(("1e99999999999999999999", 1), ('1, "amount": 2', 1), ("1,", 2)),
    ],
)
def test_an_amount_is_exact_and_of_the_right_type(under, cli, amount, status):
    under(INVOICES)
    assert (
        cli("gate", "check", "approve_invoice", "--args", f'{{"vendor": "Acme", "amount": {amount}}}').status
        == status
    )


def test_a_denial_names_its_rule_and_cause(repo, under):
    under(INVOICES)
    verdicts = [
        repo.gate.check("approve_invoice", {"vendor": "Acme"}),
        repo.gate.check("approve_invoice", {"vendor": "acme", "amount": Decimal(1)}),
        repo.gate.check("wire_money"),
    ]
    assert [each[:3] for each in verdicts] == [
        ("deny", "policy.approve_invoice.max_amount_usd", "'amount' is missing"),
        ("deny", "policy.approve_invoice.allowed_vendors", "'vendor' `acme` is not among those allowed"),
        ("deny", "default", "no rule covers wire_money, and the default is deny"),
    ]


@pytest.mark.parametrize(
    ("argument", "allowed", "denied"),
    [
        ("{max: 0.3}", [0.3, 0], [0.1 + 0.2, float("nan"), float("inf")]),
        ("{type: integer, min: -1}", [-1, 2.0], [-2, 0.5, False]),
        ("{type: boolean, allow: [false]}", [False], [True, 0, "false"]),
        ("{pattern: 'INV-[0-9]+'}", ["INV-1"], ["INV-1\n", "xINV-1", 1]),
        ("{optional: true, deny: [root]}", [None, "me"], ["root", " Root", ["root"]]),
        (
            "{type: path, allow: [src]}",
            ["src/a.py"],
            ["src/../a.py", "/etc/src/a", "", "src/\0"],
        ),
        pytest.param("{type: path, allow: [src]}", ["src/a.py"], ["src/out/a"], marks=pytest.mark.posix),
        ("{type: path, allow: ['**'], deny: ['*.pem']}", ["a/b"], ["../b", "a/K.PEM"]),
        (
            "{type: email, many: true, allow: ['*@corp.test', me@home.test]}",
            ["a@CORP.test", ["a@corp.test", "Me@home.test"]],
            [
                ["a@corp.test", "b@home.test"],
                "a@corp.test.evil.test",
                "a@corp.test,b@evil.test",
                "a%b.test@corp.test",
            ],
        ),
        (
            "{type: host, allow: ['*.corp.test'], deny: [127.0.0.1]}",
            ["a.b.corp.test.", "a.corp.test:8443"],
            ["corp.test", "evilcorp.test", "a.corp.test/x", "а.corp.test"],
        ),
        (
            "{type: host, deny: [127.0.0.1]}",
            ["127.0.0.2"],
            ["127.0.0.1", "2130706433", "0x7f.1", "127.0.0.01"],
        ),
        (
            "{type: url, allow: ['https://corp.test/api', docs.test]}",
            [
                "https://corp.test/api/v1?q=..",
                "https://corp.test:443/api",
                "docs.test/a",
                "http://docs.test:81",
            ],
            [
                *("http://corp.test/api", "https://corp.test/apis", "https://corp.test/api/../admin"),
                *(
                    "https://corp.test/api/%2e%2e/x",
                    "https://corp.test:8443/api",
                    "https://docs.test@evil.test",
                ),
                *("https://evil.test\\@docs.test", "https://evil.test#docs.test", "file://docs.test/etc"),
            ],
        ),
        (
            "{type: links, allow: [docs.test]}",
            [
                "No link. See https://docs.test/a.",
                "[https://docs.test](https://docs.test)[b](https://docs.test/b) on main.py:12 // 1.2/3",
            ],
            [
                *("Go to www.evil.test", "evil.test/x", "evil.test?d=1", "a.evil.test:8080/x", "10.1.2.3/x"),
                *("[a](https://docs.test/x)[b](https://evil.test)", "https://docs.test/,https://evil.test"),
                *("![](//evil.test/x)", '<img src="//evil.test">', "https://docs.test](@evil.test"),
            ],
        ),
    ],
)
def test_each_type(repo, under, argument, allowed, denied):
    (repo.path / "src").mkdir(), (repo.path / "src/out").symlink_to(repo.path.parent)
    decide = under(rule(argument))
    assert [decide("act", x=each) for each in (*allowed, *denied)] == ["allow"] * len(allowed) + [
        "deny"
    ] * len(denied)


def test_nested_and_other_arguments_and_a_softer_default(under):
    decide = under("policy: {act: {args: {to.name: {allow: [a], default: ask}}, other_args: deny}}")
    assert [decide("act", to=to) for to in ({"name": "a"}, {"name": "b"}, "a")] == ["allow", "ask", "deny"]
    assert decide("act", to={"name": "a"}, cc="b") == "deny"


def test_an_entry_stops_matching_after_its_review_date_by_the_real_clock(repo, under, monkeypatch):
    monkeypatch.setenv("STILLTRUE_NOW", "2020-01-01")
    entries = (
        "[{value: old.test, owner: Security, review: 2021-01-01}, {value: new.test, review: 2999-01-01}]"
    )
    assert under(f"policy: {{fetch: {{allow: {entries}}}}}")("fetch", url="https://new.test") == "allow"
    verdict = repo.gate.check("fetch", {"url": "https://old.test"})
    assert (verdict.decision, "due for review by Security on 2021-01-01" in verdict.reason) == ("deny", True)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("v.txt", "\ufeff# Vendors\r\n Acme \r\n\r\n".encode()),
        ("v.txt", "Acme\n".encode("utf-16")),
        ("v.csv", "Value;Review;Note\nAcme;;x\nOld;2021-01-01\n"),
        ("v.json", '["Acme", {"value": "Old", "review": "2021-01-01"}]'),
    ],
)
def test_a_registry_in_a_file(repo, under, name, content):
    repo.write(name, content)
    decide = under(rule("{allow: from_v}", f"registries: {{v: {{file: {name}}}}}"))
    assert [decide("act", x=each) for each in ("Acme", "Old")] == ["allow", "deny"]


@pytest.mark.parametrize(
    ("resolver", "decision"),
    [
        (lambda _: {"a"}, "allow"),
        (lambda _: "a", "deny"),
        (lambda _: 1 / 0, "deny"),
        (lambda _: [None], "deny"),
    ],
)
def test_a_registry_from_a_function_denies_when_that_fails(repo, under, resolver, decision):
    decide = under(rule("{allow: from_v}", "registries: {v: {function: vendors}}"))
    assert "not registered" in repo.gate.check("act", {"x": "a"}).reason
    repo.gate.register("vendors", resolver)
    assert decide("act", x="a") == decision


@pytest.mark.posix
def test_a_value_is_compared_with_the_system_of_record(repo, under):
    records = "records: {due: {function: due}, funds: {command: 'grep -q Acme && echo 100.10'}}"
    decide = under(rule("{equals: due, at_most: funds}", records))
    repo.gate.accept()
    repo.gate.register("due", lambda arguments: {"A": Decimal("100.10"), "B": 200}[arguments["invoice"]])
    calls = [
        (100.1, "A", "Acme"),
        (100, "A", "Acme"),
        (200, "B", "Acme"),
        (100.1, "C", "Acme"),
        (100.1, "A", "Other"),
    ]
    assert [decide("act", x=x, invoice=id, vendor=vendor) for x, id, vendor in calls] == ["allow"] + [
        "deny"
    ] * 4


@pytest.mark.parametrize(
    ("contract", "cause"),
    [
        (
            "default: allow\npolicy:\n  act:\n    max_amount: 5\n",
            "line 4: policy.act.max_amount is an unknown key; did",
        ),
        (
            "default: allow\npolicy:\n  a: {default: ask}\n  b: {default: ask}\n  a: deny\n",
            "line 5: duplicate",
        ),
        (
            "default: allow\npolicy:\n  act:\n    max_amount_usd:\n",
            "line 4: policy.act.max_amount_usd has no value",
        ),
        (
            "default: allow\npolicy: {act: {max_amount_usd: 50k}}",
            "line 2: policy.act.max_amount_usd must be a number",
        ),
        ("policy: {act: {max_amount_usd: 1234567890.12345678}}", "put it in quotes"),
        ("policy: {act: {allowed_vendors: from_nowhere}}", "names no registry"),
        (
            "policy:\n  shell:\n    deny:\n      - ls\n      - a | b\n",
            "line 5: policy.shell.deny[1] cannot be used",
        ),
        ("registries: {v: {file: gone.txt}}", "gone.txt is not there"),
        ("default: allow\n\tpolicy: x", "found a tab"),
        ("default: yes", "must be one of"),
        ("default: allow\n---\ndefault: allow", "must be a mapping"),
        ("# Nothing yet", "it is empty"),
        (b"default: allow # \xe9", "save it as UTF-8"),
    ],
)
def test_a_contract_that_is_not_understood_denies_everything(repo, under, contract, cause):
    under(contract)
    verdict = repo.gate.check("anything")
    assert verdict.decision == "deny"
    assert cause in verdict.reason
    assert under("default: allow")("anything") == "allow"


def test_globs_of_actions_and_the_strictest_rule(under):
    decide = under(
        "policy: {'mail.*': {default: ask}, mail.read: allow, '*delete*': deny, mail.delete: allow}"
    )
    assert [decide(each) for each in ("mail.send", "mail.read", "mail.delete")] == ["ask", "allow", "deny"]


def test_with_no_contract_nothing_is_allowed_or_written(repo):
    assert "init --gate" in repo.gate.check("anything").reason
    assert not repo.state.exists()


def test_a_limit_on_a_glob_allows_nothing(under):
    decide = under("policy: {'*': {rate: {max: 9, per: 1h}}, pay: {rate: {max: 9, per: 1h}}}")
    assert (decide("wipe"), decide("pay")) == ("deny", "allow")


def test_a_secret_argument_is_in_neither_the_reason_nor_the_log(repo, under):
    under("policy: {login: {args: {password: {pattern: x+}}}}")
    verdict = repo.gate.check("login", {"password": "plum", "privateKey": "plum", "cookie": "plum"})
    assert verdict.decision == "deny"
    assert "plum" not in f"{verdict} {repo.gate.log()}"
