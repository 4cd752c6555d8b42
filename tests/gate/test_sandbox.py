import os
import shutil
import socket
import subprocess
import sys

import pytest

from stilltrue import StilltrueWarning
from stilltrue.cli import main
from stilltrue.gate.enforce import sandbox
from stilltrue.git import Checkout

FILE, SECRET = ".stilltrue/contract.yaml", "plum-tart-9-ripe"
CONTRACT = """
default: allow
policy:
  shell: {ask: [date], deny: [rm -rf]}
registries:
  vendors: {file: data/lists/vendors.txt}
credentials:
  hub: {env: HUB, as: HUB_TOKEN, commands: [printenv, base64]}
  bank: {file: keys/bank, as: key, actions: pay}
"""
tools = pytest.mark.tools


@pytest.fixture
def run(repo, monkeypatch, capfd):
    (
        repo.write(FILE, CONTRACT),
        repo.write("data/lists/vendors.txt", "Acme\n"),
        repo.write("keys/bank", SECRET),
    )
    repo.gate.accept()
    monkeypatch.chdir(repo.path)
    monkeypatch.setenv("HUB", SECRET)

    def run(*words):
        status = main(["gate", "exec", "--", *words])
        return status, "".join(capfd.readouterr())

    return run


@pytest.fixture
def script(run, repo):
    """Runs lines that the gate does not read, so that only the sandbox stands in their way."""

    def script(text):
        repo.write("build.sh", text)
        return run("sh build.sh")

    return script


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.mark.posix
def test_with_no_working_sandbox_nothing_is_decided(run, repo, tmp_path, monkeypatch):
    repo.gate.approve(repo.gate.check("shell", {"command": "date"}).request)
    before, folder = repo.gate.log(), tmp_path / "bin"
    folder.mkdir()
    for name in ("git", "bash"):
        (folder / name).symlink_to(shutil.which(name))
    program(repo.path / "bin/bwrap", "exit 0")
    monkeypatch.setenv("PATH", f"{repo.path / 'bin'}:{folder}")
    assert run("date")[0] == 4
    program(folder / "bwrap", "echo no namespaces >&2; exit 1")
    assert run("date")[0] == 4
    assert sandbox.describe(Checkout.find(".")) == (False, "the sandbox does not work here: no namespaces")
    assert repo.gate.log() == before
    assert repo.gate.requests(waiting=False)[0].state == "approved"


def test_a_command_must_follow_two_dashes(cli):
    assert [cli("gate", "exec", *words).status for words in ([], ["--"], ["ls"])] == [2, 2, 2]


@tools
def test_the_status_is_the_gates_or_else_the_commands(run, repo):
    assert run("echo a | tr a b; exit 7") == (7, "b\n")
    assert run("echo", "--json", "--", "a; b", "--help") == (0, "--json -- a; b --help\n")
    assert run("rm", "-rf", "data/x")[0] == 1
    assert run("date")[0] == 3
    repo.gate.approve(repo.gate.requests()[0].id)
    assert [run("date")[0], run("date")[0]] == [0, 3]


@tools
def test_only_the_work_tree_is_written_and_the_rest_is_private(script, repo, home, tmp_path):
    (home / "diary").write_text("dear")
    _, out = script(
        f"touch made data/made ~/made {tmp_path}/made; test -w /usr && echo writable; "
        "cat ~/diary keys/bank 2>/dev/null; ls -A /run .git/stilltrue | grep -v : | xargs; echo $$"
    )
    assert out.split() == ["2"]
    assert {each.parent for each in tmp_path.rglob("made")} == {repo.path, repo.path / "data"}


@tools
def test_the_gates_files_cannot_be_changed_moved_or_added_to(script, repo):
    repo.write(".mcp.json", "{}"), repo.write("app/.claude/settings.json", "{}"), repo.write(".github/a", "")
    attempts = [
        *(f"echo x >> {each}" for each in (FILE, ".git/config", ".mcp.json", "data/lists/vendors.txt")),
        *(
            f"mv -T {each} {each}.moved"
            for each in (".stilltrue", ".git", "data", "data/lists", "keys", ".github", "app")
        ),
        *(f"touch {each}" for each in (".stilltrue/config.yaml", "app/.claude/settings.local.json")),
        *(f"mkdir -p {each} && touch {each}/hooks.json" for each in (".codex", ".github/hooks")),
        f"ln {FILE} twin",
    ]
    before = sorted(os.listdir())
    text = "".join(f"({each}) 2>/dev/null && echo '{each}'\n" for each in attempts)
    assert script(f"{text}touch .github/b") == (0, "")
    assert {each for each in os.listdir() if not each.endswith(".moved")} == {*before, "build.sh"}


@tools
def test_a_settings_file_that_appears_or_replaces_a_link_is_set_aside(run, repo):
    repo.write("team.json", "{}"), (repo.path / ".claude.json").symlink_to("team.json")
    repo.write("build.sh", "echo x > .mcp.json; rm .claude.json; echo x > .claude.json")
    with pytest.warns(StilltrueWarning, match="only a person"):
        repo.gate.exec("sh build.sh")
    assert not os.path.exists(".mcp.json")
    assert os.readlink(".claude.json") == "team.json"


@tools
def test_being_told_to_stop_ends_the_command_and_still_tidies(run, repo):
    repo.write("build.sh", "echo x > .mcp.json; echo ready; sleep 100")
    command = [sys.executable, "-m", "stilltrue", "gate", "exec", "--", "sh build.sh"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        process.communicate(timeout=60)
    assert not {".mcp.json", ".codex"} & set(os.listdir())


@tools
def test_a_file_given_as_input_cannot_be_written(run, repo):
    repo.write("build.sh", "head -c 9; echo x > /proc/self/fd/0")
    with open(FILE) as contract:
        command = [sys.executable, "-m", "stilltrue", "gate", "exec", "--", "sh build.sh"]
        assert subprocess.check_output(command, stdin=contract) == b"\ndefault:"
    assert (repo.path / FILE).read_text() == CONTRACT


@tools
def test_a_credential_goes_only_to_its_commands_and_is_masked(run, script, repo, monkeypatch):
    monkeypatch.setenv("OTHER", "private")
    _, out = script("env")
    assert "HUB" not in out and "private" not in out
    program(repo.path / "bin/printenv", "echo impostor")
    monkeypatch.setenv("PATH", f"{repo.path / 'bin'}:{os.environ['PATH']}")
    assert "HUB_TOKEN=[redacted]\n" in run("printenv")[1]
    assert "[redacted]" in run("printenv | base64 -w0")[1]


@tools
def test_there_is_a_network_only_if_every_contract_grants_it(script, repo):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"bash -c ': </dev/tcp/127.0.0.1/{server.getsockname()[1]}'"
        assert script(connect)[0] == 1
        repo.write(FILE, f"{CONTRACT}sandbox: {{network: true}}")
        assert script(connect)[0] == 1
        repo.gate.accept()
        assert script(connect)[0] == 0


@tools
def test_toolchains_in_the_home_folder_run_read_only_and_show_nothing_else(script, repo, home, monkeypatch):
    program(home / ".pyenv/versions/3/bin/snake", "echo snake")
    program(home / ".pyenv/shims/snake", "exec ~/.pyenv/versions/3/bin/snake")
    program(home / ".local/share/pipx/tool/bin/tool", "echo tool")
    program(home / ".local/share/login", ""), program(home / ".ssh/key", "")
    (home / ".local/bin").mkdir(), (home / ".local/bin/tool").symlink_to("../share/pipx/tool/bin/tool")
    (repo.path / ".venv").mkdir(), (repo.path / ".venv/bin").symlink_to(home / ".ssh")
    monkeypatch.setenv("PATH", f"{home}/.pyenv/shims:{home}/.local/bin:{home}:{os.environ['PATH']}")
    text = "snake; tool; exec 2>/dev/null; ls ~/.local/share/login ~/.ssh; touch ~/.local/bin/x || echo fixed"
    assert script(text) == (0, "snake\ntool\nfixed\n")


@tools
def test_git_reads_in_a_linked_worktree(run, repo, tmp_path, monkeypatch):
    repo.remove("keys/bank")
    repo.commit(), repo.git("worktree", "add", "-q", str(tmp_path / "linked"))
    monkeypatch.chdir(tmp_path / "linked/data")
    assert run("git log --format=%s && git status --short") == (0, "step\n")
