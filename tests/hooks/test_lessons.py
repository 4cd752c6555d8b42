"""Memory fills by itself: the agent is told to store lessons, and is asked once after substantial work."""

import pytest

from stilltrue.context import failures
from stilltrue.context.lessons import STANDING
from stilltrue.context.pack import tokens
from stilltrue.hosts.events import ToolCall

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
NOTIFICATION = "<task-notification><result>No, card charges never time out</result></task-notification>"


def kept(repo):
    return b"".join(path.read_bytes() for path in (repo.path / ".git/stilltrue").glob("hooks.db*"))


def test_every_session_starts_with_the_instruction_even_with_no_memory(agent):
    assert agent.said("session-start") + agent.prompt("hello") == STANDING
    assert 50 <= tokens(STANDING) <= 65


def test_the_instruction_comes_once_in_a_window_and_not_to_a_subagent(claude, rule):
    assert claude.said("session-start").endswith(STANDING)
    assert claude.said("session-start", "session-start-resume") == ""
    assert claude.said("session-start", "session-start-compact").endswith(STANDING)
    to_subagent = claude.said("pre-tool", agent_id="a1")
    assert rule in to_subagent
    assert STANDING not in to_subagent


def test_the_stop_shows_later_prompts_and_failures_that_were_overcome_once(agent):
    agent.prompt("add retries"), agent.prompt("ここでは pnpm を使ってください")
    agent.shell("pytest -q tests", "E   ImportError: no module named shop\n1 error in 0.1s", 1)
    agent.shell("TZ=UTC uv run pytest tests", "1 passed")
    assert agent.stop() == ""
    for _ in range(8):
        agent.edit("src/pay.py", "def charge(card):\n    return call(card, timeout=5)\n")
    asked = agent.stop()
    assert "- The user said: ここでは pnpm を使ってください\n" in asked
    assert (
        "- `pytest -q tests` failed (E ImportError: no module named shop); "
        "later `TZ=UTC uv run pytest tests` passed\n"
    ) in asked
    assert "src/pay.py:2-2" in asked
    assert "add retries" not in asked
    for _ in range(6):
        agent.prompt("No, that's wrong")
    assert agent.stop() == ""


def test_a_small_job_ends_in_silence(claude):
    claude.prompt("fix the test"), claude.shell("pytest", "1 failed", 1), claude.work(3)
    claude.shell("pytest", "1 passed"), claude.prompt("thanks, commit it")
    assert claude.stop() == ""


def test_a_long_job_is_asked_only_if_it_changed_something(claude):
    for _ in range(25):
        claude.said("post-tool", "post-tool-read")
    assert claude.stop() == ""
    claude.work(1)
    assert "give your last answer again" in claude.stop()


@pytest.mark.parametrize(
    ("failing", "passing", "counts"),
    [
        ("pytest a", "pytest b", False),
        ("grep x y", "grep x y", False),
        ("make lint", "make test", False),
        ("npm test", "pnpm test", True),
        ("go test ./pay", "go test ./...", True),
        ("pytest tests/a.py::test_x", "pytest -x tests/a.py", True),
    ],
)
def test_which_pass_overcomes_a_failure(claude, failing, passing, counts):
    claude.shell(failing, "", 1), claude.shell(passing)
    for _ in range(6):
        claude.prompt("go on")
    assert (f"`{failing}` failed" in claude.stop()) is counts


@pytest.mark.parametrize(
    "error",
    [
        "ImportError: cannot import name 'charge' from 'pay'",
        "E   ModuleNotFoundError: No module named 'shop'",
        "./pay.go:12:2: undefined: Charge",
        "vet: pay_test.go:3:8: could not import shop",
        "src/pay.ts(3,1): error TS2304: Cannot find name 'x'.",
        "error[E0425]: cannot find value `x` in this scope",
        "bash: line 1: pytest: command not found",
        "make: *** [Makefile:3: test] Error 2",
        "--- FAIL: TestCharge (0.00s)",
        "Tests: 2 failed, 5 passed",
    ],
)
def test_a_pipe_does_not_hide_a_failure(error):
    call = ToolCall(output=f"# shop\n{error}\n" + "more\n" * 2000, failed=False)
    assert failures.has_failed(call, hides_status=True) is True
    assert failures.first_error(call.output) == error


@pytest.mark.parametrize(
    "output",
    [
        "",
        "0 failed, 12 passed",
        "Found 0 errors in 3 files",
        "ok  \tshop/pay\t0.01s",
        "--- PASS: TestError: (0.00s)",
        "tests/a.py::test_FAIL_state PASSED",
        "pay.c:3:1: warning: unused variable",
    ],
)
def test_a_pass_behind_a_pipe_is_no_failure(output):
    assert failures.has_failed(ToolCall(output=output, failed=False), hides_status=True) is False


def test_a_filter_that_finds_nothing_says_nothing_of_the_command():
    assert failures.has_failed(ToolCall(output="Exit code 1\n", failed=True), hides_status=True) is None


def test_what_a_host_or_a_parent_sends_is_not_the_users(claude, fact):
    claude.prompt("look at the module")
    assert claude.prompt(NOTIFICATION) == ""
    claude.prompt("No, use pnpm", agent_id="a1"), claude.work()
    asked = claude.stop()
    assert "Before you finish" in asked
    assert "The user said" not in asked


def test_secrets_are_masked_before_they_are_kept(repo, claude):
    claude.prompt("deploy"), claude.prompt(f"{'x ' * 70}use {TOKEN}")
    claude.shell(f"TOKEN={TOKEN} make push", f"Error: {TOKEN} is refused", 1), claude.shell("make push")
    assert b"is refused" in kept(repo)
    assert TOKEN[:12].encode() not in kept(repo)
    claude.work(10)
    assert claude.stop().count("[redacted]") == 3


def test_the_end_of_a_session_drops_its_words(claude):
    claude.prompt("deploy"), claude.prompt("use pnpm"), claude.fire("session-end"), claude.work()
    asked = claude.stop()
    assert "Before you finish" in asked
    assert "pnpm" not in asked


def test_an_agent_that_a_stop_hook_kept_going_is_let_go(claude):
    claude.work()
    assert claude.stop(stop_hook_active=True) == ""
    assert claude.stop()


@pytest.mark.parametrize(
    ("output", "status", "is_asked"),
    [("3c7c5e43  Use pnpm", 0, False), ("", 2, True), ("stilltrue: a.py does not exist", 0, True)],
)
def test_an_agent_that_stored_a_lesson_is_not_asked(claude, output, status, is_asked):
    claude.shell("stilltrue remember 'Use pnpm' 2>&1 | tail", output or "refused", status), claude.work()
    assert bool(claude.stop()) is is_asked


def test_lessons_can_be_turned_off(repo, claude):
    repo.configure("context: {lessons: false}")
    assert claude.said("session-start") == ""
    claude.prompt("deploy"), claude.prompt("use pnpm"), claude.work()
    assert claude.stop() == ""
    assert b"pnpm" not in kept(repo)
