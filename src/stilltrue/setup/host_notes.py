"""Imports or declines the notes that hosts have saved on a project.

Each stands alone, so one that is refused does not hold back the rest.
"""

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from functools import partial

from stilltrue import repository
from stilltrue.errors import InputError
from stilltrue.git import Checkout
from stilltrue.memory import likeness
from stilltrue.memory.api import Memories
from stilltrue.memory.results import NearDuplicateError, Written
from stilltrue.memory.tiers import Tiers
from stilltrue.notes import offers, reading
from stilltrue.notes.offers import Offer


def find(checkout: Checkout, *, again: Collection[str] = ()) -> list[Offer]:
    """Return the notes to offer, with those that were declined or skipped of the hosts in `again`."""
    with repository.open(checkout.root, agent="") as opened:
        return offers.find(repository.workspace_of(opened), again=again)


def as_personal(checkout: Checkout, offer: Offer) -> Offer:
    """Return an offer as one of a preference, which is never shared."""
    if offer.status != "proposed" or offer.note.personal:
        return offer
    return offer._replace(note=reading.as_personal(checkout, offer.note), citations=())


def as_shared(offer: Offer) -> Offer:
    """Return an offer as one that the user lets the team see. A personal note stays personal."""
    return offer._replace(note=offer.note._replace(unsure=False))


def is_unsure(offer: Offer) -> bool:
    return offer.status == "proposed" and offer.note.unsure


def with_choices(
    checkout: Checkout, offered: Sequence[Offer], personal: Collection[str], shared: Collection[str]
) -> list[Offer]:
    """Return the offers, with those that are named as FILE or FILE:LINE made personal, or else shared."""
    names = [{each.note.file, f"{each.note.file}:{each.note.line}"} for each in offered]
    if unknown := sorted({*personal, *shared}.difference(*names)):
        raise InputError(f"no new note is at {unknown[0]}; give FILE or FILE:LINE as 'stilltrue notes' does")
    chosen = []
    for offer, its_names in zip(offered, names, strict=True):
        if not its_names.isdisjoint(personal):
            chosen.append(as_personal(checkout, offer))
        else:
            chosen.append(offer if its_names.isdisjoint(shared) else as_shared(offer))
    return chosen


def why_none(checkout: Checkout) -> str:
    """Return why no note is offered."""
    with repository.open(checkout.root, agent="") as opened:
        on, decided_by = Tiers.of(repository.workspace_of(opened)).switch()
    return "no host has new notes on this project" if on else f"memory is off, because of {decided_by}"


def accept(checkout: Checkout, offered: Sequence[Offer]) -> list[Offer]:
    """Import the notes, except the unsure ones, which stay proposed.

    A model wrote the notes, so they get its standing and not that of the person who imports them.
    """
    done: list[Offer] = []
    with ExitStack() as stack:
        # What was stored before a failure is recorded too.
        stack.callback(_settle, checkout, done)
        hosts = {offer.note.host for offer in offered}
        opened = {host: stack.enter_context(repository.open(checkout.root, agent=host)) for host in hosts}
        for offer in offered:
            is_due = offer.status == "proposed" and not offer.note.unsure
            done.append(_store(opened[offer.note.host].memory, offer) if is_due else offer)
    return done


def decline(checkout: Checkout, offered: Sequence[Offer]) -> list[Offer]:
    done = [offer._replace(status="declined") if offer.status == "proposed" else offer for offer in offered]
    _settle(checkout, done)
    return done


def _settle(checkout: Checkout, done: Sequence[Offer]) -> None:
    with repository.open(checkout.root, agent="") as opened:
        offers.settle(repository.workspace_of(opened), [each for each in done if each.status != "proposed"])


def _store(memory: Memories, offer: Offer) -> Offer:
    try:
        written = _write(memory, offer)
    except NearDuplicateError as error:
        return offer.skipped(f"memory {error.similar.other[:8]} says nearly the same")
    except InputError as error:
        return offer.skipped(str(error))
    if written.duplicate:
        offer = offer.skipped(f"memory {written.memory.id[:8]} says the same")
        return offer._replace(memory=written.memory.id)
    return offer._replace(status="imported", memory=written.memory.id)


def _write(memory: Memories, offer: Offer) -> Written:
    note = offer.note
    kind = "preference" if note.personal else "fact"
    remember = partial(memory.remember, note.text, cite=offer.citations, kind=kind, subject=note.subject)
    if offer.replaces:
        if (memory.get(offer.replaces).tier == "personal") == note.personal:
            return memory.revise(offer.replaces, note.text, cite=offer.citations, subject=note.subject)
        # Preferences are stored apart, so a note that has become one has to move.
        written = remember(keep_both=True)
        memory.forget(offer.replaces)
        return written
    try:
        return remember()
    except NearDuplicateError as error:
        if not note.item or _say_the_same(note.text, error.similar.text):
            raise
    return remember(keep_both=True)


def _say_the_same(text: str, other: str) -> bool:
    """Compare two texts without the context that they share, which does not make them alike."""
    return likeness.closeness(*likeness.without_shared_lead(text, other)) >= likeness.NEAR
