"""Says which files a tool call reads, finds or edits, and which of their lines.

Every hook loads this module, so what only a shell command or a search needs is in other modules.
"""

import os
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from stilltrue.base import textfile
from stilltrue.hosts.events import WHOLE, HookEvent, Lines, ToolCall

if TYPE_CHECKING:
    from stilltrue.context.commands import Command

_MAX_PLACES = 100
"""No more edits, hunks or occurrences of one text than this are looked for in a file."""


def lines_touched(hook: HookEvent, command: "Command | None") -> dict[str, Lines]:
    """Return the lines of each file that a call writes, reads or finds, in order and by absolute path.

    A file has an empty list if none of its lines is known to be seen or changed.
    """
    touched: dict[str, Lines] = {path: [] for path in files_written(hook, command)}
    touched |= {path: [] for path in files_opened(hook, command)}
    has_run = hook.event == "post-tool"
    if command:
        parts, folder = _parts_of_command(command, hook.call, has_run), command.folder
    else:
        parts, folder = _parts_of_tool(hook), hook.cwd
    for part in parts:
        # A tool that failed has changed nothing, but a command may fail after its edit.
        is_done = has_run and not part.failed
        for path in (_absolute(folder, name) for name in part.paths):
            lines = _lines_of(part, path, folder, is_done)
            # A diff between other versions of a file does not touch this one.
            if lines or not part.patch:
                touched.setdefault(path, []).extend(lines)
    return {path: _merged(lines) for path, lines in touched.items()}


def files_written(hook: HookEvent, command: "Command | None") -> list[str]:
    """Return the files that a call writes or deletes, as `lines_touched` names them."""
    if command:
        return [os.path.normpath(path) for path in command.written]
    return _files_named(hook) if hook.call.action == "write" else []


def files_opened(hook: HookEvent, command: "Command | None") -> list[str]:
    """Return the files that a call names in order to read them, without those that a search finds."""
    if command:
        return [os.path.normpath(path) for path in command.read]
    return _files_named(hook) if hook.call.action == "read" else []


def _files_named(hook: HookEvent) -> list[str]:
    return [_absolute(hook.cwd, path) for path in hook.call.paths]


def _absolute(folder: str, name: str) -> str:
    return os.path.normpath(os.path.join(folder, name))


# A call is taken apart into plain reads and writes, each of which says in its own way where it acts.


def _parts_of_tool(hook: HookEvent) -> list[ToolCall]:
    call = hook.call
    if call.action != "search":
        return [call]
    named = _files_named(hook)
    files = [path for path in named if not os.path.isdir(path)]
    parts = [ToolCall("read", paths=tuple(files))]
    if call.output:
        from stilltrue.context import found

        folders = [_absolute(hook.cwd, call.folder), *(path for path in named if path not in files)]
        parts += found.in_output(call.output, files, folders)
    return parts


def _parts_of_command(command: "Command", call: ToolCall, has_run: bool) -> list[ToolCall]:
    parts: list[ToolCall] = []
    unsure: list[str] = []
    if command.read or command.written:
        from stilltrue.context import slices

        parts, unsure = slices.reads(command)
        if unsure and not has_run:
            parts = []  # Only the output will tell all that the command shows.
    if command.written:
        from stilltrue.context import shell_edits

        parts += shell_edits.writes(command, has_run, may_append=">>" in call.command)
    has_diff = "diff --git " in call.output
    if call.output and (unsure or command.searches or has_diff):
        from stilltrue.context import found

        parts += found.in_output(call.output, unsure, [command.folder] if command.searches else [])
        if has_diff:
            parts += found.in_diff(call.output, command.folder)
    return parts


def _lines_of(part: ToolCall, path: str, folder: str, is_done: bool) -> Lines:
    """Return the lines of one file that a plain read or write is about, before it is done or after."""
    if part.patch and (lines := _patched(part, path, folder, is_done)):
        return lines
    if part.edits:
        return _edited(part, path, is_done)
    if part.action == "read" and part.failed:
        return []
    if part.action == "read" and len(part.lines) == 1 and list(part.lines) != WHOLE:
        return _read(path, *part.lines[0])
    return list(part.lines)


def _read(path: str, first: int, last: int) -> Lines:
    """Return the lines of a range that may count from the file's end, or that may hold all of the file."""
    if first > 1:
        return [(first, last)]
    count = textfile.count_lines(textfile.source_at(path))
    if first < 0:
        first, last = max(1, count + 1 + first), min(count, count + 1 + last)
    if first == 1 and last >= count > 0:
        return WHOLE
    return [(first, last)] if first <= last else []


def _edited(part: ToolCall, path: str, is_done: bool) -> Lines:
    """Return where the old texts of an edit stand, or the new ones once it is done."""
    text, lines = textfile.source_at(path), []
    for old, new, is_everywhere in part.edits[:_MAX_PLACES]:
        wanted = (new if is_done else old).replace("\r\n", "\n").removeprefix("\ufeff")
        places = _places(text, wanted) if wanted.strip() else []
        if is_everywhere or len(places) == 1:
            lines += places
    return lines


def _places(text: str, wanted: str) -> Lines:
    """Return the lines of each occurrence of a text, without those that it has only a line's end of."""
    places: Lines = []
    above, height = len(wanted) - len(wanted.lstrip("\n")), wanted.strip("\n").count("\n")
    line, counted, at = 1, 0, text.find(wanted)
    while at >= 0 and len(places) < _MAX_PLACES:
        line += text.count("\n", counted, at)
        places.append((line + above, line + above + height))
        counted, at = at, text.find(wanted, at + len(wanted))
    return places


def _patched(part: ToolCall, path: str, folder: str, is_done: bool) -> Lines:
    """Return the lines that a patch changes in a file, or all the lines of its hunks if it is only read."""
    patch = part.patch.replace("\r\n", "\n")
    rows = _rows_for(patch, path, folder) if patch.lstrip().startswith("*** ") else patch.split("\n")
    if rows is None:
        return WHOLE
    # Hosts forgive a patch its indentation, and change tabs to spaces in the ones that they report.
    file = [row.strip() for row in textfile.source_at(path).split("\n")]
    lines: Lines = []
    absent, start = "-" if is_done else "+", 0
    for header, hunk in list(_hunks(rows))[:_MAX_PLACES]:
        number = header.partition(" +")[2].partition(" ")[0].partition(",")[0]
        stated = int(number) - 1 if header.startswith("-") and number.isdecimal() and len(number) < 10 else -1
        if header and stated < 0 and header in file[start:]:
            start = file.index(header, start)
        wanted = [row[1:].strip() for row in hunk if not row.startswith(absent)]
        at = (
            stated
            if stated >= 0 and file[stated : stated + len(wanted)] == wanted
            else _find(file, wanted, start)
        )
        if at >= 0:
            start = at + len(wanted)
            lines += (
                [(at + 1, max(start, at + 1))] if part.action == "read" else _changed(hunk, at + 1, absent)
            )
    return lines


def _rows_for(patch: str, path: str, folder: str) -> list[str] | None:
    """Return the rows that a patch for `apply_patch` has for a file, or None if it adds or deletes it."""
    rows, is_its = [], False
    for row in patch.split("\n"):
        verb, _, name = row.strip().partition(": ")
        if verb in ("*** Add File", "*** Delete File") and _absolute(folder, name.strip()) == path:
            return None
        if verb in ("*** Add File", "*** Delete File", "*** Update File", "*** Move to"):
            is_its = _absolute(folder, name.strip()) == path or (is_its and verb == "*** Move to")
            rows.append("@@")
        elif is_its:
            rows.append(row)
    return rows


def _hunks(rows: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield what follows each `@@`, and the rows under it, up to the first that is no part of a hunk."""
    for at, header in enumerate(rows):
        if header.startswith("@@"):
            end = at + 1
            while end < len(rows) and rows[end][:1] in " +-\\":
                end += 1
            hunk = [row for row in rows[at + 1 : end] if not row.startswith("\\")]
            while hunk and not hunk[-1]:
                hunk.pop()
            yield header[2:].strip(), hunk


def _find(file: list[str], wanted: list[str], start: int) -> int:
    """Return the index of the first place from `start` on where a file has these rows, or else -1."""
    if not any(wanted):
        return -1
    text = "\n".join(["", *file[start:], ""])
    at = text.find("\n".join(["", *wanted, ""]))
    return start + text.count("\n", 0, at) if at >= 0 else -1


def _changed(hunk: list[str], line: int, absent: str) -> Lines:
    """Return the changed lines of a hunk that starts at `line`. A gap gives the lines on its two sides."""
    lines: Lines = []
    for is_context, rows in groupby(hunk, key=lambda row: row[:1] in " "):
        count = sum(not row.startswith(absent) for row in rows)
        if not is_context:
            lines.append((line, line + count - 1) if count else (max(1, line - 1), line))
        line += count
    return lines


def _merged(lines: Lines) -> Lines:
    merged: Lines = []
    for first, last in sorted(lines):
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(last, merged[-1][1]))
        else:
            merged.append((first, last))
    return merged
