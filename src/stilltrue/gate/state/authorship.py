"""Tells whether a session made all that is uncommitted in a file, from the records of `footprints.py`.

It follows the file back from one change to the one before. Each must fall within one of the session's calls,
until the file is absent or as it was committed. Where the trail breaks, the file is not the session's.
"""

import json
import os
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property

from stilltrue.base.fields import Json
from stilltrue.gate.state import footprints
from stilltrue.git import Checkout

_LONGEST_CALL = 300 * 10**9
"""A person may well edit during a longer call, so that one answers only for the paths that it names."""


class Authorship:
    def __init__(self, checkout: Checkout, session: str) -> None:
        self._checkout = checkout
        self._file = os.path.realpath(footprints.file_of(checkout, session))
        self._records = _read(self._file) if session else []
        self._calls = [each for each in self._records if "after" in each]

    def made_file(self, path: str, saved: Collection[str] = ()) -> bool:
        """Return whether the file at a real path is the session's. `saved` has its versions in git."""
        if not self._calls:
            return False
        name = footprints.key(self._checkout, path)
        changed = self._first_written(name, footprints.blob(path)) or os.lstat(path).st_ctime_ns
        return self._leads_back(path, changed, saved)

    def made_content(self, path: str, blob: str, saved: Collection[str] = ()) -> bool:
        """Return whether a version of a file that is now in the index or a stash is the session's."""
        changed = self._first_written(footprints.key(self._checkout, path), blob)
        return bool(changed) and self._leads_back(path, changed, saved)

    def made_repository(self, checkout: Checkout) -> bool:
        """Return whether the session created a repository, and made the last move of its HEAD."""
        log = os.path.join(checkout.git_dir, "logs", "HEAD")
        with suppress(OSError):
            return self._created(checkout.common_dir) and self._was_running(os.lstat(log).st_mtime_ns)
        return False

    def _leads_back(self, path: str, changed: int, saved: Collection[str]) -> bool:
        name = footprints.key(self._checkout, path)
        while call := self._call_behind(name, changed):
            name = call["moved"].get(name, name)
            if name in call["before"]:
                earlier, blob = call["before"][name]
                if blob and blob in saved:
                    return True
                earlier = self._first_written(name, blob, call["began"]) or earlier
            elif (earlier := self._last_seen(name, call["began"])) is None:
                return self._created(os.path.dirname(path)) and self._created(path)
            if not earlier:
                # A file that came from elsewhere by a rename is older than its path.
                return bool(saved) or not os.path.lexists(path) or self._created(path)
            if earlier >= changed:
                return False
            changed = earlier
        surveys = (each for each in self._records if "root" in each and each["began"] > changed)
        return bool(saved) and any(self._in_survey(each, name) == 0 for each in surveys)

    def _first_written(self, name: str, blob: str, until: float = float("inf")) -> int:
        """Return when the session last gave a file this content. A later change of mode hides nothing."""
        for call in reversed(self._calls if blob else ()):
            changed, after = call["after"].get(name, (0, ""))
            if after == blob and call["ended"] <= until:
                return int(changed)
        return 0

    def _call_behind(self, name: str, changed: int) -> Json | None:
        """Return the session's call that made a change, unless another session's is as likely to have."""
        call = max(self._calls, key=lambda each: _claim(each, name, changed))
        claim = _claim(call, name, changed)
        return call if claim and all(_claim(each, name, changed) < claim for each in self._others) else None

    def _last_seen(self, name: str, until: int) -> int | None:
        """Return a file's last known change in this turn, zero if it was clean or absent, or else None."""
        for record in reversed(self._records):
            if record.get("turn", record.get("ended", 0)) > until:
                continue
            if "turn" in record:
                break
            if "root" in record and (changed := self._in_survey(record, name)) is not None:
                return changed
            if state := record.get("after", {}).get(name) or record.get("before", {}).get(name):
                return int(state[0])
        return None

    def _in_survey(self, survey: Json, name: str) -> int | None:
        """Return when an uncommitted file had last changed, zero for any other, or None if it went unseen."""
        inside = os.path.relpath(
            *(os.path.join(self._checkout.common_dir, each) for each in (name, survey["root"]))
        )
        parts = inside.split(os.sep)
        folders = ("/".join(parts[:count]) + "/" for count in range(1, len(parts)))
        if parts[0] == os.pardir or any(each in survey["uncommitted"] for each in folders):
            return None
        return int(survey["uncommitted"].get(inside, 0))

    def _created(self, path: str) -> bool:
        from stilltrue.system import births

        info = os.lstat(path)
        born = births.birth_time(path)
        return (
            self._was_running(born) if born else os.path.isfile(path) and self._was_running(info.st_mtime_ns)
        )

    def _was_running(self, moment: int) -> bool:
        return any(each["began"] <= moment <= each["ended"] for each in self._calls)

    @cached_property
    def _others(self) -> list[Json]:
        """Return the calls of the other sessions that have been at work since this one began."""
        calls: list[Json] = []
        for entry in os.scandir(footprints.folder(self._checkout)):
            is_other = entry.name.endswith(footprints.ENDING) and entry.path != self._file
            if is_other and not entry.is_symlink() and entry.stat().st_ctime_ns >= self._calls[0]["began"]:
                calls += (each for each in _read(entry.path) if "after" in each)
        return calls


def _claim(call: Json, name: str, changed: int) -> int:
    """Return 2 if a call was running at a change and named the path, 1 if it might write any, and else 0."""
    if not call["began"] <= changed <= call["ended"]:
        return 0
    if name in call["after"]:
        return 2
    return int(call["open"] and call["ended"] - call["began"] <= _LONGEST_CALL)


def _read(path: str) -> list[Json]:
    """Return a session's records. One that is damaged may have been a warning, so those before it go too."""
    records: list[Json] = []
    with suppress(FileNotFoundError), open(path, "rb") as file:
        for line in file:
            try:
                record = json.loads(line)
            except ValueError:
                record = None
            if isinstance(record, dict):
                records.append(record)
            else:
                records.clear()
    return records
