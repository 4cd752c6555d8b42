"""The schema for editors says what the loader does."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from stilltrue import InputError
from stilltrue.base import yamltext
from stilltrue.gate.contract import argument_types, model, yaml_node
from stilltrue.gate.contract import load as loading

ROOT = Path(__file__).parents[2]
SCHEMA = json.loads((ROOT / "schemas/contract.schema.json").read_text())
VALIDATOR = Draft202012Validator(SCHEMA)
PROCUREMENT = """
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
CODING = """
default: allow
policy:
  shell:
    allow: [ls, cd, cat, echo, grep, git status, git diff, pytest]
    ask: [git push]
    deny: [git push --force, rm -rf]
    default: ask
  write:
    deny: ["secrets/**"]
"""
EVERY_SECTION = """
mode: observe
scope: warn
trust: common-tools
guards: {ask: [history], deny: secrets, except: [git rebase]}
registries: {sites: {file: sites.txt}}
records: {balance: {command: ./balance}}
roles: {payer: {default: ask, policy: {read: allow}}}
agents: {bot: {role: payer}}
policy:
  fetch: {allow: [from_sites, {value: example.org, owner: web, review: 2030-01-31}], rate: {max: 5, per: 1m}}
  pay:
    args: {amount: {at_most: balance, max: "0.10"}, note: string}
    total: [{of: amount, max: 100, per: 1d, over: ask}]
credentials: {bank: {env: BANK_KEY, as: key, actions: pay}}
sandbox: {network: listed, hosts: [packages.example.com, "localhost:3000"]}
approvals: {expire: 10m}
notify: {webhook: $HOOK}
tests: {action: pay, args: {amount: 1}, agent: bot, expect: deny}
"""
FILES = [
    ROOT / "src/stilltrue/gate/contract/starter.yaml",
    *sorted(ROOT.glob("benchmarks/agentdojo_contracts/*")),
]
GOOD = {"procurement": PROCUREMENT, "coding": CODING, "every section": EVERY_SECTION}
GOOD |= {path.name: path.read_text() for path in FILES}


def load(text):
    return loading.load(text, lambda _: "example.com\n")


def closed_objects(schema):
    if isinstance(schema, dict) and schema.get("additionalProperties") is False:
        yield schema["properties"]
    for inner in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        yield from closed_objects(inner)


@pytest.mark.parametrize("name", GOOD)
def test_a_contract_that_loads_is_valid(name):
    load(GOOD[name])
    VALIDATOR.validate(yamltext.load(GOOD[name]))


def test_the_schema_describes_exactly_the_keys_that_the_loader_knows(monkeypatch):
    known, mapping = set(), yaml_node.YamlNode.mapping

    def recording(node, keys):
        known.add(frozenset(keys))
        return mapping(node, keys)

    monkeypatch.setattr(yaml_node.YamlNode, "mapping", recording)
    load(EVERY_SECTION)
    Draft202012Validator.check_schema(SCHEMA)
    assert {frozenset(keys) for keys in closed_objects(SCHEMA)} == known
    assert all("description" in each for keys in closed_objects(SCHEMA) for each in keys.values())
    assert SCHEMA["$defs"]["type"]["enum"] == list(argument_types.TYPES)
    assert SCHEMA["$defs"]["guard"]["enum"] == list(model.GUARDS)
    assert SCHEMA["$defs"]["trusted"]["enum"] == list(model.TRUSTED)


@pytest.mark.parametrize(
    "text",
    [
        "{}",
        "defaults: allow",
        "default: maybe",
        "trust: [everything]",
        "guards: {ask: [lost_work]}",
        "policy: {pay: {max_amount_usd: }}",
        "policy: {pay: {max_amount_usd: lots}}",
        "policy: {pay: {allow: [x]}}",
        "policy: {shell: {args: {}}}",
        "policy: {pay: {args: {amount: money}}}",
        "policy: {pay: {rate: {max: 1}}}",
        "policy: {pay: {rate: {max: -1, per: 1h}}}",
        "policy: {fetch: {allow: [{value: example.com, review: soon}]}}",
        "registries: {a: {file: a.txt, command: ls}}",
        "credentials: {a: {env: A, as: A}}",
        "approvals: {expire: 0s}",
        "notify: {webhook: nowhere}",
        "tests: [{shell: ls}]",
        "tests: [{shell: ls, args: {}, expect: allow}]",
    ],
)
def test_a_bad_contract_fails_both(text):
    assert not VALIDATOR.is_valid(yamltext.load(text))
    with pytest.raises(InputError):
        load(text)
