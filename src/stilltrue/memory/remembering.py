"""Adding a memory, unless it is already there."""

from collections.abc import Mapping, Sequence

from stilltrue.base import clock
from stilltrue.errors import warn
from stilltrue.memory import drafts, duplicates, lifetime, similar, tombstones
from stilltrue.memory.drafts import Draft
from stilltrue.memory.model import NearDuplicateError, Similar, Written
from stilltrue.memory.record import PIN, REMEMBER, Content, Record, replay
from stilltrue.memory.standing import Standing, standing
from stilltrue.memory.store import Store
from stilltrue.memory.writer import Writer, current


def remember(
    writer: Writer, content: Content, cites: Sequence[str], pinned: bool, keep_both: bool
) -> Written:
    tiers = writer.tiers
    content = drafts.checked(content, cited=bool(cites), pinned=pinned)
    draft = Draft(content, writer.anchors(cites), pinned)
    store = tiers.store_for(content)
    facts = [each for each in tiers.stores() if each.tier == "promoted" and store.tier == "repository"]
    with store.journal.writing():
        written = _store(writer, store, [*facts, store], draft, keep_both)
    lifetime.keep_session(tiers, content.session, clock.now())
    return written


def add(writer: Writer, store: Store, draft: Draft) -> str:
    events = [writer.version(store, REMEMBER, None, draft.content, draft.anchors)]
    if draft.pinned:
        events.append(writer.tiers.event(store, PIN, replay(events), {}))
    store.journal.append(events)
    return events[0].record


def likenesses(writer: Writer, store: Store, written: Mapping[str, Draft], keep_both: bool) -> list[Similar]:
    """What to report about new memories. An agent's near-duplicate raises, which undoes the transaction."""
    found = similar.find(writer.tiers, writer.checker, store, written) if written else []
    for each in found if writer.tiers.workspace.agent and not keep_both else ():
        if each.why == "near-duplicate":
            raise NearDuplicateError(each)
    return found


def adopts(writer: Writer, record: Record, found: Standing) -> bool:
    """Whether a person is repeating what only agents had said. It is then kept as the person's own."""
    if writer.tiers.workspace.agent or record.file or found.rivals:
        return False
    return found.version.event.id in record.unvouched or tombstones.is_by_agents(
        tombstones.known(record.events)
    )


def _store(writer: Writer, store: Store, compared: Sequence[Store], draft: Draft, keep_both: bool) -> Written:
    for other in compared:
        if twin := duplicates.find(writer.tiers, writer.checker, other, draft, ever=False):
            return _repeat(writer, other, twin, draft)
    id = add(writer, store, draft)
    found = (each for other in compared for each in likenesses(writer, other, {id: draft}, keep_both))
    return writer.written(store, id)._replace(similar=tuple(found))


def _repeat(writer: Writer, store: Store, record: Record, draft: Draft) -> Written:
    """Saying a thing again is a use of it. It does not confirm a change that nobody has seen."""
    writer.require_person(record, draft.anchors)
    found = standing(record, writer.checker)
    if draft.pinned:
        lifetime.pin(writer.tiers, store, record, True)
    if found.holds and (adopts(writer, record, found) or found.is_withdrawn):
        store.journal.append([writer.confirmation(store, record, found, draft.anchors)])
    elif found.holds:
        lifetime.renew(store, [record], clock.now())
    for name, usual in Content._field_defaults.items():
        if getattr(draft.content, name) not in (usual, getattr(current(record, found), name)):
            warn(f"{record.id[:8]} is already there and keeps its own '{name}'; use 'revise' to change it")
    return writer.written(store, record.id)._replace(duplicate=True)
