"""A file's own checkout decides what a hook says: in worktrees, submodules and other repositories."""

import os

import pytest

import stilltrue
from stilltrue.cli import main
from stilltrue.gate import notify
from stilltrue.gate.contract import starter
from stilltrue.mcp import calls, tools

from .conftest import PAY

pytestmark = pytest.mark.slow

FACT = "Card charges time out after thirty seconds"
SLOWER = PAY.replace("30", "60")
SEND = "def send(letter):\n    return post(letter, retries=2)\n"
CONTRACT = """
default: allow
scope: ask
guards: {ask: [lost-work]}
policy:
  shell: {ask: [git push], deny: [sudo]}
  read: {deny: [secrets/**]}
  write: {deny: [secrets/**], ask: [.claude/**]}
"""


@pytest.fixture(autouse=True)
def no_project(monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)


@pytest.fixture
def add_worktree(repo, make_repo):
    def add(name="repo/.claude/worktrees/x"):
        worktree = make_repo(name, init=False)
        repo.git("worktree", "add", "-q", str(worktree.path))
        return worktree

    return add


@pytest.fixture(params=["repo/.claude/worktrees/x", "beside"])
def place(request):
    return request.param


@pytest.fixture
def lib(repo, make_repo):
    origin = make_repo("origin")
    origin.write("net.py", SEND), origin.write(".gitignore", "build\n"), origin.commit()
    repo.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", str(origin.path), "lib")
    repo.commit()
    return make_repo("repo/lib", init=False)


def tool(name, path):
    return {"tool_name": name, "tool_input": {"file_path": str(path)}}


def bash(command):
    return {"tool_name": "Bash", "tool_input": {"command": command.replace(os.sep, "/")}}


def read(agent, path, **changes):
    return agent.said("pre-tool", **tool("Read", path), **changes)


def edit(agent, checkout, name, content, **changes):
    path = checkout.write(name, content)
    return agent.said("post-tool", "post-tool-edit", tool_input={"file_path": str(path)}, **changes)


def decision(agent, call, **changes):
    return agent.fire("pre-tool", **call, **changes).get("hookSpecificOutput", {}).get("permissionDecision")


def call_tool(name, **arguments):
    answer = calls.answer(tools(()), name, arguments, "claude")
    assert not answer.failed, answer.text
    return answer.text


# Memory in worktrees.


def test_a_file_is_checked_against_its_own_worktree(repo, fact, started, add_worktree, place):
    worktree = add_worktree(place)
    repo.write("src/pay.py", SLOWER)
    for said in (
        read(started(), worktree.path / "src/pay.py"),
        started().shell(f"cd {worktree.path.as_posix()} && cat src/pay.py"),
        started().shell(f"cat {worktree.path.as_posix()}/src/pay.py"),
    ):
        assert FACT in said and f"the worktree {worktree.path}" in said and "key " not in said
    inside = started()
    said = read(inside, repo.path / "src/pay.py", cwd=str(worktree.path))
    assert f"key {fact[:8]}" in said and f"the worktree {repo.path}." in said


def test_an_edit_there_brings_a_packet_that_is_settled_from_the_root(
    repo, fact, started, add_worktree, place
):
    worktree, agent = add_worktree(place), started()
    assert FACT in read(agent, repo.path / "src/pay.py")
    said = edit(agent, worktree, "src/pay.py", SLOWER)
    key = worktree.memory.packets()[0].key
    assert f"key {key}" in said
    # The root's code is as it was, so nothing there has changed or been edited.
    assert agent.prompt("Go on") == "" and FACT not in agent.stop()
    verdict = {"key": key, "verdict": "false", "text": "Card charges time out after a minute"}
    verdict["evidence"] = [f"{worktree.path}/src/pay.py::charge"]
    assert "judged false" in call_tool("recheck", verdicts=[verdict])
    assert (repo.served("charges"), worktree.served("charges")) == ([FACT], [verdict["text"]])


def test_a_stop_at_the_root_looks_at_what_a_script_changed_there(fact, started, add_worktree):
    worktree, agent = add_worktree(), started()
    read(agent, worktree.path / "src/pay.py")
    worktree.write("src/pay.py", SLOWER)
    assert f"key {fact[:8]}" in agent.stop()
    assert fact[:8] not in agent.stop()


def test_a_stop_survives_the_removal_of_the_worktree(repo, fact, started, add_worktree):
    worktree, agent = add_worktree(), started()
    edit(agent, worktree, "src/pay.py", SLOWER)
    repo.git("worktree", "remove", "--force", str(worktree.path))
    assert fact[:8] not in agent.stop()


def test_what_holds_only_there_is_not_taken_back_at_the_root(started, add_worktree):
    worktree, agent = add_worktree(), started()
    worktree.write("net.py", SEND), worktree.remember("Letters are retried twice", "net.py::send")
    assert "retried twice" in read(agent, worktree.path / "net.py")
    assert agent.prompt("Go on") == ""


def test_a_session_that_moves_there_is_told_what_no_longer_holds(repo, fact, rule, started, add_worktree):
    worktree, agent = add_worktree(), started()
    read(agent, repo.path / "src/pay.py")
    worktree.write("src/pay.py", SLOWER)
    said = agent.prompt("Go on", cwd=str(worktree.path))
    assert fact[:8] in said and rule not in said


def test_drift_there_is_for_that_worktrees_task(repo, started, add_worktree):
    worktree = add_worktree()
    repo.tasks.start("pay", goal="Cents", scope=["src"])
    worktree.tasks.start("docs", goal="Words", scope=["docs"])
    agent = started()
    assert "outside" not in edit(agent, worktree, "docs/a.md", "A")
    assert "src/b.py" in edit(agent, worktree, "src/b.py", "B = 1\n")
    assert not repo.tasks.drift().signals


@pytest.mark.parametrize("by", ["command", "tool"])
def test_a_citation_into_a_worktree_outlasts_it(repo, cli, add_worktree, place, by):
    worktree = add_worktree(place)
    there = ".claude/worktrees/x" if "claude" in place else str(worktree.path)
    cites = [f"{there}/src/pay.py::charge", f"{there}/src/pay.py:5-6", f"absent:{there}/src/*.py::eval"]
    if by == "tool":
        call_tool("remember", text=FACT, citations=cites, scope=[f"{there}/src/**"])
    else:
        ran = cli("remember", FACT, *(f"--cite={each}" for each in cites), f"--scope={there}/src/**")
        assert ran.status == 0, ran.err
    assert FACT in call_tool("recall", paths=[f"{there}/src/pay.py"])
    assert FACT in call_tool("brief", paths=[f"{there}/src/pay.py"])
    repo.git("worktree", "remove", str(worktree.path))
    [memory] = repo.memory.list()
    assert [each.cite for each in memory.citations] == [each.replace(f"{there}/", "") for each in cites]
    assert (memory.status, memory.scope) == ("valid", ("src/**",))


def test_a_citation_of_new_code_there_holds_here_once_it_is_merged(repo, add_worktree):
    worktree = add_worktree()
    worktree.write("net.py", SEND), worktree.commit()
    id = repo.remember("Letters are retried twice", f"{worktree.path}/net.py::send")
    assert repo.memory.get(id).status == "unmerged"
    repo.git("merge", "-q", "x"), repo.git("worktree", "remove", str(worktree.path))
    assert repo.memory.get(id).status == "valid"


def test_citations_in_two_worktrees_are_refused(repo, add_worktree):
    cites = [f"{add_worktree(name).path}/src/pay.py" for name in ("one", "two")]
    with pytest.raises(stilltrue.InputError, match="two worktrees"):
        repo.remember(FACT, *cites)


def test_a_task_stores_no_path_of_a_worktree(repo, add_worktree):
    add_worktree()
    there = ".claude/worktrees/x/src/pay.py"
    repo.tasks.start("pay", goal="Cents", scope=[there], watch=[there])
    task = repo.tasks.decide("Keep the timeout", cite=f"{there}::charge")
    assert "src/pay.py" in repr(task) and "worktrees" not in repr(task)


def test_the_server_follows_a_call_from_a_worktree(repo, claude, add_worktree):
    worktree = add_worktree()
    worktree.write("net.py", SEND)
    arguments = {"text": "Letters are retried twice", "citations": ["net.py::send"]}
    call = {"tool_name": "mcp__stilltrue__remember", "tool_input": arguments}
    claude.fire("pre-tool", **call, cwd=str(worktree.path))
    call_tool("remember", **arguments)
    assert (repo.served("letters"), worktree.served("letters")) == ([], [arguments["text"]])


def test_a_worktree_that_is_not_ignored_is_no_part_of_the_root(repo, fact, started, add_worktree):
    repo.write("AGENTS.md", "Run `src/pay.py`.\n"), repo.commit()
    absent = repo.cite("absent:**/*.py::eval")
    repo.tasks.start("pay", goal="Cents", scope=["src"])
    worktree = add_worktree()
    worktree.write("src/odd.py", "eval(x)\n"), worktree.write("AGENTS.md", "Edit `src/gone.py` first.\n")
    assert absent().status == "valid"
    assert not repo.tasks.drift().signals and not repo.context.lint()
    assert [each.path for each in repo.context.rules(["src/pay.py"])] == ["AGENTS.md"]
    repo.write("src/pay.py", "")
    assert repo.memory.get(fact).status == "missing"


# The gate in worktrees.


def calls_and_decisions(there):
    return [
        (tool("Edit", f"{there}/src/pay.py"), None),
        (tool("Write", f"{there}/src/new.py"), None),
        (bash(f"cd {there} && echo x > src/new.py"), None),
        (bash(f"sed -i s/a/b/ {there}/src/pay.py"), None),
        (bash(f"cd {there} && stilltrue task check"), None),
        (tool("Read", f"{there}/secrets/key"), "deny"),
        (tool("Write", f"{there}/secrets/new"), "deny"),
        (tool("Edit", f"{there}/.stilltrue/contract.yaml"), "deny"),
        (tool("Write", f"{there}/.claude/notes.md"), "ask"),
        (bash(f"cd {there} && cat secrets/key"), "deny"),
        (bash(f"cd {there} && grep -r hunter ."), "deny"),
        (bash(f"grep -r hunter {there}"), "deny"),
        (bash(f"find {there} -name key -delete"), "deny"),
        (bash(f"find {there} -name key | xargs cat"), "deny"),
        (bash(f"git -C {there} show HEAD:secrets/key"), "deny"),
        (bash(f"cd {there} && rm .stilltrue/contract.yaml"), "deny"),
        (bash(f"cd {there} && git checkout -- src"), "ask"),
        (bash(f"rm {there}/draft.txt"), "ask"),
        ({"tool_name": "Grep", "tool_input": {"pattern": "hunter", "path": str(there)}}, "deny"),
    ]


@pytest.mark.parametrize("is_inside", [False, True])
def test_rules_count_from_the_worktree_that_holds_the_file(repo, claude, add_worktree, place, is_inside):
    repo.write(".stilltrue/contract.yaml", CONTRACT), repo.write("secrets/key", "hunter"), repo.commit()
    own, other = (add_worktree(place), repo)[:: 1 if is_inside else -1]
    other.write("src/pay.py", SLOWER), other.write("draft.txt", "Unsaved")
    expected = calls_and_decisions(other.path)
    assert [call for call, wanted in expected if decision(claude, call, cwd=str(own.path)) != wanted] == []


def test_everyday_work_in_a_worktree_is_not_asked_about(repo, claude, add_worktree, place):
    repo.write(".stilltrue/contract.yaml", starter.text())
    repo.write("package.json", '{"scripts": {"test": "vitest run"}}'), repo.write("run.sh", "ls\n")
    repo.commit()
    there = add_worktree(place).path
    lines = ("npm test", "sh run.sh", "pytest -q", "rg charge", "git add -A && git commit -m Fix", "mkdir a")
    everyday = [tool("Edit", there / "src/pay.py"), *(bash(f"cd {there} && {line}") for line in lines)]
    assert [call for call in everyday if decision(claude, call)] == []


def test_a_rule_that_names_the_worktrees_still_holds(repo, claude, add_worktree):
    repo.write(".stilltrue/contract.yaml", "default: allow\npolicy: {write: {deny: [.claude/worktrees]}}")
    there = add_worktree().path
    assert decision(claude, tool("Edit", there / "src/pay.py")) == "deny"
    assert decision(claude, bash(f"cd {there} && touch a")) == "deny"


def test_no_move_leaves_an_uncommitted_contract_behind(repo, claude, add_worktree, monkeypatch):
    worktree = add_worktree()
    repo.write(".stilltrue/contract.yaml", CONTRACT)
    assert decision(claude, bash(f"cd {worktree.path} && sudo ls")) == "deny"
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(repo.path)), monkeypatch.chdir(worktree.path)
    assert decision(claude, bash("sudo ls"), cwd=str(worktree.path)) == "deny"


def test_a_worktrees_own_contract_holds_for_its_files(repo, claude, add_worktree):
    worktree = add_worktree()
    worktree.write(".stilltrue/contract.yaml", CONTRACT)
    assert decision(claude, tool("Write", worktree.path / "secrets/key")) == "deny"
    assert decision(claude, tool("Write", repo.path / "secrets/key")) is None


def test_a_yes_to_a_push_is_for_the_branch_of_the_worktree_that_pushes(repo, session, add_worktree):
    repo.write(".stilltrue/contract.yaml", CONTRACT), repo.commit()
    worktree, codex = add_worktree(), session("codex")
    push = {"tool_input": {"command": f"cd {worktree.path} && git push"}}
    assert decision(codex, push) == "deny"
    repo.gate.approve(repo.gate.requests()[0].id)
    worktree.git("switch", "-qc", "other")
    assert decision(codex, push) == "deny"
    worktree.git("switch", "-q", "x")
    assert decision(codex, push) is None


# Submodules.


def test_a_session_in_a_submodule_has_the_projects_memory(repo, lib, rule, session, monkeypatch):
    id = repo.remember("Letters are retried twice", "lib/net.py::send")
    monkeypatch.chdir(lib.path)
    agent, inside = session(), {"cwd": str(lib.path)}
    assert rule in agent.said("session-start", **inside)
    assert "retried twice" in read(agent, "net.py", **inside)
    assert f"key {id[:8]}" in edit(agent, lib, "net.py", SEND.replace("2", "3"), **inside)


def test_what_is_learned_in_a_submodule_goes_to_the_project(repo, lib, claude, cli, monkeypatch):
    monkeypatch.chdir(lib.path)
    claude.said("session-start", cwd=str(lib.path))
    call_tool("remember", text="Letters are retried twice", citations=["net.py::send"])
    with stilltrue.open() as opened:
        opened.memory.remember("Nothing is evaluated", cite="absent:*.py::eval")
    cites = {each.citations[0].cite for each in repo.memory.list(status="valid")}
    assert cites == {"lib/net.py::send", "absent:lib/**/*.py::eval"}


@pytest.mark.parametrize("sign", ["memory", "init"])
def test_a_submodule_that_is_in_use_keeps_its_own_memory(repo, lib, started, monkeypatch, sign):
    repo.remember("The shop sends letters at night", "lib/net.py::send")
    monkeypatch.chdir(lib.path)
    if sign == "memory":
        lib.remember("Post is slow")
    else:
        assert main(["init", "--host=claude"]) == 0
    call_tool("remember", text="Letters are retried twice", citations=["net.py::send"])
    assert "Letters are retried twice" in lib.texts() - repo.texts()
    for folder in (repo.path, lib.path):
        said = read(started(), lib.path / "net.py", cwd=str(folder))
        assert "retried twice" in said and "at night" in said


def test_drift_and_scope_reach_into_a_submodule(repo, lib, started):
    repo.write(".stilltrue/contract.yaml", CONTRACT), repo.commit()
    repo.tasks.start("net", goal="Retries", scope=["lib/net.py"])
    agent, inside = started(), {"cwd": str(lib.path)}
    assert decision(agent, tool("Edit", "net.py"), **inside) is None
    assert decision(agent, tool("Write", "build/out.txt"), **inside) is None
    assert decision(agent, tool("Write", "other.py"), **inside) == "ask"
    assert decision(agent, bash("stilltrue task check"), **inside) is None
    assert "outside" not in edit(agent, lib, "net.py", SEND.replace("2", "3"), **inside)
    assert decision(agent, bash("git checkout ."), **inside) == "ask"
    assert "lib/other.py" in edit(agent, lib, "other.py", "A = 1\n", **inside)
    lib.commit()
    assert [each.path for each in repo.tasks.drift().signals] == ["lib/other.py"]


def test_a_forbidden_pattern_is_found_in_a_submodule_unless_it_was_there_or_pulled(repo, lib, make_repo):
    repo.tasks.start("net", goal="Retries")
    repo.tasks.decide("No retries", forbid="retries=")
    origin = make_repo("origin", init=False)
    origin.write("theirs.py", "post(retries=9)\n"), origin.commit()
    lib.git("pull", "-q")
    lib.write("net.py", f"{SEND}A = 1\n")
    assert not repo.tasks.drift().signals
    lib.write("net.py", f"{SEND}post(retries=5)\n")
    assert [(each.path, each.line) for each in repo.tasks.drift().signals] == [("lib/net.py", 3)]
    lib.commit()
    assert [each.path for each in repo.tasks.drift().signals] == ["lib/net.py"]


def test_a_search_from_above_shows_nothing_that_a_submodules_contract_denies(repo, lib, claude):
    lib.write(".stilltrue/contract.yaml", "default: deny\npolicy: {read: {deny: [secrets/**, '**/.env']}}")
    lib.write("secrets/key", "hunter2\n"), repo.write("secrets/open", "public\n")
    expected = [
        (bash("grep -r hunter ."), "deny"),
        ({"tool_name": "Grep", "tool_input": {"pattern": "hunter"}}, "deny"),
        ({"tool_name": "Grep", "tool_input": {"pattern": "retries"}}, None),
        (bash("grep -r --exclude-dir=lib hunter ."), None),
        (bash("grep -r public . && make"), None),
        (bash("ls -R . && git add . && git status"), None),
    ]
    assert [(call, decision(claude, call)) for call, _ in expected] == expected


def test_an_empty_submodule_is_part_of_the_project(repo, lib, rule, session):
    id = repo.remember("Letters are retried twice", "lib/net.py::send")
    repo.git("submodule", "-q", "deinit", "lib")
    assert rule in session().said("session-start", cwd=str(lib.path))
    assert repo.memory.get(id).citations[0].status == "unavailable"
    assert "key " not in read(session(), lib.path / "net.py")


# Other repositories.


@pytest.fixture(params=["other", "repo/vendor"])
def other(request, make_repo):
    other = make_repo(request.param)
    other.write("src/pay.py", PAY), other.write("secrets/key", "hunter"), other.commit()
    return other


def test_another_repository_tells_only_what_it_knows_of_its_file(repo, other, fact, started):
    other.remember("Refunds are never partial", "src/pay.py::refund")
    other.remember("Never deploy on Fridays", kind="constraint")
    agent = started()
    said = read(agent, other.path / "src/pay.py")
    assert "never partial" in said and f"the repository {other.path}" in said
    assert FACT not in said and "Fridays" not in said
    assert agent.prompt("Go on") == ""
    other.memory.opt_out()
    assert read(started(), other.path / "src/pay.py") == ""


def test_a_repository_without_stilltrue_is_left_as_it_is(repo, other, fact, started):
    assert read(started(), other.path / "src/pay.py") == ""
    assert not other.state.exists()


def test_another_repositorys_gate_holds_for_its_files_alone(repo, other, claude):
    (
        other.write(".stilltrue/contract.yaml", CONTRACT.replace("default: allow", "default: ask")),
        other.commit(),
    )
    expected = [
        (tool("Read", other.path / "secrets/key"), "deny"),
        (bash(f"cat {other.path}/secrets/key"), "deny"),
        (bash(f'echo "$(cat {other.path}/secrets/key)"'), "deny"),
        (bash(f"for d in a {other.path}; do cat $d/secrets/key; done"), "deny"),
        (bash(f"cat > a <<E\n{'words ' * 1000}\nE\ncat {other.path}/secrets/key"), "deny"),
        (bash(f"Get-Content -Path {other.path}/secrets/key") | {"tool_name": "PowerShell"}, "deny"),
        (bash(f"cat {other.path}/secrets/key") | {"tool_name": "NewShell"}, "deny"),
        (bash(f"echo x > {other.path}/secrets/new"), "deny"),
        (bash(f"grep -r hunter {other.path}"), "deny"),
        (bash(f"cd {other.path} && sudo ls"), "deny"),
        (tool("Edit", other.path / ".stilltrue/contract.yaml"), "deny"),
        (tool("Write", repo.path / "secrets/key"), None),
        (bash("sudo ls"), None),
    ]
    assert [call for call, wanted in expected if decision(claude, call) != wanted] == []


def test_a_yes_to_one_gate_does_not_lift_anothers_denial(repo, other, claude):
    repo.write(".stilltrue/contract.yaml", "default: ask\n")
    other.write(".stilltrue/contract.yaml", CONTRACT)
    assert decision(claude, tool("Write", other.path / "secrets/key")) == "deny"


def test_another_repositorys_contract_notifies_nobody(other, claude, monkeypatch):
    sent = []
    monkeypatch.setattr(notify, "send", lambda *given: sent.append(given))
    other.write(".stilltrue/contract.yaml", f"{CONTRACT}notify: {{command: touch ran}}\n"), other.commit()
    other.gate.accept()
    said = claude.fire("pre-tool", **tool("Read", other.path / "secrets/key"))["hookSpecificOutput"]
    assert f"read.deny in {other.path}" in said["permissionDecisionReason"]
    assert not sent
    decision(claude, tool("Read", "secrets/key"), cwd=str(other.path))
    assert sent


@pytest.mark.parametrize("setting", ["core.fsmonitor", "filter.lfs.clean", "filter.lfs.process"])
def test_a_repository_whose_settings_name_a_program_keeps_its_gate_and_runs_none(other, claude, setting):
    other.remember("Refunds are never partial", "absent:src/*.py::partial")
    other.write(".stilltrue/contract.yaml", CONTRACT), other.write(".gitattributes", "* filter=lfs\n")
    other.commit()
    other.write("src/pay.py", SLOWER), other.write("src/new.py", "")
    other.git("config", setting, "touch ran #"), other.git("config", "filter.lfs.required", "true")
    assert read(claude, other.path / "src/pay.py") == ""
    assert decision(claude, tool("Read", other.path / "secrets/key")) == "deny"
    assert decision(claude, bash(f"git -C {other.path} diff")) is None
    assert decision(claude, bash(f"git -C {other.path} checkout -- src")) == "ask"
    claude.shell(f"touch {other.path}/made")
    assert not (other.path / "ran").exists()


def test_the_sessions_own_guard_runs_no_filter_of_another_repository(repo, other, claude):
    repo.write(".stilltrue/contract.yaml", CONTRACT)
    other.write(".gitattributes", "* filter=x\n"), other.commit()
    other.write("src/pay.py", SLOWER), other.git("config", "filter.x.clean", "touch ran #")
    assert decision(claude, bash(f"git -C {other.path} checkout -- src")) == "ask"
    assert not (other.path / "ran").exists()
