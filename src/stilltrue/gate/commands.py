"""Judging a shell command: the programs that it runs, the files that it touches, the URLs that it fetches."""

from collections.abc import Iterator
from functools import partial

from stilltrue import shell
from stilltrue.gate import bypasses
from stilltrue.gate.hearing import Hearing
from stilltrue.gate.model import ALLOW, ASK, DENY, OWN_TOOL, POWERSHELL, Call, Verdict
from stilltrue.gate.rules import shorten
from stilltrue.shell.records import path_doubt

_UNKNOWN = "not understood"
_DIFFERS_IN_POWERSHELL = frozenset("\\`$(){}@,<*%!^#")


def verdicts(hearing: Hearing, call: Call, command: str, depth: int) -> Iterator[Verdict]:
    judge, effects = hearing.judge, shell.effects(command, call.folder)
    hearing.is_one_command = (
        hearing.is_one_command and sum(run.program == "stilltrue" for run in effects.runs) < 2
    )
    rules = judge.met(call)
    if not rules and call.detail != OWN_TOOL:
        yield judge.fallback(rules, "shell")
    if call.detail == POWERSHELL and _DIFFERS_IN_POWERSHELL.intersection(command):
        yield _not_understood(hearing, call, "PowerShell is understood only where it reads as bash does")
    for run in effects.runs:
        yield from _run(hearing, call, run, depth)
    for file in effects.files:
        if file.path is not None:
            is_own_action = file.redirect and file.writes
            yield from hearing.file(
                file.path, writes=file.writes, is_own_action=is_own_action, whole_tree=file.whole_tree
            )
        elif file.writes:
            yield _not_understood(hearing, call, "it writes to a path that is not known until it runs")
        elif any(each.lists.deny or each.lists.ask for each in judge.rules_for("read")):
            yield Verdict(
                ASK, _UNKNOWN, "it reads a path that is not known until it runs, and some are denied"
            )
    for url in effects.urls if judge.rules_for("fetch") else ():
        unknown = [Verdict(ASK, _UNKNOWN, "it fetches a URL that is not known until it runs")]
        yield from unknown if url is None else judge.action(Call("fetch", {"url": url}, call.folder))
    for why in effects.unknown:
        yield _not_understood(hearing, call, why)
    yield from judge.unconditional(rules, call)
    yield Verdict(ALLOW, "shell", "it runs nothing that needs a rule")


def _run(hearing: Hearing, call: Call, run: shell.Run, depth: int) -> Iterator[Verdict]:
    judge, needs_rule = hearing.judge, run.needs_rule
    if run.program == "stilltrue":
        from stilltrue.gate import own_commands

        found = own_commands.judge(hearing, run, depth)
        yield from found.verdicts
        needs_rule = needs_rule and (found.needs_rule or bool(run.doubt))
    yield from judge.subject(call, run.text, partial(_matches, run), needs_rule=needs_rule)
    for rules in judge.rules_for("shell") if _has_unknowns(run) else ():
        for entry in judge.entries((*rules.lists.deny, *rules.lists.ask), call):
            if shell.match(entry.value, run) == "maybe":
                yield Verdict(ASK, rules.rule, f"{shorten(run.text)} may turn out to be '{entry.value}'")
    if run.doubt and run.doubt != path_doubt(run.path):
        yield _not_understood(hearing, call, run.doubt)
    yield from bypasses.verdicts(run, hearing.protected)


def _matches(run: shell.Run, entry: str, restricts: bool) -> bool:
    if not restricts:
        return shell.allows(entry, run)
    # With every word known, the doubt is only over an option's value, as in `aws --profile p s3 rm`.
    return shell.match(entry, run) in (("yes",) if _has_unknowns(run) else ("yes", "maybe"))


def _has_unknowns(run: shell.Run) -> bool:
    return None in run.args or any(arg.pattern for arg in run.details)


def _not_understood(hearing: Hearing, call: Call, why: str) -> Verdict:
    """It goes by the default, but is never allowed."""
    default = hearing.judge.fallback(hearing.judge.rules_for("shell"), "").decision
    return Verdict(DENY if default == DENY else ASK, _UNKNOWN, why)
