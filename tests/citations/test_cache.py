"""The cache of results stays bounded, keeps what is in use, and loses nothing to other writers."""

import os
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from stilltrue.base import budget
from stilltrue.citations import cache


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "checks.db")


def stored(path, *names):
    with closing(cache.ResultCache(path)) as results:
        return [results.get(cache.key(name)) for name in names]


def test_a_full_cache_drops_what_is_not_used_and_keeps_what_is(path, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 500_000)
    with closing(cache.ResultCache(path)) as results:
        results.put(cache.key("used"), 1)
        results.put(cache.key("unused"), 2)
        for number in range(2000):
            results.put(cache.key(number), "x" * 500)
            if number % 100 == 0:
                results.save()
                results.get(cache.key("used"))
    assert stored(path, "used", "unused", 0, 1900) == [1, None, None, "x" * 500]


def test_a_result_that_is_often_replaced_pushes_no_other_out(path, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 100_000)
    with closing(cache.ResultCache(path)) as results:
        results.put(cache.key("first"), 1)
        for _ in range(50):
            results.put(cache.key("busy"), "x" * 10_000)
            results.save()
    assert stored(path, "first") == [1]


def test_a_long_pass_saves_as_it_goes(path):
    with closing(cache.ResultCache(path)) as results:
        for number in range(20):
            results.put(cache.key(number), "x" * (cache.MAX_UNSAVED_BYTES // 10))
        assert all(stored(path, 0, 9))


def test_a_command_waits_for_another_writer_and_a_hook_does_not(path):
    with closing(cache.ResultCache(path)) as results:
        results.put(cache.key("before"), 1)
        results.save()
        with closing(sqlite3.connect(path, check_same_thread=False)) as other:
            other.execute("BEGIN IMMEDIATE")
            with budget.limited(1000):
                results.put(cache.key("hook"), 2)
                results.save()
            release = threading.Timer(0.3, other.rollback)
            release.start()
            results.put(cache.key("command"), 3)
            results.save()
            release.join()
    assert stored(path, "before", "hook", "command") == [1, None, 3]


def run(path, code, *before):
    start = "import sys; from stilltrue.citations.cache import *; results = ResultCache(sys.argv[1])\n"
    return subprocess.Popen([*before, sys.executable, "-c", start + code, path])


@pytest.mark.slow
def test_processes_that_create_and_fill_the_cache_at_once_lose_nothing(path):
    code = "for n in range(4000): results.put(key(({}, n)), 'x' * 1000)\nresults.save()"
    writers = [run(path, code.format(number)) for number in range(6)]
    assert [each.wait() for each in writers] == [0] * 6
    assert all(stored(path, *((number, n) for number in range(6) for n in range(4000))))


@pytest.mark.slow
def test_a_cache_that_cannot_be_written_is_still_read(path, tmp_path):
    run(path, "results.put(key('kept'), 1); results.save(); results.close()").wait()
    os.chmod(path, 0o400)
    tmp_path.chmod(0o500)
    # Root ignores permissions unless it gives up the right to.
    limited = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    code = "results.put(key('new'), 2); results.save(); assert results.get(key('kept')) == 1"
    assert run(path, code, *limited).wait() == 0
    tmp_path.chmod(0o700)
    assert stored(path, "kept", "new") == [1, None]
