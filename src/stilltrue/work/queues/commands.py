"""Checks and fills in the command of a queue run. An item may be an argument, and never a program or code."""

import os
import re
import shutil
from collections.abc import Sequence

from stilltrue.errors import InputError
from stilltrue.shell.programs.wrappers import program_index

PLACEHOLDER = "{}"
_SHELL = re.compile(r"(a|ba|c|da|fi|k|mk|tc|z)?sh|pwsh|powershell|nu")
_INTERPRETER = re.compile(r"(python|pypy|node|perl|ruby|php|lua|[gm]?awk|sed)[\d.]*")
_JOINS_WORDS = {"ssh", "watch", "eval", "su", "parallel", "cmd"}
"""These programs hand their arguments to a shell as one line."""
_TAKES_VALUE = {"-o", "+o", "-O", "+O", "-W", "-X", "--rcfile", "--init-file"}
_INLINE_FLAGS = {"-c", "-e", "-E", "-r", "--eval"}
_CODE_FLAG = re.compile(r"-[a-zA-Z]*c[a-zA-Z]*|(?i:--?command)")
_ADVICE = """pass it as an argument: sh -c 'your-command "$1"' sh {}"""


def check(command: Sequence[str], folder: str) -> None:
    """Raise InputError unless the command can be run, and has a `{}` where an item is only an argument."""
    if (
        isinstance(command, str)
        or not command
        or not all(isinstance(w, str) and "\0" not in w for w in command)
    ):
        raise InputError("give a program and its arguments as separate words, after --: -- ./migrate {}")
    if PLACEHOLDER in command[0] or _becomes_code(command):
        raise InputError(f"{{}} there would let an item run as a program or as code; {_ADVICE}")
    if any(
        PLACEHOLDER in word and not re.fullmatch(r"[\w@%+=:,./~?&#-]*", word.replace(PLACEHOLDER, ""))
        for word in command
    ):
        raise InputError(
            f"{{}} must be a word, or part of a plain one such as --id={{}}; in a script, {_ADVICE}"
        )
    if not any(PLACEHOLDER in word for word in command):
        raise InputError("the command has no {}; put one where the item goes")
    if not shutil.which(os.path.join(folder, command[0]) if os.sep in command[0] else command[0]):
        raise InputError(f"'{command[0]}' is not a program that can be run here; check its name and mode")


def filled(command: Sequence[str], item: str) -> list[str]:
    """Return the command with the item in place of each `{}`."""
    return [word.replace(PLACEHOLDER, item) for word in command]


def _becomes_code(words: Sequence[str]) -> bool:
    """Return whether an item would be run as a program or as code.

    This catches mistakes. What any other program makes of its argument is up to that program.
    """
    program = program_index(words)
    # Among a wrapper's own arguments, an item that starts with a dash could change which word is the program.
    if PLACEHOLDER in words[: program + 1]:
        return True
    for index, word in enumerate(words):
        is_program = index <= program
        name, rest = os.path.basename(word).removesuffix(".exe"), words[index + 1 :]
        if _SHELL.fullmatch(name) and (is_program or any(map(_CODE_FLAG.fullmatch, rest[:3]))):
            return _is_in_script(rest) or (name in ("pwsh", "powershell") and _has_code_flag(rest))
        if _INTERPRETER.fullmatch(name) and (is_program or _INLINE_FLAGS.intersection(rest[:1])):
            return _is_in_script(rest)
        if is_program and name in _JOINS_WORDS and any(PLACEHOLDER in each for each in rest):
            return True
    return False


def _has_code_flag(words: Sequence[str]) -> bool:
    return any(word.lower() in ("-c", "-command") for word in words)


def _is_in_script(words: Sequence[str]) -> bool:
    """Return whether the item is in an interpreter's options or first operand, which is its code or file."""
    for before, word in zip(["", *words], words, strict=False):
        if PLACEHOLDER in word:
            return True
        if not word.startswith(("-", "+")) and before not in _TAKES_VALUE:
            break
    return False
