"""Defines the queue events, checks them, and works out an item's state from them in any order."""

import re
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from stilltrue import screen
from stilltrue.base import digests, fields
from stilltrue.errors import InputError
from stilltrue.journal import Event
from stilltrue.journal.event import FORMAT
from stilltrue.work.transactions import check_name, check_number, passes

KIND = "queue"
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
    """Return an item's record. The generation is how many times the item has been erased."""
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
    """Screen an item alone, as other clones do in its claims. Among other items it could pass."""
    check_item(what, item)
    screen.refuse(what, item)


def admit(event: Event) -> None:
    """Refuse an event from a remote that this release would not have written."""
    check(event)
    if event.type == ADD and is_known(event):
        for item in event.data["items"]:
            screen_item("one of 'items'", item)


def usable(events: Sequence[Event]) -> list[Event]:
    """Return the sound events, each under its plain type. Those that this clone wrote need no check."""
    return [plain(event) for event in events if is_known(event) and (event.mine or passes(check, event))]


def plain(event: Event) -> Event:
    return event._replace(type=event.type.removesuffix(AGAIN)) if event.type.endswith(AGAIN) else event


def is_known(event: Event) -> bool:
    return event.type.removesuffix(AGAIN) in _TYPES and event.type != ADD + AGAIN and event.format == FORMAT


SHARED = "-shared"
HELD = ("claimed", "last")


class ItemState(NamedTuple):
    state: str = "todo"
    """It is todo, claimed, last (claimed for the final attempt), done or error. Readers apply the clock."""
    until: float = 0
    shared: bool = False
    attempts: int = 0
    token: str = ""
    worker: str = ""
    error: str = ""
    failed: str = ""
    """When it last failed, written like an add's record. That sends it to the back of the queue."""
    claim: str = ""
    number: int = 0


_UNTOUCHED = ItemState()


def token_of(claim: Event) -> str:
    """Return a claim's token. It says if it is shared, so a clone without the claim asks the remote."""
    return f"{claim.data['number']}-{claim.id[-10:]}{SHARED if claim.data.get('shared') else ''}"


def replay(events: Sequence[Event]) -> ItemState:
    if not events:
        return _UNTOUCHED
    claims, done, beats, forgiven = [], [], [], 0
    released: set[str] = set()
    failures: dict[str, Event] = {}
    for event in sorted(events, key=attrgetter("id")):
        if event.type == CLAIM:
            claims.append(event)
        elif event.type == DONE:
            done.append(event.data["claim"])
        elif event.type == EXTEND:
            beats.append(event.data)
        elif event.type == RELEASE:
            released.add(event.data["claim"])
        elif event.type == FAIL:
            failures[event.data["claim"]] = event
        elif event.type == RETRY:
            forgiven = max(forgiven, event.data["number"])
    claims.sort(key=lambda claim: (claim.data["number"], bool(claim.data.get("shared"))))
    number = max(forgiven, claims[-1].data["number"] if claims else 0)
    if done:
        return ItemState("done", token="".join(token_of(c) for c in claims if c.id == done[0]), number=number)
    claims = [claim for claim in claims if claim.data["number"] > forgiven]
    if not claims:
        return ItemState(number=number)
    top, error, failed = claims[-1], "", ""
    attempts = 0
    for claim in claims:
        attempts += claim.id not in released
        if failure := failures.get(claim.id):
            error = failure.data.get("error") or ""
            failed = f"{int(failure.id[:11], 16) * 10**6 + 999_999:016x}"
    if top.id in released or top.id in failures:
        state = "error" if top.id not in released and top.data.get("last") else "todo"
        return ItemState(state, 0, False, attempts, token_of(top), "", error, failed, top.id, number)
    until, shared, worker = top.data["until"], top.data.get("shared"), top.data.get("worker") or ""
    for beat in beats:
        if beat["claim"] == top.id and beat.get("shared") == shared:
            until = max(until, beat["until"])
    state = "last" if top.data.get("last") else "claimed"
    return ItemState(
        state, until, bool(shared), attempts, token_of(top), worker, error, failed, top.id, number
    )


def needless_heartbeats(events: Sequence[Event]) -> list[str]:
    """Return the ids of all but the one heartbeat of each claim that reaches furthest."""
    if len(beats := [event for event in events if event.type == EXTEND]) < 2:
        return []
    beats.sort(key=lambda beat: (beat.data["until"], beat.id))
    kept = {beat.data["claim"]: beat.id for beat in beats}
    return [beat.id for beat in beats if kept[beat.data["claim"]] != beat.id]
