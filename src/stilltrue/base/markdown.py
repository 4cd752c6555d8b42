"""Splits off a Markdown file's front matter, and makes the parser that reads the rest."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

MAX_NESTING = 60
MAX_TOKENS = 300_000


class FrontMatter(NamedTuple):
    """This is a file in two parts: the lines between its two `---` marks, and everything below the second."""

    header: str
    header_line: int
    body: str
    body_line: int

    def header_in_place(self) -> str:
        """Return the header below enough blank lines for a parser's errors to name the file's own lines."""
        return "\n" * (self.header_line - 1) + self.header

    def body_in_place(self) -> str:
        """Return the body below enough blank lines for it to keep its line numbers."""
        return "\n" * (self.body_line - 1) + self.body


def opens_front_matter(text: str) -> bool:
    """Return whether the first line that is not blank is the mark `---`."""
    return text.lstrip().partition("\n")[0].rstrip() == "---"


def front_matter(text: str, *, exact: bool = False) -> FrontMatter | None:
    """Split a file at its front matter. Return None if it has none, or if that never ends.

    The marks may have spaces after them, the whole block may be indented, and YAML's `...` also ends it.
    With `exact`, none of that is allowed, and the file must start with the first mark.
    """
    if not opens_front_matter(text) or (exact and not text.startswith("---\n")):
        return None
    rest = text.lstrip().partition("\n")[2]
    if exact:
        closing = re.search(r"(?<=\n)---\n", rest)
    else:
        first_row = re.search(r"(?m)^([ \t]*)[^\s#]", rest)
        margin = len(first_row[1]) if first_row else 0
        closing = re.search(rf"(?m)^[ \t]{{0,{margin}}}(?:---|\.\.\.)[^\S\n]*(?:\n|\Z)", rest)
    if not closing:
        return None
    header = rest[: closing.start()]
    header_line = text.count("\n", 0, len(text) - len(rest)) + 1
    return FrontMatter(header, header_line, rest[closing.end() :], header_line + header.count("\n") + 1)


def parser(max_nesting: int = MAX_NESTING) -> "MarkdownIt":
    """Make a parser whose output is bounded, since a table of a few bytes can have thousands of cells."""
    from markdown_it import MarkdownIt  # A hook that only needs front matter cannot afford this import.

    made = MarkdownIt("commonmark", {"maxNesting": max_nesting})
    made.block.ruler.before("table", "enough", _skip_the_rest)
    return made


def is_cut_short(tokens: "Sequence[Token]") -> bool:
    """Return whether the parser left something out, which it does without a word."""
    return len(tokens) > MAX_TOKENS or any(token.level >= MAX_NESTING - 1 for token in tokens)


def _skip_the_rest(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    if len(state.tokens) <= MAX_TOKENS:
        return False
    state.line = end
    return True
