"""Defines `stilltrue queue`, which works through many items, across runs and machines."""

import sys
from collections.abc import Callable
from functools import partial

from stilltrue.base import textfile
from stilltrue.cli import erasing, printing
from stilltrue.cli.arguments import Args, Parser, Run, read_stdin
from stilltrue.errors import InputError, warn
from stilltrue.repository import Repository
from stilltrue.work.queues import display
from stilltrue.work.queues.api import Queues
from stilltrue.work.queues.model import Claim, QueueRun

_MAX_FILE_BYTES = 256 * 2**20


def add_(parser: Parser) -> Run:
    _name(parser)
    _items(parser, "an item; put those that start with - after --")
    parser.option("--file", "FILE", "read one item from each line; - is standard input", None)

    def run(queues: Queues, args: Args) -> None:
        items = _read_items([*args.items, *args.after_dashes], args.file)
        added = queues.add(args.name, items, shared=args.shared)
        skipped = len(items) - added
        message = f"Added {added}; {skipped} already there." if skipped else f"Added {added}."
        printing.outcome(args.json, message, added=added, skipped=skipped)

    return _with_queues(parser, run)


def claim_(parser: Parser) -> Run:
    _name(parser)
    parser.number("--count", "take up to this many", 1)
    _lease(parser)
    _attempts(parser)

    def run(queues: Queues, args: Args) -> None:
        claims = queues.claim(
            args.name, args.count, lease=args.lease, attempts=args.attempts, shared=args.shared
        )
        if args.json:
            printing.document(items=claims)
        elif claims:
            printing.lines(map(display.claim, claims))
        else:
            found = queues.remaining(args.name, shared=args.shared)
            printing.say(f"Nothing to claim. {display.counts(found)}")
            if not found.total:
                _say_no_queue(args.name)

    return _with_queues(parser, run)


def done_(parser: Parser) -> Run:
    return _with_claim(parser, "done", lambda queues, claim, _: queues.done(claim))


def fail_(parser: Parser) -> Run:
    parser.option("--error", "TEXT", "what went wrong")
    return _with_claim(parser, "failed", lambda queues, claim, args: queues.fail(claim, args.error))


def extend_(parser: Parser) -> Run:
    _lease(parser)
    return _with_claim(parser, "extended", lambda queues, claim, args: queues.extend(claim, lease=args.lease))


def release_(parser: Parser) -> Run:
    return _with_claim(parser, "released", lambda queues, claim, _: queues.release(claim))


def retry_(parser: Parser) -> Run:
    _name(parser)
    _items(parser, "only this one, even if it is claimed (default: all the errors)")

    def run(queues: Queues, args: Args) -> None:
        count = queues.retry(args.name, *args.items, *args.after_dashes, shared=args.shared)
        printing.outcome(args.json, f"{count} to do again.", retried=count)
        if not count and not queues.report(args.name).total:
            _say_no_queue(args.name)

    return _with_queues(parser, run)


def forget_(parser: Parser) -> Run:
    _name(parser)
    _items(parser, "only this one, with its claims and errors (default: the whole queue)")
    erasing.add_options(parser)

    def run(queues: Queues, args: Args) -> None:
        items = [*args.items, *args.after_dashes] or None
        erasing.run(partial(queues.forget, args.name, items, shared=args.shared), args, "item")

    return _with_queues(parser, run)


def status_(parser: Parser) -> Run:
    _name(parser)

    def run(queues: Queues, args: Args) -> None:
        found = queues.status(args.name, shared=args.shared)
        if args.json:
            printing.document(found)
        else:
            printing.lines(display.status(found))
        if not any(found):
            _say_no_queue(args.name)

    return _with_queues(parser, run)


def report_(parser: Parser) -> Run:
    _name(parser)

    def run(queues: Queues, args: Args) -> int:
        found = queues.report(args.name, shared=args.shared)
        printing.result(args.json, f"{display.report(found)}\n", found)
        if not found.total:
            _say_no_queue(args.name)
        return 0 if found.total and found.done == found.total else 1

    return _with_queues(parser, run)


def list_(parser: Parser) -> Run:
    def run(queues: Queues, args: Args) -> None:
        found = queues.list(shared=args.shared)
        if args.json:
            printing.document(queues=found)
        else:
            printing.lines(map(display.counts, found), empty="There is no queue.")

    return _with_queues(parser, run)


def run_(parser: Parser) -> Run:
    parser.usage = "%(prog)s NAME [OPTION]... -- COMMAND... {}"
    parser.epilog = """{} is the item, and no shell reads it. For a script: -- sh -c 'work "$1"' sh {}"""
    parser.set_defaults(after_dashes=[])
    _name(parser)
    parser.number("--jobs", "run this many at once", 1)
    parser.number("--limit", "start the command at most this many times")
    parser.option("--time-budget", "TIME", "start nothing after this long, such as 50m", None)
    parser.number("--batch", "claim N at a time (default: 1; 10 if shared)")
    _lease(parser)
    _attempts(parser)

    def run(queues: Queues, args: Args) -> int:
        has_bar = printing.is_terminal(sys.stderr)

        def draw(ran: QueueRun) -> None:
            printing.transient(display.bar(ran))

        def echo(text: str) -> None:
            printing.transient("")
            if has_bar and not text.endswith("\n"):
                text += "\n"
            print(text, end="", file=sys.stderr, flush=True)

        same = ("jobs", "limit", "batch", "lease", "attempts", "shared")
        try:
            ran = queues.run(
                args.name,
                args.after_dashes,
                time_budget=args.time_budget,
                progress=draw if has_bar else None,
                echo=echo if args.json or (has_bar and sys.stdout.isatty()) else None,
                **{name: getattr(args, name) for name in same},
            )
        finally:
            printing.transient("")
        if args.json:
            printing.document(ran)
        else:
            for line in display.run(ran):
                printing.say(line)
        if not ran.report.total:
            _say_no_queue(args.name)
        return bool(ran.report.errors)

    return _with_queues(parser, run)


def _with_claim(parser: Parser, outcome: str, act: Callable[[Queues, Claim, Args], None]) -> Run:
    _name(parser)
    _items(parser, "the item; put one that starts with - last, after --")
    parser.add_argument("--token", required=True, help="as 'claim' gave it")
    parser.switch("--shared", "not needed: the token says whether the claim is shared")

    def run(repository: Repository, args: Args) -> None:
        items = [*args.items, *args.after_dashes]
        if len(items) != 1:
            parser.error("give one item, since each has a token of its own")
        act(repository.queues, Claim(args.name, items[0], args.token), args)
        printing.outcome(
            args.json, f"{outcome.capitalize()}: {display.item(items[0])}", item=items[0], outcome=outcome
        )

    return parser.with_repository(run)


def _read_items(words: list[str], file: str | None) -> list[str]:
    """Return the items on the command line, then one for each line of the file that is not blank."""
    if file is None:
        if not words:
            raise InputError("give some items, or --file FILE with one on each line (- is standard input)")
        if words == ["-"]:
            raise InputError("to read items from standard input, use --file -")
        return words
    text = read_stdin(_MAX_FILE_BYTES) if file == "-" else textfile.read(file, _MAX_FILE_BYTES)
    lines = [line for line in text.split("\n") if line.strip()]
    if padded := next((number for number, line in enumerate(lines, 1) if line != line.strip()), 0):
        warn(f"item {padded} of the file starts or ends with a space, which is kept as part of it")
    return [*words, *lines]


def _name(parser: Parser) -> None:
    parser.add_argument("name", metavar="NAME", help="the queue")


def _items(parser: Parser, help: str) -> None:
    parser.add_argument("items", metavar="ITEM", nargs="*", default=[], help=help)
    parser.set_defaults(after_dashes=[])


def _lease(parser: Parser) -> None:
    parser.option("--lease", "TIME", "how long an item is held without a heartbeat (default: 10m)", "10m")


def _attempts(parser: Parser) -> None:
    parser.number("--attempts", "tries before an item is an error", 3)


def _with_queues(parser: Parser, run: Callable[[Queues, Args], int | None]) -> Run:
    parser.shared()
    return parser.with_repository(lambda opened, args: run(opened.queues, args))


def _say_no_queue(name: str) -> None:
    printing.say(f"There is no queue '{name}' here; see 'stilltrue queue list', or pull with --shared.")
