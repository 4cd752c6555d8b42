"""Merging one file three ways. A conflict never drops either side."""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from stilltrue.base import strictjson
from stilltrue.git import Checkout
from stilltrue.work.folders import json_merge
from stilltrue.work.folders.model import Files

_MARKER = 61
_NUMBER = rb"\d+(?:\.\d+)?"
SAME_COUNT = "to the same number, so a count may be short"


class Merged(NamedTuple):
    data: bytes | None
    """None if the file is deleted."""
    copies: Files
    """The other side of a conflict, to be kept beside it."""
    conflict: str = ""
    overlapped: bool = False


def merge(git: Checkout, name: str, base: Files | None, ours: bytes | None, theirs: bytes | None) -> Merged:
    """`base` is None if the folder was never restored, so that nobody knows what it started from."""
    old = (base or {}).get(name)
    if ours == old:
        return Merged(theirs, {})
    if theirs == old:
        return Merged(ours, {})
    stem, extension = os.path.splitext(name)
    # Splitting UTF-16 at its line ends would leave neither side readable.
    has_rows = holds_rows(name) and all(map(_is_text, (ours or b"", theirs or b"")))
    if ours is not None and theirs is not None and has_rows:
        if base is None and ((ours.startswith(theirs) and theirs.endswith(b"\n")) or ours == theirs):
            return Merged(ours, {})
        return Merged(json_merge.merge_rows(None if base is None else old or b"", ours, theirs), {}, "", True)
    if ours is None or theirs is None:
        if ours == theirs:
            return Merged(None, {})
        kept = theirs if ours is None else ours
        return Merged(kept, {}, "one side deleted it and the other changed it, so it is kept", True)
    data, clash = (ours, "") if ours == theirs else _contents(git, extension.lower(), old, ours, theirs)
    if not clash and base is not None:
        clash = _counted(extension.lower(), old or b"", ours, theirs)
    if not clash:
        return Merged(data, {}, "", ours != theirs)
    copy = f"{stem}.conflict-{hashlib.sha256(theirs).hexdigest()[:8]}{extension}"
    return Merged(data, {copy: theirs}, f"both sides changed {clash}; the other version is in {copy}", True)


def original_name(name: str) -> str:
    return re.sub(r"\.conflict-[0-9a-f]{8}(?=(\.[^./]*)?$)", "", name)


def holds_rows(name: str) -> bool:
    return name.lower().endswith((".jsonl", ".ndjson"))


def lines(git: Checkout, base: bytes, ours: bytes, theirs: bytes, *, marked: bool) -> tuple[bytes, bool]:
    """The result, and whether lines clashed. Of those it has ours, or with `marked` both."""
    label, clashed = os.urandom(8).hex(), False
    # A last line with no end would count as changed by whoever appends to it.
    ended = [data + b"\n" * (data[-1:] not in (b"", b"\n")) for data in (ours, base, theirs)]
    with tempfile.TemporaryDirectory() as scratch:
        paths = [os.path.join(scratch, name) for name in "abc"]
        for path, data in zip(paths, ended, strict=True):
            with open(path, "wb") as file:
                file.write(data)
        options = ("-p", "--diff3", f"--marker-size={_MARKER}", *("-L", label) * 3)
        text = git.run("merge-file", *options, *paths, ok=tuple(range(128)))

    def settle(hunk: re.Match[bytes]) -> bytes:
        nonlocal clashed
        mine, old, other = hunk.groups()
        if not old:
            if other.startswith(mine) or other.endswith(b"\n" + mine):
                return other
            return mine if mine.startswith(other) else other + mine
        clashed = True
        return b"<<<<<<< this run\n%b=======\n%b>>>>>>> another run\n" % (mine, other) if marked else mine

    start, middle, end = (rf"^[{sign}]{{{_MARKER}}} {label}\r?\n" for sign in "<|>")
    pattern = rf"(?ms){start}(.*?){middle}(.*?)^={{{_MARKER}}}\r?\n(.*?){end}"
    return re.sub(pattern.encode(), settle, text), clashed


def _contents(
    git: Checkout, extension: str, old: bytes | None, ours: bytes, theirs: bytes
) -> tuple[bytes, str]:
    if extension == ".json":
        try:
            data, places = json_merge.merge_document(old, ours, theirs)
        except ValueError as error:
            return ours, f"it, and one version is not valid JSON ({error})"
        return data, _listed(places)
    if old is None or not all(map(_is_text, (old, ours, theirs))):
        return ours, "it"
    data, clashed = lines(git, old, ours, theirs, marked=False)
    return data, "the same lines" * clashed


def _counted(extension: str, old: bytes, ours: bytes, theirs: bytes) -> str:
    places = []
    if extension == ".json":
        places = _same_counts_in_json(old, ours, theirs)
    elif _is_text(ours):
        places = same_counts_in_text(old, ours, theirs)
    return f"{_listed(places)} {SAME_COUNT}" if places else ""


def _listed(places: list[str]) -> str:
    first = ", ".join(places[:5])
    return f"{first} and more" if len(places) > 5 else first


def _is_text(data: bytes) -> bool:
    return b"\0" not in data and not data.startswith((b"\x1f\x8b", b"BZh", b"\x28\xb5\x2f\xfd"))


def _same_counts_in_json(old: bytes, ours: bytes, theirs: bytes) -> list[str]:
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


def same_counts_in_text(old: bytes, ours: bytes, theirs: bytes) -> list[str]:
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
