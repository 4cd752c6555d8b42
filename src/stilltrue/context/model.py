"""Defines the records that the context API returns. Later releases may add fields, so read them by name."""

from collections.abc import Mapping
from typing import NamedTuple


class Brief(NamedTuple):
    text: str
    memories: tuple[str, ...]
    """The ids of the memories that it holds, constraints included."""
    stale: tuple[str, ...]
    omitted: int
    """How many memories and instruction files did not fit."""


class Given(NamedTuple):
    """This is one thing that a hook put before an agent."""

    time: str
    host: str
    session: str
    window: int
    """The context window's number, from 1. Each compaction, clear and subagent opens another."""
    subagent: str
    event: str
    kind: str
    """What it was, such as `constraint`, `memory`, `rule`, `stale` (an id) or `offer` (a packet)."""
    name: str
    """A memory's id or a file's path."""
    text: str
    """What the memory says now, unless it has been forgotten or is withheld from the calling agent."""
    reason: str
    tokens: int


class NearMiss(NamedTuple):
    """This is a memory that a hook nearly put before an agent, and that its window never got."""

    time: str
    host: str
    session: str
    window: int
    subagent: str
    event: str
    id: str
    text: str
    """What the memory says now."""
    reason: str
    """Why it did not go, the last time that it nearly did."""


class Unused(NamedTuple):
    """This is a memory that hooks sent often, with no sign that it was relied on. That is an estimate."""

    id: str
    kind: str
    text: str
    sessions: int
    sent: int
    """How many times it was sent. A session can get it once in each window."""
    tokens: int
    """What all of those cost."""
    reason: str
    """The commonest reason for sending it."""
    advice: str
    """What a person can do about it."""


class HostUse(NamedTuple):
    host: str
    calls: int
    tokens: int
    median_ms: int
    slowest_ms: int
    errors: int
    last_error: str
    fired: Mapping[str, str]
    """When each event's hook last ran."""


class Stats(NamedTuple):
    days: int
    """How far back the figures go."""
    written: int
    served: int
    withheld: int
    wrong: int
    """How many memories were corrected while their code was unchanged, or were forgotten."""
    hosts: tuple[HostUse, ...]
    unused: tuple[Unused, ...]
    """The memories that were sent often and seem never to have been relied on, the costliest first."""
