"""What the session's process and its SDK print, kept masked and at a bounded size."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from stilltrue import screen
from stilltrue.daemon.keylines import KeyLines

MAX_BYTES = 2**20
_MAX_LINE_BYTES = 2**16
_DRAIN_SECONDS = 1


@contextmanager
def kept_in(path: str) -> Iterator[None]:
    """By descriptor, since a library or a child process may write there without `sys.stderr`."""
    reading, writing = os.pipe()
    os.dup2(writing, sys.stderr.fileno())
    os.close(writing)
    # On the event loop, a long message would fill the pipe and wait for itself.
    (copier := threading.Thread(target=copy, args=(reading, path), daemon=True)).start()
    try:
        yield
    finally:
        sys.stderr.flush()
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
        copier.join(_DRAIN_SECONDS)


def copy(source: int, path: str) -> None:
    """Whole lines only, as a secret that is cut in two would no longer be found."""
    rest: bytes | None = b""
    keys = KeyLines()
    while chunk := os.read(source, _MAX_LINE_BYTES):
        if rest is None:
            if b"\n" not in chunk:
                continue
            rest, chunk = b"", chunk.partition(b"\n")[2]
        lines, end, rest = (rest + chunk).rpartition(b"\n")
        _append(path, lines + end, keys)
        if len(rest) > _MAX_LINE_BYTES:
            _append(path, b"(a very long line is left out)\n", keys)
            rest = None
    _append(path, rest + b"\n" if rest else b"", keys)


def _append(path: str, printed: bytes, keys: KeyLines) -> None:
    if not printed:
        return
    lines = printed.decode(errors="replace").split("\n")
    masked = screen.mask("\n".join(map(keys.masked, lines))).encode()
    # A full disk must not end the reading, or every writer would block.
    with suppress(OSError), open(path, "a+b") as file:
        if file.tell() + len(masked) > MAX_BYTES:
            file.seek(max(file.tell() - MAX_BYTES // 2, 0))
            masked = file.read().partition(b"\n")[2] + masked
            file.truncate(0)
        file.write(masked)
