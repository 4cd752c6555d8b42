"""Defines what the memory API returns. Releases may add fields, so read them by name and do not unpack."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple, get_args

from stilltrue.citations import Citation
from stilltrue.errors import InputError

KINDS = ("fact", "decision", "constraint", "check", "preference")
LASTING_KINDS = ("constraint", "decision")
"""Memories of these kinds do not expire from disuse, and end only when someone retires them."""
TIERS = ("promoted", "repository", "personal", "session")
ACTIONS = (
    *"remember confirm revise pin unpin promote withdraw restore".split(),
    *"forget prune purge export opt-out opt-in".split(),
)

Status = Literal[
    "valid", "uncited", "changed", "missing", "unavailable", "expired", "conflict", "unreviewed", "withdrawn"
]
STATUSES: tuple[str, ...] = get_args(Status)
Mode = Literal["open", "review"]
Progress = Callable[[int, int], object]
"""A function that is called with how many are done and how many there are."""


class Wording(NamedTuple):
    text: str
    author: str
    agent: str


class Memory(NamedTuple):
    """This is the version of a memory that applies to this work tree, and its status there."""

    id: str
    text: str
    status: Status
    citations: tuple[Citation, ...]
    kind: str
    subject: str
    reason: str
    scope: tuple[str, ...]
    hidden_from: tuple[str, ...]
    tier: str
    task: str
    session: str
    author: str
    agent: str
    commit: str
    created: str
    expires: str | None
    pinned: bool
    needs_person: bool
    """Whether an agent wrote it with no citation, in which case use does not keep it alive past 90 days."""
    conflicts: tuple[Wording, ...] = ()
    """The concurrent revisions that all hold, if there are several."""
    file: str = ""
    """The path of its file, if it is a promoted fact."""
    reviewed: bool = False
    """Whether that file is the same as on the default branch."""

    @property
    def served(self) -> bool:
        return self.status in ("valid", "uncited")

    @property
    def stale(self) -> bool:
        return self.status in ("changed", "missing")


class Recalled(NamedTuple):
    memories: tuple[Memory, ...]
    withheld: tuple[Memory, ...]
    omitted: int = 0
    """How many more would have been reported, but for the budget."""


class Similar(NamedTuple):
    """This is a memory that was just written, and another that may repeat or contradict it."""

    id: str
    other: str
    text: str
    """The text of the other memory."""
    why: Literal["near-duplicate", "same subject", "same code"]


class Written(NamedTuple):
    memory: Memory
    duplicate: bool = False
    """Whether the memory was already there."""
    similar: tuple[Similar, ...] = ()


class Imported(NamedTuple):
    added: int
    updated: int
    """How many memories were here, and gained a version from an export or a Markdown item's context."""
    duplicates: int
    forgotten: int
    """How many exported memories were left out because they have been forgotten here."""
    similar: tuple[Similar, ...]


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
    """An agent's new memory is much like one that exists. It must revise that one, or keep both."""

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
