"""Bounds the work of one hook.

Costly steps say beforehand what they will cost, so the same hook on the same files stops at the same place,
however busy the machine is. A cost is in hundredths of the time that Python takes to start. Where steps prove
far costlier than they said, the time on the processor ends the budget.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_ANY = float("inf")
_SMALL = 10
_KEPT_FOR_SMALL = 100
"""Only small steps may use the end of a budget, so that one hard check cannot crowd out many easy ones."""
_left: ContextVar[list[float] | None] = ContextVar("left", default=None)
"""This has what is left to spend, and the time on the processor at which only small steps go on."""


class Spent(BaseException):
    """A step would cost more than is left. This is no `Exception`, so that no check takes it for a result."""


def spend(cost: float) -> None:
    """Pay for a step that is about to be taken, or raise `Spent`. Outside `limited`, everything is free."""
    if (left := _left.get()) is not None:
        if cost > left[0] or (cost > _SMALL and (cost + _KEPT_FOR_SMALL > left[0] or used() > left[1])):
            raise Spent
        left[0] -= cost


def used() -> float:
    """Return the time on the processor of this process, and of the git processes that it has run."""
    return time.process_time() + sum(os.times()[2:4])


def interrupt() -> None:
    """Stop the step that is running, which hangs, and allow no other in this block or those around it."""
    if (left := _left.get()) is not None:
        left[0] = -1
        raise Spent


@contextmanager
def unmetered() -> Iterator[None]:
    """Let a step that cannot be left for later cost any amount. It can still be interrupted if it hangs."""
    spend(0)
    with limited(_ANY, _ANY):
        yield


@contextmanager
def limited(most: float | None, until: float | None = None) -> Iterator[None]:
    """Allow the steps in a block to cost this much in all, or with None, any amount.

    Once the process has used the processor for `until` seconds, only small steps are taken. That holds in
    the blocks inside this one too.
    """
    outer = _left.get() or [0, _ANY]
    inner = None if most is None else [-1 if outer[0] < 0 else most, outer[1] if until is None else until]
    token = _left.set(inner)
    try:
        yield
    finally:
        if inner and inner[0] < 0:
            outer[0] = -1
        _left.reset(token)


def is_interrupted() -> bool:
    left = _left.get()
    return left is not None and left[0] < 0


def is_limited() -> bool:
    return _left.get() is not None
