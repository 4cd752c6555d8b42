"""A made-up host needs one file and one entry in the table. The tests add both to a copy of the package."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import stilltrue

QUILL = """
from stilltrue.hosts.host import Host


class Quill(Host):
    name = "quill"
    hooks_file = ".quill/Hooks.json"
    hook_events = {"Begin": "session-start", "BeforeCall": "pre-tool"}
    servers_files = (".quill/servers.json",)
    servers_key = "servers"
    hook_folders = (".quill/plugins",)
    credential_files = ("~/.quill/login",)
    trust = "start Quill here"
    project_signs = ("QUILL.md",)
    agent_variables = ("QUILL_AGENT",)
    instruction_files = ("QUILL.md",)
    rules_folder = ".quill/rules"
    skill_folders = (".quill",)
    tools = {"run": "shell", "save": "write", "open": "read"}
    session_keys, tool_keys, arguments_keys = ("sid",), ("tool",), ("args",)
    command_key, path_keys = "cmd", ("file",)

    def answer(self, reply):
        return {"inject": reply.context} if reply.context else {}

    def format_decision(self, decision, reason):
        return {"block": reason}


class Bare(Host):
    name = "bare"
    hooks_file = ".bare/hooks.json"
    hook_events = {"Begin": "session-start"}
    servers_files = (".bare/servers.json",)
    trust = "start Bare here"
    tools = {}
"""


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    copy = tmp_path_factory.mktemp("package") / "stilltrue"
    shutil.copytree(Path(stilltrue.__file__).parent, copy)
    (copy / "hosts/quill.py").write_text(QUILL)
    with (copy / "hosts/__init__.py").open("a") as table:
        table.write("from stilltrue.hosts.quill import Bare, Quill\nHOSTS.update(quill=Quill, bare=Bare)\n")
    return copy.parent


@pytest.fixture
def run(package, repo):
    def run(*args, stdin="", **variables):
        command = [sys.executable, "-m", "stilltrue", *args]
        env = {**os.environ, "PYTHONPATH": str(package), **variables}
        return subprocess.run(
            command, cwd=repo.path, env=env, input=stdin, capture_output=True, text=True, check=False
        ).stdout

    return run


def hook(run, event, **payload):
    answer = run("hook", "quill", event, stdin=json.dumps({"sid": "one", **payload}))
    return json.loads(answer or "{}")


@pytest.mark.slow
def test_it_is_found_set_up_checked_and_removed(run, repo):
    repo.write("QUILL.md", "Be brief.\n")
    assert "start Quill here" in run("init")
    assert list(json.loads((repo.path / ".quill/Hooks.json").read_text())["hooks"]) == ["Begin", "BeforeCall"]
    assert "stilltrue" in json.loads((repo.path / ".quill/servers.json").read_text())["servers"]
    assert (repo.path / ".quill/skills/stilltrue/SKILL.md").exists()
    assert "start Quill here" in run("doctor")
    run("uninstall")
    assert not (repo.path / ".quill").exists()


def test_its_agent_gets_memory_and_the_instructions_that_it_does_not_load(run, repo):
    repo.write("QUILL.md", "Be brief.\n")
    repo.write("CLAUDE.md", "Use tabs.\n")
    repo.write(".quill/rules/python.md", "---\npaths: ['*.py']\n---\nAdd types.\n")
    repo.remember("Never deploy on a Friday", kind="constraint")
    answer = hook(run, "session-start")
    assert "Friday" in answer["inject"] and "Use tabs" in answer["inject"]
    assert "Be brief" not in answer["inject"]
    assert hook(run, "session-start") == {}
    rules = run("rules", "pay.py")
    assert "QUILL.md" in rules and ".quill/rules/python.md" in rules


def test_a_host_with_no_skills_is_given_none(run, repo):
    assert "start Bare here" in run("init", "--host", "bare")
    assert sorted(path.name for path in repo.path.iterdir()) == [".bare", ".git"]


def test_its_agent_is_told_from_a_person(run):
    assert "quill" in run("remember", "Builds need Docker", "--json", QUILL_AGENT="1")


@pytest.mark.slow
def test_the_gate_knows_its_tools_and_protects_its_settings(run, home):
    run("init", "--host", "quill", "--gate")

    def decision(tool, **arguments):
        return "deny" if "block" in hook(run, "pre-tool", tool=tool, args=arguments) else "allow"

    assert decision("save", file="pay.py") == decision("run", cmd="ls") == "allow"
    assert decision("save", file=".quill/Hooks.json") == "deny"
    assert decision("save", file=".quill/plugins/off.js") == "deny"
    assert decision("run", cmd="rm .quill/servers.json") == "deny"
    assert decision("open", file=str(home / ".quill/login")) == "deny"
