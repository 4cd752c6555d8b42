import json
import subprocess
import sys

import pytest

from stilltrue.hosts import HOSTS


@pytest.fixture
def doctor(cli, programs):
    programs("stilltrue", f'exec "{sys.executable}" -m stilltrue "$@"')

    def run():
        ran = cli("doctor", "--json")
        checks = {each["name"]: f"{each['status']}: {each['message']}" for each in ran.json["checks"]}
        assert ran.status == any(text.startswith("problem") for text in checks.values())
        return checks

    return run


def problems(checks):
    return [name for name, text in checks.items() if text.startswith("problem")]


def start_claude(repo):
    """Runs the installed command, as Claude would."""
    (group,) = json.loads((repo.path / ".claude/settings.json").read_text())["hooks"]["SessionStart"]
    payload = {
        "session_id": "s",
        "cwd": str(repo.path),
        "hook_event_name": "SessionStart",
        "source": "startup",
    }
    subprocess.run(group["hooks"][0]["command"], shell=True, check=True, input=json.dumps(payload).encode())


def test_a_repository_with_no_host_is_told_to_init(repo, cli, doctor):
    assert problems(doctor()) == ["hooks"]
    assert "stilltrue init" in cli("doctor").out
    assert not repo.state.exists()


def test_hooks_count_only_once_they_have_fired(repo, init, doctor):
    init("claude")
    assert doctor()["claude"].startswith("problem")
    assert doctor()["claude"].endswith(HOSTS["claude"].trust)
    start_claude(repo)
    checks = doctor()
    assert problems(checks) == []
    assert "not yet user-prompt" in checks["claude"]
    assert checks["codex"] == "skipped: not installed"


def test_a_teammates_host_is_no_problem_until_it_is_on_this_machine(repo, init, doctor, programs):
    init("claude", "codex")
    start_claude(repo)
    assert problems(doctor()) == []
    programs("codex")
    assert problems(doctor()) == ["codex"]


def test_a_missing_command_is_a_problem(cli, programs):
    assert "not on PATH" in cli("doctor").out


def test_missing_and_broken_host_files_are_named(repo, init, doctor):
    init("claude", "gemini")
    repo.remove(".mcp.json")
    repo.write(".gemini/settings.json", '{"stilltrue": ')
    checks = doctor()
    assert "lacks the server in .mcp.json" in checks["claude"]
    assert "problem: .gemini/settings.json, line 1" in checks["gemini"]


@pytest.mark.parametrize("settings", ["memory: [", "memory: {mode: shut}", "memroy: {}"])
def test_broken_settings_are_reported_with_the_rest(repo, init, doctor, settings):
    init("claude")
    repo.configure(settings)
    checks = doctor()
    assert checks["settings"].startswith("problem: .stilltrue/config.yaml")
    assert "installed" in checks["claude"]


def test_a_policy_that_cannot_be_read_is_a_problem(doctor, home, monkeypatch):
    monkeypatch.setenv("STILLTRUE_POLICY", str(home / "none.yaml"))
    assert "settings" in problems(doctor())


def test_memory_that_is_off_is_said_to_be(cli, init, doctor):
    init("claude")
    cli("opt-out")
    checks = doctor()
    assert problems(checks) == []
    assert all("memory is off" in checks[name] for name in ("store", "claude"))


def test_a_damaged_store_is_a_problem_until_it_is_cleared_away(repo, doctor):
    repo.remember("Kept")
    assert doctor()["store"] == "ok: 1 uncited"
    repo.close()
    (repo.state / "journal.db").write_bytes(b"not a database" * 100)
    assert all("damaged" in doctor()["store"] for _ in range(2))


def test_the_remote_is_asked_only_once_memory_is_shared(repo, team, doctor):
    repo.remember("Kept")
    assert doctor()["remote"].startswith("skipped")
    repo.sharing.sync()
    assert doctor()["remote"] == "ok: origin answers; unshared events: 0"
    repo.git("remote", "set-url", "origin", str(repo.path.parent / "gone"))
    assert doctor()["remote"].startswith("problem: cannot reach origin")


def test_sharing_through_no_remote_is_a_problem(repo, doctor):
    repo.configure("share: {auto: true}")
    assert "no remote 'origin'" in doctor()["remote"]
