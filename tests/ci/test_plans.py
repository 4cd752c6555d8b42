import json
import shutil

import pytest


@pytest.fixture
def planner(team, repo, job):
    repo.configure("checks:\n  unit: \"echo '::add-mask::x'; grep -q TRIES pay.py\"\n")
    repo.commit()
    repo.git("push", "-q", "origin", "main")
    run = job()
    run.clone.tasks.start("-a $(b) c", goal="Retry", scope="pay.py", require="unit", steps="Loop")
    return run


def later(job, planner):
    run = job()
    shutil.copytree(planner.files, run.files)
    return run


@pytest.mark.slow
def test_the_action_carries_a_plan_to_a_later_job_which_leaves_evidence(planner, job):
    digest = planner.action(command="plan", task="-a $(b) c").outputs["digest"]
    run = later(job, planner)
    assert run.action(command="load", digest=digest).outputs == {"result": "ok", "digest": digest}
    assert run.read("ENV") == f"STILLTRUE_PLAN={run.files / 'plan.json'}\n"
    step = run.ci("evidence")
    assert (step.status, step.outputs) == (1, {"result": "drift"})
    assert "\n  | ::add-mask::x" in step.log
    run.clone.write("pay.py", "TRIES = 3\n")
    assert run.ci("evidence").status == 0
    files = {path.name: path.read_text() for path in run.files.iterdir()}
    assert files.keys() == {"plan.json", "digest.txt", "task.json", "log.json", "checks.json", "drift.json"}
    assert json.loads(files["checks.json"])["checks"][0]["state"] == "passed"
    assert json.loads(files["log.json"])["log"][-1]["action"] == "load"


def test_a_plan_is_refused_with_no_digest_another_digest_or_moved_inputs(planner, job):
    digest = planner.ci("plan").outputs["digest"]
    run = later(job, planner)
    assert run.ci("load").status == 2
    step = run.ci("load", "--expect", "sha256:0")
    assert step.status == 1 and "::error title=Drift::this is not the plan" in step.log
    run.clone.write("pay.py", "")
    assert run.ci("load", "--expect", digest).outputs == {"result": "drift"}
    assert json.loads((run.files / "drift.json").read_text())["signals"]
    assert not run.clone.tasks.current()


def test_a_check_is_not_given_the_steps_token(planner, fake_github):
    planner.clone.configure("checks:\n  unit: 'echo \"token=<$GITHUB_TOKEN>\"'\n")
    planner.ci("evidence")
    assert json.loads((planner.files / "checks.json").read_text())["checks"][0]["output"] == "token=<>\n"
