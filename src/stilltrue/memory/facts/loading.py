"""Reading fact files into events. A citation with no fingerprint is pinned to the code it was written for."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from stilltrue import clock, screen, textfile
from stilltrue.citations import Anchor, PatternAnchor, Target
from stilltrue.citations.anchors import UnpinnedAnchor
from stilltrue.errors import InputError, warn
from stilltrue.git import CommitTree, File
from stilltrue.journal import Event, intake
from stilltrue.memory import drafts, shared
from stilltrue.memory.facts import FOLDER
from stilltrue.memory.facts import files as fact_files
from stilltrue.memory.facts.files import Fact
from stilltrue.memory.record import PIN, REMEMBER, Version, version_body
from stilltrue.memory.store import Store

if TYPE_CHECKING:
    from stilltrue.memory.workspace import Workspace


def reload(
    workspace: "Workspace",
    store: Store,
    files: Mapping[str, File | None],
    default: str,
    signature: str,
    state: str,
) -> None:
    earlier = {
        (r.file, r.versions[0].event.data["blob"]): r.versions[0] for r in store.records(store.all_ids())
    }
    on_default = CommitTree(workspace.checkout, default, FOLDER).read_all(files) if default else ()
    agreed = {file.path: textfile.lenient(file.data) for file in on_default}
    is_reviewed = {
        p: bool(f and p in agreed and textfile.lenient(f.data) == agreed[p]) for p, f in files.items()
    }
    reviewed: dict[str, bool] = {}
    store.journal.clear()
    # Reviewed files come first, so that a copy of one cannot take its id.
    for path in sorted(files, key=lambda path: not is_reviewed[path]):
        try:
            file = files[path]
            if not file:
                raise InputError("it cannot be read, or leads out of the repository")
            fact = fact_files.parse(textfile.strict(file.data, fact_files.MOST_BYTES, "the file"))
            id = (
                fact.id
                if fact.id and fact.id not in reviewed
                else hashlib.sha256(ascii(path).encode()).hexdigest()[:16]
            )
            anchors = _anchors(workspace, fact, path, earlier.get((path, file.blob)))
            body = {"agent": fact.origin.agent, **version_body(fact.content, anchors), "blob": file.blob}
            event = Event.new(
                REMEMBER,
                id,
                (),
                clock.real(),
                fact.origin.author,
                {**body, "file": path, "reviewed": is_reviewed[path]},
            )
            intake.check(event)
            shared.check(event)
        except InputError as error:
            warn(screen.mask(f"skipping {path}: {error}"))
            signature = ""
            continue
        # What could not be worked out may be fixed by more than an edit to the file, so it is tried again.
        signature = "" if any(isinstance(anchor, UnpinnedAnchor) for anchor in anchors) else signature
        needs_person = fact.origin.agent and fact.content.kind == "constraint" and not anchors
        trusted = is_reviewed[path] or not (workspace.settings.review.on or needs_person)
        store.journal.append([event, Event.new(PIN, id, [event], event.time, "", {})], mine=trusted)
        reviewed[id] = is_reviewed[path]
    body = {"signature": signature, "reviewed": reviewed}
    store.journal.append([Event.new("facts.state", state, (), clock.real(), "", body)])


def _anchors(workspace: "Workspace", fact: Fact, path: str, earlier: Version | None) -> Sequence[Anchor]:
    if earlier and not any(isinstance(anchor, UnpinnedAnchor) for anchor in earlier.anchors):
        return earlier.anchors
    checkout = workspace.checkout
    targets = [drafts.targets([cite], checkout, checkout.root)[0] for cite in fact.cites]
    commit = "" if set(fact.cites) <= fact.anchors.keys() else checkout.last_commit_of(path)
    return [
        fact.anchors.get(cite) or _pinned(workspace, cite, target, commit)
        for cite, target in zip(fact.cites, targets, strict=True)
    ]


def _pinned(workspace: "Workspace", cite: str, target: Target, commit: str) -> Anchor:
    """An anchor on the commit that last changed the fact's file, or with none, on the work tree."""
    if target.kind in ("present", "absent"):
        return PatternAnchor("absent" if target.kind == "absent" else "present", target.path, target.name)
    if target.kind == "exists":
        commit = ""
    if commit and workspace.checkout.is_shallow_edge(commit):
        note = "this shallow clone lacks the commit it was written at; 'stilltrue confirm' adds a fingerprint"
        return UnpinnedAnchor("unpinned", cite, "unavailable", note)
    try:
        with workspace.citations.checker(commit) as checker:
            return checker.make(target)
    except InputError as error:
        return UnpinnedAnchor("unpinned", cite, "missing", screen.mask(str(error)))
