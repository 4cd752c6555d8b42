"""Reads each language's function words from the stopwordsiso package, and amends them for talk about code."""

import os
import unicodedata
from functools import cache
from importlib.machinery import PathFinder

from stilltrue.memory.foreign.amendments import ADDED, KEPT

_PLAIN_LETTERS = {"ß": "ss", "ł": "l", "đ": "d", "ı": "i", "ø": "o", "æ": "ae", "ς": "σ", "ى": "ي"}


@cache
def function_words(language: str) -> frozenset[str]:
    """Return a language's function words, as they are properly written."""
    return frozenset(f"{_listed(language)}\n{_lines(ADDED, language)}".split("\n")) - kept(language)


@cache
def unaccented_function_words(language: str) -> frozenset[str]:
    """Return a language's function words without accents, since many people type none."""
    words = "\n".join(function_words(language))
    if language == "de":
        words += "\n" + words.replace("ä", "ae").replace("ö", "oe").replace("ü", "ue")
    return frozenset(unaccented(words).split("\n")) - set(unaccented(KEPT.get(language, "")).split())


def kept(language: str) -> set[str]:
    """Return the words that count as content in a language, whatever its list says."""
    return set(_lines(KEPT, language).split())


def unaccented(text: str) -> str:
    if text.isascii():
        return text
    text = unicodedata.normalize("NFD", text)
    for letter in set(text):
        if letter in _PLAIN_LETTERS or unicodedata.combining(letter):
            text = text.replace(letter, _PLAIN_LETTERS.get(letter, ""))
    return text


def _lines(table: dict[str, str], language: str) -> str:
    return unicodedata.normalize("NFKC", "\n".join(table.get(language, "").split()))


def _listed(language: str) -> str:
    """Return the package's list for a language, one entry to a line."""
    data, key = _package_data(), f'"{language}":["'.encode()
    start = data.find(key)
    if start < 0:
        # The package has changed how it stores its lists, so only its slow interface is left.
        import stopwordsiso

        words = "\n".join(stopwordsiso.stopwords(language))
    else:
        words = data[start + len(key) : data.find(b'"]', start)].decode().replace('","', "\n")
    return unicodedata.normalize("NFKC", words)


@cache
def _package_data() -> bytes:
    """Read the package's one data file. Importing the package would take as long as the rest of a hook."""
    spec = PathFinder.find_spec("stopwordsiso")
    if not spec or not spec.origin:
        return b""
    try:
        with open(os.path.join(os.path.dirname(spec.origin), "stopwords-iso.json"), "rb") as file:
            return file.read()
    except OSError:
        return b""
