"""What only POSIX offers stays behind one seam."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import stilltrue
from stilltrue import system

SOURCE = Path(stilltrue.__file__).parent
POSIX_ONLY = re.compile(
    r"import (fcntl|pwd|grp|termios|tty|pty|resource)\b|\bos\.(name|fork|killpg|setpgid|gete?uid|O_NO\w+)\b"
    r"|\bsys\.platform|\bsignal\.(SIGKILL|SIGHUP|SIGALRM|SIGPIPE|setitimer)|AF_UNIX|_unix_"
)


def test_no_other_module_uses_it():
    users = {
        path.relative_to(SOURCE).as_posix()
        for path in SOURCE.rglob("*.py")
        if path.parent.name != "system" and POSIX_ONLY.search(path.read_text("utf-8"))
    }
    # One runs as a script, which cannot count on importing the package.
    # The other only lists such names, to find them in an agent's code.
    assert users == {"gate/notify_worker.py", "gate/inline/python.py"}


def test_every_part_loads_without_it(repo):
    script = """
import asyncio, subprocess, sys, tempfile
sys.modules.update(fcntl=None, pwd=None, termios=None)
import stilltrue
with stilltrue.open() as r:
    r.memory, r.context, r.tasks, r.gate, r.sharing
    r.queues, r.state, r.cache, r.series, r.folders, r.sessions
"""
    ran = subprocess.run([sys.executable, "-c", script], cwd=repo.path, capture_output=True, check=False)
    assert (ran.returncode, ran.stderr) == (0, b"")


def test_without_it_the_cache_works_and_what_needs_it_says_so(repo, cli, monkeypatch):
    monkeypatch.setattr(system, "IS_POSIX", False)
    with stilltrue.open(repo.path) as opened:
        assert [opened.cache.call("key", lambda n=n: n) for n in (1, 2)] == [1, 1]
        with pytest.raises(stilltrue.InputError, match="needs Linux, macOS or WSL; here, use 'claim'"):
            opened.queues.run("q", ["echo", "{}"])
    assert "needs Linux, macOS or WSL" in cli("session", "start", "a", "--backend", "claude").err
