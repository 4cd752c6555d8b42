"""Defines the excerpt of cited code that a person judges a memory by."""

from typing import NamedTuple


class Excerpt(NamedTuple):
    """Cited code in the work tree, with secrets masked. It has no lines if there are none to show."""

    cite: str
    start: int
    lines: tuple[str, ...]
    omitted: int
    """How many more lines the citation covers."""
