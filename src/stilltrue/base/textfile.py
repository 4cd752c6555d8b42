"""Text files as editors on any system save them."""

import codecs
import re

from stilltrue.errors import InputError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read(path: str, max_bytes: int, name: str | None = None) -> str:
    """The text of a file that a person supplied, or an error that says why there is none."""
    name = name or path
    try:
        with open(path, "rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    return strict(data, max_bytes, name)


def strict(data: bytes, max_bytes: int, name: str) -> str:
    if len(data) > max_bytes:
        limit = f"{max_bytes / 2**20:g} MiB" if max_bytes >= 2**20 else f"{max_bytes / 2**10:g} KiB"
        raise InputError(f"{name} is over the limit of {limit}; split it")
    encoding = _marked(data) or _unmarked_utf16(data) or "utf-8"
    try:
        return _unix(data.decode(encoding))
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(f"{name}, line {line}: not {encoding.upper()} text; save it as UTF-8") from None


def lenient(data: bytes) -> str | None:
    """The text of a source file, or None if it is binary. Bytes that differ never decode alike."""
    encoding = _marked(data)
    if not encoding and b"\0" in data[:8000]:
        return None
    try:
        return _unix(data.decode(encoding or "utf-8"))
    except UnicodeDecodeError:
        return None if encoding else _unix(data.decode("latin-1"))


def is_valid(text: str) -> bool:
    """False for a file's name or an argument that had bytes which are not UTF-8."""
    return text.isascii() or text == escaped(text)


def escaped(text: str) -> str:
    """With such bytes spelled out, so that it can be stored and sent."""
    return text.encode(errors="backslashreplace").decode()


def unescaped(text: str) -> str:
    return re.sub(r"\\u(dc[89a-f][0-9a-f])", lambda found: chr(int(found[1], 16)), text)


def escape_controls(line: str) -> str:
    """Spell out the control characters of one line, so that it cannot drive a terminal."""
    if line.isprintable():
        return line
    return "".join(c if c.isprintable() or c in "\t\u00a0\u200d\u3000" else ascii(c)[1:-1] for c in line)


def _marked(data: bytes) -> str | None:
    return next((encoding for mark, encoding in _MARKS if data.startswith(mark)), None)


def _unmarked_utf16(data: bytes) -> str | None:
    if len(data) >= 2 and data[:2].count(0) == 1:
        return "utf-16-le" if data[0] else "utf-16-be"
    return None


def _unix(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
