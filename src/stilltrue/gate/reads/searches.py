"""Tells whether a search's pattern may match in a file. In doubt, it does.

The pattern is never run as it stands. It is cut at each repetition and group into pieces of fixed length, and
a line may match if it has every piece that a match needs. So no pattern can take long.
"""

import re
from typing import Literal

from stilltrue.base.records import NamedTuple
from stilltrue.gate.reads.denied_files import is_utf16

Syntax = Literal["fixed", "basic", "extended", "perl"]

_LONGEST_PATTERN, _MOST_REPEATS = 2000, 100
_OPEN, _CLOSE, _OR, _OPTIONAL, _REPEATED = "(", ")", "|", "?", "+"
_TOKEN = r"(?s)\[\^?\]?(?:\[:\w+:\]|{escape}[^\]])*+\]|{slash}\{{\d*,?\d*{slash}\}}|\(\?:|\\.|."
# Where programs differ on what a sign means, its translation matches each meaning.
_SIGNS = {
    **{sign: sign for sign in (".", r"\b", r"\B", r"\w", r"\W", r"\s", r"\S")},
    "^": r"(?:^|\^)",
    "$": r"(?:\r?$|\$)",
    r"\<": r"(?:\b|<)",
    r"\>": r"(?:\b|>)",
    r"\d": r"[\dd]",
    r"\D": ".",
    r"\t": r"[\tt]",
    r"\n": r"[\nn]",
}


class Search(NamedTuple):
    patterns: tuple[str, ...]
    syntax: Syntax
    ignores_case: bool = False
    whole_words: bool = False
    whole_lines: bool = False
    spans_lines: bool = False


class _Untranslatable(Exception):
    """The pattern has a part whose meaning is not known here."""


def may_match(search: Search, data: bytes) -> bool:
    """Return False only if the search is sure to find nothing in a file that holds this."""
    # A search reads a file as bytes or as characters, depending on the program and the locale.
    readings = [(data.decode("latin-1"), re.ASCII)]
    if not data.isascii():
        readings.append((data.decode("utf-16" if is_utf16(data) else "utf-8-sig", "replace"), re.UNICODE))
    try:
        return any(
            _finds(pattern, search, text, flags)
            for patterns in search.patterns
            for pattern in patterns.split("\n")
            for text, flags in readings
        )
    except (_Untranslatable, re.error, RecursionError):
        return True


def _finds(pattern: str, search: Search, text: str, flags: re.RegexFlag) -> bool:
    if len(pattern) > _LONGEST_PATTERN:
        raise _Untranslatable
    if search.syntax == "perl" and pattern.startswith("(?i)"):
        pattern, search = pattern[4:], search._replace(ignores_case=True)
    flags |= re.MULTILINE | re.DOTALL | (re.IGNORECASE if search.ignores_case else re.NOFLAG)
    edges = ("", "")
    if search.whole_lines:
        edges = ("^", r"\r?$")
    elif search.whole_words:
        edges = (r"(?<!\w)", r"(?!\w)")
    tokens = [*map(re.escape, pattern)] if search.syntax == "fixed" else _tokens(pattern, search.syntax)
    lines = {text} if search.spans_lines else set(text.split("\n"))
    tokens.reverse()
    return bool(_either(tokens, lines, flags, edges) or tokens)


def _tokens(pattern: str, syntax: Syntax) -> list[str]:
    """Return a pattern's operators, and between them Python's pattern for each single character."""
    slash, escape = r"\\" if syntax == "basic" else "", r"\\.|" if syntax == "perl" else ""
    tokens: list[str] = []
    for sign in re.findall(_TOKEN.format(slash=slash, escape=escape), pattern):
        if syntax == "basic" and sign == "(?:":
            tokens += map(re.escape, sign)
        elif not (operator := _operator(sign, syntax)):
            tokens.append(_character(sign, syntax))
        elif operator[0] not in "*?+{":
            tokens.append(operator[0])
        elif syntax == "perl" and operator in "?+" and tokens[-1:] in ([_OPTIONAL], [_REPEATED]):
            continue  # It only says how eagerly to repeat.
        elif not tokens or tokens[-1] in (_OPEN, _OR, _OPTIONAL, _REPEATED):
            raise _Untranslatable
        else:
            least = int(operator[1:-1].partition(",")[0] or 0) if operator[0] == "{" else int(operator == "+")
            if least > 1 and tokens[-1] != _CLOSE:
                tokens += tokens[-1:] * (min(least, _MOST_REPEATS) - 1)
            tokens.append(_REPEATED if least else _OPTIONAL)
    return tokens


def _operator(sign: str, syntax: Syntax) -> str:
    """Return the operator that a sign stands for, as an extended pattern spells it, or an empty string."""
    if syntax == "basic" and sign != "*":
        sign = sign.replace("\\", "") if sign.startswith("\\") and sign != r"\*" else ""
    is_interval = sign.startswith("{") and len(sign) > 2
    return sign if is_interval or sign in ("(", "(?:", ")", "|", "*", "?", "+") else ""


def _character(sign: str, syntax: Syntax) -> str:
    if sign in _SIGNS:
        return _SIGNS[sign]
    if sign.startswith("[") and len(sign) > 2:
        if "[" in re.sub(r"\[:\w+:\]|\\\[", "", sign[1:]) and syntax == "perl":
            raise _Untranslatable
        return sign if re.fullmatch(r"\[(?:\w-\w|[\w .,:=/'\"])+-?\]", sign) else "."
    if sign.startswith("\\") and (sign[1:].isalnum() or sign[1:] in ("", "`", "'")):
        raise _Untranslatable
    if sign in ("[", "{") and syntax == "perl":
        raise _Untranslatable
    return re.escape(sign.removeprefix("\\"))


def _either(tokens: list[str], lines: set[str], flags: int, edges: tuple[str, str] = ("", "")) -> set[str]:
    """Return the lines that may match the alternatives up to a group's end. `tokens` are in reverse."""
    found: set[str] = set()
    left, piece = lines, [edges[0]]
    while tokens and (token := tokens.pop()) != _CLOSE:
        if token == _OR:
            found |= _having([*piece, edges[1]], left, flags)
            left, piece = lines, [edges[0]]
        elif token == _OPEN:
            left, piece = _having(piece, left, flags), []
            inside = _either(tokens, left, flags)
            left = left if tokens[-1:] == [_OPTIONAL] else inside
        elif token == _OPTIONAL:
            left, piece = _having(piece[:-1], left, flags), []
        elif token == _REPEATED:
            left, piece = _having(piece, left, flags), piece[-1:]
        else:
            piece.append(token)
    return found | _having([*piece, edges[1]], left, flags)


def _having(piece: list[str], lines: set[str], flags: int) -> set[str]:
    if not lines or not any(piece):
        return lines
    return set(filter(re.compile("".join(piece), flags).search, lines))
