"""Finds the shell commands in an instruction file, with the folder that each runs in."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile
from typing import NamedTuple

from stilltrue.citations.scripts.commands import simple_commands
from stilltrue.instructions.lint.pages import Line
from stilltrue.instructions.mentions import Sighting

_PREFIX = re.compile(r"[$>%]|\w+=.*|sudo|time|env|exec")
# Outside code, only these cannot be taken for ordinary words.
_IN_PROSE = re.compile(r"\b(?:npm|pnpm|yarn|bun|mise) run [\w:-]*\w")


class Command(NamedTuple):
    line: Line
    sighting: Sighting
    words: list[str]
    folder: str
    """Where a `cd` on its own line leads from the page's folder."""
    may_be_elsewhere: bool
    """Whether an earlier line changed the folder."""


def description(line: Line) -> str:
    """Return a line with the comments that stand right above and below it in a block."""
    if not line.passage.fenced:
        # With another command on the line, there is no telling which is described.
        return line.text if sum(" " in code for _, code in line.code()) <= 1 else ""
    text = line.passage.text
    above = re.search(r"(?:^|\n)((?:#.*\n)*)\Z", text[max(0, line.offset - 300) : line.offset])
    below = re.match(r"(?:\n#.*)+(?=\n\n|\n?\Z)", text[line.offset + len(line.text) :][:300])
    return f"{above[1] if above else ''}{line.text}{below[0] if below else ''}"


def commands(lines: Sequence[Line]) -> Iterator[Command]:
    continued: list[str] = []
    for line in lines:
        code = line.code()
        if not code:
            code = [(found.start(), found[0]) for found in _IN_PROSE.finditer(line.text)]
        earlier = line.passage.text[max(0, line.offset - 2000) : line.offset]
        for at, text in code:
            sighting = line.sighting(at, at + len(text))
            plain = re.sub(r"(?:^|\s)(?:#|// ).*", "", text).rstrip("\\ ")
            for written, folder in simple_commands(" ".join((*continued, plain)), line.page.folder, depth=3):
                if words := list(dropwhile(_PREFIX.fullmatch, written)):
                    yield Command(line, sighting, words, folder, bool(re.search(r"\bcd ", earlier)))
        # A continued line belongs to the program that the first one named.
        is_continued = line.passage.fenced and line.text.rstrip().endswith("\\")
        continued = (continued or [*line.text.split()[:1], "--"]) if is_continued else []
