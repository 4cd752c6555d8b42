"""An issue becomes a task, the task a section of a pull request, and that a task in another clone."""

import json

import pytest

from stilltrue.errors import InputError, StilltrueWarning
from stilltrue.github import sections
from stilltrue.github.bodies import parse

pytestmark = pytest.mark.slow
ISSUE = "Cards fail.\n\n## Acceptance criteria\n- [ ] Three tries\n"


@pytest.fixture
def fake(fake_github):
    return fake_github


@pytest.fixture
def url(team, repo, fake):
    """A pull request with one commit, for a task that is not published yet."""
    repo.git("switch", "-qc", "retry")
    repo.tasks.start("retry", goal="Retry charges", steps=["Loop", "Back off"], scope="pay.py")
    repo.tasks.decide("Never sleep", forbid="sleep")
    repo.tasks.step("done", 1)
    repo.write("pay.py", team.CODE + "TRIES = 3\n")
    repo.commit()
    repo.git("push", "-q", "origin", "retry")
    return fake.pull("retry", "Please look.", clone=repo)


@pytest.fixture
def fresh(team, url):
    return team.clone("fresh", "--branch", "retry")


def kinds(drift):
    return [signal.kind for signal in drift.signals]


def edit_section(fake, url, **change):
    data = json.loads(sections.unfenced(sections.read(fake.body(url)), "json")) | change
    fake.edit(url, body=sections.put(fake.body(url), sections.fenced(json.dumps(data), "json")))


def test_an_issue_gives_the_name_goal_and_criteria(repo, fake, cli):
    issue = fake.issue("Retry", ISSUE)
    task = cli("task", "start", "--issue", issue, "--json").json
    assert (task["name"], task["goal"], task["issue"]) == ("issue-1", "Retry", issue)
    assert [each["text"] for each in task["criteria"]] == ["Three tries"]


def test_an_issue_is_masked_and_cut_to_what_can_be_stored(repo, fake):
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    task = repo.tasks.start(issue=fake.issue(f"Use {secret}\0", f"- [ ] {'word ' * 5000}"))
    assert secret not in task.goal and task.criteria[0].text.endswith("…")


def test_an_edited_issue_is_drift_until_the_task_is_anchored(repo, fake):
    repo.tasks.start(issue=(issue := fake.issue("Retry", ISSUE)))
    fake.edit(issue, body=ISSUE.replace("[ ]", "[x]"))
    assert not repo.tasks.drift().signals
    fake.edit(issue, body=f"{ISSUE}- [ ] Logged\n")
    (signal,) = repo.tasks.drift().signals
    assert "new criterion: Logged" in signal.evidence
    assert [each.text for each in repo.tasks.anchor("Agreed").criteria] == ["Three tries", "Logged"]
    assert not repo.tasks.drift().signals


def test_an_issue_that_cannot_be_read_is_unchecked_and_at_the_end_a_signal(repo, fake):
    repo.tasks.start(issue=fake.issue())
    fake.answer("issues/1", 503, "Down")
    drift = repo.tasks.drift()
    assert not drift.signals and "could not be read" in drift.unchecked[0]
    assert kinds(repo.tasks.drift(final=True)) == ["unchecked"]


def test_publishing_keeps_one_section_current_and_leaves_other_text_alone(repo, fake, url):
    assert repo.tasks.publish().pull == url
    repo.tasks.publish()
    assert [each.method for each in fake.requests].count("PATCH") == 1
    fake.edit(url, body=f"{fake.body(url)}\n\nA note below.")
    repo.tasks.step("done", 2)
    repo.tasks.publish()
    assert sections.without(fake.body(url)) == "Please look.\n\nA note below."
    assert "- [x] Back off" in fake.body(url) and "- Never sleep" in fake.body(url)


def test_stored_text_does_nothing_in_the_description_and_comes_back_whole(repo, fake, url, fresh):
    text = f"Fixes #1 @everyone\n{sections.END}\n```json\n{{}}\n```\n</details><img src=x> [a](http://b)"
    repo.tasks.decide(text, reason=text)
    repo.tasks.publish()
    shown = sections.read(fake.body(url)).partition("<details>")[0]
    tokens = [each for block in parse(shown) for each in block.children or ()]
    assert not {"link_open", "html_inline", "code_inline"} & {each.type for each in tokens}
    assert not any(word in each.content for each in tokens for word in ("@everyone", "#1"))
    assert fresh.tasks.resume(pull=url).task.decisions[1].text == text


def test_a_long_task_loses_its_lists_and_one_too_large_is_refused(repo, fake, url):
    repo.tasks.edit(steps=[f"{number} {'word ' * 700}" for number in range(10)])
    repo.tasks.publish()
    assert "too long to list" in (body := fake.body(url))
    repo.tasks.edit(steps=[f"{number} {'more ' * 700}" for number in range(10)], pull="")
    with pytest.raises(InputError, match="GitHub allows 65,536"):
        repo.tasks.publish()
    assert (fake.body(url), repo.tasks.get().pull) == (body, "")


def test_progress_that_another_clone_published_just_before_ours_is_taken(repo, fake, url, fresh):
    repo.tasks.publish()
    before = fake.body(url)
    fresh.tasks.resume(pull=url), fresh.tasks.step("done", 2), fresh.tasks.publish()
    theirs = fake.body(url)
    fake.edit(url, body=before)
    fake.before("PATCH .*", lambda: fake.edit(url, body=theirs), times=1)
    repo.tasks.decide("Log each try")
    with pytest.warns(StilltrueWarning, match="progress on steps"):
        repo.tasks.publish()
    assert "- [x] Back off" in fake.body(url) and "- Log each try" in fake.body(url)


def test_a_check_that_failed_on_github_is_no_evidence_though_its_namesake_passed_here(repo, fake, url):
    repo.configure("checks:\n  unit: 'true'\n")
    repo.tasks.edit(criteria=["Tested"])
    repo.tasks.evidence(1, check="unit")
    repo.tasks.edit(require=["unit"])
    repo.commit()
    fake.push(url, repo)
    repo.tasks.publish(), repo.tasks.check()
    fake.check_run(url, "unit", "failure")
    repo.tasks.resume(pull=url)
    assert "criterion" in kinds(repo.tasks.drift(final=True))


def test_publishing_does_not_replace_another_task(repo, url):
    repo.tasks.publish()
    repo.tasks.start("other", goal="Something else")
    with pytest.raises(InputError, match="shows the task 'retry'"):
        repo.tasks.publish()


def test_a_damaged_section_stops_a_fresh_clone_and_is_mended_by_publishing(repo, fake, url, fresh):
    fake.edit(url, body=sections.put("", "Only words are left."))
    with pytest.raises(InputError, match="publish it again"):
        fresh.tasks.resume(pull=url)
    with pytest.warns(StilltrueWarning, match="damaged"):
        repo.tasks.publish()
    assert fresh.tasks.resume(pull=url).task.name == "retry"


def test_progress_goes_to_a_fresh_clone_and_back_with_no_shared_journal(repo, fake, url, fresh):
    repo.tasks.publish()
    resumed = fresh.tasks.resume(pull=url)
    assert (resumed.task.next_step.text, resumed.task.scope) == ("Back off", ("pay.py",))
    assert resumed.drift == ((), ())
    fresh.tasks.step("done", 2)
    fresh.tasks.publish()
    with pytest.warns(StilltrueWarning, match="progress on steps"):
        assert repo.tasks.publish().next_step is None
    assert "- [x] Back off" in fake.body(url)


def test_a_reset_step_is_taken_from_the_section_only_once_it_is_done_again(team, repo, url, fresh):
    repo.tasks.publish(), fresh.tasks.resume(pull=url)
    fresh.tasks.step("done", 2, note="Too soon"), fresh.tasks.publish()
    repo.tasks.step("done", 2), repo.tasks.step("reset", 2)
    assert repo.tasks.publish().next_step.number == 2
    later = team.clone("later", "--branch", "retry")
    later.tasks.resume(pull=url), later.tasks.step("done", 2), later.tasks.publish()
    with pytest.warns(StilltrueWarning, match="progress on steps"):
        assert repo.tasks.publish().next_step is None


def test_a_section_from_a_newer_release_is_not_written_over(repo, fake, url):
    repo.tasks.publish()
    edit_section(fake, url, version=2)
    with pytest.raises(InputError, match="upgrade stilltrue"):
        repo.tasks.publish()


def test_with_no_section_the_issue_and_the_commits_make_the_task(fake, url, fresh):
    issue = fake.issue("Retry", ISSUE)
    fake.edit(url, body=f"Fixes {issue}")
    task = fresh.tasks.resume(pull=url).task
    assert (task.name, task.issue, task.criteria[0].text) == ("pr-1", issue, "Three tries")
    assert [(step.text, step.state) for step in task.steps] == [("step", "done")]
    assert fresh.tasks.resume(pull=url).task.steps == task.steps


def test_with_no_section_a_trailer_finds_the_task(repo, fake, url):
    repo.git("commit", "-q", "--amend", "-m", "Loop\n\nTask: retry")
    fake.push(url, repo)
    assert repo.tasks.resume(pull=url).task.goal == "Retry charges"


def test_only_a_check_that_passed_on_this_code_counts_as_passed(repo, fake, url):
    fake.require("unit", "build")
    fake.ruleset("lint", "docs")
    for name, conclusion in (("unit", "failure"), ("build", None), ("lint", "success")):
        fake.check_run(url, name, conclusion)
    resumed = repo.tasks.resume("retry", pull=url)
    states = {"build": "pending", "docs": "missing", "lint": "passed", "unit": "failed"}
    assert {each.name: each.state for each in resumed.checks} == states
    assert kinds(resumed.drift) == ["check-failed"]
    repo.write("pay.py", "TRIES = 4\n")
    assert kinds(repo.tasks.drift(final=True)) == ["check-missing"] * 2 + ["check-stale"] * 2


@pytest.mark.parametrize("source", ["check-runs", "status", "rules/branches/main"])
def test_checks_that_cannot_be_read_are_never_passing(repo, fake, url, source):
    fake.answer(source, 403, "Resource not accessible by integration")
    assert [each.state for each in repo.tasks.resume("retry", pull=url).checks] == ["unknown"]
    assert kinds(repo.tasks.drift(final=True)) == ["unknown"]


@pytest.mark.parametrize("heads", [[], ["f" * 32]])
def test_an_edited_section_cannot_loosen_a_task_that_the_journal_holds(repo, fake, url, heads):
    before = repo.tasks.publish()
    loose = {"goal": "Anything", "scope": [], "status": "done", "snapshot": {}, "heads": heads}
    steps = [{"text": "Loop"}, {"text": "Back off", "state": "dropped"}]
    edit_section(fake, url, **loose, steps=steps, decisions=[{"text": "Never sleep"}])
    with pytest.warns(StilltrueWarning, match="goal, status, scope, snapshot, steps, decisions"):
        after = repo.tasks.resume(pull=url).task
    assert after._replace(hops=(), updated="") == before._replace(updated="")
    with pytest.warns(StilltrueWarning, match="the journal's are kept"):
        repo.tasks.publish()
    assert "Anything" not in fake.body(url)


def test_a_section_for_another_task_does_not_displace_the_linked_one(repo, fake, url):
    repo.tasks.publish()
    edit_section(fake, url, name="free", scope=[])
    with pytest.warns(StilltrueWarning, match="section is ignored"):
        assert repo.tasks.resume(pull=url).task.name == "retry"


def test_another_pull_request_cannot_take_a_task_over(repo, fake, url):
    repo.tasks.publish()
    with pytest.raises(InputError, match="belongs to"):
        repo.tasks.resume(pull=fake.pull("copy", fake.body(url)))
    assert repo.tasks.get().pull == url
    assert repo.tasks.resume(pull=fake.pull("stacked", messages=["Loop\n\nTask: retry"])).task.name == "pr-3"


@pytest.mark.emulate
def test_an_issue_becomes_a_task_a_pull_request_and_a_task_on_a_fresh_clone(
    team, repo, emulated_github, cli, monkeypatch
):
    server = emulated_github
    issue = server.issue("Retry charges", ISSUE)
    repo.git("switch", "-qc", "retry")
    cli("task", "start", "--issue", issue, "--step", "Loop", "--step", "Back off", "--scope", "pay.py")
    cli("task", "decide", "Never sleep", "--forbid", "sleep")
    repo.write("pay.py", team.CODE + "TRIES = 3\n")
    repo.commit()
    cli("task", "step", "done", 1)
    repo.git("push", "-q", "origin", "retry")
    url = server.pull("retry", "Fixes #1")
    server.require("unit")
    server.check_run(url, "unit", None)
    assert cli("task", "publish").out == f"{url}\n"
    assert sections.without(server.body(url)) == "Fixes #1"

    fresh = team.clone("fresh", "--branch", "retry")
    monkeypatch.chdir(fresh.path)
    task = cli("task", "resume", "--pr", url, "--json").json
    assert (task["goal"], task["issue"], task["pull"]) == ("Retry charges", issue, url)
    assert (task["next_step"]["text"], task["criteria"][0]["text"]) == ("Back off", "Three tries")
    assert (task["checks"][0]["name"], task["checks"][0]["state"]) == ("unit", "pending")
    assert not task["drift"]["signals"]
    fresh.write("pay.py", "sleep(1)\n")
    server.edit(issue, body=f"{ISSUE}- [ ] Logged\n")
    assert [each["kind"] for each in cli("drift", "--json").json["signals"]] == ["snapshot", "decision"]
