"""Defines the form that every host's transcript is read into."""

from typing import Literal, NamedTuple

Kind = Literal["user", "agent", "command", "edit", "read", "stored", "tool", "interrupt"]
Outcome = Literal["", "passed", "failed", "rejected"]


class Entry(NamedTuple):
    """This is one thing that was said or done. A call becomes an entry when it has ended."""

    kind: Kind
    text: str = ""
    """The words, the command, the memory that was stored, or the name of any other tool."""
    folder: str = ""
    """The folder that the session was in, if the host records that it moved."""
    paths: tuple[str, ...] = ()
    outcome: Outcome = ""
    output: str = ""
    """What a command printed. The results of other tools, such as a file's text, are never kept."""


class Transcript(NamedTuple):
    host: str
    path: str
    folder: str
    """The folder in which the session began."""
    modified: float
    size: int


class Unreadable(NamedTuple):
    """This is a transcript that was left, and the reason."""

    host: str
    path: str
    reason: str


class TranscriptError(Exception):
    """A transcript cannot be read. The message says why, and quotes none of it."""


UNKNOWN_FORMAT = "its format is not one that this version knows; upgrade stilltrue"
