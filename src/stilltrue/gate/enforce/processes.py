"""Moves bytes between processes, by bare descriptors so that a waiting thread holds no lock."""

import os
import select
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from stilltrue import system
from stilltrue.gate.enforce.masking import Mask


def chunks(source: int) -> Iterator[bytes]:
    while True:
        try:
            chunk = os.read(source, 65_536)
        except BlockingIOError:
            select.select([source], [], [])
            continue
        except OSError:
            return
        if not chunk:
            return
        yield chunk


def lines(source: int, max_bytes: int) -> Iterator[bytes | None]:
    """None stands for a line that was too long to keep."""
    line = bytearray()
    for chunk in chunks(source):
        *ends, start = chunk.split(b"\n")
        for end in ends:
            line += end
            yield bytes(line) if len(line) <= max_bytes else None
            line.clear()
        if len(line) <= max_bytes:
            line += start
    if line:
        yield bytes(line) if len(line) <= max_bytes else None


def write(target: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(target, rest) :]
        except BlockingIOError:
            select.select([], [target], [])


def copy_masked(source: IO[bytes], target: int, mask: Callable[[], Mask]) -> None:
    """Copy until either side closes. Then close the source, so that its writer learns of that."""
    held = b""
    with source, suppress(OSError):
        for chunk in chunks(source.fileno()):
            shown, held = mask().split(held + chunk)
            write(target, shown)
        write(target, mask().data(held))


@contextmanager
def on_termination(stop: Callable[[], object]) -> Iterator[None]:
    """In this block, a request to stop calls `stop`. Only the main thread can arrange that."""
    numbers = system.stop_signals(interrupt=False)
    # In a thread, as the code that a handler interrupts may hold a lock that it needs.
    before = {n: signal.signal(n, lambda *_: threading.Thread(target=stop).start()) for n in numbers}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
