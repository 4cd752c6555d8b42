import io
import json
import os
import runpy
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import stilltrue
from stilltrue import InputError, StilltrueWarning, mcp
from stilltrue.base import clock
from stilltrue.mcp import calls
from stilltrue.work import cache as cache_module

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
POSIX_HARMS = [pytest.param(each, marks=pytest.mark.posix) for each in ("link", "pipe", "linked folder")]
COMMAND = ["git", "--version"]


@pytest.fixture
def cache(repo):
    with stilltrue.open(repo.path) as opened:
        yield opened.cache


@pytest.fixture
def results(repo):
    return repo.state / "cache-memory/.stilltrue-results"


@pytest.fixture
def at(monkeypatch):
    return lambda seconds: monkeypatch.setenv("STILLTRUE_NOW", clock.iso(1_900_000_000 + seconds))


@pytest.mark.parametrize(
    ("preset", "minutes"),
    [("repository", 1440), ("contributors", 720), ("issues", 60), ("workflow-runs", 30)],
)
def test_a_result_lasts_as_long_as_its_preset(cache, at, preset, minutes):
    seen = []
    for seconds in (0, minutes * 60 - 1, minutes * 60):
        at(seconds)
        seen.append(cache.run(COMMAND, preset=preset).hit)
    assert seen == [False, True, False]


def test_a_caller_can_ask_for_a_fresher_result_and_one_from_the_future_is_a_miss(cache, at):
    at(0)
    cache.set("k", 1, ttl="1d")
    at(120)
    assert cache.call("k", lambda: 2, ttl="1m") == 2
    at(-3600)
    assert cache.get("k") is None


@pytest.mark.posix
def test_words_after_the_dashes_reach_the_command_as_they_are(cli):
    command = ("printf", "%s|", "--json", "--", "$HOME; a", "--ttl")
    for _ in range(2):
        assert cli("cache", "run", "--ttl", "5m", "--", *command).out == "--json|--|$HOME; a|--ttl|"
    assert cli("cache", "run", "--json", "--", *command).json["hit"]


def test_results_can_be_put_got_and_cleared_by_key(cli):
    cli("cache", "run", "--key", "a", "--", "git", "config", "user.name")
    cli("cache", "set", "b", "two")
    assert [cli("cache", "get", key).out for key in "ab"] == ["Test\n", "two"]
    assert cli("cache", "clear", "a", "--json").json == {"removed": 1}
    assert [cli("cache", "get", key).status for key in "ab"] == [1, 0]
    assert cli("cache", "clear", "--json").json == {"removed": 1}


@pytest.mark.parametrize(
    "words",
    [
        [],
        ["--", "echo one"],
        ["--ttl", "soon", "--", "true"],
        ["--preset", "none", "--", "true"],
        ["--ttl", "1h", "--preset", "issues", "--", "true"],
    ],
)
def test_bad_input_is_refused(cli, words):
    assert cli("cache", "run", *words).status == 2


@pytest.mark.posix
def test_failures_are_passed_on_and_not_cached(cli, cache):
    runs = [cli("cache", "run", "--", "sh", "-c", "echo x >> runs; cat runs; exit 7") for _ in range(2)]
    assert [(ran.status, ran.out) for ran in runs] == [(7, "x\n"), (7, "x\nx\n")]
    with pytest.raises(ZeroDivisionError):
        cache.call("k", lambda: 1 / 0)
    assert cache.call("k", lambda: None) is None
    assert cache.get("k").hit


@pytest.mark.parametrize(
    "value",
    [TOKEN, {"log": f"a\n{TOKEN}"}, "\0".join(TOKEN), (1, 2), {1: 2}, b"x", "\udcff", "x" * 2**22],
    ids=range(8),
)
def test_a_result_that_may_not_be_stored_is_returned_with_a_warning(cache, results, value):
    with pytest.warns(StilltrueWarning, match="not cached"):
        assert cache.call("k", lambda: value) == value
    with pytest.raises(InputError):
        cache.set("k", value)
    assert not results.exists()


@pytest.mark.posix
def test_results_carry_to_a_checkout_at_another_path(make_repo, tmp_path, monkeypatch):
    monkeypatch.setenv("STILLTRUE_CACHE_FOLDER", str(tmp_path / "carried"))
    hits = []
    for clone in (make_repo("a"), make_repo("b")):
        for folder in (clone.path, clone.write("sub/file", "").parent):
            with stilltrue.open(folder) as opened:
                hits.append(opened.cache.run(["cat", f"{opened.root}/sub/file"]).hit)
        for file in (tmp_path / "carried/.stilltrue-results").iterdir():
            os.utime(file, (0, 0))
            assert json.loads(file.read_text())["value"] == ""
    assert hits == [False, False, True, True]


@pytest.mark.parametrize("harm", ["cut", "edited", "read-only", "folder", *POSIX_HARMS])
def test_an_odd_entry_is_a_miss_and_is_replaced(cache, results, tmp_path, harm):
    cache.set("k", "old")
    (entry,) = results.iterdir()
    text, outside = entry.read_text(), tmp_path / "outside"
    outside.mkdir()
    entry.rename(outside / entry.name)
    {
        "cut": lambda: entry.write_text(text[:-4]),
        "edited": lambda: entry.write_text(text.replace("old", "odd")),
        "read-only": lambda: (entry.write_text(text), entry.chmod(0o444)),
        "link": lambda: entry.symlink_to(outside / entry.name),
        "folder": lambda: (entry / "inner").mkdir(parents=True),
        "pipe": lambda: os.mkfifo(entry),
        "linked folder": lambda: (results.rmdir(), results.symlink_to(outside)),
    }[harm]()
    assert cache.call("k", lambda: "new") == cache.get("k").value == "new"
    assert [file.read_text() for file in outside.iterdir()] == [text]


def test_a_folder_that_cannot_be_written_costs_only_a_warning(cache, repo, monkeypatch):
    monkeypatch.setenv("STILLTRUE_CACHE_FOLDER", str(repo.write("file", "")))
    with pytest.warns(StilltrueWarning, match="cannot write"):
        assert cache.call("k", lambda: 1) == 1


@pytest.mark.parametrize(("limit", "most"), [("MAX_ENTRIES", 10), ("MAX_BYTES", 1500)])
def test_a_full_cache_drops_its_oldest_results(cache, results, at, monkeypatch, limit, most):
    monkeypatch.setattr(cache_module, limit, most)
    for n in range(30):
        at(n)
        cache.set(f"k{n}", n)
    kept = [n for n in range(30) if cache.get(f"k{n}")]
    assert kept == list(range(kept[0], 30))
    assert 5 < len(kept) == len(os.listdir(results)) <= 11


@pytest.mark.posix
def test_one_thread_refreshes_while_the_others_wait(cache):
    together = threading.Barrier(6)

    def run(_):
        together.wait()
        return cache.run(["sh", "-c", "echo x >> runs; sleep 0.05; cat runs"]).value

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(run, range(6))) == {"x\n"}
    assert cache.call("k", lambda: cache.call("k", lambda: 1) + 1) == 2


@pytest.mark.parametrize(("killed", "expected"), [(False, "theirs\n"), (True, "ours")])
@pytest.mark.posix
def test_another_process_is_waited_for_unless_it_is_killed(cache, repo, killed, expected):
    os.mkfifo(repo.path / "go")
    command = [sys.executable, "-m", "stilltrue", "cache", "run", "--key", "k", "--", "cat", "go"]
    with (
        subprocess.Popen(command, cwd=repo.path, stdout=subprocess.DEVNULL) as refresher,
        ThreadPoolExecutor(1) as pool,
    ):
        with open(repo.path / "go", "w") as go:
            waiter = pool.submit(cache.call, "k", lambda: "ours")
            if killed:
                refresher.send_signal(signal.SIGKILL)
                waiter.result()
            go.write("theirs\n")
        assert waiter.result() == expected
    assert not os.listdir(repo.state / "refreshing")


def test_the_tools_are_opt_in_and_put_and_get(cli):
    tools = mcp.tools(["cache"])
    assert not tools.keys() & mcp.tools().keys()
    assert not calls.answer(tools, "set_cached", {"key": "k", "value": "twelve"}, "a").failed
    assert calls.answer(tools, "set_cached", {"key": "k", "value": TOKEN}, "a").failed
    assert calls.answer(tools, "get_cached", {"key": "k"}, "a").text.endswith("twelve\n")


def test_the_example_computes_once(cli, capsys):
    for _ in range(2):
        runpy.run_path(str(Path(__file__).parents[2] / "examples/cache.py"))
    out = capsys.readouterr().out
    assert out.count("computing") == out.count("were cached") == 1


def test_put_reads_standard_input(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"piped\n")))
    cli("cache", "set", "k", "-")
    assert cli("cache", "get", "k").out == "piped\n"


def test_a_result_does_not_bring_back_a_deleted_repository(cache, repo):
    shutil.rmtree(repo.path)
    with pytest.warns(StilltrueWarning, match="not cached"):
        assert cache.call("answer", lambda: 42) == 42
    assert not repo.path.exists()
