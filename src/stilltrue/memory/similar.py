"""Finds a memory's duplicates, near-duplicates and likely contradictions."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from stilltrue.citations import Checker
from stilltrue.citations.anchors import written as cite_of
from stilltrue.memory import tables, terms
from stilltrue.memory.drafts import Draft
from stilltrue.memory.likeness import MAX_COMPARED, alike, unless_apart
from stilltrue.memory.model import Memory
from stilltrue.memory.record import Content, Record
from stilltrue.memory.relations import Found, Relations, are_disjoint
from stilltrue.memory.results import Similar, Why
from stilltrue.memory.status import resolve
from stilltrue.memory.store import MemoryStore, links
from stilltrue.memory.tiers import Tiers

MAX_REPORTED = 3
_MAX_SAME_TEXT = 5
_MAX_SEARCHES = 50
_KEPT_FOR = 250
"""The memories that were compared are kept for so many new ones."""


def find_same(
    tiers: Tiers, checker: Checker, store: MemoryStore, draft: Draft, *, ever: bool
) -> Record | None:
    """Return a memory with the draft's text and citations, even if the cited code has moved or changed.

    With `ever`, every version counts, and not only the one that applies here.
    """
    text, exact = tables.text_key(draft.content), tables.sameness_key(draft.content, draft.anchors)
    ids = store.with_key(text, _MAX_SAME_TEXT)
    if len(ids) == _MAX_SAME_TEXT:
        ids += store.with_key(exact)
    cites = set(map(cite_of, draft.anchors))
    for record in filter(tiers.is_visible if ever else tiers.is_listed, store.records(ids)):
        versions = record.all_versions() if ever else [resolve(record, checker).version]
        for version in versions:
            # In review mode, another's memory must not stand in the way of writing one's own.
            if tables.text_key(version.content) != text or (store.review and not record.is_own(version)):
                continue
            if are_disjoint(version.content.scope, draft.content.scope):
                continue
            if (
                tables.sameness_key(version.content, version.anchors) == exact
                or set(map(cite_of, version.anchors)) == cites
                or {checker.check(anchor).cite for anchor in version.anchors} == cites
            ):
                return record
    return None


def find_similar(
    tiers: Tiers, checker: Checker, store: MemoryStore, written: Mapping[str, Content]
) -> tuple[list[Similar], list[Similar]]:
    """Return, for each memory just written to a store, a few earlier ones that may repeat or contradict it.

    The second list has those that plainly say all that the new one does.
    """
    facts = [each for each in tiers.stores() if each.tier == "promoted" and store.tier == "repository"]
    compared = [*facts, store]
    near = {each.tier: _near_duplicates(each, written) for each in compared}
    if len(written) > _MAX_SEARCHES:
        # An earlier memory is always read, since its code may have moved.
        cited = {id: paths for id, paths in store.files_by_memory().items() if id in written}
        near[store.tier] = unless_apart(near[store.tier], cited)
    every = tiers.stores()
    views: dict[str, Relations] = {}
    later, most = set(written), MAX_REPORTED if len(written) == 1 else 1
    found: list[Similar] = []
    repeated: list[Similar] = []
    for done, (id, content) in enumerate(written.items()):
        others: list[tuple[MemoryStore, str, Why]] = [
            (each, other, "near-duplicate") for each in compared for other in near[each.tier][id]
        ]
        if content.subject:
            key = tables.subject_key(content)
            same = ((each, other) for each in compared for other in each.with_key(key, MAX_COMPARED))
            # Notes that are imported together often share a heading, and that says nothing.
            others += [(each, other, "same subject") for each, other in same if other not in written]
        if done % _KEPT_FOR == 0:
            views.clear()
        if content.session not in views:
            views[content.session] = Relations(tiers, checker, content.session)
        relations = views[content.session]
        is_worth_checking = others or links(every, store, id, content.text)
        if is_worth_checking and (new := relations.check(store, id)):
            stand_ins = [each for each in relations.stand_ins(new) if each[0] in compared]
            stand_ins.sort(key=relations.rank, reverse=True)
            like: dict[str, Similar] = {}
            for other, why in _likely(relations, new, stand_ins, others):
                if other.id not in later and other.id not in like:
                    like[other.id] = _similar(tiers, id, other, why)
                    if len(like) == most:
                        break
            found += like.values()
            whole = (
                each for _, _, each in stand_ins if each.id not in later and _loses_nothing(each, new[2])
            )
            repeated += [_similar(tiers, id, each, "near-duplicate") for each in islice(whole, 1)]
        later.remove(id)
    return found, repeated


def neighbours(store: MemoryStore, contents: Sequence[Content]) -> set[str]:
    """Return the stored memories that `find_same` and `find_similar` may check, when these are written."""
    unwritten = {f"new {at}": content for at, content in enumerate(contents)}
    found = {id for ids in _near_duplicates(store, unwritten).values() for id in ids}
    with store.journal.reading():
        for content in contents:
            found.update(store.with_key(tables.text_key(content)))
            found.update(row[0] for row in store.sharing(tables.topics_of(content.text), ""))
            if content.subject:
                found.update(store.with_key(tables.subject_key(content), MAX_COMPARED))
    return found - unwritten.keys()


def _likely(
    relations: Relations, new: Found, stand_ins: list[Found], others: list[tuple[MemoryStore, str, Why]]
) -> Iterator[tuple[Memory, Why]]:
    """Yield what a new memory clashes with, then what it repeats, and then what it only resembles."""
    yield from ((each, "clash") for _, _, each in relations.rivals(new, or_stale=True))
    yield from ((each, "near-duplicate") for _, _, each in stand_ins)
    for store, id, why in others:
        other = relations.check(store, id)
        if other and (why == "same subject" or not relations.are_distinct(new[2], other[2])):
            yield other[2], why


def _loses_nothing(kept: Memory, new: Memory) -> bool:
    """Return whether refusing a repeat would lose none of its citations, its reason or its strength."""
    is_as_strong = new.kind in ("fact", kept.kind) or kept.kind == "constraint"
    is_as_lasting = kept.status != "expired" and (kept.pinned or not new.pinned)
    is_as_backed = bool(kept.citations or not new.citations) and new.reason in kept.reason
    return is_as_strong and is_as_lasting and is_as_backed


def _similar(tiers: Tiers, id: str, other: Memory, why: Why) -> Similar:
    """Return a likeness. An agent is not given the words of a stale memory."""
    is_held = tiers.workspace.agent and any(each.status in ("changed", "missing") for each in other.citations)
    text = "stale; look it up by its id to see it beside its change" if is_held else other.text
    return Similar(id, other.id, text, why)


def _near_duplicates(store: MemoryStore, written: Mapping[str, Content]) -> dict[str, list[str]]:
    if len(written) > _MAX_SEARCHES:
        earlier = store.texts()
    else:
        queries = (set(terms.of_text(content.text)[:64]) for content in written.values())
        earlier = store.texts([id for query in queries for id, _ in store.search(query, MAX_COMPARED)])
    texts = {id: text for id, text in earlier.items() if id not in written}
    texts |= {id: content.text for id, content in written.items()}
    return alike(texts, written)
