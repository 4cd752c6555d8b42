"""Lists the packets of every kind that `recheck` handles, and passes each verdict to the kind of its key.

A kind is one row of `KINDS`. The command, the MCP tool and `--with` know no more about it than that row.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import IO, NamedTuple, Protocol

from stilltrue.errors import InputError
from stilltrue.headless import judging, lines
from stilltrue.instructions.recheck import edits
from stilltrue.instructions.recheck import packets as line_packets
from stilltrue.instructions.recheck.edits import Edit
from stilltrue.memory import group_packets, groups, merging, packets, settling
from stilltrue.memory.api import Names, several
from stilltrue.memory.results import Settled
from stilltrue.memory.tiers import Tiers
from stilltrue.workspace import Workspace


class AnyPacket(Protocol):
    """Each kind has a record of its own, with these fields and any others that its JSON shows."""

    @property
    def key(self) -> str: ...
    @property
    def packet(self) -> str: ...
    @property
    def verdict(self) -> str: ...


class Wanted(NamedTuple):
    """This says which packets a caller asks for. Each kind decides what that means for its own."""

    ids: tuple[str, ...] = ()
    """The memories that were named."""
    answered: bool = False
    """Whether to include those that have a verdict and wait for a person."""
    judge: str = ""
    """The agent that will read the packets, if that is not the one that is acting."""
    paths: tuple[str, ...] = ()
    """The files and folders that were named, from the root."""


class Kind(NamedTuple):
    name: str
    """The name of its list in the JSON."""
    prefix: str
    """What its keys start with."""
    nouns: tuple[str, str]
    """What one packet is about, and what several are."""
    instructions: str
    """What a host is told before a batch, which holds packets of one kind."""
    hint: str
    """What a verdict means, in a sentence or two, for a reader of the listing or of the MCP tool."""
    listed: Callable[[Tiers, Wanted], Sequence[AnyPacket]]
    settle: Callable[[Tiers, Sequence[object], bool], list[Settled]]
    """This takes what `settling.settle` takes, the last being `or_unsure`, and returns what that returns."""


MEMORIES = Kind(
    name="items",
    prefix="",
    nouns=("memory", "memories"),
    instructions=judging.INSTRUCTIONS,
    hint="",
    listed=lambda tiers, wanted: packets.listed(
        tiers, wanted.ids, answered=wanted.answered, judge=wanted.judge
    ),
    settle=lambda tiers, given, or_unsure: settling.settle(tiers, given, or_unsure=or_unsure),
)
GROUPS = Kind(
    name="groups",
    prefix=groups.PREFIX,
    nouns=("group of memories", "groups of memories"),
    instructions=group_packets.INSTRUCTIONS,
    hint=group_packets.HINT,
    listed=lambda tiers, wanted: group_packets.listed(
        tiers, wanted.ids, answered=wanted.answered, judge=wanted.judge
    ),
    settle=merging.settle,
)
LINES = Kind(
    name="lines",
    prefix=line_packets.PREFIX,
    nouns=("line", "lines"),
    instructions=lines.INSTRUCTIONS,
    hint=lines.HINT,
    listed=lambda tiers, wanted: (
        []
        if wanted.ids
        else lines.listed(tiers.workspace, wanted.paths, answered=wanted.answered, judge=wanted.judge)
    ),
    settle=lambda tiers, given, or_unsure: lines.settle(tiers.workspace, given, or_unsure),
)
KINDS = (MEMORIES, GROUPS, LINES)
"""Where tokens or room run out, an earlier kind goes first."""
Due = Mapping[str, Sequence[AnyPacket]]
"""The packets of each kind, by its name."""


class Rechecks:
    """This is `Repository.rechecks`. It does for every kind what `memory.packets` and `memory.settle` do."""

    def __init__(self, workspace: Workspace) -> None:
        self._tiers = Tiers.of(workspace)

    def packets(
        self,
        ids: Names = (),
        *,
        answered: bool = False,
        judge: str = "",
        paths: Names | None = None,
        quick: bool = False,
    ) -> Due:
        """Return the packets of each kind, as `recheck --json` names them. Nothing changes.

        With `paths` there are only lines: of those files and folders, or if it is empty of instruction files.
        Lines are slow to find, so with `quick` they are left out while anything else is due.
        """
        self._tiers.require_on(for_people=True)
        if ids and paths is not None:
            raise InputError("name either memories or the paths of lines, and not both")
        from_root = lines.from_root(self._tiers.workspace, several(paths or ()))
        wanted = Wanted(several(ids), answered, judge.strip().lower(), from_root)
        due: dict[str, Sequence[AnyPacket]] = {}
        for kind in KINDS:
            is_left_out = quick and any(due.values()) if kind is LINES else paths is not None
            due[kind.name] = [] if is_left_out else kind.listed(self._tiers, wanted)
        return due

    def settle(self, verdicts: Iterable[Mapping[str, object]], *, judge: str | None = None) -> list[Settled]:
        """Apply verdicts on packets of any kind, and return what became of each, in the order given."""
        given = [verdicts] if isinstance(verdicts, Mapping) else list(verdicts)
        return _settle(self._tiers.for_verdicts(judge), given)

    def settle_file(
        self, source: str | os.PathLike[str] | IO[bytes], *, judge: str | None = None
    ) -> list[Settled]:
        """Do what `settle` does with JSON Lines of verdicts. A refusal names its line."""
        return settling.settle_file(self._tiers.for_verdicts(judge), source, _settle)

    def edits(self) -> list[Edit]:
        """Return the proposed edits to instruction files that are neither made nor outdated."""
        self._tiers.require_on(for_people=False)
        return lines.proposed(self._tiers.workspace)

    def diff(self, proposed: Sequence[Edit]) -> bytes:
        """Return some edits as a unified diff, which `git apply` takes in the root."""
        return edits.diff(self._tiers.workspace.checkout, proposed)

    def write(self, proposed: Sequence[Edit]) -> None:
        """Make some edits in the work tree."""
        self._tiers.workspace.require_person("have stilltrue edit instruction files")
        edits.write(self._tiers.workspace.checkout, proposed)


def _settle(tiers: Tiers, given: Sequence[object]) -> list[Settled]:
    done: dict[int, Settled] = {}
    for kind in KINDS:
        if its_own := {at: each for at, each in enumerate(given) if _kind_of(each) is kind}:
            done.update(zip(its_own, kind.settle(tiers, list(its_own.values()), False), strict=True))
    return [done[at] for at in range(len(given))]


def _kind_of(verdict: object) -> Kind:
    """Return the kind of a verdict's key. Whatever is garbled goes to memories, which refuse it."""
    key = str(verdict.get("key")).strip().lower() if isinstance(verdict, Mapping) else ""
    return next((kind for kind in KINDS if kind.prefix and key.startswith(kind.prefix)), MEMORIES)
