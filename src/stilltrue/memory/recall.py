"""Recalls memories: ranks them, checks their citations best first, and stops when enough of them hold."""

import heapq
from collections.abc import Collection, Iterable, Iterator, Sequence

from stilltrue.base import clock, globs
from stilltrue.errors import InputError
from stilltrue.memory import display, lifetime, read_counts, terms
from stilltrue.memory.model import Memory, Recalled
from stilltrue.memory.record import Record
from stilltrue.memory.status import to_memory
from stilltrue.memory.store import MemoryStore
from stilltrue.memory.tiers import Tiers

MAX_QUERY_CHARACTERS = 20_000
MAX_TERMS = 200
REVIEWED_WEIGHT = 2.0
TRUST = {"promoted": 1.0, "repository": 1.0, "personal": 0.95, "session": 0.9}
_FIRST_PAGE = 32

Found = tuple[MemoryStore, Record, Memory]


def recall(
    tiers: Tiers, query: str, k: int, paths: Sequence[str], budget: int | None, session: str
) -> Recalled:
    if len(query) > MAX_QUERY_CHARACTERS:
        raise InputError(f"the query is over the limit of {MAX_QUERY_CHARACTERS} characters; shorten it")
    if k < 1 or (budget is not None and budget < 1):
        raise InputError("k and the budget must be at least 1")
    from stilltrue.memory.relations import Relations  # Hooks import this module, and never recall.

    now = clock.now()
    served: dict[str, Found] = {}
    withheld: list[Memory] = []
    unmerged = 0
    stale = None
    with tiers.workspace.citations.checker() as checker:
        relations = Relations(tiers, checker, session)
        for store, id in _ranked(tiers, query, paths, session):
            if len(withheld) == k and not stale:
                from stilltrue.memory.known_stale import KnownStale  # Most recalls meet few that are stale.

                stale = KnownStale(checker, query)
            if stale and stale.has(store, id):
                continue
            record = store.get(id)
            if not record or not tiers.is_listed(record, session):
                continue
            if len(withheld) == k and record.is_expired(store.days, now):
                continue
            found = to_memory(store, record, checker, now, diffs=len(withheld) < k)
            if is_out_of_scope(found, paths):
                continue
            if found.served:
                if best := relations.one_wording((store, record, found), served):
                    served[best[2].id] = best
            elif found.status == "unmerged":
                unmerged += 1
            elif len(withheld) < k and is_reportable(record, found):
                withheld.append(found)
            elif stale:
                stale.add(store, record)
            if len(served) == k:
                break
        if stale:
            stale.save()
    lifetime.renew_session_notes(tiers, session, now)
    return serve(tiers, list(served.values()), withheld, budget, now)._replace(unmerged=unmerged)


def is_out_of_scope(found: Memory, paths: Collection[str]) -> bool:
    """Return whether a memory has a scope, and neither that nor its citations cover one of the paths."""
    if not paths or not found.scope:
        return False
    return not globs.any_overlap([*found.scope, *(citation.path for citation in found.citations)], paths)


def is_reportable(record: Record, found: Memory) -> bool:
    """Return whether a memory may reach a model even as withheld. Untrusted text may not."""
    if found.status in ("withdrawn", "unmerged"):
        return False
    return any(record.trusts(version) for version in record.versions if version.content.text == found.text)


def serve(
    tiers: Tiers, served: Sequence[Found], withheld: Sequence[Memory], budget: int | None, now: float
) -> Recalled:
    """Fit the result to the budget, and renew what is left in it."""
    fitting = _ids_within_budget(budget, [*(found for _, _, found in served), *withheld])
    kept = [(store, record, found) for store, record, found in served if found.id in fitting]
    read_counts.add(tiers.workspace.checkout.state_folder, len(kept), len(withheld))
    expires = renew(kept, now)
    return Recalled(
        tuple(found._replace(expires=expires[found.id]) for _, _, found in kept),
        tuple(found for found in withheld if found.id in fitting),
        len(served) + len(withheld) - len(fitting),
    )


def renew(used: Sequence[Found], now: float) -> dict[str, str | None]:
    """Renew the memories that were used, and return when each of them expires."""
    expires = {}
    for store in {store for store, _, _ in used}:
        for record in lifetime.renew(store, [record for owner, record, _ in used if owner == store], now):
            until = record.expires(store.days)
            expires[record.id] = None if until is None else clock.iso(until)
    return expires


def _ids_within_budget(budget: int | None, memories: Iterable[Memory]) -> set[str]:
    """Choose whole memories that fit the budget. One that is too long leaves room for shorter ones."""
    if budget is None:
        return {found.id for found in memories}
    fitting = set()
    for found in memories:
        if (cost := display.tokens(found)) <= budget:
            budget -= cost
            fitting.add(found.id)
    return fitting


def _ranked(
    tiers: Tiers, query: str, paths: Sequence[str], session: str
) -> Iterator[tuple[MemoryStore, str]]:
    """Yield the matches of all tiers, best first."""
    from stilltrue.memory import function_words, semantic  # Hooks import this module, and never rank.

    words = function_words.query_terms(query)[:MAX_TERMS]
    wanted = [*words, *sorted(terms.names_in(query))[:MAX_TERMS]]
    stores = tiers.stores(notes=bool(session))
    embedding = semantic.embed_query(query, tiers) if words and stores else None
    rankings = []
    for store in stores:
        boosted = {*store.citing(paths), *store.covering(paths)}
        hits = embedding.rank(store, wanted, boosted) if embedding else _by_words(store, wanted, boosted)
        ranking = _comparable(store, hits, set(words) if len(stores) > 1 and not embedding else None)
        if store.tier == "promoted":
            weights = {id: REVIEWED_WEIGHT for id, reviewed in tiers.facts.reviewed.items() if reviewed}
            weighed = ((score * weights.get(id, 1), store, id) for score, _, id in ranking)
            ranking = iter(sorted(weighed, key=lambda hit: -hit[0]))
        rankings.append(ranking)
    return ((store, id) for _, store, id in heapq.merge(*rankings, key=lambda hit: -hit[0]))


def _by_words(store: MemoryStore, wanted: Sequence[str], boosted: set[str]) -> Iterator[tuple[str, float]]:
    """Yield a store's matches, best first. Larger pages are fetched only if the first is used up."""
    given: set[str] = set()
    page = _FIRST_PAGE
    while True:
        hits = store.search(wanted, page, boosted)
        yield from (hit for hit in hits if hit[0] not in given)
        if len(hits) < page:
            return
        given.update(id for id, _ in hits)
        page *= 16


def _comparable(
    store: MemoryStore, hits: Iterable[tuple[str, float]], words: set[str] | None
) -> Iterator[tuple[float, MemoryStore, str]]:
    """Scale a store's scores by how well its best hit matches, since BM25 depends on a store's size."""
    scale = None if words else 1.0
    for id, score in hits:
        if scale is None:
            scale = (1 + store.matched(id, words or ())) / score
        yield score * scale * TRUST[store.tier], store, id
