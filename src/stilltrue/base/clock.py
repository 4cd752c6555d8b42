"""Tells the time, and reads durations. A time is in seconds inside, and ISO 8601 in UTC at the edges."""

import os
import re
import time
from datetime import UTC, datetime
from functools import lru_cache

from stilltrue.errors import InputError

DAY = 86_400
MAX_SKEW = 2 * DAY
DURATION_FORM = "a time such as 30s, 10m, 1h or 7d"
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": DAY}


def real() -> float:
    return time.time()


def now() -> float:
    """Return the time that decides expiry, which `STILLTRUE_NOW` replaces."""
    fixed = os.environ.get("STILLTRUE_NOW")
    if not fixed:
        return real()
    try:
        return parse(fixed)
    except ValueError:
        raise InputError("STILLTRUE_NOW is not an ISO 8601 time; write it as 2030-01-31T09:00:00Z") from None


def earliest() -> float:
    """Return the time for ending things, which a replaced clock can hold back but never bring forward."""
    return min(real(), now())


def latest_plausible() -> float:
    """Past this, a time was written by a wrong clock."""
    return max(real(), now()) + MAX_SKEW


@lru_cache(64)
def parse(text: str) -> float:
    """A time with no zone is UTC, so that it means the same on every machine."""
    moment = datetime.fromisoformat(text)
    if not 1970 < moment.year < 9000:
        raise ValueError("year out of range")
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def duration(text: str) -> int | None:
    """Return the seconds in a time such as "30s" or "7d", or None if it is not one, or is zero."""
    found = re.fullmatch(r"([0-9]{1,7}) ?([smhd])", text.strip().lower())
    if not found or not int(found[1]):
        return None
    return int(found[1]) * _UNIT_SECONDS[found[2]]


def required_duration(what: str, text: str) -> int:
    """Like `duration`, but raise an error that names `what` was given wrongly."""
    seconds = duration(text)
    if seconds is None:
        raise InputError(f"{what} must be {DURATION_FORM}")
    return seconds


def iso(seconds: float) -> str:
    return _iso(int(seconds))


# The events of a batch have the same time.
@lru_cache(64)
def _iso(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")
