"""The real server process, over real pipes. Each start costs a second, so each test checks several things."""

import json
import os
import select
import subprocess
import sys
from contextlib import contextmanager

import anyio
import pytest
from mcp import Client, Implementation, StdioServerParameters

pytestmark = pytest.mark.slow

COMMAND = [sys.executable, "-m", "stilltrue", "mcp"]
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "x", "version": "1"}}
ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}
PATIENCE = 60


def converse(talk, folder, name, mode, *options):
    server = StdioServerParameters(
        command=COMMAND[0], args=[*COMMAND[1:], *options], cwd=folder, env=dict(os.environ)
    )

    async def run():
        with anyio.fail_after(PATIENCE):
            async with Client(
                server, client_info=Implementation(name=name, version="1"), mode=mode
            ) as client:
                await talk(client)

    anyio.run(run)


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    (content,) = result.content
    return f"failed: {content.text}" if result.is_error else content.text


@contextmanager
def started(command, folder):
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0) as process:
        try:
            yield process
        finally:
            process.kill()


def send(process, method, **params):
    request = {"jsonrpc": "2.0", "id": os.urandom(2).hex(), "method": method, "params": params}
    process.stdin.write(f"{json.dumps(request)}\n".encode())


def ask(process, method, **params):
    send(process, method, **params)
    return process.stdout.readline()


def test_a_fact_stored_by_one_client_is_recalled_by_another_on_either_revision(repo):
    repo.write("src/pay.py", "TIMEOUT = 30\n")

    async def as_claude(client):
        assert client.protocol_version == "2026-07-28"
        assert "recall" in client.instructions
        tools = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
        assert list(tools)[:5] == ["recall", "remember", "update_memory", "brief", "read_output"]
        assert [name for name in tools if tools[name].read_only_hint] == ["recall", "brief", "read_output"]
        assert [name for name in tools if tools[name].destructive_hint] == ["update_memory", "check_task"]
        await call(client, "remember", text="Charges time out à 30 s", citations=["pay.py::TIMEOUT"])
        assert (await call(client, "remember", fact="a")).startswith("failed: 'fact' is not an argument")

    async def as_gemini(client):
        assert client.protocol_version == "2025-11-25"
        assert "time out à 30 s\n          fact by claude" in await call(client, "recall", query="charges")
        assert "fact by gemini" in await call(client, "remember", text="Refunds are manual")
        repo.configure("memory: {enabled: false}")
        assert "memory is off" in await call(client, "recall", query="charges")

    converse(as_claude, repo.path / "src", "claude-code", "auto")
    converse(as_gemini, repo.path, "gemini-cli-mcp-client", "legacy")


def test_outside_a_repository_it_explains_until_there_is_one(make_repo, monkeypatch):
    monkeypatch.setenv("STILLTRUE_AGENT", "outranked")
    folder = make_repo("plain", init=False)
    folder.path.mkdir()

    async def talk(client):
        assert "start the agent in a repository" in await call(client, "recall", query="charges")
        folder.git("init", "-q")
        assert "fact by reviewer" in await call(client, "remember", text="Refunds are manual")

    converse(talk, folder.path, "claude-code", "auto", "--agent", "reviewer", "--tools", "memory")


def test_the_tool_list_is_small_and_closing_input_ends_it_in_the_middle_of_a_call(
    repo, tmp_path, monkeypatch
):
    # This git stops at a named pipe, so the call cannot finish while the test holds that open.
    os.mkfifo(gate := tmp_path / "gate")
    (tmp_path / "git").write_text(f"#!/bin/sh\nread line < '{gate}'\n")
    (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    with started(COMMAND, repo.path) as server:
        assert len(ask(server, "tools/list", _meta=ENVELOPE)) <= 5000
        server.stdin.write(b"not json\n")
        send(server, "tools/call", name="remember", arguments={"text": "Refunds are manual"}, _meta=ENVELOPE)
        with gate.open("w"):
            rest, _ = server.communicate(timeout=PATIENCE)
    assert server.returncode == 0
    assert all(json.loads(line)["jsonrpc"] == "2.0" for line in rest.splitlines())
    assert not repo.texts()


def test_it_ends_when_its_parent_is_killed_although_input_stays_open(repo, monkeypatch):
    monkeypatch.setenv("STILLTRUE_AGENT", "nightly")
    parent = [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])", *COMMAND]
    with started(parent, repo.path) as client:
        ask(client, "initialize", **HELLO)
        assert b"fact by nightly" in ask(client, "tools/call", name="remember", arguments={"text": "Refunds"})
        client.kill()
        assert select.select([client.stdout], [], [], PATIENCE)[0]
        assert client.stdout.read() == b""
