"""Tells an edit that leaves a fact's claim as it was from one that was made for new code.

In doubt it is the same claim, since that keeps a stale fact withheld until someone confirms it.
"""

import re
from collections.abc import Callable
from difflib import get_close_matches

from stilltrue.citations.words import has_number, term_of
from stilltrue.memory import terms

_NUMBER = re.compile(r"(?<![\w.])\d[\d_]*(?:\.\d+)?")
_LIST_MARK = re.compile(r"(?m)^\s*\d+[.)]\s")
_NEGATION = re.compile(r"(?i)\b(?:not|no|never|cannot|without)\b|\b\w+n['\u2019]t\b")
_ALIKE = 0.7

Code = Callable[[], tuple[str, str]]
"""A function that returns the cited code as it was for the old wording, and as it is for the new."""


def is_another(old: str, new: str) -> bool:
    """Return whether two texts have too little in common to be one fact."""
    before, after = _words(old), _words(new)
    kept = [word for word in before if get_close_matches(word, after, 1, _ALIKE)]
    return 2 * len(kept) < min(len(before), len(after))


def is_reworded(old: str, new: str, code: Code) -> bool:
    """Return whether an edit changed a number, turned the claim round, or followed a change in the code."""
    # "One" is too common a word to be read as a number, except where it may be a 1 that was spelt out.
    if is_another(old, new) or _numbers(old) - _numbers(re.sub(r"(?i)\bone\b", "1", new)):
        return True
    removed, added = _words(old) - _words(new), _words(new) - _words(old)
    typos = {word for word in removed if get_close_matches(word, added, 1, _ALIKE)}
    negations = {word.lower() for word in _NEGATION.findall(f"{old} {new}")}
    is_misspelt = any(get_close_matches(word, removed - negations, 1, 0.65) for word in negations)
    if bool(_NEGATION.search(old)) != bool(_NEGATION.search(new)) and not is_misspelt:
        return True
    if not removed and not added:
        return False
    before, after = map(_words, code())
    fresh = {word for word in added if not get_close_matches(word, typos, 1, _ALIKE)}
    return bool(removed & (before - after) or fresh & (after - before))


def is_about_earlier(sentence: str, before: str, after: str) -> bool:
    """Return whether a sentence names something that a change took out of the code, and nothing it put in."""
    words, old, new = _words(sentence), _words(before), _words(after)
    return bool(words & (old - new)) and not words & (new - old)


def has_other_numbers(sentence: str, before: str, after: str, file: str) -> bool:
    """Return whether a change put numbers into the cited code, and its file has none of the sentence's."""
    said = _figures(sentence)
    if not said or not _figures(after) - _numbers(before) - {"0", "1"}:
        return False
    if "%" in sentence or "percent" in sentence:
        said |= {str(float(number) / 100) for number in said}
    return not any(has_number(file, number) for number in said)


def _words(text: str) -> set[str]:
    return set(terms.of_text(_LIST_MARK.sub("", text)))


def _numbers(text: str) -> set[str]:
    """Return the numbers in a text, whether they are in figures or spelt out."""
    return _figures(text) | set(filter(str.isdecimal, map(term_of, re.findall(r"[A-Za-z]+", text))))


def _figures(text: str) -> set[str]:
    text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", _LIST_MARK.sub("", text))
    return {str(float(each.replace("_", ""))).removesuffix(".0") for each in _NUMBER.findall(text)}
