import pytest

from stilltrue import StilltrueWarning


@pytest.mark.slow
def test_an_agent_leaves_its_events_on_its_own_branch_for_a_later_run(repo, other, team):
    repo.remember("Already shared")
    team.sync(repo)
    agent = team.clone("agent")
    agent.sharing.pull()
    agent.git("switch", "-qc", "copilot/fix")
    agent.as_agent("copilot").remember("Charges time out", cite="pay.py::charge")
    (left,) = agent.sharing.leave().files
    assert len((agent.path / left).read_text().splitlines()) == 1
    assert agent.sharing.leave().files == ()
    agent.commit()
    agent.git("push", "-q", "origin", "copilot/fix")

    repo.git("fetch", "-q")
    assert repo.sharing.collect("origin/copilot/fix").pulled == 1
    team.sync(repo, other)
    assert sorted(each.status for each in other.memory.list()) == ["uncited", "unmerged"]
    other.git("pull", "-q", "origin", "copilot/fix")
    assert other.served("charges") == ["Charges time out"]
    assert other.sharing.collect().pulled == 0


def test_what_is_forgotten_leaves_the_file_and_is_not_collected_again(repo, cli):
    id = repo.remember("The zanzibar flag is on")
    (left,) = cli("sync", "--leave", "--json").json["files"]
    repo.memory.forget(id)
    assert cli("sync", "--collect", "--json").json["pulled"] == 0
    repo.sharing.leave()
    assert "zanzibar" not in (repo.path / left).read_text()


def test_a_left_file_is_as_untrusted_as_a_pulled_one(repo):
    repo.write(".stilltrue/outbox/a.jsonl", '{"id": "tor')
    with pytest.warns(StilltrueWarning, match="a.jsonl, line 1: it is torn"):
        assert repo.sharing.collect().pulled == 0


def test_opting_out_stops_an_open_repository_from_leaving_memories(repo):
    repo.remember("The zanzibar flag is on")
    repo.sharing.pending()
    repo.memory.opt_out()
    assert "zanzibar" not in "".join((repo.path / left).read_text() for left in repo.sharing.leave().files)


def test_a_torn_line_leaves_the_file_when_its_memory_is_forgotten(repo):
    id = repo.remember("The zanzibar flag is on")
    (left,) = repo.sharing.leave().files
    repo.write(left, (repo.path / left).read_text()[:-5])
    repo.memory.forget(id)
    repo.sharing.leave()
    assert "zanzibar" not in (repo.path / left).read_text()


@pytest.mark.slow
def test_an_outbox_comes_home_by_itself_only_once_it_is_on_the_default_branch(repo, other, team):
    agent = team.clone("agent")
    agent.git("switch", "-qc", "copilot/fix")
    id = agent.learn("The zanzibar flag is on")
    agent.sharing.leave()
    agent.commit()
    agent.git("push", "-q", "origin", "copilot/fix")
    repo.git("pull", "-q", "origin", "copilot/fix")
    team.sync(repo)
    assert repo.texts() == set()

    agent.git("push", "-q", "origin", "copilot/fix:main")
    repo.git("fetch", "-q")
    assert repo.sharing.sync()[:3] == (1, 1, 0)
    team.sync(other)
    assert other.texts() == {"The zanzibar flag is on"}

    repo.forget_shared(id)
    late = team.clone("late")
    team.sync(repo, late)
    assert (late.texts(), "zanzibar" in team.tip()) == (set(), False)
