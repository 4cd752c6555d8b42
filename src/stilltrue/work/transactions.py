"""Holds what queues, checkpoints and series share: the read-decide-append step, and checks of events."""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from stilltrue.base import clock, fields
from stilltrue.errors import InputError
from stilltrue.journal import Event
from stilltrue.workspace import Workspace

T = TypeVar("T")


def exclusively(workspace: Workspace, decide: Callable[[], tuple[Sequence[Event], T]], *, shared: bool) -> T:
    """Store the events that `decide` gives, unless what it read has changed, and return its answer."""
    journal = workspace.journal
    last: tuple[Sequence[Event], T] | None = None

    def after_pull() -> Sequence[Event]:
        nonlocal last
        with journal.reading():
            # A push can arrive though its answer is lost. Deciding again would then do it all twice.
            if last and last[0] and journal.has(last[0][0].id):
                return ()
            last = decide()
        return last[0]

    # A shared step stores its events only after the push, and no local one may slip in before that.
    with journal.lock("work"):
        if shared:
            workspace.remote().sync(after_pull)
        else:
            with journal.writing():
                last = decide()
                journal.append(last[0])
    assert last
    return last[1]


def has_journal(workspace: Workspace, *, pull: bool) -> bool:
    """Pull if asked, and return whether there is a journal. Reading creates none."""
    if pull:
        workspace.remote().pull()
    return workspace.journal.exists()


def event(
    workspace: Workspace, type: str, record: str, body: fields.Json, seen: Sequence[Event] = ()
) -> Event:
    agent = {"agent": workspace.agent} if workspace.agent else {}
    return Event.new(type, record, seen, clock.real(), workspace.author, {**agent, **body})


def passes(check: Callable[[Event], object], event: Event) -> bool:
    """Return whether a check accepts an event. An older release stores types that it lacks unchecked."""
    try:
        check(event)
    except InputError:
        return False
    return True


def check_name(what: str, name: str) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.:/@+-]{0,199}", name):
        raise InputError(f"{what} must be up to 200 letters, digits and . _ : / @ + -, such as 'triage'")


def check_number(what: str, number: int, most: int) -> None:
    if type(number) is not int or not 1 <= number <= most:
        raise InputError(f"{what} must be a whole number from 1 to {most:,}")
