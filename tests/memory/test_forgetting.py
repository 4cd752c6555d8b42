"""What an agent's forget erases, and what it only withdraws."""

import io
import json

import pytest

from stilltrue import InputError

TEXT = "Charges time out after 30 seconds"


@pytest.fixture
def agent(repo, team):
    return repo.as_agent("claude")


def statuses(repo):
    return [each.status for each in repo.memory.list()]


def test_an_agent_erases_its_own_memory(repo, agent):
    agent.forget(repo.learn(TEXT, "pay.py::charge"))
    agent.forget(repo.learn("Builds use ninja"))
    assert statuses(repo) == []


@pytest.mark.parametrize("fields", [{}, {"kind": "constraint"}, {"kind": "preference"}, {"pin": True}])
def test_a_persons_memory_is_withdrawn_and_can_be_restored(repo, agent, cli, fields):
    id = repo.remember(TEXT, **fields)
    assert cli("forget", id, "--agent", "claude", "--json").json == {"ids": [id], "withdrawn": [id]}
    assert agent.recall("charges") == ((), (), 0, 0)
    assert TEXT not in repo.context.brief().text
    (concern,) = cli("status", "--json").json["attention"]
    assert (concern["details"], concern["command"]) == ([f"{id[:8]}  {TEXT}"], f"stilltrue restore {id[:8]}")
    with pytest.raises(InputError, match="only a person"):
        agent.restore(id)
    repo.memory.restore(id)
    assert repo.served("charges") == [TEXT]
    assert [(e.action, e.agent) for e in repo.memory.audit()][-2:] == [
        ("withdraw", "claude"),
        ("restore", ""),
    ]


def test_what_a_person_confirmed_is_no_longer_the_agents_to_erase(repo, agent):
    id = repo.learn(TEXT)
    repo.memory.confirm(id)
    agent.forget(author="claude")
    assert statuses(repo) == ["withdrawn"]
    repo.memory.forget(id)
    assert statuses(repo) == []


def test_another_clones_memory_is_withdrawn_in_both_and_restored_from_either(repo, agent, team, other):
    id = other.learn(TEXT, "pay.py::charge")
    team.sync(other, repo)
    agent.forget(id)
    team.sync(repo, other)
    assert statuses(other) == ["withdrawn"]
    other.memory.restore(id)
    team.sync(other, repo)
    assert statuses(repo) == ["valid"]


def test_a_memory_of_a_teammates_unmerged_code_is_still_served_there(repo, agent, team, other):
    other.write("retry.py", "def retry():\n    return wait(20)\n")
    id = other.learn("Retries wait 20 seconds", "retry.py::retry")
    team.sync(other, repo)
    agent.forget(id)
    team.sync(repo, other)
    assert (statuses(repo), statuses(other)) == (["withdrawn"], ["valid"])


@pytest.mark.parametrize(("learned_on", "status"), [("main", "valid"), ("feature", "unmerged")])
def test_the_agents_own_memory_is_kept_for_the_branch_where_it_holds(repo, agent, team, learned_on, status):
    repo.git("branch", "feature")
    repo.git("switch", "-q", learned_on)
    id = repo.learn(TEXT, "pay.py::charge")
    repo.git("switch", "-q", "feature")
    repo.write("pay.py", "")
    repo.commit()
    agent.forget(id)
    assert statuses(repo) == ["withdrawn"]
    repo.git("switch", "-q", "main")
    assert statuses(repo) == [status]


def test_withdrawing_one_branchs_version_leaves_the_others(repo, agent, team):
    id = repo.remember(TEXT, "pay.py::charge")
    repo.write("pay.py", team.CODE.replace("30", "45"))
    repo.memory.revise(id, "Charges time out after 45 seconds")
    agent.forget(id)
    assert repo.served("charges") == []
    repo.write("pay.py", team.CODE)
    assert repo.served("charges") == [TEXT]


def test_a_revision_that_the_agent_had_not_seen_is_served(repo, agent, team, other):
    id = repo.remember("Releases are weekly")
    team.sync(repo, other)
    other.memory.revise(id, "Releases are daily")
    agent.forget(id)
    team.sync(repo, other, repo)
    assert repo.served("releases") == ["Releases are daily"]


def test_a_withdrawn_memory_does_not_stand_in_the_way_of_a_new_one(repo, agent):
    id = repo.remember(TEXT)
    agent.forget(id)
    assert agent.remember(f"Card {TEXT}").similar == ()
    assert repo.memory.remember(TEXT).memory[:3] == (id, TEXT, "uncited")


def test_withdrawing_is_no_use_and_is_recorded_once(repo, agent, on_day):
    id = repo.remember(TEXT)
    expires = repo.memory.get(id).expires
    on_day(10)
    agent.forget(id)
    agent.forget(id)
    assert repo.memory.get(id).expires == expires
    assert [each.action for each in repo.memory.history(id)] == ["remember", "withdraw"]


def test_only_what_was_withdrawn_can_be_restored(repo):
    with pytest.raises(InputError, match="no agent has withdrawn"):
        repo.memory.restore(repo.remember(TEXT))


def test_forget_says_when_the_text_remains_in_the_remotes_history(repo, team, cli):
    shared = repo.remember(TEXT)
    team.sync(repo)
    assert "history" not in cli("forget", repo.remember("Builds use ninja")).err
    assert (
        f"remote's history; to remove it there, run 'stilltrue purge {shared[:8]}'"
        in cli("forget", shared).err
    )


@pytest.mark.parametrize("imports", [False, True])
@pytest.mark.parametrize("cites", [[], ["pay.py::charge"]])
def test_what_a_person_said_after_an_agent_is_the_persons_too(repo, agent, imports, cites):
    id = repo.learn(TEXT, *cites)
    if imports:
        repo.memory.import_file(io.BytesIO(json.dumps({"text": TEXT, "citations": cites}).encode()))
    else:
        repo.memory.remember(TEXT, cite=cites)
    agent.forget(id)
    assert statuses(repo) == ["withdrawn"]
