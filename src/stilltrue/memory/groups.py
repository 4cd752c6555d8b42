"""Finds the groups of memories that repeat each other or clash, for `status` and for a recheck."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from stilltrue.base import digests
from stilltrue.citations import Checker
from stilltrue.memory import likeness, tables
from stilltrue.memory.relations import Found, Relations
from stilltrue.memory.results import Similar
from stilltrue.memory.status import resolve
from stilltrue.memory.store import MemoryStore
from stilltrue.memory.tiers import Tiers

PREFIX = "group-"
MAX_MEMBERS = 25
_MAX_PAIRS = 3


class Group(NamedTuple):
    key: str
    """It binds a verdict to the members and to their versions, and is the same in every clone."""
    why: Literal["clash", "same", "alike"]
    """Memories that are the `same` are sent as one. Those that are only `alike` are all sent."""
    members: tuple[Found, ...]
    """The newest comes first in a clash, and otherwise the best wording."""
    verdict: str


class Groups:
    """Groups the served memories that the acting agent may be sent, apart from session notes."""

    def __init__(self, tiers: Tiers, checker: Checker) -> None:
        self.relations = Relations(tiers, checker)
        self._checker = checker
        self._stores = tiers.stores(notes=False)

    def all(self) -> list[Group]:
        """Return the clashes, then the plain repeats, and then the likely ones."""
        linked = list(self._served(self._sharing_a_topic()))
        same = self._same(linked)
        spoken_for = {memory.id for group in same for _, _, memory in group.members[1:]}
        clashes = self._clashes(linked)
        return [*clashes, *same, *self._alike(spoken_for)]

    def waits_for_branch(self, group: Group) -> bool:
        """Return whether only some members are this branch's. A merge would then leave a gap elsewhere."""
        return len({self.reaches_other_branches(each) for each in group.members}) > 1

    def reaches_other_branches(self, found: Found) -> bool:
        """Return whether a memory also applies where the work of the branch that is checked out does not."""
        store, record, _ = found
        branches = self._checker.branches
        if branches.is_default(branches.current):
            return False
        version = resolve(record, self._checker).version
        is_branchs_own = version.is_of_branch and not version.is_rule and version.branch == branches.current
        return store.tier != "personal" and not is_branchs_own

    def _key(self, why: str, members: Iterable[Found]) -> str:
        versions = []
        for _, record, memory in members:
            version = resolve(record, self._checker).version
            # Each clone makes its own events from a fact's file.
            versions.append((memory.id, ascii(version.content) if record.file else version.event.id))
        return PREFIX + digests.of_parts(why, *sorted(versions))[:10]

    def _group(self, why: Literal["clash", "same", "alike"], members: Sequence[Found]) -> Group:
        key = self._key(why, members[:MAX_MEMBERS])
        verdict = "".join(store.answer(key) for store in self._stores)
        # Members that were merged and then restored are an open question again.
        return Group(key, why, tuple(members[:MAX_MEMBERS]), verdict if verdict == "unsure" else "")

    def _sharing_a_topic(self) -> list[tuple[MemoryStore, str]]:
        by_topic: dict[str, list[tuple[MemoryStore, str, str]]] = {}
        for store in self._stores:
            for id, topic, value in store.all_topics():
                by_topic.setdefault(topic, []).append((store, id, value))
        found: dict[tuple[str, str], tuple[MemoryStore, str]] = {}
        for topic, rows in by_topic.items():
            is_wording = topic.startswith(tables.WORDING)
            if len({id if is_wording else value for _, id, value in rows}) > 1:
                found |= {(id, store.tier): (store, id) for store, id, _ in rows}
        return [found[key] for key in sorted(found)]

    def _served(self, ids: Iterable[tuple[MemoryStore, str]]) -> Iterator[Found]:
        checked = (self.relations.check(store, id) for store, id in ids)
        return (found for found in checked if found and found[2].served)

    def _same(self, linked: Sequence[Found]) -> list[Group]:
        """Put each memory with the best wording that can stand in for it."""
        relations = self.relations
        led: dict[str, list[Found]] = {}
        for found in sorted(linked, key=relations.rank, reverse=True):
            wordings = (each for each in relations.wordings(found) if _have_the_same_readers(found, each))
            leader = next((memory.id for _, _, memory in wordings if memory.id in led), found[2].id)
            led.setdefault(leader, []).append(found)
        return [self._group("same", members) for members in led.values() if len(members) > 1]

    def _clashes(self, linked: Sequence[Found]) -> list[Group]:
        """Put each memory, newest first, with those that clash with it."""
        groups: list[Group] = []
        paired: set[str] = set()
        for found in sorted(linked, key=self.relations.age, reverse=True):
            if found[2].id not in paired and (rivals := self.relations.rivals(found)):
                # What clashes with its rivals is a repeat of it, or has yet another value.
                near = (found, *rivals, *self.relations.rivals(rivals[0]))
                members = sorted(
                    {each[2].id: each for each in near}.values(), key=self.relations.age, reverse=True
                )
                paired.update(memory.id for _, _, memory in members)
                groups.append(self._group("clash", members))
        return groups

    def _alike(self, spoken_for: set[str]) -> list[Group]:
        """Put each memory with a typical one that it is much like, so that no chain joins unlike ones."""
        relations = self.relations
        neighbours: dict[str, list[str]] = {}
        found: dict[str, Found] = {}
        for one, other in self.alike_pairs(spoken_for):
            is_open = one[2].served and other[2].served and _have_the_same_readers(one, other)
            if is_open and other not in relations.rivals(one):
                for each, neighbour in ((one, other), (other, one)):
                    found[each[2].id] = each
                    neighbours.setdefault(each[2].id, []).append(neighbour[2].id)
        groups = []
        for typical in sorted(found, key=lambda id: (len(neighbours[id]), id), reverse=True):
            ids = [id for id in (typical, *neighbours[typical]) if id in found][:MAX_MEMBERS]
            if typical in found and len(ids) > 1:
                members = sorted((found.pop(id) for id in ids), key=relations.rank, reverse=True)
                groups.append(self._group("alike", members))
        return groups

    def alike_pairs(self, without: set[str]) -> Iterator[tuple[Found, Found]]:
        """Yield each memory with each earlier one that is much like it, and is not known to be distinct."""
        texts = {id: text for store in reversed(self._stores) for id, text in store.texts().items()}
        texts = {id: text for id, text in texts.items() if id not in without}
        cited = {
            id: paths for store in reversed(self._stores) for id, paths in store.files_by_memory().items()
        }
        for id, others in likeness.unless_apart(likeness.alike(texts, texts), cited).items():
            if others and (one := self._find(id)):
                for other in filter(None, map(self._find, others)):
                    if not self.relations.are_distinct(one[2], other[2]):
                        yield one, other

    def _find(self, id: str) -> Found | None:
        return next(filter(None, (self.relations.check(store, id) for store in self._stores)), None)


def near_duplicates(tiers: Tiers) -> list[Similar]:
    """Return each memory with a few of the earlier ones that are much like it."""
    pairs: dict[str, list[Similar]] = {}
    with tiers.workspace.citations.checker() as checker:
        for (_, _, one), (_, _, other) in Groups(tiers, checker).alike_pairs(set()):
            pairs.setdefault(one.id, []).append(Similar(one.id, other.id, other.text, "near-duplicate"))
    return [pair for each in pairs.values() for pair in each[:_MAX_PAIRS]]


def _have_the_same_readers(one: Found, other: Found) -> bool:
    """Return whether two memories are for the same people and agents, as a merge needs them to be."""
    is_one_tier = (one[0].tier == "personal") == (other[0].tier == "personal")
    return is_one_tier and set(one[2].hidden_from) == set(other[2].hidden_from)
