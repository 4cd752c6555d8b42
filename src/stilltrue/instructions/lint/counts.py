"""Finds the counts that no longer hold: of lines, files and tests, and the numbers of lines."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from stilltrue.base.words import plural
from stilltrue.instructions.files import within
from stilltrue.instructions.lint import claims
from stilltrue.instructions.lint.corpus import is_code, is_test
from stilltrue.instructions.lint.history import History
from stilltrue.instructions.lint.pages import Finding, Line
from stilltrue.instructions.lint.places import Places
from stilltrue.instructions.lint.present import Listing, Present
from stilltrue.instructions.lint.terms import SPELT, parts, value_of

_COUNT = re.compile(
    rf"(?<![\w.,-])(?P<about>~|(?i:about|around|roughly) )?(?P<number>[0-9][0-9,]{{0,8}}|{SPELT})"
    r"(?P<more>\+?) (?P<noun>(?:[\w-]+ ){0,2}?(?:lines|files|[a-z]+s|LOC))\b"
)
_IN_BRACKETS = re.compile(r"(?<![\w./-])([\w./-]+/)[`*]* \((~?)(\d{1,6})(\+?)\)")
_BOUND = re.compile(
    r"(?i)(?:\b(?:under|over|than|max\w*|most|least|exceed\w*|below|above|first|last|to)|[<>≤≥])\W*$"
)
# A rough figure is only wrong after a large change, and a file's length is always given roughly.
_LEEWAY = 1.3
_NEARBY_LINES = 20
_MAX_FILES = 1000
_LINE_NUMBER = re.compile(r"(?:\.[a-z]{1,4}(?::|#L)|\b[lL]ines? ~?)(\d{1,6})\b")
_TEST = re.compile(
    r"(?m)^[ \t]*(?:(?:async )?def test|(?:it|test)\(|func Test|#\[(?:\w+::)?test|@Test|\[Fact)"
)
_ENDINGS = {"Go": ".go", "Python": ".py", "Rust": ".rs", "Swift": ".swift", "Java": ".java", "Ruby": ".rb"}
_ENDINGS |= {"TypeScript": ".ts", "JavaScript": ".js", "Kotlin": ".kt", "PHP": ".php", "C#": ".cs"}
_LANGUAGE = re.compile(r"(NAME) (?:source )?files|lines of (NAME)(?!\w)".replace("NAME", "|".join(_ENDINGS)))
_ENTRIES = "file folder directorie module package crate suite case"
_UNITS = ("seconds", "minutes", "hours", "days", "ms", "steps")


def changed(lines: Sequence[Line], present: Present, history: History) -> Iterator[Finding]:
    counts = _Counts(present, history)
    for line in lines:
        for found, message in counts.wrong(line):
            if message and claims.outdated(line.sighting(*found.span()), held_then=True):
                yield line.finding(message, "value")


class _Counts:
    def __init__(self, present: Present, history: History) -> None:
        self._present, self._history, self._places = present, history, Places(present, history)

    def wrong(self, line: Line) -> Iterator[tuple[re.Match[str], str]]:
        """Yield each figure of a line with what is wrong with it, if anything is."""
        for found in _COUNT.finditer(line.text):
            if not _BOUND.search(line.text[: found.start()][-30:]) and not found["noun"].endswith(_UNITS):
                yield found, self._recounted(line, found)
        for found in _IN_BRACKETS.finditer(line.text):
            for folder in self._places.named(line, found[1]):
                yield found, self._size(line, folder, int(found[3]), found[2] + found[4], "files")
        for found in _LINE_NUMBER.finditer(line.text):
            named = (
                self._places.named(line, line.text[: found.start(1)])[-1:]
                or self._places.named(line, line.text)[:1]
            )
            for path in filter(is_code, named):
                yield found, self._shifted(line, found, path)

    def _commit(self, line: Line) -> str:
        return self._history.written_at(line.page.path, line.number)

    def _recounted(self, line: Line, found: re.Match[str]) -> str:
        said, noun = value_of(found["number"]), found["noun"].rpartition(" ")[2]
        hedge = ("~" if found["about"] else "") + found["more"]
        paths = self._places.named(line, line.text)
        if (language := _LANGUAGE.match(line.text, found.start("noun"))) and not paths:
            return self._project(line, language, said, hedge)
        if noun in ("lines", "LOC"):
            paths = self._places.named(line, line.text[: found.start()])[-1:] or paths
            return self._length(line, paths[0], said, hedge) if len(paths) == 1 else ""
        if noun == "tests" and not paths:
            return self._tests(line, said, hedge)
        # "12 migrations" may count the files in a folder of that name.
        folders = paths if len(paths) == 1 else self._places.above(line)
        if len(paths) != 1 and found["number"][0].isdigit():
            folders += self._present.ending_in(noun)[:5]
        sizes = (self._size(line, folder, said, hedge, found["noun"]) for folder in folders)
        return next(filter(None, sizes), "")

    def _tests(self, line: Line, said: int, hedge: str) -> str:
        """Count tests by their definitions, which is only roughly what a runner reports."""
        if said < 20:
            return ""
        known = self._present.files | set(self._history.changed_since(self._commit(line)))
        inside = (path for path in known if within(path, line.page.folder) and is_code(path))
        paths = [path for path in inside if is_test(path) or path.endswith(".rs")]
        if len(paths) > _MAX_FILES:
            return ""
        then = sum(len(_TEST.findall(text)) for text in self._history.all_code_at(self._commit(line), paths))
        now = sum(len(_TEST.findall(self._present.code.text(path))) for path in paths)
        is_changed = _holds(then, said, "~") and not _holds(now, then, "~")
        is_wrong = is_changed and not _holds(now, said, f"~{hedge}")
        return f"there are now about {now} tests, not {said}" if is_wrong else ""

    def _project(self, line: Line, found: re.Match[str], said: int, hedge: str) -> str:
        """Count the project's files or lines in one language, with its tests and without."""
        commit, ending = self._commit(line), _ENDINGS[found[1] or found[2]]
        then, now = (
            [path for path in listing.files if path.endswith(ending) and within(path, line.page.folder)]
            for listing in (self._history.listing(commit), self._present)
        )
        if len(then) > _MAX_FILES:
            return ""
        before, after = dict.fromkeys(then, 1), dict.fromkeys(now, 1)
        if found[2]:
            texts = zip(then, self._history.all_code_at(commit, then), strict=True)
            before = {path: text.count("\n") for path, text in texts}
            after = {path: self._present.data(path).count(b"\n") for path in now}
        for with_tests in (False, True):
            was, count = (
                sum(size for path, size in each.items() if with_tests or not is_test(path))
                for each in (before, after)
            )
            if _holds(was, said, "~") and not _holds(count, said, f"~{hedge}"):
                return f"there are now {count} {found[0]}, not {said}"
        return ""

    def _shifted(self, line: Line, found: re.Match[str], path: str) -> str:
        """Check a line number, by what stood on that line when it was written down."""
        if claims.illustrative(line.sighting(*found.span())):
            return ""
        then, number = self._history.code_at(self._commit(line), path).split("\n"), int(found[1])
        now = self._present.code.text(path).split("\n")
        # The line itself may be blank, or like many others.
        for index in (number - 1, number, number - 2):
            if 0 <= index < len(then) and len(then[index].strip()) >= 15 and now.count(then[index]) == 1:
                shift = now.index(then[index]) - index
                is_far = abs(shift) > _NEARBY_LINES
                return f"line {number} of {path} is now line {number + shift}" if is_far else ""
        return ""

    def _length(self, line: Line, path: str, said: int, hedge: str) -> str:
        now = self._present.data(path).count(b"\n")
        if not now or _holds(now, said, f"~{hedge}"):
            return ""
        then = self._history.code_at(self._commit(line), path).count("\n")
        # A figure far from the length that the file had is that of a part of it.
        is_length = said / _LEEWAY <= then <= said * 2
        return f"{path} now has {now} lines, not {said}" if is_length else ""

    def _size(self, line: Line, folder: str, said: int, hedge: str, noun: str) -> str:
        if folder not in self._present.folders or said < 2:
            return ""
        before = _tallies(folder, self._history.listing(self._commit(line)))
        now = _tallies(folder, self._present)
        way = min(before, key=lambda each: abs(before[each] - said))
        # One of so many tallies is often near by chance, so the words must then say that it counts these.
        is_of_folder = any(
            word.removesuffix("s") in f"{folder} {_ENTRIES}" for word in parts(noun) if len(word) > 3
        )
        was_right = abs(before[way] - said) <= said * 0.2 if is_of_folder else before[way] == said > 5
        if not was_right or now[way] == before[way] or _holds(now[way], said, hedge) or said in now.values():
            return ""
        return f"{folder}/ now has {plural(now[way], *way)}, not {said}"


def _holds(count: int, said: int, hedge: str) -> bool:
    """Return whether a figure is right. Its hedge has `~` if it is rough, and `+` if it is the least."""
    is_near = bool(hedge) and said / _LEEWAY <= count <= said * _LEEWAY
    return count == said or is_near or ("+" in hedge and count > said)


def _tallies(folder: str, listing: Listing) -> Counter[tuple[str, str]]:
    """Count what a folder holds in each of the ways that people do, by the singular and plural for it."""
    below = [path[len(folder) + 1 :] for path in listing.files if within(path, folder)]
    files = [name for name in below if "/" not in name]
    folders = {name.partition("/")[0] for name in below if "/" in name}
    proper = [name for name in files if not re.search(r"^(?:[_.]|index\.|mod\.|README)|[._]test\.", name)]
    return Counter(
        {
            ("file", "files"): len(proper),
            ("file, indexes included", "files, indexes included"): len(files),
            ("folder", "folders"): len(folders),
            ("entry", "entries"): len(proper) + len(folders),
            ("file at any depth", "files at any depth"): len(below),
        }
    )
