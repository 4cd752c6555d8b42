"""How the gate takes each host's built-in tools, and those that it does not know, under the starter."""

import json
import os
import shutil

import pytest

from stilltrue import hosts
from stilltrue.errors import InputError
from stilltrue.gate.contract import starter
from stilltrue.git import Checkout
from stilltrue.hooks import run, unknown

FORCE = "git push --force"
PATCH = "*** Begin Patch\n*** Add File: .claude/settings.json\n+{}\n*** End Patch"


@pytest.fixture(autouse=True)
def contract(repo):
    """The scratch home is under /tmp, so the starter's leave to write there is taken out."""
    repo.write(".env", "KEY=1\n")
    text = starter.text().replace(", /tmp, /private/tmp, /var/folders, /private/var/folders]", "]")
    return repo.write(".stilltrue/contract.yaml", text)


@pytest.fixture
def answer(repo):
    def send(host, tool, arguments, without="", **more):
        body = {"session_id": "s", "cwd": str(repo.path), "tool_name": tool, "tool_input": arguments} | more
        body.pop(without, None)
        return run.run(host, "pre-tool", json.dumps(body).encode())

    return send


@pytest.fixture
def decide(answer):
    """Gives the gate's decision, whether or not the host can ask."""

    def decision(*call, **more):
        said = answer(*call, **more)
        return "deny" if "stilltrue denies" in said else "ask" if "needs a person" in said else "allow"

    return decision


@pytest.fixture
def logged(repo):
    return lambda: unknown.notice(Checkout.find(str(repo.path)))


def test_no_tool_is_in_two_of_its_hosts_lists():
    for host in hosts.HOSTS.values():
        names = [*host.tools, *host.listing_tools, *host.fetch_tools, *host.shell_input_tools]
        names += [*host.ungated_tools, *host.named_tools]
        assert len(names) == len(set(names)), host.name


def test_known_tools_are_decided_by_what_they_do_and_are_not_logged(decide, logged):
    calls = [
        ("allow", "claude", "TaskStop", {"task_id": "1"}),
        ("allow", "claude", "StructuredOutput", {"command": FORCE}),
        ("allow", "claude", "Monitor", {"description": "Watch", "command": "tail -f a.log"}),
        ("deny", "claude", "Monitor", {"description": "Watch", "command": FORCE}),
        ("ask", "claude", "Monitor", {"ws": {"url": "wss://example.invalid/x"}}),
        ("allow", "claude", "Monitor", {"ws": {"url": "ws://localhost:3000"}}),
        ("allow", "claude", "LSP", {"operation": "hover", "filePath": "src/pay.py"}),
        ("deny", "claude", "LSP", {"operation": "hover", "filePath": ".env"}),
        ("allow", "claude", "Grep", {"pattern": "src/pay.py", "glob": "src/pay.py", "path": "src"}),
        ("deny", "claude", "SendUserFile", {"files": ["src/pay.py", ".env"]}),
        ("ask", "claude", "Artifact", {"file_path": "src/pay.py"}),
        ("deny", "claude", "Artifact", {"action": "upload_asset", "file_paths": [".env"]}),
        ("ask", "claude", "CronCreate", {"cron": "* * * * *", "prompt": "Deploy"}),
        ("allow", "claude", "ExitWorktree", {"action": "keep"}),
        ("ask", "claude", "ExitWorktree", {"action": "remove"}),
        ("ask", "claude", "Agent", {"prompt": "Look", "isolation": "remote"}),
        ("allow", "codex", "collaborationspawn_agent", {"message": "Look"}),
        ("allow", "codex", "write_stdin", {"session_id": 1}),
        ("allow", "codex", "apply_patch", {"command": PATCH.replace(".claude/", "")}),
        ("allow", "gemini", "update_topic", {"title": "Reading"}),
        ("ask", "gemini", "google_web_search", {"query": "cents"}),
        ("allow", "gemini", "read_many_files", {"include": ["src/pay.py"]}),
        ("allow", "copilot", "str_replace_editor", {"command": "view", "path": ".claude/settings.json"}),
        ("deny", "copilot", "str_replace_editor", {"command": "create", "path": ".claude/settings.json"}),
        ("deny", "copilot", "write_powershell", {"shellId": "a", "input": FORCE}),
        ("allow", "copilot", "Glob", {"pattern": "*.py", "paths": ["src"]}),
        ("allow", "cursor", "List", {"file_path": "src"}),
        ("deny", "cursor", "List", {"file_path": "~/.ssh"}),
        ("allow", "cursor", "Fetch", {"url": "http://localhost"}),
        ("ask", "cursor", "WriteShellStdin", {"shell_id": 1, "chars_length": 9}),
        ("deny", "cursor", "FetchMcpResource", {"uri": "a://b", "download_path": ".cursor/hooks.json"}),
    ]
    assert [(decide(*call), *call) for _, *call in calls] == calls
    assert logged() == ""


def test_in_cursor_a_namesake_of_our_tool_is_gated(decide):
    assert decide("cursor", "MCP:update_task", {"action": "done", "number": 1}) == "allow"
    assert decide("cursor", "MCP:update_task", {"task_id": "7", "text": "Closed"}) == "ask"


def test_the_starter_lets_vs_code_run_tests_and_copilot_read_github(decide):
    assert decide("vscode", "runTests", {"files": ["src/pay.py"]}) == "allow"
    for tool in ("get_job_logs", "list_issues", "search_code", "pull_request_read", "actions_list"):
        assert decide("copilot-cloud", f"github-mcp-server-{tool}", {"repo": "shop"}) == "allow"
    for tool in ("merge_pull_request", "mark_all_notifications_read", "get_secret_scanning_alert"):
        assert decide("copilot-cloud", f"github-mcp-server-{tool}", {"repo": "shop"}) == "ask"


def test_a_harmless_name_is_so_only_for_its_own_host(decide):
    assert decide("claude", "update_topic", {}) == decide("gemini", "Task", {}) == "ask"
    assert decide("cursor", "MCP:Task", {}) == decide("claude", "mcp__jira__Task", {}) == "ask"
    server = {"server_name": "forum", "tool_name": "update_topic"}
    assert decide("gemini", "update_topic", {}, mcp_context=server) == "ask"


@pytest.mark.parametrize(
    ("host", "tool", "arguments"),
    [
        ("claude", "Terminal", {"command": FORCE}),
        ("claude", "Terminal", {"steps": [{"commandLine": FORCE}]}),
        ("claude", "Terminal", {"command": "git", "args": ["push", "--force"]}),
        ("claude", "Terminal", {"cmd": ["cat", "settings.json", "../.env"], "workdir": "src"}),
        ("claude", "Terminal", {"input": FORCE}),
        ("claude", "Terminal", json.dumps({"command": FORCE})),
        ("claude", "Open", {"filePath": ".env"}),
        ("claude", "Open", {"source": ".env"}),
        ("claude", "Open", {"uri": "file:///proc/1/%65nviron"}),
        ("claude", "Patch", {"input": PATCH}),
        ("claude", "Bash", {"command": "", "cmd": FORCE}),
        ("claude", "Bash", {"script": "ls"}),
        ("claude", "Monitor", {"description": "Watch", "run": FORCE}),
        ("claude", "Grep", {"pattern": "KEY", "within": ".env"}),
        ("claude", "Write", {"source_path": "src/pay.py", "to": "b"}),
        ("claude", "Write", {"file_path": "a", "new_path": ".claude/settings.json"}),
        ("codex", "write_stdin", {"session_id": "1", "text": FORCE}),
    ],
)
def test_a_new_tool_or_argument_is_denied_as_its_content_is_and_logged(decide, logged, host, tool, arguments):
    assert decide(host, tool, arguments) == "deny"
    assert f"{host} sent" in logged() and tool in logged()
    assert "push" not in logged() and ".env" not in logged()


def test_a_new_tool_must_pass_the_lists_even_where_the_default_allows(decide, contract):
    contract.write_text("default: allow\npolicy: {write: {deny: [vault]}, fetch: {deny: [evil.test]}}")
    assert decide("claude", "PutFile", {"path": "vault/a"}) == "deny"
    assert decide("claude", "Note", {"input": "Don't $(forget this"}) == "allow"
    assert decide("claude", "ViewFile", {"path": "vault/a"}) == "allow"
    assert decide("claude", "Browse", {"page": "https://evil.test/a"}) == "deny"
    assert decide("claude", "Browse", {"page": "https://docs.test/a"}) == "allow"


def test_prose_that_starts_with_a_program_is_no_command(decide, contract, repo):
    repo.write("vault/a", "")
    contract.write_text("default: ask\npolicy: {Note: allow, shell: {deny: [git push]}}")
    for prose in ("find the user's bug", "git push fails here"):
        assert decide("claude", "Note", {"summary": prose}) == "allow"
    contract.write_text("default: allow\npolicy: {write: {deny: [vault]}}")
    assert decide("claude", "Note", {"summary": "find the user's bug"}) == "allow"
    assert decide("claude", "Wipe", {"path": "vault", "why": "find space"}) == "deny"


def test_a_call_whose_arguments_have_moved_is_denied(decide, logged):
    for tool in ("Monitor", "Grep", "mcp__bank__pay"):
        assert decide("claude", tool, {}, without="tool_input", input={"command": FORCE}) == "deny"
    assert "without tool_input (it has cwd, input, session_id, tool_name)" in logged()


def test_where_claude_puts_no_question_the_answer_is_no_and_names_the_event(repo, answer, logged):
    repo.remember("Pushes go to the next branch")
    for event, is_logged in (("PreSkillShellCommand", False), ("BeforeToolUse", True)):
        said = json.loads(answer("claude", "Bash", {"command": "git push"}, hook_event_name=event))
        assert said["hookSpecificOutput"].items() >= {
            ("hookEventName", event),
            ("permissionDecision", "deny"),
        }
        assert answer("claude", "Bash", {"command": "git add src"}, hook_event_name=event) == ""
        assert (event in logged()) == is_logged


@pytest.mark.filterwarnings("ignore::stilltrue.StilltrueWarning")
def test_doctor_shows_shapes_with_no_contract_until_they_are_old(repo, cli, answer, contract, logged):
    contract.unlink()
    token = "ghp_" + "aB3dE6gH9jK2" * 3
    assert answer("claude", "Teleport", {"where": "Lisbon", "/home/ann": 1, token: 2}) == ""
    run.run("gemini", "stop", b"{no")
    with pytest.raises(InputError):
        run.run("codex", "pre-flight", b"{}")
    (check,) = (
        each for each in json.loads(cli("doctor", "--json").out)["checks"] if each["name"] == "payloads"
    )
    assert check["status"] == "notice"
    assert all(word in check["message"] for word in ("Teleport(?, ", "where", "not JSON", "pre-flight"))
    assert not any(word in check["message"] for word in ("Lisbon", "/ann", token))
    for path in (repo.path / ".git/stilltrue/unknown-payloads").iterdir():
        os.utime(path, (0, 0))
    assert logged() == ""


def test_the_log_is_bounded_and_its_loss_changes_no_decision(repo, decide):
    place = repo.path / ".git/stilltrue/unknown-payloads"
    for number in range(60):
        unknown.log(str(repo.path), "claude", f"the unknown tool T{number}")
    assert len(list(place.iterdir())) == 50
    shutil.rmtree(place), place.write_text("")
    assert decide("claude", "Terminal", {"command": FORCE}) == "deny"


def test_what_the_real_hosts_sent_is_not_logged(request, logged):
    for path in (request.path.parent / "payloads").glob("*/*.json"):
        host = hosts.get(path.parent.name.removesuffix("-pascal"))
        for event in {each for each in host.hook_events.values() if path.stem.startswith(each)}:
            unknown.look_at(host(event, json.loads(path.read_text())), os.getcwd())
    assert logged() == ""


def test_plans_and_notes_may_be_written_and_nothing_beside_them(decide, home, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(home / "codex"))
    (home / ".claude/plans").mkdir(parents=True)
    (home / ".claude/plans/link.md").symlink_to(home / ".bashrc")
    (home / "notes").mkdir()
    (home / ".claude/settings.json").write_text('{"autoMemoryDirectory": "~/notes"}')
    expected = {
        ".claude/plans/fix.md": "allow",
        ".claude/projects/-shop/memory/MEMORY.md": "allow",
        ".gemini/tmp/shop/s/plans/fix.md": "allow",
        ".copilot/session-state/s/plan.md": "allow",
        "codex/memories/MEMORY.md": "allow",
        "notes/MEMORY.md": "allow",
        ".codex/memories/MEMORY.md": "ask",
        ".claude/plans/link.md": "ask",
        ".claude/plans/../CLAUDE.md": "ask",
        ".claude/projects/-shop/s.jsonl": "ask",
        ".copilot/session-state/s/events.jsonl": "ask",
        ".claude/plans/../settings.json": "deny",
    }
    assert {path: decide("claude", "Write", {"file_path": f"{home}/{path}"}) for path in expected} == expected
    commands = ("mkdir -p ~/.claude/plans && echo a > ~/.claude/plans/a.md", "rm -rf ~/.claude/plans")
    assert [decide("claude", "Bash", {"command": each}) for each in commands] == ["allow", "ask"]


@pytest.mark.parametrize(
    ("text", "decision"),
    [
        (starter.first_text(), "allow"),
        ("default: ask\npolicy: {write: {deny: [~/.claude]}}", "deny"),
        ("default: ask\npolicy: {write: {ask: [~/.claude]}}", "ask"),
        ("default: deny", "deny"),
    ],
    ids=["first starter", "denied", "asked", "closed"],
)
def test_a_plan_is_spared_only_the_defaults_question(decide, contract, monkeypatch, text, decision):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", os.path.expanduser("~/.claude"))
    contract.write_text(text.replace("/tmp", "/scratch"))
    assert decide("claude", "Write", {"file_path": "~/.claude/plans/fix.md"}) == decision
