"""Reads a transcript's JSON records one at a time, so that a huge file needs little memory."""

import codecs
import json
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import IO, Any

from stilltrue.base.fields import Json
from stilltrue.transcripts.model import UNKNOWN_FORMAT, TranscriptError

MAX_RECORD_BYTES = 64 * 2**20
MAX_FILE_BYTES = 2 * 2**30


def lines(path: str) -> Iterator[Json]:
    """Yield the records of JSON Lines. A last line that the host is still writing is passed over."""
    for number, line in enumerate(_raw_lines(path), 1):
        if not line.strip():
            continue
        if found := _parsed(line):
            yield from found
        elif line.endswith(b"\n") or not line.removeprefix(codecs.BOM_UTF8).startswith(b"{"):
            raise TranscriptError(f"line {number} is damaged; mend or delete that line")


def document(path: str) -> Json:
    """Return the one record of a JSON file."""
    with open(path, "rb") as file:
        data = file.read(MAX_RECORD_BYTES + 1)
    if len(data) > MAX_RECORD_BYTES:
        raise TranscriptError(f"it is too large, at over {MAX_RECORD_BYTES:,} bytes")
    found = _parsed(data)
    if len(found) != 1:
        raise TranscriptError("its JSON is damaged; mend it")
    return found[0]


def _raw_lines(path: str) -> Iterator[bytes]:
    size = 0
    for line in _compressed_lines(path) if path.endswith(".zst") else _lines_of(path, open):
        size += len(line)
        if len(line) > MAX_RECORD_BYTES:
            raise TranscriptError(f"it is too large, with a line of over {MAX_RECORD_BYTES:,} bytes")
        if size > MAX_FILE_BYTES:
            raise TranscriptError(f"it is too large, at over {MAX_FILE_BYTES:,} bytes")
        yield line


def _compressed_lines(path: str) -> Iterator[bytes]:
    try:
        zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    except ImportError:
        raise TranscriptError("this Python cannot read Zstandard; unpack it with 'zstd -d'") from None
    try:
        yield from _lines_of(path, zstd.open)
    except (zstd.ZstdError, EOFError):
        raise TranscriptError("its compressed data is damaged") from None


def _lines_of(path: str, opener: Callable[[str, str], IO[Any]]) -> Iterator[bytes]:
    with opener(path, "rb") as file:
        while line := file.readline(MAX_RECORD_BYTES + 1):
            yield line


def _parsed(data: bytes) -> list[Json]:
    """Return nothing for damaged JSON. A host sometimes leaves out the line end between two records."""
    text = data.decode("utf-8-sig", errors="replace").strip()
    found: list[Json] = []
    while text:
        try:
            record, end = json.JSONDecoder().raw_decode(text)
        except (ValueError, RecursionError):
            return []
        if not isinstance(record, dict):
            raise TranscriptError(UNKNOWN_FORMAT)
        found.append(record)
        text = text[end:].lstrip()
    return found
