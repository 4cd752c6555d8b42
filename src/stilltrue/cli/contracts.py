"""Shows what `init --gate` took from the project, and defines `gate upgrade`."""

import json
import os
from collections.abc import Iterator, Sequence

from stilltrue.base import fields
from stilltrue.base.words import plural
from stilltrue.cli import printing, progress
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.errors import InputError
from stilltrue.gate.enabled import CONTRACT
from stilltrue.git import Checkout, places
from stilltrue.setup import upgrade
from stilltrue.setup.project_rules import Reading
from stilltrue.setup.project_rules.choosing import COVERED, LEFT_OUT, PERSONAL, TAKEN, Found

_MOST_SHOWN = 12
_LONGEST = 70
_TEAMMATES = (
    "Before you commit it, teammates and hooks need this release of stilltrue: "
    "an older one denies every call under a contract with a key that it does not know."
)
_ACCEPTING = "'stilltrue gate accept' pins it. Until then, both versions apply, and the stricter wins."


def upgrade_(parser: Parser) -> Run:
    parser.switch("--write", "write the new contract, without asking")
    parser.json()
    parser.epilog = "Your own rules, tests and comments stay. Afterwards, run 'stilltrue gate accept'."

    def run(args: Args) -> None:
        checkout = places.project(os.curdir)
        with progress.shown("Reading"):
            offer = upgrade.offer(checkout)
        is_asking = not args.json and printing.can_ask()
        outcome = _settle(checkout, offer, agreed=args.write, is_asking=is_asking, as_json=args.json)
        if args.json:
            printing.document(**outcome)
        elif not offer:
            printing.say("The contract has a 'guards' key already, so there is nothing to offer.")

    return run


def offer_upgrade(checkout: Checkout, *, is_asking: bool, as_json: bool) -> dict[str, object]:
    """Make the offer for `init`, which a broken contract does not stop. Returns the outcome for `--json`."""
    offer = None
    try:
        with progress.shown("Reading"):
            offer = upgrade.offer(checkout)
    except InputError as error:
        printing.say(str(error))
    if not offer:
        printing.say(f"{CONTRACT} is already there, and stays as it is.")
    return _settle(checkout, offer, agreed=False, is_asking=is_asking, as_json=as_json)


def reading_fields(reading: Reading | None) -> dict[str, object] | None:
    return fields.as_object(tasks=reading.tasks, found=reading.found) if reading else None


def print_reading(reading: Reading) -> None:
    if not reading.tasks and not reading.found:
        return
    print("\nWhat the contract makes of this project:")
    for file in reading.tasks:
        more = f", and {file.untried} more that were not tried" if file.untried else ""
        total = plural(file.allowed + len(file.stopped), "task")
        printing.lines([f"  {file.path}: {file.allowed} of {total} allowed, with no rule needed{more}"])
        printing.lines(_some([f"    {decision:9}{task}: {why}" for task, decision, why in file.stopped]))
    for source in dict.fromkeys(each.source for each in reading.found):
        printing.lines(_source_lines(source, [each for each in reading.found if each.source == source]))
    if reading.personal:
        print("The rules marked 'yours' stay out of the contract. 'stilltrue gate rules' lists them.")


def _source_lines(source: str, found: Sequence[Found]) -> Iterator[str]:
    covered = sum(each.outcome == COVERED for each in found)
    yield f"  {source}: {covered} of {len(found)} covered already" if covered else f"  {source}:"
    for each in found:
        if each.outcome in (TAKEN, PERSONAL):
            label = "yours" if each.outcome == PERSONAL else each.decision
            yield f"    {label:9}{each.action} {each.rule}".rstrip()
    left_out = [each for each in found if each.outcome == LEFT_OUT]
    # A restriction that did not carry over matters most.
    left_out.sort(key=lambda each: each.decision == "allow")
    yield from _some([f"    left out {_described(each)}{each.why}" for each in left_out])


def _described(found: Found) -> str:
    text = found.written if len(found.written) <= _LONGEST else f"{found.written[:_LONGEST]}…"
    under = "" if found.decision == "allow" else f" (under {found.decision})"
    return f"{text}{under}: " if text else ""


def _some(lines: list[str]) -> list[str]:
    more = [f"    and {len(lines) - _MOST_SHOWN} more, which --json lists"] if lines[_MOST_SHOWN:] else []
    return lines[:_MOST_SHOWN] + more


def _settle(
    checkout: Checkout, offer: upgrade.Offer | None, *, agreed: bool, is_asking: bool, as_json: bool
) -> dict[str, object]:
    """Show an offer, write it if a person agrees, and return the outcome for `--json`."""
    if not offer:
        return {"status": "none", "diff": []}
    if not as_json:
        _print_offer(offer)
    printing.say(_TEAMMATES)
    if not agreed and not offer.failing and is_asking and upgrade.may_write(checkout):
        agreed = bool(printing.agrees("Write this contract?"))
    if agreed:
        upgrade.write(checkout, offer)
        printing.say(f"Wrote {CONTRACT}. {_ACCEPTING}")
    elif offer.failing:
        printing.say("It cannot be written until its tests pass. Correct them, and run this again.")
    else:
        printing.say("It stays as it is until a person runs 'stilltrue gate upgrade --write'.")
    return fields.as_object(
        status="written" if agreed else "proposed",
        diff=offer.diff,
        note=offer.note,
        failing=offer.failing,
        idle_rules=offer.idle,
        contract=reading_fields(offer.after),
    )


def _print_offer(offer: upgrade.Offer) -> None:
    printing.lines(offer.diff)
    print_reading(offer.after)
    printing.lines(each.message for each in offer.idle)
    for each in offer.failing:
        call = f"{each.action} {json.dumps(each.arguments, ensure_ascii=False)}"
        printing.lines([f"{each.where}: {call}: expects {each.expect}, but {each.verdict.reason}"])
    if offer.note:
        printing.say(offer.note)
