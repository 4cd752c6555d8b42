"""Time, as seconds since the epoch inside and ISO 8601 in UTC at the edges."""

import os
import time
from datetime import UTC, datetime

from stilltrue.errors import InputError

DAY = 86_400
MAX_SKEW = 2 * DAY


def real() -> float:
    return time.time()


def now() -> float:
    """The time that decides expiry, which `STILLTRUE_NOW` replaces."""
    fixed = os.environ.get("STILLTRUE_NOW")
    if not fixed:
        return real()
    try:
        return parse(fixed)
    except ValueError:
        raise InputError("STILLTRUE_NOW is not an ISO 8601 time; write it as 2030-01-31T09:00:00Z") from None


def earliest() -> float:
    """The time for ending things, which a replaced clock can hold back but never bring forward."""
    return min(real(), now())


def latest_plausible() -> float:
    """Past this, a time was written by a wrong clock."""
    return max(real(), now()) + MAX_SKEW


def parse(text: str) -> float:
    """A time with no zone is UTC, so that it means the same on every machine."""
    moment = datetime.fromisoformat(text)
    if not 1970 < moment.year < 9000:
        raise ValueError("year out of range")
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(int(seconds), UTC).isoformat().replace("+00:00", "Z")
