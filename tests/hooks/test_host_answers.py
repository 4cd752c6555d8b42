"""A yes that a person gives in the host, which the gate learns of when the call runs."""

import pytest

from stilltrue import StilltrueWarning

CONTRACT = "default: ask\npolicy:\n  shell: {allow: [ls], ask: [git push]}\n"


@pytest.fixture(autouse=True)
def contract(repo, monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    return repo.write(".stilltrue/contract.yaml", CONTRACT)


def fire(agent, event, command, **changes):
    key = "toolArgs" if agent.host == "copilot" else "tool_input"
    return agent.fire(event, **{key: {"command": command}}, **changes)


def answers(repo):
    return [(each.outcome, each.rule) for each in repo.gate.log() if each.outcome]


def test_a_call_that_runs_closes_its_request_only_where_the_host_asked(repo, agent):
    fire(agent, "pre-tool", "git push")
    fire(agent, "post-tool", "git push")
    if agent.host in ("claude", "copilot"):
        assert (repo.gate.requests(), answers(repo)) == ([], [("approved", "host")])
    else:
        assert (len(repo.gate.requests()), answers(repo)) == (1, [])
    assert repo.gate.check("shell", {"command": "git push"}, dry_run=True).decision == "ask"
    assert fire(agent, "pre-tool", "git push")


def test_a_failed_run_counts_and_another_call_does_not(repo, claude):
    fire(claude, "pre-tool", "git push", tool_use_id="one")
    fire(claude, "post-tool", "git push", tool_use_id="two")
    assert answers(repo) == []
    fire(claude, "post-tool", "git push", sample="post-tool-failure", tool_use_id="one")
    assert answers(repo) == [("approved", "host")]


def test_a_damaged_database_does_not_fail_the_hook_after_a_tool(repo, claude):
    fire(claude, "pre-tool", "git push")
    repo.close()
    (repo.path / ".git/stilltrue/gate.db").write_text("damaged" * 1000)
    with pytest.warns(StilltrueWarning, match="could not take note"):
        fire(claude, "post-tool", "git push")


def test_a_yes_in_the_host_can_be_made_to_last_for_that_session(repo, claude):
    reason = fire(claude, "pre-tool", "tool show 1")["hookSpecificOutput"]["permissionDecisionReason"]
    fire(claude, "post-tool", "tool show 1")
    (request,) = repo.gate.requests(waiting=False)
    assert reason.endswith(f"`shell tool show` from now on: 'stilltrue gate approve {request.id} --always'.")
    repo.gate.approve(request.id, session=True)
    assert fire(claude, "pre-tool", "tool show 2") == {}
    assert fire(claude, "pre-tool", "tool show 2", session_id="another")
    assert "gate approve" not in str(fire(claude, "pre-tool", "git push"))
