"""Works out moving averages by date, and the direction of change. Samples are in order of time."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from math import fsum

from stilltrue.base import clock
from stilltrue.errors import InputError
from stilltrue.work.series.model import DAY, SECOND, Sample, Window

USUAL = ("7d", "30d")
_FLAT = 0.01
_MAX_DAYS = 36_500


def widths(windows: Sequence[str]) -> dict[str, int]:
    named = (windows,) if isinstance(windows, str) else windows or USUAL
    found = {name: clock.required_duration("a window", str(name)) * SECOND for name in named}
    if any(width % DAY or width > _MAX_DAYS * DAY for width in found.values()):
        raise InputError(f"a window must be from 1 to {_MAX_DAYS} whole days, such as 7d")
    return found


def start(end: int, width: int) -> int:
    """Whole dates count, so a daily job that runs early or late still has seven points in a week."""
    return (end // DAY + 1) * DAY - width


def window(samples: Sequence[Sample], width: int) -> Window:
    begins = start(samples[-1][0], width)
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
    return Window(_mean(inside), len(inside), change, "flat" if is_flat else "up" if change > 0 else "down")


def moving(samples: Sequence[Sample], width: int, ends: Sequence[int]) -> list[Sample]:
    """Return the average as it stood at each of the samples whose indexes are given."""
    sums = list(accumulate((value for _, value in samples), initial=0.0))
    spans = ((bisect_left(samples, (start(samples[end][0], width),)), end) for end in ends)
    return [(samples[end][0], (sums[end + 1] - sums[first]) / (end + 1 - first)) for first, end in spans]


def _mean(samples: Sequence[Sample]) -> float:
    return fsum(value for _, value in samples) / len(samples)
