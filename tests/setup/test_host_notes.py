import io
import json
import re
import sys

import pytest

from stilltrue.notes import notice, offers, reading
from stilltrue.repository import open as open_repository
from stilltrue.repository import workspace_of


@pytest.fixture(autouse=True)
def no_other_homes(monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def save(home):
    def write(name, text):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)

    return write


@pytest.fixture
def claude(repo, save):
    folder = f".claude/projects/{re.sub('[^a-zA-Z0-9]', '-', str(repo.path))}/memory"
    return lambda text, name="MEMORY.md": save(f"{folder}/{name}", text)


@pytest.fixture
def notes(cli):
    return lambda *flags: [
        (each["status"], each["text"]) for each in cli("notes", "--json", *flags).json["notes"]
    ]


@pytest.fixture
def tiers(repo):
    return lambda: {each.text: each.tier for each in repo.memory.list()}


def test_a_later_note_is_offered_by_status_and_doctor_until_it_is_declined(cli, claude, notes):
    claude("- Use pnpm\n")
    assert "stilltrue notes" in cli("status").out
    assert "1 new or changed note on this project from Claude Code" in cli("doctor").out
    assert notes("--decline") == [("declined", "Use pnpm")]
    assert (notes(), "stilltrue notes" in cli("status").out) == ([], False)
    assert notes("--all", "--import") == [("imported", "Use pnpm")]


def test_what_was_forgotten_or_revised_is_not_offered_again(repo, claude, notes):
    claude("- Use pnpm\n- Deploys happen on Mondays at nine\n")
    notes("--import")
    first, second = repo.memory.list()
    repo.memory.forget(first.id), repo.memory.revise(second.id, "Ask before a deploy")
    assert notes("--all") == []
    claude("- Use pnpm\n- Deploys happen on Mondays at ten\n")
    assert (notes("--import"), repo.texts()) == ([("skipped", "")], {"Ask before a deploy"})


def test_a_rewritten_note_replaces_its_earlier_wording(repo, claude, notes):
    claude("- Use npm\n- The database is Postgres 14 here\n- Keep this\n- Dropped by the host\n")
    claude("---\nname: Style\n---\nIndent with tabs", "style.md")
    notes("--import")
    claude("- Install with pnpm only\n- Keep this\n\n# Data\n- The database is Postgres 16 here\n")
    claude("---\nname: Me\ntype: user\n---\nPrefers four spaces", "style.md")
    notes("--import")
    assert repo.texts() == {
        "Install with pnpm only",
        "Data: The database is Postgres 16 here",
        "Keep this",
        "Dropped by the host",
        "Prefers four spaces",
    }


def test_geminis_private_notes_stay_personal(repo, save, notes, tiers):
    save(".gemini/projects.json", json.dumps({"projects": {str(repo.path): "ours", "/other": "repo"}}))
    for name in ("tmp/repo/memory/MEMORY.md", "GEMINI.md", "tmp/ours/memory/skills/a/SKILL.md"):
        save(f".gemini/{name}", "- Not this\n")
    save(".gemini/tmp/ours/memory/MEMORY.md", "- My port is 8123\n")
    notes("--import")
    assert tiers() == {"Only in the repository repo: My port is 8123": "personal"}


def test_only_codexs_groups_on_this_repository_are_read(repo, make_repo, save, notes, tiers):
    def group(cwd, lesson):
        return (
            f"# Task Group: Pay\nscope: all\napplies_to: cwd={cwd}; reuse_rule=safe\n\n## Task 1: Fix\n\n"
            "### keywords\n\n- pay\n\n## User preferences\n\n- Wants short answers [Task 1]\n\n"
            f"## Reusable knowledge\n\n- {lesson} [Task 1][Task 2]\n\n"
        )

    others = (
        make_repo("repo2").path,
        make_repo("repo/inner").path,
        f"{repo.path} and cwd=/srv",
        "any folder",
    )
    text = group(repo.path, "Use pnpm") + "".join(group(cwd, "Not this") for cwd in others)
    save(".codex/memories/MEMORY.md", text)
    notes("--import")
    assert tiers() == {
        "Use pnpm": "repository",
        "Only in the repository repo: Wants short answers": "personal",
    }


def test_claudes_notes_on_the_user_and_on_every_project_stay_personal(claude, save, notes, tiers):
    claude("# User preferences\n- Terse\n\n# User model\n- Has an id\n")
    notes("--import")
    save("all/a.md", "- Use yarn\n"), save(".claude/settings.json", '{"autoMemoryDirectory": "~/all"}')
    notes("--import")
    assert [text for text, tier in tiers().items() if tier != "personal"] == ["User model: Has an id"]
    assert len(tiers()) == 3


def test_what_is_about_the_user_stays_personal_however_claude_filed_it(claude, notes, tiers):
    claude("---\nmetadata:\n  type: user # about them\n---\nHas two children", "family.md")
    claude("- On leave in May\n", "user_profile.md")
    claude("---\ntype: feedback\n---\nThe user strongly prefers terse replies", "terse.md")
    claude(
        "- `family.md` is on the children\n- [Health](deleted.md) has migraines\n- Tired; see ./family.md\n"
        "- The user is sent to /login\n\n## Workflow preferences\n- No emoji\n"
    )
    notes("--import")
    only = "Only in the repository repo: "
    assert tiers() == {
        "The user is sent to /login": "repository",
        "Has two children": "personal",
        f"{only}On leave in May": "personal",
        f"{only}The user strongly prefers terse replies": "personal",
        f"{only}Tired; see ./family.md": "personal",
        f"{only}Workflow preferences: No emoji": "personal",
    }


def test_a_personal_note_that_is_a_memory_already_is_not_offered(repo, claude, notes):
    repo.remember("The user prefers tabs")
    claude("- The user prefers tabs\n")
    assert notes() == []


def test_a_start_reads_no_code_or_history_for_the_notice(repo, claude, monkeypatch):
    monkeypatch.delattr(offers, "Proposer")
    claude("- See `src/old.py`\n")
    with open_repository(repo.path) as opened:
        assert notice.due(workspace_of(opened), "claude").startswith("1 new")


def test_the_user_is_told_once_and_unchanged_files_are_not_read(repo, claude, monkeypatch):
    with open_repository(repo.path) as opened:
        workspace = workspace_of(opened)
        claude("- Use pnpm\n")
        assert "'stilltrue notes'" in notice.due(workspace, "claude")
        claude("- Use pnpm\n\n")
        assert notice.due(workspace, "claude") == ""
        claude("- Use pnpm\n- Ship on Mondays\n")
        assert notice.due(workspace, "claude").startswith("2 new")
        monkeypatch.delattr(reading, "read")
        assert notice.due(workspace, "claude") == ""


@pytest.fixture
def typing(monkeypatch):
    def type_in(text):
        monkeypatch.setattr(sys, "stdin", io.StringIO(text))
        for stream in (sys.stdin, sys.stderr):
            monkeypatch.setattr(stream, "isatty", lambda: True)

    return type_in


def test_a_note_that_is_both_moved_and_reworded_replaces_its_memory(repo, claude, notes):
    claude("# Local testing traps\n- Integration tests need Docker running\n- Dropped by the host\n")
    claude("---\nname: Indentation\n---\nIndent with tabs", "style.md")
    notes("--import")
    claude(""), claude("", "style.md")
    claude("# Setup\n- Start Docker before the integration tests\n- Releases are signed\n", "setup.md")
    claude("---\nname: Indentation\n---\nFour spaces everywhere", "format.md")
    notes("--import")
    assert repo.texts() == {
        "Setup: Start Docker before the integration tests",
        "Setup: Releases are signed",
        "Four spaces everywhere",
        "Local testing traps: Dropped by the host",
    }


@pytest.mark.parametrize("answer", ["", "what?\n"])
def test_no_answer_is_not_a_lasting_no(cli, claude, notes, typing, answer):
    claude("- Use pnpm\n")
    typing(answer)
    assert "[y/N]" in cli("notes").err
    assert notes() == [("proposed", "Use pnpm")]


def test_the_user_sees_where_each_note_goes_and_can_keep_one_personal(cli, claude, notes, tiers, typing):
    others = "- Use pnpm\n- Ship on Mondays\n- Logs are in JSON\n"
    claude(f"- Der Nutzer ist neu in Rust\n{others}")
    assert "unsure   MEMORY.md:1: Der Nutzer" in cli("notes").out
    assert cli("notes", "--import", "--personal=MEMORY.md:9").status == 2 and not tiers()
    assert "personal MEMORY.md:1: Only in" in cli("notes", "--personal=MEMORY.md:1").out
    typing("c\np\ns\nn\n")
    assert "Imported 2 notes: 1 shared, 1 personal." in cli("notes").out
    assert notes() == [("proposed", "Logs are in JSON")]
    claude(f"- Der Nutzer ist ganz neu in Rust\n{others}")
    notes("--import", "--team=MEMORY.md")
    assert tiers() == {
        "Only in the repository repo: Der Nutzer ist ganz neu in Rust": "personal",
        "Use pnpm": "repository",
        "Logs are in JSON": "repository",
    }


def test_the_hosts_marks_decide_in_any_language_and_the_rest_waits(cli, claude, notes, tiers, typing):
    claude("Hat zwei Kinder", "user_familie.md")
    claude("Ist im Mai nicht da", "private/urlaub.md")
    claude("---\ntype: project\n---\nDer Nutzer wird zur Anmeldung geleitet", "user_login.md")
    claude("Die Metriken sind in Grafana", "reference_metriken.md")
    claude("---\ntype: feedback\n---\nPrefiere respuestas cortas", "estilo.md")
    claude("- 喜欢简短的回答\n- 部署在周一进行\n")
    claude("- Ask José about the café's menu\n- Run `de la`\n", "english.md")
    assert "Left 3 unsure notes" in cli("init", "--import-notes").err
    assert {text.rpartition(": ")[2]: tier for text, tier in tiers().items()} == {
        "Hat zwei Kinder": "personal",
        "Ist im Mai nicht da": "personal",
        "Der Nutzer wird zur Anmeldung geleitet": "repository",
        "Die Metriken sind in Grafana": "repository",
        "Ask José about the café's menu": "repository",
        "Run `de la`": "repository",
    }
    done = notes("--import", "--team=MEMORY.md", "--personal=MEMORY.md:1")
    assert [status for status, _ in done] == ["imported", "imported", "proposed"]
    assert [tier for text, tier in tiers().items() if "喜欢" in text] == ["personal"]
    assert tiers()["部署在周一进行"] == "repository"
    typing("y\nn\n")
    cli("notes")
    assert notes() == [("proposed", "Prefiere respuestas cortas")]
    typing("y\ny\n")
    cli("notes")
    assert tiers()["Prefiere respuestas cortas"] == "repository"
