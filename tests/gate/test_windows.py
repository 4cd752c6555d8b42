"""Windows has drives, backslashes, and several more ways to spell one file."""

import json
import os

import pytest

from stilltrue.base import windows_paths
from stilltrue.hooks import run

on_windows = pytest.mark.skipif(os.name != "nt", reason="these paths mean a file only to Windows")
CONTRACT = """
default: ask
policy:
  shell:
    default: allow
  read:
    allow: ["/**"]
    deny: ["secrets/**", "~/.ssh"]
  write:
    allow: ["src/**", "secrets/**", '%TEMP%\\notes']
    deny: ["secrets/**", 'conf\\prod.yaml']
tests:
  - {write: secrets/key, expect: deny}
  - {read: secrets/key, expect: deny}
  - {shell: echo x > secrets/key, expect: deny}
  - {write: src/a.py, expect: allow}
"""


@pytest.fixture
def hook(repo):
    """Returns a function that gives the decision of a real hook on a tool's call."""

    def decide(tool, host="claude", **arguments):
        payload = {"session_id": "s", "cwd": str(repo.path), "tool_name": tool, "tool_input": arguments}
        answer = json.loads(run.run(host, "pre-tool", json.dumps(payload).encode()) or "{}")
        return answer.get("hookSpecificOutput", {}).get("permissionDecision", "allow")

    return decide


def spellings(path):
    """Return ways to name an absolute path that has a drive."""
    text = str(path)
    in_git_bash = f"/{text[0].lower()}{path.as_posix()[2:]}"
    respelled = (path.as_posix(), text.lower(), text.upper(), in_git_bash, text[2:], f"\\\\?\\{text}")
    return [text, *respelled, f"{text}.", f"{text} ", f"{text}::$DATA", f"{path.parent}.\\{path.name}"]


def test_a_path_has_one_spelling(monkeypatch):
    monkeypatch.setenv("TEMP", r"c:\work")
    names = (r"c:\work\a", "/c/work/a", "/cygdrive/c/work/a", "/tmp/a", r"\\?\C:\work\a", r"\\.\c:\work\a")
    names += (r"\\localhost\c$\work\a", "a. .", "./a::$DATA", r"..\work.\a", r"\work\a", "C:a", r"b\..\a")
    names += ("/c:/work/a",)
    assert {windows_paths.normpath(windows_paths.join("C:/work", each)) for each in names} == {"C:/work/a"}
    assert windows_paths.normpath("db:drop") == "db:drop"
    assert windows_paths.relpath("D:/a", "C:/work") == "D:/a"


@on_windows
def test_gate_test_and_a_real_call_agree(repo, under, hook):
    under(CONTRACT)
    assert [each.passed for each in repo.gate.test()] == [True] * 4
    assert hook("Write", file_path=str(repo.path / "secrets/key"), content="") == "deny"
    assert hook("Read", file_path=str(repo.path / "secrets/key")) == "deny"
    assert hook("Write", file_path=str(repo.path / "src/a.py"), content="") == "allow"


@on_windows
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("secrets/key", "deny"),
        ("conf/prod.yaml", "deny"),
        (".stilltrue/contract.yaml", "deny"),
        ("src/a", "allow"),
    ],
)
def test_every_spelling_of_a_path_gets_one_verdict(repo, under, name, expected):
    check = under(CONTRACT)
    for path in (*spellings(repo.path / name), name.replace("/", "\\")):
        assert check("write", path=path) == expected, path
        assert check("shell", command=f"echo x > '{path}'") == expected, path
    if expected == "deny":
        assert check("write", path=(repo.path / name).as_posix()[2:]) == "deny"


@on_windows
def test_redirects_follow_the_folder_and_devices_need_no_rule(repo, under, hook):
    under(CONTRACT)
    repo.write("secrets/key", "x")
    in_git_bash = spellings(repo.path)[4]
    for command in (
        f"cd {in_git_bash}/secrets && echo > a",
        f"cat {in_git_bash}/secr*/k*",
        r"cat 'SECRETS\key'",
    ):
        assert hook("Bash", command=command) == "deny", command
    assert hook("Bash", command="ls > /dev/null 2> NUL") == "allow"
    assert hook("PowerShell", command="ls > $null 2> nul") == "allow"
    assert hook("PowerShell", command=rf"'x' > {repo.path}\secrets\a") == "deny"
    assert hook("PowerShell", command=r"$f = 'secrets\key'; gc $f") == "deny"


@on_windows
def test_what_codex_calls_bash_is_powershell(under, hook):
    under(CONTRACT)
    assert hook("Bash", "codex", command=r"Get-Content secrets\key") == "deny"
    assert hook("Bash", "codex", command=r"cat secrets\key") == "deny"
    assert hook("Bash", "codex", command=r"Set-Content src\a.py x") == "allow"


@on_windows
def test_a_file_url_names_its_file(repo, under, hook):
    under(CONTRACT.replace("default: ask", "default: allow"))
    for name, expected in (("secrets/key", "deny"), ("src/a.py", "allow")):
        url = repo.write(name, "x").as_uri()
        assert hook("Bash", command=f"curl {url}") == expected
        assert hook("ViewPage", url=url) == expected


@on_windows
def test_home_and_the_temporary_folder_are_known(under, hook, home, tmp_path, monkeypatch):
    monkeypatch.setenv("TEMP", str(tmp_path / "scratch"))
    check = under(CONTRACT)
    assert {check("read", path=each) for each in (r"~\.ssh\key", *spellings(home / ".ssh/key"))} == {"deny"}
    assert hook("PowerShell", command=r"gc $env:USERPROFILE\.ssh\key") == "deny"
    assert hook("Bash", command="echo > /tmp/notes/a; echo > $TEMP/notes/b") == "allow"
    assert hook("PowerShell", command=r"'x' > $env:TEMP\notes\a") == "allow"
    assert hook("PowerShell", command="'x' > /tmp/notes/a") == "ask"
    assert hook("Bash", command=r"cmd //c 'type %USERPROFILE%\.ssh\key'") == "deny"


@on_windows
def test_the_starter_holds(repo, starter, hook, tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TEMP", str(tmp_path / "scratch"))
    assert [each for each in repo.gate.test() if not each.passed] == []
    assert hook("PowerShell", command=r"& 'C:\Program Files\Git\cmd\git.exe' status") == "allow"
    assert hook("PowerShell", command=r"& 'C:\Program Files\..\other\git.exe' status") == "ask"
    assert hook("PowerShell", command=r"gc ~\AppData\Roaming\gcloud\credentials.db") == "deny"
    assert hook("Read", file_path=r"Q:\docs\a.txt") == "allow"
    assert hook("Write", file_path=r"Q:\docs\a.txt", content="") == "ask"
    assert hook("Write", file_path=str(tmp_path / "scratch/a.txt"), content="") == "allow"
