"""Searches one text for a regular expression that may come from someone else."""

import time
from contextlib import suppress

import regex

from stilltrue.base import budget
from stilltrue.git.trees import is_notebook

# A pattern gets a deadline, which the standard `re` does not offer.
SECONDS_PER_FILE = 1.0
MAX_REPEATS = 10_000
TOO_SLOW = "the pattern takes too long; simplify it"
_COST_PER_SECOND = 8000
_USUAL_SECONDS = 0.000_005
_USUAL_SECONDS_PER_CHARACTER = 0.000_000_003
_FIRST_TRY_SECONDS = 0.02


def compiled(pattern: str) -> regex.Pattern[str]:
    """Compile a pattern, refusing many counted repeats: compiling unrolls them, and has no deadline."""
    repeats = 1
    for count in regex.findall(r"\{0*(\d{1,9})", pattern):
        repeats *= max(int(count), 1)
    if repeats > MAX_REPEATS:
        raise TimeoutError
    try:
        return regex.compile(pattern, regex.MULTILINE)
    except (RecursionError, ValueError, KeyError):
        raise regex.error("it cannot be compiled") from None


def problem_with(pattern: str) -> str:
    """Return why a pattern cannot be searched for at all, or an empty string."""
    try:
        compiled(pattern)
    except regex.error as error:
        return f"the pattern is not a regular expression ({error})"
    except TimeoutError:
        return TOO_SLOW
    return ""


def first_hit(
    pattern: regex.Pattern[str], path: str, text: str, *, with_outputs: bool
) -> tuple[int, str, int] | None:
    """Return the first line on which a pattern occurs, or raise `TimeoutError`.

    That is its number in the file, the text that was searched, and its number there. A notebook's differ.
    """
    if is_notebook(path):
        from stilltrue.citations.parsing import capped
        from stilltrue.citations.parsing.stream import Unparsable

        budget.spend(len(text) / 1000)
        with suppress(Unparsable):
            lines: list[tuple[int, str]] = capped.run("notebook:searchable", text)
            if hit := first_hit(pattern, "", "\n".join(line for _, line in lines), with_outputs=False):
                return lines[hit[0] - 1][0], hit[1], hit[2]
            if not with_outputs:
                return None
    if not text or not (found := search(pattern, text)):
        return None
    line = text.count("\n", 0, found.end() - len(found[0].lstrip())) + 1
    return line, text, line


def search(pattern: regex.Pattern[str], text: str) -> regex.Match[str] | None:
    """Search a text within the budget. Only trying tells what a pattern costs, so a short try comes first."""
    if not budget.is_limited():
        return pattern.search(text, timeout=SECONDS_PER_FILE)
    usual = _USUAL_SECONDS + _USUAL_SECONDS_PER_CHARACTER * len(text)
    budget.spend(usual * _COST_PER_SECOND)
    began = time.thread_time()
    try:
        found = pattern.search(text, timeout=min(_FIRST_TRY_SECONDS + usual, SECONDS_PER_FILE))
    except TimeoutError:
        budget.spend(SECONDS_PER_FILE * _COST_PER_SECOND)
        return pattern.search(text, timeout=SECONDS_PER_FILE)
    if (taken := time.thread_time() - began) > 10 * usual:
        budget.spend(taken * _COST_PER_SECOND)
    return found
