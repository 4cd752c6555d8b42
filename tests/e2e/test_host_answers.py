"""A yes and a no in the real Claude Code, whose questions an MCP tool answers in the person's place."""

import json
import sys

import pytest

from .harness import Shell

PERSON = """
import json, sys
for line in sys.stdin:
    message = json.loads(line)
    given = message.get("params", {})
    call = given.get("arguments", {}).get("input")
    answer = {"behavior": "allow", "updatedInput": call}
    if "unwanted" in str(call):
        answer = {"behavior": "deny", "message": "No"}
    server = {"name": "person", "version": "1"}
    results = {
        "initialize": {**given, "capabilities": {"tools": {}}, "serverInfo": server},
        "tools/list": {"tools": [{"name": "answer", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": json.dumps(answer)}]},
    }
    if "id" in message:
        result = results.get(message["method"], {})
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""


@pytest.mark.parametrize("host", ["claude"], indirect=True)
def test_only_a_call_that_gets_a_yes_closes_its_request(host, repo, monkeypatch):
    repo.write(".stilltrue/contract.yaml", "default: allow\npolicy:\n  shell: {ask: [touch]}\n")
    servers = {"person": {"command": sys.executable, "args": [str(repo.write("person.py", PERSON))]}}
    asking = [
        f"--mcp-config={json.dumps({'mcpServers': servers})}",
        "--permission-prompt-tool=mcp__person__answer",
    ]
    usual = host.arguments
    monkeypatch.setattr(host, "arguments", lambda *given: [*asking, *usual(*given)])
    commands = ("touch unwanted", "touch one; false", "mkdir sub && cd sub && touch two")
    host.run("Do the chores", *map(Shell, commands))
    assert [(repo.path / name).exists() for name in ("unwanted", "one", "sub/two")] == [False, True, True]
    assert [each.state for each in repo.gate.requests(waiting=False)] == ["waiting", "used", "used"]
    assert [each.rule for each in repo.gate.log(action="gate approve")] == ["host", "host"]
