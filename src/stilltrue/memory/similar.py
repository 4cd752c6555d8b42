"""Finds a memory's duplicates, near-duplicates and likely contradictions."""

import math
import re
from collections import Counter
from collections.abc import Container, Mapping
from functools import lru_cache
from itertools import islice

from stilltrue.citations import Checker
from stilltrue.citations.anchors import written as cite_of
from stilltrue.memory import tables, terms
from stilltrue.memory.drafts import Draft
from stilltrue.memory.record import Record
from stilltrue.memory.results import Similar
from stilltrue.memory.status import is_unmerged, resolve, versions_here
from stilltrue.memory.store import MemoryStore
from stilltrue.memory.tiers import Tiers

NEAR = 0.6
"""The share of their words that two near-duplicates have in common."""
MAX_REPORTED = 3
_MAX_SAME_TEXT = 5
_MAX_COMPARED = 20
_MAX_SEARCHES = 50
_ENDING = re.compile(r"(?<=...)(?:ing|ied|ies|ed|es|e|s|y)$")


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
            if (
                tables.sameness_key(version.content, version.anchors) == exact
                or set(map(cite_of, version.anchors)) == cites
                or {checker.check(anchor).cite for anchor in version.anchors} == cites
            ):
                return record
    return None


def find_similar(
    tiers: Tiers, checker: Checker, store: MemoryStore, written: Mapping[str, Draft]
) -> list[Similar]:
    """Return, for each memory that was just written, a few earlier ones that may repeat or contradict it."""
    near = _near_duplicates(store, written)
    later = set(written)
    found: list[Similar] = []
    for id, (content, _, _) in written.items():
        others = {other: Similar(id, other, "", "near-duplicate") for other in near.get(id, ())}
        if content.subject:
            for other in store.with_key(tables.subject_key(content), _MAX_COMPARED):
                # Notes that are imported together often share a heading, and that says nothing.
                if other not in written:
                    others.setdefault(other, Similar(id, other, "", "same subject"))
        records = filter(None, (store.get(other) for other in others if other not in later))
        standing = (record for record in records if record.versions[0].event.id not in record.withdrawn)
        shown = (record for record in standing if tiers.may_inject(record, content.session))
        shown = (record for record in shown if not is_unmerged(record, checker))
        most = MAX_REPORTED if len(written) == 1 else 1
        found += [others[each.id]._replace(text=_text_here(each, checker)) for each in islice(shown, most)]
        later.remove(id)
    return found


def near_duplicate_pairs(tiers: Tiers) -> list[Similar]:
    """Return the near-duplicates among all the memories that the acting agent may see."""
    stores = tiers.stores(notes=False)
    texts = {id: text for store in reversed(stores) for id, text in store.texts().items()}
    pairs = [(id, other) for id, others in alike(texts, texts).items() for other in others[:MAX_REPORTED]]
    ids = list({id for pair in pairs for id in pair})
    listed = {record.id for store in stores for record in store.records(ids) if tiers.is_listed(record, "")}
    shown = (pair for pair in pairs if listed.issuperset(pair))
    return [Similar(id, other, texts[other], "near-duplicate") for id, other in shown]


def _text_here(record: Record, checker: Checker) -> str:
    """Return the newest wording, leaving out those that wait for another branch."""
    return next(iter(versions_here(record, checker)), record.versions[0]).content.text


def _near_duplicates(store: MemoryStore, written: Mapping[str, Draft]) -> dict[str, list[str]]:
    if len(written) > _MAX_SEARCHES:
        earlier = store.texts()
    else:
        queries = (set(terms.of_text(draft.content.text)[:64]) for draft in written.values())
        earlier = store.texts([id for query in queries for id, _ in store.search(query, _MAX_COMPARED)])
    texts = {id: text for id, text in earlier.items() if id not in written}
    texts |= {id: draft.content.text for id, draft in written.items()}
    return alike(texts, written)


def alike(texts: Mapping[str, str], wanted: Container[str]) -> dict[str, list[str]]:
    """Return, for each wanted text, its near-duplicates among the texts before it."""
    words = {id: frozenset(map(_stem, terms.of_text(text) or text.split())) for id, text in texts.items()}
    counts = Counter(word for each in words.values() for word in each)

    # Two sets that overlap this much must share one of their rarest words, so only those are indexed.
    holders: dict[str, list[str]] = {}
    near = {}
    for id, own in words.items():
        may_differ = len(own) - math.ceil(NEAR * len(own))
        rarest = sorted(own, key=lambda word: (counts[word], word))[: may_differ + 1]
        if id in wanted:
            others = dict.fromkeys(o for word in rarest for o in holders.get(word, [])[-_MAX_COMPARED:])
            near[id] = list(islice((o for o in others if _overlap(own, words[o]) >= NEAR), _MAX_COMPARED))
        for word in rarest:
            holders.setdefault(word, []).append(id)
    return near


def _overlap(one: frozenset[str], other: frozenset[str]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared)


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    return _ENDING.sub("", word)
