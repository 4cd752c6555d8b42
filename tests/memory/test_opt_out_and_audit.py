"""Memory can be turned off by a setting or a person, and what is done to it is audited."""

import os

import pytest

from stilltrue import InputError, StilltrueWarning

ON, OFF = "memory: {enabled: true}", "memory: {enabled: off}"


@pytest.fixture
def settings(repo, home, monkeypatch):
    def arrange(user=None, repository=None, policies=()):
        (home / ".config/stilltrue").mkdir(parents=True)
        if user:
            (home / ".config/stilltrue/config.yaml").write_text(user)
        paths = [home / f"policy{n}.yaml" for n in range(len(policies))]
        for path, policy in zip(paths, policies, strict=True):
            if policy is not None:
                path.write_text(policy)
        monkeypatch.setenv("STILLTRUE_POLICY", os.pathsep.join(map(str, paths)))
        repo.configure(repository or "")
        return repo.memory.status()

    return arrange


@pytest.mark.parametrize(
    ("layers", "enabled", "decided_by"),
    [
        ({}, True, "the default"),
        ({"user": OFF, "repository": ON}, False, ".config/stilltrue/config.yaml"),
        ({"user": ON, "repository": OFF}, False, ".stilltrue/config.yaml"),
        ({"policies": [""], "user": ON, "repository": ON}, False, "policy0.yaml, which does not enable it"),
        ({"policies": [ON]}, True, "policy0.yaml"),
        ({"policies": [ON, OFF, ON]}, False, "policy1.yaml"),
        ({"policies": [ON], "user": OFF}, False, ".config/stilltrue/config.yaml"),
        ({"policies": [ON, "memory: {enabled: ["]}, False, "cannot be used"),
        ({"policies": [None]}, False, "cannot be used"),
    ],
)
def test_the_most_restrictive_setting_wins_and_is_named(settings, layers, enabled, decided_by):
    status = settings(**layers)
    assert (status.enabled, decided_by in status.decided_by) == (enabled, True)


def test_a_policy_can_require_review(settings):
    status = settings(policies=["memory: {enabled: true, mode: Review}"], repository="memory: {mode: open}")
    assert (status.mode, "policy0.yaml" in status.mode_decided_by) == ("review", True)


def test_policies_are_found_in_the_system_folder(repo, tmp_path):
    (tmp_path / "etc/policy.d").mkdir(parents=True)
    (tmp_path / "etc/policy.d/acme.yml").write_text(OFF)
    assert "acme.yml" in repo.memory.status().decided_by


def test_opting_out_here_or_everywhere(repo, make_repo, cli):
    elsewhere = make_repo("elsewhere")
    cli("opt-out")
    assert (repo.memory.status().enabled, elsewhere.memory.status().enabled) == (False, True)
    assert "off, by your 'opt-out' in this clone" in cli("status").out
    cli("opt-out", "--everywhere")
    assert cli("opt-in", "--json").json["enabled"] is elsewhere.memory.status().enabled is False
    assert cli("opt-in", "--everywhere", "--agent", "claude").status == 2
    assert cli("opt-in", "--everywhere", "--json").json["enabled"] is True


def test_opting_in_overrides_no_policy(settings, cli):
    settings(policies=[OFF])
    assert cli("opt-in", "--json").json["enabled"] is False


def test_with_memory_off_nothing_is_served_written_or_shared_but_erasing_works(repo, other, team):
    shared = repo.remember("Shared before")
    team.sync(repo)
    repo.remember("Not yet shared")
    repo.memory.opt_out()
    with pytest.warns(StilltrueWarning, match="memory is off"):
        assert repo.served("shared") == []
    with pytest.raises(InputError, match="memory is off, because of your 'opt-out'"):
        repo.remember("New")
    with pytest.raises(InputError, match="memory is off"):
        repo.as_agent("claude").list()
    assert len(list(repo.memory.export())) == 2
    repo.forget_shared(shared)
    assert repo.sharing.sync().waiting == 1
    team.sync(other)
    assert other.texts() == set()
    assert [each.author for each in other.memory.audit(action="opt-out")] == ["Test"]


def test_the_audit_trail_outlives_the_text_and_reaches_every_clone(repo, other, team, cli):
    id = repo.as_agent("claude").remember("The zanzibar flag is on").memory.id
    team.sync(repo, other)
    other.memory.revise(id, "The zanzibar flag is off")
    list(other.memory.export())
    other.memory.purge(id)
    team.sync(repo)
    assert [each[1:5] for each in repo.memory.audit()] == [
        ("remember", "Test", "claude", id),
        ("revise", "other", "", id),
        ("export", "other", "", ""),
        ("forget", "other", "", id),
        ("purge", "other", "", id),
    ]
    assert len(cli("audit", "--id", id[:6], "--author", "OTHER", "--json").json["entries"]) == 3
    assert "claude for Test" in cli("audit", "--action", "remember").out


def test_the_audit_trail_by_date(repo, monkeypatch, cli):
    for day in ("01", "02", "03"):
        monkeypatch.setenv("STILLTRUE_NOW", f"2030-01-{day}T12:00:00Z")
        repo.remember(f"Note{day}")
    assert [each.time[:10] for each in repo.memory.audit(since="2030-01-02", until="2030-01-02")] == [
        "2030-01-02"
    ]
    assert cli("audit", "--since", "yesterday").status == 2
