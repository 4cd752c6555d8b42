"""Turns fact files into events. A citation with no fingerprint is anchored to the code it was written for."""

from collections.abc import Mapping, Sequence

from stilltrue import screen
from stilltrue.base import clock, digests, textfile
from stilltrue.citations import Anchor, PatternAnchor, Target
from stilltrue.citations.anchors import UnpinnedAnchor
from stilltrue.errors import InputError, warn
from stilltrue.git import CommitTree, File
from stilltrue.journal import Event, intake
from stilltrue.memory import drafts
from stilltrue.memory.facts import FOLDER, STATE
from stilltrue.memory.facts import files as fact_files
from stilltrue.memory.facts.files import Fact
from stilltrue.memory.record import PIN, REMEMBER
from stilltrue.memory.store import MemoryStore
from stilltrue.workspace import Workspace


class Loader:
    def __init__(self, workspace: Workspace, store: MemoryStore, default: str) -> None:
        self._workspace = workspace
        self._journal = store.journal
        self._default = default
        self._earlier = {
            (version.event.data["file"], version.event.data["blob"]): version.anchors
            for record in store.records(store.all_ids())
            for version in record.versions
        }
        self._reviewed: dict[str, bool] = {}
        self._may_cache = True
        """This is false after a problem that could go away without an edit to any fact."""

    def reload(self, files: Mapping[str, File | None], signature: str) -> None:
        checkout = self._workspace.checkout
        found = CommitTree(checkout, self._default, FOLDER).read_all(files) if self._default else ()
        on_default = {file.path: file for file in found}
        self._journal.clear()
        # Reviewed files come first, so that a copy of one cannot take its id.
        for path in sorted(files, key=lambda path: path not in on_default):
            try:
                self._load(path, files[path], on_default.get(path))
            except InputError as error:
                warn(screen.mask(f"skipping {path}: {error}"))
                self._may_cache = False
        body = {"signature": signature if self._may_cache else "", "reviewed": self._reviewed}
        self._journal.append([Event.new("facts.state", STATE, (), clock.real(), "", body)])

    def _load(self, path: str, file: File | None, on_default: File | None) -> None:
        """Load one fact. A file that differs from the default branch's becomes the fact's second version."""
        if not textfile.is_valid(path):
            raise InputError("its name is not UTF-8; rename it")
        if not file:
            raise InputError("it cannot be read, or leads out of the repository")
        if on_default and textfile.source(on_default.data) == textfile.source(file.data):
            self._add(file, "", (), reviewed=True)
            return
        try:
            seen = self._add(on_default, self._default, (), reviewed=True) if on_default else ()
        except InputError:
            seen = ()
        self._add(file, "", seen, reviewed=False)

    def _add(self, file: File, at: str, seen: Sequence[Event], *, reviewed: bool) -> Sequence[Event]:
        fact = fact_files.parse(textfile.strict(file.data, fact_files.MAX_BYTES, "the file"), file.path)
        id = seen[0].record if seen else fact.id
        if not seen and (not id or id in self._reviewed or id == STATE):
            id = digests.sha256(ascii(file.path).encode())[:16]
        anchors = self._anchors(fact, file, at)
        body = {"agent": fact.origin.agent, "file": file.path, "blob": file.blob, "reviewed": reviewed}
        body |= fact.content.event_body(anchors)
        event = Event.new(REMEMBER, id, seen, clock.real(), fact.origin.author, body)
        intake.check(event)
        drafts.check_event(event)
        needs_person = fact.origin.agent and fact.content.kind == "constraint" and not anchors
        trusted = reviewed or not (self._workspace.settings.memory.review.on or needs_person)
        events = [event, Event.new(PIN, id, [event], event.time, "", {})]
        self._journal.append(events, mine=trusted)
        self._reviewed.setdefault(id, reviewed)
        if _has_unpinned(anchors):
            self._may_cache = False
        return events

    def _anchors(self, fact: Fact, file: File, at: str) -> Sequence[Anchor]:
        earlier = self._earlier.get((file.path, file.blob))
        if earlier and not _has_unpinned(earlier):
            return earlier
        checkout = self._workspace.checkout
        targets = [drafts.targets([cite], checkout, checkout.root)[0] for cite in fact.cites]
        commit = "" if set(fact.cites) <= fact.anchors.keys() else checkout.last_commit_of(file.path, at)
        return [
            fact.anchors.get(cite) or self._make_anchor(cite, target, fact.content.text, commit)
            for cite, target in zip(fact.cites, targets, strict=True)
        ]

    def _make_anchor(self, cite: str, target: Target, sentence: str, commit: str) -> Anchor:
        """Anchor a citation in the commit that last changed the fact's file, or else in the work tree."""
        if target.kind in ("present", "absent"):
            return PatternAnchor("absent" if target.kind == "absent" else "present", target.path, target.name)
        if target.kind == "exists":
            commit = ""
        if commit and self._workspace.checkout.is_shallow_edge(commit):
            note = "this shallow clone lacks the commit it was written at; 'confirm' adds a fingerprint"
            return UnpinnedAnchor("unpinned", cite, "unavailable", note)
        try:
            with self._workspace.citations.checker(commit) as checker:
                return checker.make(target, sentence)
        except InputError as error:
            return UnpinnedAnchor("unpinned", cite, "missing", screen.mask(str(error)))


def _has_unpinned(anchors: Sequence[Anchor]) -> bool:
    return any(isinstance(anchor, UnpinnedAnchor) for anchor in anchors)
