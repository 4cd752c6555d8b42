"""What brings a memory: a prompt, a file, a command or an error."""

import pytest

from tests.hooks.conftest import PAY


def test_a_prompt_brings_what_matches(repo, agent, fact):
    repo.remember("Logs are written as JSON")
    said = agent.prompt("why do card charges fail?")
    assert ("thirty seconds" in said, "JSON" in said) == (True, False)


@pytest.mark.parametrize(
    "prompt",
    [
        "yes",
        "continue",
        "Yes, go ahead please",
        "ok thanks!",
        "try again",
        "1",
        "what time is it",
        "",
        "write a poem about a card",
    ],
)
def test_a_prompt_that_says_little_brings_nothing(repo, claude, fact, prompt):
    repo.remember("Answer yes to continue, then go ahead and try again in step 1")
    assert claude.prompt(prompt) == ""


@pytest.mark.parametrize(
    "prompt",
    [
        "look at src/pay.py",
        "tidy pay.py, please",
        "what does `charge` do for refunds and sales?",
        "fix charges",
    ],
)
def test_a_cited_name_or_one_rare_word_is_enough(claude, fact, prompt):
    assert "thirty seconds" in claude.prompt(prompt)


def test_the_question_after_a_long_paste_counts(claude, fact):
    assert "thirty" in claude.prompt("noise " * 9000 + "so why do the card charges time out?")


def test_our_own_words_are_not_taken_for_a_prompt(session, fact):
    assert session("copilot").prompt("[stilltrue] Card charges time out\n- x\n\nyes") == ""
    assert session("gemini").prompt("<hook_context>card charges</hook_context>\n\nyes") == ""


def test_the_first_touch_of_a_file_brings_what_is_known(agent, fact):
    assert agent.shell("cat src/pay.py").count("thirty seconds") == 1


@pytest.mark.parametrize(
    ("host", "key"), [("claude", "file_path"), ("copilot", "path"), ("gemini", "file_path")]
)
def test_so_does_a_hosts_own_reading_tool(repo, session, fact, host, key):
    arguments = {"toolArgs" if host == "copilot" else "tool_input": {key: str(repo.path / "src/pay.py")}}
    assert "thirty seconds" in session(host).said("post-tool", "post-tool-read", **arguments)


@pytest.mark.parametrize(
    "command",
    [
        "sed -n '1,5p' src/pay.py",
        "cd src && head -3 'pay.py' | nl",
        "bash -lc 'cat ./src/pay.py'",
        "cat src/*.py",
        "cat <src/pay.py",
        "echo $(cat src/pay.py)",
        "# let's look\ncat src/pay.py",
        "cat src/{pay,db}.py",
        'cat "$PWD/src/pay.py"',
        "(cd src && ls) && cat src/pay.py",
    ],
)
def test_commands_that_touch_a_file(claude, fact, command):
    assert "thirty seconds" in claude.shell(command)


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("rg -n timeout src/pay.py", "2:    return call(card, timeout=30)\n"),
        ("ls\ngrep -e timeout src/pay.py 2>&1", "src\n    return call(card, timeout=30)\n"),
        ("for f in src/*.py; do cat $f; done", PAY),
        ("git show HEAD:src/pay.py", PAY),
    ],
)
def test_commands_whose_output_tells_what_they_touch(claude, fact, command, output):
    claude.start()
    assert claude.shell(command) == ""
    assert "thirty seconds" in claude.shell(command, output)


@pytest.mark.parametrize(
    "command",
    [
        "ls src/pay.py",
        "wc -l <src/pay.py",
        "cd src && head -3 'pay.py' | wc -l",
        "echo 'cat src/pay.py'",
        "rg src/pay.py docs",
        "git add src/pay.py",
        "cat <<EOF\ncat src/pay.py\nEOF",
        "cat 'unclosed",
        "cat /etc/hostname .git/config \0",
    ],
)
def test_commands_that_do_not(claude, fact, command):
    claude.start()
    assert claude.shell(command) == ""


def test_a_search_touches_the_few_files_that_it_shows(repo, started, fact):
    many = "".join(f"{repo.write(f'f{n}.py', 'A').name}:1:A\n" for n in range(8))
    assert "thirty" in started().shell("rg timeout", "src/pay.py:2:    return call(card, timeout=30)\n")
    assert started().shell("rg timeout", f"{many}src/pay.py:2:    return call(card, timeout=30)\n") == ""


def test_a_scope_and_a_moved_file_count(repo, claude, fact):
    repo.remember("Money is never a float", scope="billing/**")
    repo.write("billing/cards.py", (repo.path / "src/pay.py").read_text())
    repo.remove("src/pay.py")
    said = claude.shell("cat billing/cards.py")
    assert "never a float" in said
    assert "billing/cards.py::charge): Card charges" in said


def test_a_file_that_was_edited_and_then_renamed_counts(repo, claude):
    repo.write("limits.py", "refuse_unless(card.balance > MINIMUM_BALANCE, reason, ledger)\n")
    repo.commit()
    id = repo.remember("A poor card is refused", "limits.py:1")
    repo.write("limits.py", (repo.path / "limits.py").read_text() + "LATER = 1\n")
    repo.commit()
    repo.git("mv", "limits.py", "rules.py")
    assert repo.memory.get(id).citations[0].path == "rules.py"
    assert "A poor card is refused" in claude.shell("cat rules.py")


def test_a_busy_file_does_not_crowd_out_another(repo, claude, fact):
    repo.write("busy.py", "A = 1\n")
    for n in range(9):
        repo.remember(f"Remark{n} " + "at some length " * 9, "busy.py")
    assert "thirty seconds" in claude.shell("cat busy.py src/pay.py")
    assert claude.shell("cat busy.py") == ""


@pytest.mark.parametrize(
    ("command", "comes"),
    [
        ("npm run build", True),
        ("cd web && CI=1 timeout 60 npm run build -- --watch", True),
        ("npm run lint", False),
        ("echo npm run build", False),
        ("uv run python -m pytest -q tests", True),
        ("python3 scripts/seed.py --all", True),
        ("git status", False),
        ("uv run --with x pytest", True),
        ("make docs", False),
    ],
)
def test_a_trap_comes_with_its_command(repo, claude, command, comes):
    repo.remember(
        "`npm run build`, pytest and ./scripts/seed.py hang without a proxy; make sure to see git status"
    )
    assert ("hang without" in claude.shell(command)) is comes


@pytest.mark.parametrize(
    ("output", "comes"),
    [
        ("sqlite3.OperationalError: database is locked", True),
        ("Error: listen EADDRINUSE :::3000", True),
        ("Error: the database has no such table", False),
        ("ModuleNotFoundError: No module named 'requests'", False),
    ],
)
def test_a_trap_comes_with_its_error(repo, agent, output, comes):
    repo.remember(
        "On 'database is locked', 'No module named psycopg' or EADDRINUSE, stop the dev server first"
    )
    assert ("stop the dev server" in agent.shell("./go", f"starting\n{output}", 1)) is comes
