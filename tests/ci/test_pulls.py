import pytest

from stilltrue.github import sections


@pytest.fixture
def task(team, repo):
    return repo.tasks.start("retry", goal="Retry charges", scope="pay.py")


@pytest.mark.slow
def test_the_action_annotates_a_stray_file_and_not_what_the_base_gained(task, repo, other, propose, job):
    url = propose({"pay.py": "TRIES = 3\n", "a,b.py": ""})
    repo.tasks.publish()
    other.write("theirs.py", "")
    other.commit()
    other.git("push", "-q")
    step = job(url).action(command="drift")
    assert (step.status, step.outputs) == (1, {"result": "drift"})
    assert "::error file=a%2Cb.py,title=Drift::a,b.py was added outside the scope%0A" in step.log
    assert "theirs.py" not in step.log and "author's own claim" in step.summary


def test_checks_on_github_are_shown_and_do_not_hold_it_up(task, repo, fake_github, propose, job):
    url = propose({"pay.py": "TRIES = 3\n"})
    repo.tasks.publish()
    fake_github.require("drift", "unit", "later")
    fake_github.check_run(url, "drift", "failure")
    fake_github.check_run(url, "unit", None)
    step = job(url).ci("drift")
    assert (step.status, step.outputs) == (0, {"result": "ok"})
    assert "drift: failed on GitHub" in step.summary


@pytest.mark.slow
def test_deleting_the_section_does_not_escape_a_shared_task(task, repo, fake_github, propose, job):
    url = propose({"stray.py": ""})
    repo.tasks.publish()
    repo.sharing.sync()
    fake_github.edit(url, body=sections.without(fake_github.body(url)))
    step = job(url).ci("drift")
    assert step.status == 1 and "from the shared journal" in step.summary


def test_a_pull_request_with_no_task_passes_and_says_so(propose, job):
    step = job(propose({"any.py": ""})).ci("drift")
    assert (step.status, step.outputs) == (0, {"result": "no-task"})
    assert "nothing was checked" in step.summary


def test_a_checkout_of_the_base_is_an_error_and_never_no_drift(propose, job):
    step = job(propose({"any.py": ""}), "refs/heads/main").ci("drift")
    assert (step.status, step.outputs) == (2, {"result": "error"})
    assert "::error title=Error::the checkout does not hold" in step.log


def test_history_that_cannot_be_fetched_is_an_error(propose, job):
    run = job(propose({"any.py": ""}))
    run.clone.git("remote", "set-url", "origin", str(run.temp / "gone"))
    step = run.ci("drift")
    assert step.status == 4 and "fetch-depth: 0" in step.log


def test_another_event_is_an_error(job):
    assert "not for a pull request" in job().ci("drift").summary
