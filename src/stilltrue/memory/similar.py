"""Near-duplicates and likely contradictions of memories that were just written."""

import math
import re
from collections import Counter
from collections.abc import Container, Iterator, Mapping
from functools import lru_cache
from itertools import islice

from stilltrue.citations import Anchor, Checker, CodeAnchor
from stilltrue.memory import tables, terms
from stilltrue.memory.drafts import Draft
from stilltrue.memory.model import Similar
from stilltrue.memory.standing import standing
from stilltrue.memory.store import Store
from stilltrue.memory.tiers import Tiers

NEAR = 0.6
"""The share of their words that two near-duplicates have in common."""
MAX_REPORTED = 3
_MAX_COMPARED = 20
_MAX_SEARCHES = 50
_MAX_CHECKED = 200
_ENDING = re.compile(r"(?<=...)(?:ing|ied|ies|ed|es|e|s|y)$")


def find(tiers: Tiers, checker: Checker, store: Store, written: Mapping[str, Draft]) -> list[Similar]:
    """For each written memory, a few that came before it."""
    near = _near_duplicates(store, written)
    later = set(written)
    found: list[Similar] = []
    for id, (content, anchors, _) in written.items():
        others = {other: Similar(id, other, "", "near-duplicate") for other in near.get(id, ())}
        # Notes that are imported together often share a heading, and that says nothing.
        for other in store.with_key(tables.subject_key(content), _MAX_COMPARED) if content.subject else ():
            if other not in written:
                others.setdefault(other, Similar(id, other, "", "same subject"))
        for anchor in anchors:
            for other in (
                *store.citing_the_same(anchor, _MAX_COMPARED),
                *(_shifted(checker, store, anchor) if len(written) == 1 else ()),
            ):
                others.setdefault(other, Similar(id, other, "", "same code"))
        records = (store.get(other) for other in others if other not in later)
        shown = (
            record
            for record in filter(None, records)
            if tiers.may_inject(record, content.session)
            and record.versions[0].event.id not in record.withdrawn
        )
        most = MAX_REPORTED if len(written) == 1 else 1
        found += [others[record.id]._replace(text=record.content.text) for record in islice(shown, most)]
        later.remove(id)
    return found


def _shifted(checker: Checker, store: Store, anchor: Anchor) -> Iterator[str]:
    """The memories whose citations overlap this one now, although their file has changed."""
    if isinstance(anchor, CodeAnchor) and anchor.kind != "file":
        for record in store.records(store.citing([anchor.path])[-_MAX_CHECKED:]):
            found = standing(record, checker)
            for old, now in zip(found.version.anchors, found.citations, strict=True):
                in_file = (
                    old.kind in ("lines", "symbol") and now.path == anchor.path and now.status != "missing"
                )
                if in_file and (now.start or 0) <= anchor.end and anchor.start <= (now.end or 0):
                    yield record.id


def _near_duplicates(store: Store, written: Mapping[str, Draft]) -> dict[str, list[str]]:
    if len(written) > _MAX_SEARCHES:
        earlier = store.texts()
    else:
        searches = (
            store.search(set(terms.of_query(d.content.text)[:64]), _MAX_COMPARED) for d in written.values()
        )
        earlier = store.texts([id for hits in searches for id, _ in hits])
    texts = {id: text for id, text in earlier.items() if id not in written}
    texts |= {id: draft.content.text for id, draft in written.items()}
    return alike(texts, written)


def alike(texts: Mapping[str, str], wanted: Container[str]) -> dict[str, list[str]]:
    """For each wanted text, its near-duplicates among those before it."""
    words = {id: frozenset(map(_stem, terms.of_query(text) or text.split())) for id, text in texts.items()}
    counts = Counter(word for each in words.values() for word in each)

    # Two sets that overlap this much must share one of their rarest words, so only those are indexed.
    holders: dict[str, list[str]] = {}
    near = {}
    for id, own in words.items():
        rarest = sorted(own, key=lambda word: (counts[word], word))[
            : len(own) - math.ceil(NEAR * len(own)) + 1
        ]
        if id in wanted:
            candidates = dict.fromkeys(
                other for word in rarest for other in holders.get(word, [])[-_MAX_COMPARED:]
            )
            near[id] = list(islice((o for o in candidates if _overlap(own, words[o]) >= NEAR), _MAX_COMPARED))
        for word in rarest:
            holders.setdefault(word, []).append(id)
    return near


def _overlap(one: frozenset[str], other: frozenset[str]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared)


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    return _ENDING.sub("", word)
