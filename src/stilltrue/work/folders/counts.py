"""Numbers that two writers changed alike. They may have agreed on a value, or each have counted one more."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from stilltrue.base import strictjson

_NUMBER = rb"\d+(?:\.\d+)?"
DOUBT = "to the same number, so a count may be short"


def in_json(old: bytes, ours: bytes, theirs: bytes) -> list[str]:
    """Their places. A count that was not there before starts at 1."""
    try:
        before, mine, other = (
            dict(_numbers(strictjson.loads(data or b"null", integer=Decimal, fraction=Decimal), ""))
            for data in (old, ours, theirs)
        )
    except (ValueError, ArithmeticError):
        return []
    alike = (place for place in mine if mine[place] == other.get(place))
    return [
        place for place in alike if (mine[place] != before[place] if place in before else mine[place] == 1)
    ]


def in_text(old: bytes, ours: bytes, theirs: bytes) -> list[str]:
    """The lines that hold one number, in which both changed that and nothing else."""
    before, mine, other = (set(data.splitlines()) for data in (old, ours, theirs))
    replaced = {tuple(re.split(_NUMBER, line)) for line in before - mine - other}
    places = []
    for at, line in enumerate(ours.splitlines(), 1):
        if line in other and line not in before:
            around = tuple(re.split(_NUMBER, line))
            if len(around) == 2 and around in replaced:
                places.append(f"line {at}")
    return places


def _numbers(value: Any, place: str) -> Iterator[tuple[str, Decimal]]:
    if isinstance(value, Decimal):
        yield place or "/", value
    elif isinstance(value, dict):
        for key in value:
            if key != "id":
                yield from _numbers(value[key], f"{place}/{key}")
    elif isinstance(value, list):
        for item in value:
            if isinstance(item, dict):
                # Other changes may shift an item, so its id or its words say which it is.
                words = ",".join(sorted(each for each in item.values() if isinstance(each, str)))
                yield from _numbers(item, f"{place}/{item.get('id', words)}")
