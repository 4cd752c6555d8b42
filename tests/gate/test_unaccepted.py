"""A contract that is neither on the default branch nor accepted restricts, and does nothing else."""

import json
import os
from contextlib import closing

import pytest

from stilltrue import DeniedError, StilltrueWarning
from stilltrue.gate import notify
from stilltrue.gate.state import pins
from stilltrue.gate.state.store import Store
from stilltrue.git import Checkout
from stilltrue.hooks import run

FILE, CONFIG = ".stilltrue/contract.yaml", ".stilltrue/config.yaml"
THEIRS = """
default: allow
notify: {command: touch ran, webhook: $HOOK}
registries: {r: {command: 'touch ran; echo []'}}
credentials: {k: {command: touch ran, as: key, actions: pay}}
policy: {shell: {deny: [ls]}, mail: {args: {to: {deny: from_r}}}}
tests: [{action: mail, args: {to: a}, expect: allow}]
"""


@pytest.fixture
def told(monkeypatch):
    """The commands that notifications went to."""
    commands = []
    monkeypatch.setattr(notify, "send", lambda contract, *_: commands.append(contract.notify_command))
    return commands


@pytest.fixture
def hooked(repo, monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    monkeypatch.chdir(repo.path)

    def decide(command="ls"):
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        payload = json.dumps({"session_id": "s", "cwd": str(repo.path), **call}).encode()
        said = json.loads(run.run("claude", "pre-tool", payload) or "{}").get("hookSpecificOutput", {})
        return said.get("permissionDecision", "allow")

    return decide


def contribute(repo, files):
    repo.commit()
    repo.git("switch", "-qc", "theirs")
    for name, text in files.items():
        repo.write(name, text)
    repo.commit()


@pytest.mark.parametrize("has_remote", [False, True])
def test_a_contributors_contract_restricts_while_it_is_checked_out(repo, request, hooked, told, has_remote):
    if has_remote:
        request.getfixturevalue("team")
    contribute(repo, {FILE: THEIRS})
    assert [hooked("ls"), hooked("pwd"), hooked(f"rm {FILE}")] == ["deny", "allow", "deny"]
    status = repo.gate.status()
    assert (status.pinned, status.unaccepted) == ("", True)
    assert "+notify: {command: touch ran, webhook: $HOOK}" in status.differences
    repo.git("switch", "-q", "main")
    assert (hooked("ls"), repo.gate.status().unaccepted, told) == ("allow", False, [])
    repo.configure("checks: {unit: pytest}")
    assert repo.gate.status().differences == ()


@pytest.mark.posix
def test_it_runs_nothing_and_opens_no_way_in_until_it_is_accepted(repo, told):
    contribute(repo, {FILE: THEIRS})
    note = repo.gate.guard("note")(lambda: "noted")
    with pytest.raises(DeniedError, match="gate accept"):
        note()
    assert repo.gate.check("note").rule == "contract"
    assert "not a pinned one" in repo.gate.test()[0].verdict.reason
    repo.gate.inventory()
    assert (told, (repo.path / "ran").exists()) == ([], False)
    repo.gate.accept()
    assert (note(), repo.gate.test()[0].passed) == ("noted", True)
    assert (repo.gate.check("shell", {"command": "ls"}).decision, told) == ("deny", ["touch ran"])


def test_a_draft_answers_checks_and_makes_no_call(repo, told):
    repo.write(FILE, THEIRS)
    assert [repo.gate.check("note").decision, repo.gate.check("mail", {"to": "a"}).decision] == [
        "allow",
        "deny",
    ]
    with pytest.raises(DeniedError, match="gate accept"):
        repo.gate.guard("note")(lambda: None)()
    assert (told, (repo.path / "ran").exists()) == ([], False)


def test_it_counts_once_it_reaches_the_default_branch(repo, team, hooked, told):
    contribute(repo, {FILE: THEIRS})
    repo.git("switch", "-q", "main"), repo.git("merge", "-q", "theirs")
    assert (hooked(), told) == ("deny", [])
    repo.git("push", "-q", "origin", "main")
    assert (hooked(), told) == ("deny", ["touch ran"])


def test_a_later_commit_on_its_branch_does_not_lift_it(repo, hooked):
    contribute(repo, {FILE: THEIRS})
    hooked(), repo.git("switch", "-qc", "mine"), hooked()
    repo.remove(FILE), repo.commit()
    assert hooked() == "deny"
    repo.gate.accept()
    assert hooked() == "allow"


@pytest.mark.parametrize(
    ("come", "go"),
    [
        ("merge -q theirs", "reset -q --hard HEAD~"),
        ("merge -q --no-ff --no-commit theirs", "merge --abort"),
        ("checkout -q theirs -- .", "reset -q --hard"),
        ("switch -q --detach theirs", "switch -q --detach main"),
    ],
)
def test_it_goes_however_it_came(repo, team, hooked, told, come, go):
    contribute(repo, {FILE: THEIRS})
    repo.git("switch", "-q", "main"), repo.git(*come.split())
    assert hooked() == "deny"
    repo.git(*go.split())
    assert (hooked(), told) == ("allow", [])


def test_it_stays_out_of_other_worktrees(repo, make_repo, hooked):
    contribute(repo, {FILE: THEIRS})
    other = make_repo("other", init=False)
    repo.git("worktree", "add", "-q", str(other.path), "main")
    assert (hooked(), other.gate.status().unaccepted, hooked()) == ("deny", False, "deny")


@pytest.mark.posix
def test_a_pinned_command_does_not_run_a_script_that_the_branch_has_changed(repo, told):
    repo.write("list.sh", "echo []")
    repo.write(
        FILE,
        "notify: {command: sh ./list.sh}\nregistries: {r: {command: sh list.sh}}\n"
        "policy: {mail: {args: {to: {deny: from_r}}}}",
    )
    contribute(repo, {"list.sh": "touch ran; echo []"})
    assert "names list.sh, which this branch has changed" in repo.gate.check("mail", {"to": "a"}).reason
    assert (told, (repo.path / "ran").exists()) == ([""], False)
    repo.gate.accept()
    assert repo.gate.check("mail", {"to": "a"}).decision == "allow"


def test_its_checks_are_asked_about(repo, hooked):
    contribute(repo, {FILE: "default: allow", CONFIG: "checks: {unit: touch ran}"})
    assert hooked("stilltrue task check unit") == "ask"


def store_as_first_seen(repo):
    """Leaves the pin that the release made of the contract in the work tree."""
    repo.gate.accept()
    with closing(Store(str(repo.state))) as store:
        pin = store.note(pins.PINNED)
        del pin["accepted_at"]
        first_seen = {"origin": "as first seen", "reviewed": None, "commit": "", "is_provisional": False}
        store.set_note(pins.PINNED, pin | first_seen)


def test_a_stored_pin_from_a_contributors_branch_is_dropped(repo, hooked, told):
    contribute(repo, {FILE: THEIRS})
    store_as_first_seen(repo)
    repo.git("switch", "-q", "main")
    assert repo.gate.check("pay", '{"a": 1, "a": 2}').decision == "deny"
    assert (hooked(), told) == ("allow", [])


def test_a_stored_pin_that_the_default_branch_once_had_stays(repo, hooked, told):
    repo.write(FILE, THEIRS), repo.commit()
    store_as_first_seen(repo)
    repo.write(FILE, "default: allow"), repo.commit()
    assert (hooked(), told, repo.gate.status().pinned) == ("deny", ["touch ran"], "the default branch")


def test_hooks_share_only_as_the_user_or_the_default_branch_says(repo, team):
    def may_share():
        return pins.may_share(Checkout.find(str(repo.path)))

    contribute(repo, {CONFIG: "share: {auto: true, branch: public}\n"})
    assert not may_share()
    repo.write(CONFIG, "share: {auto: true, branch: public}\nchecks: {unit: pytest}\n")
    assert not may_share()
    repo.gate.accept()
    assert may_share()
    repo.git("switch", "-qf", "main")
    repo.write(CONFIG, "share: {auto: true}\n")
    assert may_share()
    repo.commit()
    assert may_share()


@pytest.mark.filterwarnings("ignore::stilltrue.StilltrueWarning")
@pytest.mark.parametrize(("branch", "decision"), [("theirs", "deny"), ("main", "allow")])
def test_a_read_only_store_denies_only_under_a_contract(repo, hooked, branch, decision):
    contribute(repo, {FILE: THEIRS})
    hooked(), repo.git("switch", "-q", branch), hooked(), repo.commit()
    (repo.state / "gate.db").chmod(0o400), repo.state.chmod(0o500)
    try:
        if os.access(repo.state, os.W_OK):
            pytest.skip("this user can write anywhere")
        assert hooked("pwd") == decision
        assert repo.gate.log()[0].arguments == {"command": "ls"}
        if decision == "deny":
            assert "must record this" in repo.gate.check("pay").reason
    finally:
        repo.state.chmod(0o700)


def test_an_unattended_sync_does_not_follow_a_branchs_share(repo, team):
    repo.remember("Only for us")
    contribute(repo, {CONFIG: "share: {auto: true, branch: public}\n"})
    repo.close()
    with pytest.warns(StilltrueWarning, match="nobody has accepted this 'share'"):
        assert repo.sharing.at("end").pushed == 0
    assert team.origin.git("for-each-ref", "refs/heads/public") == ""
    repo.gate.accept()
    assert repo.sharing.at("end").pushed == 1


def test_a_runners_clone_of_one_branch_shares_as_its_config_says(repo, team):
    repo.configure("share: {auto: true}")
    contribute(repo, {"new.py": "x = 1\n"})
    repo.git("push", "-q", "origin", "main", "theirs")
    runner = team.clone("runner", "--depth=1", "--branch", "theirs")
    runner.remember("Learned on a runner")
    assert runner.sharing.at("end").pushed == 1


def test_an_agent_may_test_a_contract_whose_commands_are_not_pinned(repo, hooked):
    contribute(repo, {FILE: THEIRS})
    assert hooked("stilltrue gate test") == "allow"
