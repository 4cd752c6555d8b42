"""Merges one file three ways. A conflict never drops either side."""

import json
import os
import re
import tempfile
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from stilltrue.base import digests, strictjson
from stilltrue.git import Checkout
from stilltrue.work.folders.model import Changes, Files

_MARKER_SIZE = 61
_NUMBER = rb"\d+(?:\.\d+)?"
SAME_COUNT = "to the same number, so a count may be short"


class Merged(NamedTuple):
    data: bytes | None
    """It is None if the file is deleted."""
    copies: Mapping[str, bytes] = {}
    """The other side of a conflict, to be kept beside it."""
    conflict: str = ""
    overlapped: bool = False

    def changes(self, name: str, before: bytes | None) -> Changes:
        """Return what to write on a side where the file holds `before`."""
        return {**self.copies} if self.data == before else {**self.copies, name: self.data}


def merge(
    checkout: Checkout, name: str, base: Files | None, ours: bytes | None, theirs: bytes | None
) -> Merged:
    """Merge one file. `base` is None if the folder was never restored, so that its start is unknown."""
    old = (base or {}).get(name)
    if ours == old:
        return Merged(theirs)
    if theirs == old:
        return Merged(ours)
    if ours is None or theirs is None:
        if ours == theirs:
            return Merged(None)
        conflict = "one side deleted it and the other changed it, so it is kept"
        return Merged(theirs if ours is None else ours, conflict=conflict, overlapped=True)
    stem, extension = os.path.splitext(name)
    # Splitting UTF-16 at its line ends would leave neither side readable.
    if holds_rows(name) and _is_text(ours) and _is_text(theirs):
        extends_theirs = ours == theirs or (ours.startswith(theirs) and theirs.endswith(b"\n"))
        if base is None and extends_theirs:
            return Merged(ours)
        old_rows = None if base is None else base.get(name, b"")
        return Merged(merge_rows(old_rows, ours, theirs), overlapped=True)
    data, clash = _merge_contents(checkout, extension.lower(), old, ours, theirs)
    if not clash and base is not None:
        clash = _same_counts(extension.lower(), old or b"", ours, theirs)
    if not clash:
        return Merged(data, overlapped=ours != theirs)
    copy = f"{stem}.conflict-{digests.sha256(theirs)[:8]}{extension}"
    conflict = f"both sides changed {clash}; the other version is in {copy}"
    return Merged(data, {copy: theirs}, conflict, overlapped=True)


def original_name(name: str) -> str:
    """Return the name of the file that a conflict's copy belongs to. Other names are unchanged."""
    return re.sub(r"\.conflict-[0-9a-f]{8}(?=(\.[^./]*)?$)", "", name)


def holds_rows(name: str) -> bool:
    return name.lower().endswith((".jsonl", ".ndjson"))


def merge_lines(
    checkout: Checkout, base: bytes, ours: bytes, theirs: bytes, *, marked: bool
) -> tuple[bytes, bool]:
    """Merge by line, and say whether any clashed. There ours is kept, or with `marked` both."""
    label, clashed = os.urandom(8).hex(), False
    # A last line with no end would count as changed by whoever appends to it.
    ended = [data if data[-1:] in (b"", b"\n") else data + b"\n" for data in (ours, base, theirs)]
    with tempfile.TemporaryDirectory() as scratch:
        paths = [os.path.join(scratch, name) for name in "abc"]
        for path, data in zip(paths, ended, strict=True):
            Path(path).write_bytes(data)
        options = ("-p", "--diff3", f"--marker-size={_MARKER_SIZE}", "-L", label, "-L", label, "-L", label)
        text = checkout.run("merge-file", *options, *paths, ok=tuple(range(128)))

    def resolve(hunk: re.Match[bytes]) -> bytes:
        nonlocal clashed
        mine, old, other = hunk.groups()
        if not old:
            if other.startswith(mine) or other.endswith(b"\n" + mine):
                return other
            return mine if mine.startswith(other) else other + mine
        clashed = True
        return b"<<<<<<< this run\n%b=======\n%b>>>>>>> another run\n" % (mine, other) if marked else mine

    start, middle, end = (rf"^[{sign}]{{{_MARKER_SIZE}}} {label}\r?\n" for sign in "<|>")
    pattern = rf"(?ms){start}(.*?){middle}(.*?)^={{{_MARKER_SIZE}}}\r?\n(.*?){end}"
    return re.sub(pattern.encode(), resolve, text), clashed


def _merge_contents(
    checkout: Checkout, extension: str, old: bytes | None, ours: bytes, theirs: bytes
) -> tuple[bytes, str]:
    """Return the merged content, and words for where the sides clashed or an empty string."""
    if ours == theirs:
        return ours, ""
    if extension == ".json":
        try:
            data, places = merge_document(old, ours, theirs)
        except ValueError as error:
            return ours, f"it, and one version is not valid JSON ({error})"
        return data, _listed(places)
    if old is None or not all(map(_is_text, (old, ours, theirs))):
        return ours, "it"
    data, clashed = merge_lines(checkout, old, ours, theirs, marked=False)
    return data, "the same lines" if clashed else ""


def _same_counts(extension: str, old: bytes, ours: bytes, theirs: bytes) -> str:
    """Describe the numbers that both sides changed alike. Each may have meant to count one more."""
    if extension == ".json":
        places = _same_counts_in_json(old, ours, theirs)
    else:
        places = same_counts_in_text(old, ours, theirs) if _is_text(ours) else []
    return f"{_listed(places)} {SAME_COUNT}" if places else ""


def _listed(places: list[str]) -> str:
    first = ", ".join(places[:5])
    return f"{first} and more" if len(places) > 5 else first


def _is_text(data: bytes) -> bool:
    return b"\0" not in data and not data.startswith((b"\x1f\x8b", b"BZh", b"\x28\xb5\x2f\xfd"))


def _same_counts_in_json(old: bytes, ours: bytes, theirs: bytes) -> list[str]:
    """Return the places of numbers that both sides changed alike. A new one counts only if it is 1."""
    try:
        before, mine, other = (
            dict(_numbers(strictjson.loads(data or b"null", integer=Decimal, fraction=Decimal), ""))
            for data in (old, ours, theirs)
        )
    except (ValueError, ArithmeticError):
        return []
    places = []
    for place, number in mine.items():
        is_counted = number != before[place] if place in before else number == 1
        if is_counted and number == other.get(place):
            places.append(place)
    return places


def same_counts_in_text(old: bytes, ours: bytes, theirs: bytes) -> list[str]:
    """Return the lines with one number in which both sides changed just that, and alike."""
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


T = TypeVar("T", bound=Hashable)
_ABSENT = object()


class _Number(NamedTuple):
    """This is a number as it was written, since a float would round it and Python takes 1 for true."""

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
