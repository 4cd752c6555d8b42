"""Turns text into search terms. It splits identifiers and scripts without spaces, and SQLite stems them."""

import re
from collections.abc import Iterable
from itertools import groupby
from zlib import crc32

STOP_WORDS = frozenset(
    """
    a about after again all also am an and any are as at be because been before being between both but by
    can cannot could did do does doing each for from had has have having he her here him his how i if in
    into is it its itself just may me might more most much must my no nor not of on or other our over own
    please same shall she should so some such than that the their them then there these they this those to
    too us very was we were what when where which while who whom whose why will with would you your
    """.split()
)
# This list shapes the stored index, so it does not follow the table of languages.
ENDINGS = "py|pyi|js|jsx|mjs|ts|tsx|go|rs|java|c|h|cc|cpp|cs|rb|php|sh|json|yaml|yml|toml|md|txt"
# These are compiled on first use, since a hook that only looks up a file needs none of them.
_WORD = rf"(\w+)(?:(\+\+|#)(?!\w)|\.({ENDINGS})\b|('(?:t|s|d|m|ll|re|ve))\b)?"
_MARKED_LETTER = r"[\w\u064b-\u065f\u0900-\u0963\u0971-\u0df3]"
"""Arabic and the scripts of India write vowels as marks, which are no letters but belong to a word."""
_PART = r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+"
_DEFINING = b"class const def enum fn func function interface private protected public static struct type"
_MAX_DEFINITIONS = 200
_IN_EVERY_FOLDER = ("__init__", "index", "main", "mod", "lib", "types", "utils")
_PRODUCTS = "alpine angular backbone chart d3 ember express nest next node nuxt p5 react three vue"
"""With `.js`, each of these is the name of a product."""


def of_place(path: str, symbol: str) -> set[str]:
    """Return one opaque term for each way of naming a cited place, so that no part of a name matches."""
    return of_names({path, path.rpartition("/")[2], symbol, symbol.rpartition(".")[2]})


def of_names(names: Iterable[str]) -> set[str]:
    """Return the opaque term of each path or symbol."""
    return {_opaque(name) for name in names if name and name.lower() not in STOP_WORDS}


def of_file_name(name: str) -> str:
    """Return the term by which a text that has this file's name is found, and not one that has its parts."""
    return "".join(of_text(name)[-1:])


def names_in(query: str) -> set[str]:
    """Return the opaque terms of the paths and symbols that a query may be naming."""
    words = re.findall(r"[\w./@+-]+", query.replace("\\", "/"))
    names = {word.removeprefix("./").rstrip("./") for word in words}
    return of_names(names | {name.rpartition("/")[2] for name in names})


def files_in(text: str) -> set[str]:
    """Return the files that a text names. A name that every folder may have needs its folder."""
    # The bracket is kept so that a call such as `response.json()` has no file's ending.
    words = re.findall(r"[\w./-]+\(?", text.replace("\\", "/"))
    paths = {word.removeprefix("./").rstrip(".-") for word in words if "." in word}
    return set(filter(_is_file, paths))


def _is_file(path: str) -> bool:
    stem, _, ending = path.rpartition(".")
    if not stem or ending not in f"{ENDINGS}|rst|cfg|ini|lock".split("|"):
        return False
    is_product = ending == "js" and stem.lower() in _PRODUCTS.split()
    return not is_product and path.partition(".")[0] not in _IN_EVERY_FOLDER


def defined_in(source: bytes) -> set[str]:
    """Guess the names that a file defines. Hooks ask this, so it uses neither a parser nor a pattern."""
    names: set[bytes] = set()
    for keyword in _DEFINING.split():
        for after in source.split(keyword + b" ", _MAX_DEFINITIONS)[1:]:
            # A method in Go has its receiver before its name.
            head = after[:160].partition(b")")[2] if after.startswith(b"(") else after[:160]
            for end in (b"\n", b"(", b"=", b"{", b":"):
                head = head.partition(end)[0]
            words = head.replace(b"<", b" ").replace(b"*", b" ").split()
            names.update(words[:1], words[-1:])
    return {name.decode(errors="replace") for name in names}


def defines(source: bytes, name: str) -> bool:
    """Return whether `defined_in` has a name. The usual ways to write a definition are quickly found."""
    word, before = name.encode(errors="replace"), 0
    while (at := source.find(word + b"(", before)) >= 0:
        before = at + len(word)
        if source.endswith((b"def ", b"fn ", b"func ", b"function ", b"class "), 0, at):
            return True
    return word in source and name in defined_in(source)


def _opaque(name: str) -> str:
    plain = name.lower().replace("_", "").encode(errors="replace")
    return f"0{crc32(plain):08x}{crc32(plain[::-1]):08x}0"


def of_text(text: str, *, for_index: bool = False) -> list[str]:
    """Return a text's terms, with repeats. The index also gets each character of an unspaced script."""
    if text.isascii():
        return _spaced(text)
    terms = []
    import unicodedata

    text = unicodedata.normalize("NFKC", text).replace("\u2019", "'")
    for piece in runs(text):
        if not is_unspaced(piece[0]):
            terms += _spaced(piece)
        else:
            terms += [piece[at : at + 2] for at in range(len(piece) - 1)]
            if for_index or len(piece) == 1:
                terms += list(piece)
    return terms


def runs(text: str) -> list[str]:
    """Split a text wherever it changes between a script with spaces and one without."""
    if text and not any(map(is_unspaced, set(text))):
        return [text]
    return ["".join(letters) for _, letters in groupby(text, is_unspaced)]


def is_unspaced(letter: str) -> bool:
    """Return whether a letter's script is cut into pairs. A pattern for this would take 2 ms to compile."""
    return letter >= "\u0e00" and (
        letter <= "\u0eff"
        or "\u3040" <= letter <= "\u30ff"
        or "\u3400" <= letter <= "\u9fff"
        or "\uac00" <= letter <= "\ud7af"
        or "\U00020000" <= letter <= "\U0002ffff"
    )


def _spaced(text: str) -> list[str]:
    terms = []
    has_marks = not text.isascii() and any("\u064b" <= letter <= "\u0df3" for letter in set(text))
    pattern = _WORD.replace(r"\w", _MARKED_LETTER, 1) if has_marks else _WORD
    for word, sign, ending, contraction in re.findall(pattern, text):
        if contraction == "'t":
            continue
        if sign:
            terms.append(word.lower() + ("sharp" if sign == "#" else "plusplus"))
            continue
        if word.isalnum() and word[1:] == word[1:].lower():
            parts = [word.lower()]
        else:
            parts = [
                part.lower() for part in (re.findall(_PART, word) if word.isascii() else word.split("_"))
            ]
        terms += parts
        if len(parts) > 1 or ending:
            terms.append("".join(parts) + ending)
    return [term for term in terms if term and term not in STOP_WORDS]
