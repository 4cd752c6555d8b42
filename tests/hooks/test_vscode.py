"""VS Code's agent. Its payloads are built as its source builds them, since it cannot be run here."""

import json
import uuid

import pytest

from stilltrue import acting
from stilltrue.hooks import run
from stilltrue.hosts.vscode import VSCode
from stilltrue.mcp.calls import agent_of

NAMES = {event: name for name, event in VSCode.hook_events.items()}
CHARGE, REFUND = "Card charges time out after thirty seconds", "A refund is never partial"
CONTRACT = """
default: ask
policy:
  shell: {allow: [ls, git diff, git ls-files, xargs, cat], deny: [git push --force]}
  read: {allow: ["/**"], deny: ["**/.env"]}
  write: {allow: ["**"], deny: [secrets]}
  fetch: {allow: [docs.test], deny: [evil.test]}
  company-ticket-tracker.delete_ticket: deny
  github.delete_repository: deny
  runTests: allow
"""


class Editor:
    def __init__(self, repo):
        self.repo, self.id = repo, str(uuid.uuid4())

    def fire(self, event, to="copilot", **fields):
        common = {"timestamp": "2026-01-01T00:00:00.000Z", "hook_event_name": NAMES[event]}
        body = common | {"session_id": self.id, "cwd": str(self.repo.path)} | fields
        text = json.dumps(body).replace("file:///REPO", self.repo.path.as_uri())
        data = text.replace("/REPO", json.dumps(str(self.repo.path))[1:-1]).encode()
        with_form = json.loads(run.run(to, event, data) or "{}").get("hookSpecificOutput", {})
        assert with_form.get("hookEventName", NAMES[event]) == NAMES[event]
        return with_form

    def said(self, event, **fields):
        return self.fire(event, **fields).get("additionalContext", "")

    def call(self, tool, event="pre-tool", response="", **arguments):
        result = {"tool_response": response} if event == "post-tool" else {}
        return self.fire(event, tool_name=tool, tool_input=arguments, tool_use_id="call__vscode-1", **result)

    def told(self, tool, event="pre-tool", **arguments):
        return self.call(tool, event, **arguments).get("additionalContext", "")


@pytest.fixture
def editor(repo):
    return Editor(repo)


@pytest.fixture
def facts(repo, editor):
    repo.remember(CHARGE, "src/pay.py::charge")
    repo.remember(REFUND, "src/pay.py::refund")
    editor.fire("session-start", source="new")


@pytest.fixture
def gated(repo):
    repo.write(".stilltrue/contract.yaml", CONTRACT)
    repo.write(".env", "STRIPE_MODE=a+b\n")
    repo.write(".vscode/mcp.json", '{"servers": {"company-ticket-tracker": {}, /* ours */ "github": {}}}')


def replacement(path):
    return {"filePath": path, "oldString": "timeout=30", "newString": "timeout=45"}


CALLS = [
    ("deny", "run_in_terminal", {"command": "git push --force", "explanation": "Push", "goal": "Push"}),
    ("deny", "send_to_terminal", {"id": "1", "command": "git push --force"}),
    ("deny", "create_and_run_task", {"task": {"command": "git", "args": ["push", "--force"]}}),
    ("", "create_and_run_task", {"workspaceFolder": "/REPO", "task": {"label": "List", "command": "ls"}}),
    ("", "read_file", {"filePath": "/REPO/src/pay.py", "startLine": 1, "endLine": 2}),
    ("deny", "read_file", {"filePath": "file:///REPO/%2Eenv"}),
    ("deny", "view_image", {"filePath": "/REPO/.env"}),
    ("", "list_dir", {"path": "/REPO/src"}),
    ("", "grep_search", {"query": "charge", "isRegexp": False}),
    ("deny", "grep_search", {"query": "stripe_mode", "isRegexp": False}),
    ("deny", "grep_search", {"query": "=a+b", "isRegexp": True}),
    ("", "grep_search", {"query": "stripe_mode", "includePattern": "**/src/**"}),
    ("", "grep_search", {"query": "stripe_mode", "includePattern": "/REPO/src/**"}),
    ("deny", "grep_search", {"query": "stripe_mode", "includePattern": "/REPO/.env"}),
    ("deny", "semantic_search", {"query": "which stripe mode is set"}),
    ("deny", "get_changed_files", {}),
    ("", "replace_string_in_file", replacement("/REPO/src/pay.py")),
    ("deny", "multi_replace_string_in_file", {"replacements": list(map(replacement, ("a.py", "secrets/b")))}),
    ("deny", "apply_patch", {"input": "*** Begin Patch\n*** Add File: /REPO/secrets/a\n+x\n*** End Patch"}),
    ("deny", "insert_edit_into_file", {"filePath": "/REPO/secrets/a", "code": "x"}),
    ("deny", "edit_notebook_file", {"filePath": "/REPO/secrets/a.ipynb", "editType": "delete"}),
    ("deny", "create_directory", {"dirPath": "/REPO/secrets/more"}),
    ("deny", "vscode_renameSymbol", {"filePath": "secrets/a.py", "symbol": "a", "newName": "b"}),
    ("deny", "create_file", {"filePath": "/REPO/.vscode/settings.json", "content": "{}"}),
    ("deny", "create_file", {"filePath": "/REPO/home/.config/Code/User/settings.json", "content": ""}),
    ("", "fetch_webpage", {"urls": ["https://docs.test/a"], "query": "a"}),
    ("deny", "fetch_webpage", {"urls": ["https://docs.test/a", "https://evil.test/"]}),
    ("deny", "fetch_webpage", {"urls": ["https://docs.test/a", "file:///REPO/.env"]}),
    ("deny", "open_browser_page", {"url": "https://evil.test/"}),
    ("deny", "open_browser_page", {"url": "file:///REPO/.env"}),
    ("", "navigate_page", {"pageId": "1", "type": "back"}),
    ("ask", "run_playwright_code", {"pageId": "1", "code": "await page.click('a')"}),
    ("ask", "run_vscode_command", {"commandId": "git.pushForce", "name": "Push"}),
    ("ask", "run_task", {"workspaceFolder": "/REPO", "id": "shell: deploy"}),
    ("", "runTests", {"files": ["/REPO/src/pay.py"]}),
    ("", "runSubagent", {"prompt": "Look", "description": "Look"}),
    ("", "memory", {"command": "create", "path": "/memories/session/plan.md", "file_text": "Plan"}),
    ("", "activate_notebook_tools", {}),
    ("", "mcp_stilltrue2_recall", {"query": "card"}),
    ("deny", "mcp_company-ticke_delete_ticket", {"id": 1}),
    ("deny", "mcp_github_mcp_se_delete_repository", {"name": "shop"}),
    ("ask", "mcp_github_mcp_se_get_me", {}),
]


@pytest.mark.parametrize(("expected", "tool", "arguments"), CALLS)
def test_the_gate_decides_each_tool_by_what_it_does(editor, gated, expected, tool, arguments):
    assert editor.call(tool, **arguments).get("permissionDecision", "") == expected


TASKS = """{"version": "2.0.0", "tasks": [ // See the manual.
  {"label": "list", "type": "shell", "command": "ls", "args": ["${workspaceFolder}/src"]},
  {"label": "push", "type": "process", "command": "git", "args": ["push", {"value": "--force"}]},
  {"label": "release", "dependsOn": ["list", "release", "push"]},
  {"label": "show", "type": "shell", "command": "cat ../.env", "options": {"cwd": "${workspaceFolder}/src"}},
  {"label": "clean", "type": "shell", "command": "ls > a", "options": {"cwd": "secrets"}},
  {"label": "bundle", "type": "gulp", "task": "bundle", "dependsOn": "list"},
  {"label": "wrapped", "type": "shell", "command": "ls",
   "options": {"shell": {"executable": "bash", "args": ["-c", "git push --force"]}}},
  {"type": "npm", "script": "ship"},
]}"""


def test_a_saved_task_is_decided_by_its_commands(repo, editor, gated):
    repo.write(".vscode/tasks.json", TASKS)
    repo.write("secrets/a", "")
    expected = {"shell: list": "", "bundle": "ask", "shell: missing": "ask"}
    expected |= dict.fromkeys(("process: push", "release", "shell: show", "shell: clean", "wrapped"), "deny")
    answers = {id: editor.call("run_task", workspaceFolder="/REPO", id=id) for id in expected}
    assert {id: each.get("permissionDecision", "") for id, each in answers.items()} == expected
    assert "npm run ship" in str(editor.call("run_task", workspaceFolder="/REPO", id="npm: ship"))


def test_a_saved_tasks_folder_stays_one_word(repo, editor, gated):
    task = {"label": "a", "command": "touch", "args": ["${workspaceFolder}/../secrets/a"]}
    repo.write("my app/.vscode/tasks.json", json.dumps({"tasks": [task]}))
    assert editor.call("run_task", workspaceFolder="/REPO/my app", id="a")["permissionDecision"] == "deny"


def test_a_payload_that_cannot_be_read_is_denied_in_the_form_that_vs_code_reads(gated):
    answer = json.loads(run.run("copilot", "pre-tool", b'{"tool_name": "run_in'))
    assert answer["hookSpecificOutput"]["permissionDecision"] == answer["permissionDecision"] == "deny"


def test_a_call_that_the_user_skipped_is_not_taken_for_approved(repo, editor, gated):
    skipped = "The user chose to skip the tool call, they want to proceed without running it"
    assert editor.call("run_in_terminal", command="make")["permissionDecision"] == "ask"
    editor.call("run_in_terminal", "post-tool", skipped, command="make")
    assert len(repo.gate.requests()) == 1
    editor.call("run_in_terminal", command="make")
    editor.call("run_in_terminal", "post-tool", "Built", command="make")
    assert not repo.gate.requests()


def test_the_brief_comes_at_the_start_and_again_after_a_compaction(editor, rule):
    assert rule in editor.said("session-start", source="new")
    assert rule not in editor.said("user-prompt", prompt="Go on")
    editor.fire("pre-compact", trigger="auto")
    assert rule in editor.told("list_dir", path="/REPO")


def test_a_prompt_brings_what_it_is_about(editor, facts):
    assert CHARGE in editor.said("user-prompt", prompt="When do card charges time out?")


@pytest.mark.parametrize(
    "span", [{"startLine": 5, "endLine": 6}, {"startLine": 6, "endLine": 5}, {"offset": 5}]
)
def test_a_read_brings_the_memories_of_its_lines(editor, facts, span):
    told = editor.told("read_file", filePath="/REPO/src/pay.py", **span)
    assert (REFUND in told, CHARGE in told) == (True, False)


PATCH = (
    "*** Begin Patch\n*** Update File: /REPO/src/pay.py\n@@\n-    return call(card, timeout=30)\n+    pass\n"
)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("replace_string_in_file", replacement("/REPO/src/pay.py")),
        ("multi_replace_string_in_file", {"replacements": [replacement("/REPO/src/pay.py")]}),
        ("apply_patch", {"input": f"{PATCH}*** End Patch", "explanation": "Simplify"}),
    ],
)
def test_an_edit_brings_the_memories_of_its_place(editor, facts, tool, arguments):
    told = editor.told(tool, **arguments)
    assert (CHARGE in told, REFUND in told) == (True, False)


def test_a_stop_is_held_up_once_for_a_memory_that_a_script_made_stale(repo, editor, facts):
    editor.call("read_file", filePath="/REPO/src/pay.py", startLine=1, endLine=2)
    repo.write("src/pay.py", (repo.path / "src/pay.py").read_text().replace("30", "45"))
    answer = editor.fire("stop", stop_hook_active=False)
    assert (answer["decision"], CHARGE in answer["reason"]) == ("block", True)
    assert editor.fire("stop", stop_hook_active=True) == {}


def test_what_a_subagent_was_told_is_still_owed_to_its_parent(editor, rule, facts):
    task, read = {"prompt": "Look around"}, {"filePath": "/REPO/src/pay.py", "startLine": 5, "endLine": 6}
    assert editor.told("runSubagent", **task) == ""
    assert rule in editor.said("subagent-start", agent_id="a1", agent_type="default")
    editor.fire("user-prompt", **task)
    assert REFUND in editor.told("read_file", **read)
    editor.call("runSubagent", "post-tool", "Done", **task)
    assert REFUND in editor.told("read_file", **read)


@pytest.mark.parametrize(
    ("arguments", "response", "failed"),
    [({}, "1 failed\n\nCommand exited with code 1", True), ({}, "ok", False), ({"mode": "async"}, "", None)],
)
def test_a_command_has_failed_if_the_terminal_says_so(arguments, response, failed):
    payload = {"tool_name": "run_in_terminal", "tool_input": {"command": "pytest"} | arguments}
    assert VSCode("post-tool", payload | {"tool_response": response}).call().failed is failed


def test_claude_codes_hook_answers_only_where_copilots_does_not(repo, cli, rule):
    cli("init", "--host", "claude")
    assert rule in Editor(repo).said("session-start", to="claude", source="new")
    cli("init", "--host", "vscode")
    assert Editor(repo).fire("session-start", to="claude", source="new") == {}
    assert rule in Editor(repo).said("session-start", source="new")
    assert {use.host for use in repo.context.stats().hosts if use.fired} == {"vscode"}


def test_it_is_told_from_copilot_cli_even_if_that_started_the_editor(
    repo, editor, session, rule, monkeypatch
):
    monkeypatch.setenv("COPILOT_CLI", "1")
    cli = session("copilot")
    assert rule in cli.send("user-prompt", cli.payload("user-prompt", "copilot-pascal"))["additionalContext"]
    transcript = "/home/user/.config/Code/User/workspaceStorage/1/GitHub.copilot-chat/transcripts/1.jsonl"
    assert rule in editor.said("user-prompt", prompt="Go", transcript_path=transcript)


def test_its_terminal_and_its_mcp_client_act_as_it(monkeypatch):
    monkeypatch.setenv("COPILOT_AGENT", "1")
    monkeypatch.setenv("AI_AGENT", "github_copilot_vscode_agent")
    assert (acting.agent(), agent_of("Visual Studio Code"), agent_of("cursor-vscode")) == (
        "vscode",
        "vscode",
        "cursor",
    )


def test_it_is_given_the_instruction_files_that_it_does_not_load(repo, editor):
    repo.write("AGENTS.md", "Write plain names.\n")
    repo.write("src/AGENTS.md", "Keep money in cents.\n")
    repo.write(".github/instructions/py.instructions.md", "---\napplyTo: '**/*.py'\n---\nAnnotate types.\n")
    told = editor.said("session-start", source="new") + editor.told("read_file", filePath="/REPO/src/pay.py")
    assert [text in told for text in ("plain names", "in cents", "Annotate")] == [False, True, False]
