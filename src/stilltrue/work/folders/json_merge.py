"""Merges JSON by its structure, and JSON Lines by its rows."""

import json
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, TypeVar

from stilltrue.base import strictjson

T = TypeVar("T", bound=Hashable)
_ABSENT = object()


class _Number(NamedTuple):
    """A number as it was written, since a float would round it and Python takes 1 for true."""

    text: str


def merge_rows(base: bytes | None, ours: bytes, theirs: bytes) -> bytes:
    """Merge JSON Lines. With no base, a row that both sides have is taken for the same row."""
    old, mine, other = (
        [row.removesuffix(b"\r") for row in data.removeprefix(b"\xef\xbb\xbf").split(b"\n") if row.strip()]
        for data in (base or b"", ours, theirs)
    )
    return b"".join(row + b"\n" for row in _merge_sequence(old, mine, other, twice=base is not None))


def merge_document(base: bytes | None, ours: bytes, theirs: bytes) -> tuple[bytes, list[str]]:
    """Return the merge, and the places where both sides differ and ours is taken.

    Raises ValueError if a version is not JSON.
    """
    clashes: list[str] = []
    other = _load(theirs)
    value = _merge_value(_load(base) if base else _ABSENT, _load(ours), other, "", clashes)
    if value == other:
        return theirs, clashes
    indented = re.search(rb"\n([ \t]{1,8})", ours + theirs)
    return _encode(value, indented[1].decode() if indented else ""), clashes


def pretty(data: bytes) -> bytes:
    try:
        return _encode(_load(data), "  ")
    except ValueError:
        return data


def _merge_value(base: Any, ours: Any, theirs: Any, place: str, clashes: list[str]) -> Any:
    if ours in (base, theirs):
        return theirs
    if theirs == base:
        return ours
    if isinstance(ours, dict) and isinstance(theirs, dict):
        sides = (base if isinstance(base, dict) else {}, ours, theirs)
        merged = {}
        for key in theirs | ours:
            old, mine, other = (side.get(key, _ABSENT) for side in sides)
            merged[key] = _merge_value(old, mine, other, f"{place}/{key}", clashes)
        return {key: value for key, value in merged.items() if value is not _ABSENT}
    if isinstance(ours, list) and isinstance(theirs, list):
        return _merge_array(base if isinstance(base, list) else [], ours, theirs, place, clashes)
    clashes.append(place or "/")
    return theirs if ours is _ABSENT else ours


def _merge_array(
    base: list[Any], ours: list[Any], theirs: list[Any], place: str, clashes: list[str]
) -> list[Any]:
    """Merge arrays. An object whose `id` is once in each version is merged, and other items stay whole."""
    sides = (base, ours, theirs)
    counts = [Counter(map(_id, side)) for side in sides]
    shared = {id for id in counts[0] if id and all(count[id] == 1 for count in counts)}
    keys = [[_id(item) if _id(item) in shared else _key(item) for item in side] for side in sides]
    old, mine, other = (dict(zip(*pair, strict=True)) for pair in zip(keys, sides, strict=True))
    items = mine | other
    for id in sorted(shared):
        items[id] = _merge_value(old[id], mine[id], other[id], f"{place}/{id}", clashes)
    return [items[key] for key in _merge_sequence(keys[0], keys[1], keys[2], twice=False)]


def _key(item: Any) -> str:
    """Return text that is the same for equal values, whatever the order of their keys."""
    if isinstance(item, dict):
        return "{" + ",".join(f"{_key(name)}:{_key(item[name])}" for name in sorted(item)) + "}"
    return f"[{','.join(map(_key, item))}]" if isinstance(item, list) else _dump(item, "")


def _id(item: Any) -> str:
    return f"id={_key(item['id'])}" if isinstance(item, dict) and "id" in item else ""


def _merge_sequence(base: Sequence[T], ours: Sequence[T], theirs: Sequence[T], *, twice: bool) -> list[T]:
    """Return theirs less what we removed, then what we added. `twice` repeats what both added."""
    old, mine, other = Counter(base), Counter(ours), Counter(theirs)
    kept = _without(theirs, (old - mine) - (old - other))
    return kept + _without(ours, old if twice else old + (other - old))


def _without(items: Sequence[T], unwanted: Counter[T]) -> list[T]:
    kept, left = [], unwanted.copy()
    for item in items:
        left[item] -= 1
        if left[item] < 0:
            kept.append(item)
    return kept


def _load(data: bytes) -> Any:
    return strictjson.loads(data, integer=_Number, fraction=_Number)


def _encode(value: Any, indent: str) -> bytes:
    return f"{_dump(value, indent)}\n".encode(errors="backslashreplace")


def _dump(value: Any, indent: str, margin: str = "\n") -> str:
    if isinstance(value, _Number):
        return value.text
    if not value or not isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    inner = margin + indent
    if isinstance(value, dict):
        ends, parts = "{}", [f"{_dump(key, '')}: {_dump(item, indent, inner)}" for key, item in value.items()]
    else:
        ends, parts = "[]", [_dump(item, indent, inner) for item in value]
    body = inner + f",{inner}".join(parts) + margin if indent else ", ".join(parts)
    return f"{ends[0]}{body}{ends[1]}"
