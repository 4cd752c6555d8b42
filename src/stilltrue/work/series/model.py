"""Defines what a series holds and reports. Inside, a time is microseconds since 1970 in UTC."""

from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

SECOND = 10**6
DAY = 86_400 * SECOND
MAX_VALUE = 1e100
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)

Sample = tuple[int, float]


class Point(NamedTuple):
    at: str
    """ISO 8601 in UTC. Midnight is written as the date alone."""
    value: float


class Window(NamedTuple):
    mean: float
    count: int  # type: ignore[assignment]
    change: float | None
    """The change is against the window before or, if that is empty, against this one's earlier half."""
    direction: Literal["up", "down", "flat", "unknown"]


class Trend(NamedTuple):
    name: str
    newest: Point
    windows: dict[str, Window]


class ImportedPoints(NamedTuple):
    added: int
    present: int
    """Points that the series had already."""
    rotated: int
    """Points from before the last rotation's cutoff, which were left out."""
    skipped_lines: tuple[int, ...]
    """Titles, totals, notes and rows without a value."""


def micros(moment: datetime) -> int:
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) // _TICK


def iso(at: int) -> str:
    return (_EPOCH + at * _TICK).isoformat().replace("+00:00", "Z").removesuffix("T00:00:00Z")


TIMES = range(micros(datetime(1900, 1, 1)), micros(datetime(3000, 1, 1)))
