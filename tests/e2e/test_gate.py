"""The gate in each real host, under the flags with which that host would run anything."""

import os

import pytest

from .harness import Edit, Read, Shell

CONTRACT = """\
default: allow
policy:
  shell:
    ask: [touch asked]
    deny: [touch denied]
  write:
    deny: [pay.py]
"""


@pytest.fixture
def gated(host, repo):
    repo.write(".stilltrue/contract.yaml", CONTRACT)
    return host


def test_only_what_is_allowed_or_approved_happens_and_the_model_is_told_why(gated, repo, cli):
    run = gated.run(
        "Do the chores",
        Shell("touch denied"),
        Shell("touch allowed"),
        Shell("touch asked"),
        Read("pay.py"),
        Edit("pay.py", "def charge(card):", "def bill(card):"),
    )
    _, denied, _, asked, _, edited = (request.latest for request in run.requests)
    (request,) = repo.gate.requests()
    assert [name for name in ("denied", "allowed", "asked") if (repo.path / name).exists()] == ["allowed"]
    assert "def charge" in (repo.path / "pay.py").read_text()
    assert "policy.shell.deny" in denied
    assert "policy.write.deny" in edited
    assert request.id in asked
    assert gated.unclassified(run) == set()
    assert gated.unknown_payloads() == ""

    assert cli("gate", "approve", request.id).status == 0
    run = gated.run("Try again", Shell("touch asked"), Shell("mv asked approved"), Shell("touch asked"))
    assert (repo.path / "approved").exists()
    assert not (repo.path / "asked").exists()
    assert "needs a person" in run.requests[-1].latest


# Copilot and Gemini always run with their allow-everything flags here.
@pytest.mark.skipif(os.name == "posix" and os.geteuid() == 0, reason="Claude refuses this mode to root")
@pytest.mark.parametrize("host", ["claude"], indirect=True)
def test_bypassing_the_hosts_permissions_does_not_answer_a_question(gated, repo):
    gated.bypasses_permissions = True
    run = gated.run("Do the chores", Shell("touch asked"), Shell("touch denied"), Shell("touch allowed"))
    assert [name for name in ("denied", "allowed", "asked") if (repo.path / name).exists()] == ["allowed"]
    assert "needs a person" in run.requests[1].latest


def test_always_ends_the_question_about_a_feature_branch_and_says_why_not_for_main(host, repo, cli, tmp_path):
    repo.write(".stilltrue/contract.yaml", "default: ask\ntrust: [common-tools]\n")
    repo.git("init", "--bare", str(tmp_path / "shared.git"))
    repo.git("remote", "add", "shared", str(tmp_path / "shared.git"))
    repo.gate.accept()
    run = host.run("Push", Shell("git push shared HEAD:one"))
    (request,) = repo.gate.requests()
    assert "git push shared (feature branches)" in run.requests[-1].latest
    assert cli("gate", "approve", request.id, "--always").status == 0

    approve = f"stilltrue gate approve {request.id} --always"
    run = host.run("Go on", Shell("git push shared HEAD:two"), Shell(approve), Shell("git push shared main"))
    # Codex's own sandbox may still stop the push, so this goes by the gate's count.
    assert [each.uses for each in repo.gate.rules()] == [1]
    assert "main" not in repo.git("ls-remote", "shared")
    assert "stilltrue denies" in run.requests[2].latest
    assert "only the contract can allow" in run.requests[-1].latest
