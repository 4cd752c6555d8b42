"""Adding memories, and adding versions to them."""

from collections.abc import Mapping, Sequence
from typing import Any

from stilltrue import clock
from stilltrue.citations import Anchor, Checker, Target
from stilltrue.errors import InputError, warn
from stilltrue.journal import Event
from stilltrue.memory import drafts, lifetime, similar, tables
from stilltrue.memory.drafts import Draft
from stilltrue.memory.model import NearDuplicateError, Similar, Written
from stilltrue.memory.record import CONFIRM, PIN, REMEMBER, REVISE, Content, Record, Version, version_body
from stilltrue.memory.standing import Standing, memory, standing
from stilltrue.memory.store import Store
from stilltrue.memory.workspace import Workspace

_MOST_NAMESAKES = 5


class Writer:
    """The writes of one operation, which share one look at the work tree."""

    def __init__(self, workspace: Workspace, checker: Checker) -> None:
        self._workspace = workspace
        self._checker = checker
        self._commit = workspace.checkout.commit()

    def remember(self, content: Content, cites: Sequence[str], pinned: bool, keep_both: bool) -> Written:
        content = drafts.checked(content, cited=bool(cites), pinned=pinned)
        draft = Draft(content, self._anchors(cites), pinned)
        store = self._workspace.store_for(content)
        with store.journal.writing():
            id, duplicate = self.add(store, draft)
            found = self.similar(store, {} if duplicate else {id: draft}, keep_both)
            written = self._written(store, id)._replace(duplicate=duplicate, similar=tuple(found))
        lifetime.keep_session(self._workspace, content.session, clock.now())
        kept = written.memory._asdict()
        given = [
            name for name, value in content._asdict().items() if value != Content._field_defaults.get(name)
        ]
        if differing := [name for name in given[1:] if kept[name] != getattr(content, name)]:
            warn(f"{id[:8]} is unchanged and keeps its own {' and '.join(differing)}; 'revise' changes that")
        return written

    def add(self, store: Store, draft: Draft) -> tuple[str, bool]:
        """Store a draft inside a transaction. Returns its id, and whether it was already there."""
        twin = self._duplicate(store, draft)
        if twin:
            record, found = twin
            id = record.id
            # Saying a thing again vouches for it.
            if not found.holds or (record.deadline and not self._workspace.agent):
                store.journal.append([self._confirmation(record, found, draft.anchors)])
            lifetime.renew(store, [record], clock.now())
        else:
            event = self._version(store, REMEMBER, None, draft.content, draft.anchors)
            id = event.record
            store.journal.append([event])
        if draft.pinned and (current := store.get(id)) and not current.pinned:
            store.journal.append([self._workspace.event(PIN, current, {})])
        return id, bool(twin)

    def similar(self, store: Store, written: Mapping[str, Draft], keep_both: bool) -> list[Similar]:
        found = similar.find(self._workspace, store, written) if written else []
        if self._workspace.agent and not keep_both:
            for each in found:
                if each.why == "near-duplicate":
                    raise NearDuplicateError(each)
        return found

    def confirm(self, store: Store, record: Record, cites: Sequence[str] | None) -> Written:
        found = standing(record, self._checker)
        if self._workspace.agent and record.deadline and not cites and clock.now() >= record.deadline:
            raise InputError(
                f"{record.id[:8]} is uncited and too old; cite the code, or ask a person to confirm it"
            )
        if cites and found.holds:
            # New evidence for a memory that holds replaces the old, as any other correction does.
            return self.revise(store, record, {}, cites)
        drafts.checked(found.version.content, cited=bool(cites))
        anchors = self._anchors(cites) if cites else self._anchors_now(record, found)
        return self._append(store, record, self._confirmation(record, found, anchors))

    def revise(
        self, store: Store, record: Record, changes: Mapping[str, Any], cites: Sequence[str] | None
    ) -> Written:
        if not changes and cites is None:
            raise InputError("nothing to revise; give a new text, citation or other field")
        found = standing(record, self._checker)
        old = found.version
        content = drafts.checked(_current(record, found)._replace(**changes), cited=bool(cites))
        if self._workspace.store_for(content) != store:
            raise InputError(
                "preferences are stored apart from other kinds; forget this one and remember it anew"
            )
        anchors = self._anchors_now(record, found) if cites is None else self._anchors(cites)
        # The old evidence still holds, so the old version was wrong, and is wrong on every branch.
        wrong = [old] if found.holds else []
        if wrong and content.text != old.content.text:
            wrong = [version for version in record.versions if version.content.text == old.content.text]
        elif wrong:
            wrong = [version for version in record.versions if self._holds_too(version, old)]
        event = self._version(store, REVISE, record, content, anchors, retires=[v.event.id for v in wrong])
        written = self._append(store, record, event)
        return written._replace(
            similar=tuple(self.similar(store, {record.id: Draft(content, anchors)}, True))
        )

    def _holds_too(self, version: Version, held: Version) -> bool:
        same_text = version.content.text == held.content.text
        return same_text and all(self._checker.check(anchor).status == "valid" for anchor in version.anchors)

    def _duplicate(self, store: Store, draft: Draft) -> tuple[Record, Standing] | None:
        """A memory with this text that cites these places, even if they have moved or changed since."""
        ids = store.with_key(tables.text_key(draft.content), _MOST_NAMESAKES)
        if len(ids) == _MOST_NAMESAKES:
            ids += store.with_key(tables.sameness_key(draft.content, draft.anchors))
        wanted = {self._checker.check(anchor).cite for anchor in draft.anchors} if ids else None
        for record in filter(self._workspace.shows, store.records(ids)):
            found = standing(record, self._checker)
            content, anchors = found.version.content, found.version.anchors
            if tables.text_key(content) == tables.text_key(draft.content) and (
                {citation.cite for citation in found.citations} == wanted
                or tables.sameness_key(content, anchors) == tables.sameness_key(content, draft.anchors)
            ):
                return record, found
        return None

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
            if now.status == "unavailable":
                anchors.append(anchor)
                continue
            try:
                anchors.append(self._checker.make(Target.parse(now.cite, checkout, checkout.root)))
            except InputError as error:
                if now.status != "valid":
                    raise InputError(f"{error}; give the memory new citations with --cite") from None
                anchors.append(anchor)
        return tuple(anchors)

    def _confirmation(self, record: Record, found: Standing, anchors: Sequence[Anchor]) -> Event:
        content = _current(record, found)
        store = self._workspace.store_for(content)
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
        origin = {"commit": self._commit} if self._commit and store.tier != "personal" else {}
        body = {**origin, **version_body(content, anchors), **{k: v for k, v in links.items() if v}}
        return self._workspace.event(type, record, body)

    def _append(self, store: Store, record: Record, event: Event) -> Written:
        with store.journal.writing():
            store.journal.append([event])
            return self._written(store, record.id)

    def _written(self, store: Store, id: str) -> Written:
        record = store.get(id)
        if not record:
            raise InputError(f"{id[:8]} has just been forgotten; remember it anew")
        return Written(memory(store, record, self._checker, clock.now()))


def _current(record: Record, found: Standing) -> Content:
    """The wording that applies here. Whom a memory is hidden from is the same on every branch."""
    return found.version.content._replace(hidden_from=record.content.hidden_from)
