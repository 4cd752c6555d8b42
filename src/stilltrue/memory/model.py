"""Defines what the memory API returns. Releases may add fields, so read them by name and do not unpack."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, get_args

from stilltrue.base.records import NamedTuple
from stilltrue.citations import Citation

if TYPE_CHECKING:
    from stilltrue.memory.clash import Clash

KINDS = ("fact", "decision", "constraint", "check", "preference")
LASTING_KINDS = ("constraint", "decision")
"""Memories of these kinds do not expire from disuse, and end only when someone retires them."""
TIERS = ("promoted", "repository", "personal", "session")
ACTIONS = (
    *"remember confirm revise verdict pin unpin promote withdraw restore".split(),
    *"forget prune purge export recheck group learn lint opt-out opt-in".split(),
)

Status = Literal[
    "valid", "uncited", "changed", "missing", "unavailable", "expired", "conflict", "unreviewed", "withdrawn",
    "unmerged",
]  # fmt: skip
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
    verdict: str = ""
    """`false` or `unsure`, if a recheck said so of this version and the code as it is now."""
    branch: str = ""
    """The branch whose work it waits for, if it is `unmerged`."""
    clashes: tuple["Clash", ...] = ()
    """The memories that give the same thing another value. `list` and `verify` do not look for them."""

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
    unmerged: int = 0
    """How many matches were passed over because they wait for a branch to be merged."""
