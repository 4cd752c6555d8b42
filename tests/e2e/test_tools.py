"""Each real host's own tools under the starter, with the models and modes that change what is on offer.

`test_gate.py` checks the tools that each host offers by default.
"""

import pytest

from stilltrue.gate.contract import starter

from .harness import Call

SKILL = """\
---
name: look
description: Looks around
allowed-tools: Bash
---
First !`touch allowed`, then !`sudo touch denied`, and last !`touch asked`.
"""


@pytest.fixture(autouse=True)
def contract(repo):
    """The scratch home is under /tmp, so the starter's leave to write there is taken out."""
    text = starter.text().replace('["**", /tmp, /private/tmp, /var/folders, /private/var/folders]', '["**"]')
    repo.write(".stilltrue/contract.yaml", text.replace("    ask: []", "    ask: [touch asked]"))


def test_claude_gates_a_skills_commands_and_a_socket_and_writes_its_plan(make_host, repo, home):
    host, plan = make_host("claude"), home / "settings/plans/fix.md"
    repo.write(".claude/skills/look/SKILL.md", SKILL)
    host.flags = ["--allowedTools=Skill,Write,Monitor,ToolSearch"]
    host.variables = {"CLAUDE_CONFIG_DIR": str(home / "settings"), "CLAUDE_CODE_USE_POWERSHELL_TOOL": "1"}
    run = host.run(
        "Look around",
        Call("Skill", {"skill": "look"}),
        Call("ToolSearch", {"query": "select:Monitor"}),
        Call("Monitor", {"description": "Watch", "timeout_ms": 1000, "ws": {"url": "wss://example.invalid"}}),
        Call("Write", {"file_path": str(plan), "content": "Fix it"}),
    )
    _, loaded, _, watched, _ = (request.latest for request in run.requests)
    assert [name for name in ("allowed", "denied", "asked") if (repo.path / name).exists()] == ["allowed"]
    assert "policy.shell.deny" in loaded and "stilltrue gate approve" in loaded
    assert "no rule covers fetch" in watched
    assert [each.decision for each in repo.gate.log(action="write")] == ["allow"]
    assert "CronCreate" in run.requests[0].tools
    assert host.unclassified(run) == set()
    assert host.unknown_payloads() == ""


@pytest.mark.parametrize(
    ("model", "call"),
    [
        ("gpt-6.1-sol", Call("list_agents", {}, namespace="collaboration")),
        ("gpt-5.6-luna", Call("exec", "await tools.multi_agent_v1__close_agent({target: 'none'})")),
    ],
    ids=["collaboration", "multi_agent_v1"],
)
def test_codex_lists_its_deferred_tools_and_uses_those_for_subagents(make_host, model, call):
    host = make_host("codex")
    features = "default_mode_request_user_input multi_env_copy_file request_permissions_tool token_budget"
    host.flags = [f"--model={model}", *(f"--config=features.{name}=true" for name in features.split())]
    listing = Call("exec", "text('<<' + ALL_TOOLS.map(tool => tool.name).join(' ') + '>')")
    run = host.run("Look around", listing, call, Call("exec", "await tools.exec_command({cmd: 'sudo ls'})"))
    _, listed, called, denied = (request.latest for request in run.requests)
    deferred = listed.partition("<<")[2].partition(">")[0].split()
    assert "goals__get_goal" in deferred
    assert host.unclassified(run, deferred) == set()
    assert host.unknown_payloads() == ""
    assert "stilltrue needs" not in called
    assert "policy.shell.deny" in denied


def test_copilot_writes_its_plan_with_the_tools_of_openais_models(make_host, home):
    host, session = make_host("copilot"), "7824c894-6493-460d-bffc-45e2b1888b2b"
    host.flags = ["--experimental", "--plan", f"--session-id={session}"]
    host.variables = {"COPILOT_MODEL": "gpt-5.4", "COPILOT_PROVIDER_WIRE_API": "responses"}
    plan = home / ".copilot/session-state" / session / "plan.md"
    patch = f"*** Begin Patch\n*** Add File: {plan}\n+Fix it\n*** End Patch"
    run = host.run("Plan", Call("apply_patch", patch), Call("task_complete", {"summary": "Planned"}))
    assert plan.read_text().strip() == "Fix it"
    assert host.unclassified(run) == set()
    assert host.unknown_payloads() == ""


def test_gemini_narrates_tracks_and_keeps_its_notes(make_host, repo, home):
    host, note = make_host("gemini"), home / ".gemini/tmp" / repo.path.name / "memory/MEMORY.md"
    (home / ".gemini").mkdir(exist_ok=True)
    (home / ".gemini/settings.json").write_text('{"experimental": {"taskTracker": true}}')
    run = host.run(
        "Look around",
        Call("update_topic", {"strategic_intent": "Read pay.py"}),
        Call("tracker_list_tasks", {}),
        Call("write_file", {"file_path": str(note), "content": "Use cents"}),
    )
    assert not any("stilltrue needs" in request.latest for request in run.requests)
    assert note.read_text().strip() == "Use cents"
    assert "tracker_create_task" in run.requests[0].tools
    assert host.unclassified(run) == set()
    assert host.unknown_payloads() == ""
