"""Finds the numbers that a line of code gave when the text was written, where that line now gives another.

The line of code is known by a word beside the number, or by being in a file that the text speaks of.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice

from stilltrue.instructions.lint import claims, requirements
from stilltrue.instructions.lint.corpus import Hit, is_test, lines_with
from stilltrue.instructions.lint.history import History
from stilltrue.instructions.lint.pages import Finding, Line
from stilltrue.instructions.lint.places import Places
from stilltrue.instructions.lint.present import Present
from stilltrue.instructions.lint.terms import SPELT, parts, value_of
from stilltrue.instructions.lint.values import FILLERS, PASSED_OVER

_DIGITS = r"[0-9]{1,9}(?:\.[0-9]+)*"
_NUMBER = re.compile(rf"(?<![\w.,#-])v?({_DIGITS}|{SPELT})(?!\w|[.,]\d)")
_WORD_BEFORE = re.compile(r"([A-Za-z][\w-]{2,})\W{0,6}$")
_WORD_AFTER = re.compile(r"\+?[ -]([A-Za-z][\w-]{2,})")
# A release that brought something, and the number of a step, stay as they are.
_DATED = re.compile(r"(?i)(?:\b(?:in|since|as of|from|before|until|step|phase)|^[\W_]*)[ (]*$")
_MAX_HITS = 500


def changed(lines: Sequence[Line], present: Present, history: History) -> Iterator[Finding]:
    figures = _Figures(present, history)
    for line in (each for each in lines if not each.page.is_skill):
        for found in _NUMBER.finditer(line.text):
            message, sighting = figures.renumbered(line, found), line.sighting(*found.span())
            if message and claims.outdated(sighting, held_then=True) and not claims.is_example(sighting):
                yield line.finding(message, "value")
                break


class _Figures:
    def __init__(self, present: Present, history: History) -> None:
        self._present, self._history, self._places = present, history, Places(present, history)
        self._once = cache(lambda word: list(islice(history.lost.find(word, any_case=True), _MAX_HITS)))

    def renumbered(self, line: Line, found: re.Match[str]) -> str:
        """Return what the code now gives in place of a number."""
        number = found[1] if found[1][0].isdigit() else str(value_of(found[1]))
        if number in ("0", "1") or _DATED.search(line.text[: found.start()][-30:]):
            return ""
        given = rf"v?({re.escape(number)}(?:\.\d+)*)(?!\w)"
        for word in _names_beside(line, found):
            pattern = rf"(?i)\b{word}(?:[\w.]{{0,12}}(?:version|target))?[^\w-]{{1,5}}{given}"
            for hit in (each for each in self._once(word) if number in each.text):
                if message := self._compared(line, number, hit, pattern):
                    return message
        pattern = rf"""[=:@]\s*["'^~>=]*{given}"""
        # One digit is in any file by chance.
        for path in self._places.of(line) if len(number) > 1 else ():
            texts = (text for text in self._history.lost.text(path).split("\n") if number in text)
            for text in islice(texts, 20):
                if message := self._compared(line, number, Hit(path, text[:400]), pattern):
                    return message
        return ""

    def _compared(self, line: Line, number: str, hit: Hit, pattern: str) -> str:
        was, text = re.search(pattern, hit.text), self._present.code.text(hit.path)
        if not was or is_test(hit.path) or PASSED_OVER.search(hit.text) or re.search(pattern, text):
            return ""
        start = hit.text[: was.start(1)].strip()
        now = set(re.findall(rf"(?m)^[ \t]*{re.escape(start)} *({_DIGITS})", text))
        keys = re.findall(r"[A-Za-z_][\w-]+", start)
        if len(now) != 1 or not keys or any(lines_with(min(now), line.text)):
            return ""
        # A line that gives the file and the key means them, even if it was already wrong when written.
        key = parts(keys[-1])
        is_meant = len(key) > 1 and " ".join(key) in " ".join(parts(line.text))
        is_meant = is_meant and hit.path in self._places.of(line)
        if is_meant or self._history.held(self._history.written_at(line.page.path, line.number), hit):
            return f"{keys[-1]} is now {min(now)} in {hit.path}, not {number}"
        return ""


def _names_beside(line: Line, found: re.Match[str]) -> Iterator[str]:
    """Yield the names on either side of a number. An ordinary word is beside numbers all over the code."""
    before = _WORD_BEFORE.search(line.text[: found.start()][-60:])
    for word in (each[1] for each in (before, _WORD_AFTER.match(line.text, found.end())) if each):
        # A language's lowest version stays when one image or job moves to a later one.
        is_minimum = requirements.key(word) in requirements.LANGUAGES and line.text.startswith(
            "+", found.end()
        )
        if not word.islower() and not is_minimum and word.lower() not in (*FILLERS, "version", "max", "min"):
            yield word
