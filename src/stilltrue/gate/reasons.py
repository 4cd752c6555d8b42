"""Picks the verdict that stands among several, and words it so that a person sees every objection."""

from collections.abc import Iterable

from stilltrue.gate.contract.model import GUARDS
from stilltrue.gate.model import ALLOW, DECISIONS, NOT_UNDERSTOOD, Verdict

_MOST_REASONS = 4
_GRAVEST_FIRST = ("protected", *(f"guards.{name}" for name in GUARDS), "", "scope", NOT_UNDERSTOOD, "default")
"""The empty name stands for the contract's own rules."""


def standing(verdicts: Iterable[Verdict]) -> Verdict:
    """Return the strictest verdict, and of equals the gravest, with the other objections in its reason."""
    first, *others = sorted(verdicts, key=lambda each: (-DECISIONS.index(each.decision), _rank(each)))
    if first.decision == ALLOW:
        return first
    objections = [first, *(each for each in others if each.decision != ALLOW)]
    said = "\0".join({each.reason for each in objections if not is_default(each)})
    told = (each for each in objections if each is first or not _adds_nothing(each, said))
    reasons = list(dict.fromkeys(each.reason for each in told))
    reason = "; also, ".join(reasons[:_MOST_REASONS])
    if len(reasons) > _MOST_REASONS:
        reason += f"; and {len(reasons) - _MOST_REASONS} more"
    safer = next((each.safer for each in objections if each.safer), "")
    return first._replace(reason=f"{reason}. Safer: {safer}" if safer else reason, safer=safer)


def is_default(verdict: Verdict) -> bool:
    """Return whether a verdict says only that no rule covers something."""
    return verdict.rule.rpartition(".")[2] == "default"


def _rank(verdict: Verdict) -> int:
    if verdict.decision == ALLOW:
        return 0
    rule = "default" if is_default(verdict) else verdict.rule
    return _GRAVEST_FIRST.index(rule if rule in _GRAVEST_FIRST else "")


def _adds_nothing(verdict: Verdict, said: str) -> bool:
    """That no rule covers a command is not worth saying beside an objection that quotes the same command."""
    if not is_default(verdict):
        return False
    quoted = "`" + verdict.reason.partition("`")[2].rpartition("`")[0] + "`"
    return quoted in said
