"""Runs a stdio MCP server behind the gate. The protocol itself is in `jsonrpc.py`."""

import os
import queue
import re
import subprocess
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO

from stilltrue import system
from stilltrue.errors import InputError, OutsideError
from stilltrue.gate.enforce import credentials, processes
from stilltrue.gate.enforce.authorize import Authorizer
from stilltrue.gate.enforce.jsonrpc import Relay

MAX_BYTES = 16 * 2**20
_MAX_REPLY_BYTES = 16 * MAX_BYTES
_GRACE_SECONDS = 2


def serve(authorizer: Authorizer, command: str | Sequence[str], name: str, folder: str) -> int:
    """Serve until either side ends. Return the server's exit status, or 0 if it had to be stopped."""
    words = [command] if isinstance(command, str) else list(command)
    if not words or not words[0].strip():
        raise InputError("give the server's command, as in 'stilltrue gate proxy --name files -- COMMAND'")
    name = name or re.sub(r"[^\w-]", "-", os.path.splitext(os.path.basename(words[0].split()[0]))[0])
    if not re.fullmatch(r"[\w-]+", name):
        raise InputError("a server's name may have only letters, digits, '_' and '-'")
    server = _start(words, folder, credentials.variables(authorizer.decider.in_force().contracts))
    stdin, stdout, stderr = server.stdin, server.stdout, server.stderr
    assert stdin and stdout and stderr
    # A queue, so that a server that has stopped reading cannot hide that the client has gone.
    waiting: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
    turn, ended = threading.Lock(), threading.Event()

    def to_client(line: bytes) -> None:
        with turn:
            processes.write(1, line + b"\n")

    relay = Relay(authorizer, name, folder, waiting.put, to_client)

    def listen() -> None:
        for line in processes.lines(0, MAX_BYTES):
            relay.from_client(line)

    def answer() -> None:
        with stdout:
            for line in processes.lines(stdout.fileno(), _MAX_REPLY_BYTES):
                relay.from_server(line)

    with processes.on_termination(ended.set):
        try:
            _thread(lambda: _feed(waiting, stdin))
            outputs = [
                _thread(answer, ended),
                _thread(lambda: processes.copy_masked(stderr, 2, lambda: relay.mask)),
            ]
            _thread(listen, ended)
            _thread(server.wait, ended)
            ended.wait()
        finally:
            waiting.put(None)
            status = _stop(server)
    for each in outputs:
        each.join(_GRACE_SECONDS)
    return status


def _start(words: list[str], folder: str, withheld: set[str]) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            words[0] if len(words) == 1 else words,
            shell=len(words) == 1,
            cwd=folder,
            env={name: value for name, value in os.environ.items() if name not in withheld},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        raise OutsideError(f"cannot start {words[0]}: {error.strerror}") from None


def _feed(waiting: "queue.SimpleQueue[bytes | None]", stdin: IO[bytes]) -> None:
    with stdin:
        while (line := waiting.get()) is not None:
            processes.write(stdin.fileno(), line + b"\n")


def _thread(work: Callable[[], object], ended: threading.Event | None = None) -> threading.Thread:
    def run() -> None:
        try:
            with suppress(OSError):
                work()
        finally:
            if ended:
                ended.set()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread


def _stop(server: "subprocess.Popen[bytes]") -> int:
    """Its input has been closed. It is given time, then asked, and then killed with all that it started."""
    status = 0
    try:
        status = server.wait(_GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        system.end(server.pid, group=True, forcibly=False)
        with suppress(subprocess.TimeoutExpired):
            server.wait(_GRACE_SECONDS)
    finally:
        system.end(server.pid, group=True, forcibly=True)
        server.wait()
    return status if status >= 0 else 128 - status
