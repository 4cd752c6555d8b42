"""Finds memories to offer unasked. Finding one is cheap, and only verifying it reads its record and code."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain, zip_longest
from typing import TYPE_CHECKING

from stilltrue.base import budget, clock
from stilltrue.base.records import NamedTuple
from stilltrue.citations import Checker
from stilltrue.citations.anchors import CodeAnchor, evidence_paths, places
from stilltrue.memory import lifetime, read_counts, recall, tables, terms
from stilltrue.memory.last_checks import BRANCH, COMMIT, PATTERNS, Standing, Standings
from stilltrue.memory.model import Memory
from stilltrue.memory.record import Record
from stilltrue.memory.status import anchors_of, is_unmerged, to_memory
from stilltrue.memory.store import MemoryStore, links
from stilltrue.memory.tiers import Tiers

if TYPE_CHECKING:
    from stilltrue.memory.matching import Match
    from stilltrue.memory.prompts import Prompt
    from stilltrue.memory.relations import Relations

MAX_CANDIDATES = 200
MAX_MATCHES = 24
_MAX_UNCROWDED = 4
"""So few memories all fit in a pack, whatever their order."""
MAX_NAMESAKES = 8
_MAX_LASTING = {"check": 3, "decision": 6}
"""A brief has only the newest of these kinds. The rest come when the work leads to them."""
_COST_OF_VERIFYING = 5
"""This is what a memory costs when the results of its checks are cached."""
IS_CONSTRAINT = "is a constraint"

Basis = tuple[list[str], dict[str, str]]
"""What a memory's status depends on: the ids of its versions, and the content of each file under it."""


class Candidate(NamedTuple):
    store: MemoryStore
    id: str
    why: str
    moved_to: str = ""
    """If this is set, the candidate counts only if its code has moved to this file, or changed in it."""
    is_topical: bool = True
    """Whether the work at hand led to it, which is reason enough to bring up an expired memory."""


class Candidates:
    """Finds and verifies candidates in one view of the work tree. Each list has the best candidate first."""

    def __init__(self, tiers: Tiers, checker: Checker, session: str = "", *, asks_git: bool = True) -> None:
        self._tiers = tiers
        self._checker = checker
        self._session = session
        self._asks_git = asks_git
        self._now = clock.now()
        self._verified: dict[str, recall.Found] = {}
        self._is_unmerged: dict[str, bool] = {}
        self._read_ahead: dict[tuple[str, str], Record] = {}
        self._is_linked: dict[str, bool] = {}
        self._places: dict[tuple[str, str], str] = {}
        self._standings = Standings(checker)
        self.tree = checker.tree
        self.postponed: dict[str, Candidate] = {}
        """The memories whose check was over a hook's budget. Nothing is known of them."""

    @cached_property
    def _stores(self) -> list[MemoryStore]:
        tiers = self._tiers
        return tiers.stores(notes=bool(self._session)) if tiers.switch().on else []

    def stored(self) -> int:
        """Count the memories of every tier but the session's."""
        return sum(store.size() for store in self._stores if store.tier != "session")

    def constraints(self) -> list[Candidate]:
        """Return the constraints, with the most trusted tier's first, and the oldest first in each tier."""
        found = ((store, self._merged(store, store.with_key("kind:constraint"))) for store in self._stores)
        return _varied([Candidate(store, id, IS_CONSTRAINT) for store, ids in found for id in reversed(ids)])

    def lasting(self) -> list[Candidate]:
        """Return what is worth knowing whatever the work is. The kinds take turns, so each gets room."""
        key, notes = tables.session_key(self._session), self._tiers.session
        shared = [store for store in self._stores if store is not notes]
        own = notes.with_key(key, MAX_MATCHES) if notes in self._stores else []
        pinnable = [store for store in shared if store.tier != "promoted"]
        groups = (
            [Candidate(notes, id, "is a note of this session") for id in own],
            [Candidate(s, id, "is pinned") for s in pinnable for id in self._first(s, s.pinned)],
            self._of_kind("preference"),
            *(self.best(self._of_kind(kind), most)[0] for kind, most in _MAX_LASTING.items()),
        )
        found = filter(None, chain.from_iterable(zip_longest(*groups)))
        return [candidate._replace(is_topical=False) for candidate in found]

    def every(self) -> list[Candidate]:
        found = (
            (store, self._merged(store, store.all_ids())) for store in self._stores if store.tier != "session"
        )
        return [Candidate(store, id, "is one of few", is_topical=False) for store, ids in found for id in ids]

    def matching(self, prompt: "Prompt") -> "list[Match]":
        """Return the memories that share anything with a prompt, the most telling first."""
        from stilltrue.memory.matching import matches

        found = matches(self._stores, prompt, promoted=self._tiers.facts.reviewed)
        shared = [each.id for each in found if each.store.tier == "repository"]
        here = set(self._merged(self._tiers.repository, shared))
        return [each for each in found if each.store.tier != "repository" or each.id in here]

    def best(self, ranked: Sequence[Candidate], most: int) -> tuple[list[Candidate], list[Candidate]]:
        """Return the candidates up to the first few that can be sent, and those after them.

        Repeats and stale memories take no place, but one that the window already has does.
        """
        if len(ranked) > most:
            taken: set[str] = set()
            for at, candidate in enumerate(ranked[:MAX_CANDIDATES]):
                if len(taken) == most:
                    if not taken.isdisjoint(self.postponed):
                        # If those turn out to be stale, the next ones will be wanted.
                        self.postponed |= {each.id: each for each in ranked[at:MAX_MATCHES]}
                    return list(ranked[:at]), list(ranked[at:])
                if place := self._place(candidate):
                    taken.add(place)
        return list(ranked[:MAX_CANDIDATES]), []

    def distinct(self, ranked: list[Candidate], most: int) -> list[Candidate]:
        """Put last what is much like a better candidate, unless that is a leader that cannot be sent."""
        if len(ranked) <= _MAX_UNCROWDED:
            return ranked
        unsendable = [each for each in self.best(ranked, most)[0] if not self._place(each)]
        return unsendable + _varied([each for each in ranked if each not in unsendable], most_alike=1)

    def cited_as(self, name: str) -> set[str]:
        """Return the cited paths whose last part is this file name."""
        return {path for store in self._stores for path in store.cited_as(name)}

    def answering(self, query: str) -> list[Candidate]:
        """Return the memories that match a query. As someone asked, one shared word is enough."""
        from stilltrue.memory import function_words

        wanted = [*function_words.query_terms(query), *terms.names_in(query)][: recall.MAX_TERMS]
        found = ((store, id) for store in self._stores for id in self._search(store, wanted))
        return _varied([Candidate(store, id, "matches the query") for store, id in found])

    def at(self, path: str, lines: Sequence[tuple[int, int]] = ()) -> list[Candidate]:
        """Return the memories that cite, cover or name a path, or cite a file that may have moved to it.

        Of too many, those are kept that were written nearest to these `lines`.
        """
        found, former_paths = [], self._checker.former_paths(path)
        for store in self._stores:
            citing = self._merged(store, store.citing([path]))
            found += [Candidate(store, id, f"cites {path}") for id in reversed(citing)]
            similar = store.citing_similar_files(path, self.tree.blob(path), MAX_CANDIDATES)
            similar += [(id, former) for former in former_paths for id in store.citing([former])]
            gone = {former for former in {former for _, former in similar} if not self.tree.exists(former)}
            found += [Candidate(store, id, f"cites {path}", path) for id, former in similar if former in gone]
            covering = self._merged(store, store.covering([path]))
            found += [Candidate(store, id, f"applies to {path}") for id in covering]
            found += [Candidate(store, id, f"names {path}") for id in self._merged(store, store.naming(path))]
        if lines and len(found) > MAX_CANDIDATES:
            self.read_ahead(found)
            records = self._read_ahead
            found.sort(key=lambda each: _distance(records.get((each.store.tier, each.id)), path, lines))
        return found[:MAX_CANDIDATES]

    def unchanged_in(self, path: str) -> dict[tuple[str, str], tuple[int, int]]:
        """Return by tier and id the lines of the memories that no change to the code can have made stale."""
        found = ((store.tier, store.unchanged_in(path, self.tree.blob(path))) for store in self._stores)
        return {(tier, id): lines for tier, each in found for id, lines in each.items()}

    def resting_on(self, path: str) -> list[Candidate]:
        """Return the memories whose evidence in a file may differ, or whose symbol may now be there."""
        found = []
        for store in self._stores:
            ids = self._merged(store, store.resting_on(path, self.tree.blob(path), MAX_CANDIDATES))
            found += [Candidate(store, id, f"rests on {path}", moved_to=path) for id in ids]
            found += [Candidate(store, id, f"cites {path}", moved_to=path) for id in self._moved(store, path)]
        return found[:MAX_CANDIDATES]

    def mentioning(self, command: Sequence[str]) -> list[tuple[Candidate, str]]:
        """Return the memories that mention a shell command, each with its text."""
        phrase, why = " ".join(terms.of_text(" ".join(command))), f"mentions `{' '.join(command)}`"
        found = self._with_text([phrase] if phrase else [])
        return [(Candidate(store, id, why), text) for store, id, text in found if _mentions(text, command)]

    def keyed(self, prefixes: Collection[str], why: str) -> list[tuple[Candidate, str, str]]:
        """Return the memories that have a key with one of these prefixes, each with that key and its text."""
        found = ((store, row) for store in self._stores for row in store.keyed(prefixes, 2 * MAX_MATCHES))
        return [(Candidate(store, id, why), key, text) for store, (id, key, text) in found]

    def quoting(self, errors: Collection[str]) -> list[Candidate]:
        """Return the memories that quote one of these error lines."""
        pieces = _quotations(errors)
        found = self._with_text(pieces.values())
        why = "quotes this error"
        return [Candidate(store, id, why) for store, id, text in found if _quotes(text, pieces)]

    def of(self, id: str, why: str) -> list[Candidate]:
        """Return a candidate with this id for each tier, since any of them may hold the memory."""
        return [Candidate(store, id, why) for store in self._stores]

    def starting_with(self, prefix: str) -> list[Candidate]:
        return [Candidate(store, id, "") for store in self._stores for id in store.starting_with(prefix)]

    def texts(self, ids: Collection[str]) -> dict[str, str]:
        """Return what these memories say, without verifying them."""
        return {id: text for store in self._stores for id, text in store.texts(ids).items()}

    def read_ahead(self, found: Sequence[Candidate]) -> None:
        """Read in one transaction the records of candidates that are all about to be verified."""
        for store in self._stores:
            records = store.records([each.id for each in found if each.store.tier == store.tier])
            self._read_ahead |= {(store.tier, record.id): record for record in records}

    def scopes(self, found: Sequence[Candidate]) -> dict[str, tuple[str, ...]]:
        """Return the scope of each of these that the agent may have, without verifying them."""
        self.read_ahead(found)
        records = filter(None, (self._read_ahead.get((each.store.tier, each.id)) for each in found))
        return {r.id: r.content.scope for r in records if self._tiers.may_inject(r, self._session)}

    def verify(self, candidate: Candidate, paths: Collection[str] = ()) -> Memory | None:
        """Check a candidate's citations. Return None if the agent may not have it, or it does not apply.

        It is None too if the check is over a hook's budget, and the memory is then among the `postponed`.
        """
        try:
            budget.spend(_COST_OF_VERIFYING)
            found = self._verify(candidate)
        except budget.Spent:
            self.postponed[candidate.id] = candidate
            return None
        if not found or recall.is_out_of_scope(found, paths):
            return None
        return None if candidate.moved_to and candidate.moved_to not in _files_now(found) else found

    def _verify(self, candidate: Candidate) -> Memory | None:
        record = self._read_ahead.pop((candidate.store.tier, candidate.id), None)
        record = record or candidate.store.get(candidate.id)
        if not record or not self._tiers.may_inject(record, self._session):
            return None
        is_expired = record.is_expired(candidate.store.days, self._now)
        if is_expired and not (candidate.is_topical and _agent_may_confirm(record, self._now)):
            return None
        # Being stale outranks being expired, so an expired memory is judged as of its last use.
        now = record.used if is_expired else self._now
        # Outside a packet, only an agent's constraint is put to an agent with its change.
        diffs = any(each.content.kind == "constraint" and each.origin.agent for each in record.versions)
        found = to_memory(candidate.store, record, self._checker, now, diffs=diffs)
        if is_expired and found.served:
            found = to_memory(candidate.store, record, self._checker, self._now)._replace(status="expired")
        elif found.status == "expired":
            return None
        if not recall.is_reportable(record, found):
            return None
        self._verified[found.id] = candidate.store, record, found
        return found

    def verify_id(self, id: str) -> Memory | None:
        return next(filter(None, map(self.verify, self.of(id, ""))), None)

    def wordings(self, memory: Memory) -> list[Memory]:
        """Return what could be sent for a verified memory, itself included, with the best wording first."""
        if not self._has_links(memory) or not (memory.served or memory.status == "expired"):
            return [memory]
        try:
            found = self._relations.wordings(self._verified[memory.id])
        except budget.Spent:
            self.postpone(memory.id)
            return [memory]
        for each in found:
            self._verified.setdefault(each[2].id, each)
        return [each for _, _, each in found]

    def with_clashes(self, memory: Memory) -> Memory | None:
        """Return a memory with its clashes, or None if its repeats or rivals could not be checked in time."""
        if not self._has_links(memory):
            return memory
        try:
            found = self._relations.with_clashes(self._verified[memory.id])
        except budget.Spent:
            self.postpone(memory.id)
        return None if memory.id in self.postponed else found

    def postpone(self, id: str) -> None:
        """Note that more is to be found out about a verified memory than there is time for."""
        self.postponed[id] = Candidate(self._verified[id][0], id, "")

    def unchecked_rule(self, id: str) -> Memory | None:
        """Return a postponed constraint without its citations, if it binds here whatever they come to."""
        store = self.postponed[id].store
        record = store.get(id)
        if not record or record.withdrawn or any(each.content != record.content for each in record.versions):
            return None
        with suppress(budget.Spent):
            if self._tiers.may_inject(record, self._session):
                bare = record._replace(versions=tuple(each._replace(anchors=()) for each in record.versions))
                found = to_memory(store, bare, self._checker, self._now)
                return found if found.served else None
        return None

    def standings(self, about: Sequence[Candidate], path: str) -> dict[tuple[str, str], Standing]:
        """Return by tier and id how some of a file's memories stood when they were last verified."""
        found: dict[tuple[str, str], Standing] = {}
        for store in self._stores:
            versions = store.versions({each.id for each in about if each.store.tier == store.tier})
            known = self._standings.of(store.tier, versions, path) if versions else {}
            found |= {(store.tier, id): standing for id, standing in known.items()}
        return found

    def keep_standing(self, candidate: Candidate) -> None:
        """Keep how a memory stands, if it has been verified and only its code can change that."""
        if candidate.id not in self._verified or candidate.id in self.postponed:
            return
        store, record, found = self._verified[candidate.id]
        kinds = {anchor.kind for version in record.versions for anchor in version.anchors}
        if found.kind == "constraint" or not (found.served or found.stale) or kinds & {"dep", "exists"}:
            return
        state, blobs = self.basis(found.id)
        if kinds & PATTERNS or found.status == "missing":
            blobs[COMMIT] = ""
        standing = {
            "version": self.version(found.id),
            "stale": found.stale,
            "open": found.stale and not found.verdict and self.files(found.id),
            "files": _files_now(found),
            "lines": [
                (each.path, each.start, each.end or each.start) for each in found.citations if each.start
            ],
            "scope": found.scope,
            "kinds": sorted(kinds),
        }
        self._standings.keep(store.tier, found.id, state, blobs, standing)

    def version(self, id: str) -> str:
        """Return an id for a verified memory's state, which each confirmation or revision changes."""
        return self._verified[id][1].versions[0].event.id

    def basis(self, id: str) -> Basis:
        _, record, found = self._verified[id]
        paths = [*_files_now(found), *self._evidence(id)]
        if any(version.is_of_branch for version in record.versions):
            paths.append(BRANCH)
        return record.state, {path: self._now_at(path) for path in paths}

    def files(self, id: str) -> list[str]:
        """Return a stale memory's files: where its code was, where it is, and where evidence changed."""
        _, record, found = self._verified[id]
        cited = (path for version in record.versions for each in version.anchors for path, _ in places(each))
        return list(dict.fromkeys((*_files_now(found), *cited)))

    def stored_form(self, id: str) -> tuple[MemoryStore, Record]:
        return self._verified[id][:2]

    def changed(self, dependencies: Mapping[str, Basis]) -> list[str]:
        """Return the ids of the memories whose versions or cited files have changed."""
        current = [store.versions(dependencies) for store in self._stores] if dependencies else []
        return [
            id
            for id, (versions, blobs) in dependencies.items()
            if not any(each.get(id) == versions for each in current) or self.may_differ(blobs)
        ]

    def used(self, served: Collection[str], withheld: Collection[str]) -> None:
        """Count what was delivered, and renew it."""
        read_counts.add(self._tiers.workspace.checkout.state_folder, len(served), len(withheld))
        recall.renew([self._verified[id] for id in served], self._now)
        lifetime.renew_session_notes(self._tiers, self._session, self._now)

    def _place(self, candidate: Candidate) -> str:
        """Return the id of a candidate's best wording, or nothing if it is not one of the few to be sent."""
        key = candidate.store.tier, candidate.id
        if key not in self._places:
            memory = self.verify(candidate)
            counts = memory and memory.served and memory.kind != "constraint"
            place = self.wordings(memory)[0].id if memory and counts else ""
            self._places[key] = candidate.id if candidate.id in self.postponed else place
        return self._places[key]

    def _has_links(self, memory: Memory) -> bool:
        if memory.id not in self._is_linked:
            home = self._verified[memory.id][0]
            self._is_linked[memory.id] = bool(links(self._stores, home, memory.id, memory.text))
        return self._is_linked[memory.id]

    @cached_property
    def _relations(self) -> "Relations":
        from stilltrue.memory.relations import Relations  # Most memories have no repeat and no clash.

        return Relations(self._tiers, self._checker, self._session, asks_git=self._asks_git)

    def _evidence(self, id: str) -> list[str]:
        """Return the files beside the cited ones that a verified memory rests on."""
        _, record, found = self._verified[id]
        version = next(each for each in record.versions if each.content.text == found.text)
        return [path for anchor in anchors_of(version, self._checker) for path in evidence_paths(anchor)]

    def _moved(self, store: MemoryStore, path: str) -> list[str]:
        """Return the memories that cite a symbol which this file defines, and their own no longer does."""
        state = [self.tree.blob(path), store.journal.last_change()]
        if (known := self._standings.of_file(store.tier, path, state)) is not None:
            return known
        file = self.tree.read(path)
        namesakes = store.citing_symbols(terms.defined_in(file.data), MAX_NAMESAKES) if file else []
        homes = {cited: self.tree.read(cited) for _, _, cited in namesakes if cited != path}
        ids = [
            id
            for id, name, cited in namesakes
            if cited != path and not ((home := homes[cited]) and terms.defines(home.data, name))
        ]
        if len(homes) > _MAX_UNCROWDED:
            self._standings.keep_for_file(store.tier, path, state, list(homes), ids)
        return ids

    def may_differ(self, blobs: Mapping[str, str]) -> bool:
        """Return whether any of these files has other content now, or is too costly to read."""
        with suppress(budget.Spent):
            return any(self._now_at(path) != blob for path, blob in blobs.items())
        return True

    def _now_at(self, path: str) -> str:
        return self._checker.branches.current if path == BRANCH else self.tree.blob(path)

    def _of_kind(self, kind: str) -> list[Candidate]:
        key = tables.general_key(kind)
        found = ((store, self._first(store, partial(store.with_key, key))) for store in self._stores)
        return _varied([Candidate(store, id, f"is a {kind}") for store, ids in found for id in ids])

    def _search(self, store: MemoryStore, wanted: Collection[str], count: int = MAX_MATCHES) -> list[str]:
        return self._first(store, lambda limit: [id for id, _ in store.search(wanted, limit)], count)

    def _first(
        self, store: MemoryStore, fetch: Callable[[int], list[str]], count: int = MAX_MATCHES
    ) -> list[str]:
        """Return the first ids of a query, and ask for more if some wait for a branch or repeat another."""
        limit = count
        while True:
            ids = fetch(limit)
            merged = self._merged(store, ids)
            different, repeats = _apart_from_repeats(store, merged)
            if len(different) >= count or len(ids) < limit or len(merged) >= MAX_CANDIDATES:
                return different[:count] + repeats[:count]
            limit *= 2

    def _merged(self, store: MemoryStore, ids: list[str]) -> list[str]:
        """Leave out the memories that wait for a branch, so that they take the place of no other."""
        if not ids or store.tier != "repository" or not self._has_branches:
            return ids
        branches = self._checker.branches
        others = {id for id, name in store.branches(ids) if not branches.has_work_of(name)}
        for record in store.records(sorted(others - self._is_unmerged.keys())):
            # One that cannot be sorted out in time stays a candidate, and its check is then postponed.
            with suppress(budget.Spent):
                self._is_unmerged[record.id] = is_unmerged(record, self._checker)
        return [id for id in ids if not self._is_unmerged.get(id)]

    @cached_property
    def _has_branches(self) -> bool:
        return self._tiers.repository.has_branches()

    def _with_text(self, phrases: Collection[str]) -> Iterable[tuple[MemoryStore, str, str]]:
        if not phrases:
            return
        for store in self._stores:
            ids = self._search(store, phrases)
            texts = store.texts(ids)
            yield from ((store, id, texts[id]) for id in ids if id in texts)


def _varied(found: list[Candidate], most_alike: int = 2) -> list[Candidate]:
    """Put last each candidate that is much like `most_alike` before it, so that repeats take no room."""
    if len(found) <= _MAX_UNCROWDED:
        return found
    from stilltrue.memory import likeness

    compared = found[: 2 * MAX_MATCHES]
    indexed: dict[str, str] = {}
    for store in {each.store for each in compared}:
        indexed |= store.words([each.id for each in compared if each.store is store])
    last = likeness.crowding([indexed.get(each.id, "") for each in compared], most_alike)
    return [each for at, each in enumerate(found) if at not in last] + [found[at] for at in sorted(last)]


def _apart_from_repeats(store: MemoryStore, ids: list[str]) -> tuple[list[str], list[str]]:
    """Return the first memory of each wording, and the rest, which may still be about other places."""
    if len(ids) < 2:
        return ids, []
    wordings = store.wordings(ids)
    first = {wordings.get(id, id): id for id in reversed(ids)}
    chosen = set(first.values())
    return [id for id in ids if id in chosen], [id for id in ids if id not in chosen]


def _distance(record: Record | None, path: str, lines: Sequence[tuple[int, int]]) -> int:
    """Return how far from these lines a memory's code stood when it was cited, or 0 if it has none here."""
    anchors = (each for version in record.versions for each in version.anchors) if record else ()
    here = [each for each in anchors if isinstance(each, CodeAnchor) and each.path == path]
    gaps = (max(0, each.start - last, first - each.end) for each in here for first, last in lines)
    return min(gaps, default=0)


def _files_now(memory: Memory) -> list[str]:
    return [path for citation in memory.citations for path in (citation.path, *citation.places)]


def _agent_may_confirm(record: Record, now: float) -> bool:
    return not record.content.session and (record.deadline is None or now < record.deadline)


# Whether a memory is about a command or an error. This is strict, since nobody asked.

MAX_TERMS = 32
_COMMANDS_THAT_ARE_WORDS = frozenset("make just task bundle mix time watch open kill".split())
_COMMON_ERRORS = (
    "no module named|command not found|no such file or directory|most recent call last|has no attribute|"
    "cannot find module|cannot import name|exit code|exit status|syntax error|build failed|tests failed"
)
"""Many errors share these phrases, so they are no match. One string lets a part of a phrase be found too."""


def _mentions(text: str, command: Sequence[str]) -> bool:
    """Return whether the text has the command's words in a row, as whole words."""
    if len(command) == 1 and command[0] in _COMMANDS_THAT_ARE_WORDS:
        return f"`{command[0]}`" in text
    words = f" {' '.join(word.rpartition('/')[2] for word in _words(text))} "
    return f" {' '.join(command).lower()} " in words


def _quotations(errors: Collection[str]) -> dict[str, str]:
    """Map each piece of the error lines that a memory could quote to the phrase to search the index for."""
    found = {}
    for piece in (piece for line in errors for piece in _pieces(line)):
        phrase = terms.of_text(piece)
        words = [word for word in phrase if not word.isdigit()]
        if len(words) >= min(2, len(piece.split())) and piece.lower() not in _COMMON_ERRORS:
            found[piece.lower()] = " ".join(phrase)
    return dict(list(found.items())[:MAX_TERMS])


def _quotes(text: str, pieces: Collection[str]) -> bool:
    words = f" {' '.join(_words(text))} "
    return any(f" {piece} " in words for piece in pieces)


def _pieces(line: str) -> Iterator[str]:
    """Yield error codes such as ENOSPC or TS2345, runs of three words, and whole clauses of two."""
    yield from re.findall(r"\b(?!ERROR|EXCEPTION)(?:E[A-Z_]{4,}|[A-Z]{1,4}\d{3,5})\b", line)
    for clause in line.split(": "):
        words = _words(clause, keep_case=True)
        if len(words) == 2:
            yield " ".join(words)
        yield from (" ".join(words[at : at + 3]) for at in range(len(words) - 2))


def _words(text: str, keep_case: bool = False) -> list[str]:
    bare = (word.strip("`'\"()[]{}<>,.;:!?*") for word in (text if keep_case else text.lower()).split())
    return [word for word in bare if word]
