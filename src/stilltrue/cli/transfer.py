"""The commands that move memories in and out."""

import io
import json
import sys

from stilltrue.cli import printing, progress
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.memory import TIERS
from stilltrue.memory.api import Memories

_MAX_SIMILAR = 10


def import_(parser: Parser) -> Run:
    parser.add_argument("file", metavar="FILE", help="the file, or - for standard input")
    parser.switch("--keep-both", "store an agent's memories although near-duplicates exist")

    def run(memory: Memories, args: Args) -> None:
        # Read first, or the progress line would erase what someone is typing.
        source = io.BytesIO(sys.stdin.buffer.read()) if args.file == "-" and sys.stdin.isatty() else None
        with progress.shown("Importing") as advance:
            given = sys.stdin.buffer if args.file == "-" else args.file
            result = memory.import_file(source or given, keep_both=args.keep_both, progress=advance)
        if args.json:
            printing.document(result)
            return
        skipped = {
            "updated": result.updated,
            "already here": result.duplicates,
            "forgotten here": result.forgotten,
        }
        print(
            f"Imported {printing.count(result.added)}"
            + "".join(f"; {n} {why}" for why, n in skipped.items() if n)
            + "."
        )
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
