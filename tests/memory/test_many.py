"""Importing and checking many memories: the workers, the journal's lock and the progress."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from stilltrue import InputError, StilltrueWarning
from stilltrue.base import progress, spool
from stilltrue.citations import pool, workers
from stilltrue.citations.documents import Document

COUNT = 24


def source(n, step=1):
    return f"from limits import LIMIT\n\ndef clamp{n}(size):\n    return min(size + {step}, LIMIT)\n"


def write_rows(repo, rows):
    return repo.write(".git/rows.jsonl", "".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture
def rows(repo, monkeypatch):
    monkeypatch.setattr(workers, "_MIN_BATCH", 2)
    monkeypatch.setattr(spool, "_MAX_BYTES_IN_MEMORY", 1000)
    repo.write("limits.py", "LIMIT = 10\n")
    for n in range(COUNT):
        repo.write(f"m{n:02}.py", source(n))
    repo.commit()
    numbers = reversed(range(COUNT))
    return [
        {"text": f"clamp{n} adds 1 to size, up to LIMIT", "citations": f"m{n:02}.py:3-4"} for n in numbers
    ]


@pytest.fixture
def started(monkeypatch):
    """Asks for three processes. Gives the workers that were started."""
    monkeypatch.setenv(workers.VARIABLE, "3")
    found, start = [], pool.Pool._start_worker
    monkeypatch.setattr(
        pool.Pool, "_start_worker", lambda self: start(self) or found.append(self._workers[-1][0])
    )
    return found


def stored(repo):
    return [(row["text"], row["events"][0]["citations"]) for row in map(json.loads, repo.memory.export())]


def start_again(repo, *names):
    repo.close()
    for name in names:
        for path in repo.state.glob(f"{name}*"):
            path.unlink()


def test_workers_give_what_one_process_does(repo, rows, started, monkeypatch):
    file = write_rows(repo, rows)
    with monkeypatch.context() as alone:
        alone.delenv(workers.VARIABLE)
        repo.memory.import_file(file)
        serial = stored(repo)
        assert not started
    start_again(repo, "journal.db", "checks.db")
    with ThreadPoolExecutor() as threads:
        threads.submit(repo.memory.import_file, file).result()
    assert stored(repo) == serial and len(started) == 2

    for n in range(0, COUNT, 3):
        repo.write(f"m{n:02}.py", source(n, step=2))
    together = repo.memory.verify()
    assert len(started) == 4 and all(each.poll() is not None for each in started)
    start_again(repo, "checks.db")
    monkeypatch.setenv(workers.VARIABLE, "1")
    assert repo.memory.verify() == together and sum(each.stale for each in together) == COUNT // 3


@pytest.mark.slow
def test_the_first_error_names_its_line_and_nothing_is_stored(repo, rows, started):
    rows[20]["citations"], rows[2]["citations"] = "m03.py:90", "m21.py::gone"
    with pytest.raises(InputError, match=r"rows.jsonl, line 21: lines 90-90 are not in m03.py"):
        repo.memory.import_file(write_rows(repo, rows))
    assert not repo.memory.list() and started and all(each.poll() is not None for each in started)


@pytest.mark.slow
def test_the_work_of_a_killed_worker_is_done_without_it(repo, rows, started, monkeypatch):
    start = pool.Pool._start_worker
    monkeypatch.setattr(pool.Pool, "_start_worker", lambda self: start(self) or started[-1].kill())
    with pytest.warns(StilltrueWarning, match="a worker process ended early"):
        assert repo.memory.import_file(write_rows(repo, rows)).added == COUNT


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.slow
@pytest.mark.posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_no_worker_outlives_a_program_that_has_no_main_guard(repo, rows, name):
    number = signal.Signals[name]
    program = f"""import signal, stilltrue, time
from stilltrue.citations import workers
workers._MIN_BATCH = 2
signal.signal(signal.SIGINT, signal.default_int_handler)
def wait(done, total):
    if done > 5:
        print(flush=True)
        time.sleep(60)
stilltrue.open().memory.import_file({str(write_rows(repo, rows))!r}, progress=wait)
"""
    command, env = [sys.executable, repo.write(".git/a.py", program)], os.environ | {workers.VARIABLE: "3"}
    with subprocess.Popen(command, cwd=repo.path, env=env, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        names = (name for name in os.listdir("/proc") if name.isdigit() and is_running(name))
        children = [name for name in names if parent_of(name) == parent.pid]
        parent.send_signal(number)
    deadline = time.monotonic() + 30
    while any(map(is_running, children)) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert len(children) >= 2 and not any(map(is_running, children))
    assert not repo.memory.list()


def parent_of(pid):
    try:
        return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])
    except OSError:
        return 0


def test_a_bad_number_of_processes_is_refused(repo, monkeypatch):
    monkeypatch.setenv(workers.VARIABLE, "many")
    with pytest.raises(InputError, match=r"^STILLTRUE_PROCESSES must be a number"):
        repo.memory.import_file(write_rows(repo, [{"text": "Tests need a database"}]))


def test_nothing_is_parsed_while_the_journal_is_locked(repo, rows, monkeypatch):
    repo.memory.import_file(write_rows(repo, rows[-3:]))
    for n in range(3):
        repo.write(f"m{n:02}.py", source(n, step=2))
    parsed, parse = [], Document._parse

    def parse_if_unlocked(document):
        with closing(sqlite3.connect(repo.state / "journal.db", timeout=0)) as db:
            db.execute("BEGIN IMMEDIATE")
        parsed.append(document.path)
        return parse(document)

    monkeypatch.setattr(Document, "_parse", parse_if_unlocked)
    again = [rows[-1] | {"citations": "m09.py:3-4"}, {"text": "clamp1 adds 1 to the size, up to LIMIT"}]
    assert repo.memory.import_file(write_rows(repo, again)).added == 2
    assert {"m00.py", "m01.py"} <= set(parsed)


def test_whatever_checks_every_memory_reports_its_progress(repo, rows):
    repo.memory.import_file(write_rows(repo, rows[:2]))
    rechecks = repo._open("").rechecks
    for command in (repo.memory.list, repo.memory.status, rechecks.packets):
        told = []
        with progress.watched(lambda *count, told=told: told.append(count)):
            command()
        assert told == [(1, 2), (2, 2)]
