"""Blobless, treeless and sparse clones fetch only what is needed, and lose neither settings nor the gate."""

import json
import warnings

import pytest

import stilltrue
from stilltrue import config
from stilltrue.git import partial
from stilltrue.hooks import run

pytestmark = pytest.mark.slow

CONTRACT = "default: allow\npolicy:\n  shell:\n    deny: [curl]\n"
FACT = "---\ncitations: [pay.py::charge]\n---\nCharges time out after 30 seconds.\n"
BLOBLESS, TREELESS = "--filter=blob:none", "--filter=tree:0"


@pytest.fixture
def clone(team, repo, tmp_path, monkeypatch):
    """Clones a history with a contract, settings, a fact, and more files than one look may fetch."""
    monkeypatch.setattr(partial, "MAX_OBJECTS", 12)
    repo.write(".stilltrue/contract.yaml", CONTRACT)
    repo.write(".stilltrue/config.yaml", "memory: {mode: review}\n")
    repo.write(".stilltrue/facts/charge.md", FACT)
    for turn in range(6):
        for number in range(15):
            repo.write(f"lib/m{number}.py", f"def f{number}():\n    return {turn}\n")
        repo.commit()
    repo.git("push", "-q", "origin", "main")
    team.origin.git("config", "uploadpack.allowFilter", "true")

    def make(*options):
        made = team.clone("part", *options)
        monkeypatch.chdir(made.path)
        monkeypatch.setenv("GIT_TRACE", str(tmp_path / "trace"))
        return made

    return make


@pytest.fixture
def fetches(tmp_path):
    return lambda: (tmp_path / "trace").read_text().count("built-in: git fetch")


def decision(clone, command):
    call = {
        "session_id": "s",
        "cwd": str(clone.path),
        "tool_name": "Bash",
        "tool_input": {"command": command},
    }
    answer = json.loads(run.run("claude", "pre-tool", json.dumps(call).encode()) or "{}")
    return answer.get("hookSpecificOutput", {}).get("permissionDecision", "allow")


def lacking(clone):
    return clone.git("rev-list", "--objects", "--missing=print", "--no-walk", "HEAD").count("?")


def cut_off(team):
    team.origin.path.rename(team.origin.path.with_name("away"))


@pytest.mark.parametrize("filter", [BLOBLESS, TREELESS])
@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_a_sparse_clone_keeps_the_gate_settings_and_facts_and_fetches_no_code(clone, fetches, filter, index):
    part = clone(filter, "--sparse")
    part.git("sparse-checkout", "reapply", index)
    assert (decision(part, "ls"), decision(part, "curl x")) == ("allow", "deny")
    assert part.served("charges time out") == ["Charges time out after 30 seconds."]
    assert config.load(str(part.path)).memory.review.on
    assert lacking(part) == 15 and fetches() <= 4
    assert not (part.path / ".stilltrue").exists()


def test_a_sparse_checkout_with_no_remote_keeps_the_gate(repo, monkeypatch):
    repo.write(".stilltrue/contract.yaml", CONTRACT)
    repo.commit()
    repo.git("sparse-checkout", "set", "src")
    monkeypatch.chdir(repo.path)
    assert (decision(repo, "ls"), decision(repo, "curl x")) == ("allow", "deny")


def test_a_contract_that_cannot_be_fetched_denies_until_it_can(team, clone):
    part = clone(BLOBLESS, "--sparse")
    cut_off(team)
    with warnings.catch_warnings(action="ignore"):
        assert decision(part, "ls") == "deny"
    team.origin.path.with_name("away").rename(team.origin.path)
    assert decision(part, "ls") == "allow"


@pytest.mark.parametrize("filter", [BLOBLESS, TREELESS])
def test_the_pin_stands_while_a_newer_contract_cannot_be_fetched(team, repo, clone, filter):
    part = clone(filter)
    assert decision(part, "wget x") == "allow"
    repo.write(".stilltrue/contract.yaml", CONTRACT.replace("curl", "curl, wget"))
    repo.commit()
    repo.git("push", "-q", "origin", "main")
    part.git("fetch", "-q")
    cut_off(team)
    assert (decision(part, "ls"), decision(part, "curl x")) == ("allow", "deny")
    assert part.served("charges time out") == ["Charges time out after 30 seconds."]
    team.origin.path.with_name("away").rename(team.origin.path)
    assert decision(part, "wget x") == "deny"


def test_a_fact_whose_code_cannot_be_fetched_is_withheld_and_not_taken_for_true(team, repo, clone):
    repo.write("pay.py", team.CODE.replace("30", "60"))
    repo.commit()
    repo.git("push", "-q", "origin", "main")
    part = clone(BLOBLESS)
    cut_off(team)
    assert [each.status for each in part.memory.verify()] == ["unavailable"]
    team.origin.path.with_name("away").rename(team.origin.path)
    assert [each.status for each in part.memory.verify()] == ["changed"]


def test_a_branch_is_compared_with_its_base_in_few_requests(clone, fetches):
    part = clone(BLOBLESS)
    part.remember("f1 gives five", "lib/m1.py::f1")
    part.write("lib/m1.py", "def f1():\n    return 9\n")
    assert [each.text for each in part.memory.verify(since="HEAD~4")] == ["f1 gives five"]
    assert fetches() <= 2


def test_shared_memory_comes_in_one_request(team, repo, clone, fetches):
    for number in range(5):
        repo.remember(f"Rule number {number} is about topic{number}")
        repo.sharing.sync()
    part = clone(BLOBLESS)
    part.sharing.pull()
    assert fetches() <= 3 and len(part.texts()) == 6


def test_code_outside_the_sparse_set_is_unavailable_even_if_it_moved_there(repo):
    repo.write("lib/a.py", "def first(x):\n    return x + 1\n")
    repo.write("app/b.py", "def second(x):\n    return x * 2\n")
    repo.write("app/copy.py", "def first(x):\n    return x + 1\n")
    repo.commit()
    stayed, moved = repo.cite("lib/a.py::first"), repo.cite("app/b.py::second")
    repo.git("mv", "app/b.py", "lib/b.py")
    repo.commit()
    repo.git("sparse-checkout", "set", "app")
    assert (stayed().status, moved().status) == ("unavailable", "unavailable")


def test_a_promoted_fact_can_be_added_in_a_sparse_checkout(clone):
    part = clone(BLOBLESS, "--sparse")
    with pytest.warns(stilltrue.StilltrueWarning, match="added .stilltrue/facts to the sparse checkout"):
        part.memory.promote(part.remember("Use tabs"))
    part.git("add", "-A")
    assert part.git("status", "--short").startswith("A  .stilltrue/facts/use-tabs")


def test_init_keeps_the_files_that_are_left_out_and_checks_the_hooks_out(repo, cli):
    repo.write(".stilltrue/contract.yaml", CONTRACT)
    repo.write(".claude/settings.json", '{"model": "ours"}\n')
    repo.commit()
    repo.git("sparse-checkout", "set", "src")
    assert cli("init", "--gate", "--host", "claude").status == 0
    settings = json.loads((repo.path / ".claude/settings.json").read_text())
    assert settings["model"] == "ours" and "hooks" in settings
    repo.git("add", "-A")
    assert repo.git("show", ":.stilltrue/contract.yaml") == CONTRACT
