import pytest

from stilltrue import mcp
from stilltrue.mcp import calls


@pytest.fixture
def call(repo, monkeypatch):
    monkeypatch.chdir(repo.path)
    repo.configure("checks: {unit: 'echo looked&& git hash-object src/a.py'}"), repo.commit()
    return lambda tool, **arguments: calls.answer(mcp.tools(), tool, arguments, "claude")


def test_a_task_from_start_to_finish(repo, call):
    assert call("resume_task").text == "There is no open task.\n"
    call(
        "start_task",
        name="pay",
        goal="Cents",
        steps=["One"],
        criteria=["Sums"],
        scope=["src"],
        require=["unit"],
    )
    call("update_task", action="decide", text="No floats", reason="they round", forbid="float")
    call("update_task", action="begin_step", number=1, reason="models give one")
    assert "[interrupted] 1. One" in call("resume_task").text
    assert "unit failed:\n    looked\n" in call("check_task", run=True).text
    refusal = call("update_task", action="done")
    assert (refusal.failed, "criterion 1" in refusal.text) == (True, True)
    repo.write("src/a.py", "A = 1\n")
    (
        call("update_task", action="finish_step", number=1),
        call("update_task", action="evidence", number=1, text="Seen"),
    )
    assert call("check_task", run=True).text == "No drift.\n"
    assert "context-handoff.json" in call("update_task", action="handoff").text
    assert call("update_task", action="done").text == "pay is done.\n"
    assert repo.tasks.get("pay").decisions[0].by == "claude for Test"


def test_an_error_says_what_the_action_needs(call):
    answer = call("update_task", action="answer", text="Yes")
    assert (answer.failed, "answer needs number and text" in answer.text) == (True, True)
