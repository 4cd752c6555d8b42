"""A session in a real, detached process."""

import json
import os
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from stilltrue import InputError, OutsideError
from stilltrue.sessions import control

from .chatting import TOKEN
from .managing import NAME, Managed, detached, until  # noqa: F401

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("detached")]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process adopt orphans")


@pytest.fixture
def session(repo):
    return Managed(repo)


def is_running(pid):
    try:
        with open(f"/proc/{pid}/stat") as file:
            return file.read().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_the_commands(cli, session):
    started = cli("session", "start", NAME, "--backend", "claude", "--no-memory", "--json").json
    assert (started["state"], started["queued"], started["memory"]) == ("idle", 0, False)
    assert cli("session", "send", NAME, "hello", "--wait").out == "Did: hello\n"
    assert cli("session", "compact", NAME, "--wait").out == "Compacted.\n"
    assert cli("session", "clear", NAME, "--wait", "--json").json["state"] == "done"
    assert f"process  {started['pid']}" in cli("session", "status", NAME).out
    assert cli("session", "stop", NAME, "--json").json["pid"] is None

    assert "session resume night" in cli("session", "send", NAME, "later").err
    assert cli("session", "send", NAME, "never", "--wait").status == 2
    assert cli("session", "whisper", NAME, "be brief", "--json").json == {"whispered": NAME}
    assert cli("session", "list").out == "night is stopped (claude; 1 queued)\n"
    assert cli("session", "resume", NAME, "--memory", "--json").json["memory"] is True
    session.drains()
    assert session.asked("open") == ["", "second"]
    assert session.asked("turn") == ["hello", "[A whisper from the session's user] be brief\n\nlater"]
    assert cli("session", "log", NAME, "--last", "1", "--json").json["events"][0]["text"] == "prompt 4"

    assert cli("session", "delete", NAME).status == 0
    assert cli("session", "list", "--json").json == {"sessions": []}


@on_linux
def test_kill_9_loses_no_prompt_and_leaves_no_process(session):
    pid = session.begin().pid
    session.send("spawn\nhang_until go")
    session.send("two"), session.compact(), session.send("three")
    (spawned,) = until(lambda: session.records("spawned"))
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(session.wait, 4)
        os.kill(pid, signal.SIGKILL)
        with pytest.raises(OutsideError, match=r"still queued.*has crashed.*session resume night"):
            waiting.result()
    assert session.status()[1:5] == ("crashed", "its process ended without being stopped", None, 4)
    until(lambda: not any(map(is_running, spawned["pids"])))

    session.sign("go")
    assert session.resume().pid != pid
    session.drains()
    first, again, *rest = session.asked("turn")
    assert again.startswith("[Delivered again") and again.endswith(first) and rest == ["two", "three"]
    assert session.order() == ["turn", "turn", "turn", "compact", "turn"]

    session.stop()
    assert not any(map(is_running, session.records("spawned")[1]["pids"][:2]))


def test_a_process_that_does_not_answer_is_killed(session, monkeypatch):
    os.kill(session.begin().pid, signal.SIGSTOP)
    monkeypatch.setattr(control, "STOP_SECONDS", 0)
    assert session.stop().state == "stopped"


def test_the_socket_is_private_however_deep_the_checkout(make_repo, tmp_path):
    (tmp_path / ("deep" * 40)).mkdir()
    session = Managed(make_repo(f"{'deep' * 40}/repo"))
    try:
        session.begin()
        assert session.ask("hello") == "Did: hello"
        modes = [stat.S_IMODE((session.folder / name).stat().st_mode) for name in (".", "control.sock")]
        assert modes == [0o700, 0o600]
    finally:
        session.end()
    assert not (session.folder / "control.sock").exists()


def test_of_many_who_start_one_name_at_once_one_does(session):
    with ThreadPoolExecutor(4) as pool:
        tries = [pool.submit(session.begin) for _ in range(4)]
    assert sorted(str(each.exception()).partition(";")[0] for each in tries) == [
        "None",
        *["the session 'night' exists"] * 3,
    ]
    assert len(session.asked("open")) == 1


def test_a_failed_login_says_the_fix_and_gives_the_name_back(session, monkeypatch):
    monkeypatch.setenv("SCRIPTED_LOGIN", "wrong")
    with pytest.raises(InputError, match="run 'agent login'"):
        session.begin()
    assert not session.folder.exists()


def test_resume_brings_a_new_login_to_a_session_that_lost_its_own(session, monkeypatch):
    monkeypatch.setenv("SCRIPTED_LOGIN", "expired")
    session.begin()
    with pytest.raises(OutsideError, match=r"paused .the login has expired; run 'agent login'"):
        session.ask("log_in")
    monkeypatch.delenv("SCRIPTED_LOGIN")
    session.resume()
    assert session.wait(1).answer == "Did: log_in"


def test_a_process_that_dies_as_it_starts_is_reported(session, monkeypatch):
    monkeypatch.setattr(control, "COMMAND", (sys.executable, "-c", "raise SystemExit('no room')"))
    with pytest.raises(OutsideError, match="ended as it started: no room"):
        session.begin()


def test_the_log_is_followed_until_the_session_stops(session, repo):
    pid = session.begin().pid
    command = [sys.executable, "-m", "stilltrue", "session", "log", NAME, "--follow", "--json"]
    with subprocess.Popen(command, cwd=repo.path, stdout=subprocess.PIPE, text=True) as follower:
        kinds = (json.loads(line)["kind"] for line in follower.stdout)
        assert next(kinds) == "started"
        session.send("hello")
        assert [next(kinds) for _ in range(4)] == ["queued", "began", "said", "done"]
        os.kill(pid, signal.SIGTERM)
        assert list(kinds) == ["stopped"]
    assert (follower.returncode, session.status().state) == (0, "stopped")


def test_what_is_printed_is_masked_and_outlasts_a_resume_and_no_chat_password_is_inherited(
    session, monkeypatch
):
    monkeypatch.setenv("KEY", TOKEN), monkeypatch.setenv("STILLTRUE_IRC_PASSWORD", "plum")
    session.begin(), session.ask("print KEY"), session.stop()
    session.resume(), session.ask("print STILLTRUE_IRC_PASSWORD"), session.stop()
    assert (
        session.folder / "stderr.log"
    ).read_text() == "KEY is [redacted]\nSTILLTRUE_IRC_PASSWORD is None\n"
