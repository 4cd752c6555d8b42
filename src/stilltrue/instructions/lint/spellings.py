"""Finds what may be a path though it is not plainly written as one. Only history can show that it was."""

import re
from collections.abc import Iterator

from stilltrue.instructions.lint.pages import Line, Page, lines_of
from stilltrue.instructions.mentions import Mention, Sighting

_SLASHED = re.compile(r"(?<![\w./:@$}>~*\\-])(?:@/|~/(?=\w)|\./)?[\w.-]+/[\w./\[\]-]*(?![\w<{$*])")
_CD = re.compile(r"\bcd +([\w.-]+)(?![\w./<-])")
_MODULE = re.compile(r"(?:\bfrom | -m |\bimport |\b[ug]v?(?:i|ni)corn )([a-z_]\w*(?:\.[a-z_]\w*)+)")
_CRATE = re.compile(r"\bcrate::((?:[a-z_]+::)+)")
_BRACES = re.compile(r"([\w./-]*)\{([\w./-]+(?:, ?[\w./-]+)+)\}([\w./-]*)")
_OTHER_FILE = re.compile(r"\.[\w.-]{3,}|[\w-]+(?:\.[\w-]+)+")


def more_paths(page: Page) -> Iterator[Sighting]:
    seen = {(each.mention.line, each.mention.path.removeprefix("./")) for each in page.sightings}
    for passage in page.passages:
        for line in lines_of(page, passage):
            for start, end, path in _guesses(line):
                if (line.number, path.removeprefix("./")) not in seen:
                    mention = Mention(line.number, path, "")
                    yield line.sighting(start, end)._replace(mention=mention, form="guess")


def _guesses(line: Line) -> Iterator[tuple[int, int, str]]:
    for found in _SLASHED.finditer(line.text):
        path = found[0] if "[" in found[0] else found[0].partition("]")[0]
        yield *found.span(), path.rstrip(".").removeprefix("~/")
    for at, code in line.code():
        for found in _CD.finditer(code):
            yield at + found.start(), at + found.end(), f"{found[1]}/"
        for found in (*_MODULE.finditer(code), *_CRATE.finditer(code)):
            yield at + found.start(), at + found.end(), re.sub(r"\.|::", "/", found[1].rstrip(":"))
        for found in _BRACES.finditer(code):
            for choice in found[2].split(","):
                if "/" in (path := found[1] + choice.strip() + found[3]):
                    yield at + found.start(), at + found.end(), path
        if not line.passage.fenced and _OTHER_FILE.fullmatch(code):
            yield at, at + len(code), code
