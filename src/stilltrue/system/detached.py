"""Starts one of our modules in a silent process of its own, which carries on when its caller ends."""

import subprocess
import sys
import threading
from collections.abc import Sequence
from typing import IO

_OWN_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0)
"""Windows has no sessions. There a hidden console keeps off Ctrl-C and the closing of the terminal."""


def start(
    module: str,
    words: Sequence[str],
    *,
    folder: str | None = None,
    stdin: IO[bytes] | int = subprocess.DEVNULL,
    inherited: Sequence[int] = (),
) -> tuple[subprocess.Popen[bytes], threading.Thread]:
    """Return the process, and a thread that ends with it. It also gets the `inherited` descriptors."""
    # Without -P, a `stilltrue` folder in the repository would be imported in place of ours.
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", module, *words],
        cwd=folder,
        stdin=stdin,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=inherited,
        start_new_session=True,
        creationflags=_OWN_CONSOLE,
    )
    waiting = threading.Thread(target=process.wait, daemon=True)
    waiting.start()
    return process, waiting
