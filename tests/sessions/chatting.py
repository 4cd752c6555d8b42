"""A `Chat` on an event loop of its own, so that tests read from top to bottom."""

import asyncio
import json
import threading
import time

import pytest

from stilltrue.daemon.irc.chat import Chat
from stilltrue.daemon.irc.protocol import Timing
from stilltrue.sessions.chatsettings import parse

from .ircserver import PATIENCE

QUICK = Timing(first_retry=0.02, last_retry=0.1, rejoin=0.1, pace=0, patience=PATIENCE, farewell=PATIENCE)
TOKEN = "ghp_" + "x7Kq9mZp2Lw8Rt4Vb6Nc1Yd3Hf5Js0Ag7Ue9"


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


def texts(page):
    return [json.loads(line.split(": ", 1)[1]) for line in page.splitlines()[:-1] if ": " in line]


class Agent:
    def __init__(self, loop, settings, folder, timing):
        self._loop, self.folder = loop, folder
        self.prompts, self.offered, self.notes, self.queue_is_broken = {}, [], [], False
        self.chat = Chat(settings, folder, self._on_mention, self.notes.append, timing=timing)

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(2 * PATIENCE)

    def read(self, **arguments):
        return self._use("irc_read", arguments)

    def send(self, target, text):
        return self._use("irc_send", {"target": target, "text": text})

    def status(self):
        async def status():
            return self.chat.status()

        return self.run(status())

    def reaches(self, **expected):
        until(lambda: expected.items() <= self.status().items())

    def noted(self, part):
        return until(lambda: [note for note in self.notes if part in note])

    def stop(self):
        self.run(self.chat.stop())

    def _use(self, name, arguments):
        return self.run(next(tool for tool in self.chat.tools if tool.name == name).run(arguments))

    def _on_mention(self, text, key):
        self.offered.append(key)
        if self.queue_is_broken:
            raise OSError("the disk is full")
        self.prompts[key] = text


@pytest.fixture(name="join")
def join_fixture(tmp_path):
    """Starts an agent. All of a test's agents have the same folder, like lives of one session."""
    loop, agents = asyncio.new_event_loop(), []
    thread = threading.Thread(target=loop.run_forever)
    thread.start()

    def join(url, channels=("#ops",), allow=("alice",), **timing):
        settings = parse(url, "bot", channels, allow)
        agents.append(agent := Agent(loop, settings, tmp_path / "session", QUICK._replace(**timing)))
        agent.run(agent.chat.start())
        return agent

    yield join
    try:
        for agent in agents:
            agent.stop()
        assert not asyncio.all_tasks(loop)
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
