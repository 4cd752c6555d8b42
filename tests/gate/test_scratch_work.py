"""Shell scripts and databases in a temporary folder, and what is said when cleaning up goes too far."""

import pytest


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    folder = tmp_path / "scratch"
    folder.mkdir()
    for name in ("TMPDIR", "TEMP"):
        monkeypatch.setenv(name, folder.as_posix())
    return folder


def rules(starter, commands, folder):
    verdicts = {command: starter(command.replace("@", folder.as_posix())) for command in commands}
    return {command: "allow" if each.decision == "allow" else each.rule for command, each in verdicts.items()}


def test_a_temporary_shell_script_is_judged_by_its_commands(starter, repo, scratch):
    repo.write("notes.txt", "mine")
    texts = {
        "ok.sh": '#!/usr/bin/env bash\nset -euo pipefail\nfor f in a b; do pytest -q "$f" | tail -1; done\n',
        "rm.sh": '#!/bin/sh\nrm -f "$1"\n',
        "var.sh": 'rm -f "$NAME"',
        "env.sh": "cat .env",
        "load.sh": "source .env",
        "traced.sh": "#!/bin/bash -ex\nsource .env",
        "odd.sh": "frobnicate",
        "again.sh": f"bash {scratch.as_posix()}/again.sh",
        "other": "#!/usr/bin/perl\nls\n",
    }
    for name, text in texts.items():
        (scratch / name).write_bytes(text.encode())
    wanted = {
        "bash @/ok.sh": "allow",
        "sh -x @/ok.sh 2>&1 | tail": "allow",
        "chmod +x @/ok.sh && @/ok.sh": "allow",
        "cat > @/new.sh <<'E'\n#!/bin/bash\nls\nE\nchmod +x @/new.sh; @/new.sh": "allow",
        "@/rm.sh absent.txt": "allow",
        "@/rm.sh notes.txt": "guards.lost-work",
        "NAME=notes.txt bash @/var.sh": "guards.lost-work",
        "bash @/env.sh": "policy.read.deny",
        "bash @/load.sh -x": "allow",
        "bash -x @/load.sh": "guards.secrets",
        "@/traced.sh": "guards.secrets",
        "bash @/odd.sh": "default",
        "bash @/again.sh": "default",
        "@/other": "default",
        "echo 'rm notes.txt' >> @/ok.sh; bash @/ok.sh": "default",
        "bash @/absent.sh": "default",
    }
    assert rules(starter, wanted, scratch) == wanted
    assert starter(f"{scratch.as_posix()}/rm.sh notes.txt").reason.startswith(
        f"in {scratch.as_posix()}/rm.sh, `rm -f"
    )


def test_a_temporary_database_may_be_changed(starter, repo, scratch):
    repo.write("app.db", "rows")
    wanted = {
        "sqlite3 @/t.db 'create table t(a); update t set a = 2; drop table t'": "allow",
        "sqlite3 app.db 'drop table t'": "guards.databases",
        "sqlite3 @/t.db \"attach 'app.db' as a; drop table a.t\"": "not understood",
        "sqlite3 @/t.db '.shell ls'": "guards.databases",
    }
    assert rules(starter, wanted, scratch) == wanted


@pytest.mark.posix
def test_a_link_makes_no_database_temporary(starter, repo, scratch):
    (scratch / "link.db").symlink_to(repo.write("app.db", "rows"))
    assert starter(f"sqlite3 {scratch}/link.db 'drop table t'").rule == "guards.databases"


def test_a_folder_outside_the_project_is_spelled_out_once(starter, home):
    (home / "old").mkdir()
    for name in "abcde":
        (home / "old" / name).write_text(name)
    verdict = starter("rm -rf ~/old")
    assert f" and 2 more in {home.as_posix()}/old, which no repository holds" in verdict.reason
    assert verdict.reason.count(home.as_posix()) == 1
    assert verdict.safer == "leave them alone, or ask the user to copy them first"


def test_git_clean_is_asked_about_for_the_files_that_it_would_really_remove(starter, repo):
    repo.write(".mcp.json", "{}")
    verdict = starter("git clean -fd")
    assert (verdict.decision, verdict.rule) == ("ask", "protected")
    assert verdict.reason.startswith("`git clean -fd` would change the gate's own files (.mcp.json)")
    assert "workflows" not in verdict.reason
