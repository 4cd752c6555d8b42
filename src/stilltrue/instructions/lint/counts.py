"""Finds the counts that no longer hold: of lines, files and tests, and the numbers of lines."""

import re
from collections.abc import Iterator, Sequence

from stilltrue.instructions.files import join, parent, within
from stilltrue.instructions.lint import claims
from stilltrue.instructions.lint.corpus import is_code, is_test
from stilltrue.instructions.lint.history import History
from stilltrue.instructions.lint.pages import Finding, Line
from stilltrue.instructions.lint.present import Listing, Present

_COUNT = re.compile(r"(?<![\w.,-])(~?)(\d[\d,]{0,8})(\+?) ((?:[\w-]+ ){0,2}?)([a-z]+s|LOC)\b")
_PATH = re.compile(r"[\w.-]*[\w/][./][\w./-]*|\w+/")
_BOUND = re.compile(
    r"(?i)(?:under|over|than|max\w*|most|least|exceed\w*|below|above|first|last|to|[<>≤≥])\W*$"
)
# A file's length is always given roughly, so only a large change counts.
_LEEWAY = 1.3
_NEARBY_LINES = 20
_MAX_TEST_FILES = 1000
_PLACE = re.compile(r"(?<![\w./-])([\w./-]+\.[a-z]{1,4})(?::|#L|`? \(?lines? )(\d{1,6})\b")
_TEST = re.compile(
    r"(?m)^[ \t]*(?:(?:async )?def test|(?:it|test)\(|func Test|#\[(?:\w+::)?test|@Test|\[Fact)"
)
_UNITS = ("seconds", "minutes", "hours", "days", "ms", "steps")


def changed(lines: Sequence[Line], present: Present, history: History) -> Iterator[Finding]:
    for line in lines:
        for found in _COUNT.finditer(line.text):
            if not _BOUND.search(line.text[: found.start()]):
                message = _recounted(line, found, present, history)
                if message and claims.outdated(line.sighting(*found.span()), held_then=True):
                    yield line.finding(message, "value")
        for found in _PLACE.finditer(line.text):
            if message := _shifted(line, found, present, history):
                yield line.finding(message, "value")


def _recounted(line: Line, found: re.Match[str], present: Present, history: History) -> str:
    named = [present.ending_in(each.strip("/").removeprefix("./")) for each in _PATH.findall(line.text)]
    paths = [each[0] for each in named if len(each) == 1 and each[0]]
    commit = history.written_at(line.page.path, line.number)
    if found[5] in ("lines", "LOC"):
        return _length(found, paths[0], commit, present, history) if len(paths) == 1 else ""
    if found[5] in _UNITS:
        return ""
    if found[5] == "tests" and not paths:
        return _tests(found, line.page.folder, commit, present, history)
    # "12 migrations" may count the files in a folder of that name.
    folders = paths if len(paths) == 1 else present.ending_in(found[5])[:5]
    sizes = (_size(found, folder, history.listing(commit), present) for folder in folders)
    return next(filter(None, sizes), "") or _in_readme(line, found, commit, present, history)


def _in_readme(line: Line, found: re.Match[str], commit: str, present: Present, history: History) -> str:
    """Look for the same count in the README, which tends to be kept up when an instruction file is not."""
    path = join(line.page.folder, "README.md")
    if found[1] or found[3] or path == line.page.path or path not in history.changed_since(commit):
        return ""
    then, now = (
        {each[2] for each in _COUNT.finditer(text) if each.group(4, 5) == found.group(4, 5)}
        for text in (history.code_at(commit, path), present.text(path))
    )
    is_changed = then == {found[2]} and len(now) == 1 and now != then
    return f"{path} now says {min(now)} {found[4]}{found[5]}, not {found[2]}" if is_changed else ""


def _tests(found: re.Match[str], folder: str, commit: str, present: Present, history: History) -> str:
    """Count tests by their definitions, which is only roughly what a runner reports."""
    said = int(found[2].replace(",", ""))
    if said < 20:
        return ""
    known = present.files | set(history.changed_since(commit))
    paths = [p for p in known if within(p, folder) and is_code(p) and (is_test(p) or p.endswith(".rs"))]
    if len(paths) > _MAX_TEST_FILES:
        return ""
    then = sum(len(_TEST.findall(text)) for text in history.all_code_at(commit, paths))
    now = sum(len(_TEST.findall(present.code.text(path))) for path in paths)
    is_changed = _is_about(then, said) and not _is_about(now, then) and not _is_about(now, said)
    return (
        f"there are now about {now} tests, not {said}" if is_changed and not (found[3] and now > said) else ""
    )


def _shifted(line: Line, found: re.Match[str], present: Present, history: History) -> str:
    """Check a line number, by what stood on that line when it was written down."""
    paths, number = present.ending_in(found[1].removeprefix("./")), int(found[2])
    if len(paths) != 1 or not is_code(paths[0]) or claims.illustrative(line.sighting(*found.span())):
        return ""
    then = history.code_at(history.written_at(line.page.path, line.number), paths[0]).split("\n")
    now = present.code.text(paths[0]).split("\n")
    meant = then[number - 1] if 0 < number <= len(then) else ""
    if (
        len(meant.strip()) < 15
        or now.count(meant) != 1
        or abs(now.index(meant) + 1 - number) <= _NEARBY_LINES
    ):
        return ""
    return f"line {number} of {paths[0]} is now line {now.index(meant) + 1}"


def _is_about(count: int, said: int) -> bool:
    return said / _LEEWAY <= count <= said * _LEEWAY


def _length(found: re.Match[str], path: str, commit: str, present: Present, history: History) -> str:
    said = int(found[2].replace(",", ""))
    then, now = history.code_at(commit, path).count("\n"), present.code.text(path).count("\n")
    is_right = _is_about(now, said) or (found[3] and now > said)
    return f"{path} now has {now} lines, not {said}" if _is_about(then, said) and not is_right else ""


def _size(found: re.Match[str], folder: str, then: Listing, present: Present) -> str:
    said = int(found[2].replace(",", ""))
    if folder not in present.folders or found[1] or said < 3:
        return ""
    before, now = _tallies(folder, then), _tallies(folder, present)
    if said not in before or said in now or (found[3] and now[before.index(said)] > said):
        return ""
    return f"{folder}/ now has {now[before.index(said)]} {found[5]}, not {said}"


def _tallies(folder: str, listing: Listing) -> list[int]:
    """Count what a folder holds in each of the ways that people do."""
    files = [path[len(folder) + 1 :] for path in listing.files if parent(path) == folder]
    folders = [path for path in listing.folders if path and parent(path) == folder]
    proper = [name for name in files if not re.search(r"^(?:[_.]|index\.|mod\.|README)|[._]test\.", name)]
    return [len(proper), len(files), len(folders), len(proper) + len(folders)]
