"""Decides which of the hosts' notes to offer as memories, and which memory a rewritten note replaces."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from stilltrue import screen
from stilltrue.base.words import plural
from stilltrue.errors import InputError
from stilltrue.git import Checkout
from stilltrue.memory import drafts, likeness, tables
from stilltrue.memory.record import Content, Record
from stilltrue.memory.tiers import Tiers
from stilltrue.notes import ledger, places, reading
from stilltrue.notes.ledger import Entry
from stilltrue.notes.proposer import Proposer
from stilltrue.notes.reading import Note
from stilltrue.workspace import Workspace

_IN_ORDER = 0.6
"""A note that keeps this share of another's words in their order is a rewording, however few they are."""


class Offer(NamedTuple):
    note: Note
    key: str
    """The note's key, which outlasts the text that a skipped note loses."""
    citations: tuple[str, ...] = ()
    status: Literal["proposed", "imported", "declined", "skipped"] = "proposed"
    reason: str = ""
    """Why it was skipped."""
    replaces: str = ""
    """The id of the memory that has an earlier wording of the note."""
    memory: str = ""
    """The id of the memory that has the note, once there is one."""

    def skipped(self, reason: str) -> "Offer":
        """Its text may be a secret, and is not shown."""
        note = self.note._replace(text="", subject="", item=None)
        return Offer(note, self.key, status="skipped", reason=screen.mask(reason))


def find(workspace: Workspace, *, again: Collection[str] = (), cite: bool = True) -> list[Offer]:
    """Return the notes that nobody has decided on, and those declined of the hosts in `again`.

    Nothing is written. Without `cite` no citations are proposed, which saves parsing any code.
    """
    tiers, checkout = Tiers.of(workspace), workspace.checkout
    notes = _current(workspace)
    if not notes:
        return []
    entries = ledger.load(checkout)
    undecided = [
        note
        for note in notes
        if note.key not in entries or (note.host in again and not entries[note.key].memory)
    ]
    new = [note for note in undecided if not _holding(tiers, note)]
    earlier = _earlier_wordings(tiers, notes, new, entries)
    with workspace.citations.checker() as checker:
        proposer = Proposer(checkout, checker)
        return [_offer(checkout, note, earlier.get(note.key), proposer, cite) for note in new]


def waiting(workspace: Workspace) -> list[Note]:
    """Return the new and changed notes that could be imported."""
    return [offer.note for offer in find(workspace, cite=False) if offer.status == "proposed"]


def summary(notes: Sequence[Note]) -> str:
    hosts = " and ".join(dict.fromkeys(places.TITLES[note.host] for note in notes))
    return f"{plural(len(notes), 'new or changed note')} on this project from {hosts}"


def settle(workspace: Workspace, decided: Iterable[Offer]) -> list[Note]:
    """Record these decisions, and the notes that are memories already, so that none is offered again.

    Return the notes that are left. No code or history is read, so some may turn out to be skipped.
    """
    tiers, checkout = Tiers.of(workspace), workspace.checkout
    notes = _current(workspace)
    before = ledger.load(checkout)
    entries, after = dict(before), _predecessors(notes)
    for offer in decided:
        if offer.status == "imported" and offer.replaces:
            entries = {key: entry for key, entry in entries.items() if entry.memory != offer.replaces}
        entries[offer.key] = Entry(offer.note.host, offer.note.file, after.get(offer.key, ""), offer.memory)
    for note in notes:
        if entry := entries.get(note.key):
            entries[note.key] = entry._replace(file=note.file, after=after[note.key])
        elif record := _holding(tiers, note):
            entries[note.key] = Entry(note.host, note.file, after[note.key], record.id)
    if entries != before:
        ledger.save(checkout, entries)
    return [note for note in notes if note.key not in entries]


def _current(workspace: Workspace) -> list[Note]:
    checkout = workspace.checkout
    found = places.find(checkout) if Tiers.of(workspace).switch().on else []
    return [note for place in found for note in reading.read(checkout, place)]


def _offer(checkout: Checkout, note: Note, earlier: Record | None, proposer: Proposer, cite: bool) -> Offer:
    key = note.key
    if earlier and earlier.content.kind == "preference" and not note.personal:
        # What was kept from the team stays so, however its host rewords it.
        note = reading.as_personal(checkout, note)
    offer = Offer(note, key, replaces=earlier.id if earlier else "")
    try:
        drafts.checked(Content(note.text, subject=note.subject), cited=False)
    except InputError as error:
        return offer.skipped(str(error))
    if earlier and _was_reworded(earlier, note.host):
        return offer.skipped(f"it rewrites memory {earlier.id[:8]}, which someone has revised since")
    if note.personal:
        return offer
    if reason := proposer.gone(note.text):
        return offer.skipped(reason)
    return offer._replace(citations=proposer.citations(note.text)) if cite else offer


def _was_reworded(record: Record, host: str) -> bool:
    """Return whether the wording in force is not one that was imported from the host."""
    first = next(each for each in record.all_versions() if each.content.text == record.content.text)
    return len({each.content.text for each in record.all_versions()}) > 1 and first.origin.agent != host


def _records(tiers: Tiers, text: str) -> Iterator[Record]:
    """Yield the memories that have this text, or had it before a revision."""
    for store in tiers.stores(notes=False):
        yield from store.records(store.with_key(tables.text_key(Content(text))))


def _holding(tiers: Tiers, note: Note) -> Record | None:
    texts = dict.fromkeys((note.text, note.text.removeprefix(note.added)))
    return next((record for text in texts for record in _records(tiers, text)), None)


def _predecessors(notes: Sequence[Note]) -> dict[str, str]:
    last: dict[tuple[str, str], str] = {}
    found: dict[str, str] = {}
    for note in notes:
        found.setdefault(note.key, last.get((note.host, note.file), ""))
        last[note.host, note.file] = note.key
    return found


def _earlier_wordings(
    tiers: Tiers, notes: Sequence[Note], new: Sequence[Note], entries: Mapping[str, Entry]
) -> dict[str, Record]:
    """Pair new notes, by key, with the memories of notes that their host no longer has.

    A pair has much the same words, stands at the same place in the same file, or else is much alike.
    """
    after, texts = _predecessors(notes), {note.text for note in notes}
    kept = {entry.memory for key, entry in entries.items() if key in after}
    dropped = {
        key: record
        for key, entry in entries.items()
        if entry.memory and entry.memory not in kept and (record := _stored(tiers, entry.memory))
    }
    pairs: dict[str, Record] = {}
    scored = [
        (_likeness(note, record), note.key, key)
        for note in new
        for key, record in dropped.items()
        if entries[key].host == note.host
    ]
    became: dict[str, str] = {}
    for score, note_key, key in sorted(scored, reverse=True):
        if score >= _IN_ORDER and note_key not in pairs and key in dropped:
            pairs[note_key], became[key] = dropped.pop(key), note_key
    for note in new:
        for key, record in dropped.items():
            host, file, follows, _ = entries[key]
            is_in_place = (host, file, became.get(follows, follows)) == (
                note.host,
                note.file,
                after[note.key],
            )
            is_same_topic = record.content.subject == note.subject or (note.line == 1 and not follows)
            if note.key not in pairs and is_in_place and is_same_topic:
                pairs[note.key], became[key] = dropped.pop(key), note.key
                break
    # A note that has moved too is known only by its name, or by its words in any order.
    left = [(note, key) for note in new if note.key not in pairs for key in dropped]
    loose = [(_closeness(n, dropped[key]), n.key, key) for n, key in left if entries[key].host == n.host]
    for score, note_key, key in sorted(loose, reverse=True):
        if score >= likeness.NEAR and note_key not in pairs and key in dropped:
            pairs[note_key] = dropped.pop(key)
    for note in new:
        if note.key not in pairs and (record := _copy_without_context(tiers, note, texts, pairs.values())):
            pairs[note.key] = record
    return pairs


def _stored(tiers: Tiers, id: str) -> Record | None:
    return next(filter(None, (store.get(id) for store in tiers.written_stores(notes=False))), None)


def _likeness(note: Note, record: Record) -> float:
    old, new = _own_words(record, note).lower().split(), note.words.lower().split()
    matcher = SequenceMatcher(None, old, new, autojunk=False)
    return matcher.ratio() if matcher.quick_ratio() >= _IN_ORDER else 0


def _closeness(note: Note, record: Record) -> float:
    is_whole_file = note.line == 1 and not note.item
    if is_whole_file and note.subject and note.subject == record.content.subject:
        return 1
    return likeness.closeness(note.words, _own_words(record, note))


def _own_words(record: Record, note: Note) -> str:
    """Return a memory's text without its headings, since all the items of a list start with the same."""
    text, subject = record.content.text, record.content.subject
    if (context := note.text.partition(note.words)[0]) and text.startswith(context):
        return text.removeprefix(context)
    if text.startswith(reading.ONLY_IN):
        text = text.partition(": ")[2]
    return (subject and text.partition(f"{subject}: ")[2]) or text


def _copy_without_context(
    tiers: Tiers, note: Note, texts: Collection[str], taken: Iterable[Record]
) -> Record | None:
    """Return a memory that has the note's words without their context, or with its box the other way."""
    taken_ids = {record.id for record in taken}
    for wording in note.item.other_wordings if note.item else ():
        for record in _records(tiers, wording):
            is_copy = (record.content.text, record.content.subject) == (wording, note.subject)
            if is_copy and wording not in texts and record.id not in taken_ids:
                return record
    return None
