"""Defines an event, its JSON form, and the order in which events are replayed."""

import heapq
import json
import os
import re
import time
from collections.abc import Sequence

from stilltrue.base import clock, fields
from stilltrue.base.records import NamedTuple
from stilltrue.errors import InputError

FORMAT = 1
MAX_BYTES = 512 * 2**10
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_AWKWARD = "[\x85\u2028\u2029\ud800-\udfff]"


class Event(NamedTuple):
    id: str
    format: int
    type: str
    record: str
    parents: tuple[str, ...]
    """The heads of the record that the author had seen."""
    time: float
    author: str
    data: fields.Json
    """The whole event as it was written, so that fields unknown to this version are passed on."""
    mine: bool = False
    """It was written in this clone. Anyone can claim an author's name, so that says nothing."""

    @classmethod
    def new(
        cls, type: str, record: str, seen: Sequence["Event"], at: float, author: str, body: fields.Json
    ) -> "Event":
        # The id starts with the time so that, of two concurrent events, the later usually wins the tie.
        id = f"{time.time_ns() // 10**6:011x}{os.urandom(7).hex()}"
        heads = [event.id for event in seen]
        if heads:
            heads = sorted(set(heads).difference(*[event.parents for event in seen]))
        header = {"id": id, "format": FORMAT, "type": type, "record": record, "parents": heads}
        data = {**header, "time": clock.iso(at), "author": author, **body}
        return cls(id, FORMAT, type, record, tuple(heads), int(at), author, data, False)

    @classmethod
    def from_json(cls, data: fields.Json) -> "Event":
        """Check an event from outside."""
        for key in ("id", "record"):
            if not re.fullmatch(r"[0-9a-f]{16,64}", fields.required(data, key, str)):
                raise InputError(f"'{key}' must be 16 to 64 hexadecimal digits")
        for key, kind in (("format", int), ("type", str), ("parents", list), ("time", str), ("author", str)):
            fields.required(data, key, kind)
        fields.list_of(data, "parents", str)
        if data["format"] < 1:
            raise InputError("'format' must be 1 or more")
        try:
            return cls._of(data)
        except (ValueError, OverflowError):
            raise InputError("'time' must be an ISO 8601 time") from None

    @classmethod
    def from_line(cls, line: str, mine: int) -> "Event":
        """Read back an event that this clone has already accepted."""
        return cls._of(json.loads(line), bool(mine))

    @classmethod
    def _of(cls, data: fields.Json, mine: bool = False) -> "Event":
        parents, at = tuple(data["parents"]), clock.parse(data["time"])
        return cls(
            data["id"], data["format"], data["type"], data["record"], parents, at, data["author"], data, mine
        )

    def line(self) -> str:
        line = _ENCODER.encode(self.data)
        # Some readers take these for line ends, and a lone surrogate cannot be written at all.
        return line if line.isascii() else re.sub(_AWKWARD, lambda found: f"\\u{ord(found[0]):04x}", line)


def ancestors(event: Event, ordered: Sequence[Event]) -> set[str]:
    """Return the ids of the events that an event's author knew of, given its record in causal order."""
    known = set(event.parents)
    for other in reversed(ordered):
        if other.id in known:
            known.update(other.parents)
    return known


def in_causal_order(events: Sequence[Event]) -> list[Event]:
    """Sort parents first and ties by id, so that the order is the same however the events arrived."""
    if len(events) < 2:
        return list(events)
    left = {event.id: event for event in events}
    waiting = {event.id: left.keys() & event.parents for event in events}
    children: dict[str, list[str]] = {}
    for child, parents in waiting.items():
        for parent in parents:
            children.setdefault(parent, []).append(child)
    ready = sorted(id for id, parents in waiting.items() if not parents)
    ordered = []
    while ready:
        id = heapq.heappop(ready)
        ordered.append(left.pop(id))
        for child in children.get(id, ()):
            waiting[child].remove(id)
            if not waiting[child]:
                heapq.heappush(ready, child)
    # Only forged events can form a cycle. They come last rather than vanish.
    return ordered + [left[id] for id in sorted(left)]
