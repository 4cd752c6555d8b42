"""The queue events, and what a sound one looks like."""

import re
from collections.abc import Sequence

from stilltrue import screen
from stilltrue.base import digests, fields
from stilltrue.errors import InputError
from stilltrue.journal import Event
from stilltrue.journal.event import FORMAT
from stilltrue.work.transactions import check_name, check_number

ADD, CLAIM, EXTEND, RELEASE = "queue.add", "queue.claim", "queue.extend", "queue.release"
DONE, FAIL, RETRY = "queue.done", "queue.fail", "queue.retry"
_TYPES = (ADD, CLAIM, EXTEND, RELEASE, DONE, FAIL, RETRY)
AGAIN = ".again"
"""Ends the type of an event of an item that was erased and added again. A release that would refuse the
event's record then keeps it, as one of an unknown type."""

ITEM_CHARACTERS = 4096
ERROR_CHARACTERS = 1000
LONGEST_LEASE = 30 * 86_400
_LATEST = 2 * 10**11
_UNFIT = re.compile("[\0\ud800-\udfff]")


def record_of(queue: str, item: str, generation: int = 0) -> str:
    """The generation is how many times the item has been erased."""
    suffix = f"\0{generation}" if generation else ""
    return digests.sha256(f"queue\0{queue}\0{item}{suffix}".encode())[:24]


def check(event: Event) -> None:
    if not is_known(event):
        return
    data, type = event.data, event.type.removesuffix(AGAIN)
    check_name("'queue'", queue := fields.required(data, "queue", str))
    if type == ADD:
        for item in fields.required(data, "items", list):
            check_item("each of 'items'", item)
        return
    check_item("'item'", item := fields.required(data, "item", str))
    generation = fields.required(data, "generation", int) if type != event.type else 0
    if event.record != record_of(queue, item, generation):
        raise InputError("'record' is not that of its item")
    if type in (CLAIM, RETRY):
        check_number("'number'", fields.required(data, "number", int), 2**53)
    else:
        fields.required(data, "claim", str)
    if type in (CLAIM, EXTEND):
        until = data.get("until")
        latest = event.time + LONGEST_LEASE + 60 if fields.optional(data, "shared", bool, False) else _LATEST
        if not isinstance(until, int | float) or not 0 < until <= latest:
            raise InputError("'until' must be a time in seconds, within the longest lease")
    fields.optional(data, "last", bool, False)
    if not re.fullmatch("[0-9a-f]{0,64}", fields.optional(data, "worker", str, "")):
        raise InputError("'worker' must be up to 64 hexadecimal digits")
    if len(fields.optional(data, "error", str, "")) > ERROR_CHARACTERS:
        raise InputError(f"'error' is over {ERROR_CHARACTERS} characters")


def check_item(what: str, item: object) -> None:
    if not isinstance(item, str) or not 0 < len(item) <= ITEM_CHARACTERS or _UNFIT.search(item):
        raise InputError(f"{what} must be text of 1 to {ITEM_CHARACTERS:,} characters, in UTF-8 with no NUL")


def screen_item(what: str, item: str) -> None:
    """By itself, as it is in its claims. Among others it could pass, and other clones would refuse those."""
    check_item(what, item)
    screen.refuse(what, item)


def admit(event: Event) -> None:
    """Refuse an event from a remote that this release would not have written."""
    check(event)
    for item in event.data["items"] if event.type == ADD and is_known(event) else ():
        screen_item("one of 'items'", item)


def usable(events: Sequence[Event]) -> list[Event]:
    """The sound ones, each under its plain type."""
    return [event._replace(type=event.type.removesuffix(AGAIN)) for event in events if _is_usable(event)]


def _is_usable(event: Event) -> bool:
    """A release that did not know these types stored them unchecked."""
    try:
        check(event)
    except InputError:
        return False
    return is_known(event)


def is_known(event: Event) -> bool:
    return event.type.removesuffix(AGAIN) in _TYPES and event.type != ADD + AGAIN and event.format == FORMAT
