"""Reads accented, full-width and invisible characters as the plain ones that they stand for."""

from functools import cache

_LONG_TEXT = 2000
_ONLY_LETTERS = bytes(byte if ord("a") <= byte <= ord("z") else ord(" ") for byte in range(256))


def vocabulary(lowered: str) -> str | None:
    """Return each run of letters in a long ASCII text once. Hints are quicker to rule out in that."""
    if len(lowered) < _LONG_TEXT:
        return None
    return b" ".join(set(lowered.encode().translate(_ONLY_LETTERS).split())).decode()


@cache
def key_of(hint: str) -> str:
    """Return letters that are in the vocabulary of every text that has a hint."""
    return max(hint.encode().translate(_ONLY_LETTERS).split(), key=len, default=b"").decode()


def replaced(text: str, changes: dict[str, str]) -> str:
    """Replace characters. For the few that usually change, this is much quicker than `str.translate`."""
    if len(changes) > 50:
        return text.translate(str.maketrans(changes))
    for char, new in changes.items():
        text = text.replace(char, new)
    return text


def plain(char: str) -> str:
    """Return the plain character that this one stands for, nothing if it is invisible, or else itself."""
    import unicodedata

    category = unicodedata.category(char)
    if category in ("Cf", "Mn", "Me") or char in "\u115f\u1160\u3164\uff9e\uff9f\uffa0":
        return ""
    if char in "\u2010\u2011\u2012\u2212":
        return "-"
    if category in ("Pi", "Pf") or char in "\u201e\u300c\u300d\u300e\u300f":
        return "'" if char in "\u2018\u2019" else '"'
    parts = unicodedata.normalize("NFKD", char)
    return parts[0] if all(map(unicodedata.combining, parts[1:])) else char


def folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    return "".join(char if char.isascii() else plain(char) for char in text).lower()
