"""A contract or registry as people type and save it means what they meant, or is refused with the cause."""

import pytest

from stilltrue.errors import InputError
from stilltrue.gate.contract import argument_types, load
from stilltrue.gate.contract.model import ListEntry


def registry(name, text):
    return load.load(f"registries: {{v: {{file: {name}}}}}", lambda _: text).registries[0].entries


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("shell: {deny: [\u201crm -rf\u201d]}", "typographic quotes"),
        ("\u201cdrop_*\u201d: deny", "typographic quotes"),
        ("shell: {deny: [git push \u2013force]}", "typographic dash"),
        ("shell: {deny: [git\xa0push]}", "no-break"),
        ("shell: {deny: [su\u200bdo]}", "U\\+200B"),
        ("shell:\n    deny: rm -rf, sudo", "has a comma"),
        ("shell:\n    deny:\n      -sudo", "starts with a dash"),
        ("write:\n    deny: secrets, .env", "has a comma"),
        ("pay: {args: {account: {deny: [007]}}}", "read as the number 7"),
        ("pay: {args: {version: {deny: [1.10]}}}", "read as the number 1.1"),
        ("pay: {rate: {max: '1e999999999', per: 1h}}", "must be a number"),
        ("pay: {args: {a: {pattern: 'a{99999999999999999999}'}}}", "too large"),
    ],
)
def test_a_rule_that_would_match_nothing_is_refused(rules, cause):
    with pytest.raises(InputError, match=cause):
        load.load(f"policy:\n  {rules}\n", str)


def test_numbers_that_yaml_keeps_are_entries():
    assert registry("v.yaml", "[7, '007', 1.5, -2]") == tuple(map(ListEntry, ("7", "007", "1.5", "-2")))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("v.csv", "Vendors, as of May\n\nvalue;owner\nAcme;Ops\n"),
        ("v.csv", "sep=;\nvalue;owner\nAcme;Ops;;\n"),
        ("v.csv", "value|owner\nAcme|Ops\n"),
        ("v.csv", "```csv\nvalue,owner\nAcme,Ops\n```\n"),
        ("v.tsv", "value\towner\nAcme\tOps\n"),
    ],
)
def test_a_table_as_spreadsheets_save_it(name, text):
    assert registry(name, text) == (ListEntry("Acme", owner="Ops"),)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("v.csv", "value,Review date\nAcme,2020-01-01\n", "line 1: name the column 'review date'"),
        ("v.csv", "value,value\nAcme,Globex\n", "two columns"),
        ("v.csv", "Vendors\nvalue\nAcme\nAcme, Inc\n", "line 4: the row has more cells"),
        ("v.txt", "Acme\nGlobex\0\n", "line 2: .* U\\+0000"),
    ],
)
def test_a_registry_that_could_be_misread_is_refused(name, text, cause):
    with pytest.raises(InputError, match=cause):
        registry(name, text)


@pytest.mark.parametrize(
    ("kind", "entry", "value"),
    [
        ("string", "Acme\xa0Corp", "Acme Corp"),
        ("string", "Mu\u0308ller", "M\xfcller"),
        ("path", "cle\u0301s/**", "cl\xe9s/a"),
        ("url", "[::1]", "http://[0:0:0:0:0:0:0:1]/"),
        ("url", "192.0.2.1", "http://[::ffff:c000:201]/"),
    ],
)
def test_what_restricts_matches_another_spelling(kind, entry, value):
    (matches,) = argument_types.matchers(kind, value, "/project", "/project")
    assert matches(entry, True)
