"""What is read from git's own files agrees with what git says."""

import json
import subprocess

import pytest

from stilltrue.git import Checkout, refs
from stilltrue.hooks import run

REMOTE = '[remote "hub"]\nurl = /nowhere\n'


def remote(repo):
    return refs.remote(Checkout.find(str(repo.path)))


def append(path, text):
    with open(path, "a") as file:
        file.write(text)


@pytest.mark.parametrize("way", ["include", "includeIf", "worktree", "variables", "dotted"])
def test_a_remote_is_found_wherever_git_finds_it(repo, home, monkeypatch, way):
    (home / "more").write_text(REMOTE)
    if way == "include":
        repo.git("config", "include.path", str(home / "more"))
    elif way == "includeIf":
        append(home / ".gitconfig", f'[includeIf "gitdir:{repo.path}/"]\npath = more\n')
    elif way == "worktree":
        append(repo.path / ".git/config", "[extensions]\nworktreeConfig = true\n")
        append(repo.path / ".git/config.worktree", REMOTE)
    elif way == "dotted":
        append(repo.path / ".git/config", "[remote.hub]\nurl = /nowhere\n")
    else:
        for name, value in {"COUNT": "1", "KEY_0": "remote.hub.url", "VALUE_0": "/nowhere"}.items():
            monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    assert remote(repo) == repo.git("remote").strip() == "hub"


def test_a_section_with_no_address_is_no_remote(repo):
    repo.git("config", "remote.origin.prune", "true")
    assert remote(repo) == ""


@pytest.mark.slow
def test_git_is_asked_again_only_when_an_included_file_changes(repo, home, monkeypatch):
    (home / "more").write_text(REMOTE)
    repo.git("config", "include.path", str(home / "more"))
    repo.remember("Use tabs")
    assert remote(repo) == "hub"
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        assert remote(repo) == "hub"
    (home / "more").write_text(REMOTE.replace("hub", "lab"))
    assert remote(repo) == "lab"


def test_the_root_is_the_work_tree_that_the_settings_name(repo):
    repo.write("site/src/a.py", "")
    repo.git("config", "core.worktree", "../site")
    assert Checkout.find(str(repo.path / "site/src")).root == str(repo.path / "site")


@pytest.mark.slow
def test_a_repository_of_another_owner_gives_the_advice_of_git(team, repo, cli, monkeypatch):
    repo.write(".stilltrue/contract.yaml", "default: allow\n")
    repo.commit()
    monkeypatch.chdir(repo.path)
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    advice = f"git config --global --add safe.directory {repo.path}"
    for words in (
        ["remember", "Use tabs", "--cite", "pay.py"],
        ["sync"],
        ["lint"],
        ["init", "--host", "claude"],
    ):
        ran = cli(*words)
        assert (ran.status, ran.err.count("\n")) == (4, 1) and ran.err.endswith(f"{advice}\n"), words
    assert cli("doctor").out.count(advice) == 1
    call = {"session_id": "s", "cwd": str(repo.path), "tool_name": "Bash", "tool_input": {"command": "ls"}}
    answer = json.loads(run.run("claude", "pre-tool", json.dumps(call).encode()))["hookSpecificOutput"]
    assert answer["permissionDecision"] == "deny" and advice in answer["permissionDecisionReason"]
    subprocess.run(advice.split(), cwd="/", check=True)
    assert cli("remember", "Use tabs", "--cite", "pay.py").status == 0


@pytest.mark.slow
def test_a_token_that_a_setting_writes_into_an_address_is_guarded(repo, cli, home, monkeypatch):
    repo.write(".stilltrue/contract.yaml", "default: allow\nguards: {ask: [secrets]}\n")
    repo.commit()
    repo.git("remote", "add", "origin", "https://example.invalid/a/b")
    check = ("gate", "check", "shell", "--args", '{"command": "git remote -v"}', "--dry-run")
    assert "token" not in cli(*check).out
    token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    append(
        home / ".gitconfig",
        f'[url "https://x:{token}@example.invalid/"]\ninsteadOf = https://example.invalid/\n',
    )
    assert "would print the token" in cli(*check).out
