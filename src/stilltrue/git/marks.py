"""Turns changed lines into marks, by which work is recognised after a squash or a rebase.

A mark is 12 bits of a hash of a path and 20 bits of a hash of a line, so it carries neither.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from itertools import chain, islice, zip_longest
from zlib import crc32

from stilltrue.base import textfile

MAX_MARKS = 16
_WORD = re.compile(rb"[\w\x80-\xff]")

Screen = Callable[[str], object]
Lines = set[bytes]
"""Lines with their white space made even. Each starts with `+` if it was added, or `-` if it was removed."""


def of_path(path: str) -> str:
    """Return what every mark of a file starts with."""
    return f"{crc32(os.fsencode(path)) & 0xFFF:03x}"


def of_lines(path: str, lines: Iterable[bytes]) -> list[str]:
    start = of_path(path)
    return [f"{start}{crc32(line) & 0xFFFFF:05x}" for line in lines]


def changed_lines(old: bytes, new: bytes) -> Lines:
    before, after = _lines(old), _lines(new)
    found = {b"+" + line for line in after - before} | {b"-" + line for line in before - after}
    if found or old.split() == new.split():
        return found
    # Lines were only moved or repeated, so the whole content has to stand for the change.
    return {b"+%d" % crc32(b"".join(new.split()))}


def sample(changes: Mapping[str, Lines], is_secret: Screen | None = None) -> tuple[str, ...]:
    """Choose the marks that stand for some work. Files take turns, so that a large one does not decide.

    Removed lines count only if none was added, since a rival edit of a line removes it too. A line that may
    hold a secret is left out, since a hash lets someone confirm a guess.
    """
    for sign in (b"+", b"-"):
        files = []
        for path, lines in sorted(changes.items()):
            shuffled = sorted((line for line in lines if line.startswith(sign)), key=crc32)
            safe = (each for each in shuffled if not (is_secret and is_secret(textfile.lenient(each[1:]))))
            files.append(of_lines(path, islice(safe, MAX_MARKS)))
        if found := tuple(islice(filter(None, chain.from_iterable(zip_longest(*files))), MAX_MARKS)):
            return found
    return ()


def files(samples: Iterable[Iterable[str]]) -> set[str]:
    """Return what `of_path` gives for the files that some marks are of."""
    return {mark[:3] for each in samples for mark in each}


def share(wanted: Iterable[str], made: set[str]) -> float:
    """Return how much of a sample, which must not be empty, is among the marks that were made."""
    distinct = set(wanted)
    return len(distinct & made) / len(distinct)


def spread(paths: Iterable[str]) -> list[str]:
    """Choose the files to take marks from, from all over the tree."""
    return sorted(paths, key=lambda path: (of_path(path), path))[:MAX_MARKS]


def _lines(data: bytes) -> set[bytes]:
    if b"\0" in data[:8000]:
        return {b"%d" % crc32(data)}
    return {b" ".join(line.split()) for line in data.splitlines() if _WORD.search(line)}
