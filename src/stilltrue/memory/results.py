"""Defines what the memory API returns from writes, imports and reports.

No hook needs these, and each record costs start-up time, so they are not in `model.py`.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from stilltrue.errors import InputError
from stilltrue.memory.model import Memory, Mode

Why = Literal["near-duplicate", "clash", "same subject"]


class Similar(NamedTuple):
    """This is a memory that was just written, and another that may repeat or contradict it."""

    id: str
    other: str
    text: str
    """The text of the other memory. If that is stale, an agent gets only a note that says so."""
    why: Why


class Written(NamedTuple):
    memory: Memory
    duplicate: bool = False
    """Whether the memory was already there."""
    similar: tuple[Similar, ...] = ()
    advice: tuple[str, ...] = ()
    """What the citations do not back, and what would be better to cite."""


class Confirmed(NamedTuple):
    memories: tuple[Memory, ...]
    refused: Mapping[str, str]
    """For each id that could not be confirmed, as it was given, the cause."""


class Packet(NamedTuple):
    """This is what a judge needs to recheck one memory."""

    key: str
    """It binds a verdict to this version of the memory and this state of the code."""
    memory: str
    """The memory's id."""
    packet: str
    verdict: str = ""
    """`false` or `unsure` if it has been answered on this code, and empty while it is open."""


class Settled(NamedTuple):
    """This is what became of one verdict. A field that could not be read from it is empty."""

    key: str
    memory: str
    verdict: str
    refused: str = ""
    """Why it was not applied, or an empty string if it was."""
    advice: tuple[str, ...] = ()
    """What the evidence does not back, and what would be better to cite."""


class Skipped(NamedTuple):
    """This is a Markdown item, or a whole file of a folder, that an import left out."""

    file: str
    line: int
    reason: str


class Imported(NamedTuple):
    added: int
    updated: int
    """How many memories were here, and gained a version from an export or a Markdown item's context."""
    duplicates: int
    forgotten: int
    """How many exported memories were left out because they have been forgotten here."""
    similar: tuple[Similar, ...]
    skipped: tuple[Skipped, ...] = ()


class Change(NamedTuple):
    """This is one step in a memory's history."""

    action: str
    time: str
    author: str
    agent: str
    commit: str
    text: str
    citations: tuple[str, ...]
    retired: bool
    """Whether a correction replaced this wording on every branch."""
    verdict: str = ""
    """What a recheck answered, if the action is `verdict`."""


class AuditEntry(NamedTuple):
    time: str
    action: str
    author: str
    agent: str
    id: str
    """The id of the memory, if the action was on one."""
    tier: str


class MemoryStatus(NamedTuple):
    enabled: bool
    decided_by: str
    mode: Mode
    mode_decided_by: str
    counts: Mapping[str, int]
    """How many memories have each status."""


class NearDuplicateError(InputError):
    """An agent's new memory says only what one that exists does. It must revise that one, or keep both."""

    def __init__(self, similar: Similar) -> None:
        super().__init__(
            f"memory {similar.other[:8]} says nearly the same ({similar.text[:200]!r}); "
            f"revise it with 'stilltrue revise {similar.other[:8]} TEXT', or repeat this with --keep-both"
        )
        self.similar = similar

    def __reduce__(self) -> tuple[type["NearDuplicateError"], tuple[Similar]]:
        # A process pool pickles the errors of its workers.
        return type(self), (self.similar,)


class Excerpt(NamedTuple):
    """This is cited code in the work tree, with secrets masked. It has no lines if there are none to show."""

    cite: str
    start: int
    lines: tuple[str, ...]
    omitted: int
    """How many more lines the citation covers."""
