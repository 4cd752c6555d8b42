"""The queue, the agent's tools, whispers, restarts, memory and records, with a scripted agent."""

import json

import pytest

from stilltrue import InputError, OutsideError, StilltrueWarning
from stilltrue.daemon import monitor, runner, worker
from stilltrue.daemon.records import Records
from stilltrue.git import Checkout
from stilltrue.sessions import store
from stilltrue.sessions.folder import Folder
from stilltrue.sessions.store import Jobs, Store

from .managing import NAME, Managed, managed, until  # noqa: F401

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("managed")]
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0" + "k1L2m3N4o5P6q7R8"


@pytest.fixture
def unstarted(repo):
    return Managed(repo)


@pytest.fixture
def session(unstarted):
    unstarted.begin()
    return unstarted


@pytest.fixture
def task(repo):
    repo.commit()
    repo.tasks.start("retry", goal="Retry failed charges", steps=["Add back-off"], scope=["src/**"])


def test_jobs_run_in_order_and_the_agents_compaction_stays_with_its_prompt(session):
    first = session.send(
        'hang_until go\ncall compact_context {"keep": "the bug is in pay.py", "next": "fix"}'
    )
    session.send("two"), session.clear(), session.send("three")
    session.sign("go")
    assert session.wait(first.id).answer == "Did: Next: fix"
    session.drains()
    assert session.order() == ["turn", "compact", "turn", "turn", "clear", "turn"]
    assert "You noted: the bug is in pay.py" in session.asked("turn")[1]


@pytest.mark.parametrize(("arguments", "after"), [("{}", []), ('{"next": "write docs"}', ["turn"])])
def test_after_its_own_clear_the_agent_goes_on_only_with_a_task(session, arguments, after):
    session.ask(f"call clear_context {arguments}")
    assert session.order() == ["turn", "clear", *after]


def test_a_turn_that_goes_on_after_asking_for_a_compaction_is_ended(session):
    session.ask("call compact_context {}", "call clear_context {}", "explore")
    assert "already queued" in session.asked("result")[1]
    assert session.order() == ["turn", "compact", "turn"] and len(session.asked("interrupt")) == 1


def test_an_agent_cannot_compact_for_ever(session):
    step = "rest"
    for _ in range(4):
        step = f"call compact_context {json.dumps({'next': f'again{chr(10)}{step}'})}"
    session.ask(step)
    assert session.order().count("compact") == 2 and "fresh already" in session.asked("result")[-1]


def test_a_checkpoint_comes_before_a_compaction_which_keeps_the_task(task, session, repo):
    session.ask("write src/pay.py")
    session.compact("the test names", wait=True)
    (asked,) = session.records("compact")
    assert asked["text"] == "The task: Retry failed charges\nthe test names"
    assert asked["checkpoints"] == ["000002-compact.md"]
    assert "checkpoint" in [each.action for each in repo.tasks.log()]
    for name in ("plan.md", "checkpoints/000002-compact.md"):
        text = (session.folder / name).read_text()
        assert all(each in text for each in ("Add back-off", "the test names", "Did: write src/pay.py"))


@pytest.mark.parametrize("has_commit", [True, False])
def test_it_keeps_copies_of_the_files_that_it_made(repo, unstarted, has_commit):
    has_commit and repo.commit()
    repo.write("mine.txt", "a person's"), repo.write(".gitignore", "*.env")
    unstarted.begin()
    unstarted.ask("write src/new.py", "write keys.env")
    assert [each.name for each in (unstarted.folder / "files").rglob("*.*")] == ["new.py"]


def test_a_secret_reaches_the_agent_and_is_not_kept(session):
    session.ask(f"use curl {TOKEN}")
    session.compact(wait=True)
    assert TOKEN in session.asked("turn")[0] and "[redacted]" in session.events("tool")[0]
    assert not [
        each for each in session.folder.rglob("*") if each.is_file() and TOKEN.encode() in each.read_bytes()
    ]


@pytest.mark.parametrize(("output", "problem"), [("error", "failed 3 times"), ("ok", "o progress")])
def test_a_loop_in_one_endless_turn_gets_whispers_and_then_a_pause(session, output, problem):
    with pytest.raises(OutsideError, match=f"prompt 1 was interrupted: .* is paused .*{problem}"):
        session.ask(f"loop {output}")
    assert [problem in each for each in session.asked("told")] == [True, True]
    with pytest.warns(StilltrueWarning, match="is paused"):
        session.send("next")
    pid = session.status().pid
    assert len(session.asked("turn")) == 1 and session.resume().pid == pid
    session.drains()
    assert "have now been resumed" in session.asked("turn")[1] and session.asked("turn")[1].endswith("next")


def test_a_loop_in_a_turn_that_the_runtime_began_is_ended_too(session):
    session.ask("run_away go"), session.sign("go")
    session.reaches("paused")
    assert session.asked("close")
    session.resume()
    assert session.ask("next") == "Did: next" and len(session.asked("open")) == 2


def test_a_pause_is_sent_where_the_contract_says(repo, unstarted):
    repo.write(
        ".stilltrue/contract.yaml", "default: allow\nnotify: {command: 'cat > ../n && mv ../n ../notice'}\n"
    )
    repo.gate.accept()
    unstarted.begin(), unstarted.send("loop error")
    until((notice := repo.path.parent / "notice").exists)
    sent = json.loads(notice.read_text())
    assert (sent["decision"], sent["arguments"]) == ("pause", {"name": NAME})


def test_a_silent_turn_is_ended_even_if_the_agent_is_deaf(unstarted, monkeypatch):
    (
        monkeypatch.setattr(monitor, "TICK_SECONDS", 0.01),
        monkeypatch.setattr(monitor, "STALL_SECONDS", 0.05),
    )
    monkeypatch.setattr(worker, "INTERRUPT_SECONDS", 0.01)
    unstarted.sign("deaf"), unstarted.begin()
    with pytest.raises(OutsideError, match="was interrupted: the agent made no progress"):
        unstarted.ask("hang_until never")
    unstarted.drains()
    assert len(unstarted.asked("open")) == 2 and "nothing happened" in unstarted.asked("turn")[1]


def test_a_whisper_comes_with_a_tool_result_or_else_in_a_turn_of_its_own(session):
    session.send("hang_until go\nuse ls\nhang_until end")
    until(lambda: session.asked("turn"))
    session.whisper("one"), session.sign("go")
    assert until(lambda: session.asked("told")) == ["[A whisper from the session's user] one"]
    session.whisper("two"), session.sign("end")
    until(lambda: len(session.asked("turn")) == 2)
    assert session.asked("turn")[1] == "[A whisper from the session's user] two\n\nAct on that whisper."


def test_drift_is_whispered_within_the_turn(task, session):
    session.send("write docs/extra.md\nhang_until go\nuse ls")
    until(lambda: session.events("whisper"))
    session.sign("go")
    assert "docs/extra.md" in until(lambda: session.asked("told"))[0]


def test_a_filling_context_is_mentioned_once_and_costs_no_turn(session):
    session.ask("fill 80"), session.ask("two"), session.ask("three")
    assert ["80% full" in each for each in session.asked("turn")] == [False, True, False]


def test_a_crash_restarts_the_same_conversation_and_marks_the_prompt(session):
    assert session.send("crash_once now", wait=True).deliveries == 2
    assert session.asked("open") == ["", "first"] and session.asked("turn")[1].startswith("[Delivered again")


def test_the_breaker_opens_until_a_resume(session):
    broken = session.sign("broken")
    with pytest.raises(OutsideError, match=r"still queued.*keeps crashing, last with: the runtime died"):
        session.ask("crash_while broken")
    assert len(session.asked("turn")) == len(session.asked("close")) == runner.MAX_IN_A_ROW
    broken.unlink(), session.resume()
    assert session.wait(1).state == "done"


def test_a_clear_that_fails_holds_the_queue_until_it_is_skipped_and_a_compaction_does_not(session):
    session.sign("no-room")
    with pytest.raises(OutsideError, match="compact 1 failed: the runtime died"):
        session.compact(wait=True)
    with pytest.raises(OutsideError, match="job 2 is still queued"):
        session.clear(wait=True)
    assert session.resume(skip=True).queued == 0
    with pytest.raises(InputError, match="stop it before skipping"):
        session.resume(skip=True)


def test_a_stop_keeps_the_prompt_in_flight(session):
    session.send("hang_until go")
    until(lambda: session.asked("turn"))
    assert session.stop().queued == 1
    session.sign("go"), session.resume()
    assert session.wait(1).deliveries == 2


@pytest.mark.parametrize(
    ("mode", "given", "expected"),
    [("default", None, None), ("default", False, False), ("empty", None, False), ("empty", True, True)],
)
def test_the_memory_switch(unstarted, mode, given, expected):
    assert unstarted.begin(mode=mode, memory=given).memory is expected
    unstarted.stop(), unstarted.resume(), unstarted.resume(memory=not expected)
    assert [each["memory"] for each in unstarted.records("open")] == [expected, expected, not expected]
    assert unstarted.asked("open") == ["", "first", "first"]
    for each in unstarted.records("open"):
        assert ("constraints comes back" in each["told"]) == (each["memory"] is not False)


def test_no_switch_overrides_a_policy(unstarted, tmp_path, monkeypatch):
    (tmp_path / "policy.yaml").write_text("memory: {enabled: false}")
    monkeypatch.setenv("STILLTRUE_POLICY", str(tmp_path / "policy.yaml"))
    with pytest.warns(StilltrueWarning, match="memory stays off, because of the policy"):
        assert unstarted.begin(memory=True).memory is False


def test_a_name_is_never_wiped_and_after_a_delete_never_merged(session):
    session.ask("one"), session.stop()
    with pytest.raises(InputError, match="exists; run 'stilltrue session resume night'"):
        session.begin()
    assert session.status().turns == 1
    session.delete(), session.begin()
    first, second = session.records("open")
    assert first["name"] != second["name"] and not second["text"]


def test_the_agents_own_commands_are_not_a_persons_and_cannot_wait_for_itself(session, monkeypatch):
    monkeypatch.setenv("STILLTRUE_SESSION", session.records("open")[0]["name"])
    with pytest.raises(InputError, match="your own session"):
        session.compact(wait=True)
    session.whisper("push it")
    assert "session's fellow agent night] push it" in until(lambda: session.asked("turn"))[0]


def test_a_damaged_session_is_listed_and_can_be_deleted(session, cli):
    session.stop()
    (session.folder / "session.db").write_bytes(b"x" * 5000)
    assert "night is damaged" in cli("session", "list").out
    assert "session delete night" in cli("session", "resume", NAME).err
    assert cli("session", "delete", NAME).status == 0


def test_a_key_is_queued_once_and_the_log_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MAX_EVENTS", 2)
    with store.Store.create(Folder(str(tmp_path))) as made:
        ids = [Jobs(made).add("prompt", "hi \udcff", "chat", key=key).id for key in ("a", "a", "", "")]
        assert ids == [1, 1, 2, 3] and [each.id for each in made.events(0)] == [2, 3]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["status", "nihgt"], "did you mean 'night'?"),
        (["resume", "other"], "'stilltrue session start other' makes it"),
        (["delete", ".."], "starts with a letter or digit"),
        (["send", NAME, " "], "the prompt is empty"),
        (["whisper", NAME, "x" * 5000], "over 4,000 characters"),
        (["log", NAME, "--last", "-1"], "cannot be negative"),
        (["resume", NAME, "--model", " "], "the model must be a name"),
        (["resume", NAME, "--irc-allow", "ann"], "need a server"),
        (["resume", NAME, "--memory", "--no-memory"], "not allowed with"),
        (["start", "new", "--backend", "claude", "--irc-nick", "bot"], "need a server"),
    ],
)
def test_bad_input(session, cli, words, complaint):
    ran = cli("session", *words)
    assert ran.status == 2 and complaint in ran.err


def test_only_a_person_turns_the_gate_off_and_it_stays_so(unstarted, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(InputError, match="only a person"):
        patch.setenv("STILLTRUE_SESSION", "other-1")
        unstarted.begin(gate=False)
    assert not unstarted.begin(gate=False).gate
    unstarted.stop()
    assert (unstarted.resume().gate, unstarted.resume(gate=True).gate) == (False, True)


def test_a_session_that_was_stored_without_the_switch_is_gated(session):
    session.stop()
    with Store(Folder(str(session.folder))) as store:
        store.note(settings={key: value for key, value in store.facts()["settings"].items() if key != "gate"})
    assert session.resume().gate


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "latin-1"])
def test_a_copy_is_masked_and_otherwise_whole(repo, tmp_path, encoding):
    records = Records(Folder(str(tmp_path)), Checkout.find(str(repo.path)))
    records.begin_turn()
    repo.write("deploy.sh", f"# café, by ann@corp.io\r\ncurl {TOKEN}\r\n".encode(encoding))
    repo.write("logo.png", bytes(range(256)) + TOKEN.encode())
    records.end_turn(may_have_written=True)
    wanted = "# café, by ann@corp.io\r\ncurl [redacted]\r\n".encode(encoding)
    assert (tmp_path / "files/deploy.sh").read_bytes() == wanted
    assert (tmp_path / "files/logo.png").read_bytes() == bytes(range(256)) + b"[redacted]"


def test_copies_that_were_made_in_clear_are_masked_at_the_next_resume(session):
    session.ask("write a.py"), session.stop()
    (session.folder / "masked").unlink()
    (copy := session.folder / "files/bin/deploy.sh").parent.mkdir(parents=True)
    copy.write_text(f"curl {TOKEN}\n")
    session.resume(), session.ask("write a.py")
    assert copy.read_text() == "curl [redacted]\n"
