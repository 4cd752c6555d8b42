import codecs
import json
import os
import subprocess
import sys

import pytest

from stilltrue.git import Checkout
from stilltrue.instructions import applying

RULE = '---\napplyTo: "src/**"\n---\nAmounts are whole cents, café included.\n'
SKILL = "---\nname: release\ndescription: >\n  Cut a release,\n  and tag it.\n---\nStep one.\n"


@pytest.fixture
def rules(repo):
    def find(*paths, **options):
        return {each.path: each for each in applying(Checkout.find(str(repo.path)), paths, **options)}

    return find


def distinct(repo, *paths):
    for path in paths:
        repo.write(path, f"The text of {path}\n")


def test_the_nearest_file_comes_first_and_a_sibling_stays_out(repo, rules):
    distinct(repo, "AGENTS.md", "a/AGENTS.md", "a/b/AGENTS.md", "ab/AGENTS.md")
    assert list(rules("a/b/new.py")) == ["a/b/AGENTS.md", "a/AGENTS.md", "AGENTS.md"]
    assert list(rules("a")) == list(rules("a/")) == ["a/AGENTS.md", "AGENTS.md"]
    assert [each.always for each in rules("a/x").values()] == [False, True]


def test_with_no_path_only_what_always_applies_and_skills(repo, rules):
    distinct(repo, "AGENTS.md", "a/AGENTS.md")
    repo.write(".github/instructions/pay.instructions.md", RULE)
    repo.write(".claude/skills/release/SKILL.md", SKILL)
    assert list(rules()) == list(rules("")) == ["AGENTS.md", ".claude/skills/release/SKILL.md"]


@pytest.mark.parametrize(
    ("path", "hosts"),
    [
        ("AGENTS.md", "claude copilot codex cursor vscode copilot-cloud"),
        ("a/AGENTS.md", "claude copilot cursor copilot-cloud"),
        ("AGENTS.override.md", "codex"),
        ("CLAUDE.md", "claude copilot cursor vscode copilot-cloud"),
        ("a/CLAUDE.md", "claude copilot copilot-cloud"),
        ("CLAUDE.local.md", "claude vscode"),
        (".claude/CLAUDE.md", "claude vscode"),
        ("a/GEMINI.md", "copilot gemini copilot-cloud"),
        (".claude/rules/deep/style.md", "claude copilot vscode copilot-cloud"),
        (".github/copilot-instructions.md", "copilot vscode copilot-cloud"),
        (".github/instructions/all.instructions.md", "copilot vscode copilot-cloud"),
        (".cursorrules", "cursor"),
        (".agents/skills/x/SKILL.md", "copilot codex gemini cursor vscode copilot-cloud"),
        (".claude/skills/x/SKILL.md", "claude copilot cursor vscode copilot-cloud"),
        (".github/skills/x/SKILL.md", "copilot vscode copilot-cloud"),
    ],
)
def test_each_host_loads_its_own_files(repo, rules, path, hosts):
    distinct(repo, path)
    assert rules("a/x.py")[path].loaded_by == tuple(hosts.split())


def test_claude_leaves_agents_md_once_it_has_its_own_file(repo, rules):
    distinct(repo, "AGENTS.md", "a/AGENTS.md", "b/AGENTS.md", "b/CLAUDE.md")
    loaded = {path for path, each in rules("a/x", "b/x").items() if "claude" in each.loaded_by}
    assert loaded == {"AGENTS.md", "a/AGENTS.md", "b/CLAUDE.md"}
    distinct(repo, "CLAUDE.md")
    assert not any("claude" in rules("a/x")[path].loaded_by for path in ("AGENTS.md", "a/AGENTS.md"))


@pytest.mark.parametrize("how", ["import", "symlink", "copy"])
def test_one_text_under_two_names_is_one_instruction(repo, rules, how):
    repo.write("AGENTS.md", "Use tabs.\n")
    if how == "symlink":
        (repo.path / "CLAUDE.md").symlink_to("AGENTS.md")
    else:
        repo.write("CLAUDE.md", "# Claude\n\n@AGENTS.md\n" if how == "import" else "Use tabs.\r\n\r\n")
    assert [(each.path, each.loaded_by) for each in rules().values()] == [
        ("AGENTS.md", ("claude", "copilot", "codex", "cursor", "vscode", "copilot-cloud"))
    ]


def test_imports_are_followed_but_not_from_code_or_to_other_kinds_of_file(repo, rules):
    repo.write("CLAUDE.md", "Read @docs/a.md, not `@docs/c.md`.\n@.env\n```\n@docs/c.md\n```\n@../out.md\n")
    repo.write("docs/a.md", "More in @b.md and @../CLAUDE.md\n")
    distinct(repo, "docs/b.md", "docs/c.md", ".env", "../out.md")
    found = rules()
    assert list(found) == ["CLAUDE.md", "docs/a.md", "docs/b.md"]
    assert (found["docs/b.md"].why, found["docs/b.md"].loaded_by) == ("imported by CLAUDE.md", ("claude",))


def test_codex_loads_only_on_the_way_to_its_folder_and_within_its_limit(repo, rules):
    distinct(repo, "AGENTS.md", "a/AGENTS.md", "b/AGENTS.md")
    loaded = {path for path, each in rules("a/x", "b/x", cwd="a/deep").items() if "codex" in each.loaded_by}
    assert loaded == {"AGENTS.md", "a/AGENTS.md"}
    repo.write("AGENTS.md", "word " * 7000)
    assert "codex" not in rules("a/x", cwd="a")["a/AGENTS.md"].loaded_by


def test_codex_is_not_given_the_file_that_an_override_replaces(repo, rules):
    distinct(repo, "AGENTS.md", "AGENTS.override.md")
    assert list(rules(agent="codex")) == ["AGENTS.override.md"]
    assert "codex" not in rules()["AGENTS.md"].loaded_by


@pytest.mark.parametrize("whose", ["project", "user"])
def test_gemini_loads_the_names_in_its_settings(repo, rules, home, whose):
    distinct(repo, "AGENTS.md", "GEMINI.md", "CONTEXT.md")
    settings = '{\n // ours\n "context": {"fileName": ["AGENTS.md", "CONTEXT.md"]}, "url": "http://x"}'
    repo.write(home / ".gemini/settings.json" if whose == "user" else ".gemini/settings.json", settings)
    assert {path for path, each in rules().items() if "gemini" in each.loaded_by} == {
        "AGENTS.md",
        "CONTEXT.md",
    }


@pytest.mark.parametrize("settings", ['{"fileName', '["fileName"]', '{"context": {"fileName": 3}}'])
def test_broken_gemini_settings_leave_the_default(repo, rules, settings):
    distinct(repo, "GEMINI.md")
    repo.write(".gemini/settings.json", settings)
    assert "gemini" in rules()["GEMINI.md"].loaded_by


@pytest.mark.parametrize(
    "value",
    [
        "*.ts",
        "*.md, *.ts",
        '"docs/**,src/**/*.{tsx, ts}"',
        "['docs/**', \"src/*.ts\"]  # why",
        "[\n  docs/**,\n  src/**\n]",
        "\n  - docs/**\n  # more\n  - './src/**'",
        "\n- /src\n- '!**/*.py'",
        "src\\**",
    ],
)
def test_globs_are_read_in_every_spelling(repo, rules, value):
    repo.write(
        ".cursor/rules/a.mdc", f"---\ndescription: Use: this\nglobs: {value}\nalwaysApply: false\n---\nHi"
    )
    assert rules("src/a.ts")[".cursor/rules/a.mdc"].text == "Hi"
    assert not rules("lib/a.py")


def test_a_glob_can_take_paths_out_again(repo, rules):
    repo.write(".claude/rules/a.md", "---\npaths: ['**', '!src/old/**']\n---\nHi")
    assert rules("src/a.py")
    assert not rules("src/old/a.py")


def test_a_nested_rule_counts_from_its_folder(repo, rules):
    repo.write("web/.cursor/rules/a.mdc", "---\nglobs: src/**\n---\nHi")
    assert rules("web/src/a.ts")["web/.cursor/rules/a.mdc"].why == "web/src/a.ts matches src/**"
    assert not rules("src/a.ts", "web/b.ts")


def test_cursor_rules_are_always_by_description_or_by_hand(repo, rules):
    repo.write(".cursor/rules/all.mdc", "---\nglobs: *.ts\nalwaysApply: true\n---\nAll")
    repo.write(".cursor/rules/ask.mdc", '---\ndescription: "For \\"SQL\\""\nglobs:\n---\nAsk')
    repo.write(".cursor/rules/manual.mdc", "---\ndescription:\nglobs: []\n---\nManual")
    repo.write(".cursor/rules/plain.md", "Not read")
    assert [(each.text, each.name, each.description) for each in rules().values()] == [
        ("All", "", ""),
        ("", "ask", 'For "SQL"'),
    ]


def test_a_skill_is_its_name_and_description_once(repo, rules):
    repo.write(".claude/skills/release/SKILL.md", SKILL)
    repo.write(".agents/skills/release/SKILL.md", SKILL + "More.\n" * 5000)
    repo.write(".agents/skills/mine/SKILL.md", "---\ndisable-model-invocation: true\n---\nHi")
    (skill,) = rules().values()
    assert (skill.name, skill.description, skill.text) == ("release", "Cut a release, and tag it.", "")
    assert len(skill.loaded_by) == 7


def test_a_rule_is_kept_from_the_agents_that_it_excludes(repo, rules):
    for name in ("coding-agent", "cloud-agent", "code-review"):
        repo.write(
            f".github/instructions/{name}.instructions.md", f'---\nexcludeAgent: "{name}"\n---\n{name}'
        )
    for agent in ("copilot", "claude", "cloud-agent"):
        assert [each.text for each in rules(agent=agent).values()] == ["code-review"]
    assert [each.text for each in rules(agent="code-review").values()] == ["cloud-agent", "coding-agent"]
    assert [each.loaded_by for each in rules().values()] == [
        ("vscode",),
        ("copilot", "vscode", "copilot-cloud"),
        ("vscode",),
    ]


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + RULE.encode(),
        RULE.replace("\n", "\r\n").encode(),
        RULE.replace("\n", "\r").encode(),
        RULE.encode("utf-16"),
        RULE.encode("utf-16-be"),
        RULE.encode("cp1252"),
        ("\n" + RULE.replace("\n", "  \n")).encode(),
    ],
)
def test_files_are_read_as_any_editor_saves_them(repo, rules, data):
    repo.write(".github/instructions/pay.instructions.md", data)
    assert [each.text for each in rules("src/a.py").values()] == ["Amounts are whole cents, café included."]
    assert not rules("b.py")


def test_a_horizontal_rule_is_not_front_matter(repo, rules):
    repo.write("AGENTS.md", "---\nBe brief.\n---\nAnd kind.")
    assert "Be brief" in rules()["AGENTS.md"].text


def test_nothing_is_read_outside_the_work_tree_or_from_what_is_not_text(repo, rules, tmp_path):
    distinct(repo, "../outside/AGENTS.md", "../outside/rules/a.md", ".git/note.md")
    (repo.path / "AGENTS.md").symlink_to(tmp_path / "outside/AGENTS.md")
    (repo.path / ".claude").symlink_to(tmp_path / "outside")
    (repo.path / "linked").symlink_to("../outside")
    (repo.path / "CLAUDE.md").symlink_to(".git/note.md")
    (repo.path / "CLAUDE.local.md").symlink_to("CLAUDE.local.md")
    (repo.path / "GEMINI.md").mkdir()
    os.mkfifo(repo.path / ".cursorrules")
    repo.write("AGENTS.override.md", b"\x89PNG\0\0\0")
    assert not rules("linked/a.py", "../outside/a.py")


def test_a_huge_file_is_cut_between_characters(repo, rules):
    repo.write("AGENTS.md", "語" * 200_000)
    assert rules()["AGENTS.md"].text == "語" * (2**18 // 3)


def test_choosing_starts_no_process_and_loads_no_parser(repo):
    repo.write(".github/instructions/pay.instructions.md", RULE)
    script = (
        "import json, sys; before = set(sys.modules)\n"
        "from stilltrue.git import Checkout; from stilltrue.instructions import applying\n"
        "assert applying(Checkout.find('.'), ['src/a.py'])\n"
        "print(json.dumps(list(set(sys.modules) - before)))"
    )
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=repo.path))
    slow = {"subprocess", "pathlib", "dataclasses", "yaml_rs", "markdown_it", "stilltrue.instructions.lint"}
    assert not slow.intersection(loaded)
