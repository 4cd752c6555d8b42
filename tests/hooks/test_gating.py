"""The gate in each host's pre-tool hook."""

import io
import json
import re
import sys

import pytest

from stilltrue import StilltrueWarning
from stilltrue.hooks import gating, run

CONTRACT = """
default: allow
scope: warn
policy:
  shell: {ask: [git push], deny: [rm -rf]}
  write: {deny: [secrets], ask: [ci.yml]}
  read: {deny: ['**/.env']}
  fetch: {deny: [evil.test]}
  mem.recall: deny
  paid: {default: ask, rate: {max: 1, per: 1h}}
  slow: {args: {text: {pattern: '(a+)+b'}}}
"""


@pytest.fixture(autouse=True)
def contract(repo, monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    return repo.write(".stilltrue/contract.yaml", CONTRACT)


def gate_answer(agent, arguments, tool=None, **changes):
    keys = ("toolName", "toolArgs") if agent.host == "copilot" else ("tool_name", "tool_input")
    given = {keys[1]: arguments} | ({keys[0]: tool} if tool else {})
    answer = agent.fire("pre-tool", **given, **changes)
    said = answer.get("hookSpecificOutput", answer)
    return said.get("permissionDecision", said.get("decision")), said.get(
        "permissionDecisionReason", said.get("reason")
    )


def test_each_host_is_told_no_in_its_own_form_and_yes_by_silence(agent):
    decision, reason = gate_answer(agent, {"command": "ls && rm -fr src"})
    assert (decision, "policy.shell.deny" in reason) == ("deny", True)
    assert agent.fire("pre-tool") == {}


def test_a_host_that_cannot_ask_is_denied_and_its_retry_passes_once_approved(repo, agent):
    decision, reason = gate_answer(agent, {"command": "git push"})
    assert decision == ("ask" if agent.host in ("claude", "copilot") else "deny")
    repo.gate.approve(re.search(r"(?:gate approve|request) (\w+)", reason)[1])
    assert [gate_answer(agent, {"command": "git push", "description": "Again"})[0] for _ in range(2)] == [
        None,
        decision,
    ]


def test_an_approval_to_write_is_for_that_very_text(repo, claude):
    gate_answer(claude, {"file_path": "ci.yml", "content": "safe"}, "Write")
    (request,) = repo.gate.requests()
    assert "safe" in repo.gate.approve(request.id).detail
    assert [
        gate_answer(claude, {"file_path": "ci.yml", "content": text}, "Write")[0] for text in ("evil", "safe")
    ] == ["ask", None]


def test_a_yes_that_must_be_counted_is_not_left_to_the_host(claude):
    assert gate_answer(claude, {}, "paid")[0] == "deny"


PATCH = "*** Begin Patch\n*** Update File: src/pay.py\n*** Move to: secrets/key\n*** End Patch\n"


@pytest.mark.parametrize(
    ("host", "tool", "arguments"),
    [
        ("claude", "Write", {"file_path": "secrets/key"}),
        ("claude", "Write", {}),
        ("claude", "Read", {"file_path": "src/.env"}),
        ("claude", "Grep", {"pattern": "KEY", "path": ".env"}),
        ("claude", "WebFetch", {"url": "https://evil.test"}),
        ("claude", "mcp__mem__recall", {}),
        ("claude", "mcp__files__write_file", {"path": ".claude/settings.json"}),
        ("codex", "apply_patch", {"command": PATCH}),
        ("codex", "apply_patch", {"command": PATCH.replace("*** Move to", "  *** Add File")}),
        ("codex", "Bash", {"command": ["rm", "-rf", "src"]}),
        ("codex", "Bash", {"command": "echo x > key", "workdir": "secrets"}),
        ("codex", "write_stdin", {"chars": "rm -rf src\n"}),
        ("copilot", "apply_patch", PATCH),
        ("copilot", "create", '{"path": "secrets/key"}'),
        ("copilot", "mem-recall", {}),
        ("gemini", "replace", {"file_path": ".gemini/settings.json"}),
        ("gemini", "web_fetch", {"prompt": "Compare https://docs.test and (https://evil.test/x)."}),
        ("gemini", "mcp_mem_recall", {}),
    ],
)
def test_tools_are_mapped_to_actions(session, host, tool, arguments):
    assert gate_answer(session(host), arguments, tool)[0] == "deny"


def test_cursor_and_claudes_hooks_under_copilot(repo, session):
    call = {"tool_name": "Shell", "tool_input": {"command": "git push"}, "cursor_version": "3"}
    assert session("cursor").send("pre-tool", call)["permission"] == "deny"
    copilot = session("copilot")
    body = copilot.payload("pre-tool", "copilot-pascal", tool_input={"command": "rm -rf src"})
    assert copilot.send("pre-tool", body, to="claude")["hookSpecificOutput"]["permissionDecision"] == "deny"


def test_bookkeeping_is_no_action(claude, contract):
    contract.write_text("default: deny")
    assert [
        gate_answer(claude, {}, tool)[0] for tool in ("TodoWrite", "mcp__stilltrue__recall", "Other")
    ] == [
        None,
        None,
        "deny",
    ]


def test_it_holds_with_memory_off_broken_settings_or_in_another_repository(repo, claude, tmp_path):
    repo.git("init", "-q", "inner"), repo.configure("memory: [")
    for folder in (repo.path, repo.path / "inner", tmp_path):
        assert gate_answer(claude, {"command": "rm -rf src"}, cwd=str(folder))[0] == "deny"
    repo.configure(""), repo.memory.opt_out()
    assert gate_answer(claude, {"command": "rm -rf src"})[0] == "deny"


def test_it_holds_without_its_file_until_a_person_lifts_it(repo, claude, contract):
    claude.fire("pre-tool"), contract.unlink()
    assert gate_answer(claude, {"command": "rm -rf src"})[0] == "deny"
    repo.gate.accept()
    assert gate_answer(claude, {"command": "rm -rf src"})[0] is None


def test_a_warning_reaches_the_agent(repo, agent):
    repo.tasks.start("pay", goal="Cents", scope=["src", ".stilltrue"])
    # Gemini takes no context before a tool, and hears of it as drift afterwards.
    assert ("Warning: a.md is outside the scope" in agent.shell("echo x > a.md")) == (agent.host != "gemini")
    assert "tool_input" not in str(agent.fire("pre-tool", tool_input={"command": "echo x > a.md"}))


@pytest.mark.filterwarnings("ignore::stilltrue.StilltrueWarning")
@pytest.mark.parametrize("data", [b"{no", b"{}", b'{"tool_name": 3}'])
def test_a_bad_payload_is_denied(data):
    assert '"deny"' in run.run("claude", "pre-tool", data)


def test_an_internal_error_or_the_deadline_denies(claude, cli, monkeypatch):
    monkeypatch.setattr(gating, "DEADLINE_SECONDS", 0.2)
    assert "did not decide within" in gate_answer(claude, {"text": "a" * 99}, "slow")[1]
    monkeypatch.setattr(gating, "DEADLINE_SECONDS", 60)
    monkeypatch.setattr("stilltrue.shell.effects", lambda *_: 1 / 0)
    assert gate_answer(claude, {"command": "ls"})[0] == "deny"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"{}")))
    assert cli("hook", "unheard-of", "pre-tool").status == 2


@pytest.mark.filterwarnings("ignore:not sharing")
def test_an_edited_config_is_not_enough_to_share(repo, team, claude, fact):
    claude.fire("pre-tool"), repo.configure("share: {auto: true}"), claude.fire("session-end")
    assert "memory" not in team.origin.git("branch")


def test_powershell_is_read_by_its_own_syntax(claude):
    commands = ("git status", r"echo x > secrets\a")
    assert [gate_answer(claude, {"command": each}, "PowerShell")[0] for each in commands] == [None, "deny"]


def test_an_mcp_tool_named_fetch_must_pass_the_lists_for_fetch(claude):
    assert gate_answer(claude, {"url": "https://evil.test"}, "mcp__fetch__fetch")[0] == "deny"


def test_a_payload_that_is_too_large_to_judge_is_denied_with_the_limit(claude):
    assert "over 500 characters" in gate_answer(claude, {}, "a-" * 300)[1]
    assert "over 1,000 files" in gate_answer(claude, {"paths": list(map(str, range(1001)))}, "Read")[1]


def test_a_shell_call_whose_command_cannot_be_found_is_denied(claude):
    assert [gate_answer(claude, each)[0] for each in (None, 1, ["rm", "-rf", "a"])] == ["deny"] * 3


def test_another_branchs_config_is_not_enough_to_share(repo, team, claude, fact):
    repo.remove(".stilltrue/contract.yaml"), repo.git("switch", "-qc", "theirs")
    repo.configure("share: {auto: true}"), repo.commit()
    with pytest.warns(StilltrueWarning, match="nobody has accepted"):
        claude.fire("session-end")
    assert team.BRANCH not in team.origin.git("branch")
    repo.gate.accept()
    claude.fire("session-end")
    assert team.BRANCH in team.origin.git("branch")


@pytest.mark.parametrize("names_its_folder", [True, False])
@pytest.mark.posix
def test_it_holds_when_the_hooks_working_folder_has_been_deleted(repo, claude, monkeypatch, names_its_folder):
    gone = repo.path / "build"
    gone.mkdir()
    monkeypatch.chdir(gone)
    monkeypatch.setenv("PWD", str(gone))
    gone.rmdir()
    folder = repo.path if names_its_folder else gone
    assert gate_answer(claude, {"command": "rm -rf src"}, cwd=str(folder))[0] == "deny"


@pytest.mark.parametrize(("entries", "expected"), [("", "deny"), ("  vscode: {default: allow}\n", "allow")])
def test_an_entry_for_copilot_restricts_vs_code_unless_that_has_its_own(repo, entries, expected):
    copilot = "  copilot: {policy: {shell: {deny: [ls]}}}\n"
    repo.write(".stilltrue/contract.yaml", f"default: allow\nagents:\n{copilot}{entries}")
    payload = {"session_id": "s", "cwd": str(repo.path), "timestamp": "2026-01-01T00:00:00Z"}
    payload |= {
        "hook_event_name": "PreToolUse",
        "tool_name": "run_in_terminal",
        "tool_input": {"command": "ls"},
    }
    answer = run.run("copilot", "pre-tool", json.dumps(payload).encode())
    assert ("deny" if "deny" in answer else "allow") == expected
