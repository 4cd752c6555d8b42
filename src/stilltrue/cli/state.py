"""Defines `stilltrue state`, which keeps checkpoints and counters."""

import json
from collections.abc import Callable
from functools import partial

from stilltrue.cli import erasing, printing
from stilltrue.cli.arguments import Args, Parser, Run, read_stdin
from stilltrue.work.state import display, events
from stilltrue.work.state.api import Checkpoints
from stilltrue.work.state.events import Checkpoint, VersionConflictError

_MAX_INPUT_BYTES = 2**20


def get_(parser: Parser) -> Run:
    _key(parser)
    return _with_state(
        parser, lambda state, args: _print_value(state.get(args.key, shared=args.shared), args)
    )


def set_(parser: Parser) -> Run:
    _key(parser)
    parser.add_argument("value", metavar="JSON", help="the value; - reads it from standard input")
    parser.number("--if-version", "only if it is at this version; 0 if new", metavar="V")

    def run(state: Checkpoints, args: Args) -> None:
        text = read_stdin(_MAX_INPUT_BYTES) if args.value == "-" else args.value
        try:
            written = state.set(
                args.key, events.parse_value(text), if_version=args.if_version, shared=args.shared
            )
        except VersionConflictError as error:
            if args.json:
                printing.document(error.current)
            raise
        printing.outcome(args.json, display.version(written)[0], written)

    return _with_state(parser, run)


def add_(parser: Parser) -> Run:
    _key(parser)
    parser.add_argument("amount", metavar="N", type=int, nargs="?", default=1, help="how much (default: 1)")
    return _with_state(
        parser, lambda state, args: _print_value(state.add(args.key, args.amount, shared=args.shared), args)
    )


def forget_(parser: Parser) -> Run:
    _key(parser)
    erasing.add_options(parser)

    def run(state: Checkpoints, args: Args) -> None:
        erasing.run(partial(state.forget, args.key, shared=args.shared), args, "write")

    return _with_state(parser, run)


def log_(parser: Parser) -> Run:
    _key(parser)
    parser.number("--last", "only the latest N", 20)

    def run(state: Checkpoints, args: Args) -> None:
        found = state.log(args.key, last=args.last, shared=args.shared)
        if args.json:
            printing.document(history=found)
        else:
            printing.lines(map(display.write, found), empty="It has never been written.")

    return _with_state(parser, run)


def list_(parser: Parser) -> Run:
    def run(state: Checkpoints, args: Args) -> None:
        found = state.list(shared=args.shared)
        if args.json:
            printing.document(checkpoints=found)
        else:
            printing.lines(map(display.row, found), empty="There is no checkpoint.")

    return _with_state(parser, run)


def _key(parser: Parser) -> None:
    parser.add_argument("key", metavar="KEY", help="the checkpoint's name")


def _with_state(parser: Parser, run: Callable[[Checkpoints, Args], None]) -> Run:
    parser.shared()
    return parser.with_repository(lambda opened, args: run(opened.state, args))


def _print_value(found: Checkpoint, args: Args) -> None:
    printing.result(args.json, f"{json.dumps(found.value)}\n", found)
    if found.conflicts or not args.json:
        for line in display.version(found):
            printing.say(line)
