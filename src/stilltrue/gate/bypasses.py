"""The plain ways around the gate through a program whose operands it does not understand."""

import os
from collections.abc import Iterator

from stilltrue import shell
from stilltrue.gate import protected
from stilltrue.gate.model import ASK, DENY, Verdict
from stilltrue.gate.rules import shorten

_INTERPRETERS = ("python", "node", "perl", "ruby", "php", "awk", "gawk", "deno", "bun")
_EDITORS = ("vi", "vim", "nvim", "ed", "ex")
_ONLY_LOOK = ("ls", "echo", "cd", "pushd", "du", "tree", "realpath", "readlink", "basename", "dirname", "bat")


def verdicts(run: shell.Run, guarded: protected.Protected) -> Iterator[Verdict]:
    words = [word for word in run.args if word]
    if _changes_what_governs(run, words):
        yield Verdict(DENY, protected.RULE, f"{shorten(run.text)} would change what governs agents here")
    if shell.is_followed(run.program) or run.program in (*_ONLY_LOOK, "stilltrue"):
        return
    for at, word in enumerate(words):
        if word.rpartition("/")[2] == "stilltrue":
            from stilltrue.gate import own_commands

            yield from own_commands.for_people(words[at + 1 :])
        option, _, value = (
            word.partition("=") if word.startswith("-") else (words[at - 1] * (at > 0), "", word)
        )
        is_left_out = option.startswith("-") and ("exclude" in option or "ignore" in option)
        if value and not is_left_out and guarded.covers(os.path.join(run.folder or "/", value)):
            why = f"{run.program} may change {shorten(value)}, which is part of what governs agents here"
            yield Verdict(ASK, protected.RULE, why)


def _changes_what_governs(run: shell.Run, words: list[str]) -> bool:
    if run.program == "git":
        if "update-ref" in words or "symbolic-ref" in words:
            return sum("refs/remotes/" in word for word in words) > ("symbolic-ref" in words)
        return "replace" in words[:1]
    if run.program.rstrip("0123456789.") in _INTERPRETERS:
        # A bare path is only data to a script, but one inside code is there to be opened.
        words = [word for word in words if set(word) & set("'\"( ")]
    elif run.program not in _EDITORS:
        return False
    return any(
        name.casefold() in word.casefold()
        for word in words
        for name in (*protected.ENDINGS, ".git/stilltrue")
    )
