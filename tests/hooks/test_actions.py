"""Rules and traps with no citation come at the action that they are about."""

import sys

import pytest

from stilltrue.context import calls, traps
from stilltrue.memory import terms

SUBJECTS = "Commit subjects are imperative"
HEADER = "Every new module needs the licence header"
FLAKY = "The timeout tests are flaky in a sandbox"


@pytest.fixture
def session(session):
    """Each session has had its brief, which would otherwise come with its first call."""

    def started(host="claude"):
        each = session(host)
        each.start()
        return each

    return started


def test_a_trap_comes_with_any_way_to_run_the_tests(repo, session):
    repo.remember(FLAKY)
    repo.remember("New tests use pytest fixtures")
    for command in ("uv run pytest -q", "./scripts/test", "bash scripts/test", "mise run test:ci"):
        said = session().shell(command)
        assert FLAKY in said and "fixtures" not in said, command
    assert session().shell("test -f x && echo pytest") == ""


def test_a_trap_of_some_tests_does_not_come_with_others(repo, claude):
    repo.remember(FLAKY)
    repo.write("tests/test_urls.py", "")
    repo.write("tests/test_timeouts.py", "")
    assert claude.shell("pytest tests/test_urls.py") + claude.shell("pytest -k urls") == ""
    assert FLAKY in claude.shell("pytest tests/test_timeouts.py")


def test_a_rule_for_another_language_does_not_come(repo, claude):
    repo.remember("Run vitest with --pool=forks")
    assert claude.shell("pytest") == ""
    assert "forks" in claude.shell("pnpm test")


def test_the_rules_of_a_commit_come_before_it_and_those_of_a_push_with_it(repo, session):
    agent = session("gemini")
    repo.remember(SUBJECTS)
    repo.remember("Pull requests target the next branch")
    assert agent.shell("git status") == ""
    agent.edit("src/pay.py", "A = 1\n")
    said = agent.shell("git diff --stat")
    assert SUBJECTS in said and "Pull requests" not in said
    assert "Pull requests" in agent.shell("git commit -am x")


def test_staging_brings_the_rules_of_a_commit_and_why_says_so(repo, claude, cli):
    repo.remember(SUBJECTS)
    assert SUBJECTS in claude.shell("git add -A")
    assert "is about committing" in cli("why").out


@pytest.mark.parametrize("host", ["claude", "gemini"])
def test_a_call_brings_three_and_the_next_only_what_is_clearly_about_it(repo, session, host):
    agent = session(host)
    for name in ("redis", "kafka", "minio", "vault"):
        repo.remember(f"Start {name} before running the tests")
    repo.remember("The suite takes ten minutes")
    first = agent.shell("make test SERVICE=redis")
    assert first.count("Start") == 3 and first.index("redis") < first.index("vault")
    second = agent.shell("make test")
    assert second.count("Start") == 1 and "ten minutes" not in first + second


def test_a_package_that_a_command_names_brings_its_rule(repo, claude):
    repo.remember("Bump qs together with body-parser")
    assert claude.shell("npm install lodash") == ""
    assert "body-parser" in claude.shell("npm install qs@latest")


def test_scope_is_respected(repo, session):
    repo.write("web/app.js", "")
    repo.remember("Start the proxy before running the tests", scope=["web/**"])
    assert session().shell("make test") == ""
    assert "proxy" in session().shell("cd web && make test")


def test_a_new_file_brings_its_rules_on_every_host(repo, agent):
    repo.remember(HEADER)
    assert agent.shell("echo A=1 >> src/pay.py; rm -f src/gone.py; date > out.log") == ""
    arguments = {
        "toolArgs" if agent.host == "copilot" else "tool_input": {"command": "echo A=1 > src/tax.py"}
    }
    said = agent.said("pre-tool", **arguments)
    repo.write("src/tax.py", "A=1\n")
    sample, result = agent.result("")
    assert HEADER in said + agent.said("post-tool", sample, **arguments, **result)


@pytest.mark.parametrize(
    ("path", "rule"),
    [
        ("app/migrations/0002_age.py", "Migrations must be reversible"),
        ("package.json", "No new dependencies"),
    ],
)
def test_a_migration_and_a_manifest_bring_their_rules(repo, claude, path, rule):
    repo.remember(rule)
    assert rule in claude.edit(path, "{}\n")


def test_a_search_is_answered_while_a_read_of_its_file_is_under_way(repo, claude):
    repo.write("src/tax.py", "def rate():\n    return 1\n" + "\n" * 200 + "def round_up():\n    return 2\n")
    repo.remember("Rounding favours the customer", "src/tax.py::round_up")
    claude.said("pre-tool", tool_name="Read", tool_input={"file_path": "src/tax.py", "offset": 1, "limit": 2})
    assert "favours" in claude.shell("grep -n round_up src/tax.py", "203:def round_up():")


def test_a_call_whose_first_hook_never_ran_is_answered_by_its_second(repo, claude):
    repo.remember(FLAKY)
    claude.said("pre-tool", tool_name="Bash", tool_input={"command": "git add -A"})
    sample, result = claude.result("")
    assert FLAKY in claude.said("post-tool", sample, tool_input={"command": "pytest"}, **result)


def test_every_manifest_and_changelog_passes_the_quick_test_for_an_occasion():
    for name in (*traps._MANIFESTS, *traps._CHANGELOGS, *traps._MIGRATIONS):
        assert any(each in name for each in calls._TELLING), name


def test_an_ordinary_edit_loads_nothing_for_occasions(repo, claude, monkeypatch):
    repo.remember(HEADER)
    monkeypatch.setitem(sys.modules, "stilltrue.context.traps", None)
    monkeypatch.delattr("stilltrue.context.traps", raising=False)
    repo.remember("A charge is never retried", "src/pay.py")
    said = claude.said("pre-tool", tool_name="Edit", tool_input={"file_path": "src/pay.py"})
    assert "never retried" in said and HEADER not in said


def test_the_projects_own_name_is_no_mention(repo, claude):
    for text in ("greets by name", "keeps a cart", "rounds prices down", "speaks French"):
        repo.remember(f"shopctl {text}")
    repo.remember("`shopctl` needs SHOP_HOME")
    said = claude.shell("shopctl list")
    assert "SHOP_HOME" in said and "French" not in said


def test_a_rule_comes_at_the_command_that_it_forbids(repo, session):
    repo.remember("Always use pnpm, never npm")
    for command in ("npm install", "cd . && npm ls", "npx jest", "yarn add qs"):
        assert "pnpm" in session().shell(command), command
    assert session().shell("cargo build") == ""


def test_a_rule_for_an_addition_comes_when_a_prompt_asks_for_that_thing(repo, session):
    repo.remember("A new setting needs an entry in the manual", scope=["docs/**"])
    repo.remember("New endpoints must be rate limited")
    said = session().prompt("Add a closeTimeout option to the client")
    assert "manual" in said and "rate limited" not in said


@pytest.mark.parametrize("prompt", ["How do I run the tests?", "how do I verify this", "make sure it passes"])
def test_a_prompt_gets_the_checks_of_its_job_and_scope(repo, claude, prompt):
    repo.remember("`./all` has to succeed", kind="check")
    repo.remember("`mkdocs build --strict` has to succeed", kind="check")
    repo.remember("`vitest --pool=forks` has to succeed", kind="check", scope=["web/**"])
    said = claude.prompt(prompt)
    assert "./all" in said and "mkdocs" not in said and "vitest" not in said.partition("./all")[0]


def test_a_prompt_gets_no_rule_whose_scope_is_away_from_the_work(repo, session):
    repo.write("web/app.js", "")
    repo.remember("Start the proxy before running the suite", scope=["web/**"])
    assert session().prompt("run the tests for src/pay.py") == ""
    assert "proxy" in session().prompt("run the tests for web/app.js")


def test_an_uncited_rule_that_names_a_file_comes_at_its_edit(repo, session):
    generated, release = "api/client.py is generated, so change the schema", "The version is in __init__.py"
    repo.remember(generated)
    repo.remember(release)

    def said(tool, path):
        repo.write(path, "A = 1\n")
        call = {"file_path": str(repo.path / path), "old_string": "A = 1", "new_string": "A = 2"}
        agent = session()
        agent.prompt("tidy the imports")
        return agent.said("pre-tool", tool_name=tool, tool_input=call)

    assert generated in said("Edit", "src/api/client.py")
    assert (
        said("Read", "src/api/client.py") + said("Edit", "web/client.py") + said("Edit", "a/__init__.py")
        == ""
    )


@pytest.mark.parametrize(
    ("scope", "comes"),
    [("src/ws/a.py", True), ("src/ws/**", True), ("src/**", False), ("big/**", False), ("app/**", False)],
)
def test_a_rule_for_a_few_files_comes_when_one_is_read(repo, session, scope, comes):
    many = [f"{folder}/{n}.py" for folder in ("big", "app/views", "src/ws/__pycache__") for n in range(7)]
    for path in ("src/ws/a.py", "src/ws/b.py", "app/run.py", *many):
        repo.write(path, "A = 1\n")
    repo.remember("Both backends must stay alike", scope=[scope])
    agent = session()
    agent.prompt("tidy the imports")
    assert ("stay alike" in agent.shell("cat src/ws/a.py big/0.py app/run.py")) == comes


@pytest.mark.parametrize(
    ("prompt", "rule"),
    [
        ("now cover it with a test", "New tests go in the file of their module"),
        ("and put that in the changelog", "Changelog entries end with a link"),
    ],
)
def test_a_follow_up_can_ask_for_an_action(repo, session, prompt, rule):
    repo.remember(rule)
    agent = session()
    agent.prompt("tidy the imports")
    assert rule in agent.prompt(prompt)


def test_a_feature_that_has_to_do_with_the_changelog_is_no_entry_in_it(repo, session):
    repo.remember("Changelog entries end with a link")
    repo.remember("A new option needs a default")
    agent = session()
    agent.prompt("tidy the imports")
    said = agent.prompt("add an option that prints the changelog")
    assert "needs a default" in said
    assert "end with a link" not in said


@pytest.mark.parametrize(
    ("text", "files"),
    [
        ("Use Node.js 22 with next.js, and call response.json() once", set()),
        ("Edit setup.py.in for a .py file", set()),
        ("Keep (ui/Node.js) like ./a.b.ts and `api\\client.py`.", {"ui/Node.js", "a.b.ts", "api/client.py"}),
        pytest.param("a" * 200_000 + " is in tox.ini.", {"tox.ini"}, id="a long word"),
    ],
)
def test_only_the_name_of_a_file_is_taken_for_one(text, files):
    assert terms.files_in(text) == files
