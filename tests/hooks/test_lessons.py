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


def test_one_word_answers_do_not_use_up_the_request(claude):
    for word in ("start", "yes", "ok", "continue", "/commit", "yes", "thanks"):
        claude.prompt(word)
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
        'npm error Missing script: "lint"',
        "not ok 1 - adds",
        "# fail 1",
        "n.sh: 1: nosuch: not found",
        "u.sh: line 2: NOPE: unbound variable",
        "[lint:go] pay.go:975:2: declared and not used: card (typecheck)",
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
        "XFAIL test_ok.py::test_x",
        "test_a (__main__.TestFailure.test_a) ... ok",
        "ERROR    shop:pay.py:3 the card was declined\n==== 4 passed in 0.40s ====",
        "# Subtest: throws TypeError: bad\nok 1 - gives 2 errors\n# pass 1\n# fail 0",
    ],
)
def test_a_pass_behind_a_pipe_is_no_failure(output):
    assert failures.has_failed(ToolCall(output=output, failed=False), hides_status=True) is False


@pytest.mark.parametrize(
    ("output", "error"),
    [
        (
            "___ ERROR at setup of test_f ___\nE       fixture 'db' not found\n1 error",
            "E       fixture 'db' not found",
        ),
        ("  throw new ERR_X(name);\nError [ERR_X]: no package\nNode.js v20.2.0", "Error [ERR_X]: no package"),
        ("\x1b[31merror\x1b[0m: no linker\nFAIL", "error: no linker"),
        ("unknown flag: --stat\nFlags:\n  -w, --web  Open it", "unknown flag: --stat"),
        ("Traceback (most recent call last):\n  raise Boom(text)\nBoom: no db", "Boom: no db"),
        ("1 passed\nImportError: no shop", "ImportError: no shop"),
    ],
)
def test_the_error_is_the_line_that_tells_most(output, error):
    assert failures.first_error(output) == error


def test_a_filter_that_finds_nothing_says_nothing_of_the_command(agent):
    agent.shell("pytest | grep FAIL", "(empty)" if agent.host == "gemini" else "", 1), agent.shell("pytest")
    for _ in range(6):
        agent.prompt("go on")
    asked = agent.stop()
    assert "go on" in asked
    assert "pytest" not in asked


@pytest.mark.parametrize(
    "notification",
    [
        '<system_notification>\nShell command "Run" (shellId: 0) has completed.\n</system_notification>',
        "You have not yet marked the task as complete using the task_complete tool. If you were planning",
    ],
)
def test_copilots_notifications_are_not_the_users(session, notification):
    copilot = session("copilot")
    for _ in range(7):
        copilot.prompt(notification)
    assert copilot.stop() == ""


@pytest.mark.parametrize("host", ["copilot", "gemini"])
def test_what_another_stop_hook_asks_is_not_the_users(session, host):
    agent = session(host)
    agent.prompt("add retries"), agent.prompt("use pnpm"), agent.stop()
    agent.prompt("Lint has failed"), agent.stop(stop_hook_active=True)
    agent.prompt("[stilltrue] Settle these"), agent.stop(stop_hook_active=True)
    for _ in range(4):
        agent.prompt("go on\n[stilltrue] Settle these")
    said = [line for line in agent.stop().splitlines() if line.startswith("- ")]
    assert said == ["- The user said: use pnpm", "- The user said: go on"]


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


@pytest.mark.parametrize(
    ("text", "part"),
    [
        (f"use eyJhbGciOiJIUzI1NiJ9.eyJ{'zdWIiOiIx' * 300}.{TOKEN[4:]}", "zdWIiOiIx"),
        (f"use{' ' * 1980}{TOKEN}", TOKEN[:12]),
        ("make --token \\\n  S3cr3tPw9xAbc123 --force", "S3cr3t"),
        ("make password:\n  S3cr3tPw9xAbc123", "S3cr3t"),
    ],
    ids=["long", "at the cut", "after a backslash", "below its label"],
)
def test_no_part_of_a_secret_is_kept(repo, claude, text, part):
    claude.prompt("deploy"), claude.prompt(text)
    claude.shell("make push", text, 1), claude.shell(text, "", 1)
    assert b"make push" in kept(repo)
    assert part.encode() not in kept(repo)


@pytest.mark.parametrize("way", ["opt-out", "forget", "settings"])
def test_turning_memory_off_or_erasing_leaves_no_prompt(repo, cli, claude, way):
    claude.prompt("deploy"), claude.prompt("we are buying Acme"), claude.shell("make", "Error: no Acme", 1)
    assert b"Acme" in kept(repo)
    if way == "settings":
        repo.configure("memory: {enabled: false}")
        claude.fire("session-end")
    else:
        id = cli("remember", "A purchase is planned").out[:8]
        assert cli(*(["forget", id] if way == "forget" else [way])).status == 0
    assert b"Acme" not in kept(repo)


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
    ("command", "output", "status", "is_asked"),
    [
        ("uv run stilltrue remember x", "3c7c5e43  Read its usage: it is not stored", 0, False),
        ("python -m stilltrue revise 3c7c x && make", "3c7c5e43  x\nmake: *** No targets", 2, False),
        ("stilltrue import notes.md", "stilltrue: skipped line 3\nImported 2 memories.", 0, False),
        ("stilltrue remember x >/dev/null", "", 0, False),
        ("stilltrue remember x", "refused", 2, True),
        ("stilltrue remember x 2>&1 | tail", "stilltrue: a.py does not exist", 0, True),
        ("stilltrue remember x 2>&1 | tail", "bash: stilltrue: command not found", 0, True),
        ("stilltrue remember --help", "usage: stilltrue remember", 0, True),
    ],
)
def test_an_agent_that_stored_by_a_command_is_not_asked(claude, command, output, status, is_asked):
    claude.shell(command, output, status)
    for _ in range(6):
        claude.prompt("go on")
    assert bool(claude.stop()) is is_asked


@pytest.mark.parametrize(
    ("tool", "output", "is_asked"),
    [
        ("remember", "Remembered:\n3c7c5e43  Use pnpm", False),
        ("update_memory", "Revised:\n3c7c5e43  Use pnpm", False),
        ("update_memory", "Confirmed:\n3c7c5e43  Use pnpm", True),
        ("remember", "MCP tool 'remember' reported tool error: a.py does not exist", True),
    ],
)
def test_an_agent_that_stored_by_a_tool_is_not_asked(session, tool, output, is_asked):
    gemini = session("gemini")
    gemini.fire("post-tool", tool_name=f"mcp_stilltrue_{tool}", tool_response={"llmContent": output})
    for _ in range(6):
        gemini.prompt("go on")
    assert bool(gemini.stop()) is is_asked


@pytest.mark.parametrize("budget", [200, 1500, 3000])
def test_the_instruction_and_the_request_stay_within_the_windows_budget(repo, claude, budget):
    repo.configure(f"context: {{window_tokens: {budget}}}")
    said = claude.said("session-start")
    for number in range(10):
        claude.prompt(f"{number} " + "never do that " * 20)
    asked = claude.stop()
    assert "Before you finish" in asked
    assert tokens(asked) <= 500
    assert tokens(said) + tokens(asked) <= budget


def test_lessons_can_be_turned_off(repo, claude):
    repo.configure("context: {lessons: false}")
    assert claude.said("session-start") == ""
    claude.prompt("deploy"), claude.prompt("use pnpm"), claude.work()
    assert claude.stop() == ""
    assert b"pnpm" not in kept(repo)


@pytest.mark.parametrize(
    ("after", "output", "has_passed"),
    [
        ("2>&1 | head -2", "ok  shop/a\nok  shop/b", False),
        ("2>&1 | head", "ok  shop/a\n" * 10, False),
        ("2>&1 | head -c 10", "ok  shop/a", False),
        ("| grep ok | tail -20", "ok  shop/a", False),
        (">/dev/null; echo $?", "1", False),
        ("2>&1 | head -n 20", "ok  shop/a", True),
        ("2>&1 | tail -1", "ok  shop/a", True),
    ],
)
def test_no_pass_is_claimed_where_the_error_may_have_been_cut(claude, after, output, has_passed):
    claude.shell("go test ./...", "FAIL shop/c", 1), claude.shell(f"go test ./... {after}", output)
    for _ in range(6):
        claude.prompt("go on")
    assert ("` passed" in claude.stop()) is has_passed


def test_opting_out_everywhere_leaves_no_prompt_in_another_clone(repo, make_repo, claude):
    claude.prompt("deploy"), claude.prompt("we are buying Acme")
    assert b"Acme" in kept(repo)
    make_repo("elsewhere").memory.opt_out(everywhere=True)
    assert b"Acme" not in kept(repo)
