"""Generated contracts, arguments, messages to the proxy, and hooks' payloads."""

import json
import random
import re
from decimal import Decimal
from urllib.parse import urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stilltrue import hosts
from stilltrue.base import fields
from stilltrue.errors import InputError
from stilltrue.gate import exactjson
from stilltrue.gate.contract import argument_types, load
from stilltrue.gate.contract.model import Contract
from stilltrue.gate.enforce import jsonrpc
from stilltrue.gate.enforce.jsonrpc import Relay
from stilltrue.hooks import run

pytestmark = pytest.mark.fuzz
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)

CONTRACT = {
    "default": "deny",
    "registries": {"v": ["Acme", {"value": "Old", "owner": "Ops", "review": "2030-01-31"}]},
    "records": {"r": {"function": "f"}},
    "policy": {
        "shell": {"allow": ["ls"], "deny": ["rm -rf"]},
        "write": {"deny": ["secrets/**"]},
        "fetch": {"allow": ["a.test"]},
        "pay": {"args": {"amount": {"max": 100}}, "total": {"of": "amount", "max": 10**9, "per": "1d"}},
        "mail": {
            "args": {"to": {"allow": "from_v", "pattern": "A.*"}, "n": {"type": "integer", "deny": [3]}}
        },
    },
    "agents": {"a": {"policy": {"pay": "deny"}}},
    "credentials": {"c": {"env": "C", "as": "key", "actions": ["other"]}},
    "tests": [{"shell": "ls", "expect": "allow"}],
}
ODD = [
    None,
    True,
    0,
    -1,
    101,
    1.5,
    1e308,
    "",
    " ",
    "a",
    "101",
    "\0",
    "\ud800",
    "(",
    "[",
    "*",
    "from_v",
    "--1",
]
ODD += [[], {}, [None], [[]], ["a", 1], {"a": None}, {"text": 1}, {"content": [{}]}, "a" * 5000]


def altered(rng, value):
    """With one part replaced, removed or renamed."""
    if not value or not isinstance(value, dict | list) or rng.random() < 0.1:
        return rng.choice(ODD)
    twin = value.copy()
    key = rng.choice(list(value)) if isinstance(value, dict) else rng.randrange(len(value))
    if rng.random() < 0.85:
        twin[key] = altered(rng, value[key])
    elif isinstance(key, str) and rng.random() < 0.5:
        twin[key.title()] = rng.choice(ODD)
    else:
        del twin[key]
    return twin


def damaged(rng, text):
    at = rng.randrange(len(text))
    return text[:at] + rng.choice(["", *"\"'{}[],:&*!#\n\t\\ -e0"]) + text[at + rng.randrange(3) :]


def test_a_contract_is_refused_by_name_or_survives_being_pinned():
    rng, loaded = random.Random(0), 0
    for _ in range(1000):
        text = json.dumps(altered(rng, CONTRACT), indent=1)
        try:
            contract = load.load(damaged(rng, text) if rng.random() < 0.3 else text, str)
        except InputError as error:
            assert str(error).startswith(".stilltrue/contract.yaml")
        else:
            loaded += 1
            stored = json.dumps(fields.as_json(contract, defaults=False))
            assert fields.record(Contract, json.loads(stored)) == contract
    assert loaded > 50


def test_a_table_is_refused_or_gives_only_what_it_holds():
    rng = random.Random(0)
    for _ in range(1000):
        text = damaged(rng, damaged(rng, 'Title\nvalue;owner\nAcme;Ops\n"A;B";Legal\n'))
        try:
            (source,) = load.load("registries: {v: {file: v.csv}}", {"v.csv": text}.get).registries
        except InputError as error:
            assert "v.csv" in str(error)
        else:
            assert all(
                each.value and each.value.replace('"', "") in text.replace('"', "") for each in source.entries
            )


def test_an_allowed_url_leads_where_the_standard_library_says_it_does():
    rng, allowed = random.Random(0), 0
    pieces = [
        *"@:/\\?#.%[] \t\n\0\u3002\u212a\uff14",
        "a.test",
        "evil.test",
        "/api",
        "..",
        "%2e",
        ":443",
        ":0",
    ]
    for _ in range(10_000):
        parts = ["https://", "a.test", "/api", "/x"]
        for _ in range(rng.randint(1, 3)):
            parts.insert(rng.randrange(len(parts) + 1), rng.choice(pieces))
        try:
            (matches,) = argument_types.matchers("url", url := "".join(parts), "/p", "/p")
        except InputError:
            continue
        if matches("https://a.test/api", False):
            allowed += 1
            found = urlsplit(url)
            assert (found.hostname.rstrip("."), found.port in (None, 443)) == ("a.test", True), url
            assert f"{found.path}/".startswith("/api/"), url
            assert ".." not in found.path.split("/"), url
            assert matches("https://a.test/api", True), url
    assert allowed > 300


@pytest.mark.parametrize("kind", argument_types.TYPES)
def test_a_value_of_any_kind_is_refused_or_compared(kind):
    texts = [
        *ODD,
        "1.1.1." + "1" * 5000,
        "[::",
        "[:]",
        "a@[",
        "a@[::1]",
        "~\0",
        "~nobody/a",
        "²",
        "true",
        "1",
    ]
    for entry in (each for each in texts if isinstance(each, str) and each.strip() and "\0" not in each):
        for value in texts:
            try:
                argument_types.check_entry(kind, entry)
                found = argument_types.matchers(kind, value, "/p", "/p")
            except InputError:
                continue
            assert all(matches(entry, True) or not matches(entry, False) for matches in found), (entry, value)


@seeded
@given(
    st.recursive(
        st.none()
        | st.booleans()
        | st.integers()
        | st.text()
        | st.decimals(allow_nan=False, allow_infinity=False),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
        max_leaves=8,
    )
)
def test_the_wire_keeps_every_value_exactly(value):
    assert exactjson.loads(exactjson.dumps(value)) == exactjson.loads(jsonrpc.encode(value)) == value


def test_the_proxy_forwards_no_call_beyond_the_contract(repo):
    repo.write(".stilltrue/contract.yaml", json.dumps(CONTRACT))
    repo.gate.accept()
    rng, forwarded, replies = random.Random(0), [], []
    relay = Relay(repo.gate._authorizer(), "bank", str(repo.path), forwarded.append, replies.append)
    params = {"name": "pay", "arguments": {"amount": 100, "note": "a"}}
    for _ in range(400):
        line = json.dumps(altered(rng, {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}))
        relay.from_client((damaged(rng, line) if rng.random() < 0.3 else line).encode())
    calls = [each for each in map(exactjson.loads, forwarded) if each.get("method") == "tools/call"]
    assert len(calls) > 30
    for each in calls:
        amount = each["params"]["arguments"]["amount"]
        assert (each["params"]["name"], type(amount) in (int, Decimal), 0 <= amount <= 100) == (
            "pay",
            True,
            True,
        )
    assert not any(b"the gate failed" in each for each in replies)


def test_the_proxy_passes_on_whatever_a_server_answers(repo):
    repo.write(".stilltrue/contract.yaml", json.dumps(CONTRACT))
    repo.gate.accept()
    rng, replies = random.Random(0), []
    relay = Relay(repo.gate._authorizer(), "bank", str(repo.path), len, replies.append)
    schema = {"properties": {"a": {"type": ["string"], "anyOf": [{"type": "null"}]}}, "required": ["a"]}
    tool = {"name": "pay", "annotations": {"readOnlyHint": True}, "inputSchema": schema}
    for _ in range(200):
        relay.from_client(b'{"id": 1, "method": "tools/list"}')
        relay.from_server(line := json.dumps(altered(rng, {"id": 1, "result": {"tools": [tool]}})).encode())
        assert replies.pop() == line


@pytest.mark.filterwarnings("ignore::stilltrue.StilltrueWarning")
@pytest.mark.parametrize("host", hosts.HOSTS)
def test_a_hook_survives_any_payload_and_lets_no_denied_command_pass(repo, monkeypatch, host):
    repo.write(".stilltrue/contract.yaml", json.dumps(CONTRACT))
    repo.gate.accept()
    monkeypatch.chdir(repo.path)
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    rng, command = random.Random(host), {"command": "rm -rf a", "cwd": "."}
    results = {"stdout": "a", "llmContent": "a", "textResultForLlm": "a", "content": [{"text": "a"}]}
    payload = {
        "session_id": "s",
        "cwd": str(repo.path),
        "prompt": "a",
        "source": "resume",
        "agent_id": "",
        "tool_name": "run_shell_command" if host == "gemini" else "Bash",
        "tool_input": command,
        "tool_response": results,
        "toolResult": results,
        "tool_output": "{}",
        "workspace_roots": [str(repo.path)],
        "transcript_path": "a",
        "tool_use_id": "a",
    }
    for _ in range(60):
        event = rng.choice(["pre-tool", "pre-tool", "post-tool", "user-prompt", "session-start", "stop"])
        answer = run.run(host, event, json.dumps(sent := altered(rng, payload)).encode())
        assert isinstance(json.loads(answer or "{}"), dict)
        runs_nothing = re.search(r'"(command|tool_input)": " ?"', json.dumps(sent))
        if event == "pre-tool" and not runs_nothing:
            assert ('"deny"' in answer, "gate failed" in answer) == (True, False), sent
    assert not [use.last_error for use in repo.context.stats().hosts if "unexpected" in use.last_error]
