"""Hashes that stand in for a file's words in an anchor that was shared before the file was."""

from zlib import crc32

from stilltrue.base import digests

_MARK = "~#"


def name(text: str) -> str:
    """For a word or a symbol's name. It narrows a search, and is too short to give a secret away."""
    return text if is_hash(text) else f"{_MARK}{crc32(text.encode(errors='replace')) & 0xFFFF:04x}"


def value(text: str) -> str:
    """For a value that decides a check, so that no other may pass for it."""
    return text if is_hash(text) else _MARK + digests.sha256(text.encode(errors="replace"))[:12]


def is_hash(text: str) -> bool:
    return text.startswith(_MARK)
