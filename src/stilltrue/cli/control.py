"""The commands with which people oversee memory."""

import sys

from stilltrue.cli import printing, progress
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.errors import InputError
from stilltrue.memory.api import Memories
from stilltrue.memory.model import ACTIONS
from stilltrue.workspace import who

_PURGE = "This forgets the memory and replaces the shared branch's whole history with one commit."


def audit_(parser: Parser) -> Run:
    parser.option("--id", "ID", "what happened to this memory, even if it is forgotten")
    parser.option("--action", "ACTION", ", ".join(ACTIONS))
    parser.option("--author", "NAME", "what this person or agent did")
    parser.option("--since", "DATE", "from this ISO 8601 date or time, in UTC")
    parser.option("--until", "DATE", "up to and including this one")

    def run(memory: Memories, args: Args) -> None:
        found = memory.audit(
            **{name: getattr(args, name) for name in ("id", "action", "author", "since", "until")}
        )
        if args.json:
            printing.document(entries=found)
            return
        rows = (f"{e.time}  {e.action:9}{e.id[:8]:10}{who(e.author, e.agent)}" for e in found)
        printing.lines(rows, empty="Nothing like that has happened.")

    return parser.with_memory(run)


def purge_(parser: Parser) -> Run:
    parser.memory_id()
    parser.switch("--yes", "do not ask first")
    parser.epilog = _PURGE

    def run(memory: Memories, args: Args) -> None:
        if not args.yes:
            if not sys.stdin.isatty():
                raise InputError(f"purge needs --yes when there is no terminal to ask at. {_PURGE}")
            if not printing.agrees(f"{_PURGE} Purge {args.id}?"):
                raise InputError("nothing was purged")
        with progress.shown("Purging"):
            id = memory.purge(args.id)
        if args.json:
            printing.document(ids=[id])
        printing.say(
            f"Purged {id[:8]}. Copies that others made are beyond reach, so change any secret that it held."
        )

    return parser.with_memory(run)


def opt_out_(parser: Parser) -> Run:
    return _opt(parser, undo=False)


def opt_in_(parser: Parser) -> Run:
    return _opt(parser, undo=True)


def _opt(parser: Parser, undo: bool) -> Run:
    parser.switch("--everywhere", "in all your repositories, not only this clone")

    def run(memory: Memories, args: Args) -> None:
        (memory.opt_in if undo else memory.opt_out)(everywhere=args.everywhere)
        status = memory.status()
        if args.json:
            printing.document(status)
        printing.say(f"Memory is {'on' if status.enabled else 'off'}, by {status.decided_by}.")

    return parser.with_memory(run)
