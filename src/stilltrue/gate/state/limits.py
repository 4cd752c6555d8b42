"""Keeps rate limits and totals over a sliding window. The caller holds the database's lock."""

import sqlite3
from collections.abc import Iterable, Iterator
from decimal import Decimal
from fractions import Fraction

from stilltrue.errors import InputError
from stilltrue.gate.contract import argument_types
from stilltrue.gate.contract.model import Limit
from stilltrue.gate.model import LimitedCall, Verdict

_KEPT_SECONDS = 400 * 86_400


def exceeded(db: sqlite3.Connection, calls: Iterable[LimitedCall], now: float) -> Iterator[Verdict]:
    for limit, amount in _amounts(calls).items():
        query = "SELECT amount FROM usage WHERE key = ? AND time > ?"
        used = sum(Fraction(each) for (each,) in db.execute(query, (_key(limit), now - limit.seconds)))
        if used + amount > Fraction(limit.max):
            what = f"the total of '{limit.of}'" if limit.of else "the number of calls"
            reached = Decimal((used + amount).numerator) / (used + amount).denominator
            reason = f"{what} would be {reached:f} in {_span(limit.seconds)}, over the limit of {limit.max}"
            yield Verdict(limit.over, limit.rule, reason)


def add(db: sqlite3.Connection, calls: Iterable[LimitedCall], now: float) -> None:
    amounts = _amounts(calls)
    for key, amount in {_key(limit): amount for limit, amount in amounts.items()}.items():
        longest = max(_KEPT_SECONDS, *(limit.seconds for limit in amounts))
        db.execute("DELETE FROM usage WHERE key = ? AND time < ?", (key, now - longest))
        db.execute("INSERT INTO usage VALUES (?, ?, ?)", (key, now, str(amount)))


def _amounts(calls: Iterable[LimitedCall]) -> dict[Limit, Fraction]:
    """Add up in fractions, as decimals round at 28 digits. A call that was evaluated twice counts once."""
    amounts: dict[Limit, Fraction] = {}
    for limit, call in {(limit, repr(call)): (limit, call) for limit, call in calls}.values():
        try:
            amount = Fraction(argument_types.number(call.argument(limit.of))) if limit.of else Fraction(1)
        except InputError:
            # Only a contract that merely observes lets such a call come this far.
            continue
        amounts[limit] = amounts.get(limit, 0) + max(amount, Fraction(0))
    return amounts


def _key(limit: Limit) -> str:
    """Editing a limit, or reordering several, does not start it afresh."""
    return f"{limit.rule.rpartition('.')[0]} {limit.of}"


def _span(seconds: int) -> str:
    units = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
    return next(f"{seconds // size}{unit}" for unit, size in units.items() if seconds % size == 0)
