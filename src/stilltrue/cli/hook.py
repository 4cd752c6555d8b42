"""`stilltrue hook`. It runs on every tool call, so it does without the parser, and exits 0 unless to deny."""

import gc
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from stilltrue.base import textfile
from stilltrue.errors import InputError, StilltrueError, StilltrueWarning

if TYPE_CHECKING:
    from stilltrue.cli.arguments import Parser, Run


def hook_(parser: "Parser") -> "Run":
    """For help and completion. A host's call goes straight to `main`."""
    from stilltrue.hosts import HOSTS
    from stilltrue.hosts.events import EVENTS

    parser.add_argument("host", choices=tuple(HOSTS), help="who is calling")
    parser.add_argument("event", choices=tuple(EVENTS), help="what has happened")
    return lambda args: main([args.host, args.event])


def main(argv: Sequence[str]) -> int:
    gc.disable()
    with warnings.catch_warnings():
        warnings.simplefilter("default", StilltrueWarning)
        warnings.showwarning = lambda message, *_, **__: _say(message)
        try:
            _run(argv)
        except Exception as error:
            if not isinstance(error, BrokenPipeError):
                _say(error if isinstance(error, StilltrueError) else f"unexpected {type(error).__name__}")
            # Nothing could ask the gate, so a contract must not be lifted by that.
            return 2 if "pre-tool" in argv and _is_under_a_contract() else 0
        finally:
            gc.enable()
    return 0


def _is_under_a_contract() -> bool:
    folder = os.getcwd()
    while not os.path.lexists(os.path.join(folder, ".stilltrue/contract.yaml")):
        if folder == (folder := os.path.dirname(folder)):
            return False
    return True


def _run(argv: Sequence[str]) -> None:
    from stilltrue.hooks import run
    from stilltrue.hosts import HOSTS
    from stilltrue.hosts.events import EVENTS

    if len(argv) != 2:
        raise InputError(f"usage: stilltrue hook {'|'.join(HOSTS)} {'|'.join(EVENTS)}")
    if answer := run.run(argv[0], argv[1], sys.stdin.buffer.read()):
        print(answer, flush=True)


def _say(message: object) -> None:
    with suppress(OSError):
        print(
            f"stilltrue: {''.join(filter(str.isprintable, textfile.escaped(str(message))))}",
            file=sys.stderr,
            flush=True,
        )
