"""Decides which of the memories that share a topic repeat each other, and which clash.

The topics are stored when a memory is written, so this looks only at the few memories that they lead to.
"""

from collections.abc import Container, Iterable, Sequence

from stilltrue.base import clock, digests, globs
from stilltrue.base.records import NamedTuple
from stilltrue.citations import Checker, Citation
from stilltrue.memory import tables
from stilltrue.memory.facts import dates
from stilltrue.memory.model import Clash, Memory
from stilltrue.memory.record import Record
from stilltrue.memory.status import to_memory
from stilltrue.memory.store import MemoryStore, links
from stilltrue.memory.tiers import Tiers

Found = tuple[MemoryStore, Record, Memory]
MAX_CLASHES = 3
_Rank = tuple[tuple[bool, ...], tuple[float, str]]


class _Link(NamedTuple):
    """This gives names to the parts of a `store.Link`."""

    store: MemoryStore
    id: str
    wording: int
    topic: str
    value: str
    own_value: str

    @property
    def is_wording(self) -> bool:
        return self.topic.startswith(tables.WORDING)


class Relations:
    """Relates memories in one view of the work tree, among those that the acting agent may be sent."""

    def __init__(self, tiers: Tiers, checker: Checker, session: str = "", *, asks_git: bool = True) -> None:
        self._tiers = tiers
        self._checker = checker
        self._session = session
        self._asks_git = asks_git
        self._now = clock.now()
        self._stores = tiers.stores(notes=bool(session))
        self._answering = [store for store in self._stores if store.has_answers()]
        self._checked: dict[tuple[str, str], Found | None] = {}
        self._links: dict[tuple[str, str], list[_Link]] = {}
        self._ranks: dict[str, _Rank] = {}
        self._ages: dict[str, tuple[float, str]] = {}

    def check(self, store: MemoryStore, id: str) -> Found | None:
        """Return a memory as it is here, unless it may not be sent, is withdrawn or waits for a branch."""
        if (store.tier, id) not in self._checked:
            record, found = store.get(id), None
            if record and self._tiers.may_inject(record, self._session):
                memory = to_memory(store, record, self._checker, self._now, diffs=False)
                if memory.status not in ("withdrawn", "unmerged", "unreviewed"):
                    found = store, record, memory
            self._checked[store.tier, id] = found
        return self._checked[store.tier, id]

    def stand_ins(self, found: Found) -> list[Found]:
        """Return the other memories that say all that one does, whether or not they are served."""
        memory = found[2]
        same = self._linked(found, (link for link in self._links_of(found) if _spells_out_as_much(link)))
        # The same words about two places are two facts, and a wording that cites neither cannot tell which.
        places = {_cites(each) for _, _, each in (found, *same) if each.citations}
        return [
            other
            for other in same
            if reaches_as_far(other[2], memory)
            and (_cites(memory) <= _cites(other[2]) or (not other[2].citations and len(places) == 1))
        ]

    def wordings(self, found: Found) -> list[Found]:
        """Return the served memories that could be sent for one, with itself among them, the best first."""
        served = [other for other in self.stand_ins(found) if other[2].served]
        if not served:
            return [found]
        return sorted((found, *served), key=self.rank, reverse=True)

    def one_wording(self, found: Found, sent: Container[str]) -> Found | None:
        """Return the best wording of a memory with its clashes, or None if one of `sent` says it already."""
        wordings = self.wordings(found)
        if any(memory.id in sent for _, _, memory in wordings):
            return None
        store, record, _ = wordings[0]
        return store, record, self.with_clashes(wordings[0])

    def rivals(self, found: Found, *, or_stale: bool = False) -> list[Found]:
        """Return the served memories that clash with one, newest first."""
        others = self._linked(found, (link for link in self._links_of(found) if not link.is_wording))
        standing = (other for other in others if other[2].served or (or_stale and other[2].stale))
        return sorted(standing, key=self.age, reverse=True)

    def with_clashes(self, found: Found) -> Memory:
        """Return a memory with its `clashes`. Of rivals that are one rule, only one is named."""
        memory = found[2]
        rivals = self.rivals(found) if memory.served else []
        if not rivals:
            return memory
        named = {best[2].id: best for best in (self.wordings(rival)[0] for rival in rivals)}
        own = self.age(found)
        clashes = []
        for id, rival in list(named.items())[:MAX_CLASHES]:
            age = self.age(rival)
            if age[0] and own[0]:
                clashes.append(Clash(id, rival[2].text, clock.iso(age[0]), age > own, clock.iso(own[0])))
            else:
                clashes.append(Clash(id, rival[2].text, "", False, ""))
        return memory._replace(clashes=tuple(clashes))

    def rank(self, found: Found) -> _Rank:
        """Return a key that is greater for the better of two wordings of one rule."""
        store, _, memory = found
        if memory.id not in self._ranks:
            topics = store.topics(memory.id, memory.text).items()
            names_command = any(topic[0] == tables.WORDING and value[0] != "|" for topic, value in topics)
            trust = memory.reviewed, not memory.agent, bool(memory.citations), memory.kind == "constraint"
            reach = store.tier != "session", not memory.scope, names_command
            self._ranks[memory.id] = (memory.served, *trust, *reach), self.age(found)
        return self._ranks[memory.id]

    def age(self, found: Found) -> tuple[float, str]:
        """Return when a memory's wording was first written, with an event's id to order those of a second."""
        _, record, memory = found
        if memory.id not in self._ages:
            # The events of a promoted fact are made anew whenever its file is read.
            stored = self._tiers.repository.find(record.id) if record.file else record
            versions = stored.all_versions() if stored else []
            first = next((each.event for each in versions if each.content.text == memory.text), None)
            self._ages[memory.id] = (first.time, first.id) if first else (self._filed(record.file), "")
        return self._ages[memory.id]

    def are_distinct(self, one: Memory, other: Memory) -> bool:
        """Return whether two memories are about different places, or a judge has told them apart."""
        if _are_apart(one, other):
            return True
        return any(store.answer(pair_mark(one, other)) for store in self._answering)

    def _links_of(self, found: Found) -> list[_Link]:
        store, _, memory = found
        if (memory.id, memory.text) not in self._links:
            rows = links(self._stores, store, memory.id, memory.text)
            self._links[memory.id, memory.text] = [_Link(*row) for row in rows]
        return self._links[memory.id, memory.text]

    def _linked(self, found: Found, some: Iterable[_Link]) -> list[Found]:
        others = {}
        for link in some:
            other = self.check(link.store, link.id)
            # The link may come from a version that does not apply here.
            if other and tables.wording_key(other[2].text) == link.wording:
                others[link.id] = other
        return [other for other in others.values() if not self.are_distinct(found[2], other[2])]

    def _filed(self, path: str) -> float:
        """Return when a fact's file was written, or 0 if only git could tell and it may not be asked."""
        checkout, blob = self._tiers.workspace.checkout, self._checker.tree.blob(path)
        return dates.written(checkout, path, blob, asks_git=self._asks_git) or 0


def pair_mark(one: Memory, other: Memory) -> str:
    """Return what stands for two wordings in the answer that they are distinct. It holds no text."""
    return digests.of_parts(*sorted((each.id, each.text) for each in (one, other)))[:12]


def are_disjoint(one: Sequence[str], other: Sequence[str]) -> bool:
    """Return whether neither of two scopes takes in a part of the other. An empty one takes in everything."""
    return bool(one and other) and not (globs.any_overlap(one, other) or globs.any_overlap(other, one))


def _spells_out_as_much(link: _Link) -> bool:
    """Return whether a link is to the same wording, and to one that names the same command if any."""
    if not link.is_wording:
        return False
    (runners, code), (own_runners, own_code) = link.value.split("|"), link.own_value.split("|")
    return own_runners in ("", runners) and (code == own_code or not (code and own_code))


def reaches_as_far(one: Memory, other: Memory) -> bool:
    """Return whether one memory's scope takes in all of another's."""
    return not one.scope or (bool(other.scope) and all(_covers(one.scope, glob) for glob in other.scope))


def _covers(scope: Sequence[str], glob: str) -> bool:
    return glob in scope or any(each.endswith("**") and globs.matches(each, glob) for each in scope)


def _are_apart(one: Memory, other: Memory) -> bool:
    if one.subject and other.subject and one.subject.casefold().split() != other.subject.casefold().split():
        return True
    if one.citations and other.citations and not _cite_one_place(one, other):
        return True
    if not one.scope and not other.scope:
        return False
    own, others = (each.scope or [c.path for c in each.citations if c.path] for each in (one, other))
    return are_disjoint(own, others)


def _cite_one_place(one: Memory, other: Memory) -> bool:
    """Return whether two memories cite the same code, be it as a file, as a symbol or as lines."""
    return any(
        a.cite == b.cite or (a.path == b.path and (a.path in (a.cite, b.cite) or _share_lines(a, b)))
        for a in one.citations
        for b in other.citations
    )


def _share_lines(one: Citation, other: Citation) -> bool:
    if not (one.start and one.end and other.start and other.end):
        return False
    return one.start <= other.end and other.start <= one.end


def _cites(memory: Memory) -> frozenset[str]:
    return frozenset(citation.cite for citation in memory.citations)
