"""Whether a rule, such as `git push --force`, covers a run."""

import os
from collections.abc import Iterator
from typing import Literal

from stilltrue.errors import InputError
from stilltrue.shell.parser import Parser
from stilltrue.shell.records import ANYTHING, Arg, Run, path_doubt
from stilltrue.shell.words import arguments

Match = Literal["yes", "maybe", "no"]


def check_rule(rule: str) -> None:
    words = _words(rule)
    if slip := next(_slips(rule), ""):
        raise InputError(f"The shell rule {rule!r} {slip}.")
    if any(word.pattern and word.pattern != "/*" for word in words):
        raise InputError(
            f"The shell rule {rule!r} has a wildcard, which would match only itself. "
            "Leave it out, as a rule covers any further arguments, or quote it."
        )


def _slips(rule: str) -> Iterator[str]:
    """Each would leave a rule that loads, and matches nothing."""
    if rule.startswith("-"):
        yield "starts with a dash; begin with a program, and put a space after a list's dash"
    if any(char.isspace() and not char.isascii() for char in rule):
        yield "has a no-break or other special space; type a plain one"
    for word in rule.split():
        if word.startswith(tuple("\u2010\u2011\u2013\u2014\u2212\u2018\u201c\u201e")):
            yield "has a typographic dash or quote; type a plain one"
        if word.endswith(",") and "'" not in rule and '"' not in rule:
            yield "has a comma; write several rules as a list in brackets, or quote that word"


def match(rule: str, run: Run) -> Match:
    """For ask and deny rules. It is "maybe" where an argument that is not understood could decide."""
    program, *wanted = _words(rule)
    if _name(program.value or "") != _name(run.program):
        return "no"
    if not wanted:
        return "yes"
    from stilltrue.shell.matching import compare

    return compare(_name(run.program), wanted, _args(run))


def allows(rule: str, run: Run) -> bool:
    """For allow rules: the match is certain, and nothing puts the run in doubt."""
    program, *wanted = _words(rule)
    path = program.value or ""
    if path.rpartition("/")[2] != run.program:
        return False
    if path_doubt(path):
        if ".." in run.path.split("/") and path != run.path:
            return False
        if os.path.normpath(path) != os.path.normpath(run.path) or run.doubt != path_doubt(run.path):
            return False
    elif run.doubt:
        return False
    if any(f"--no-{arg.value[2:]}" in run.args for arg in wanted if arg.value and arg.value[:2] == "--"):
        return False
    if tuple(arg.value for arg in wanted) == run.args[: len(wanted)]:
        return True
    from stilltrue.shell.matching import is_certain

    return is_certain(run.program, wanted, _args(run))


def _name(path: str) -> str:
    """A program's base name. Case is dropped, since macOS runs `rm` for `RM`."""
    return path.rpartition("/")[2].lower()


def _args(run: Run) -> list[Arg]:
    if tuple(arg.value for arg in run.details) == run.args:
        return list(run.details)
    return [ANYTHING if value is None else Arg(value) for value in run.args]


def _words(rule: str) -> list[Arg]:
    plain = rule.replace(" ", "").replace("-", "").replace("_", "").isalnum()
    if plain:
        return [Arg(word) for word in rule.split()]
    parser = Parser(rule)
    commands = parser.script().children
    if len(commands) == 1 and not parser.problems and commands[0].text == rule.strip():
        command = commands[0]
        expanded = [arguments(word) for word in command.words]
        words = [args[0] for args in expanded if len(args) == 1 and args[0].value is not None]
        is_simple = command.kind == "simple" and not command.assignments and not command.redirects
        if is_simple and words and len(words) == len(expanded) and words[0].value and not words[0].pattern:
            return words
    raise InputError(
        f"The shell rule {rule!r} is not one simple command of literal words. "
        "Give a program and its arguments, such as `git push --force`, with one rule for each command."
    )
