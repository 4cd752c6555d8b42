"""Memory fills and heals by itself: stale memories are offered, and lessons asked for."""

import pytest

CHANGED = "def charge(card):\n    return call(card, timeout=5)\n"


def test_the_next_agent_to_touch_the_code_is_offered_it(repo, agent, fact):
    repo.write("src/pay.py", CHANGED)
    assert fact[:8] in agent.start()
    assert "timeout=5" in agent.shell("cat src/pay.py")


def test_code_that_is_gone_waits_for_the_stop(repo, agent, fact):
    assert agent.edit("src/pay.py", "A = 1\n") == ""
    assert "the code is gone" in agent.stop()
    assert agent.stop() == ""


def test_code_that_turns_up_elsewhere_is_never_offered(repo, claude, fact):
    code = (repo.path / "src/pay.py").read_text()
    assert claude.edit("src/pay.py", "A = 1\n") + claude.edit("src/cards.py", code) + claude.stop() == ""


def test_a_change_made_by_a_command_counts(repo, claude, fact):
    repo.git("rm", "src/pay.py")
    assert claude.said("post-tool", tool_input={"command": "git rm src/pay.py"}) == ""
    assert "the file is gone" in claude.stop()


def test_a_change_that_a_script_made_to_a_file_in_play_is_offered_at_the_stop(repo, claude, fact):
    claude.shell("cat src/pay.py")
    repo.write("src/pay.py", CHANGED)
    assert "timeout=5" in claude.stop()


def test_a_patch_given_to_the_shell_counts(repo, claude, fact):
    repo.write("src/pay.py", CHANGED)
    assert "timeout=5" in claude.shell("apply_patch <<'EOF'\n*** Update File: src/pay.py\nEOF")


def test_a_pipe_does_not_hide_how_a_command_ended(claude):
    claude.shell("pytest tests/a.py::test_x 2>&1 | tail", "1 failed")
    claude.shell("pytest | tail", "1 failed")
    assert claude.stop() == ""
    claude.shell("pytest tests/a.py | tail", "0 failed, 1 passed")
    assert "stilltrue remember" in claude.stop()


def test_a_command_that_fails_and_then_passes_asks_for_lessons_once(agent):
    agent.shell("pytest -q tests", "1 failed", 1)
    assert agent.stop() == ""
    agent.edit("src/pay.py", CHANGED)
    agent.shell("TZ=UTC pytest tests", "1 passed")
    asked = agent.stop()
    assert all(part in asked for part in ("`pytest` failed", "at most three", "src/pay.py:2-2", '"none"'))
    agent.prompt("No, that's wrong")
    assert agent.stop() == ""


@pytest.mark.parametrize(
    ("failing", "passing"), [("pytest a", "pytest b"), ("grep x y", "grep x y"), ("make lint", "make test")]
)
def test_other_failures_teach_nothing(claude, failing, passing):
    claude.shell(failing, "", 1), claude.shell(passing)
    assert claude.stop() == ""


@pytest.mark.parametrize(
    ("prompt", "corrects"),
    [
        ("No, use pnpm here", True),
        ("no - we deploy from main", True),
        ("That’s not what I asked for", True),
        ("Actually the limit is five", True),
        ("use tabs instead of spaces", True),
        ("don't touch the migrations", True),
        ("Use pnpm, not npm", True),
        ("You are using the wrong branch", True),
        ("dont use mocks here", True),
        ("Write a function that returns None instead of raising", False),
        ("Stop the dev server", False),
        ("Do not forget to update docs", False),
        ("Wrong password should return 401", False),
        ("No. Keep going", False),
        ("Explain why we always retry", False),
        ("no", False),
        ("No, thanks", False),
        ("no problem, carry on", False),
        ("never mind", False),
        ("now add a test", False),
        ("what is wrong with the build?", False),
    ],
)
def test_what_counts_as_a_correction(claude, prompt, corrects):
    claude.stop(), claude.prompt(prompt)
    assert ("the user corrected you" in claude.stop()) is corrects


def test_a_first_instruction_and_a_subagents_task_are_no_corrections(claude):
    claude.prompt("don't touch the migrations"), claude.prompt("No, use pnpm", agent_id="a1")
    assert claude.stop() == ""


def test_an_agent_that_a_stop_hook_kept_going_is_let_go(agent):
    agent.prompt("No, use pnpm")
    assert agent.stop(stop_hook_active=True) == ""


def test_an_agent_that_stored_its_lesson_is_not_asked(claude):
    claude.prompt("No, use pnpm"), claude.shell("stilltrue remember 'Use pnpm'")
    assert claude.stop() == ""


def test_asking_can_be_turned_off(repo, claude):
    repo.configure("context: {lessons: false}")
    claude.prompt("No, use pnpm")
    assert claude.stop() == ""
