import json
import os
import tomllib

import pytest

from stilltrue.hooks import run
from stilltrue.hosts import HOSTS
from stilltrue.setup import commands, skill

CLAUDE = ".claude/settings.json"
THEIR_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "./check é"}]}
THEIRS = [
    (CLAUDE, '{"model": "kept", "hooks": {}}'),
    (CLAUDE, "{ }"),
    (CLAUDE, "{}\n"),
    (CLAUDE, ""),
    (CLAUDE, '{\n  "hooks": {\n    "Stop": [\n    ]\n  }\n}\n'),
    (".cursor/hooks.json", '{"version": 1}'),
    (".cursor/hooks.json", '{"hooks": {"stop": [{"command": "x"}]}}'),
    (".mcp.json", '{"mcpServers": {"stilltrue": {"command": "uvx", "args": ["stilltrue", "mcp"]}}}'),
    (".codex/config.toml", ""),
    (".codex/config.toml", "mcp_servers = { a = { command = 'a' } } # mine\n"),
]
ON_ANY_CLONE = [
    (CLAUDE, json.dumps({"hooks": {"PreToolUse": [THEIR_HOOK]}}, indent=4, ensure_ascii=False)),
    (CLAUDE, '\ufeff{\r\n\t"model": "kept"\r\n}\r\n'),
    (".gemini/settings.json", '// mine\n{\n  "mcpServers": {\n    "a": {"command": "a"} // first\n  }\n}\n'),
    (".cursor/hooks.json", '{\n  "version": 1,\n  "hooks": {\n    "stop": [{"command": "x"}]\n  }\n}\n'),
    (".codex/config.toml", "# mine\r\n[mcp_servers.a]\r\ncommand = 'a'\r\n\r\n[tui]\r\nx = 1\r\n"),
    (".codex/config.toml", "model = 'x' # no line end"),
    (".codex/config.toml", "mcp_servers.a.command = 'a'\n"),
]


def load(repo, path):
    return json.loads((repo.path / path).read_bytes())


def skills(repo):
    return sorted(path.relative_to(repo.path).parts[0] for path in repo.path.glob("*/skills/*/SKILL.md"))


def test_every_host_gets_hooks_and_the_server_in_its_own_form(repo, init, tree):
    ran = init(*HOSTS)
    assert ran.status == 0
    assert all(host.trust in ran.out for host in HOSTS.values())
    claude, gemini = load(repo, CLAUDE)["hooks"], load(repo, ".gemini/settings.json")
    assert "stilltrue hook claude post-tool" in claude["PostToolUseFailure"][0]["hooks"][0]["command"]
    assert gemini["hooks"]["BeforeTool"][0]["hooks"][0]["timeout"] == 30_000
    assert "PreCompress" not in gemini["hooks"]
    copilot, cursor = load(repo, ".github/hooks/stilltrue.json"), load(repo, ".cursor/hooks.json")
    assert copilot["version"] == cursor["version"] == 1
    for shell in ("bash", "powershell"):
        assert "stilltrue hook copilot stop" in copilot["hooks"]["agentStop"][0][shell]
    assert "stilltrue hook cursor user-prompt" in cursor["hooks"]["beforeSubmitPrompt"][0]["command"]
    server = {"stilltrue": {"command": "stilltrue", "args": ["mcp"]}}
    assert tomllib.loads((repo.path / ".codex/config.toml").read_text()) == {"mcp_servers": server}
    for path in (".mcp.json", ".gemini/settings.json", ".cursor/mcp.json"):
        assert load(repo, path)["mcpServers"] == server
    assert not any(os.fsencode(repo.path.parent) in (data or b"") for data in tree().values())
    assert ".stilltrue" not in tree()


@pytest.mark.parametrize(("path", "text"), THEIRS + ON_ANY_CLONE)
def test_init_twice_then_uninstall_gives_every_byte_back(repo, cli, init, tree, path, text):
    repo.write(path, text)
    before = tree()
    assert init(*HOSTS).status == 0
    assert init(*HOSTS, flags=["--json"]).json["files"] == []
    assert cli("uninstall").status == 0
    assert tree() == before


@pytest.mark.parametrize(("path", "text"), ON_ANY_CLONE)
def test_uninstall_needs_no_record(repo, cli, init, tree, path, text):
    repo.write(path, text)
    before = tree()
    init(*HOSTS)
    assert not (repo.state / "setup.json").exists()
    if "\r\n" in text:
        assert b"\n" not in tree()[path].replace(b"\r\n", b"")
    cli("uninstall")
    assert tree() == before


def test_a_clone_with_windows_line_ends_is_set_up_and_can_uninstall(
    repo, make_repo, cli, init, tree, monkeypatch
):
    init(*HOSTS)
    repo.commit()
    clone = make_repo("clone", init=False)
    repo.git("clone", "-q", "-c", "core.autocrlf=true", ".", str(clone.path))
    monkeypatch.chdir(clone.path)
    assert init(*HOSTS, flags=["--json"]).json["files"] == []
    cli("uninstall")
    assert tree(clone.path) == {}


def test_uninstall_keeps_later_changes_memories_and_folders_that_were_there(repo, cli, init, tree):
    repo.write(CLAUDE, '{"hooks": {"PreCompact": []}}')
    (repo.path / ".codex").mkdir()
    init("claude", "codex")
    repo.remember("Kept")
    settings = load(repo, CLAUDE)
    settings["hooks"]["Stop"][0]["hooks"] += THEIR_HOOK["hooks"]
    settings["hooks"]["PreToolUse"].append(THEIR_HOOK)
    repo.write(CLAUDE, json.dumps(settings, indent=2))
    cli("uninstall")
    left = {"PreCompact": [], "Stop": [{"hooks": THEIR_HOOK["hooks"]}], "PreToolUse": [THEIR_HOOK]}
    assert load(repo, CLAUDE) == {"hooks": left}
    assert set(tree()) == {".claude", CLAUDE, ".codex"}
    assert repo.texts() == {"Kept"}


def test_toml_that_was_added_after_ours_stays(repo, cli, init):
    init("codex")
    path = repo.path / ".codex/config.toml"
    path.write_text(path.read_text() + "\n# about the tui\n[tui]\nx = 1\n")
    cli("uninstall")
    assert path.read_text().lstrip() == "# about the tui\n[tui]\nx = 1\n"


def test_a_command_that_a_person_wrote_is_neither_doubled_nor_removed(repo, cli, init):
    own = [{"hooks": [{"type": "command", "command": "uv run stilltrue hook claude stop"}]}]
    repo.write(CLAUDE, json.dumps({"hooks": {"Stop": own}}))
    init("claude")
    assert load(repo, CLAUDE)["hooks"]["Stop"] == own
    assert "init did not write" in cli("uninstall").err
    assert load(repo, CLAUDE) == {"hooks": {"Stop": own}}


def test_an_old_command_is_renewed_and_its_timeout_kept(repo, init):
    old = {"command": "command -v stilltrue >/dev/null && stilltrue hook claude stop", "timeout": 99}
    repo.write(CLAUDE, json.dumps({"hooks": {"Stop": [{"hooks": [old]}]}}))
    init("claude")
    renewed = old | {"command": commands.for_each_shell("claude", "stop")["either"]}
    assert load(repo, CLAUDE)["hooks"]["Stop"] == [{"hooks": [renewed]}]


def test_doctor_tells_of_old_commands_until_init_renews_them(repo, cli, init):
    init("cursor")
    settings = load(repo, ".cursor/hooks.json")
    settings["hooks"]["stop"][0]["command"] = "command -v stilltrue >/dev/null && stilltrue hook cursor stop"
    repo.write(".cursor/hooks.json", json.dumps(settings))
    run.run("cursor", "stop", b"{}")
    assert "'stilltrue init --host cursor' renews them" in cli("doctor").out
    init("cursor")
    assert "renews" not in cli("doctor").out


def test_a_generated_command_that_a_person_has_put_a_runner_before_is_theirs(repo, init):
    own = [{"hooks": [{"command": "uv run " + commands.for_each_shell("codex", "stop")["sh"]}]}]
    repo.write(".codex/hooks.json", json.dumps({"hooks": {"Stop": own}}))
    init("codex")
    assert load(repo, ".codex/hooks.json")["hooks"]["Stop"] == own


def test_claude_code_is_told_to_deny_on_a_failed_hook_only_under_a_contract(repo, init):
    def hook():
        return load(repo, CLAUDE)["hooks"]["PreToolUse"][0]["hooks"][0]

    init("claude")
    assert "onFailure" not in hook()
    init("claude", flags=["--gate"])
    assert hook()["onFailure"] == "block"


@pytest.mark.parametrize(
    ("path", "content", "message"),
    [
        (CLAUDE, '{\n"a": 1,,}', "line 2: not JSON"),
        (CLAUDE, "{} // why", "allows no comments"),
        (CLAUDE, "[]", "one JSON object"),
        (CLAUDE, "[" * 100_000, "nested too deeply"),
        (CLAUDE, '{"hooks": null}', "'hooks' must be an object"),
        (CLAUDE, '{"hooks": {"Stop": {}}}', "'hooks.Stop' must be a list"),
        (CLAUDE, "{}".encode("utf-16"), "save it as UTF-8"),
        (CLAUDE, b'{"a": "\xe9"}', "save it as UTF-8"),
        (".mcp.json", '{"a": {"command": "a"}}', "move them under 'mcpServers'"),
        (".cursor/mcp.json", '{"mcpServers": []}', "must be an object"),
        (".codex/config.toml", "a = ", "not TOML"),
        (".codex/config.toml", "mcp_servers = 1", "must be a table"),
        (".gemini", "a file", "cannot read"),
        (".stilltrue/config.yaml", "memory: [", "config.yaml"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_file_that_cannot_be_used_stops_everything(repo, cli, init, tree, path, content, message):
    repo.write(path, content)
    before = tree()
    ran = init(*HOSTS)
    assert (ran.status, tree()) == (2, before)
    assert path in ran.err
    assert message in ran.err
    assert (cli("uninstall").status, tree()) == (0, before)


def test_a_failed_write_changes_nothing(repo, init, tree, monkeypatch):
    repo.write(CLAUDE, '{"model": "kept"}')
    before, room = tree(), iter(range(3))

    def fsync(_):
        if next(room, None) is None:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    assert (init(*HOSTS).status, tree()) == (4, before)


def test_a_dry_run_says_what_would_change(repo, cli, init, tree):
    assert f"would create {CLAUDE}" in init("claude", flags=["--dry-run"]).out.splitlines()
    assert tree() == {}
    init("claude")
    before = tree()
    assert {"path": CLAUDE, "action": "delete"} in cli("uninstall", "--dry-run", "--json").json["files"]
    assert tree() == before


def test_hosts_are_detected_in_the_project_on_path_and_at_home(repo, home, init, programs):
    assert "--host" in init().err
    assert "not a host" in init("emacs").err
    repo.write("GEMINI.md", "")
    programs("codex")
    (home / ".claude").mkdir()
    assert [each["host"] for each in init(flags=["--json"]).json["hosts"]] == ["claude", "codex", "gemini"]


def test_init_in_a_subfolder_writes_at_the_root_and_keeps_the_mode(repo, init, monkeypatch):
    repo.write(CLAUDE, "{}").chmod(0o600)
    monkeypatch.chdir(repo.write("sub/a", "").parent)
    init("claude")
    assert load(repo, CLAUDE)["hooks"]
    assert (repo.path / CLAUDE).stat().st_mode & 0o777 == 0o600


def test_the_skill_is_in_the_fewest_folders_as_hosts_come_and_go(repo, cli, init):
    init("copilot")
    assert skills(repo) == [".agents"]
    init("claude")
    assert skills(repo) == [".claude"]
    init("codex")
    assert skills(repo) == [".agents", ".claude"]
    cli("uninstall", "--host", "claude")
    assert skills(repo) == [".agents"]


def test_an_edited_skill_stays_and_an_old_one_is_renewed(repo, cli, init, monkeypatch):
    path = repo.path / ".claude/skills/stilltrue/SKILL.md"
    with monkeypatch.context() as earlier:
        earlier.setattr(skill, "text", lambda: skill._sealed("Old advice\n"))
        init("claude")
    init("claude")
    assert path.read_text() == skill.text()
    path.write_text(edited := skill.text().replace("Look first", "Look twice"))
    init("claude")
    assert "stays" in cli("uninstall").err
    assert path.read_text() == edited


def test_a_server_entry_stays_while_any_host_needs_it(repo, cli, init, tree):
    init("claude", "copilot")
    assert cli("uninstall", "--host", "claude").err == ""
    assert "stilltrue" in load(repo, ".mcp.json")["mcpServers"]
    cli("uninstall", "--host", "copilot")
    assert tree() == {}


def test_copilots_own_servers_are_not_hidden(repo, init, tree):
    repo.write(".github/mcp.json", '{"mcpServers": {"a": {"command": "a"}}}')
    init("copilot")
    assert set(load(repo, ".github/mcp.json")["mcpServers"]) == {"a", "stilltrue"}
    assert ".mcp.json" not in tree()
    assert "copilot ignores .github/mcp.json" in init("claude").err
    assert (".mcp.json" in tree(), ".claude/settings.json" in tree()) == (False, True)


@pytest.mark.parametrize(
    ("host", "path", "text"),
    [
        ("claude", ".mcp.json", '{"mcpServers": {"stilltrue": {"command": "stilltrue", "args": ["mcp"]}}}'),
        ("codex", ".codex/config.toml", '[mcp_servers.stilltrue]\ncommand = "stilltrue"\nargs = ["mcp"]\n'),
    ],
)
def test_a_server_entry_that_was_there_before_init_stays(repo, cli, init, tree, host, path, text):
    repo.write(path, text)
    before = tree()
    init(host), init(host), cli("uninstall")
    assert tree() == before


def test_links_inside_the_work_tree_are_followed_and_kept(repo, cli, init, tree):
    repo.write(".mcp.json", '{"mcpServers": {}}')
    for link, target in ((".cursor/mcp.json", "../.mcp.json"), (".claude/skills", "../.agents/skills")):
        (repo.path / link).parent.mkdir()
        (repo.path / link).symlink_to(target)
    (repo.path / ".agents/skills").mkdir(parents=True)
    before = tree()
    init("claude", "cursor", "codex")
    assert (repo.path / ".cursor/mcp.json").is_symlink()
    cli("uninstall", "--host", "cursor")
    assert load(repo, ".mcp.json")["mcpServers"]
    cli("uninstall")
    assert tree() == before


def test_a_link_out_of_the_work_tree_is_refused(repo, home, init):
    (repo.path / ".claude").symlink_to(home)
    assert "outside the work tree" in init("claude").err
    assert not (home / "settings.json").exists()
    assert init("codex").status == 0


def test_init_ends_with_the_findings_of_lint(repo, init):
    repo.write("src/pay.py", "")
    repo.write("AGENTS.md", "# Notes\n\nSee `src/pay.py`.\nSee `src/legacy/billing.py`.\n")
    repo.commit()
    ran = init(*HOSTS)
    assert (ran.status, "AGENTS.md:4" in ran.out) == (0, True)
    assert [each["path"] for each in init(*HOSTS, flags=["--json"]).json["findings"]] == ["AGENTS.md"]
