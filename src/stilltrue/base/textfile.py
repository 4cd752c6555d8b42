"""Turns the bytes of a file into text with Unix line ends, and escapes text that is unsafe to show."""

import codecs
import json
import os
import re

from stilltrue.errors import InputError

_MAX_SOURCE_BYTES = 4 * 2**20


def read(path: str, max_bytes: int, name: str | None = None) -> str:
    """Return the text of a file that a person supplied, or raise an error that says why there is none."""
    name = name or path
    try:
        with open(path, "rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    return strict(data, max_bytes, name)


def strict(data: bytes, max_bytes: int, name: str) -> str:
    """Decode UTF-8, UTF-16 or UTF-32 bytes, or raise an error that says why that cannot be done."""
    if len(data) > max_bytes:
        limit = f"{max_bytes / 2**20:g} MiB" if max_bytes >= 2**20 else f"{max_bytes / 2**10:g} KiB"
        raise InputError(f"{name} is over the limit of {limit}; split it")
    try:
        return _decode(data)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
        raise InputError(
            f"{name}, line {line}: not {error.encoding.upper()} text; save it as UTF-8"
        ) from None


def lenient(data: bytes, *, is_cut: bool = False) -> str:
    """Return the text of a file that is not ours to refuse. One that `is_cut` may end inside a character."""
    try:
        return _decode(data, is_cut)
    except UnicodeDecodeError:
        # This is part of the stored format: such a file's fingerprints have one character for each byte.
        return _with_newlines(data.decode("latin-1"))


def source(data: bytes) -> str | None:
    """Return the text of a file in the repository, or None if it is binary, which git tells by a NUL."""
    if not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
        return None if b"\0" in data[:8000] else lenient(data)
    try:
        return _decode(data)
    except UnicodeDecodeError:
        return None


def source_at(path: str) -> str:
    """Return the text of a file, or an empty string if it is missing, unreadable, binary or very large."""
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > _MAX_SOURCE_BYTES:
            return ""
        with open(path, "rb") as file:
            return source(file.read()) or ""
    except OSError:
        return ""


def count_lines(text: str) -> int:
    return text.removesuffix("\n").count("\n") + 1 if text else 0


def is_valid(text: str) -> bool:
    """Return False for a file's name or an argument that had bytes which are not UTF-8."""
    return text.isascii() or text == escaped(text)


def escaped(text: str) -> str:
    """Spell out the bytes that are not UTF-8, so that the text can be stored and sent."""
    return text.encode(errors="backslashreplace").decode()


def unescaped(text: str) -> str:
    """Undo `escaped`."""
    return re.sub(r"\\u(dc[89a-f][0-9a-f])", lambda found: chr(int(found[1], 16)), text)


def escape_controls(line: str) -> str:
    """Spell out the control characters of one line, so that it cannot drive a terminal."""
    if line.isprintable():
        return line
    return "".join(c if c.isprintable() or c in "\t\u00a0\u200d\u3000" else ascii(c)[1:-1] for c in line)


def _decode(data: bytes, is_cut: bool = False) -> str:
    """Decode UTF-8, UTF-16 or UTF-32. `json` tells them apart, and a hook has already imported it."""
    decoder = codecs.getincrementaldecoder(json.detect_encoding(data))()
    return _with_newlines(decoder.decode(data, final=not is_cut))


def _with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
