"""Tells which files and folders a line speaks of, by naming them or by what it is about."""

import re
from collections.abc import Callable
from functools import cache, cached_property

from stilltrue.instructions.files import join, within
from stilltrue.instructions.lint import requirements, trees
from stilltrue.instructions.lint.corpus import is_code, is_test
from stilltrue.instructions.lint.history import History
from stilltrue.instructions.lint.pages import Line
from stilltrue.instructions.lint.present import Present

_PATH = re.compile(r"(?<![\w./-])[\w-]*+(?:/|\.(?=[\w/]))[\w./-]*|\b(?:Make|Docker|[Jj]ust|Gem|Rake)file\b")
_TOPICS: dict[re.Pattern[str], Callable[[str], object]] = {
    re.compile(r"(?i)ignored\b|\bgitignore"): re.compile(r"(?:^|/)\.gitignore$").search,
    re.compile(r"\bCI\b|GitHub Actions"): re.compile(r"^\.github/(?:workflows|actions)/|^\.gitlab-ci").search,
    re.compile(r"(?i)\bdependenc|\bstack\b|\blibraries\b"): requirements.is_manifest,
}


class Places:
    def __init__(self, present: Present, history: History) -> None:
        self._present, self._history = present, history
        self._drawn: dict[tuple[str, int], dict[int, str]] = {}
        self._named = cache(self._find)

    def of(self, line: Line) -> list[str]:
        """Return the paths that a line names, or else the one that it stands under."""
        return self.named(line, line.text) or self.above(line)

    def named(self, line: Line, text: str) -> list[str]:
        """Return the paths that a part of a line names beyond doubt."""
        key = line.page.path, line.passage.line
        if key not in self._drawn:
            placed = trees.placed(line.page, line.passage, self._present, self._history)
            self._drawn[key] = {entry.line: path for entry, path in placed.items()}
        if drawn := self._drawn[key].get(line.number):
            return [drawn] if drawn in self._present else []
        return self._named(text, "".join(self.above(line)) or line.page.folder)

    def above(self, line: Line) -> list[str]:
        """Return what the nearest item or heading above a line names, if that is one path."""
        for text in (line.passage.lead[-300:].rpartition("\n")[2], *line.passage.headings[-1:]):
            if len(named := self._named(text[:300], line.page.folder)) == 1:
                return named
        return []

    def implied(self, line: Line) -> list[list[str]]:
        """Return the files of each topic of a line, such as the workflows if it is about CI."""
        text = f"{''.join(line.passage.headings[-1:])[:300]}\n{line.text}"
        return [files for topic, files in self._topics if files and topic.search(text)]

    def _find(self, text: str, folder: str) -> list[str]:
        found: list[str] = []
        for written in _PATH.findall(text):
            if tail := written.removeprefix("./").rstrip(".").strip("/"):
                exact = [path for path in (join(folder, tail), tail) if path in self._present]
                paths = exact[:1] or self._present.ending_in(tail)
                paths = [path for path in paths if within(path, folder) and not is_test(path)] or paths
                found += paths if len(paths) == 1 else []
        return list(dict.fromkeys(found))

    @cached_property
    def _topics(self) -> list[tuple[re.Pattern[str], list[str]]]:
        paths = sorted(filter(is_code, self._present.files))
        return [(topic, list(filter(holds, paths))) for topic, holds in _TOPICS.items()]
