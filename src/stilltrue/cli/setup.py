"""Defines the commands that connect agents to memory, disconnect them, and check the connection."""

import os
from collections.abc import Sequence
from itertools import groupby

from stilltrue import hosts
from stilltrue.base.textfile import escape_controls
from stilltrue.base.words import plural
from stilltrue.cli import learn, printing, progress
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.cli.contracts import offer_upgrade, print_reading, reading_fields
from stilltrue.config import REPOSITORY_FILE as CONFIG
from stilltrue.errors import InputError
from stilltrue.gate.enabled import CONTRACT
from stilltrue.git import Checkout, places
from stilltrue.notes.offers import Offer
from stilltrue.notes.places import TITLES
from stilltrue.setup import contracts, doctor, host_notes, init, install
from stilltrue.setup.checks import Proposal
from stilltrue.setup.edits import Change
from stilltrue.setup.scopes import Project, User
from stilltrue.sharing import unread

_DRY_RUN = "say what would change, and change nothing"
_SHARE_QUESTION = (
    f"Read it and turn sharing on? That sets 'share.auto' in {CONFIG}, "
    "and hooks then send this clone's memories and tasks there too."
)
_NOTES_QUESTION = (
    "Import these notes? The shared ones go to your team whenever memory is synced. "
    "Answer c to choose for each. [y/N]"
)
_IMPORT_ADVICE = (
    "To import them, run 'stilltrue notes --import', or init with --import-notes or --import-claude. "
    "To keep one from your team, give 'stilltrue notes' --personal FILE:LINE."
)
_UNSURE_QUESTION = "The unsure ones are not in English, and may be about you. Share them with your team too?"
_UNSURE_ADVICE = (
    "A note that is not in English may be about you. Run 'stilltrue notes' to choose, "
    "or 'stilltrue notes --import' with --team or --personal FILE[:LINE]."
)
_DECLINED = "They will not be offered again. 'stilltrue notes --all' still shows them."
_STYLES: dict[str, printing.Style] = {"ok": "good", "problem": "bad"}


def init_(parser: Parser) -> Run:
    parser.repeated("--host", "HOST", f"{', '.join(hosts.HOSTS)} (default: those in use)")
    parser.switch("--user", "connect your own agents in all your repositories, and commit nothing")
    parser.switch("--gate", "also write a starter contract for this project, or offer to upgrade yours")
    sharing = parser.add_mutually_exclusive_group()
    sharing.add_argument("--share", action="store_true", help="read the remote's memory, and turn sharing on")
    sharing.add_argument("--no-share", action="store_true", help="stop saying that the remote has memory")
    parser.switch("--checks", "add the proposed checks to the config, without asking")
    parser.switch("--import-notes", "import the hosts' new notes on this project, without asking")
    parser.switch("--import-claude", "import Claude Code's notes on this project, without asking")
    parser.switch("--dry-run", _DRY_RUN)
    parser.json()

    def run(args: Args) -> None:
        if args.user:
            _init_user(args)
            return
        checkout = Checkout.find(os.curdir)
        with progress.shown("Setting up"):
            result = init.run(
                checkout, args.host or (), gate=args.gate, share=args.share, dry_run=args.dry_run
            )
        changes = list(result.changes)
        with init.accepting_starter(checkout, result, dry_run=args.dry_run):
            if not args.json:
                _print_result(result, args.dry_run)
            # The team's memory comes first, so that notes which it already has are not offered.
            sharing = _offer_sharing(checkout, result, args, changes)
            checks = _offer_checks(checkout, result.checks, args, changes)
            if len(changes) > len(result.changes) and contracts.is_pinned(checkout):
                printing.say(f"The gate pins 'checks' and 'share' in {CONFIG}; run 'stilltrue gate accept'.")
        has_contract = args.gate and not result.starter
        upgrade = (
            offer_upgrade(checkout, is_asking=_is_asking(args), as_json=args.json) if has_contract else None
        )
        offers = _offer_notes(checkout, args)
        if args.json:
            printing.document(
                hosts=[{"host": host.name, "trust": host.trust} for host in result.hosts],
                files=changes,
                contract=reading_fields(result.starter),
                upgrade=upgrade,
                findings=result.findings,
                sharing=sharing,
                checks=checks,
                notes=_note_rows(offers),
                learn=learn.offered_command(checkout.root),
            )
        else:
            learn.offer(checkout.root, may_ask=not args.dry_run)

    return run


def _init_user(args: Args) -> None:
    for name in ("gate", "share", "no_share", "checks", "import_notes", "import_claude"):
        if getattr(args, name):
            raise InputError(
                f"--{name.replace('_', '-')} concerns one repository; run it there without --user"
            )
    chosen, changes = init.run_for_user(args.host or (), dry_run=args.dry_run)
    if args.json:
        printing.document(hosts=[{"host": h.name, "trust": h.user_trust} for h in chosen], files=changes)
        return
    _print_changes(changes, args.dry_run)
    print("\nDo this once, then run 'stilltrue doctor' in a repository where an agent has worked:")
    printing.lines(f"  {host.name:8} {host.user_trust}" for host in chosen)


def notes_(parser: Parser) -> Run:
    answers = parser.add_mutually_exclusive_group()
    answers.add_argument("--import", dest="accept", action="store_true", help="import them, without asking")
    answers.add_argument("--decline", action="store_true", help="do not offer these again")
    parser.repeated("--personal", "FILE[:LINE]", "make these notes preferences, which are never shared")
    parser.repeated("--team", "FILE[:LINE]", "share these notes, which are listed as unsure")
    parser.switch("--all", "include the notes that were declined or skipped before")
    parser.json()
    parser.epilog = (
        "It reads the notes of Claude Code, Gemini CLI and Codex on this project, and changes none."
    )

    def run(args: Args) -> None:
        checkout = places.project(os.curdir)
        with progress.shown("Reading"):
            offers = host_notes.find(checkout, again=TITLES if args.all else ())
        offers = host_notes.with_choices(checkout, offers, args.personal or (), args.team or ())
        if args.decline:
            offers = host_notes.decline(checkout, offers)
        if not args.json:
            _print_offers(offers)
        if args.accept:
            offers = _import_notes(checkout, offers, args.json)
        if args.json:
            printing.document(notes=_note_rows(offers))
        elif not offers:
            printing.say(f"Nothing to import: {host_notes.why_none(checkout)}.")
        elif args.decline:
            printing.say(_DECLINED)
        elif not args.accept:
            _ask_about_notes(checkout, offers, printing.can_ask())

    return run


def uninstall_(parser: Parser) -> Run:
    parser.repeated("--host", "HOST", f"{', '.join(hosts.HOSTS)} (default: all)")
    parser.switch("--user", "undo 'init --user', and leave every repository as it is")
    parser.switch("--dry-run", _DRY_RUN)
    parser.json()
    parser.epilog = "Memories and the contract stay."

    def run(args: Args) -> None:
        chosen = hosts.named(args.host or list(hosts.HOSTS))
        checkout = None if args.user else Checkout.find(os.curdir)
        changes = install.uninstall(Project(checkout) if checkout else User(), chosen, dry_run=args.dry_run)
        if checkout and contracts.exists(checkout):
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
            checks = doctor.examine(places.project(os.curdir))
        if args.json:
            printing.document(checks=checks)
        else:
            for name, status, text in checks:
                mark = printing.paint(f"{status:9}", _STYLES.get(status, "notice"))
                print(f"{name:9} {mark}{escape_controls(text)}")
        return any(check.status == "problem" for check in checks)

    return run


def _is_asking(args: Args) -> bool:
    return not (args.dry_run or args.json) and printing.can_ask()


def _offer_sharing(
    checkout: Checkout, result: init.InitResult, args: Args, changes: list[Change]
) -> dict[str, object]:
    """Offer to share, add what that changes to `changes`, and return the outcome for `--json`."""
    agreed, declined = args.share, args.no_share
    if result.unread and not (agreed or declined or args.json):
        printing.lines(("", f"{result.unread}."))
        if result.is_sharing:
            printing.say(
                f"Sharing is on, so the next session reads it. To do so now, run '{unread.COMMAND}'."
            )
        elif _is_asking(args):
            agreed = printing.agrees(_SHARE_QUESTION)
            declined = agreed is False
        else:
            printing.say(
                f"To read it, run '{unread.COMMAND}'. To turn sharing on too, run init with --share."
            )
    status, pulled = "on" if result.is_sharing else "proposed" if result.unread else "off", 0
    if agreed:
        _note_changes(init.turn_sharing_on(checkout, dry_run=args.dry_run), changes, args)
    if agreed and not args.dry_run:
        with progress.shown("Pulling"):
            status, pulled = "on", init.pull(checkout)
        printing.say(
            f"Pulled {plural(pulled, 'event')}. Hooks now sync at the start and end of each session."
        )
    elif declined and not args.dry_run:
        init.decline_sharing(checkout)
        status = "on" if result.is_sharing else "declined"
        printing.say(f"This clone will not be reminded. '{unread.COMMAND}' reads shared memory at any time.")
    return {
        "status": status,
        "unread": "" if agreed and not args.dry_run else result.unread,
        "pulled": pulled,
    }


def _offer_checks(
    checkout: Checkout, proposed: Sequence[Proposal], args: Args, changes: list[Change]
) -> list[dict[str, object]]:
    """Offer the checks, add what that changes to `changes`, and return their rows for `--json`."""
    if not proposed:
        if args.checks:
            printing.say("Found no check to add in the project's scripts and CI.")
        return []
    if not args.json:
        print("\nChecks that a task could require. None has been run:")
        printing.lines(f"  {name:7} {command}  (from {source})" for name, command, source in proposed)
    agreed = args.checks or (_is_asking(args) and printing.agrees(f"Add them to {CONFIG}?"))
    if agreed:
        _note_changes(init.add_checks(checkout, proposed, dry_run=args.dry_run), changes, args)
    elif not args.json and not _is_asking(args):
        printing.say("To add them, run init with --checks.")
    status = "added" if agreed and not args.dry_run else "proposed"
    return [{**each._asdict(), "status": status} for each in proposed]


def _note_changes(new: Sequence[Change], changes: list[Change], args: Args) -> None:
    """Report the config's change once, however many answers add to it."""
    unseen = [change for change in new if change.path not in dict(changes)]
    changes += unseen
    if unseen and not args.json:
        _print_changes(unseen, args.dry_run)


def _offer_notes(checkout: Checkout, args: Args) -> list[Offer]:
    with progress.shown("Reading notes"):
        offers = host_notes.find(checkout, again=["claude"] if args.import_claude else ())
    chosen = [
        each for each in offers if args.import_notes or (args.import_claude and each.note.host == "claude")
    ]
    if (args.import_claude or args.import_notes) and not chosen:
        why = "Claude Code has no new notes on this project" if offers else host_notes.why_none(checkout)
        printing.say(f"Nothing to import: {why}.")
    others = [each for each in offers if each not in chosen]
    if not args.json:
        _print_offers(chosen)
    if chosen and not args.dry_run:
        chosen = _import_notes(checkout, chosen, args.json)
    if others and not args.json:
        _print_offers(others)
        if not args.dry_run:
            _ask_about_notes(checkout, others, _is_asking(args))
        elif any(each.status == "proposed" for each in others):
            printing.say(_IMPORT_ADVICE)
    return chosen + others


def _ask_about_notes(checkout: Checkout, offers: Sequence[Offer], is_asking: bool) -> None:
    if not any(offer.status == "proposed" for offer in offers):
        # Those that were skipped have now been seen.
        host_notes.decline(checkout, offers)
    elif not is_asking:
        printing.say(_IMPORT_ADVICE)
    elif (answer := printing.answer(_NOTES_QUESTION)) in ("y", "yes"):
        if any(map(host_notes.is_unsure, offers)) and printing.agrees(_UNSURE_QUESTION):
            offers = [host_notes.as_shared(offer) for offer in offers]
        _import_notes(checkout, offers)
    elif answer == "c":
        _import_notes(checkout, _chosen_one_by_one(checkout, offers))
    elif answer in ("", "n", "no"):
        host_notes.decline(checkout, offers)
        printing.say(_DECLINED)
    else:
        printing.say("Nothing was imported. 'stilltrue notes' offers them again.")


def _chosen_one_by_one(checkout: Checkout, offers: Sequence[Offer]) -> list[Offer]:
    """Return the notes that the user has decided on. The others are offered again."""
    decided = [offer for offer in offers if offer.status != "proposed"]
    for offer in (offer for offer in offers if offer.status == "proposed"):
        printing.say(_detail(offer))
        shared = "" if offer.note.personal else "[s]hared, "
        answer = printing.answer(f"Import it? As {shared}[p]ersonal, [n]o, [l]ater")
        if answer is None:
            break
        if answer in ("s", "shared") and shared:
            decided.append(host_notes.as_shared(offer))
        elif answer in ("p", "personal"):
            decided.append(host_notes.as_personal(checkout, offer))
        elif answer in ("n", "no"):
            decided.append(offer._replace(status="declined"))
    return decided


def _import_notes(checkout: Checkout, shown: Sequence[Offer], as_json: bool = False) -> list[Offer]:
    """Import notes that have been listed, and say only what the list did not."""
    done = host_notes.accept(checkout, shown)
    if done and not as_json:
        imported = [each.note for each in done if each.status == "imported"]
        personal = sum(note.personal for note in imported)
        shared = len(imported) - personal
        print(f"Imported {plural(len(imported), 'note')}: {shared} shared, {personal} personal.")
        refused = (each for each, was in zip(done, shown, strict=True) if each.reason != was.reason)
        printing.lines(map(_row, refused))
    if unsure := sum(map(host_notes.is_unsure, done)):
        printing.say(f"Left {plural(unsure, 'unsure note')}. {_UNSURE_ADVICE}")
    return done


def _note_rows(offers: Sequence[Offer]) -> list[dict[str, object]]:
    return [
        {
            "host": offer.note.host,
            "file": offer.note.file,
            "line": offer.note.line,
            "text": offer.note.text,
            "personal": offer.note.personal,
            "unsure": offer.note.unsure,
            "status": offer.status,
            "citations": offer.citations,
            "replaces": offer.replaces,
            "reason": offer.reason,
        }
        for offer in offers
    ]


def _print_result(result: init.InitResult, dry_run: bool) -> None:
    _print_changes(result.changes, dry_run)
    if result.starter:
        print_reading(result.starter)
    if result.starter and not dry_run:
        print(
            f"\nRead {CONTRACT} now: agents are held to it from their next tool call.\n"
            "To change it, edit it, and run 'stilltrue gate test' and 'stilltrue gate accept'."
        )
    print("\nA host skips hooks until it trusts them. Do this once, then run 'stilltrue doctor':")
    for host in result.hosts:
        print(f"  {host.name:8} {host.trust}")
    print("\nIn the instruction files:" if result.findings else "\nLint found nothing in instruction files.")
    printing.lines(f"  {each.path}:{each.line}: {each.message}" for each in result.findings)


def _print_changes(changes: Sequence[Change], dry_run: bool) -> None:
    lines = (f"would {action} {path}" if dry_run else f"{action}d {path}" for path, action in changes)
    print("\n".join(map(escape_controls, lines)) or "No file needs changing.")


def _print_offers(offers: Sequence[Offer]) -> None:
    for host, own in groupby(offers, lambda offer: offer.note.host):
        print(f"\n{TITLES[host]}'s notes on this project:")
        printing.lines(map(_row, own))


def _row(offer: Offer) -> str:
    """Start with where a note would go, which the user has to see before it does."""
    place = "personal" if offer.note.personal else "unsure" if offer.note.unsure else "shared"
    label = place if offer.status == "proposed" else offer.status
    return f"  {label:9}{offer.note.file}:{offer.note.line}: {_detail(offer)}"


def _detail(offer: Offer) -> str:
    """Show a note whole, since the user is asked to vouch for it."""
    backing = ", ".join(offer.citations) or "uncited"
    if offer.replaces:
        backing += f"; replaces {offer.replaces[:8]}"
    return offer.reason or f"{' '.join(offer.note.text.split())} ({backing})"
