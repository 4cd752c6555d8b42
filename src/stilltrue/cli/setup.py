"""Defines the commands that connect agents to memory, disconnect them, and check the connection."""

import os
import sys
from collections.abc import Sequence

from stilltrue import hosts
from stilltrue.base.textfile import escape_controls
from stilltrue.cli import learn, printing, progress
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.gate.enabled import CONTRACT
from stilltrue.git import Checkout
from stilltrue.setup import claude_notes, contracts, doctor, init, install
from stilltrue.setup.claude_notes import Offer
from stilltrue.setup.edits import Change

_DRY_RUN = "say what would change, and change nothing"
_SHOWN_CHARACTERS = 70
_STYLES: dict[str, printing.Style] = {"ok": "good", "problem": "bad"}


def init_(parser: Parser) -> Run:
    parser.repeated("--host", "HOST", f"{', '.join(hosts.HOSTS)} (default: those in use)")
    parser.switch("--gate", "also write a starter contract, unless there is one")
    parser.switch("--import-claude", "import Claude Code's notes on this project, without asking")
    parser.switch("--dry-run", _DRY_RUN)
    parser.json()

    def run(args: Args) -> None:
        checkout = Checkout.find(os.curdir)
        if args.gate and contracts.exists(checkout):
            printing.say(f"{CONTRACT} is already there, and stays as it is.")
        with progress.shown("Setting up"):
            result = init.run(checkout, args.host or (), gate=args.gate, dry_run=args.dry_run)
        if args.import_claude and not result.offers:
            printing.say("Nothing to import: Claude Code has no new notes on this project, or memory is off.")
        if args.import_claude and not args.dry_run:
            result = result._replace(offers=claude_notes.accept(checkout, result.offers))
        if args.json:
            _print_document(result)
            return
        _print_result(result, args.dry_run)
        if any(offer.status == "proposed" for offer in result.offers):
            if args.dry_run or not (sys.stdin.isatty() and sys.stderr.isatty()):
                printing.say("To import the proposed notes, run init again with --import-claude.")
            elif printing.agrees("Import the proposed notes?"):
                _print_offers(claude_notes.accept(checkout, result.offers))
        learn.offer(checkout.root, may_ask=not args.dry_run)

    return run


def uninstall_(parser: Parser) -> Run:
    parser.repeated("--host", "HOST", f"{', '.join(hosts.HOSTS)} (default: all)")
    parser.switch("--dry-run", _DRY_RUN)
    parser.json()
    parser.epilog = "Memories and the contract stay."

    def run(args: Args) -> None:
        chosen = hosts.named(args.host or list(hosts.HOSTS))
        checkout = Checkout.find(os.curdir)
        changes = install.uninstall(checkout, chosen, dry_run=args.dry_run)
        if contracts.exists(checkout):
            printing.say(f"{CONTRACT} stays, but a host that has no hooks is not held to it.")
        if args.json:
            printing.document(files=changes)
        else:
            _print_changes(changes, args.dry_run)

    return run


def doctor_(parser: Parser) -> Run:
    parser.json()

    def run(args: Args) -> int:
        with progress.shown("Checking"):
            checks = doctor.examine(Checkout.find(os.curdir))
        if args.json:
            printing.document(checks=checks)
        else:
            for name, status, text in checks:
                mark = printing.paint(f"{status:9}", _STYLES.get(status, "notice"))
                print(f"{name:10}{mark}{escape_controls(text)}")
        return any(check.status == "problem" for check in checks)

    return run


def _print_document(result: init.InitResult) -> None:
    printing.document(
        hosts=[{"host": host.name, "trust": host.trust} for host in result.hosts],
        files=result.changes,
        findings=result.findings,
        notes=[
            {"file": note.file, "line": note.line, "status": status, "citations": cites, "reason": reason}
            for note, cites, status, reason in result.offers
        ],
    )


def _print_result(result: init.InitResult, dry_run: bool) -> None:
    _print_changes(result.changes, dry_run)
    if Change(CONTRACT, "create") in result.changes and not dry_run:
        print(
            f"\nRead {CONTRACT} now: agents are held to it from their next tool call.\n"
            "To change it, edit it, and run 'stilltrue gate test' and 'stilltrue gate accept'."
        )
    print("\nA host skips hooks until it trusts them. Do this once, then run 'stilltrue doctor':")
    for host in result.hosts:
        print(f"  {host.name:9}{host.trust}")
    print("\nIn the instruction files:" if result.findings else "\nLint found nothing in instruction files.")
    printing.lines(f"  {each.path}:{each.line}: {each.message}" for each in result.findings)
    _print_offers(result.offers)


def _print_changes(changes: Sequence[Change], dry_run: bool) -> None:
    lines = (f"would {action} {path}" if dry_run else f"{action}d {path}" for path, action in changes)
    print("\n".join(map(escape_controls, lines)) or "No file needs changing.")


def _print_offers(offers: Sequence[Offer]) -> None:
    if offers:
        print("\nClaude Code's notes on this project:")
    for note, citations, status, reason in offers:
        backing = "personal" if note.personal else ", ".join(citations) or "uncited"
        detail = reason or f"{' '.join(note.text.split())[:_SHOWN_CHARACTERS]} ({backing})"
        print(escape_controls(f"  {status:9}{note.file}:{note.line}: {detail}"))
