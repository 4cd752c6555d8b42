"""Defines what the memory API returns. Releases may add fields, so read them by name and do not unpack."""

from collections.abc import Callable
from typing import Literal, get_args

from stilltrue.base.records import NamedTuple
from stilltrue.citations import Citation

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
_MAX_QUOTED = 160


class Wording(NamedTuple):
    text: str
    author: str
    agent: str


class Clash(NamedTuple):
    """This is another memory that gives the same thing another value."""

    id: str
    text: str
    written: str
    """When its wording was first written. A hook leaves both dates empty if it would have to ask git."""
    newer: bool
    """Whether that was later than `own_written`."""
    own_written: str
    """When the wording of the memory that has this clash was first written."""

    def describe(self) -> str:
        """Say which of the two is newer, with both dates, and how the other is worded."""
        text = " ".join(self.text.split())
        quoted = text if len(text) <= _MAX_QUOTED else f"{text[: _MAX_QUOTED - 1]}…"
        if not self.written:
            return (
                f"Clashes with {self.id[:8]} ('stilltrue show {self.id[:8]}' says which is newer): {quoted}"
            )
        which = "newer" if self.newer else "older"
        dates = f"{self.written[:10]}; this one is from {self.own_written[:10]}"
        return f"Clashes with the {which} {self.id[:8]} ({dates}): {quoted}"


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
    clashes: tuple[Clash, ...] = ()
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
