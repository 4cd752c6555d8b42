"""Sessions that drive the scripted agent: in a process of their own, or on a thread, which costs less."""

import asyncio
import json
import os
import sys
import threading
import time
from concurrent.futures import Future

import pytest

import stilltrue
from stilltrue.daemon import runner
from stilltrue.daemon.process import Process
from stilltrue.sessions import control, runtimes
from stilltrue.sessions.store import Store

from . import scriptedagent

NAME = "night"


def until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return found


class Managed:
    """The API's methods, without `await` and on one session."""

    def __init__(self, repo):
        self.repo = repo
        self.folder = repo.state / "sessions" / NAME

    def __getattr__(self, method):
        def call(*args, **options):
            with stilltrue.open(self.repo.path) as opened:
                return asyncio.run(getattr(opened.sessions, method)(NAME, *args, **options))

        return call

    def begin(self, **options):
        return self.start(backend="claude", **options)

    def ask(self, *lines):
        return self.send("\n".join(lines), wait=True).answer

    def events(self, kind=""):
        async def read():
            with stilltrue.open(self.repo.path) as opened:
                return [each.text async for each in opened.sessions.log(NAME) if kind in ("", each.kind)]

        return asyncio.run(read())

    def records(self, *kinds):
        path = self.repo.path.parent / "asked.jsonl"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [each for each in map(json.loads, lines) if each["what"] in kinds]

    def asked(self, *kinds):
        return [each["text"] for each in self.records(*kinds)]

    def order(self):
        return [each["what"] for each in self.records("turn", "compact", "clear")]

    def sign(self, name):
        (path := self.repo.path.parent / name).touch()
        return path

    def reaches(self, state):
        return until(lambda: (now := self.status()).state == state and now)

    def drains(self):
        until(lambda: (now := self.status()).state == "idle" and not now.queued)

    def end(self):
        if self.folder.exists():
            self.stop()


@pytest.fixture
def detached(repo, monkeypatch):
    monkeypatch.setattr(runtimes, "require", lambda kind: "")
    monkeypatch.setattr(control, "COMMAND", (sys.executable, "-P", scriptedagent.__file__))
    yield (session := Managed(repo))
    session.end()


@pytest.fixture
def managed(repo, monkeypatch):
    threads = []

    def serve(folder, lock, ready):
        try:
            with Store(folder) as store:
                asyncio.run(Process(store, scriptedagent.Agent).run(lambda: ready.set_result(None)))
        except Exception as error:
            ready.set_exception(error)
        finally:
            os.close(lock)

    async def start(folder, lock, working_folder):
        threads.append(threading.Thread(target=serve, args=(folder, lock, ready := Future())))
        threads[-1].start()
        await asyncio.wrap_future(ready)

    def kill_others(pid, number, kill=os.kill):
        assert pid != os.getpid(), "the session did not stop when asked"
        kill(pid, number)

    monkeypatch.setattr(runtimes, "require", lambda kind: "")
    monkeypatch.setattr(control, "start_process", start)
    monkeypatch.setattr(os, "kill", kill_others)
    monkeypatch.setattr(runner, "FIRST_SECONDS", 0.001)
    yield (session := Managed(repo))
    session.end()
    for each in threads:
        each.join()
