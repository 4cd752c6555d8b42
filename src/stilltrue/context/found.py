"""Reads from the output of a search, a filter or a diff which lines of which files it shows."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from stilltrue.base import textfile
from stilltrue.context.commands import top_of
from stilltrue.hosts.events import ToolCall

MAX_FILES_WITH_LINES = 8
MAX_FILES_BY_NAME = 3
_MAX_CHARACTERS = 100_000
_MAX_NAME = 400
_MAX_NAMES_TRIED = 5000
_MIN_TELLING = 4
"""A shorter line, such as a closing bracket, counts only beside one that has been found."""
_NUMBER_AFTER_NAME = re.compile(r"([:-])([0-9]{1,9})\1")
_BLAME = r"\^?[0-9a-f]{7}[^()]{0,400}\(.{0,200}? (?=[0-9]+\))"
_NUMBERED = re.compile(rf"(?:{_BLAME}| *L?)([0-9]{{1,9}})[:\t)-](.*)")


def in_output(output: str, files: Sequence[str], folders: Sequence[str]) -> list[ToolCall]:
    """Return a read of each file that an output shows, unless they are too many to have been looked at.

    A row that names no file may come from any of `files`. Names count from the first of `folders` that
    has the file, and are not looked for if there is no folder.
    """
    numbers: dict[str, list[int]] = {path: [] for path in files}
    texts: dict[str, list[str]] = {path: [] for path in files}
    known: dict[str, str] = {}
    heading = ""
    for row in _rows(output):
        path, number, text = _split(row, folders, known) if folders else ("", 0, row)
        if not path:
            for each in dict.fromkeys([*files, heading] if heading else files):
                texts[each].append(row)
            continue
        numbers.setdefault(path, []).extend([number] if number else [])
        texts.setdefault(path, []).extend([] if number or text is None else [text])
        heading = path if text is None else ""
    found = numbers.keys() - files
    if len(found) > MAX_FILES_WITH_LINES:
        numbers = {path: numbers[path] for path in files}
    shown = {path: lines + _locate(texts[path], path) for path, lines in numbers.items()}
    return [
        ToolCall("read", paths=(path,), lines=tuple((line, line) for line in lines))
        for path, lines in shown.items()
        if lines or len(found) <= MAX_FILES_BY_NAME
    ]


def in_diff(output: str, folder: str) -> list[ToolCall]:
    """Return a read of the hunks of each file in a diff that git made, unless the files are too many."""
    sections = "\n".join(["", *_rows(output)]).split("\ndiff --git ")[1:]
    if len(sections) > MAX_FILES_WITH_LINES:
        return []
    top, reads = top_of(folder), []
    for section in sections:
        name = section.partition("\n+++ ")[2].partition("\n")[0].rstrip("\t")
        if name.startswith('"'):
            escaped = name.strip('"').encode(errors="replace")
            name = os.fsdecode(re.sub(rb"\\([0-3][0-7]{2})", lambda code: bytes([int(code[1], 8)]), escaped))
        if path := _file(name.partition("/")[2], (top, folder)) or _file(name, (top, folder)):
            reads.append(ToolCall("read", paths=(path,), patch=section))
    return reads


def _rows(output: str) -> list[str]:
    text = output[:_MAX_CHARACTERS].replace("\r\n", "\n").replace("\ufeff", "")
    if "\x1b" in text:
        text = re.sub(r"\x1b\[[0-9;]*[mK]", "", text)
    return text.split("\n")


def _file(name: str, folders: Sequence[str]) -> str:
    """Return the absolute path of the file with this name in the first folder that has one, or nothing."""
    paths = (os.path.join(folder, name) for folder in folders)
    return next(
        (os.path.normpath(path) for path in paths if os.path.isabs(path) and os.path.isfile(path)), ""
    )


def _split(row: str, folders: Sequence[str], known: dict[str, str]) -> tuple[str, int, str | None]:
    """Return the file that a row starts with, its line's number or 0, and its text, which a heading lacks.

    `known` keeps the path for each name that has been tried, which is empty if there is no such file.
    """
    if row[:1].strip():
        for name, number, text in _readings(row):
            if name not in known and len(known) < _MAX_NAMES_TRIED:
                known[name] = _file(name, folders)
            if known.get(name):
                return known[name], number, text
    return "", 0, row


def _readings(row: str) -> Iterator[tuple[str, int, str | None]]:
    """Yield the ways in which a row may start with a name, as a name may have hyphens and digits too."""
    start = row[:_MAX_NAME]
    for number in _NUMBER_AFTER_NAME.finditer(start):
        yield row[: number.start()], int(number[2]), row[number.end() :]
    yield start.removeprefix("File: "), 0, None
    # The colon of a Windows drive ends no name.
    if (colon := start.find(":", 2)) > 0:
        yield row[:colon], 0, row[colon + 1 :]
    for at, character in enumerate(start):
        if character == "-" and "." in start[:at]:
            yield row[:at], 0, row[at + 1 :]


def _locate(rows: list[str], path: str) -> list[int]:
    """Return the lines of a file that these rows show, by their numbers or else by their text."""
    if not any(rows):
        return []
    # A host replaces the bytes that are not UTF-8, so the rest of each line has to do.
    is_damaged = any("\ufffd" in row for row in rows)

    def plain(row: str) -> str:
        return (row.encode("ascii", "ignore").decode() if is_damaged else row).strip()

    file = [plain(row) for row in textfile.source_at(path).removesuffix("\n").split("\n")]
    lines, unnumbered = [], []
    for row in rows:
        found = _NUMBERED.match(row)
        if found and 0 < int(found[1]) <= len(file) and _is_part(plain(found[2]), file[int(found[1]) - 1]):
            lines.append(int(found[1]))
        else:
            unnumbered.append(plain(row))
    return lines + _by_text(unnumbered, file)


def _is_part(shown: str, line: str) -> bool:
    """Tell whether a text is a line, or what is left of it after a host's cut or `grep -o`."""
    return shown == line or (len(shown) >= _MIN_TELLING and shown[:60] in line)


def _by_text(rows: list[str], file: list[str]) -> list[int]:
    """Return the lines whose text the rows have as often as the file has it, and their shown neighbours."""
    while rows and not rows[-1]:
        rows.pop()
    counts = Counter(row for row in rows if len(row) >= _MIN_TELLING)
    places: dict[str, list[int]] = {}
    for index, line in enumerate(file):
        if line in counts:
            places.setdefault(line, []).append(index)
    found = {index for line, each in places.items() if len(each) <= counts[line] for index in each}
    for order, step in ((rows, 1), (rows[::-1], -1)):
        last = None
        for row in order:
            if last is not None and 0 <= last + step < len(file) and file[last + step] == row:
                last += step
                found.add(last)
            else:
                last = places[row][0] if len(places.get(row, ())) == 1 else None
    return [index + 1 for index in found]
