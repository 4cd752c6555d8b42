"""Tells when a fact's file was last committed, and keeps the answer for hooks, which do not ask git."""

from stilltrue.base import clock
from stilltrue.base.records import NamedTuple
from stilltrue.git import Checkout, statefiles

_STATE = "fact-dates"


class _Dates(NamedTuple):
    blobs: tuple[str, ...] = ()
    times: tuple[float, ...] = ()


def written(checkout: Checkout, path: str, blob: str, *, asks_git: bool) -> float | None:
    """Return when a file's content was committed, or else first seen. Without git, that may be unknown."""
    known = dict(zip(*(statefiles.load(checkout, _STATE, _Dates) or _Dates()), strict=False))
    if blob in known or not asks_git:
        return known.get(blob)
    time = clock.now()
    if checkout.commit() and not checkout.text("status", "--porcelain", "--", path):
        from stilltrue.git import partial

        walker = partial.for_walk(checkout, "HEAD")
        time = float(walker.text("log", "-1", "--format=%at", "--", path, ok=(0, 128)) or time)
    statefiles.save(checkout, _STATE, _Dates((*known, blob), (*known.values(), float(time))))
    return time
