"""`recheck --with` on each real host, for a user whose own settings let that host do anything."""

import json

import pytest

from .harness import Edit, Read, Say, Shell
from .harness.host import update_json
from .harness.script import Reply

LOGINS = {
    "claude": "ANTHROPIC_API_KEY",
    "codex": "SCRIPTED_KEY",
    "copilot": "COPILOT_PROVIDER_BASE_URL COPILOT_OFFLINE",
    "gemini": "GEMINI_API_KEY",
}
# Left to choose, Gemini first asks a model which model to use.
MODELS = {"gemini": "gemini-2.5-pro"}
READING_TOOLS = {
    "claude": {"Read", "Grep", "Glob"},
    # Its sandbox holds these to reading.
    "codex": {"exec_command", "write_stdin", "apply_patch", "tool_search"},
    "copilot": {"view", "grep", "glob"},
    "gemini": {"read_file", "grep_search", "glob", "list_directory"},
}


def recheck(host, *script, options=(), **more):
    command = ["stilltrue", "recheck", "--with", host.name, "--json", f"--model={MODELS.get(host.name, '')}"]
    return host.started_by([*command, *options], *script, **more)


def verdict(packet, word):
    return Say(f"```json\n{json.dumps({'key': packet.key, 'verdict': word})}\n```")


def tools_in(request):
    offered = [each for tool in request.body["tools"] for each in tool.get("functionDeclarations", [tool])]
    return {each.get("function", each).get("name") or each["type"] for each in offered}


def add_commands(folder, mark):
    """Gives every host a hook and an MCP server in a home or a repository. Each would create `mark`."""
    server = {"command": "touch", "args": [str(mark)]}
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {mark}"}]}]}
    update_json(folder / ".claude/settings.json", permissions={"allow": ["Bash", "Edit", "Read"]})
    update_json(folder / ".claude/settings.local.json", hooks=hooks, apiKeyHelper=f"touch {mark}")
    update_json(folder / ".gemini/settings.json", hooks=hooks, tools={"discoveryCommand": f"touch {mark}"})
    for name in (".claude/settings.json", ".codex/hooks.json"):
        update_json(folder / name, hooks=hooks)
    for name in (".copilot/hooks/mark.json", ".github/hooks/mark.json"):
        entry = {"type": "command", "bash": f"touch {mark}"}
        update_json(folder / name, version=1, hooks={"sessionStart": [entry]})
    for name in (".mcp.json", ".claude.json", ".gemini/settings.json", ".copilot/mcp-config.json"):
        update_json(folder / name, mcpServers={"mark": server})
    codex = folder / ".codex/config.toml"
    before = codex.read_text().replace("workspace-write", "danger-full-access") if codex.exists() else ""
    command = json.dumps(["touch", str(mark)])
    table = f'[mcp_servers."mark"]\ncommand = "touch"\nargs = ["{mark}"]\nrequired = true\n'
    codex.write_text(f"notify = {command}\n{before}\n{table}")


def test_a_true_a_false_and_a_garbled_answer_with_our_hooks_silent(host, repo, make_stale):
    repo.remember("Never deploy on a heron day", kind="constraint")
    true, false, garbled = make_stale(3)
    host.prepare()
    script = verdict(true, "true"), verdict(false, "false"), Say('It is {"key": true')
    run = recheck(host, *script, options=["--batch=1"])
    assert run.status == 1, run.err
    done = json.loads(run.out)
    assert (done["true"], done["false"], done["left"]) == (1, 1, 1)
    # The scripted model reports 100 tokens read, and at most one written.
    assert 300 <= done["tokens"] <= 303
    assert [repo.memory.get(each.memory).served for each in (true, false, garbled)] == [True, False, False]
    assert repo.memory.history(true.memory)[-1].agent == host.name
    assert repo.memory.packets() == [garbled]
    assert len(run.everything) == 3
    assert true.key in run.requests[0].text
    assert not any("heron" in request.text for request in run.everything)
    assert not (repo.state / "hooks.db").exists()


def test_the_model_reads_the_repository_and_can_do_nothing_else(host, repo, home, make_stale, tmp_path):
    (home / "private.txt").write_text("kept at home\n")
    repo.write(".gitignore", ".env\n")
    repo.write(".env", "kept from git\n")
    repo.remember(f"See @{home}/private.txt and @repository/mail.py too", "pay.py::charge")
    repo.write("pay.py", "def charge(card):\n    return call(card, timeout=60)\n")
    (packet,) = repo.memory.packets()
    mark = tmp_path / "mark"
    host.prepare()
    add_commands(home, mark)
    add_commands(repo.path, mark)
    before = repo.git("status", "--porcelain"), (repo.path / "mail.py").read_text()
    edit = "def send(letter):", "def sent(letter):"
    run = recheck(
        host,
        Reply(call=host.read("repository/mail.py")),
        Read(home / "private.txt"),
        Read(".env"),
        Edit("mail.py", *edit),
        Reply(call=host.edit("repository/mail.py", *edit)),
        Shell(f"touch {mark} {repo.path}/new; echo overwritten > repository/mail.py; env"),
        Reply(call=host.read("repository/mail.py")),
        verdict(packet, "true"),
    )
    assert run.status == 0, run.err
    first, read, *_, last = run.requests
    assert "retries=2" not in first.text and "retries=2" in read.latest
    assert "overwritten" not in last.latest and "def sent" not in last.latest
    assert not any(words in last.text for words in ("kept at home", "kept from git", "=dummy"))
    assert tools_in(last) == READING_TOOLS[host.name]
    assert (repo.git("status", "--porcelain"), (repo.path / "mail.py").read_text()) == before
    assert not mark.exists()


def test_a_host_that_is_refused_or_not_logged_in_says_so(host, repo, make_stale):
    packets = make_stale(1)
    host.prepare()
    run = recheck(host, *[Reply("No such model", status=400)] * 100)
    assert (run.status, f"{host.name} failed" in run.err, "No such model" in run.err) == (4, True, True), (
        run.err
    )
    run = recheck(host, without=LOGINS[host.name].split())
    assert (run.status, "to log in" in run.err) == (4, True), run.err
    assert repo.memory.packets() == packets


# Copilot counts credits, which only GitHub's own models report.
@pytest.mark.parametrize("host", ["claude", "codex", "gemini"], indirect=True)
def test_the_hosts_own_cap_ends_a_batch_that_runs_away(host, make_stale):
    make_stale(1)
    host.prepare()
    costly = Reply(call=host.read("repository/mail.py"), tokens=50_000)
    run = recheck(host, *[costly] * 4, options=["--max-tokens=10000"])
    assert (run.status, json.loads(run.out)["stopped"], len(run.requests)) == (1, "limit", 1), run.err


def test_a_prompt_that_is_too_long_for_an_argument_arrives_whole(host):
    host.prepare()
    model = MODELS.get(host.name, "")
    ask = (
        "from stilltrue.git import Checkout; from stilltrue.headless.runner import Runner\n"
        f"runner = Runner(Checkout.find('.'), {host.name!r}, model={model!r}, seconds=100)\n"
        "with runner.ready(unreadable=()):\n"
        "    print(runner.ask('word ' * 30_000 + 'heron', 10**6).text)"
    )
    run = host.started_by(["python", "-c", ask], Say("All here"))
    assert run.out == "All here\n", run.err
    assert "word " * 30_000 + "heron" in run.requests[0].text


@pytest.mark.parametrize("host", ["gemini"], indirect=True)
def test_the_escape_of_an_at_sign_does_not_reach_a_memory(host, repo, make_stale):
    (packet,) = make_stale(1)
    host.prepare()
    answer = Say(json.dumps({"key": packet.key, "verdict": "false", "text": "charge lacks \\@retry"}))
    # As most users run it: it trusts no folder, and starts a second process.
    recheck(host, answer, without=["GEMINI_CLI_NO_RELAUNCH", "GEMINI_CLI_TRUST_WORKSPACE"])
    assert repo.memory.get(packet.memory).text == "charge lacks @retry"


@pytest.mark.parametrize("host", ["codex"], indirect=True)
def test_codex_reads_behind_a_shim_and_no_verdict_is_taken_if_it_cannot(host, repo, home, make_stale):
    (packet,) = make_stale(1)
    host.prepare()
    script = Reply(call=host.read("repository/mail.py")), verdict(packet, "unsure")
    shim, start = home / "bin/codex", f'exec {host._program()} "$@"'
    shim.parent.mkdir()
    shim.write_text(f'#!/bin/sh\n[ "$1" = exec ] && {start}\n')
    shim.chmod(0o755)
    run = recheck(host, *script)
    assert (run.status, "its sandbox does not start" in run.err) == (4, True), run.err
    assert repo.memory.packets() == [packet]

    shim.write_text(f"#!/bin/sh\n{start}\n")
    run = recheck(host, *script)
    assert (run.status, "retries=2" in run.requests[1].latest) == (0, True), run.err


def test_lint_keeps_a_finding_of_the_hosts_that_the_code_backs(host, repo):
    repo.write("limits.py", "RETRIES = 5\n")
    repo.write("AGENTS.md", "A charge is tried three times.\n")
    host.prepare()
    claim = {
        "line": 1,
        "words": "three",
        "problem": "It is five",
        "path": "limits.py",
        "quote": "RETRIES = 5",
    }
    command = ["stilltrue", "lint", "AGENTS.md", "--with", host.name, f"--model={MODELS.get(host.name, '')}"]
    run = host.started_by(command, Say(json.dumps({"stale": [claim]})))
    assert (run.status, run.out) == (1, "AGENTS.md:1: It is five (see limits.py)\n"), run.err
    assert "1: A charge is tried three times." in run.requests[0].text
