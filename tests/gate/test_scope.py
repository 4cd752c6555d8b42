"""The current task's scope, as a rule of the gate."""

import pytest

import stilltrue
from stilltrue import StilltrueWarning, mcp
from stilltrue.gate.state.scope import narrows
from stilltrue.mcp import calls


@pytest.fixture
def scoped(repo, under):
    def start(mode="deny"):
        repo.write("spec.md", "Cents\n"), repo.write(".gitignore", "build\n")
        repo.configure("checks: {wipe: rm -rf src}")
        decide = under(f"default: allow\nscope: {mode}\npolicy: {{shell: {{deny: [rm -rf]}}}}")
        repo.commit(), repo.tasks.start("pay", goal="Cents", scope=["src/**", "tests/**"], watch="spec.md")
        return lambda *paths: [decide("write", path=path) for path in paths]

    return start


def test_loading_a_plan_in_ci_switches_the_task_too(repo, scoped):
    scoped()
    assert repo.gate.check("shell", {"command": "stilltrue ci load"})[:2] == ("ask", "scope")


@pytest.mark.parametrize(
    ("mode", "decision"), [("off", "allow"), ("warn", "allow"), ("ask", "ask"), ("deny", "deny")]
)
def test_a_write_outside_the_scope_or_on_a_moved_snapshot(repo, scoped, mode, decision):
    writes = scoped(mode)
    assert writes("src/a.py", "build/out", "../elsewhere", "docs/a.md") == ["allow"] * 3 + [decision]
    assert repo.gate.check("shell", {"command": "echo x > docs/a.md"}).decision == decision
    repo.write("spec.md", "Floats\n")
    verdict = repo.gate.check("write", {"path": "src/a.py"})
    assert (verdict.decision, "spec.md has changed" in verdict.warning) == (decision, mode == "warn")
    repo.tasks.anchor("Still fine")
    assert writes("src/a.py") == ["allow"]


def test_narrowing_applies_at_once_and_cannot_be_taken_back(repo, scoped):
    writes = scoped()
    repo.tasks.edit(scope="src/pay/**")
    with pytest.warns(StilltrueWarning, match="gate accept --scope-only"):
        repo.tasks.edit(scope="src/**")
    assert writes("src/pay/a.py", "src/a.py", "tests/a.py") == ["allow", "deny", "deny"]


@pytest.mark.parametrize(
    ("change", "command"),
    [
        (lambda tasks: tasks.edit(scope="**"), "edit --scope '**'"),
        (lambda tasks: tasks.edit(scope=()), "edit --scope ''"),
        (lambda tasks: tasks.start("other", goal="Anything"), "start other --goal Anything"),
        (lambda tasks: tasks.done(), "done"),
        (lambda tasks: tasks.leave(), "leave"),
    ],
)
@pytest.mark.filterwarnings("ignore:the gate holds writes")
@pytest.mark.parametrize("is_approved", [False, True])
def test_widening_switching_or_ending_needs_a_person(repo, scoped, change, command, is_approved):
    writes, call = scoped(), ("shell", {"command": f"stilltrue task {command}"})
    verdict = repo.gate.check(*call)
    assert verdict.decision == "ask"
    if is_approved:
        repo.gate.approve(verdict.request), repo.gate.check(*call)
    change(repo.tasks)
    assert writes("docs/a.md") == ["allow" if is_approved else "deny"]
    repo.gate.accept(scope_only=True)
    assert writes("docs/a.md") == ["allow"]


def test_our_mcp_tools_are_judged_by_what_they_do(repo, scoped, monkeypatch):
    monkeypatch.chdir(repo.path), scoped(), repo.tasks.edit(require="wipe"), repo.write("src/a.py", "")

    def call(tool, **arguments):
        return calls.answer(mcp.tools(), tool, arguments, "claude")

    assert "denies" in call("check_task", run=True).text
    assert (repo.path / "src/a.py").exists()
    assert not call("update_task", action="set_scope", paths=["src/a.py"], reason="Less").failed
    assert "gate approve" in call("update_task", action="set_scope", paths=["docs"], reason="More").text
    assert "gate approve" in call("start_task", name="other", goal="Anything").text


@pytest.mark.parametrize(
    ("new", "old", "is_narrower"),
    [
        ("src/a/*.py", "src/**", True),
        ("src/a.py", "*.py", True),
        ("*.py", "**", True),
        ("src/**", "src/*.py", False),
        ("*.py", "src", False),
        ("{src,docs}/**", "src", False),
        ("src/**/*.py", "**/*.py", True),
        ("src/a*.py", "src/*.py", True),
        ("src/**/*.py", "src/*/*.py", False),
        ("src/*.py", "src/?.py", False),
        ("*.py", "*/*.py", False),
    ],
)
def test_which_globs_are_narrower(new, old, is_narrower):
    assert narrows([new], [old]) is is_narrower


def test_a_path_in_another_worktree_is_for_that_ones_task(repo, scoped, tmp_path):
    scoped(), repo.git("worktree", "add", "-q", str(tmp_path / "other"))
    with stilltrue.open(tmp_path / "other") as other:
        paths = (repo.path / "docs/a.md", repo.path / "src/a.py", "docs/a.md")
        found = [other.gate.check("write", {"path": str(path)}).decision for path in paths]
    assert found == ["deny", "allow", "allow"]


@pytest.mark.parametrize("by_agent", [False, True])
def test_the_scope_stays_on_its_branch_unless_the_agent_left_that(repo, scoped, by_agent):
    writes = scoped()
    repo.git("switch", "-qc", "cents"), repo.write("src/a.py", ""), repo.commit()
    assert writes("docs/a.md") == ["deny"]
    if by_agent:
        repo.gate.check("shell", {"command": "git switch -c other main"})
    repo.git("switch", "-qc", "other", "main"), repo.write("spec.md", "Floats\n")
    assert writes("docs/a.md", "src/a.py") == ["deny" if by_agent else "allow"] * 2
    repo.gate.accept(scope_only=True)
    assert writes("docs/a.md") == ["allow"]
    repo.git("switch", "-q", "cents")
    assert writes("docs/a.md") == ["deny"]
