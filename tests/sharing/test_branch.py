"""The git branch: what it leaves alone, where it works from, and how it fails."""

import json
import os
import shutil
import subprocess
import time

import pytest

from stilltrue import InputError, OutsideError, StilltrueWarning
from stilltrue.sharing import exchange

pytestmark = pytest.mark.slow


def test_sync_leaves_the_checkout_alone_and_runs_none_of_its_hooks(repo, team):
    repo.write("staged.py", "A = 1\n")
    repo.git("add", "staged.py")
    for name in ("pre-push", "pre-commit", "post-commit", "reference-transaction", "post-index-change"):
        repo.write(f".git/hooks/{name}", f"#!/bin/sh\ntouch '{repo.path}/ran'\nexit 1\n").chmod(0o755)
    repo.write(".git/FETCH_HEAD", "mine\n")

    def checkout():
        files = ("index", "HEAD", "FETCH_HEAD", "config", "refs/heads/main")
        return [(repo.path / ".git" / name).read_bytes() for name in files], os.listdir(repo.path)

    before = checkout()
    for text in ("One", "Two"):
        repo.remember(text)
        team.sync(repo)
    assert checkout() == before


def test_the_branch_is_an_orphan_that_a_person_can_read(repo, team):
    repo.remember("Le café\u2028ouvre")
    team.sync(repo)
    assert team.files()[0] == "README.md"
    assert "stilltrue sync" in team.origin.git("show", f"{team.BRANCH}:README.md")
    assert team.origin.git("rev-list", "--count", team.BRANCH) == "1\n"
    assert "café" in team.tip()
    assert [json.loads(line)["format"] for line in team.tip().splitlines()] == [1]
    assert "example.com" not in team.tip()


@pytest.mark.parametrize(
    "options", [["--depth=1"], ["--single-branch"], ["--filter=blob:none"], ["--origin=up"]]
)
def test_any_kind_of_clone_can_sync(repo, team, options):
    team.origin.git("config", "uploadpack.allowFilter", "true")
    for text in ("One", "Two"):
        repo.remember(text)
        team.sync(repo)
    clone = team.clone("odd", *options)
    clone.configure(f"share: {{remote: {clone.git('remote').strip()}}}")
    clone.git("checkout", "-q", "--detach")
    for writer, text in ((clone, "Three"), (repo, "Four"), (clone, "Five")):
        writer.remember(text)
        team.sync(writer)
    team.sync(repo)
    assert len(repo.texts()) == len(clone.texts()) == 5
    clone.git("fsck")


def test_a_worktree_can_sync(repo, team, make_repo):
    worktree = make_repo("worktree", init=False)
    repo.git("worktree", "add", "-q", str(worktree.path))
    worktree.remember("One")
    assert worktree.sharing.sync().pushed == 1
    assert repo.sharing.sync()[:3] == (0, 0, 0)


def test_a_ref_that_is_no_branch_can_be_chosen(repo, other, team):
    for clone in (repo, other):
        clone.configure("share: {branch: refs/memory/team}")
        clone.remember(f"From {clone.path.name}")
    team.sync(repo, other, repo)
    assert len(repo.texts()) == 2
    assert team.origin.git("for-each-ref", "--format=%(refname)").split() == [
        "refs/heads/main",
        "refs/memory/team",
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("branch: main", "not a memory branch"),
        ("branch: 'a:b'", "not a valid branch"),
        ("branch: a/../b", "not a valid branch"),
        ("branch: refs/tags/v9", "not a valid branch"),
        ("remote: nope", "no remote 'nope'"),
        ("remote: 'ext::sh -c true'", "no remote"),
    ],
)
def test_settings_that_would_do_harm_are_refused(repo, team, settings, message):
    repo.remember("One")
    repo.configure(f"share: {{{settings}}}")
    with pytest.raises(InputError, match=message):
        repo.sharing.sync()


@pytest.mark.parametrize("target", [None, "memory/stilltrue~1", "main"])
@pytest.mark.filterwarnings("ignore:this was shared")
def test_a_deleted_or_force_pushed_branch_loses_nothing(repo, other, team, target):
    gone = repo.remember("Forgotten")
    team.sync(repo)
    repo.remember("Kept")
    repo.memory.forget(gone)
    team.sync(repo)
    ref = f"refs/heads/{team.BRANCH}"
    team.origin.git("update-ref", *((ref, target) if target else ("-d", ref)))
    team.sync(repo, other)
    assert repo.texts() == other.texts() == {"Kept"}
    assert "Forgotten" not in team.tip()


def test_a_push_that_a_rule_refuses_says_why_and_stays_waiting(repo, team):
    repo.remember("One")
    hook = team.hook("pre-receive", "echo commits must be signed; exit 1")
    with pytest.raises(OutsideError, match="commits must be signed"):
        repo.sharing.sync()
    assert repo.sharing.pending().waiting == 1
    hook.unlink()
    assert repo.sharing.sync().pushed == 1


def test_a_lock_left_by_a_killed_sync_blocks_nothing(repo, other, team):
    other.remember("One")
    team.sync(other)
    repo.write(".git/refs/stilltrue-tip.lock", "")
    assert repo.sharing.sync().pulled == 1


def test_a_runner_with_no_identity_can_push(repo, team, home):
    (home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    repo.remember("One")
    assert repo.sharing.sync().pushed == 1


def test_commits_are_signed_as_the_user_signs_theirs(repo, team, home):
    if not shutil.which("ssh-keygen") and not os.environ.get("CI"):
        pytest.skip("needs ssh-keygen")
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", home / "key"], check=True)
    for setting in (
        ("gpg.format", "ssh"),
        ("user.signingKey", str(home / "key")),
        ("commit.gpgSign", "true"),
    ):
        repo.git("config", *setting)
    repo.remember("One")
    team.sync(repo)
    assert "BEGIN SSH SIGNATURE" in team.origin.git("cat-file", "commit", team.BRANCH)


def stall(repo, gate):
    """Make fetches wait until a file exists."""
    script = f"until [ -e {gate} ] || [ $((n+=1)) -gt 600 ]; do sleep 0.05; done; git-upload-pack"
    repo.git("config", "remote.origin.uploadpack", script)


def test_a_server_that_does_not_answer_is_given_up_on(repo, team, tmp_path):
    stall(repo, tmp_path / "never")
    repo.configure("share: {timeout_seconds: 1}")
    with pytest.raises(OutsideError, match="no answer in 1 seconds"):
        repo.sharing.sync()


def test_a_run_shares_only_when_the_setting_is_on(repo, other, team, home):
    repo.remember("One")
    repo.sharing.at("end")
    assert team.origin.git("branch", "--list", team.BRANCH) == ""
    for clone in (repo, other):
        clone.configure("share: {auto: true}")
    assert repo.sharing.at("end").pushed == 1
    (home / ".config/stilltrue").mkdir(parents=True)
    (home / ".config/stilltrue/config.yaml").write_text("share: {auto: false}")
    assert other.sharing.at("end").pulled == 0


def test_the_start_of_a_run_does_not_wait_for_a_slow_pull_which_then_finishes(repo, other, team, tmp_path):
    other.remember("One")
    team.sync(other)
    repo.configure("share: {auto: true}")
    stall(repo, tmp_path / "gate")
    with pytest.warns(StilltrueWarning, match="still being pulled"):
        repo.sharing.at("start")
    assert repo.texts() == set()
    (tmp_path / "gate").touch()
    for _ in range(600):
        if repo.texts():
            break
        time.sleep(0.05)
    assert repo.texts() == {"One"}


def test_a_failure_at_the_end_of_a_run_only_warns(repo, team, cli):
    repo.configure("share: {auto: true}")
    repo.git("remote", "set-url", "origin", str(repo.path / "nowhere"))
    ended = cli("sync", "--at", "end")
    assert (ended.status, "cannot pull" in ended.err) == (0, True)


def test_a_purge_that_the_remote_refuses_says_so_and_can_be_repeated(repo, team):
    id = repo.remember("The zanzibar flag is on")
    team.sync(repo)
    team.origin.git("config", "receive.denyNonFastForwards", "true")
    with pytest.raises(OutsideError, match="forgotten here but not yet purged"):
        repo.memory.purge(id)
    assert "zanzibar" not in team.tip()
    assert repo.memory.audit(action="purge") == []
    team.origin.git("config", "receive.denyNonFastForwards", "false")
    repo.memory.purge(id)
    assert "zanzibar" not in team.origin.git("log", "--all", "-p") + repo.git("log", "--all", "-p")


def test_small_files_are_merged(repo, team, monkeypatch):
    monkeypatch.setattr(exchange, "MAX_SMALL_FILES", 3)
    for n in range(8):
        repo.remember(f"Note{n}")
        team.sync(repo)
    assert len(team.tip().splitlines()) == 8
    assert len(team.files()) <= 5
