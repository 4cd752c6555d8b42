"""A hook never blocks the agent, and with memory off it does nothing at all."""

import io
import json
import subprocess
import sys

import pytest


@pytest.fixture
def hook(cli, monkeypatch):
    def run(data, *args):
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        ran = cli("hook", *args)
        assert ran.status == 0
        return ran

    return run


@pytest.mark.parametrize(
    "data", [b"", b"{no", b"[]", b"\xff\xfe", b"[" * 100_000, {"prompt": 3}, {"cwd": []}, {"session_id": {}}]
)
def test_a_bad_payload_is_logged(repo, hook, data):
    ran = hook(data, "claude", "user-prompt")
    (use,) = repo.context.stats().hosts
    assert (ran.out, use.errors) == ("", 1)
    assert use.last_error in ran.err
    assert "unexpected" not in ran.err


@pytest.mark.parametrize("host", ["claude", "copilot", "codex", "gemini", "cursor"])
@pytest.mark.parametrize("odd", [None, 3, "text", [None], {"command": [1], "path": {}, "content": 1}])
def test_odd_arguments_and_results_are_passed_over(hook, host, odd):
    tool = {"copilot": "bash", "gemini": "run_shell_command"}.get(host, "Bash")
    keys = ("tool_input", "tool_response", "toolResult", "tool_output")
    assert hook({"tool_name": tool, **dict.fromkeys(keys, odd)}, host, "post-tool").err == ""


@pytest.mark.parametrize(
    "args", [(), ("claude",), ("vim", "stop"), ("claude", "soon"), ("claude", "stop", "-x")]
)
def test_bad_usage_is_explained_and_is_no_denial(hook, args):
    assert "claude" in (err := hook({}, *args).err) or "session-start" in err


def test_a_payload_with_a_byte_order_mark_is_read(hook, rule):
    assert rule in hook(b"\xef\xbb\xbf{}", "claude", "session-start").out


def test_outside_a_repository_nothing_happens(hook, tmp_path):
    ran = hook({"cwd": str(tmp_path)}, "claude", "session-start")
    assert (ran.out, "not in a git repository" in ran.err) == ("", True)


def test_broken_settings_are_logged(repo, hook, rule):
    repo.configure("memory: [")
    assert "config.yaml" in hook({}, "claude", "session-start").err
    repo.configure("")
    assert "config.yaml" in repo.context.stats().hosts[0].last_error


@pytest.mark.parametrize("name", ["hooks.db", "parsed.json"])
def test_damaged_records_of_hooks_are_replaced(repo, session, rule, name):
    repo.configure("context: {start_tokens: 500}")
    session().start()
    (repo.state / name).write_bytes(b"rubbish " * 2000)
    assert rule in session().start()


def test_an_unknown_setting_is_named_each_time_and_silences_nothing(repo, hook, rule):
    repo.configure("context: {subagent_tokens: 400}")
    for id in ("parsed", "cached"):
        ran = hook({"session_id": id}, "claude", "session-start")
        assert rule in ran.json["hookSpecificOutput"]["additionalContext"]
        assert "ignoring 'context.subagent_tokens'" in ran.err


def test_changed_settings_apply_at_once(repo, session, rule):
    repo.configure("context: {start_tokens: 500}")
    assert session().start()
    repo.configure("context: {start_tokens: 001}")
    assert session().start() == ""


@pytest.mark.parametrize("opt_out", [False, True])
def test_with_memory_off_nothing_is_read_or_written(repo, agent, hook, rule, fact, opt_out):
    def files():
        return {path: path.read_bytes() for path in repo.state.rglob("*") if path.is_file()}

    repo.memory.opt_out() if opt_out else repo.configure("memory: {enabled: false}")
    repo.close()
    before = files()
    said = agent.start() + agent.prompt("No, card charges") + agent.shell("cat src/pay.py", "x\n" * 20_000)
    assert said + agent.stop() + hook(b"{no", agent.host, "stop").out == ""
    assert files() == before


def test_the_records_hold_no_prompt_and_no_memory(repo, claude, fact):
    claude.prompt("No, zebras: why do card charges time out?")
    claude.shell("curl -H 'Authorization: Bearer hunter2' localhost", "", 1)
    stored = (repo.state / "hooks.db").read_bytes()
    assert [word in stored for word in (fact.encode(), b"zebras", b"thirty", b"hunter2")] == [True] + [
        False
    ] * 3


def test_a_hook_loads_no_parser_and_starts_no_process(repo, claude, fact):
    repo.configure("context: {file_tokens: 200}")
    claude.start()
    script = "import sys, stilltrue.cli as c; c.main(['hook', 'claude', 'pre-tool']); print(*sys.modules)"
    body = json.dumps(claude.payload("pre-tool", session_id="new", tool_input={"command": "cat src/pay.py"}))
    answer, loaded = subprocess.check_output(
        [sys.executable, "-c", script], input=body, text=True
    ).splitlines()
    assert "thirty seconds" in answer
    heavy = {"argparse", "dataclasses", "mcp", "subprocess", "tree_sitter", "yaml_rs", "stilltrue.screen"}
    heavy |= {"stilltrue.context.stale", "stilltrue.memory.packets"}
    assert not heavy & set(loaded.split())


def test_no_record_on_a_hooks_path_has_an_annotation_that_must_be_compiled():
    # The first call of `compile` costs a process over a millisecond.
    script = "import typing; typing.compile = None; import stilltrue.context.respond, stilltrue.gate.decide"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_trouble_with_git_denies_nothing_where_there_is_no_contract(repo, team, claude):
    repo.write(".git/refs/remotes/origin/main", "1" * 40)
    assert claude.fire("pre-tool") == {}
