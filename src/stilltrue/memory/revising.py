"""Giving a memory a new version: confirming, revising, resolving a conflict, and promoting it to a file."""

from collections.abc import Mapping, Sequence
from typing import Any

from stilltrue.citations.anchors import written as cite_of
from stilltrue.citations.concealing import concealed
from stilltrue.errors import InputError, warn
from stilltrue.git import WorkTree, refs
from stilltrue.git.published import Published
from stilltrue.git.written import recording
from stilltrue.journal import Event
from stilltrue.memory import audit, drafts, similar
from stilltrue.memory.drafts import Draft
from stilltrue.memory.facts import files
from stilltrue.memory.model import Written
from stilltrue.memory.record import (
    CONFIRM,
    REVISE,
    Content,
    Record,
    Version,
    all_versions,
    read_version,
    replay,
)
from stilltrue.memory.standing import holds, standing
from stilltrue.memory.store import Store
from stilltrue.memory.writer import Writer, current


def confirm(writer: Writer, store: Store, record: Record, cites: Sequence[str]) -> Written:
    record = _editable(record)
    found = standing(record, writer.checker)
    if found.rivals:
        raise InputError(f"{record.id[:8]} has conflicting versions; choose one with 'stilltrue resolve'")
    drafts.checked(found.version.content, cited=bool(cites))
    anchors = writer.anchors(cites) if cites else writer.anchors_now(record, found)
    writer.require_person(record, anchors)
    return _append(writer, store, record, writer.confirmation(store, record, found, anchors))


def revise(
    writer: Writer, store: Store, record: Record, changes: Mapping[str, Any], cites: Sequence[str] | None
) -> Written:
    if not changes and cites is None:
        raise InputError("nothing to revise; give a new text, citation or other field")
    tiers, record = writer.tiers, _editable(record)
    found = standing(record, writer.checker)
    content = drafts.checked(current(record, found)._replace(**changes), cited=bool(cites))
    if tiers.store_for(content) != (tiers.repository if record.file else store):
        raise InputError("preferences are stored apart from other kinds; forget this and remember it anew")
    anchors = writer.anchors_now(record, found) if cites is None else writer.anchors(cites)
    writer.require_person(record, anchors)
    wrong = [*_corrected(writer, record, found.version, content), *found.rivals] if found.holds else []
    event = writer.version(store, REVISE, record, content, anchors, retires=[v.event.id for v in wrong])
    written = _append(writer, store, record, event)
    like = similar.find(tiers, writer.checker, store, {record.id: Draft(content, anchors)})
    return written._replace(similar=tuple(like))


def resolve(writer: Writer, store: Store, record: Record, choice: int) -> Written:
    found = standing(record, writer.checker)
    sides = (found.version, *found.rivals)
    if not found.rivals:
        raise InputError(f"{record.id[:8]} has no conflict here")
    if not 1 <= choice <= len(sides):
        raise InputError(f"choose 1 to {len(sides)}, as 'stilltrue show {record.id[:8]}' numbers them")
    _, content, anchors, _ = sides[choice - 1]
    event = writer.version(store, REVISE, record, content, anchors, retires=[v.event.id for v in sides])
    return _append(writer, store, record, event)


def promote(writer: Writer, store: Store, record: Record) -> Written:
    if record.file:
        revised = _revised_elsewhere(writer, record.id)
        if not revised:
            raise InputError(f"{record.id[:8]} is already in {record.file}")
        store, record = writer.tiers.repository, revised
    if store.tier != "repository":
        raise InputError(f"{record.id[:8]} is in the {store.tier} tier, which is not shared")
    # A promotion is how other people's wordings come to be reviewed, so it takes the newest.
    found = standing(replay(record.events) or record, writer.checker)
    if not found.holds or found.rivals or found.is_withdrawn:
        raise InputError(f"{record.id[:8]} is {found.status}; confirm, revise or resolve it first")
    earlier = writer.tiers.facts.get(record.id)
    version = found.version._replace(
        content=current(record, found), anchors=writer.anchors_now(record, found)
    )
    path = earlier.file if earlier else files.name_for(record.id, version.content)
    written = _write_file(writer, record.id, path, version)
    audit.note(writer.tiers, store, "promote", memory=record.id)
    return written


def _corrected(writer: Writer, record: Record, held: Version, content: Content) -> list[Version]:
    """The old evidence still holds, so the old version was wrong. If its wording was, then everywhere."""
    alike = [version for version in record.versions if version.content.text == held.content.text]
    here = [version for version in alike if holds(version, writer.checker)]
    if content.text == held.content.text:
        return here
    if here != alike:
        warn("the cited code is unchanged, so this is a correction: the old wording ends on every branch")
    return alike


def _editable(record: Record) -> Record:
    """Of a promoted fact, only the work tree's file can be changed, and not the default branch's."""
    return record._replace(versions=(all_versions(record)[-1],)) if record.file else record


def _append(writer: Writer, store: Store, record: Record, event: Event) -> Written:
    """Store a new version. If the memory has been promoted, its file gets the change too."""
    tiers, version = writer.tiers, read_version(event)
    if record.file:
        origin = record.versions[0].origin if event.type == CONFIRM else version.origin
        written = _write_file(writer, record.id, record.file, version._replace(origin=origin))
        if _revised_elsewhere(writer, record.id):
            audit.note(tiers, tiers.repository, "promote", memory=record.id)
        return written
    fact = tiers.facts.get(record.id)
    with store.journal.writing():
        store.journal.append([event])
        written = writer.written(store, record.id)
        if fact:
            before = standing(record, writer.checker).version
            filed = _editable(fact).versions[0]
            if tiers.unfiled_revision(record):
                before = filed
            _write_file(writer, record.id, fact.file, _carried_over(filed, before, version))
            audit.note(tiers, store, "promote", memory=record.id)
    if fact:
        warn(f"{fact.file} has this change too; commit it")
    elif event.type == REVISE and tiers.is_promoted(record):
        warn(
            f"its promoted file is not in this checkout; where it is, run 'stilltrue promote {record.id[:8]}'"
        )
    return written


def _carried_over(filed: Version, before: Version, after: Version) -> Version:
    """The file's version with what has just changed. Whatever else was edited in the file stays."""
    changes: dict[str, Any] = {
        name: value
        for name, value in after.content._asdict().items()
        if value != getattr(before.content, name)
    }
    if "text" in changes and filed.content.text != before.content.text:
        warn(f"this replaces the wording that was edited in the file: {filed.content.text}")
    in_file, former, latest = (list(map(cite_of, each.anchors)) for each in (filed, before, after))
    return filed._replace(
        content=filed.content._replace(**changes),
        anchors=after.anchors if former == in_file or former != latest else filed.anchors,
        origin=after.origin if changes else filed.origin,
    )


def _revised_elsewhere(writer: Writer, id: str) -> Record | None:
    """The memory that a fact was made from, if it has a revision that the file lacks."""
    record = writer.tiers.repository.find(id)
    return record if record and writer.tiers.unfiled_revision(record) else None


def _write_file(writer: Writer, id: str, path: str, version: Version) -> Written:
    checkout = writer.tiers.workspace.checkout
    # The file may be committed without the code that it cites.
    published = Published(checkout, refs.remote(checkout), along_with=checkout.commit())
    anchors = [concealed(anchor, published) for anchor in version.anchors]
    text = files.render(id, version.content, version.origin, anchors)
    with recording(checkout, [path]):
        WorkTree(checkout).write(path, text.encode())
    writer.tiers.facts.refresh()
    return writer.written(writer.tiers.facts.store, id)
