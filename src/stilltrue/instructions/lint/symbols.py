"""Finds the symbols that an instruction file names and the code no longer holds."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stilltrue.instructions.files import within
from stilltrue.instructions.lint import claims
from stilltrue.instructions.lint.pages import Finding, Page
from stilltrue.instructions.lint.present import PROSE, History, Present
from stilltrue.instructions.mentions import Sighting

_DATA = (".toml", ".lock", ".ini", ".cfg", ".yaml", ".yml", ".json")
_DECLARES = "def|class|function|func|fn|fun|interface|type|struct|enum|trait|module|record"
# A name that the code only used may be a library's, and then it has not gone anywhere.
_DEFINITION = (
    rf"^[\w\s()]*\b(?:{_DECLARES})[\s*]+(?:\([^)]*\)\s*|self\.)?NAME\b(?!\s*,)"
    r"|^(?:(?:export|pub|const|let|var|val) )*NAME\s*(?::[^=]+)?=(?!=)"
    r"|^\s*(?:public|private|protected|internal|static|async|#define)\s(?:[^=(]*\s)?NAME\b"
    r"|^\s*NAME\([^()]*\)(?::[^=]+)?\s*\{\s*$"
)


class _Suspect(NamedTuple):
    page: Page
    sighting: Sighting
    word: str


def missing(pages: Sequence[Page], present: Present, history: History) -> Iterator[Finding]:
    if present.is_sparse():
        return
    named = [
        _Suspect(page, sighting, word)
        for page in pages
        if not page.is_skill or _knows_this_repository(page, present)
        for sighting in page.sightings
        if not sighting.passage.fenced
        for word in re.findall(r"\w{3,}", sighting.mention.symbol)
        if not present.endings(word)
    ]
    held = present.in_code({each.word for each in named}, whole_words=True)
    by_commit: dict[str, list[_Suspect]] = {}
    for each in named:
        if each.word not in held and not claims.denied(each.sighting):
            commit = history.written_at(each.page.path, each.sighting.mention.line)
            by_commit.setdefault(commit, []).append(each)
    reported = set()
    for commit, suspects in by_commit.items():
        then = history.lines_with(commit, {each.word for each in suspects})
        for each in suspects:
            place = (each.page.path, each.sighting.mention.line, each.sighting.start)
            if place not in reported and (message := _verdict(each, then, commit, present)):
                reported.add(place)
                yield Finding(*place[:2], message, "symbol")


def _knows_this_repository(page: Page, present: Present) -> bool:
    """A skill that names none of our files is about some library, whose names ours may share by chance."""
    named = (each.mention.path for each in page.sightings if "/" in each.mention.path)
    return any(path in present.files for path in named)


def _could_mean(page: Page, word: str, path: str) -> bool:
    """Return whether the page meant what that file defined, and not something else of the same name."""
    if not within(path, page.folder) or path.endswith(_DATA) or f"`{word}` tool" in page.source.body:
        return False
    # Skills speak of tools and libraries, which share plain names such as `read_file` with any code.
    is_plain = not word[0].isupper() and len(re.findall(r"[A-Z_]", word.strip("_"))) < 2
    return not (page.is_skill and is_plain) or path.rpartition("/")[2].partition(".")[0] in page.source.body


def _verdict(suspect: _Suspect, then: list[tuple[str, str]], commit: str, present: Present) -> str:
    page, sighting, word = suspect
    definition = re.compile(_DEFINITION.replace("NAME", word))
    homes = [path for path, text in then if word in text and len(text) < 400 and definition.search(text)]
    homes = [path for path in homes if _could_mean(page, word, path)]
    if homes and not claims.illustrative(sighting):
        return f"{word} is no longer in the code (at {commit[:8]} it was in {homes[0]})"
    file = sighting.mention.path.removeprefix("./")
    # A skill's steps may add the symbol, and then speak of it.
    is_placed = file and not page.is_skill and not file.endswith(PROSE) and present.ending_in(file)
    if is_placed and claims.asserted(sighting):
        return f"{word} is not in {file}, or anywhere else in the code"
    return ""
