"""Matches a run against the patterns in the catalog's tables.

A pattern gives what follows the program, and commas part several patterns:

    pr view|list       the leading operands, with alternatives; `*` may begin or end a word
    ...                any operands, or none
    $                  no further operand
    -f|--force         an option that must be given, in any position, alone or in a cluster
    !-g|--global       an option that must not be given
    !secret*           an operand that must not be given, in any position
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from stilltrue.shell import rules
from stilltrue.shell.records import Arg, Run

if TYPE_CHECKING:
    from stilltrue.shell.options import Options

ANY = "..."
# In every program that has them these take a value, and they often stand before the subcommand.
_SELECTORS = ("--profile", "--region", "--project", "--subscription", "--namespace", "--kube-context")


def names_it(programs: str, program: str) -> bool:
    """Return whether a table's key names a program."""
    return program in programs and program in programs.split()


def ends_many(run: Run) -> bool:
    """Return whether `kill` is given -1, 0 or 1, which stand for all processes, its group and the first."""
    has_signal = bool(run.args) and (run.args[0] or "").startswith("-")
    targets = run.args[2 if run.args[:1] in (("-s",), ("-n",)) else int(has_signal) :]
    return any(word in ("-1", "0", "1") for word in targets)


def certainly(patterns: str, run: Run) -> bool:
    """Return whether a run fits one of the patterns, whatever its unknown words turn out to be."""
    return patterns == ANY or _fits_any(patterns, run, strict=True)


def possibly(patterns: str, run: Run) -> bool:
    """Return whether a run's known words fit one of the patterns, however its other options are read."""
    return patterns == ANY or _fits_any(patterns, run, strict=False)


def _fits_any(patterns: str, run: Run, *, strict: bool) -> bool:
    options = None
    for pattern in patterns.split(","):
        words = pattern.split()
        if words[0][0].isalpha() and not any(_is_one_of(words[0], arg or "") for arg in run.args):
            continue
        options = options or rules.read_options(run.program, _without_selectors(run.details), not strict)
        operands = [word for word in words if word[0] not in "-!"]
        conditions = (_holds(word, run, options, strict) for word in words if word[0] in "-!")
        if _leads(operands, options, 0, strict) and all(conditions):
            return True
    return False


def _without_selectors(args: Sequence[Arg]) -> list[Arg]:
    starts = [at for at, arg in enumerate(args[:-1]) if arg.value in _SELECTORS and not args[at + 1].splits]
    dropped = {*starts, *(at + 1 for at in starts)}
    # A word such as `+nightly` picks a toolchain.
    if args and args[0].known_text.startswith("+"):
        dropped.add(0)
    return [arg for at, arg in enumerate(args) if at not in dropped]


def _leads(words: list[str], options: "Options", at: int, strict: bool) -> bool:
    """Return whether the operands from the `at`-th on begin with these words."""
    if not words:
        return True
    word, count = words[0], len(options.operands)
    if word == ANY:
        return any(_leads(words[1:], options, start, strict) for start in range(at, count + 1))
    if word == "$":
        return all(each in options.perhaps_values and not strict for each in range(at, count))
    if at == count:
        return False
    operand = options.operands[at]
    if strict and (at in options.perhaps_values or operand.splits or (not operand.value and word != "*")):
        return False
    if _is_one_of(word, operand.known_text) and _leads(words[1:], options, at + 1, strict):
        return True
    may_be_no_operand = at in options.perhaps_values or (operand.value is None and operand.may_be_option)
    return may_be_no_operand and not strict and _leads(words, options, at + 1, strict)


def _holds(condition: str, run: Run, options: "Options", strict: bool) -> bool:
    names = condition.removeprefix("!")
    if not names.startswith("-"):
        if strict and any(arg.value is None for arg in options.operands):
            return False
        words = (*options.operands, *options.values("target"))
        parts = (part for arg in words for part in arg.known_text.lower().split(","))
        return not any(_is_one_of(names, part) for part in parts)
    if names == condition:
        return any(_is_given(name, run, options) for name in names.split("|"))
    if strict and (options.may_hide_options or any(_is_shortened(each, names) for each in options.unlisted)):
        return False
    return not any(_is_given(name, run, options) for name in names.split("|"))


def _is_given(option: str, run: Run, options: "Options") -> bool:
    name = option.lstrip("-")
    if len(name) > 1 and not option.startswith("--"):
        return any(arg.known_text.partition("=")[0] in (option, f"-{option}") for arg in run.details)
    switched_off = (Arg("false"), Arg("none"))
    return any(given == name and value not in switched_off for given, value in options.given)


def _is_shortened(given: str, names: str) -> bool:
    return len(given) > 1 and any(name.startswith(f"--{given}") for name in names.split("|"))


def _is_one_of(alternatives: str, text: str) -> bool:
    """Compare without `fnmatch`, which would compile a regular expression in every hook."""
    for word in alternatives.split("|"):
        start, star, end = word.partition("*")
        if word == text or (star and text.startswith(start) and text.endswith(end)):
            return True
        if end.endswith("*") and end[:-1] in text:
            return True
    return False
