"""Loading JSON that a person or another program wrote, with nothing dropped in silence."""

import json
from collections.abc import Callable
from typing import Any

MAX_DEPTH = 100
_TOO_DEEP = f"it is nested over {MAX_DEPTH} levels deep"


def load(text: str | bytes, *, number: Callable[[str], object] | None = None) -> Any:
    """Raises ValueError. `number` makes each number from its text."""
    try:
        value = json.loads(
            text, object_pairs_hook=_mapping, parse_int=number, parse_float=number, parse_constant=number
        )
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    # How deep the parser goes depends on Python's version, and our own walks must not run out first.
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        if not (nested := [each for each in level if isinstance(each, dict | list)]):
            return value
        level = [item for each in nested for item in (each.values() if isinstance(each, dict) else each)]
    raise ValueError(_TOO_DEEP)


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return found
