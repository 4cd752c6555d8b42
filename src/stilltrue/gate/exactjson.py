"""Reads and writes the gate's JSON, in which numbers stay exact and a key cannot be given twice."""

import json
from collections.abc import Mapping
from typing import Any

from stilltrue.base import strictjson

MAX_DEPTH, MAX_VALUES = 64, 50_000
_MAX_BITS = 10_000


def loads(text: str | bytes) -> Any:
    """Parse JSON with each fraction as a `Decimal`. The caller limits its size with `excess`."""
    return strictjson.loads(text, fraction=_exact, any_depth=True)


def excess(value: object, max_values: int = MAX_VALUES) -> str:
    """Return how a value is too large to judge and log, if it is. One that holds itself is too deep."""
    level, count = [value], 0
    for _ in range(MAX_DEPTH + 1):
        inner: list[object] = []
        for each in level:
            if isinstance(each, int) and each.bit_length() > _MAX_BITS:
                return "a number has too many digits"
            if not isinstance(each, str) and isinstance(each, Mapping | list | tuple):
                if (count := count + len(each)) > max_values:
                    return f"there are over {max_values:,} values"
                inner += each.values() if isinstance(each, Mapping) else each
        if not (level := inner):
            return ""
    return f"it is nested more than {MAX_DEPTH} deep"


def dumps(value: object) -> str:
    """Return the same text for the same value. What JSON has no form for is given by its type and `repr`."""
    if isinstance(value, Mapping):
        named = ((key if isinstance(key, str) else repr(key), each) for key, each in value.items())
        pairs = sorted((json.dumps(key), dumps(each)) for key, each in named)
        return "{" + ",".join(f"{key}:{each}" for key, each in pairs) + "}"
    if isinstance(value, list | tuple):
        return f"[{','.join(map(dumps, value))}]"
    if value is None or isinstance(value, str | int | float):
        return json.dumps(value)
    from decimal import Decimal

    return str(value) if isinstance(value, Decimal) else json.dumps(f"{type(value).__name__}: {value!r}")


def member(value: object, key: str) -> dict[str, Any]:
    """Return the object under a key, or an empty one if either is no object."""
    found = value.get(key) if isinstance(value, dict) else None
    return found if isinstance(found, dict) else {}


def _exact(text: str) -> object:
    from decimal import Decimal, InvalidOperation

    try:
        return Decimal(text)
    except InvalidOperation:
        return Decimal("Infinity")
