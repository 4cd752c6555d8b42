"""Defines the options, question and report that the commands which erase or purge have in common."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from stilltrue.base.words import plural
from stilltrue.cli import printing
from stilltrue.cli.arguments import Args, Parser
from stilltrue.errors import InputError

if TYPE_CHECKING:
    from stilltrue.work.erasing import Erased

_PURGE = "A purge replaces the shared branch's whole history with one commit."
COPIES_REMAIN = "Copies that others made are beyond reach, so change any secret that it held."


def add_options(parser: Parser) -> None:
    parser.switch("--purge", "also remove it from the shared branch's history, with a force-push")
    parser.switch("--yes", "do not ask before purging")


def confirm_purge(args: Args) -> None:
    """Raise InputError unless `--yes` was given, or a person at the terminal agrees."""
    if args.yes:
        return
    if not sys.stdin.isatty():
        raise InputError(f"nothing was erased: add --yes when there is no terminal to ask at. {_PURGE}")
    if not printing.agrees(f"{_PURGE} Go on?"):
        raise InputError("nothing was erased")


def run(erase: "Callable[..., Erased]", args: Args, noun: str, nouns: str = "") -> None:
    """Call `erase`, and say how many of `noun` it erased."""
    if args.purge:
        confirm_purge(args)
    erased = erase(purge=args.purge)
    if args.json:
        printing.document(erased)
    elif erased.count:
        printing.say(f"Erased {plural(erased.count, noun, nouns)}.")
    else:
        printing.say("It was erased already.")
    if erased.purged:
        printing.say(f"Purged. {COPIES_REMAIN}")
