"""Holds what both remotes do: store what was pulled, and plan which events and files to push."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from stilltrue.base import clock, sqlite
from stilltrue.journal import Event, Journal, UnwritableError
from stilltrue.sharing import lines
from stilltrue.sharing.lines import Contents
from stilltrue.sharing.mirror import Mirror, TipFile
from stilltrue.sharing.model import Part, is_erased, is_held_back
from stilltrue.sharing.outgoing import Outgoing

Read = Callable[[Sequence[str]], Iterable[bytes]]
"""It returns the content of each named file. The mirror must know them all."""
Search = Callable[[Sequence[str]], Iterable[bytes]]
"""It returns lines that have left the remote, among them those of the events with these ids."""


MAX_SMALL_FILES = 32


class Push(NamedTuple):
    events: list[Event]
    """The events that the remote lacks and that may leave this machine."""
    kept: dict[str, list[bytes]]
    """The files to replace, each with the lines of it to keep. A line that is not understood is kept."""
    dropped: list[bytes]


class Exchange:
    def __init__(
        self, journal: Journal, parts: Sequence[Part], outgoing: Outgoing, *, read: Read, search: Search
    ) -> None:
        self._journal, self._parts, self._outgoing = journal, parts, outgoing
        self._read, self._search = read, search
        self._mirror = Mirror(journal)

    def due(self) -> set[str]:
        """Return the files with an event that may pass now, as it was early or another screen refused it."""
        now = max(clock.real(), clock.now())
        return {
            name
            for name, each in self._mirror.problems()
            if (each.retry is not None and each.retry <= now) or each.reason.startswith("it seems to contain")
        }

    def load(self, files: Mapping[str, TipFile], contents: Mapping[str, Contents], gone: set[str]) -> int:
        """Store the files that are new or changed, and return how many events that added."""
        before = self._mirror.set_aside()
        new = self._store(files, contents, gone)
        # A late event can undo a tombstone, so what it covered is read again before the tip loses that.
        if new and (covered := sorted(self._mirror.covered().keys() - files.keys())):
            new += self._store({}, self.contents(zip(covered, self._read(covered), strict=True)), set())
        new += self._recover({event.record for event in new})
        if new:
            for part in self._parts:
                part.arrived(new)
        lines.warn_set_aside(sorted(set(self._mirror.set_aside()).difference(before)))
        return len(new)

    def small_files(self) -> set[str]:
        """Return the files to merge, or none until there are enough of them."""
        small = {name for name, (_, size) in self._mirror.files().items() if size < lines.FILE_BYTES // 2}
        small -= {name for name, _ in self._mirror.problems()}
        return small if len(small) > MAX_SMALL_FILES else set()

    def plan(self, merged: set[str]) -> Push:
        """Return the push that would make the remote, as last pulled, agree with the journal.

        The files in `merged` are replaced even if they lose no line.
        """
        journal, parts, mirror = self._journal, self._parts, self._mirror
        with journal.reading():
            waiting, covered, problems = mirror.waiting(), mirror.covered(), mirror.problems()
        staying = {event.id: event.record for event in waiting if is_held_back(parts, event)}
        held = set(staying.values())
        erased = {each.record for _, each in problems if each.record and is_erased(parts, each.record)}
        stale = {*covered, *(name for name, each in problems if each.record in erased)}

        def lines_to_keep(name: str, all_lines: list[bytes]) -> Iterator[bytes]:
            for line in all_lines:
                row = lines.parse(line)
                id, record = lines.id_at(row, "id"), lines.record_of(line, row)
                # An event must not leave the tip before the one that covers it has arrived there.
                is_covered = id in covered.get(name, ()) and (record not in held or is_erased(parts, record))
                if not is_covered and (record not in erased or journal.has(id)):
                    yield line

        names = sorted(stale | merged)
        push = Push([event for event in waiting if event.id not in staying], kept={}, dropped=[])
        for name, data in zip(names, self._read(names), strict=True):
            all_lines = [line for _, line in lines.numbered(data)]
            kept = list(lines_to_keep(name, all_lines))
            if name in merged or kept != all_lines:
                push.kept[name] = kept
                push.dropped.extend(set(all_lines).difference(kept))
        return push

    def record_push(
        self, decided: Sequence[Event], added: Mapping[str, tuple[str, bytes]], removed: set[str]
    ) -> None:
        """Record our own change to the tip, given each new file's id and content."""
        files = {name: TipFile(oid, len(data)) for name, (oid, data) in added.items()}
        with self.recording(decided):
            self._store(files, self.contents((name, data) for name, (_, data) in added.items()), removed)

    @contextmanager
    def recording(self, decided: Sequence[Event]) -> Iterator[None]:
        """Store events that have reached the remote, in one transaction with a change to the mirror."""
        try:
            with self._journal.writing():
                self._journal.append(decided)
                yield
        except UnwritableError as error:
            if not decided:
                raise
            # A caller who took this for an ordinary failure would try again, and add to a counter twice.
            reason = sqlite.explained(self._journal.path, error.__cause__ or error).partition(";")[0]
            raise UnwritableError(
                "the write reached the remote, so do not repeat it, but this clone could not note that: "
                f"{reason}; the next sync will"
            ) from error

    def contents(self, files: Iterable[tuple[str, bytes]]) -> dict[str, Contents]:
        with self._journal.reading():
            return {name: lines.read(data, self._journal, self._parts) for name, data in files}

    def _recover(self, records: set[str]) -> list[Event]:
        """Store the dropped events that these records need after all, from the remote's history."""
        with self._journal.reading():
            lacking = {id for record in records for part in self._parts for id in part.lacks(record)}
        if not lacking:
            return []
        found = self._search(sorted(filter(str.isalnum, lacking)))
        wanted = (line for line in found if lines.id_at(lines.parse(line), "id") in lacking)
        return self._store({}, self.contents([("", b"\n".join(wanted))]), set())

    def _store(
        self, files: Mapping[str, TipFile], contents: Mapping[str, Contents], gone: set[str]
    ) -> list[Event]:
        """Store the files in one transaction, or one's tombstone could drop what the next one keeps."""
        if not contents and not gone:
            return []
        new = {event.id: event for each in contents.values() for event in each.new}
        with self._journal.writing():
            self._journal.append(new.values(), mine=False)
            self._outgoing.record_arrived(new.values())
            for name in gone:
                self._mirror.remove(name)
            for name, file in files.items():
                self._mirror.put(name, file, contents[name].ids, contents[name].problems)
            self._mirror.settle()
            return [event for event in new.values() if self._journal.has(event.id)]
