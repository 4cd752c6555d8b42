"""Expands a word into arguments, as far as that can be known: variables, braces, `~` and globs."""

import os
import re

from stilltrue.shell import parser
from stilltrue.shell.parser import EXPANSIONS, MANY_WORDS, ONE_WORD, PLAIN, QUOTED, Parts, Word
from stilltrue.shell.records import ANYTHING, GAP, PIPE, Arg

_MAX_BRACE_WORDS = 256
_MAX_BRACE_LENGTH = 1024
_MAX_BRACES = 16


def expand(word: Word, variables: dict[str, str | None], home_is_known: bool = True) -> list[Arg]:
    """Return the arguments that a word becomes, given the variables whose values are known."""
    if word.parts == [parser.PROCESS_SUBSTITUTION]:
        return [PIPE]
    choices = _expand_braces([_substitute(part, variables) for part in word.parts])
    if choices is None:
        return [ANYTHING]
    args = [_argument(_expand_tilde(parts, home_is_known)) for parts in choices]
    typed = word.unexpanded
    for arg in args:
        arg.typed = typed
    return args


def expand_text(word: Word) -> Arg:
    """Return the text of a here-document or here-string, in which braces, `~` and globs mean nothing."""
    return _argument([(QUOTED if kind == PLAIN else kind, text) for kind, text in word.parts])


def _substitute(part: tuple[int, str], variables: dict[str, str | None]) -> tuple[int, str]:
    """Replace `$name` or `${name}` with its value, if that is known and would stay one plain word."""
    kind, text = part
    if kind not in EXPANSIONS or not text.startswith("$"):
        return part
    value = variables.get(text[2:-1] if text.startswith("${") else text[1:])
    if value and (kind == ONE_WORD or not set(value) & set(" \t\n*?[")):
        return QUOTED, value
    return part


def _argument(parts: Parts) -> Arg:
    is_glob = _is_glob("".join(text for kind, text in parts if kind == PLAIN))
    for index, (kind, _) in enumerate(parts):
        if kind in EXPANSIONS:
            start = "".join(text for _, text in parts[:index])
            splits = any(kind == MANY_WORDS for kind, _ in parts)
            sketch = "".join(GAP if kind in EXPANSIONS else text for kind, text in parts)
            return Arg(None, start="" if _is_glob(start) else start, splits=splits, sketch=sketch)
    value = "".join(text for _, text in parts)
    if not is_glob:
        return Arg(value)
    return Arg(value, pattern="".join(text if kind == PLAIN else _escape_glob(text) for kind, text in parts))


def _is_glob(text: str) -> bool:
    return "*" in text or "?" in text or "]" in text.partition("[")[2]


def _escape_glob(text: str) -> str:
    return "".join(f"[{char}]" if char in "*?[" else char for char in text)


def _expand_tilde(parts: Parts, home_is_known: bool) -> Parts:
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
        home = (ONE_WORD, "~")
    return [(PLAIN, before), home, (PLAIN, slash + rest), *parts[1:]]


def _expand_braces(parts: Parts) -> list[Parts] | None:
    """Expand `a{b,c}` and `{1..3}`. Return None if there are too many words, or shells would disagree."""
    plain = "".join(text for kind, text in parts if kind == PLAIN)
    if "{" not in plain or ("," not in plain and ".." not in plain):
        return [parts]
    if sum(len(text) for _, text in parts) > _MAX_BRACE_LENGTH or plain.count("{") > _MAX_BRACES:
        return None
    atoms: Parts = []  # the parts, with plain text cut into characters
    for kind, text in parts:
        atoms += [(PLAIN, char) for char in text] if kind == PLAIN else [(kind, text)]
    waiting, done = [atoms], list[Parts]()
    while waiting:
        word = waiting.pop()
        group = _first_group(word)
        if group is None:
            done.append(_join_plain(word))
            continue
        start, end, choices = group
        if not choices or len(done) + len(waiting) + len(choices) > _MAX_BRACE_WORDS:
            return None
        waiting += [word[:start] + choice + word[end + 1 :] for choice in reversed(choices)]
    return [word for word in done if word]


def _first_group(atoms: Parts) -> tuple[int, int, list[Parts]] | None:
    """Return the start, end and choices of the first braces, with no choices if they are not understood."""
    if (PLAIN, "{") not in atoms:
        return None
    start = atoms.index((PLAIN, "{"))
    level, cuts = 0, [start]
    for index in range(start, len(atoms)):
        char = atoms[index][1] if atoms[index][0] == PLAIN else ""
        if char == "{":
            level += 1
        elif char == "}":
            level -= 1
        if char == "," and level == 1:
            cuts.append(index)
        elif not level:
            if len(cuts) == 1:
                return start, index, _sequence(atoms[start + 1 : index])
            return start, index, [atoms[a + 1 : b] for a, b in zip(cuts, [*cuts[1:], index], strict=True)]
    return start, start, []


def _sequence(atoms: Parts) -> list[Parts]:
    """Return the choices for braces that hold no comma, such as `{1..3}`."""
    text = "".join(text if kind == PLAIN else "'" for kind, text in atoms)
    first, _, last = text.partition("..")
    if re.fullmatch(r"(0|-?[1-9][0-9]{0,8})\.\.(0|-?[1-9][0-9]{0,8})", text):
        return [[(PLAIN, str(number))] for number in _between(int(first), int(last))]
    if re.fullmatch(r"[a-z]\.\.[a-z]|[A-Z]\.\.[A-Z]", text):
        return [[(PLAIN, chr(code))] for code in _between(ord(first), ord(last))]
    if re.fullmatch(r"\w+", text):  # as in git's `@{1}..HEAD`: braces that stand for themselves
        return [[(PLAIN, "{" + text + "}")]]
    return []


def _between(first: int, last: int) -> range:
    step = 1 if first <= last else -1
    return range(first, last + step, step)[: _MAX_BRACE_WORDS + 1]


def _join_plain(atoms: Parts) -> Parts:
    parts: Parts = []
    for kind, text in atoms:
        if parts and kind == PLAIN and parts[-1][0] == PLAIN:
            parts[-1] = (PLAIN, parts[-1][1] + text)
        else:
            parts.append((kind, text))
    return parts
