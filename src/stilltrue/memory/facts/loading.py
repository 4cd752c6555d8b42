"""Turns fact files into events. A citation with no fingerprint is anchored to the code it was written for."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial

from stilltrue import screen
from stilltrue.base import clock, digests, textfile
from stilltrue.citations import Anchor, CodeAnchor, Target
from stilltrue.citations.other_anchors import UnpinnedAnchor
from stilltrue.errors import InputError, warn
from stilltrue.git import CommitTree, File, refs
from stilltrue.git.partial import NotFetchedError
from stilltrue.journal import Event, intake
from stilltrue.memory import drafts
from stilltrue.memory.facts import FOLDER, STATE, claims, history
from stilltrue.memory.facts import files as fact_files
from stilltrue.memory.facts.baselines import IN_DOUBT, Baselines
from stilltrue.memory.facts.files import Fact
from stilltrue.memory.record import PIN, REMEMBER
from stilltrue.memory.store import MemoryStore
from stilltrue.workspace import Workspace


class Loader:
    def __init__(
        self, workspace: Workspace, store: MemoryStore, default: str, paths: Collection[str]
    ) -> None:
        self._workspace = workspace
        self._journal = store.journal
        self._default = default
        versions = (version for record in store.records(store.all_ids()) for version in record.versions)
        self._earlier = [version for version in versions if "first_seen" in version.event.data]
        self._by_content = {(v.event.data["file"], v.event.data["blob"]): v for v in self._earlier}
        self._paths = paths
        self._baselines = {at: Baselines(workspace, at or "HEAD", paths) for at in ("", default)}
        self._reviewed: dict[str, bool] = {}
        self._may_cache = True
        """This is false after a problem that could go away without an edit to any fact."""

    def reload(self, files: Mapping[str, File | None], signature: str) -> None:
        checkout = self._workspace.checkout
        on_default = {file.path: file for file in self._on_default(files)}
        self._journal.clear()
        # Reviewed files come first, so that a copy of one cannot take its id.
        for path in sorted(files, key=lambda path: path not in on_default):
            try:
                self._load(path, files[path], on_default.get(path))
            except InputError as error:
                warn(screen.mask(f"skipping {path}: {error}"))
                self._may_cache = False
        body: dict[str, object] = {
            "signature": signature,
            "unsettled_at": "" if self._may_cache else refs.head(checkout) or "none",
            "reviewed": self._reviewed,
        }
        body["once_reviewed"] = self._once_reviewed()
        self._journal.append([Event.new("facts.state", STATE, (), clock.real(), "", body)])

    def _on_default(self, paths: Collection[str]) -> list[File]:
        """Return the default branch's files, or while they cannot be fetched, those where HEAD left it."""
        checkout = self._workspace.checkout
        try:
            return list(CommitTree(checkout, self._default, FOLDER).read_all(paths)) if self._default else []
        except NotFetchedError:
            self._may_cache = False
        with suppress(NotFetchedError):
            if base := checkout.merge_base(self._default, "HEAD"):
                return list(CommitTree(checkout, base, FOLDER).read_all(paths))
        return []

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
        anchors, first_seen = self._anchors(fact, file, at)
        body = {"agent": fact.origin.agent, "file": file.path, "blob": file.blob, "reviewed": reviewed}
        body |= {"cites": list(fact.cites), "first_seen": first_seen, **fact.content.event_body(anchors)}
        event = Event.new(REMEMBER, id, seen, clock.real(), fact.origin.author, body)
        intake.check(event)
        drafts.check_event(event)
        needs_person = fact.origin.agent and fact.content.kind == "constraint" and not anchors
        trusted = reviewed or not (self._workspace.settings.memory.review.on or needs_person)
        events = [event, Event.new(PIN, id, [event], event.time, "", {})]
        self._journal.append(events, mine=trusted)
        self._reviewed.setdefault(id, reviewed)
        if _may_change(anchors):
            self._may_cache = False
        return events

    def _anchors(self, fact: Fact, file: File, at: str) -> tuple[Sequence[Anchor], list[int]]:
        """Return a fact's anchors, and the positions of those that were made before it was committed."""
        unchanged = self._by_content.get((file.path, file.blob))
        if unchanged and not _may_change(unchanged.anchors):
            return unchanged.anchors, unchanged.event.data["first_seen"]
        checkout = self._workspace.checkout
        anchors: list[Anchor] = []
        first_seen = []
        for cite in fact.cites:
            target = drafts.targets([cite], checkout, checkout.root)[0]
            if cite in fact.anchors:
                anchor, is_first_seen = fact.anchors[cite], False
            elif seen := self._as_first_seen(fact, file, cite, target):
                anchor, is_first_seen = seen, True
            else:
                anchor, is_first_seen = self._baselines[at].anchor(file, fact.content.text, cite, target)
            if is_first_seen and not isinstance(anchor, UnpinnedAnchor):
                first_seen.append(len(anchors))
            anchors.append(anchor)
        return anchors, first_seen

    def _as_first_seen(self, fact: Fact, file: File, cite: str, target: Target) -> Anchor | None:
        """Return the anchor that the same claim got before it was committed, which git knows nothing of."""
        text = fact.content.text
        for version in self._earlier:
            data = version.event.data
            if data["file"] != file.path and data["file"] in self._paths:
                continue
            positions: list[int] = data["first_seen"]
            for anchor in (version.anchors[n] for n in positions if data["cites"][n] == cite):
                code = partial(self._then_and_now, anchor, cite, target, text)
                if not claims.is_reworded(version.content.text, text, code):
                    return anchor
        return None

    def _then_and_now(self, anchor: Anchor, cite: str, target: Target, text: str) -> tuple[str, str]:
        now = self._baselines[""].cited(cite, target, text, "").code
        return anchor.snippet if isinstance(anchor, CodeAnchor) and anchor.snippet else now, now

    def _once_reviewed(self) -> list[str]:
        """Return the proposed facts that the default branch has had, in a file since renamed or deleted."""
        proposed = [id for id, reviewed in self._reviewed.items() if not reviewed]
        known = history.last_texts(self._workspace.checkout, self._default) if proposed else {}
        return [id for id in proposed if id[:8] in known]


def _may_change(anchors: Sequence[Anchor]) -> bool:
    """Return whether a citation could not be anchored, for a reason that may go away by itself."""
    return any(isinstance(anchor, UnpinnedAnchor) and anchor.note != IN_DOUBT for anchor in anchors)
