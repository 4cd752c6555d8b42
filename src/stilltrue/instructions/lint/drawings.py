"""Reads a drawing of folders and files, whether it is made of box characters, ASCII or indentation."""

import re
from itertools import takewhile
from typing import NamedTuple

from stilltrue.instructions.mentions import Passage, has_ending

_ROW = re.compile(r"((?:[\s│├└─┃┣┗━┬╰|`+\\📁📂📄]|-(?=[- ])|\*(?= ))*+)(\S.*)")
_BRANCH = re.compile(r"[├└┣┗╰]|[|`+\\]--")
_NAME = re.compile(r"[\w.@$+\[\]()/*{}<>,-]+")
_FEWEST = 3


class Entry(NamedTuple):
    line: int
    parts: tuple[str, ...]
    """The names that lead to it from the top of the drawing, as they are written, and then its own."""
    comment: str


def entries(passage: Passage) -> list[Entry]:
    """Return the entries of a passage that is a drawing, and none for any other."""
    has_branches = len(_BRANCH.findall(passage.text)) >= 2
    if not passage.fenced and not has_branches:
        return []
    found: list[Entry] = []
    above: list[tuple[int, str]] = []
    rows = 0
    for number, text in enumerate(passage.text.split("\n"), passage.line):
        row = _ROW.match(text.expandtabs(4))
        if not row or row[2].startswith(("#", "//", "...", "…")):
            continue
        rows += 1
        names, comment = _names(row[2])
        above = [each for each in above if each[0] < len(row[1])]
        parents = tuple(name for _, name in above)
        found += [Entry(number, (*parents, name), comment) for name in names]
        # What is drawn under a label, or under several names, cannot be placed.
        above.append((len(row[1]), names[0] if len(names) == 1 else "*"))
    plain = {each.line for each in found if "/" in each.parts[-1] or has_ending(each.parts[-1])}
    if has_branches:
        return found if len(plain) >= 2 else []
    is_nested = any(len(each.parts) > 1 for each in found)
    return found if is_nested and len(plain) >= max(_FEWEST, rows * 0.7) else []


def _names(text: str) -> tuple[list[str], str]:
    """Split what follows the branches into one name, or several files, and a comment."""
    first, *rest = text.replace("#", " #").split()
    first = first.strip("`:,").removeprefix("**").removesuffix("**")
    is_path = "/" in first or "." in first
    is_label = rest and not is_path and re.match(r"\S+ \w", text)
    if is_label or not _NAME.fullmatch(first):
        return [], text
    others = takewhile(lambda word: has_ending(word) or word.endswith("/"), (w.rstrip(",") for w in rest))
    return [first, *filter(lambda word: _NAME.fullmatch(word) and word != "/", others)], " ".join(rest)
