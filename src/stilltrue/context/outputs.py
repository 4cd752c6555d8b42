"""Keeps long tool output in a private file. The model gets a preview, and pages or searches the rest."""

import os
import re
import sys
import time
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress

from stilltrue import screen, system
from stilltrue.base import clock, files
from stilltrue.base.textfile import escape_controls
from stilltrue.errors import InputError

IDLE_DAYS = 7
MAX_FILES = 500
MAX_FOLDER_BYTES = 100 * 2**20
MAX_CHARACTERS = 8_000_000
MAX_MASKED_AT_ONCE = 200_000
"""A hook leaves longer output to another process, and masks only the parts that it shows."""
_PART, _SEARCHED = 40_000, 2_000_000
_SAVING = ".saving"
_MAX_BYTES_PER_CHARACTER = 4
LINE_CHARACTERS = 500
"""A longer line counts as several, so that a line number can reach every part of it."""
PAGE_CHARACTERS = 8000
_HEAD, _TAIL, _EXCERPT = 700, 900, 130
_FIRST_ERRORS, _LAST_ERRORS = 5, 3
_MARGIN = 16_000
"""How much is masked beyond a cut, so that the cut cannot hide what a secret is."""
_MASKING_SECONDS = 10
"""After this, files that are still in clear wait for the next pruning, so that a hook answers in time."""
_HANDLE = "[0-9a-f]{8}"
_COLOUR = r"\x1b\[[0-9;?]*[A-Za-z]"
_ERROR = (
    r"(?:error|Error|ERROR|Exception|failed|Failed|FAIL(?:ED|URE)?|fatal|Fatal|FATAL|panic(?:ked)?|Traceback"
    r"|ERR!|not ok|Segmentation fault)(?<![_/-]error)(?<![_/-]failed)(?<!\b0 failed)(?![\w/-]|\.\w)"
)


def save(folder: str, text: str) -> str:
    """Keep the text, and return the preview that stands for it."""
    handle, text = os.urandom(4).hex(), _plain(text)
    files.make_folders(os.path.dirname(os.path.abspath(folder)), folder)
    if len(text) <= MAX_MASKED_AT_ONCE or not system.IS_POSIX:
        text = _keep(folder, handle, text)
        starts = _line_starts(text)
        size = f"{len(text):,} characters, {len(starts):,} lines"
        return _preview(handle, size, text, _errors(text, starts), text)
    _keep_later(folder, handle, text)
    head, tail = _masked_part(text, 0, _PART), _masked_part(text, len(text) - _PART, len(text))
    return _preview(handle, f"{len(text):,} characters", head, _some_errors(text, head, tail), tail)


def _keep(folder: str, handle: str, text: str) -> str:
    """Mask a text, write it, and return what was written."""
    text = _masked(text)
    files.write(os.path.join(folder, f"{handle}.txt"), text.encode(errors="replace"), private=True)
    prune(folder)
    return text


def _keep_later(folder: str, handle: str, text: str) -> None:
    """Have another process keep a text. It comes through a pipe, since nothing may be on disk in clear.

    The process holds the lock on an empty file until it is done, and a reader waits for that.
    """
    from shutil import disk_usage
    from subprocess import PIPE

    from stilltrue.system import detached

    # Once the preview has replaced the output, it is too late to learn that there is no room for it.
    if disk_usage(folder).free < _MAX_BYTES_PER_CHARACTER * min(len(text), MAX_CHARACTERS):
        raise OSError("there is no room for the output")
    with open(os.path.join(folder, handle + _SAVING), "wb") as lock:
        system.lock(lock)
        words = folder, handle, str(len(text))
        process, _ = detached.start(__name__, words, stdin=PIPE, inherited=[lock.fileno()])
    assert process.stdin
    with process.stdin as pipe:
        pipe.write(text.encode(errors="replace"))


def read(folder: str, handle: str, *, start: int = 1, lines: int = 200, search: str = "") -> str:
    """Return up to `lines` numbered lines from `start` on. With `search`, only those with it count."""
    if start < 1 or lines < 1:
        raise InputError("start and lines must be at least 1")
    text = _load(folder, handle.strip().lower())
    starts = _line_starts(text)
    if start > max(len(starts), 1):
        raise InputError(f"the output has {len(starts)} lines; give a start no greater than that")
    if not starts:
        return "[stilltrue: the output is empty]\n"
    if search:
        pattern = re.compile(re.escape(search), re.IGNORECASE)
        hits = _hits(pattern.finditer(text, starts[start - 1]), starts)
        numbers, what = list(hits), "matching lines"
        rows = (f"{number}: {_around(text, at, LINE_CHARACTERS // 2)}\n" for number, at in hits.items())
    else:
        numbers, what = list(range(start, len(starts) + 1)), "lines"
        rows = (_line(text, starts, number) for number in numbers)
    page = _first_page(rows, lines)
    if not page:
        return f"[stilltrue: no line from {start} on contains that; search takes plain text, not a pattern]\n"
    left = len(numbers) - len(page)
    end = f"{left} more {what}; go on with start {numbers[len(page)]}" if left else f"no more {what}"
    return f"{''.join(page)}[stilltrue: {end}]\n"


def prune(folder: str) -> None:
    """Delete what has been idle too long, and then the least recently used until the folder is in bounds.

    What stays is masked, if it was saved in clear.
    """
    saved = []
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            # Another hook may be pruning too.
            with suppress(FileNotFoundError):
                if re.match(rf"{_HANDLE}\.", entry.name):
                    saved.append((entry.stat().st_mtime, entry.stat().st_size, entry.path))
    oldest, total = clock.earliest() - IDLE_DAYS * clock.DAY, 0
    deadline = time.monotonic() + _MASKING_SECONDS
    for count, (used, size, path) in enumerate(sorted(saved, reverse=True), 1):
        total += size
        with suppress(OSError):
            if used < oldest or count > MAX_FILES or total > MAX_FOLDER_BYTES:
                os.unlink(path)
            elif ".unmasked" in os.path.basename(path) and time.monotonic() < deadline:
                _mask_file(path, used)


def _mask_file(path: str, used: float) -> None:
    """Replace a file that another release saved in clear by a masked one, or delete a half-written copy."""
    if path.endswith(".unmasked") and not os.path.islink(path):
        masked = path.removesuffix(".unmasked") + ".txt"
        files.write(masked, _text_of(path).encode(errors="replace"), private=True)
        os.utime(masked, (used, used))
    os.unlink(path)


def _plain(text: str) -> str:
    """Take out the colours, which could split a secret or a search, or fill the parts that are shown."""
    return re.sub(_COLOUR, "", text).replace("\r\n", "\n").replace("\r", "\n")


def _masked(text: str) -> str:
    """Mask the secrets in plain text, and cut it to the limit."""
    if len(text) <= MAX_CHARACTERS:
        return screen.mask(text)
    half = MAX_CHARACTERS // 2
    head, tail = screen.mask(text[:half])[:-_MARGIN], screen.mask(text[-half:])[_MARGIN:]
    left_out = len(text) - MAX_CHARACTERS + 2 * _MARGIN
    return f"{head}\n[stilltrue: about {left_out:,} characters here were not saved]\n{tail}"


def _masked_part(text: str, start: int, end: int) -> str:
    """Return part of a text with its secrets masked, and without a margin wherever it was cut."""
    part = _masked(text[start:end])
    return part[_MARGIN if start > 0 else 0 : -_MARGIN if end < len(text) else None]


def _text_of(path: str) -> str:
    with open(path, "rb") as file:
        text = file.read().decode(errors="replace")
    return screen.mask(text) if path.endswith(".unmasked") else text


def _load(folder: str, handle: str) -> str:
    if not re.fullmatch("[0-9a-f]{4,8}", handle):
        advice = "copy 4 or more from the first line of the preview"
        raise InputError(f"a handle is 8 hexadecimal digits; {advice}")
    prune(folder)
    names = os.listdir(folder) if os.path.isdir(folder) else ()
    handle, *others = sorted({name[:8] for name in names if name.startswith(handle)}) or [handle]
    if others:
        raise InputError(f"that could be {' or '.join((handle, *others[:2]))}; give more of the handle")
    with suppress(OSError), open(os.path.join(folder, handle + _SAVING), "rb") as lock:
        system.lock(lock, shared=True)
    # A sandbox may let us read here and not write, and then pruning has left a file in clear.
    for suffix in (".unmasked", ".txt"):
        path = os.path.join(folder, handle + suffix)
        with suppress(FileNotFoundError):
            if os.path.islink(path) or os.stat(path).st_mtime < clock.now() - IDLE_DAYS * clock.DAY:
                continue
            with suppress(OSError):
                os.utime(path)
            return _text_of(path)
    raise InputError(
        f"no saved output has the handle {handle}; it is kept for {IDLE_DAYS} idle days at most, "
        "so check the handle or run the command again"
    )


def _preview(handle: str, size: str, start: str, errors: str, end: str) -> str:
    head = _escaped_lines(start[:_MARGIN])[:_HEAD]
    tail = _escaped_lines(end[-_MARGIN:].rstrip("\n"))[-_TAIL:]
    # Both ends are cut to whole lines, unless that would leave little.
    if head.rfind("\n") > _HEAD // 2:
        head = head[: head.rfind("\n")]
    if tail.find("\n") < _TAIL // 2:
        tail = tail[tail.find("\n") + 1 :]
    return (
        f"[stilltrue: long output saved as {handle}: {size}]\n"
        f"{head}\n{errors}[stilltrue: the end]\n{tail}\n"
        f"[stilltrue: for the rest, use the read_output tool, or run 'stilltrue output {handle} "
        f"--start N --lines N' or 'stilltrue output {handle} --search TEXT']\n"
    )


def _escaped_lines(text: str) -> str:
    return "\n".join(map(escape_controls, text.split("\n")))


def _errors(text: str, starts: list[int]) -> str:
    """Return the preview's section of the first and last lines that look like errors, if any do."""
    hits = list(_hits(re.finditer(_ERROR, text), starts).items())
    shown = hits[:_FIRST_ERRORS] + hits[_FIRST_ERRORS:][-_LAST_ERRORS:]
    rows = [f"{number}: {_around(text, at, _EXCERPT)}\n" for number, at in shown]
    return f"[stilltrue: {len(shown)} of {len(hits):,} lines with errors]\n{''.join(rows)}" if hits else ""


def _some_errors(text: str, head: str, tail: str) -> str:
    """Return such a section for a text that is not masked yet: from its masked ends, and its first error."""
    parts = [head, tail]
    if first := re.compile(_ERROR).search(text, _PART - _MARGIN, min(len(text) - _PART + _MARGIN, _SEARCHED)):
        parts.insert(1, _masked_part(text, max(0, first.start() - _PART), first.start() + _PART))
    lines = (_around(part, hit.start(), _EXCERPT) for part in parts for hit in re.finditer(_ERROR, part))
    rows = [f"{line}\n" for line in dict.fromkeys(lines)]
    shown = rows[:_FIRST_ERRORS] + rows[_FIRST_ERRORS:][-_LAST_ERRORS:]
    return f"[stilltrue: some lines with errors; search for more]\n{''.join(shown)}" if shown else ""


def _line_starts(text: str) -> list[int]:
    return [line.start() for line in re.finditer(rf"[^\n]{{1,{LINE_CHARACTERS}}}\n?|\n", text)]


def _line(text: str, starts: list[int], number: int) -> str:
    """Return one numbered line. A `+` in place of the colon says that it continues the one before."""
    at = starts[number - 1]
    content = text[at : at + LINE_CHARACTERS].partition("\n")[0]
    mark = "+" if at and text[at - 1] != "\n" else ":"
    return f"{number}{mark} {escape_controls(content)}\n"


def _hits(matches: Iterator[re.Match[str]], starts: list[int]) -> dict[int, int]:
    """Return the offset of the first match in each line that has one, by the line's number."""
    hits: dict[int, int] = {}
    for match in matches:
        hits.setdefault(bisect_right(starts, match.start()), match.start())
    return hits


def _around(text: str, at: int, width: int) -> str:
    """Return the line that `at` is in, or `width` characters of it around there."""
    before = escape_controls(text[max(at - width - 1, 0) : at].rpartition("\n")[2])
    after = escape_controls(text[at : at + width + 1].partition("\n")[0])
    room = max(width // 3, width - len(after))
    before = f"…{before[-room:]}" if len(before) > room else before
    line = before + after
    return f"{line[: width + 1]}…" if len(line) > width + 1 else line


def _first_page(rows: Iterable[str], max_rows: int) -> list[str]:
    page: list[str] = []
    room = PAGE_CHARACTERS
    for row in rows:
        room -= len(row)
        if len(page) == max_rows or room < 0:
            break
        page.append(row)
    return page


def _keep_input(folder: str, handle: str, length: str) -> None:
    """Keep the text that `_keep_later` sends, unless it was cut short, which could hide what a secret is."""
    try:
        if len(text := sys.stdin.buffer.read().decode(errors="replace")) == int(length):
            _keep(folder, handle, text)
    finally:
        os.remove(os.path.join(folder, handle + _SAVING))


if __name__ == "__main__":
    _keep_input(*sys.argv[1:])
