"""Makes text fit for the wire, for the disk and for a model."""

import json
import re
import unicodedata
from collections.abc import Iterable

from stilltrue import screen

_FORMATTING = re.compile(r"\x03(?:\d{1,2}(?:,\d{1,2})?)?|\x04[0-9a-fA-F]{6}", re.ASCII)
_JOINERS = "\u200c\u200d"
_LINE_BYTES = 512
# The server puts nick!user@host before what it relays, and may change the user and host without a word.
_LONGEST_USER_AND_HOST = 20 + 1 + 64


def plain(line: str) -> str:
    """Remove colours, control characters, and invisible text that a model would read and a person not."""
    if line.isprintable():
        return line
    return "".join(" " if char.isspace() else char for char in _FORMATTING.sub("", line) if _shows(char))


def lines(text: str) -> list[str]:
    """Return the plain lines that are not blank, since IRC has no empty message."""
    return [line for each in text.splitlines() if (line := plain(each.expandtabs(4)).rstrip())]


def masked(text: str, passwords: Iterable[str], *, personal: bool = False) -> str:
    for password in passwords:
        text = text.replace(password, "[redacted]")
    return screen.mask(text, personal=personal)


def quoted(text: str) -> str:
    """Quote text as one JSON string. A bare @ is escaped, or a runtime would attach the named file."""
    return re.sub(r"(?<![A-Za-z0-9])@", r"\\u0040", json.dumps(text, ensure_ascii=False))


def room(nick: str, target: str) -> int:
    """Return the bytes of text that reach the other side whole."""
    return _LINE_BYTES - _LONGEST_USER_AND_HOST - len(f":{nick}! PRIVMSG {target} :\r\n".encode())


def cut(line: str, most: int) -> tuple[str, str]:
    """Return what fits in `most` bytes, ending at a space if one is near, and the rest."""
    head = line.encode()[:most].decode(errors="ignore")
    if head != line and (space := head.rfind(" ")) > len(head) // 2:
        return head[:space], line[space + 1 :]
    return head, line[len(head) :]


def _shows(char: str) -> bool:
    return char.isspace() or char in _JOINERS or unicodedata.category(char) not in ("Cc", "Cf", "Cs")
