"""Works out a series' moving averages and their direction, and draws them. Samples are in order of time."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from html import escape
from itertools import accumulate, groupby, pairwise
from math import fsum
from typing import NamedTuple

from stilltrue.base import clock
from stilltrue.errors import InputError
from stilltrue.work.series.model import DAY, SECOND, Point, Sample, Window, iso

USUAL = ("7d", "30d")
_FLAT = 0.01
_MAX_DAYS = 36_500


def widths(windows: Sequence[str]) -> dict[str, int]:
    named = (windows,) if isinstance(windows, str) else windows or USUAL
    found = {name: clock.required_duration("a window", str(name)) * SECOND for name in named}
    if any(width % DAY or width > _MAX_DAYS * DAY for width in found.values()):
        raise InputError(f"a window must be from 1 to {_MAX_DAYS} whole days, such as 7d")
    return found


def _start(end: int, width: int) -> int:
    """Return when a window starts. Whole dates count, so a daily job has seven points even if it is late."""
    return (end // DAY + 1) * DAY - width


def window(samples: Sequence[Sample], width: int) -> Window:
    begins = _start(samples[-1][0], width)
    first = bisect_left(samples, (begins,))
    inside, earlier = samples[first:], samples[bisect_left(samples, (begins - width,)) : first]
    later = inside
    if not earlier:
        middle = bisect_left(inside, ((inside[0][0] + inside[-1][0] + 1) // 2,))
        earlier, later = inside[:middle], inside[middle:]
    if not earlier:
        return Window(_mean(inside), len(inside), None, "unknown")
    change = _mean(later) - _mean(earlier)
    is_flat = abs(change) <= _FLAT * abs(_mean(earlier))
    found = Window(_mean(inside), len(inside), change, "up" if change > 0 else "down")
    return found._replace(direction="flat") if is_flat else found


def _moving(samples: Sequence[Sample], width: int, ends: Sequence[int]) -> list[Sample]:
    """Return the average as it stood at each of the samples whose indexes are given."""
    sums = list(accumulate((value for _, value in samples), initial=0.0))
    spans = ((bisect_left(samples, (_start(samples[end][0], width),)), end) for end in ends)
    return [(samples[end][0], (sums[end + 1] - sums[first]) / (end + 1 - first)) for first, end in spans]


def _mean(samples: Sequence[Sample]) -> float:
    return fsum(value for _, value in samples) / len(samples)


_COLUMNS, _ROWS = 66, 12
_PLOT_COLUMNS = 250
_MARKS = "+~=x"
_LEFT, _RIGHT, _TOP, _BOTTOM = 76, 770, 64, 320
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7")


class _Plot(NamedTuple):
    points: list[Sample]
    """The lowest and the highest in each column, so that no spike is lost."""
    lines: dict[str, list[Sample]]
    ticks: list[float]
    first: int
    last: int

    def x(self, at: float) -> float:
        return (at - self.first) / (self.last - self.first) if self.last > self.first else 0.5

    def y(self, value: float) -> float:
        return min(max((self.ticks[-1] - value) / (self.ticks[-1] - self.ticks[0]), 0), 1)

    def when(self, at: int) -> str:
        text = iso(at)
        return text[:10] if self.last - self.first >= 4 * DAY else text[:16].replace("T", " ")

    def labels(self) -> list[str]:
        """Label the ticks with as few digits as tell them apart."""
        for digits in range(7, 18):
            labels = [f"{tick:.{digits}g}" for tick in self.ticks]
            if len(set(labels)) == len(labels):
                break
        return labels


def terminal(name: str, samples: Sequence[Sample], widths: Mapping[str, int]) -> str:
    plot = _laid_out(samples, widths, _COLUMNS)
    step = max(_ROWS // (len(plot.ticks) - 1), 1)
    height = step * (len(plot.ticks) - 1)
    grid = [[" "] * _COLUMNS for _ in range(height + 1)]
    marks = {label: _MARKS[index % len(_MARKS)] for index, label in enumerate(plot.lines)}

    def column(at: int) -> int:
        return round(plot.x(at) * (_COLUMNS - 1))

    for label, line in reversed(plot.lines.items()):
        for (start, before), (end, after) in pairwise(line):
            across = column(end) - column(start)
            for offset in range(across + 1):
                value = before + (after - before) * offset / max(across, 1)
                grid[round(plot.y(value) * height)][column(start) + offset] = marks[label]
    for at, value in plot.points:
        grid[round(plot.y(value) * height)][column(at)] = "o"
    labels = {height - index * step: label for index, label in enumerate(plot.labels())}
    margin = max(map(len, labels.values()))
    first, last = plot.when(plot.first), plot.when(plot.last)
    ends = first + last.rjust(_COLUMNS - len(first)) if first != last else first.center(_COLUMNS)
    rows = [
        f"{name}   o points" + "".join(f"   {mark} {label} average" for label, mark in marks.items()),
        *(f"{labels.get(index, ''):>{margin}} |{''.join(row)}" for index, row in enumerate(grid)),
        f"{'':{margin}} +{'-' * _COLUMNS}",
        f"{'':{margin}}  {ends}",
    ]
    return "".join(f"{row.rstrip()}\n" for row in rows)


def svg(name: str, samples: Sequence[Sample], widths: Mapping[str, int]) -> str:
    plot = _laid_out(samples, widths, 350)

    def x(at: int) -> float:
        return round(_LEFT + plot.x(at) * (_RIGHT - _LEFT), 1)

    def y(value: float) -> float:
        return round(_TOP + plot.y(value) * (_BOTTOM - _TOP), 1)

    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" width="800" height="360" viewBox="0 0 800 360" role="img" '
        'font-family="sans-serif" font-size="12" fill="#333">',
        f"<title>{escape(name)}, {plot.when(plot.first)} to {plot.when(plot.last)}</title>",
        '<rect width="800" height="360" fill="#fff"/>',
        f'<text x="{_LEFT}" y="24" font-size="16" font-weight="bold">{escape(name)}</text>',
        f'<circle cx="{_LEFT + 4}" cy="44" r="2.5" fill="#888"/><text x="{_LEFT + 14}" y="48">points</text>',
    ]
    for tick, label in zip(plot.ticks, plot.labels(), strict=True):
        parts.append(f'<path d="M{_LEFT} {y(tick)}H{_RIGHT}" stroke="#ddd"/>')
        parts.append(f'<text x="{_LEFT - 8}" y="{y(tick) + 4}" text-anchor="end">{label}</text>')
    for at in _date_ticks(plot):
        anchor = "end" if x(at) > _RIGHT - 25 else "middle"
        parts.append(f'<path d="M{x(at)} {_BOTTOM}v5" stroke="#888"/>')
        parts.append(f'<text x="{x(at)}" y="{_BOTTOM + 20}" text-anchor="{anchor}">{plot.when(at)}</text>')
    parts += (f'<circle cx="{x(at)}" cy="{y(value)}" r="2.5" fill="#888"/>' for at, value in plot.points)
    for index, (label, line) in enumerate(plot.lines.items()):
        style = f'fill="none" stroke="{_COLOURS[index % len(_COLOURS)]}" stroke-width="2"'
        left, path = _LEFT + 80 + 130 * index, " ".join(f"{x(at)},{y(value)}" for at, value in line)
        parts.append(f'<polyline points="{path}" {style} stroke-linejoin="round"/>')
        parts.append(f'<path d="M{left} 44h18" {style}/>')
        parts.append(f'<text x="{left + 24}" y="48">{escape(label)} average</text>')
    return "\n".join((*parts, "</svg>\n"))


def _laid_out(samples: Sequence[Sample], widths: Mapping[str, int], columns: int) -> _Plot:
    first, last = samples[0][0], samples[-1][0]
    points: list[Sample] = []
    ends: list[int] = []
    for _, group in groupby(samples, lambda each: (each[0] - first) * columns // (last - first + 1)):
        ordered = sorted(group, key=lambda each: each[1])
        points += sorted({ordered[0], ordered[-1]})
        ends.append(len(ordered) + (ends[-1] if ends else -1))
    lines = {label: _moving(samples, width, ends) for label, width in widths.items()}
    values = [value for _, value in points]
    return _Plot(points, lines, _ticks(min(values), max(values)), first, last)


def _ticks(low: float, high: float) -> list[float]:
    """Return round values that enclose the range."""
    if high - low <= max(abs(high) * 1e-12, 1e-300):
        room = abs(high) / 10 if abs(high) > 1e-290 else 1
        low, high = low - room, high + room
    power = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(power * each for each in (1, 2, 5, 10, 20) if power * each >= (high - low) / 5)
    return [index * step for index in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _date_ticks(plot: _Plot) -> Sequence[int]:
    span = plot.last - plot.first
    if span < 4 * DAY:
        return sorted({plot.first, plot.last})
    return range(-(-plot.first // DAY) * DAY, plot.last + 1, math.ceil(span / DAY / 6) * DAY)


class Plot(NamedTuple):
    points: tuple[Point, ...]
    """Where the points are dense, only the lowest and the highest of each stretch are kept."""
    averages: dict[str, tuple[Point, ...]]
    ticks: tuple[float, ...]
    """Round values that enclose the points, rising."""
    labels: tuple[str, ...]


def plot(samples: Sequence[Sample], widths: Mapping[str, int]) -> Plot:
    found = _laid_out(samples, widths, _PLOT_COLUMNS)
    averages = {label: _as_points(line) for label, line in found.lines.items()}
    return Plot(_as_points(found.points), averages, tuple(found.ticks), tuple(found.labels()))


def _as_points(samples: Sequence[Sample]) -> tuple[Point, ...]:
    return tuple(Point(iso(at), value) for at, value in samples)
