"""Defines what the guards' tables hold, and what their functions are given."""

from collections.abc import Callable

from stilltrue.base.records import NamedTuple
from stilltrue.git.checkout import Checkout
from stilltrue.shell import Effects

Harm = tuple[str, str]
"""What a command does, as a clause that follows its text, and a safer way."""
Table = dict[str, dict[str, Harm]]
"""A guard's rules: for the programs that a key names, the harm that each set of patterns stands for."""


class Line(NamedTuple):
    """This is the whole command line that a run is part of."""

    text: str
    effects: Effects
    checkout: Checkout
    is_unreadable: Callable[[str], bool]
