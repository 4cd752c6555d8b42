"""Tells whether a session made all that is uncommitted in a file, from the records of `footprints.py`.

It follows the file back from one change to the one before. Each must fall within one of the session's calls,
until the file is absent or as it was committed. Where the trail breaks, the file is not the session's.
"""

import json
import os
from collections.abc import Collection
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property

from stilltrue import system
from stilltrue.base.fields import Json
from stilltrue.base.paths import is_within, relpath
from stilltrue.gate.state import footprints
from stilltrue.git import Checkout, refstore

_MACHINE_MADE = (b"SQLite format 3", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
"""No editor saves a database or a compiled program, which begin so."""


class Authorship:
    def __init__(self, checkout: Checkout, session: str) -> None:
        self._checkout = checkout
        self._file = os.path.realpath(footprints.file_of(checkout, session))
        self._calls = _read(self._file) if session else []

    def made_file(self, path: str, saved: Collection[str] = (), is_ignored: bool = False) -> bool:
        """Return whether the file at a real path is the session's. `saved` has its versions in git."""
        if not self._calls:
            return False
        name = footprints.key(self._checkout, path)
        changed = self._first_written(name, footprints.blobs(path)) or system.changed_at(os.lstat(path))
        return self._leads_back(path, changed, saved, is_ignored)

    def made_content(self, path: str, blob: str, saved: Collection[str] = ()) -> bool:
        """Return whether a version of a file that is now in the index or a stash is the session's."""
        changed = self._first_written(footprints.key(self._checkout, path), [blob])
        return bool(changed) and self._leads_back(path, changed, saved)

    def made_repository(self, checkout: Checkout) -> bool:
        """Return whether the session created a repository, and made the last move of its HEAD."""
        log = os.path.join(checkout.git_dir, "reftable" if refstore.has_reftable(checkout) else "logs/HEAD")
        with suppress(OSError):
            return self._created(checkout.common_dir) and self._was_running(os.lstat(log).st_mtime_ns)
        return False

    def _leads_back(self, path: str, changed: int, saved: Collection[str], is_ignored: bool = False) -> bool:
        """Follow a file's changes back, and those of each file that was moved or copied onto it."""
        waiting = {(footprints.key(self._checkout, path), changed)}
        while waiting:
            latest, changed = waiting.pop()
            if not (call := self._call_behind(latest, changed)):
                return False
            for name in _with_sources(latest, call["moved"]):
                if name in call["before"]:
                    earlier, blobs = call["before"][name]
                    if any(blob in saved for blob in blobs):
                        continue
                    earlier = self._first_written(name, blobs, call["began"]) or earlier
                elif (earlier := self._in_survey(call["survey"], name)) is None:
                    if not saved and name == latest and self._is_output(path, call, is_ignored):
                        continue
                    return False
                if earlier and earlier < changed:
                    waiting.add((name, earlier))
                # A file that came from elsewhere by a rename is older than its path.
                elif earlier or not (saved or not os.path.lexists(path) or self._created(path)):
                    return False
        return True

    def _is_output(self, path: str, call: Json, is_ignored: bool) -> bool:
        """Return whether a call created a file that a person is unlikely to have saved in that time.

        An editor often saves by making a new file, so the file's own age is not enough.
        """
        if not os.path.isfile(path) or not self._created(path):
            return False
        with open(path, "rb") as file:
            if file.read(16).startswith(_MACHINE_MADE):
                return True
        folder = os.path.dirname(path)
        while call["began"] <= _born(folder) <= call["ended"]:
            may_be_anywhere = call["survey"] and not call["survey"].get("only")
            if is_ignored or may_be_anywhere or footprints.key(self._checkout, folder) in call["before"]:
                return True
            folder = os.path.dirname(folder)
        return False

    def _first_written(self, name: str, blobs: list[str], until: float = float("inf")) -> int:
        """Return when a file is known to have got this content. A later change of mode hides nothing."""
        for part in ("after", "stashed"):
            for call in reversed(self._calls):
                changed, known = call[part].get(name, (0, ()))
                if any(blob in known for blob in blobs) and call["ended"] <= until:
                    return int(changed)
        return 0

    def _call_behind(self, name: str, changed: int) -> Json | None:
        """Return the session's call that made a change, unless another session's is as likely to have."""
        call = max(self._calls, key=lambda each: _claim(each, name, changed))
        claim = _claim(call, name, changed)
        return call if claim and all(_claim(each, name, changed) < claim for each in self._others) else None

    def _in_survey(self, survey: Json | None, name: str) -> int | None:
        """Return when an uncommitted file had last changed, zero for any other, or None if it went unseen."""
        path = os.path.normpath(os.path.join(self._checkout.common_dir, name))
        if not survey or not any(fnmatchcase(path, glob) for glob in survey.get("only") or ["*"]):
            return None
        inside = relpath(*(os.path.join(self._checkout.common_dir, each) for each in (name, survey["root"])))
        parts = inside.split("/")
        folders = ("/".join(parts[:count]) + "/" for count in range(1, len(parts)))
        if parts[0] == os.pardir or any(each in survey["uncommitted"] for each in folders):
            return None
        return int(survey["uncommitted"].get(inside, 0))

    def _created(self, path: str) -> bool:
        return self._was_running(_born(path) or (os.lstat(path).st_mtime_ns if os.path.isfile(path) else 0))

    def _was_running(self, moment: int) -> bool:
        return any(each["began"] <= moment <= each["ended"] for each in self._calls)

    @cached_property
    def _others(self) -> list[Json]:
        """Return the calls of the other sessions that have been at work since this one began."""
        calls: list[Json] = []
        for entry in os.scandir(footprints.folder(self._checkout)):
            is_record = entry.name.endswith(footprints.ENDING) and not entry.is_symlink()
            is_other = is_record and not os.path.samefile(entry.path, self._file)
            if is_other and system.changed_at(entry.stat()) >= self._calls[0]["began"]:
                calls += _read(entry.path)
        return calls


def _with_sources(name: str, moved: dict[str, str]) -> list[str]:
    """Return a name, and those that its content may have had earlier in a call."""
    names, unused = [name], dict(moved)
    for each in names:
        for target in [target for target in unused if is_within(each, target)]:
            names.append(unused.pop(target) + each.removeprefix(target))
    return names


def _born(path: str) -> int:
    from stilltrue.system import births

    return births.birth_time(path)


def _claim(call: Json, name: str, changed: int) -> int:
    """Return 2 if a call was running at a change and named the path, 1 if it might write more, and else 0."""
    if not call["began"] <= changed <= call["ended"]:
        return 0
    if name in call["after"]:
        return 2
    return int(call["makes_output"])


def _read(path: str) -> list[Json]:
    """Return a session's records. One that is damaged may have been a warning, so those before it go too."""
    records: list[Json] = []
    with suppress(FileNotFoundError), open(path, "rb") as file:
        for line in file:
            try:
                record = json.loads(line)
            except ValueError:
                record = None
            if isinstance(record, dict) and "stashed" in record:
                records.append(record)
            else:
                records.clear()
    return records
