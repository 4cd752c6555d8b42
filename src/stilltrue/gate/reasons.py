"""Picks the verdict that stands among several, and words it so that a person sees every objection."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from stilltrue.base.paths import isabs
from stilltrue.gate.contract.model import GUARDS
from stilltrue.gate.model import ALLOW, DECISIONS, NOT_UNDERSTOOD, Verdict

_MOST_REASONS, _MOST_LISTED = 4, 3
_NO_RULE, _THE_DEFAULT = "no rule covers ", ", and the default is "
_GRAVEST_FIRST = ("protected", *(f"guards.{name}" for name in GUARDS), "", "scope", NOT_UNDERSTOOD, "default")
"""The empty name stands for the contract's own rules."""


def standing(verdicts: Iterable[Verdict]) -> Verdict:
    """Return the strictest verdict, and of equals the gravest, with the other objections in its reason."""
    first, *others = sorted(verdicts, key=lambda each: (-DECISIONS.index(each.decision), _rank(each)))
    if first.decision == ALLOW:
        return first
    objections = [first, *(each for each in others if each.decision != ALLOW)]
    said = "\0".join({each.reason for each in objections if not _is_bare_default(each)})
    told = (each for each in objections if each is first or not _adds_nothing(each, said))
    reasons = _quoting_once(_with_defaults_joined(dict.fromkeys(each.reason for each in told)))
    reason = "; also, ".join(reasons[:_MOST_REASONS])
    if len(reasons) > _MOST_REASONS:
        reason += f"; and {len(reasons) - _MOST_REASONS} more"
    safer = next((each.safer for each in objections if each.safer), "")
    return first._replace(reason=f"{reason}. Safer: {safer}" if safer else reason, safer=safer)


def is_default(verdict: Verdict) -> bool:
    """Return whether a verdict says only that no rule covers something."""
    return verdict.rule.rpartition(".")[2] == "default"


def is_listed(verdict: Verdict) -> bool:
    """Return whether a verdict comes from a contract's `ask` or `deny` list."""
    return verdict.rule.endswith((".ask", ".deny"))


def some_of(things: Sequence[str]) -> str:
    """List the first few things, and count the rest."""
    more = f" and {len(things) - _MOST_LISTED} more" if len(things) > _MOST_LISTED else ""
    return ", ".join(things[:_MOST_LISTED]) + more


def _rank(verdict: Verdict) -> int:
    if verdict.decision == ALLOW:
        return 0
    rule = "default" if is_default(verdict) else verdict.rule
    return _GRAVEST_FIRST.index(rule if rule in _GRAVEST_FIRST else "")


def _is_bare_default(verdict: Verdict) -> bool:
    return is_default(verdict) and verdict.reason.startswith(_NO_RULE)


def _adds_nothing(verdict: Verdict, said: str) -> bool:
    """That no rule covers a command is not worth saying beside an objection that quotes the same command."""
    if not _is_bare_default(verdict):
        return False
    subject = verdict.reason.partition("`")[2].rpartition("`")[0]
    # A URL or a path has been seen wherever it stands, but a short command may be part of any word.
    quoted = subject if isabs(subject) or subject.startswith(("http://", "https://")) else f"`{subject}`"
    return quoted in said


def _with_defaults_joined(reasons: Iterable[str]) -> list[str]:
    """Put together the reasons that differ only in what no rule covers."""
    groups: dict[str, list[str]] = {}
    for reason in reasons:
        start, is_plain, ending = reason.rpartition(_THE_DEFAULT)
        if is_plain and start.startswith(_NO_RULE):
            thing, quote, why = start.removeprefix(_NO_RULE).rpartition("`, which ")
            rest = f", which {why}" if quote else ""
            groups.setdefault(rest + _THE_DEFAULT + ending, []).append(f"{thing}`" if quote else why)
        else:
            groups[reason] = []
    return [f"{_NO_RULE}{some_of(things)}{rest}" if things else rest for rest, things in groups.items()]


def _quoting_once(reasons: list[str]) -> list[str]:
    """Say "it" for a command that the reason before begins with too."""
    shortened = reasons[:1]
    for before, reason in pairwise(reasons):
        quoted, is_quoted, rest = reason.partition("` ")
        is_repeated = is_quoted and quoted.startswith("`") and before.startswith(f"{quoted}` ")
        shortened.append(f"it {rest}" if is_repeated else reason)
    return shortened
