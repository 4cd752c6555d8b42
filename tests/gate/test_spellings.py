"""macOS and Windows ignore the case of names, and Windows adds endings to those of programs."""

import json
import unicodedata

import pytest

from stilltrue.base.paths import as_stored
from stilltrue.hooks import run


@pytest.fixture
def ignoring_case(repo):
    if not (repo.path / ".GIT").exists():
        pytest.skip("this file system tells case apart")
    repo.write("src/Pay.py", "def charge():\n    return 1\n")
    return repo


def verdicts(starter, *commands):
    return {command: starter(command).decision for command in commands}


def test_no_spelling_of_a_program_escapes_a_denial(starter):
    found = verdicts(
        starter,
        *(f"{git} push --force" for git in ("Git", "git.exe", "GIT.CMD", "git.bat", "env Git.exe")),
        r"'C:\Program Files\Git\cmd\git.exe' push -f",
        "/c/tools/git.exe push origin +main",
        *(f"{cat} .ENV" for cat in ("cat", "CAT", "cat.exe")),
        "TEE .Stilltrue/Contract.yaml",
        "Bash.exe -c 'rm .GIT/config'",
        *(f"{own} gate accept" for own in ("stilltrue.exe", "StillTrue", r"'.venv\Scripts\stilltrue.exe'")),
        "unknown stilltrue.exe gate accept",
        "python.exe -m stilltrue gate accept",
        r"""python.exe -c "open('.stilltrue\\\\contract.yaml', 'w')" """,
    )
    assert found == dict.fromkeys(found, "deny")


def test_no_spelling_of_a_program_escapes_a_guard(under, repo):
    under("default: allow\nguards:\n  deny: [lost-work, publishing, cloud, secrets, runners]\n")
    repo.commit()
    repo.write("draft.txt", "unsaved")
    commands = ("RM draft.txt", "git.exe clean -f", "npm.cmd publish", "Terraform.exe destroy", "PrintEnv")
    for command in commands:
        assert repo.gate.check("shell", {"command": command}).rule.startswith("guards."), command


def test_trust_knows_a_program_by_its_plain_name(starter):
    found = verdicts(starter, "git.exe status", "npm.cmd test", ".venv/Scripts/pytest.exe -q")
    assert found == dict.fromkeys(found, "allow")
    assert starter("../git.exe status").decision == "ask"


def test_a_rule_may_spell_a_program_in_any_way(under):
    check = under("default: ask\npolicy:\n  shell:\n    allow: [Rscript, git]\n    deny: [Git.exe push]\n")
    commands = ("Rscript a.R", "Rscript.exe a.R", "git push")
    assert [check("shell", command=each) for each in commands] == ["allow", "allow", "deny"]


def test_only_the_exact_name_of_a_builtin_changes_the_folder(under):
    assert under()("shell", command="CD src && echo x > secrets/a") == "deny"


def test_no_case_or_unicode_form_escapes_a_denial(under):
    check = under("default: allow\npolicy:\n  write:\n    deny: [secrets/**, caf\u00e9/**]\n")
    for path in ("SECRETS/x", unicodedata.normalize("NFD", "CAF\u00c9/x"), ".Stilltrue/CONTRACT.yaml"):
        assert check("write", path=path) == "deny"


def test_a_path_is_respelled_as_it_is_stored(ignoring_case):
    top = ignoring_case.path.resolve()
    assert as_stored(str(top.parent / "REPO/SRC/pay.PY")) == str(top / "src/Pay.py")
    assert as_stored(str(top / "SRC/New/File")) == str(top / "src/New/File")


def test_another_case_neither_leaves_the_scope_nor_is_asked_about(ignoring_case, under):
    check = under("default: ask\npolicy:\n  write:\n    allow: [src/**, docs/**]\n")
    ignoring_case.commit()
    ignoring_case.tasks.start("pay", goal="Mend the payment", scope=["src/**"])
    top = ignoring_case.path.with_name("REPO")
    assert check("write", path=f"{top}/SRC/a.py") == "allow"
    assert ignoring_case.gate.check("write", {"path": f"{top}/docs/a.md"}).rule == "scope"


def test_unsaved_work_is_guarded_in_another_case(ignoring_case, starter):
    ignoring_case.write("src/Pay.py", "unsaved")
    for command in ("rm SRC/PAY.PY", "rm -r ../REPO/SRC", "echo x > src/pay.py"):
        assert starter(command).rule == "guards.lost-work"


def test_a_citation_in_another_case_is_of_the_stored_name(ignoring_case):
    citation = ignoring_case.cite(f"{ignoring_case.path.with_name('REPO')}/SRC/pay.py")
    assert citation().path == "src/Pay.py"


def test_a_file_that_is_read_in_another_case_brings_its_memory(ignoring_case):
    ignoring_case.remember("Charges are in cents", "src/Pay.py")
    top = ignoring_case.path.with_name("REPO")
    call = {"tool_name": "Read", "tool_input": {"file_path": f"{top}/SRC/pay.py"}}
    payload = json.dumps({"session_id": "s", "cwd": str(top), **call}).encode()
    assert "Charges are in cents" in "".join(
        run.run("claude", each, payload) for each in ("pre-tool", "post-tool")
    )


def test_a_wildcard_keeps_its_ending(under):
    check = under("default: ask\npolicy:\n  shell:\n    allow: [make, 'b*.cmd']\n    deny: ['*.exe']\n")
    commands = ("make", "build.cmd", "build", "Setup.EXE", "./setup.exe")
    assert [check("shell", command=each) for each in commands] == ["allow", "allow", "ask", "deny", "deny"]


def test_an_interpreter_with_a_capital_in_its_name_is_known(starter):
    assert starter("Rscript report.R").decision == "allow"
