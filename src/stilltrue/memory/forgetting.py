"""Forgets, restores and purges memories. An agent erases only what is its own, and withdraws the rest."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stilltrue.base import globs, textfile
from stilltrue.citations import Checker
from stilltrue.errors import InputError, warn
from stilltrue.journal import Event
from stilltrue.memory import lifetime, tombstones, unmerged
from stilltrue.memory.facts import files
from stilltrue.memory.facts.history import last_texts
from stilltrue.memory.listing import Filter
from stilltrue.memory.record import RESTORE, REVISE, WITHDRAW, Record, Version
from stilltrue.memory.status import holds, resolve
from stilltrue.memory.store import MemoryStore
from stilltrue.memory.tiers import Tiers
from stilltrue.sharing import history

NOT_ERASED = "A person can undo that, or erase it"
_MAX_BRANCHES = 50
"""If there are more branches than this to look at, a memory is assumed to hold on one of them."""


class Forgotten(NamedTuple):
    erased: list[str]
    withdrawn: list[str]

    @property
    def ids(self) -> list[str]:
        return [*self.erased, *self.withdrawn]


def forget(
    tiers: Tiers, id: str, wanted: Filter, *, keep_file: bool = False, dry_run: bool = False
) -> Forgotten:
    if bool(id) == any(wanted):
        raise InputError("give either an id, or a task, scope, author or session to forget everything of")
    tiers.require_on(for_people=False)
    wanted = wanted._replace(scope=globs.clean(wanted.scope) if wanted.scope else "")
    chosen = [_find_original(tiers, id)] if id else list(_matching(tiers, wanted))
    for _, record in chosen:
        _check_promoted_file(tiers, record, is_agreed=keep_file or dry_run)
    done = Forgotten([], [])
    for store in dict.fromkeys(store for store, _ in chosen):
        erased, withdrawn = [], []
        for record in (record for owner, record in chosen if owner is store):
            if _may_erase(tiers, record):
                erased.append(record.id)
            else:
                withdrawn.append(record)
        remains = _what_the_remote_keeps(tiers, store, erased)
        if not dry_run:
            withdraw(tiers, store, withdrawn)
            lifetime.erase(tiers, store, erased)
        if remains:
            warn(remains)
        done.erased.extend(erased)
        done.withdrawn.extend(record.id for record in withdrawn)
    return done


def restore(tiers: Tiers, id: str) -> None:
    tiers.workspace.require_person("restore a memory")
    store, record = tiers.find(id)
    if not record.withdrawn:
        raise InputError(f"no agent has withdrawn {record.id[:8]}, and no recheck has retired it")
    if not record.is_deleted:
        store.journal.append([tiers.event(store, RESTORE, record, {})])
        return
    body = {"revives": tiers.facts.promotion_mark(record.id)}
    last = _last_in_file(tiers, record)
    if last and last.content.text != record.content.text:
        # Review corrected it, so that is the wording to bring back.
        filed = [last.anchors[cite] for cite in last.cites if cite in last.anchors]
        anchors = filed if len(filed) == len(last.cites) else record.versions[0].anchors
        retires = [version.event.id for version in record.versions]
        event = tiers.event(store, REVISE, record, {**last.content.event_body(anchors), "retires": retires})
        store.journal.append([event])
        record = store.get(record.id) or record
    store.journal.append([tiers.event(store, RESTORE, record, body)])


def merged_into(tiers: Tiers, id: str) -> str:
    """Return the id of the memory that a withdrawn one was found to repeat, if that is why it was."""
    retirement = tiers.find(id)[1].retirement
    return str(retirement.data["kept"]) if retirement and retirement.data.get("verdict") == "same" else ""


def _last_in_file(tiers: Tiers, record: Record) -> files.Fact | None:
    checkout = tiers.workspace.checkout
    data = last_texts(checkout, checkout.commit()).get(record.id[:8], b"")
    try:
        return files.parse(textfile.strict(data, files.MAX_BYTES, ""), "")
    except InputError:
        return None


def purge(tiers: Tiers, id: str) -> str:
    """Erase a memory, take it out of the remote's history, and return its whole id."""
    tiers.workspace.require_person("purge")
    store = tiers.repository
    record = tiers.find_even_if_erased(id)
    tiers.facts.refresh()
    if fact := tiers.facts.get(record):
        warn(f"{record[:8]} is also a promoted fact; {fact.file} and its history are not purged")
    if not tombstones.is_erased(store.journal.events(record)):
        lifetime.erase(tiers, store, [record])

    def decide() -> list[Event]:
        return [tiers.tombstone(tombstones.PURGE, store.journal.events(record))]

    if not history.purge(store.journal, tiers.workspace.remote, decide):
        store.journal.append(decide())
    return record


def _find_original(tiers: Tiers, id: str) -> tuple[MemoryStore, Record]:
    """Find a memory by its id. For a promoted fact, find the stored memory that it was made from."""
    store, record = tiers.find(id)
    if not record.file:
        return store, record
    original = tiers.repository.find(record.id)
    if not original:
        raise InputError(f"{record.id[:8]} is a promoted fact; to end it, delete {record.file}")
    return tiers.repository, original


def _matching(tiers: Tiers, wanted: Filter) -> Iterator[tuple[MemoryStore, Record]]:
    """Yield the memories to forget. Erasing has no undo, so preferences and partial matches are spared."""
    tiers.facts.refresh()
    for store in (tiers.repository, tiers.session):
        for record in filter(tiers.is_visible, store.records(store.all_ids())):
            if all(map(wanted.passes, record.versions)):
                yield store, record
            elif any(map(wanted.passes, record.versions)):
                warn(f"keeping {record.id[:8]}, of which only some versions match; forget it by its id")


def _check_promoted_file(tiers: Tiers, record: Record, *, is_agreed: bool) -> None:
    """Warn that a promoted memory's file remains, or refuse if the caller has not agreed to that."""
    fact = tiers.facts.get(record.id)
    if not fact:
        if tiers.is_promoted(record) and not record.is_deleted:
            warn(f"{record.id[:8]} was promoted; its file remains, and is served on branches that have it")
        return
    remains = f"{record.id[:8]} is a promoted fact, which remains and is served until {fact.file} is deleted"
    if is_agreed:
        warn(remains)
    elif tiers.workspace.agent:
        raise InputError(f"{remains}; nothing was forgotten, so revise it, or ask the user to end it")
    else:
        advice = "Delete the file first, or pass --keep-file to erase only the stored memory and its history"
        raise InputError(f"{remains}; nothing was forgotten. {advice}")


def _what_the_remote_keeps(tiers: Tiers, store: MemoryStore, ids: Sequence[str]) -> str:
    if not ids:
        return ""
    command = f"'stilltrue purge {ids[0][:8] if len(ids) == 1 else 'ID'}'"
    how = f"ask the user to run {command}" if tiers.workspace.agent else f"run {command}"
    return history.what_remains(store.journal, ids, how)


def _may_erase(tiers: Tiers, record: Record) -> bool:
    if not tiers.workspace.agent:
        return True
    events = tombstones.known(record.events)
    is_own = all(event.mine for event in events) and tombstones.is_by_agents(events)
    return is_own and not _holds_on_another_branch(tiers, record)


def _holds_on_another_branch(tiers: Tiers, record: Record) -> bool:
    with tiers.workspace.citations.checker() as checker:
        if any(_is_elsewhere(record, version, checker) for version in record.versions):
            return True
    cited = [version for version in record.versions if version.anchors]
    if not cited:
        return False
    checkout = tiers.workspace.checkout
    here = checkout.branch()
    # The code of another branch may be uncommitted, where its tip does not show it.
    if any(version.event.data.get("branch", "") != here for version in cited):
        return True
    tips = set()
    listing = ("for-each-ref", "--format=%(objectname) %(refname:lstrip=1)", "refs/heads", "refs/remotes")
    for line in checkout.text(*listing).splitlines():
        commit, _, ref = line.partition(" ")
        kind, _, name = ref.partition("/")
        is_here = name == here if kind == "heads" else name.partition("/")[2] in (here, "HEAD")
        if not is_here:
            tips.add(commit)
    if len(tips) > _MAX_BRANCHES:
        return True
    from stilltrue.git.partial import NotFetchedError

    try:
        for commit in tips:
            with tiers.workspace.citations.checker(commit) as checker:
                if any(holds(version, checker) for version in cited):
                    return True
    except NotFetchedError:
        return True
    return False


def _is_elsewhere(record: Record, version: Version, checker: Checker) -> bool:
    """Return whether a version belongs to another branch's work, of which the agent has seen nothing."""
    if version.is_rule or unmerged.is_here(record, version, checker):
        return False
    found = resolve(record, checker)
    return found.is_elsewhere or found.version != version


def withdraw(tiers: Tiers, store: MemoryStore, records: Sequence[Record], **cause: str) -> None:
    """Withdraw each version that is not withdrawn yet.

    The agent has seen only this work tree, so a version that fails here is still served where it holds.
    """
    if not records:
        return
    events = []
    with tiers.workspace.citations.checker() as checker:
        for record in records:
            served = [version for version in record.versions if not record.withdrawn.get(version.event.id)]
            here = (version for version in served if not _is_elsewhere(record, version, checker))
            everywhere = [version.event.id for version in here if holds(version, checker)]
            failing = (version.event.id for version in served if version.event.id not in everywhere)
            where_stale = [id for id in failing if id not in record.withdrawn]
            if everywhere or where_stale:
                body = {"everywhere": everywhere, "where_stale": where_stale, **cause}
                events.append(tiers.event(store, WITHDRAW, record, body))
    store.journal.append(events)
