"""The contract is pinned, and loosening it takes a person or a reviewed change."""

import pytest

from stilltrue import InputError, StilltrueWarning

STRICT, LOOSE = "default: allow\npolicy: {pay: deny}\n", "default: allow\npolicy: {mail: deny}\n"


def decisions(clone):
    return [clone.gate.check(action).decision for action in ("pay", "mail")]


def test_both_apply_until_a_person_accepts(repo, under, cli):
    under(STRICT)
    assert decisions(repo) == ["deny", "allow"]
    under(LOOSE), repo.commit()
    assert decisions(repo) == ["deny", "deny"]
    assert "+policy: {mail: deny}" in cli("gate", "status").out
    assert cli("gate", "accept", "--agent", "claude").status == 2
    assert "-policy: {pay: deny}" in cli("gate", "accept").out
    assert decisions(repo) == ["allow", "deny"]


def test_deleting_or_breaking_it_lifts_nothing(repo, under):
    under(STRICT), decisions(repo), repo.remove(".stilltrue/contract.yaml")
    assert decisions(repo) == ["deny", "allow"]
    under("default: [")
    assert decisions(repo) == ["deny", "deny"]
    with pytest.raises(InputError, match="nothing was accepted"):
        repo.gate.accept()


def test_a_registrys_file_is_pinned_too(repo, under):
    repo.write("vendors.txt", "Acme\n")
    decide = under("registries: {v: {file: vendors.txt}}\npolicy: {pay: {allowed_vendors: from_v}}")
    assert decide("pay", vendor="Acme") == "allow"
    repo.write("vendors.txt", "Acme\nInitech\n")
    assert decide("pay", vendor="Initech") == "deny"
    repo.gate.accept()
    assert decide("pay", vendor="Initech") == "allow"


@pytest.fixture
def reviewed(repo, team, under):
    under(STRICT), repo.commit(), repo.git("push", "-qu", "origin", "main")


def test_the_pin_comes_from_the_remote_even_where_the_file_is_gone(team, reviewed):
    clone = team.clone("clone")
    clone.git("checkout", "-q", "HEAD~")
    assert (decisions(clone), clone.gate.status().pinned) == (
        ["deny", "allow"],
        "the remote's default branch",
    )


def test_a_change_that_is_fetched_moves_the_pin(repo, team, reviewed):
    decisions(repo)
    other = team.clone("other")
    (
        other.write(".stilltrue/contract.yaml", LOOSE),
        other.commit(),
        other.git("push", "-q"),
        repo.git("fetch", "-q"),
    )
    assert decisions(repo) == ["deny", "deny"]
    repo.git("pull", "-q")
    assert decisions(repo) == ["allow", "deny"]


@pytest.mark.parametrize(
    "steps",
    [
        [("push", "-q")],
        [("update-ref", "refs/remotes/origin/main", "HEAD")],
        [("fetch", "-q", ".", "HEAD:refs/remotes/origin/main")],
        [("remote", "set-url", "origin", "."), ("fetch", "-q")],
        [("push", "-q", "origin", "HEAD:mine"), ("fetch", "-q"), ("remote", "set-head", "origin", "mine")],
    ],
)
def test_moving_the_remote_branch_from_here_does_not(repo, under, reviewed, steps):
    decisions(repo), under(LOOSE), repo.commit()
    for step in steps:
        repo.git(*step)
    assert decisions(repo) == ["deny", "deny"]


def test_an_accepted_contract_outlasts_unrelated_commits_on_the_remote(repo, team, under, reviewed):
    under(LOOSE), repo.gate.accept()
    other = team.clone("other")
    other.commit(), other.git("push", "-q"), repo.git("fetch", "-q")
    assert decisions(repo) == ["allow", "deny"]


@pytest.mark.parametrize("damage", [b"", b"rubbish " * 2000])
def test_a_damaged_database_denies_until_a_person_accepts(repo, under, damage):
    under(STRICT), decisions(repo), repo.close()
    (repo.state / "gate.db").write_bytes(damage)
    assert decisions(repo) == ["deny", "deny"]
    with pytest.warns(StilltrueWarning, match="damaged"):
        repo.gate.accept()
    assert decisions(repo) == ["deny", "allow"]


def test_observing_blocks_nothing_and_logs_what_would_be(repo, under):
    under(f"mode: observe\n{STRICT}")
    assert decisions(repo) == ["allow", "allow"]
    assert [(each.decision, each.enforced) for each in repo.gate.log()] == [("deny", False), ("allow", True)]
    under(STRICT), repo.gate.accept(), under(f"mode: observe\n{STRICT}")
    assert decisions(repo) == ["deny", "allow"]


def test_a_sync_to_somewhere_else_needs_a_person(repo, under):
    decide = under("default: allow")
    assert decide("shell", command="stilltrue sync") == "allow"
    repo.configure("share: {remote: elsewhere}")
    assert decide("shell", command="stilltrue sync") == "ask"


@pytest.mark.posix
def test_a_command_that_is_not_pinned_does_not_run(repo, under):
    under(STRICT), decisions(repo)
    decide = under("""
        default: allow
        registries: {r: {command: 'touch ran; echo []'}}
        policy: {read: {deny: from_r}}
    """)
    assert decide("read", path="a") == "deny"
    repo.gate.inventory()
    assert not (repo.path / "ran").exists()
    repo.gate.accept()
    assert decide("read", path="a") == "allow"
