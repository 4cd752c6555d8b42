"""Bringing the journal and the mirror up to date with a tip."""

from collections.abc import Mapping, Sequence

from stilltrue import clock
from stilltrue.journal import Event, Journal
from stilltrue.sharing import lines
from stilltrue.sharing.branch import FOLDER, Branch, Tip, is_hostile
from stilltrue.sharing.lines import Contents, Problem
from stilltrue.sharing.mirror import Known, Mirror
from stilltrue.sharing.model import Part

MOST_FILE_BYTES = 32 * 2**20


class Loader:
    def __init__(self, branch: Branch, journal: Journal, parts: Sequence[Part]) -> None:
        self._branch = branch
        self._journal = journal
        self._parts = parts
        self._mirror = Mirror(journal)

    def load(self, tip: Tip) -> int:
        """Store what is new at the tip, and return how many events that added."""
        self._mirror.create()
        known, before = self._mirror.files(), self._mirror.set_aside()
        now = max(clock.real(), clock.now())
        again = {
            name for name, each in self._mirror.problems() if each.retry is not None and each.retry <= now
        }
        entries = {f"{FOLDER}/{name}": entry for name, entry in tip.files.items()}
        entries |= {
            name: entry for name, entry in tip.root.items() if is_hostile(name) and name not in entries
        }
        changed = [
            name for name, (_, oid) in entries.items() if name in again or known.get(name, "-")[0] != oid
        ]
        sizes = self._branch.sizes(entries[name].oid for name in changed)
        files = {name: Known(entries[name].oid, sizes.get(entries[name].oid, 0)) for name in changed}
        contents = {}
        for name, (_, size) in files.items():
            own = name.removeprefix(f"{FOLDER}/")
            if is_hostile(own) or own == name or not entries[name].is_file or not name.endswith(".jsonl"):
                contents[name] = Contents([], [], [Problem(0, "it is not a file of events")])
            elif size > MOST_FILE_BYTES:
                contents[name] = Contents([], [], [Problem(0, f"it is over {MOST_FILE_BYTES // 2**20} MiB")])
        contents |= self._read({name: file for name, file in files.items() if name not in contents})
        new = self._store(files, contents, known.keys() - entries.keys())
        # A late event can undo a tombstone. What that had covered must be back before the tip loses it.
        if new and (covered := self._mirror.covered().keys() - files.keys()):
            new += self._store({}, self._read({name: known[name] for name in covered}), set())
        new += self._recover({event.record for event in new})
        for part in self._parts if new else ():
            part.arrived(new)
        lines.warn_of(sorted(set(self._mirror.set_aside()).difference(before)))
        return len(new)

    def note_push(self, added: Mapping[str, tuple[str, bytes]], removed: set[str]) -> None:
        """Record our own change to the tip, given each new file's id and content."""
        files = {name: Known(oid, len(data)) for name, (oid, data) in added.items()}
        self._store(files, {name: self._contents(data) for name, (_, data) in added.items()}, removed)

    def _recover(self, records: set[str]) -> list[Event]:
        """What is no longer at the tip may still be in the branch's history."""
        with self._journal.reading():
            lacking = {id for record in records for part in self._parts for id in part.lacks(record)}
        found = self._branch.lines_in_history(sorted(filter(str.isalnum, lacking)))
        wanted = (line for line in found if lines.word(lines.parse(line), "id") in lacking)
        return self._store({}, {"": self._contents(b"\n".join(wanted))}, set()) if lacking else []

    def _read(self, files: Mapping[str, Known]) -> dict[str, Contents]:
        blobs = self._branch.read([oid for oid, _ in files.values()])
        return {name: self._contents(data) for name, data in zip(files, blobs, strict=True)}

    def _contents(self, data: bytes) -> Contents:
        with self._journal.reading():
            return lines.read(data, self._journal, self._parts)

    def _store(
        self, files: Mapping[str, Known], contents: Mapping[str, Contents], gone: set[str]
    ) -> list[Event]:
        """All in one step, or a tombstone in one file could drop what an event in the next one keeps."""
        if not contents and not gone:
            return []
        new = {event.id: event for each in contents.values() for event in each.new}
        with self._journal.writing():
            self._journal.append(new.values(), mine=False)
            for name in gone:
                self._mirror.remove(name)
            for name, file in files.items():
                self._mirror.put(name, file, contents[name].ids, contents[name].problems)
            self._mirror.settle()
            return [event for event in new.values() if self._journal.has(event.id)]
