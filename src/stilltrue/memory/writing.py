"""Adding memories, and adding versions to them."""

from collections.abc import Mapping, Sequence
from typing import Any

from stilltrue import clock, screen
from stilltrue.citations import Anchor, Checker, Target
from stilltrue.errors import InputError, warn
from stilltrue.git import WorkTree
from stilltrue.journal import Event
from stilltrue.memory import audit, drafts, duplicates, lifetime, similar
from stilltrue.memory.drafts import Draft
from stilltrue.memory.model import NearDuplicateError, Similar, Written
from stilltrue.memory.record import (
    CONFIRM,
    PIN,
    REMEMBER,
    REVISE,
    Content,
    Record,
    Version,
    all_versions,
    read_version,
    replay,
    version_body,
)
from stilltrue.memory.standing import Standing, memory, standing
from stilltrue.memory.store import Store
from stilltrue.memory.workspace import Workspace


class Writer:
    """The writes of one operation, which share one look at the work tree."""

    def __init__(self, workspace: Workspace, checker: Checker) -> None:
        self._workspace = workspace
        self._checker = checker
        self._origin = {
            "commit": workspace.checkout.commit(),
            "branch": screen.mask(workspace.checkout.branch()),
        }

    def remember(self, content: Content, cites: Sequence[str], pinned: bool, keep_both: bool) -> Written:
        content = drafts.checked(content, cited=bool(cites), pinned=pinned)
        draft = Draft(content, self._anchors(cites), pinned)
        store = self._workspace.store_for(content)
        facts = [
            at for at in self._workspace.stores() if at.tier == "promoted" and store.tier == "repository"
        ]
        with store.journal.writing():
            twins = (
                (at, duplicates.find(self._workspace, self._checker, at, draft, ever=False))
                for at in (*facts, store)
            )
            if repeated := next((self._repeat(at, twin, draft) for at, twin in twins if twin), None):
                written = repeated
            else:
                id = self.add(store, draft)
                found = self.similar(store, {id: draft}, keep_both)
                written = self._written(store, id)._replace(similar=tuple(found))
        lifetime.keep_session(self._workspace, content.session, clock.now())
        return written

    def add(self, store: Store, draft: Draft) -> str:
        events = [self._version(store, REMEMBER, None, draft.content, draft.anchors)]
        if draft.pinned:
            events.append(self._workspace.event(store, PIN, replay(events), {}))
        store.journal.append(events)
        return events[0].record

    def _repeat(self, store: Store, record: Record, draft: Draft) -> Written:
        """Saying a thing again is a use of it. It does not confirm a change that nobody has seen."""
        self._require_person(record, draft.anchors)
        found = standing(record, self._checker)
        if draft.pinned:
            lifetime.pin(self._workspace, store, record, True)
        if found.holds and found.version.event.id in record.unvouched and not self._workspace.agent:
            store.journal.append([self._confirmation(store, record, found, draft.anchors)])
        elif found.holds:
            lifetime.renew(store, [record], clock.now())
        for name, usual in Content._field_defaults.items():
            if getattr(draft.content, name) not in (usual, getattr(_current(record, found), name)):
                warn(
                    f"{record.id[:8]} is already there and keeps its own '{name}'; use 'revise' to change it"
                )
        return self._written(store, record.id)._replace(duplicate=True)

    def similar(self, store: Store, written: Mapping[str, Draft], keep_both: bool) -> list[Similar]:
        found = similar.find(self._workspace, self._checker, store, written) if written else []
        if self._workspace.agent and not keep_both:
            for each in found:
                if each.why == "near-duplicate":
                    raise NearDuplicateError(each)
        return found

    def confirm(self, store: Store, record: Record, cites: Sequence[str] | None) -> Written:
        found = standing(_editable(record), self._checker)
        if found.rivals:
            raise InputError(f"{record.id[:8]} has conflicting versions; choose one with 'stilltrue resolve'")
        drafts.checked(found.version.content, cited=bool(cites))
        anchors = self._anchors(cites) if cites else self._anchors_now(record, found)
        self._require_person(record, anchors)
        return self._append(store, record, self._confirmation(store, record, found, anchors))

    def revise(
        self, store: Store, record: Record, changes: Mapping[str, Any], cites: Sequence[str] | None
    ) -> Written:
        if not changes and cites is None:
            raise InputError("nothing to revise; give a new text, citation or other field")
        record = _editable(record)
        found = standing(record, self._checker)
        old = found.version
        content = drafts.checked(_current(record, found)._replace(**changes), cited=bool(cites))
        if self._workspace.store_for(content) != (self._workspace.repository if record.file else store):
            raise InputError(
                "preferences are stored apart from other kinds; forget this one and remember it anew"
            )
        anchors = self._anchors_now(record, found) if cites is None else self._anchors(cites)
        self._require_person(record, anchors)
        wrong = [*self._corrected(record, old, content), *found.rivals] if found.holds else []
        event = self._version(store, REVISE, record, content, anchors, retires=[v.event.id for v in wrong])
        written = self._append(store, record, event)
        return written._replace(
            similar=tuple(self.similar(store, {record.id: Draft(content, anchors)}, True))
        )

    def resolve(self, store: Store, record: Record, choice: int) -> Written:
        found = standing(record, self._checker)
        sides = (found.version, *found.rivals)
        if not found.rivals:
            raise InputError(f"{record.id[:8]} has no conflict here")
        if not 1 <= choice <= len(sides):
            raise InputError(f"choose 1 to {len(sides)}, as 'stilltrue show {record.id[:8]}' numbers them")
        _, content, anchors, _ = sides[choice - 1]
        event = self._version(store, REVISE, record, content, anchors, retires=[v.event.id for v in sides])
        return self._append(store, record, event)

    def promote(self, store: Store, record: Record) -> Written:
        if store.tier != "repository":
            where = (
                f"is already in {record.file}"
                if record.file
                else f"is in the {store.tier} tier, which is not shared"
            )
            raise InputError(f"{record.id[:8]} {where}")
        # A promotion is how other people's wordings come to be reviewed, so it takes the newest.
        found = standing(replay(record.events) or record, self._checker)
        if not found.holds or found.rivals:
            raise InputError(f"{record.id[:8]} is {found.status}; confirm, revise or resolve it first")
        earlier = (
            self._workspace.facts.store.get(record.id)
            if record.id in self._workspace.facts.reviewed
            else None
        )
        version = found.version._replace(
            content=_current(record, found), anchors=self._anchors_now(record, found)
        )
        written = self._write_file(record.id, earlier.file if earlier else "", version)
        audit.note(self._workspace, store, "promote", memory=record.id)
        return written

    def _write_file(self, id: str, path: str, version: Version) -> Written:
        from stilltrue.memory.facts import files

        text = files.render(id, version.content, version.origin, version.anchors)
        WorkTree(self._workspace.checkout).write(path or files.name_for(id, version.content), text.encode())
        self._workspace.facts.refresh()
        return self._written(self._workspace.facts.store, id)

    def _corrected(self, record: Record, held: Version, content: Content) -> list[Version]:
        """The old evidence still holds, so the old version was wrong. If its wording was, then everywhere."""
        alike = [version for version in record.versions if version.content.text == held.content.text]
        here = [
            v for v in alike if all(self._checker.check(anchor).status == "valid" for anchor in v.anchors)
        ]
        if content.text == held.content.text:
            return here
        if here != alike:
            warn("the cited code is unchanged, so this is a correction: the old wording ends on every branch")
        return alike

    def _require_person(self, record: Record, anchors: Sequence[Anchor]) -> None:
        if self._workspace.agent and not anchors and record.deadline and clock.now() >= record.deadline:
            raise InputError(
                f"{record.id[:8]} is uncited and too old; cite code, or ask a person to confirm it"
            )

    def _anchors(self, cites: Sequence[str]) -> tuple[Anchor, ...]:
        cited = drafts.targets(cites, self._workspace.checkout, self._workspace.folder)
        return drafts.anchors(cited, self._checker)

    def _anchors_now(self, record: Record, found: Standing) -> tuple[Anchor, ...]:
        """The same citations, on the code as it is now."""
        checkout, anchors = self._workspace.checkout, []
        for anchor, now in zip(found.version.anchors, found.citations, strict=True):
            if now.status == "missing":
                raise InputError(
                    f"{now.cite}: {now.note}; give --cite, or run 'stilltrue forget {record.id[:8]}'"
                )
            if now.status == "unavailable" and anchor.kind != "unpinned":
                anchors.append(anchor)
                continue
            try:
                anchors.append(self._checker.make(Target.parse(now.cite, checkout, checkout.root)))
            except InputError as error:
                if now.status != "valid":
                    raise InputError(f"{error}; give the memory new citations with --cite") from None
                anchors.append(anchor)
        return tuple(anchors)

    def _confirmation(
        self, store: Store, record: Record, found: Standing, anchors: Sequence[Anchor]
    ) -> Event:
        content = _current(record, found)
        return self._version(store, CONFIRM, record, content, anchors, confirms=found.version.event.id)

    def _version(
        self,
        store: Store,
        type: str,
        record: Record | None,
        content: Content,
        anchors: Sequence[Anchor],
        **links: object,
    ) -> Event:
        body = {
            **({} if store.tier == "personal" else self._origin),
            **version_body(content, anchors),
            **links,
        }
        return self._workspace.event(
            store, type, record, {key: value for key, value in body.items() if value}
        )

    def _append(self, store: Store, record: Record, event: Event) -> Written:
        if record.file:
            version = read_version(event)
            origin = _editable(record).versions[0].origin if event.type == CONFIRM else version.origin
            return self._write_file(record.id, record.file, version._replace(origin=origin))
        with store.journal.writing():
            store.journal.append([event])
            return self._written(store, record.id)

    def _written(self, store: Store, id: str) -> Written:
        record = store.get(id)
        if not record:
            raise InputError(f"{id[:8]} has just been forgotten; remember it anew")
        return Written(memory(store, record, self._checker, clock.now()))


def _editable(record: Record) -> Record:
    """Of a promoted fact, only the work tree's file can be changed, and not the default branch's."""
    return record._replace(versions=(all_versions(record)[-1],)) if record.file else record


def _current(record: Record, found: Standing) -> Content:
    """The wording that applies here. Whom a memory is hidden from is the same on every branch."""
    return found.version.content._replace(hidden_from=record.content.hidden_from)
