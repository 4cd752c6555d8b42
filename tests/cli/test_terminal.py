"""Colour, progress and closed pipes."""

import os
import re
import subprocess
import sys
import threading

import pytest

from stilltrue.base.progress import report
from stilltrue.cli import main, printing, progress
from stilltrue.commands import COMMANDS, GROUPS

COLOUR, ERASE = r"\x1b\[\d+m", "\r\x1b[K"
REPORTS = ("verify", "list", "status", "export", "audit", "stats", "gate status", "recall alpha --json")


@pytest.fixture
def stale(repo):
    repo.write("a.py", "A = 1\n")
    repo.remember("Alpha is one", "a.py::A")
    repo.write("a.py", "A = 2\n")


def test_colour_is_for_a_terminal_and_adds_nothing_else(stale, cli, on_terminal):
    shown, rest = on_terminal("verify", streams=["stdout"])
    assert "\x1b[33m[changed]" in shown and re.search(r"\x1b\[32m +\+A = 2", shown)
    assert re.sub(COLOUR, "", shown).replace("\r\n", "\n") == cli("verify").out
    assert "\x1b" not in rest


def test_an_unchanged_line_that_starts_with_a_sign_is_not_coloured(repo, cli, monkeypatch):
    repo.write("a.yaml", "- one\n- two\n")
    repo.remember("There are two", "a.yaml")
    repo.write("a.yaml", "- one\n- three\n")
    monkeypatch.setattr(printing, "is_terminal", lambda stream: stream is sys.stdout)
    monkeypatch.setenv("NO_COLOR", "")
    shown = cli("verify").out
    assert "- one" in shown and re.findall(r"\x1b\[3[12]m +(.*)\x1b", shown) == ["-- two", "+- three"]


def test_status_fits_the_width_of_the_terminal(repo, on_terminal):
    repo.write("a.py", "A = 1\n")
    repo.remember("Alpha is one, " * 20, "a.py::A")
    repo.write("a.py", "A = 2\n")
    shown, _ = on_terminal("status", streams=["stdout"], NO_COLOR="1")
    assert max(map(len, shown.splitlines())) == 80


@pytest.mark.parametrize("variables", [{"NO_COLOR": "1"}, {"TERM": "dumb"}])
def test_colour_can_be_turned_off(stale, on_terminal, variables):
    shown, _ = on_terminal("verify", **variables)
    assert "[changed]" in shown and not re.search(COLOUR, shown)
    assert (ERASE in on_terminal("lint", **variables)[0]) == ("NO_COLOR" in variables)


def test_progress_is_erased_and_stays_out_of_the_results(stale, on_terminal):
    shown, _ = on_terminal("lint", streams=["stderr"])
    assert shown.startswith(f"{ERASE}Linting") and "Linting" not in shown.rpartition(ERASE)[2]
    shown, results = on_terminal("verify", streams=["stderr"])
    assert shown.rpartition(ERASE)[2].startswith("1 memory")
    assert "[changed]" in results and "\x1b" not in results


def test_progress_gives_the_count(monkeypatch):
    counted = threading.Event()
    monkeypatch.setattr(printing, "is_terminal", lambda _: True)
    monkeypatch.setattr(printing, "transient", lambda line: "3/1,000" in line and counted.set())
    monkeypatch.setattr(progress, "_is_busy", lambda: True)
    with progress.shown("Working"):
        report(3, 1000)
        assert counted.wait(60)


def test_import_and_verify_report_their_progress(repo):
    told = []
    notes = repo.write("notes.md", "- Alpha is one\n- Tests need a database\n")
    repo.memory.import_file(notes, progress=lambda *count: told.append(count))
    repo.memory.verify(progress=lambda *count: told.append(count))
    assert told == [(1, 2), (2, 2)] * 2


def test_cached_text_is_exact_in_a_pipe_and_harmless_on_a_terminal(cli, on_terminal):
    cli("cache", "set", "k", "one\x1b[2J")
    assert cli("cache", "get", "k").out == "one\x1b[2J"
    assert on_terminal("cache", "get", "k")[0] == "one\\x1b[2J\r\n"


def test_every_command_is_quiet_on_a_closed_pipe(stale, cli, monkeypatch, capsys):
    helps = [f"{name} --help" for name in COMMANDS if name not in GROUPS]
    for command in ("", *GROUPS, *helps, *REPORTS):
        reader, writer = os.pipe()
        os.close(reader)
        with open(writer, "w") as closed, monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", closed)
            try:
                status = main(command.split())
            except SystemExit as ended:
                status = ended.code
        assert (status, capsys.readouterr().err) == (0 if command in helps else 141, ""), command


@pytest.mark.parametrize(("line", "status"), [("list >&-", 0), ("show ffff 2>&-", 2), ("show ffff 2>&1", 2)])
def test_a_stream_that_is_gone_does_not_change_the_exit_status(repo, line, status):
    reader, writer = os.pipe()
    os.close(reader)
    command = ["sh", "-c", f'"$0" -m stilltrue {line}', sys.executable]
    ran = subprocess.run(command, cwd=repo.path, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert ran.returncode == status and b"Error" not in ran.stderr
