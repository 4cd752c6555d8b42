def test_rules_says_what_applies_why_and_who_loads_it(repo, cli, monkeypatch):
    repo.write("AGENTS.md", "Be brief.\n")
    repo.write(".github/instructions/pay.instructions.md", "---\napplyTo: src/**\n---\nWhole cents.\n")
    monkeypatch.chdir(repo.write("src/pay.py", "").parent)
    assert cli("rules", "pay.py", "--for", "codex").out == (
        ".github/instructions/pay.instructions.md\n"
        "    src/pay.py matches src/**\n"
        "    codex does not load it itself\n"
        "AGENTS.md\n"
        "    covers the whole repository\n"
        "    codex loads it itself\n"
    )
    assert [each["text"] for each in cli("rules", "--json").json["rules"]] == ["Be brief."]


def test_rules_refuses_an_unknown_agent_and_a_path_outside(cli):
    unknown = cli("rules", "--for", "claud")
    assert (unknown.status, "claude" in unknown.err) == (2, True)
    assert cli("rules", "../elsewhere").status == 2


def test_lint_exits_1_only_with_findings(repo, cli):
    clean = cli("lint", "--json")
    assert (clean.status, clean.json) == (0, {"findings": [], "files": []})
    repo.write("AGENTS.md", "See `src/gone.py`.\n")
    ran = cli("lint")
    assert (ran.status, ran.out) == (1, "AGENTS.md:1: src/gone.py does not exist\n")
    assert cli("lint", "--json").json["findings"] == [
        {"path": "AGENTS.md", "line": 1, "message": "src/gone.py does not exist", "kind": "path"}
    ]


def test_lint_takes_files_and_folders_even_ignored_ones(repo, cli):
    for path in ("AGENTS.md", "memory-bank/a.md", "memory-bank/CHANGELOG.md", "private/deep/b.md", "c.txt"):
        repo.write(path, "See `src/gone.py`.\n")
    repo.write(".gitignore", "private/\n")
    found = cli("lint", "memory-bank/", "private", "c.txt", "--json").json
    assert found["files"] == ["c.txt", "memory-bank/a.md", "private/deep/b.md"]
    assert [each["path"] for each in found["findings"]] == found["files"]


def test_lint_says_when_it_has_no_file_and_refuses_a_missing_path(repo, cli):
    repo.write("src/pay.py", "")
    assert "Found no instruction file" in cli("lint").err
    assert "no Markdown text in src" in cli("lint", "src").err
    missing = cli("lint", "memory-bank")
    assert missing.status == 2
    assert "memory-bank does not exist" in missing.err
