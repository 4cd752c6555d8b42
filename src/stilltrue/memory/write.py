"""Writes memories: remembering, confirming, revising, resolving a conflict, and promoting to a file."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from stilltrue import screen
from stilltrue.base import clock, fields
from stilltrue.citations import Anchor, Checker, Citation, CodeAnchor, Target
from stilltrue.citations.anchors import written as cite_of
from stilltrue.errors import InputError, warn
from stilltrue.git import WorkTree, refs
from stilltrue.journal import Event
from stilltrue.memory import audit, drafts, lifetime, similar, tombstones
from stilltrue.memory.drafts import Draft
from stilltrue.memory.facts import files
from stilltrue.memory.record import CONFIRM, PIN, REMEMBER, REVISE, Content, Record, Version, replay
from stilltrue.memory.relations import Relations
from stilltrue.memory.results import NearDuplicateError, Similar, Written
from stilltrue.memory.status import (
    Resolution,
    anchors_of,
    current_content,
    dispute_over_fact,
    holds,
    resolve,
    to_memory,
)
from stilltrue.memory.store import MemoryStore
from stilltrue.memory.tiers import Tiers

if TYPE_CHECKING:
    from stilltrue.git.work import CurrentWork


class Writer:
    """Makes the writes of one operation, which share one view of the work tree."""

    def __init__(self, tiers: Tiers, checker: Checker) -> None:
        self.tiers = tiers
        self.checker = checker
        self._workspace = tiers.workspace
        self._checkout = tiers.workspace.checkout
        self._commit = self._checkout.commit()

    def remember(self, content: Content, cites: Sequence[str], pinned: bool, keep_both: bool) -> Written:
        """Add a memory, unless it is already there."""
        content = drafts.checked(content, cited=bool(cites), pinned=pinned)
        draft = Draft(content, self._new_anchors(cites, content.text), pinned)
        store = self.tiers.store_for(content)
        facts = [each for each in self.tiers.stores() if each.tier == "promoted"]
        compared = [*facts, store] if store.tier == "repository" else [store]
        with store.journal.writing():
            written = self._add_or_repeat(store, compared, draft, keep_both)
        lifetime.renew_session_notes(self.tiers, content.session, clock.now())
        advice = tuple(self.checker.advice(draft.anchors, content.text))
        return self._with_clashes(store, written)._replace(advice=advice)

    def confirm(self, store: MemoryStore, record: Record, cites: Sequence[str]) -> Written:
        record = _editable(record)
        found = resolve(record, self.checker)
        if found.conflicts:
            raise InputError(f"{record.id[:8]} has conflicting versions; choose one with 'stilltrue resolve'")
        drafts.checked(found.version.content, cited=bool(cites))
        text = found.version.content.text
        anchors = self._new_anchors(cites, text) if cites else self._refreshed_anchors(record, found, text)
        self._require_person_if_overdue(record, anchors)
        written = self._append(store, record, self.confirmation(store, record, found, anchors))
        return written._replace(advice=tuple(self.checker.advice(anchors, text))) if cites else written

    def revise(
        self,
        store: MemoryStore,
        record: Record,
        changes: Mapping[str, Any],
        cites: Sequence[str] | None,
        *,
        corrects: bool = True,
        keeps_author: bool = False,
    ) -> Written:
        """Add a version. Unless `corrects` is false, it retires an old wording whose citations still hold.

        With `keeps_author`, which is for a version with the same text, the byline stays as it is.
        """
        if not changes and cites is None:
            raise InputError("nothing to revise; give a new text, citation or other field")
        record = _editable(record)
        found = resolve(record, self.checker)
        content = drafts.checked(current_content(record, found)._replace(**changes), cited=bool(cites))
        if self.tiers.store_for(content) != (self.tiers.repository if record.file else store):
            raise InputError(
                "preferences are stored apart from other kinds; forget this and remember it anew"
            )
        if cites is None:
            anchors = self._refreshed_anchors(record, found, content.text)
        else:
            anchors = self._new_anchors(cites, content.text)
        self._require_person_if_overdue(record, anchors)
        is_correction = corrects and found.holds
        wrong = [*self._corrected(record, found.version, content), *found.conflicts] if is_correction else []
        draft = Draft(content, anchors)
        links = self._early_revisions(record, found) or {"retires": [v.event.id for v in wrong]}
        confirms = found.version.event.id if keeps_author else ""
        event = self._event(store, REVISE, record, draft, confirms=confirms, **links)
        written = self._append(store, record, event)
        like, _ = similar.find_similar(self.tiers, self.checker, store, {record.id: content})
        advice = tuple(self.checker.advice(anchors, content.text))
        return self._with_clashes(store, written)._replace(similar=tuple(like), advice=advice)

    def rehearse_revision(self, record: Record, text: str) -> None:
        """Parse what a revision to this text would, and write nothing. A refusal is left to the revision."""
        with suppress(InputError):
            self._refreshed_anchors(record, resolve(record, self.checker), text)

    def resolve_conflict(self, store: MemoryStore, record: Record, choice: int) -> Written:
        found = resolve(record, self.checker)
        sides = (found.version, *found.conflicts)
        if not found.conflicts:
            raise InputError(f"{record.id[:8]} has no conflict here")
        if not 1 <= choice <= len(sides):
            raise InputError(f"choose 1 to {len(sides)}, as 'stilltrue show {record.id[:8]}' numbers them")
        kept, retired = sides[choice - 1], [side.event.id for side in sides]
        event = self._event(store, REVISE, record, Draft(kept.content, kept.anchors), retires=retired)
        return self._append(store, record, event)

    def promote(self, store: MemoryStore, record: Record) -> Written:
        if record.file:
            revised = self._revised_elsewhere(record.id)
            if not revised:
                raise InputError(f"{record.id[:8]} is already in {record.file}")
            store, record = self.tiers.repository, revised
        if store.tier != "repository":
            raise InputError(f"{record.id[:8]} is in the {store.tier} tier, which is not shared")
        if record.is_deleted and resolve(record, self.checker).is_withdrawn:
            raise InputError(f"the file of {record.id[:8]} was deleted; restore or revise the memory first")
        # A promotion is how other people's wordings come to be reviewed, so it takes the newest.
        found = resolve(replay(record.events) or record, self.checker)
        if not found.holds or found.conflicts or found.is_withdrawn:
            raise InputError(f"{record.id[:8]} is {found.status}; confirm, revise or resolve it first")
        earlier = self.tiers.facts.get(record.id)
        anchors = self._refreshed_anchors(record, found, found.version.content.text)
        version = found.version._replace(content=current_content(record, found), anchors=anchors)
        path = earlier.file if earlier else files.name_for(record.id, version.content)
        written = self._write_file(record.id, path, version)
        audit.log_action(self.tiers, store, "promote", memory=record.id)
        return written

    def add(self, store: MemoryStore, draft: Draft, *, is_imported: bool = False) -> str:
        """Store a draft as a new memory without looking for duplicates, and return its id.

        What is imported was not learned on this branch, so only its citations can tie it to that.
        """
        links = {"branch": "", "work": None} if is_imported and not draft.anchors else {}
        events = [self._event(store, REMEMBER, None, draft, **links)]
        if draft.pinned:
            events.append(self.tiers.event(store, PIN, replay(events), {}))
        store.journal.append(events)
        return events[0].record

    def check_similar(
        self, store: MemoryStore, added: Mapping[str, Content], keep_both: bool
    ) -> list[Similar]:
        """Return what resembles new memories. An agent's plain repeat raises, which undoes the write."""
        found, repeated = similar.find_similar(self.tiers, self.checker, store, added) if added else ([], [])
        if repeated and self._workspace.agent and not keep_both:
            raise NearDuplicateError(repeated[0])
        return found

    def is_adopting(self, record: Record, found: Resolution) -> bool:
        """Return whether a person is repeating what only agents had said, which makes it the person's own."""
        if self._workspace.agent or record.file or found.conflicts:
            return False
        is_unvouched = found.version.event.id in record.unvouched
        return is_unvouched or tombstones.is_by_agents(tombstones.known(record.events))

    def confirmation(
        self, store: MemoryStore, record: Record, found: Resolution, anchors: Sequence[Anchor]
    ) -> Event:
        """Make the event that confirms the version that applies here."""
        draft = Draft(current_content(record, found), tuple(anchors))
        links = self._early_revisions(record, found)
        return self._event(store, CONFIRM, record, draft, confirms=found.version.event.id, **links)

    def _early_revisions(self, record: Record, found: Resolution) -> dict[str, list[str]]:
        if found.status not in ("changed", "missing"):
            return {}
        from stilltrue.memory import early  # Most writes are of new memories.

        return early.links(record, found.version, self.checker)

    def _with_clashes(self, store: MemoryStore, written: Written) -> Written:
        memory = written.memory
        home = self.tiers.facts.store if memory.file else store
        relations = Relations(self.tiers, self.checker, memory.session)
        found = relations.check(home, memory.id)
        return written._replace(memory=relations.with_clashes((*found[:2], memory))) if found else written

    def _add_or_repeat(
        self, store: MemoryStore, compared: Sequence[MemoryStore], draft: Draft, keep_both: bool
    ) -> Written:
        for other in compared:
            if existing := similar.find_same(self.tiers, self.checker, other, draft, ever=False):
                return self._repeat(other, existing, draft)
        id = self.add(store, draft)
        found = self.check_similar(store, {id: draft.content}, keep_both)
        return self._result(store, id)._replace(similar=tuple(found))

    def _repeat(self, store: MemoryStore, record: Record, draft: Draft) -> Written:
        """Count a repeated memory as a use of it. That does not confirm a change that nobody has seen."""
        self._require_person_if_overdue(record, draft.anchors)
        found = resolve(record, self.checker)
        if draft.pinned:
            lifetime.pin(self.tiers, store, record, True)
        if found.is_elsewhere or (found.holds and (self.is_adopting(record, found) or found.is_withdrawn)):
            store.journal.append([self.confirmation(store, record, found, draft.anchors)])
        elif found.holds:
            lifetime.renew(store, [record], clock.now())
        short_id, stored = record.id[:8], current_content(record, found)
        for name, default in Content._field_defaults.items():
            if getattr(draft.content, name) not in (default, getattr(stored, name)):
                warn(f"{short_id} is already there and keeps its own '{name}'; use 'revise' to change it")
        return self._result(store, record.id)._replace(duplicate=True)

    def _require_person_if_overdue(self, record: Record, anchors: Sequence[Anchor]) -> None:
        if self._workspace.agent and not anchors and record.deadline and clock.now() >= record.deadline:
            advice = "cite code, or ask a person to confirm it"
            raise InputError(f"{record.id[:8]} is uncited and too old; {advice}")

    def _new_anchors(self, cites: Sequence[str], sentence: str) -> tuple[Anchor, ...]:
        targets = drafts.targets(cites, self._checkout, self._workspace.folder)
        return drafts.anchors(targets, self.checker, sentence)

    def _refreshed_anchors(self, record: Record, found: Resolution, sentence: str) -> tuple[Anchor, ...]:
        """Return anchors for the same citations on the code as it is in the work tree."""
        anchors = []
        citations = found.citations
        if found.is_elsewhere:
            citations = tuple(map(self.checker.check, anchors_of(found.version, self.checker)))
        for anchor, now in zip(found.version.anchors, citations, strict=True):
            if now.status == "missing" and found.is_elsewhere:
                raise InputError(f"{now.cite} is not here, as its branch is not merged; give --cite")
            if now.status == "missing":
                advice = f"give --cite, or run 'stilltrue forget {record.id[:8]}'"
                raise InputError(f"{now.cite}: {now.note}; {advice}")
            if now.status == "unavailable" and anchor.kind != "unpinned":
                anchors.append(anchor)
                continue
            try:
                anchors.append(self.checker.make(self._target_of(now), sentence))
            except InputError as error:
                if now.status != "valid":
                    raise InputError(f"{error}; give the memory new citations with --cite") from None
                anchors.append(anchor)
        return tuple(anchors)

    def _target_of(self, now: Citation) -> Target:
        """Return what to cite now. A symbol that has gained an overload is cited by its lines."""
        target = Target.parse(now.cite, self._checkout, self._checkout.root)
        if target.kind == "symbol" and now.start and now.end and self.checker.is_ambiguous(target):
            return Target("lines", target.path, lines=(now.start, now.end))
        return target

    def _corrected(self, record: Record, held: Version, content: Content) -> list[Version]:
        """Return the versions that a revision retires when the cited code is unchanged.

        The old evidence still holds, so the old version was wrong. A wrong wording is wrong for any code.
        """
        alike = [version for version in record.versions if version.content.text == held.content.text]
        here = [version for version in alike if holds(version, self.checker)]
        if content.text == held.content.text:
            return here
        if here != alike:
            is_everywhere = self.checker.branches.is_default(self._branch)
            where = "on every branch" if is_everywhere else "wherever this work lands"
            warn(f"the cited code is unchanged, so this is a correction: the old wording ends {where}")
        return alike

    def _event(
        self, store: MemoryStore, type: str, record: Record | None, draft: Draft, **links: object
    ) -> Event:
        origin: dict[str, object] = {}
        if store.tier != "personal":
            origin = {"commit": self._commit, "branch": self._branch}
        if store.tier == "repository" and not self.checker.branches.is_default(self._branch):
            origin["work"] = self._work(draft.anchors)
        if record and record.is_deleted:
            origin["revives"] = self.tiers.facts.promotion_mark(record.id)
        body = {**origin, **draft.content.event_body(draft.anchors), **links}
        return self.tiers.event(store, type, record, {key: value for key, value in body.items() if value})

    @cached_property
    def _branch(self) -> str:
        return screen.mask(self.checker.branches.current)

    @cached_property
    def _current_work(self) -> "CurrentWork":
        from stilltrue.git.work import CurrentWork  # A write on the default branch does without it.

        return CurrentWork(self.checker.branches, self._commit, screen.find)

    def _work(self, anchors: Sequence[Anchor]) -> fields.Json | None:
        """Return what lets other checkouts tell whether the work at hand has reached them."""
        cited = [(each.path, each.start, each.end) for each in anchors if isinstance(each, CodeAnchor)]
        work = self._current_work.describe(cited, is_masked=self._branch != self.checker.branches.current)
        return {"start": work.start, **fields.as_json(work, defaults=False)} if work else None

    def _append(self, store: MemoryStore, record: Record, event: Event) -> Written:
        """Store a new version. If the memory has been promoted, its file gets the change too."""
        tiers, version = self.tiers, Version.of(event)
        if record.file:
            origin = record.versions[0].origin if event.type == CONFIRM else version.origin
            self._end_dispute(store, record, version)
            written = self._write_file(record.id, record.file, version._replace(origin=origin))
            if self._revised_elsewhere(record.id):
                audit.log_action(tiers, tiers.repository, "promote", memory=record.id)
            return written
        fact = tiers.facts.get(record.id)
        with store.journal.writing():
            store.journal.append([event])
            written = self._result(store, record.id)
            if fact:
                filed = _editable(fact).versions[0]
                before = filed if tiers.unfiled_revision(record) else resolve(record, self.checker).version
                self._write_file(record.id, fact.file, _apply_changes(filed, before, version))
                audit.log_action(tiers, store, "promote", memory=record.id)
        if fact:
            warn(f"{fact.file} has this change too; commit it")
        elif event.type == REVISE and tiers.is_promoted(record) and not record.is_deleted:
            command = f"stilltrue promote {record.id[:8]}"
            warn(f"its promoted file is not in this checkout; where it is, run '{command}'")
        return written

    def _end_dispute(self, store: MemoryStore, record: Record, new: Version) -> None:
        """Record that a fact on which judges disagreed is confirmed, since its file cannot show that."""
        filed = record.versions[0]
        if new.content.text != filed.content.text or not holds(filed, self.checker):
            return
        if state := dispute_over_fact(store, record, filed, self.checker):
            from stilltrue.memory import verdicts

            verdicts.add(self._workspace, store, record, "true", state)

    def _revised_elsewhere(self, id: str) -> Record | None:
        """Return the memory that a fact was made from, if it has a revision that the file lacks."""
        record = self.tiers.repository.find(id)
        return record if record and self.tiers.unfiled_revision(record) else None

    def _write_file(self, id: str, path: str, version: Version) -> Written:
        # Most writes touch no file, and start sooner without these.
        from stilltrue.citations.concealing import concealed
        from stilltrue.git.published import Published
        from stilltrue.git.written import recording

        checkout = self._checkout
        # The file may be committed without the code that it cites.
        published = Published(checkout, refs.remote(checkout), along_with=checkout.commit())
        anchors = [concealed(anchor, published) for anchor in version.anchors]
        text = files.render(id, version.content, version.origin, anchors)
        with recording(checkout, [path]):
            WorkTree(checkout).write(path, text.encode())
        self.tiers.facts.refresh()
        return self._result(self.tiers.facts.store, id)

    def _result(self, store: MemoryStore, id: str) -> Written:
        record = store.get(id)
        if not record:
            raise InputError(f"{id[:8]} has just been forgotten; remember it anew")
        return Written(to_memory(store, record, self.checker, clock.now()))


def _editable(record: Record) -> Record:
    """Reduce a promoted fact to its work tree's version, since the default branch's cannot be changed."""
    return record._replace(versions=(record.all_versions()[-1],)) if record.file else record


def _apply_changes(filed: Version, before: Version, after: Version) -> Version:
    """Apply to a file's version what changed from `before` to `after`, and keep the file's other edits."""
    old, new = before.content._asdict(), after.content._asdict()
    changes = {name: value for name, value in new.items() if value != old[name]}
    if "text" in changes and filed.content.text != before.content.text:
        warn(f"this replaces the wording that was edited in the file: {filed.content.text}")
    in_file, former, latest = (list(map(cite_of, each.anchors)) for each in (filed, before, after))
    return filed._replace(
        content=filed.content._replace(**changes),
        anchors=after.anchors if former == in_file or former != latest else filed.anchors,
        origin=after.origin if changes else filed.origin,
    )
