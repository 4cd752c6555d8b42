import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from stilltrue.gate.enforce import processes
from stilltrue.gate.enforce.jsonrpc import Relay
from stilltrue.gate.state.store import Store

FILE, SECRET = ".stilltrue/contract.yaml", "plum-tart-9-ripe"
CONTRACT = """
policy:
  pay:
    args: {amount: {max: 100, ask_above: 10}, tip: {max: 1, optional: true}}
credentials:
  bank: {env: BANK, as: key, actions: bank.*}
"""
PROXY = [sys.executable, "-m", "stilltrue", "gate", "proxy", "--name"]
ECHO = """
import json, os, sys
for line in sys.stdin:
    print(line, file=sys.stderr)
    result = {"got": line, "env": sorted({"BANK", "STILLTRUE_GATE_TOKEN", "HOME"} & set(os.environ))}
    print(json.dumps({"jsonrpc": "2.0", "id": json.loads(line)["id"], "result": result}), flush=True)
"""


def call(arguments, id=1, more=""):
    params = f'{{"name":"pay","arguments":{arguments}{more}}}'
    return f'{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{params}}}'


@pytest.fixture(autouse=True)
def contract(repo, monkeypatch):
    repo.write(FILE, CONTRACT)
    repo.gate.accept()
    monkeypatch.setenv("BANK", SECRET)


class Ends:
    """Both ends of a relay. Each method gives the lines that then reach the server and the client."""

    def __init__(self, repo):
        self._got = [], []
        self._relay = Relay(repo.gate._authorizer(), "bank", str(repo.path), *(e.append for e in self._got))

    def client(self, line):
        self._relay.from_client(line.encode() if isinstance(line, str) else line)
        return self._taken()

    def server(self, **message):
        self._relay.from_server(json.dumps(message).encode())
        return self._taken()[1][0]

    def _taken(self):
        taken = [each.decode() for each in self._got[0]], list(map(json.loads, self._got[1]))
        self._got[0].clear(), self._got[1].clear()
        return taken


@pytest.fixture
def ends(repo):
    repo.gate.accept()
    return Ends(repo)


def test_what_was_checked_is_forwarded_exactly_with_its_credential(ends):
    forwarded = call(f'{{"z":"\\u2028","amount":9.9999999999999999999,"key":"{SECRET}"}}')
    assert ends.client(call('{ "z": "\u2028",\r"amount": 9.9999999999999999999 }')) == ([forwarded], [])
    assert ends.server(id=1, result={"text": f"sent {SECRET}"})["result"] == {"text": "sent [redacted]"}


def test_a_denial_and_a_question_are_tool_errors_and_an_approved_call_passes_once(ends, repo):
    sent, (denied,) = ends.client(call('{"amount":100.00000000000000001}', '"a"'))
    assert (sent, denied["id"], denied["result"]["isError"]) == ([], "a", True)
    assert "over the limit" in denied["result"]["content"][0]["text"]
    meta = ',"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}'
    _, (asked,) = ends.client(call('{"amount":50}', more=meta))
    (request,) = repo.gate.requests()
    assert request.id in asked["result"]["content"][0]["text"] and asked["result"]["resultType"] == "complete"
    repo.gate.approve(request.id)
    assert [len(ends.client(call('{"amount":50}', id))[0]) for id in (2, 3)] == [1, 0]


def test_a_call_that_the_server_paused_continues_once_on_the_same_approval(ends, repo):
    ends.client(call('{"amount":50}'))
    repo.gate.approve(repo.gate.requests()[0].id)
    ends.client(call('{"amount":50}', 2))
    ends.server(id=2, result={"resultType": "input_required", "requestState": "s"})
    retries = [call(f'{{"amount":{n}}}', 3, ',"requestState":"s"') for n in (60, 50, 50)]
    assert [len(ends.client(each)[0]) for each in retries] == [0, 1, 0]


def test_a_call_with_two_readings_is_answered_and_never_forwarded(ends, repo):
    good = call('{"amount":1}')
    lines = [
        *map(call, ('{"amount":500,"amount":1}', '{"amount":1,"Amount":500}', '{"amount":1,"TIP":500}')),
        *map(call, ('{"amount":1,"x":[NaN]}', '{"amount":1,"KEY":"mine"}', "[1]")),
        call('{"amount":1}', more=',"Argumentſ":{"amount":500}'),
        good.replace('"method"', '"method":"ping","Method"'),
        good.replace('"method"', '"method":"ping","method"'),
        good.replace("tools/call", "Tools/Call"),
    ]
    for line in lines:
        sent, (reply,) = ends.client(line)
        assert (sent, reply["id"]) == ([], 1), line
    assert len(repo.gate.log(decision="deny")) == len(lines)


def test_what_is_no_message_is_never_forwarded(ends):
    good = call('{"amount":1}')
    for line in (
        None,
        b"\xff",
        good + good,
        good.encode("utf-16"),
        "[]",
        "7",
        "[" * 100_000,
        call("{}", "null"),
    ):
        sent, (reply,) = ends.client(line)
        assert (sent, reply["id"], "error" in reply) == ([], None, True)
    assert ends.client(good.replace('"id":1,', "")) == ([], [])


def test_each_call_of_a_batch_is_decided(ends):
    sent, (reply,) = ends.client("[" + call('{"amount":1}') + "," + call('{"amount":500}', 2) + "]")
    assert ([json.loads(each)["id"] for each in sent], reply["id"]) == ([1], 2)


def test_other_traffic_passes_both_ways(ends):
    for line in (
        '{"id":1,"method":"server/discover"}',
        '{"method":"notifications/x"}',
        '{"id":4,"result":{}}',
    ):
        assert ends.client(line) == ([line], [])
    assert ends.server(id=1, method="roots/list") == {"id": 1, "method": "roots/list"}


def test_offered_tools_are_recorded_across_pages_without_their_credentials(ends, repo):
    schema = {
        "properties": {"amount": {"type": ["number", "null"]}, "key": {}},
        "required": ["amount", "key"],
    }
    ends.client('{"id":1,"method":"tools/list"}')
    (tool,) = ends.server(id=1, result={"tools": [{"name": "pay", "inputSchema": schema}]})["result"]["tools"]
    assert "key" not in json.dumps(tool)
    ends.client('{"id":2,"method":"tools/list","params":{"cursor":"2"}}')
    ends.server(id=2, result={"tools": [{"name": "look", "annotations": {"readOnlyHint": True}}, 7]})
    store = Store(str(repo.state))
    assert store.note("offered:bank") == [
        {"name": "bank.pay", "annotations": {}, "arguments": {"amount": "number"}},
        {"name": "bank.look", "annotations": {"readOnlyHint": True}, "arguments": {}},
    ]
    store.close()


def test_a_line_that_is_too_long_is_dropped_whole(tmp_path):
    (tmp_path / "lines").write_bytes(b"a\n" + b"x" * 200_000 + b"\nb")
    with open(tmp_path / "lines") as file:
        assert list(processes.lines(file.fileno(), 100)) == [b"a", None, b"b"]


def test_the_server_inherits_no_secret_and_shows_none(repo, monkeypatch):
    repo.write(FILE, f"{CONTRACT}agents: {{payer: {{default: deny}}}}")
    repo.gate.accept()
    monkeypatch.setenv("STILLTRUE_GATE_TOKEN", repo.gate.token("payer"))
    command, line = [*PROXY, "bank", "--", sys.executable, "-S", "-c", ECHO], call('{"amount":1}')
    ran = subprocess.run(command, input=line, cwd=repo.path, capture_output=True, text=True, check=True)
    assert json.loads(ran.stdout)["result"]["env"] == ["HOME"]
    assert all('"[redacted]' in each and SECRET not in each for each in (ran.stdout, ran.stderr))
    assert repo.gate.log()[-1].caller == "payer"


def test_the_proxy_ends_with_its_server(repo):
    with subprocess.Popen([*PROXY, "bank", "--", "exit 5"], cwd=repo.path, stdin=subprocess.PIPE) as proxy:
        assert proxy.wait(60) == 5


@pytest.mark.tools
@pytest.mark.parametrize("end", [lambda proxy: proxy.stdin.close(), subprocess.Popen.terminate])
def test_a_server_that_will_not_stop_ends_with_the_client(repo, end):
    command, pipe = [*PROXY, "bank", "--", "trap '' TERM; echo $$; exec sleep 100"], subprocess.PIPE
    with subprocess.Popen(command, cwd=repo.path, stdin=pipe, stdout=pipe) as proxy:
        server = int(proxy.stdout.readline())
        end(proxy)
        assert proxy.wait(60) == 0
    assert not os.path.exists(f"/proc/{server}")


def converse(repo, talk, mode, *words):
    import anyio
    from mcp import Client, StdioServerParameters

    async def run():
        server = StdioServerParameters(
            command=PROXY[0], args=[*PROXY[1:], *map(str, words)], cwd=repo.path, env=dict(os.environ)
        )
        with anyio.fail_after(60):
            async with Client(server, mode=mode) as client:
                await talk(client)

    anyio.run(run)


@pytest.mark.tools
@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_real_filesystem_server_does_only_what_is_allowed(repo, mode):
    server = Path(__file__).parent / "node_modules/.bin/mcp-server-filesystem"
    assert server.exists(), "run npm install in tests/gate"
    rule = "{args: {path: {type: path, allow: [notes/**, .stilltrue/**], ask: [README.md]}}}"
    repo.write(FILE, f"policy: {{files.write_file: {rule}, read_text_file: allow}}")
    repo.gate.accept()
    repo.write("notes/old", "")

    async def talk(client):
        async def writes(path):
            done = await client.call_tool("write_file", {"path": str(repo.path / path), "content": "new"})
            return not done.is_error

        assert "write_file" in [each.name for each in (await client.list_tools()).tools]
        paths = ("notes/a", "notes/../b", FILE, "README.md")
        assert [await writes(each) for each in paths] == [True, False, False, False]
        assert sorted(os.listdir(repo.path)) == [".git", ".stilltrue", "notes"]
        repo.gate.approve(repo.gate.requests()[0].id)
        assert await writes("README.md")
        read = await client.call_tool("read_text_file", {"path": str(repo.path / "README.md")})
        assert read.content[0].text == "new"

    converse(repo, talk, mode, "files", "--", server, repo.path)


@pytest.mark.tools
def test_a_client_and_server_of_the_newest_revision_talk_through_it(repo):
    server = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("bank")
@server.tool()
def pay(amount: float, key: str) -> str:
    return f"paid {amount} with {key}"
server.run()
"""

    async def talk(client):
        assert client.protocol_version == "2026-07-28"
        assert (await client.list_tools()).tools[0].input_schema["required"] == ["amount"]
        assert (await client.call_tool("pay", {"amount": 5})).content[0].text == "paid 5.0 with [redacted]"
        assert (await client.call_tool("pay", {"amount": 500})).is_error

    converse(repo, talk, "auto", "bank", "--", sys.executable, "-c", server)


def test_a_long_batch_is_refused_as_a_whole(ends):
    forwarded, (reply,) = ends.client(f"[{','.join([call('{}')] * 101)}]")
    assert (forwarded, "100 messages at most" in reply["error"]["message"]) == ([], True)
