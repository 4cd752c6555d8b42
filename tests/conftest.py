"""Every test gets a private home, and works on real git repositories."""

import gc
import json
import os
import subprocess
import time
from datetime import UTC, datetime, timedelta
from zlib import crc32

import pytest

import stilltrue
from stilltrue import acting, config
from stilltrue.cli import main
from stilltrue.context import later

pytest_plugins = ["tests.github.fixtures", "tests.headless.fixtures", "tests.transcripts.fixtures"]
HOST_FOLDERS = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    # Tests often wait for the disk or for a process, and one more worker fills those gaps.
    return (os.cpu_count() or 1) + 1


def pytest_runtest_setup(item):
    if os.name != "posix" and item.get_closest_marker("posix"):
        pytest.skip("its subject is POSIX-only")


def pytest_collection_finish():
    # Thousands of collected tests would otherwise be scanned again by every full collection.
    gc.freeze()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    folder = tmp_path / "home"
    folder.mkdir()
    (folder / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"
        # Each of these would start one more process for every commit, fetch or push.
        "[maintenance]\nauto = false\n[receive]\nautogc = false\n"
    )
    monkeypatch.setenv("HF_HOME", os.environ.get("HF_HOME") or os.path.expanduser("~/.cache/huggingface"))
    for name in list(os.environ):
        if name.startswith(("GIT_", "XDG_", "STILLTRUE_")) or name in (*acting.HOST_VARIABLES, *HOST_FOLDERS):
            monkeypatch.delenv(name)
    monkeypatch.setattr(config, "SYSTEM_FOLDER", str(tmp_path / "etc"))
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("STILLTRUE_MODEL", "off")
    return folder


class Repo:
    def __init__(self, path):
        self.path = path
        self._opened = {}

    @property
    def memory(self):
        """The API, as a person."""
        return self.as_agent("")

    @property
    def context(self):
        return self._open("").context

    @property
    def tasks(self):
        return self._open("").tasks

    @property
    def gate(self):
        return self._open("").gate

    @property
    def sharing(self):
        return self._open("").sharing

    def as_agent(self, agent):
        return self._open(agent).memory

    def _open(self, agent):
        if agent not in self._opened:
            self._opened[agent] = stilltrue.open(self.path, agent=agent)
        return self._opened[agent]

    def configure(self, settings):
        self.write(".stilltrue/config.yaml", settings)
        self.close()

    def texts(self):
        return {memory.text for memory in self.memory.list()}

    def close(self):
        while self._opened:
            self._opened.popitem()[1].close()

    def wait_for_workers(self):
        """Wait for what hooks left running in the background, so that nothing outlives its test."""
        until = time.monotonic() + 60
        for path in filter(os.path.isfile, (self.state / "later/lock", self.state / "lint.json.lock")):
            with open(path, "rb") as lock:
                while not later.takes(lock):
                    assert time.monotonic() < until, f"a worker still holds {path}"
                    time.sleep(0.02)

    @property
    def state(self):
        return self.path / ".git/stilltrue"

    def git(self, *args):
        return subprocess.run(
            ["git", *args], cwd=self.path, check=True, capture_output=True, encoding="utf-8"
        ).stdout

    def write(self, name, content):
        target = self.path / name
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content if isinstance(content, bytes) else content.encode())
        return target

    def remove(self, name):
        (self.path / name).unlink()

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "step")

    def remember(self, text, *cite, **fields):
        """Store a memory and return its id."""
        return self.memory.remember(text, cite=cite, **fields).memory.id

    def learn(self, text, *cite, **fields):
        """Store a memory as an agent, and return its id."""
        return self.as_agent("claude").remember(text, cite=cite, **fields).memory.id

    def forget_shared(self, id):
        """Forget a memory that has been synced, which says where its text remains."""
        with pytest.warns(stilltrue.StilltrueWarning, match="this was shared"):
            self.memory.forget(id)

    def cite(self, citation, text=""):
        """Cite something, and return a function that gives the citation as it stands when called.

        The default text gives no handle on the code, so all that is cited counts and nothing else does.
        """
        id = self.remember(text or f"About {crc32(ascii(citation).encode())}", citation)
        return lambda: self.memory.get(id).citations[0]

    def served(self, query, **options):
        return [memory.text for memory in self.memory.recall(query, **options).memories]


@pytest.fixture
def make_repo(tmp_path):
    """Makes a repository, or with `init=False` wraps a folder that git will fill."""
    made = []

    def make(name, init=True):
        made.append(Repo(tmp_path / name))
        if init:
            made[-1].path.mkdir()
            made[-1].git("init", "-q", "--template=")
        return made[-1]

    yield make
    for each in made:
        each.close()
        each.wait_for_workers()


@pytest.fixture
def repo(make_repo):
    return make_repo("repo")


class Team:
    """A bare `origin` that holds `pay.py`, and its clones. The first is `repo`, where `cli` runs."""

    BRANCH = "memory/stilltrue"
    CODE = "def charge(card):\n    return call(card, timeout=30)\n"

    def __init__(self, repo, make_repo):
        self._make = make_repo
        self.origin = make_repo("origin.git", init=False)
        repo.write("pay.py", self.CODE)
        repo.commit()
        repo.git("clone", "-q", "--bare", ".", str(self.origin.path))
        repo.git("remote", "add", "origin", self.origin.path.as_uri())
        repo.git("fetch", "-q", "origin")

    def clone(self, name, *options):
        clone = self._make(name, init=False)
        self.origin.git("clone", "-q", *options, self.origin.path.as_uri(), str(clone.path))
        clone.git("config", "user.name", name)
        return clone

    def files(self):
        return self.origin.git("ls-tree", "-r", "--name-only", self.BRANCH).split()

    def tip(self):
        """The text of every file of events at the tip."""
        return self.origin.git("show", *(f"{self.BRANCH}:{name}" for name in self.files() if "/" in name))

    def edit_branch(self, files):
        """Change the memory branch by hand, as anyone who can push may."""
        editor = self.clone(f"editor{os.urandom(4).hex()}", "--branch", self.BRANCH)
        for name, content in files.items():
            editor.write(name, content)
        editor.commit()
        editor.git("push", "-q")

    def hook(self, name, script):
        path = self.origin.write(f"hooks/{name}", f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path

    @staticmethod
    def sync(*clones):
        for clone in clones:
            clone.sharing.sync()


@pytest.fixture
def team(repo, make_repo):
    return Team(repo, make_repo)


@pytest.fixture
def other(team):
    return team.clone("other")


@pytest.fixture
def on_day(monkeypatch):
    """Moves the clock to some days from now."""

    def move(days):
        monkeypatch.setenv("STILLTRUE_NOW", (datetime.now(UTC) + timedelta(days=days)).isoformat())

    return move


@pytest.fixture
def work(repo, on_day):
    """Someone works in `repo` on each of some days from now, without using any memory."""

    def on(days):
        for day in days:
            on_day(day)
            repo.served("zzz")
        on_day(0)

    return on


class Ran:
    def __init__(self, status, out, err):
        self.status, self.out, self.err = status, out, err

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(repo, monkeypatch, capsys):
    """Runs the command line in `repo`, in this process."""
    monkeypatch.chdir(repo.path)

    def run(*args):
        status = main([str(arg) for arg in args])
        return Ran(status, *capsys.readouterr())

    return run
