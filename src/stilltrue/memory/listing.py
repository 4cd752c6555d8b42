"""Shows memories without renewing them: lists, histories, cited code, and what a branch made stale."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from stilltrue.base import clock, globs
from stilltrue.base.spool import Spool
from stilltrue.citations import Checker, CodeAnchor
from stilltrue.citations.anchors import written
from stilltrue.errors import warn
from stilltrue.memory import ahead
from stilltrue.memory.model import Memory
from stilltrue.memory.record import Origin, Record, Version
from stilltrue.memory.relations import Relations
from stilltrue.memory.results import Change, Excerpt
from stilltrue.memory.status import anchors_of, resolve, to_memory
from stilltrue.memory.store import MemoryStore
from stilltrue.memory.tiers import Tiers
from stilltrue.memory.tombstones import PROGRESS, RENEW, known, time_of

MAX_EXCERPT_LINES = 60
_MAX_EXCERPT_WIDTH = 400


class Filter(NamedTuple):
    """Selects the memories that match each field that is not empty."""

    kind: str = ""
    task: str = ""
    scope: str = ""
    """A glob that equals or contains one of the memory's own globs."""
    author: str = ""
    """The person or the agent that wrote the wording."""
    session: str = ""

    def passes(self, version: Version) -> bool:
        content, origin = version.content, version.origin
        in_scope = (glob == self.scope or globs.matches(self.scope, glob) for glob in content.scope)
        return (
            self.kind in ("", content.kind)
            and self.task in ("", content.task)
            and self.session in ("", content.session)
            and self.author.casefold() in ("", origin.author.casefold(), origin.agent)
            and (not self.scope or any(in_scope))
        )


def check_one(tiers: Tiers, store: MemoryStore, record: Record, *, whole_diff: bool = False) -> Memory:
    with tiers.workspace.citations.checker() as checker:
        memory = to_memory(store, record, checker, clock.now())
        memory = Relations(tiers, checker, memory.session).with_clashes((store, record, memory))
        if not whole_diff:
            return memory
        pairs = zip(anchors_of(resolve(record, checker).version, checker), memory.citations, strict=True)
        whole = (now._replace(diff=checker.whole_diff(anchor)) if now.diff else now for anchor, now in pairs)
        return memory._replace(citations=tuple(whole))


def check_all(tiers: Tiers, stores: Sequence[MemoryStore], wanted: Filter) -> Iterator[Memory]:
    """Check and yield the wanted memories of each tier, oldest first."""

    def is_wanted(record: Record) -> bool:
        return tiers.is_listed(record) and any(map(wanted.passes, record.versions))

    now = clock.now()
    places: dict[str, dict[str, int]] = {store.tier: {} for store in stores}
    # The results wait in a spool until the parsed files and the workers have gone.
    with Spool[Memory]() as found:
        with (
            tiers.workspace.citations.checker() as checker,
            ahead.records(checker, stores, is_wanted) as each,
        ):
            for store, record in each:
                places[store.tier][record.id] = found.add(to_memory(store, record, checker, now))
        for store in stores:
            own = places[store.tier]
            yield from (found[own[id]] for id in store.all_ids() if id in own)


def made_stale(tiers: Tiers, ref: str) -> list[Memory]:
    """Return the stale memories that held where HEAD left `ref`, or were learned on the branch since."""
    checkout = tiers.workspace.checkout
    base = checkout.fork_point(ref)
    stores = {store.tier: store for store in tiers.stores(notes=False)}
    stale = [found for found in check_all(tiers, list(stores.values()), Filter()) if found.stale]
    if not stale:
        return []
    on_branch = checkout.objects_since(base) | {f"{checkout.branch()}@{base}"}
    broken = []
    with tiers.workspace.citations.checker(base) as at_base:
        for found in stale:
            if record := stores[found.tier].get(found.id):
                is_new = (record.file and not found.reviewed) or not on_branch.isdisjoint(_objects(record))
                if is_new or _may_have_held(record, at_base):
                    broken.append(found)
    return broken


def _may_have_held(record: Record, checker: Checker) -> bool:
    from stilltrue.git.partial import NotFetchedError

    try:
        return resolve(record, checker).holds
    except NotFetchedError as error:
        warn(f"some of these memories may have been stale before: {error}")
        return True


def history_here(tiers: Tiers, store: MemoryStore, record: Record) -> list[Change]:
    """Return a memory's history. A branch's correction retires a version only where that work is."""
    from stilltrue.memory import unmerged

    with tiers.workspace.citations.checker() as checker:
        return list(history(store, record, unmerged.corrected_here(record, checker)))


def history(store: MemoryStore, record: Record, corrected: Iterable[str] = ()) -> Iterator[Change]:
    live = {version.event.id for version in record.versions}.difference(corrected)
    versions = {version.event.id: version for version in record.all_versions()}
    verdicts = store.judged(record) if record.file else ()
    for event in (*known(record.events), *verdicts):
        if event.type not in (RENEW, PROGRESS):
            version = versions.get(event.id)
            yield Change(
                action=event.type.partition(".")[2],
                time=time_of(event),
                **Origin.of(event)._asdict(),
                text=version.content.text if version else "",
                citations=tuple(map(written, version.anchors)) if version else (),
                retired=bool(version) and event.id not in live,
                verdict=str(event.data.get("verdict", "")),
            )


def cited_code(tiers: Tiers, record: Record) -> list[Excerpt]:
    from stilltrue.memory import read_rules

    excerpts = []
    with tiers.workspace.citations.checker() as checker:
        found = resolve(record, checker)
        for citation in found.citations:
            is_kept_back = read_rules.unreadable(tiers.workspace.read_check, checker, [citation.path])
            lines = [] if found.is_elsewhere or is_kept_back else checker.screened(citation)
            shown = tuple(map(_shorten, lines[:MAX_EXCERPT_LINES]))
            excerpts.append(Excerpt(citation.cite, citation.start or 1, shown, len(lines) - len(shown)))
    return excerpts


def _shorten(line: str) -> str:
    return line if len(line) <= _MAX_EXCERPT_WIDTH else f"{line[:_MAX_EXCERPT_WIDTH]}…"


def _objects(record: Record) -> Iterator[str]:
    """Yield the commits that a memory was written on, and the blobs that it cited, which survive a rebase."""
    for version in record.versions:
        commit = Origin.of(version.event).commit
        yield commit
        # Before a branch's first commit, only its name tells it from its siblings.
        if branch := version.event.data.get("branch"):
            yield f"{branch}@{commit}"
        yield from (anchor.blob for anchor in version.anchors if isinstance(anchor, CodeAnchor))
