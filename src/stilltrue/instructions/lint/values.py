"""Finds the values that an instruction file gives and the code has changed: limits, defaults and ports."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from stilltrue.instructions.lint import claims
from stilltrue.instructions.lint.corpus import Corpus, Hit, is_test, lines_with
from stilltrue.instructions.lint.history import History
from stilltrue.instructions.lint.pages import Finding, Line
from stilltrue.instructions.lint.present import Present

_NUMBER = re.compile(r"(?<![\w.#-])\d{1,12}(?:[,_]\d{3})*(?:\.\d+)*(?![.,]?\d)")
_WORD = re.compile(r"""(?<=[`"'=])[A-Za-z][\w./:-]{1,60}(?=[`"'\s]|$)|(?<=default: )[\w.-]+""")
_PORT = re.compile(r"(?i)(?:localhost:|127\.0\.0\.1:|\bport\W{1,4})(\d{4,5})\b")
# What comes before the number in "`max_retries` (default: 3)" and "MAX_RETRIES = 3".
_STATED = re.compile(
    r"`(\w+)`[^`\d.]{0,100}?\b[dD]efaults?(?: to| is|:)? [`*]*$|\b([A-Z]+_[A-Z_]+)(?: = |` ?[(=:] ?`?)$"
)
_ASSIGNED = r"""(?:: \w+)?(?: = |["'], ["']?| (?:\|\||\?\?) ["']?)(\d[\d_]{0,15})["')]*[;,]?\s*$"""
_COMPOUND = re.compile(r"_|[a-z][A-Z]")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
FILLERS = frozenset(
    "the and for with from const let var self this int str string pub static final export default value use "
    "get set env number type name return true false none null not are".split()
)
# These values are never printed. The project's own version is mostly given as an example.
PASSED_OVER = re.compile(r"(?i)secret|passw|credential|(?:api|private)_?key|token(?!s)|__version__")
_UNITS = (60, 1024, 3600, 60_000, 86_400, 2**20)
_MAX_HITS_IN_A_FILE = 30


class _Setting(NamedTuple):
    """This is a line of code that gives a value, with a name on it that may be what has the value."""

    hit: Hit
    key: str
    parts: set[str]


def changed(lines: Sequence[Line], present: Present, history: History) -> Iterator[Finding]:
    values = _Values(present, history)
    for line in lines:
        for found in (*_NUMBER.finditer(line.text), *_WORD.finditer(line.text)):
            message = values.replaced(line, found) or _contradicted(line, found, present)
            sighting = line.sighting(*found.span())
            if message and claims.outdated(sighting, held_then=True) and not claims.is_example(sighting):
                yield line.finding(message, "value")
                break
        else:
            yield from _ports(line, present, history)


class _Values:
    def __init__(self, present: Present, history: History) -> None:
        self._present, self._history = present, history
        self._once = cache(lambda value: list(_settings(history.lost, value, present)))
        self._now = cache(lambda value: list(_settings(present.code, value, present)))

    def replaced(self, line: Line, found: re.Match[str]) -> str:
        """Look for a line of code that gave this value to what the text speaks of, and now gives another."""
        written, after = found[0].replace(",", ""), line.text[found.end() :]
        near = f"{line.text[max(0, found.start() - 70) : found.start()]} {after[:40]}"
        about = _parts(near) - _parts(written)
        # A lowest version stays right when one image or job moves to a later one.
        if not about or written in ("0", "1") or ("." in written and after.startswith("+")):
            return ""
        is_seconds = written.isdigit() and re.match(r" ?(?:s\b|sec)", after)
        for value in (written, f"{written}000") if is_seconds else (written,):
            for hit, key, _ in (each for each in self._once(value) if _is_meant(each, value, about, near)):
                new = _new_value(hit, value, self._present)
                if not new or any(lines_with(new, line.text)) or PASSED_OVER.search(hit.text):
                    continue
                commit = self._history.written_at(line.page.path, line.number)
                was_so = (_COMPOUND.search(key) and key in near) or self._history.held(commit, hit)
                if was_so and not any(_is_meant(each, value, about, near) for each in self._now(value)):
                    return f"{key} is now {new} in {hit.path}, not {value}"
        return ""


def _settings(corpus: Corpus, value: str, present: Present) -> Iterator[_Setting]:
    given = re.compile(rf"""[=:,(]\s*["'^~>=v]*{re.escape(value)}(?![\w.-])""")
    for path in (each for each in corpus.holders(value) if each in present.files and not is_test(each)):
        for text in islice(lines_with(value, corpus.text(path)), _MAX_HITS_IN_A_FILE):
            if found := given.search(text):
                for key in re.findall(r"[A-Za-z_][\w-]*", text[: found.start()])[:6]:
                    yield _Setting(Hit(path, text), key, _parts(key))


def _is_meant(setting: _Setting, value: str, about: set[str], near: str) -> bool:
    """Return whether the words near a value speak of a setting."""
    _, key, parts = setting
    shared = parts & about
    if len(shared) < 2 and not (shared and shared == parts and (len(value) > 1 or key in near)):
        return False
    # A word, unlike a number, is often named without being said to be anything's value.
    is_named = f"`{key}`" in near or (bool(_COMPOUND.search(key)) and key in near)
    return value[0].isdigit() or is_named or "default" in near.lower()


def _new_value(hit: Hit, value: str, present: Present) -> str:
    """Return what stands in the value's place, if the file has just one line that starts the same."""
    before = hit.text.strip().rpartition(value)[0]
    is_string = any(f"{quote}{value}{quote}" in hit.text for quote in "\"'")
    is_literal = value[0].isdigit() or is_string or value.lower() in ("true", "false")
    if len(before) < 4 or not is_literal or re.search(r"\d, *$", before):
        return ""
    same = (each.strip() for each in lines_with(before, present.code.text(hit.path)))
    rests = [each.removeprefix(before) for each in same if each.startswith(before)]
    new = (
        re.match(r"\d[\d_.]*" if value[0].isdigit() else r"[\w./-]{1,40}", rests[0])
        if len(rests) == 1
        else None
    )
    return new[0] if new and new[0].replace("_", "").removesuffix(".0") != value else ""


def _parts(text: str) -> set[str]:
    words = (word for word in map(str.lower, _PART.findall(text)) if len(word) > 2 and word not in FILLERS)
    return {re.sub(r"(?:ies|y|s|imum)$", "", word) for word in words}


def _contradicted(line: Line, found: re.Match[str], present: Present) -> str:
    """Compare what is given as a constant's value or a setting's default with the code, without history."""
    stated = _STATED.search(line.text[max(0, found.start() - 150) : found.start()])
    if not stated or not found[0].isdigit() or line.page.is_skill or (line.passage.fenced and stated[2]):
        return ""
    key = stated[1] or stated[2]
    if not _COMPOUND.search(key) or PASSED_OVER.search(key):
        return ""
    hits = [hit for hit in present.code.find(key) if not is_test(hit.path)]
    numbers = ((re.search(key + _ASSIGNED, hit.text), hit.path) for hit in hits)
    homes = {int(number[1].replace("_", "")): path for number, path in numbers if number}
    if len(homes) != 1 or any(found[0] in hit.text.replace("_", "") for hit in hits):
        return ""
    value, path = homes.popitem()
    if str(value) in line.text or any(value == int(found[0]) * unit for unit in _UNITS):
        return ""
    return (
        f"{key} is {value} in {path}, not {found[0]}"
        if claims.is_about_here(line.sighting(*found.span()))
        else ""
    )


def _ports(line: Line, present: Present, history: History) -> Iterator[Finding]:
    for found in _PORT.finditer(line.text):
        if any(not is_test(hit.path) for hit in present.code.find(found[1])):
            continue
        commit = history.written_at(line.page.path, line.number)
        hits = (hit for hit in history.lost.find(found[1]) if re.search("(?i)port|host", hit.text))
        homes = [hit.path for hit in hits if not is_test(hit.path) and history.held(commit, hit)]
        if homes and claims.outdated(line.sighting(*found.span()), held_then=True):
            home = min(homes, key=len)
            yield line.finding(f"port {found[1]} is no longer in the code (it was in {home})", "value")
