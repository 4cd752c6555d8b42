"""Words: how they are read, and the arguments that they become."""

import os
from typing import TYPE_CHECKING

from stilltrue.shell.records import ANYTHING, GAP, PIPE, Arg

if TYPE_CHECKING:
    from stilltrue.shell.parser import Parser

MAX_DEPTH = 32
BREAKS = frozenset(" \t\n;&|()<>")
_SPECIAL = BREAKS | frozenset("\\'\"$`")

# The parts of a word: text, quoted text, an expansion that stays one word, and one that may be split.
PLAIN, QUOTED, ONE, MANY = range(4)
PROCESS = (ONE, "<()")
Parts = list[tuple[int, str]]


class Node:
    """A command, or something that expanding a word does. `Walk.visit` gives each kind its meaning."""

    def __init__(self, kind: str, children: "list[Node] | None" = None, text: str = "") -> None:
        self.kind = kind
        self.children = children or []
        self.text = text
        self.words: list[Word] = []
        self.assignments: list[Word] = []
        self.redirects: list[tuple[str, str, Word]] = []  # descriptor, operator, target


class Word:
    def __init__(self) -> None:
        self.parts: Parts = []
        self.inner: list[Node] = []  # what expanding it does
        self.text = ""

    @property
    def literal(self) -> str | None:
        if any(kind >= ONE for kind, _ in self.parts):
            return None
        return "".join(text for _, text in self.parts)


def is_name(text: str) -> bool:
    return text.isascii() and text.isidentifier()


def read_word(parser: "Parser") -> Word:
    word, text, start = Word(), parser.text, parser.at
    while parser.at < len(text):
        if text[parser.at] not in _SPECIAL:
            end = parser.at + 1
            while end < len(text) and text[end] not in _SPECIAL:
                end += 1
            word.parts.append((PLAIN, text[parser.at : end]))
            parser.at = end
        elif parser.take("<(") or parser.take(">("):
            word.inner.append(parser.substitution())
            word.parts.append(PROCESS)
        elif text[parser.at] in BREAKS:
            break
        else:
            read_part(parser, word)
    word.text = text[start : parser.at]
    return word


def read_part(parser: "Parser", word: Word) -> None:
    """Read one escape, quotation, expansion or character."""
    char = parser.text[parser.at]
    if char in "$`":
        from stilltrue.shell.expansions import read_expansion

        read_expansion(parser, word, quoted=False)
        return
    parser.at += 1
    if char == "\\":
        escaped = parser.peek()
        parser.at += len(escaped)
        if not escaped:  # bash keeps it or drops it, depending on the lines before
            parser.problem("it ends in a backslash")
        if escaped != "\n":
            word.parts.append((QUOTED, escaped))
    elif char == "'":
        end = parser.text.find("'", parser.at)
        if end < 0:
            parser.problem("a quotation is not closed")
        else:
            word.parts.append((QUOTED, parser.text[parser.at : end]))
            parser.at = end + 1
    elif char == '"':
        read_quoted(parser, word, '"')
    else:
        word.parts.append((PLAIN, char))


def read_quoted(parser: "Parser", word: Word, closer: str) -> None:
    """Read the inside of double quotes or, with no closer, of a here-document."""
    text, special = parser.text, "\\$`" + closer
    while True:
        end = parser.at
        while end < len(text) and text[end] not in special:
            end += 1
        word.parts.append((QUOTED, text[parser.at : end]))
        parser.at = end
        if end == len(text):
            if closer:
                parser.problem("a quotation is not closed")
            return
        if closer and parser.take(closer):
            return
        if parser.take("\\\n"):
            continue
        if parser.take("\\"):
            escapes = parser.peek() in tuple(special)
            word.parts.append((QUOTED, parser.peek() if escapes else "\\"))
            parser.at += escapes
        else:
            from stilltrue.shell.expansions import read_expansion

            read_expansion(parser, word, quoted=True)


def filled_in(word: Word, variables: dict[str, str | None]) -> Word:
    """With the values of those variables that are known, where splitting would leave them whole."""
    filled = Word()
    filled.text = word.text
    for kind, text in word.parts:
        value = variables.get(text[2:-1] if text[1:2] == "{" else text[1:]) if kind >= ONE else None
        is_whole = value and (kind == ONE or not set(value) & set(" \t\n*?["))
        filled.parts.append((QUOTED, value) if value and is_whole and text[0] == "$" else (kind, text))
    return filled


def arguments(word: Word, home_is_known: bool = True) -> list[Arg]:
    if word.parts == [PROCESS]:
        return [PIPE]
    if any(kind == PLAIN and "{" in text for kind, text in word.parts):
        from stilltrue.shell.braces import expand

        choices = expand(word.parts)
        if choices is None:
            return [ANYTHING]
        return [_argument(parts, home_is_known) for parts in choices if parts]
    return [_argument(word.parts, home_is_known)]


def whole(word: Word) -> Arg:
    """A here-document or here-string, in which braces and globs mean nothing."""
    return _argument([(QUOTED if kind == PLAIN else kind, text) for kind, text in word.parts], False)


def _argument(parts: Parts, home_is_known: bool) -> Arg:
    parts = _with_home(parts, home_is_known)
    is_glob = _is_glob("".join(text for kind, text in parts if kind == PLAIN))
    for index, (kind, _) in enumerate(parts):
        if kind >= ONE:
            start = "".join(text for _, text in parts[:index])
            splits = any(kind == MANY for kind, _ in parts)
            sketch = "".join(GAP if kind >= ONE else text for kind, text in parts)
            return Arg(None, "" if _is_glob(start) else start, splits, sketch=sketch)
    value = "".join(text for _, text in parts)
    if not is_glob:
        return Arg(value)
    return Arg(value, pattern="".join(text if kind == PLAIN else _escaped(text) for kind, text in parts))


def _is_glob(text: str) -> bool:
    return "*" in text or "?" in text or "]" in text.partition("[")[2]


def _escaped(text: str) -> str:
    return "".join(f"[{char}]" if char in "*?[" else char for char in text)


def _with_home(parts: Parts, home_is_known: bool) -> Parts:
    """Expand `~` at the start of a word, or of the value in a word like `of=~/x`."""
    if not parts or parts[0][0] != PLAIN or "~" not in parts[0][1]:
        return parts
    before, _, after = parts[0][1].partition("~")
    user, slash, rest = after.partition("/")
    if before and not (before.endswith("=") and before[:-1].isidentifier()):
        return parts
    if not slash and len(parts) > 1 and parts[1][0] != PLAIN:
        return parts
    if home_is_known and (slash or len(parts) == 1) and (not user or user.isidentifier()):
        home = (QUOTED, os.path.expanduser("~" + user))
    else:
        home = (ONE, "~")
    return [(PLAIN, before), home, (PLAIN, slash + rest), *parts[1:]]
