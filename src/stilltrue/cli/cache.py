"""Defines `stilltrue cache`, which keeps results for a limited time."""

import json
import sys

from stilltrue.cli import printing
from stilltrue.cli.arguments import Args, Parser, Run, read_stdin
from stilltrue.repository import Repository
from stilltrue.work.cache import MAX_RESULT_BYTES, PRESETS


def run_(parser: Parser) -> Run:
    parser.usage = "%(prog)s [--ttl TIME | --preset NAME] [--key KEY] [--json] -- COMMAND..."
    parser.epilog = "COMMAND is a program and its arguments, never shell text. Its exit status is passed on."
    parser.set_defaults(after_dashes=[])
    _lifetime(parser)
    parser.option("--key", "KEY", "the result's name (default: the command, and the folder it runs in)")

    def run(repository: Repository, args: Args) -> int:
        result = repository.cache.run(args.after_dashes, ttl=args.ttl, preset=args.preset, key=args.key)
        if args.json:
            printing.document(result)
        else:
            _write(result.value)
        return result.status

    return parser.with_repository(run)


def get_(parser: Parser) -> Run:
    parser.add_argument("key", metavar="KEY", help="the result's name")

    def run(repository: Repository, args: Args) -> int:
        found = repository.cache.get(args.key)
        if not found:
            printing.outcome(args.json, "Nothing fresh is cached under that key.", hit=False)
            return 1
        if args.json:
            printing.document(found)
        else:
            _write(found.value if isinstance(found.value, str) else f"{json.dumps(found.value)}\n")
        return 0

    return parser.with_repository(run)


def set_(parser: Parser) -> Run:
    parser.add_argument("key", metavar="KEY", help="the result's name")
    parser.add_argument("text", metavar="TEXT", help="- reads it from standard input")
    _lifetime(parser)

    def run(repository: Repository, args: Args) -> None:
        text = read_stdin(MAX_RESULT_BYTES) if args.text == "-" else args.text
        repository.cache.set(args.key, text, ttl=args.ttl, preset=args.preset)
        if args.json:
            printing.document(key=args.key)

    return parser.with_repository(run)


def clear_(parser: Parser) -> Run:
    parser.add_argument("key", metavar="KEY", nargs="?", help="(default: every result)")

    def run(repository: Repository, args: Args) -> None:
        removed = repository.cache.clear(args.key)
        printing.outcome(args.json, f"Removed {removed}.", removed=removed)

    return parser.with_repository(run)


def _lifetime(parser: Parser) -> None:
    parser.option("--ttl", "TIME", "how long it stays fresh, such as 90s, 10m or 7d (default: 1h)")
    parser.option("--preset", "NAME", ", ".join(f"{name} ({ttl})" for name, ttl in PRESETS.items()))


def _write(text: str) -> None:
    """Write the text byte for byte, except to a terminal, where its controls are escaped."""
    if sys.stdout.isatty():
        printing.lines(text.splitlines())
        return
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
