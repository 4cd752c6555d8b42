"""Importing Claude Code's notes. Each stands alone: one that is refused does not hold back the rest."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from typing import Literal, NamedTuple

from stilltrue import repository, screen
from stilltrue.citations import Citations
from stilltrue.errors import InputError
from stilltrue.git import Checkout
from stilltrue.memory import drafts, similar
from stilltrue.memory.model import NearDuplicateError, Written
from stilltrue.memory.record import Content
from stilltrue.setup import claudenotes
from stilltrue.setup.claudenotes import Note
from stilltrue.setup.proposals import Proposer

# A model wrote the notes, so they get an agent's standing and not that of the person who imports them.
_AGENT = "claude"


class Offer(NamedTuple):
    note: Note
    citations: tuple[str, ...] = ()
    status: Literal["proposed", "imported", "skipped"] = "proposed"
    reason: str = ""
    """Why it was skipped."""


def offers(checkout: Checkout) -> list[Offer]:
    """The notes that are not memories yet, with the citations that each would get."""
    if not (folder := claudenotes.folder(checkout)):
        return []
    with repository.open(checkout.root, agent="") as opened:
        if not opened.memory.status().enabled:
            return []
        memories = opened.memory.list()
    known = {memory.text for memory in memories}
    notes = list(claudenotes.read(folder))
    texts = {note.text for note in notes}
    copies = {(each.text, each.subject): each.id for each in memories if each.text not in texts}
    offered = []
    with closing(Citations(checkout)) as citations, citations.checker() as checker:
        proposer = Proposer(checkout, checker)
        for note in notes:
            copy = _take_copy(note, copies)
            if copy or note.text not in known:
                offered.append(_offer(note._replace(replaces=copy), proposer))
    return offered


def accept(checkout: Checkout, offered: Sequence[Offer]) -> list[Offer]:
    with repository.open(checkout.root, agent=_AGENT) as opened:
        return [_store(opened, offer) if offer.status == "proposed" else offer for offer in offered]


def _take_copy(note: Note, copies: dict[tuple[str, str], str]) -> str:
    for wording in note.item.other_wordings if note.item else ():
        if id := copies.pop((wording, note.subject[: drafts.MAX_NAME_CHARACTERS]), ""):
            return id
    return ""


def _offer(note: Note, proposer: Proposer) -> Offer:
    note = note._replace(subject=note.subject[: drafts.MAX_NAME_CHARACTERS])
    try:
        drafts.checked(Content(note.text, subject=note.subject), cited=False)
        return Offer(note, () if note.personal else proposer.citations(note.text))
    except InputError as error:
        return _skipped(note, str(error))


def _store(opened: repository.Repository, offer: Offer) -> Offer:
    note = offer.note
    try:
        written = _write(opened, offer)
    except NearDuplicateError as error:
        return _skipped(note, f"memory {error.similar.other[:8]} says nearly the same")
    except InputError as error:
        return _skipped(note, str(error))
    if written.duplicate:
        return _skipped(note, f"memory {written.memory.id[:8]} says the same")
    return offer._replace(status="imported")


def _write(opened: repository.Repository, offer: Offer) -> Written:
    note = offer.note
    if note.replaces:
        return opened.memory.revise(note.replaces, note.text)
    kind = "preference" if note.personal else "fact"
    remember = partial(
        opened.memory.remember, note.text, cite=offer.citations, kind=kind, subject=note.subject
    )
    try:
        return remember()
    except NearDuplicateError as error:
        if not note.item or _say_the_same(note.text, error.similar.text):
            raise
    return remember(keep_both=True)


def _say_the_same(text: str, other: str) -> bool:
    """The items of a list start with the same context, which does not make them alike."""
    while ": " in text and other.startswith(lead := text.partition(": ")[0] + ": "):
        text, other = text.removeprefix(lead), other.removeprefix(lead)
    return bool(similar.alike({"other": other, "new": text}, {"new"})["new"])


def _skipped(note: Note, reason: str) -> Offer:
    """Its text may be a secret, and is not shown."""
    return Offer(note._replace(text="", subject="", item=None), (), "skipped", screen.mask(reason))
