"""Defines what `learn` plans to send, and what it returns."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from stilltrue.errors import OutsideError
from stilltrue.transcripts.model import Unreadable

COMMITS = "commits"
"""The name of the one source that is not a host."""


class Piece(NamedTuple):
    """This is a turn of a session, or a commit, in the words that the model gets."""

    source: str
    """A host's name, or `COMMITS`."""
    name: str
    """It tells this session or commit from the others."""
    date: str
    mark: str
    """A digest, by which a later run knows that this was read."""
    text: str
    stored: tuple[str, ...] = ()
    """What the agent stored in this turn, which may since have been forgotten."""


class Question(NamedTuple):
    text: str
    pieces: tuple[Piece, ...]


class LearnPlan(NamedTuple):
    """This is what a run would send, and to whom."""

    host: str
    provider: str
    model: str
    sessions: Mapping[str, int]
    """How many sessions of each host are sent, in whole or in part."""
    commits: int
    since: str
    until: str
    tokens: int
    """An estimate of the text. The host adds its own, and counts it all again at each step that it takes."""
    max_tokens: int
    timeout: str
    left: int
    """How many sessions and commits are left for a later run, at most."""
    unreadable: tuple[Unreadable, ...]
    questions: tuple[Question, ...]
    transcripts: Mapping[str, tuple[str, ...]]
    """The mark of each transcript as it is now, with those of the turns that must be read to finish it."""


class Proposal(NamedTuple):
    id: str
    text: str
    kind: str
    citations: tuple[str, ...]
    reason: str
    scope: tuple[str, ...]
    source: str
    """The session or commit that taught it, as the model says."""
    host: str
    quote: str = ""
    """The words of a record that back a proposal which cites nothing."""


class Dropped(NamedTuple):
    text: str
    reason: str


class Reviewed(NamedTuple):
    proposal: Proposal
    memory: str = ""
    """The id of the memory, if the proposal was kept."""
    refused: str = ""
    """Why it could not be kept, in which case it still waits."""


class Learned(NamedTuple):
    """This says what a run has done so far."""

    host: str
    answered: int = 0
    left: int = 0
    """The questions that were not sent, or that got no answer. The next run offers them again."""
    tokens: int = 0
    stopped: Literal["", "limit", "error"] = ""
    proposals: tuple[Proposal, ...] = ()
    dropped: tuple[Dropped, ...] = ()


class LearnError(OutsideError):
    """The host failed. `learned` has what was proposed before that, which waits to be kept."""

    def __init__(self, message: str, learned: Learned) -> None:
        self.learned = learned
        super().__init__(message)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (str(self), self.learned)
