"""What a session made, as real hook calls tell it to the guard `lost-work`."""

import subprocess
import time

import pytest

from stilltrue.gate.state import footprints

CONTRACT = "default: allow\nguards: {ask: [lost-work]}\npolicy: {shell: allow}\n"


@pytest.fixture(autouse=True)
def contract(repo, monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    repo.write(".stilltrue/contract.yaml", CONTRACT)
    repo.write(".gitignore", ".env\n*.db\n")
    repo.write(
        "tool", '#!/bin/sh\nfor f in $(cat); do mkdir -p "$(dirname $f)"; date +%N > $f.t; mv $f.t $f; done'
    )
    (repo.path / "tool").chmod(0o755)
    repo.commit()


def tick():
    """Let the clock that stamps files move on, as it does while a real hook starts."""
    time.sleep(0.012)


def payload(agent, arguments, tool):
    keys = ("toolName", "toolArgs") if agent.host == "copilot" else ("tool_name", "tool_input")
    return {keys[1]: arguments} | ({keys[0]: tool} if tool else {})


def stops(agent, arguments, tool=None):
    arguments = {"command": arguments} if isinstance(arguments, str) else arguments
    answer = str(agent.fire("pre-tool", **payload(agent, arguments, tool)))
    assert answer == "{}" or "guards.lost-work" in answer
    return "" if answer == "{}" else answer


def call(agent, arguments, action, tool=None):
    tick()
    assert not stops(agent, arguments, tool)
    action()
    agent.fire("post-tool", **payload(agent, arguments, tool))
    tick()


def run(agent, command):
    call(agent, {"command": command}, lambda: subprocess.run(command, shell=True, check=True))


def edit(agent, name, text):
    arguments = {"file_path": name, "old_string": "a", "new_string": text}
    call(agent, arguments, lambda: agent.repo.write(name, text), "Edit")


@pytest.mark.slow
def test_a_scratch_file_is_the_sessions_until_someone_else_changes_it(repo, agent, session):
    run(agent, "echo one > scratch.txt")
    run(agent, "echo two > scratch.txt")
    assert not stops(agent, "rm scratch.txt")
    assert stops(session(agent.host), "rm scratch.txt")
    repo.write("scratch.txt", "the user's\n")
    run(agent, "echo three >> scratch.txt")
    assert stops(agent, "rm scratch.txt")


@pytest.mark.slow
def test_edits_may_be_undone_only_in_a_file_that_was_clean(repo, claude):
    edit(claude, "src/pay.py", "first\n")
    run(claude, "git add src")
    edit(claude, "src/pay.py", "second\n")
    assert not stops(claude, "git reset --hard")
    run(claude, "git stash")
    run(claude, "git stash drop")
    repo.write("src/pay.py", "the user's\n")
    edit(claude, "src/pay.py", "the user's, edited\n")
    assert stops(claude, "git checkout -- src/pay.py")
    repo.commit()
    edit(claude, "src/pay.py", "after the commit\n")
    assert not stops(claude, "git checkout -- src/pay.py")


@pytest.mark.slow
def test_what_a_program_wrote_is_the_sessions_unless_it_held_the_users_work(repo, claude):
    repo.write("notes.md", "the user's\n")
    run(claude, "echo notes.md made.txt test.db src/pay.py | ./tool")
    assert not stops(claude, "rm made.txt test.db && git checkout src")
    assert stops(claude, "rm notes.md")
    repo.write("made.txt", "the user's\n")
    run(claude, "echo made.txt src/pay.py | ./tool")
    assert not stops(claude, "rm test.db && git checkout src")
    assert stops(claude, "rm made.txt")


@pytest.mark.slow
def test_of_a_long_call_only_new_output_is_the_sessions(repo, claude, tmp_path, monkeypatch):
    monkeypatch.setattr(footprints, "_LONGEST_REWRITE", 0)
    repo.write("notes.md", "the user's\n")
    run(claude, "echo notes.md made/a src/pay.py | ./tool made")
    run(claude, f"git init -q {tmp_path}/try && git -C {tmp_path}/try commit -q --allow-empty -m Try")
    assert not stops(claude, f"rm -rf made {tmp_path}/try")
    assert stops(claude, "rm notes.md")
    assert stops(claude, "git checkout src")


@pytest.mark.slow
@pytest.mark.parametrize("command", ["pytest src/pay.py", "ruff format . && make test", "npm run build"])
def test_what_the_user_saves_during_tests_or_a_build_stays_theirs(repo, claude, command):
    def meanwhile():
        for name in ("src/pay.py", "notes.md", "new/idea.md", ".env"):
            repo.write(name, "the user's\n")
        repo.write("test.db", "SQLite format 3\0")
        repo.write("shots.db/a.txt", "in a new folder that git ignores\n")

    call(claude, {"command": command}, meanwhile)
    for discard in ("git checkout src", "rm notes.md", "rm -r new", "rm .env"):
        assert stops(claude, discard)
    assert not stops(claude, "rm -r test.db shots.db")


@pytest.mark.slow
def test_work_keeps_its_owner_through_a_stash(repo, claude):
    repo.write("notes.md", "the user's\n")
    run(claude, "echo src/pay.py | ./tool")
    run(claude, "git stash -u")
    run(claude, "git stash pop")
    assert not stops(claude, "git checkout src")
    assert stops(claude, "rm notes.md")


@pytest.mark.slow
def test_the_only_copy_of_the_users_work_stays_theirs(repo, claude):
    for name in (".env", "drafts/a.md", "src/pay.py"):
        repo.write(name, "the user's\n")
    run(claude, "cp .env env.bak && echo new > .env")
    run(claude, "cp -r drafts old && rm -r drafts")
    run(claude, "sort src/pay.py > t && mv t src/pay.py && ./tool < /dev/null")
    for discard in ("rm env.bak", "rm -r old", "git checkout src"):
        assert stops(claude, discard)
    run(claude, "sort tool > t && mv t tool && cp env.bak spare")
    assert not stops(claude, "git checkout tool && rm spare")


@pytest.mark.slow
def test_a_formatter_does_not_take_over_what_the_user_saved_just_before(repo, claude):
    run(claude, "echo made.txt | ./tool")
    repo.write("src/pay.py", "the user's\n")
    run(claude, "echo src/pay.py | ./tool")
    assert stops(claude, "git checkout src")


@pytest.mark.slow
def test_an_edit_may_be_undone_where_git_converts_line_endings(repo, claude):
    repo.write(".gitattributes", "*.txt text eol=crlf\n")
    (repo.path / "a.txt").write_bytes(b"one\r\n")
    repo.commit()
    edit(claude, "a.txt", "two\r\n")
    assert not stops(claude, "git checkout a.txt")


@pytest.mark.slow
def test_renaming_or_unstashing_does_not_make_work_the_sessions(repo, claude):
    repo.write("notes.md", "the user's\n")
    repo.write("src/pay.py", "the user's\n")
    repo.git("stash")
    run(claude, "mv notes.md old.md && git stash pop")
    run(claude, "mv old.md older.md")
    run(claude, "sed -i.bak s/the/a/ older.md")
    assert stops(claude, "rm older.md")
    assert stops(claude, "git checkout src")
    run(claude, "echo mine > a.md")
    run(claude, "mv a.md b.md")
    assert not stops(claude, "rm b.md")


@pytest.mark.slow
def test_a_change_by_another_during_a_call_is_not_the_sessions(repo, claude, session):
    call(claude, {"command": "sleep 5"}, lambda: repo.write("notes.md", "the user's\n"))
    call(claude, {"command": "pytest"}, lambda: edit(session(), "theirs.md", "another session's\n"))
    assert stops(claude, "rm notes.md")
    assert stops(claude, "rm theirs.md")


def test_a_subagent_with_an_id_of_its_own_shares_its_parents_files(session):
    parent, subagent = session("copilot"), session("copilot")
    run(parent, "echo one > scratch.txt")
    parent.fire("subagent-start", sessionId=subagent.id)
    assert not stops(subagent, "rm scratch.txt")


def test_a_hosts_tool_may_edit_anything_but_not_replace_an_ignored_file_or_delete_work(repo, claude, session):
    for name in (".env", "notes.md"):
        repo.write(name, "the user's\n")
    assert stops(claude, {"file_path": ".env", "content": "x"}, "Write")
    assert not stops(claude, {"file_path": "notes.md", "content": "x"}, "Write")
    assert not stops(claude, {"file_path": ".env", "old_string": "a", "new_string": "b"}, "Edit")
    patch = "*** Begin Patch\n*** Update File: .env\n*** Delete File: {}\n*** End Patch\n"
    assert stops(session("codex"), patch.format("notes.md"), "apply_patch")
    assert not stops(session("codex"), patch.format("src/pay.py"), "apply_patch")


def test_a_contract_without_the_guard_keeps_no_record(repo, claude):
    repo.write(".stilltrue/contract.yaml", "default: allow\n")
    repo.commit()
    claude.start()
    run(claude, "echo one > scratch.txt")
    assert not (repo.state / "footprints").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "changed"),
    [
        ("uv run ruff format", "src/pay.py"),
        ("npx prettier --write src", "src/pay.py"),
        ("uv add a", "uv.lock"),
        ("npm i a", "package-lock.json"),
        ("go mod tidy", "go.sum"),
    ],
)
def test_a_formatter_or_an_install_owns_only_the_files_that_it_takes(repo, claude, command, changed):
    def meanwhile():
        repo.write(changed, "the tool's\n")
        for name in ("tool", "new/idea.md"):
            repo.write(name, "the user's\n")

    call(claude, {"command": command}, meanwhile)
    assert not stops(claude, f"rm {changed}")
    assert stops(claude, "git checkout tool")
    assert stops(claude, "rm -r new")


@pytest.mark.slow
@pytest.mark.parametrize(
    "command", ["ruff format --check", "npm run format:check", "mvn clean install", "rubocop"]
)
def test_what_is_saved_during_a_check_or_a_build_stays_the_users(repo, claude, command):
    call(claude, {"command": command}, lambda: repo.write("src/pay.py", "the user's\n"))
    assert stops(claude, "git checkout src")


def test_a_persons_change_to_the_sessions_file_is_theirs_on_every_system(repo, claude):
    edit(claude, "src/scratch.txt", "the agent's\n")
    assert not stops(claude, "rm src/scratch.txt")
    repo.write("src/scratch.txt", "the user's\n")
    assert stops(claude, "rm src/scratch.txt")


def test_a_formatter_does_not_make_a_persons_work_in_a_folder_the_sessions(repo, claude):
    repo.write("src/pay.py", "mine=1\n")
    call(claude, {"command": "black ."}, lambda: repo.write("src/pay.py", "mine = 1\n"))
    assert stops(claude, "git checkout -- src/pay.py")
