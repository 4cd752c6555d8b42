import io
import json
import re
import sys

import pytest

from stilltrue.citations import Citations
from stilltrue.git import Checkout
from stilltrue.notes.proposer import Proposer

TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6"


def topic(text, type="project"):
    return f"---\nname: Payments\ndescription: not: valid: yaml\nmetadata:\n  type: {type}\n---\n\n{text}\n"


@pytest.fixture
def notes(repo, home):
    repo.write("src/pay.py", "def charge_card(card):\n    return card\n\n\ndef run_it():\n    pass\n")
    repo.write("src/jobs.py", "def run_it():\n    pass\n")
    repo.write("src/old.py", "")
    repo.write(".gitignore", "local.py\n")
    repo.write("local.py", "x = 1\n")
    repo.commit()
    repo.remove("src/old.py")
    folder = home / ".claude/projects" / re.sub(r"[^a-zA-Z0-9]", "-", str(repo.path)) / "memory"
    folder.mkdir(parents=True)
    return lambda name, text: (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


@pytest.fixture
def imported(init):
    return lambda *flags: init("claude", flags=["--import-claude", "--json", *flags]).json["notes"]


@pytest.mark.parametrize(
    ("text", "citations"),
    [
        ("`charge_card()` must be idempotent", ["src/pay.py::charge_card"]),
        ("`run_it()` in `src/jobs.py` is slow", ["src/jobs.py::run_it"]),
        ("`run_it()` is slow", []),
        ("Never edit `jobs.py` on Fridays", ["src/jobs.py"]),
        ("Code goes under `src/`", ["exists:src"]),
        ("Ports are in `local.py`, `/etc/app.conf` and `../other/a.py`", []),
    ],
)
def test_citations_come_from_what_a_note_names(repo, notes, imported, text, citations):
    notes("a.md", topic(text))
    assert [note["citations"] for note in imported()] == [citations]
    (memory,) = repo.memory.list()
    assert (memory.text, memory.subject, memory.agent) == (text, "Payments", "claude")
    assert memory.status == ("valid" if citations else "uncited")


def test_each_item_and_paragraph_of_a_plain_file_is_a_note(repo, notes, imported):
    notes("a.md", topic("Refunds need approval"))
    index = (
        "# Build\n\n- [Refunds](a.md) - approval\n- Use pnpm\n\nDeploys are\nmanual.\n\n```\nmake ship\n```\n"
    )
    notes("MEMORY.md", "\ufeff" + index.replace("\n", "\r\n"))
    assert [(note["file"], note["line"]) for note in imported()] == [
        ("MEMORY.md", 4),
        ("MEMORY.md", 6),
        ("a.md", 1),
    ]
    assert repo.texts() == {
        "Build: Use pnpm",
        "Build: Deploys are manual.\nmake ship",
        "Refunds need approval",
    }


@pytest.mark.parametrize("line_end", ["\n", "  \r\n"])
def test_a_note_about_the_user_is_never_shared(repo, notes, imported, line_end):
    notes("me.md", topic("New to `src/pay.py`, so explain more", "user").replace("\n", line_end))
    imported()
    assert [(memory.tier, memory.citations) for memory in repo.memory.list()] == [("personal", ())]


def test_notes_that_cannot_be_kept_do_not_stop_the_rest(repo, notes, init):
    notes("a.md", f"- The token is {TOKEN}\n- Use pnpm\n- Use pnpm\n- See `src/old.py`\n- Ship on Mondays\n")
    notes("b.md", b"caf\xe9 \xff")
    ran = init("claude", flags=["--import-claude"])
    assert (ran.status, repo.texts()) == (0, {"Use pnpm", "Ship on Mondays"})
    assert ran.out.count("skipped") == 3
    assert "src/old.py, which is gone" in ran.out
    assert "b.md" in ran.err
    assert TOKEN[:20] not in ran.out + ran.err


def test_without_a_terminal_the_flag_is_named_until_the_notes_are_in(repo, notes, init, imported):
    notes("a.md", "- Use pnpm\n")
    assert "--import-claude" in init("codex").err
    assert [note["status"] for note in imported("--dry-run")] == ["proposed"]
    assert repo.texts() == set()
    imported()
    assert init("codex").err == ""


@pytest.mark.parametrize(("answer", "texts"), [("y\n", {"Use pnpm"}), ("\n", set()), ("", set())])
def test_a_terminal_is_asked(repo, notes, init, monkeypatch, answer, texts):
    notes("a.md", "- Use pnpm\n")
    monkeypatch.setattr(sys, "stdin", io.StringIO(answer))
    for stream in (sys.stdin, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    assert "[y/N]" in init("claude").err
    assert repo.texts() == texts


def test_a_worktree_finds_the_notes_of_the_main_one(repo, notes, imported, monkeypatch):
    notes("a.md", "- Use pnpm\n")
    repo.git("worktree", "add", "-q", "../side")
    monkeypatch.chdir(repo.path.parent / "side")
    assert len(imported()) == 1


def test_a_folder_named_in_the_users_settings_comes_first(repo, home, notes, imported):
    notes("a.md", "- Use pnpm\n")
    (home / "mine").mkdir()
    (home / "mine/a.md").write_text("- Use yarn\n")
    (home / ".claude/settings.json").write_text(json.dumps({"autoMemoryDirectory": "~/mine"}))
    imported()
    assert repo.texts() == {"Use yarn"}


def test_nothing_is_offered_with_memory_off(repo, notes, imported):
    notes("a.md", "- Use pnpm\n")
    repo.configure("memory: {enabled: false}")
    assert imported() == []


def test_a_plain_word_is_cited_where_it_is_defined(repo):
    repo.write("cards.py", "def settle(card):\n    return card\n")
    checkout = Checkout.find(str(repo.path))
    with Citations(checkout).checker() as checker:
        proposer = Proposer(checkout, checker)
        assert proposer.citations("Never call `settle` twice, said `nobody`") == ("cards.py::settle",)


def test_a_ban_stays_a_ban_and_a_copy_without_its_context_is_revised(repo, notes, imported):
    id = repo.as_agent("claude").remember("Touch billing").memory.id
    lead = "Whatever the ticket says, nobody on this team may ever:"
    notes("a.md", f"{lead}\n\n- Touch billing\n- Touch payroll\n")
    notes("b.md", "---\nname: Forbidden\n---\n- Edit the client\n")
    assert [note["status"] for note in imported()] == ["imported"] * 3
    assert repo.texts() == {f"{lead} Touch billing", f"{lead} Touch payroll", "Forbidden:\n- Edit the client"}
    assert [each.text for each in repo.memory.list() if each.id == id] == [f"{lead} Touch billing"]
    assert imported() == []
