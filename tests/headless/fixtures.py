"""A stand-in for a host's program, and memories for it to judge."""

import json
import os
import sys
from pathlib import Path

import pytest


class StandIn:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        source = Path(__file__).with_name("stand_in.py").read_text()
        (folder / "claude").write_text(f"#!{sys.executable} -IS\n{source}")
        (folder / "claude").chmod(0o755)
        (folder / "calls.jsonl").touch()
        self.script({})

    def script(self, *steps):
        """Each step answers one call, and the last all further ones. An empty one says that all is true."""
        (self.folder / "script.json").write_text(json.dumps(steps))

    @property
    def calls(self):
        return [json.loads(line) for line in (self.folder / "calls.jsonl").read_text().split("\n")[:-1]]


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    made = StandIn(tmp_path / "stand-in")
    monkeypatch.setenv("PATH", f"{made.folder}{os.pathsep}{os.environ['PATH']}")
    return made


@pytest.fixture
def make_stale(repo):
    """Stores memories and changes the code under them. Returns their packets."""

    def make(count):
        names = ("charge", "refund", "mail", "export", "login", "search")[:count]
        for name in names:
            repo.write(f"{name}_job.py", f"def {name}():\n    return call(timeout=30)\n")
            repo.learn(f"{name} has a timeout of 30", f"{name}_job.py::{name}", keep_both=True)
            repo.write(f"{name}_job.py", f"def {name}():\n    return call(timeout=LIMIT)\n")
        packets = repo.memory.packets()
        assert len(packets) == count
        return packets

    return make
