"""Anchors a citation that has no fingerprint to the code that its claim was written for.

That is the commit in which the citation came into the file with that claim, whatever has happened to the
file since.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from stilltrue import screen
from stilltrue.base import textfile
from stilltrue.citations import Anchor, CodeAnchor, Target
from stilltrue.citations.other_anchors import PatternAnchor, UnpinnedAnchor
from stilltrue.errors import InputError, OutsideError
from stilltrue.git import File
from stilltrue.git import partial as partial_clone
from stilltrue.git.offline import Offline
from stilltrue.memory import drafts
from stilltrue.memory.facts import claims, history
from stilltrue.memory.facts import files as fact_files
from stilltrue.memory.facts.files import Fact
from stilltrue.memory.facts.history import Change
from stilltrue.workspace import Workspace

IN_DOUBT = "its code changed in the commit that added it, and has other numbers; 'confirm' it if it is true"
_SHALLOW = "this shallow clone lacks the commit it was written at; 'confirm' adds a fingerprint"
_PARTIAL = "this partial clone lacks the code it was written for; 'confirm' adds a fingerprint"


class Edit(NamedTuple):
    """This is one state of a fact's file."""

    commit: str
    """The commit that wrote it, or an empty string for the work tree."""
    text: str
    fingerprint: Anchor | None = None


class Cited(NamedTuple):
    anchor: Anchor
    code: str = ""
    file: str = ""


class Baselines:
    def __init__(self, workspace: Workspace, commit: str, paths: Collection[str]) -> None:
        """`commit` is the one whose history counts, and `paths` are the fact files that are there now."""
        self._workspace, self._checkout = workspace, workspace.checkout
        self._commit, self._paths = commit, paths
        self._facts: dict[str, Fact | None] = {}

    def anchor(self, file: File, sentence: str, cite: str, target: Target) -> tuple[Anchor, bool]:
        """Return the anchor for a citation, and whether it had to be made in the work tree."""
        if target.kind in ("present", "absent"):
            is_absent = target.kind == "absent"
            return PatternAnchor("absent" if is_absent else "present", target.path, target.name), False
        if target.kind == "exists":
            return self.cited(cite, target, sentence, "").anchor, False
        try:
            return self._from_history(file, sentence, cite, target)
        except partial_clone.NotFetchedError:
            return UnpinnedAnchor("unpinned", cite, "unavailable", _PARTIAL), False

    def _from_history(self, file: File, sentence: str, cite: str, target: Target) -> tuple[Anchor, bool]:
        edits = self._edits(file, sentence, target)
        first = previous = edits.pop()
        for edit in reversed(edits):
            code = partial(self._both, cite, target, first, edit)
            if edit.fingerprint or claims.is_reworded(previous.text, edit.text, code):
                first = edit
            previous = edit
        return first.fingerprint or self._at(cite, target, sentence, first.commit), not first.commit

    def cited(self, cite: str, target: Target, sentence: str, commit: str) -> Cited:
        """Return what a citation means in a commit, or with none in the work tree."""
        try:
            with self._workspace.citations.checker(commit) as checker:
                checker.tree.search_only_fetched()
                anchor = checker.make(target, sentence)
                if not isinstance(anchor, CodeAnchor):
                    return Cited(anchor)
                file = checker.tree.read(anchor.path)
        except InputError as error:
            return Cited(UnpinnedAnchor("unpinned", cite, "missing", screen.mask(str(error))))
        text = (textfile.source(file.data) or "") if file else ""
        return Cited(anchor, "\n".join(text.split("\n")[anchor.start - 1 : anchor.end]), text)

    def _both(self, cite: str, target: Target, old: Edit, new: Edit) -> tuple[str, str]:
        before, after = (self.cited(cite, target, edit.text, edit.commit).code for edit in (old, new))
        return before, after

    def _at(self, cite: str, target: Target, sentence: str, commit: str) -> Anchor:
        """Anchor a citation in a commit. A squash may hold both the fact and a later change to its code."""
        if commit and self._checkout.is_shallow_edge(commit):
            return UnpinnedAnchor("unpinned", cite, "unavailable", _SHALLOW)
        after = self.cited(cite, target, sentence, commit)
        parent = self._checkout.commit(f"{commit}^") if commit and after.code else ""
        if not parent:
            return after.anchor
        before = self.cited(cite, target, sentence, parent)
        if claims.is_about_earlier(sentence, before.code, after.code):
            return before.anchor
        if claims.has_other_numbers(sentence, before.code, after.code, after.file):
            return UnpinnedAnchor("unpinned", cite, "unavailable", IN_DOUBT)
        return after.anchor

    def _edits(self, file: File, sentence: str, target: Target) -> list[Edit]:
        """Return the states of a file, newest first, for as long as it has had the citation."""
        committed = {change.path: change.new for change in reversed(self._history)}
        gone = [blob for path, blob in committed.items() if path not in self._paths]
        edits = [Edit("", sentence)]
        earlier = [committed[file.path]] if committed.get(file.path) else gone
        found = list(self._walk(self._history, earlier, sentence, target))
        if found:
            # This clone may still have the commits that a squash or a rebase replaced.
            last = found[-1][0]
            same = last.path, last.new
            originals = [at for at, each in enumerate(self._others) if (each.path, each.new) == same]
            if originals:
                others = [*self._others[originals[-1] :], *self._history[self._history.index(last) + 1 :]]
                found[-1:] = self._walk(others, [last.new], found[-1][1].text, target)
        return edits + [edit for _, edit in found]

    def _walk(
        self, changes: Sequence[Change], blobs: Sequence[str], text: str, target: Target
    ) -> Iterator[tuple[Change, Edit]]:
        """Follow a fact back from one of some contents. A file that goes as it comes may be its old name."""
        for change in changes:
            if not change.new or change.new not in blobs or not (fact := self._fact(change.new)):
                continue
            cite = next((each for each in fact.cites if self._target(each) == target), None)
            if cite is None or claims.is_another(fact.content.text, text):
                continue
            text = fact.content.text
            yield change, Edit(change.commit, text, fact.anchors.get(cite))
            deleted = (each for each in changes if each.commit == change.commit and not each.new)
            blobs = change.old or [blob for each in deleted for blob in each.old]

    def _target(self, cite: str) -> Target | None:
        try:
            return drafts.targets([cite], self._checkout, self._checkout.root)[0]
        except InputError:
            return None

    def _fact(self, blob: str) -> Fact | None:
        if blob not in self._facts:
            partial_clone.fetch(self._checkout, [blob])
            try:
                data = self._checkout.run("cat-file", "blob", blob)
                self._facts[blob] = fact_files.parse(textfile.strict(data, fact_files.MAX_BYTES, ""), "")
            except (InputError, OutsideError):
                self._facts[blob] = None
        return self._facts[blob]

    @cached_property
    def _history(self) -> list[Change]:
        checkout = partial_clone.for_walk(self._checkout, self._commit)
        if checkout is self._checkout or not checkout.commit(self._commit):
            return history.changes(checkout, self._commit)
        try:
            return history.changes(checkout, self._commit, ok=(0,))
        except OutsideError:
            # In a history that is cut short, an old fact would seem to be about the code as it is now.
            raise partial_clone.NotFetchedError(_PARTIAL) from None

    @cached_property
    def _others(self) -> list[Change]:
        return history.changes(Offline(*self._checkout), "--all", "--reflog", f"^{self._commit}")
