"""Defines what a recheck through a host returns, and the default limits of a run."""

from typing import Literal, NamedTuple

from stilltrue.base.words import plural
from stilltrue.errors import OutsideError
from stilltrue.memory.results import Settled

MAX_TOKENS = 300_000
MAX_LINT_TOKENS = 1_000_000
BATCH = 10
TIMEOUT = "10m"


class Rechecked(NamedTuple):
    """This says what a run has done so far. Each packet is in one of the counts."""

    host: str
    true: int = 0
    revised: int = 0
    false: int = 0
    unsure: int = 0
    refused: int = 0
    left: int = 0
    """The packets that were not sent, or that got no answer. The next run offers them again."""
    tokens: int = 0
    stopped: Literal["", "limit", "error"] = ""
    """Why the run ended before it had sent every packet."""
    verdicts: tuple[Settled, ...] = ()
    merged: int = 0
    """The groups of memories that were judged the same, or in which one superseded the others."""
    distinct: int = 0


class RecheckError(OutsideError):
    """The host failed. `rechecked` has what was settled before that, which is kept."""

    def __init__(self, message: str, rechecked: Rechecked) -> None:
        self.rechecked = rechecked
        super().__init__(message)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (str(self), self.rechecked)


def summary(done: Rechecked) -> str:
    groups = f"{done.merged} merged, {done.distinct} distinct, " if done.merged or done.distinct else ""
    return (
        f"{done.host}: {done.true} true, {done.revised} revised, {done.false} false, {done.unsure} unsure, "
        f"{groups}{done.refused} refused, {done.left} left; {done.tokens:,} tokens."
    )


def what_is_left(done: Rechecked) -> str:
    left = plural(done.left, "packet")
    if done.stopped == "limit":
        return f"The limit on tokens stopped the run with {left} left. Run it again, or raise --max-tokens."
    return f"No verdict came for {left}. Run it again to ask about only what is left."
