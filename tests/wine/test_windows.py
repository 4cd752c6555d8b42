"""What Windows does differently: its code page, its lack of signals, and its hold on open files.

These run on every system. CI also runs them with Windows Python under Wine.
"""

import codecs
import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import threading
from contextlib import closing
from pathlib import Path
from subprocess import PIPE

import pytest

from stilltrue import OutsideError, StilltrueWarning, system
from stilltrue.base import files

TEXT = "Größe → 日本語 stays under 5 €"
CODE = "def größe(card):\n    return call(card, timeout=30)\n"
FILE = "my src/größe.py"


@pytest.fixture
def repo(make_repo):
    return make_repo("Zoë's 项目 folder")


def run(repo, *words, stdin=b"", status=0, folder=None):
    command = [sys.executable, "-m", "stilltrue", *words]
    ran = subprocess.run(command, cwd=folder or repo.path, input=stdin, capture_output=True, check=False)
    assert ran.returncode == status, ran.stderr
    return ran.stdout.decode(), ran.stderr.decode()


def hook(repo, event, **payload):
    body = json.dumps({"session_id": "s", "cwd": str(repo.path), **payload}, ensure_ascii=False)
    out, _ = run(repo, "hook", "claude", event, stdin=codecs.BOM_UTF8 + body.encode() + b"\r\n")
    return json.loads(out)["hookSpecificOutput"]


class Late(BaseException):
    pass


def expire():
    raise Late


def test_a_deadline_ends_a_runaway_pattern():
    with pytest.raises(Late), system.deadline(0.05, expire):
        re.match(r"(a+)+b", "a" * 99)


def test_a_deadline_ends_the_wait_for_a_program_that_hangs():
    command = [sys.executable, "-c", "import time; time.sleep(9999)"]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE) as process:
        with pytest.raises(Late), system.deadline(0.05, expire):
            system.communicate(process, b"unread" * 2**20, None)
        process.kill()


@pytest.mark.slow
def test_the_gate_denies_a_call_that_it_cannot_decide_in_time(repo):
    repo.write(".stilltrue/contract.yaml", "policy: {slow: {args: {text: {pattern: '(a+)+b'}}}}")
    said = hook(repo, "pre-tool", tool_name="slow", tool_input={"text": "a" * 99})
    assert said["permissionDecision"] == "deny"
    assert "did not decide within" in said["permissionDecisionReason"]


def test_a_git_in_the_repository_is_not_the_one_that_runs(repo, cli):
    repo.write("git.exe", b"MZ, and no program")
    ran = cli("remember", "Builds use ninja")
    assert (ran.status, "by Test" in ran.out) == (0, True)


def test_a_file_is_replaced_once_its_reader_has_closed_it(tmp_path):
    path = tmp_path / "state"
    path.write_bytes(b"old")
    with path.open("rb") as reader:
        threading.Timer(0.1, reader.close).start()
        files.write(str(path), b"new")
    assert path.read_bytes() == b"new"


def test_a_damaged_journal_that_another_program_holds_loses_nothing(repo):
    repo.remember("Note 1"), repo.remember("Note 2")
    repo.close()
    journal = repo.state / "journal.db"
    journal.write_bytes(journal.read_bytes().replace(b'"text":"Note 1"', b'"text":"Note 1 '))
    if not system.IS_POSIX:
        with closing(sqlite3.connect(journal)) as other:
            other.execute("SELECT count(*) FROM events").fetchall()
            with pytest.raises(OutsideError, match=r"is damaged.*close the other programs"):
                list(repo.memory.export())
    with pytest.raises(OutsideError, match="damaged and is set aside"):
        list(repo.memory.export())
    with pytest.warns(StilltrueWarning, match="set aside"):
        assert "Note 2" in repo.texts()
    assert len(list(repo.state.glob("journal.db.damaged-*-????"))) == 1


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_text_is_piped_in_and_out_whole(repo, encoding):
    run(repo, "queue", "add", "q", "--file", "-", stdin=f"{TEXT}\r\n".encode(encoding))
    out, _ = run(repo, "queue", "claim", "q")
    assert f"{TEXT}\n" in out
    assert "\r" not in out
    assert "日本語.py" in run(repo, "remember", "Other", "--cite", "日本語.py", status=2)[1]


@pytest.mark.slow
def test_a_memory_goes_from_one_clone_to_a_hook_in_one_with_other_line_ends(repo, team):
    repo.write(FILE, CODE)
    repo.commit()
    repo.git("push", "-q", "origin", "main")
    run(repo, "remember", TEXT, "--cite", f"{repo.path / FILE}::größe")
    run(repo, "sync")
    other = team.clone("Åsa", "-c", "core.autocrlf=true")
    assert b"\r\n" in (other.path / FILE).read_bytes()
    run(other, "sync")
    # An editor gives the drive's letter in lower case.
    path = str(other.path / FILE)
    path = path[0].lower() + path[1:]
    said = hook(other, "post-tool", tool_name="Read", tool_input={"file_path": path}, tool_response={})
    assert TEXT in said["additionalContext"]
    other.write(FILE, CODE.replace("timeout=30", "timeout=60").replace("\n", "\r\n"))
    assert [memory.served for memory in other.memory.list()] == [False]


@pytest.mark.slow
def test_the_mcp_server_keeps_text_whole(repo):
    client = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    }
    command = [sys.executable, "-m", "stilltrue", "mcp"]
    with subprocess.Popen(command, cwd=repo.path, stdin=PIPE, stdout=PIPE) as server:

        def ask(method, **params):
            request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
            server.stdin.write(json.dumps(request, ensure_ascii=False).encode() + b"\r\n")
            server.stdin.flush()
            return json.loads(server.stdout.readline())["result"]

        ask("initialize", **client)
        ask("tools/call", name="remember", arguments={"text": TEXT})
        assert TEXT in ask("tools/call", name="recall", arguments={"query": "Größe"})["content"][0]["text"]
    assert server.returncode == 0


@pytest.mark.slow
def test_the_demo_runs_and_clears_up(repo):
    assert "layout/prefixes.py" in run(repo, "demo")[0]


@pytest.mark.slow
def test_the_home_may_be_on_another_drive(repo, cli, monkeypatch):
    repo.write("a.py", "A = 1\n"), repo.commit()
    # Under Wine this folder is on drive C:, and the repository is on Z:.
    with tempfile.TemporaryDirectory(dir=os.environ.get("LOCALAPPDATA")) as home:
        monkeypatch.setenv("USERPROFILE", home)
        Path(home, ".claude").mkdir()
        Path(home, ".claude/settings.json").write_text('{"permissions": {"allow": ["Bash(make)"]}}')
        assert cli("init", "--host", "claude", "--gate").status == 0
        repo.remember("Nothing is left to do", "absent:*.py::TODO")
        assert [memory.served for memory in repo.memory.list()] == [True]
        repo.write("b.py", "# TODO\n")
        repo.close()
        assert [memory.served for memory in repo.memory.list()] == [False]
