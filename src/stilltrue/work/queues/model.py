"""Defines what the queues' API returns and raises."""

from collections.abc import Sequence
from typing import NamedTuple

from stilltrue.errors import StilltrueError


class Claim(NamedTuple):
    """This is a lease on one item. With its first three fields, any process can end or extend it."""

    queue: str
    item: str
    token: str
    """It starts with a number that rises with each claim of the item."""
    attempt: int = 0
    until: str = ""


class FailedItem(NamedTuple):
    item: str
    error: str
    attempts: int


class QueueStatus(NamedTuple):
    todo: tuple[str, ...]
    claimed: tuple[str, ...]
    done: tuple[str, ...]
    errors: tuple[FailedItem, ...]


class QueueReport(NamedTuple):
    queue: str
    total: int
    todo: int
    claimed: int
    done: int
    errors: tuple[FailedItem, ...]


class QueueRun(NamedTuple):
    done: int
    failed: int
    """Attempts that failed, whether or not the item will be tried again."""
    lost: int
    """Attempts whose lease passed to someone else."""
    report: QueueReport
    """The whole queue: as the run found it while it goes on, and at the end as it left it."""
    stopped_by: str = ""
    """`limit` or `budget`, if one of them ended it."""


class LeaseLostError(StilltrueError):
    """Nothing was recorded for `claims`. Any others in the same call were recorded."""

    exit_status = 1

    def __init__(self, claims: Sequence[Claim]) -> None:
        self.claims = tuple(claims)
        more = f" and {len(claims) - 1} more" if len(claims) > 1 else ""
        super().__init__(
            f"this token does not hold '{claims[0].item[:100]}'{more}: the lease has ended or passed to "
            "someone else; leave the item, and claim another"
        )

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.claims,)
