"""Reads JSON that a person or another program wrote, and refuses what two readers could take differently."""

import json
from collections.abc import Callable
from typing import Any

MAX_DEPTH = 100

Number = Callable[[str], object] | None


class RefusedError(ValueError):
    """The text may be valid JSON, but it gives a key twice or is nested too deeply."""


def loads(
    text: str | bytes, *, integer: Number = None, fraction: Number = None, any_depth: bool = False
) -> Any:
    """Parse JSON, or raise ValueError.

    `integer` and `fraction` make a number from its text. The depth is limited so that our own recursion
    never runs out, so pass `any_depth` only if you limit it yourself.
    """
    too_deep = "it is nested too deeply" if any_depth else f"it is nested over {MAX_DEPTH} levels deep"
    try:
        value = json.loads(
            text, object_pairs_hook=_mapping, parse_int=integer, parse_float=fraction, parse_constant=fraction
        )
    except RecursionError:
        raise RefusedError(too_deep) from None
    if not any_depth and is_too_deep(value):
        raise RefusedError(too_deep)
    return value


def is_too_deep(value: object) -> bool:
    """Return whether lists and mappings are nested over `MAX_DEPTH` levels deep."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        groups = [each for each in level if isinstance(each, dict | list)]
        if not groups:
            return False
        level = []
        for group in groups:
            level += group.values() if isinstance(group, dict) else group
    return True


def _mapping(pairs: list[tuple[str, object]]) -> dict[str, object]:
    found: dict[str, object] = {}
    for key, value in pairs:
        if key in found:
            raise RefusedError(f"the key {key[:50]!r} is given twice")
        found[key] = value
    return found
