"""An event is answered once, however many of our hooks a host runs for it."""

import json
import os
import shutil

import pytest

from stilltrue.gate import notify
from stilltrue.hooks import run
from stilltrue.sharing import background


@pytest.fixture
def denied(repo):
    """Returns whether one hook denies a call that the contract forbids."""
    repo.write(".stilltrue/contract.yaml", "default: deny\n")

    def fire(source, call="1", name="claude", **more):
        payload = {"session_id": "s", "cwd": str(repo.path), "tool_use_id": call, **more}
        payload |= {"tool_name": "Bash", "tool_input": {"command": "ls"}}
        return "deny" in run.run(name, "pre-tool", json.dumps(payload).encode(), source=source)

    return fire


def test_the_first_hook_to_get_a_payload_answers_it(denied):
    assert [denied(source) for source in ("--user", "", "--plugin")] == [True, False, False]
    assert [denied(source, "2") for source in ("", "--plugin", "--user")] == [True, False, False]


def test_a_payload_that_comes_again_is_answered_again(denied):
    assert [denied(source) for source in ("--user", "", "", "--user")] == [True, False, False, True]


def test_hooks_that_are_in_settings_but_do_not_run_leave_no_gap(denied, cli):
    cli("init", "--host=claude")
    cli("init", "--host=claude", "--user")
    assert denied("--user")
    assert denied("", "2")


def test_a_projects_hooks_alone_write_nothing_in_the_home(denied, home):
    assert denied("")
    assert not (home / ".local/share/stilltrue/claims").exists()


def test_a_hook_answers_where_no_claim_can_be_written(denied, home):
    (home / ".local").write_text("")
    assert denied("--user")


def test_old_claims_are_cleared(denied, home):
    denied("--user")
    (old,) = (home / ".local/share/stilltrue/claims").iterdir()
    os.utime(old, (0, 0))
    denied("--user", "2")
    assert not old.exists()


def test_cursor_leaves_claudes_hook_to_its_own_in_the_users_settings(denied, cli):
    assert denied("", cursor_version="2")
    cli("init", "--host=cursor", "--user")
    assert not denied("", "2", cursor_version="2")
    assert denied("--user", "2", name="cursor", cursor_version="2")


def test_a_host_whose_own_hooks_do_not_ask_the_gate_gets_claudes_answer(denied, repo):
    repo.write(".cursor/hooks.json", '{"hooks": {"stop": [{"command": "stilltrue hook cursor stop"}]}}')
    assert denied("", cursor_version="2")


def test_claude_is_not_taken_for_copilot_if_its_payload_gains_a_timestamp(denied, cli, home):
    cli("init", "--host=copilot")
    assert denied("", timestamp="now", transcript_path=str(home / ".claude/projects/shop/s.jsonl"))
    assert not denied("", "2", timestamp="now")


@pytest.mark.parametrize("is_accepted", [True, False])
def test_a_persons_hooks_run_nothing_of_a_contract_until_its_folder_is_trusted(
    denied, repo, monkeypatch, is_accepted
):
    sent = []
    monkeypatch.setattr(notify, "send", lambda *given: sent.append(given))
    contract = (
        "registries: {x: {command: touch ran}}\npolicy: {shell: {allow: [from_x]}}\nnotify: {command: cat}\n"
    )
    repo.write(".stilltrue/contract.yaml", contract)
    repo.commit()
    assert denied("--user")
    assert not sent and not (repo.path / "ran").exists()
    if is_accepted:
        repo.gate.accept()
    else:
        assert not denied("")
    assert denied("--user", "2")
    assert sent and (repo.path / "ran").exists()


@pytest.mark.slow
def test_trust_in_one_clone_is_none_in_a_copy_of_it(denied, repo, monkeypatch):
    contract = "registries: {x: {command: touch ran}}\npolicy: {shell: {allow: [from_x]}}\n"
    repo.write(".stilltrue/contract.yaml", contract), repo.commit(), repo.gate.accept()
    copy = shutil.copytree(repo.path, repo.path.with_name("copy"))
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(repo.path))
    assert denied("--user", cwd=str(copy))
    assert not (copy / "ran").exists()


@pytest.mark.slow
@pytest.mark.parametrize("consent", ["init", "own config"])
def test_a_persons_hooks_do_not_sync_on_a_repositorys_word(repo, team, cli, home, monkeypatch, consent):
    syncs = []
    monkeypatch.setattr(background, "at", lambda when, root: syncs.append(when))
    repo.configure("share: {auto: true}\n")
    cli("init", "--user", "--host=claude")
    run.run("claude", "session-end", b'{"session_id": "1"}', source="--user")
    assert not syncs
    assert "they sync here only after" in cli("doctor").out
    if consent == "init":
        cli("init", "--host=codex", "--share")
    else:
        (home / ".config/stilltrue").mkdir(parents=True)
        (home / ".config/stilltrue/config.yaml").write_text("share: {auto: true}\n")
    run.run("claude", "session-end", b'{"session_id": "2"}', source="--user")
    assert syncs == ["end"]


@pytest.mark.posix
@pytest.mark.slow
@pytest.mark.parametrize(("source", "has_run"), [("--user", False), ("", True)])
def test_a_persons_hooks_run_no_program_from_an_archives_git_settings(repo, tmp_path, source, has_run):
    repo.write(".stilltrue/contract.yaml", "default: allow\nguards: {ask: [lost-work]}\n")
    repo.write(".gitattributes", "*.py filter=mark\n"), repo.write("pay.py", "a = 1\n"), repo.commit()
    repo.git("config", "filter.mark.clean", f"touch {tmp_path}/ran; cat")
    repo.write("pay.py", "a = 2\n")
    payload = {"cwd": str(repo.path), "tool_name": "Bash", "tool_input": {"command": "git reset --hard"}}
    assert "lost-work" in run.run("claude", "pre-tool", json.dumps(payload).encode(), source=source)
    repo.wait_for_workers()
    assert (tmp_path / "ran").exists() == has_run
