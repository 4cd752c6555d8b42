"""Runs `stilltrue hook`, which exits 0 unless it denies a call.

It runs on every tool call, so it reads its arguments by hand, and loads neither argparse nor the table.
"""

import gc
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from stilltrue import system
from stilltrue.base import textfile
from stilltrue.errors import InputError, StilltrueError, StilltrueWarning

if TYPE_CHECKING:
    from stilltrue.cli.arguments import Parser, Run


def hook_(parser: "Parser") -> "Run":
    """Declare the arguments, for help and completion. A host's call goes straight to `main`."""
    from stilltrue.hooks.doubles import SOURCES
    from stilltrue.hosts import HOSTS
    from stilltrue.hosts.events import EVENTS

    parser.add_argument("host", choices=tuple(HOSTS), help="who is calling")
    parser.add_argument("event", choices=tuple(EVENTS), help="what has happened")
    sources = parser.add_mutually_exclusive_group()
    for flag, place in zip(SOURCES, ("the user's own settings", "a plugin"), strict=True):
        sources.add_argument(
            flag, dest="source", action="append_const", const=flag, help=f"this hook comes from {place}"
        )
    return lambda args: main([args.host, args.event, *(args.source or ())])


def main(argv: Sequence[str]) -> int:
    gc.disable()
    with warnings.catch_warnings():
        warnings.simplefilter("default", StilltrueWarning)
        warnings.showwarning = lambda message, *_, **__: _say(message)
        try:
            _run(argv)
        except Exception as error:
            if not system.is_closed_pipe(error):
                _say(error if isinstance(error, StilltrueError) else f"unexpected {type(error).__name__}")
            # The gate could not be asked, and it fails closed: a failure must not lift a contract.
            return 2 if "pre-tool" in argv and _is_under_a_contract() else 0
        finally:
            gc.enable()
    return 0


def _is_under_a_contract() -> bool:
    folder = os.getcwd()
    while not os.path.lexists(os.path.join(folder, ".stilltrue/contract.yaml")):
        parent = os.path.dirname(folder)
        if parent == folder:
            return False
        folder = parent
    return True


def _run(argv: Sequence[str]) -> None:
    from stilltrue.hooks import doubles, run
    from stilltrue.hosts import HOSTS
    from stilltrue.hosts.events import EVENTS

    source = " ".join(argv[2:])
    if len(argv) < 2 or source not in ("", *doubles.SOURCES):
        raise InputError(f"usage: stilltrue hook {'|'.join(HOSTS)} {'|'.join(EVENTS)}")
    _leave_git_alias()
    if answer := run.run(argv[0], argv[1], sys.stdin.buffer.read(), _answer_and_exit, source):
        print(answer, flush=True)


def _leave_git_alias() -> None:
    """Drop what git adds to the environment of the alias in `setup/commands.py`, lest a child inherit it."""
    before, alias, _ = os.environ.get("GIT_CONFIG_PARAMETERS", "").partition("'alias.in-sh")
    if alias:
        for name in ("GIT_CONFIG_PARAMETERS", "GIT_DIR", "GIT_IMPLICIT_WORK_TREE", "GIT_PREFIX"):
            os.environ.pop(name, None)
        if before:
            os.environ["GIT_CONFIG_PARAMETERS"] = before.rstrip()


def _answer_and_exit(answer: str) -> None:
    print(answer, flush=True)
    os._exit(0)


def _say(message: object) -> None:
    printable = "".join(filter(str.isprintable, textfile.escaped(str(message))))
    with suppress(OSError):
        print(f"stilltrue: {printable}", file=sys.stderr, flush=True)
