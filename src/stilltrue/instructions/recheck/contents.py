"""Finds the lines that a file has lost and that a statement about the whole file may have described.

Most such statements only say what the file is for, and no edit makes that false. So a line counts only if
one of the statement's words or values went with it.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from stilltrue.base import fields, textfile
from stilltrue.citations import Anchor, Checker, Target, anchor_from_json, cache, words
from stilltrue.errors import InputError
from stilltrue.git import File
from stilltrue.instructions.recheck.cites import RULES

_MAX_LINES = 2
_COMMENT = re.compile(r"\s*(?:#(?!\[|define|include)|//|/?\*|\"\"\"|--\s)")


def lost(text: str, path: str, commit: str, checker: Checker) -> list[Anchor]:
    """Return anchors, made at a commit, for the lines of a file that bore out a text and are now gone."""
    key = cache.key("line contents", RULES, text, path, commit, checker.tree.blob(path))
    if (cached := checker.results.get(key)) is not None:
        return list(map(anchor_from_json, cached))
    anchors = []
    if now := _lines(checker.tree.read(path)):
        then = checker.at(commit)
        for number in list(_telling(text, path, _lines(then.tree.read(path)), now))[:_MAX_LINES]:
            with suppress(InputError):
                anchors.append(then.make(Target("lines", path, lines=(number, number))))
    checker.results.put(key, [fields.as_json(each, defaults=False) for each in anchors])
    return anchors


def _lines(file: File | None) -> list[str]:
    text = textfile.source(file.data) if file else None
    return [line.strip() for line in text.split("\n")] if text else []


def _telling(text: str, path: str, before: list[str], after: list[str]) -> Iterator[int]:
    """Yield the numbers of the old lines that had a word which the file has lost, or a value now changed."""
    said = set(words.claim_of(text).terms) - words.words_of([path])
    kept = set(after)
    code = [line for line in after if not _COMMENT.match(line)]
    still = words.shared(words.words_of(code), said)
    new = words.shared(words.words_of(set(code).difference(before)), said)
    for number, line in enumerate(before, 1):
        if line not in kept and not _COMMENT.match(line):
            had = words.shared(words.words_of([line]), said)
            if had - still or (len(had) > 1 and any(map(words.is_exact, had - new))):
                yield number
