"""What the commands that erase a task, checkpoint, item or point have in common."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from stilltrue.cli import printing
from stilltrue.cli.arguments import Args, Parser
from stilltrue.errors import InputError

if TYPE_CHECKING:
    from stilltrue.work.erasing import Erased

_PURGE = "--purge replaces the shared branch's whole history with one commit."


def options(parser: Parser) -> None:
    parser.switch("--purge", "also remove it from the shared branch's history, with a force-push")
    parser.switch("--yes", "do not ask before purging")


def run(erase: "Callable[..., Erased]", args: Args, one: str, many: str) -> None:
    if args.purge and not args.yes:
        if not sys.stdin.isatty():
            raise InputError(f"nothing was erased: add --yes when there is no terminal to ask at. {_PURGE}")
        if not printing.agrees(f"{_PURGE} Go on?"):
            raise InputError("nothing was erased")
    erased = erase(purge=args.purge)
    if args.json:
        printing.document(erased)
    elif erased.count:
        printing.say(f"Erased {erased.count} {one if erased.count == 1 else many}.")
    else:
        printing.say("It was erased already.")
    if erased.purged:
        printing.say("Purged. Copies that others made are beyond reach, so change any secret that it held.")
