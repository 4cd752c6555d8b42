import os
import subprocess
import sys
from contextlib import suppress

import pytest


def pytest_itemcollected(item):
    if "on_terminal" in item.fixturenames:
        item.add_marker("posix")


@pytest.fixture
def on_terminal(repo):
    """Runs the command line with the named streams on a real pty. Gives what that shows, and the rest."""
    import pty
    import termios

    def run(*args, streams=("stdout", "stderr"), **variables):
        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (24, 80))
        wiring = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | dict.fromkeys(streams, theirs)
        env = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | variables
        command = [sys.executable, "-m", "stilltrue", *map(str, args)]
        with subprocess.Popen(command, cwd=repo.path, env=env, stdin=subprocess.DEVNULL, **wiring) as process:
            os.close(theirs)
            shown = b""
            # Linux reports the end of a pty as an error.
            with suppress(OSError):
                while chunk := os.read(ours, 4096):
                    shown += chunk
            os.close(ours)
            return shown.decode(), b"".join(filter(None, process.communicate())).decode()

    return run
