"""Finds plain words for parts of a project that were taken out whole, such as a backend or its git hooks."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from stilltrue.instructions.files import within
from stilltrue.instructions.lint import claims
from stilltrue.instructions.lint.corpus import is_code, is_test
from stilltrue.instructions.lint.history import History
from stilltrue.instructions.lint.pages import Finding, Line
from stilltrue.instructions.lint.present import Present
from stilltrue.instructions.mentions import without_code

_WORD = re.compile(r"(?<![\w/.-])[A-Za-z][A-Za-z\d]{3,}(?![\w/])")
_PART = re.compile(r"[A-Z]?[a-z\d]+")
_HOOKS_RUN = re.compile(
    r"(?i)\b(?:pre-?commit|pre-?push|git) hooks? (?:will |automatically )?\w*(?:run|enforce|check|format)"
)
_HOOK_FILE = re.compile(r"(?i)husky|pre-?commit|pre-?push|lefthook|git-?hooks|(?:^|/)(?:hk\.pkl|prek\.toml)")
# A part of the project is named in many places. An ordinary word that was once in a file's name is not.
_FEWEST_FILES, _FEWEST_LINES = 3, 10


def missing(lines: Sequence[Line], present: Present, history: History) -> Iterator[Finding]:
    named: dict[str, list[str]] = {}
    for path in sorted(each for each in history.gone.files if is_code(each) and not is_test(each)):
        for part in {*_PART.findall(path), *re.split(r"[\W_]", path)}:
            named.setdefault(part.lower(), []).append(path)

    @cache
    def is_taken_out(word: str) -> bool:
        stem = word.removesuffix("s")
        if present.code.has(word, any_case=True) or any(stem in path.lower() for path in present.files):
            return False
        hits = list(history.lost.find(word, any_case=True))
        was_common = len(hits) >= _FEWEST_LINES and len({hit.path for hit in hits}) >= _FEWEST_FILES
        return was_common and not present.code.mentions(stem)

    for line in (each for each in lines if not each.passage.fenced and not each.page.is_skill):
        yield from _hooks(line, present, history)
        for found in _WORD.finditer(without_code(line.text)):
            if (word := found[0].lower()) in named and is_taken_out(word):
                then = history.listing(history.written_at(line.page.path, line.number))
                was = [path for path in named[word] if path in then and within(path, line.page.folder)]
                if was and claims.outdated(line.sighting(*found.span()), held_then=True):
                    yield line.finding(f"{found[0]} is no longer in the code (it was in {was[0]})", "symbol")


def _hooks(line: Line, present: Present, history: History) -> Iterator[Finding]:
    found = _HOOKS_RUN.search(line.text)
    if not found or any(map(_HOOK_FILE.search, present.files)) or present.code.has("pre-commit"):
        return
    was = sorted(filter(_HOOK_FILE.search, history.gone.files))
    if was and claims.outdated(line.sighting(*found.span()), held_then=False):
        yield line.finding(f"the project no longer sets up git hooks ({was[0]} is gone)", "command")
