"""Runs the server's process, and ends it when its client ends."""

import os
import signal
import threading
import time
from collections.abc import Mapping
from typing import NoReturn

from stilltrue import system
from stilltrue.mcp.tool import Tool

_WATCH_SECONDS = 0.5


def serve(tools: Mapping[str, Tool], agent: str) -> NoReturn:
    if system.IS_POSIX:  # On Windows the parent's id never changes, so only the end of input tells.
        threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    # As an exception, an interrupt would wait for the thread that is reading standard input.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # The SDK takes seconds to import, so the client is watched first.
    from stilltrue.mcp import server

    try:
        server.run(tools, agent)
    except* (BrokenPipeError, ConnectionResetError):
        pass
    # An ordinary exit would wait for an abandoned call. Its write is one transaction, so it cannot be torn.
    os._exit(0)


def _end_with(parent: int) -> NoReturn:
    """Exit once the parent has. Standard input outlives a killed client if another child holds the pipe."""
    while os.getppid() == parent:
        time.sleep(_WATCH_SECONDS)
    os._exit(0)
