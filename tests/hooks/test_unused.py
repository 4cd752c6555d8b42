"""What `stats` says of the memories that are sent often and never relied on."""

import sqlite3
import time
from contextlib import closing

import pytest

import stilltrue

pytestmark = pytest.mark.slow

TEXT = "Card charges need `make ledger` first, and RETRY_LIMIT bounds them, as NOTES.md says"


@pytest.fixture
def note(repo):
    return repo.remember(TEXT, "src/pay.py::charge")


@pytest.fixture
def readers(session, note):
    """Three sessions that were sent the note."""
    sessions = [session() for _ in range(3)]
    for each in sessions:
        assert TEXT in each.shell("cat src/pay.py")
    return sessions


def unused(repo):
    return [each.id for each in repo.context.stats().unused]


def edit(session, old, new):
    arguments = {"file_path": str(session.repo.path / "other.py"), "old_string": old, "new_string": new}
    session.said("post-tool", "post-tool-edit", tool_input=arguments)


def change(agent, path, old, new):
    """Make an edit between its two hooks, and return what they say."""
    file = agent.repo.path / path
    call = {"tool_name": "Edit", "tool_input": {"file_path": str(file), "old_string": old, "new_string": new}}
    before = agent.said("pre-tool", **call)
    file.write_text(file.read_text().replace(old, new))
    return before + agent.said("post-tool", "post-tool-edit", **call, tool_response={})


def test_stats_list_the_costliest_first_with_what_to_do(repo, session, cli, note, rule):
    short = repo.remember("Refunds are instant", "src/pay.py::refund")
    repo.remember("Prefers short functions", kind="preference")
    for _ in range(3):
        assert unused(repo) == []
        agent = session()
        said = agent.shell("cat src/pay.py") + agent.start()
        assert rule in said and "Prefers short" in said
    tokens = 3 * next(each.tokens for each in repo.context.why() if each.name == note)
    first, second = cli("stats", "--json").json["unused"]
    assert [first[key] for key in ("id", "text", "sessions", "sent", "tokens")] == [note, TEXT, 3, 3, tokens]
    assert (second["id"], first["reason"][:5]) == (short, "cites")
    shown = cli("stats").out
    assert all(part in shown for part in ("an estimate", TEXT, f"revise {note[:8]} --cite", "forget"))


SIGNS = {
    "id": lambda agent, id: agent.shell(f"stilltrue show {id[:8]}"),
    "recall": lambda agent, id: agent.shell("stilltrue recall charges", f"{id[:8]}  {TEXT}"),
    "command": lambda agent, id: agent.shell("make ledger"),
    "name": lambda agent, id: edit(agent, "x = 1", "x = RETRY_LIMIT"),
    "answer": lambda agent, id: agent.stop(last_assistant_message="RETRY_LIMITが上限です"),
    "cited lines": lambda agent, id: change(agent, "src/pay.py", "timeout=30", "timeout=5"),
    "nearby lines": lambda agent, id: change(agent, "src/pay.py", "def refund", "def repay"),
    "named file": lambda agent, id: agent.edit("docs/NOTES.md", "Notes\n"),
    "confirmation": lambda agent, id: agent.repo.as_agent("claude").confirm(id),
}


@pytest.mark.parametrize("sign", SIGNS)
def test_one_sign_in_one_session_is_enough(repo, note, readers, sign):
    assert unused(repo) == [note]
    SIGNS[sign](readers[1], note)
    assert unused(repo) == []


def test_plain_words_kept_lines_listings_and_other_sessions_are_no_sign(repo, session, note, readers):
    edit(readers[0], "a = RETRY_LIMIT\nb = 1", "a = RETRY_LIMIT\nb = 2  # Card charges need this first")
    patch = "*** Begin Patch\n*** Update File: other.py\n a = RETRY_LIMIT\n+b = 2\n*** End Patch"
    readers[0].said("post-tool", "post-tool-edit", tool_input={"command": patch})
    readers[1].shell("stilltrue stats", f"{note[:8]}  {TEXT}")
    readers[2].shell("make docs", "RETRY_LIMIT")
    edit(session(), "x = 1", "x = RETRY_LIMIT")
    assert unused(repo) == [note]


def test_an_edit_far_from_the_cited_lines_is_no_sign(repo, session):
    repo.write("src/far.py", "def near():\n    return 1\n" + "\n" * 20 + "LAST = 1\n")
    note = repo.remember("In far.py the answer is one", "src/far.py::near")
    for number in range(1, 4):
        agent = session()
        assert "answer is one" in agent.shell("cat src/far.py")
        change(agent, "src/far.py", f"LAST = {number}", f"LAST = {number + 1}")
    assert unused(repo) == [note]


def test_the_edit_that_brought_a_memory_is_no_sign_but_the_next_is(repo, session):
    habit = repo.remember("Amounts are whole cents", scope=["src/**"])
    for number in range(30, 33):
        agent = session()
        assert "whole cents" in change(agent, "src/pay.py", f"={number}", f"={number + 1}")
    assert unused(repo) == [habit]
    change(agent, "src/pay.py", "undo", "reverse")
    assert unused(repo) == []


@pytest.mark.parametrize(
    ("text", "kind", "reason", "option"),
    [
        ("We keep amounts in cents", "decision", "is a decision", "--cite"),
        ("Run the ledger audit", "check", "is a check", "--scope"),
        ("The tests are flaky in a sandbox", "fact", "is about running tests", "--scope"),
        ("`frobnicate` needs a terminal", "fact", "mentions `frobnicate`", "--scope"),
        ("Vouchers and tariffs never stack", "fact", "shares 3 words with the prompt", "TEXT"),
    ],
)
def test_taking_the_advice_stops_the_sending(repo, session, text, kind, reason, option):
    def work():
        agent = session()
        return (
            agent.start() + agent.prompt("do vouchers stack on tariffs?") + agent.shell("pytest; frobnicate")
        )

    id = repo.remember(text, kind=kind)
    assert all(text in work() for _ in range(3))
    (entry,) = repo.context.stats().unused
    assert (entry.reason, f"revise {id[:8]} {option}" in entry.advice) == (reason, True)
    changes = {"--cite": {"cite": ["src/pay.py::charge"]}, "--scope": {"scope": ["web/ui/**"]}}
    repo.memory.revise(id, **changes.get(option, {"text": "A gift code excludes a rate plan"}))
    work()
    assert id not in [each.name for each in repo.context.why()]


def test_an_agent_is_not_shown_the_words_of_a_stale_memory(repo, note, readers):
    with stilltrue.open(repo.path, agent="claude") as agent:
        assert (unused(agent), [each.text for each in agent.context.why() if each.name]) == ([note], [TEXT])
        repo.write("src/pay.py", "def charge(card):\n    return None\n")
        assert (unused(agent), [each.text for each in agent.context.why() if each.name]) == ([], [""])
    assert unused(repo) == [note]


def test_the_command_that_brought_a_memory_is_no_sign_but_its_advice_is(repo, session):
    trap = repo.remember("pytest hangs without --forked")
    for each in (session("claude"), session("codex"), session("gemini")):
        assert "hangs" in each.shell("pytest") + each.shell("pytest")
    assert unused(repo) == [trap]
    each.shell("pytest --forked")
    assert unused(repo) == []


def test_a_persons_revision_starts_the_count_again(repo, session, note, readers, monkeypatch):
    repo.memory.revise(note, "Card charges are slow")
    monkeypatch.setattr("stilltrue.base.clock.real", lambda: time.time() + 60)
    for _ in range(3):
        assert unused(repo) == []
        session().shell("cat src/pay.py")
    assert [each.sent for each in repo.context.stats().unused] == [3]
    repo.memory.forget(note)
    assert unused(repo) == []


def test_sessions_that_were_not_watched_for_signs_do_not_count(repo, readers):
    with closing(sqlite3.connect(repo.state / "hooks.db")) as db, db:
        db.execute("UPDATE sessions SET state = json_remove(state, '$.relied_on', '$.near_misses')")
    assert (unused(repo), repo.context.near_misses()) == ([], [])


def test_a_memory_that_is_sent_for_naming_a_file_is_to_be_given_a_scope(repo, started):
    id = repo.remember("Nobody likes src/pay.py")
    edit = {"file_path": str(repo.path / "src/pay.py")}
    for _ in range(3):
        assert "Nobody likes" in started().said("post-tool", "post-tool-edit", tool_input=edit)
    (entry,) = repo.context.stats().unused
    assert (entry.reason, f"revise {id[:8]} --scope" in entry.advice) == ("names src/pay.py", True)
