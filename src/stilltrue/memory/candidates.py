"""Finds memories to offer unasked. Finding one is cheap, and only verifying it reads its record and code."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain, zip_longest
from typing import NamedTuple

from stilltrue.base import clock
from stilltrue.citations import Checker
from stilltrue.memory import lifetime, matching, read_counts, recall, tables, terms
from stilltrue.memory.model import Memory
from stilltrue.memory.record import Record
from stilltrue.memory.status import to_memory
from stilltrue.memory.store import MemoryStore
from stilltrue.memory.tiers import Tiers

MAX_LEADS = 200
MAX_MATCHES = 24
NEWEST = 5
RECENT = "is recent"
IS_CONSTRAINT = "is a constraint"

Basis = tuple[list[str], dict[str, str]]
"""What a memory's status depends on: the ids of its versions, and the content of each file that it cites."""


class Candidate(NamedTuple):
    store: MemoryStore
    id: str
    why: str
    moved_to: str = ""
    """If this is set, the candidate counts only if its cited code has moved to this file."""
    is_topical: bool = True
    """Whether the work at hand led to it, which is reason enough to bring up an expired memory."""


class Candidates:
    """Finds and verifies candidates in one view of the work tree. Each list has the best candidate first."""

    def __init__(self, tiers: Tiers, checker: Checker, session: str = "") -> None:
        self._tiers = tiers
        self._checker = checker
        self._session = session
        self._now = clock.now()
        self._verified: dict[str, recall.Found] = {}
        self.tree = checker.tree

    @cached_property
    def _stores(self) -> list[MemoryStore]:
        tiers = self._tiers
        return tiers.stores(notes=bool(self._session)) if tiers.switch().on else []

    def stored(self) -> int:
        """Count the memories of every tier but the session's."""
        return sum(store.size() for store in self._stores if store.tier != "session")

    def constraints(self) -> list[Candidate]:
        """Return the constraints, with the most trusted tier's first, and the oldest first in each tier."""
        key = "kind:constraint"
        return [Candidate(s, id, IS_CONSTRAINT) for s in self._stores for id in reversed(s.with_key(key))]

    def lasting(self) -> list[Candidate]:
        """Return what is worth knowing whatever the work is. The kinds take turns, so each gets room."""
        key, notes = tables.session_key(self._session), self._tiers.session
        shared = [store for store in self._stores if store is not notes]
        own = notes.with_key(key, MAX_MATCHES) if notes in self._stores else []
        pinnable = [store for store in shared if store.tier != "promoted"]
        groups = (
            [Candidate(notes, id, "is a note of this session") for id in own],
            [Candidate(store, id, "is pinned") for store in pinnable for id in store.pinned(MAX_MATCHES)],
            *(self._of_kind(kind) for kind in ("preference", "check", "decision")),
        )
        newest = [Candidate(store, id, RECENT) for store in shared for id in store.newest(NEWEST)]
        found = [*filter(None, chain.from_iterable(zip_longest(*groups))), *newest]
        return [candidate._replace(is_topical=False) for candidate in found]

    def matching(self, prompt: "matching.Prompt") -> list[Candidate]:
        """Return the memories that match a prompt closely enough to be sent unasked."""
        if not prompt.words and not prompt.names:
            return []
        found = []
        for store in self._stores:
            ids = [id for id, _ in store.search([*prompt.words, *prompt.names], MAX_MATCHES)]
            indexed = store.words(ids)
            for id in ids:
                if why := prompt.match_reason(indexed.get(id, ""), len(ids) - 1):
                    found.append(Candidate(store, id, why))
        return found

    def answering(self, query: str) -> list[Candidate]:
        """Return the memories that match a query. As someone asked, one shared word is enough."""
        wanted = [*terms.of_query(query), *terms.names_in(query)][: recall.MAX_TERMS]
        found = ((store, id) for store in self._stores for id, _ in store.search(wanted, MAX_MATCHES))
        return [Candidate(store, id, "matches the query") for store, id in found]

    def at(self, path: str) -> list[Candidate]:
        """Return the memories that cite or cover a path, or cite a file that may have been moved to it."""
        found = []
        for store in self._stores:
            found += [Candidate(store, id, f"cites {path}") for id in reversed(store.citing([path]))]
            for id, former in store.citing_similar_files(path, self.tree.blob(path), MAX_LEADS):
                if not self.tree.exists(former):
                    found.append(Candidate(store, id, f"cites {path}", moved_to=path))
            found += [Candidate(store, id, f"applies to {path}") for id in store.covering([path])]
        return found[:MAX_LEADS]

    def mentioning(self, command: Sequence[str]) -> list[Candidate]:
        """Return the memories that mention a shell command."""
        phrase, why = " ".join(terms.of_query(" ".join(command))), f"mentions `{' '.join(command)}`"
        found = self._with_text([phrase] if phrase else [])
        return [Candidate(store, id, why) for store, id, text in found if matching.mentions(text, command)]

    def quoting(self, errors: Collection[str]) -> list[Candidate]:
        """Return the memories that quote one of these error lines."""
        pieces = matching.quotations(errors)
        found = self._with_text(pieces.values())
        why = "quotes this error"
        return [Candidate(store, id, why) for store, id, text in found if matching.quotes(text, pieces)]

    def of(self, id: str, why: str) -> list[Candidate]:
        """Return a candidate with this id for each tier, since any of them may hold the memory."""
        return [Candidate(store, id, why) for store in self._stores]

    def starting_with(self, prefix: str) -> list[Candidate]:
        return [Candidate(store, id, "") for store in self._stores for id in store.starting_with(prefix)]

    def follow(self, candidate: Candidate, paths: Collection[str] = ()) -> Memory | None:
        """Check a candidate's citations. Return None if the agent may not have it, or it does not apply."""
        record = candidate.store.get(candidate.id)
        if not record or not self._tiers.may_inject(record, self._session):
            return None
        is_expired = record.is_expired(candidate.store.days, self._now)
        if is_expired and not (candidate.is_topical and _agent_may_confirm(record, self._now)):
            return None
        # Being stale outranks being expired, so an expired memory is judged as of its last use.
        found = to_memory(candidate.store, record, self._checker, record.used if is_expired else self._now)
        if is_expired and found.served:
            found = found._replace(status="expired")
        elif found.status == "expired":
            return None
        if not recall.is_reportable(record, found) or recall.is_out_of_scope(found, paths):
            return None
        if candidate.moved_to and all(citation.path != candidate.moved_to for citation in found.citations):
            return None
        self._verified[found.id] = candidate.store, record, found
        return found

    def version(self, id: str) -> str:
        """Return an id for a verified memory's state, which each confirmation or revision changes."""
        return self._verified[id][1].versions[0].event.id

    def basis(self, id: str) -> Basis:
        _, record, found = self._verified[id]
        blobs = {citation.path: self.tree.blob(citation.path) for citation in found.citations}
        return record.state, blobs

    def shaken(self, dependencies: Mapping[str, Basis]) -> list[str]:
        """Return the ids of the memories whose versions or cited files have changed."""
        current = [store.versions(dependencies) for store in self._stores] if dependencies else []
        return [
            id
            for id, (versions, blobs) in dependencies.items()
            if not any(each.get(id) == versions for each in current)
            or any(self.tree.blob(path) != blob for path, blob in blobs.items())
        ]

    def used(self, served: Collection[str], withheld: Collection[str], unrenewed: Collection[str]) -> None:
        """Count what was delivered, and renew it."""
        read_counts.add(self._tiers.workspace.checkout.state_folder, len(served), len(withheld))
        recall.renew([self._verified[id] for id in served if id not in unrenewed], self._now)
        lifetime.renew_session_notes(self._tiers, self._session, self._now)

    def _of_kind(self, kind: str) -> list[Candidate]:
        key = f"kind:{kind}"
        return [Candidate(s, id, f"is a {kind}") for s in self._stores for id in s.with_key(key, MAX_MATCHES)]

    def _with_text(self, phrases: Collection[str]) -> Iterable[tuple[MemoryStore, str, str]]:
        if not phrases:
            return
        for store in self._stores:
            ids = [id for id, _ in store.search(phrases, MAX_MATCHES)]
            texts = store.texts(ids)
            yield from ((store, id, texts[id]) for id in ids if id in texts)


def _agent_may_confirm(record: Record, now: float) -> bool:
    return not record.content.session and (record.deadline is None or now < record.deadline)
