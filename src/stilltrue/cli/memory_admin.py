"""Defines the commands that forget, purge, import, export and audit memory, and that opt out of it."""

import gc
import io
import json
import sys
from typing import IO

from stilltrue.base.words import plural
from stilltrue.cli import erasing, printing, progress
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.memory import forgetting
from stilltrue.memory.api import Memories
from stilltrue.memory.listing import Filter
from stilltrue.memory.model import ACTIONS, TIERS
from stilltrue.memory.tiers import Tiers
from stilltrue.repository import Repository, workspace_of
from stilltrue.workspace import who

_FORGET = """A person's forget erases, with no undo. An agent erases only what agents wrote in this clone and
what holds on no other branch. It withdraws anything else, and 'stilltrue restore ID' undoes that."""
_MAX_SIMILAR = 10


def forget_(parser: Parser) -> Run:
    parser.add_argument("id", metavar="ID", nargs="?", default="", help="the memory's id, or the start of it")
    parser.memory_filters()
    parser.switch("--keep-file", "forget a promoted memory although its file is still served")
    parser.switch("--dry-run", "only list the ids")
    parser.epilog = _FORGET

    def run(repository: Repository, args: Args) -> None:
        wanted = Filter(task=args.task, scope=args.scope, author=args.author, session=args.session)
        done = forgetting.forget(
            Tiers.of(workspace_of(repository)),
            args.id,
            wanted,
            keep_file=args.keep_file,
            dry_run=args.dry_run,
        )
        if args.json:
            printing.document(ids=done.ids, withdrawn=done.withdrawn)
        else:
            printing.lines(done.ids)
        if done.erased or not done.withdrawn:
            _say_count(done.erased, "forgotten", args)
        if done.withdrawn:
            _say_count(done.withdrawn, f"withdrawn. {forgetting.NOT_ERASED}", args)

    return parser.with_repository(run)


def prune_(parser: Parser) -> Run:
    parser.switch("--dry-run", "only list the ids")

    def run(memory: Memories, args: Args) -> None:
        ids = memory.prune(dry_run=args.dry_run)
        if args.json:
            printing.document(ids=ids)
        else:
            printing.lines(ids)
        _say_count(ids, "pruned", args)

    return parser.with_memory(run)


def purge_(parser: Parser) -> Run:
    parser.memory_id()
    parser.switch("--yes", "do not ask first")
    parser.epilog = "This forgets the memory and replaces the shared branch's whole history with one commit."

    def run(memory: Memories, args: Args) -> None:
        erasing.confirm_purge(args)
        with progress.shown("Purging"):
            id = memory.purge(args.id)
        if args.json:
            printing.document(ids=[id])
        printing.say(f"Purged {id[:8]}. {erasing.COPIES_REMAIN}")

    return parser.with_memory(run)


def import_(parser: Parser) -> Run:
    parser.add_argument("file", metavar="FILE", help="a file, a folder of Markdown, or - for standard input")
    parser.switch("--keep-both", "store an agent's memories although near-duplicates exist")

    def run(memory: Memories, args: Args) -> None:
        source: str | IO[bytes] = sys.stdin.buffer if args.file == "-" else args.file
        if args.file == "-" and sys.stdin.isatty():
            # Read first, or the progress line would erase what someone is typing.
            source = io.BytesIO(sys.stdin.buffer.read())
        # An import frees its own cycles, so a search for more would only walk the files that it keeps.
        gc.set_threshold(1_000_000)
        with progress.shown("Importing", at_once=False):
            result = memory.import_file(source, keep_both=args.keep_both)
        if args.json:
            printing.document(result)
            return
        skipped = {
            "updated": result.updated,
            "already here": result.duplicates,
            "forgotten here": result.forgotten,
            "skipped": len(result.skipped),
        }
        notes = "".join(f"; {count} {why}" for why, count in skipped.items() if count)
        print(f"Imported {plural(result.added, 'memory', 'memories')}{notes}.")
        printing.lines(f"  skipped {file}:{line}: {reason}" for file, line, reason in result.skipped)
        printing.similar(result.similar[:_MAX_SIMILAR])
        if len(result.similar) > _MAX_SIMILAR:
            printing.say(f"{len(result.similar) - _MAX_SIMILAR} more are like others.")

    return parser.with_memory(run)


def export_(parser: Parser) -> Run:
    parser.option("--tier", "TIER", f"{', '.join(TIERS)} (default: repository)", "repository")

    def run(memory: Memories, args: Args) -> None:
        lines = memory.export(tier=args.tier)
        if args.json:
            printing.document(memories=[json.loads(line) for line in lines])
        else:
            sys.stdout.writelines(f"{line}\n" for line in lines)

    return parser.with_memory(run)


def audit_(parser: Parser) -> Run:
    parser.option("--id", "ID", "what happened to this memory, even if it is forgotten")
    parser.option("--action", "ACTION", ", ".join(ACTIONS))
    parser.option("--author", "NAME", "what this person or agent did")
    parser.option("--since", "DATE", "from this ISO 8601 date or time, in UTC")
    parser.option("--until", "DATE", "up to and including this one")

    def run(memory: Memories, args: Args) -> None:
        found = memory.audit(
            id=args.id, action=args.action, author=args.author, since=args.since, until=args.until
        )
        if args.json:
            printing.document(entries=found)
            return
        rows = (f"{e.time}  {e.action:9}{e.id[:8]:10}{who(e.author, e.agent)}" for e in found)
        printing.lines(rows, empty="Nothing like that has happened.")

    return parser.with_memory(run)


def opt_out_(parser: Parser) -> Run:
    return _switch_memory(parser, on=False)


def opt_in_(parser: Parser) -> Run:
    return _switch_memory(parser, on=True)


def _switch_memory(parser: Parser, *, on: bool) -> Run:
    parser.switch("--everywhere", "in all your repositories, not only this clone")

    def run(memory: Memories, args: Args) -> None:
        switch = memory.opt_in if on else memory.opt_out
        switch(everywhere=args.everywhere)
        with progress.shown("Checking", at_once=False):
            status = memory.status()
        if args.json:
            printing.document(status)
        printing.say(f"Memory is {'on' if status.enabled else 'off'}, by {status.decided_by}.")

    return parser.with_memory(run)


def _say_count(ids: list[str], outcome: str, args: Args) -> None:
    printing.say(f"{plural(len(ids), 'memory', 'memories')} {'would be ' if args.dry_run else ''}{outcome}.")
