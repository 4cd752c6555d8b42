"""Defines `stilltrue recheck`, which lists packets, applies verdicts, or has a host do both."""

import sys
from collections.abc import Sequence
from typing import Any

from stilltrue.base.words import plural
from stilltrue.cli import printing, progress
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.cli.host_options import add_host_options, host_options
from stilltrue.headless import model
from stilltrue.headless.kinds import KINDS, LINES
from stilltrue.headless.model import Rechecked, RecheckError
from stilltrue.memory.results import Settled
from stilltrue.repository import Repository


def recheck_(parser: Parser) -> Run:
    parser.add_argument(
        "ids", metavar="ID", nargs="*", help="only these memories (default: all that are due)"
    )
    parser.add_argument(
        "--lines",
        metavar="PATH",
        nargs="*",
        action="extend",
        help="only lines: of these files and folders, or else of every instruction file",
    )
    parser.switch("--answered", "also list those that were judged false or unsure on this code")
    parser.option(
        "--apply", "FILE", "apply the verdicts in this JSON Lines file, or - for standard input", None
    )
    parser.switch("--edits", "print the proposed edits to instruction files, as a diff for 'git apply'")
    parser.switch("--write", "with --edits, make those edits")
    add_host_options(parser, batches=True)

    def run(opened: Repository, args: Args) -> int:
        options = host_options(args)
        chooses = args.ids or args.lines is not None or args.answered or options
        if args.write and not args.edits:
            parser.error("--write needs --edits; run that alone first, to see what it would change")
        if args.edits:
            if chooses or args.apply is not None:
                parser.error("--edits goes with no ID, --lines, --answered, --apply or --with")
            return _edits(opened, args)
        if args.apply is not None:
            if chooses:
                parser.error(
                    "--apply goes with no ID, --lines, --answered or --with, as the keys say what is meant"
                )
            return _apply(opened, args)
        if options:
            if args.answered:
                parser.error("--answered only lists; leave it out, or leave out --with")
            return _ask_host(opened, args, options)
        return _list(opened, args)

    return parser.with_repository(run)


def _list(opened: Repository, args: Args) -> int:
    with progress.shown("Checking", at_once=False):
        due = opened.rechecks.packets(args.ids, answered=args.answered, paths=args.lines)
    if args.json:
        printing.document(**due)
    elif kinds := [kind for kind in KINDS if due[kind.name]]:
        for kind in kinds:
            printing.lines([kind.hint, ""] if kind.hint else [])
            for each in due[kind.name]:
                judged = f" (judged {each.verdict})" if each.verdict else ""
                printing.lines([f"Key: {each.key}{judged}", *each.packet.split("\n"), ""])
        *others, last = (plural(len(due[kind.name]), *kind.nouns) for kind in kinds)
        counts = f"{', '.join(others)} and {last}" if others else last
        printing.say(
            f"{counts} to recheck. Run 'stilltrue recheck --with HOST', "
            """or give lines such as {"key": "KEY", "verdict": "true"} to 'stilltrue recheck --apply -'."""
        )
    else:
        printing.say("Nothing needs a recheck.")
    return 0


def _apply(opened: Repository, args: Args) -> int:
    settled = opened.rechecks.settle_file(sys.stdin.buffer if args.apply == "-" else args.apply)
    refused = sum(1 for each in settled if each.refused)
    _print_verdicts(settled, args)
    message = f"Applied {plural(len(settled) - refused, 'verdict')}, and refused {refused or 'none'}."
    printing.outcome(args.json, message, verdicts=settled)
    _show_new_edits(opened, settled, args)
    return 1 if refused else 0


def _ask_host(opened: Repository, args: Args, options: dict[str, Any]) -> int:
    shown, has_begun = 0, False

    def show(done: Rechecked) -> None:
        nonlocal shown, has_begun
        _print_verdicts(done.verdicts[shown:], args)
        if has_begun:
            printing.say(
                f"Answered {len(done.verdicts)}, with {done.left} left; {done.tokens:,} tokens so far."
            )
        else:
            printing.say(f"Asking {done.host} about {plural(done.left, 'packet')}.")
        shown, has_begun = len(done.verdicts), True

    try:
        done = opened.headless.recheck(ids=args.ids, paths=args.lines, progress=show, **options)
    except RecheckError as error:
        printing.outcome(args.json, model.summary(error.rechecked), error.rechecked)
        raise
    printing.outcome(args.json, model.summary(done) if has_begun else "Nothing needs a recheck.", done)
    if done.left:
        printing.say(model.what_is_left(done))
    _show_new_edits(opened, done.verdicts, args)
    return 1 if done.left or done.refused else 0


def _edits(opened: Repository, args: Args) -> int:
    edits = opened.rechecks.edits()
    diff = opened.rechecks.diff(edits)
    if args.write:
        opened.rechecks.write(edits)
    if args.json:
        printing.document(edits=edits, diff=diff.decode(errors="replace"), written=args.write)
        return 0
    sys.stdout.flush()
    if sys.stdout.isatty():
        printing.lines(row.decode(errors="replace") for row in diff.splitlines())
    else:
        sys.stdout.buffer.write(diff)  # Git needs the files' own bytes.
    if not edits:
        printing.say("No edit is proposed.")
    elif args.write:
        printing.say(f"Made {plural(len(edits), 'edit')}; review and commit the change.")
    else:
        printing.say(
            f"Proposed {plural(len(edits), 'edit')}, which 'stilltrue recheck --edits --write' makes."
        )
    return 0


def _show_new_edits(opened: Repository, settled: Sequence[Settled], args: Args) -> None:
    if not args.json and any(each.advice and each.key.startswith(LINES.prefix) for each in settled):
        _edits(opened, args)


def _print_verdicts(settled: Sequence[Settled], args: Args) -> None:
    for each in settled:
        if each.refused:
            printing.error(f"refused {each.key or 'a verdict'}: {each.refused}")
        elif not args.json:
            name = each.memory[:8] or each.key
            printing.lines([f"{name}  {each.verdict}", *(f"  {line}" for line in each.advice)])
