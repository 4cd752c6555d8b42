"""Says which runs an entry of `guards.except` takes away from the guards.

An entry lifts what the guards have against its own words. What further arguments or input add is still
judged, unless the entry ends with `...`.
"""

import shlex
from collections.abc import Callable, Sequence

from stilltrue import shell
from stilltrue.gate.model import Verdict
from stilltrue.shell import Effects, Run
from stilltrue.shell.records import Arg, spelled
from stilltrue.shell.rules import leading_words

ANY_FURTHER = " ..."
_CONFIRMING = ("-y", "--yes", "-auto-approve", "--auto-approve", "-f")
"""These only skip a prompt. `-f` often names a file, and a guard tells where it forces."""
Guarded = Callable[[str, Effects | None], list[Verdict]]
"""Gives the guards' verdicts on a command with no exception. It takes the effects, if they are known."""


def lifts_outright(entries: Sequence[str], run: Run) -> bool:
    """Return whether an entry is for any further arguments, or the run has nothing but its words."""
    for entry in entries:
        if shell.allows(entry.removesuffix(ANY_FURTHER), run):
            is_exact = leading_words(entry, run) == run.details and not run.stdin and not run.variables
            if is_exact or entry.endswith(ANY_FURTHER):
                return True
    return False


def lifts(entries: Sequence[str], run: Run, effects: Effects, guarded: Guarded) -> bool:
    """Return whether the guards have nothing against a run but what they have against an entry."""
    if lifts_outright(entries, run):
        return True
    for entry in (each for each in entries if shell.allows(each, run)):
        leading = leading_words(entry, run)
        bare = entry if leading is None else spelled([Arg(run.path or run.program), *leading])
        if _adds_harm(run, bare):
            continue
        files = tuple(each for each in effects.files if each.loss and each.loss.command == run.text)
        found = guarded(run.text, effects._replace(runs=(run,), files=files))
        meant = set(map(_harm, guarded(bare, None)))
        if meant and meant.issuperset(map(_harm, found)):
            return True
    return False


def _adds_harm(run: Run, bare: str) -> bool:
    """Return whether a further word such as `--prod` tells of harm. A guard gives one reason either way."""
    from stilltrue.gate.personal import words

    own = {*shlex.split(bare), *_CONFIRMING}
    signs = set(words.signs_of_harm(arg.known_text for arg in run.details if arg.known_text not in own))
    if run.program == "git":  # Its guards tell its options apart, and its other words are messages and names.
        return bool(signs & {"prod", "production"})
    return bool(signs - own)  # A cluster such as `-fr` gives the sign `-f`.


def _harm(verdict: Verdict) -> tuple[str, ...]:
    """Return what an objection says, without the commands that it quotes."""
    return verdict.rule, verdict.safer, *verdict.reason.split("`")[::2]
