"""A Markdown parser whose output is bounded. A table of a few hundred bytes can have thousands of cells."""

from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

MAX_NESTING = 60
MAX_TOKENS = 300_000


def parser() -> MarkdownIt:
    made = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING})
    made.block.ruler.before("table", "enough", _skip_the_rest)
    return made


def is_cut_short(tokens: Sequence[Token]) -> bool:
    """Whether the parser left something out, which it does without a word."""
    return len(tokens) > MAX_TOKENS or any(token.level >= MAX_NESTING - 1 for token in tokens)


def _skip_the_rest(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if len(state.tokens) <= MAX_TOKENS:
        return False
    state.line = end
    return True
