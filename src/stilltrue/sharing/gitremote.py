"""A git branch as a remote. The push is a compare-and-swap, and whoever loses a race tries again."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from stilltrue.config import ShareSettings
from stilltrue.errors import OutsideError
from stilltrue.git import Checkout
from stilltrue.journal import Event, Journal
from stilltrue.sharing import compaction, lines, network
from stilltrue.sharing.branch import FOLDER, Branch, Tip, is_hostile
from stilltrue.sharing.loading import Loader
from stilltrue.sharing.mirror import Known, Mirror
from stilltrue.sharing.model import Decide, Part, Synced
from stilltrue.sharing.outgoing import Outgoing

MAX_FILE_BYTES = 32 * 2**20
_LONGEST_PAUSE = 3.0
_MAX_FUTILE_TRIES = 5


class GitRemote:
    def __init__(
        self, checkout: Checkout, settings: ShareSettings, journal: Journal, parts: Sequence[Part]
    ) -> None:
        self._branch = Branch(checkout, settings)
        self._settings = settings
        self._journal = journal
        self._parts = parts
        self._mirror = Mirror(journal)
        self._outgoing = Outgoing(checkout, settings.remote, journal, self._branch.tips_now)
        self._loader = Loader(self._read, self._branch.lines_in_history, journal, parts, self._outgoing)

    def pull(self) -> Synced:
        with self._journal.lock("sync"):
            return self._mirror.report(self._load(self._branch.fetch()))

    def sync(self, decide: Decide = tuple, *, erase_history: bool = False) -> Synced:
        with self._journal.lock("sync"):
            deadline = time.monotonic() + self._settings.timeout_seconds
            pulled, tries, futile, previous = 0, 0, 0, None
            while True:
                started = time.monotonic()
                tip = self._branch.fetch()
                pulled += self._load(tip)
                for part in self._parts:
                    part.tidy()
                decided = decide()
                pushed, problem = self._give(tip, decided, erase_history)
                if not problem:
                    return self._mirror.report(pulled)._replace(pushed=pushed)
                if network.lacks_right(problem) and not decided:
                    return self._mirror.report(pulled)._replace(read_only=True)
                tries, futile = tries + 1, futile + 1 if tip.commit == previous else 0
                if (
                    not self._is_race(problem, tip)
                    or futile == _MAX_FUTILE_TRIES
                    or time.monotonic() > deadline
                ):
                    remote, reason = self._settings.remote, network.reason(problem)
                    raise OutsideError(f"cannot push to {remote}: {reason}; nothing was lost")
                previous = tip.commit
                # Anywhere up to a doubling multiple of one try, so that rivals spread out on any network.
                longest = min((time.monotonic() - started) * 2**tries, _LONGEST_PAUSE)
                time.sleep(longest * os.urandom(1)[0] / 255)

    def _is_race(self, problem: str, tip: Tip) -> bool:
        """Servers word a lost race in many ways, but all of them have moved the branch."""
        return network.is_race(problem) or self._branch.fetch().commit != tip.commit

    def _load(self, tip: Tip) -> int:
        """Store what is new at the tip, and return how many events that added."""
        self._mirror.create()
        known, again = self._mirror.files(), self._loader.due()
        entries = {f"{FOLDER}/{name}": entry for name, entry in tip.files.items()}
        entries |= {
            name: entry for name, entry in tip.root.items() if is_hostile(name) and name not in entries
        }
        settled = {name: file.oid for name, file in known.items() if name not in again}
        changed = [name for name, entry in entries.items() if settled.get(name) != entry.oid]
        sizes = self._branch.sizes(entries[name].oid for name in changed)
        files = {name: Known(entries[name].oid, sizes.get(entries[name].oid, 0)) for name in changed}
        contents = {}
        for name, (_, size) in files.items():
            own = name.removeprefix(f"{FOLDER}/")
            if is_hostile(own) or own == name or not entries[name].is_file or not name.endswith(".jsonl"):
                contents[name] = lines.refused("it is not a file of events")
            elif size > MAX_FILE_BYTES:
                contents[name] = lines.refused(f"it is over {MAX_FILE_BYTES // 2**20} MiB")
        sound = {name: file for name, file in files.items() if name not in contents}
        contents |= self._loader.contents(zip(sound, self._blobs(sound.values()), strict=True))
        return self._loader.load(files, contents, known.keys() - entries.keys())

    def _read(self, names: Sequence[str]) -> Iterator[bytes]:
        known = self._mirror.files()
        return self._blobs(known[name] for name in names)

    def _blobs(self, files: Iterable[Known]) -> Iterator[bytes]:
        """Large ones come one at a time, as a small push can hold gigabytes that compress well."""
        for is_large, group in groupby(files, lambda file: file.size > 4 * lines.FILE_BYTES):
            oids = [file.oid for file in group]
            for batch in ([oid] for oid in oids) if is_large else [oids]:
                yield from self._branch.read(batch)

    def _give(self, tip: Tip, decided: Sequence[Event], erase_history: bool) -> tuple[int, str]:
        """Try one push. Returns how many events it carried, and git's complaint if it failed."""
        push = compaction.plan(self._read, self._journal, self._parts, compaction.small_files(self._mirror))
        leaving, rewritten = [*push.events, *decided], push.kept
        # Another sync may have carried the purge's tombstone, and left the history.
        if not leaving and not rewritten and not (erase_history and tip.commit):
            return 0, ""
        kept = (line for each in rewritten.values() for line in each)
        added = dict(lines.packed(dict.fromkeys((*kept, *self._outgoing.lines(leaving)))))
        files = {name: entry for name, entry in tip.files.items() if f"{FOLDER}/{name}" not in rewritten}
        files |= {name: self._branch.store(data) for name, data in added.items()}
        message = f"Add {len(leaving)} event{'s' * (len(leaving) != 1)}" if leaving else "Compact"
        new = self._branch.commit(tip, files, message, orphan=erase_history)
        if problem := self._branch.push(new, tip):
            return 0, problem
        if erase_history:
            self._branch.let_go(new)
        stored = {f"{FOLDER}/{name}": (files[name].oid, data) for name, data in added.items()}
        self._loader.note_push(decided, stored, set(rewritten))
        return len(leaving), ""
