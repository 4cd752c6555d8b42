"""Finds the words of a line that the code held when the line was written, and does not hold now.

A word may have left the whole repository, or only the file or folder that the line speaks of.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import islice, takewhile
from operator import eq

from stilltrue.instructions.files import parent, within
from stilltrue.instructions.lint import claims
from stilltrue.instructions.lint.corpus import Hit, is_code, is_test, lines_with
from stilltrue.instructions.lint.history import History
from stilltrue.instructions.lint.pages import Finding, Line
from stilltrue.instructions.lint.places import Places
from stilltrue.instructions.lint.present import Present
from stilltrue.instructions.lint.terms import Term, parts, spellings, terms

_HOOKS_RUN = re.compile(
    r"(?i)\b(?:pre-?commit|pre-?push|git) hooks? (?:will |automatically )?\w*(?:run|enforce|check|format)"
)
_HOOK_FILE = re.compile(r"(?i)husky|pre-?commit|pre-?push|lefthook|git-?hooks|(?:^|/)(?:hk\.pkl|prek\.toml)")
_SETTINGS = re.compile(r"(?:\.(?:ya?ml|toml|ini|cfg|gemspec|mk|sh|example)|file|ignore|package\.json)$")
# A part of the project is named in many places. An ordinary word that was once in a file's name is not.
_FEWEST_FILES, _FEWEST_LINES = 3, 10
_MAX_HITS = 50


def missing(lines: Sequence[Line], present: Present, history: History) -> Iterator[Finding]:
    words, places = _Words(present, history), Places(present, history)
    for line in (each for each in lines if not each.page.is_skill):
        named = places.of(line)
        files = [path for path in named if path in present.files]
        folders = [path for path in named if path in present.folders and len(named) == 1]
        # Under a heading such as "Skills", the label of an item names a part of that folder.
        titled = present.ending_in("".join(line.passage.headings[-1:]).rpartition(" ")[2].lower())
        groups = [files, *(group + files for group in places.implied(line))]
        for term in terms(line):
            homes = folders + titled if f"**{term.text}**" in line.text[: len(term.text) + 6] else folders
            message = words.gone(term) or words.left_folder(term, homes) or words.left_files(term, groups)
            if message and claims.outdated(term.sighting, held_then=True):
                yield line.finding(message, "symbol")
                break
        else:
            yield from _hooks(line, present, history)


class _Words:
    def __init__(self, present: Present, history: History) -> None:
        self._present, self._history = present, history
        self._is_live, self._lost = cache(self._find_now), cache(self._find_once)

    def gone(self, term: Term) -> str:
        """Judge a word that is nowhere now."""
        named = [path for each in spellings(term.text) for path in self._gone_paths.get(each, ())]
        if not (named or term.is_marked) or self._is_live(term.text) or claims.is_placeholder(term.text):
            return ""
        hits, homes = self._lost(term.text), []
        was_common = len(hits) >= _FEWEST_LINES and len({hit.path for hit in hits}) >= _FEWEST_FILES
        if term.is_marked or " " in term.text or was_common:
            homes = [path for path in named if path in self._history.listing(self._commit(term))]
        # A model or a product with a number in its name goes on existing when the code stops using it.
        is_name = (
            term.is_marked and " " not in term.text and (len(parts(term.text)) > 1 or term.is_whole_span)
        )
        if is_name and not homes and term.form != "block" and not re.search(r"^-|-\d", term.text):
            own = (hit for hit in hits if _is_own(term, hit))
            homes = [hit.path for hit in own if self._history.held(self._commit(term), hit)]
        homes = [path for path in homes if within(path, term.line.page.folder)]
        if not homes or self._present.ignored(homes):
            return ""
        if any(map(self._present.code.mentions, spellings(term.text.removesuffix("s")))):
            return ""
        return f"{term.text} is no longer in the code (it was in {homes[0]})"

    def left_files(self, term: Term, groups: list[list[str]]) -> str:
        """Judge a word in backticks by each group of files that its line speaks of."""
        if len(parts(term.text)) < 2 or not term.is_whole_span:
            return ""
        losers = self._history.lost.holders(term.text)
        for group in groups:
            for path in (each for each in losers if each in group):
                then = lines_with(term.text, self._history.code_at(self._commit(term), path))
                if any(_is_own(term, Hit(path, text)) for text in then) and not self._holds(group, term.text):
                    return f"{term.text} is no longer in {path}"
        return ""

    def left_folder(self, term: Term, folders: list[str]) -> str:
        """Judge a word by what was named for it in the folder that its line speaks of."""
        if term.form == "span" and self._is_live(term.text):
            return ""
        word = "".join(parts(term.text))
        for name, path in (each for folder in folders for each in self._gone_from.get(folder, ())):
            # Prose says "optimization" of a package that is called `optimize`.
            shared = "".join(a for a, _ in takewhile(lambda pair: eq(*pair), zip(word, name, strict=False)))
            if name != word and len(shared) < max(6, len(name) - 1, len(word) - 5):
                continue
            inside = [each for each in self._present.files if within(each, parent(path))]
            stem = shared.removesuffix("s")
            if any(stem in "".join(parts(each)) for each in inside):
                continue
            # What a file did may now be done by its neighbours.
            if path in self._history.gone.files and self._holds(inside, stem):
                continue
            if path in self._history.listing(self._commit(term)):
                return f"{path} no longer exists"
        return ""

    def _commit(self, term: Term) -> str:
        return self._history.written_at(term.line.page.path, term.line.number)

    def _holds(self, paths: list[str], word: str) -> bool:
        texts = (f"{path}\n{self._present.code.text(path) or self._present.text(path)}" for path in paths)
        return any(each in text for text in map(str.lower, texts) for each in spellings(word))

    @cached_property
    def _gone_from(self) -> dict[str, list[tuple[str, str]]]:
        """For each folder, the plain name and the path of what it has lost."""
        found: dict[str, list[tuple[str, str]]] = {}
        for path in sorted(self._history.gone.files | self._history.gone.folders):
            name = "".join(parts(path.rpartition("/")[2].partition(".")[0]))
            if len(name) > 3 and path not in self._present and is_code(path):
                found.setdefault(parent(path), []).append((name, path))
        return found

    @cached_property
    def _gone_paths(self) -> dict[str, list[str]]:
        """The deleted files, by each name in their paths."""
        found: dict[str, list[str]] = {}
        for path in sorted(self._history.gone.files):
            if (is_code(path) or path.endswith("/SKILL.md")) and not is_test(path):
                for name in {*parts(path), *re.split(r"[/.]", path.lower())}:
                    found.setdefault(name, []).append(path)
        return found

    @cached_property
    def _paths(self) -> str:
        return "\n".join(self._present.files).lower()

    def _find_now(self, word: str) -> bool:
        if any(self._present.code.has(each, any_case=True) for each in spellings(word)):
            return True
        return any(each.removesuffix("s") in self._paths for each in spellings(word))

    def _find_once(self, word: str) -> list[Hit]:
        hits = (hit for hit in self._history.lost.find(word, any_case=True) if not is_test(hit.path))
        return list(islice(hits, _MAX_HITS))


def _is_own(term: Term, hit: Hit) -> bool:
    """Return whether a line has the word as the project's own. What source code only calls is a library's."""
    return bool(_SETTINGS.search(hit.path) or re.search(rf"""["'`/]{re.escape(term.text)}["'`]""", hit.text))


def _hooks(line: Line, present: Present, history: History) -> Iterator[Finding]:
    found = _HOOKS_RUN.search(line.text)
    if not found or any(map(_HOOK_FILE.search, present.files)) or present.code.has("pre-commit"):
        return
    was = sorted(filter(_HOOK_FILE.search, history.gone.files))
    if was and claims.outdated(line.sighting(*found.span()), held_then=False):
        yield line.finding(f"the project no longer sets up git hooks ({was[0]} is gone)", "command")
