"""Knows which words each of some files has, and keeps that in `wordindex.db`, so a content is read once.

A word is kept as a 32-bit checksum, with no order and no text. Two words in a large repository may share
one, which costs a needless look at a file. In memory the index is a few flat arrays of numbers.
"""

import json
import os
import sqlite3
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from zlib import crc32

from stilltrue.base import budget, sqlite, textfile
from stilltrue.citations.anchors import WORD, is_hash
from stilltrue.git import Tree

_FORMAT = sqlite.Format(
    version=1,
    tables="""CREATE TABLE IF NOT EXISTS contents (
        family TEXT NOT NULL, blob TEXT NOT NULL, checksums BLOB NOT NULL, UNIQUE (family, blob));""",
    settings="PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL",
    wait_seconds=1,
    is_private=True,
)
_SPARE_CONTENTS = 3000
"""How many contents of a family are kept besides those of the tree, for other branches and worktrees."""
_SCANS_BEFORE_BUCKETS = 100
_BUCKETS = 2**16
"""A word's bucket is the part of its checksum that `hash_name` gives, so a hashed name has a bucket too."""
_COST_PER_FILE = 0.05
_COST_PER_BYTE = 0.00025
_SPACE_BETWEEN_WORDS = bytes(byte if WORD.match(chr(byte)) else ord(" ") for byte in range(256))


class WordIndex:
    def __init__(self, tree: Tree, family: str, contents: Mapping[str, str]) -> None:
        """Index a tree's files in one family of languages, which are given with the ids of their contents."""
        budget.spend(_COST_PER_FILE * len(contents))
        self._checksums = _load(tree, family, contents)
        self._paths = sorted(self._checksums)
        self._buckets: list[array[int]] = []
        self._scans = 0

    def having(self, paths: Iterable[str], word: str) -> list[str]:
        """Return those of some files that have a word."""
        checksum = _checksum(word)
        return [path for path in paths if _is_in(self._checksums.get(path, ()), checksum)]

    def holding(self, words: Sequence[str]) -> Iterator[str]:
        """Yield, in order, the files that have all the words. A word may be given as its `hash_name`."""
        checksums = [_checksum(word) for word in words if not is_hash(word)]
        hashed = [_bucket_of(word) for word in words if is_hash(word)]
        # To look at every file is quicker than to fill the buckets, until there are many questions.
        self._scans += 1
        if hashed or self._scans > _SCANS_BEFORE_BUCKETS:
            self._fill_buckets()
        numbers: Iterable[int] = range(len(self._paths))
        if self._buckets and words:
            wanted = [*hashed, *(checksum % _BUCKETS for checksum in checksums)]
            smallest = min(wanted, key=lambda each: len(self._buckets[each]))
            numbers = dict.fromkeys(self._buckets[smallest])
        else:
            budget.spend(_COST_PER_FILE / 10 * len(self._paths))
        for number in numbers:
            path = self._paths[number]
            own = self._checksums[path]
            for checksum in checksums:
                if not _is_in(own, checksum):
                    break
            else:
                if all(_is_in(self._buckets[each], number) for each in hashed):
                    yield path

    def _fill_buckets(self) -> None:
        """List the files for each bucket, after which a question looks at few files."""
        if self._buckets:
            return
        budget.spend(100 + 10 * _COST_PER_FILE * len(self._paths))
        buckets = [array("I") for _ in range(_BUCKETS)]
        for number, path in enumerate(self._paths):
            for checksum in self._checksums[path]:
                buckets[checksum % _BUCKETS].append(number)
        self._buckets = buckets


def _is_in(ordered: Sequence[int], value: int) -> bool:
    at = bisect_left(ordered, value)
    return at < len(ordered) and ordered[at] == value


def _checksum(word: str) -> int:
    return crc32(word.encode(errors="replace"))


def _bucket_of(hashed: str) -> int:
    """Return the bucket of a hashed word. It may have come from another clone, and be malformed."""
    try:
        return int(hashed[-4:], 16) % _BUCKETS
    except ValueError:
        return 0


def _checksums_in(data: bytes) -> "array[int]":
    if data.isascii() and b"\0" not in data:
        found = map(crc32, set(data.translate(_SPACE_BETWEEN_WORDS).split()))
        return array("I", sorted(found))
    return array("I", sorted(map(_checksum, set(WORD.findall(textfile.source(data) or "")))))


def _load(tree: Tree, family: str, contents: Mapping[str, str]) -> "dict[str, array[int]]":
    """Return the checksums of each file that can be read. Only new contents are read."""
    database = os.path.join(tree.checkout.state_folder, "wordindex.db")
    stored: dict[str, array[int]] = {}
    with _disposable(database), closing(sqlite.connect_or_create(database, _FORMAT)) as db:
        query = """SELECT blob, checksums FROM contents
            WHERE family = ? AND blob IN (SELECT value FROM json_each(?))"""
        for blob, data in db.execute(query, (family, json.dumps([*contents.values()]))):
            stored[blob] = array("I", data)
    found = {path: stored[blob] for path, blob in contents.items() if blob in stored}
    new = {}
    try:
        for file in tree.read_all([path for path, blob in contents.items() if blob and path not in found]):
            budget.spend(_COST_PER_BYTE * len(file.data))
            # The file may have been saved again since the tree was listed, so its id is taken anew.
            found[file.path] = new[file.blob] = _checksums_in(file.data)
    finally:
        if new:
            _save(database, family, new, [*contents.values()])
    return found


def _save(database: str, family: str, new: "Mapping[str, array[int]]", present: list[str]) -> None:
    with (
        _disposable(database),
        closing(sqlite.connect_or_create(database, _FORMAT)) as db,
        sqlite.writing(db),
    ):
        db.executemany("REPLACE INTO contents VALUES (?, ?, ?)", [(family, *each) for each in new.items()])
        oldest = """SELECT rowid FROM contents
            WHERE family = ? AND blob NOT IN (SELECT value FROM json_each(?))
            ORDER BY rowid DESC LIMIT -1 OFFSET ?"""
        db.execute(
            f"DELETE FROM contents WHERE rowid IN ({oldest})", (family, json.dumps(present), _SPARE_CONTENTS)
        )


@contextmanager
def _disposable(database: str) -> Iterator[None]:
    """End a block if the database is busy, read-only or another release's, and delete it if it is damaged."""
    try:
        yield
    except (sqlite3.OperationalError, sqlite.NewerFormatError, OSError):
        pass
    except (sqlite3.Error, TypeError, ValueError):
        with suppress(OSError):
            sqlite.remove(database)
