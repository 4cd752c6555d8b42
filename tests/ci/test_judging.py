"""The Action has a host judge stale memories only when it is told to, and pushes the verdicts."""

import pytest


@pytest.fixture
def merged(team, repo, make_stale):
    packets = make_stale(2)
    repo.commit()
    repo.git("push", "-q", "origin", "main")
    repo.sharing.sync()
    return packets


@pytest.mark.slow
def test_after_a_merge_the_team_pays_once(repo, merged, job, stand_in):
    assert job().action(command="recheck").outputs == {"result": "due"}
    assert stand_in.calls == []
    inputs = {"command": "recheck", "host": "claude", "model": "small", "max-tokens": "2000"}
    step = job().action(**inputs)
    assert (step.status, step.outputs) == (0, {"result": "ok"}), step.log
    assert "2 true" in step.summary and "true: charge has a timeout" in step.summary
    assert job().action(**inputs).outputs == {"result": "ok"}
    (call,) = stand_in.calls
    assert {"--model=small", "--max-budget-usd=0.030000"} <= set(call["arguments"])
    repo.sharing.pull()
    assert [repo.memory.get(each.memory).status for each in merged] == ["valid", "valid"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("second", "limit", "status", "result", "words"),
    [({"fails": "Overloaded"}, "9000", 4, "error", "Overloaded"), ({}, "1500", 0, "due", "1 packet left")],
)
def test_what_was_paid_for_is_pushed_when_a_run_stops_early(
    repo, merged, job, stand_in, second, limit, status, result, words
):
    stand_in.script({}, second)
    step = job().ci("recheck", "--with=claude", "--batch=1", f"--max-tokens={limit}")
    assert (step.status, step.outputs) == (status, {"result": result})
    assert words in step.summary
    repo.sharing.pull()
    assert repo.memory.packets() == merged[1:]


@pytest.mark.slow
def test_a_job_that_cannot_push_pays_nothing(team, merged, job, stand_in):
    team.hook("pre-receive", "echo 'Permission to shop denied' >&2; exit 1")
    step = job().ci("recheck", "--with=claude", "--batch=1")
    assert (step.status, step.outputs, len(stand_in.calls)) == (4, {"result": "error"}, 0)


@pytest.mark.slow
def test_no_host_runs_for_a_pull_request_or_a_promoted_fact(team, repo, propose, job, stand_in):
    repo.memory.promote(repo.remember("Charges time out after 30 seconds", "pay.py::charge"))
    repo.commit()
    repo.write("pay.py", team.CODE.replace("30", "60"))
    repo.commit()
    repo.git("push", "-q", "origin", "main")
    assert job().ci("recheck", "--with=claude").outputs == {"result": "due"}
    step = job(propose({"new.py": ""})).ci("recheck", "--with=claude")
    assert (step.status, "on the push event" in step.log) == (2, True)
    assert stand_in.calls == []
