"""Copilot's cloud agent, which sends Copilot CLI's payloads from a machine that is thrown away."""

import pytest

from stilltrue import StilltrueWarning, acting

OUTBOX = ".stilltrue/outbox"
LEARNED = "The zanzibar flag must stay off"


@pytest.fixture
def job(session, monkeypatch):
    monkeypatch.setenv("COPILOT_CLI", "1")
    monkeypatch.setenv("COPILOT_AGENT_PROMPT", "Fix it")
    return session("copilot")


@pytest.fixture
def sharing(repo):
    repo.configure("share: {auto: true}\n")
    repo.commit()


def call(job, tool, **arguments):
    return job.fire("pre-tool", toolName=tool, toolArgs=arguments)


def left(repo):
    return "".join(path.read_text() for path in (repo.path / OUTBOX).glob("*"))


def test_its_shell_acts_as_it_and_not_as_copilot_cli(job):
    assert acting.agent() == "copilot-cloud"


@pytest.mark.slow
def test_under_the_starter_it_can_do_its_job_and_is_not_sent_to_a_terminal(repo, cli, job):
    cli("init", "--gate", "--host", "copilot")
    repo.commit()
    for tool in ("report_progress", "engine-tools-reply_to_comment", "runtime-tools-gh-advisory-database"):
        assert "permissionDecision" not in call(job, tool)
    answer = call(job, "bash", command="npm publish")
    assert answer["permissionDecision"] == "deny"
    assert "say in the pull request" in answer["permissionDecisionReason"]
    assert "gate approve" not in answer["permissionDecisionReason"]
    repo.write(".env", "MODE=live\n")
    assert call(job, "report_progress")["permissionDecision"] == "deny"


@pytest.mark.parametrize("tool", ["report_progress", "engine-tools-report_progress"])
def test_what_it_learned_is_in_the_work_tree_before_the_host_commits(repo, job, sharing, tool):
    repo.learn(LEARNED)
    call(job, "bash", command="ls")
    assert not left(repo)
    call(job, tool, commitMessage="Fix", prDescription="- [x] Fix")
    assert LEARNED in left(repo)


def test_nothing_leaves_until_sharing_is_on(repo, job):
    repo.learn(LEARNED)
    call(job, "report_progress")
    assert job.fire("stop") == {}
    job.fire("session-end")
    assert not (repo.path / OUTBOX).exists()


def test_memory_that_is_kept_on_another_remote_is_not_put_beside_the_code(repo, job):
    repo.configure("share: {auto: true, remote: private}\n")
    repo.commit()
    repo.learn(LEARNED)
    call(job, "report_progress")
    assert not left(repo)


def test_a_branch_cannot_turn_sharing_on(repo, job):
    repo.git("switch", "-qc", "copilot/fix")
    repo.configure("share: {auto: true}\n")
    repo.commit()
    repo.learn(LEARNED)
    with pytest.warns(StilltrueWarning, match="not sharing"):
        call(job, "report_progress")
    assert not left(repo)


def test_a_stop_is_held_up_once_for_each_piece_of_news_that_is_not_committed(repo, job, sharing):
    assert job.fire("stop") == {}
    repo.learn(LEARNED)
    assert "Call report_progress" in job.fire("stop", stop_hook_active=True)["reason"]
    assert job.fire("stop", stop_hook_active=True) == {}
    repo.commit()
    assert job.fire("stop") == {}


@pytest.mark.slow
def test_merely_using_a_memory_adds_no_file(team, repo, job, sharing, on_day):
    repo.remember(LEARNED)
    team.sync(repo)
    on_day(1.5)
    assert repo.served("zanzibar") == [LEARNED]
    assert repo.sharing.pending().waiting
    call(job, "report_progress")
    assert not left(repo)


@pytest.mark.slow
def test_a_later_job_reads_its_branchs_outbox_and_clears_what_has_come_home(team, repo, other, job, sharing):
    for text in ("Refunds are never partial", LEARNED):
        team.sync(other)
        other.remember(text)
        (name,) = other.sharing.leave().files
        repo.write(name, (other.path / name).read_text())
    repo.commit()
    repo.sharing.pull()
    assert LEARNED in job.prompt("May I turn the zanzibar flag on?")
    repo.learn("Letters are sent twice")
    call(job, "report_progress")
    assert [word in left(repo) for word in ("partial", "zanzibar", "Letters")] == [False, True, True]


@pytest.mark.parametrize(("prompt", "is_resumed"), [("Finish task `cents`.", True), ("Count cents", False)])
def test_it_takes_up_the_task_that_its_prompt_names(repo, job, prompt, is_resumed):
    repo.tasks.start("cents", goal="Store money as whole numbers")
    repo.tasks.leave()
    repo.git("switch", "-qc", "copilot/cents")
    assert ("Store money as whole numbers" in job.prompt(prompt)) == is_resumed


def test_a_contract_can_allow_one_of_githubs_tools(repo, job):
    repo.write(".stilltrue/contract.yaml", "default: ask\npolicy:\n  github-mcp-server.get_job_logs: allow\n")
    repo.commit()
    assert "permissionDecision" not in call(job, "github-mcp-server-get_job_logs", job_id=1)
    assert call(job, "github-mcp-server-list_issues")["permissionDecision"] == "deny"
