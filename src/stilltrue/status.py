"""What needs attention in a repository, gathered from every part without using the network."""

import asyncio
import os
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from stilltrue import screen
from stilltrue.base import clock
from stilltrue.context import overflow
from stilltrue.errors import StilltrueError
from stilltrue.gate import enabled
from stilltrue.memory import Memory, control, lifetime
from stilltrue.memory.model import LASTING_KINDS, MemoryStatus, Progress
from stilltrue.memory.tiers import Tiers
from stilltrue.repository import Repository, constraints_left_out, workspace_of
from stilltrue.sharing import Synced
from stilltrue.sharing.model import SetAside
from stilltrue.tasks.history import TooLittleHistoryError
from stilltrue.workspace import Workspace, who

SOON_DAYS = 7
UNREADABLE = "unreadable"

T = TypeVar("T")
# For the parts that `doctor` does not check.
_LOOKS = {"the task": "drift", "the queues": "queue list", "the sessions": "session list"}


class StatusItem(NamedTuple):
    kind: str
    message: str
    details: tuple[str, ...]
    command: str
    """What deals with it. A word in capitals stands for a choice."""


class Overview(NamedTuple):
    memory: MemoryStatus | None
    """None if it could not be read."""
    waiting: int
    set_aside: tuple[SetAside, ...]
    task: str
    attention: tuple[StatusItem, ...]


def gather(repository: Repository, progress: Progress | None = None) -> Overview:
    workspace = workspace_of(repository)
    broken: dict[str, StatusItem] = {}

    def read(part: str, reader: Callable[[Repository], T], otherwise: T) -> T:
        try:
            return reader(repository)
        # Whatever is wrong with one part, the others are still worth seeing.
        except Exception as error:
            is_expected = isinstance(error, StilltrueError | OSError)
            why = screen.mask(str(error)) if is_expected else f"unexpected {type(error).__name__}"
            command = f"stilltrue {_LOOKS.get(part, 'doctor')}"
            broken.setdefault(part, StatusItem(UNREADABLE, f"Cannot read {part}", (why,), command))
            return otherwise

    def concerns(part: str, found: Iterator[StatusItem]) -> list[StatusItem]:
        kept: list[StatusItem] = []
        read(part, lambda _: kept.extend(found), None)
        return kept

    def checked(opened: Repository) -> tuple[list[Memory], MemoryStatus | None]:
        every = opened.memory.verify(progress=progress) if Tiers.of(workspace).switch().on else []
        return every, control.status(Tiers.of(workspace), every)

    unread: tuple[list[Memory], MemoryStatus | None] = [], None
    memories, memory = read("memory", checked, unread)
    memories = [_screened(each, workspace.agent) for each in memories]
    pending = read("what is unshared", lambda opened: opened.sharing.pending(), Synced())
    # Sharing is a choice, so a clone that has never made it is not pressed to.
    is_shared = read("what is unshared", lambda _: Tiers.of(workspace).is_shared(), False)
    task = read("the task", lambda opened: opened.tasks.current(), "")
    found = (
        *concerns("the gate", _gate(repository)),
        *concerns("memory", _constraints(repository, memories)),
        *concerns("memory", _memories(memories)),
        *concerns("memory", _facts(workspace, memories)),
        *concerns("memory", _deletions(workspace, memories)),
        *(concerns("the task", _drift(repository, task)) if task else ()),
        *concerns("the queues", _queues(repository)),
        *concerns("the sessions", _sessions(repository)),
        *(_sharing(pending) if is_shared else ()),
    )
    return Overview(memory, pending.waiting, pending.set_aside, task, (*broken.values(), *found))


def expiring(memories: Iterable[Memory]) -> list[Memory]:
    soon = clock.now() + SOON_DAYS * clock.DAY
    return [each for each in memories if each.served and each.expires and clock.parse(each.expires) < soon]


def _memories(every: Sequence[Memory]) -> Iterator[StatusItem]:
    conflicting = [each for each in every if each.status == "conflict"]
    unreviewed = [each for each in every if each.status == "unreviewed"]
    withdrawn = [each for each in every if each.status == "withdrawn"]
    unconfirmed = [each for each in every if each.status == "expired" and each.kind in LASTING_KINDS]
    for kind, found, what, command in (
        ("stale", [each for each in every if each.stale], "to recheck, as the cited code changed", "verify"),
        ("conflict", conflicting, "in conflict", "resolve {} N"),
        ("unreviewed", unreviewed, "held back until reviewed", "list --status unreviewed"),
        ("withdrawn", withdrawn, "withdrawn by an agent, to restore or forget", "restore {}"),
        ("unconfirmed", unconfirmed, "by an agent no longer served, until a person confirms", "confirm {}"),
        ("expiring", expiring(every), f"expiring within {SOON_DAYS} days", "confirm {}"),
    ):
        if found:
            yield StatusItem(
                kind,
                f"{_count(len(found), 'memory', 'memories')} {what}",
                tuple(map(_named, found)),
                f"stilltrue {command.format(_one([each.id[:8] for each in found], 'ID'))}",
            )


def _constraints(repository: Repository, every: Sequence[Memory]) -> Iterator[StatusItem]:
    if ids := set(constraints_left_out(repository)):
        details = tuple(_named(each) for each in every if each.id in ids)
        yield StatusItem(
            "constraints", overflow.message(len(ids)), details, "stilltrue list --kind constraint"
        )


def _facts(workspace: Workspace, every: Sequence[Memory]) -> Iterator[StatusItem]:
    store = Tiers.of(workspace).repository
    promoted = [each for each in every if each.id in Tiers.of(workspace).facts.reviewed]
    records = store.records([each.id for each in promoted]) if store.journal.exists() else ()
    if ids := [record.id for record in records if Tiers.of(workspace).unfiled_revision(record)]:
        yield StatusItem(
            "unfiled",
            f"{_count(len(ids), 'promoted fact')} revised in a checkout that lacked the file",
            tuple(_named(each) for each in promoted if each.id in ids),
            f"stilltrue promote {_one([id[:8] for id in ids], 'ID')}",
        )


def _deletions(workspace: Workspace, every: Sequence[Memory]) -> Iterator[StatusItem]:
    left = lifetime.days_left(Tiers.of(workspace))
    if found := sorted((each for each in every if each.id in left), key=lambda each: left[each.id]):
        yield StatusItem(
            "deleting",
            f"{_count(len(found), 'memory', 'memories')} by an agent expired, and to be deleted "
            f"after {_count(left[found[0].id], 'more day')} of work at the soonest",
            tuple(map(_named, found)),
            f"stilltrue confirm {_one([each.id[:8] for each in found], 'ID')}",
        )


def _screened(memory: Memory, agent: str) -> Memory:
    """An agent must not get a text that is being held back, as one that has expired may be."""
    if memory.status == "unreviewed" or (agent and memory.status == "expired"):
        return memory._replace(text=f"by {who(memory.author, memory.agent)}")
    return memory


def _named(memory: Memory) -> str:
    return f"{memory.id[:8]}  {memory.text}"


def _drift(repository: Repository, task: str) -> Iterator[StatusItem]:
    try:
        signals = repository.tasks.drift(offline=True).signals
    except TooLittleHistoryError as error:
        # Ordinary in a clone that has synced a task before fetching its commits, and nothing is broken.
        yield StatusItem(
            "drift", f"Cannot tell whether the task {task} has drifted", (str(error),), "stilltrue drift"
        )
        return
    if signals:
        details = tuple(each.message for each in signals)
        yield StatusItem("drift", f"The work has left the task {task}", details, "stilltrue drift")


def _gate(repository: Repository) -> Iterator[StatusItem]:
    # Asking a gate that was never used would hold it to a contract that its author may still be writing.
    if not os.path.lexists(os.path.join(workspace_of(repository).checkout.state_folder, enabled.DATABASE)):
        return
    if requests := repository.gate.requests():
        yield StatusItem(
            "approval",
            f"{_count(len(requests), 'call')} waiting for approval",
            tuple(f"{each.id}  {each.action}: {each.reason}" for each in requests),
            # It shows the exact call, which a person should read before approving.
            "stilltrue gate requests",
        )
    if differences := repository.gate.status().differences:
        files = tuple(line.removeprefix("+++ ") for line in differences if line.startswith("+++ "))
        message = "The contract has changes that nobody has accepted ('stilltrue gate status' shows them)"
        yield StatusItem("contract", message, files, "stilltrue gate accept")


def _queues(repository: Repository) -> Iterator[StatusItem]:
    if failing := [each for each in repository.queues.list() if each.errors]:
        yield StatusItem(
            "queue-errors",
            f"{_count(len(failing), 'queue')} with errors",
            tuple(f"{q.queue}  {len(q.errors)} of {q.total} failed: {q.errors[0].error}" for q in failing),
            f"stilltrue queue retry {_one([each.queue for each in failing], 'NAME')}",
        )


def _sessions(repository: Repository) -> Iterator[StatusItem]:
    sessions = asyncio.run(repository.sessions.list())
    for state, verb in (("paused", "resume"), ("crashed", "resume"), ("damaged", "delete")):
        if found := [each for each in sessions if each.state == state]:
            yield StatusItem(
                f"session-{state}",
                f"{_count(len(found), 'session')} {state}",
                tuple(f"{each.name}  {each.reason}" for each in found),
                f"stilltrue session {verb} {_one([each.name for each in found], 'NAME')}",
            )


def _sharing(pending: Synced) -> Iterator[StatusItem]:
    if pending.set_aside:
        details = tuple(f"{path}{f':{line}' * bool(line)}: {why}" for path, line, why in pending.set_aside)
        message = f"{_count(len(details), 'entry', 'entries')} on the remote set aside; mend them there"
        yield StatusItem("set-aside", message, details, "stilltrue sync")
    if pending.waiting:
        yield StatusItem("unshared", f"{_count(pending.waiting, 'event')} unshared", (), "stilltrue sync")


def _one(names: Sequence[str], placeholder: str) -> str:
    return shlex.quote(names[0]) if len(names) == 1 else placeholder


def _count(number: int, one: str, several: str = "") -> str:
    return f"{number} {one if number == 1 else several or f'{one}s'}"
