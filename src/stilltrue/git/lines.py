"""Turns a file's lines into checksums, which show what a later version adds without keeping the text."""

from collections import Counter
from zlib import crc32

from stilltrue.base import textfile

_CONFLICT_MARKERS = ("<<<<<<< ", "||||||| ", ">>>>>>> ")


def checksum(line: str) -> str:
    return f"{crc32(line.strip().encode(errors='replace')):08x}"


def of(data: bytes) -> str:
    """Return the checksums of a file's lines with spaces between, or an empty string for a binary file."""
    lines = (textfile.source(data) or "").split("\n")
    kept = (line for line in lines if line != "=======" and not line.startswith(_CONFLICT_MARKERS))
    return " ".join(checksum(line) for line in kept if line.strip())


def counted(joined: str) -> Counter[str]:
    return Counter(joined.split())
