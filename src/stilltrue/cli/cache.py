"""`stilltrue cache`: results that are kept for a time to live."""

import json
import sys

from stilltrue.cli import piped, printing
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.repository import Repository
from stilltrue.work.cache.api import PRESETS
from stilltrue.work.cache.entries import MAX_RESULT_BYTES


def run_(parser: Parser) -> Run:
    parser.usage = "%(prog)s [--ttl TIME | --preset NAME] [--key KEY] [--json] -- COMMAND..."
    parser.epilog = "COMMAND is a program and its arguments, never shell text. Its exit status is passed on."
    parser.set_defaults(after_dashes=[])
    _lifetime(parser)
    parser.option("--key", "KEY", "the result's name (default: the command, and the folder it runs in)")

    def run(repository: Repository, args: Args) -> int:
        result = repository.cache.run(args.after_dashes, ttl=args.ttl, preset=args.preset, key=args.key)
        printing.document(result) if args.json else _write(result.value)
        return result.status

    return parser.with_repository(run)


def get_(parser: Parser) -> Run:
    parser.add_argument("key", metavar="KEY", help="the result's name")

    def run(repository: Repository, args: Args) -> int:
        found = repository.cache.get(args.key)
        if args.json:
            printing.document(found) if found else printing.document(hit=False)
        elif found:
            _write(found.value if isinstance(found.value, str) else f"{json.dumps(found.value)}\n")
        else:
            printing.say("Nothing fresh is cached under that key.")
        return 0 if found else 1

    return parser.with_repository(run)


def set_(parser: Parser) -> Run:
    parser.add_argument("key", metavar="KEY", help="the result's name")
    parser.add_argument("text", metavar="TEXT", help="- reads it from standard input")
    _lifetime(parser)

    def run(repository: Repository, args: Args) -> None:
        text = piped.text(MAX_RESULT_BYTES) if args.text == "-" else args.text
        repository.cache.set(args.key, text, ttl=args.ttl, preset=args.preset)
        if args.json:
            printing.document(key=args.key)

    return parser.with_repository(run)


def clear_(parser: Parser) -> Run:
    parser.add_argument("key", metavar="KEY", nargs="?", help="(default: every result)")

    def run(repository: Repository, args: Args) -> None:
        removed = repository.cache.clear(args.key)
        printing.document(removed=removed) if args.json else printing.say(f"Removed {removed}.")

    return parser.with_repository(run)


def _lifetime(parser: Parser) -> None:
    parser.option("--ttl", "TIME", "how long it stays fresh, such as 90s, 10m or 7d (default: 1h)")
    parser.option("--preset", "NAME", ", ".join(f"{name} ({ttl})" for name, ttl in PRESETS.items()))


def _write(text: str) -> None:
    """Byte for byte as the command wrote it, unless that could drive a terminal."""
    if sys.stdout.isatty():
        printing.lines(text.splitlines())
        return
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
