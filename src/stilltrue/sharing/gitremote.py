"""A git branch as a remote. The push is a compare-and-swap, and whoever loses a race tries again."""

import os
import time
from collections.abc import Sequence

from stilltrue.config import ShareSettings
from stilltrue.errors import OutsideError
from stilltrue.git import Checkout
from stilltrue.journal import Event, Journal
from stilltrue.sharing import compaction, lines, network
from stilltrue.sharing.branch import FOLDER, Branch, Tip
from stilltrue.sharing.loading import Loader
from stilltrue.sharing.mirror import Mirror
from stilltrue.sharing.model import Decide, Part, Synced

_LONGEST_PAUSE = 3.0
_MOST_FUTILE_TRIES = 5


class GitRemote:
    def __init__(
        self, checkout: Checkout, settings: ShareSettings, journal: Journal, parts: Sequence[Part]
    ) -> None:
        self._branch = Branch(checkout, settings)
        self._settings = settings
        self._journal = journal
        self._parts = parts
        self._mirror = Mirror(journal)
        self._loader = Loader(self._branch, journal, parts)

    def pull(self) -> Synced:
        with self._journal.lock("sync"):
            return self._report(self._loader.load(self._branch.fetch()))

    def sync(self, decide: Decide = tuple, *, erase_history: bool = False) -> Synced:
        with self._journal.lock("sync"):
            deadline = time.monotonic() + self._settings.timeout_seconds
            pulled, tries, futile, previous = 0, 0, 0, None
            while True:
                started = time.monotonic()
                tip = self._branch.fetch()
                pulled += self._loader.load(tip)
                for part in self._parts:
                    part.tidy()
                decided = decide()
                pushed, problem = self._give(tip, decided, erase_history)
                if not problem:
                    return self._report(pulled)._replace(pushed=pushed)
                if network.lacks_right(problem) and not decided:
                    return self._report(pulled)._replace(read_only=True)
                tries, futile = tries + 1, futile + 1 if tip.commit == previous else 0
                if (
                    not self._is_race(problem, tip)
                    or futile == _MOST_FUTILE_TRIES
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

    def _report(self, pulled: int) -> Synced:
        return Synced(pulled, waiting=len(self._mirror.waiting()), set_aside=self._mirror.set_aside())

    def _give(self, tip: Tip, decided: Sequence[Event], erase_history: bool) -> tuple[int, str]:
        """Try one push. Returns how many events it carried, and git's complaint if it failed."""
        with self._journal.reading():
            waiting, covered = self._mirror.waiting(), self._mirror.covered()
        held = {event.id: event.record for event in waiting if any(p.holds_back(event) for p in self._parts)}
        leaving = [*(event for event in waiting if event.id not in held), *decided]
        rewritten = compaction.rewrites(self._branch, self._journal, self._parts, covered, set(held.values()))
        if not leaving and not rewritten:
            return 0, ""
        kept = (line for each in rewritten.values() for line in each)
        added = dict(lines.packed(dict.fromkeys((*kept, *(event.line().encode() for event in leaving)))))
        files = {name: entry for name, entry in tip.files.items() if f"{FOLDER}/{name}" not in rewritten}
        files |= {name: self._branch.store(data) for name, data in added.items()}
        message = f"Add {len(leaving)} event{'s' * (len(leaving) != 1)}" if leaving else "Compact"
        new = self._branch.commit(tip, files, message, orphan=erase_history)
        if problem := self._branch.push(new, tip):
            return 0, problem
        if erase_history:
            self._branch.let_go(new)
        with self._journal.writing():
            self._journal.append(decided)
            stored = {f"{FOLDER}/{name}": (files[name].oid, data) for name, data in added.items()}
            self._loader.note_push(stored, set(rewritten))
        return len(leaving), ""
