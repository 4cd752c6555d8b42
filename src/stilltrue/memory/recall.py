"""Recall: rank first, then check citations best first, and stop when enough memories hold."""

import heapq
from collections.abc import Collection, Iterable, Iterator, Sequence

from stilltrue.base import clock, globs
from stilltrue.errors import InputError
from stilltrue.memory import display, lifetime, read_counts, terms
from stilltrue.memory.model import Memory, Recalled
from stilltrue.memory.record import Record
from stilltrue.memory.standing import memory
from stilltrue.memory.store import Store
from stilltrue.memory.tiers import Tiers

MAX_QUERY_CHARACTERS = 20_000
MAX_TERMS = 200
REVIEWED_WEIGHT = 2.0
TRUST = {"promoted": 1.0, "repository": 1.0, "personal": 0.95, "session": 0.9}
_FIRST_PAGE = 32

Found = tuple[Store, Record, Memory]


def recall(
    tiers: Tiers, query: str, k: int, paths: Sequence[str], budget: int | None, session: str
) -> Recalled:
    if len(query) > MAX_QUERY_CHARACTERS:
        raise InputError(f"the query is over the limit of {MAX_QUERY_CHARACTERS} characters; shorten it")
    if k < 1 or (budget is not None and budget < 1):
        raise InputError("k and the budget must be at least 1")
    now = clock.now()
    served: list[Found] = []
    withheld: list[Memory] = []
    with tiers.workspace.citations.checker() as checker:
        for store, id in _ranked(tiers, query, paths, session):
            record = store.get(id)
            if not record or not tiers.is_listed(record, session):
                continue
            if len(withheld) == k and record.is_expired(store.days, now):
                continue
            found = memory(store, record, checker, now)
            if is_scoped_away(found, paths):
                continue
            if found.served:
                served.append((store, record, found))
            elif len(withheld) < k and is_reportable(record, found):
                withheld.append(found)
            if len(served) == k:
                break
    lifetime.keep_session(tiers, session, now)
    return serve(tiers, served, withheld, budget, now)


def is_scoped_away(found: Memory, paths: Collection[str]) -> bool:
    """Whether it has a scope, and neither that nor its citations take in one of the paths in play."""
    if not paths or not found.scope:
        return False
    return not globs.any_overlap([*found.scope, *(citation.path for citation in found.citations)], paths)


def is_reportable(record: Record, found: Memory) -> bool:
    """Text that nobody here has vouched for does not reach a model, not even as withheld."""
    if found.status == "withdrawn":
        return False
    return any(record.trusts(version) for version in record.versions if version.content.text == found.text)


def serve(
    tiers: Tiers, served: Sequence[Found], withheld: Sequence[Memory], budget: int | None, now: float
) -> Recalled:
    """Fit the result to the budget, and renew what is left in it."""
    fitting = _within(budget, [*(found for _, _, found in served), *withheld])
    kept = [each for each in served if each[2].id in fitting]
    read_counts.add(tiers.workspace.checkout.state_folder, len(kept), len(withheld))
    expires = renew(kept, now)
    return Recalled(
        tuple(found._replace(expires=expires[found.id]) for _, _, found in kept),
        tuple(found for found in withheld if found.id in fitting),
        len(served) + len(withheld) - len(fitting),
    )


def renew(used: Sequence[Found], now: float) -> dict[str, str | None]:
    """Returns when each of them now expires."""
    expires = {}
    for store in {store for store, _, _ in used}:
        for record in lifetime.renew(store, [record for at, record, _ in used if at == store], now):
            until = record.expires(store.days)
            expires[record.id] = None if until is None else clock.iso(until)
    return expires


def _within(budget: int | None, memories: Iterable[Memory]) -> set[str]:
    """A memory is never cut short. One that does not fit makes room for shorter ones after it."""
    if budget is None:
        return {found.id for found in memories}
    fitting = set()
    for found in memories:
        if (cost := display.tokens(found)) <= budget:
            budget -= cost
            fitting.add(found.id)
    return fitting


def _ranked(tiers: Tiers, query: str, paths: Sequence[str], session: str) -> Iterator[tuple[Store, str]]:
    from stilltrue.memory import semantic

    words = terms.of_query(query)[:MAX_TERMS]
    wanted = [*words, *sorted(terms.names_in(query))[:MAX_TERMS]]
    stores = tiers.stores(notes=bool(session))
    meaning = semantic.meaning_of(query, tiers) if words and stores else None
    rankings = []
    for store in stores:
        boosted = {*store.citing(paths), *store.covering(paths)}
        hits = meaning.rank(store, wanted, boosted) if meaning else _by_words(store, wanted, boosted)
        rankings.append(_comparable(store, hits, set(words) if len(stores) > 1 and not meaning else None))
        if store.tier == "promoted":
            weighed = (
                (s * (REVIEWED_WEIGHT if tiers.facts.reviewed.get(id) else 1), store, id)
                for s, _, id in rankings[-1]
            )
            rankings[-1] = iter(sorted(weighed, key=lambda hit: -hit[0]))
    return ((store, id) for _, store, id in heapq.merge(*rankings, key=lambda hit: -hit[0]))


def _by_words(store: Store, wanted: Sequence[str], boosted: set[str]) -> Iterator[tuple[str, float]]:
    given: set[str] = set()
    most = _FIRST_PAGE
    while True:
        hits = store.search(wanted, most, boosted)
        yield from (hit for hit in hits if hit[0] not in given)
        if len(hits) < most:
            return
        given.update(id for id, _ in hits)
        most *= 16


def _comparable(
    store: Store, hits: Iterable[tuple[str, float]], words: set[str] | None
) -> Iterator[tuple[float, Store, str]]:
    """BM25 scores depend on the size of a store, so scale them by how much its best hit matches."""
    scale = None if words else 1.0
    for id, score in hits:
        if scale is None:
            scale = (1 + store.matched(id, words or ())) / score
        yield score * scale * TRUST[store.tier], store, id
