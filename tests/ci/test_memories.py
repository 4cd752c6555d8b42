import pytest


@pytest.mark.slow
def test_only_what_a_pull_request_makes_stale_is_annotated(team, repo, propose, job):
    repo.write("never-committed.py", "X = 1\n")
    repo.remember("Stale on main too", "never-committed.py")
    repo.remove("never-committed.py")
    id = repo.remember("Charges time out after 30 seconds", "pay.py::charge")
    repo.sharing.sync()
    step = job(propose({"pay.py": team.CODE.replace("30", "60")})).ci("memories")
    assert (step.status, step.outputs) == (0, {"result": "stale"})
    assert f"::warning file=pay.py,line=1,title=Stale memories::{id[:8]} Charges" in step.log
    assert "on main too" not in step.log
    assert "on main too" in job().ci("memories").log


@pytest.mark.slow
def test_the_digest_lists_what_needs_rechecking(team, repo, other, job, on_day):
    run = job()
    assert run.ci("recheck").outputs == {"result": "ok"}
    repo.write("gone.py", "X = 1\n")
    repo.remember("X is one", "gone.py")
    repo.remember("Deploys are on Mondays")
    repo.memory.remember("Tabs are refused", pin=True)
    id = repo.remember("Charges have a timeout", "pay.py::charge")
    repo.tasks.start("retry", goal="Retry charges", steps="Loop")
    team.sync(repo, other)
    repo.memory.revise(id, "Charges wait 30 seconds")
    other.memory.revise(id, "Charges wait half a minute")
    team.sync(repo, other)
    on_day(23)
    step = run.ci("recheck")
    assert (step.status, step.outputs) == (0, {"result": "due"})
    parts = step.summary.split("\n**")[1:]
    words = ("X is one", "half a minute", "Mondays", "step 1, Loop")
    assert all(word in part for word, part in zip(words, parts, strict=True))
    assert "Tabs" not in step.summary
