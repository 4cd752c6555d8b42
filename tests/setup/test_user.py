"""`init --user`, and the plugin and the extension, which also connect agents in every repository."""

import json
from pathlib import Path

import pytest

from stilltrue.hooks import run
from stilltrue.setup import plugins

NAMES = ["claude", "copilot", "codex", "gemini", "cursor"]
ALL = [f"--host={name}" for name in NAMES]


@pytest.fixture(autouse=True)
def no_host_on_path(programs):
    programs("stilltrue")


def files_in(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def diagnosis(cli, name):
    return next(check for check in cli("doctor", "--json").json["checks"] if check["name"] == name)


def test_it_writes_only_in_the_home_and_uninstall_gives_every_byte_back(repo, cli, home, tree):
    (home / ".claude.json").write_text(json.dumps({"history": ["x" * 2**21], "mcpServers": {}}, indent=2))
    before = files_in(home)
    assert cli("init", "--user", *ALL).status == 0
    assert files_in(home).keys() - before.keys() == {
        *(".claude/settings.json", ".claude/skills/stilltrue/SKILL.md", ".agents/skills/stilltrue/SKILL.md"),
        *(".copilot/hooks/stilltrue.json", ".copilot/mcp-config.json", ".gemini/settings.json"),
        *(".codex/hooks.json", ".codex/config.toml", ".cursor/hooks.json", ".cursor/mcp.json"),
        ".local/share/stilltrue/setup.json",
    }
    assert "stilltrue" in json.loads((home / ".claude.json").read_text())["mcpServers"]
    assert (tree(), repo.state.exists()) == ({}, False)
    assert cli("init", "--user", *ALL, "--json").json["files"] == []
    assert cli("uninstall", "--user").status == 0
    assert files_in(home) == before


def test_it_needs_no_repository_and_finds_the_hosts_that_are_there(cli, home, tmp_path, monkeypatch):
    monkeypatch.chdir(home)
    assert "found no agent on this machine" in cli("init", "--user").err
    (tmp_path / "moved").mkdir()
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "moved"))
    assert [each["host"] for each in cli("init", "--user", "--json").json["hosts"]] == ["claude"]
    assert files_in(tmp_path / "moved").keys() == {
        "settings.json",
        ".claude.json",
        "skills/stilltrue/SKILL.md",
    }
    cli("uninstall", "--user")
    assert list((tmp_path / "moved").iterdir()) == []


@pytest.mark.symlinks
def test_settings_that_are_linked_into_dotfiles_stay_linked(cli, home, tmp_path):
    kept = tmp_path / "dotfiles.json"
    kept.write_text('{"model": "kept"}\n')
    (home / ".gemini").mkdir()
    (home / ".gemini/settings.json").symlink_to(kept)
    cli("init", "--user")
    assert (home / ".gemini/settings.json").is_symlink()
    assert json.loads(kept.read_text()).keys() == {"model", "hooks", "mcpServers"}


def test_a_broken_file_is_named_and_nothing_is_written(cli, home):
    (home / ".claude.json").write_text("{broken")
    before = files_in(home)
    ran = cli("init", "--user", *ALL)
    assert (ran.status, files_in(home)) == (2, before)
    assert ".claude.json, line 1: not JSON" in ran.err


@pytest.mark.parametrize("flag", ["--gate", "--share", "--checks", "--import-notes"])
def test_what_concerns_one_repository_is_refused(cli, home, flag):
    assert f"{flag} concerns one repository" in cli("init", "--user", "--host=claude", flag).err
    assert not (home / ".claude").exists()


def test_an_editor_tells_the_server_which_folder_is_open(cli, home):
    cli("init", "--user", "--host=cursor")
    server = json.loads((home / ".cursor/mcp.json").read_text())["mcpServers"]["stilltrue"]
    assert server["args"] == ["mcp", "--folder", "${workspaceFolder}"]


def test_doctor_counts_hooks_from_the_users_settings_and_from_a_plugin(repo, cli, home):
    repo.write(".stilltrue/contract.yaml", "default: allow\n")
    cli("gate", "accept")
    cli("init", "--user", "--host=claude")
    (home / ".gemini/extensions/stilltrue").mkdir(parents=True)
    for name, source in (("claude", "--user"), ("gemini", "--plugin")):
        run.run(name, "stop", json.dumps({"session_id": name}).encode(), source=source)
    assert diagnosis(cli, "claude")["message"].endswith("set up by your own settings")
    assert diagnosis(cli, "gemini")["message"].endswith("set up by a plugin")
    assert "hooked in claude, gemini" in diagnosis(cli, "gate")["message"]
    assert cli("doctor").status == 0


def test_the_committed_plugin_and_extension_are_current():
    root = Path(__file__).parent.parent.parent
    for name, text in plugins.files().items():
        assert (root / name).read_text() == text, "run python -m stilltrue.setup.plugins"
