"""Finding memories to offer unasked. A lead is cheap; only following it reads the record and the code."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain, zip_longest
from typing import NamedTuple

from stilltrue.base import clock
from stilltrue.citations import Checker
from stilltrue.memory import lifetime, matching, read_counts, recall, tables, terms
from stilltrue.memory.model import Memory
from stilltrue.memory.record import Record
from stilltrue.memory.standing import memory
from stilltrue.memory.store import Store
from stilltrue.memory.tiers import Tiers

MAX_LEADS = 200
MAX_MATCHES = 24
NEWEST = 5
RECENT = "is recent"
IS_CONSTRAINT = "is a constraint"

Basis = tuple[list[str], dict[str, str]]
"""What a memory's standing rested on: the ids of its versions, and the content of each file that it cites."""


class Candidate(NamedTuple):
    store: Store
    id: str
    why: str
    moved_to: str = ""
    """The lead stands only if the cited code is now in this file."""
    is_topical: bool = True
    """The work at hand led to it, which is reason enough to bring up a memory that has lapsed."""


class Candidates:
    """One look at the tiers and the work tree. Each list has the best lead first."""

    def __init__(self, tiers: Tiers, checker: Checker, session: str = "") -> None:
        self._tiers = tiers
        self._checker = checker
        self._session = session
        self._now = clock.now()
        self._followed: dict[str, recall.Found] = {}
        self.tree = checker.tree

    @cached_property
    def _stores(self) -> list[Store]:
        tiers = self._tiers
        return tiers.stores(notes=bool(self._session)) if tiers.switch().on else []

    def stored(self) -> int:
        return sum(store.size() for store in self._stores if store.tier != "session")

    def constraints(self) -> list[Candidate]:
        """The most trusted tier's first, and then the oldest."""
        key = "kind:constraint"
        return [Candidate(s, id, IS_CONSTRAINT) for s in self._stores for id in reversed(s.with_key(key))]

    def lasting(self) -> list[Candidate]:
        """What is worth knowing whatever the work is. The kinds take turns, so that each gets room."""
        key, notes = tables.session_key(self._session), self._tiers.session
        shared = [store for store in self._stores if store is not notes]
        own = notes.with_key(key, MAX_MATCHES) if notes in self._stores else []
        groups = (
            [Candidate(notes, id, "is a note of this session") for id in own],
            [
                Candidate(s, id, "is pinned")
                for s in shared
                if s.tier != "promoted"
                for id in s.pinned(MAX_MATCHES)
            ],
            *(self._of_kind(kind) for kind in ("preference", "check", "decision")),
        )
        newest = [Candidate(store, id, RECENT) for store in shared for id in store.newest(NEWEST)]
        found = [*filter(None, chain.from_iterable(zip_longest(*groups))), *newest]
        return [lead._replace(is_topical=False) for lead in found]

    def matching(self, prompt: "matching.Prompt") -> list[Candidate]:
        found = []
        for store in self._stores if prompt.words or prompt.names else ():
            ids = [id for id, _ in store.search([*prompt.words, *prompt.names], MAX_MATCHES)]
            indexed = store.words(ids) if ids else {}
            found += [
                Candidate(store, id, why)
                for id in ids
                if (why := prompt.why(indexed.get(id, ""), len(ids) - 1))
            ]
        return found

    def answering(self, query: str) -> list[Candidate]:
        """For a query that was asked, one word is enough."""
        wanted = [*terms.of_query(query), *terms.names_in(query)][: recall.MAX_TERMS]
        found = ((store, id) for store in self._stores for id, _ in store.search(wanted, MAX_MATCHES))
        return [Candidate(store, id, "matches the query") for store, id in found]

    def at(self, path: str) -> list[Candidate]:
        """Those that cite or cover a path, or cite a file that is gone and may have become it."""
        found = []
        for store in self._stores:
            found += [Candidate(store, id, f"cites {path}") for id in reversed(store.citing([path]))]
            for id, former in store.citing_a_likeness(path, self.tree.blob(path), MAX_LEADS):
                if not self.tree.exists(former):
                    found.append(Candidate(store, id, f"cites {path}", path))
            found += [Candidate(store, id, f"applies to {path}") for id in store.covering([path])]
        return found[:MAX_LEADS]

    def mentioning(self, command: Sequence[str]) -> list[Candidate]:
        phrase, why = " ".join(terms.of_query(" ".join(command))), f"mentions `{' '.join(command)}`"
        found = self._with_text([phrase] if phrase else [])
        return [Candidate(store, id, why) for store, id, text in found if matching.mentions(text, command)]

    def quoting(self, errors: Collection[str]) -> list[Candidate]:
        pieces = matching.quotations(errors)
        found = self._with_text(pieces.values())
        return [
            Candidate(s, id, "quotes this error") for s, id, text in found if matching.quotes(text, pieces)
        ]

    def of(self, id: str, why: str) -> list[Candidate]:
        return [Candidate(store, id, why) for store in self._stores]

    def starting_with(self, prefix: str) -> list[Candidate]:
        return [Candidate(store, id, "") for store in self._stores for id in store.starting_with(prefix)]

    def follow(self, lead: Candidate, paths: Collection[str] = ()) -> Memory | None:
        """The memory as it stands, unless the agent may not have it or it is scoped away from `paths`."""
        record = lead.store.get(lead.id)
        if not record or not self._tiers.may_inject(record, self._session):
            return None
        has_lapsed = record.is_expired(lead.store.days, self._now)
        if has_lapsed and not (lead.is_topical and _agent_may_confirm(record, self._now)):
            return None
        # A lapsed memory whose code has changed is stale first of all, so it is seen as before it lapsed.
        found = memory(lead.store, record, self._checker, record.used if has_lapsed else self._now)
        if has_lapsed and found.served:
            found = found._replace(status="expired")
        elif found.status == "expired":
            return None
        cited = [citation.path for citation in found.citations]
        if not recall.is_reportable(record, found) or lead.moved_to not in ("", *cited):
            return None
        if recall.is_scoped_away(found, paths):
            return None
        self._followed[found.id] = lead.store, record, found
        return found

    def version(self, id: str) -> str:
        """Tells apart the states of a followed memory: each confirmation or revision makes another."""
        return self._followed[id][1].versions[0].event.id

    def basis(self, id: str) -> Basis:
        _, record, found = self._followed[id]
        blobs = {citation.path: self.tree.blob(citation.path) for citation in found.citations}
        return record.state, blobs

    def shaken(self, bases: Mapping[str, Basis]) -> list[str]:
        """Those of the memories whose versions or files are no longer what they were."""
        now = [store.versions(bases) for store in self._stores] if bases else []
        return [
            id
            for id, (versions, blobs) in bases.items()
            if not any(each.get(id) == versions for each in now)
            or any(self.tree.blob(path) != blob for path, blob in blobs.items())
        ]

    def used(self, served: Collection[str], withheld: Collection[str], unrenewed: Collection[str]) -> None:
        """Count what was delivered, and renew it."""
        read_counts.add(self._tiers.workspace.checkout.state_folder, len(served), len(withheld))
        recall.renew([self._followed[id] for id in served if id not in unrenewed], self._now)
        lifetime.keep_session(self._tiers, self._session, self._now)

    def _of_kind(self, kind: str) -> list[Candidate]:
        key = f"kind:{kind}"
        return [Candidate(s, id, f"is a {kind}") for s in self._stores for id in s.with_key(key, MAX_MATCHES)]

    def _with_text(self, phrases: Collection[str]) -> Iterable[tuple[Store, str, str]]:
        for store in self._stores if phrases else ():
            ids = [id for id, _ in store.search(phrases, MAX_MATCHES)]
            texts = store.texts(ids) if ids else {}
            yield from ((store, id, texts[id]) for id in ids if id in texts)


def _agent_may_confirm(record: Record, now: float) -> bool:
    return not record.content.session and (record.deadline is None or now < record.deadline)
