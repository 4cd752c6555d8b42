"""Tells the names in a file of settings, such as `.env`, from their values. Only the values are secret."""

import re
from collections.abc import Sequence

from stilltrue.gate.reads import denied_files

_SEARCHES = ("grep", "egrep", "rg")
_SETTING = r"[ \t]*(?:export +)?([A-Za-z_]\w*) *="


def names_in(path: str) -> list[str]:
    """Return the variables that a file defines."""
    return re.findall(rf"(?m)^{_SETTING}", _text(path) or "")


def has_only_settings(path: str) -> bool:
    """Return whether a file holds no secret once each line is cut off at its `=`.

    A value that goes on over several lines would be left, and so would a key in a comment.
    """
    if (text := _text(path)) is None:
        return False
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    comments = [line for line in lines if line.startswith("#")]
    if not all(line.startswith("#") or _is_whole_setting(line) for line in lines):
        return False
    return not denied_files.holds_secret("\n".join(line.partition("=")[0] for line in comments))


def keeps_only_names(program: str, words: Sequence[str]) -> bool:
    """Return whether a filter with these arguments cuts each line off at its `=`."""
    joined, operands = "".join(words), [word for word in words if not word.startswith("-")]
    options = {word for word in words if word.startswith("-")}
    if program == "cut":
        return joined in ("-d=-f1", "-f1-d=")
    if program == "awk":
        return bool(re.fullmatch(r'-F=(/[^/]*/)? *\{ *print \$1( *,? *"[^"]*")? *;? *\}', joined))
    if len(operands) != 1:
        return False
    if program == "sed":
        is_cut = re.fullmatch(r"s(.)=\.[*+]\$?\1[^&\\;]*\1[gp]?", operands[0])
        return bool(is_cut) and options <= {"-n", "-E", "-r", "-e"} and ("=.*" in joined or "-E" in options)
    is_name = re.fullmatch(r"\^\[(\^#?=#?|(A-Za-z|A-Z|0-9|_)+)\][*+]=?", operands[0])
    return program in _SEARCHES and bool(is_name) and {"o"} <= _letters(words) <= set("oEPhn")


def tests_for_a_name(program: str, words: Sequence[str]) -> bool:
    """Return whether a search with these arguments only tells whether a setting is there or has a value."""
    letters, patterns = _letters(words), [word for word in words if not word.startswith("-")]
    if program not in _SEARCHES or not letters & set("qc") or letters - set("qcsEw"):
        return False
    # A bare word could be a guess at a part of a value.
    name = r"(\^(export )?\w+|[A-Z]+(_[A-Z0-9]+)+|[A-Z]+(?==))(=(\.[*+]?)?)?"
    return len(patterns) == 1 and bool(re.fullmatch(name, patterns[0]))


def _letters(words: Sequence[str]) -> set[str]:
    return {letter for word in words if word.startswith("-") for letter in word[1:]}


def _is_whole_setting(line: str) -> bool:
    found = re.match(_SETTING, line)
    value = line[found.end() :].strip() if found else ""
    is_open = value.startswith(("'", '"')) and value[0] not in value[1:]
    return bool(found) and not is_open and not value.endswith("\\")


def _text(path: str) -> str | None:
    data = denied_files.content(path)
    return None if data is None else data.decode("utf-8-sig", "replace")
