"""Looking memories over without using them: listing, history, and what a branch made stale."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stilltrue.base import clock, globs
from stilltrue.citations import CodeAnchor
from stilltrue.citations.anchors import written
from stilltrue.memory.model import Change, Memory, Progress
from stilltrue.memory.record import Origin, Record, Version, all_versions
from stilltrue.memory.standing import memory, standing
from stilltrue.memory.store import Store
from stilltrue.memory.tiers import Tiers
from stilltrue.memory.tombstones import RENEW, known


class Filter(NamedTuple):
    """Each field that is not empty must match."""

    kind: str = ""
    task: str = ""
    scope: str = ""
    """A glob that one of the memory's own is, or lies within."""
    author: str = ""
    """The person or the agent that wrote the wording."""
    session: str = ""

    def passes(self, version: Version) -> bool:
        content, origin = version.content, version.origin
        return (
            self.kind in ("", content.kind)
            and self.task in ("", content.task)
            and self.session in ("", content.session)
            and self.author.casefold() in ("", origin.author.casefold(), origin.agent)
            and (
                not self.scope or any(g == self.scope or globs.matches(self.scope, g) for g in content.scope)
            )
        )


def select(tiers: Tiers, store: Store, wanted: Filter, ids: Sequence[str]) -> Iterator[Record]:
    return (
        record
        for record in store.records(ids)
        if tiers.is_listed(record) and any(map(wanted.passes, record.versions))
    )


def one(tiers: Tiers, store: Store, record: Record) -> Memory:
    with tiers.workspace.citations.checker() as checker:
        return memory(store, record, checker, clock.now())


def checked(
    tiers: Tiers, stores: Sequence[Store], wanted: Filter, progress: Progress | None = None
) -> Iterator[Memory]:
    """The wanted memories of each tier, oldest first."""
    now = clock.now()
    with tiers.workspace.citations.checker() as checker:
        for store in stores:
            ids, found = store.ids_by_path(), {}
            for record in select(tiers, store, wanted, ids):
                found[record.id] = memory(store, record, checker, now)
                if progress:
                    progress(len(found), len(ids))
            yield from (found[id] for id in store.all_ids() if id in found)


def made_stale(tiers: Tiers, ref: str) -> list[Memory]:
    """The stale memories that held where HEAD left `ref`, or that were learned on the branch since."""
    base = tiers.workspace.checkout.fork_point(ref)
    stores = {store.tier: store for store in tiers.stores(notes=False)}
    stale = [found for found in checked(tiers, list(stores.values()), Filter()) if found.stale]
    if not stale:
        return []
    on_branch = tiers.workspace.checkout.objects_since(base) | {f"{tiers.workspace.checkout.branch()}@{base}"}
    with tiers.workspace.citations.checker(base) as then:
        return [
            found
            for found in stale
            if (record := stores[found.tier].get(found.id))
            and (
                on_branch.intersection(_objects(record))
                or (record.file and not found.reviewed)
                or standing(record, then).holds
            )
        ]


def history(record: Record) -> list[Change]:
    live = {version.event.id for version in record.versions}
    versions = {version.event.id: version for version in all_versions(record)}
    changes = []
    for event in known(record.events):
        version = versions.get(event.id)
        if event.type != RENEW:
            changes.append(
                Change(
                    event.type.removeprefix("memory."),
                    clock.iso(event.time),
                    *Origin.of(event),
                    version.content.text if version else "",
                    tuple(map(written, version.anchors)) if version else (),
                    bool(version) and event.id not in live,
                )
            )
    return changes


def _objects(record: Record) -> Iterator[str]:
    """The commits that a memory was written on and the contents that it cited, which survive a rebase."""
    for version in record.versions:
        commit = Origin.of(version.event).commit
        yield commit
        # Before a branch's first commit, only its name tells it from its siblings.
        if branch := version.event.data.get("branch"):
            yield f"{branch}@{commit}"
        yield from (anchor.blob for anchor in version.anchors if isinstance(anchor, CodeAnchor))
