"""Whatever is stored, no command lets it drive a terminal, start a line of its own or become a formula."""

import json
import re

import pytest

from stilltrue.context import outputs

TEXT = "Alpha \x1b]0;title\x07 \x9b2J \u202e\rFORGED\nFORGED\u2028FORGED"
READERS = """
    list, verify, status --all, recall alpha, about a.py, brief alpha, export, audit, why, stats, lint,
    rules a.py, drift, drift --final, doctor, init --dry-run, task show, task list, task log, task resume,
    task trailer, task check, task done, queue list, queue status q, queue report q, state get k,
    state log k, state list, series list, gate requests, gate log, gate status, gate inventory,
    gate inventory --draft, gate test, gate accept, forget --author x --dry-run, sync --leave
"""


@pytest.fixture
def run(cli):
    def run(*args):
        ran = cli(*args)
        printed = ran.out + ran.err
        assert all(each.isprintable() or each in "\n\t" for each in printed), args
        assert not re.search("(?m)^FORGED", printed), args
        assert ran.status in (0, 1, 3), (args, printed)
        return ran

    return run


@pytest.mark.posix
def test_in_the_output_of_every_command(repo, run):
    repo.git("config", "user.name", "Name \x1b[2J")
    repo.write("a.py", "A = 1\n")
    repo.write("AGENTS.md", "See `src/gone\x1b[2J.py` and [this](gone\x1b[2J.md).\n")
    repo.write(".claude/skills/s/SKILL.md", f"---\nname: s\ndescription: {json.dumps(TEXT)}\n---\n")
    repo.configure("checks: {unit: 'true'}")
    repo.commit()
    fields = ("--reason", TEXT, "--subject", "S \x1b[2J")
    id = run("remember", TEXT, "--cite", "a.py::A", *fields, "--json").json["id"]
    run("remember", f"{TEXT} again", *fields, "--kind", "constraint")
    run("task", "start", "t", "--goal", TEXT, "--step", TEXT, "--criterion", TEXT, "--scope", "docs/**")
    run("task", "edit", "--require", "unit", "--reason", TEXT)
    run("task", "step", "begin", 1, "--note", TEXT)
    for verb in ("decide", "ask", "checkpoint"):
        run("task", verb, TEXT)
    run("task", "answer", 1, TEXT)
    run("task", "anchor", "--reason", TEXT)
    repo.write("a.py", "A = '\x1b[2J'\n")
    repo.write("b\x1b[2J\nFORGED.py", "")
    repo.git("add", "b*")
    repo.git("commit", "-qm", TEXT)
    run("queue", "add", "q", TEXT, f"{TEXT} 2")
    run("queue", "claim", "q")
    claim = run("queue", "claim", "q", "--attempts", 1, "--json").json["items"][0]
    run("queue", "fail", "q", claim["item"], "--token", claim["token"], "--error", TEXT)
    run("queue", "add", "r", TEXT), run("queue", "run", "r", "--attempts", 1, "--", "false", "{}")
    run("state", "set", "k", json.dumps({TEXT: TEXT}))
    repo.write(".stilltrue/contract.yaml", "default: ask\n")
    run("gate", "check", TEXT, "--args", json.dumps({TEXT: TEXT}))
    run("gate", "check", "shell", "--args", json.dumps({"command": f"'{TEXT}'"}))
    repo.write(".stilltrue/contract.yaml", "default: ask # \u202e\n")
    preview = outputs.save(str(repo.state / "outputs"), TEXT)
    run("output", re.search("[0-9a-f]{8}", preview)[0][:4])
    for command in READERS.split(","):
        run(*command.split())
    for verb in ("show", "confirm", "pin", "promote"):
        run(verb, id[:4])


@pytest.mark.posix
def test_in_the_names_of_a_folder_store(repo, team, run, tmp_path):
    ours, theirs = tmp_path / f"ours {TEXT}", tmp_path / f"theirs {TEXT}"
    store = ("notes", "--extension", ".md", "--dir")
    for folder in (ours, theirs):
        run("folder", "restore", *store, folder)
        folder.mkdir(exist_ok=True)
        for file in (f"{TEXT}.md", f"{TEXT}.txt"):
            (folder / file).write_text(folder.name)
    told = "".join(run("folder", "save", *store, folder).err for folder in (ours, theirs))
    assert re.search(r"Left out Alpha \\x1b", told)
    run("folder", "restore", *store, ours)
    assert "FORGED" in run("folder", "list", *store, ours).out


def test_a_csv_export_holds_only_dates_and_numbers(repo, cli):
    for value in ("=1+1", "@SUM(A1)", "+1+cmd", "-1+cmd"):
        assert cli("series", "add", "s", value).status == 2
    assert cli("series", "add", "=cmd", 1).status == 2
    cli("series", "import", "s", repo.write("in.csv", "date,=HYPERLINK(1)\n2030-01-01,-3\n2030-01-02,+4\n"))
    assert re.fullmatch(r"date,value\n(\d[\dTZ:-]+,-?[\d.]+\n){2}", cli("series", "export", "s").out)
