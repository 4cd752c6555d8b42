"""Writes what a session keeps for people: `plan.md`, checkpoints, and copies of the files that it made."""

import codecs
import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress

from stilltrue import screen
from stilltrue.base import clock, files
from stilltrue.git import Checkout, refs
from stilltrue.sessions.folder import Folder
from stilltrue.sessions.model import SessionJob
from stilltrue.sessions.store import masked, storable

MAX_CHECKPOINTS, MAX_FILES_A_TURN, MAX_FILE_BYTES = 200, 500, 5 * 2**20
_PRINTABLE_RUN = re.compile(rb"[\t\n\r -~]{10,}")
_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def plan(name: str, task: str, waiting: Sequence[SessionJob], queued: int, notes: str, answer: str) -> str:
    lines = []
    for job in waiting:
        start = " ".join(masked(job.text, 200).split())
        lines.append(f"- {job.kind} {job.id}" + (f": {start}" if job.text else ""))
    if queued > len(waiting):
        lines.append(f"- and {queued - len(waiting)} more")
    sections = {
        "Task": "\n".join(f"    {line}" for line in task.splitlines()) or "There is no current task.",
        "Queue": "\n".join(lines) or "Nothing is waiting.",
        "Kept at the last compaction": masked(notes),
        "Last answer": masked(answer),
    }
    body = "".join(f"\n## {title}\n\n{text}\n" for title, text in sections.items() if text)
    return f"# Session {name}\n\nAs of {clock.iso(clock.real())}.\n{body}"


class Records:
    def __init__(self, folder: Folder, checkout: Checkout) -> None:
        self._folder, self._checkout = folder, checkout
        self._mark = folder.file("turn")
        """Holds the commit at which a turn began, and is as old as the turn."""

    def write_plan(self, text: str) -> None:
        _write(self._folder.file("plan.md"), text)

    def checkpoint(self, job: SessionJob, text: str) -> str:
        os.makedirs(folder := self._folder.file("checkpoints"), exist_ok=True)
        name, commit = f"{job.id:06}-{job.kind}.md", refs.head(self._checkout) or "no commit"
        ending = f"\n## Checkpoint\n\nBefore {job.kind} {job.id}, at {commit}.\n"
        _write(os.path.join(folder, name), text + ending)
        for old in sorted(os.listdir(folder))[:-MAX_CHECKPOINTS]:
            os.remove(os.path.join(folder, old))
        return name

    def mask_earlier_copies(self) -> None:
        """Mask the copies once for each session, as version 0.1.0 made them in clear."""
        if os.path.exists(done := self._folder.file("masked")):
            return
        for folder, _, names in os.walk(self._folder.file("files")):
            for name in names:
                copy = os.path.join(folder, name)
                _copy_masked(copy, copy)
        _write(done, "")

    def begin_turn(self) -> None:
        # After a crash the old mark stands, so that what was made before it is still collected.
        if not os.path.exists(self._mark):
            _write(self._mark, refs.head(self._checkout))

    def end_turn(self, may_have_written: bool) -> list[str]:
        """Copy the files that changed during the turn, by whichever tool, and name them."""
        try:
            return list(self._copy_changed()) if may_have_written else []
        finally:
            os.remove(self._mark)

    def _copy_changed(self) -> Iterator[str]:
        with open(self._mark) as mark:
            base, began = mark.read(), os.fstat(mark.fileno()).st_ctime_ns
        everything = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        room = MAX_FILES_A_TURN
        for path in self._checkout.changed_since(base) if base else self._checkout.names(*everything):
            source, copy = os.path.join(self._checkout.root, path), self._folder.file("files", path)
            with suppress(OSError):
                found = os.lstat(source)
                is_small_file = stat.S_ISREG(found.st_mode) and found.st_size <= MAX_FILE_BYTES
                if room and is_small_file and found.st_ctime_ns >= began:
                    os.makedirs(os.path.dirname(copy), exist_ok=True)
                    _copy_masked(source, copy)
                    room -= 1
                    yield path


def _copy_masked(source: str, copy: str) -> None:
    """Every byte that is no part of a secret is kept, whatever the file's encoding."""
    with open(source, "rb") as file:
        data = file.read(MAX_FILE_BYTES)
    if len(data) % 2 == 0 and data[:2] in _UTF_16:
        kept = _masked_text(data, _UTF_16[data[:2]], "surrogatepass")
    elif b"\0" in data:
        # Screening all of a binary file as text would take seconds.
        kept = _PRINTABLE_RUN.sub(lambda run: _masked_text(run[0]), data)
    else:
        kept = _masked_text(data)
    files.write(copy, kept)


def _masked_text(data: bytes, encoding: str = "utf-8", errors: str = "surrogateescape") -> bytes:
    return screen.mask(data.decode(encoding, errors), personal=False).encode(encoding, errors)


def _write(path: str, text: str) -> None:
    files.write(path, screen.mask(storable(text), personal=False).encode())
