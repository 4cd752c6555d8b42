"""Brace expansion: `a{b,c}` and `{1..3}`."""

import re

from stilltrue.shell.words import PLAIN, Parts

MAX_WORDS = 256
MAX_LENGTH = 1024
_MAX_BRACES = 16


def expand(parts: Parts) -> list[Parts] | None:
    """The words that these parts become, or None if there are too many or shells would disagree."""
    plain = "".join(text for kind, text in parts if kind == PLAIN)
    if "," not in plain and ".." not in plain:
        return [parts]
    if sum(len(text) for _, text in parts) > MAX_LENGTH or plain.count("{") > _MAX_BRACES:
        return None
    atoms = [(kind, piece) for kind, text in parts for piece in (text if kind == PLAIN else [text])]
    waiting, done = [atoms], list[Parts]()
    while waiting:
        word = waiting.pop()
        group = _first_group(word)
        if group is None:
            done.append(_joined(word))
            continue
        start, end, choices = group
        if not choices or len(done) + len(waiting) + len(choices) > MAX_WORDS:
            return None
        waiting += [word[:start] + choice + word[end + 1 :] for choice in reversed(choices)]
    return done


def _first_group(atoms: Parts) -> tuple[int, int, list[Parts]] | None:
    """Where the first group starts and ends, and its choices: none if it is not understood."""
    if (PLAIN, "{") not in atoms:
        return None
    start = atoms.index((PLAIN, "{"))
    level, cuts = 0, [start]
    for index in range(start, len(atoms)):
        char = atoms[index][1] if atoms[index][0] == PLAIN else ""
        level += (char == "{") - (char == "}")
        if char == "," and level == 1:
            cuts.append(index)
        elif not level:
            if len(cuts) == 1:
                return start, index, _sequence(atoms[start + 1 : index])
            return start, index, [atoms[a + 1 : b] for a, b in zip(cuts, [*cuts[1:], index], strict=True)]
    return start, start, []


def _sequence(atoms: Parts) -> list[Parts]:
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
    return range(first, last + step, step)[: MAX_WORDS + 1]


def _joined(atoms: Parts) -> Parts:
    parts: Parts = []
    for kind, text in atoms:
        if parts and kind == PLAIN == parts[-1][0]:
            parts[-1] = (PLAIN, parts[-1][1] + text)
        else:
            parts.append((kind, text))
    return parts
