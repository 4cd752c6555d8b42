"""What `stats` says of the memories that are sent often and never relied on."""

import sqlite3
import time
from contextlib import closing

import pytest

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
    "cited file": lambda agent, id: agent.work(1),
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
        db.execute(
            "UPDATE sessions SET state = json_remove(state, '$.relied_on', '$.edited', '$.near_misses')"
        )
    assert (unused(repo), repo.context.near_misses()) == ([], [])
