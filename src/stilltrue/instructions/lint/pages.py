"""Parses every instruction file of a repository once, for all the checks."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from stilltrue.git import Checkout
from stilltrue.instructions import sources
from stilltrue.instructions.files import Files, within
from stilltrue.instructions.mentions import Mention, Passage, Sighting, passages, sightings
from stilltrue.instructions.selection import ProjectFiles
from stilltrue.instructions.sources import Place, Source


class Finding(NamedTuple):
    path: str
    line: int
    message: str
    kind: str
    """It is `path`, `command`, `symbol`, `signature`, `value`, `dependency`, `glob` or `judged` for what is
    stale, and otherwise `duplicate`, `setting` or `size`."""


# Instruction files in these speak of some other project.
_FOREIGN = re.compile(
    r"(?:^|/)(?:node_modules|vendor|third[_-]party|_*(?:test[_-]?)?fixtures?_*|testdata|templates?|assets)/"
)
_MAX_LINE = 2000
MARKDOWN = (".md", ".mdc", ".mdx", ".markdown")
# A changelog is right to name what is gone.
_RECORD = re.compile(r"(?i)(?:^|/)(?:change(?:log|s)|history|news|release[-_]?notes)\.")
_SILENCER = re.compile(r"(?:<!--|#)\s*stilltrue:\s*ignore(-file)?\s*(?:-->|$|\s)")


class Page(NamedTuple):
    path: str
    """Where the text is, after any symlink."""
    source: Source
    passages: list[Passage]
    sightings: list[Sighting]
    silenced: frozenset[int]

    @property
    def is_skill(self) -> bool:
        return self.source.place.kind == "skill"

    @property
    def folder(self) -> str:
        return self.source.place.folder


class Line(NamedTuple):
    page: Page
    number: int
    text: str
    passage: Passage
    offset: int
    """Where it starts in its passage."""

    def sighting(self, start: int = 0, end: int = 0) -> Sighting:
        """Return a part of the line in the form that `claims` judges."""
        mention = Mention(self.number, "", self.text[start:end])
        return Sighting(mention, "span", self.passage, self.offset + start, self.offset + max(end, start + 1))

    def finding(self, message: str, kind: str) -> Finding:
        return Finding(self.page.path, self.number, message, kind)

    def code(self) -> list[tuple[int, str]]:
        """Return each code span with its position, or all of a line that is in a block."""
        if self.passage.fenced:
            return [(0, self.text)]
        return [(span.start(1), span[1]) for span in re.finditer(r"`+([^`]+)`+", self.text)]


def lines_of(page: Page, passage: Passage) -> Iterator[Line]:
    offset = 0
    for number, text in enumerate(passage.text.split("\n"), passage.line):
        if text.strip():
            yield Line(page, number, text[:_MAX_LINE], passage, offset)
        offset += len(text) + 1


def pages(checkout: Checkout, paths: Iterable[str]) -> list[Page]:
    """Return the root's pages first, and in each folder first the one that most hosts read."""
    files = Files(checkout.root)
    listed = set(paths)
    found: dict[str, Page] = {}
    for source in sorted(_sources(files, listed), key=lambda each: _order(files, each)):
        path = files.real(source.path)
        if path and path not in found and path in listed:
            found[path] = _page(files, path, source)
    return list(found.values())


def chosen(checkout: Checkout, known: list[Page], listed: Iterable[str], wanted: Sequence[str]) -> list[Page]:
    """Return the pages for the files that a user named, and for the Markdown files in the named folders."""
    if not wanted:
        return known
    files = Files(checkout.root)
    by_path = {page.path: page for page in known}
    paths: list[str] = []
    for path in wanted:
        if os.path.isdir(os.path.join(checkout.root, path)):
            # A folder of private notes may be one that git ignores.
            inside = sorted(each for each in listed if within(each, path)) or files.below(path, MARKDOWN)
            paths += [each for each in inside if each in by_path or _is_document(each, path)]
        else:
            paths.append(path)
    real = dict.fromkeys(filter(None, map(files.real, paths)))
    return [page for path in real if (page := by_path.get(path) or _document(files, path))]


def _is_document(path: str, folder: str) -> bool:
    below = path.removeprefix(folder)
    return path.endswith(MARKDOWN) and not _FOREIGN.search(below) and not _RECORD.search(below)


def _document(files: Files, path: str) -> Page | None:
    """Read a file that no host loads by itself. It speaks of the whole repository."""
    source = sources.load(files, Place(path, "document", ""))
    return _page(files, path, source._replace(trigger="manual")) if source else None


def _page(files: Files, path: str, source: Source) -> Page:
    parts = passages(source.body, source.body_line)
    return Page(path, source, parts, list(sightings(parts)), _silenced(files.read(path)[0]))


def _sources(files: Files, paths: set[str]) -> Iterator[Source]:
    names = sources.file_names(ProjectFiles(files, ""))
    folders = {sources.folder_of(path, names) for path in paths}
    for folder in sorted(each for each in folders if each is not None and not _FOREIGN.search(f"{each}/")):
        for place in sources.places(files, folder, names):
            if source := sources.load(files, place, whole=True):
                yield source
                yield from sources.imports(files, source)


def _order(files: Files, source: Source) -> tuple[bool, int, bool, bool, bool, str]:
    kind, folder = source.place.kind, source.place.folder
    linked = files.real(source.path) != source.path
    return kind == "import", len(folder), linked, not source.always, kind != "agents", source.path


def _silenced(text: str) -> frozenset[int]:
    """A comment silences its own line, and the next if it stands alone."""
    lines = text.split("\n")
    found: set[int] = set()
    for number, line in enumerate(lines, 1):
        # In backticks it is being explained, not used.
        if "stilltrue:" in line and (comment := _SILENCER.search("".join(line.split("`")[::2]))):
            if comment[1]:
                return frozenset(range(1, len(lines) + 1))
            found.add(number)
            if line.strip().startswith(comment[0].strip()):
                # Formatters put a blank line after a comment.
                following = (n for n in range(number, len(lines)) if lines[n].strip())
                found.add(next(following, 0) + 1 if number < len(lines) else number)
    return frozenset(found)
