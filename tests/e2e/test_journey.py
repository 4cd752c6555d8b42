"""One task goes from VS Code to Copilot CLI to the cloud agent, and what was learned there comes home.

VS Code is played by its payloads, through the committed commands. The cloud agent is the real Copilot CLI
with a job's variables, and with a server that commits and pushes as the job's own does.
"""

import json
import os
import subprocess
import sys
import time

import pytest

from stilltrue.base import yamltext
from stilltrue.hosts.copilot_cloud import SETUP_WORKFLOW

from .harness import Copilot, Edit, Mcp, Say, Shell
from .harness.host import update_json
from .harness.script import Call, Reply

pytestmark = pytest.mark.hosts

GOAL = "Let slow banks answer a charge"
IN_EDITOR = "The gateway bills a charge even when it times out."
IN_TERMINAL = "The slowest bank answers a charge in forty seconds."
IN_CLOUD = "A charge waits forty-five seconds for the bank."
AT_THE_END = "The sandbox bank is closed on Sundays."
PROGRAMS = {"PATH": f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}"}
REPORT = Reply(call=Call("engine-tools-report_progress", {"commitMessage": "Wait longer"}))
ENGINE = """
import json, subprocess, sys
tool = {"name": "report_progress", "description": "Commit and push", "inputSchema": {"type": "object"}}
for request in map(json.loads, sys.stdin):
    answer = {"error": {"code": -32601, "message": "unknown"}}
    if request["method"] == "initialize":
        server = {"capabilities": {"tools": {}}, "serverInfo": {"name": "engine", "version": "1"}}
        answer = {"result": server | {"protocolVersion": request["params"]["protocolVersion"]}}
    elif request["method"] == "tools/list":
        answer = {"result": {"tools": [tool]}}
    elif request["method"] == "tools/call":
        steps = "git add . && git commit -qm Progress && git push -q origin HEAD"
        done = subprocess.run(steps, shell=True, cwd=sys.argv[1], capture_output=True, text=True)
        answer = {"result": {"content": [{"type": "text", "text": done.stderr or "Pushed."}]}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | answer), flush=True)
"""


class Cloud(Copilot):
    def environment(self):
        return super().environment() | {"COPILOT_AGENT_PROMPT": "Finish", "COPILOT_AGENT_ACTION": "task"}

    def prepare(self):
        (self.home / ".gitconfig").write_text("[user]\nname = Copilot\nemail = copilot@example.com\n")
        server = {"type": "local", "command": sys.executable, "args": ["-c", ENGINE, str(self.project)]}
        servers = {"engine-tools": server | {"tools": ["*"]}}
        update_json(self.home / ".copilot/mcp-config.json", mcpServers=servers)


def shell(clone, command, given="", **variables):
    words, env = ["bash", "-ec", command], os.environ | PROGRAMS | variables
    done = subprocess.run(
        words, cwd=clone.path, env=env, input=given, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def in_vscode(clone, key, name, **fields):
    """Run the committed hook that VS Code finds under `key`, and return what it reads of the answer."""
    (hook,) = json.loads((clone.path / ".github/hooks/stilltrue.json").read_text())["hooks"][key]
    common = {"timestamp": "2026-01-01T00:00:00.000Z", "session_id": clone.path.name, "cwd": str(clone.path)}
    answer = shell(clone, hook["bash"], json.dumps(common | {"hook_event_name": name} | fields))
    return json.loads(answer or "{}").get("hookSpecificOutput", {})


def begin_in_the_editor(team, repo):
    in_vscode(repo, "sessionStart", "SessionStart", source="new")
    for command in (
        f"stilltrue task start slow-banks --goal '{GOAL}' --step Measure --step Wait --scope pay.py",
        f"stilltrue remember '{IN_EDITOR}' --kind constraint --cite gateway.py::call",
    ):
        call = {"tool_name": "run_in_terminal", "tool_input": {"command": command}, "tool_use_id": "1"}
        assert "permissionDecision" not in in_vscode(repo, "preToolUse", "PreToolUse", **call)
        output = shell(repo, command, COPILOT_AGENT="1")
        in_vscode(repo, "postToolUse", "PostToolUse", **call, tool_response=output)
    in_vscode(repo, "agentStop", "Stop", stop_hook_active=False)
    # VS Code has no event for a session's end, so the stop has started a sync.
    until = time.monotonic() + 60
    while repo.sharing.pending().waiting:
        assert time.monotonic() < until, "the stop shared nothing"
        time.sleep(0.1)
    assert IN_EDITOR in team.tip()


def start_a_job(team, home):
    """Make the agent's branch and its shallow clone, and run the workflow's steps there."""
    team.origin.git("branch", "copilot/slow-banks", "main")
    clone = team.clone("job", "--depth=1", "--branch=copilot/slow-banks")
    workflow = yamltext.load((clone.path / SETUP_WORKFLOW).read_text())
    runner = {"HOME": str(home), "GITHUB_OUTPUT": f"{home}/output", "GITHUB_STEP_SUMMARY": f"{home}/summary"}
    for step in workflow["jobs"]["copilot-setup-steps"]["steps"][1:]:
        shell(clone, step.get("run") or f"stilltrue ci {step['with']['command']}", **runner)
    return clone


def test_work_goes_from_the_editor_to_a_terminal_to_the_cloud_and_comes_home(
    team, repo, cli, home, host_cache, tmp_path
):
    hosts = ("--host=vscode", "--host=copilot", "--host=copilot-cloud", "--host=claude")
    repo.write("gateway.py", "def call(card, timeout):\n    return bill(card).wait(timeout)\n")
    assert cli("init", *hosts, "--gate", "--share").status == 0
    repo.commit()
    repo.git("push", "-q", "origin", "main")
    begin_in_the_editor(team, repo)

    steps = Mcp("remember", {"text": IN_TERMINAL}), Shell("stilltrue task step done 1")
    first = Copilot(repo.path, home, host_cache).run("Measure the banks.", *steps).requests[0].text
    assert (first.count(IN_EDITOR), GOAL in first) == (1, True)

    only_its_own = team.hook("update", "case $1 in refs/heads/copilot/*) ;; *) exit 1;; esac")
    (job_home := tmp_path / "job-home").mkdir()
    job = start_a_job(team, job_home)
    run = Cloud(job.path, job_home, host_cache).run(
        "Finish task slow-banks. How long does the slowest bank take to answer a charge?",
        Edit("pay.py", "timeout=30", "timeout=45"),
        Shell(f"stilltrue remember '{IN_CLOUD}' --cite pay.py::charge && stilltrue task step done 2"),
        Shell("npm publish"),
        REPORT,
        Shell(f"stilltrue remember '{AT_THE_END}'"),
        Say("Finished."),
        REPORT,
    )
    assert [run.requests[0].text.count(text) for text in (IN_EDITOR, IN_TERMINAL, GOAL)] == [1, 1, 1]
    assert "Nobody can approve it in this job" in run.requests[3].text
    assert "Call report_progress once more" in run.requests[6].text
    assert "default branch" in job.gate.status().pinned
    assert IN_CLOUD not in team.tip()

    only_its_own.unlink()
    repo.git("fetch", "-q")
    repo.git("merge", "-q", "--squash", "origin/copilot/slow-banks")
    repo.commit()
    repo.git("push", "-q", "origin", "main")
    Copilot(repo.path, home, host_cache).run("Hello.")
    assert IN_CLOUD in team.tip()
    assert IN_CLOUD in repo.served("How long does a charge wait?")
    agents = {each.text: each.agent for each in repo.memory.list()}
    assert agents == {
        IN_EDITOR: "vscode",
        IN_TERMINAL: "copilot",
        IN_CLOUD: "copilot-cloud",
        AT_THE_END: "copilot-cloud",
    }
    assert [step.state for step in repo.tasks.resume("slow-banks").task.steps] == ["done", "done"]
