"""Finds the changes in a work tree that came neither from its task nor from the base branch."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from stilltrue.base import fields
from stilltrue.errors import InputError
from stilltrue.git import Checkout, WorkTree, lines, written
from stilltrue.git.changes import Changes
from stilltrue.memory.facts import FOLDER as FACTS
from stilltrue.tasks import arrival, history, tables
from stilltrue.tasks.arrival import Arrival, Earlier, Edit
from stilltrue.tasks.branches import Branches
from stilltrue.tasks.record import START, Record, Seen

SHARED = "foreign"
"""The key under which events and documents list the foreign changes that have been committed."""
_MAX_MERGES = 10


class Foreign:
    """Knows the changes that were there first, were made on another branch, or were written by stilltrue."""

    def __init__(self, checkout: Checkout, record: Record, changes: Changes, branches: Branches) -> None:
        self._checkout = checkout
        self._record = record
        self._changes = changes
        self._branches = branches
        self._arrival = Arrival(checkout, record.state.name)

    @cached_property
    def earlier(self) -> Earlier:
        return self.note()

    def note(self) -> Earlier:
        """Add what merges and the files' times show to what is noted, since later work would hide it."""
        noted, spans = self._arrival.earlier(), self._branches.absences
        edits = arrival.edits_in(self._changes.uncommitted) if spans or not noted else []
        found = [edit for edit in edits if edit.new and self._was_made_in(spans, edit)] if spans else []
        if not noted:
            before = [(0.0, arrival.began(self._record))]
            found += (edit for edit in edits if self._was_made_in(before, edit))
        earlier = noted or Earlier()
        earlier = earlier._replace(edits=tuple(dict.fromkeys((*earlier.edits, *self._merged()))))
        if earlier == noted and set(found) <= set(earlier.edits):
            return earlier
        if tables.current(self._checkout) == self._record.state.name and not self._changes.only:
            return self._arrival.add(earlier, found)
        return earlier._replace(edits=(*earlier.edits, *found))

    def _merged(self) -> Iterator[Edit]:
        """Yield what merges brought from other branches that are no part of the task's work."""
        checkout, state, branches = self._checkout, self._record.state, self._branches
        for merge in branches.merges()[-_MAX_MERGES:]:
            is_merge_commit = checkout.commit(f"{merge.new}^1") == merge.old
            theirs = (is_merge_commit and checkout.commit(f"{merge.new}^2")) or merge.new
            if not (fork := checkout.merge_base(merge.old, theirs)):
                continue
            own = {*state.commits, *branches.commits_made(branches.own)}
            if fork in own and branches.here != state.base:
                continue
            brought = history.log(checkout, theirs, f"^{merge.old}")
            if any(commit.id in own or state.name in commit.tasks for commit in brought):
                continue
            changed = self._changes.between(fork, theirs)
            if not branches.is_part(merge.merged, theirs, changed):
                yield from arrival.edits_in(changed)

    @cached_property
    def writes(self) -> list[written.Write]:
        return written.since(self._checkout, arrival.began(self._record))

    def edits(self, path: str, old: str) -> list[Edit]:
        """Return the edits of one file, whose content would otherwise be `old`."""
        found = list(self.by_path.get(path, ()))
        for write in self._writes_by_path.get(path, ()):
            # A command that rewrites the task's own edit does not make that someone else's.
            if write.old == old or any(write.old == edit.new for edit in found):
                found.append(Edit(path, write.old, write.new))
        return found

    def explains(self, path: str, old: str, new: str) -> bool:
        if any(edit.new == new for edit in self.edits(path, old)):
            return True
        is_unseen = path not in self._writes_by_path and path not in self.by_path
        return not old and is_unseen and self._is_promoted(path)

    def lines(self, contents: Iterable[str]) -> dict[str, Counter[str]]:
        """Return the lines of each content that is known. A file that is not there has none."""
        wanted = set(contents)
        found = {content: self._texts[content] for content in wanted & self._texts.keys()}
        blobs = [content for content in wanted - found.keys() if content.startswith("100")]
        if self._checkout.is_partial():
            from stilltrue.git import partial

            here = partial.obtainable(self._checkout, [content.split()[1] for content in blobs])
            blobs = [content for content in blobs if content.split()[1] in here]
        objects = self._checkout.objects([content.split()[1] for content in blobs])
        for content, (id, data) in zip(blobs, objects, strict=True):
            if id:
                found[content] = lines.of(data)
        return {"": Counter()} | {content: lines.counted(each) for content, each in found.items()}

    def committed(self, since_start: Mapping[str, tuple[str, str]]) -> list[Seen]:
        """Return the edits that are now in a commit and not yet shared, which other clones cannot know of."""
        known = set(shared(self._record))
        found = (Seen(path, new) for path, (old, new) in since_start.items() if self.explains(path, old, new))
        return [seen for seen in found if seen not in known]

    @cached_property
    def by_path(self) -> dict[str, list[Edit]]:
        found = defaultdict(list)
        for edit in (*self.earlier.edits, *(Edit(path, "", new) for path, new in shared(self._record))):
            found[edit.path].append(edit)
        return found

    @cached_property
    def _writes_by_path(self) -> dict[str, list[written.Write]]:
        found = defaultdict(list)
        for write in self.writes:
            found[write.path].append(write)
        return found

    @cached_property
    def _texts(self) -> dict[str, str]:
        return self._arrival.texts() | {write.new: write.lines for write in self.writes}

    def _was_made_in(self, spans: Iterable[tuple[float, float]], edit: Edit) -> bool:
        touched = arrival.last_touched(self._checkout, edit.path)
        return any(start < touched < end for start, end in spans)

    def _is_promoted(self, path: str) -> bool:
        """Return whether a file is as `promote` writes one, which is all that another clone can go by."""
        if os.path.dirname(path) != FACTS or not (file := WorkTree(self._checkout).read(path)):
            return False
        from stilltrue.memory.facts import files

        text = file.data.decode(errors="replace").replace("\r\n", "\n")
        try:
            fact = files.parse(text)
        except InputError:
            return False
        anchors = list(fact.anchors.values())
        is_named = bool(fact.id) and path == files.name_for(fact.id, fact.content)
        return is_named and text == files.render(fact.id, fact.content, fact.origin, anchors)


def shared(record: Record) -> list[Seen]:
    """Return the foreign changes that events list. An unchecked copy counts only until the start is here."""
    has_start = any(event.type == START for event in record.events)
    events = (event for event in record.events if not (has_start and event.data.get("unchecked")))
    return list(dict.fromkeys(seen for event in events for seen in listed(event.data)))


def listed(data: fields.Json) -> list[Seen]:
    return [fields.record(Seen, each) for each in fields.list_of(data, SHARED, dict)]
