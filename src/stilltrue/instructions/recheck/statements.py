"""Splits an instruction file into statements, and finds the commit that each was written for."""

import json
import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from stilltrue.base import textfile
from stilltrue.git import Checkout
from stilltrue.git.blame import commits_by_line
from stilltrue.instructions.lint.pages import Page
from stilltrue.instructions.mentions import Mention, Passage

_MAX_LINES = 8
_MAX_VERSIONS = 200
_WRAPPED_CHARACTERS = 55
"""A shorter line was ended on purpose, and not by wrapping."""
_ENDS = re.compile(r"[.!?:。][*_)\"`]*\s*$")


class Statement(NamedTuple):
    """This is one line, or the few over which a sentence is wrapped."""

    page: Page
    start: int
    end: int
    text: str
    """The lines as the file has them, with their indentation and list marker."""
    passage: Passage

    @property
    def numbers(self) -> range:
        return range(self.start, self.end + 1)

    @property
    def mentions(self) -> list[Mention]:
        return [each.mention for each in self.page.sightings if self.start <= each.mention.line <= self.end]


def of_page(page: Page, lines: list[str]) -> Iterator[Statement]:
    """Yield the statements in order. `lines` are those of the whole file."""
    for passage in page.passages:
        start, last = passage.line, min(passage.line + passage.text.rstrip("\n").count("\n"), len(lines))
        for end in range(start, last + 1):
            may_go_on = end < last and passage.kind == "prose" and end - start + 1 < _MAX_LINES
            if may_go_on and _is_wrapped(lines[end - 1], lines[end]):
                continue
            text = "\n".join(lines[start - 1 : end])
            if text.strip() and page.silenced.isdisjoint(range(start, end + 1)):
                yield Statement(page, start, end, text, passage)
            start = end + 1


def _is_wrapped(line: str, following: str) -> bool:
    if _ENDS.search(line) or following.lstrip().startswith("**"):
        return False
    return len(line) >= _WRAPPED_CHARACTERS or following.lstrip()[:1].islower()


class Dates:
    """Tells which commit's code the statements of one file describe."""

    def __init__(self, checkout: Checkout, path: str, head: str) -> None:
        self._checkout, self._path, self._head = checkout, path, head

    def written_at(self, statement: Statement) -> str:
        """Return the commit, or an empty string if the statement is as new as the work tree."""
        if not self._head:
            return ""
        commits = sorted({self._blame.get(number, "") for number in statement.numbers})
        if "" in commits:
            return self._last_saved_at
        if len(commits) > 1:
            # Whoever changed one of its lines last has read them all.
            return self._checkout.text("merge-base", "--independent", *commits).split()[0]
        return commits[0]

    @cached_property
    def _blame(self) -> dict[int, str]:
        """Return the commit that last changed each line, other than its spaces, if that is committed."""
        with open(os.path.join(self._checkout.root, self._path), "rb") as file:
            data = file.read()
        if re.search("\r(?!\n)", data.decode(json.detect_encoding(data), "replace")):
            return self._traced(_bare_lines(data))
        return commits_by_line(self._checkout, self._path)

    def _traced(self, lines: list[str]) -> dict[int, str]:
        """Do what blame does, for a file with lines that end in CR alone, which git does not count."""
        found: dict[int, str] = {}
        unchanged = dict(enumerate(lines, 1))
        options = (f"-{_MAX_VERSIONS}", "--first-parent", self._head)
        for commit in self._checkout.text("rev-list", *options, "--", f":(literal){self._path}").split():
            then = set(
                _bare_lines(self._checkout.run("cat-file", "blob", f"{commit}:{self._path}", ok=(0, 128)))
            )
            unchanged = {number: line for number, line in unchanged.items() if line in then}
            found |= dict.fromkeys(unchanged, commit)
        return found

    @cached_property
    def _last_saved_at(self) -> str:
        """Return where the branch stood when the file was saved, if it has moved on since.

        Nothing else dates a line that is not committed, as in a file that git ignores.
        """
        saved = int(os.path.getmtime(os.path.join(self._checkout.root, self._path)))
        commit = self._checkout.text("rev-list", "-1", "--first-parent", f"--min-age={saved}", self._head)
        return "" if commit == self._head else commit


def _bare_lines(data: bytes) -> list[str]:
    return ["".join(line.split()) for line in textfile.lenient(data).split("\n")]
