"""Filling a pack: with the brief, with memories, and with instruction files."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TYPE_CHECKING
from zlib import crc32

from stilltrue.base import globs
from stilltrue.context import entries
from stilltrue.context.pack import STALE, Item, Pack
from stilltrue.memory import Memory
from stilltrue.memory.candidates import MAX_LEADS, RECENT, Candidate, Candidates
from stilltrue.memory.matching import Prompt

if TYPE_CHECKING:
    from stilltrue.instructions import Instruction

_MISFITS = 3
"""After this many memories in a row have not fitted, the rest are counted and not checked."""


def brief(
    pack: Pack,
    leads: Candidates,
    files: Sequence["Instruction"],
    query: str,
    paths: Sequence[str],
    add_task: Callable[[Pack], None] | None,
    whole: bool = False,
) -> None:
    """Constraints, the task, instruction files, and the memories about the query and paths.

    With neither, or if the brief is for a `whole` window, it is not narrowed to them, and has what lasts.
    """
    matches = leads.matching(Prompt.of(query)) if whole else leads.answering(query)
    relevant = [*matches, *(lead for path in paths for lead in leads.at(path))]
    within = () if whole else paths
    if whole or not (query or paths):
        relevant += leads.lasting()
    constraints(pack, leads, paths, within)
    if add_task:
        add_task(pack)
    rules(pack, files, share=0.5 if relevant else 1)
    memories(pack, leads, relevant, within)
    others = leads.stored() - pack.unread - sum(each.is_memory for each in (*pack.items, *pack.left_out))
    if others > 0:
        pack.note = (
            f"{others} other {'memory is' if others == 1 else 'memories are'} stored; recall searches all.\n"
        )


def constraints(
    pack: Pack, leads: Candidates, paths: Collection[str] = (), within: Collection[str] = ()
) -> None:
    """Those for paths that are not in play get half of the remaining room, as a touch brings them too."""
    every = leads.constraints()
    found = (leads.follow(lead, within) for lead in every[:MAX_LEADS])
    elsewhere = []
    for each in sorted(filter(None, found), key=lambda each: (bool(each.scope), not each.reviewed)):
        if each.kind == "constraint" and (entry := item(each, every[0].why)):
            if each.scope and not globs.any_overlap(each.scope, paths):
                elsewhere.append(entry._replace(can_wait=True))
            else:
                _add(pack, entry)
    spared = pack.room // 2
    for entry in elsewhere:
        pack.add(entry, sparing=spared)
    pack.left_out += (Item("constraint", lead.id, lead.why) for lead in every[MAX_LEADS:])


def memories(pack: Pack, leads: Candidates, found: Sequence[Candidate], paths: Collection[str] = ()) -> None:
    misfits, unread, lapsed = 0, set(), []
    for lead in found:
        if misfits >= _MISFITS:
            if not pack.knows(Item("memory", lead.id)):
                unread.add(lead.id)
        elif each := leads.follow(lead, paths):
            if each.status == "expired":
                lapsed.append((each, lead.why))
            else:
                misfits = 0 if add(pack, each, lead.why) else misfits + 1
    pack.unread += len(unread)
    for each, why in lapsed:
        add(pack, each, why)


def item(found: Memory, reason: str) -> Item | None:
    """A memory that holds or has lapsed, a constraint that is in doubt, or the id of any other stale one."""
    if found.status == "expired":
        return Item("lapsed", found.id, f"has lapsed, and {reason}", entries.memory(found), "lapsed")
    if found.kind == "constraint" and not found.served and found.status != "unreviewed":
        return Item("constraint", found.id, reason, entries.memory(found), STALE)
    if not found.served:
        return Item("stale", found.id, reason, state=STALE) if found.stale else None
    kind = "constraint" if found.kind == "constraint" else "memory"
    wording = f"{crc32(ascii((kind, found.text, found.reason)).encode()):x}"
    return Item(kind, found.id, reason, entries.memory(found), wording)


def add(pack: Pack, found: Memory, reason: str) -> bool:
    """False if there was no room."""
    entry = item(found, reason)
    return not entry or _add(pack, entry)


def rules(pack: Pack, files: Iterable["Instruction"], share: float) -> None:
    """Name each file, and show in full as many as fit in a share of the room, the most specific first."""
    unsent = [each for each in files if not pack.has(Item("rule", each.path))]
    # What an agent may choose to read ranks after what it must.
    unsent.sort(key=lambda each: not each.text)
    room = int(pack.room * share)
    spared, spare = pack.room - room, room - sum(len(entries.pointer(each)) for each in unsent if each.text)
    for each in unsent:
        text = entries.pointer(each)
        if each.text and len(each.text) < 2 * room and len(whole := entries.rule(each)) - len(text) <= spare:
            spare, text = spare - len(whole) + len(text), whole
        pack.add(Item("rule", each.path, each.why, text), sparing=0 if each.text else spared)


def settle(leads: Candidates, items: Sequence[Item]) -> None:
    """Count and renew what was delivered. A memory that went only for being recent is not renewed."""
    served = [each for each in items if each.is_served]
    leads.used(
        [each.name for each in served],
        [each.name for each in items if each.state == STALE or each.kind == "lapsed"],
        unrenewed={each.name for each in served if each.reason == RECENT},
    )


def _add(pack: Pack, entry: Item) -> bool:
    """One that could never fit is named, or it would never be heard of."""
    if pack.could_hold(entry):
        return pack.add(entry)
    pack.add(Item("long", entry.name, entry.reason, state="long"))
    return True
