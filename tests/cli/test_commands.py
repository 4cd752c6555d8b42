"""JSON fields and exit statuses are a contract."""

import subprocess
import sys

import pytest

from stilltrue.commands import COMMANDS, GROUPS


@pytest.fixture
def id(repo, cli):
    repo.write("a.py", "A = 1\n")
    return cli("remember", "Alpha is one", "--cite", "a.py::A", "--json").json["id"]


def test_the_fields_of_a_memory(cli, id):
    found = cli("recall", "alpha", "--json").json
    assert list(found) == ["memories", "withheld", "omitted", "unmerged"]
    assert " ".join(found["memories"][0]) == (
        "id text status citations kind subject reason scope hidden_from tier task session "
        "author agent commit created expires pinned needs_person conflicts file reviewed verdict branch "
        "clashes"
    )
    assert found["memories"][0]["citations"] == [
        {"cite": "a.py::A", "status": "valid", "path": "a.py", "start": 1, "end": 1}
        | {"symbol": "A", "note": "", "diff": "", "places": []}
    ]


def test_a_day_with_one_memory(repo, cli, id):
    assert cli("verify").status == 0
    repo.write("a.py", "A = 2\n")
    stale = cli("verify")
    assert stale.status == 1
    assert stale.out.splitlines()[0] == f"{id[:8]}  [changed] Alpha is one"
    assert "-A = 1" in stale.out
    assert cli("revise", id[:8], "--scope", "a.py", "Alpha is two").status == 0
    assert cli("revise", id, "--scope", "", "--json").json["scope"] == []
    assert "Alpha is two" in cli("about", "a.py").out
    assert "Alpha is one" in cli("show", id).out
    assert [each["action"] for each in cli("show", id, "--json").json["history"]][:2] == [
        "remember",
        "revise",
    ]
    assert [cli(verb, id, "--json").json["pinned"] for verb in ("pin", "unpin", "confirm")] == [
        True,
        False,
        False,
    ]
    assert cli("import", repo.write("all.jsonl", cli("export").out), "--json").json["duplicates"] == 1
    assert cli("forget", id, "--json").json == {"ids": [id], "withdrawn": []}
    assert cli("verify", "--json").json == {"memories": []}
    assert cli("prune", "--json").json == {"ids": []}


def test_a_duplicate_exits_0_and_says_so(cli, id):
    again = cli("remember", "Alpha is one", "--cite", "a.py::A", "--json")
    assert (again.status, again.json["id"], again.json["duplicate"]) == (0, id, True)


def test_the_agent_comes_from_a_flag_or_the_environment(cli, monkeypatch):
    monkeypatch.setenv("STILLTRUE_AGENT", "codex")
    assert cli("remember", "One", "--agent", "", "--json").json["agent"] == "codex"
    assert cli("remember", "Two", "--agent", "claude", "--json").json["agent"] == "claude"


@pytest.mark.parametrize(
    "args",
    [
        ["rememberr"],
        ["remember"],
        ["remember", "A fact", "--cite", "no\nsuch.py"],
        ["remember", "A fact", "--cite", ""],
        ["remember", "A fact", "--cit", "a.py"],
        ["recall", "x", "-k", "many"],
        ["list", "--status", "odd"],
        ["show", "ab"],
        ["show", "ffffffff"],
        ["forget"],
        ["about"],
        ["about", "a.py:9-2"],
        ["verify", "--since", "--all"],
    ],
)
def test_bad_input_is_one_line_and_exit_2(cli, args):
    refused = cli(*args)
    assert (refused.status, refused.out, refused.err.count("\n")) == (2, "", 1)


def test_a_bad_clock_is_named(cli, monkeypatch):
    monkeypatch.setenv("STILLTRUE_NOW", "soon")
    assert "STILLTRUE_NOW" in cli("list").err


def test_stored_text_cannot_drive_the_terminal_or_forge_an_entry(cli):
    cli("remember", "Alpha \x1b[2J\rgone\ndeadbeef  Forged")
    out = cli("recall", "alpha").out
    assert "\x1b" not in out
    assert len([line for line in out.splitlines() if not line.startswith(" ")]) == 1


@pytest.mark.parametrize("command", [name for name in COMMANDS if name not in GROUPS])
def test_every_command_has_help(cli, capsys, command):
    with pytest.raises(SystemExit, match="0"):
        cli(*command.split(), "--help")
    printed = capsys.readouterr().out
    assert printed.startswith(f"usage: stilltrue {command}")
    assert f"examples:\n  stilltrue {command}" in printed


def test_the_demo_follows_one_fact_and_withholds_one(cli, repo):
    found = cli("demo", "--json").json
    assert found["memories"][0]["citations"][0]["path"] == "layout/prefixes.py"
    assert "+def wrap(text, width=88" in found["withheld"][0]["citations"][0]["diff"]
    assert "moved from textwrap.py::indent" in cli("demo").out
    assert not repo.state.exists()


def test_a_closed_pipe_is_quiet(repo, id):
    command = [sys.executable, "-m", "stilltrue", "export"]
    with subprocess.Popen(command, cwd=repo.path, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def imported_by(code, repo):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    return set(
        subprocess.run(command, cwd=repo.path, check=True, capture_output=True, text=True).stdout.split()
    )


def test_importing_the_package_loads_nothing_more(repo):
    assert {name for name in imported_by("import stilltrue", repo) if "stilltrue" in name} == {"stilltrue"}


@pytest.mark.parametrize("edit", ["A = 1\n", "\nA = 1\n", "A = 2\n"])
def test_recall_on_files_it_has_seen_loads_no_parser_and_starts_no_process(repo, cli, id, edit):
    repo.write("a.py", edit)
    cli("verify")
    loaded = imported_by("from stilltrue.cli import main; main(['recall', 'alpha'])", repo)
    assert not loaded & {"tree_sitter", "subprocess", "yaml_rs", "dataclasses", "stilltrue.screen"}


def test_an_error_does_not_echo_a_secret_in_an_argument(cli):
    token = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1zA2"
    for args in (["verify", "--since", token], ["import", token], ["list", token]):
        assert "[redacted]" in cli(*args).err


def test_the_start_of_a_handle_must_fit_one_output(repo, cli):
    for handle in ("abcd1111", "abcd2222"):
        repo.write(f".git/stilltrue/outputs/{handle}.txt", f"in {handle}")
    assert "in abcd2222" in cli("output", "abcd2").out
    assert "abcd1111 or abcd2222" in cli("output", "abcd").err
