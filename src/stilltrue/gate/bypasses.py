"""Catches the plain ways round the gate through a program whose operands it does not understand."""

from collections.abc import Iterator

from stilltrue import shell
from stilltrue.base.paths import folded, join
from stilltrue.gate import protected
from stilltrue.gate.model import ASK, DENY, Verdict
from stilltrue.gate.rules import shorten

_INTERPRETERS = ("python", "node", "perl", "ruby", "php", "awk", "gawk", "deno", "bun")
_EDITORS = ("vi", "vim", "nvim", "ed", "ex")
_READ_ONLY = ("ls", "echo", "cd", "pushd", "du", "tree", "realpath", "readlink", "basename", "dirname", "bat")


def verdicts(run: shell.Run, protected_paths: protected.Protected) -> Iterator[Verdict]:
    """Deny a run that would change the gate itself, and ask about one that is given a protected path."""
    words = [word for word in run.args if word]
    if _changes_the_gate(run, words):
        yield Verdict(DENY, protected.RULE, f"{shorten(run.text)} would change what governs agents here")
    if shell.is_followed(run.program) or run.program in (*_READ_ONLY, "stilltrue") or _only_lists(run):
        return
    for at, word in enumerate(words):
        if shell.program_name(word) == "stilltrue":
            from stilltrue.gate import own_commands

            if denial := own_commands.deny_if_for_people(words[at + 1 :]):
                yield denial
        if word.startswith("-"):
            option, _, value = word.partition("=")
        else:
            option, value = words[at - 1] if at else "", word
        is_left_out = option.startswith("-") and ("exclude" in option or "ignore" in option)
        if value and not is_left_out and protected_paths.covers(join(run.folder or "/", value)):
            why = f"{run.program} may change {shorten(value)}, which is part of what governs agents here"
            yield Verdict(ASK, protected.RULE, why)


def _only_lists(run: shell.Run) -> bool:
    if run.program not in ("fd", "fdfind"):
        return False
    from stilltrue.gate.catalog import common, patterns

    return patterns.certainly(common.uses_of(run.program), run)


def _changes_the_gate(run: shell.Run, words: list[str]) -> bool:
    program = run.program
    if program == "git":
        return _forges_default_branch(run, words)
    if program.rstrip("0123456789.") in _INTERPRETERS:
        if _answers_for_a_person(" ".join((*words, run.stdin.known_text if run.stdin else ""))):
            return True
        # A bare path is only data to a script, but one inside code is there to be opened.
        words = [word for word in words if set(word) & set("'\"( ")]
    elif program not in _EDITORS:
        return False
    names = [name.casefold() for name in (*protected.ENDINGS, ".git/stilltrue")]
    return any(
        name in folded(word).replace("\\\\", "/").replace("\\", "/") for word in words for name in names
    )


def _answers_for_a_person(code: str) -> bool:
    """The library refuses an agent too, but it knows one only by variables, which a command can unset."""
    return "import stilltrue" in code and any(f"gate.{name}(" in code for name in ("approve", "accept"))


def _forges_default_branch(run: shell.Run, words: list[str]) -> bool:
    """Return whether git would change what the remote's default branch, and so the pin, seems to hold."""
    remote_refs = [word for word in words if "refs/remotes/" in word]
    if "symbolic-ref" in words:
        # Given one ref, it only reads.
        return len(remote_refs) > 1
    if "update-ref" in words:
        return bool(remote_refs)
    return shell.match("git replace", run) == "yes"
