"""Expands a word into arguments, as far as that can be known: variables, braces, `~` and globs."""

import re
from collections.abc import Callable

from stilltrue.base.paths import expanduser
from stilltrue.shell import parser
from stilltrue.shell.parser import EXPANSIONS, MANY_WORDS, ONE_WORD, PLAIN, QUOTED, Parts, Word
from stilltrue.shell.records import ANYTHING, PIPE, Arg

_MAX_BRACE_WORDS = 256
_MAX_BRACE_LENGTH = 1024
_MAX_BRACES = 16
_MAX_VALUE_PARTS = 64

# Gives the value of an expansion as it was typed, such as `$name` or `$(pwd)`.
Lookup = Callable[[str], Arg]


def expand(word: Word, lookup: Lookup | None = None, home_is_known: bool = True) -> list[Arg]:
    """Return the arguments that a word becomes."""
    if word.parts == [parser.PROCESS_SUBSTITUTION]:
        return [PIPE]
    choices = _expand_braces(word.parts)
    if choices is None:
        return [ANYTHING]
    args = [arg for parts in choices for arg in _arguments(_expand_tilde(parts, home_is_known), lookup)]
    typed = word.unexpanded
    for arg in args:
        arg.typed = typed
    return args


def expand_text(word: Word, lookup: Lookup | None = None) -> Arg:
    """Return the text of a here-document or here-string, in which braces, `~` and globs mean nothing."""
    (text,) = _arguments([(QUOTED, ""), *map(_quoted, word.parts)], lookup)
    return text


def expand_assignment(word: Word, lookup: Lookup, home_is_known: bool) -> Arg:
    """Return a word such as `name=value` as one argument, since the shell does not split it."""
    parts: Parts = []
    for kind, text in _expand_tilde(word.parts, home_is_known):
        if kind != PLAIN or ":~" not in text:
            parts.append(_quoted((kind, text)))
        elif home_is_known and text.count(":~") == text.count(":~/"):
            parts.append((QUOTED, text.replace(":~/", ":" + expanduser("~/"))))
        else:
            parts += [(QUOTED, text.partition("~")[0]), (ONE_WORD, "~")]
    name, equals, rest = parts[0][1].partition("=")
    whole = _whole_value([(QUOTED, rest), *parts[1:]], lookup) if equals else None
    arg = Arg(None, name + equals, listings=whole.listings) if whole else _arguments(parts, lookup)[0]
    arg.typed = word.unexpanded
    return arg


def _quoted(part: tuple[int, str]) -> tuple[int, str]:
    return {PLAIN: QUOTED, MANY_WORDS: ONE_WORD}.get(part[0], part[0]), part[1]


def _whole_value(parts: Parts, lookup: Lookup) -> Arg | None:
    """Return the value of a word that is one expansion, if it is of a kind that cannot be joined to text."""
    filled = [part for part in parts if part[1]]
    if len(filled) != 1 or filled[0][0] not in EXPANSIONS:
        return None
    value = lookup(filled[0][1])
    is_split = filled[0][0] == MANY_WORDS
    if value.listings:
        listings = tuple(each._replace(is_split=each.is_split or is_split) for each in value.listings)
        return Arg(None, splits=is_split, listings=listings)
    return Arg.of_parts(value.parts, splits=True) if value.splits and value.example and is_split else None


def _arguments(parts: Parts, lookup: Lookup | None) -> list[Arg]:
    """Put the known values in, and split the word where an unquoted one has blanks."""
    if lookup is None:
        return [Arg.of_parts(parts)]
    if whole := _whole_value(parts, lookup):
        return [whole]
    words: list[Parts] = [[]]
    for index, (kind, text) in enumerate(parts):
        value = lookup(text) if kind in EXPANSIONS and not _name_goes_on(parts, index) else None
        if value is None or not _can_be_put_in(value, kind):
            words[-1].append((kind, text))
            continue
        for inner_kind, inner in value.parts or [(QUOTED, value.known_text)]:
            if kind == ONE_WORD or inner_kind not in (PLAIN, QUOTED, *EXPANSIONS):
                words[-1].append(_quoted((inner_kind, inner)))
            elif inner_kind in EXPANSIONS:
                words[-1].append((MANY_WORDS, inner))
            else:
                first, *others = inner.replace("\t", " ").replace("\n", " ").split(" ")
                words[-1] += [(PLAIN, first)] if first else []
                words += [[(PLAIN, other)] if other else [] for other in others]
    return [Arg.of_parts(word) for word in words if word]


def _name_goes_on(parts: Parts, index: int) -> bool:
    """Return whether braces have made a longer name of a variable, as in `$a{b,c}`."""
    (kind, text), (next_kind, following) = parts[index], [*parts[index + 1 : index + 2], (QUOTED, "")][0]
    is_bare = kind == MANY_WORDS and parser.is_name(text[1:])
    return is_bare and next_kind == PLAIN and bool(following) and parser.is_name("_" + following[0])


def _can_be_put_in(value: Arg, kind: int) -> bool:
    if value.value is None:
        return 0 < len(value.parts) <= _MAX_VALUE_PARTS and not (value.splits and value.example)
    return not value.pattern and (kind == ONE_WORD or "\\" not in value.value)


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
        home = (QUOTED, expanduser("~" + user))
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
