"""Gathers what needs attention in a repository from every part, without using the network."""

import asyncio
import os
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from stilltrue import screen
from stilltrue.base import clock
from stilltrue.base.words import plural
from stilltrue.context import brief
from stilltrue.errors import StilltrueError
from stilltrue.gate import enabled
from stilltrue.memory import control, forgetting, lifetime
from stilltrue.memory.groups import Group, Groups
from stilltrue.memory.model import LASTING_KINDS, Memory
from stilltrue.memory.relations import Relations
from stilltrue.memory.results import MemoryStatus
from stilltrue.memory.tiers import Tiers
from stilltrue.notes import offers
from stilltrue.repository import Repository, workspace_of
from stilltrue.sharing import unread
from stilltrue.sharing.model import SetAside, Synced
from stilltrue.tasks.history import TooLittleHistoryError
from stilltrue.workspace import Workspace, who

SOON_DAYS = 7
UNREADABLE = "unreadable"

T = TypeVar("T")
_DIAGNOSED_BY = {"the task": "drift", "the queues": "queue list", "the sessions": "session list"}
"""The command that says more about an unreadable part, where that is not `doctor`."""


class StatusItem(NamedTuple):
    kind: str
    message: str
    details: tuple[str, ...]
    command: str
    """The command that deals with it. A word in capitals stands for a choice."""


class Overview(NamedTuple):
    memory: MemoryStatus | None
    """This is None if memory could not be read."""
    waiting: int
    """How many events have not been shared."""
    set_aside: tuple[SetAside, ...]
    task: str
    attention: tuple[StatusItem, ...]


def gather(repository: Repository) -> Overview:
    """Return the overview. A part that cannot be read becomes an item of its own."""
    workspace = workspace_of(repository)
    broken: dict[str, StatusItem] = {}

    def read(part: str, reader: Callable[[], T], otherwise: T) -> T:
        try:
            return reader()
        # Whatever is wrong with one part, the others are still worth seeing.
        except Exception as error:
            is_expected = isinstance(error, StilltrueError | OSError)
            why = screen.mask(str(error)) if is_expected else f"unexpected {type(error).__name__}"
            command = f"stilltrue {_DIAGNOSED_BY.get(part, 'doctor')}"
            broken.setdefault(part, StatusItem(UNREADABLE, f"Cannot read {part}", (why,), command))
            return otherwise

    def read_memory() -> tuple[list[Memory], MemoryStatus | None]:
        tiers = Tiers.of(workspace)
        every = repository.memory.verify() if tiers.switch().on else []
        return every, control.status(tiers, every)

    found: list[StatusItem] = []

    def collect(part: str, items: Iterator[StatusItem]) -> None:
        read(part, lambda: found.extend(items), None)

    memories, memory = read("memory", read_memory, None) or ([], None)
    memories = [_hide_held_text(each, workspace.agent) for each in memories]
    # Opening a part may fail too, so that happens inside each lambda.
    pending = read("what is unshared", lambda: repository.sharing.pending(), Synced())  # noqa: PLW0108
    is_shared = read("what is unshared", lambda: Tiers.of(workspace).is_shared(), False)
    task = read("the task", lambda: repository.tasks.current(), "")  # noqa: PLW0108

    collect("the gate", _gate(repository))
    collect("memory", _constraints(workspace, memories))
    collect("memory", _memories(workspace, memories))
    if memories:
        collect("memory", _groups(workspace))
    collect("memory", _facts(workspace, memories))
    collect("memory", _deletions(workspace, memories))
    if task:
        collect("the task", _drift(repository, task))
    collect("the queues", _queues(repository))
    collect("the sessions", _sessions(repository))
    collect("the hosts' notes", _host_notes(workspace))
    collect("what is unshared", _unread(workspace))
    # Sharing is a choice, so a clone that has never made it is not pressed to.
    if is_shared:
        found.extend(_sharing(pending))
    return Overview(
        memory=memory,
        waiting=pending.waiting,
        set_aside=pending.set_aside,
        task=task,
        attention=(*broken.values(), *found),
    )


def expiring(memories: Iterable[Memory]) -> list[Memory]:
    soon = clock.now() + SOON_DAYS * clock.DAY
    return [each for each in memories if each.served and each.expires and clock.parse(each.expires) < soon]


def _memories(workspace: Workspace, every: Sequence[Memory]) -> Iterator[StatusItem]:
    conflicting = [each for each in every if each.status == "conflict"]
    unreviewed = [each for each in every if each.status == "unreviewed"]
    # A repeat that was merged needs no attention, as long as the memory that took its place stands.
    standing = {each.id for each in every if each.status != "withdrawn"}
    withdrawn = [each for each in every if each.status == "withdrawn"]
    withdrawn = [
        each for each in withdrawn if forgetting.merged_into(Tiers.of(workspace), each.id) not in standing
    ]
    unconfirmed = [each for each in every if each.status == "expired" and each.kind in LASTING_KINDS]
    for kind, found, what, command in (
        ("stale", [each for each in every if each.stale], "to recheck, as the cited code changed", "verify"),
        ("conflict", conflicting, "in conflict", "resolve {} N"),
        ("unreviewed", unreviewed, "held back until reviewed", "list --status unreviewed"),
        (
            "withdrawn",
            withdrawn,
            "withdrawn by an agent, by a recheck or by deleting a fact, to restore or forget",
            "restore {}",
        ),
        ("unconfirmed", unconfirmed, "by an agent no longer served, until a person confirms", "confirm {}"),
        ("expiring", expiring(every), f"expiring within {SOON_DAYS} days", "confirm {}"),
    ):
        if found:
            yield StatusItem(
                kind,
                f"{plural(len(found), 'memory', 'memories')} {what}",
                tuple(map(_id_and_text, found)),
                f"stilltrue {command.format(_argument([each.id[:8] for each in found], 'ID'))}",
            )


def _groups(workspace: Workspace) -> Iterator[StatusItem]:
    with workspace.citations.checker() as checker:
        groups = Groups(Tiers.of(workspace), checker)
        every = groups.all()
        if clashes := [_clash(groups.relations, each) for each in every if each.why == "clash"]:
            message = (
                f"{plural(len(clashes), 'clash', 'clashes')} between memories that may contradict each other"
            )
            yield StatusItem("clash", message, tuple(clashes), "stilltrue recheck")
    if repeats := [_repeats(each) for each in every if each.why != "clash"]:
        message = f"{plural(len(repeats), 'group')} of near-duplicates, to merge or tell apart"
        yield StatusItem("repeats", message, tuple(repeats), "stilltrue recheck")


def _clash(relations: Relations, group: Group) -> str:
    dated = (f"{clock.iso(relations.age(each)[0])[:10]} {_id_and_text(each[2])}" for each in group.members)
    return "newer: " + "; older: ".join(dated)


def _repeats(group: Group) -> str:
    best, *others = (memory for _, _, memory in group.members)
    relation = "sent in place of" if group.why == "same" else "much like"
    return f"{_id_and_text(best)} ({relation} {', '.join(each.id[:8] for each in others)})"


def _constraints(workspace: Workspace, every: Sequence[Memory]) -> Iterator[StatusItem]:
    if ids := set(brief.constraints_left_out(workspace)):
        details = tuple(_id_and_text(each) for each in every if each.id in ids)
        yield StatusItem(
            "constraints", brief.overflow_message(len(ids)), details, "stilltrue list --kind constraint"
        )


def _facts(workspace: Workspace, every: Sequence[Memory]) -> Iterator[StatusItem]:
    tiers = Tiers.of(workspace)
    store = tiers.repository
    promoted = [each for each in every if each.id in tiers.facts.reviewed]
    records = store.records([each.id for each in promoted]) if store.journal.exists() else ()
    if ids := [record.id for record in records if tiers.unfiled_revision(record)]:
        yield StatusItem(
            "unfiled",
            f"{plural(len(ids), 'promoted fact')} revised in a checkout that lacked the file",
            tuple(_id_and_text(each) for each in promoted if each.id in ids),
            f"stilltrue promote {_argument([id[:8] for id in ids], 'ID')}",
        )


def _deletions(workspace: Workspace, every: Sequence[Memory]) -> Iterator[StatusItem]:
    left = lifetime.days_left(Tiers.of(workspace))
    if found := sorted((each for each in every if each.id in left), key=lambda each: left[each.id]):
        yield StatusItem(
            "deleting",
            f"{plural(len(found), 'memory', 'memories')} by an agent expired, and to be deleted "
            f"after {plural(left[found[0].id], 'more day')} of work at the soonest",
            tuple(map(_id_and_text, found)),
            f"stilltrue confirm {_argument([each.id[:8] for each in found], 'ID')}",
        )


def _hide_held_text(memory: Memory, agent: str) -> Memory:
    """Replace a text that is being held back by its author's name. For an agent, an expired one may be."""
    if memory.status == "unreviewed" or (agent and memory.status == "expired"):
        return memory._replace(text=f"by {who(memory.author, memory.agent)}")
    return memory


def _id_and_text(memory: Memory) -> str:
    return f"{memory.id[:8]}  {memory.text}"


def _drift(repository: Repository, task: str) -> Iterator[StatusItem]:
    try:
        signals = repository.tasks.drift(offline=True).signals
    except TooLittleHistoryError as error:
        # Nothing is broken: this is usual in a clone that has synced a task before fetching its commits.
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
            f"{plural(len(requests), 'call')} waiting for approval",
            tuple(f"{each.id}  {each.action}: {each.reason}" for each in requests),
            # This command shows the exact call, which a person should read before approving.
            "stilltrue gate requests",
        )
    if differences := repository.gate.status().differences:
        files = tuple(line.removeprefix("+++ ") for line in differences if line.startswith("+++ "))
        message = "The contract has changes that nobody has accepted ('stilltrue gate status' shows them)"
        yield StatusItem("contract", message, files, "stilltrue gate accept")


def _queues(repository: Repository) -> Iterator[StatusItem]:
    if failing := [each for each in repository.queues.stored() if each.errors]:
        yield StatusItem(
            "queue-errors",
            f"{plural(len(failing), 'queue')} with errors",
            tuple(f"{q.queue}  {len(q.errors)} failed: {q.errors[0].error}" for q in failing),
            f"stilltrue queue retry {_argument([each.queue for each in failing], 'NAME')}",
        )


def _sessions(repository: Repository) -> Iterator[StatusItem]:
    sessions = asyncio.run(repository.sessions.list())
    for state, verb in (("paused", "resume"), ("crashed", "resume"), ("damaged", "delete")):
        if found := [each for each in sessions if each.state == state]:
            yield StatusItem(
                f"session-{state}",
                f"{plural(len(found), 'session')} {state}",
                tuple(f"{each.name}  {each.reason}" for each in found),
                f"stilltrue session {verb} {_argument([each.name for each in found], 'NAME')}",
            )


def _host_notes(workspace: Workspace) -> Iterator[StatusItem]:
    if waiting := offers.waiting(workspace):
        # Their words are not shown, since an agent may be reading and nobody has accepted them.
        files = dict.fromkeys(f"{note.host}  {note.file}" for note in waiting)
        yield StatusItem("host-notes", offers.summary(waiting), tuple(files), "stilltrue notes")


def unread_memory(workspace: Workspace, *, ask: bool, keep: bool = True) -> str:
    """Say where shared memory waits for this clone, unless memory or sharing has been turned off."""
    settings = workspace.settings
    if settings.sharing_refused_by or not Tiers.of(workspace).switch().on:
        return ""
    return unread.message(workspace.checkout, settings.share, workspace.journal, ask=ask, keep=keep)


def _unread(workspace: Workspace) -> Iterator[StatusItem]:
    if message := unread_memory(workspace, ask=False):
        advice = "'stilltrue init --share' also turns sharing on, and '--no-share' ends this reminder"
        yield StatusItem("unread", message, (advice,), unread.COMMAND)


def _sharing(pending: Synced) -> Iterator[StatusItem]:
    if pending.set_aside:
        details = tuple(
            f"{path}:{line}: {why}" if line else f"{path}: {why}" for path, line, why in pending.set_aside
        )
        message = f"{plural(len(details), 'entry', 'entries')} on the remote set aside; mend them there"
        yield StatusItem("set-aside", message, details, "stilltrue sync")
    if pending.waiting:
        yield StatusItem("unshared", f"{plural(pending.waiting, 'event')} unshared", (), "stilltrue sync")


def _argument(names: Sequence[str], placeholder: str) -> str:
    """Return a command's argument: the name if there is just one, and otherwise the placeholder."""
    return shlex.quote(names[0]) if len(names) == 1 else placeholder
