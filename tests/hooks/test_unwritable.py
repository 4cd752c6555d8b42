"""Hooks deliver where nothing can be written under `.git`."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

pytestmark = pytest.mark.posix
# Root ignores permissions unless it gives up the right to.
LIMITED = ["setpriv", "--bounding-set=-dac_override"] if os.name == "posix" and os.geteuid() == 0 else []
SCRIPT = """
import json, resource, sys
from stilltrue.hooks import run
if sys.argv[1] == "full":
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
calls = json.load(sys.stdin)
print(json.dumps([run.run("claude", event, json.dumps(body).encode()) for event, body in calls]))
"""


@pytest.fixture
def play(repo, claude, tmp_path):
    def run(trouble, *calls, warning=""):
        repo.close()
        (tmp_path / "tmp").mkdir(exist_ok=True)
        bodies = [(event, claude.payload(event, **changes)) for event, changes in calls]
        subprocess.run(["chmod", "-R", "a-w" if trouble == "read-only" else "u+w", ".git"], check=True)
        try:
            ran = subprocess.run(
                [*LIMITED, sys.executable, "-c", SCRIPT, trouble],
                input=json.dumps(bodies),
                env={**os.environ, "TMPDIR": str(tmp_path / "tmp")},
                capture_output=True,
                text=True,
                check=True,
            )
        finally:
            subprocess.run(["chmod", "-R", "u+w", ".git"], check=True)
        assert warning in ran.stderr if warning else ran.stderr == ""
        return json.loads(ran.stdout)

    return run


START = ("session-start", {})
PROMPT = ("user-prompt", {"prompt": "Why do card charges time out?"})
READ = ("pre-tool", {"tool_input": {"command": "cat src/pay.py"}})
LONG = ("post-tool", {"tool_input": {"command": "make"}, "tool_response": {"stdout": "x\n" * 20_000}})


@pytest.mark.parametrize("has_run", [False, True])
def test_a_read_only_folder_delivers_each_thing_once(session, play, rule, fact, has_run):
    if has_run:
        session().start()
    start, read, *again = play("read-only", START, READ, READ, PROMPT, LONG, START)
    assert (rule in start, "thirty seconds" in read, again) == (True, True, ["", "", "", ""])


def test_a_read_only_folder_briefs_a_session_with_no_start_once(play, rule):
    assert [rule in each for each in play("read-only", READ, READ, PROMPT)] == [True, False, False]


def test_with_no_room_anywhere_no_call_is_taken_for_the_sessions_first(play, rule, fact):
    prompt, read, long = play("full", PROMPT, READ, LONG)
    assert ("thirty seconds" in prompt, "thirty seconds" in read, long) == (True, True, "")
    assert (rule in prompt + read, "Store at once" in prompt + read) == (False, False)


def test_a_session_carries_on_when_the_folder_becomes_read_only(claude, play, fact):
    assert "thirty seconds" in claude.shell("cat src/pay.py")
    assert play("read-only", READ) == [""]


def test_with_no_room_anywhere_hooks_deliver_and_hold_up_no_stop(repo, claude, play, rule, fact):
    repo.tasks.start("fix", goal="Fix the refunds", scope=["docs"])
    repo.write("src/new.py", "x = 1\n")
    start, prompt, read, stop = play("full", START, PROMPT, READ, ("stop", {}))
    assert (rule in start, "Fix the refunds" in start) == (True, True)
    assert ("thirty seconds" in prompt, "thirty seconds" in read, stop) == (True, True, "")


@pytest.mark.parametrize("trouble", ["read-only", "full"])
def test_tables_that_another_release_built_are_rebuilt_in_memory(repo, play, rule, trouble):
    repo.close()
    with closing(sqlite3.connect(repo.state / "journal.db")) as db, db:
        db.execute("UPDATE projections SET version = 0")
    assert rule in play(trouble, START)[0]


CONTRACT = """
default: allow
policy:
  shell: {deny: [sudo], ask: [git push]}
  fetch: {rate: {max: 5, per: 1h}}
"""


def decisions(answers):
    said = [json.loads(each or "{}").get("hookSpecificOutput", {}) for each in answers]
    return [each.get("permissionDecision", "allow") for each in said]


@pytest.mark.parametrize("has_run", [False, True])
def test_under_a_contract_only_what_needs_a_record_is_denied(repo, claude, play, fact, has_run):
    repo.write(".stilltrue/contract.yaml", CONTRACT)
    repo.commit()
    if has_run:
        claude.shell("ls")
    shell = [("pre-tool", {"tool_input": {"command": each}}) for each in ("sudo ls", "git push")]
    counted = ("pre-tool", {"tool_name": "WebFetch", "tool_input": {"url": "https://example.com"}})
    answers = play("read-only", READ, *shell, counted, warning="not logged")
    assert decisions(answers) == ["allow", "deny", "deny", "deny"]
    assert ("thirty seconds" in answers[0], "policy.shell.deny" in answers[1]) == (True, True)
    assert all("must record this" in each for each in answers[2:])


@pytest.mark.parametrize(("has_task", "decision"), [(False, "allow"), (True, "deny")])
def test_a_tasks_branch_is_not_left_unnoted(repo, play, has_task, decision):
    repo.write(".stilltrue/contract.yaml", CONTRACT)
    repo.commit()
    if has_task:
        repo.tasks.start("cents", goal="Use cents", scope="src/**")
    calls = [("pre-tool", {"tool_input": {"command": each}}) for each in ("ls", "git switch -c other")]
    assert decisions(play("read-only", *calls, warning="not logged")) == ["allow", decision]


def test_people_are_still_told_of_a_denial(repo, play, tmp_path):
    os.mkfifo(told := tmp_path / "told")
    repo.write(".stilltrue/contract.yaml", f"{CONTRACT}notify: {{command: 'cat > {told}'}}\n")
    repo.commit()
    play("read-only", ("pre-tool", {"tool_input": {"command": "sudo ls"}}), warning="not logged")
    message = json.loads(subprocess.run(["cat", told], capture_output=True, timeout=30, check=True).stdout)
    assert (message["decision"], message["arguments"]["command"]) == ("deny", "sudo ls")


def test_a_contract_that_cannot_be_held_allows_nothing(repo, play):
    repo.write(".stilltrue/contract.yaml", CONTRACT)
    assert decisions(play("read-only", READ)) == ["deny"]


def test_a_full_disk_is_no_way_round_the_log(repo, claude, play):
    repo.write(".stilltrue/contract.yaml", CONTRACT)
    repo.commit()
    claude.shell("ls")
    assert decisions(play("full", READ)) == ["deny"]
